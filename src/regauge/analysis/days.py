"""Years and kinds of day, by which a backtest is split. None depends on a row's own return."""

from typing import Any

import numpy as np
import pandas as pd

from regauge.analysis.breach_tests import BASEL_ROWS
from regauge.arrays import Floats

_DAY, _NIGHT = pd.Timedelta(days=1), pd.Timedelta(hours=6)
"""Rows that are closer than a night are bars, and a longer pause than that ends a session."""
_GAP_IN_STEPS = 1.5
"""So a Monday follows a gap, and a long month does not."""
_RETURNING = 0.1
"""The share of a book that must come back from a gap in its quotes, for the row to follow one."""
_STRESSED = 0.8
"""The rank, in its own past, from which a book's volatility is high."""


def years_of(dates: pd.DatetimeIndex | None, rows: Any) -> Any:
    """The year of each of these rows; without dates, the number of the first row of its 250."""
    return rows // BASEL_ROWS * BASEL_ROWS if dates is None else dates.year.to_numpy()[rows]


def kinds_of_day(
    dates: pd.DatetimeIndex | None, quoted: Any, held: Floats, stress: Floats
) -> dict[str, Any]:
    """By kind, which rows are of it. `quoted` and `held` are rows by assets."""
    sizes = np.abs(held) * quoted
    rows = np.flatnonzero(sizes.any(axis=1))
    after_gap, opening, weekend = np.zeros((3, len(held)), bool)
    returning = (sizes[rows[1:]] * ~quoted[rows[:-1]]).sum(axis=1)
    after_gap[rows[1:]] = returning >= _RETURNING * sizes[rows[1:]].sum(axis=1)
    if dates is not None and len(rows) > 1:
        pauses = dates[rows[1:]] - dates[rows[:-1]]
        step = pauses.sort_values()[(len(pauses) - 1) // 2]
        opening[rows[1:]] = (pauses > _NIGHT) & (step < _NIGHT)
        after_gap[rows[1:]] |= pauses > _GAP_IN_STEPS * step
        weekend[rows] = (dates.day_of_week[rows] >= 5) & (step <= _DAY)
    return {
        "weekday": ~weekend,
        "weekend": weekend,
        "after a gap": after_gap & ~opening,
        "opening bar": opening,
        "later bar": ~opening,
        "calm": stress < _STRESSED,
        "stressed": stress >= _STRESSED,
    }
