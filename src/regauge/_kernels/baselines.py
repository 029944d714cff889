"""The textbook EWMA covariance forecasts that a backtest holds the tracker against."""

import numpy as np

from regauge._kernels.native import lapack
from regauge._kernels.native.jit import entry, kernel
from regauge.arrays import Floats, Marks

VARIANCE, MASS, Z, INDEX = range(4)
"""The rows of `vectors`."""


@kernel
def _score(
    row: Floats, scored: Marks, shrink: float, vectors: Floats, matrices: Floats, out: Floats
) -> None:
    products, factor, z = matrices[0], matrices[1], matrices[2]
    index, scale, n, log_det = vectors[INDEX], vectors[Z], 0, 0.0
    for j in range(len(row)):
        if scored[j]:
            variance = vectors[VARIANCE, j] / vectors[MASS, j]
            index[n], z[n, 0] = j, row[j] / np.sqrt(variance)
            scale[n] = np.sqrt((1.0 - shrink) / products[j, j]) if products[j, j] > 0.0 else 0.0
            for i in range(n):
                factor[n, i] = products[j, int(index[i])] * scale[n] * scale[i]
            factor[n, n] = 1.0
            n, log_det = n + 1, log_det + np.log(variance)
    if n > 0:
        out[0], out[1], out[2] = n, log_det + lapack.cholesky(factor, n), 0.0
        lapack.solve_lower(factor, n, z, 1)
        for i in range(n):
            out[2] += z[i, 0] * z[i, 0]


@entry
def ewma_forms(
    rows: Floats,
    scored: Marks,
    fast: float,
    slow: float,
    shrink: float,
    clip: float,
    vectors: Floats,
    matrices: Floats,
    out: Floats,
) -> None:
    """For each row's `scored` cells: their number, log|Sigma| and x' Sigma^-1 x, a step ahead.

    Variances are an EWMA of x^2 with weight `fast`. Correlations come from an EWMA with weight
    `slow`, of the standardised returns cut at `clip` or, if that is inf, of the returns themselves,
    and are shrunk toward I. `vectors` is 4 by d and `matrices` 3 by d by d, both zero at the start.
    """
    variance, mass, z, products = vectors[VARIANCE], vectors[MASS], vectors[Z], matrices[0]
    for t in range(len(rows)):
        row = rows[t]
        _score(row, scored[t], shrink, vectors, matrices, out[t])
        for j in range(len(row)):
            z[j] = 0.0
            if row[j] == row[j]:
                if clip == np.inf:
                    z[j] = row[j]
                elif variance[j] > 0.0:
                    z[j] = min(max(row[j] * np.sqrt(mass[j] / variance[j]), -clip), clip)
                variance[j] += fast * (row[j] * row[j] - variance[j])
                mass[j] += fast * (1.0 - mass[j])
        for j in range(len(row)):
            line, own = products[j], slow * z[j]
            for i in range(j + 1):
                line[i] = (1.0 - slow) * line[i] + own * z[i]
