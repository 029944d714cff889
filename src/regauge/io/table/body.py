"""The lines of data in a text file, split into cells by Arrow's CSV reader."""

import csv
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from regauge.io.cells import find_decimal
from regauge.io.context import ReadContext
from regauge.io.dates import ISO, is_date
from regauge.io.source import arrow_copy
from regauge.io.table.first_lines import TextRow
from regauge.io.words import ASSET_NAMES, BEST_FIELDS, FIELDS, LOOSE_ASSET_NAMES, fold

# Blanked while parsing, which is free. "NA" and "NULL" are not here: they could be tickers.
_NULLS = ["", ".", "N/A", "n/a", "null", "#N/A", "#N/A N/A"]
_LEAST_PIECE = 1 << 18
_LINE_END = re.compile(rb"\n")
_FLOAT = re.compile(r"-?\d*\.\d+(?:[eE][-+]?\d+)?|NA|NaN|nan", re.ASCII)
_NUMBER, _TIME, _TEXT = pa.float64(), pa.timestamp("us"), pa.string()
_OF_ASSETS = frozenset(ASSET_NAMES + LOOSE_ASSET_NAMES)
_UNUSED = FIELDS.difference(BEST_FIELDS)
_NAMES = pa.dictionary(pa.int32(), _TEXT)


class Body:
    """The text from the first line of data on."""

    def __init__(self, text: pa.Buffer, first_line: int, delimiter: str, width: int) -> None:
        self.quoted = any(_counts(text, '"'))
        padded = f'{delimiter} "'.encode()
        if self.quoted and delimiter != " " and padded in memoryview(text)[:4096].tobytes():
            # Arrow honours a quote only at the very start of a cell.
            text = arrow_copy(text.to_pybytes().replace(padded, padded.replace(b" ", b"")))
        self.text = text
        self.first_line = first_line
        self.delimiter = delimiter
        self.names = list(map(str, range(width)))

    def cells(
        self, sample: list[TextRow], labels: list[str], context: ReadContext
    ) -> tuple[pa.Table, dict[int, int]]:
        """One row for each line, and the number of cells on each line that does not fit."""
        cells, ragged = self._typed(sample, labels, context), dict[int, int]()
        if cells is None:
            cells, ragged = self._as_text(context)
        if self.quoted:
            self._check_quotes(cells, context)
        return cells, ragged

    def _typed(
        self, sample: list[TextRow], labels: list[str], context: ReadContext
    ) -> pa.Table | None:
        """The cells with plain numbers and ISO dates converted, if no line is out of order.

        This is only a short cut: as text, the same cells give the same values.
        """
        decimal: str | None = context.options.get("decimal")
        if decimal is None and self.delimiter == "," and not self.quoted:
            decimal = "."  # No cell can hold a comma.
        decimal = decimal or find_decimal(cell for row in sample for cell in row)
        if decimal != "." or "date_format" in context.options:
            return None
        types = [_type(first or last) for first, last in zip(sample[0], sample[-1], strict=True)]
        given = (context.options.get("asset_column") or "").casefold()
        words = list(map(fold, labels))
        for j, word in enumerate(words):
            if word in _OF_ASSETS or (given and given in (labels[j].casefold(), str(j + 1))):
                types[j] = _NAMES  # Even if it starts with "NA" or "7203.0".
        # R's NA can be blanked unless it might be a name, or leave a row without dates empty.
        dated, named = (any(kind is each for each in types) for kind in (_TIME, _NAMES))
        nulls = [*_NULLS, "NA"] if dated and not named else _NULLS
        # Highs, lows and the like are seldom wanted, and cheaper to leave as text.
        types = [
            _TEXT if word in _UNUSED else kind for word, kind in zip(words, types, strict=True)
        ]
        parse = partial(self._parse, types=types, nulls=nulls)
        first, *others = self._pieces()
        try:
            if not others:
                return parse(first)
            # Arrow's own threads were seen to fail at random on a sound file, so these are ours.
            with ThreadPoolExecutor(len(others)) as pool:
                rest = pool.map(parse, others)
                return pa.concat_tables([parse(first), *rest])
        except pa.ArrowInvalid:
            return None

    def _pieces(self) -> list[pa.Buffer]:
        """The text cut between lines, a piece for each core. Within quotes no cut is safe."""
        size = self.text.size
        count = 1 if self.quoted else min(pa.cpu_count(), 8, size // _LEAST_PIECE)
        ends = (_LINE_END.search(self.text, size * i // count) for i in range(1, count))
        cuts = sorted({0, size, *(end.end() for end in ends if end)})
        return [self.text.slice(start, stop - start) for start, stop in pairwise(cuts)]

    def _as_text(self, context: ReadContext) -> tuple[pa.Table, dict[int, int]]:
        misfits: dict[int, str] = {}

        def set_aside(row: Any) -> str:
            misfits[row.number - 1] = row.text
            return "skip"

        width = len(self.names)
        try:
            cells = self._parse(self.text, [_TEXT] * width, _NULLS, set_aside)
        except pa.ArrowInvalid as error:
            raise context.error(
                f"cannot be split into cells ({error}). Check its quotes."
            ) from None
        if not misfits:
            return cells, {}
        rows = [self._split(text) for text in misfits.values()]
        ragged = {
            self.first_line + at: len(row)
            for at, row in zip(misfits, rows, strict=True)
            if len(row) < width or any(row[width:])
        }
        columns = zip(*((row + [""] * width)[:width] for row in rows), strict=True)
        padded = [pa.array([cell or None for cell in column], pa.string()) for column in columns]
        aside = np.zeros(cells.num_rows + len(rows), dtype=bool)
        aside[list(misfits)] = True
        order = np.where(aside, cells.num_rows + aside.cumsum(), (~aside).cumsum()) - 1
        return pa.concat_tables([cells, pa.table(padded, self.names)]).take(order), ragged

    def _split(self, line: str) -> TextRow:
        try:
            return [cell.strip() for cell in next(csv.reader([line], delimiter=self.delimiter))]
        except csv.Error:  # An open quote has run on past the csv module's limit for a cell.
            return line.split(self.delimiter, 1)[:1]

    def _parse(
        self, text: pa.Buffer, types: list[pa.DataType], nulls: list[str], on_misfit: Any = None
    ) -> pa.Table:
        # Arrow pays for each column of each block, so wide tables get large blocks.
        block = max(1 << 20, min(len(types) << 12, 1 << 26))
        return arrow_csv.read_csv(
            pa.BufferReader(text),
            arrow_csv.ReadOptions(column_names=self.names, use_threads=False, block_size=block),
            arrow_csv.ParseOptions(
                delimiter=self.delimiter,
                ignore_empty_lines=False,
                newlines_in_values=self.quoted,
                invalid_row_handler=on_misfit,
            ),
            arrow_csv.ConvertOptions(
                column_types=dict(zip(self.names, types, strict=True)),
                null_values=nulls,
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )

    def _check_quotes(self, cells: pa.Table, context: ReadContext) -> None:
        """Refuse an unclosed quote, which would swallow the rows after it without a trace."""
        if sum(_counts(self.text.slice(0, self.text.size - 1), "\n")) < cells.num_rows:
            return
        swallowed = rf"\n[^\n]*\d[^\n]*\x{ord(self.delimiter):02x}-?\d"
        for column in cells.columns:
            found = pc.match_substring_regex(column.cast(pa.string()), swallowed)
            if (row := pc.index(found, True).as_py()) >= 0:
                line = self.first_line + row
                raise context.error("a quote is never closed. Correct the line.", line)


def _counts(text: pa.Buffer, character: str) -> Iterator[int]:
    """How often a character occurs in each stretch of the text."""
    codes = np.frombuffer(text, np.uint8)
    for start in range(0, len(codes), 1 << 18):
        yield int(np.count_nonzero(codes[start : start + (1 << 18)] == ord(character)))


def _type(cell: str) -> pa.DataType:
    if _FLOAT.fullmatch(cell) or cell in _NULLS:
        return _NUMBER
    if (iso := ISO.fullmatch(cell)) and not iso[1]:
        return _TIME
    # Whole numbers stay text, as they may be dates or codes with leading zeros.
    return _NAMES if cell[0].isalpha() and not is_date(cell) else _TEXT
