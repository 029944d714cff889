"""The built-in gauges. Each is a size T of the model, proportional to Y; the gauge is T = 1."""

from typing import NamedTuple

import numpy as np

from regauge._kernels.laws import gig
from regauge._kernels.laws.families import Law
from regauge._kernels.native.jit import kernel
from regauge._kernels.tuning import MEAN_MARGIN
from regauge.words import GAUGES, GAUGES_ON_Y

MEAN_Y_ONE = GAUGES.index("mean_y_one")
GEOMETRIC = GAUGES.index("geometric")
MEDIAN = GAUGES.index("median")
A_EQ_B = GAUGES.index("a_eq_b")
DET_SIGMA_ONE = GAUGES.index("det_sigma_one")
DET_SIGMA_X = GAUGES.index("det_sigma_x")
TRACE = GAUGES.index("trace")

FIRST_ON_SIGMA = len(GAUGES_ON_Y)


class SigmaSizes(NamedTuple):
    """What a gauge on Sigma may read. Sigma is proportional to 1/Y."""

    log_det: float  # log|Sigma| / d
    log_det_target: float  # what det_sigma_x keeps that at
    log_trace: float  # log(tr Sigma / d)


UNREAD = SigmaSizes(np.nan, np.nan, np.nan)
"""What a gauge on Y gets, which spares the work."""


@kernel
def has_safe_mean(law: Law) -> bool:
    return law.a > 0.0 or -law.p > 1.0 + MEAN_MARGIN


@kernel
def _log_size(gauge: int, law: Law, sigma: SigmaSizes) -> float:
    """log T. NaN or infinite if this model has none."""
    size = np.nan
    if gauge == MEAN_Y_ONE and has_safe_mean(law):
        size = np.log(law.mean)
    elif gauge == MEDIAN:
        size = gig.log_median(law.p, law.a, law.b)
    elif gauge == A_EQ_B:
        size = 0.5 * np.log(law.b / law.a) if law.a > 0.0 and law.b > 0.0 else np.nan
    elif gauge == DET_SIGMA_ONE:
        size = -sigma.log_det
    elif gauge == DET_SIGMA_X:
        size = sigma.log_det_target - sigma.log_det
    elif gauge == TRACE:
        size = -sigma.log_trace
    return float(size)


@kernel
def log_size(gauge: int, law: Law, sigma: SigmaSizes) -> tuple[float, bool]:
    """log T, and whether the geometric gauge, which always exists, has stood in."""
    size = _log_size(gauge, law, sigma)
    if np.isfinite(size):
        return size, False
    return gig.moments(law.p, law.a, law.b).log, gauge != GEOMETRIC
