"""Marking each cell of a row as a return, a gap or a stale quote, and keeping count of it."""

import numpy as np

from regauge._kernels import tuning
from regauge._kernels.config import Config
from regauge._kernels.native.jit import entry, kernel
from regauge._kernels.rows.quotes import (
    Quotes,
    idle_status,
    is_coarse,
    is_frozen,
    is_stale,
    note_silence,
    undo_rounding,
)
from regauge._kernels.rows.shut import Crowd, are_many, crowd_of, stillness_of
from regauge._kernels.tuning import MOVES_REMEMBERED
from regauge.arrays import Floats, Marks
from regauge.words import MISSING, OK, STALE


@kernel
def rows_waited(quotes: Quotes, j: int, reopens: bool) -> int:
    """Before a move: the rows since the last quote, or since a halt began to be sent as zeros."""
    quoted, moved = quotes.last_quoted[j], quotes.last_moved[j]
    if quoted == 0:
        return 0
    long_run = quoted - moved + 1 >= tuning.HALT_FROM
    halted = quotes.last_value[j] == 0.0 and (reopens or (long_run and is_frozen(quotes, j)))
    idle = quotes.n_idle if quotes.n_idle > tuning.WEEKEND else 0
    return int(idle + quotes.n_rows - (moved - 1 if halted else quoted - quotes.run_shut[j]))


@kernel
def _record(
    config: Config, quotes: Quotes, j: int, value: float, stale: bool, crowd: Crowd
) -> None:
    now = quotes.n_rows + 1
    if value != quotes.last_value[j] and value != 0.0:
        note_silence(quotes, j)
    if value != quotes.last_value[j] or quotes.last_quoted[j] == 0 or not config.skip_stale:
        quotes.last_moved[j] = now
    quotes.last_quoted[j] = now
    if value != 0.0:
        quotes.moves[j] += 1
        quotes.zeros[j] += 0 if crowd.reopens else quotes.run[j]
        quotes.lone_zeros[j] += 0 if crowd.ends_together else quotes.run[j]
        quotes.run[j], quotes.run_shut[j] = 0, 0
        quotes.any_coarse |= is_coarse(quotes, j)
    elif not stale and config.skip_stale:
        quotes.with_its_kind[j] += stillness_of(quotes, j) > crowd.kind_from
        quotes.all_zeros[j] += 1
        quotes.run[j] += not crowd.is_apart
        quotes.run_shut[j] = quotes.run_shut[j] + 1 if crowd.is_apart else 0


@kernel
def _count_row(quotes: Quotes) -> None:
    quotes.n_rows, quotes.n_idle = quotes.n_rows + 1, 0
    if quotes.n_rows % (MOVES_REMEMBERED // 2) == 0:
        quotes.any_coarse = False
        for j in range(len(quotes.moves)):
            quotes.any_coarse |= is_coarse(quotes, j)
            if quotes.moves[j] >= MOVES_REMEMBERED:
                quotes.moves[j] //= 2
                quotes.zeros[j] //= 2
                quotes.lone_zeros[j] //= 2
                quotes.all_zeros[j] //= 2
                quotes.with_its_kind[j] //= 2


@kernel
def _flag_unusual(quotes: Quotes, values: Floats) -> int:
    """Set `waited` to 0 for a move after a move, as nearly every cell is, and count the others."""
    before, n = quotes.n_rows if quotes.n_idle == 0 else -1, 0
    last_quoted, last_value, waited = quotes.last_quoted, quotes.last_value, quotes.waited
    for j in range(len(values)):
        value, last = values[j], last_value[j]
        usual = (abs(value * last * (value - last)) > 0.0) & (last_quoted[j] == before)
        waited[j] = 1 - usual
        n += 1 - usual
    return n


@kernel
def _count_usual(quotes: Quotes) -> None:
    """As `_record` would, but without a branch, so that it vectorises."""
    last_quoted, last_moved, moves = quotes.last_quoted, quotes.last_moved, quotes.moves
    unusual, now = quotes.waited, quotes.n_rows + 1
    for j in range(len(moves)):
        usual = 1 - unusual[j]
        last_quoted[j] += usual
        moves[j] += usual
        last_moved[j] += -usual & (now - last_moved[j])


@kernel
def _keep_values(last_value: Floats, values: Floats, n_missing: int) -> None:
    for j in range(len(values)):
        if n_missing == 0 or not np.isnan(values[j]):  # a whole row is one quick copy
            last_value[j] = values[j]


@kernel
def mark_cells(config: Config, quotes: Quotes, values: Floats, marks: Marks, record: bool) -> int:
    """Mark each cell of a row that is not idle OK, MISSING or STALE. If `record`, count the row.

    Sets `waited`, and returns the number of cells for which it is not 0.
    """
    waited, n_unusual, n_resumed = quotes.waited, _flag_unusual(quotes, values), 0
    crowd = Crowd(False, False, np.inf, False, False)
    if config.skip_stale and are_many(n_unusual, len(values) - n_unusual):
        crowd = crowd_of(quotes, values)
    if record:
        _count_usual(quotes)
    for j in range(len(values)):
        marks[j] = OK
    j, n_missing = -1, 0
    for _ in range(n_unusual):
        j += 1
        while waited[j] == 0:
            j += 1
        value, waited[j] = values[j], 0
        if np.isnan(value):
            marks[j], n_missing = MISSING, n_missing + 1
            continue
        stale = config.skip_stale and is_stale(quotes, j, value)
        if stale or (crowd.is_shut and value == 0.0):
            marks[j] = STALE
        elif config.skip_stale and value != 0.0:
            waited[j] = rows_waited(quotes, j, crowd.reopens)
            n_resumed += waited[j] > 0
        if record:
            _record(config, quotes, j, value, stale, crowd)
    if record:
        _keep_values(quotes.last_value, values, n_missing)
        _count_row(quotes)
    return n_resumed


@kernel
def _mark_rows(config: Config, quotes: Quotes, rows: Floats, n: int, marks: Marks) -> None:
    for t in range(n):
        values = quotes.rounded if undo_rounding(quotes, rows[t], True) else rows[t]
        idle = idle_status(config, quotes, values)
        for j in range(rows.shape[1]):
            rows[t, j], marks[t, j] = values[j], idle
        if idle == OK:
            mark_cells(config, quotes, rows[t], marks[t], True)
        for j in range(rows.shape[1]):
            # A run that is told by its length was stale from its start.
            if marks[t, j] == STALE and rows[t, j] == 0.0 and quotes.run_shut[j] == 0:
                at = t - 1
                while at >= 0 and marks[at, j] == OK and rows[at, j] == 0.0:
                    marks[at, j], at = STALE, at - 1


@entry
def mark_table(config: Config, quotes: Quotes, rows: Floats, marks: Marks) -> None:
    """`mark_cells` for each row. Those of an idle row are all CLOSED or EMPTY. Overwrites rounding.

    The first rows are read twice, so that their zeros too are judged by the assets' habits.
    """
    _mark_rows(config, quotes, rows, min(len(rows), tuning.ROWS_PREVIEWED), marks)
    quotes.n_rows = 0
    for j in range(rows.shape[1]):
        quotes.last_quoted[j] = quotes.run[j] = quotes.run_shut[j] = 0
        quotes.silences[j, 0] = quotes.silences[j, 1] = 0
    _mark_rows(config, quotes, rows, len(rows), marks)
