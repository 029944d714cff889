"""Fast variances. The tracker learns (x - m) exp(-l/2), where l is a score-driven log variance.

l is a common part and each asset's own, both with a fast and a slow component, plus a leverage
term. Its coefficient is learned, so that it suits currencies and short positions as well as stocks.
Scaled about 0, a column with a large mean, such as cash, would read each change of l as a shock.
"""

import numpy as np

from regauge._kernels import tuning
from regauge._kernels.covariance.store import Covariance, precision_of, variance_alone
from regauge._kernels.em.eta import RunningEta
from regauge._kernels.laws.information import skew_rates
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.parts import Part, array
from regauge._kernels.native.sums import dot, total
from regauge._kernels.row import Row
from regauge._kernels.tuning import GIVEN_THE_REST, LARGEST_LEVEL, OWN_FAST, OWN_SLOW
from regauge.arrays import Floats


class Variances(Part):
    """Without `adaptive`, l stays 0."""

    common_fast: float
    common_slow: float
    recent_market: float  # a filtered market return
    leverage: float  # its coefficient
    leverage_weight: float
    own_fast: Floats = array("slot")
    own_slow: Floats = array("slot")
    level: Floats = array("slot")  # l
    scale: Floats = array("slot", fill=1)  # exp(l/2)


@kernel
def standardise(variances: Variances, row: Row, d: int) -> float:
    """Divide v by the scales. Return the log Jacobian of the observed cells."""
    v, scale = row.v, variances.scale
    for i in range(d):
        v[i] /= scale[i]
    levels = total(variances.level, d)
    for i in range(row.n_gaps):
        levels -= variances.level[row.gaps[i]]
    return -0.5 * levels


@kernel
def common_level(variances: Variances) -> float:
    leverage = variances.leverage * variances.recent_market
    return variances.common_fast + variances.common_slow + leverage


@kernel
def set_scales(variances: Variances, d: int) -> None:
    common = common_level(variances)
    for i in range(d):
        level = common + variances.own_fast[i] + variances.own_slow[i]
        variances.level[i] = min(max(level, -LARGEST_LEVEL), LARGEST_LEVEL)
        variances.scale[i] = np.exp(0.5 * variances.level[i])


@kernel
def _move_own(variances: Variances, cov: Covariance, row: Row) -> None:
    """By how large each cell is beside the others. A missing cell says nothing; its part decays."""
    d, v, u, size = cov.d, row.v, row.u, row.spare
    alone = (1.0 - GIVEN_THE_REST) * row.posterior.inverse
    given = GIVEN_THE_REST * row.posterior.inverse / cov.inflation
    for i in range(d):
        square = alone * v[i] * v[i] / variance_alone(cov, i)
        size[i] = min(square + given * u[i] * u[i] / precision_of(cov, i), tuning.LARGEST_SQUARE)
    for i in range(row.n_gaps):
        size[row.gaps[i]] = 0.0
    mean = total(size, d) / (d - row.n_gaps)
    for i in range(row.n_gaps):
        size[row.gaps[i]] = mean
    fast, slow = variances.own_fast, variances.own_slow
    for i in range(d):
        fast[i] += OWN_FAST[1] * (size[i] - mean) - OWN_FAST[0] * fast[i]
        slow[i] += OWN_SLOW[1] * (size[i] - mean) - OWN_SLOW[0] * slow[i]


@kernel
def move_variances(
    variances: Variances, eta: RunningEta, cov: Covariance, row: Row, market_weights: Floats
) -> None:
    """Move l after a row's E-step. The surprise is E[log Y | x], standardised."""
    _move_own(variances, cov, row)
    deviation = np.sqrt(2.0 * eta.log_y * skew_rates(eta.c, cov.spread, cov.d)[0])
    surprise = min((row.posterior.log - eta.log_y) / deviation, tuning.LARGEST_SURPRISE)
    fast, slow, market_decay, prior = tuning.COMMON_OF_ONE if cov.d == 1 else tuning.COMMON
    variances.common_fast += fast[1] * surprise - fast[0] * variances.common_fast
    variances.common_slow += slow[1] * surprise - slow[0] * variances.common_slow
    # Recursive least squares of the surprise on the market's recent return.
    recent = variances.recent_market
    variances.leverage_weight = tuning.LEVERAGE_MEMORY * variances.leverage_weight + recent * recent
    variances.leverage += surprise * recent / (variances.leverage_weight + prior)
    market = np.sqrt(row.posterior.inverse) * dot(market_weights, row.v, cov.d)
    market = min(max(market, -tuning.LARGEST_MARKET), tuning.LARGEST_MARKET)
    variances.recent_market += market - market_decay * recent
