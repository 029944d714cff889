"""Passes over a whole sample, for batch EM. Each column has the slot of the same number."""

import numpy as np

from regauge._kernels.config import Config
from regauge._kernels.covariance import gaps, sample
from regauge._kernels.covariance.sigma import forms_of, measure
from regauge._kernels.covariance.store import precision_of
from regauge._kernels.em.eta import clip_spread
from regauge._kernels.laws.posterior import posterior
from regauge._kernels.native.jit import entry, kernel
from regauge._kernels.row import Row, Seen
from regauge._kernels.rows.guard import CLEAN, OUTSIZED, cap_wild_cells
from regauge._kernels.rows.jumps import cancels
from regauge._kernels.start import HEAD
from regauge._kernels.state import State
from regauge._kernels.tuning import REVERSAL_ROWS
from regauge.arrays import Floats, Marks
from regauge.words import SUSPECT


@kernel
def _centre(m: Floats, values: Floats, v: Floats) -> int:
    """v = values - m, with zeros in the gaps. Returns their number."""
    k = 0
    for i in range(len(values)):
        v[i] = values[i] - m[i] if values[i] == values[i] else 0.0
        k += values[i] != values[i]
    return k


@kernel
def _list_gaps(row: Row, values: Floats) -> bool:
    """Write the gaps to `row`. Return whether they differ from those that it had."""
    k, changed = 0, False
    for i in range(len(values)):
        if np.isnan(values[i]):
            changed = changed or row.gaps[k] != i
            row.gaps[k] = i
            k += 1
    changed, row.n_gaps = changed or k != row.n_gaps, k
    return changed


@kernel
def _drop_reversal(rows: Floats, marks: Marks, t: int, i: int) -> bool:
    """If the asset's next or last large value undoes row t's, make it NaN. Returns if one does."""
    for way in 1, -1:
        for other in range(t + way, t + way * (REVERSAL_ROWS + 1), way):
            if not 0 <= other < len(rows):
                break
            if cancels(rows[t, i], rows[other, i]):
                rows[other, i], marks[other, i] = np.nan, SUSPECT
                return True
            if abs(rows[other, i]) > 0.5 * abs(rows[t, i]):
                break
    return False


@entry
def cap_ticks(state: State, rows: Floats, marks: Marks, diagonal: bool) -> None:
    """Put the rows, in place, through the guard. Outsized rows and bad quotes become NaN.

    A model that is known to be `diagonal` costs O(d) a row.
    """
    eta, cov, row = state.eta, state.covariance, state.row
    for t in range(len(rows)):
        values = rows[t]
        _centre(eta.m, values, row.v)
        _list_gaps(row, values)
        if diagonal:
            for i in range(cov.d):
                row.u[i] = precision_of(cov, i) * row.v[i]
            n, rank, log_det, vv, vg, gg = measure(cov, row.v, row.u)
            row.seen = Seen(n - row.n_gaps, rank - row.n_gaps, log_det, vv, vg, gg)
        else:
            gaps.observe(cov, eta.g, row)
        verdict = cap_wild_cells(state.guard, cov, row, eta.log_y, state.universe.slot, marks[t])
        for i in range(cov.d if verdict > CLEAN else 0):
            is_reversed = state.guard.doubtful[i] and _drop_reversal(rows, marks, t, i)
            if is_reversed or verdict == OUTSIZED:
                values[i], marks[t, i] = np.nan, SUSPECT
            elif state.guard.excess[i] != 0.0:
                values[i] = eta.m[i] + row.v[i]


@kernel
def _left_out(seen: Seen, w: float, f: float) -> Seen:
    """Undo `update_eta` for a row that had weight w and share f.

    With more assets than rows, a row's distance in the sample tells its weight, not its Y.
    """
    f = min(f, 0.9)
    odds, pull, keep = f / (1.0 - f), (w - f) / (1.0 - f), 1.0 - w
    # At the fixed point the stretch is near 1 + d/n, whatever the row's size.
    stretch = 1.0 / max(1.0 - odds * seen.vv, min(0.01, 0.2 / (w * seen.n)))
    vg = seen.vg - pull * seen.vv
    gg = (seen.gg - pull * (seen.vg + vg) + odds * stretch * vg * vg) * (1.0 - f) / (keep * keep)
    vv = stretch * seen.vv / (1.0 - f)
    return Seen(seen.n, seen.rank, seen.log_det, vv, stretch * vg / keep, min(gg, seen.gg))


@entry
def expect(
    config: Config,
    state: State,
    rows: Floats,
    blocks: Floats,
    least: float,
    most: float,
    packed: Floats,
) -> tuple[float, int]:
    """Average E[t | x] over the rows into `packed`, with c from `least` to `most`. S is spent.

    Returns the mean log density and the number of rows whose posterior met its floor. `blocks` is
    room for two blocks of rows: v and u = Pv. If `packed` goes on past eta, with the log of each
    row's E[1/Y | x] in the last pass, each row is scored as if it had been left out of eta, and
    those logs are renewed.
    """
    eta, cov, row, n, d = state.eta, state.covariance, state.row, len(rows), state.covariance.d
    weighted, plain = packed[HEAD:], packed[HEAD + d :]  # sums of v/Y and v, until they are m and g
    log_weights, centred, solved = packed[HEAD + 3 * d + d * (d + 1) // 2 :], blocks[0], blocks[1]
    for i in range(d):
        weighted[i] = plain[i] = 0.0
    sample.solve_factors(cov)
    sample.clear_sum(cov)
    log_density = log_y = inverse = mean = 0.0
    block = 0.0, 0.0
    floored = row.n_gaps = 0
    for first in range(0, n, len(centred)):
        size, n_gaps = min(len(centred), n - first), 0
        for t in range(size):
            n_gaps += _centre(eta.m, rows[first + t], centred[t])
        sample.solve_rows(cov, centred, size, solved)
        for t in range(size):
            v, u, at = centred[t], solved[t], first + t
            ragged = n_gaps > 0 and _centre(eta.m, rows[at], v) > 0
            # Listings make long runs of rows with the same gaps, which share one factor.
            if ragged and _list_gaps(row, rows[at]):
                block = gaps.factor_gaps(cov, row)
            seen = gaps.regress_gaps(cov, row, block, v, u) if ragged else measure(cov, v, u)
            scored = seen
            if len(log_weights) > 0:
                vv = seen.vv + sample.hidden_by_factors(cov, v)
                scored = Seen(seen.n, seen.rank, seen.log_det, vv, seen.vg, seen.gg)
                scored = _left_out(scored, 1.0 / n, np.exp(log_weights[at]) / n)
            post = posterior(state.law, forms_of(cov, scored), np.exp(eta.log_y), config.q_floor)
            if len(log_weights) > 0:
                log_weights[at] = np.log(post.inverse)
            if ragged:
                excess = gaps.complete_row(cov, row, seen, post, v, plain, 1.0)[0]
                gaps.add_uncertainty(cov, row, excess, 1.0)
            log_density, floored = log_density + post.log_density, floored + post.floored
            log_y, inverse, mean = log_y + post.log, inverse + post.inverse, mean + post.mean
            root = np.sqrt(post.inverse)
            for i in range(d):
                plain[i] += v[i]
                weighted[i] += post.inverse * v[i]
                v[i] *= root
        sample.add_rows(cov, centred, size)

    # From sums about the old m to eta, centred and in the working gauge. A cap on c takes g along,
    # so that gamma explains no more of Y's spread than it did.
    uncapped, log_y = inverse * mean / (n * n) - 1.0, log_y / n + np.log(inverse / n)
    c, log_y = clip_spread(uncapped, log_y, least, most)
    skew_kept = np.sqrt(c / uncapped) if uncapped > c else 1.0
    packed[0], packed[1] = np.log(c), np.log(log_y)
    for i in range(d):
        weighted[i] /= inverse
    sample.finish_sum(cov, inverse, weighted, packed[HEAD + 3 * d :])
    for i in range(d):
        plain[i] = skew_kept * (plain[i] / n - weighted[i])
        weighted[i] += eta.m[i]
    for t in range(len(log_weights)):
        log_weights[t] -= np.log(inverse / n)
    return log_density / n, floored
