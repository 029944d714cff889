"""A state file as the morning report takes it. It is only read, so a monitor may be running."""

import math
from typing import Any

import numpy as np
import pandas as pd

from regauge.analysis.morning import LastRow, Standpoint
from regauge.errors import InputError
from regauge.io.units import rows_a_year, type_by_volatility
from regauge.monitor.persistence.changes import recover
from regauge.monitor.times import time_of
from regauge.online.archive import File
from regauge.online.journal import warn_if_missing
from regauge.online.tracker import Tracker
from regauge.settings import Options


def in_state(file: File, options: Options) -> tuple[Standpoint, str | None]:
    """With the kind of the feed. The options must be the state's, but for `return_type`."""
    others = options.copy()
    return_type = others.pop("return_type", "auto")
    state = recover(file, others).state
    warn_if_missing(file, state.is_journaled)
    tracker, seen = state.tracker, state.seen
    if not (tracker.settings.adaptive or tracker.settings.portfolios):
        raise InputError(
            f"{file} was made without --adaptive, so it has no forecast to take risk from. Give "
            "the history in place of --state, or make a new state: regauge replay FILE --adaptive "
            "--save-state STATE."
        )
    times: pd.Index[Any] = pd.Index([time_of(each, seen.dated) for each in seen.digests])
    if not len(times) and tracker.engine.local_time is not None:
        times = pd.DatetimeIndex([tracker.engine.local_time])
    if return_type == "auto":
        return_type = tracker.settings.return_type
        if return_type == "simple" and seen.kind in (None, "returns"):
            return_type = type_by_volatility(_volatility(tracker) * math.sqrt(rows_a_year(times)))
    last_row = None
    if found := state.before_last_row():
        before, returns = found
        labels = list(tracker.engine.assets)
        last_row = LastRow(_as(before, return_type), pd.Series(returns, labels[: len(returns)]))
    return Standpoint(_as(tracker, return_type), times, last_row), seen.kind


def _as(tracker: Tracker, return_type: str) -> Tracker:
    return Tracker.from_engine(tracker.engine.retyped(return_type))


def _volatility(tracker: Tracker) -> float:
    """That of a typical asset on an ordinary row. It is eta's, which one crash hardly moves."""
    engine = tracker.engine
    if not tracker.is_warm:
        return float(pd.DataFrame(engine.held_table()).std().median()) if engine.held else 0.0
    model = engine.core.model(None)
    return math.sqrt(np.median(np.diagonal(model.sigma)) * model.mixing.median)
