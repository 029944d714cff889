"""The positions that a portfolio holds over each row of a history."""

from typing import Any

import numpy as np
import pandas as pd

from regauge._kernels.tuning import RETIRE_ABSENT
from regauge.errors import InputError
from regauge.history_checks import ordered_dates
from regauge.online.times import seconds_of_rows
from regauge.positions import Dated, checked_positions
from regauge.risk.names import check_length
from regauge.rows import as_table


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
