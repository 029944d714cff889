"""The E-step of `gaps`, for a row with fewer cells than gaps.

With L the factor of A_OO and B = inverse(L) A_O., K is A - B'B, padded with zeros on O. So the
row's n cells cost O(n d^2), however many are missing.
"""

from regauge._kernels.covariance.sigma import unexplained
from regauge._kernels.covariance.store import Covariance, solve, symmetric
from regauge._kernels.covariance.update import flush_backlog
from regauge._kernels.native import lapack
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.sums import dot
from regauge._kernels.row import Row, Seen
from regauge.arrays import Floats


@kernel
def _list_cells(row: Row, d: int) -> None:
    """Write the slots of O to `row.gaps`, after those of M."""
    is_gap, at = row.spare, row.n_gaps
    for i in range(d):
        is_gap[i] = 0.0
    for i in range(row.n_gaps):
        is_gap[row.gaps[i]] = 1.0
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
    line[i] += cov.ridge[i]
    for j in range(d):
        line[j] *= cov.decay


@kernel
def regress(cov: Covariance, g: Floats, row: Row) -> Seen:
    """Fill v's gaps and set the slope. Leaves B in `panel`, and A_OO's inverse."""
    d, k, slots, panel = cov.d, row.n_gaps, row.gaps, cov.panel
    _list_cells(row, d)
    for i in range(d - k):
        slot = slots[k + i]
        _read_line(cov, slot, panel[i])
        panel[i, d], panel[i, d + 1] = row.v[slot], g[slot]  # to be whitened along with A_O.
        for j in range(i + 1):
            cov.block_factor[i, j] = panel[i, slots[k + j]]
    log_det = lapack.factor_and_invert(cov.block_factor, cov.block_inverse, d - k)
    lapack.solve_lower(cov.block_factor, d - k, panel, d + 2)
    for j in range(k):
        row.v[slots[j]], row.slope[j] = 0.0, g[slots[j]]
    vv = vg = gg = 0.0
    for i in range(d - k):
        line, v_i, g_i = panel[i], panel[i, d], panel[i, d + 1]
        vv, vg, gg = vv + v_i * v_i, vg + v_i * g_i, gg + g_i * g_i
        for j in range(k):
            row.v[slots[j]] += v_i * line[slots[j]]
            row.slope[j] -= g_i * line[slots[j]]
    for j in range(k):
        row.slope[j] /= unexplained(cov.spread, gg)
    return Seen(d - k, log_det, vv, vg, gg)


@kernel
def add_uncertainty(cov: Covariance, row: Row, excess: float, weight: float) -> float:
    """A += weight * (K + excess * slope slope') in S and in P, but not in the ridge of M.

    Without the slope, the new A is (1 + weight) A - weight B'B, and its inverse is
    (P + weight * inverse(A_OO)) / (1 + weight). Sherman-Morrison then adds the slope.
    Returns weight * (1 + excess * slope' P slope).
    """
    d, k, slots, keep = cov.d, row.n_gaps, row.gaps, 1.0 + weight
    flush_backlog(cov)
    lapack.add_outer_products(keep, cov.scatter, d, -weight / cov.decay, cov.panel, d - k)
    slope, pulled = row.spare, cov.panel[0]
    for j in range(len(slope)):
        slope[j] = 0.0
    for j in range(k):
        slope[slots[j]] = row.slope[j]
    for j in range(d):
        cov.panel[0, j] = slope[j]
    lapack.add_outer_products(1.0, cov.scatter, d, weight * excess / cov.decay, cov.panel, 1)

    solve(cov, slope, pulled)
    length = dot(slope, pulled, d)
    stretched = weight * max(1.0 + excess * length, 0.0)
    along = (weight - stretched) / (length * keep * (1.0 + stretched)) if length > 0.0 else 0.0
    lapack.add_outer_products(1.0 / keep, cov.precision, d, along * cov.decay, cov.panel, 1)
    for i in range(d - k):
        slot = slots[k + i]
        cov.scatter[slot, slot] += weight * cov.ridge[slot]  # A_OO as a whole has not changed
        for j in range(i + 1):
            cov.precision[slot, slots[k + j]] += weight / keep * cov.decay * cov.block_inverse[i, j]
    for i in range(d):
        cov.s_diagonal[i] = cov.scatter[i, i]
    return stretched
