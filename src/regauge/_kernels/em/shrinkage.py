"""The target of S, the prior on gamma, and the factor that keeps the scale of Sigma in place."""

import numpy as np

from regauge._kernels import tuning
from regauge._kernels.config import Config
from regauge._kernels.covariance.store import Covariance
from regauge._kernels.covariance.target import renew_target
from regauge._kernels.covariance.update import freedom, log_ridge_left, rebuild, ridge_share_now
from regauge._kernels.em.means import Means, market_excess
from regauge._kernels.em.weights import Weights
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.parts import Part
from regauge._kernels.native.sums import scaled_squares
from regauge._kernels.row import Row
from regauge.arrays import Floats


class Shrinkage(Part):
    optimism: float  # see `_optimism`
    contrast: float  # see `note_distance`
    weight_since_renewal: float  # of the ridge
    excess: float  # of the market, at the renewal
    renewed_at: int  # a count of rows; -1 for a model that was given, and has no ridge yet


@kernel
def _strength(config: Config, weights: Weights, d: int) -> float:
    """d / n_eff, at most 1, unless it is set."""
    return float(min(1.0, d * weights.squared) if np.isnan(config.shrinkage) else config.shrinkage)


@kernel
def _ridge_period(d: int) -> float:
    return tuning.RIDGE_PERIOD if d < tuning.WIDE_FROM else tuning.RIDGE_PERIOD_WIDE


@kernel
def _count_factors(weights: Weights, d: int) -> int:
    by_rows = int((1.0 / weights.squared + 0.5) / tuning.ROWS_A_FACTOR)
    wanted = min(1 + d // tuning.ASSETS_A_FACTOR, max(by_rows, 1))
    return min(min(wanted, tuning.MOST_FACTORS), d - 1)


@kernel
def renewal_is_due(config: Config, shrinkage: Shrinkage, means: Means, cov: Covariance) -> bool:
    """After a period's weight; sooner after a crash, or if calm rows have pushed the past out."""
    if config.shrinkage != 0.0 and shrinkage.renewed_at < 0:
        return True
    missed = (market_excess(means) - shrinkage.excess) * min(cov.ridge_share, 1.0)
    if cov.d > 1 and missed > tuning.MARKET_OUTGROWN * shrinkage.excess:
        return True
    period = tuning.PLAIN_PERIOD if config.shrinkage == 0.0 else _ridge_period(cov.d)
    return shrinkage.weight_since_renewal >= period or log_ridge_left(cov) < -4.0 * period


@kernel
def renew_ridge(
    config: Config,
    weights: Weights,
    means: Means,
    cov: Covariance,
    shrinkage: Shrinkage,
    g: Floats,
    now: int,
) -> None:
    """Give a settled S a fresh ridge and fresh factors, and rebuild P."""
    # They start high by half of what a longer period will take from them.
    head_start = np.exp(0.5 * (_ridge_period(cov.d) - tuning.RIDGE_PERIOD))
    r = _strength(config, weights, cov.d)
    weight = r * (tuning.TARGET_WEIGHT + tuning.TARGET_GROWTH * min(r, tuning.TARGET_GROWS_TO))
    shrinkage.excess = market_excess(means)
    renew_target(cov, weight * head_start, _count_factors(weights, cov.d), shrinkage.excess)
    rebuild(cov, g)
    shrinkage.weight_since_renewal, shrinkage.renewed_at = 0.0, now


@kernel
def _optimism(weights: Weights, learned: float) -> float:
    """How much larger v'Pv is on a new row than on the rows that made S, where it is `learned`.

    If it averages t on a new row, a learned row of weight w has t / (1 + w t), so that
    learned = sum(w t / (1 + w t)). The sum is (1 - (1 + r t)^-k) / (r k) for equal weights (k = 1)
    and for exponential ones (k -> 0); in between, r and k are matched to sum(w^2) and sum(w^3).
    """
    first, second, third = weights.shares, weights.shares_squared, weights.shares_cubed
    skew = 1.5 * first * third / (second * second)
    k = min(max((2.0 - skew) / (skew - 1.0), 1e-6), 1.0)
    load = 2.0 * second / (first * first * (1.0 + k)) * learned
    load = min(max(load, 1e-12), min(0.95 / k, tuning.LARGEST_LOAD))
    return float(np.expm1(-np.log1p(-k * load) / k) / load)


@kernel
def _hollow(d: int, distance: float, optimism: float, share: float) -> float:
    """The dimensions that are not `filled`, unless they are so few that it may be chance."""
    filled = distance * (1.0 + share)
    if filled >= d:
        return 0.0
    filled -= (optimism - 1.0) * min(d - filled, filled) / (optimism * (1.0 + share) ** 2)
    return max(min(d - max(filled, 1.0), 2.0 * (d * (1.0 - tuning.LEAST_HOLLOW) - filled)), 0.0)


@kernel
def note_distance(shrinkage: Shrinkage, cov: Covariance, row: Row, w: float) -> None:
    """Set a new row's squared size under Sigma against that of its cells, each taken alone.

    Their difference over their sum is free of Y, and no crash can move its mean far.
    """
    v, unit, seen = row.v, cov.unit, row.seen
    squares = scaled_squares(v, unit, cov.d)
    for at in range(row.n_gaps):
        squares -= (v[row.gaps[at]] * unit[row.gaps[at]]) ** 2
    together, alone = seen.vv * (1.0 - cov.thin) * seen.n, squares * cov.inflation * seen.rank
    if alone > 0.0 and together > 0.0:
        shrinkage.contrast += w * ((together - alone) / (together + alone) - shrinkage.contrast)


@kernel
def _thin(shrinkage: Shrinkage) -> float:
    """S has yet to learn of a new twin, and never quite does if the twin has many gaps."""
    if shrinkage.contrast >= 0.0:
        return 0.0
    filled = (1.0 + shrinkage.contrast) / (1.0 - shrinkage.contrast)
    believed = (tuning.THIN_FROM - filled) / (tuning.THIN_FROM - tuning.THIN_TO)
    return min(believed, 1.0) * (1.0 - filled) if believed > 0.0 else 0.0


@kernel
def calibrate(
    config: Config, weights: Weights, cov: Covariance, shrinkage: Shrinkage, c: float
) -> None:
    """Set the spread, the optimism, and the inflation, under which v' Sigma^-1 v averages the rank.

    The spread is c and a normal prior on gamma, of the order of Sigma / d. Without that, nearly
    Gaussian rows let gamma grow until Sigma is singular along it, and the noise in gamma pulls
    every row's posterior toward E[Y], which reads as a small cv2. Without the inflation the gauge
    would drift, and the drift would read as variance of Y.

    The rank is d, unless the inflation would then take more from the assets' variances than the
    ridge has added. That is so if some repeat others, as twins do, or an index its members.
    """
    d, free = cov.d, freedom(cov)
    from_data = 1.0 - weights.seeded / d
    prior = tuning.SKEW_PRIOR
    cov.spread = c + prior * _strength(config, weights, d) * from_data
    shrinkage.optimism = _optimism(weights, free * from_data)
    plain = config.shrinkage == 0.0 or weights.seeded == d
    load = min(d * weights.squared * from_data, tuning.TRIM_GROWS_TO)
    trim = 1.0 - tuning.TRIM * load * load
    distance = free * shrinkage.optimism - cov.held  # v'Pv, on a new row
    cov.hollow = 0.0 if plain else _hollow(d, distance, shrinkage.optimism, ridge_share_now(cov))
    cov.inflation = 1.0 if plain else trim * distance / (d - cov.hollow)
    cov.thin = 0.0 if plain else min(_thin(shrinkage), 1.0 - 1.0 / (d - cov.hollow))
