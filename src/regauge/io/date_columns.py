"""Whole columns of dates, written out or as numbers.

Arrow converts the common spellings; `dates.parse_date` has the last word on every other cell.
"""

import re
from contextlib import suppress
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from regauge.io.dates import open_parts, parse_date
from regauge.io.report import Report, shown
from regauge.io.table import Table, texts

Times = NDArray[np.datetime64]

_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ][\d:.]+(Z|[-+][\d:]+)?)?")
_PATTERNS = {
    "ymd": ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%b %d, %Y", "%d %b %Y", "%d-%b-%Y", "%d-%b-%y"),
    "dmy": ("%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y", "%d/%m/%y", "%d.%m.%y"),
    "mdy": ("%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y"),
}
_ORDERS = {"dmy": "day before month", "mdy": "month before day"}
_MICROSECONDS = pa.timestamp("us")


def written_dates(table: Table, column: int, cells: pa.ChunkedArray, report: Report) -> Times:
    """The dates in a column of text, with NaT where a cell is none."""
    first = next(filter(None, texts(cells)), "").strip()
    pattern = report.options.get("date_format")
    if not pattern and (iso := _ISO.fullmatch(first)):
        with suppress(pa.ArrowInvalid):
            if not iso[1]:
                return _numpy(cells.cast(_MICROSECONDS))
            local = pc.utf8_slice_codeunits(cells, 0, -len(iso[1])).cast(_MICROSECONDS)
            return _settle(_numpy(local), _numpy(cells.cast(pa.timestamp("us", "UTC"))), report)
    order = report.options.get("date_order") or "dmy"
    if not pattern and "date_order" not in report.options and open_parts(first):
        order = _find_order(table, column, cells, report)
    local = _by_pattern(cells, first, order) if not pattern else np.full(len(cells), _NAT)
    rest = np.flatnonzero(np.isnat(local))
    if not len(rest):
        return local
    words = cells.take(rest).to_pylist()
    known = {word: parse_date(word or "", order, pattern) for word in set(words)}
    parsed = [known[word] for word in words]
    utc = local.copy()
    utc[rest] = _numpy(pa.array(parsed, _MICROSECONDS))  # Arrow moves zoned times to UTC.
    if not any(time and time.tzinfo for time in known.values()):
        return utc
    local[rest] = _numpy(pa.array([t and t.replace(tzinfo=None) for t in parsed], _MICROSECONDS))
    return _settle(local, utc, report)


_NAT = np.datetime64("NaT", "us")


def numeric_dates(
    values: NDArray[np.float64], named: bool, report: Report
) -> tuple[Times, str] | None:
    """Numbers as dates, with NaT for impossible ones, and the name of their convention.

    Unless the header has `named` the column as dates, only numbers that could hardly be prices
    are taken.
    """
    given = report.options.get("date_format")
    low, high, middle = values.min(), values.max(), values[len(values) // 2]
    whole = bool((values == np.floor(values)).all())
    steps = np.diff(values)
    ordered = bool((steps > 0).all() or (steps < 0).all())
    if not given and whole and max(-low, high) < 1e15:
        for scale, convention in ((1, "YYYYMMDD"), (100, "YYYYMM"), (10_000, "years")):
            if 1700_00_00 <= middle * scale <= 2200_00_00:
                filler = {1: 0, 100: 1, 10_000: 101}[scale]
                times = _from_digits(values.astype(np.int64) * scale + filler)
                valid = 1 - np.isnat(times).mean()
                yearly = named and bool((np.abs(steps) <= 1).all())
                if yearly if scale == 10_000 else valid > 0.8 and (named or ordered or scale == 1):
                    return times, convention
    if given == "epoch" or (not given and (named or (whole and ordered))):
        for per_second, unit in ((1e9, "ns"), (1e6, "µs"), (1e3, "ms"), (1, "s")):
            likely = (3e8 if named else 9e8) < high / per_second < 5e9
            if likely or (given and per_second == 1):
                return _from_seconds(values / per_second, 6), f"Unix time in {unit}"
    counts = bool((np.abs(steps) == 1).all())
    spaced = whole and ordered and not counts and len(values) > 20 and np.abs(steps).max() <= 5
    if given == "excel" or (not given and low > 9_000 and high < 80_000 and (named or spaced)):
        return _from_seconds((values - 25_569) * 86_400, 3), "spreadsheet day numbers"
    return None


def _from_digits(digits: NDArray[np.int64]) -> Times:
    year, month, day = digits // 10_000, digits // 100 % 100, digits % 100
    months = ((year - 1970) * 12 + month - 1).astype("M8[M]")
    days = months.astype("M8[D]") + (day - 1)
    valid = (year >= 1000) & (year <= 9999) & (month >= 1) & (month <= 12) & (day >= 1)
    late = np.flatnonzero(day > 28)
    valid[late] &= days[late].astype("M8[M]") == months[late]
    return np.where(valid, days.astype("M8[us]"), _NAT)


def _from_seconds(seconds: NDArray[np.float64], decimals: int) -> Times:
    valid = np.abs(seconds) < 2e10
    ticks = np.rint(np.where(valid, seconds, 0) * 10**decimals).astype(np.int64)
    return np.where(valid, (ticks * 10 ** (6 - decimals)).astype("M8[us]"), _NAT)


def _numpy(times: pa.Array | pa.ChunkedArray) -> Times:
    array: Times = times.to_numpy(zero_copy_only=False)
    return array


def _settle(local: Times, utc: Times, report: Report) -> Times:
    """Daily rows keep their calendar day, which UTC would shift for any market east of London."""
    if (np.isnat(local) | (local.view(np.int64) % 86_400_000_000 == 0)).all():
        return local
    if not np.array_equal(local, utc, equal_nan=True):
        report.assume("date_format", "times moved to UTC")
    return utc


def _find_order(table: Table, column: int, cells: pa.ChunkedArray, report: Report) -> str:
    """The order of day and month, from the first date that allows only one."""
    order, doubt = None, None
    for row, cell in enumerate(texts(cells)):
        if not (parts := open_parts(cell)):
            continue
        one, two = int(parts[0]), int(parts[1])
        if max(one, two) > 12:
            order, doubt = "dmy" if one > 12 else "mdy", (row, cell)
            break
        if one != two and doubt is None:
            doubt = (row, cell)
    if doubt is None:
        return "dmy"
    row, cell = doubt
    if order is None and re.match(r"\s*\d+\.", cell):
        order = "dmy"  # No country writes the month first with dots.
    if order is None or _year_may_lead(cells, cell, order):
        raise report.error(
            f"the order of day, month and year in {shown(cell)} is open, and no other date "
            "settles it. Pass --date-order dmy, mdy or ymd.",
            table.lines[row],
            table.name(column),
        )
    report.assume("date_order", _ORDERS[order])
    return order


def _year_may_lead(cells: pa.ChunkedArray, cell: str, order: str) -> bool:
    """Whether dates like 24/01/15 lie closer together with the year first."""
    if len((open_parts(cell) or "xxx")[2]) != 2:
        return False
    words = [word for word in cells.unique().slice(0, 40).to_pylist() if word and open_parts(word)]
    spans = []
    for trial in ("ymd", order):
        days = [day.toordinal() for word in words if (day := parse_date(word, trial))]
        spans.append((-len(days), max(days, default=0) - min(days, default=0)))
    return spans[0] < spans[1]


def _by_pattern(cells: pa.ChunkedArray, first: str, order: str) -> Times:
    """The dates that follow the first one's pattern and are safe to take from Arrow."""
    expected = parse_date(first, order)
    for pattern in _PATTERNS[order if open_parts(first) else "ymd"]:
        with suppress(ValueError):
            if datetime.strptime(first, pattern) != expected:
                continue
            stamps = pc.strptime(cells, pattern, "us", error_is_null=True)
            times = _numpy(stamps).copy()
            # strptime rolls 30 February into March, takes "24" for the year 24, and "62" for 2062.
            days = times.view(np.int64) // 86_400_000_000
            rolled = pc.match_substring_regex(cells, r"(^|\D)(29|3[01])(\D|$)")
            late = np.flatnonzero(rolled.to_numpy(zero_copy_only=False) == 1)
            dates = days[late].astype("M8[D]")
            times[late[(dates - dates.astype("M8[M]")).astype(int) < 3]] = _NAT
            times[(days < -300_000) | (times > np.datetime64("today"))] = _NAT
            return times
    return np.full(len(cells), _NAT)
