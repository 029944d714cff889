"""What G would be with no true skew, at O(1) a row.

G/c is the R^2 of a weighted regression of Y on X, so by chance alone it is 1 - 1/optimism: d/n for
n equal weights and no ridge. That holds when g is as noisy as it would be with Y observed, which
is so once the EWMA has settled. After a batch fit, or under the 1/t schedule, or with a ridge on
gamma it is not, because each E-step feeds part of gamma's error back into g. So the variance of g
is followed by its own recursion.
"""

from regauge._kernels.jit import inlined, kernel
from regauge._kernels.m_step import unexplained
from regauge._kernels.state import State


@inlined
def skew_rates(state: State) -> tuple[float, float]:
    """The share of the information on gamma that X carries, and of its error that a row corrects.

    The first is exact for Student's t with the same c, and close for the other families.
    """
    s = state.scalars[0]
    observed = s.c * (s.d + 2.0) / (s.c * (s.d + 4.0) + 2.0)
    return observed, 1.0 - (1.0 - observed) * s.c / s.spread


@kernel
def start_noise(state: State) -> None:
    """The noise of a batch fit; none for a model that was given."""
    s = state.scalars[0]
    observed, corrected = skew_rates(state)
    s.skew_noise = s.weights_squared * observed / (corrected * corrected)
    s.overlap = s.overlap_inverse = s.weights_squared
    s.overlap_y = s.overlap * (1.0 + s.c)


@inlined
def advance_noise(state: State, w: float, rescale: float, y: float, inverse_y: float) -> None:
    """Add a row of weight w, after which the working gauge maps Y to rescale * Y."""
    s = state.scalars[0]
    observed, corrected = skew_rates(state)
    s.skew_noise = (1.0 - w * corrected) ** 2 * s.skew_noise + w * w * observed
    keep, z = (1.0 - w) / rescale, w / rescale
    s.shares = keep * s.shares + z
    s.shares_squared = keep * keep * s.shares_squared + z * z
    s.shares_cubed = keep * keep * keep * s.shares_cubed + z * z * z
    keep, z = (1.0 - w) * keep, w * z
    s.overlap = keep * s.overlap + z
    s.overlap_y = (keep * s.overlap_y + z * y) * rescale
    s.overlap_inverse = (keep * s.overlap_inverse + z * inverse_y) / rescale


@inlined
def _chance_signal(state: State) -> float:
    """The rows' residuals E[Y - 2 + 1/Y | x], weighted by w and by their leverage."""
    s = state.scalars[0]
    odds = (s.optimism - 1.0) * s.overlap * s.shares / s.shares_squared
    odds *= s.skew_noise / s.weights_squared
    residual = (s.overlap_y + s.overlap_inverse) / s.overlap - 2.0
    return float(max(residual, 0.0) * odds / (1.0 + odds))


@inlined
def skew_and_floor(state: State) -> tuple[float, float]:
    """gamma' Sigma^-1 gamma, and the part of it that noise gives.

    The floor is in the estimate's own metric, so it also takes out what the noise in Sigma adds to
    a true skew. But once that noise makes the gauge drift, the drift hides a true skew by as much,
    so the floor then leans to the metric without skew. The rate was set on simulated streams.
    """
    s = state.scalars[0]
    signal, chance = max(s.signal, 0.0), _chance_signal(state)
    metric = chance + (signal - chance) / (1.0 + 4.0 * (s.optimism - 1.0) ** 2)
    scale = s.spread * s.inflation
    floor = chance / (scale * max(s.spread - metric, 0.05 * s.spread))
    return signal / (scale * unexplained(s.spread, signal)), floor
