"""After a jump: was it alone, or has the asset's volatility leapt, as when a peg ends?

The levels move by a bounded score, and would take weeks to follow a leap. So a jump opens a second
filter for its asset: the chances that its volatility is now 1, 2, 4, ... 128 times what it was.
Each return updates them by Bayes' rule, and their mean log variance, the *surge*, is added to the
asset's scale. It closes once 1 is all but certain.

A return is measured alone, not given the others, so that duplicates surge alike.
"""

import numpy as np

from regauge._kernels.clocks import tuning
from regauge._kernels.clocks.cells import Cells
from regauge._kernels.clocks.next_row import NextRow
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.parts import Part, array
from regauge._kernels.tuning import REVERSAL_ROWS
from regauge.arrays import Floats

_N = tuning.SURGE_STEPS
_SHRINKS = 0.5 ** np.arange(_N)  # one over each multiple
_LOG_STEP = np.log(4.0)  # of the variance
_LARGEST_SQUARE = 1e12


class Surges(Part):
    levels: Floats = array("slot")
    chances: Floats = array(_N, "slot")  # of use only while the level is above 0
    typical: Floats = array("slot", fill=1)  # the size of each asset's next return
    last_jump: Floats = array("slot")
    undo_until: Floats = array("slot")  # up to this count of rows, a return may undo it
    n_rows: float


@kernel
def square_alone(surges: Surges, law: NextRow, i: int, value: float) -> float:
    """Of a return of asset i, over its typical size at an ordinary time of day."""
    return float(((value - law.mean[i]) / surges.typical[i]) ** 2)


@kernel
def _left_of_jump(surges: Surges, i: int, value: float) -> float:
    """Its net with this return, as log returns or as simple ones; NaN unless that undoes it."""
    last = surges.last_jump[i]
    left = min(abs(value + last), abs(value + last + value * last))
    undoes = left < tuning.SURGE_UNDONE * min(abs(value), abs(last))
    return left if undoes and surges.n_rows <= surges.undo_until[i] else np.nan


@kernel
def _filter(surges: Surges, i: int, square: float, is_jump: bool, trust: float) -> float:
    """The next surge, after a return with this square: a Student t with 5 degrees of freedom.

    The odds of a leap are first multiplied by `trust`.
    """
    chances, level, mass = surges.chances, surges.levels[i], 0.0
    square *= np.exp(level)
    for j in range(_N):
        before = chances[j, i] if level > 0.0 else 1.0 * (j == 0)
        before *= trust if j > 0 else 1.0
        chances[j, i] = before * _SHRINKS[j] / (1.0 + square * _SHRINKS[j] ** 2 / 5.0) ** 3
        mass += chances[j, i]
    leap, reach = 0.0, 1
    if is_jump:
        leap = tuning.LIKELIEST_LEAP * square / (square + tuning.LEAP_HALF_AS_LIKELY**2)
        reach = int(min(max(np.log(square / tuning.JUMP_OVER_LEAP**2) / _LOG_STEP, 1.0), _N - 1.0))
    halves, ends, level, risen = tuning.SURGE_HALVES, tuning.SURGE_ENDS, 0.0, 0.0
    for j in range(1, _N):
        above = chances[j + 1, i] if j + 1 < _N else 0.0
        kept = ((1.0 - halves - ends) * chances[j, i] + halves * above) / mass
        chances[j, i] = (1.0 - leap) * kept + leap * (j <= reach) / reach
        level, risen = level + _LOG_STEP * j * chances[j, i], risen + chances[j, i]
    chances[0, i] = 1.0 - risen
    return level if level > tuning.LEAST_SURGE else 0.0


@kernel
def _move_surge(surges: Surges, i: int, value: float, square: float) -> None:
    """A return that undoes a jump makes a leap unlikely, and counts only for what is left."""
    left = _left_of_jump(surges, i, value)
    if left == left:
        square, surges.undo_until[i] = square * (left / value) ** 2, 0.0
        surges.levels[i] = _filter(surges, i, square, False, tuning.TRUST_IF_UNDONE)
        return
    is_jump = square > tuning.SURGE_FROM**2
    if is_jump:
        surges.last_jump[i], surges.undo_until[i] = value, surges.n_rows + REVERSAL_ROWS
    surges.levels[i] = _filter(surges, i, square, is_jump, 1.0)


@kernel
def move_surges(surges: Surges, law: NextRow, cells: Cells, drift: Floats, squares: Floats) -> None:
    """Each surge hands a little of itself to `drift`. Overwrites `squares`."""
    factor, levels, x, seen, n_due = np.exp(-cells.level), surges.levels, cells.x, cells.seen, 0
    surges.n_rows += 1.0
    for i in range(law.d):
        square = min(factor * square_alone(surges, law, i, x[i]), _LARGEST_SQUARE)
        squares[i] = square if seen[i] != 0.0 else 0.0
        n_due += (squares[i] > tuning.SURGE_FROM**2) | (levels[i] > 0.0)
    if n_due == 0:
        return
    largest, whole = tuning.WILD_FROM**2, 0.0
    for i in range(law.d):
        whole += min(squares[i], largest)
    for i in range(law.d):
        if (levels[i] > 0.0 or squares[i] > tuning.SURGE_FROM**2) and seen[i] != 0.0:
            storm = (whole - min(squares[i], largest)) / (tuning.STORM_FROM**2 * cells.n)
            _move_surge(surges, i, x[i], squares[i] / max(storm, 1.0))
            drift[i] += tuning.SURGE_HANDED_ON * levels[i]
