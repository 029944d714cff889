"""One row of online EM: screen, restate, score, guard, learn, M-step, policy, report."""

import numpy as np

from regauge._kernels import listings, suspects
from regauge._kernels.columns import COLUMN, N_OWN
from regauge._kernels.config import Config
from regauge._kernels.covariance.store import rank_of
from regauge._kernels.covariance.update import settle
from regauge._kernels.diagnostics.direction import turn_direction
from regauge._kernels.diagnostics.hindsight import look_back
from regauge._kernels.diagnostics.noise import advance_noise
from regauge._kernels.diagnostics.skew import follow_assets, learn_skew
from regauge._kernels.em.e_step import e_step
from regauge._kernels.em.eta import update_eta
from regauge._kernels.em.m_step import m_step
from regauge._kernels.em.means import move_means
from regauge._kernels.em.policy import log_det_per_asset, log_scale_to_gauge, regauge
from regauge._kernels.em.shrinkage import note_distance, renew_ridge, renewal_is_due
from regauge._kernels.em.weights import add_share, next_weight, shape_haste
from regauge._kernels.forecast.alarm import move_knots, p_value, size_of
from regauge._kernels.laws.families import Law
from regauge._kernels.laws.information import lost_spread
from regauge._kernels.laws.posterior import Forms
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.sums import dot
from regauge._kernels.report import report_model, report_row
from regauge._kernels.rows.changes import note_sizes
from regauge._kernels.rows.guard import (
    CAPPED,
    CLEAN,
    OUTSIZED,
    REVERSED,
    SET_ASIDE,
    UNSCORED,
    cap_wild_cells,
    refuses,
    temper_early_shock,
)
from regauge._kernels.rows.halts import note_implied, p_value_after_halts, restate
from regauge._kernels.rows.jumps import learn_jumps
from regauge._kernels.rows.marks import mark_cells
from regauge._kernels.rows.quotes import idle_status, undo_rounding
from regauge._kernels.rows.ticks import allow_for_stillness, note_ticks, set_coarse_cells_aside
from regauge._kernels.rows.universe import count_settled, gather, note_leavers
from regauge._kernels.state import State
from regauge.arrays import Floats, Marks
from regauge.words import DUPLICATE, OK, SUSPECT, WARMUP


@kernel
def step(
    config: Config, state: State, values: Floats, marks: Marks, out: Floats, learning: bool
) -> None:
    """Score a row and, if `learning`, learn it. Fills its cells' `marks` and its Step, `out`.

    A mark or a status is a position in `STATUSES`, where a later one matters more. The verdict is
    the guard's.
    """
    if undo_rounding(state.quotes, values, learning):
        values = state.quotes.rounded
    status = _screen(config, state, values, marks, out, learning)
    if status == OK:
        verdict = UNSCORED  # if only assets outside the model have a value
        state.row.log_jacobian = _restate(state, values, learning)
        if state.row.n_gaps < state.covariance.d:
            _score(config, state, out, learning)
            verdict = _guard(config, state, values, marks, learning)
        if state.row.n_resumed > 0:
            after_halts = p_value_after_halts(state.halts, state.quotes)
            out[COLUMN.p_value] = np.fmin(out[COLUMN.p_value], after_halts)
        status = _status(state, verdict)
        if learning and verdict >= CLEAN:
            suspects.note_suspects(state, values, verdict)
        if learning and not refuses(state.guard, verdict):
            rebuild = _learn(config, state, values, marks, verdict)
            if _maximise(config, state, marks, verdict >= CLEAN, rebuild):
                _apply_policy(config, state)
                _turn(state, out)
    _report(state, status, marks, out)


@kernel
def _screen(
    config: Config, state: State, values: Floats, marks: Marks, out: Floats, learning: bool
) -> int:
    """Sort the cells into returns and gaps. Returns OK, or why the row goes no further."""
    for i in range(N_OWN):
        out[i] = np.nan
    out[COLUMN.n_assets] = 0.0
    status, state.row.n_resumed = idle_status(config, state.quotes, values), 0
    if status == OK:
        state.row.n_resumed = mark_cells(config, state.quotes, values, marks, learning)
    elif learning:
        state.quotes.n_idle += 1
    if state.covariance.d == 0 and (status == OK or not learning):
        status = WARMUP
    if status == OK:
        gather(state.universe, state.eta.m, values, marks, state.row)
        note_ticks(state.quotes, values, marks, state.row)
        if learning and state.row.n_gaps > 0:
            note_leavers(state.universe, state.quotes)
    else:
        for j in range(len(marks)):
            marks[j] = OK
    return status


@kernel
def _restate(state: State, values: Floats, learning: bool) -> float:
    """Make each cell of v one ordinary row's return. Returns what that adds to the log density."""
    if state.row.n_resumed == 0:
        return 0.0
    slots, noise = state.universe.slot, state.weights.squared
    return restate(
        state.halts,
        state.quotes,
        state.eta,
        state.covariance,
        state.row,
        values,
        slots,
        noise,
        learning,
    )


@kernel
def _expect(config: Config, state: State) -> tuple[Forms, Forms]:
    """The E-step. Returns the row's forms, and those by which its size is judged."""
    forms = e_step(config, state.eta, state.covariance, state.law, state.row)
    if state.row.stillness == 0.0:
        return forms, forms
    return forms, allow_for_stillness(config, state.eta, state.law, state.row, forms)


@kernel
def _score(config: Config, state: State, out: Floats, learning: bool) -> None:
    """The E-step of the row as it came, under the model from before it."""
    forms, judged = _expect(config, state)
    report_row(state, forms, out)
    out[COLUMN.log_density] += state.row.log_jacobian
    if state.row.is_still:
        out[COLUMN.p_value] = 1.0
        return
    size = size_of(judged, state.eta.log_y, rank_of(state.covariance))
    out[COLUMN.p_value] = p_value(state.alarm.knots, size)
    if learning:
        state.alarm.n_sizes += 1
        move_knots(state.alarm.knots, size, state.alarm.n_sizes)


@kernel
def _guard(config: Config, state: State, values: Floats, marks: Marks, learning: bool) -> int:
    """Take out the suspect cells, and redo the E-step with what is left."""
    if not config.guard:
        return CLEAN
    cov, row = state.covariance, state.row
    if learning:
        note_sizes(state.changes, state.eta, cov, row)
    if state.jumps.any_waiting or state.changes.any_aside:
        n_aside, n_reversed = suspects.set_aside(state, values, marks, learning)
        if 2 * n_reversed > row.seen.n:
            return REVERSED
        if row.n_gaps == cov.d:
            return SET_ASIDE
        if n_aside > 0:
            _expect(config, state)
    verdict = cap_wild_cells(state.guard, cov, row, state.eta.log_y, state.universe.slot, marks)
    if verdict == CAPPED:
        suspects.make_ordinary(state)
        _expect(config, state)
    if temper_early_shock(cov, row, state.eta.log_y, state.weights.count):
        _expect(config, state)
    return verdict


@kernel
def _status(state: State, verdict: int) -> int:
    """What the marks of the row's cells do not tell."""
    if verdict == OUTSIZED:
        return SUSPECT
    return DUPLICATE if state.universe.n_duplicates > 0 else OK


@kernel
def _learn(config: Config, state: State, values: Floats, marks: Marks, verdict: int) -> bool:
    """Move eta, and all that follows it, toward the row. Returns whether P must be rebuilt."""
    eta, cov, row, universe = state.eta, state.covariance, state.row, state.universe
    scored = verdict >= CLEAN  # and not all set aside
    if row.n_gaps > 0 or state.halts.any_implied:
        note_implied(state.halts, row, marks, universe.slot, scored)
    n_settled = count_settled(universe)
    if n_settled < len(values):
        inverse_y = row.posterior.inverse if scored else 1.0 / (1.0 + eta.c)
        listings.note_newcomers(state, values, marks, inverse_y)
    if not scored:
        return False
    w = next_weight(config, state.weights, row.stillness)
    n_fine, slots = rank_of(cov), universe.slot
    if state.quotes.any_coarse:
        n_fine -= set_coarse_cells_aside(config, state.quotes, eta, cov, state.law, row, slots)
    haste = shape_haste(config, state.weights, w, eta.c, max(n_fine, 1.0), cov.signal / cov.spread)
    market, seen, signal = dot(universe.market, row.v, cov.d), row.seen, cov.signal
    lost = lost_spread(state.skew.information, eta.c, seen.rank)
    learn_skew(state.skew, state.means, cov, row, eta.c, lost, market, w, 1.0 - n_settled / cov.d)
    note_distance(state.shrinkage, cov, row, w)
    move_means(state.means, row.posterior, market, w)
    update = update_eta(eta, cov, row, w, state.gauge.offset, haste)
    add_share(state.weights, (1.0 - w) / update.rescale, w / update.rescale)
    advance_noise(state.noise, cov, seen, signal, lost, w, update.inverse_y)
    state.shrinkage.weight_since_renewal += w
    # The working gauge has moved. The user's has not.
    state.gauge.to_eta -= update.log_rescale
    # All that is left of the law is a start for its next fit.
    p, a, b = state.law.p, state.law.a / update.rescale, state.law.b * update.rescale
    state.law = Law(p, a, b, np.nan, np.nan, np.nan)
    now, worn = state.quotes.n_rows, update.worn
    look_back(state.hindsight, eta, cov, state.means, state.skew, now)
    if state.jumps.any_waiting:
        worn |= learn_jumps(state.jumps, cov, eta.g, row, slots, now)
    return worn or renewal_is_due(config, state.shrinkage, state.means, cov)


@kernel
def _maximise(config: Config, state: State, marks: Marks, scored: bool, rebuild: bool) -> bool:
    """The M-step, after any rebuild of P and change of the assets. Returns False if idle."""
    eta, cov = state.eta, state.covariance
    reshaped = state.universe.n_due > 0 and (rebuild or listings.review_is_due(state))
    if not (scored or reshaped):
        return False
    size_before = log_det_per_asset(cov) if reshaped else 0.0
    if rebuild or reshaped:
        settle(cov)
        listings.review(config, state, marks)
        renew(config, state)
        follow_assets(state.skew, cov, eta.c)
    state.law = m_step(config, eta, state.weights, cov, state.shrinkage, state.law)
    if reshaped:  # other assets bring other units, which det_sigma_x must not read as drift
        state.gauge.log_det_target += log_det_per_asset(cov) - size_before
    return True


@kernel
def renew(config: Config, state: State) -> None:
    """The ridge, the factors and P, of a settled S."""
    cov, now = state.covariance, state.quotes.n_rows
    renew_ridge(config, state.weights, state.means, cov, state.shrinkage, state.eta.g, now)


@kernel
def gauge_request(config: Config, state: State) -> float:
    """The log of the factor on Y that would put the model into the tracker's gauge."""
    return log_scale_to_gauge(config, state.gauge, state.law, state.covariance, state.eta.g)


@kernel
def _apply_policy(config: Config, state: State) -> None:
    log_scale = gauge_request(config, state) if config.moves_model else 0.0
    regauge(state.gauge, log_scale, log_scale if config.moves_eta else 0.0)


@kernel
def _turn(state: State, out: Floats) -> None:
    out[COLUMN.cosine], out[COLUMN.turnover] = turn_direction(state.directions, state.covariance)


@kernel
def _report(state: State, status: int, marks: Marks, out: Floats) -> None:
    for j in range(len(marks)):
        status = max(status, marks[j])
    out[COLUMN.status] = status
    if state.covariance.d > 0:
        report_model(state, out)
