"""What the signal g'Pg would be with no true skew, at O(1) a row.

The signal over c is the R^2 of a weighted regression of Y on X, so by chance alone it is
1 - 1/optimism: d/n for n equal weights and no ridge. That holds when g is as noisy as it would be
with Y observed, which is so once the EWMA has settled. After a batch fit, or under the 1/t
schedule, or with a prior on gamma it is not, because each E-step feeds part of gamma's error back
into g. So the variance of g is followed by its own recursion.
"""

from regauge._kernels.covariance.sigma import skew_form, unexplained
from regauge._kernels.covariance.store import Covariance
from regauge._kernels.em.eta import Update
from regauge._kernels.em.weights import Weights
from regauge._kernels.laws.information import skew_rates
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.parts import Part
from regauge._kernels.tuning import DRIFT_HIDES_SKEW


class Noise(Part):
    """With w each row's weight, and z its share of S."""

    skew: float  # the variance of g, over c S
    overlap: float  # sum(w z)
    overlap_y: float  # sum(w z E[Y | x])
    overlap_inverse: float  # sum(w z E[1/Y | x])


@kernel
def start_noise(noise: Noise, weights: Weights, cov: Covariance, c: float) -> None:
    """The noise of a batch fit."""
    observed, corrected = skew_rates(c, cov.spread, cov.d)
    noise.skew = weights.squared * observed / (corrected * corrected)
    noise.overlap = noise.overlap_inverse = weights.squared
    noise.overlap_y = noise.overlap * (1.0 + c)


@kernel
def advance_noise(noise: Noise, cov: Covariance, c: float, update: Update) -> None:
    observed, corrected = skew_rates(c, cov.spread, cov.d)
    w, rescale, left = update.w, update.rescale, 1.0 - update.w * corrected
    noise.skew = left * left * noise.skew + w * w * observed
    keep, new = (1.0 - w) * (1.0 - w) / rescale, w * w / rescale
    noise.overlap = keep * noise.overlap + new
    noise.overlap_y = (keep * noise.overlap_y + new * update.y) * rescale
    noise.overlap_inverse = (keep * noise.overlap_inverse + new * update.inverse_y) / rescale


@kernel
def _chance_signal(noise: Noise, weights: Weights, optimism: float) -> float:
    """The rows' residuals E[Y - 2 + 1/Y | x], weighted by w and by their leverage."""
    odds = (optimism - 1.0) * noise.overlap * weights.shares / weights.shares_squared
    odds *= noise.skew / weights.squared
    residual = (noise.overlap_y + noise.overlap_inverse) / noise.overlap - 2.0
    return max(residual, 0.0) * odds / (1.0 + odds)


@kernel
def skew_and_floor(
    noise: Noise, weights: Weights, cov: Covariance, optimism: float
) -> tuple[float, float]:
    """gamma' Sigma^-1 gamma, and the part of it that noise gives.

    The floor is in the estimate's own metric, so it also takes out what the noise in Sigma adds to
    a true skew. But once that noise makes the gauge drift, the drift hides a true skew by as much,
    so the floor then leans to the metric without skew.
    """
    signal, chance = max(cov.signal, 0.0), _chance_signal(noise, weights, optimism)
    lean = 1.0 + DRIFT_HIDES_SKEW * (optimism - 1.0) * (optimism - 1.0)
    rest = max(cov.spread - chance - (signal - chance) / lean, 0.05 * cov.spread)
    return skew_form(cov, signal, unexplained(cov.spread, signal)), skew_form(cov, chance, rest)
