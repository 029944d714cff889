"""The p-value of a row, calibrated online.

The model's own tail probability is too small on real rows. So a few quantiles of the surprise are
tracked by stochastic approximation: each moves up when it is exceeded and creeps down otherwise,
which holds the long-run share of rows above it at its level, whatever the rows do.
"""

from statistics import NormalDist

import numpy as np

from regauge._kernels.e_step import Posterior
from regauge._kernels.jit import kernel
from regauge._kernels.noise import skew_rates
from regauge._kernels.state import N_KNOTS, State

_LEVELS = np.array([0.995, 0.95, 0.8, 0.5, 0.2, 0.05, 0.01, 0.002])
_LOGITS = np.log(_LEVELS / (1.0 - _LEVELS))
_NORMAL = np.array([-NormalDist().inv_cdf(level) for level in _LEVELS])
# A knot's step is 1 / (density x memory), with the memory in which it is exceeded a few times.
_MEMORY = np.maximum(3.5 / np.minimum(_LEVELS, 1.0 - _LEVELS), 250.0)
_CLOSEST = 0.02


@kernel
def surprise_of(state: State, post: Posterior) -> float:
    """E[log Y | x], standardised. It rises with the row's Mahalanobis distance."""
    s = state.scalars[0]
    return float((post.log - s.log_y) / np.sqrt(2.0 * s.log_y * skew_rates(state)[0]))


@kernel
def start_knots(state: State) -> None:
    """Gamma quantiles: the less a row tells of its Y, the more the surprise is skewed."""
    s = state.scalars[0]
    third = max(2.5 * (1.0 - skew_rates(state)[0]) ** 1.5, 0.4) / 6.0
    for i in range(N_KNOTS):
        s.knots[i] = ((1.0 - third * third + third * _NORMAL[i]) ** 3 - 1.0) / (3.0 * third)
        if i > 0:
            s.knots[i] = max(s.knots[i], s.knots[i - 1] + _CLOSEST)


@kernel
def p_value(state: State, surprise: float) -> float:
    """Linear in the logit, between the knots and beyond them."""
    knots, i = state.scalars[0].knots, 1
    while i < N_KNOTS - 1 and surprise > knots[i]:
        i += 1
    # Two knots that are seldom exceeded give a poor slope, so the far tail uses a wider base.
    base = i - 1 if surprise <= knots[i] else i - 3
    slope = (_LOGITS[i] - _LOGITS[base]) / (knots[i] - knots[base])
    return float(1.0 / (1.0 + np.exp(min(-_LOGITS[i] - slope * (surprise - knots[i]), 700.0))))


@kernel
def move_knots(state: State, surprise: float) -> None:
    s = state.scalars[0]
    knots = s.knots
    s.n_surprises += 1
    for i in range(N_KNOTS):
        below, above, level = max(i - 1, 0), min(i + 1, N_KNOTS - 1), _LEVELS[i]
        slope = (_LOGITS[below] - _LOGITS[above]) / (knots[above] - knots[below])
        memory = min(_MEMORY[i], 0.5 * _MEMORY[i] + s.n_surprises)
        knots[i] += ((surprise > knots[i]) - level) / (slope * level * (1.0 - level) * memory)
        if i > 0:
            knots[i] = max(knots[i], knots[i - 1] + _CLOSEST)
