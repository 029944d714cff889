"""S as a sum over a whole sample, for batch EM. The old P serves while the new S is summed.

Outside this package S travels as its lower triangle, row by row.
"""

import numpy as np

from regauge._kernels.covariance.store import Covariance
from regauge._kernels.native import lapack
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.sums import dot
from regauge.arrays import Floats


@kernel
def load_scatter(cov: Covariance, log_precisions: Floats, triangle: Floats) -> None:
    """Set a settled S, and the diag(P) from which `rebuild` takes the ridge."""
    cov.decay, cov.n_backlog, cov.ridge_share, at = 1.0, 0, 0.0, 0
    for i in range(cov.d):
        for j in range(i + 1):
            cov.scatter[i, j] = triangle[at + j]
        cov.s_diagonal[i], cov.p_diagonal[i] = triangle[at + i], np.exp(log_precisions[i])
        at += i + 1


@kernel
def solve_factors(cov: Covariance) -> None:
    """Prepare `hidden_by_factors`, for a P that has just been rebuilt."""
    for j in range(cov.n_factors):
        line = cov.basis[j]
        lapack.multiply(cov.precision, cov.d, cov.factors[j], line)
        scale = 1.0 / np.sqrt(1.0 - dot(line, cov.factors[j], cov.d))
        for i in range(cov.d):
            line[i] *= scale


@kernel
def hidden_by_factors(cov: Covariance, v: Floats) -> float:
    """What v'Pv would gain without the factors. A row of the sample has helped to make them."""
    hidden = 0.0
    for j in range(cov.n_factors):
        hidden += dot(cov.basis[j], v, cov.d) ** 2
    return hidden


@kernel
def clear_sum(cov: Covariance) -> None:
    for i in range(cov.d):
        for j in range(i + 1):
            cov.scatter[i, j] = 0.0


@kernel
def solve_rows(cov: Covariance, rows: Floats, n: int, out: Floats) -> None:
    """P times each of n rows, for a P that has just been rebuilt."""
    lapack.multiply_rows(cov.precision, cov.d, rows, n, out)


@kernel
def add_rows(cov: Covariance, rows: Floats, n: int) -> None:
    lapack.add_outer_products(1.0, cov.scatter, cov.d, 1.0, rows, n)


@kernel
def finish_sum(cov: Covariance, weight: float, mean: Floats, triangle: Floats) -> None:
    """triangle = sum / weight - mean mean'."""
    at = 0
    for i in range(cov.d):
        for j in range(i + 1):
            triangle[at + j] = cov.scatter[i, j] / weight - mean[i] * mean[j]
        at += i + 1
