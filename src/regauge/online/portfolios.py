"""VaR and ES. Each portfolio has an adaptive tracker of its own return.

In many dimensions the cross-section pins Y down, so a VaR projected from the joint model has tails
that are far too thin.
"""

from typing import Any

import numpy as np

from regauge._kernels import codes
from regauge.arrays import Floats
from regauge.errors import InputError
from regauge.online.steps import Risks
from regauge.rows import Labels, listing
from regauge.settings import Settings


def portfolio_settings(settings: Settings) -> Settings:
    """The same for every joint model, so that a VaR does not depend on its family or half-life."""
    return Settings(family="nig", adaptive=True, var_level=settings.var_level, cosine_lag=1)


def risk_columns(settings: Settings) -> Risks:
    return tuple(f"{risk}_{name}" for name in settings.portfolios or () for risk in codes.RISKS)


def weights_of(name: str, weights: Any, labels: Labels | None, width: int) -> Floats:
    """By column, as `combine` takes them. An asset that comes later has no weight in a list."""
    if isinstance(weights, str):
        return np.full(width, np.nan)
    if isinstance(weights, list):
        if len(weights) != width:
            raise InputError(
                f"The portfolio {name!r} has {len(weights)} weight(s) for {width} asset(s). Give "
                "one for each, or give them by label."
            )
        return np.array(weights, float)
    known = range(width) if labels is None else labels
    if unknown := weights.keys() - set(known):
        raise InputError(
            f"The portfolio {name!r} holds {listing(sorted(map(str, unknown)))}, but the assets "
            f"are {listing(known)}. Check the names; give NaN for an asset that is not listed yet."
        )
    return np.array([weights.get(label, 0.0) for label in known], float)
