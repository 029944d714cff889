"""The body of a text file, from its first line of data on, split into cells by Arrow."""

import csv
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from regauge.io.context import ReadContext
from regauge.io.source import arrow_copy
from regauge.io.table.raw import TextRow, fitted

# The commonest of the marks that `is_missing` knows. Arrow blanks them for free, which spares
# their columns the slower way to numbers. "NA" and "NULL" are not here: they could be tickers.
_BLANKED = ["", ".", "N/A", "n/a", "null", "#N/A", "#N/A N/A"]
OPEN_QUOTE = "a quote is never closed. Correct the line."


def split_body(
    text: pa.Buffer, first_line: int, delimiter: str, width: int, context: ReadContext
) -> tuple[pa.Table, dict[int, int]]:
    """A row of `width` cells for each line, and the true size of each line that has another."""
    quoted = _count(text, '"') > 0
    padded = f'{delimiter} "'.encode()
    if quoted and delimiter != " " and padded in memoryview(text)[:4096].tobytes():
        # Arrow honours a quote only at the very start of a cell.
        text = arrow_copy(text.to_pybytes().replace(padded, padded.replace(b" ", b"")))
    try:
        cells, misfits = _read(
            text, delimiter, width, quoted, [""] if context.keeps_marks else _BLANKED
        )
    except pa.ArrowInvalid as error:
        raise context.error(f"cannot be split into cells ({error}). Check its quotes.") from None
    rows = {at: fitted(_split(line, delimiter), width) for at, line in misfits.items()}
    if rows:
        cells = _with_rows(cells, {at: row for at, (row, _) in rows.items()})
    if quoted and _count(text[:-1], "\n") >= cells.num_rows:
        _check_quotes(cells, first_line, delimiter, context)
    return cells, {first_line + at: size for at, (_, size) in rows.items() if size != width}


def _read(
    text: pa.Buffer, delimiter: str, width: int, quoted: bool, blanked: list[str]
) -> tuple[pa.Table, dict[int, str]]:
    """The lines that have `width` cells, and the text of the others by their row."""
    misfits = {}

    def set_aside(row: Any) -> str:
        misfits[row.number - 1] = row.text
        return "skip"

    names = list(map(str, range(width)))
    # Arrow pays for each column of each block, so wide tables get large blocks.
    block = max(1 << 20, min(width << 12, 1 << 26))
    cells = arrow_csv.read_csv(
        pa.BufferReader(text),
        # With threads, Arrow does not number the rows that it sets aside.
        arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=block),
        arrow_csv.ParseOptions(
            delimiter=delimiter,
            ignore_empty_lines=False,
            newlines_in_values=quoted,
            invalid_row_handler=set_aside,
        ),
        arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=blanked,
            strings_can_be_null=True,
            check_utf8=False,
        ),
    )
    return cells, misfits


def _split(line: str, delimiter: str) -> TextRow:
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter))]
    except csv.Error:  # An open quote has run on past the csv module's limit for a cell.
        return line.split(delimiter, 1)[:1]


def _with_rows(cells: pa.Table, rows: dict[int, TextRow]) -> pa.Table:
    """The table with more rows, each at the position that is its key."""
    columns = zip(*rows.values(), strict=True)
    arrays = [pa.array([cell or None for cell in column], pa.string()) for column in columns]
    added = np.zeros(cells.num_rows + len(rows), dtype=bool)
    added[list(rows)] = True
    order = np.where(added, cells.num_rows + added.cumsum(), (~added).cumsum()) - 1
    return pa.concat_tables([cells, pa.table(arrays, cells.column_names)]).take(order)


def _check_quotes(cells: pa.Table, first_line: int, delimiter: str, context: ReadContext) -> None:
    """Refuse an unclosed quote, which would swallow the rows after it without a trace."""
    swallowed_row = rf"\n[^\n]*\d[^\n]*\x{ord(delimiter):02x}-?\d"
    for column in cells.columns:
        if (row := pc.index(pc.match_substring_regex(column, swallowed_row), True).as_py()) >= 0:
            raise context.error(OPEN_QUOTE, first_line + row)


def _count(text: pa.Buffer, character: str) -> int:
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord(character)))
