"""A newcomer's own mean and regression, from which its part of eta is seeded.

The EWMA is too slow for a new asset, so for a while it also keeps equally weighted sums: of itself,
with the market, and with its *peers*, the other newcomers. Its row of S is seeded from those, again
and again as it ages, by the change of variable x -> scale * x + shift * market + pull * cohort. The
*cohort* is the mean of the newcomers' residuals, each over its volatility. That keeps what the EWMA
has learned of the other correlations.
"""

import numpy as np

from regauge._kernels import tuning
from regauge._kernels.covariance.assets import change_variables
from regauge._kernels.covariance.store import Covariance, covariances_with, variance_alone
from regauge._kernels.em.eta import RunningEta
from regauge._kernels.native import lapack
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.sums import dot
from regauge._kernels.rows.universe import OUTSIDE, SETTLED, Universe, is_seeded
from regauge._kernels.tuning import LEAST_RESIDUAL, NEWCOMER_CLIP, PROBATION
from regauge.arrays import Floats, Marks
from regauge.words import OK


@kernel
def market_return(universe: Universe, v: Floats, marks: Marks, d: int) -> float:
    """0 if no settled asset is quoted: v then holds only a guess, made from the newcomers."""
    for j in range(len(marks)):
        if universe.age[j] == SETTLED and marks[j] == OK:
            return dot(universe.market, v, d)
    return 0.0


@kernel
def believed_mean(mean: float, variance: float, n: float, trust: float) -> float:
    """A short past's mean is noise, unless it stands out from that, as the mean of cash does."""
    evidence = (n * mean * mean / variance / tuning.MEAN_STANDS_OUT) ** 2
    return mean * max(trust, evidence / (evidence + 1.0))


@kernel
def _believed(gap: float, deviation: float) -> float:
    """As in the guard, the more absurd a value, the less of it counts."""
    bound = NEWCOMER_CLIP * deviation
    if abs(gap) <= bound:
        return gap
    return float(np.copysign(max(bound * bound / abs(gap), tuning.NEWCOMER_LEAST * deviation), gap))


@kernel
def _add(universe: Universe, j: int, x: float, market: float) -> None:
    universe.xx[j] += x * x
    universe.xf[j] += x * market
    universe.ff[j] += market * market
    universe.news[j], universe.news_market[j] = x, market


@kernel
def add_peers(universe: Universe) -> None:
    """Set each newcomer's `news` against the mean of the others', in standard deviations."""
    news, total, n = universe.news, 0.0, 0
    for j in range(len(news)):
        if not np.isnan(news[j]):
            total, n = total + news[j] / universe.deviation[j], n + 1
    for j in range(len(news)):
        if not np.isnan(news[j]) and n > 1:
            peers = (total - news[j] / universe.deviation[j]) / (n - 1)
            universe.xp[j] += news[j] * peers
            universe.fp[j] += universe.news_market[j] * peers
        news[j] = np.nan


@kernel
def add_return(
    universe: Universe, j: int, x: float, root: float, market: float, coarse: float
) -> None:
    """Add a return, whose deviation from the mean counts `root` times.

    `market` has its weight already. `coarse` is the asset's share of zeros.
    """
    age = universe.age[j]
    universe.age[j] = age + 1
    if age < PROBATION:
        universe.first_returns[j, age], universe.first_market[j, age] = x, market
        universe.first_weights[j, age] = root
        return
    deviation = np.sqrt(universe.xx[j] / (age * (1.0 - coarse)))
    gap = _believed((x - universe.mean[j]) * root, deviation)
    universe.mean[j] += gap / root / (age + 1)
    _add(universe, j, gap * np.sqrt(age / (age + 1)), market)
    universe.deviation[j] = np.sqrt(universe.xx[j] / age)


@kernel
def end_probation(universe: Universe, j: int, is_coarse: bool, sizes: Floats) -> bool:
    """Clip and centre the first returns. Returns False if they have hardly moved.

    Their scale is their third largest gap from the median, since glitches come in twos. Coarse
    ticks may not have so many, and then it is the smallest that is not 0. It is held near
    their median gap, in case there are more glitches.
    """
    returns, weights = universe.first_returns[j], universe.first_weights[j]
    for t in range(PROBATION):
        sizes[t] = returns[t]
    lapack.sort(sizes, PROBATION)
    median = 0.5 * (sizes[PROBATION // 2 - 1] + sizes[PROBATION // 2])
    for t in range(PROBATION):
        sizes[t] = abs(returns[t] - median) * weights[t]
    lapack.sort(sizes, PROBATION)
    at = PROBATION - 3
    while is_coarse and sizes[at] == 0.0 and at < PROBATION - 1:
        at += 1
    if sizes[at] == 0.0:
        return False
    mean = squares = 0.0
    middle = 2.0 * sizes[PROBATION // 2]
    scale = min(sizes[at], middle) if middle > 0.0 else sizes[at]
    for t in range(PROBATION):
        returns[t] = _believed(returns[t] - median, scale / weights[t])
        mean += returns[t] / PROBATION
    for t in range(PROBATION):
        returns[t] = (returns[t] - mean) * weights[t]
        squares += returns[t] * returns[t]
    universe.mean[j], universe.deviation[j] = median + mean, np.sqrt(squares / (PROBATION - 1))
    universe.xx[j] = universe.xf[j] = universe.ff[j] = universe.xp[j] = universe.fp[j] = 0.0
    return True


@kernel
def start_sums(universe: Universe) -> None:
    """From the first returns of all whose probation has just ended, as each other's peers."""
    for t in range(PROBATION):
        for j in range(len(universe.age)):
            if universe.is_fresh[j]:
                _add(universe, j, universe.first_returns[j, t], universe.first_market[j, t])
        add_peers(universe)
    for j in range(len(universe.age)):
        universe.is_fresh[j] = 0


@kernel
def _is_seeded(universe: Universe, j: int) -> bool:
    return bool(universe.slot[j] != OUTSIDE and is_seeded(universe.age[j]))


@kernel
def _own_regression(universe: Universe, j: int, variance: float) -> tuple[float, float, float]:
    """Its beta, its residual variance, and its residual's covariance with a peer's.

    If the market has been far calmer than its `variance`, the correlation is carried over instead.
    """
    xx, xf, ff, n = universe.xx[j], universe.xf[j], universe.ff[j], universe.age[j] - 1
    beta = xf / ff if ff > 0.0 and variance > 0.0 else 0.0
    residual = max(xx - beta * xf, LEAST_RESIDUAL * xx) / (n - 1)
    with_peer = (universe.xp[j] - beta * universe.fp[j]) / (n - 1)
    calm = tuning.CALMEST_MARKET * n * variance
    if ff < calm:
        beta *= np.sqrt(ff / calm)
    return beta, residual, with_peer


@kernel
def _weight(universe: Universe, j: int) -> float:
    """In the cohort."""
    return float(np.sqrt((universe.age[j] - 1) / universe.xx[j]))


@kernel
def _weigh_cohort(universe: Universe, d: int, variance: float) -> tuple[int, float, float]:
    """Write the cohort's weights. Return its size, its variance by the sums, and a pair's share."""
    cohort, n, own, shared = universe.cohort, 0, 0.0, 0.0
    for i in range(d):
        cohort[i] = 0.0
    for j in range(len(universe.age)):
        if _is_seeded(universe, j):
            _, residual, with_peer = _own_regression(universe, j, variance)
            weight = cohort[universe.slot[j]] = _weight(universe, j)
            n, own, shared = n + 1, own + weight * weight * residual, shared + weight * with_peer
    beta = dot(cohort, universe.with_market, d) / variance if variance > 0.0 else 0.0
    for i in range(d):
        cohort[i] -= beta * universe.market[i]
    return n, max(own + (n - 1) * shared, tuning.LEAST_COHORT * own), shared / n


@kernel
def _own_loading(
    universe: Universe, j: int, variance: float, n: int, wanted: float, pair: float
) -> float:
    """On the cohort, scaled to variance 1. While the asset is young, it leans to its peers'."""
    _, residual, with_peer = _own_regression(universe, j, variance)
    weight, own = (
        _weight(universe, j),
        universe.age[j] / (universe.age[j] + tuning.PEERS_PRIOR_ROWS),
    )
    with_peer = own * with_peer + (1.0 - own) * pair / weight
    bound = np.sqrt((1.0 - tuning.LEAST_COHORT) * residual)
    return float(
        min(max((weight * residual + (n - 1) * with_peer) / np.sqrt(wanted), -bound), bound)
    )


@kernel
def seed_newcomers(universe: Universe, eta: RunningEta, cov: Covariance, w: float) -> None:
    """Seed each one in a settled S. One as old as the memory of the EWMA, 1/w, is then settled."""
    d, market, cohort = cov.d, universe.market, universe.cohort
    with_market, with_cohort = universe.with_market, universe.with_cohort
    scales, shifts, pulls = universe.change[0], universe.change[1], universe.change[2]
    any_seeded = False
    for j in range(len(universe.age)):
        any_seeded |= _is_seeded(universe, j)
    if not any_seeded:
        return
    covariances_with(cov, market, with_market)
    variance = dot(market, with_market, d)
    n, wanted, pair = _weigh_cohort(universe, d, variance)
    covariances_with(cov, cohort, with_cohort)
    spread = dot(cohort, with_cohort, d)
    has_cohort = n >= tuning.SMALLEST_COHORT and spread > LEAST_RESIDUAL * wanted
    for i in range(d):
        scales[i], shifts[i], pulls[i] = 1.0, 0.0, 0.0
    for j in range(len(universe.age)):
        if not _is_seeded(universe, j):
            continue
        i, age, own = universe.slot[j], universe.age[j], variance_alone(cov, universe.slot[j])
        beta, residual, _ = _own_regression(universe, j, variance)
        beta_now = with_market[i] / variance if variance > 0.0 else 0.0
        left, left_now = residual, own - beta_now * with_market[i]
        loading = loading_now = 0.0  # on the cohort, scaled to variance 1
        if has_cohort:
            loading = _own_loading(universe, j, variance, n, wanted, pair)
            loading_now = with_cohort[i] / np.sqrt(spread)
            left, left_now = left - loading * loading, left_now - loading_now * loading_now
        scales[i] = np.sqrt(left / max(left_now, LEAST_RESIDUAL * own))
        shifts[i] = beta - scales[i] * beta_now
        pulls[i] = (loading - scales[i] * loading_now) / np.sqrt(spread) if has_cohort else 0.0
        trust = 1.0 - (1.0 - w) ** age
        eta.m[i] = believed_mean(universe.mean[j], universe.xx[j] / (age - 1), age, trust)
        universe.due[j] = age + age // 2
        if age >= tuning.LONGEST_YOUTH or age * w >= 1.0:
            universe.age[j] = SETTLED
    on_market, on_cohort = dot(market, eta.g, d), dot(cohort, eta.g, d)
    for i in range(d):
        eta.g[i] = scales[i] * eta.g[i] + shifts[i] * on_market + pulls[i] * on_cohort
    change_variables(cov, universe.change, with_market, variance, with_cohort, spread)
