"""The latest rows, to which `risk` applies today's positions.

Each cell is kept less its mean, at the scale of an ordinary time of day; a gap is 0. A wild value
stays, since it may have been a real loss, unless the next few rows reverse it.
"""

import numpy as np

from regauge._kernels.clocks import tuning
from regauge._kernels.clocks.cells import Cells
from regauge._kernels.clocks.jumps import Jumps
from regauge._kernels.clocks.next_row import NextRow
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.parts import Part, array
from regauge._kernels.tuning import REVERSAL
from regauge.arrays import Floats


class Past(Part):
    n_rows: int
    rows: Floats = array(tuning.PAST_ROWS, "slot")  # a ring
    was_seen: Floats = array("slot")
    gap_rate: Floats = array("slot")  # the share of rows on which a gap begins
    absence: Floats = array("slot")  # and of those in a gap


@kernel
def remember(past: Past, law: NextRow, cells: Cells, jumps: Jumps, wild: Floats) -> None:
    row, factor = past.rows[past.n_rows % len(past.rows)], np.exp(-0.5 * cells.level)
    for i in range(law.d):
        value = cells.x[i] - law.mean[i] if cells.seen[i] != 0.0 else 0.0
        if wild[i] != 0.0 and jumps.left[i] < REVERSAL:
            past.rows[jumps.last_at[i] % len(past.rows), i] = value = 0.0
        largest = tuning.LARGEST_PAST * law.scale[i]
        row[i] = min(max(factor * value, -largest), largest)
        begins = past.was_seen[i] > cells.seen[i]
        past.gap_rate[i] += (begins - past.gap_rate[i]) / tuning.GAPS_REMEMBERED
        past.absence[i] += (1.0 - cells.seen[i] - past.absence[i]) / tuning.GAPS_REMEMBERED
        past.was_seen[i] = cells.seen[i]
    past.n_rows += 1
