"""The batch fits of the panel that Phases B and C read, and the gauges that they are shown in."""

import math
import warnings
from functools import partial
from typing import Any

import pandas as pd

from regauge.arrays import Floats
from regauge.batch.fit import Fit, fit_batch
from regauge.errors import GaugeWarning
from regauge.gauge_study.panel import AS_IS
from regauge.gauge_study.plan import Plan, table_of
from regauge.model.mixture import Mixture
from regauge.settings import has_gauge

FAMILY_SIZES = (5, 10, 25, 50)
NESTED_SIZES = (1, *FAMILY_SIZES, 100)
DISPLAY_GAUGES = ("mean_y_one", "geometric", "median", "a_eq_b", "det_sigma_one", "trace")

FIXED_ALPHA_MIN = 0.5
"""Low enough to leave the shape of most fits free."""

_VARIANTS: dict[str, tuple[dict[str, Any], tuple[float, ...]]] = {
    "nig": ({}, (*NESTED_SIZES, 200, math.inf)),
    "gh": ({"family": "gh"}, (1, *FAMILY_SIZES)),
    "ninvg": ({"family": "ninvg"}, FAMILY_SIZES),
    "vg": ({"family": "vg", "alpha_min": FIXED_ALPHA_MIN}, NESTED_SIZES),
    "vg_density": ({"family": "vg", "alpha_min": "density"}, NESTED_SIZES),
}

Fits = dict[tuple[str, int], Fit]


def fit(rows: Floats, shrinkage: float | str, **settings: Any) -> Fit:
    return fit_batch(rows, gauge="geometric", shrinkage=shrinkage, **AS_IS, **settings)


def fit_panel(plan: Plan) -> Fits:
    """By family and number of assets."""
    jobs = {
        (name, d): partial(fit, plan.first(d), plan.shrinkage, **settings)
        for name, (settings, sizes) in _VARIANTS.items()
        for d in plan.sizes(sizes)
    }
    return plan.run("phases B and C", jobs)


def fits_table(fits: Fits) -> pd.DataFrame:
    rows = {
        key: {
            "log_likelihood": each.log_likelihood,
            "cv2": each.model.cv2,
            "kappa_lev": each.model.kappa_lev,
            "p": each.model.mixing.p,
            "ended": each.reason,
        }
        for key, each in fits.items()
    }
    return table_of(rows, "family", "d")


def cv2_of(result: Fit) -> float:
    """A fit that did not converge is no evidence."""
    return result.model.cv2 if result.converged else math.nan


def shown(model: Mixture, gauge: str) -> Mixture | None:
    """The model in a gauge, or None where that does not exist and another would stand in."""
    if not has_gauge(model.family, gauge):
        return None
    try:
        with warnings.catch_warnings(action="error", category=GaugeWarning):
            return model.in_gauge(gauge)
    except GaugeWarning:
        return None
