"""A row's time in its three forms: as a user gives it, as an ordinal, and as ISO 8601 text.

An ordinal is the whole number by which rows are ordered and remembered: microseconds since 1970
for a row with a date, and the row's number for one without.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timedelta
from numbers import Integral

import numpy as np
import pandas as pd

from regauge.errors import InputError
from regauge.io.context import CellError, ReadContext
from regauge.io.dates.parser import DateParser, Time
from regauge.io.dates.written import ISO
from regauge.io.numbers import is_number
from regauge.io.options import DATE_FORMAT_WORDS, ReadOptions
from regauge.io.zones import FeedZones

ORDINAL_UNIT = timedelta(microseconds=1)
EPOCH = datetime(1970, 1, 1)


def as_time(value: object, parser: DateParser) -> Time:
    """A date of any usual type or spelling, or the number of a row."""
    if isinstance(value, pd.Period):
        value = value.to_timestamp()
    if isinstance(value, Integral):
        return int(value)
    with suppress(CellError):
        if isinstance(value, date | np.datetime64) and not pd.isna(stamp := pd.Timestamp(value)):
            return parser.parse(stamp.to_pydatetime(warn=False))
        if isinstance(value, str):
            return parser.parse(value)
    raise InputError(f"{value!r} is not a time. Give a date like 2024-01-31, or a row's number.")


def as_time_in(value: object, reading: ReadOptions, zones: FeedZones, numbered: bool) -> Time:
    """`as_time`, which also knows how a feed spells its dates. ISO 8601 keeps its meaning."""
    zones = replace(zones)  # This time is no row, and settles nothing.
    if isinstance(value, str) and not numbered and not ISO.fullmatch(value.strip()):
        spelling = reading.copy()
        if spelling.get("date_format") in DATE_FORMAT_WORDS:
            del spelling["date_format"]  # 20240131 must not become a Unix time.
        with suppress(CellError):
            parser = DateParser(ReadContext("", spelling, zones=zones), are_rows=False)
            if isinstance(found := parser.parse(value), datetime):
                return found
    counts = numbered and isinstance(value, str) and is_number(value)
    context = ReadContext("", {"date_format": "rows"} if counts else {}, zones=zones)
    return as_time(value, DateParser(context, are_rows=False))


def ordinal_of(time: Time) -> int:
    return time if isinstance(time, int) else (time - EPOCH) // ORDINAL_UNIT


def with_following(times: Sequence[Time | None], reach: int) -> Iterator[list[int]]:
    """For each of the times, the ordinals of up to `reach` later ones."""
    ordinals, at = [ordinal_of(time) for time in times if time is not None], 0
    for time in times:
        at += time is not None
        yield ordinals[at : at + reach]


def time_of(ordinal: int, dated: bool | None) -> Time:
    return EPOCH + ordinal * ORDINAL_UNIT if dated else ordinal


def iso(time: Time) -> str | int:
    """ISO 8601, without the hour if it is midnight. A row's number stays a number."""
    return time if isinstance(time, int) else time.isoformat().removesuffix("T00:00:00")
