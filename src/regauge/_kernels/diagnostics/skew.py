"""The true strength of the skew, and its error, at O(d) a row. Shrinkage does not bias it.

Without noise or shrinkage the signal would be theta'g, where theta = inverse(S) g is the slope of a
regression on the row v. Its response y is 1 - E[1/Y | x], less what that owes to the model's own
gamma, so that E[y v] is the true g. Yesterday's theta is independent of today's row, so the mean of
y theta'v has no floor of noise.

theta moves toward each row by the regression's residual. P only scales those steps, so the ridge
has no say in where they end. What they have not yet reached is known, and divided out. The market
is learned much faster than the rest, and so has a slope of its own:

    theta = (along / weighted) * market + slopes / reached
"""

from typing import NamedTuple

import numpy as np

from regauge._kernels import tuning
from regauge._kernels.covariance.store import (
    Covariance,
    covariances_with,
    rank_of,
    solve,
    variance_alone,
)
from regauge._kernels.covariance.update import freedom
from regauge._kernels.em.eta import RunningEta
from regauge._kernels.em.means import Means, start_means
from regauge._kernels.em.weights import Weights
from regauge._kernels.laws.information import Information, lost_spread, move_information
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.parts import Part, array
from regauge._kernels.native.sums import dot
from regauge._kernels.row import Row
from regauge.arrays import Floats

_Z = 1.959963984540054  # the normal quantile of a 95% interval


class Skew(Part):
    information: Information
    along: float  # the running mean of y times the market's return
    slopes: Floats = array("slot")
    # What the last row has added to those two. Real returns bounce, so it does not score the next.
    latest_along: float
    latest: Floats = array("slot")
    overlap: float  # of the slopes with the error in m, since the same rows have made both
    reached: float
    deviations: Floats = array("slot")  # the assets' volatilities when the slopes were last scaled
    signal: float  # the running mean of y theta'v
    mass: float  # the sum of its weights
    # Variances, in the metric of S. Those along the true theta are per unit of the true signal.
    slopes_noise: float
    along_noise: float
    null_variance: float  # of `signal`, if there is no skew
    theta_along: float
    signal_along: float
    both_along: float  # the covariance of those two


class Estimate(NamedTuple):
    value: float
    error: float
    low: float
    high: float


@kernel
def _market_slope(skew: Skew, means: Means) -> float:
    return skew.along / means.weighted if means.weighted > 0.0 else 0.0


@kernel
def start_skew(
    skew: Skew,
    means: Means,
    eta: RunningEta,
    weights: Weights,
    cov: Covariance,
    market: Floats,
    optimism: float,
    floor: float,
) -> None:
    """From a fit, whose signal is its floor and a share of the true one. Starts `means` too."""
    d, rank = cov.d, rank_of(cov)
    lost = lost_spread(skew.information, eta.c, rank)
    observed, corrected = 1.0 - lost / eta.c, 1.0 - lost / cov.spread
    to_true, free = corrected / observed, freedom(cov)
    kept = free / rank
    # The market's own regression is not shrunk. The rest is of the g that it leaves, and is scaled
    # up so far in a wide fit that no trace of the market may stay in it.
    left, along = skew.deviations, dot(market, eta.g, d)
    covariances_with(cov, market, left)
    start_means(means, eta.c, dot(market, left, d))
    skew.along, skew.reached = to_true * along, 1.0 / optimism
    slope = _market_slope(skew, means) / to_true
    for i in range(d):
        left[i] = eta.g[i] - slope * left[i]
    solve(cov, left, skew.slopes)
    of_market = slope * along
    # The floor is spread over the dimensions that the ridge leaves free. The market is one in full.
    rest = dot(left, skew.slopes, d) - floor * (1.0 - of_market / eta.c) * max(
        1.0 - 1.0 / free, 0.0
    )
    for i in range(d):
        skew.slopes[i] *= to_true / (kept * optimism)
        skew.deviations[i] = np.sqrt(variance_alone(cov, i) * (1.0 + eta.c))
    by_chance = eta.c * observed / (corrected * corrected) * weights.squared * (optimism > 1.0)
    skew.signal = to_true * to_true * (of_market - by_chance + rest * optimism / kept)
    skew.mass = skew.reached * skew.reached
    noise = eta.c / observed * weights.squared * optimism
    skew.slopes_noise, skew.null_variance = (
        skew.mass * rank * noise,
        2.0 * rank * skew.mass * noise**2,
    )
    skew.along_noise = noise / optimism * means.weighted
    skew.theta_along, skew.both_along, skew.signal_along = noise, 2.0 * noise, 4.0 * noise


@kernel
def follow_assets(skew: Skew, cov: Covariance, c: float) -> None:
    """Keep the slopes in step with the assets' scales. New assets dilute what has been reached."""
    known = 0
    for i in range(cov.d):
        known += skew.deviations[i] > 0.0
    share = max(known, 1) / cov.d
    for i in range(cov.d):
        deviation = np.sqrt(variance_alone(cov, i) * (1.0 + c))
        skew.slopes[i] *= share * skew.deviations[i] / deviation
        skew.deviations[i], skew.latest[i] = deviation, 0.0
    skew.reached *= share
    skew.overlap *= share
    skew.mass *= share * share
    skew.slopes_noise *= share * share


@kernel
def _add_variances(skew: Skew, weight: float, step: float, noise: float, null: float) -> None:
    """For a row with this `weight` in the signal, `step` in theta, and `noise` along theta."""
    keep, stay = 1.0 - weight, 1.0 - step
    theta, both = skew.theta_along, skew.both_along
    skew.null_variance = keep * keep * skew.null_variance + null
    skew.signal_along = keep * keep * skew.signal_along + weight * (
        2.0 * keep * both + weight * (theta + noise)
    )
    skew.both_along = stay * (keep * both + weight * theta) + weight * step * noise
    skew.theta_along = stay * stay * theta + step * step * noise


@kernel
def learn_skew(
    skew: Skew,
    means: Means,
    cov: Covariance,
    row: Row,
    c: float,
    lost: float,
    market: float,
    w: float,
    young: float,
) -> None:
    """Score a row that has been through the E-step, and learn it.

    `market` is its market return, and `young` the share of the assets that are newcomers.
    """
    d, seen, inverse_y, slopes, u = cov.d, row.seen, row.posterior.inverse, skew.slopes, row.u
    latest = skew.latest
    observed, echo = 1.0 - lost / c, lost * seen.vg / (cov.spread * cov.inflation)
    # Without shrinkage the gauge drifts, so E[1/Y | x] averages less than 1.
    level = means.inverse if cov.ridge_share == 0.0 and means.inverse > 0.0 else 1.0
    y = (1.0 - (1.0 + lost + echo) * inverse_y / level) / observed
    by_market, by_rest = _market_slope(skew, means) * market, dot(slopes, row.v, d)

    # A row counts by what theta has reached, and by its share of the cells.
    rank = rank_of(cov)
    share, reached, size = seen.rank / rank, skew.reached, max(seen.vv, 0.0) / cov.inflation
    skew.mass = (1.0 - w) * ((1.0 - w) * skew.mass + 2.0 * w * share * reached)
    unit = 2.0 * w * (1.0 - w) / skew.mass if skew.mass > 0.0 else 0.0
    weight = unit * share * reached
    of_market = market / means.weighted if means.weighted > 0.0 else 0.0
    old_market, old_rest = (
        by_market - skew.latest_along * of_market,
        by_rest - dot(latest, row.v, d),
    )
    # y does not average 0 through a calm or a stormy year, and would then pick up the overlap.
    undue = (inverse_y / level - 1.0) / observed * skew.overlap * share
    gained = weight * y * old_market + unit * (y * old_rest - undue)
    noise = y * y * size / (seen.rank * share)
    null = (unit * share) ** 2 * noise * skew.slopes_noise
    null += tuning.MARKET_NOISE * (weight * y * of_market) ** 2 * skew.along_noise
    if gained**2 > tuning.UNFORESEEN**2 * (null + weight * weight * noise * max(skew.signal, 0.0)):
        null += gained**2
    skew.signal += gained - weight * skew.signal

    residual, gain = y - inverse_y * (by_market + by_rest), w / (1.0 + w * inverse_y * size)
    move, rate = gain * residual / cov.inflation, gain * inverse_y * size / rank
    for i in range(d):
        latest[i] = move * u[i]
        slopes[i] += latest[i]
    skew.latest_along = w * (y * market - skew.along)
    skew.along += skew.latest_along
    skew.along_noise = (1.0 - w) ** 2 * skew.along_noise + (w * y * market) ** 2
    # The row's share of m. A newcomer's is a plain mean.
    pull = w * (young + (1.0 - young) * inverse_y / (1.0 - w + w * inverse_y))
    skew.overlap = (1.0 - pull * share) * (
        1.0 - rate
    ) * skew.overlap + pull * gain * residual * size
    skew.reached += rate * (1.0 - reached)
    skew.slopes_noise = (1.0 - rate) ** 2 * skew.slopes_noise + (gain * residual) ** 2 * size
    move_information(skew.information, row.posterior, c, seen.rank, size / seen.rank, w)
    step = rate / skew.reached if rate > 0.0 else 0.0
    more = tuning.ERROR_ALONG * (1.0 - tuning.ERROR_OFFSET / (rank + tuning.ERROR_OFFSET_FADES))
    _add_variances(skew, weight, step, more * noise, null)


@kernel
def true_skew(skew: Skew, means: Means, c: float) -> Estimate:
    """gamma' Sigma^-1 gamma in the working gauge, with its 95% interval.

    It is x / (1 - x) / c, for x the share of Y's spread that the returns explain. The error grows
    with the true value, so the interval holds each value from which the estimate is no more than
    1.96 of that value's own errors away. No true value is negative, so the interval goes below 0
    only as far as the estimate does, and always some way above.
    """
    spread = max(means.y * means.inverse - 1.0, tuning.LEAST_SPREAD)
    to_share = means.inverse / spread
    x, null = to_share * skew.signal, to_share * to_share * skew.null_variance
    along = to_share * skew.signal_along
    variance = null + along * max(x, 0.0)
    # The curvature would turn noise into bias, so it is followed only as far as x is known.
    known = 1.0 / (1.0 + variance / tuning.SHARE_PRIOR**2)
    steep = 1.0 / (1.0 - min(max(known * x, 0.0), tuning.LARGEST_SHARE))
    scale = (1.0 + spread) / ((1.0 + c) * spread)
    value = scale * (x + known * (steep * x * x - variance / steep))
    null, along = null * scale * scale, along * scale * steep
    variance, lean = null + along * max(value, 0.0), 0.5 * _Z * _Z * along
    reach = np.sqrt(_Z * _Z * variance + lean * lean)
    low, high = value + lean - reach, value + lean + reach
    error = np.sqrt(variance)
    return Estimate(value, error, min(max(low, 0.0), value), max(high, tuning.LEAST_HIGH * error))
