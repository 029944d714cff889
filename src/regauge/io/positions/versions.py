"""Several snapshots of a book under one date, such as the day's start and its end."""

from typing import Any

import numpy as np
import pandas as pd

from regauge.arrays import Flags, Integers
from regauge.io.context import shown
from regauge.io.positions import words
from regauge.io.positions.columns import Columns

_ALIKE = 0.1
"""By this part of its size, a typical position differs at most between two snapshots."""
_MOST = 0.75
"""The part of a date's rows that must be copies."""


def of_one_snapshot(
    columns: Columns, lots: pd.Series[float], rows: Integers, taken: list[int]
) -> Flags:
    """Which of `lots` count. They are by asset, or by date and asset, and `taken` has a role."""
    options: Any = columns.context.options
    rule, every = options.get("repeats"), np.ones(len(lots), bool)
    if rule == "lots" or columns.given("date_column") == [] or lots.index.is_unique:
        return every
    keys = lots.index.factorize()[0]
    dates = lots.index.get_level_values(0).factorize()[0] if lots.index.nlevels > 1 else 0 * keys
    cells = {j: pd.Series(columns.cells(j))[rows] for j in range(len(columns.names))}
    parting = [j for j in cells if j not in taken and cells[j].groupby(keys).nunique().max() > 1]
    worded = {*columns.named(words.SNAPSHOT), *columns.saying(words.OF_A_SNAPSHOT)}
    found = [j for j in parting if j in worded]
    for column in [j for j in parting if words.PART.search(columns.names[j])]:
        keys = (
            cells[column].groupby([keys, cells[column].to_numpy()], sort=False).ngroup().to_numpy()
        )
    if not (found or rule in ("first", "last") or _are_copies(lots.to_numpy(), keys, dates)):
        return every
    copies = pd.Series(keys, rows).groupby(keys).cumcount()
    # A column that has one cell for each copy knows to which of them a lone row belongs.
    most = copies.groupby(dates).max() + 1
    parting = [j for j in parting if cells[j].groupby(keys).nunique().max() > 1]
    found = found or [j for j in parting if cells[j].groupby(dates).nunique().equals(most)]
    version = cells[found[0]] if found else copies
    has_several = version.groupby(dates).transform("nunique") > 1
    order = pd.Index(pd.concat([version[has_several], version]).unique())
    rank = pd.Series(order.get_indexer(pd.Index(version)), rows)
    by_date = rank.groupby(dates if found else keys)
    first, last = (rank == by_date.transform(end) for end in ("min", "max"))
    if rule in ("first", "last"):
        return (first if rule == "first" else last).to_numpy()
    row = int(np.argmin(first))
    ends = [version[end & (dates == dates[row])].iloc[0] for end in (first, last)]
    one, other = map(shown, ends) if found else ("each asset's first row", "its last")
    what = (
        f"may be another snapshot of the same book. Pass --repeats first to keep {one}, "
        f"--repeats last to keep {other}, or --repeats lots to add them."
    )
    columns.table.refuse(rows[row], [*found, *taken][0], what, columns.context)
    return every


def _are_copies(values: Any, keys: Integers, dates: Integers) -> bool:
    """Whether some date has its assets again in the same order, or most at much the same size."""
    for _, own in pd.Series(keys).groupby(dates):
        listed, n = own.to_numpy(), own.nunique()
        if 2 < n <= len(own) / 2 and np.array_equal(listed[n:], listed[:-n]):
            return True
    frame = pd.DataFrame({"value": values, "date": dates}).groupby(["date", keys])["value"]
    assets = frame.agg(["min", "max", "size"])
    twice = assets[assets["size"] > 1]
    spread = (twice["max"] - twice["min"]) / twice[["min", "max"]].abs().max(axis=1)
    share = twice["size"].groupby("date").sum() / assets["size"].groupby("date").sum()
    by_date = spread.groupby("date").agg(["median", "size"])
    return bool(((by_date["median"] <= _ALIKE) & (by_date["size"] > 1) & (share >= _MOST)).any())
