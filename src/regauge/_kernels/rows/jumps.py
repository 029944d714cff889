"""What the guard has left of a wild value waits a week, since it may yet be reversed.

If it is, it was a bad quote, and neither end of it is learned. If not, it was a *jump*, and is
added to S. It never reaches Y, so it says nothing of the other assets. A value that is only
*doubtful* is learned at once, but is watched in the same way.
"""

import math

from regauge._kernels.covariance.sigma import measure
from regauge._kernels.covariance.store import Covariance, solve
from regauge._kernels.covariance.update import add_row
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.parts import Part, array
from regauge._kernels.row import Row
from regauge._kernels.tuning import REVERSAL, REVERSAL_ROWS
from regauge.arrays import Floats, Integers


class Jumps(Part):
    any_waiting: bool  # it may stay set for a row too long
    value: Floats = array("column")  # as it came
    since: Integers = array("column", dtype=int)  # a count of rows; 0 if none waits
    # What a reversal takes back: a share of the latest rise in Y, and the log of a rise in S_ii.
    blame: Floats = array("column")
    growth: Floats = array("column")
    undue: Floats = array("column")  # growth that the next review takes back
    shock: Floats = array("column")  # its square is for S
    ready: Floats = array("column")  # a shock that has done waiting


@kernel
def cancels(first: float, second: float) -> bool:
    """Whether two returns undo each other, as log returns or as simple ones."""
    if abs(first + second) < REVERSAL * abs(first):
        return True
    if not (first > -1.0 and second > -1.0):
        return False
    return abs(math.log1p(first) + math.log1p(second)) < REVERSAL * abs(math.log1p(first))


@kernel
def forget(jumps: Jumps, j: int) -> None:
    jumps.since[j], jumps.shock[j] = 0, 0.0


@kernel
def _release(jumps: Jumps, j: int) -> None:
    jumps.ready[j] += jumps.shock[j]
    forget(jumps, j)


@kernel
def hold_back(jumps: Jumps, j: int, value: float, shock: float, now: int) -> None:
    """An earlier value of the asset waits no longer."""
    _release(jumps, j)
    jumps.value[j], jumps.shock[j], jumps.since[j], jumps.any_waiting = value, shock, now, True
    jumps.blame[j] = jumps.growth[j] = 0.0


@kernel
def learn_jumps(
    jumps: Jumps, cov: Covariance, g: Floats, row: Row, slots: Integers, now: int
) -> bool:
    """Those that have done waiting, as one more row. Returns whether P must be rebuilt."""
    any_ready = jumps.any_waiting = False
    for j in range(len(slots)):
        if 0 < jumps.since[j] <= now - REVERSAL_ROWS:
            _release(jumps, j)
        jumps.any_waiting |= jumps.since[j] > 0
        any_ready |= jumps.ready[j] != 0.0
    if not any_ready:
        return False
    for j in range(len(slots)):
        if slots[j] >= 0:
            row.v[slots[j]] = jumps.ready[j]
        jumps.ready[j] = 0.0
    solve(cov, row.v, row.u)
    row.seen = measure(cov, row.v, row.u)
    return add_row(cov, g, row, 0.0, 0.0, 1.0, 1.0)
