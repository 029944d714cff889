"""Passes over a whole sample, for batch EM."""

import numpy as np

from regauge._kernels import codes, lapack
from regauge._kernels.bad_ticks import CAPPED, OUTSIZED, guard
from regauge._kernels.cells import idle_status, read_cell
from regauge._kernels.e_step import Seen, e_step, forms_of, measure
from regauge._kernels.gaps import add_uncertainty, complete_row, factor_gaps, regress_gaps
from regauge._kernels.jit import entry, inlined, kernel
from regauge._kernels.m_step import floor_spread
from regauge._kernels.start import HEAD, pack
from regauge._kernels.state import FREE, P_DIAGONAL, RAW, G, M, State, U, V
from regauge.arrays import Floats, Marks


@entry
def mark_quotes(state: State, rows: Floats, marks: Marks) -> None:
    """Mark the cells as the tracker would: MISSING or STALE, or CLOSED or EMPTY for a whole row."""
    s = state.scalars[0]
    for t in range(len(rows)):
        idle = idle_status(rows[t], s.skip_closed != 0)
        s.tick += idle == codes.OK
        for j in range(rows.shape[1]):
            marks[t, j] = idle or read_cell(
                state.assets[j], rows[t, j], s.tick, s.skip_stale != 0, True
            )


@inlined
def _centre(state: State, row: Floats, v: Floats) -> int:
    """v = row - m, with zeros in the gaps. Returns their number."""
    m, k = state.vectors[M], 0
    for i in range(len(row)):
        v[i] = row[i] - m[i] if row[i] == row[i] else 0.0
        k += row[i] != row[i]
    return k


@kernel
def _list_gaps(state: State, row: Floats) -> bool:
    """Write the row's gaps to `state.gaps`. Return whether any was not in its place already."""
    k, changed = 0, False
    for i in range(len(row)):
        if np.isnan(row[i]):
            changed = changed or state.gaps[k] != i
            state.gaps[k] = i
            k += 1
    return changed


@entry
def cap_ticks(state: State, rows: Floats, marks: Marks) -> None:
    """Put the rows, in place, through the guard of a diagonal model. Outsized rows become NaN."""
    v, u = state.work[V], state.work[U]
    for t in range(len(rows)):
        row = rows[t]
        k = _centre(state, row, v)
        _list_gaps(state, row)
        for i in range(len(row)):
            u[i] = state.vectors[P_DIAGONAL, i] * v[i]
        whole = measure(state, v, u)
        seen = Seen(whole.n - k, whole.log_det, whole.vv, whole.vg, whole.gg)
        verdict = guard(state, k, seen, marks[t])
        for i in range(len(row)):
            if verdict == OUTSIZED:
                row[i], marks[t, i] = np.nan, codes.SUSPECT
            elif verdict == CAPPED and marks[t, i] == codes.SUSPECT:
                row[i] = state.vectors[M, i] + v[i]


@kernel
def _left_out(seen: Seen, w: float, f: float) -> Seen:
    """Undo `learn` for a row that had weight w and share f.

    With more assets than rows, a row's distance in the sample tells its weight, not its Y.
    """
    f = min(f, 0.9)
    odds, pull = f / (1.0 - f), (w - f) / (1.0 - f)
    # At the fixed point the stretch is near 1 + d/n, whatever the row's size.
    stretch = 1.0 / max(1.0 - odds * seen.vv, min(0.01, 0.2 / (w * seen.n)))
    vg = seen.vg - pull * seen.vv
    gg = (seen.gg - pull * (seen.vg + vg) + odds * stretch * vg * vg) * (1.0 - f) / (1.0 - w) ** 2
    vv = stretch * seen.vv / (1.0 - f)
    return Seen(seen.n, seen.log_det, vv, stretch * vg / (1.0 - w), min(gg, seen.gg))


@kernel
def _finish(state: State, n: int, log_y: float, inverse: float, mean: float, least: float) -> None:
    """Turn the sums about the old m into eta, centred and in the working gauge."""
    s, weighted, plain = state.scalars[0], state.work[RAW], state.work[FREE]
    s.c, s.log_y = floor_spread(inverse * mean / n**2 - 1.0, log_y / n + np.log(inverse / n), least)
    for i in range(s.d):
        weighted[i] /= inverse
        state.vectors[M, i] += weighted[i]
        state.vectors[G, i] = plain[i] / n - weighted[i]
        for j in range(i + 1):
            state.scatter[i, j] = state.scatter[i, j] / inverse - weighted[i] * weighted[j]


@entry
def expect(
    state: State, rows: Floats, blocks: Floats, least_spread: float, packed: Floats
) -> tuple[float, int]:
    """Average E[t | x] over the rows, by slot, into `packed`. The state's own eta is spent.

    Returns the mean log density and the number of rows whose posterior met its floor. `blocks` is
    room for two blocks of rows: v and u = Pv. If `packed` goes on past eta, with the log of each
    row's E[1/Y | x] in the last pass, each row is scored as if it had been left out of eta, and
    those logs are renewed.
    """
    d = state.scalars[0].d
    log_weights = packed[HEAD + 3 * d + d * (d + 1) // 2 :]
    centred, solved, weighted, plain = blocks[0], blocks[1], state.work[RAW], state.work[FREE]
    for i in range(d):
        weighted[i] = plain[i] = 0.0
        for j in range(i + 1):
            state.scatter[i, j] = 0.0
    log_density = log_y = inverse = mean = log_det = 0.0
    floored = factored = 0
    for first in range(0, len(rows), len(centred)):
        size, gaps = min(len(centred), len(rows) - first), 0
        for t in range(size):
            gaps += _centre(state, rows[first + t], centred[t])
        lapack.multiply_rows(state.precision, d, centred, size, solved)
        for t in range(size):
            v, u = centred[t], solved[t]
            k = _centre(state, rows[first + t], v) if gaps > 0 else 0
            # Listings make long runs of rows with the same gaps, which share one factor.
            if k > 0 and (_list_gaps(state, rows[first + t]) or k != factored):
                log_det, factored = factor_gaps(state, k), k
            seen = regress_gaps(state, k, log_det, v, u) if k > 0 else measure(state, v, u)
            scored = seen
            if len(log_weights) > 0:
                scored = _left_out(
                    seen, 1.0 / len(rows), np.exp(log_weights[first + t]) / len(rows)
                )
            post = e_step(state, forms_of(state, scored))
            if len(log_weights) > 0:
                log_weights[first + t] = np.log(post.inverse)
            if k > 0:
                add_uncertainty(state, k, complete_row(state, k, seen, post, v, plain, 1.0), 1.0)
            log_density += post.log_density
            log_y, inverse, mean = log_y + post.log, inverse + post.inverse, mean + post.mean
            floored += post.floored
            root = np.sqrt(post.inverse)
            for i in range(d):
                plain[i] += v[i]
                weighted[i] += post.inverse * v[i]
                v[i] *= root
        lapack.add_outer_products(state.scatter, d, 1.0, centred, size)
    _finish(state, len(rows), log_y, inverse, mean, least_spread)
    pack(state, packed)
    for t in range(len(log_weights)):
        log_weights[t] -= np.log(inverse / len(rows))
    return log_density / len(rows), floored
