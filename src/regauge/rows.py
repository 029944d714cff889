"""Users' rows and tables as checked float arrays with their labels."""

import reprlib
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence, ValuesView
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from regauge.arrays import Floats
from regauge.errors import InputError
from regauge.frames import as_pandas, as_series, is_frame, times_of
from regauge.limits import LARGEST_VALUE, MAX_ASSETS, MAX_COLUMNS
from regauge.return_types import stamp_of
from regauge.terminal import printable

Labels = tuple[Hashable, ...]

FLAGS = frozenset({bool, np.bool_})
_PLAIN = frozenset({float, Decimal, type(None)})


class Table(NamedTuple):
    """Rows by assets, C-ordered and writable, with NaN where a value is missing."""

    values: Floats
    labels: Labels | None
    times: pd.Index[Any] | None
    stamp: str | None = None
    """What the reader noted on the frame: see `return_types`."""

    def name(self, column: int) -> Hashable:
        return column if self.labels is None else self.labels[column]

    def place(self, row: int, column: int) -> str:
        time = row if self.times is None else self.times[row]
        return f"Row {show_time(time)}, column {self.name(column)!r}"


def show_time(time: object) -> str:
    return str(time).removesuffix(" 00:00:00")


def listing(names: Iterable[Hashable], most: int = 8) -> str:
    """A few names, for a message."""
    every = [printable(name) for name in names]
    rest = f" and {len(every) - most} more" if len(every) > most else ""
    return ", ".join(every[:most]) + rest


def as_table(data: Any) -> Table:
    """A frame, a 2-D array, a list of dicts, or one asset's Series or 1-D array."""
    if isinstance(data, str | bytes) or hasattr(data, "__fspath__"):
        raise InputError(f"Expected returns, not the text {data!r}. Read a file with read_returns.")
    data = _listed(data)
    if isinstance(data, Mapping) or (
        isinstance(data, Sequence) and len(data) and isinstance(data[0], Mapping | pd.Series)
    ):
        try:
            data = pd.DataFrame(data)
        except ValueError as error:
            raise InputError(f"Expected a table of returns: {error}.") from None
    if isinstance(data, pd.Series):
        return _checked(cells_of(data.to_frame())._replace(stamp=stamp_of(data)))
    if is_frame(data):
        frame = as_pandas(data)
        return _checked(cells_of(frame)._replace(times=times_of(frame, data)))
    values = _array(data)
    if values.ndim not in (1, 2):
        raise InputError(f"Expected rows by assets, but the returns have shape {values.shape}.")
    return _checked(Table(values[:, None] if values.ndim == 1 else values, None, None))


def cells_of(frame: pd.DataFrame) -> Table:
    """Unchecked, and so of any type."""
    return Table(frame.to_numpy(), tuple(frame.columns.tolist()), frame.index, stamp_of(frame))


def as_row(row: Any, time: Hashable = None) -> Table:
    """One row: a dict, Series or frame by label, an array by position, or one asset's number."""
    row = as_series(row)
    labels, stamp = None, stamp_of(row)
    if isinstance(row, pd.Series):
        labels, row = tuple(row.index.tolist()), row.to_numpy()
    elif isinstance(row, Mapping):
        labels, row = tuple(row), list(row.values())
    values = np.atleast_1d(_array(_listed(row)))
    if values.ndim != 1:
        raise InputError(
            f"Expected one row, but the values have shape {values.shape}. Give one row at a "
            "time; only update_many learns a table."
        )
    times = None if time is None else pd.Index([time], dtype=object, tupleize_cols=False)
    return _checked(Table(values[None, :], labels, times, stamp))


def aligned(table: Table, labels: Labels | None, width: int) -> Floats:
    """The table's values in the order of `labels`, with NaN for the labels that it lacks."""
    if table.labels is None or table.labels == labels:
        if table.values.shape[1] != width:
            raise InputError(
                f"A row has {table.values.shape[1]} value(s), but there are {width} asset(s). Pass "
                "one for each, with NaN where it is missing, or label the values."
            )
        return table.values
    position = {label: at for at, label in enumerate(range(width) if labels is None else labels)}
    if unknown := [label for label in table.labels if label not in position]:
        known = "known by position, not by label" if labels is None else listing(labels)
        raise InputError(f"There is no asset {listing(unknown)}. The assets are {known}.")
    values = np.full((len(table.values), width), np.nan)
    values[:, [position[label] for label in table.labels]] = table.values
    return values


def check_width(n_assets: int) -> None:
    if not 0 < n_assets <= MAX_ASSETS:
        raise InputError(
            f"The returns have {n_assets:,} assets; 1 to {MAX_ASSETS:,} can be tracked at one "
            "time. Rows are dates and columns are assets."
        )


def _listed(data: Any) -> Any:
    """numpy takes a generator or a dict's values for one object."""
    return list(data) if isinstance(data, Iterator | ValuesView) else data


def _array(data: Any) -> Any:
    if np.ma.isMaskedArray(data):
        return np.ma.filled(data.astype(float), np.nan)
    try:
        values = np.asarray(data)
    except ValueError:
        if all(map(np.iterable, data)):
            raise InputError("The rows differ in length. Use NaN for a missing value.") from None
        return np.fromiter(data, object)
    # One text among numbers turns them all into text, and would hide which it was.
    if values.dtype.kind in "US":
        return np.asarray(data, dtype=object)
    # True and False among numbers turn into 1 and 0.
    if isinstance(data, list | tuple) and values.dtype.kind in "fiu":
        cells = np.asarray(data, dtype=object)
        return (
            values if FLAGS.isdisjoint(map(type, cells[(values == 0) | (values == 1)])) else cells
        )
    return values


def _checked(table: Table) -> Table:
    values, labels = table.values, table.labels
    no_quotes = labels == () and len(values) == 1  # an empty dict, in which every asset is missing
    if not (no_quotes or 0 < values.shape[1] <= MAX_COLUMNS):
        check_width(values.shape[1])
    if labels is not None and len(set(labels)) < len(labels):
        twice = dict.fromkeys(label for label in labels if labels.count(label) > 1)
        raise InputError(f"The label {listing(twice)} is used twice. Give each asset its own.")
    values = np.require(numbers_in(table), np.float64, ["C", "W", "A", "E"])
    if (
        values.size
        and max(np.fmax.reduce(values, None), -np.fmin.reduce(values, None)) > LARGEST_VALUE
    ):
        row, column = np.argwhere(np.abs(values) > LARGEST_VALUE)[0].tolist()
        raise InputError(
            f"{table.place(row, column)}: {values[row, column]} is not a return. Use NaN for a "
            "missing value."
        )
    return table._replace(values=values)


def numbers_in(table: Table) -> Floats:
    """The values, with NaN for a missing one. Text, flags, dates and durations are refused."""
    if (kind := table.values.dtype.kind) in "fiu":
        return table.values
    # As objects, times in nanoseconds would be integers.
    cells: Any = table.values if kind in "mM" else table.values.astype(object)
    if _PLAIN.issuperset(map(type, cells.flat)):
        return np.array(cells, float)
    values = np.full(cells.shape, np.nan)
    for (row, column), cell in np.ndenumerate(cells):
        if isinstance(cell, Real | Decimal) and not isinstance(cell, bool | np.timedelta64):
            too_large = isinstance(cell, int) and abs(cell) > LARGEST_VALUE
            values[row, column] = np.inf if too_large else cell
        elif cell is not None and cell is not pd.NA:
            raise InputError(
                f"{table.place(row, column)}: {reprlib.repr(cell)} is not a number. Use NaN for a "
                "missing value, and give only a column for each asset and one of dates (pivot a "
                "long table)."
            )
    return values
