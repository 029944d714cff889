"""The E-step of `gaps`, for a row with fewer cells than gaps.

With L the factor of A_OO and B = inverse(L) A_O., K is A - B'B, padded with zeros on O. So the
row's n cells cost O(n d^2), however many are missing.
"""

import numpy as np

from regauge._kernels.covariance.sigma import unexplained
from regauge._kernels.covariance.store import Covariance, adopt_precision, symmetric
from regauge._kernels.covariance.update import rank_of_cells
from regauge._kernels.native import lapack
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.sums import dot
from regauge._kernels.row import Row, Seen, flag_gaps
from regauge.arrays import Floats


@kernel
def _list_cells(row: Row, d: int) -> None:
    """Write the slots of O to `row.gaps`, after those of M."""
    is_gap, at = row.spare, row.n_gaps
    flag_gaps(row, d, is_gap)
    for i in range(d):
        if is_gap[i] == 0.0:
            row.gaps[at] = i
            at += 1


@kernel
def _read_line(cov: Covariance, i: int, line: Floats) -> None:
    """Row i of A. The backlog is read and not flushed, so that scoring moves no bit."""
    d = cov.d
    for j in range(d):
        line[j] = symmetric(cov.scatter, i, j)
    for t in range(cov.n_backlog):
        waiting, own = cov.backlog[t], cov.backlog[t, i]
        for j in range(d):
            line[j] += own * waiting[j]
    for k in range(cov.n_factors):
        factor, own = cov.factors[k], cov.factors[k, i]
        for j in range(d):
            line[j] += own * factor[j]
    line[i] += cov.ridge[i]
    for j in range(d):
        line[j] *= cov.decay


@kernel
def regress(cov: Covariance, g: Floats, row: Row) -> Seen:
    """Fill v's gaps and set the slope. Leaves B in `lines`, and A_OO's inverse."""
    d, k, slots, lines = cov.d, row.n_gaps, row.gaps, cov.lines
    _list_cells(row, d)
    for i in range(d - k):
        slot = slots[k + i]
        _read_line(cov, slot, lines[i])
        lines[i, d], lines[i, d + 1] = row.v[slot], g[slot]  # to be whitened along with A_O.
        for j in range(i + 1):
            cov.block_factor[i, j] = lines[i, slots[k + j]]
    log_det = lapack.factor_and_invert(cov.block_factor, cov.block_inverse, d - k)
    lapack.solve_lower(cov.block_factor, d - k, lines, d + 2)
    for j in range(k):
        row.v[slots[j]], row.slope[j] = 0.0, g[slots[j]]
    vv = vg = gg = 0.0
    for i in range(d - k):
        line, v_i, g_i = lines[i], lines[i, d], lines[i, d + 1]
        vv, vg, gg = vv + v_i * v_i, vg + v_i * g_i, gg + g_i * g_i
        for j in range(k):
            row.v[slots[j]] += v_i * line[slots[j]]
            row.slope[j] -= g_i * line[slots[j]]
    for j in range(k):
        row.slope[j] /= unexplained(cov.spread, gg)
    free = float(d - k)
    for i in range(d - k):
        free -= cov.decay * cov.ridge[slots[k + i]] * cov.block_inverse[i, i]
    return Seen(d - k, rank_of_cells(cov, d - k, free), log_det, vv, vg, gg)


@kernel
def _scale_and_add(keep: float, matrix: Floats, d: int, weight: float, vector: Floats) -> None:
    """matrix = keep * matrix + weight * vector vector', in one pass, which beats BLAS."""
    for i in range(d):
        line, own = matrix[i], weight * vector[i]
        for j in range(i + 1):
            line[j] = keep * line[j] + own * vector[j]


@kernel
def _solve_cells(
    cov: Covariance, row: Row, x: Floats, share: float, y: Floats, out: Floats
) -> None:
    """out = share * y + inverse(A_OO) x_O, padded with zeros on M. `out` may be y."""
    k, slots = row.n_gaps, row.gaps
    for j in range(cov.d):
        out[j] = share * y[j]
    for i in range(cov.d - k):
        for j in range(cov.d - k):
            out[slots[k + i]] += symmetric(cov.block_inverse, i, j) * x[slots[k + j]]


@kernel
def _widen_scatter(cov: Covariance, row: Row, slope: Floats, excess: float, weight: float) -> None:
    """S += weight * (A - B'B - ridge_M + excess * slope slope')."""
    d, k, slots, s_diagonal = cov.d, row.n_gaps, row.gaps, cov.s_diagonal
    _scale_and_add(1.0 + weight, cov.scatter, d, weight * excess / cov.decay, slope)
    lapack.add_outer_products(1.0, cov.scatter, d, -weight / cov.decay, cov.lines, d - k)
    if cov.n_factors > 0:
        lapack.add_outer_products(1.0, cov.scatter, d, weight, cov.factors, cov.n_factors)
    for i in range(k, d):
        cov.scatter[slots[i], slots[i]] += weight * cov.ridge[slots[i]]
    for j in range(d):
        s_diagonal[j] = cov.scatter[j, j]
    root = np.sqrt(1.0 + weight)
    for t in range(cov.n_backlog):
        waiting = cov.backlog[t]
        for j in range(d):
            waiting[j] *= root
            s_diagonal[j] += waiting[j] * waiting[j]


@kernel
def learn(
    cov: Covariance, g: Floats, row: Row, excess: float, weight: float, in_g: float, in_v: float
) -> float:
    """A += weight * (K + excess * slope slope'), but for the ridge of M. Renews h and u.

    Without the slope, the new A has the inverse (P + weight * inverse(A_OO)) / (1 + weight).
    Sherman-Morrison then adds the slope, along y = P slope. Both g and v are a regression on their
    cells plus a multiple of the slope, `in_g` and `in_v`. So their products with the new P follow
    from y, without a pass over it. Returns weight * (1 + excess * slope' y).
    """
    d, k, slots, keep = cov.d, row.n_gaps, row.gaps, 1.0 + weight
    slope, y, rest = row.spare, row.u, unexplained(cov.spread, row.seen.gg)
    for j in range(d):
        slope[j] = 0.0
    for j in range(k):
        slope[slots[j]] = row.slope[j]
    _widen_scatter(cov, row, slope, excess, weight)

    _solve_cells(cov, row, g, -1.0, cov.h, y)
    for j in range(d):
        y[j] /= -rest
    # Just after a listing the slope is only rounding, so nothing may be divided by its length.
    length = dot(slope, y, d)
    if excess * length < -1.0:
        excess = -1.0 / length
    stretched = weight * (1.0 + excess * length)
    along = 1.0 / (1.0 + stretched)
    _scale_and_add(1.0 / keep, cov.precision, d, -weight * excess / keep * along * cov.decay, y)
    for i in range(d - k):
        line = cov.precision[slots[k + i]]
        for j in range(i + 1):
            line[slots[k + j]] += weight / keep * cov.decay * cov.block_inverse[i, j]
    adopt_precision(cov)
    _solve_cells(cov, row, g, along * in_g, y, cov.h)
    _solve_cells(cov, row, row.v, along * in_v, y, row.u)
    return stretched
