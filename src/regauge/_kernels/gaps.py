"""The exact E-step for a row with k missing cells, M, at O(k d^2).

With K the inverse of P_MM, the missing cells given Y and the rest are normal, with mean
v0 + slope * Y and covariance Y * (K - rest * slope slope'), where rest = c - G over the observed
cells and slope = K h_M / rest. So the row is learned as the complete row v0 + slope / E[1/Y],
after K + excess * slope slope' has been added to S, with excess = E[Y] - 1/E[1/Y] - rest.

`panels` holds the factor L of P_MM, then K, then inverse(L) P_M.
"""

import numpy as np

from regauge._kernels import lapack
from regauge._kernels.e_step import Posterior, Seen, measure
from regauge._kernels.jit import kernel
from regauge._kernels.m_step import unexplained
from regauge._kernels.matrix import adopt_precision, symmetric
from regauge._kernels.state import RIDGE, S_DIAGONAL, SCRATCH, SLOPE, G, H, State
from regauge.arrays import Floats


@kernel
def factor_gaps(state: State, k: int) -> float:
    """Fill in L and K. Return log|P_MM|."""
    factor, inverse, gaps = state.panels[0], state.panels[1], state.gaps
    scale = 1.0 / state.scalars[0].decay
    for i in range(k):
        for j in range(i + 1):
            factor[i, j] = scale * symmetric(state.precision, gaps[i], gaps[j])
    log_det = lapack.cholesky(factor, k)
    for i in range(k):
        for j in range(i + 1):
            inverse[i, j] = factor[i, j]
    lapack.invert_from_factor(inverse, k)
    return log_det


@kernel
def regress_gaps(state: State, k: int, log_det: float, v: Floats, u: Floats) -> Seen:
    """Given u = Pv with zeros in v's gaps, fill those by regression in A, and set SLOPE."""
    s, inverse, gaps, h = state.scalars[0], state.panels[1], state.gaps, state.vectors[H]
    slope, fill = state.work[SLOPE], state.work[SCRATCH]
    for i in range(k):
        h_i, u_i = h[gaps[i]], u[gaps[i]]
        slope_i, fill_i = inverse[i, i] * h_i, inverse[i, i] * u_i
        for j in range(i):
            slope_i += inverse[i, j] * h[gaps[j]]
            fill_i += inverse[i, j] * u[gaps[j]]
            slope[j] += inverse[i, j] * h_i
            fill[j] += inverse[i, j] * u_i
        slope[i], fill[i] = slope_i, fill_i
    signal = s.signal
    for i in range(k):
        v[gaps[i]] = -fill[i]
        signal -= slope[i] * h[gaps[i]]
    for i in range(k):
        slope[i] /= unexplained(s.spread, signal)
    whole = measure(state, v, u)
    return Seen(s.d - k, s.log_det + log_det, whole.vv, whole.vg, signal)


@kernel
def complete_row(
    state: State, k: int, seen: Seen, post: Posterior, v: Floats, mean: Floats, weight: float
) -> float:
    """Make v the row to learn, add weight * (E[v] - v) to `mean`, and return the excess."""
    variation = post.mean - 1.0 / post.inverse
    for i in range(k):
        slope = state.work[SLOPE, i]
        v[state.gaps[i]] += slope * (1.0 / post.inverse - 1.0 - seen.vg)
        mean[state.gaps[i]] += weight * slope * variation
    return variation - unexplained(state.scalars[0].spread, seen.gg)


@kernel
def add_uncertainty(state: State, k: int, excess: float, weight: float) -> None:
    """scatter += weight * (K + excess * slope slope' - ridge_M).

    K holds the ridge. Left in S, it would be shrunk again and again for an asset with many gaps.
    """
    s, gaps, slope = state.scalars[0], state.gaps, state.work[SLOPE]
    for i in range(k):
        for j in range(i + 1):
            term = state.panels[1, i, j] + excess * slope[i] * slope[j]
            state.scatter[max(gaps[i], gaps[j]), min(gaps[i], gaps[j])] += weight * term
        state.scatter[gaps[i], gaps[i]] -= weight * s.decay * state.vectors[RIDGE, gaps[i]]


@kernel
def _narrow_precision(state: State, k: int, excess: float, weight: float) -> None:
    """Follow A += weight * (K + excess * slope slope') in P and log|A|, by Woodbury.

    In the basis that whitens P_MM the new term is weight * (I + excess * t t'), t = L' slope.
    """
    s, factor, rows = state.scalars[0], state.panels[0], state.panels[2]
    slope, along = state.work[SLOPE], state.work[SCRATCH]
    d, length = s.d, 0.0
    for j in range(d):
        along[j] = 0.0
    for i in range(k):
        gap, row, slope_i, t_i = state.gaps[i], rows[i], slope[i], 0.0
        for j in range(gap):
            row[j] = state.precision[gap, j]
        for j in range(gap, d):
            row[j] = state.precision[j, gap]
        for j in range(d):
            along[j] += slope_i * row[j]
        for j in range(i, k):
            t_i += factor[j, i] * slope[j]
        slope[i] = t_i
        length += t_i * t_i
    lapack.solve_lower(factor, k, rows, d)
    stretched = weight * max(1.0 + excess * length, 0.0)
    tilt = np.sqrt(stretched / (1.0 + stretched) * (1.0 + weight) / weight) - 1.0
    for i in range(k):
        row, share = rows[i], tilt * slope[i] / length if length > 0.0 else 0.0
        for j in range(d):
            row[j] += share * along[j]
    lapack.add_outer_products(state.precision, d, -weight / (1.0 + weight) / s.decay, rows, k)
    s.log_det += (k - 1) * np.log1p(weight) + np.log1p(stretched)


@kernel
def learn_gaps(state: State, k: int, seen: Seen, post: Posterior, v: Floats, odds: float) -> None:
    """Add what is unknown of a row to eta, at `odds` to the past, and make v complete."""
    s, vectors = state.scalars[0], state.vectors
    excess = complete_row(state, k, seen, post, v, vectors[G], odds)
    weight = odds * np.exp(-s.offset)
    for i in range(k):
        vectors[S_DIAGONAL, state.gaps[i]] -= state.scatter[state.gaps[i], state.gaps[i]]
    add_uncertainty(state, k, excess, weight / s.decay)
    for i in range(k):
        vectors[S_DIAGONAL, state.gaps[i]] += state.scatter[state.gaps[i], state.gaps[i]]
        vectors[RIDGE, state.gaps[i]] *= 1.0 + weight
    _narrow_precision(state, k, excess, weight)
    adopt_precision(state)
