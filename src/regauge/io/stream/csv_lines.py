"""Delimited text, one line at a time. The file reader works out the table from its first lines."""

import csv
import math
import re
from array import array
from collections.abc import Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Any

import numpy as np
import orjson

from regauge.errors import InputError
from regauge.io.cells import parse_number
from regauge.io.clock import Clock
from regauge.io.context import ReadContext
from regauge.io.dates import is_date
from regauge.io.layout.assets import read_series, wanted_assets
from regauge.io.layout.extent import damaged_line
from regauge.io.layout.long import find_asset_column
from regauge.io.layout.timeline import date_columns, find_timeline
from regauge.io.numbers import ABOVE_ALL_MARKS, blank_marks, unreadable_cell
from regauge.io.options import listed
from regauge.io.reader import AssetChoice
from regauge.io.series import Floats
from regauge.io.source import arrow_copy, as_utf8
from regauge.io.stream.row import Row
from regauge.io.table.delimited import NoRowsError, read_delimited, unpadded
from regauge.io.table.header import is_header

_ENOUGH_LINES = 5
_NO_HEADER = re.compile(rb"\d\.\d|^\d+[-/]\d")


def plain_values(cells: list[Any]) -> Floats | None:
    """The cells as an array, if all are finite numbers and none may be a mark for a gap."""
    try:
        values = np.frombuffer(array("d", cells))
    except OverflowError, TypeError:
        return None
    # Both find a NaN, and are several times quicker than min and max.
    plain = values.item(values.argmin()) > ABOVE_ALL_MARKS and values.item(values.argmax()) < 1e300
    return values if plain else None


def read_cells(
    cells: Sequence[str], labels: Sequence[str], line: int, context: ReadContext
) -> Floats:
    """One line's values, as `read_numbers` would give them."""
    decimal = context.options.get("decimal") or "."
    missing = context.options.get("missing") or ()
    if decimal == "." and not missing and "_" not in "".join(cells):  # float() takes 1_000
        try:
            plain = list(map(float, cells))
        except ValueError:
            plain = [_plain(cell) for cell in cells]
        else:
            if (values := plain_values(plain)) is not None:
                return values
    else:
        plain = [math.nan] * len(cells)
    parsed = [
        parse_number(cell, decimal) if value != value and cell.strip() not in missing else value
        for cell, value in zip(cells, plain, strict=True)
    ]
    values, unreadable = np.array(parsed, float), np.array([value is None for value in parsed])
    blank_marks(values, unreadable, context)
    if unreadable.any():
        at = int(unreadable.argmax())
        raise unreadable_cell(cells[at].strip(), line, labels[at], context)
    return values


def _plain(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return math.nan


class CsvLines:
    """The reader of the lines under one header. Raises NoRowsError until a row has come."""

    def __init__(self, head: list[bytes], stem: str, context: ReadContext, complete: bool) -> None:
        """Unless the `head` is `complete`, a doubtful first row waits for others to outvote it."""
        wait = NoRowsError(f"{context.source}: has too few rows to tell its layout.")
        patient = not complete and len(head) < _ENOUGH_LINES
        if patient and len(head) == 1 and not _NO_HEADER.search(head[0]):
            raise wait  # A header may consist of whole numbers.
        quiet = [b"" if line.count(b'"') % 2 or b"\0" in line else line for line in head]
        try:
            table = read_delimited(as_utf8(arrow_copy(b"\n".join(quiet)), context), context)
        except InputError:
            if patient:
                raise wait from None
            raise
        # The lines are judged one by one later, so what is amiss with these is not said twice.
        trial = replace(context, damaged={}, notices=[])
        choice = AssetChoice(context.options.get("columns"), context.known or ())
        sample = read_series(table, stem, True, choice.select, trial)
        if patient and quiet[0].rstrip(b" ,;").count(table.delimiter.encode()) >= len(table.names):
            raise wait
        choice.check(trial)
        if not len(sample.times):
            context.damaged |= trial.damaged
            raise wait
        every = list(range(len(table.names)))
        timeline = find_timeline(table, every, date_columns(table), trial)
        dated = timeline.times.dtype.kind == "M"
        steps = np.diff(timeline.times.view(np.int64))
        for obstacle, stands in (
            ("a line for each asset", find_asset_column(timeline, trial) is not None),
            ("its time in several columns", dated and timeline.key is None),
            ("its newest row first", 2 * np.count_nonzero(steps < 0) > max(len(steps), 1)),
        ):
            if stands:
                raise context.error(
                    f"has {obstacle}, so it cannot be read line by line. Name it as a file, "
                    "without --follow."
                )
        columns, labels, _ = wanted_assets(timeline, stem, True, choice.select, trial)
        chosen = [at for at, label in enumerate(labels) if label in sample.labels]
        if left := [label for label in labels if label not in sample.labels]:
            if patient:
                raise wait
            context.notice(f"left out the text in {listed(left)}")
        chosen = chosen[: context.options.get("first")]
        self.labels = tuple(labels[at] for at in chosen)
        self.sample = sample.take(list(range(len(chosen))))
        self.first_line = int(table.lines[0])
        self._columns = [columns[at] for at in chosen]
        self._pick = itemgetter(*self._columns, 0)  # one more, so that it always gives a tuple
        self._key, self._names, self._delimiter = timeline.key, table.names, table.delimiter
        self._needed = (
            max(*self._columns, self._key or 0, *(j for j in every if table.names[j])) + 1
        )
        self._report = replace(context, options=context.settled | context.options)
        self._clock = Clock(self._report.options, numbered=not dated)
        self._encoding = self._report.options.get("encoding") or "utf-8"
        self._is_usual = (
            (self._key, self._delimiter, self._columns) == (0, ",", every[1:])
            and self._report.options.get("decimal") != ","
            and not self._report.options.get("missing")
        )

    def _usual_row(self, raw: bytes) -> Row | None:
        """A short cut for a time and plain numbers, which orjson reads far faster than float."""
        cell, _, numbers = raw.partition(b",")
        if numbers.translate(None, b"0123456789.,-+eE") or not cell.isascii() or b'"' in cell:
            return None
        try:
            cells = orjson.loads(b"[%s]" % numbers)
        except ValueError:
            return None
        if len(cells) != len(self.labels) or (values := plain_values(cells)) is None:
            return None
        time = self._clock(cell.decode())
        return None if time is None else Row(time, values, self.labels, raw)

    def __call__(self, raw: bytes, line: int) -> Row | None:
        """The row on a line, or None for a blank one. Raises InputError for a damaged one."""
        if self._is_usual and (row := self._usual_row(raw)):
            return row
        try:
            text = raw.decode(self._encoding).removeprefix("\ufeff")
            cells = self._split(text)
        except (UnicodeError, csv.Error) as error:
            raise self._report.error(f"cannot be read ({error}). Correct it.", line) from None
        width, key, size = len(self._names), self._key, len(cells)
        if not (cells[0].strip() or "".join(cells).strip()):
            return None
        if size != width:
            if (size >= self._needed or (size == 1 and is_date(cells[0]))) and not any(
                cells[width:]
            ):
                size = width
            cells = (cells + [""] * width)[:width]
        time = None if key is None else self._clock(cells[key])
        if size != width or (time is None and key is not None):
            name = self._names[key or 0]
            raise damaged_line(cells, size, key or 0, name, line, self._report)
        values = read_cells(self._pick(cells)[:-1], self.labels, line, self._report)
        return Row(time, values, self.labels, text)

    def is_header(self, raw: bytes) -> bool:
        """Whether a line that is no row starts the table anew, perhaps with other assets."""
        try:
            return is_header(self._split(raw.decode(self._encoding).lstrip("\ufeff")), self._names)
        except UnicodeError, csv.Error:
            return False

    def _split(self, text: str) -> list[str]:
        if self._delimiter == " ":
            text = unpadded(text)
        if '"' not in text:
            return text.split(self._delimiter)
        return next(
            csv.reader([text], delimiter=self._delimiter, skipinitialspace=True, strict=True)
        )
