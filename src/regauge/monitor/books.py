"""A change to a named book: what it comes to beside the book that is held, and what it lacks."""

import math
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from regauge.online.portfolios import labels_held
from regauge.positions import Dated
from regauge.risk.names import about_unknown, check_length


def since(book: Any, time: float) -> Any:
    """A dated book without the dates and assets that no row from this time on can meet."""
    if not isinstance(book, Dated):
        return book
    first = max(int(book.lines_at(np.array([time]))[0]), 0)
    amounts = book["amounts"][first:]
    held = np.flatnonzero(amounts.any(axis=0))
    assets = [book["assets"][at] for at in held.tolist()]
    return Dated(starts=book["starts"][first:], assets=assets, amounts=amounts[:, held])


def continued(old: Any, new: Any) -> Any:
    """The new book, with the old one before its first date: an export may have only its own day."""
    if isinstance(old, dict) and not isinstance(old, Dated):
        amounts = np.array([list(old.values())], float)
        old = Dated(starts=np.array([-math.inf]), assets=list(old), amounts=amounts)
    if not (isinstance(old, Dated) and isinstance(new, Dated)):
        return new
    count = int(old["starts"].searchsorted(new["starts"][0]))
    assets = dict.fromkeys(old["assets"] + new["assets"])
    column = {asset: at for at, asset in enumerate(assets)}
    starts = np.append(old["starts"][:count], new["starts"])
    amounts = np.zeros((len(starts), len(assets)))
    amounts[:count, [column[asset] for asset in old["assets"]]] = old["amounts"][:count]
    amounts[count:, [column[asset] for asset in new["assets"]]] = new["amounts"]
    return Dated(starts=starts, assets=list(assets), amounts=amounts)


def are_alike(old: Any, new: Any, time: float) -> bool:
    """Whether two books hold the same over every row from this time on."""
    if not (isinstance(old, Dated) and isinstance(new, Dated)):
        return bool(old == new)
    times = np.unique(np.maximum(np.append(old["starts"], new["starts"]), time))
    return all(old.at(each) == new.at(each) for each in times.tolist())


def unknown_in(name: str, book: Any, assets: Sequence[Hashable]) -> str | None:
    """What to say of the assets that have no returns. A book that cannot be right is refused."""
    check_length(f"The book {name!r}", book, assets)
    return about_unknown(f"The book {name!r}", labels_held(book), assets)
