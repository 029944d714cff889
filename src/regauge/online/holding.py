"""Opening, changing and closing a tracker's named books. Each change makes a new engine."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from regauge.errors import InputError
from regauge.online.engine import Engine
from regauge.online.portfolios import labels_held
from regauge.positions import checked_positions, is_money
from regauge.risk.names import check_length, warn_of_unknown


def checked_book(engine: Engine, name: str, positions: Any) -> Any:
    """The positions made plain, or None to close the book. Their assets are not looked at."""
    if not isinstance(name, str):
        raise InputError(f'A book needs a name, as in hold("book", positions), not {name!r}.')
    old = engine.settings.portfolios or {}
    if positions is None and name not in old:
        raise InputError(f"There is no book {name!r} to close. The books are {list(old)}.")
    if positions is None:
        return None
    positions = checked_positions(f"The positions of {name!r}", positions)
    if engine.settings.return_type == "simple" and engine.core.is_started and is_money(positions):
        with_book(engine, name, "equal").core.scene(1)  # It refuses returns that are no decimals.
    return positions


def holding(engine: Engine, name: str, positions: Any) -> Engine:
    """An engine whose book of this name holds the positions; without that book, for None."""
    positions = checked_book(engine, name, positions)
    if positions is not None and engine.width:
        assets = engine.assets
        check_length(f"The book {name!r}", positions, assets)
        warn_of_unknown(f"The book {name!r}", labels_held(positions), assets)
    return with_book(engine, name, positions)


def with_book(engine: Engine, name: str, positions: Any) -> Engine:
    """`holding`, for positions that have passed its checks."""
    old = engine.settings.portfolios or {}
    books = {other: each for other, each in (old | {name: positions}).items() if each is not None}
    # `replaced` would check every book again.
    settings = copy.copy(engine.settings)
    vars(settings)["portfolios"] = books or None
    if not engine.width:
        return replace(engine, settings=settings, core=Engine.opened(settings).core)
    changed = replace(engine, settings=settings, core=engine.core.with_books(settings, list(old)))
    changed = changed.waking(labels_held(positions))
    changed.take_positions(np.inf)
    return changed
