"""The guard that caps what is learned from a wild value. Scores never pass through it.

Sizes are in standard deviations given the other assets, on a day with the typical Y: a value that
is tame alone can be wild beside a near twin, and it is that distance which reaches E[Y | x].
"""

import numpy as np

from regauge._kernels import codes, lapack
from regauge._kernels.e_step import Seen
from regauge._kernels.jit import kernel
from regauge._kernels.matrix import symmetric
from regauge._kernels.state import FREE, P_DIAGONAL, RAW, S_DIAGONAL, SCRATCH, State, U, V
from regauge.arrays import Marks

WILD = 15.0
"""A cell is wild past this size, times the level of the whole row if that is above 1."""

_LEAST_KEPT = 4.0
_OUTSIZED, _OUTSIZED_LEVEL = 35.0, 15.0
_MEDIAN_OF_NORMAL = 0.6745

CLEAN, CAPPED, OUTSIZED = range(3)
_OBSERVED, _GAP, _WILD = 0.0, 1.0, 2.0


@kernel
def _level(state: State, unit: float) -> float:
    """The size of the row as a whole: the median of its cells' sizes, each taken alone."""
    s, sizes, n = state.scalars[0], state.work[SCRATCH], 0
    for i in range(s.d):
        if state.work[FREE, i] == _OBSERVED:
            sizes[n] = state.work[V, i] ** 2 / (s.decay * state.vectors[S_DIAGONAL, i] * unit)
            n += 1
    lapack.sort(sizes, n)
    return float(np.sqrt(sizes[(n - 1) // 2]) / _MEDIAN_OF_NORMAL)


@kernel
def _isolate(state: State, unit: float, limit: float) -> None:
    """Move wild cells and gaps to their means given the rest, worst first (Gauss-Seidel)."""
    s, v, u, free = state.scalars[0], state.work[V], state.work[U], state.work[FREE]
    p_diagonal, s_diagonal = state.vectors[P_DIAGONAL], state.vectors[S_DIAGONAL]
    for _ in range(8 + 2 * s.d):
        worst, most = -1, 0.0
        for i in range(s.d):
            given = u[i] * u[i] * s.decay / p_diagonal[i]
            if given > unit * (limit * limit if free[i] == _OBSERVED else 1.0):
                # Of two near twins, the one that is also large alone is at fault.
                size = given + v[i] * v[i] / (s.decay * s_diagonal[i])
                if size > most:
                    worst, most = i, size
        if worst < 0:
            return
        share = u[worst] / p_diagonal[worst]
        v[worst] -= share * s.decay
        for i in range(s.d):
            u[i] -= share * symmetric(state.precision, i, worst)
        if free[worst] == _OBSERVED:
            free[worst] = _WILD


@kernel
def guard(state: State, k: int, seen: Seen, marks: Marks) -> int:
    """Cap the wild cells of V and mark them. U = Pv on entry, and is spoilt unless CLEAN."""
    s, v, u = state.scalars[0], state.work[V], state.work[U]
    raw, free, p_diagonal = state.work[RAW], state.work[FREE], state.vectors[P_DIAGONAL]
    unit = s.inflation * np.exp(s.log_y)
    if seen.vv <= WILD * WILD * unit:
        return CLEAN
    bar, wild = WILD * WILD * unit / s.decay, 0
    for i in range(s.d):
        wild += u[i] * u[i] > bar * p_diagonal[i]
    if wild == 0:
        return CLEAN

    for i in range(s.d):
        raw[i], free[i] = v[i], _OBSERVED
    for i in range(k):
        free[state.gaps[i]] = _GAP
    level = _level(state, unit)
    # A crash is large, but along the market. A row in the wrong unit is large in every direction.
    if level > _OUTSIZED_LEVEL and seen.vv > _OUTSIZED**2 * unit * seen.n:
        return OUTSIZED
    level = max(level, 1.0)
    _isolate(state, unit, WILD * level)
    for j in range(len(marks)):
        i = state.assets[j].slot
        if i >= 0 and free[i] == _WILD:
            deviation = level * np.sqrt(unit * s.decay / p_diagonal[i])
            size = (raw[i] - v[i]) / deviation
            if abs(size) > WILD:
                # The more absurd a value, the less of it is believed.
                v[i] += np.copysign(max(WILD * WILD / abs(size), _LEAST_KEPT), size) * deviation
                marks[j] = codes.SUSPECT
            else:
                v[i] = raw[i]
    return CAPPED
