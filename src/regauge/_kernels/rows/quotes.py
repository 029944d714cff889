"""What a row's cells are: returns, gaps, stale quotes, or a closed market."""

import numpy as np

from regauge._kernels.config import Config
from regauge._kernels.native.jit import entry, kernel
from regauge._kernels.native.parts import Part, array
from regauge._kernels.tuning import RETIRE_ABSENT, RETIRE_STALE, STALE_FROM
from regauge.arrays import Floats, Integers, Marks
from regauge.limits import LARGEST_VALUE
from regauge.words import CLOSED, EMPTY, MISSING, OK, STALE


class Quotes(Part):
    """When each asset was last heard of. Times are counts of rows, and 0 is never."""

    n_rows: int  # closed and empty ones aside
    last_quoted: Integers = array("column", dtype=int)
    last_moved: Integers = array("column", dtype=int)
    last_value: Floats = array("column")


@kernel
def is_readable(values: Floats) -> bool:
    too_large = 0
    for j in range(len(values)):
        too_large += abs(values[j]) > LARGEST_VALUE
    return too_large == 0


@kernel
def idle_status(config: Config, values: Floats) -> int:
    """EMPTY if no cell has a value, CLOSED if two or more have and all are zero, or else OK."""
    zeros = 0
    for j in range(len(values)):
        if abs(values[j]) > 0.0:
            return OK
        zeros += values[j] == 0.0
    if zeros == 0:
        return EMPTY
    return CLOSED if zeros >= 2 and config.skip_closed else OK


@kernel
def mark_cells(config: Config, quotes: Quotes, values: Floats, marks: Marks, record: bool) -> None:
    """Mark each cell of a row that is not idle OK, MISSING or STALE. If `record`, count the row."""
    now, skip_stale = quotes.n_rows + 1, config.skip_stale
    last_quoted, last_moved, last_value = quotes.last_quoted, quotes.last_moved, quotes.last_value
    for j in range(len(values)):
        if np.isnan(values[j]):
            marks[j] = MISSING
            continue
        moved = values[j] != last_value[j] or last_quoted[j] == 0 or not skip_stale
        marks[j] = OK if moved or now - last_moved[j] < STALE_FROM - 1 else STALE
        if record:
            last_quoted[j], last_value[j] = now, values[j]
            if moved:
                last_moved[j] = now
    if record:
        quotes.n_rows = now


@kernel
def is_gone(quotes: Quotes, j: int) -> bool:
    absent, still = quotes.n_rows - quotes.last_quoted[j], quotes.n_rows - quotes.last_moved[j]
    return bool(absent >= RETIRE_ABSENT or still >= RETIRE_STALE)


@entry
def mark_table(config: Config, quotes: Quotes, rows: Floats, marks: Marks) -> None:
    """`mark_cells` for each row. Those of an idle row are all CLOSED or EMPTY."""
    for t in range(len(rows)):
        idle = idle_status(config, rows[t])
        for j in range(rows.shape[1]):
            marks[t, j] = idle
        if idle == OK:
            mark_cells(config, quotes, rows[t], marks[t], True)
