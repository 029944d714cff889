"""Delimited text, a line at a time. The file reader works out the layout from the first lines."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from regauge.arrays import Floats
from regauge.errors import InputError
from regauge.io.choice import AssetChoice
from regauge.io.context import CellError, ReadContext
from regauge.io.cut_short import is_cut, why_cut
from regauge.io.dates.rhythm import runs_backwards
from regauge.io.layout.assets import read_series, wanted_assets
from regauge.io.layout.extent import cells_needed, is_whole, wrong_size
from regauge.io.layout.fields import companions
from regauge.io.layout.long import find_asset_column
from regauge.io.layout.timeline import Timeline, date_columns, find_timeline
from regauge.io.layout.values import number_parser
from regauge.io.options import listed
from regauge.io.source import arrow_copy, as_utf8, check_is_no_pointer
from regauge.io.stream.row import Row, consulted
from regauge.io.table.delimited import NoRowsError, read_delimited, unpadded
from regauge.io.table.header import is_header
from regauge.io.table.raw import RawTable, fitted

ENOUGH_LINES = 5
"""So many lines outvote a doubtful first row."""
_NO_HEADER = re.compile(rb"\d\.\d|^\d+[-/]\d")


class CsvLines:
    """The reader of the lines under one header."""

    def __init__(self, head: list[bytes], context: ReadContext, complete: bool) -> None:
        """Find the layout in `head`, the lines so far. Raises NoRowsError if it takes more.

        Unless the head is `complete`, a doubtful first row waits for others to outvote it.
        """
        wait = NoRowsError(f"{context.source}: has too few rows to tell its layout.")
        patient = not complete and len(head) < ENOUGH_LINES
        if patient and len(head) == 1 and not _NO_HEADER.search(head[0]):
            raise wait  # A header may consist of whole numbers.
        # An open quote or a NUL would spoil the lines around it.
        sound = [b"" if line.count(b'"') % 2 or b"\0" in line else line for line in head]
        try:
            table = _first_table(sound, context)
        except InputError:
            if patient:
                raise wait from None
            raise
        # The lines are judged one by one later, so what is amiss with these is not said twice.
        trial = replace(context, damaged={}, notices=[])
        choice = AssetChoice(context.options.get("columns"), context.known or ())
        sample = read_series(table, choice.select, trial)
        if patient and sound[0].rstrip(b" ,;").count(table.delimiter.encode()) >= len(table.names):
            raise wait  # The only row so far is shorter than its header.
        choice.check(trial)
        if not len(sample.times):
            context.damaged |= trial.damaged
            raise wait
        every = list(range(len(table.names)))
        timeline = find_timeline(table, every, date_columns(table), trial)
        _check_line_by_line(timeline, trial)
        columns, labels, field = wanted_assets(timeline, choice.select, trial)
        if left := [label for label in labels if label not in sample.labels]:
            if patient:
                raise wait
            context.notice(f"left out the text in {listed(left)}")
        chosen = [at for at, label in enumerate(labels) if label in sample.labels]
        chosen = chosen[: context.options.get("first")]

        self.labels = tuple(labels[at] for at in chosen)
        self.sample = sample.take(list(range(len(chosen))))
        """The values in the head, by which to tell prices from returns."""
        self.first_line = int(table.lines[0])
        self.seems_undated = timeline.times.dtype.kind != "M"
        self._table, self._context = table, context
        self._columns, self._key = [columns[at] for at in chosen], timeline.key
        self._beside = [companions(table, j, context) for j in self._columns] if field else []
        self._needed = cells_needed(table, every, self._key or 0)
        self._dates = timeline.parser
        self._numbers = number_parser(timeline.table, columns, context)
        self._encoding = (context.settled | context.options).get("encoding") or "utf-8"

    def __call__(self, raw: bytes, line: int) -> Row | None:
        """The row on a line, or None for a blank one. Raises InputError for a damaged one."""
        table, context = self._table, self._context
        try:
            text, cells = self._split(raw)
        except (UnicodeError, csv.Error) as error:
            raise context.error(f"cannot be read ({error}). Correct it.", line) from None
        if not any(map(str.strip, cells)):
            return None
        cells, size = fitted(cells, len(table.names))
        if not is_whole(table, size, self._needed):
            raise context.error(wrong_size(cells, size), line)
        try:
            time = None if self._key is None else self._dates.parse(cells[self._key])
        except CellError as error:
            raise context.error(str(error), line, table.name(self._key or 0)) from None
        try:
            values = self._numbers.parse_row([cells[column] for column in self._columns])
        except CellError as error:
            name = table.name(self._columns[error.position])
            raise context.error(str(error), line, name) from None
        if not self._beside:
            return Row(time, values, self.labels, text)
        beside = defaultdict[str, Floats](lambda: np.full(len(values), np.nan))
        for at, own in enumerate(self._beside):
            for name, j in own.items():
                beside[name][at] = consulted(cells[j], self._numbers)
        return Row(time, values, self.labels, text, dict(beside))

    def unended(self, raw: bytes, line: int, above: Iterable[bytes]) -> Row | None:
        """The row on a last line that has no end. The lines `above` may show that it is cut."""
        if row := self(raw, line):
            *before, cell = self._split(raw)[1]
            cells, last = list[str](), len(before)
            for each in above if last in self._columns else ():
                with suppress(UnicodeError, csv.Error):
                    cells += self._split(each)[1][last : last + 1]
            if is_cut(cell, cells, self._numbers.decimal or "."):
                raise self._context.error(why_cut(cell), line, self._table.name(last))
        return row and row._replace(is_unended=True)

    def is_header(self, raw: bytes) -> bool:
        """Whether a line that is no row starts the table anew, perhaps with other assets."""
        try:
            return is_header(self._split(raw)[1], self._table.names)
        except UnicodeError, csv.Error:
            return False

    def _split(self, raw: bytes) -> tuple[str, list[str]]:
        """A line's text and its cells."""
        text, delimiter = raw.decode(self._encoding).removeprefix("\ufeff"), self._table.delimiter
        bare = unpadded(text) if delimiter == " " else text
        if '"' not in bare:
            return text, bare.split(delimiter)
        reader = csv.reader([bare], delimiter=delimiter, skipinitialspace=True, strict=True)
        return text, next(reader)


def _first_table(lines: list[bytes], context: ReadContext) -> RawTable:
    """The table in these lines, up to any header that names the columns anew."""
    check_is_no_pointer(text := arrow_copy(b"\n".join([*lines, b""])), context)
    table = read_delimited(as_utf8(text, context), context)
    for row, line in enumerate(table.lines):
        if (
            row
            and not _NO_HEADER.search(lines[line - 1])
            and is_header(table.row(row), table.names)
        ):
            return _first_table(lines[: line - 1], context)
    return table


def _check_line_by_line(timeline: Timeline, context: ReadContext) -> None:
    """Refuse a layout in which a line is not the next row."""
    if find_asset_column(timeline, context) is not None:
        obstacle = "a line for each asset"
    elif timeline.times.dtype.kind == "M" and timeline.key is None:
        obstacle = "its time in several columns"
    elif runs_backwards(timeline.times.view(np.int64)):
        obstacle = "its newest row first"
    else:
        return
    raise not_by_line(obstacle, context)


def not_by_line(obstacle: str, context: ReadContext) -> InputError:
    return context.error(
        f"has {obstacle}, so it cannot be read line by line. Name it as a file, without --follow."
    )
