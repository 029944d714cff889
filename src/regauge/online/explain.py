"""Which assets make a row unusual, from the precision matrix that the tracker holds."""

import math
from typing import Any

import numpy as np
from scipy.linalg.blas import dsymv
from scipy.linalg.lapack import dposv

from regauge._kernels.jit import interpreted
from regauge._kernels.m_step import unexplained
from regauge._kernels.state import P_DIAGONAL, PENDING, SCALE, G, H, M, State
from regauge._kernels.threads import one_blas_thread
from regauge.arrays import Floats
from regauge.model.mixing import GIG
from regauge.model.states import scalars_of, slots_of


def standouts(state: State, row: Floats) -> tuple[Any, Floats, Floats]:
    """The row's columns, worst first; each one's mean given the others; and its gap from that.

    Y is held at its geometric mean, so the gap is in standard deviations of an ordinary day.
    """
    s, slots, vectors = scalars_of(state), slots_of(state), state.vectors
    missing, law = np.isnan(row), GIG(s["p"], s["a"], s["b"])
    columns = ((slots >= 0) & ~missing).nonzero()[0]
    seen, value, y = slots[columns], row[columns], math.exp(law.mean_log)
    unit = vectors[SCALE, seen]
    residual = np.zeros(len(state.precision))
    residual[seen] = (value - vectors[M, seen]) / unit - (y - 1) / s["spread"] * vectors[G, seen]
    with one_blas_thread:
        pull, precision = _pull(state, s, residual, slots[(slots >= 0) & missing])
    pull, precision = pull[seen], precision[seen]
    z = pull / np.sqrt(precision * (y * s["inflation"]))
    order = np.argsort(-np.abs(z), kind="stable")
    return columns[order], (value - unit * pull / precision)[order], z[order]


def _pull(state: State, s: dict[str, Any], residual: Floats, gaps: Any) -> tuple[Floats, Floats]:
    """K residual and diag(K), for K the inverse of Sigma / inflation without the `gaps`."""
    stored, scale = state.precision, 1 / s["decay"]
    # With no gaps, K = scale * stored + up up' - down down'.
    up = state.vectors[H] / math.sqrt(interpreted(unexplained)(s["spread"], s["signal"]))
    down = state.vectors[PENDING] * math.sqrt(scale)
    pull = dsymv(scale, stored.T, residual) + (up @ residual) * up - (down @ residual) * down
    diagonal = scale * state.vectors[P_DIAGONAL] + up * up
    if len(gaps):
        below = gaps[:, None] >= np.arange(len(stored))
        rows = scale * np.where(below, stored[gaps], stored[:, gaps].T)
        rows += np.outer(up[gaps], up) - np.outer(down[gaps], down)
        slopes = dposv(rows[:, gaps], rows)[1]
        pull -= pull[gaps] @ slopes
        diagonal -= (rows * slopes).sum(axis=0)
    return pull, diagonal
