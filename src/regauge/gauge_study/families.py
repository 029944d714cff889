"""Phase B: whether fits of different families show the same parameters in a gauge."""

import math

import numpy as np
import pandas as pd

from regauge.gauge_study.fits import DISPLAY_GAUGES, FAMILY_SIZES, Fits, shown
from regauge.gauge_study.plan import Plan, Tables, table_of
from regauge.model.mixture import Mixture

FEW_ASSETS = 10
COMPARABLE = ("gh", "vg")
"""The families that are expected to agree with NIG. A clamped VG estimates something else."""

_MEASURES = ("mean_y", "gamma", "sigma", "log_det")


def _distances(model: Mixture | None, base: Mixture | None) -> dict[str, float]:
    """Relative l2 and Frobenius distances, and the difference of log|Sigma| per asset."""
    row = dict.fromkeys(_MEASURES, math.nan)
    if model is not None:
        row["mean_y"] = model.mean_y
    if model is not None and base is not None:
        for name in "gamma", "sigma":
            ours, theirs = getattr(model, name), getattr(base, name)
            size = float(np.linalg.norm(theirs))
            row[name] = float(np.linalg.norm(ours - theirs)) / size if size else math.nan
        row["log_det"] = (model.log_det - base.log_det) / model.d
    return row


def families(plan: Plan, fits: Fits) -> Tables:
    """A column a gauge: the E[Y] that each fit shows, and its distances from the NIG fit."""
    keys = [(d, name) for d in plan.sizes(FAMILY_SIZES) for name, size in fits if size == d]
    measured = {}
    for gauge in DISPLAY_GAUGES:
        models = {
            (d, name): shown(fits[name, d].model, gauge) if fits[name, d].converged else None
            for d, name in keys
        }
        rows = {key: _distances(model, models[key[0], "nig"]) for key, model in models.items()}
        measured[gauge] = table_of(rows, "d", "family")
    tables = {
        f"b_{name}": pd.DataFrame({gauge: table[name] for gauge, table in measured.items()})
        for name in _MEASURES
    }
    return {
        name: table if name == "b_mean_y" else table.drop(index="nig", level="family")
        for name, table in tables.items()
    }


def worst_distance(table: pd.DataFrame) -> pd.Series[float]:
    """By gauge, over the comparable families on few assets."""
    d, family = (table.index.get_level_values(name) for name in ("d", "family"))
    return table[(d <= FEW_ASSETS) & family.isin(COMPARABLE)].max()
