"""A row under several clocks, after the plain step has marked its cells.

The clocks take from that step which cells count, which are wild or coarse, the return after a halt
as restated, and which assets are live. They give the row its density, its p-value and the cause
of an alarm.
"""

import numpy as np

from regauge._kernels.clocks import tuning
from regauge._kernels.clocks.changes import keep_row, weigh_changes
from regauge._kernels.clocks.e_step import e_step
from regauge._kernels.clocks.filters import level_of
from regauge._kernels.clocks.jumps import measure, note_jumps
from regauge._kernels.clocks.learn import learn, set_law
from regauge._kernels.clocks.past import remember
from regauge._kernels.clocks.relations import mend_relations
from regauge._kernels.clocks.reopenings import note_ordinary, note_reopening
from regauge._kernels.clocks.residuals import weigh_cells
from regauge._kernels.clocks.seasons import OPENING, note_time, season_of
from regauge._kernels.clocks.state import Clocks
from regauge._kernels.clocks.surges import move_surges
from regauge._kernels.clocks.surprise import (
    few_stand_out,
    rank_size,
    rarity_of_cell,
    size_and_cause,
)
from regauge._kernels.columns import ASSETS, COLUMN, N_CULPRITS, SURPRISING
from regauge._kernels.config import Config
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.sums import total
from regauge._kernels.rows.guard import is_refusing
from regauge._kernels.rows.halts import p_value_after_halts
from regauge._kernels.rows.quotes import is_coarse
from regauge._kernels.rows.universe import OUTSIDE, SETTLED, is_seeded
from regauge._kernels.state import State
from regauge._kernels.tuning import WILD
from regauge.arrays import Floats, Marks
from regauge.words import OK, SUSPECT


@kernel
def step_clocks(
    config: Config,
    clocks: Clocks,
    state: State,
    values: Floats,
    marks: Marks,
    time: float,
    out: Floats,
    learning: bool,
) -> None:
    """A tracker that has portfolios but is not adaptive keeps its own columns."""
    if out[COLUMN.n_assets] > 0 and (learning or config.adaptive):
        season = season_of(clocks.seasons, time)
        guarded = season != OPENING  # the guard does not know how large a night's return may be
        _gather(clocks, state, values, marks, guarded)
        clocks.cells.level = clocks.seasons.levels[season]
        log_density = e_step(clocks.law, clocks.cells) + state.row.log_jacobian
        weigh_cells(clocks.law, clocks.cells, clocks.residuals)
        measure(clocks.jumps, clocks.law, clocks.cells)
        if config.adaptive:
            out[COLUMN.log_density] = log_density
        if config.adaptive and not state.row.is_still:
            _judge(clocks, out, learning)
        if learning:
            note_time(clocks.seasons, season, time)
            _note_reopenings(clocks, state, values)
            is_refused = guarded and is_refusing(state.guard)
            # With so few cells, a row that is far too large may be one asset's real jump.
            if clocks.cells.n <= 2 or not is_refused:
                _take_row(clocks, season, is_refused)
    if config.adaptive and state.row.n_resumed > 0:
        _judge_halts(state, out)
    was_counted = state.quotes.n_idle == 0
    if learning and was_counted and state.shrinkage.renewed_at == state.quotes.n_rows:
        clocks.is_behind = _has_changed(clocks, state)


@kernel
def _note_reopenings(clocks: Clocks, state: State, values: Floats) -> None:
    jumps, cells, waited = clocks.jumps, clocks.cells, state.quotes.waited
    if state.row.n_resumed == 0:
        note_ordinary(clocks.reopenings, jumps.mean_square)
        return
    for i in range(clocks.law.d):
        j = clocks.columns[i]
        if waited[j] > 0 and cells.seen[i] != 0.0:
            square = (values[j] / jumps.typical[i]) ** 2 * np.exp(-cells.level)
            note_reopening(clocks.reopenings, i, square, waited[j])


@kernel
def _take_row(clocks: Clocks, season: int, is_refused: bool) -> None:
    law, cells, jumps, wild = clocks.law, clocks.cells, clocks.jumps, clocks.residuals.wild
    n_cells = cells.n
    for i in range(law.d):  # after a fall, the guard lets much pass that is wild here
        if is_refused or (jumps.squares[i] > WILD**2 and season != OPENING):
            wild[i] = cells.seen[i]
    note_jumps(jumps, law, cells, wild, clocks.past.n_rows)
    remember(clocks.past, law, cells, jumps, wild)
    keep_row(clocks.changes, cells, law.d, level_of(clocks.common))
    move_surges(clocks.surges, jumps, cells.seen, law.d, clocks.drift)
    if not is_refused:
        _make_learnable(clocks)
    weigh_changes(clocks.changes, jumps, clocks.surges.levels, n_cells, len(clocks.slow.waiting))
    if is_refused:
        set_law(clocks)
    else:
        learn(clocks, season)


@kernel
def _gather(clocks: Clocks, state: State, values: Floats, marks: Marks, guarded: bool) -> None:
    cells, residuals, quotes = clocks.cells, clocks.residuals, state.quotes
    for i in range(clocks.law.d):
        j = clocks.columns[i]
        cells.x[i] = state.halts.one_row[j] if quotes.waited[j] > 0 else values[j]
        cells.seen[i] = marks[j] == OK or marks[j] == SUSPECT
        residuals.wild[i] = guarded and marks[j] == SUSPECT
        residuals.coarse[i] = quotes.any_coarse and is_coarse(quotes, j)


@kernel
def _judge(clocks: Clocks, out: Floats, learning: bool) -> None:
    law, cells, residuals = clocks.law, clocks.cells, clocks.residuals
    size, cause = size_and_cause(law, cells, residuals)
    out[COLUMN.p_value] = rank_size(clocks.alarms, size, cells.n, learning)
    if out[COLUMN.p_value] < SURPRISING:
        are_marked = _mark_suspects(clocks, clocks.spares[0])
        cause = ASSETS if are_marked else cause
        if cause == ASSETS:
            _name_culprits(clocks, clocks.spares[0] if are_marked else cells.seen, are_marked, out)
    out[COLUMN.cause] = cause


@kernel
def _mark_suspects(clocks: Clocks, suspects: Floats) -> bool:
    """Mark the cells that are wild, or that stand out from the rest. Returns if there are any."""
    law, cells, wild = clocks.law, clocks.cells, clocks.residuals.wild
    stand_out = few_stand_out(cells, law.d, suspects)
    if total(wild, law.d) == 0.0:
        return stand_out
    for i in range(law.d):  # a wild value spills into the others, so they must be large alone too
        alone = clocks.jumps.squares[i]
        suspects[i] = wild[i] != 0.0 or (suspects[i] != 0.0 and alone > tuning.WILD_FROM**2)
    return True


@kernel
def _name_culprits(clocks: Clocks, suspects: Floats, are_marked: bool, out: Floats) -> None:
    """Worst first. Unless the suspects `are_marked`, all but the first must be rare."""
    law, cells, residuals, depths = clocks.law, clocks.cells, clocks.residuals, clocks.spares[1]
    for i in range(law.d):
        depths[i] = law.tails.freedom[i] * residuals.spreads[i] if suspects[i] != 0.0 else -np.inf
    least = -np.inf if are_marked else tuning.CULPRIT_RARITY
    for k in range(N_CULPRITS):
        worst = 0
        for i in range(law.d):
            worst = i if depths[i] > depths[worst] else worst
        if k > 0 and not rarity_of_cell(depths[worst], cells.n) > least:
            return
        out[COLUMN.culprit + k], depths[worst] = clocks.columns[worst], -np.inf


@kernel
def _judge_halts(state: State, out: Floats) -> None:
    """A return after a halt may be rarer than the row, as when its asset has left the model."""
    after_halts, worst, most = p_value_after_halts(state.halts, state.quotes), 0, 0.0
    if np.isnan(after_halts) or after_halts > out[COLUMN.p_value]:
        return
    for j in range(len(state.quotes.waited)):
        if state.quotes.waited[j] > 0 and abs(state.halts.z[j]) >= most:
            worst = j
            most = abs(state.halts.z[j])
    for k in range(N_CULPRITS):
        out[COLUMN.culprit + k] = np.nan
    out[COLUMN.p_value], out[COLUMN.cause], out[COLUMN.culprit] = after_halts, ASSETS, worst


@kernel
def _make_learnable(clocks: Clocks) -> None:
    """Make gaps of the wild cells, if others remain, and mend tight relations. Redo the E-step."""
    law, cells, wild = clocks.law, clocks.cells, clocks.residuals.wild
    for i in range(law.d):  # the guard's variances are slower, and may be out of date
        is_large = abs(clocks.residuals.t[i]) > tuning.WILD_FROM
        wild[i] = max(wild[i] * is_large, clocks.jumps.is_tick[i])
    some_wild = 0 < total(wild, law.d) < cells.n
    is_mended, was_broken = mend_relations(clocks)
    for i in range(law.d):
        cells.seen[i] -= wild[i] * some_wild
        wild[i] *= not was_broken  # beside a twin, an ordinary move is wild
    if some_wild or is_mended:
        e_step(law, cells)
        weigh_cells(law, cells, clocks.residuals)


@kernel
def _has_changed(clocks: Clocks, state: State) -> bool:
    """After a review of the assets: whether one has come, has gone, or is a listing seeded anew."""
    universe = state.universe
    for i in range(clocks.law.d):
        j = clocks.columns[i]
        clocks.is_own[i] = max(clocks.is_own[i], universe.age[j] == SETTLED)
        is_taken = is_seeded(universe.age[j]) and clocks.is_own[i] == 0.0
        if universe.slot[j] == OUTSIDE or is_taken:
            return True
    return clocks.law.d != state.covariance.d
