"""What a row's cells are: returns, gaps, stale quotes, or a closed market.

A zero may be a halt, or a move of less than a tick. Each asset's own share of zeros tells which.
Or a part of the market is shut, and its zeros begin and end together. That is judged by the *lone*
zeros, whose runs did not end together, so that weekends do not come to explain themselves.
"""

import math
from typing import NamedTuple

import numpy as np

from regauge._kernels import tuning
from regauge._kernels.config import Config
from regauge._kernels.native.jit import entry, kernel
from regauge._kernels.native.parts import Part, array
from regauge._kernels.tuning import MOVES_REMEMBERED, STALE_FROM
from regauge.arrays import Floats, Integers, Marks
from regauge.limits import LARGEST_VALUE
from regauge.words import CLOSED, EMPTY, MISSING, OK, STALE


class Quotes(Part):
    """When each asset was last heard of. Times are counts of rows, and 0 is never."""

    n_rows: int  # closed and empty ones aside
    n_idle: int  # closed and empty rows since the last other one
    last_quoted: Integers = array("column", dtype=int)
    last_moved: Integers = array("column", dtype=int)
    last_value: Floats = array("column")
    # Fading counts of the cells that were taken as returns. A run of zeros counts once it is over.
    moves: Integers = array("column", dtype=int, fill=tuning.MOVES_PRESUMED)
    zeros: Integers = array("column", dtype=int)
    lone_zeros: Integers = array("column", dtype=int)
    run: Integers = array("column", dtype=int)
    run_shut: Integers = array("column", dtype=int)  # those of the run that will not count
    any_coarse: bool  # it may stay set for some rows too long
    # Of a row's return, when the asset left the model.
    parting_mean: Floats = array("column")
    parting_variance: Floats = array("column")
    waited: Integers = array("column", dtype=int, lasting=False)
    """For the row at hand: the rows of gap or halt that end with this cell. Mostly 0."""


class Crowd(NamedTuple):
    """What the zeros of a row, and the runs of zeros that it ends, have in common."""

    is_shut: bool  # its zeros are too many for chance
    is_apart: bool  # and only assets of another kind move, so they are surely no ticks
    ends_together: bool  # many runs end, and few that are as old go on
    reopens: bool  # and those are too many for chance


@kernel
def is_readable(values: Floats) -> bool:
    too_large = 0
    for j in range(len(values)):
        too_large += abs(values[j]) > LARGEST_VALUE
    return too_large == 0


@kernel
def share_of_zeros(quotes: Quotes, j: int) -> float:
    return float(quotes.zeros[j] / (quotes.zeros[j] + quotes.moves[j]))


@kernel
def is_coarse(quotes: Quotes, j: int) -> bool:
    return share_of_zeros(quotes, j) >= tuning.COARSE


@kernel
def _is_frozen(quotes: Quotes, j: int) -> bool:
    """Whether one more repeat of the last value is too much for coarse ticks to explain."""
    if quotes.last_value[j] != 0.0:
        return True
    return bool(share_of_zeros(quotes, j) ** (quotes.run[j] + 1.0) < tuning.STALE_CHANCE)


@kernel
def _is_stale(quotes: Quotes, j: int, value: float) -> bool:
    if value != quotes.last_value[j] or quotes.last_quoted[j] == 0:
        return False
    return bool(quotes.n_rows + 2 - quotes.last_moved[j] >= STALE_FROM and _is_frozen(quotes, j))


@kernel
def _is_closed(config: Config, quotes: Quotes, values: Floats) -> bool:
    """For a row of zeros: whether they are more than coarse ticks, or one asset, would give."""
    n_live, chance = 0, 1.0
    for j in range(len(values)):
        if values[j] == 0.0 and not (config.skip_stale and _is_stale(quotes, j, 0.0)):
            n_live, chance = n_live + 1, chance * share_of_zeros(quotes, j)
    return n_live == 0 or (n_live >= 2 and chance < tuning.CLOSED_CHANCE)


@kernel
def idle_status(config: Config, quotes: Quotes, values: Floats) -> int:
    """EMPTY if no cell has a value, CLOSED if two or more have and the market is shut, or OK."""
    zeros = 0
    for j in range(len(values)):
        if abs(values[j]) > 0.0:
            return OK
        zeros += values[j] == 0.0
    if zeros == 0:
        return EMPTY
    closed = zeros >= 2 and config.skip_closed and _is_closed(config, quotes, values)
    return CLOSED if closed else OK


@kernel
def _may_crowd(quotes: Quotes, values: Floats) -> bool:
    last_value, n = quotes.last_value, 0
    for j in range(len(values)):
        n += values[j] * last_value[j] == 0.0
    return n >= 2


@kernel
def _are_many(k: int, n: int) -> bool:
    return k >= 2 and k >= tuning.SHUT_PART * n


@kernel
def _are_unlikely(k: int, expected: float) -> bool:
    """The chance of k or more independent events is at most expected^k / k!."""
    return k * math.log(expected) - math.lgamma(k + 1.0) < math.log(tuning.SHUT_CHANCE)


@kernel
def _crowd(quotes: Quotes, values: Floats) -> Crowd:
    """Among the quoted cells that are not stale on their own."""
    n, n_zeros, n_ending, youngest, expected = 0, 0, 0, 0, 0.0
    chance, least_still, most_moving = 1.0, 1.0, 0.0  # of the shares
    for j in range(len(values)):
        if np.isnan(values[j]) or _is_stale(quotes, j, values[j]):
            continue
        lone = quotes.lone_zeros[j] + 1.0  # one is presumed, or a first zero would be a wonder
        share = lone / (lone + quotes.moves[j])
        on_calm_day = tuning.CALM_DAY * quotes.lone_zeros[j] + 1.0
        n, expected = n + 1, expected + on_calm_day / (lone + quotes.moves[j])
        if values[j] == 0.0:
            n_zeros, least_still = n_zeros + 1, min(least_still, share)
            chance *= share if chance >= tuning.SHUT_CHANCE else 1.0  # short of an underflow
            continue
        most_moving = max(most_moving, share)
        if quotes.run[j] > 0:
            n_ending, youngest = n_ending + 1, max(youngest, quotes.last_moved[j])
    together = _are_many(n_ending, n)
    if together:
        n_staying = 0
        for j in range(len(values)):
            if values[j] == 0.0 and quotes.run[j] > 0 and quotes.last_moved[j] <= youngest:
                n_staying += not _is_stale(quotes, j, 0.0)
        together = n_staying <= tuning.STRAGGLERS * n_ending
    # A row without a move is for `idle_status` to judge.
    many = n_zeros < n and _are_many(n_zeros, n)
    apart = many and least_still > tuning.APART * most_moving and chance < tuning.SHUT_CHANCE
    shut = apart or (many and _are_unlikely(n_zeros, expected))
    return Crowd(shut, apart, together, together and _are_unlikely(n_ending, expected))


@kernel
def _rows_waited(quotes: Quotes, j: int, reopens: bool) -> int:
    """Before a move: the rows since the last quote, or since a halt began to be sent as zeros."""
    quoted, moved = quotes.last_quoted[j], quotes.last_moved[j]
    if quoted == 0:
        return 0
    long_run = quoted - moved + 1 >= tuning.HALT_FROM
    was_shut = reopens or quotes.run_shut[j] > 0
    halted = quotes.last_value[j] == 0.0 and (was_shut or (long_run and _is_frozen(quotes, j)))
    idle = quotes.n_idle if quotes.n_idle > tuning.WEEKEND else 0
    return int(idle + quotes.n_rows - (moved - 1 if halted else quoted))


@kernel
def _record(
    config: Config, quotes: Quotes, j: int, value: float, stale: bool, crowd: Crowd
) -> None:
    now = quotes.n_rows + 1
    if value != quotes.last_value[j] or quotes.last_quoted[j] == 0 or not config.skip_stale:
        quotes.last_moved[j] = now
    quotes.last_quoted[j], quotes.last_value[j] = now, value
    if value != 0.0:
        quotes.moves[j] += 1
        ticks = quotes.run[j] - quotes.run_shut[j]
        quotes.zeros[j] += 0 if crowd.reopens else ticks
        quotes.lone_zeros[j] += 0 if crowd.ends_together else ticks
        quotes.run[j], quotes.run_shut[j] = 0, 0
        quotes.any_coarse |= is_coarse(quotes, j)
    elif not stale and config.skip_stale:
        quotes.run[j] += 1
        quotes.run_shut[j] += crowd.is_apart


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


@kernel
def mark_cells(config: Config, quotes: Quotes, values: Floats, marks: Marks, record: bool) -> int:
    """Mark each cell of a row that is not idle OK, MISSING or STALE. If `record`, count the row.

    Sets `waited`, and returns the number of cells for which it is not 0.
    """
    before, n_resumed = quotes.n_rows if quotes.n_idle == 0 else -1, 0
    last_quoted, last_moved, last_value = quotes.last_quoted, quotes.last_moved, quotes.last_value
    moves, waited, now = quotes.moves, quotes.waited, quotes.n_rows + 1
    crowd = Crowd(False, False, False, False)
    if config.skip_stale and _may_crowd(quotes, values):
        crowd = _crowd(quotes, values)
    for j in range(len(values)):
        value, last = values[j], last_value[j]
        marks[j], waited[j] = OK, 0
        if abs(value * last * (value - last)) > 0.0 and last_quoted[j] == before:
            # A move after a move, as nearly every cell is. The general way gives the same.
            if record:
                last_quoted[j], last_moved[j], last_value[j] = now, now, value
                moves[j] += 1
        elif np.isnan(value):
            marks[j] = MISSING
        else:
            stale = config.skip_stale and _is_stale(quotes, j, value)
            if stale or (crowd.is_shut and value == 0.0):
                marks[j] = STALE
            elif config.skip_stale and value != 0.0:
                waited[j] = _rows_waited(quotes, j, crowd.reopens)
                n_resumed += waited[j] > 0
            if record:
                _record(config, quotes, j, value, stale, crowd)
    if record:
        _count_row(quotes)
    return n_resumed


@kernel
def is_gone(quotes: Quotes, j: int) -> bool:
    absent, still = quotes.n_rows - quotes.last_quoted[j], quotes.n_rows - quotes.last_moved[j]
    pegged = still >= tuning.RETIRE_STALE and _is_frozen(quotes, j)
    return bool(absent >= tuning.RETIRE_ABSENT or pegged)


@entry
def mark_table(config: Config, quotes: Quotes, rows: Floats, marks: Marks) -> None:
    """`mark_cells` for each row. Those of an idle row are all CLOSED or EMPTY."""
    for t in range(len(rows)):
        idle = idle_status(config, quotes, rows[t])
        for j in range(rows.shape[1]):
            marks[t, j] = idle
        if idle == OK:
            mark_cells(config, quotes, rows[t], marks[t], True)
