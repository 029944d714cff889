"""Which assets make a row unusual."""

import math
from typing import Any

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotri, dpotrs

from regauge._kernels.jit import Floats
from regauge._kernels.state import State
from regauge._kernels.threads import one_blas_thread
from regauge.model.states import live_columns, model_of


def standouts(state: State, row: Floats) -> tuple[Any, Floats, Floats]:
    """The row's columns, worst first; each one's mean given the others; and its gap from that.

    Y is held at its geometric mean, so the gap is in standard deviations of an ordinary day.
    """
    columns = live_columns(state)
    seen = np.flatnonzero(~np.isnan(row[columns]))
    columns, value = columns[seen], row[columns[seen]]
    if not len(seen):
        return columns, value, value
    with one_blas_thread:
        model = model_of(state, None)
        (mu, gamma, sigma), y = model.arrays, math.exp(model.mixing.mean_log)
        factor = dpotrf(y * sigma[seen][:, seen])[0]
        pull = dpotrs(factor, value - (mu + y * gamma)[seen])[0]
        precision = dpotri(factor)[0].diagonal()
    z = pull / np.sqrt(precision)
    order = np.argsort(-np.abs(z), kind="stable")
    return columns[order], (value - pull / precision)[order], z[order]
