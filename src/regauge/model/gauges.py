"""The size of a model in a gauge: the number by which Y is divided to get there."""

import math
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from regauge._kernels.laws.entries import size_in_gauge
from regauge._kernels.laws.gauges import UNREAD, SigmaSizes
from regauge.errors import GaugeWarning, InputError
from regauge.model.mixing import GIG
from regauge.settings import check_gauge
from regauge.words import GAUGES, GAUGES_ON_SIGMA

type Gauge = str | Callable[[Any], float]
"""A name, or a function of a `Mixture`."""

_WHERE = {
    "mean_y_one": "E[Y] does not safely exist",
    "a_eq_b": "the fit is on the boundary, where a or b is 0",
    "det_sigma_x": "X has no finite covariance",
}


def warn_of_fallback(gauge: str) -> None:
    where = _WHERE.get(gauge, "that does not exist")
    warnings.warn(
        f"The geometric gauge, E[log Y] = 0, stands in for {gauge} where {where}.",
        GaugeWarning,
        skip_file_prefixes=(str(Path(__file__).parents[1]),),
    )


def _log_size(law: GIG, gauge: str, sigma: SigmaSizes) -> tuple[float, bool]:
    return size_in_gauge(GAUGES.index(gauge), law.p, law.a, law.b, np.array(sigma))


def log_size_on_y(law: GIG, gauge: str) -> float:
    """log T for a gauge that reads only Y, or silently the geometric one's if it has none."""
    return _log_size(law, gauge, UNREAD)[0]


def log_size(model: Any, gauge: Gauge, log_det_target: float | None = None) -> float:
    """log T of a Mixture, where the gauge is T = 1.

    det_sigma_x aims at |Cov(X)|, which is E[Y]^d |Sigma| (1 + kappa), unless a target is given.
    """
    check_gauge(gauge, model.family)
    if callable(gauge):
        return _log_custom_size(model, gauge)
    sigma, d = UNREAD, model.d
    if gauge in GAUGES_ON_SIGMA:
        if log_det_target is None:
            log_det_target = model.log_det + d * math.log(model.mean_y) + math.log1p(model.kappa)
        log_trace = math.log(np.trace(model.arrays.sigma) / d)
        sigma = SigmaSizes(model.log_det / d, log_det_target / d, log_trace)
    size, fell_back = _log_size(model.mixing, gauge, sigma)
    if fell_back:
        warn_of_fallback(gauge)
    return size


def _log_custom_size(model: Any, gauge: Callable[[Any], float]) -> float:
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
