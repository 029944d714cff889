"""Assets that enter and leave. This changes every part that has an entry for each slot."""

import numpy as np

from regauge._kernels.config import Config
from regauge._kernels.covariance.assets import (
    add_asset,
    close_up,
    cut_loose,
    drop_asset,
    scale_asset,
)
from regauge._kernels.covariance.store import variance_alone
from regauge._kernels.em.weights import ewma_weight
from regauge._kernels.native.jit import kernel
from regauge._kernels.rows import newcomers
from regauge._kernels.rows.changes import PARTED, UNCHANGED
from regauge._kernels.rows.halts import lasting_mean
from regauge._kernels.rows.quotes import is_coarse, is_gone, patience, share_of_zeros
from regauge._kernels.rows.universe import OUTSIDE, SETTLED, find_duplicates, restart, weigh_market
from regauge._kernels.state import State
from regauge._kernels.tuning import ASSETS_A_ROW_OF_DELAY, PROBATION, RETIRE_ABSENT
from regauge.arrays import Floats, Marks
from regauge.words import LISTED, RETIRED, STALE


@kernel
def _add_returns(state: State, values: Floats, marks: Marks, root: float) -> None:
    universe, quotes = state.universe, state.quotes
    market = root * newcomers.market_return(universe, state.row.v, marks, state.covariance.d)
    for j in range(len(values)):
        i, age = universe.slot[j], universe.age[j]
        universe.news[j] = np.nan
        if marks[j] == STALE or np.isnan(values[j]):
            still = quotes.n_rows - quotes.last_moved[j]
            if i == OUTSIDE and still >= max(RETIRE_ABSENT, patience(quotes, j)):
                restart(universe, state.guard, j)
        elif age != SETTLED:
            # Outside the model nothing tells whether a return spans, but for one that ends a halt.
            restated = quotes.waited[j] > 0 and (i != OUTSIDE or age == 0)
            x = state.halts.one_row[j] if restated else values[j]
            newcomers.add_return(universe, j, x, root, market, share_of_zeros(quotes, j))
            universe.is_fresh[j] = age + 1 == PROBATION
            universe.n_due += age + 1 >= universe.due[j] and age >= PROBATION
    newcomers.add_peers(universe)


@kernel
def note_newcomers(state: State, values: Floats, marks: Marks, inverse_y: float) -> None:
    """Add the row, weighted by its E[1/Y | x], to each newcomer's sums."""
    universe, n_fresh = state.universe, 0
    _add_returns(state, values, marks, np.sqrt(inverse_y))
    universe.n_waiting = 0
    for j in range(len(values)):
        if universe.is_fresh[j]:
            if newcomers.end_probation(universe, j, is_coarse(state.quotes, j), state.row.spare):
                n_fresh += 1
            else:
                universe.is_fresh[j] = 0
                restart(universe, state.guard, j)
        universe.n_waiting += universe.slot[j] == OUTSIDE and universe.age[j] > 0
    if n_fresh > 0:
        newcomers.start_sums(universe)
        universe.n_due += n_fresh


@kernel
def review_is_due(state: State) -> bool:
    waited = state.quotes.n_rows - state.shrinkage.renewed_at
    return state.universe.n_due > 0 and waited >= state.covariance.d // ASSETS_A_ROW_OF_DELAY


@kernel
def _admit(state: State, j: int) -> None:
    universe = state.universe
    universe.slot[j] = state.covariance.d
    universe.n_waiting -= 1
    add_asset(state.covariance, universe.xx[j] / universe.age[j])
    state.weights.seeded += 1.0
    state.hindsight.is_valid = False


@kernel
def _retire(state: State, j: int) -> None:
    universe, slot, eta, cov = state.universe, state.universe.slot[j], state.eta, state.covariance
    state.quotes.parting_mean[j] = lasting_mean(eta, cov, slot, state.weights.squared)
    state.quotes.parting_variance[j] = variance_alone(cov, slot) * (1.0 + eta.c)
    state.weights.seeded *= 1.0 - 1.0 / state.covariance.d
    drop_asset(state.covariance, slot)
    d = state.covariance.d
    for by_slot in (eta.m, eta.g, state.skew.slopes, state.skew.deviations, universe.market):
        close_up(by_slot, slot, d)
    close_up(state.changes.recent, slot, d)
    for t in range(len(state.directions.recent)):
        close_up(state.directions.recent[t], slot, d)
    state.row.v[d], state.hindsight.is_valid = 0.0, False
    for other in range(len(universe.slot)):
        universe.slot[other] -= universe.slot[other] > slot
    universe.slot[j], state.changes.kind[j] = OUTSIDE, UNCHANGED
    restart(universe, state.guard, j)


@kernel
def _take_back_growth(state: State) -> None:
    """That of the variances that have learned the first end of a bad quote."""
    undue, slots = state.jumps.undue, state.universe.slot
    for j in range(len(slots)):
        if undue[j] > 0.0 and slots[j] != OUTSIDE:
            factor = np.exp(-0.5 * undue[j])
            scale_asset(state.covariance, slots[j], factor)
            state.eta.g[slots[j]] *= factor
        undue[j] = 0.0


@kernel
def _readmit(state: State) -> None:
    """The changed assets that are about to be seeded."""
    changes, universe = state.changes, state.universe
    changes.any_aside = False
    for j in range(len(changes.kind)):
        if changes.kind[j] != UNCHANGED and universe.age[j] >= PROBATION:
            if changes.kind[j] == PARTED:
                cut_loose(state.covariance, universe.slot[j])
            changes.kind[j], changes.recent[universe.slot[j]] = UNCHANGED, 0.0
        changes.any_aside |= changes.kind[j] != UNCHANGED


@kernel
def review(config: Config, state: State, marks: Marks) -> None:
    """Admit, retire and seed the assets that are due. S must be settled."""
    universe, cov = state.universe, state.covariance
    _take_back_growth(state)
    for j in range(len(marks)):
        if universe.slot[j] == OUTSIDE and universe.age[j] >= PROBATION:
            _admit(state, j)
            marks[j] = LISTED
    for j in range(len(marks)):
        if universe.slot[j] != OUTSIDE and cov.d > 1 and is_gone(state.quotes, j):
            _retire(state, j)
            marks[j] = RETIRED
    if state.changes.any_aside:
        _readmit(state)
    weigh_market(universe, cov)
    newcomers.seed_newcomers(universe, state.eta, cov, state.weights.ewma)
    find_duplicates(universe, cov, state.row.spare)
    universe.n_due, state.weights.ewma = 0, ewma_weight(config, cov.d)
