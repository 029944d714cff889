"""The exact E-step for a row that lacks the cells M and has the cells O.

Let K = A_MM - A_MO inverse(A_OO) A_OM, which is the inverse of P_MM. Given Y and the observed
cells, the missing ones are normal, with mean v0 + slope * Y and covariance
Y * (K - rest * slope slope'), where rest is the spread that O leaves unexplained and
slope = (g_M - A_MO inverse(A_OO) g_O) / rest. So the row is learned as the complete row
v0 + slope / E[1/Y], after K + excess * slope slope' has been added to S, with
excess = E[Y] - 1/E[1/Y] - rest.

The work goes through the smaller of the blocks P_MM and A_OO, and costs its size times d^2. This
module has the first way, and `few_cells` the second.
"""

import numpy as np

from regauge._kernels.covariance import few_cells
from regauge._kernels.covariance.sigma import measure, unexplained
from regauge._kernels.covariance.store import (
    Covariance,
    adopt_precision,
    shrunk_variance,
    solve,
    symmetric,
)
from regauge._kernels.covariance.target import note_unseen
from regauge._kernels.covariance.update import freedom, rank_of_cells
from regauge._kernels.laws.posterior import Posterior
from regauge._kernels.native import lapack
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.sums import dot
from regauge._kernels.row import Row, Seen
from regauge.arrays import Floats


@kernel
def _is_mostly_gaps(cov: Covariance, row: Row) -> bool:
    return 2 * row.n_gaps > cov.d


@kernel
def _whiten_lines(cov: Covariance, row: Row) -> None:
    """Write inverse(L) P_M. to `lines`, with P as it is stored."""
    for i in range(row.n_gaps):
        gap, line = row.gaps[i], cov.lines[i]
        for j in range(gap):
            line[j] = cov.precision[gap, j]
        for j in range(gap, cov.d):
            line[j] = cov.precision[j, gap]
    lapack.solve_lower(cov.block_factor, row.n_gaps, cov.lines, cov.d)


@kernel
def _rank_without_gaps(cov: Covariance, row: Row) -> float:
    """inverse(A_OO) is P - P_.M K P_M., so that gives back a part of what the ridge has taken."""
    if cov.hollow == 0.0:
        return rank_of_cells(cov, cov.d - row.n_gaps, np.nan)
    _whiten_lines(cov, row)
    returned = 0.0
    for i in range(row.n_gaps):
        for j in range(cov.d):
            returned += cov.ridge[j] * cov.lines[i, j] ** 2
    return rank_of_cells(cov, cov.d - row.n_gaps, freedom(cov) - row.n_gaps + returned / cov.decay)


@kernel
def factor_gaps(cov: Covariance, row: Row) -> tuple[float, float]:
    """Write L, the factor of P_MM, to `block_factor` and K to `block_inverse`.

    Returns log|P_MM| and the rank of the other cells.
    """
    factor, inverse, gaps, k = cov.block_factor, cov.block_inverse, row.gaps, row.n_gaps
    scale = 1.0 / cov.decay
    for i in range(k):
        for j in range(i + 1):
            factor[i, j] = scale * symmetric(cov.precision, gaps[i], gaps[j])
    log_det = lapack.factor_and_invert(factor, inverse, k)
    return log_det, _rank_without_gaps(cov, row)


@kernel
def regress_gaps(
    cov: Covariance, row: Row, block: tuple[float, float], v: Floats, u: Floats
) -> Seen:
    """Given `factor_gaps`, and u = Pv with zeros in v's gaps, fill those and set the slope."""
    inverse, h, gaps, k = cov.block_inverse, cov.h, row.gaps, row.n_gaps
    slope, fill = row.slope, row.spare
    for i in range(k):
        h_i, u_i = h[gaps[i]], u[gaps[i]]
        slope_i, fill_i = inverse[i, i] * h_i, inverse[i, i] * u_i
        for j in range(i):
            slope_i += inverse[i, j] * h[gaps[j]]
            fill_i += inverse[i, j] * u[gaps[j]]
            slope[j] += inverse[i, j] * h_i
            fill[j] += inverse[i, j] * u_i
        slope[i], fill[i] = slope_i, fill_i
    signal = cov.signal
    for i in range(k):
        v[gaps[i]] = -fill[i]
        signal -= slope[i] * h[gaps[i]]
    for i in range(k):
        slope[i] /= unexplained(cov.spread, signal)
    whole, (log_det, rank) = measure(cov, v, u), block
    return Seen(cov.d - k, rank, cov.log_det + log_det, whole.vv, whole.vg, signal)


@kernel
def observe(cov: Covariance, g: Floats, row: Row) -> None:
    """Measure the row. Its gaps are filled by regression, and u = Pv is left beside it."""
    if _is_mostly_gaps(cov, row):
        row.seen = few_cells.regress(cov, g, row)
    elif row.n_gaps > 0:
        for i in range(row.n_gaps):
            row.v[row.gaps[i]] = 0.0
        solve(cov, row.v, row.u)
        row.seen = regress_gaps(cov, row, factor_gaps(cov, row), row.v, row.u)
    solve(cov, row.v, row.u)
    if row.n_gaps == 0:
        row.seen = measure(cov, row.v, row.u)


@kernel
def fill_gaps(cov: Covariance, g: Floats, row: Row) -> None:
    """Fill v's gaps by regression, and leave K's diagonal in `slope`. All cells may be gaps."""
    n = cov.d - row.n_gaps
    if n > 0:
        observe(cov, g, row)
    for at in range(row.n_gaps):
        i = row.gaps[at]
        if n == 0:
            row.v[i] = 0.0
        if _is_mostly_gaps(cov, row):
            whole = left = shrunk_variance(cov, i)
            for k in range(n):
                left -= cov.lines[k, i] * cov.lines[k, i]
            row.slope[at] = max(left, 1e-14 * whole)
        else:
            row.slope[at] = cov.block_inverse[at, at]


@kernel
def complete_row(
    cov: Covariance, row: Row, seen: Seen, post: Posterior, v: Floats, mean: Floats, weight: float
) -> tuple[float, float, float]:
    """Make v the row to learn, and add weight * (E[v] - v) to `mean`.

    Returns the excess, and the multiples of the slope that were added to `mean` and to v.
    """
    variation = post.mean - 1.0 / post.inverse
    to_mean, to_v = weight * variation, 1.0 / post.inverse - 1.0 - seen.vg
    for i in range(row.n_gaps):
        v[row.gaps[i]] += to_v * row.slope[i]
        mean[row.gaps[i]] += to_mean * row.slope[i]
    return variation - unexplained(cov.spread, seen.gg), to_mean, to_v


@kernel
def add_uncertainty(cov: Covariance, row: Row, excess: float, weight: float) -> None:
    """S += weight * (K + excess * slope slope' - ridge_M).

    K holds the ridge. Left in S, it would be shrunk again and again for an asset with many gaps.
    """
    scatter, gaps, slope, stored = cov.scatter, row.gaps, row.slope, weight / cov.decay
    for i in range(row.n_gaps):
        gap, before = gaps[i], scatter[gaps[i], gaps[i]]
        for j in range(i + 1):
            term = cov.block_inverse[i, j] + excess * slope[i] * slope[j]
            scatter[max(gap, gaps[j]), min(gap, gaps[j])] += stored * term
        scatter[gap, gap] -= weight * cov.ridge[gap]
        cov.s_diagonal[gap] += scatter[gap, gap] - before


@kernel
def _narrow_precision(cov: Covariance, row: Row, excess: float, weight: float) -> float:
    """Follow A += weight * (K + excess * slope slope') in P, by Woodbury. Spoils the slope.

    In the basis that whitens P_MM the new term is weight * (I + excess * t t'), t = L' slope.
    Returns its eigenvalue along t.
    """
    factor, lines, slope, along = cov.block_factor, cov.lines, row.slope, row.spare
    d, k, length = cov.d, row.n_gaps, 0.0
    _whiten_lines(cov, row)
    for j in range(d):
        along[j] = 0.0
    for i in range(k):
        line, t_i = lines[i], 0.0
        for j in range(i, k):
            t_i += factor[j, i] * slope[j]
        for j in range(d):
            along[j] += t_i * line[j]
        slope[i] = t_i
        length += t_i * t_i
    stretched = weight * max(1.0 + excess * length, 0.0)
    tilt = np.sqrt(stretched / (1.0 + stretched) * (1.0 + weight) / weight) - 1.0
    for i in range(k):
        line, share = lines[i], tilt * slope[i] / length if length > 0.0 else 0.0
        for j in range(d):
            line[j] += share * along[j]
    lapack.add_outer_products(1.0, cov.precision, d, -weight / (1.0 + weight) / cov.decay, lines, k)
    return stretched


@kernel
def learn_gaps(cov: Covariance, g: Floats, row: Row, odds: float, weight: float) -> None:
    """Add what is unknown of an observed row to g at `odds` to the past, and to S at `weight`.

    The row is then complete, and measured anew.
    """
    note_unseen(cov, row.gaps, row.n_gaps, odds)
    excess, to_g, to_v = complete_row(cov, row, row.seen, row.posterior, row.v, g, odds)
    if _is_mostly_gaps(cov, row):
        in_g = unexplained(cov.spread, row.seen.gg) + to_g
        stretched = few_cells.learn(cov, g, row, excess, weight, in_g, to_v)
    else:
        add_uncertainty(cov, row, excess, weight)
        stretched = _narrow_precision(cov, row, excess, weight)
        adopt_precision(cov)
        solve(cov, g, cov.h)
        solve(cov, row.v, row.u)
    for i in range(row.n_gaps):
        cov.ridge[row.gaps[i]] *= 1.0 + weight
    cov.log_det += (row.n_gaps - 1) * np.log1p(weight) + np.log1p(stretched)
    cov.signal = dot(g, cov.h, cov.d)
    row.n_gaps, row.seen = 0, measure(cov, row.v, row.u)
