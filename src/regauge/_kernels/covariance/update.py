"""Learning a complete row at O(d^2), and rebuilding P from S at O(d^3)."""

import numpy as np

from regauge._kernels.covariance.store import (
    BACKLOG,
    Covariance,
    adopt_precision,
    solve,
    symmetric,
)
from regauge._kernels.native import lapack
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.sums import dot
from regauge._kernels.row import Row
from regauge.arrays import Floats

# Levels of collinearity: an asset's variance over its variance given the others.
SINGULAR = 1e12  # four digits are left
COLLINEAR = 1e9  # batch EM would fit the rounding
FRAGILE = 1e6  # one row may make it singular

_LARGEST_GAIN = 1e3  # an update that shrinks P by more along a row has cost too many digits


@kernel
def flush_backlog(cov: Covariance) -> None:
    lapack.add_outer_products(1.0, cov.scatter, cov.d, 1.0, cov.backlog, cov.n_backlog)
    cov.n_backlog = 0


@kernel
def add_row(
    cov: Covariance, g: Floats, row: Row, w: float, to_g: float, f: float, keep: float
) -> bool:
    """A <- keep * (A + f vv'), after g <- (1 - w) g + to_g * v. Needs u = Pv.

    Returns whether P has lost so many digits that it must be rebuilt.
    """
    d, v, u, h = cov.d, row.v, row.u, cov.h
    gain = 1.0 + f * max(row.seen.vv, 0.0)
    to_s, to_p = np.sqrt(f / cov.decay), np.sqrt(f * cov.decay / gain)
    from_h, from_u = (1.0 - w) / keep, (to_g - (1.0 - w) * f * row.seen.vg) / (gain * keep)
    waiting, s_diagonal = cov.backlog[cov.n_backlog], cov.s_diagonal
    pending, p_diagonal, unseen = cov.pending, cov.p_diagonal, cov.unseen
    for i in range(d):
        waiting[i] = to_s * v[i]
        s_diagonal[i] += waiting[i] * waiting[i]
        unseen[i] *= 1.0 - w
    for i in range(d):
        h[i] = from_h * h[i] + from_u * u[i]
        pending[i] = to_p * u[i]
        p_diagonal[i] -= pending[i] * pending[i]
    cov.signal = dot(g, h, d)
    cov.log_det += d * np.log(keep) + np.log(gain)
    cov.decay *= keep
    cov.n_backlog += 1
    if cov.n_backlog == BACKLOG:
        flush_backlog(cov)
    return bool(gain > _LARGEST_GAIN)


@kernel
def scale_skew(cov: Covariance, g: Floats, factor: float) -> None:
    for i in range(cov.d):
        g[i] *= factor
        cov.h[i] *= factor
    cov.signal *= factor * factor


@kernel
def log_ridge_left(cov: Covariance) -> float:
    """The log of the factor by which the ridge has decayed since S was settled."""
    return float(np.log(cov.decay))


@kernel
def ridge_share_now(cov: Covariance) -> float:
    return cov.ridge_share * cov.decay


@kernel
def settle(cov: Covariance) -> None:
    """Catch up on all that was put off in S. P is invalid until `rebuild`."""
    flush_backlog(cov)
    decay = cov.decay
    for i in range(cov.d):
        line = cov.scatter[i]
        for j in range(i + 1):
            line[j] *= decay
        cov.s_diagonal[i] = line[i]
        cov.ridge[i] *= decay
        cov.p_diagonal[i] /= decay
    cov.ridge_share *= decay
    cov.decay = 1.0


@kernel
def _invert(cov: Covariance) -> float:
    """Returns the largest ratio of an asset's variance to its variance given the others."""
    d, precision = cov.d, cov.precision
    for i in range(d):
        source, target = cov.scatter[i], precision[i]
        for j in range(i + 1):
            target[j] = source[j]
        target[i] += cov.ridge[i]
    if cov.n_factors > 0:
        lapack.add_outer_products(1.0, precision, d, 1.0, cov.factors, cov.n_factors)
    cov.log_det = lapack.cholesky(precision, d)
    if not np.isfinite(cov.log_det):
        return np.inf
    lapack.invert_from_factor(precision, d)
    ratio = 0.0
    for i in range(d):
        ratio = max(ratio, precision[i, i] * cov.scatter[i, i])
    return ratio


@kernel
def rebuild(cov: Covariance, g: Floats) -> None:
    """Rebuild P, h and the signal, from a settled S with a renewed target.

    If A is singular, that is flagged, and the ridge is raised until the row can be finished.
    """
    ratio, rescue = _invert(cov), 1e-10
    cov.collinearity, cov.singular = ratio, ratio > SINGULAR
    while ratio > SINGULAR and rescue < 1e3:
        for i in range(cov.d):
            cov.ridge[i] += rescue * cov.s_diagonal[i]
        ratio, rescue = _invert(cov), rescue * 1e3
    adopt_precision(cov)
    solve(cov, g, cov.h)
    cov.signal = dot(g, cov.h, cov.d)


@kernel
def freedom(cov: Covariance) -> float:
    """tr(P (S + F'F)): the dimensions that the ridge leaves to the data."""
    return cov.d - dot(cov.ridge, cov.p_diagonal, cov.d)


@kernel
def rank_of_cells(cov: Covariance, n: int, free: float) -> float:
    """Of n cells that have this `freedom`. A twin's gap costs no dimension, so it is exact."""
    lost = n - (cov.d - cov.hollow) * free / freedom(cov) if cov.hollow > 0.0 else 0.0
    return max((n - min(max(lost, 0.0), cov.hollow)) * (1.0 - cov.thin), 1.0)


@kernel
def move_cell(cov: Covariance, row: Row, i: int, step: float) -> None:
    """Add to v_i, and keep u = Pv."""
    u, share = row.u, step / cov.decay
    row.v[i] += step
    for j in range(cov.d):
        u[j] += share * symmetric(cov.precision, j, i)
