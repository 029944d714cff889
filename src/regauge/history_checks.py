"""The dates of a frame's rows, and the checks of their order that the reader gives a file."""

from collections.abc import Hashable
from datetime import UTC, date, datetime
from typing import Any

import numpy as np
import pandas as pd

from regauge.errors import InputError
from regauge.io.dates.labels import date_of_text, dates_of_numbers, dates_of_texts
from regauge.io.words import ASSET_NAMES, fold
from regauge.rows import Table, as_table, show_time


def as_history(data: Any) -> Table:
    """Like `as_table`, for rows whose order matters."""
    table = as_table(data)
    ordered_dates(table)
    return table


def ordered_dates(table: Table, after: pd.Timestamp | None = None) -> pd.DatetimeIndex | None:
    """The dates of the rows, if they have any. They must rise, and come `after` that one."""
    times = _times(table)
    if times is None or (dates := _dates(times)) is None:
        return None
    if dates.hasnans:
        raise InputError(f"Row {np.argmax(dates.isna())} has no date. Give it one, or drop it.")
    if not (rising := dates.values[1:] > dates.values[:-1]).all():
        _refuse_repeats(times, dates)
        raise _out_of_order(times, int(rising.argmin()))
    if len(dates):
        check_is_later(dates[0], after)
    return dates


def check_no_repeats(table: Table) -> None:
    """For rows whose order does not matter."""
    if (
        table.times is not None
        and not table.times.is_unique
        and (times := _times(table)) is not None
    ):
        _refuse_repeats(times, _dates(times))


def check_is_later(moment: pd.Timestamp, last: pd.Timestamp | None) -> None:
    if last is not None and moment <= last:
        raise InputError(
            f"Row {show_time(moment)} is not after {show_time(last)}, the last one learned, and no "
            "row is learned twice. Pass only later rows or, to learn these anyway, no dates."
        )


def moment_of(time: Hashable) -> pd.Timestamp | None:
    """One row's time as `ordered_dates` would give it, or None if it is no date."""
    if isinstance(time, str):
        time = date_of_text(time)
    elif isinstance(time, pd.Period):
        time = time.start_time
    if not isinstance(time, date | np.datetime64) or time != time:
        return None
    if isinstance(time, datetime) and time.tzinfo:
        time = time.astimezone(UTC).replace(tzinfo=None)
    return time if type(time) is pd.Timestamp else pd.Timestamp(time)


def _out_of_order(times: pd.Index[Any], at: int) -> InputError:
    return InputError(
        f"Row {show_time(times[at + 1])} comes after {show_time(times[at])}, but rows must run "
        "from oldest to newest. Use sort_index() first, on an index of dates."
    )


def _times(table: Table) -> pd.Index[Any] | None:
    """The index, or its level that dates the rows. None if another level divides the days."""
    if not isinstance(index := table.times, pd.MultiIndex):
        return index
    levels = [index.get_level_values(i) for i in range(index.nlevels)]
    dated = [(level, dates) for level in levels if (dates := _dates(level)) is not None]
    if not dated:
        return None
    times, dates = max(dated, key=lambda pair: pair[1].nunique())
    if dates.is_unique or not index.is_unique:
        return times
    for at, level in enumerate(levels):
        named = fold(str(level.name)) in ASSET_NAMES or str(level[0])[:1].isalpha()
        if named and level is not times and level.nunique() > 1:
            raise InputError(
                f"The index has a row for each date and asset, such as {level[0]!r}. Give each "
                f"asset a column with unstack({at}) or, if the rows are one history, drop the "
                "index with reset_index(drop=True)."
            )
    if (falling := dates.values[1:] < dates.values[:-1]).any():
        raise _out_of_order(times, int(falling.argmax()))
    return None


def _refuse_repeats(times: pd.Index[Any], dates: pd.DatetimeIndex | None) -> None:
    if dates is not None and (repeats := dates.duplicated() & dates.notna()).any():
        raise InputError(
            f"The date {show_time(times[int(repeats.argmax())])} occurs twice. Keep one row for "
            "it, as returns[~returns.index.duplicated()] does or, if both are meant, drop the "
            "dates with reset_index(drop=True)."
        )


def _dates(times: pd.Index[Any]) -> pd.DatetimeIndex | None:
    """An index of any sort as dates without a zone, with NaT where one is missing."""
    if isinstance(times, pd.DatetimeIndex):
        return times.tz_convert(None) if times.tz else times
    if isinstance(times, pd.PeriodIndex):
        return times.start_time
    if isinstance(times, pd.RangeIndex) or not len(known := times.to_flat_index().dropna()):
        return None
    found: Any = None
    if times.dtype.kind in "iuf":
        found = dates_of_numbers(times.to_numpy(float, na_value=np.nan))
    elif all(isinstance(label, str) for label in known):
        found = dates_of_texts([label if isinstance(label, str) else "" for label in times])
    elif isinstance(known[0], date | np.datetime64 | pd.Period | str):
        found = pd.DatetimeIndex(list(map(moment_of, times)))
    # A few labels among many may look like dates by chance.
    return None if found is None or pd.isna(found).mean() > 0.5 else pd.DatetimeIndex(found)
