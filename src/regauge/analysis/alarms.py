"""The unusual rows of a history, and what moved on them."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd

from regauge.arrays import Floats

ALARM_LEVEL = 0.01
USUAL_ROWS = 250
"""An asset's usual move is its mean absolute return over so many earlier rows: about a year."""


class Move(NamedTuple):
    asset: Hashable
    size: float
    times_usual: float


class Moved(NamedTuple):
    """What happened on one row."""

    largest: list[Move]
    """Against each asset's usual move, the largest first."""
    typical: float
    """The median asset's move over its usual one."""
    fell: int
    rose: int


def moved_on(values: Floats, assets: pd.Index[str], row: int) -> Moved:
    """The first rows of a history have no year behind them, and take the first year."""
    start = max(row - USUAL_ROWS, 0)
    others = np.abs(np.delete(values[start : start + USUAL_ROWS + 1], row - start, axis=0))
    today, usual = values[row], np.nansum(others, axis=0) / np.maximum((others > 0).sum(axis=0), 1)
    known = np.flatnonzero((usual > 0) & ~np.isnan(today))
    ratios = np.abs(today[known]) / usual[known]
    order = np.argsort(-ratios, kind="stable")[:2]
    largest = [Move(assets[known[at]], today[known[at]], ratios[at]) for at in order]
    typical = float(np.median(ratios)) if len(ratios) else 0.0
    return Moved(largest, typical, int((today < 0).sum()), int((today > 0).sum()))


def alarm_rows(path: pd.DataFrame) -> list[int]:
    """Their positions, the most unusual first."""
    p_values = path["p_value"].to_numpy()
    rows = np.flatnonzero(p_values < ALARM_LEVEL)
    return list(rows[np.argsort(p_values[rows], kind="stable")])


def alarms_of(returns: pd.DataFrame, path: pd.DataFrame) -> pd.DataFrame:
    """In the order of time."""
    ranks = {row: rank for rank, row in enumerate(alarm_rows(path), 1)}
    rows, values, lines = sorted(ranks), returns.to_numpy(), []
    for row in rows:
        largest, _, fell, rose = moved_on(values, returns.columns, row)
        lines.append((ranks[row], *(largest or [Move(None, np.nan, np.nan)])[0], fell, rose))
    names = ["rank", "asset", "move", "times_usual", "assets_fell", "assets_rose"]
    steps = path.iloc[rows]
    return pd.DataFrame(lines, steps.index, names).assign(
        p_value=steps["p_value"].array, cause=steps["cause"].array
    )
