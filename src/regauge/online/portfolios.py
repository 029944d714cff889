"""The named books of the settings: their weights, their columns, and when they change."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from regauge.arrays import Floats, Integers
from regauge.errors import InputError
from regauge.positions import Dated
from regauge.risk.names import check_length, warn_of_unknown
from regauge.settings import Settings


class Holding(NamedTuple):
    """A book as the kernels take it. Equal weights are NaN."""

    weights: Floats
    """For the watched assets."""
    unknown: Floats
    """The amounts in assets that the tracker has never seen."""


def level_suffixes(settings: Settings) -> dict[float, str]:
    """By level, what follows a book's name in its columns: nothing for the first."""
    return {level: f"_{level:g}" if at else "" for at, level in enumerate(settings.var_levels)}


def books_and_levels(settings: Settings) -> Iterator[tuple[str, float, str]]:
    """Each book's name with each level, and what follows var_ and es_ in their columns."""
    for name in settings.portfolios or ():
        for level, suffix in level_suffixes(settings).items():
            yield name, level, name + suffix


def risk_columns(settings: Settings) -> tuple[str, ...]:
    columns = tuple(
        f"{risk}_{ending}"
        for name, _, ending in books_and_levels(settings)
        for risk in (("var", "es", "return") if ending == name else ("var", "es"))
    )
    if twice := [column for column, n in Counter(columns).items() if n > 1]:
        raise InputError(f"Two books would share the column {twice[0]!r}. Rename one of them.")
    return columns


def labels_held(positions: Any) -> list[Hashable]:
    if isinstance(positions, Dated):
        return list(positions["assets"])
    return list(positions) if isinstance(positions, dict) else []


def check_portfolios(settings: Settings, assets: Sequence[Hashable]) -> None:
    """Against the assets of the first rows. A book may hold others, which get a stand-in."""
    for name, positions in (settings.portfolios or {}).items():
        check_length(f"The portfolio {name!r}", positions, assets)
        warn_of_unknown(f"The portfolio {name!r}", labels_held(positions), assets)


def holding_of(
    positions: Any, assets: Sequence[Hashable], watched: Integers, time: float = np.inf
) -> Holding:
    """Over a row at this time. An asset that came after the first rows has no weight in a list."""
    if isinstance(positions, str):
        return Holding(np.full(len(watched), np.nan), np.empty(0))
    if isinstance(positions, list):
        return Holding(np.append(positions, 0.0)[np.minimum(watched, len(positions))], np.empty(0))
    left = positions.at(time) if isinstance(positions, Dated) else dict(positions)
    weights = np.array([left.pop(assets[at], 0.0) for at in watched.tolist()], float)
    return Holding(weights, np.fromiter(left.values(), float))


def stretches(settings: Settings, times: Floats) -> Iterator[tuple[int, int]]:
    """The first and the end of each run of rows over which no dated position changes."""
    changes = np.zeros(len(times) + 1, bool)
    changes[[0, -1]] = True
    for name, positions in (settings.portfolios or {}).items():
        if isinstance(positions, Dated):
            if np.isnan(times).any():
                raise InputError(
                    f"The positions of {name!r} have dates, but a row has none. Give the rows a "
                    "date index or a time, or use tracker.hold."
                )
            changes[1:-1] |= np.diff(positions.lines_at(times)) != 0
    edges = np.flatnonzero(changes).tolist()
    return pairwise(edges)
