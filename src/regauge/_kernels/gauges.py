"""The built-in gauges. Each is a scale T of the model, proportional to Y; the gauge is T = 1."""

import numpy as np

from regauge._kernels import codes, gig
from regauge._kernels.jit import kernel
from regauge._kernels.mixing import Law

MEAN_MARGIN = 0.1
"""An inverse gamma's mean is trusted when its shape exceeds 1 by this much."""


@kernel
def has_safe_mean(law: Law) -> bool:
    return law.a > 0.0 or -law.p > 1.0 + MEAN_MARGIN


@kernel
def log_size(gauge: int, law: Law, log_sigma: float) -> tuple[float, bool]:
    """log T, and whether the geometric gauge stood in for one that does not exist.

    `log_sigma` serves the gauges on Sigma: the log of its size, per asset, over the target size.
    """
    if gauge == codes.MEAN_Y_ONE and has_safe_mean(law):
        return np.log(law.mean), False
    if gauge == codes.A_EQ_B and law.a > 0.0 and law.b > 0.0:
        return 0.5 * np.log(law.b / law.a), False
    if gauge == codes.MEDIAN:
        return gig.log_median(law.p, law.a, law.b), False
    if gauge >= codes.DET_SIGMA_ONE and np.isfinite(log_sigma):
        return -log_sigma, False
    return gig.moments(law.p, law.a, law.b).log, gauge != codes.GEOMETRIC
