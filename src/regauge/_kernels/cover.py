"""Which assets the forecast covers, and the volatility of what stands in for the others."""

import numpy as np

from regauge._kernels.clocks.past import Past
from regauge._kernels.clocks.reopenings import rows_spanned
from regauge._kernels.clocks.state import Clocks
from regauge._kernels.covariance.store import variance_alone
from regauge._kernels.native.jit import entry, kernel
from regauge._kernels.native.parts import Part, array
from regauge._kernels.risk import tuning
from regauge._kernels.rows.halts import odds_of_spanning
from regauge._kernels.rows.marks import rows_waited
from regauge._kernels.rows.quotes import is_coarse, patience, share_of_zeros
from regauge._kernels.rows.universe import OUTSIDE, SETTLED
from regauge._kernels.state import State
from regauge._kernels.tuning import MOVES_PRESUMED, PROBATION, RETIRE_ABSENT
from regauge.arrays import Floats, Integers

COVERED, NEW, HALTED, CONSTANT, STALE = range(5)


class Cover(Part):
    """By the tracker's column."""

    unknown: float  # the volatility of an asset without any past
    reasons: Integers = array("column", dtype=int)
    rows: Integers = array("column", dtype=int)  # a new asset's returns, or a halted one's silence
    volatilities: Floats = array("column")  # of one row; 0 if it is covered
    spans: Floats = array("column")  # the rows' variance that its next return will have
    after_gap: Floats = array("column")  # the same, without any caution for a halt
    of_a_shut_row: Floats = array("column")  # what each adds to that, if it is often shut
    slots: Integers = array("column", dtype=int)  # in the clocks
    is_listed: Integers = array("column", dtype=int)  # in the model or on its way, quoted of late
    is_often_shut: Integers = array("column", dtype=int)
    rests_when_shut: Integers = array("column", dtype=int)  # its returns span no gap


@kernel
def _own_variance(state: State, j: int) -> float:
    universe, i = state.universe, state.universe.slot[j]
    if i != OUTSIDE:
        return variance_alone(state.covariance, i) * (1.0 + state.eta.c)
    variance, n = 0.0, min(max(universe.age[j], 0), PROBATION)
    for t in range(n):
        variance += universe.first_returns[j, t] ** 2 / n
    return max(variance, state.quotes.parting_variance[j])


@kernel
def _margin(n: float) -> float:
    """On a variance from so many returns."""
    return float(1.0 + 2.0 / np.sqrt(n + tuning.STAND_IN_PRIOR_ROWS))


@kernel
def _classify(state: State, j: int, excused: float, cover: Cover) -> None:
    """`excused` is how many rows of silence its own hours explain."""
    quotes, age, inside = state.quotes, state.universe.age[j], cover.slots[j] != OUTSIDE
    moved = quotes.last_moved[j] - (quotes.last_value[j] == 0.0)  # a first zero is no move
    silence = quotes.n_rows - (quotes.last_quoted[j] if is_coarse(quotes, j) else max(moved, 0))
    has_stopped = quotes.last_value[j] == 0.0 and quotes.moves[j] > MOVES_PRESUMED
    is_known = inside or has_stopped or quotes.parting_variance[j] > 0.0
    reason, variance, cover.spans[j] = COVERED, 0.0, cover.after_gap[j]
    if is_known and silence >= tuning.HALTED_FROM + excused:
        reason, cover.rows[j], variance = HALTED, silence, _own_variance(state, j)
        if variance == 0.0:
            variance = (cover.unknown / tuning.STAND_IN_OVER_TYPICAL) ** 2
        cover.spans[j] = min(silence + 1, tuning.LONGEST_HALT)
    elif not inside or (age != SETTLED and age < tuning.NEW_UNTIL):
        reason, cover.rows[j] = NEW, max(age, 0)
        own, prior = _own_variance(state, j), tuning.STAND_IN_PRIOR_ROWS
        # What has never moved in a month of quotes is a peg, or cash.
        is_cash = silence >= RETIRE_ABSENT and _is_quoted_of_late(state, j)
        if is_cash:
            reason, cover.rows[j] = CONSTANT, silence
        n = np.inf if is_cash else max(age, 0)
        variance = own + max(cover.unknown**2 - own, 0.0) * prior / (n + prior)
        variance *= _margin(n)
        cover.spans[j] = min(cover.spans[j], tuning.LONGEST_HALT)
    cover.reasons[j], cover.volatilities[j] = reason, np.sqrt(variance)


@kernel
def _is_quoted_of_late(state: State, j: int) -> bool:
    quoted = state.quotes.last_quoted[j]
    return bool(quoted > 0 and state.quotes.n_rows - quoted < RETIRE_ABSENT)


@kernel
def _stand_in_for_stale(past: Past, j: int, share_of_moves: float, cover: Cover) -> None:
    n, variance = min(past.n_rows, len(past.rows)), 0.0
    for t in range(n):
        variance += past.rows[t, cover.slots[j]] ** 2 / n
    variance *= _margin(n * share_of_moves)
    cover.reasons[j], cover.rows[j] = STALE, int(1.0 / share_of_moves + 0.5)
    cover.volatilities[j], cover.spans[j] = np.sqrt(variance), 1.0


@kernel
def _span(state: State, clocks: Clocks, cover: Cover, j: int, waited: int) -> float:
    """The rows' variance of a return after a gap of so many rows."""
    reading = waited + 1.0 if waited and odds_of_spanning(state.halts, j, waited) > 0 else 1.0
    if cover.is_often_shut[j]:
        return rows_spanned(clocks.reopenings, cover.slots[j], waited, reading)
    return reading


@kernel
def find_cover(state: State, clocks: Clocks, cover: Cover) -> None:
    past, d, typical = clocks.past, clocks.law.d, 0.0
    for j in range(len(cover.slots)):
        cover.slots[j], cover.is_often_shut[j], cover.rests_when_shut[j] = OUTSIDE, False, False
    for i in range(d):
        j = clocks.columns[i]
        cover.slots[j] = i
        has_hours = patience(state.quotes, j) > 0 and past.absence[i] > tuning.MUCH_SHUT
        cover.is_often_shut[j] = past.gap_rate[i] > tuning.OFTEN_SHUT or has_hours
        typical += _own_variance(state, j) / d
    cover.unknown = tuning.STAND_IN_OVER_TYPICAL * np.sqrt(typical)
    for j in range(len(cover.slots)):
        i, excused = cover.slots[j], 0.0
        is_coming = i != OUTSIDE or state.universe.age[j] != 0 or d == 0
        cover.is_listed[j] = is_coming and _is_quoted_of_late(state, j)
        if cover.is_often_shut[j]:
            usual_gap = past.absence[i] / max(past.gap_rate[i], tuning.OFTEN_SHUT)
            excused = max(tuning.USUAL_GAPS * usual_gap, patience(state.quotes, j))
            cover.rests_when_shut[j] = odds_of_spanning(state.halts, j, int(usual_gap + 0.5)) <= 0
            usual = max(int(usual_gap + 0.5), 1)
            cover.of_a_shut_row[j] = (_span(state, clocks, cover, j, usual) - 1.0) / usual
        cover.after_gap[j] = _span(state, clocks, cover, j, rows_waited(state.quotes, j, False))
        _classify(state, j, excused, cover)
        if cover.reasons[j] == COVERED and share_of_zeros(state.quotes, j) >= tuning.STALE_FROM:
            _stand_in_for_stale(past, j, 1.0 - share_of_zeros(state.quotes, j), cover)


@entry
def look_for_cover(state: State, clocks: Clocks, cover: Cover) -> None:
    find_cover(state, clocks, cover)
