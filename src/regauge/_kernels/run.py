"""The tracker's loop. One row and many rows go through the same code, so their bits agree."""

import numpy as np

from regauge._kernels import codes, universe
from regauge._kernels.adaptive import adapt, set_scales, standardise
from regauge._kernels.alarm import move_knots, p_value, size_of
from regauge._kernels.bad_ticks import CAPPED, OUTSIZED, guard
from regauge._kernels.cells import count_bad, gather, idle_status
from regauge._kernels.e_step import Posterior, Seen, e_step, forms_of, measure
from regauge._kernels.gaps import factor_gaps, learn_gaps, regress_gaps
from regauge._kernels.jit import entry, inlined, kernel, phase
from regauge._kernels.learn import ewma_weight, learn, next_weight
from regauge._kernels.m_step import m_step, refresh_precision
from regauge._kernels.matrix import multiply, settle
from regauge._kernels.policy import apply_policy, log_det_per_asset
from regauge._kernels.readouts import turn_direction, write_direction, write_model, write_scores
from regauge._kernels.risk import write_risk
from regauge._kernels.shrinkage import ridge_period
from regauge._kernels.state import State, U, V
from regauge._kernels.threads import get_threads, set_threads
from regauge.arrays import Floats, Marks

_PLAIN_PERIOD = 2.0  # the weight that may pass between two rebuilds when there is no ridge to renew
_LARGEST_GAIN = 1e3
_OUTSIZED_ROWS_REFUSED = 3  # in a row; after that the new size is taken to be real


@inlined
def _apply_precision(state: State) -> Seen:
    multiply(state, state.work[V:], state.work[U:])
    return measure(state, state.work[V], state.work[U])


@kernel
def observe(state: State, k: int) -> Seen:
    """Measure the row in V. Its k gaps are filled by regression, and U = Pv is left beside it."""
    for i in range(k):
        state.work[V, state.gaps[i]] = 0.0
    seen = _apply_precision(state)
    if k > 0:
        seen = regress_gaps(state, k, factor_gaps(state, k), state.work[V], state.work[U])
        _apply_precision(state)
    return seen


@phase
def _absorb(state: State, k: int, seen: Seen, post: Posterior) -> bool:
    """Learn the row in V. Return whether P is due to be rebuilt."""
    s, w = state.scalars[0], next_weight(state)
    first_ridge = s.shrinkage != 0.0 and s.rebuilt_at < 0
    if k > 0:
        learn_gaps(state, k, seen, post, state.work[V], w / (1.0 - w))
        seen = _apply_precision(state)
    gain = learn(state, seen, post, w)
    period = _PLAIN_PERIOD if s.shrinkage == 0.0 else ridge_period(s.d)
    worn = gain > _LARGEST_GAIN or s.decay < np.exp(-4.0 * period)
    return bool(worn or first_ridge or s.weight_since_rebuild >= period)


@phase
def _step(state: State, row: Floats, out: Floats, marks: Marks, learning: bool) -> int:
    """Score the row, then learn it. Return the status that its cells' marks do not tell."""
    s = state.scalars[0]
    k, newcomers = gather(state, row, marks, learning)
    status, inverse_y, rebuild = codes.DUPLICATE if s.n_duplicates else codes.OK, 1.0, False
    scored = k < s.d
    if scored:
        log_jacobian = standardise(state, k) if s.adaptive else 0.0
        seen = observe(state, k)
        forms = forms_of(state, seen)
        post = e_step(state, forms)
        write_scores(state, forms, post, out)
        size = size_of(state, forms)
        out[codes.LOG_DENSITY] += log_jacobian
        out[codes.P_VALUE] = p_value(state, size)
        verdict = guard(state, k, seen, marks) if s.guard else -1
        if not learning:
            return codes.SUSPECT if verdict == OUTSIZED else status
        move_knots(state, size)
        s.outsized_run = s.outsized_run + 1 if verdict == OUTSIZED else 0
        if verdict == OUTSIZED:
            status = codes.SUSPECT
            if s.outsized_run <= _OUTSIZED_ROWS_REFUSED:
                return status
        elif verdict == CAPPED:
            universe.note_strikes(state, marks)
            seen = observe(state, k)
            post = e_step(state, forms_of(state, seen))
        inverse_y = post.inverse
    elif not learning:
        return status
    if newcomers > 0 or s.d < len(row):
        universe.note_newcomers(state, row, marks, inverse_y)
    if scored:
        if s.adaptive:
            adapt(state, k, post)
        rebuild = _absorb(state, k, seen, post)
    reshaped = s.n_unsettled > 0 and (rebuild or universe.review_is_due(state))
    size_before = log_det_per_asset(state) if reshaped else 0.0
    if rebuild or reshaped:
        settle(state)
        universe.review(state, marks)
        s.weight = ewma_weight(s.half_life, s.d, s.adaptive)
        refresh_precision(state)
    elif not scored:
        return status
    m_step(state)
    if s.adaptive or reshaped:
        set_scales(state)
    if reshaped:  # other assets bring other units, which det_sigma_x must not read as drift
        s.log_det_start += log_det_per_asset(state) - size_before
    apply_policy(state)
    out[codes.COSINE], out[codes.TURNOVER] = turn_direction(state)
    return status


@entry
def run(
    state: State, rows: Floats, out: Floats, marks: Marks, directions: Floats, learning: bool
) -> int:
    """Score and, if `learning`, learn each row. Returns how the block ended.

    Fills `out` (rows by codes.STATUS + 1), `marks` (as `rows`) and, unless it has no rows,
    `directions` (as `rows`). A bad value is found before anything changes.
    """
    s = state.scalars[0]
    for t in range(len(rows)):
        if count_bad(rows[t]) > 0:
            return codes.BAD_VALUE
    had_fallen_back, threads = s.fell_back > 0, get_threads()
    if threads > 1:
        set_threads(1)
    for t in range(len(rows)):
        row, numbers, cells = rows[t], out[t], marks[t]
        for i in range(codes.N_ASSETS):
            numbers[i] = np.nan
        numbers[codes.N_ASSETS] = 0.0
        if s.var_level > 0.0:
            write_risk(state, numbers, learning)
        status = idle_status(row, s.skip_closed != 0)
        if status == codes.OK:
            status = _step(state, row, numbers, cells, learning)
            for j in range(len(row)):
                status = max(status, cells[j])
        else:
            for j in range(len(row)):
                cells[j] = codes.OK
        numbers[codes.STATUS] = status
        write_model(state, numbers)
        if len(directions) > 0:
            write_direction(state, directions[t])
        if s.singular:
            break
    if threads > 1:
        set_threads(threads)
    if s.singular:
        s.singular = False
        return codes.SINGULAR
    return codes.DONE_IN_FALLBACK_GAUGE if s.fell_back > 0 and not had_fallen_back else codes.DONE
