"""From a tracker's engine to the risk of a book, and to an engine that holds another one."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from regauge._kernels.risk.losses import OF_REST
from regauge._kernels.risk.tuning import OWN_PAST_OVER_HORIZON
from regauge.errors import InputError
from regauge.online.engine import Engine
from regauge.online.portfolios import labels_held
from regauge.positions import checked_positions, is_money
from regauge.risk.book import Risk, Setting, by_label
from regauge.risk.compounding import draws_of
from regauge.risk.horizon import mixture_over
from regauge.risk.names import check_length, warn_of_unknown

_FEWEST_ROWS = 10
_FARTHEST_ON_PATHS = 1e-4


def _started(engine: Engine) -> Engine:
    """In a warm-up, a second tracker is started from the rows so far."""
    if engine.core.is_started:
        return engine
    if len(engine.held) >= _FEWEST_ROWS:
        settings = engine.settings.replaced(
            warmup=len(engine.held), adaptive=True, portfolios=None, policy="none", shrinkage="auto"
        )
        second = Engine.opened(settings, engine.labels, engine.width)
        second.learn(engine.held_table(), second.blank(len(engine.held)))
        if second.core.is_started:
            return second
    raise InputError(
        f"A book's risk needs at least {_FEWEST_ROWS} rows in which assets move, and only "
        f"{len(engine.held)} row(s) are in. Feed more."
    )


def risk_of(
    engine: Engine, positions: Any, levels: Sequence[float], horizon: int, own_past: bool
) -> Risk:
    if horizon > 1 and min(levels) < _FARTHEST_ON_PATHS:
        raise InputError(
            f"Over several rows the figures come from simulated paths, too few for a level of "
            f"{min(levels):g}. Give a level of {_FARTHEST_ON_PATHS:g} or more, or a horizon of 1."
        )
    positions, engine = checked_positions("positions", positions), _started(engine)
    assets = engine.assets
    engine = engine.waking(assets if isinstance(positions, list) else labels_held(positions))
    scene = engine.core.scene(horizon)
    mixture = mixture_over(scene.far) if horizon > 1 else None
    setting = Setting(
        scene,
        mixture,
        draws_of(scene, mixture[OF_REST]) if mixture is not None and scene.bend else None,
        assets,
        {asset: j for j, asset in enumerate(engine.watched or assets)},
        tuple(levels),
        own_past * (1.0 if horizon == 1 else OWN_PAST_OVER_HORIZON),
        engine.core.n_rows,
    )
    held = by_label("The book", positions, setting)
    warn_of_unknown("The book", list(held), assets)
    return Risk(setting, held)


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
    # The others have been checked, and a book that is held may be flat.
    settings = copy.copy(engine.settings)
    vars(settings)["portfolios"] = books or None
    if not engine.width:
        return replace(engine, settings=settings, core=Engine.opened(settings).core)
    changed = replace(engine, settings=settings, core=engine.core.with_books(settings, list(old)))
    changed = changed.waking(labels_held(positions))
    changed.take_positions(np.inf)
    return changed
