"""The p-value of a row, calibrated online.

The model's own tail probability is too small on real rows. So a few quantiles of its size, the
*knots*, are tracked by stochastic approximation: each moves up when it is exceeded and creeps down
otherwise, which holds the long-run share of rows above it at its level, whatever the rows do.
"""

from statistics import NormalDist

import numpy as np

from regauge._kernels import tuning
from regauge._kernels.laws.posterior import Forms
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.parts import Part, array
from regauge._kernels.tuning import CLOSEST_KNOTS
from regauge.arrays import Floats

_LEVELS = np.array(tuning.KNOT_LEVELS)
_LARGEST_LOG = 700.0
_N_KNOTS = len(_LEVELS)
_LOGITS = np.log(_LEVELS / (1.0 - _LEVELS))
_NORMAL = np.array([-NormalDist().inv_cdf(level) for level in _LEVELS])
_MEMORY = np.maximum(
    tuning.KNOT_CROSSINGS / np.minimum(_LEVELS, 1.0 - _LEVELS), tuning.SHORTEST_KNOT_MEMORY
)


class Alarm(Part):
    knots: Floats = array(_N_KNOTS)
    n_sizes: int


@kernel
def _cell_variance(n: float) -> float:
    """About that of log chi^2 with n degrees of freedom."""
    return 2.0 / n + 2.0 / (n * n)


@kernel
def _skewness(n: float, log_y: float) -> float:
    """Of the size: to the left by the share of chi^2 in it, and to the right by Y's."""
    share = _cell_variance(n) / (2.0 * log_y + _cell_variance(n))
    return float(tuning.SKEW_FROM_Y * (1.0 - share) + tuning.SKEW_FROM_CELLS * share / np.sqrt(n))


@kernel
def size_of(forms: Forms, log_y: float, whole: float) -> float:
    """The log of the row's Mahalanobis distance, standardised so that gaps hardly matter.

    It also gets the skewness that it would have in a row of the `whole` rank.
    """
    n = forms.rank
    size = np.log(max(forms.q / n, 1e-12)) - log_y + 1.0 / n + 1.0 / (3.0 * n * n)
    size /= np.sqrt(2.0 * log_y + _cell_variance(n))
    if n < whole:
        lack = tuning.SKEW_OF_GAPS * (_skewness(whole, log_y) - _skewness(n, log_y)) / 3.0
        if lack > 0.0:
            size = np.expm1(min(lack * size, _LARGEST_LOG)) / lack - 0.5 * lack
    return float(size)


@kernel
def start_knots(alarm: Alarm, log_y: float, d: float) -> None:
    """Normal quantiles, with the size's skewness."""
    knots, skew = alarm.knots, _skewness(d, log_y)
    for i in range(_N_KNOTS):
        knots[i] = _NORMAL[i] + skew / 6.0 * (_NORMAL[i] * _NORMAL[i] - 1.0)
        if i > 0:
            knots[i] = max(knots[i], knots[i - 1] + 5.0 * CLOSEST_KNOTS)


@kernel
def p_value(knots: Floats, size: float) -> float:
    """Linear in the logit, between the knots and beyond them."""
    i = 1
    while i < _N_KNOTS - 1 and size > knots[i]:
        i += 1
    # Two knots that are seldom exceeded give a poor slope, so the far tail uses a wider base.
    base = i - 1 if size <= knots[i] else i - 3
    slope = (_LOGITS[i] - _LOGITS[base]) / (knots[i] - knots[base])
    return float(1.0 / (1.0 + np.exp(min(-_LOGITS[i] - slope * (size - knots[i]), _LARGEST_LOG))))


@kernel
def move_knots(knots: Floats, size: float, n_sizes: int) -> None:
    """A knot's step is 1 / (the density there x its memory). `n_sizes` counts this one."""
    top = _N_KNOTS - 1
    for i in range(_N_KNOTS):
        below, above, level = max(i - 1, 0), min(i + 1, top), _LEVELS[i]
        memory = min(_MEMORY[i], 0.5 * _MEMORY[i] + n_sizes)
        # Each knot waits for the one below, so the division is kept out of that chain.
        scale = (_LOGITS[below] - _LOGITS[above]) * level * (1.0 - level) * memory
        knots[i] += ((size > knots[i]) - level) / scale * (knots[above] - knots[below])
        if i > 0:
            knots[i] = max(knots[i], knots[i - 1] + CLOSEST_KNOTS)
    lead = tuning.LAST_KNOT_LEAD * (knots[top - 1] - knots[top - 2])
    knots[top] = max(knots[top], knots[top - 1] + lead)
