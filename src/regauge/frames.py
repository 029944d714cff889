"""A frame of any library as a pandas frame, with its column of dates as the index."""

from collections.abc import Hashable
from typing import Any

import pandas as pd
from pandas.api.types import infer_dtype

from regauge.errors import InputError
from regauge.io.dates.labels import dates_of_numbers, dates_of_texts
from regauge.io.words import DATE_NAMES, fold

_ROW_NUMBERS = ("index", "Unnamed: 0")
"""What polars and pandas call an index that has become a column."""


def is_frame(data: Any) -> bool:
    # The class is asked, since a lazy frame would run its query to answer.
    return hasattr(type(data), "columns")


def as_pandas(data: Any) -> Any:
    """A frame as pandas, on its dates. Anything else is returned as it is."""
    if not is_frame(data):
        return data
    frame = data if isinstance(data, pd.DataFrame) else _converted(data)
    if frame.index.dtype.kind not in "iu" or frame.index.name is not None:
        return frame
    if not (found := _time_columns(frame)):
        return frame
    # Beside dates, a count of the rows or of the years says nothing more.
    best = [times for times in found.values() if times.dtype.kind not in "iuf"] or [*found.values()]
    if len(best) > 1:
        names = " and ".join(repr(times.name) for times in best)
        raise InputError(f"The columns {names} all date the rows. Combine them, or keep one.")
    return frame.iloc[:, [at not in found for at in range(frame.shape[1])]].set_axis(best[0])


def times_of(frame: pd.DataFrame, given: Any) -> pd.Index[Any] | None:
    """The index of `as_pandas(given)`; None if it only counts rows that had no labels."""
    is_made_up = not isinstance(given, pd.DataFrame) and isinstance(frame.index, pd.RangeIndex)
    return None if is_made_up else frame.index


def as_series(row: Any) -> Any:
    """A frame of one row as a Series, named by its time. Anything else is returned as it is."""
    if not is_frame(row):
        return row
    if len(frame := as_pandas(row)) != 1:
        return frame
    series, times = frame.iloc[0], times_of(frame, row)
    series.name = None if times is None else times[0]
    return series


def by_asset(amounts: Any) -> Any:
    """Like `as_series`, and also for a column of assets' names beside one of numbers."""
    if not is_frame(amounts):
        return amounts
    frame = as_pandas(amounts)
    names = [name for name, column in frame.items() if _content(column) == "string"]
    if frame.shape[1] == 2 and len(names) == 1 and not has_dates(frame):
        return frame.set_index(names).iloc[:, 0]
    return as_series(frame)


def has_dates(frame: pd.DataFrame) -> bool:
    """Whether the rows are labelled by something other than numbers."""
    return frame.index.dtype.kind not in "iufb"


def _converted(data: Any) -> pd.DataFrame:
    import narwhals

    try:
        frame = narwhals.from_native(data, pass_through=True)
        if isinstance(frame, narwhals.LazyFrame):
            frame = frame.collect()
        elif not isinstance(frame, narwhals.DataFrame):
            frame = narwhals.from_arrow(data, backend="pyarrow")
        converted: pd.DataFrame = frame.to_pandas()
    except (TypeError, ValueError) as error:
        reason = " ".join(str(error).split())
        raise InputError(
            f"This {type(data).__name__} cannot be used as a table ({reason}). Pass a pandas or "
            "polars frame, or an Arrow table, with a name of its own for each column."
        ) from None
    return converted


def _time_columns(frame: pd.DataFrame) -> dict[int, pd.Index[Any]]:
    """By their place, the columns that date or count the rows."""
    kinds = zip(frame.columns.tolist(), frame.dtypes.tolist(), strict=True)
    return {
        at: times
        for at, (name, dtype) in enumerate(kinds)
        if (dtype.kind != "f" or _is_date_name(name))
        and (times := _as_times(frame.iloc[:, at])) is not None
    }


def _is_date_name(name: Hashable) -> bool:
    return isinstance(name, str) and fold(name) in DATE_NAMES


def _content(column: pd.Series[Any]) -> str:
    if column.isna().all() and column.dtype.kind != "M" and not _is_date_name(column.name):
        return "empty"
    is_coded = isinstance(column.dtype, pd.CategoricalDtype)
    return infer_dtype(column.cat.categories if is_coded else column)


def _as_times(column: pd.Series[Any]) -> Any:
    """The column as an index, or None if it is not one of times."""
    name, content = column.name, _content(column)
    is_named = _is_date_name(name)
    dates: Any = None
    if is_named and column.empty and column.dtype.kind == "O":
        return pd.DatetimeIndex([], dtype="M8[us]", name=name)
    if content == "period":
        return pd.PeriodIndex(column)
    if content in ("date", "datetime", "datetime64"):
        dates = column.to_numpy(object) if column.dtype.kind == "O" else column
    elif content == "string":
        dates = dates_of_texts(column.astype(str).fillna("").tolist())
        if dates is None or pd.isna(dates).any():
            return pd.Index(column) if is_named else None
    elif content in ("integer", "floating") and is_named and len(column):
        dates = dates_of_numbers(column.to_numpy(float, na_value=float("nan")))
    if dates is None:
        # In capitals, DAY and TIME are tickers.
        counts = name in _ROW_NUMBERS or (is_named and not str(name).isupper())
        is_time = (counts and content == "integer") or (is_named and fold(str(name)) == "date")
        return pd.Index(column) if is_time else None
    try:
        index = pd.DatetimeIndex(dates, name=name)
    except ValueError:  # Each has an offset of its own.
        return pd.Index(column)
    # Libraries keep days in different units, and results are to have one index.
    return index if index.unit == "ns" else index.as_unit("us")
