"""Delimited text to a `Table`."""

import csv
import io
import re
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from regauge.io.head import Row, find_data, find_delimiter
from regauge.io.header import find_header
from regauge.io.report import Report, shown
from regauge.io.table import Table
from regauge.limits import MAX_COLUMNS

# Blanked while parsing, which is free. "NA" and "NULL" are not here: they could be tickers.
_NULLS = ["", ".", "N/A", "n/a", "null", "#N/A", "#N/A N/A"]
_SAMPLE_ROWS = 8
_DELIMITERS = {";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_PADDING = re.compile(rb'("[^"\n]*")|^ +| +(?=[ \r\n]|\Z)', re.MULTILINE)


def read_delimited(data: bytes, report: Report) -> Table:
    """Split UTF-8 text into a header and cells."""
    if data.lstrip(b"\x1a \r\n\t")[:1] == b"":
        raise report.error("is empty. Export or download it again.")
    if re.match(rb'\s*(<(!doctype|html|\?xml|head|table)|\{\s*"|\[\s*[{\[])', data, re.IGNORECASE):
        raise report.error("holds HTML, XML or JSON, not a table. Export it as CSV.")
    header_line = report.options.get("header_line")
    # Most headers are short; look further only if the data have not begun.
    for reach in (24 + (header_line or 0), 1000 + (header_line or 0)):
        lines = _first_lines(data, reach)
        delimiter = report.options.get("delimiter") or _delimiter(lines[header_line or 0 :])
        text = data
        if delimiter == " ":
            text = _PADDING.sub(rb"\1", data)
            lines = _first_lines(text, reach)
        rows, starts = _split(lines, delimiter, report)
        skip = sum(start < header_line for start in starts) if header_line else 0
        found = find_data(rows[skip:])
        if len(lines) < reach or (found is not None and skip + found + 6 < len(rows)):
            break
    if found is None:
        raise report.error(
            f"has no rows of numbers; it starts with {shown(lines[0].strip())}. If there is a "
            "table in it, check --delimiter and --header-line."
        )
    if delimiter in _DELIMITERS:
        report.assume("delimiter", f"{_DELIMITERS[delimiter]} between cells")
    first = skip + found
    sample = _sample(rows[first:], rows[:first])
    width = len(sample[0])
    if width > MAX_COLUMNS:
        raise report.error(f"has {width:,} columns; the limit is {MAX_COLUMNS:,}. Export fewer.")
    header = find_header(rows[:first], sample, None if header_line is None else skip - 1)
    _report_head(rows[:first], starts, header.rows, report)
    offset = len("".join(lines[: starts[first]]).encode())
    cells, ragged = _parse(text, offset, width, delimiter, starts[first] + 1, report)
    numbers = np.arange(starts[first] + 1, starts[first] + 1 + cells.num_rows)
    if b'"' in text:
        _check_quotes(text, cells, starts[first], delimiter, report)
    return Table(cells, header.names, header.owners, numbers, sample, delimiter, ragged)


def _first_lines(data: bytes, count: int) -> list[str]:
    return list(islice(io.TextIOWrapper(io.BytesIO(data), "utf-8", newline=""), count))


def _delimiter(lines: list[str]) -> str:
    stated = re.match(r'"?sep=([ -~\t])', lines[0]) if lines else None
    return stated[1] if stated and stated[1] != '"' else find_delimiter(lines)


def _split(lines: list[str], delimiter: str, report: Report) -> tuple[list[Row], list[int]]:
    """Rows of stripped cells, and the index of the line on which each starts."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ")
    rows, starts = [], [0]
    try:
        for row in reader:
            rows.append(list(map(str.strip, row)))
            starts.append(reader.line_num)
    except csv.Error as error:
        raise report.error(f"is not a table ({error}). Check --delimiter.") from None
    return rows, starts[:-1]


def _sample(rows: list[Row], above: list[Row]) -> list[Row]:
    """The first rows of data, at the table's width."""
    rows = [row for row in rows if any(row)][:_SAMPLE_ROWS]
    widths = [len(row) for row in rows]
    # The header has the casting vote, so that a damaged first row does not set the width.
    votes = widths + [len(row) for row in above[-1:] if len(row) in widths] * _SAMPLE_ROWS
    width = max(votes, key=votes.count)
    return [(row + [""] * width)[:width] for row in rows]


def _report_head(above: list[Row], starts: list[int], used: list[int], report: Report) -> None:
    if not used:
        report.assume("header_line", "no header, so columns are named by position")
    elif used != [0]:
        where = report.span(starts[min(used)] + 1, starts[max(used)] + 1)
        report.assume("header_line", f"header on {where}")
    left = [i for i, row in enumerate(above) if any(row) and i not in used]
    if left:
        where = report.span(starts[left[0]] + 1, starts[left[-1]] + 1)
        start = shown(" ".join(filter(None, above[left[0]])))
        report.notice(f"left out the text above the data ({where}), which starts with {start}")


def _parse(
    data: bytes, offset: int, width: int, delimiter: str, first_line: int, report: Report
) -> tuple[pa.Table, dict[int, int]]:
    """One row of text cells for each line, and the sizes of the lines that did not fit."""
    misfits: dict[int, str] = {}

    def set_aside(row: Any) -> str:
        misfits[row.number - 1] = row.text
        return "skip"

    if delimiter != " " and f'{delimiter} "'.encode() in data[offset : offset + 4096]:
        # Arrow honours a quote only at the very start of a cell.
        data, offset = data[offset:].replace(f'{delimiter} "'.encode(), f'{delimiter}"'.encode()), 0
    names = list(map(str, range(width)))
    try:
        cells = arrow_csv.read_csv(
            pa.BufferReader(pa.py_buffer(data).slice(offset)),
            # Arrow numbers its rows only when it works on one thread.
            arrow_csv.ReadOptions(
                column_names=names, use_threads=False, block_size=max(1 << 20, width << 12)
            ),
            arrow_csv.ParseOptions(
                delimiter=delimiter,
                ignore_empty_lines=False,
                newlines_in_values=b'"' in data,
                invalid_row_handler=set_aside,
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=_NULLS,
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid as error:
        raise report.error(f"cannot be split into cells ({error}). Check its quotes.") from None
    if not misfits:
        return cells, {}
    rows = [_split([text[:100_000]], delimiter, report)[0][0] for text in misfits.values()]
    ragged = {
        first_line + at: len(row)
        for at, row in zip(misfits, rows, strict=True)
        if len(row) < width or any(row[width:])
    }
    columns = zip(*((row + [""] * width)[:width] for row in rows), strict=True)
    padded = [pa.array([cell or None for cell in column], pa.string()) for column in columns]
    aside = np.zeros(cells.num_rows + len(rows), dtype=bool)
    aside[list(misfits)] = True
    order = np.where(aside, cells.num_rows + aside.cumsum(), (~aside).cumsum()) - 1
    return pa.concat_tables([cells, pa.table(padded, names)]).take(order), ragged


def _check_quotes(data: bytes, cells: pa.Table, above: int, delimiter: str, report: Report) -> None:
    """Refuse an unclosed quote, which would swallow the rows after it without a trace."""
    if np.count_nonzero(np.frombuffer(data, np.uint8) == 10) <= above + cells.num_rows - (
        not data.endswith(b"\n")
    ):
        return
    swallowed = rf"\n[^\n]*\d[^\n]*\{delimiter}-?\d" if not delimiter.isalnum() else r"\n\d"
    for column in cells.columns:
        row = pc.index(pc.match_substring_regex(column, swallowed), True).as_py()
        if row >= 0:
            raise report.error("a quote is never closed. Correct the line.", above + row + 1)
