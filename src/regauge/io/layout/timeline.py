"""Which columns tell the time, and the time of each row.

The key column is the one that holds the dates, or else the numbers of the rows.
"""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from regauge.arrays import Floats, Integers
from regauge.io.context import CellError, ReadContext
from regauge.io.dates.numeric import (
    MONTH_FORMS,
    SPREADSHEET,
    Times,
    are_surely_dates,
    find_form,
    is_off_week,
    is_ordered,
    to_times,
)
from regauge.io.dates.parser import ROW_NUMBERS, DateParser, why_no_date
from regauge.io.dates.written import is_date
from regauge.io.layout.extent import data_rows
from regauge.io.layout.values import read_columns
from regauge.io.numbers import is_number
from regauge.io.table.raw import RawTable
from regauge.io.words import COUNTER_NAMES, DATE_NAMES, MONTHS, ROW_NAMES, fold

_DAYS_FROM_1900_TO_1904 = 1462
_DAY = np.timedelta64(1, "D")
_DATE_PARTS = {part: part for part in ("year", "quarter", "month", "week", "day")}
_DATE_PARTS |= dict.fromkeys(("weekday", "dayofweek"), "day_of_week")
_YEAR = re.compile(r"(?<![\d.])(?:19|20)\d\d(?!\d)")
_STAMP = re.compile(r"[A-Za-z_ ]{0,5}(\d{4,})(?:\.0| .*)?")  # 2016, FY2016, "2016 [YR2016]"
_LONG_NUMBER = re.compile(r"\d{8,19}(?:\.0+)?|\d\.\d+[eE]\+(?:0[7-9]|1\d)")
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[AaPp][Mm])?")


class Timeline(NamedTuple):
    """A table cut to its rows of data, their times or row numbers, and the remaining columns."""

    table: RawTable
    times: NDArray[Any]
    name: str | None
    columns: list[int]
    parser: DateParser
    """It has settled how the dates are spelled, and can read those of later rows."""
    key: int | None = None
    """The column that tells the time, unless there is none or it takes several."""


def date_columns(table: RawTable) -> list[int]:
    """The columns that start with a written date, or else the first if most of its cells are."""
    dated = [j for j, cell in enumerate(table.sample[0]) if is_date(cell or table.sample[-1][j])]
    if not dated and 2 * sum(is_date(row[0]) for row in table.sample) > len(table.sample):
        return [0]
    return dated


def find_timeline(
    table: RawTable, columns: list[int], dated: list[int], context: ReadContext
) -> Timeline:
    """Read the dates among `columns`, of which those in `dated` hold written ones."""
    key, named = _key_column(table, columns, dated, context)
    stamped = dated or (named and key is not None and is_number(table.sample[0][key]))
    months = not dated and {MONTHS.get(fold(name)) for name in table.names} >= {*range(1, 13)}
    if "date_column" not in context.options and (months or (not stamped and _dates_across(table))):
        column = key + 1 if months and key is not None else "none"
        raise context.error(
            "has its dates across the top. Transpose or stack it, so that each row is a date or, "
            f"if these are the names of assets, pass --date-column {column}."
        )
    rest = [j for j in columns if j != key and j not in dated]
    if key is None:
        return _undated(table, rest, context)
    parser = DateParser(context)
    try:
        stamps = [row[key] for row in table.sample]
        timed = len(stamps[0]) == 8 and stamps[0].isdecimal() and _hours(table, rest) is not None
        if parser.are_numbers(stamps) and not (timed and "date_format" not in context.options):
            return _numbered(table, key, named, rest, parser, context)
        return _written(table, key, columns, rest, parser, context)
    except CellError as error:
        raise context.error(str(error), table.lines[error.position], table.name(key)) from None


def _written(
    table: RawTable,
    key: int,
    columns: list[int],
    rest: list[int],
    parser: DateParser,
    context: ReadContext,
) -> Timeline:
    """Written dates in the `key` column, perhaps with the time of day in another."""
    stamps = table.cells.column(key)
    hours = _hours(table, rest)
    first = next((row[key] for row in table.sample if row[key]), "")
    joined = hours is not None and ":" not in first and "date_format" not in context.options
    if hours is not None and joined:
        rest.remove(hours)
        days = stamps.cast(pa.date32()) if pa.types.is_timestamp(stamps.type) else stamps
        times_of_day = table.text(hours).fill_null("00:00")
        stamps = pc.binary_join_element_wise(days.cast(pa.string()), times_of_day, " ")
    times = parser.parse_column(stamps)
    if table.dates is not None and not joined:
        stored = table.typed(table.dates, key)
        times = np.where(np.isnat(stored), times, stored)
    rows = data_rows(table, columns, key, ~np.isnat(times), context)
    context.assume("date_column", f"dates in {table.name(key)!r}")
    table, times, name = table.take(rows), times[rows], table.names[key] or None
    rest = _without_counters(table, rest, times)
    # TIME is a ticker too, but a day's prices would not come in several rows.
    if _clock(table, rest) is not None and _are_recurring_days(times):
        (times, rest), joined = _with_time_of_day(table, times, rest, context), True
    return Timeline(table, times, name, rest, parser, None if joined else key)


def _hours(table: RawTable, columns: list[int]) -> int | None:
    """The column that has the time of day written out."""
    named = [j for j in columns[3:][-2:] if fold(table.names[j]) in DATE_NAMES]
    return next(
        (j for j in columns[:3] + named if _TIME_OF_DAY.fullmatch(table.sample[0][j])), None
    )


def _are_recurring_days(times: Times) -> bool:
    days = np.unique(times)
    return 4 * len(days) <= 3 * len(times) and bool((days == days.astype("M8[D]")).all())


def _key_column(
    table: RawTable, columns: list[int], dated: list[int], context: ReadContext
) -> tuple[int | None, bool]:
    """The likeliest column of dates, and whether its name, its cells or the user say so."""
    if (given := context.options.get("date_column")) is not None:
        none = given.lower() == "none" and given not in table.names
        return (None, False) if none else (table.find("date_column", given, context), True)
    named = [j for j in dated or columns if fold(table.names[j]) in DATE_NAMES]
    if not dated and "date_format" not in context.options:
        # DAY and TIME are tickers as well, and prices are seldom whole numbers.
        named = [j for j in named if j == columns[0] or not _is_fraction(table, j)]
        named.sort(key=lambda j: "date" not in fold(table.names[j]))
        # "Time" may be only the time of day.
        if not named or fold(table.names[named[0]]) == "time":
            named = _dates_by_value(table, named + columns, context) or named
    if named or dated:
        return (named or dated)[0], True
    first = next((j for j in columns if any(row[j] for row in table.sample)), columns[0])
    cell = table.sample[0][first]
    # Dates in an unknown spelling must not pass for notes: the rows might run backwards.
    if "date_format" in context.options or (not is_number(cell) and _YEAR.search(cell)):
        return first, True
    whole = all(row[first].isdecimal() for row in table.sample[:2])
    return (first if whole and len(columns) > 1 else None), False


def _dates_by_value(table: RawTable, columns: list[int], context: ReadContext) -> list[int]:
    """The columns of numbers that can only be dates."""
    numbers_in = DateParser(context).numbers_in
    long = (j for j in columns if _LONG_NUMBER.fullmatch(table.sample[0][j]))
    return [j for j in long if are_surely_dates(numbers_in(table.cells.column(j)))]


def _dates_across(table: RawTable) -> bool:
    """Whether the top row is mostly dates. As numbers, they may have passed for data."""
    top = [cell for cell in (table.names if any(table.names) else table.sample[0]) if cell]
    if 2 * sum(map(is_date, top)) > len(top):
        return True
    stamps = np.array([float(found[1]) for found in map(_STAMP.fullmatch, top) if found])
    if len(stamps) < 2 + (len(stamps) == len(top)) or 2 * len(stamps) < len(top):
        return False
    form = find_form(stamps, named=True) if is_ordered(stamps) else None
    return form is not None and (form != SPREADSHEET or bool(np.ptp(np.diff(stamps)) <= 4))


def _is_fraction(table: RawTable, column: int) -> bool:
    cell = table.sample[0][column]
    return not cell or (is_number(cell) and not cell.isdecimal())


def _without_counters(table: RawTable, columns: list[int], times: NDArray[Any]) -> list[int]:
    """The columns without those that only number the rows, or spell their dates once more."""
    whole = (j for j in columns if table.sample[0][j].removesuffix(".0").isdecimal())
    counters = {j for j in whole if len(columns) > 1 and _is_counter(table, j, times[:3])}
    return [j for j in columns if j not in counters]


def _is_counter(table: RawTable, column: int, times: NDArray[Any]) -> bool:
    word, cells = fold(table.names[column]), [row[column] for row in table.sample[: len(times)]]
    if not (cells and all(cell.removesuffix(".0").isdecimal() for cell in cells)):
        return False
    numbers = np.array(cells, float)
    if column == 0 and any(table.names) and (not word or word in ROW_NAMES):
        return True  # as pandas and R write them
    if word in ROW_NAMES | COUNTER_NAMES:  # Where dates recur, these may number the assets.
        return bool((np.abs(np.diff(numbers)) == 1).all()) and len(set(times)) == len(times)
    if times.dtype.kind != "M":  # R's series number their rows as both time and year.
        return word in DATE_NAMES and np.array_equal(numbers, times)
    if part := _DATE_PARTS.get(word):  # Weekdays and weeks are counted from 0 or from 1.
        own = [getattr(pd.Timestamp(time), part) for time in times[: len(cells)]]
        return bool(np.isin(numbers - own, (-1, 0, 1) if "week" in word else 0).all())
    form = find_form(numbers, named=True) if numbers.min() > 1e7 else None
    return bool(form and (abs(to_times(numbers, form) - times[: len(cells)]) <= _DAY).all())


def _numbered(
    table: RawTable,
    key: int,
    named: bool,
    rest: list[int],
    parser: DateParser,
    context: ReadContext,
) -> Timeline:
    """Numbers in the `key` column: dates in some form, row numbers, or just an asset."""
    values = parser.numbers_in(table.cells.column(key))
    if table.dates is not None and context.options.get("date_format") == "excel":
        zero = np.datetime64("1904-01-01" if table.counts_from_1904 else "1899-12-30")
        values = np.fmax(values, (table.typed(table.dates, key) - zero) / _DAY)
    if not _tells_time(values[np.isfinite(values)][:200], table, key, named, context):
        return _undated(table, sorted([key, *rest]), context)
    rows = data_rows(table, sorted([key, *rest]), key, np.isfinite(values), context)
    table, values = table.take(rows), values[rows]
    rest = _without_counters(table, rest, values)
    if not len(values):
        return Timeline(table, values.astype(np.int64), None, rest, parser, key)
    name, others = table.names[key] or None, len(rest)
    values, rest = _with_month_and_day(table, key, values, rest, context)
    form = parser.settle_numbers(values, named, unlabelled=name is None)
    if form == ROW_NUMBERS:
        context.assume("date_format", f"no dates: {table.name(key)!r} numbers the rows")
        return Timeline(table, _row_numbers(values), name, rest, parser, key)
    context.assume("date_format", f"dates in {table.name(key)!r} as {form}")
    if form == SPREADSHEET and table.counts_from_1904:
        values = values + _DAYS_FROM_1900_TO_1904
    if form == SPREADSHEET and "date_format" not in context.options and is_off_week(values):
        raise context.error(
            "as a spreadsheet's day numbers, these have a five-day week that includes Saturday. R "
            "counts days from 1970, and SAS and Stata from 1960: export those as dates, or pass "
            "--date-format rows. If they are a spreadsheet's, pass --date-format excel.",
            column=table.name(key),
        )
    times = parser.times_of(values, form)
    if (impossible := np.isnat(times)).any():
        for row in np.flatnonzero(impossible).tolist():
            table.refuse(row, key, why_no_date(table.cell(row, key)), context)
        table, times = table.take(np.flatnonzero(~impossible)), times[~impossible]
    if form not in ("years", "YYYYMM", *MONTH_FORMS):
        times, rest = _with_time_of_day(table, times, rest, context)
    return Timeline(table, times, name, rest, parser, key if len(rest) == others else None)


def _row_numbers(values: Floats) -> Integers:
    """Whole numbers as they are. Others, such as R's fractional years, keep only their order."""
    whole = (values == np.floor(values)).all() and np.abs(values).max() < 1e18
    return values.astype(np.int64) if whole else np.unique(values, return_inverse=True)[1]


def _tells_time(
    start: Floats, table: RawTable, key: int, named: bool, context: ReadContext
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
    return counts or (len(start) > 0 and find_form(start[:24], named=False) is not None)


def _named(table: RawTable, columns: list[int], name: str) -> int | None:
    """The column of whole numbers that has this name."""
    whole = (j for j in columns if table.sample[0][j].isdecimal())
    return next((j for j in whole if fold(table.names[j]) == name), None)


def _digits(table: RawTable, columns: list[int], context: ReadContext) -> Floats:
    """Parts of a date or time, with zero for a cell that is no number."""
    return np.nan_to_num(read_columns(table, columns, context).matrix, posinf=0, neginf=0)


def _with_month_and_day(
    table: RawTable, key: int, values: Floats, rest: list[int], context: ReadContext
) -> tuple[Floats, list[int]]:
    """Join columns of years, quarters or months, and days into YYYYMM or YYYYMMDD."""
    names = "year", "quarter", "month", "day"
    year, quarter, month, day = (_named(table, [key, *rest], name) for name in names)
    if year is None or key not in (year, month, day) or (month, quarter) == (None, None):
        return values, rest
    parts = [j for j in (year, quarter if month is None else month, day) if j is not None]
    digits = _digits(table, parts, context)
    if month is None:
        digits[1] = 3 * digits[1] - 2
    rest = [j for j in rest if j not in (year, quarter, month, day)]
    return 100.0 ** np.arange(len(parts))[::-1] @ digits, rest


def _clock(table: RawTable, columns: list[int]) -> int | None:
    """The column that has the time of day as a whole number."""
    found = (_named(table, columns, name) for name in ("time", "hour"))
    return next((j for j in found if j is not None), None)


def _with_time_of_day(
    table: RawTable, days: Times, rest: list[int], context: ReadContext
) -> tuple[Times, list[int]]:
    """Add a column of times such as 153000, 1530 or the hour 15 to the days."""
    if (column := _clock(table, rest)) is None:
        return days, rest
    digits = _digits(table, [column], context)[0].astype(np.int64)
    if len(table.sample[0][column]) <= 4 and (latest := digits.max(initial=0)) <= 2400:
        digits *= 10_000 if latest <= 24 and fold(table.names[column]) == "hour" else 100
    seconds = digits // 10_000 * 3600 + digits // 100 % 100 * 60 + digits % 100
    return days + seconds.astype("m8[s]"), [j for j in rest if j != column]


def _undated(table: RawTable, columns: list[int], context: ReadContext) -> Timeline:
    """No column tells the time, so the rows are counted from 0."""
    key = next((j for j in columns if any(is_number(row[j]) for row in table.sample)), None)
    if key is None:
        raise context.error("has no column of numbers. Check --delimiter and --header-line.")
    numbers = read_columns(table, [key], context)
    readable = ~numbers.unreadable[0]
    readable[-1] |= table.is_open(-1, key)  # If it is cut short, it is refused as that.
    # Only its other cells tell a row whose first value is missing from an empty line.
    gaps = np.flatnonzero(np.isnan(numbers.matrix[0]) & readable)
    if len(gaps) and len(columns) > 1:
        cells = table.cells.take(gaps)
        filled = [cells.column(j).is_valid().to_numpy() for j in columns if j != key]
        readable[gaps] = np.any(filled, axis=0)
    elif len(gaps):
        readable[gaps[gaps > np.flatnonzero(np.isfinite(numbers.matrix[0])).max(initial=0)]] = False
    table = table.take(data_rows(table, columns, key, readable, context))
    context.assume("newest_first", "no dates, oldest row first")
    # A line that is set aside keeps its number, so that mending it does not move the later ones.
    times = np.arange(len(table)) + np.searchsorted(sorted(context.damaged), table.lines)
    step = -1 if context.options.get("newest_first") else 1
    return Timeline(table, times[::step], None, columns, DateParser(context))
