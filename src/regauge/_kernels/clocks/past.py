"""The latest rows, to which `risk` applies today's positions.

Each cell is kept less its mean, at the scale of an ordinary time of day; a gap is 0. A wild value
stays, since it may have been a real loss, unless the next few rows reverse it.
"""

import numpy as np

from regauge._kernels.clocks import tuning
from regauge._kernels.clocks.cells import Cells
from regauge._kernels.clocks.next_row import NextRow
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.parts import Part, array
from regauge._kernels.tuning import REVERSAL, REVERSAL_ROWS
from regauge.arrays import Floats, Integers


class Past(Part):
    n_rows: int
    rows: Floats = array(tuning.PAST_ROWS, "slot")  # a ring
    last_wild: Floats = array("slot")
    wild_at: Integers = array("slot", dtype=int)  # n_rows after it; 0 is never
    was_seen: Floats = array("slot")
    gap_rate: Floats = array("slot")  # the share of rows on which a gap begins
    absence: Floats = array("slot")  # and of those in a gap


@kernel
def _is_reversal(past: Past, i: int, value: float) -> bool:
    """Whether it undoes the last wild value, as a log return or as a simple one."""
    last = past.last_wild[i]
    if past.wild_at[i] == 0 or past.n_rows - past.wild_at[i] >= REVERSAL_ROWS:
        return False
    left = min(abs(value + last), abs(value + last + value * last))
    return bool(left < REVERSAL * min(abs(value), abs(last)))


@kernel
def remember(past: Past, law: NextRow, cells: Cells, wild: Floats, undoes: Floats) -> None:
    """Sets `undoes` to 1 for each `wild` cell that is a reversal."""
    row, factor = past.rows[past.n_rows % len(past.rows)], np.exp(-0.5 * cells.level)
    for i in range(law.d):
        value = cells.x[i] - law.mean[i] if cells.seen[i] != 0.0 else 0.0
        undoes[i] = wild[i] != 0.0 and _is_reversal(past, i, value)
        if undoes[i] != 0.0:
            past.rows[(past.wild_at[i] - 1) % len(past.rows), i] = value = 0.0
            past.wild_at[i] = 0
        elif wild[i] != 0.0:
            past.last_wild[i], past.wild_at[i] = value, past.n_rows + 1
        largest = tuning.LARGEST_PAST * law.scale[i]
        row[i] = min(max(factor * value, -largest), largest)
        begins = past.was_seen[i] > cells.seen[i]
        past.gap_rate[i] += (begins - past.gap_rate[i]) / tuning.GAPS_REMEMBERED
        past.absence[i] += (1.0 - cells.seen[i] - past.absence[i]) / tuning.GAPS_REMEMBERED
        past.was_seen[i] = cells.seen[i]
    past.n_rows += 1
