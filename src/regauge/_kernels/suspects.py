"""The cells that are kept from eta: bad quotes, jumps, and those of assets that have changed."""

import numpy as np

from regauge._kernels.covariance.store import variance_alone
from regauge._kernels.diagnostics.hindsight import add_blame
from regauge._kernels.native.jit import kernel
from regauge._kernels.rows.changes import PARTED, RESCALED, UNCHANGED, usual_sizes
from regauge._kernels.rows.guard import CLEAN, OUTSIZED, strikes_out
from regauge._kernels.rows.jumps import cancels, forget, hold_back
from regauge._kernels.rows.universe import restart
from regauge._kernels.state import State
from regauge._kernels.tuning import LOUD, MUCH_BLAME, RECENT_CAP, RECENT_WEIGHT, WIDE_FROM, WILD
from regauge.arrays import Floats, Marks
from regauge.words import OK, SUSPECT


@kernel
def _acquit(state: State, j: int) -> None:
    """The two ends of a bad quote are no sign that the asset has changed."""
    recent, i = state.changes.recent, state.universe.slot[j]
    recent[i] = max(recent[i] - 2.0 * RECENT_WEIGHT * (RECENT_CAP - 1.0), min(recent[i], 0.0))
    if state.jumps.shock[j] != 0.0:
        state.guard.strikes[j] = max(state.guard.strikes[j] - 1.0, 0.0)
    add_blame(state.hindsight, state.jumps.blame[j])
    state.jumps.undue[j] += state.jumps.growth[j]
    # A wide model hardly feels one asset's, and can wait for its next renewal.
    is_felt = state.covariance.d < WIDE_FROM or state.hindsight.blame > MUCH_BLAME
    state.universe.n_due += state.jumps.growth[j] > 0.0 and is_felt
    forget(state.jumps, j)


@kernel
def set_aside(state: State, values: Floats, marks: Marks, learning: bool) -> tuple[int, int]:
    """Make gaps of the changed assets, and of the ends of bad quotes.

    Returns how many there are in all, and of the second kind.
    """
    row, cov, jumps, changes = state.row, state.covariance, state.jumps, state.changes
    before, bar = row.n_gaps, WILD * WILD * cov.inflation * np.exp(state.eta.log_y)
    n_reversed = 0
    for j in range(len(values)):
        i = state.universe.slot[j]
        if i < 0 or marks[j] != OK:
            continue
        reverses = jumps.since[j] > 0 and cancels(jumps.value[j], values[j])
        if reverses or changes.kind[j] != UNCHANGED:
            row.gaps[row.n_gaps] = i
            row.n_gaps += 1
            if reverses or row.v[i] * row.v[i] > bar * variance_alone(cov, i):
                marks[j] = SUSPECT
        n_reversed += reverses
        if reverses and learning:
            _acquit(state, j)
    return row.n_gaps - before, n_reversed


@kernel
def make_ordinary(state: State) -> None:
    """Take the excess from the capped cells."""
    for i in range(state.covariance.d):
        state.row.v[i] -= state.guard.excess[i]


@kernel
def _is_watched(state: State, j: int) -> bool:
    return bool(state.universe.slot[j] >= 0 and state.changes.kind[j] == UNCHANGED)


@kernel
def _share_of_rise(state: State, j: int, size: float) -> float:
    """The asset's share of the squared recent sizes, with this as its own."""
    slots, others = state.universe.slot, 0.0
    for other in range(len(slots)):
        if other != j and _is_watched(state, other):
            others += (1.0 + state.changes.recent[slots[other]]) ** 2
    return size * size / (size * size + others)


@kernel
def _start_anew(state: State, j: int, kind: int, size: float) -> None:
    add_blame(state.hindsight, _share_of_rise(state, j, size))
    state.changes.kind[j], state.changes.any_aside = kind, True
    restart(state.universe, state.guard, j)
    forget(state.jumps, j)


@kernel
def _note_large_cells(state: State, values: Floats, is_outsized: bool) -> None:
    guard, jumps, row, now = state.guard, state.jumps, state.row, state.quotes.n_rows
    w = max(state.weights.ewma, 1.0 / state.weights.count)
    for j in range(len(values)):
        i = state.universe.slot[j]
        if i < 0 or not guard.doubtful[i]:
            continue
        hold_back(jumps, j, values[j], guard.excess[i] * np.sqrt(w / row.posterior.mean), now)
        if guard.excess[i] == 0.0 and not is_outsized:
            square = row.v[i] * row.v[i] / variance_alone(state.covariance, i)
            jumps.blame[j] = _share_of_rise(state, j, RECENT_CAP)
            jumps.growth[j] = np.log1p(w * row.posterior.inverse * square)
        elif guard.excess[i] != 0.0 and strikes_out(guard, j, now):
            is_loud = 1.0 + state.changes.recent[i] > 0.5 * LOUD
            _start_anew(state, j, RESCALED if is_loud else PARTED, RECENT_CAP)


@kernel
def _note_new_scales(state: State, is_outsized: bool) -> None:
    slots, recent, sizes, n = state.universe.slot, state.changes.recent, state.row.spare, 0
    for j in range(len(slots)):
        if _is_watched(state, j):
            sizes[n], n = 1.0 + recent[slots[j]], n + 1
    if n == 0:
        return
    least, most = usual_sizes(sizes, n, is_outsized)
    for j in range(len(slots)):
        if _is_watched(state, j) and not least <= 1.0 + recent[slots[j]] <= most:
            _start_anew(state, j, RESCALED, 1.0 + recent[slots[j]])


@kernel
def note_suspects(state: State, values: Floats, verdict: int) -> None:
    """After the guard: hold back the row's jumps, and find the assets that have changed."""
    if verdict > CLEAN:
        _note_large_cells(state, values, verdict == OUTSIZED)
    if state.changes.any_odd:
        _note_new_scales(state, verdict == OUTSIZED)
