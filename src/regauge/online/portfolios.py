"""The named books of the settings: their weights, their columns, and when they change."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from regauge._kernels.tuning import RETIRE_ABSENT
from regauge.arrays import Floats, Integers
from regauge.errors import InputError
from regauge.history_checks import ordered_dates
from regauge.online.times import seconds_of_rows
from regauge.positions import Dated, checked_positions
from regauge.risk.names import check_length, warn_of_unknown
from regauge.rows import as_table
from regauge.settings import Settings


class Holding(NamedTuple):
    """A book as the kernels take it. Equal weights are NaN."""

    weights: Floats
    """For the watched assets."""
    unknown: Floats
    """The amounts in assets that the tracker has never seen."""


def books_and_levels(settings: Settings) -> Iterator[tuple[str, float, str]]:
    """Each book's name with each level, and what follows var_ and es_ in their columns."""
    for name in settings.portfolios or ():
        for at, level in enumerate(settings.var_levels):
            yield name, level, f"{name}_{level:g}" if at else name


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


def held_over(positions: Any, returns: pd.DataFrame) -> pd.DataFrame:
    """The positions held over each row of `returns`, for any kind of portfolio."""
    return all_held_over(positions, returns).reindex(columns=returns.columns, fill_value=0.0)


def all_held_over(positions: Any, returns: pd.DataFrame) -> pd.DataFrame:
    """Like `held_over`, but by the book's own assets, which `returns` need not have."""
    positions, assets = checked_positions("positions", positions), list(returns.columns)
    if isinstance(positions, str):
        quoted = returns.notna()
        counted = quoted[returns.fillna(0).any(axis=1) | (quoted.sum(axis=1) == 1)]
        lately = counted.rolling(RETIRE_ABSENT, min_periods=1).max().astype(bool)
        listed = lately.reindex(returns.index).ffill().shift().eq(True) | quoted
        return listed.div(listed.sum(axis=1).clip(lower=1), axis=0)
    if not isinstance(positions, Dated):
        check_length("The portfolio", positions, assets)
        book = (
            dict(zip(assets, positions, strict=True)) if isinstance(positions, list) else positions
        )
        held = np.tile([*book.values()], (len(returns), 1))
        return pd.DataFrame(held, returns.index, pd.Index(list(book), tupleize_cols=False))
    if (dates := ordered_dates(as_table(returns))) is None:
        raise InputError(
            "The positions have dates, but the rows have none. Give them a date index."
        )
    lines = np.vstack([positions["amounts"], np.zeros(len(positions["assets"]))])
    held = lines[positions.lines_at(seconds_of_rows(returns.index, dates))]
    return pd.DataFrame(held, returns.index, pd.Index(positions["assets"], tupleize_cols=False))
