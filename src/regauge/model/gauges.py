"""The size of a model in a gauge: the number by which Y is divided to get there."""

import math
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from regauge._kernels import codes
from regauge._kernels.laws import size_in_gauge
from regauge.errors import GaugeWarning, InputError
from regauge.settings import check_gauge

if TYPE_CHECKING:
    from regauge.model.mixture import Mixture

Gauge = str | Callable[["Mixture"], float]

_WHY = {
    "mean_y_one": "E[Y] does not safely exist",
    "a_eq_b": "the fit is on the boundary, where a or b is 0",
    "det_sigma_x": "X has no finite covariance",
}


def warn_of_fallback(gauge: str) -> None:
    warnings.warn(
        f"The geometric gauge, E[log Y] = 0, stands in for {gauge} where {_WHY[gauge]}.",
        GaugeWarning,
        stacklevel=4,
    )


def log_size(model: Mixture, gauge: Gauge, log_det_target: float | None = None) -> float:
    """log T, where the gauge is T = 1. det_sigma_x aims at |Cov(X)| unless a target is given."""
    check_gauge(gauge, model.family)
    if callable(gauge):
        return _log_custom_size(model, gauge)
    log_sigma = 0.0
    if gauge == "trace":
        log_sigma = math.log(np.trace(model.arrays.sigma) / model.d)
    elif gauge == "det_sigma_one":
        log_sigma = model.log_det / model.d
    elif gauge == "det_sigma_x" and log_det_target is not None:
        log_sigma = (model.log_det - log_det_target) / model.d
    elif gauge == "det_sigma_x":  # |Cov(X)| = E[Y]^d |Sigma| (1 + kappa)
        log_sigma = -math.log(model.mean_y) - math.log1p(model.kappa) / model.d
    law = model.mixing
    size, fell_back = size_in_gauge(codes.GAUGES.index(gauge), law.p, law.a, law.b, log_sigma)
    if fell_back:
        warn_of_fallback(gauge)
    return size


def _log_custom_size(model: Mixture, gauge: Callable[[Mixture], float]) -> float:
    size, doubled = gauge(model), gauge(model.rescaled(2.0))
    try:
        proportional = 0 < size < math.inf and math.isclose(doubled, 2 * size, rel_tol=1e-6)
    except TypeError, ValueError:
        proportional = False
    if not proportional:
        raise InputError(
            f"The gauge {getattr(gauge, '__name__', gauge)} gave {size!r}, and {doubled!r} with Y "
            "doubled. A gauge returns a positive number that is proportional to Y, such as "
            "model.mean_y, or 1 over a variance in sigma."
        )
    return math.log(size)
