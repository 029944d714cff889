"""Which assets are in the model, and in which slots.

An asset is a *newcomer* from its first return until the EWMA knows it well, and then *settled*.
"""

from typing import Any

import numpy as np

from regauge._kernels.covariance.assets import count_twins
from regauge._kernels.covariance.store import Covariance, variance_alone
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.parts import Part, array
from regauge._kernels.row import Row
from regauge._kernels.rows.guard import Guard
from regauge._kernels.rows.quotes import Quotes, is_gone
from regauge._kernels.tuning import PROBATION
from regauge.arrays import Floats, Integers, Marks
from regauge.words import ENTERING, MISSING, OK

OUTSIDE = -1  # in place of a slot
SETTLED = -1  # in place of an age


class Universe(Part):
    slot: Integers = array("column", dtype=int, fill=OUTSIDE)
    age: Integers = array("column", dtype=int)  # a newcomer's returns so far, or SETTLED
    due: Integers = array("column", dtype=int, fill=PROBATION)  # the age of its next seeding
    duplicate: Integers = array("column", dtype=int)
    market: Floats = array("slot")  # weights: the settled assets, each over its volatility
    n_waiting: int  # newcomers outside the model that have a return
    n_due: int  # not 0 if an asset is due to join, to be seeded anew, or to leave
    n_duplicates: int
    # A newcomer's first returns, and then its mean and sums: x is it, f the market, p its peers.
    first_returns: Floats = array("column", PROBATION)
    first_market: Floats = array("column", PROBATION)
    first_weights: Floats = array("column", PROBATION, fill=1)
    mean: Floats = array("column")
    xx: Floats = array("column")
    xf: Floats = array("column")
    ff: Floats = array("column")
    xp: Floats = array("column")
    fp: Floats = array("column")
    # Scratch of `newcomers`.
    news: Floats = array("column", lasting=False)  # the latest x; NaN if there is none
    news_market: Floats = array("column", lasting=False)
    deviation: Floats = array("column", lasting=False)
    is_fresh: Integers = array("column", dtype=int, lasting=False)
    cohort: Floats = array("slot", lasting=False)
    with_market: Floats = array("slot", lasting=False)
    with_cohort: Floats = array("slot", lasting=False)
    change: Floats = array(3, "slot", lasting=False)

    def seat(self, columns: Integers) -> None:
        """Give the first slots to `columns`, as settled assets."""
        self.slot[columns], self.age[columns] = np.arange(len(columns)), SETTLED


@kernel
def gather(universe: Universe, m: Floats, values: Floats, marks: Marks, row: Row) -> None:
    """Put x - m into v by slot, list the gaps, and mend the marks of assets outside the model."""
    v, slots, k, n_plain = row.v, universe.slot, 0, 0
    for j in range(len(values)):
        n_plain += (slots[j] == j) & (marks[j] == OK)
    if n_plain == len(values):  # the usual case, which vectorises
        for j in range(len(values)):
            v[j] = values[j] - m[j]
        row.n_gaps = 0
        return
    for j in range(len(values)):
        i = slots[j]
        if i == OUTSIDE:
            # If it has no value, it is not listed yet or long gone, and nothing is amiss.
            marks[j] = ENTERING if marks[j] == OK else OK if marks[j] == MISSING else marks[j]
        elif marks[j] == OK:
            v[i] = values[j] - m[i]
        else:
            v[i], row.gaps[k] = 0.0, i
            k += 1
    row.n_gaps = k


@kernel
def count_settled(universe: Universe) -> int:
    ages, n = universe.age, 0
    for j in range(len(ages)):
        n += ages[j] == SETTLED
    return n


@kernel
def is_seeded(age: Any) -> Any:
    """Whether an asset in the model takes its part of eta from its own regression."""
    return age >= PROBATION


@kernel
def note_leavers(universe: Universe, quotes: Quotes) -> None:
    for j in range(len(universe.slot)):
        universe.n_due += universe.slot[j] != OUTSIDE and is_gone(quotes, j)


@kernel
def restart(universe: Universe, guard: Guard, j: int) -> None:
    """Make the asset a newcomer with a clean record."""
    universe.age[j], universe.due[j], guard.strikes[j] = 0, PROBATION, 0.0


@kernel
def find_duplicates(universe: Universe, cov: Covariance, spare: Floats) -> None:
    """Flag the assets that are a multiple of another one in a settled S."""
    count_twins(cov, spare)
    universe.n_duplicates = 0
    for j in range(len(universe.slot)):
        universe.duplicate[j] = universe.slot[j] != OUTSIDE and spare[universe.slot[j]] > 0.0
        universe.n_duplicates += universe.duplicate[j]


@kernel
def weigh_market(universe: Universe, cov: Covariance) -> None:
    n = count_settled(universe)
    for j in range(len(universe.slot)):
        i, settled = universe.slot[j], universe.age[j] == SETTLED
        if i != OUTSIDE:
            universe.market[i] = 1.0 / (n * np.sqrt(variance_alone(cov, i))) if settled else 0.0
