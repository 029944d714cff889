"""How large each return is by itself, and whether it undoes a jump.

A return is measured alone, not given the others, so that duplicates are treated alike.
"""

import numpy as np

from regauge._kernels.clocks import tuning
from regauge._kernels.clocks.cells import Cells
from regauge._kernels.clocks.next_row import NextRow
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.parts import Part, array
from regauge._kernels.tuning import REVERSAL, REVERSAL_ROWS
from regauge.arrays import Floats, Integers

_LARGEST_SQUARE = 1e12
_LARGEST_DECIMAL = 0.3
"""Returns of a larger typical size are in another unit, in which they do not compound."""


class Jumps(Part):
    typical: Floats = array("slot", fill=1)  # the size of each asset's next return
    last: Floats = array("slot")  # its last jump; 0 once that is undone
    last_at: Integers = array("slot", dtype=int)
    follows: Floats = array("slot")  # 1 if it came soon after another, as in a new regime
    compounds: Floats = array("slot")  # 1 if the returns before it were of the size of decimals
    # Of the row at hand.
    mean_square: float  # of the sizes, each capped
    squares: Floats = array("slot", lasting=False)  # of the sizes; 0 in a gap
    others: Floats = array("slot", lasting=False)  # the sum of the others' squares, each capped
    left: Floats = array("slot", lasting=False)  # of a jump that it undoes, over the return; or 1
    is_tick: Floats = array("slot", lasting=False)  # 1 where both were bad ticks


@kernel
def measure(jumps: Jumps, law: NextRow, cells: Cells) -> None:
    """Set `squares` and `others`. In a storm, a size is taken relative to the others'."""
    squares, others, factor, whole = jumps.squares, jumps.others, np.exp(-cells.level), 0.0
    x, seen, mean, typical = cells.x, cells.seen, law.mean, jumps.typical
    for i in range(law.d):
        square = min(factor * ((x[i] - mean[i]) / typical[i]) ** 2, _LARGEST_SQUARE)
        squares[i] = square if seen[i] != 0.0 else 0.0
        others[i] = min(squares[i], tuning.WILD_FROM**2)
    for i in range(law.d):
        whole += others[i]
    unit, jumps.mean_square = 1.0 / (tuning.STORM_FROM**2 * cells.n), whole / cells.n
    for i in range(law.d):
        others[i] = whole - others[i]
        squares[i] /= max(unit * others[i], 1.0)


@kernel
def note_jumps(jumps: Jumps, law: NextRow, cells: Cells, wild: Floats, now: int) -> None:
    """Set `left` and `is_tick`. Two returns may cancel as log returns or as simple ones."""
    for i in range(law.d):
        jumps.left[i], jumps.is_tick[i] = 1.0, 0.0
    for i in range(law.d):
        last = jumps.last[i]
        if last != 0.0 and now > jumps.last_at[i] + REVERSAL_ROWS:
            last = jumps.last[i] = 0.0
        is_jump = wild[i] != 0.0 or jumps.squares[i] > tuning.WILD_FROM**2
        if (is_jump or last != 0.0) and cells.seen[i] != 0.0:
            value = cells.x[i] - law.mean[i]
            product = value * last * jumps.compounds[i]
            net = min(abs(value + last), abs(value + last + product))
            smaller = min(abs(value), abs(last))
            if net < tuning.UNDONE_BELOW * smaller:
                jumps.left[i], jumps.last[i] = net / abs(value), 0.0
                is_alone = jumps.others[i] < tuning.ORDINARY_ROW * (cells.n - 1)
                is_alone &= jumps.follows[i] == 0.0
                jumps.is_tick[i] = is_alone or (wild[i] != 0.0 and jumps.left[i] < REVERSAL)
            elif is_jump:
                jumps.compounds[i] = jumps.typical[i] < _LARGEST_DECIMAL
                jumps.follows[i] = jumps.last_at[i] > max(now - 2 * REVERSAL_ROWS, 0)
                jumps.last[i], jumps.last_at[i] = value, now
