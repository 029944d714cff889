"""A newcomer's own regression on the market, from which its row of S is seeded.

The EWMA is too slow for a new asset, so for a while it also keeps an equally weighted regression.
Its row of S is seeded from that, again and again as it ages, by the change of variable
x -> scale * x + shift * market. That keeps what the EWMA has learned of its residual correlations.
"""

import numpy as np

from regauge._kernels import tuning
from regauge._kernels.covariance.assets import change_variable, covariances_with
from regauge._kernels.covariance.store import Covariance, variance_alone
from regauge._kernels.native import lapack
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.sums import dot
from regauge._kernels.rows.universe import OUTSIDE, SETTLED, Universe
from regauge._kernels.tuning import LEAST_RESIDUAL, PROBATION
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
def _add(universe: Universe, j: int, x: float, market: float, deviation: float) -> None:
    x = min(max(x, -tuning.NEWCOMER_CLIP * deviation), tuning.NEWCOMER_CLIP * deviation)
    universe.xx[j] += x * x
    universe.xf[j] += x * market
    universe.ff[j] += market * market


@kernel
def _end_probation(universe: Universe, j: int, sizes: Floats) -> None:
    """Start the sums from the first returns, scaled by the third largest: glitches come in twos."""
    returns = universe.first_returns[j]
    for t in range(PROBATION):
        sizes[t] = abs(returns[t])
    lapack.sort(sizes, PROBATION)
    universe.xx[j] = universe.xf[j] = universe.ff[j] = 0.0
    for t in range(PROBATION):
        _add(universe, j, returns[t], universe.first_market[j, t], sizes[PROBATION - 3])


@kernel
def add_return(universe: Universe, j: int, x: float, market: float, spare: Floats) -> bool:
    """Add a return to the regression. Returns False if the probation ends without a move."""
    age = universe.age[j]
    if age < PROBATION:
        universe.first_returns[j, age], universe.first_market[j, age] = x, market
    else:
        _add(universe, j, x, market, np.sqrt(universe.xx[j] / age))
    universe.age[j] = age + 1
    if age + 1 == PROBATION:
        _end_probation(universe, j, spare)
        return bool(universe.xx[j] != 0.0)
    return True


@kernel
def _seed(universe: Universe, j: int, cov: Covariance, g: Floats, with_market: Floats) -> None:
    """Give the asset the beta and the residual variance of its own regression."""
    i, xx, xf, ff = universe.slot[j], universe.xx[j], universe.xf[j], universe.ff[j]
    variance, own = dot(universe.market, with_market, cov.d), variance_alone(cov, i)
    beta = xf / ff if ff > 0.0 and variance > 0.0 else 0.0
    residual = max(xx - beta * xf, LEAST_RESIDUAL * xx) / (universe.age[j] - 1)
    beta_now = with_market[i] / variance if variance > 0.0 else 0.0
    residual_now = max(own - beta_now * with_market[i], LEAST_RESIDUAL * own)
    scale = np.sqrt(residual / residual_now)
    shift = beta - scale * beta_now
    change_variable(cov, i, scale, shift, with_market, variance)
    g[i] = scale * g[i] + shift * dot(universe.market, g, cov.d)


@kernel
def seed_newcomers(universe: Universe, cov: Covariance, g: Floats, w: float, spare: Floats) -> None:
    """Seed each one in a settled S. One as old as the memory of the EWMA, 1/w, is then settled."""
    known = False
    for j in range(len(universe.age)):
        age = universe.age[j]
        if universe.slot[j] == OUTSIDE or age < PROBATION:
            continue
        if not known:
            covariances_with(cov, universe.market, spare)
            known = True
        _seed(universe, j, cov, g, spare)
        universe.due[j] = age + age // 2
        if age >= tuning.LONGEST_YOUTH or age * w >= 1.0:
            universe.age[j] = SETTLED
