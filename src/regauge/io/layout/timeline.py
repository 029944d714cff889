"""Which columns tell the time, and the time of each row."""

import re
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from regauge.io.cells import is_number
from regauge.io.context import ReadContext, shown
from regauge.io.date_columns import written_dates
from regauge.io.date_numbers import numeric_dates
from regauge.io.dates import is_date
from regauge.io.layout.extent import data_rows
from regauge.io.numbers import read_numbers
from regauge.io.options import DATE_FORMAT_WORDS
from regauge.io.table.raw import RawTable
from regauge.io.words import DATE_NAMES, ROW_NAMES, fold

_YEAR = re.compile(r"(?<![\d.])(?:19|20)\d\d(?!\d)")
_CLOCK = re.compile(r"\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[AaPp][Mm])?")


class Timeline(NamedTuple):
    """A table cut to its rows of data, their times or row numbers, and the remaining columns."""

    table: RawTable
    times: NDArray[Any]
    name: str | None
    columns: list[int]
    key: int | None = None
    """The column that tells the time, unless there is none or it takes several."""


def date_columns(table: RawTable) -> list[int]:
    """The columns that start with a written date."""
    first = table.sample[0]
    return [j for j, cell in enumerate(first) if is_date(cell or table.sample[-1][j])]


def find_timeline(
    table: RawTable, columns: list[int], dated: list[int], context: ReadContext
) -> Timeline:
    """Read the dates among `columns`, of which those in `dated` hold written ones."""
    key, named = _key_column(table, columns, dated, context)
    rest = [j for j in columns if j != key and j not in dated]
    if key is None:
        return _undated(table, rest, context)
    pattern = context.options.get("date_format")
    first = next((row[key] for row in table.sample if row[key]), "")
    if pattern in DATE_FORMAT_WORDS or (not pattern and is_number(first)):
        return _numbered(table, key, named, rest, context)
    cells = table.cells.column(key)
    clock = next((j for j in rest[:3] if _CLOCK.fullmatch(table.sample[0][j])), None)
    if clock is not None and ":" not in first and not pattern:
        rest.remove(clock)
        days = cells.cast(pa.date32()) if pa.types.is_timestamp(cells.type) else cells
        hours = table.cells.column(clock).cast(pa.string()).fill_null("00:00")
        cells = pc.binary_join_element_wise(days.cast(pa.string()), hours, " ")
    times = written_dates(table, key, cells, context)
    rows = data_rows(table, columns, key, ~np.isnat(times), context)
    context.assume("date_column", f"dates in {table.name(key)!r}")
    name, alone = table.names[key] or None, clock is None or clock in rest
    return Timeline(
        table.take(rows), times[rows], name, _values(table, rest), key if alone else None
    )


def _key_column(
    table: RawTable, columns: list[int], dated: list[int], context: ReadContext
) -> tuple[int | None, bool]:
    """The likeliest column of dates, and whether anything but its place says so."""
    if (given := context.options.get("date_column")) is not None:
        none = given.lower() == "none" and given not in table.names
        return (None, False) if none else (table.find("date_column", given, context), True)
    named = [j for j in dated or columns if fold(table.names[j]) in DATE_NAMES]
    if not dated and "date_format" not in context.options:
        # DAY and TIME are tickers as well, and prices are seldom whole numbers.
        named = [j for j in named if j == columns[0] or not _is_fraction(table, j)]
        named.sort(key=lambda j: "date" not in fold(table.names[j]))
    if named or dated:
        return (named or dated)[0], True
    first = next((j for j in columns if any(row[j] for row in table.sample)), columns[0])
    cell = table.sample[0][first]
    # Dates in an unknown spelling must not pass for notes: the rows might run backwards.
    if "date_format" in context.options or (not is_number(cell) and _YEAR.search(cell)):
        return first, True
    whole = all(row[first].isdecimal() for row in table.sample[:2])
    return (first if whole and len(columns) > 1 else None), False


def _is_fraction(table: RawTable, column: int) -> bool:
    cell = table.sample[0][column]
    return not cell or (is_number(cell) and not cell.isdecimal())


def _values(table: RawTable, columns: list[int]) -> list[int]:
    """The columns without the row numbers that pandas and R write first."""
    if len(columns) > 1 and columns[0] == 0 and any(table.names):
        numbered = all(row[0].isdecimal() for row in table.sample[:4] if is_number(row[0]))
        if numbered and (not table.names[0] or fold(table.names[0]) in ROW_NAMES):
            return columns[1:]
    return columns


def _numbered(
    table: RawTable, key: int, named: bool, rest: list[int], context: ReadContext
) -> Timeline:
    """A first column of numbers: dates by some convention, row numbers, or just an asset."""
    quiet = ReadContext(context.source, {"decimal": context.options.get("decimal")}, context.unit)
    if table.sample[0][key].isdecimal():
        quiet.options["decimal"] = "."
    values = read_numbers(table, [key], quiet).values[0]
    if not _tells_time(values[np.isfinite(values)][:200], table, key, named, context):
        return _undated(table, sorted([key, *rest]), context)
    rows = data_rows(table, sorted([key, *rest]), key, np.isfinite(values), context)
    table, values = table.take(rows), values[rows]
    if not len(values):
        return Timeline(table, values.astype(np.int64), None, rest, key)
    others = len(rest)
    values, rest = _with_parts(table, key, values, rest, context)
    name = table.names[key] or None
    if found := numeric_dates(values, named or name is None, context):
        times, convention = found
        for row in np.flatnonzero(np.isnat(times)).tolist():
            what = f"{shown(table.cell(row, key))} is not a date ({convention}). Correct the line."
            error = context.error(what, table.lines[row], table.name(key))
            context.refuse(error, table.lines[row], table.row(row))
        if context.damaged:
            sound = np.flatnonzero(~np.isnat(times))
            table, times = table.take(sound), times[sound]
        context.assume("date_format", f"dates in {table.name(key)!r} as {convention}")
        times, rest = _with_clock(table, times, rest, context)
        return Timeline(
            table, times, name, _values(table, rest), key if len(rest) == others else None
        )
    if named and "date_format" not in context.options and values.min() > 9_999:
        raise context.error(
            f"{shown(table.cell(0, key))} is no date in a known form. Give its pattern with "
            "--date-format or, if these only number the rows, pass --date-format rows.",
            table.lines[0],
            table.name(key),
        )
    context.assume("date_format", f"no dates: {table.name(key)!r} numbers the rows")
    context.settled["date_format"] = "rows"
    if (values != np.floor(values)).any() or np.abs(values).max() > 1e18:
        values = np.unique(values, return_inverse=True)[1]  # R's fractional years keep their order.
    return Timeline(table, values.astype(np.int64), name, _values(table, rest), key)


def _tells_time(
    start: NDArray[np.float64], table: RawTable, key: int, named: bool, context: ReadContext
) -> bool:
    """Whether a column's first numbers are dates or row numbers. T, X and DAY are tickers too."""
    if "date_column" in context.options or "date_format" in context.options:
        return True
    steps, word = np.diff(start), fold(table.names[key])
    if (start != np.floor(start)).any():
        return named and ("date" in word or bool((steps >= 0).all() or (steps <= 0).all()))
    if named or (any(table.names) and not table.names[key]):
        return True
    if word in ROW_NAMES and 2 * np.count_nonzero(np.abs(steps) <= 1) >= len(steps):
        return True
    counts = len(start) > 2 and start[0] in (0, 1) and bool((steps == 1).all())
    return counts or (len(start) > 0 and numeric_dates(start[:24], False, context) is not None)


def _named(table: RawTable, columns: list[int], name: str) -> int | None:
    whole = (j for j in columns if table.sample[0][j].isdecimal())
    return next((j for j in whole if fold(table.names[j]) == name), None)


def _with_parts(
    table: RawTable, key: int, values: NDArray[np.float64], rest: list[int], context: ReadContext
) -> tuple[NDArray[np.float64], list[int]]:
    """Join columns of years, months and days into YYYYMMDD."""
    year, month, day = (_named(table, [key, *rest], part) for part in ("year", "month", "day"))
    if year is None or month is None or key not in (year, month, day):
        return values, rest
    parts = [year, month] if day is None else [year, month, day]
    digits = np.nan_to_num(read_numbers(table, parts, context).values)
    return 100.0 ** np.arange(len(parts))[::-1] @ digits, [j for j in rest if j not in parts]


def _with_clock(
    table: RawTable, days: NDArray[Any], rest: list[int], context: ReadContext
) -> tuple[NDArray[Any], list[int]]:
    """Add a column of times such as Stooq's 153000 to the days."""
    if (clock := _named(table, rest, "time")) is None:
        return days, rest
    digits = np.nan_to_num(read_numbers(table, [clock], context).values[0]).astype(np.int64)
    seconds = digits // 10_000 * 3600 + digits // 100 % 100 * 60 + digits % 100
    return days + seconds.astype("m8[s]"), [j for j in rest if j != clock]


def _undated(table: RawTable, columns: list[int], context: ReadContext) -> Timeline:
    if 2 * sum(map(is_date, table.names)) > len(table.names):
        raise context.error(
            "has its dates across the top. Transpose it, so that each row is a date."
        )
    key = next((j for j in columns if any(is_number(row[j]) for row in table.sample)), None)
    if key is None:
        raise context.error("has no column of numbers. Check --delimiter and --header-line.")
    numbers = read_numbers(table, [key], context)
    readable = ~numbers.unreadable[0]
    # Only its other cells tell a row whose first value is missing from an empty line.
    gaps = np.flatnonzero(np.isnan(numbers.values[0]) & readable)
    if len(gaps) and len(columns) > 1:
        cells = table.cells.take(gaps)
        filled = [cells.column(j).is_valid().to_numpy() for j in columns if j != key]
        readable[gaps] = np.any(filled, axis=0)
    elif len(gaps):
        readable[gaps[gaps > np.flatnonzero(np.isfinite(numbers.values[0])).max(initial=0)]] = False
    table = table.take(data_rows(table, columns, key, readable, context))
    context.assume("newest_first", "no dates, oldest row first")
    # A line that is set aside keeps its number, so that mending it does not move the later ones.
    times = np.arange(len(table)) + np.searchsorted(sorted(context.damaged), table.lines)
    return Timeline(
        table, times[::-1] if context.options.get("newest_first") else times, None, columns
    )
