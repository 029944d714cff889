"""The weights and the columns of the portfolios in the settings."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from regauge._kernels.columns import RISKS
from regauge.arrays import Floats, Integers
from regauge.errors import InputError
from regauge.rows import listing
from regauge.settings import Settings


def risk_columns(settings: Settings) -> tuple[str, ...]:
    return tuple(f"{risk}_{name}" for name in settings.portfolios or () for risk in RISKS)


def check_portfolios(settings: Settings, assets: Sequence[Hashable]) -> None:
    """Against the assets of the first rows."""
    for name, weights in (settings.portfolios or {}).items():
        if isinstance(weights, list) and len(weights) != len(assets):
            raise InputError(
                f"The portfolio {name!r} has {len(weights)} weight(s) for {len(assets)} asset(s). "
                "Give one for each, or give them by label."
            )
        if isinstance(weights, dict) and (unknown := weights.keys() - set(assets)):
            raise InputError(
                f"The portfolio {name!r} holds {listing(sorted(map(str, unknown)))}, but the "
                f"assets are {listing(assets)}. Check the names; give NaN for an asset that is not "
                "listed yet."
            )


def weights_of(settings: Settings, assets: Sequence[Hashable], watched: Integers) -> list[Floats]:
    """Each portfolio's, for the watched assets. Equal weights are NaN.

    An asset that came after the first rows has no weight in a list.
    """

    def of(weights: Any) -> Floats:
        if isinstance(weights, str):
            return np.full(len(watched), np.nan)
        if isinstance(weights, list):
            return np.append(weights, 0.0)[np.minimum(watched, len(weights))]
        return np.array([weights.get(assets[at], 0.0) for at in watched.tolist()])

    return [of(weights) for weights in (settings.portfolios or {}).values()]
