"""What a row's cells are: returns, gaps, stale quotes, or a closed market.

A zero may be a halt, or a move of less than a tick. Each asset's own share of zeros tells which.
"""

import numpy as np

from regauge._kernels import tuning
from regauge._kernels.config import Config
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.parts import Part, array
from regauge._kernels.tuning import ORDINARY, ROUNDING, STALE_FROM
from regauge.arrays import Floats, Integers
from regauge.limits import LARGEST_VALUE
from regauge.words import CLOSED, EMPTY, OK


class Quotes(Part):
    """When each asset was last heard of. Times are counts of rows, and 0 is never."""

    n_rows: int  # closed and empty ones aside
    n_idle: int  # closed and empty rows since the last other one
    last_quoted: Integers = array("column", dtype=int)
    last_moved: Integers = array("column", dtype=int)
    last_value: Floats = array("column")
    # Fading counts of the cells that were taken as returns. A run of zeros counts once it is over.
    moves: Integers = array("column", dtype=int, fill=tuning.MOVES_PRESUMED)
    zeros: Integers = array("column", dtype=np.int32)
    lone_zeros: Integers = array("column", dtype=np.int32)
    # These two count at once, whether or not the market was shut.
    all_zeros: Integers = array("column", dtype=np.int32)
    with_its_kind: Integers = array("column", dtype=np.int32)  # shared by all of its kind
    run: Integers = array("column", dtype=np.int32)  # zeros since a move, unless stale or apart
    run_shut: Integers = array("column", dtype=np.int32)  # zeros that were apart, since a return
    silences: Integers = array("column", 2, dtype=np.int32)  # the two longest that a move has ended
    any_coarse: bool  # it may stay set for some rows too long
    # Of a row's return, when the asset left the model.
    parting_mean: Floats = array("column")
    parting_variance: Floats = array("column")
    has_ordinary_unit: bool  # known only once a value has looked like rounding
    rounded: Floats = array("column", lasting=False)
    waited: Integers = array("column", dtype=int, lasting=False)
    """For the row at hand: the rows of gap or halt that end with this cell. Mostly 0."""


@kernel
def is_readable(values: Floats) -> bool:
    too_large = 0
    for j in range(len(values)):
        too_large += abs(values[j]) > LARGEST_VALUE
    return too_large == 0


@kernel
def _has_rounding(last_value: Floats, values: Floats) -> bool:
    n = 0
    for j in range(len(values)):
        size, move = abs(values[j]), abs(values[j] - last_value[j])
        n += (size > 0.0) & (size < ROUNDING) | (move > 0.0) & (move < ROUNDING)
    return n > 0


@kernel
def undo_rounding(quotes: Quotes, values: Floats, record: bool) -> bool:
    """A value that only rounding parts from zero, or from the last one, is that value.

    Returns whether there may be any. The row is then in `rounded`.
    """
    last_value, rounded = quotes.last_value, quotes.rounded
    if not _has_rounding(last_value, values):
        return False
    is_ordinary = quotes.has_ordinary_unit
    for j in range(len(values)):
        is_ordinary |= abs(values[j]) > ORDINARY or abs(last_value[j]) > ORDINARY
    if record:
        quotes.has_ordinary_unit = is_ordinary
    for j in range(len(values)):
        value, last = values[j], last_value[j]
        # An asset in a tiny unit of its own has neither zeros nor repeats.
        was_zero = last == 0.0 and quotes.all_zeros[j] > 0
        if is_ordinary and (was_zero or abs(last) > ORDINARY or abs(last) == abs(value)):
            value = (
                0.0 if abs(value) < ROUNDING else last if abs(value - last) < ROUNDING else value
            )
        rounded[j] = value
    return True


@kernel
def share_of_zeros(quotes: Quotes, j: int) -> float:
    return float(quotes.zeros[j] / (quotes.zeros[j] + quotes.moves[j]))


@kernel
def is_coarse(quotes: Quotes, j: int) -> bool:
    return share_of_zeros(quotes, j) >= tuning.COARSE


@kernel
def is_frozen(quotes: Quotes, j: int) -> bool:
    """Whether one more repeat of the last value is too much for coarse ticks to explain."""
    share, odds = share_of_zeros(quotes, j), tuning.ZERO_AGAIN * quotes.zeros[j] / quotes.moves[j]
    chance, length = odds / (1.0 + odds), quotes.run[j] + 1.0
    if quotes.last_value[j] != 0.0:  # a tick up is no likelier than none, or than a tick down
        chance, length = min(share, 0.5 * (1.0 - share)), quotes.n_rows + 2.0 - quotes.last_moved[j]
    return bool(chance**length < tuning.STALE_CHANCE)


@kernel
def is_stale(quotes: Quotes, j: int, value: float) -> bool:
    if value != quotes.last_value[j] or quotes.last_quoted[j] == 0:
        return False
    return bool(quotes.n_rows + 2 - quotes.last_moved[j] >= STALE_FROM and is_frozen(quotes, j))


@kernel
def _is_closed(config: Config, quotes: Quotes, values: Floats) -> bool:
    """For a row of zeros: whether they are more than coarse ticks, or one asset, would give."""
    n_live, chance = 0, 1.0
    for j in range(len(values)):
        if values[j] == 0.0 and not (config.skip_stale and is_stale(quotes, j, 0.0)):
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
def note_silence(quotes: Quotes, j: int) -> None:
    """At a move. A silence too short to end in leaving is of no account."""
    rows, longest = quotes.n_rows - quotes.last_moved[j], quotes.silences[j, 0]
    if rows >= tuning.RETIRE_ABSENT and quotes.last_quoted[j] > 0:
        quotes.silences[j, 0] = max(rows, longest)
        quotes.silences[j, 1] = max(min(rows, longest), quotes.silences[j, 1])


@kernel
def patience(quotes: Quotes, j: int) -> int:
    """The rows of silence that its habits explain; 0 unless it has come back twice."""
    return int(tuning.PATIENCE * quotes.silences[j, 1])


@kernel
def is_gone(quotes: Quotes, j: int) -> bool:
    absent, still = quotes.n_rows - quotes.last_quoted[j], quotes.n_rows - quotes.last_moved[j]
    pegged = still >= tuning.RETIRE_STALE and is_frozen(quotes, j)
    return bool((absent >= tuning.RETIRE_ABSENT or pegged) and still >= patience(quotes, j))
