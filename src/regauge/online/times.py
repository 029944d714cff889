"""A row's time as the clocks take it, to learn a scale for each time of day."""

import math
from collections.abc import Hashable
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from regauge.arrays import Floats
from regauge.history_checks import moment_of
from regauge.io.dates.labels import date_of_text

_EPOCH, _SECOND = np.datetime64(0, "s"), np.timedelta64(1, "s")
_DAY, _WEEK, _FIRST_MONDAY = 86_400, 604_800, 345_600


class Seconds(float):
    """A time since 1970 whose order the caller has seen to, as a monitor has."""

    @classmethod
    def of(cls, microseconds: int, dated: bool) -> Seconds:
        return cls(microseconds / 1e6 if dated else math.nan)


def seconds_of_rows(index: pd.Index[Any] | None, dates: pd.DatetimeIndex) -> Floats:
    """`dates` is the index in UTC. One with a zone keeps its own clock, and its daylight saving."""
    if isinstance(index, pd.DatetimeIndex):
        dates = index.tz_localize(None)
    seconds = np.asarray((dates.to_numpy() - _EPOCH) / _SECOND)
    if index is not None and index.dtype.kind == "O" and any(map(_has_zone, index[:1])):
        own = np.array([seconds_of(time) for time in index])  # Each has an offset of its own.
        return np.where(np.isnan(own), seconds, own)
    return seconds


def is_weekend(seconds: Any) -> Any:
    """For one time or an array."""
    return (seconds - _FIRST_MONDAY) % _WEEK >= 5 * _DAY


def next_open(seconds: float, has_weekends: bool) -> float:
    """That time or, if it falls on a weekend and the rows never do, the start of Monday."""
    if has_weekends or not is_weekend(seconds):
        return seconds
    return seconds + (_FIRST_MONDAY - seconds) % _WEEK


def _parsed(time: Hashable) -> Hashable:
    return date_of_text(time) if isinstance(time, str) else time


def _has_zone(time: Hashable) -> bool:
    return getattr(_parsed(time), "tzinfo", None) is not None


def utc_offset_of(time: Hashable, moment: pd.Timestamp) -> float:
    """The seconds by which a row's own clock is ahead of the `moment` that orders the row."""
    return seconds_of(time) - seconds_of(moment) if _has_zone(time) else 0.0


def seconds_of(time: Hashable, row: Any = None) -> float:
    """NaN if it is no date. Without a time, a row of a DataFrame has its own."""
    if time is None and isinstance(row, pd.Series):
        time = row.name
    if isinstance(time, Seconds):
        return time
    if isinstance(time := _parsed(time), datetime):
        time = time.replace(tzinfo=None)
    moment = None if time is None else moment_of(time)
    return math.nan if moment is None else float((moment.to_datetime64() - _EPOCH) / _SECOND)
