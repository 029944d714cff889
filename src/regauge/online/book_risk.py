"""From a tracker's engine to the risk of a book."""

from collections.abc import Sequence
from typing import Any

from regauge._kernels.risk.losses import OF_REST
from regauge.errors import InputError
from regauge.online.engine import Engine
from regauge.online.portfolios import labels_held
from regauge.positions import checked_positions
from regauge.risk.book import Risk, RiskContext, by_label
from regauge.risk.compounding import draws_of
from regauge.risk.horizon import mixture_over
from regauge.risk.names import warn_of_unknown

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
    context = RiskContext(
        scene,
        mixture,
        draws_of(scene, mixture[OF_REST]) if mixture is not None and scene.bend else None,
        assets,
        {asset: j for j, asset in enumerate(engine.watched or assets)},
        tuple(levels),
        own_past,
        engine.core.n_rows,
    )
    held = by_label("The book", positions, context)
    warn_of_unknown("The book", list(held), assets)
    return Risk(context, held)
