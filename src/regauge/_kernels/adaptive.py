"""Fast variances. The tracker learns (x - m) exp(-l/2), where l is a score-driven log variance.

Scaled about 0, a column with a large mean, such as cash, would read each change of l as a shock.

l is a common part and each asset's own, both with a fast and a slow component, plus a leverage
term. Its coefficient is learned, so that it suits currencies and short positions as well as stocks.
"""

import numpy as np

from regauge._kernels.e_step import Posterior
from regauge._kernels.jit import inlined, kernel
from regauge._kernels.matrix import dot, total
from regauge._kernels.noise import skew_rates
from regauge._kernels.state import (
    LEVEL,
    MARKET,
    OWN_FAST,
    OWN_SLOW,
    P_DIAGONAL,
    S_DIAGONAL,
    SCALE,
    SCRATCH,
    State,
    U,
    V,
)

# (decay, gain) a row. They maximise the one-step log density on three panels of daily returns.
_OWN_FAST, _OWN_SLOW = (0.3, 0.04), (0.0025, 0.016)
# Fast, slow, the decay of the market's recent return, and the prior weight on no leverage.
_COMMON = (0.19, 0.07), (0.006, 0.035), 0.03, 30.0
_COMMON_OF_ONE = (0.2, 0.03), (0.01, 0.135), 0.1, 3.0  # a lone asset has no own part
_LEVERAGE_MEMORY = 0.998
_GIVEN_THE_REST = 0.3  # the share of a cell's size that is measured given the other cells
_LARGEST_SQUARE, _LARGEST_SURPRISE = 20.0, 6.0
_LARGEST_LEVEL = 30.0  # far beyond any market; a run of zeros that is kept must not underflow


@inlined
def standardise(state: State, k: int) -> float:
    """Divide V by the scales. Return the log Jacobian of the observed cells."""
    s, v, scale = state.scalars[0], state.work[V], state.vectors[SCALE]
    for i in range(s.d):
        v[i] /= scale[i]
    levels = total(state.vectors[LEVEL], s.d)
    for i in range(k):
        levels -= state.vectors[LEVEL, state.gaps[i]]
    return -0.5 * levels


@inlined
def common_level(state: State) -> float:
    s = state.scalars[0]
    return float(s.common_fast + s.common_slow + s.leverage * s.recent_market)


@kernel
def set_scales(state: State) -> None:
    vectors, common = state.vectors, common_level(state)
    for i in range(state.scalars[0].d):
        level = common + vectors[OWN_FAST, i] + vectors[OWN_SLOW, i]
        vectors[LEVEL, i] = min(max(level, -_LARGEST_LEVEL), _LARGEST_LEVEL)
        vectors[SCALE, i] = np.exp(0.5 * vectors[LEVEL, i])


@inlined
def _move_own(state: State, k: int, inverse_y: float) -> None:
    """By how large each cell is beside the others. A missing cell says nothing; its part decays."""
    s, v, u, size = state.scalars[0], state.work[V], state.work[U], state.work[SCRATCH]
    s_diagonal, p_diagonal = state.vectors[S_DIAGONAL], state.vectors[P_DIAGONAL]
    fast, slow, d = state.vectors[OWN_FAST], state.vectors[OWN_SLOW], s.d
    alone = (1.0 - _GIVEN_THE_REST) * inverse_y / s.decay
    given = _GIVEN_THE_REST * inverse_y * s.decay / s.inflation
    for i in range(d):
        square = alone * v[i] * v[i] / s_diagonal[i] + given * u[i] * u[i] / p_diagonal[i]
        size[i] = min(square, _LARGEST_SQUARE)
    for i in range(k):
        size[state.gaps[i]] = 0.0
    mean = total(size, d) / (d - k)
    for i in range(k):
        size[state.gaps[i]] = mean
    for i in range(d):
        fast[i] += _OWN_FAST[1] * (size[i] - mean) - _OWN_FAST[0] * fast[i]
        slow[i] += _OWN_SLOW[1] * (size[i] - mean) - _OWN_SLOW[0] * slow[i]


@inlined
def adapt(state: State, k: int, post: Posterior) -> None:
    """Move l after the row in V, with U = Pv. The surprise is E[log Y | x], standardised."""
    s, inverse_y = state.scalars[0], post.inverse
    _move_own(state, k, inverse_y)
    deviation = np.sqrt(2.0 * s.log_y * skew_rates(state)[0])
    surprise = min((post.log - s.log_y) / deviation, _LARGEST_SURPRISE)
    fast, slow, market_decay, prior = _COMMON_OF_ONE if s.d == 1 else _COMMON
    s.common_fast += fast[1] * surprise - fast[0] * s.common_fast
    s.common_slow += slow[1] * surprise - slow[0] * s.common_slow
    # Recursive least squares of the surprise on the market's recent return.
    s.leverage_weight = _LEVERAGE_MEMORY * s.leverage_weight + s.recent_market**2
    s.leverage += surprise * s.recent_market / (s.leverage_weight + prior)
    market = np.sqrt(inverse_y) * dot(state.vectors[MARKET], state.work[V], s.d)
    s.recent_market += min(max(market, -4.0), 4.0) - market_decay * s.recent_market
