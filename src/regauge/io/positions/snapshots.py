"""Which rows of a long table make one book, when each has a stamp of its own."""

from typing import Any

import pandas as pd

from regauge.io.positions.columns import Columns

_ONE_EXPORT = pd.Timedelta(minutes=1)
"""The longest pause between two lines that are written in one go."""


def dates_of_books(
    stamps: pd.DatetimeIndex, assets: pd.Index[Any], column: int, columns: Columns
) -> pd.DatetimeIndex:
    """Stamps of one day that share no asset are one book, which has the last of them."""
    is_told = "date_column" in columns.context.options
    books: list[tuple[list[Any], set[str]]] = []
    listed: Any = pd.Series(assets, stamps).groupby(level=0).agg(set)
    for stamp, names in listed.items():
        if books:
            times, held = books[-1]
            is_near = stamp - times[-1] <= _ONE_EXPORT
            is_same_day = stamp.date() == times[-1].date() and not is_told
            if (is_near or is_same_day) and held.isdisjoint(names):
                times.append(stamp)
                held.update(names)
                continue
            if is_near and not is_told and 2 * len(held & names) <= len(held):
                raise columns.doubt_of_dates(column, "each line")
        books.append(([stamp], names))
    none_recurs = sum(len(held) for _, held in books) == assets.nunique()
    if len(books) > 1 and none_recurs and not is_told:
        raise columns.doubt_of_dates(column, "each line, since no asset has two dates")
    if len(books) == len(listed):
        return stamps
    columns.context.assume("date_column", "one book from the times of a day that share no asset")
    last = {time: times[-1] for times, _ in books for time in times}
    return pd.DatetimeIndex(stamps.map(last), name=stamps.name)
