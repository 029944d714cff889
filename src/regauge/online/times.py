"""A row's time as the clocks take it, to learn a scale for each time of day."""

import math
from collections.abc import Hashable
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from regauge.arrays import Floats
from regauge.history_checks import moment_of

_EPOCH, _SECOND = np.datetime64(0, "s"), np.timedelta64(1, "s")


class Seconds(float):
    """A time since 1970 whose order the caller has seen to, as a monitor has."""

    @classmethod
    def of(cls, microseconds: int, dated: bool) -> Seconds:
        return cls(microseconds / 1e6 if dated else math.nan)


def seconds_of_rows(index: pd.Index[Any] | None, dates: pd.DatetimeIndex) -> Floats:
    """`dates` is the index in UTC. One with a zone keeps its own clock, and its daylight saving."""
    if isinstance(index, pd.DatetimeIndex):
        dates = index.tz_localize(None)
    elif index is not None and len(index) and isinstance(index[0], datetime):
        return np.array([seconds_of(time) for time in index])  # Each has an offset of its own.
    return np.asarray((dates.to_numpy() - _EPOCH) / _SECOND)


def utc_offset_of(time: Hashable) -> float:
    """The seconds by which `seconds_of(time)` is ahead of UTC."""
    offset = time.utcoffset() if isinstance(time, datetime) else None
    return offset.total_seconds() if offset else 0.0


def seconds_of(time: Hashable, row: Any = None) -> float:
    """NaN if it is no date. Without a time, a row of a DataFrame has its own."""
    if time is None and isinstance(row, pd.Series):
        time = row.name
    if isinstance(time, Seconds):
        return time
    if isinstance(time, datetime):
        time = time.replace(tzinfo=None)
    moment = None if time is None else moment_of(time)
    return math.nan if moment is None else float((moment.to_datetime64() - _EPOCH) / _SECOND)
