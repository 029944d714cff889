"""Whole columns of written dates.

The common spellings are converted in bulk; `dates.parse_date` has the last word on the others.
"""

import re
from contextlib import suppress
from string import ascii_letters, digits

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from regauge.io.context import ReadContext, shown
from regauge.io.date_numbers import DAY, NAT, Times, from_digits
from regauge.io.dates import ISO, full_year, open_parts, parse_date
from regauge.io.table.raw import RawTable, texts
from regauge.io.words import MONTHS

_SHAPES = bytes.maketrans((digits + ascii_letters).encode(), b"0" * 10 + b"a" * 52)
_SHAPE = re.compile(rb"(0{1,4}|aaa)[-/., ]+(00?|aaa)[-/., ]+(0000|00?)(?: (00?):(00)(?::(00))?)?")
_ORDERS = {"dmy": "day before month", "mdy": "month before day"}
_MICROSECONDS = pa.timestamp("us")


def written_dates(
    table: RawTable, column: int, cells: pa.ChunkedArray, context: ReadContext
) -> Times:
    """The dates in a column of text, with NaT where a cell is none."""
    if cells.type == _MICROSECONDS:
        return _numpy(cells)
    cells = cells.cast(pa.string())
    first = next(filter(None, texts(cells)), "").strip()
    pattern = context.options.get("date_format")
    if not pattern and (iso := ISO.fullmatch(first)):
        with suppress(pa.ArrowInvalid):
            if not iso[1]:
                return _numpy(cells.cast(_MICROSECONDS))
            local = pc.utf8_slice_codeunits(cells, 0, -len(iso[1])).cast(_MICROSECONDS)
            return _settle(_numpy(local), _numpy(cells.cast(pa.timestamp("us", "UTC"))), context)
    order: str = context.options.get("date_order") or "dmy"
    if not pattern and "date_order" not in context.options and open_parts(first):
        order = _find_order(table, column, cells, context)
    local = np.full(len(cells), NAT) if pattern else _by_shape(cells, order)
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
    return _settle(local, utc, context)


def _numpy(times: pa.Array | pa.ChunkedArray) -> Times:
    array: Times = times.to_numpy(zero_copy_only=False)
    return array


def _settle(local: Times, utc: Times, context: ReadContext) -> Times:
    """Daily rows keep their calendar day, which UTC would shift for any market east of London."""
    if (np.isnat(local) | (local.view(np.int64) % DAY == 0)).all():
        return local
    if not np.array_equal(local, utc, equal_nan=True):
        context.assume("date_format", "times moved to UTC")
    return utc


def _find_order(table: RawTable, column: int, cells: pa.ChunkedArray, context: ReadContext) -> str:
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
        raise context.error(
            f"the order of day, month and year in {shown(cell)} is open, and no other date "
            "settles it. Pass --date-order dmy, mdy or ymd.",
            table.lines[row],
            table.name(column),
        )
    context.assume("date_order", _ORDERS[order])
    context.settled["date_order"] = "dmy" if order == "dmy" else "mdy"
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


def _by_shape(cells: pa.ChunkedArray, order: str) -> Times:
    """The dates of the common shapes, in each of which the digits have fixed places.

    Arrow's strptime is no use here: it is slower, and takes 30 February for a day in March.
    """
    array = pa.concat_arrays(cells.chunks)
    _, offsets, content = array.buffers()
    text = np.frombuffer(content or b"", np.uint8)
    starts = np.frombuffer(offsets, np.int32, len(array))
    masked = pa.py_buffer(text.tobytes().translate(_SHAPES))
    shapes = pa.Array.from_buffers(pa.binary(), len(array), [None, offsets, masked])
    shapes = shapes.dictionary_encode()
    codes = shapes.indices.to_numpy()
    times = np.full(len(array), NAT)
    for code, shape in enumerate(shapes.dictionary.slice(0, 40).to_pylist()):
        if match := _SHAPE.fullmatch(shape):
            rows = np.flatnonzero(codes == code)
            found = _read_shape(text, starts[rows], match, order)
            if found[0].item() == parse_date(array[rows[0]].as_py(), order):
                times[rows] = found
    return times


def _read_shape(
    text: NDArray[np.uint8], starts: NDArray[np.int32], shape: re.Match[bytes], order: str
) -> Times:
    def part(group: int) -> NDArray[np.int64]:
        letters = shape[group] == b"aaa"
        value = np.zeros(len(starts), np.int64)
        for place in range(*shape.span(group)):
            value = value * (256 if letters else 10) + (text[place:].take(starts) - ord("0"))
        if not letters:
            return value
        _, firsts, kinds = np.unique(value, return_index=True, return_inverse=True)
        names = (text[at : at + 3].tobytes() for at in starts[firsts] + shape.start(group))
        return np.array([MONTHS.get(name.decode().lower(), 0) for name in names])[kinds]

    if len(shape[1]) == 4:
        order = "ymd"
    elif b"aaa" in (shape[1], shape[2]):
        order = "mdy" if shape[1] == b"aaa" else "dmy"
    year, month, day = (part(order.index(letter) + 1) for letter in "ymd")
    if len(shape[order.index("y") + 1]) < 4:
        year = full_year(year)
    times = from_digits(year * 10_000 + month * 100 + day)
    if shape[4]:
        hour, minute, second = part(4), part(5), part(6)
        times += (hour * 3600 + minute * 60 + second).astype("m8[s]")
        times[(hour > 23) | (minute > 59) | (second > 59)] = NAT
    return times
