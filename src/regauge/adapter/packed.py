"""eta in the working gauge as one vector, which the kernels unpack and batch EM extrapolates."""

import numpy as np

from regauge._kernels.start import HEAD
from regauge.arrays import Floats


def pack(c: float, log_y: float, m: Floats, g: Floats, scatter: Floats) -> Floats:
    """diag(P), and so the ridge, starts from the guess that S is diagonal."""
    lower = scatter[np.tri(len(m), dtype=bool)]
    return np.concatenate([np.log([c, log_y]), m, g, -np.log(scatter.diagonal()), lower])


def lengths(d: int) -> tuple[int, int]:
    """The entries before S's triangle, and those in it."""
    return HEAD + 3 * d, d * (d + 1) // 2


def log_precisions(packed: Floats, d: int) -> Floats:
    """A view of log diag(P)."""
    return packed[HEAD + 2 * d : HEAD + 3 * d]


def in_units(packed: Floats, origin: Floats, unit: Floats) -> Floats:
    """After X -> origin + unit * X."""
    d = len(unit)
    head, m, g, logs, lower = np.split(packed, HEAD + d * np.arange(4))
    units = np.outer(unit, unit)[np.tri(d, dtype=bool)]
    return np.concatenate(
        [head, origin + unit * m, unit * g, logs - 2 * np.log(unit), units * lower]
    )
