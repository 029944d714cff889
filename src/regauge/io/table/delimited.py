"""Delimited text to a `RawTable`."""

import csv
import io
import re
from collections.abc import Callable
from dataclasses import replace
from itertools import islice, takewhile

import pyarrow as pa

from regauge.errors import InputError
from regauge.io.context import ReadContext, shown
from regauge.io.numbers import is_number
from regauge.io.options import listed
from regauge.io.source import arrow_copy
from regauge.io.table.body import OPEN_QUOTE, split_body
from regauge.io.table.first_lines import find_data, find_delimiter, is_holiday
from regauge.io.table.header import Header, find_header, is_header_of, uncommented
from regauge.io.table.raw import RawTable, TextRow, fitted
from regauge.io.words import clean_label
from regauge.limits import MAX_COLUMNS

_SAMPLE_ROWS = 8
_DELIMITERS = {";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_DIGIT = re.compile(r".*\d")
_GARBLED = re.compile(r"[^\0-\x7f\xa0–—]{4}")  # No Western word has so many accents in a row.
_PADDING = re.compile(r'("[^"\n]*")|^ +| +(?=[ \r\n]|\Z)', re.MULTILINE)

type FindStart = Callable[[list[TextRow]], int | None] | None
"""A caller's own way to the first row of data, if it has one. The header is the row above that."""


class NoRowsError(InputError):
    """Text without data. On a feed, they may yet come."""


class OnlyHeaderError(NoRowsError):
    """The header of a monitor's feed and no more: there is nothing new."""


def read_delimited(data: pa.Buffer, context: ReadContext, find_start: FindStart = None) -> RawTable:
    """Split UTF-8 text into a header and cells."""
    if not re.search(rb"\S", data):
        raise NoRowsError(f"{context.source}: is empty. Export or download it again.")
    if context.known is not None and re.match(rb'\s*\{\s*"', data):
        if re.match(rb"\s*\{ *[\r\n]", data):
            raise context.error("holds indented JSON. Put each object on one line, as jq -c does.")
        raise context.error(
            "holds JSON. JSON Lines are read from one uncompressed file or from a pipe, so pipe "
            "them in, oldest first: zcat -f FILE... | regauge monitor --state STATE."
        )
    check_is_no_markup(data, context)
    header_line = context.options.get("header_line")
    # Most headers are short; look further only if the data have not begun.
    for more in (12, 50, 1000):
        reach = more + (header_line or 0)
        lines = _first_lines(data, reach)
        delimiter = context.options.get("delimiter") or _delimiter(lines[header_line or 0 :])
        if delimiter == " ":
            lines = list(map(unpadded, lines))
        rows, starts = _split(lines, delimiter, context)
        skip = sum(start < header_line for start in starts) if header_line else 0
        found = known_start = find_start(rows[skip:]) if find_start else None
        if found is None:
            found = find_data(rows[skip:], len(lines) < reach or more == 1000)
        if len(lines) < reach or (found is not None and skip + found + 6 < len(rows) - 1):
            break
    if found is None and starts and starts[-1] + 1 < len(lines):
        raise context.error(OPEN_QUOTE, starts[-1] + 1)
    if found is None and len(lines) < reach:
        found = _find_holiday(rows, skip, context)
    if found is None:
        raise NoRowsError(
            f"{context.source}: has no rows of numbers; it starts with {shown(lines[0].strip())}. "
            "If there is a table in it, check --delimiter and --header-line."
        )
    if delimiter in _DELIMITERS:
        context.assume("delimiter", f"{_DELIMITERS[delimiter]} between cells")
    first = skip + found
    sample = _sample(rows[first:], rows[:first])
    above = rows[first - 1] if first else []
    named = [at for at in range(first) if any(rows[at])][-1:]
    if known_start is not None and named:  # The first rows may be headings, or stop short.
        sample = [row + [""] * (len(rows[named[0]]) - len(row)) for row in sample]
    if context.known and not set(context.known).isdisjoint(above[len(sample[0]) :]):
        # A day's only row has been cut short; the header is not too long.
        sample = [row + [""] * (len(above) - len(row)) for row in sample]
    width = len(sample[0])
    if width > MAX_COLUMNS:
        raise context.error(f"has {width:,} columns; the limit is {MAX_COLUMNS:,}. Export fewer.")
    header = find_header(rows[:first], sample, None if header_line is None else skip - 1)
    if known_start is not None and named and header_line != 0:
        header = Header(fitted(list(map(clean_label, rows[named[0]])), width)[0], None, named)
    if context.settled.get("encoding") == "cp1252" and _GARBLED.search(",".join(header.names)):
        raise context.error(
            "is not in UTF-8, and its header is no Western text. Name its encoding with "
            "--encoding, such as gbk, big5, cp932, cp949 or cp1251."
        )
    _note_header(rows[:first], starts, header.rows, context)
    if len(header.rows) == 1:
        row, line = rows[header.rows[0]], starts[first] + 1
        _check_width(uncommented(row, width), header.names, sample, line, delimiter, context)
    if delimiter == " ":
        data = arrow_copy(unpadded(str(data, "utf-8")).encode())
    offset = len("".join(lines[: starts[first]]).encode())
    line = starts[first] + 1
    cells, ragged = split_body(data.slice(offset), line, delimiter, width, context)
    numbers = range(line, line + cells.num_rows)
    table = RawTable(cells, header.names, header.owners, numbers, sample, delimiter, ragged)
    context.is_unended = memoryview(data)[-1] not in b"\r\n"
    if context.is_unended and numbers and not find_start:
        return replace(table, open_cell=(numbers[-1], ragged.get(numbers[-1], width) - 1))
    return table


def check_is_no_markup(data: pa.Buffer, context: ReadContext) -> None:
    if re.match(rb'\s*(<(!doctype|html|\?xml|head|table)|\{\s*"|\[\s*[{\[])', data, re.IGNORECASE):
        raise context.error("holds HTML, XML or JSON, not a table. Export it as CSV.")


def _find_holiday(rows: list[TextRow], skip: int, context: ReadContext) -> int | None:
    """The index from `skip` of a date without values, if that is a monitor's whole input."""
    filled = [at for at, row in enumerate(rows) if any(row)]
    if not (context.known and filled):
        return None
    *above, last = filled
    if is_header_of(rows[last], context.known):
        raise OnlyHeaderError(f"{context.source}: has a header, but no rows.")
    headed = not above or any(is_header_of(rows[at], context.known) for at in above)
    return last - skip if headed and last >= skip and is_holiday(rows[last]) else None


def _first_lines(data: pa.Buffer, count: int) -> list[str]:
    return list(islice(io.TextIOWrapper(pa.BufferReader(data), "utf-8", newline=""), count))


def unpadded(text: str) -> str:
    """Columns that are aligned with spaces, with only one space between them."""
    return _PADDING.sub(r"\1", text)


def _delimiter(lines: list[str]) -> str:
    stated = re.match(r'"?sep=([ -~\t])', lines[0]) if lines else None
    return stated[1] if stated and stated[1] != '"' else find_delimiter(lines)


def _split(
    lines: list[str], delimiter: str, context: ReadContext
) -> tuple[list[TextRow], list[int]]:
    """Rows of stripped cells, and the index of the line on which each starts."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ")
    rows, starts = [], [0]
    try:
        for row in reader:
            rows.append(list(map(str.strip, row)))
            starts.append(reader.line_num)
    except csv.Error as error:
        raise context.error(f"is not a table ({error}). Check --delimiter.") from None
    return rows, starts[:-1]


def _sample(rows: list[TextRow], above: list[TextRow]) -> list[TextRow]:
    """The first rows of data, at the table's width."""
    rows = [row for row in rows if any(row)][:_SAMPLE_ROWS]
    rows[2:] = takewhile(lambda row: any(map(_DIGIT.match, row)), rows[2:])  # up to a new title
    widths = [len(row) for row in rows]
    # The header has the casting vote, so that a damaged first row does not set the width.
    votes = widths + [len(row) for row in above[-1:] if len(row) in widths] * _SAMPLE_ROWS
    width = max(votes, key=votes.count)
    return [fitted(row, width)[0] for row in rows]


def _check_width(
    row: TextRow,
    names: list[str],
    sample: list[TextRow],
    line: int,
    delimiter: str,
    context: ReadContext,
) -> None:
    """A header of another width than the rows may not be over the values that it names."""
    width = len(names)
    if not names[-1] and any(is_number(cell) for cell in sample[0][len(row) :]):
        raise context.error(
            f"has {width} cells under a header of {len(row)}. Put quotes around numbers that "
            "contain the delimiter, or check --header-line.",
            line,
        )
    if spare := [name for name in row[width:] if name]:
        if delimiter == " ":  # Nothing shows which names belong together, or which cell is empty.
            raise context.error(
                f"has {width} cells under a header of {len(row)} words. Put quotes around names "
                "that contain a space, and NA where a value is missing.",
                line,
            )
        context.notice(f"the rows are shorter than the header, and end before {listed(spare)}")


def _note_header(
    above: list[TextRow], starts: list[int], used: list[int], context: ReadContext
) -> None:
    if not used:
        context.assume("header_line", "no header, so columns are named by position")
    elif used != [0]:
        where = context.span(starts[min(used)] + 1, starts[max(used)] + 1)
        context.assume("header_line", f"header on {where}")
    left = [i for i, row in enumerate(above) if any(row) and i not in used]
    if left:
        where = context.span(starts[left[0]] + 1, starts[left[-1]] + 1)
        start = shown(" ".join(filter(None, above[left[0]])))
        context.notice(f"left out the text above the data ({where}), which starts with {start}")
