"""What it means that a date does not list an asset which was held before.

Most files list the whole book on each date, so the position was closed. But some list only what
has changed, and an export may lose a line. The reader asks if a file looks like either.
"""

from typing import Any

import numpy as np
import pandas as pd

from regauge.io.context import ReadContext
from regauge.io.options import listed
from regauge.io.series import time_text

_LONGEST_LAPSE = 3
"""The dates for which an export may have lost a line."""
_FEW, _RARE = 2, 0.05
"""Assets that leave and return more often, in all and for each line, are traded in and out."""
_REMEDY = (
    "If each date lists the whole book, pass --absent closed. If it lists only the amounts that "
    "have changed, pass --absent unchanged."
)


def completed(books: pd.DataFrame, context: ReadContext) -> pd.DataFrame:
    """Books by date, oldest first, with an amount in place of each NaN."""
    options: Any = context.options
    carried = books.ffill().fillna(0.0)
    absent = books.isna() & (carried != 0)
    if not absent.any(axis=None) or (rule := options.get("absent")) == "unchanged":
        return carried
    left = absent & books.notna().shift(fill_value=False)
    lapses = _lapses(books, absent)
    if rule is None:
        if _lists_changes(books, carried, absent):
            raise context.error(
                f"does not list {_last_of(left)}, and may have only changes. {_REMEDY} "
                "If they are trades, pass --date-column none to sum them."
            )
        n_returns = (left & books.bfill().notna()).sum(axis=None)
        is_rare = n_returns <= max(_FEW, _RARE * books.count().sum())
        if is_rare and 0 < n_returns <= 2 * (left & lapses).sum(axis=None):
            raise context.error(
                f"does not list {_last_of(left & lapses)}, but does before and after. If such "
                f"lines were lost, pass --absent bridged to hold the amount before them. {_REMEDY}"
            )
        context.notice(
            f"took a position to be closed where a date does not list it, {left.sum(axis=None):,} "
            f"time(s), most lately {_last_of(left)} (--absent)"
        )
    return (books.mask(lapses, carried) if rule == "bridged" else books).fillna(0.0)


def _lapses(books: pd.DataFrame, absent: pd.DataFrame) -> pd.DataFrame:
    """The cells of each short absence between two amounts, during which the book is shorter."""

    def around(by_date: Any) -> tuple[pd.DataFrame, pd.DataFrame]:
        known = books.notna().mul(by_date, axis=0).where(books.notna())
        return known.ffill(), known.bfill()

    lines = books.count(axis=1)
    before, after = around(np.arange(len(books)))
    is_shorter = np.maximum(*around(lines)) > lines.to_numpy()[:, None]
    return absent & (after - before <= _LONGEST_LAPSE + 1) & is_shorter


def _lists_changes(books: pd.DataFrame, carried: pd.DataFrame, absent: pd.DataFrame) -> bool:
    """Such a list repeats no amount, closes a position with 0, and is short after its start."""
    before = carried.shift(fill_value=0.0)
    lines = books.count(axis=1)
    first, later = lines.iloc[0], lines.iloc[1:]
    if ((books == before) & (before != 0)).sum(axis=None) > _RARE * later.sum():
        return False
    closes = (books == 0) & (before != 0)
    returns = (absent & books.bfill().notna()).any(axis=None)
    stays = (books.notna() & books.shift().notna()).sum(axis=None)
    return bool(
        (2 * later.median() <= first and absent.sum(axis=None) > 1)
        or (later.max() < first and (returns or closes.any(axis=None)))
        or (later.median() <= _FEW and returns and 2 * stays < later.sum())
        or (closes & absent.shift(fill_value=False)).any(axis=None)
    )


def _last_of(cells: pd.DataFrame) -> str:
    row = np.flatnonzero(cells.any(axis=1))[-1]
    assets = cells.columns[cells.to_numpy()[row]]
    return f"{listed(list(assets))} on {time_text(cells.index.to_numpy()[row])}"
