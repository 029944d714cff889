"""Upkeep of the scatter matrix S and of P, the inverse of S + ridge.

S is the record: only positive terms are ever added to it. P is a working copy that follows it by
Sherman-Morrison at O(d^2) a row, and is rebuilt from S now and then, so rounding cannot pile up.
"""

import numpy as np

from regauge._kernels import lapack
from regauge._kernels.jit import kernel, reduction
from regauge._kernels.lanes import WIDTH, load, multiply_add, repeat, store, sum_of
from regauge._kernels.state import P_DIAGONAL, PENDING, RIDGE, S_DIAGONAL, G, H, State
from regauge.arrays import Floats

# An asset's variance over its variance given the others. At the first, four digits are left.
_SINGULAR_ABOVE, _FRAGILE_ABOVE = 1e12, 1e6


@reduction
def dot(left: Floats, right: Floats, n: int) -> float:
    result = 0.0
    for i in range(n):
        result += left[i] * right[i]
    return result


@reduction
def total(values: Floats, n: int) -> float:
    result = 0.0
    for i in range(n):
        result += values[i]
    return result


@kernel
def multiply(state: State, source: Floats, target: Floats) -> None:
    """target[0] = P source[0]. The same pass over P applies its pending rank-one update."""
    s, precision, vectors = state.scalars[0], state.precision, state.vectors
    for i in range(0, s.d, WIDTH):
        z0, z1 = repeat(-vectors[PENDING, i]), repeat(-vectors[PENDING, i + 1])
        z2, z3 = repeat(-vectors[PENDING, i + 2]), repeat(-vectors[PENDING, i + 3])
        x0, x1 = repeat(source[0, i]), repeat(source[0, i + 1])
        x2, x3 = repeat(source[0, i + 2]), repeat(source[0, i + 3])
        sum0 = sum1 = sum2 = sum3 = repeat(0.0)
        for j in range(0, i + WIDTH, WIDTH):
            z, x, above = load(vectors, PENDING, j), load(source, 0, j), load(target, 0, j)
            p = multiply_add(z0, z, load(precision, i, j))
            store(precision, i, j, p)
            sum0, above = multiply_add(p, x, sum0), multiply_add(p, x0, above)
            p = multiply_add(z1, z, load(precision, i + 1, j))
            store(precision, i + 1, j, p)
            sum1, above = multiply_add(p, x, sum1), multiply_add(p, x1, above)
            p = multiply_add(z2, z, load(precision, i + 2, j))
            store(precision, i + 2, j, p)
            sum2, above = multiply_add(p, x, sum2), multiply_add(p, x2, above)
            p = multiply_add(z3, z, load(precision, i + 3, j))
            store(precision, i + 3, j, p)
            sum3, above = multiply_add(p, x, sum3), multiply_add(p, x3, above)
            store(target, 0, j, above)
        # The diagonal block is stored whole, so what the loop left at j = i is not wanted.
        target[0, i], target[0, i + 1] = sum_of(sum0), sum_of(sum1)
        target[0, i + 2], target[0, i + 3] = sum_of(sum2), sum_of(sum3)
    result, pending, factor = target[0], vectors[PENDING], 1.0 / s.decay
    for i in range(s.d):
        result[i] *= factor
        pending[i] = 0.0


@kernel
def symmetric(matrix: Floats, i: int, j: int) -> float:
    return float(matrix[max(i, j), min(i, j)])


@kernel
def adopt_precision(state: State) -> None:
    """Complete what LAPACK wrote to P's lower triangle, and bring h and G in line with it."""
    s, precision, vectors = state.scalars[0], state.precision, state.vectors
    for i in range(s.d):
        vectors[P_DIAGONAL, i] = precision[i, i]
        vectors[PENDING, i] = 0.0
        for j in range(i - i % WIDTH, i):
            precision[j, i] = precision[i, j]
    multiply(state, vectors[G:], vectors[H:])
    s.signal = dot(vectors[G], vectors[H], s.d)


@kernel
def flush_backlog(state: State) -> None:
    s = state.scalars[0]
    lapack.add_outer_products(state.scatter, s.d, 1.0, state.backlog, s.n_backlog)
    s.n_backlog = 0


@kernel
def settle(state: State) -> None:
    """Make the stored S, ridge and diagonals the true ones. P is invalid until `invert`."""
    s, vectors = state.scalars[0], state.vectors
    flush_backlog(state)
    decay = s.decay
    for i in range(s.d):
        row = state.scatter[i]
        for j in range(i + 1):
            row[j] *= decay
        vectors[S_DIAGONAL, i] = row[i]
        vectors[RIDGE, i] *= decay
        vectors[P_DIAGONAL, i] /= decay
    s.decay = 1.0


@kernel
def _try_to_invert(state: State) -> float:
    """Return the largest ratio of an asset's variance to its variance given the others."""
    s, precision = state.scalars[0], state.precision
    for i in range(s.d):
        source, target = state.scatter[i], precision[i]
        for j in range(i + 1):
            target[j] = source[j]
        target[i] += state.vectors[RIDGE, i]
    s.log_det = lapack.cholesky(precision, s.d)
    if not np.isfinite(s.log_det):
        return np.inf
    lapack.invert_from_factor(precision, s.d)
    ratio = 0.0
    for i in range(s.d):
        ratio = max(ratio, precision[i, i] * state.scatter[i, i])
    return ratio


@kernel
def invert(state: State) -> None:
    """Rebuild P, log|A|, h and G from a settled S and ridge.

    If A is singular, that is flagged, and the ridge is raised until the row can be finished.
    """
    s, ratio = state.scalars[0], _try_to_invert(state)
    s.singular, s.fragile = ratio > _SINGULAR_ABOVE, ratio > _FRAGILE_ABOVE
    rescue = 1e-10
    while ratio > _SINGULAR_ABOVE and rescue < 1e3:
        for i in range(s.d):
            state.vectors[RIDGE, i] += rescue * state.scatter[i, i]
        ratio, rescue = _try_to_invert(state), rescue * 1e3
    adopt_precision(state)
