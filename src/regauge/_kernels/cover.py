"""Which assets the forecast covers, and the volatility of what stands in for the others."""

import numpy as np

from regauge._kernels.clocks.state import Clocks
from regauge._kernels.covariance.store import variance_alone
from regauge._kernels.native.jit import entry, kernel
from regauge._kernels.native.parts import Part, array
from regauge._kernels.risk import tuning
from regauge._kernels.risk.assess import Assessment
from regauge._kernels.rows.quotes import is_coarse
from regauge._kernels.rows.universe import OUTSIDE, SETTLED
from regauge._kernels.state import State
from regauge._kernels.tuning import PROBATION, RETIRE_ABSENT
from regauge.arrays import Floats, Integers

COVERED, NEW, HALTED = range(3)


class Cover(Part):
    """By the tracker's column."""

    unknown: float  # the volatility of an asset without any past
    reasons: Integers = array("column", dtype=int)
    rows: Integers = array("column", dtype=int)  # a new asset's returns, or a halted one's silence
    volatilities: Floats = array("column")  # 0 if it is covered
    slots: Integers = array("column", dtype=int)  # in the clocks
    is_listed: Integers = array(
        "column", dtype=int
    )  # in the model or on its way in, and quoted of late
    is_often_shut: Integers = array("column", dtype=int)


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
def find_cover(state: State, clocks: Clocks, cover: Cover) -> None:
    universe, quotes, d, typical = state.universe, state.quotes, clocks.law.d, 0.0
    for j in range(len(cover.slots)):
        cover.slots[j], cover.is_often_shut[j] = OUTSIDE, False
    for i in range(d):
        j = clocks.columns[i]
        cover.slots[j], cover.is_often_shut[j] = i, clocks.past.gap_rate[i] > tuning.OFTEN_SHUT
        typical += _own_variance(state, j) / d
    cover.unknown = tuning.STAND_IN_OVER_TYPICAL * np.sqrt(typical)
    for j in range(len(cover.slots)):
        age, inside, quoted = universe.age[j], cover.slots[j] != OUTSIDE, quotes.last_quoted[j]
        is_recent = quoted > 0 and quotes.n_rows - quoted < RETIRE_ABSENT
        cover.is_listed[j] = is_recent and (inside or age != 0 or d == 0)
        moved = quotes.last_moved[j] - (quotes.last_value[j] == 0.0)  # a first zero is no move
        silence = quotes.n_rows - (quoted if is_coarse(quotes, j) else max(moved, 0))
        is_known = inside or quotes.parting_variance[j] > 0.0
        reason, variance = COVERED, 0.0
        if is_known and silence >= tuning.HALTED_FROM and not cover.is_often_shut[j]:
            reason, cover.rows[j] = HALTED, silence
            variance = _own_variance(state, j) * min(silence + 1, tuning.LONGEST_HALT)
        elif not inside or (age != SETTLED and age < tuning.NEW_UNTIL):
            reason, cover.rows[j] = NEW, max(age, 0)
            own, prior = _own_variance(state, j), tuning.STAND_IN_PRIOR_ROWS
            # What has never moved in a month of quotes is a peg, or cash.
            n = max(age, 0) if silence < RETIRE_ABSENT or not is_recent else np.inf
            variance = own + max(cover.unknown**2 - own, 0.0) * prior / (n + prior)
            variance *= 1.0 + 2.0 / np.sqrt(n + prior)
        cover.reasons[j], cover.volatilities[j] = reason, np.sqrt(variance)


@entry
def look_for_cover(state: State, clocks: Clocks, cover: Cover) -> None:
    find_cover(state, clocks, cover)


@kernel
def add_position(cover: Cover, j: int, amount: float, job: Assessment) -> None:
    if cover.reasons[j] == COVERED:
        job.weights[cover.slots[j]] = amount
    else:
        job.stand_ins += abs(amount) * cover.volatilities[j]
        job.stand_ins_squared += (amount * cover.volatilities[j]) ** 2
