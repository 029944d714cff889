"""The p-value of a row, calibrated online.

The model's own tail probability is too small on real rows. So a few quantiles of its size are
tracked by stochastic approximation: each moves up when it is exceeded and creeps down otherwise,
which holds the long-run share of rows above it at its level, whatever the rows do.
"""

from statistics import NormalDist

import numpy as np

from regauge._kernels.e_step import Forms
from regauge._kernels.jit import inlined, kernel
from regauge._kernels.state import N_KNOTS, State

_LEVELS = np.array([0.995, 0.95, 0.8, 0.5, 0.2, 0.05, 0.01, 0.002])
_LOGITS = np.log(_LEVELS / (1.0 - _LEVELS))
_NORMAL = np.array([-NormalDist().inv_cdf(level) for level in _LEVELS])
# A knot's step is 1 / (density x memory), with the memory in which it is exceeded a few times.
_MEMORY = np.maximum(3.0 / np.minimum(_LEVELS, 1.0 - _LEVELS), 250.0)
_CLOSEST = 0.02


@inlined
def _cell_variance(n: int) -> float:
    """About that of log chi^2 with n degrees of freedom."""
    return 2.0 / n + 2.0 / (n * n)


@inlined
def size_of(state: State, forms: Forms) -> float:
    """The log of the row's Mahalanobis distance, standardised so that gaps hardly matter."""
    log_y, n = state.scalars[0].log_y, forms.n
    size = np.log(max(forms.q / n, 1e-12)) - log_y + 1.0 / n + 1.0 / (3.0 * n * n)
    return float(size / np.sqrt(2.0 * log_y + _cell_variance(n)))


@kernel
def start_knots(state: State) -> None:
    """Normal quantiles, skewed left by the share of chi^2 in the size, and right by Y's."""
    s = state.scalars[0]
    share = _cell_variance(s.d) / (2.0 * s.log_y + _cell_variance(s.d))
    skew = 0.4 * (1.0 - share) - 1.2 * share / np.sqrt(s.d)
    for i in range(N_KNOTS):
        s.knots[i] = _NORMAL[i] + skew / 6.0 * (_NORMAL[i] ** 2 - 1.0)
        if i > 0:
            s.knots[i] = max(s.knots[i], s.knots[i - 1] + 5.0 * _CLOSEST)


@inlined
def p_value(state: State, size: float) -> float:
    """Linear in the logit, between the knots and beyond them."""
    knots, i = state.scalars[0].knots, 1
    while i < N_KNOTS - 1 and size > knots[i]:
        i += 1
    # Two knots that are seldom exceeded give a poor slope, so the far tail uses a wider base.
    base = i - 1 if size <= knots[i] else i - 3
    slope = (_LOGITS[i] - _LOGITS[base]) / (knots[i] - knots[base])
    return float(1.0 / (1.0 + np.exp(min(-_LOGITS[i] - slope * (size - knots[i]), 700.0))))


@inlined
def move_knots(state: State, size: float) -> None:
    s = state.scalars[0]
    knots = s.knots
    s.n_sizes += 1
    for i in range(N_KNOTS):
        below, above, level = max(i - 1, 0), min(i + 1, N_KNOTS - 1), _LEVELS[i]
        slope = (_LOGITS[below] - _LOGITS[above]) / (knots[above] - knots[below])
        memory = min(_MEMORY[i], 0.5 * _MEMORY[i] + s.n_sizes)
        knots[i] += ((size > knots[i]) - level) / (slope * level * (1.0 - level) * memory)
        if i > 0:
            knots[i] = max(knots[i], knots[i - 1] + _CLOSEST)
    # The last knot is too seldom exceeded to keep up by itself, so it is pushed along.
    top = N_KNOTS - 1
    knots[top] = max(knots[top], knots[top - 1] + 0.7 * (knots[top - 1] - knots[top - 2]))
