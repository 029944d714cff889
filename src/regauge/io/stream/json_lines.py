"""JSON Lines: an object a line, with a time and a value for each asset."""

import json
import re
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import lru_cache, partial
from numbers import Number
from typing import Any

import numpy as np
import orjson
import pandas as pd

from regauge.errors import InputError
from regauge.io.choice import AssetChoice
from regauge.io.context import CellError, ReadContext, shown
from regauge.io.dates.parser import ROW_NUMBERS, DateParser
from regauge.io.layout.assets import is_mostly_text
from regauge.io.layout.fields import companion_names
from regauge.io.numbers import NumberParser, is_missing, is_number, parse_number
from regauge.io.options import listed
from regauge.io.stream.row import Row, consulted
from regauge.io.table.header import are_fields, fields_of_others
from regauge.io.words import ASSET_NAMES, COUNTER_NAMES, DATE_NAMES, ROW_NAMES, clean_label, fold
from regauge.limits import MAX_ASSETS

_STAMP = re.compile(r"(?:_(?:at|ts|time|date|timestamp)|[a-z](?:At|Time|Date|Timestamp))$")


def time_key(record: Mapping[Any, Any]) -> Any:
    """The key that holds a record's time, if one does. DAY and TIME are tickers too."""
    named = [key for key in record if isinstance(key, str) and fold(key) in DATE_NAMES]
    for key in sorted(named, key=lambda key: "date" not in fold(key)):
        if not isinstance(record[key], float | None) or key in ("date", "time", "timestamp"):
            return key
    return next((key for key in record if key in ROW_NAMES and type(record[key]) is int), None)


@lru_cache(maxsize=MAX_ASSETS)
def is_bookkeeping(key: object) -> bool:
    """Whether a key names a second stamp or a counter. In capitals, DAY and ID are tickers."""
    if not isinstance(key, str) or (key.isupper() and len(key) < 5):
        return False
    return fold(key) in DATE_NAMES | COUNTER_NAMES or _STAMP.search(key) is not None


def _count_numbers(record: Mapping[str, Any]) -> int:
    cells = record.values()
    return sum(
        is_number(cell) if type(cell) is str else type(cell) in (int, float) for cell in cells
    )


class Remarks:
    """The keys that hold text, such as "source". They are left out as such a column is."""

    def __init__(self, known: Collection[str]) -> None:
        self._assets = set(known)
        self._numbers, self._texts = Counter[str](), Counter[str]()

    def doubts(self, label: str) -> bool:
        return label not in self._assets and fold(label) not in ASSET_NAMES

    def count(self, label: str, cell: object) -> None:
        if (type(cell) is not bool and isinstance(cell, Number)) or (
            type(cell) is str and _is_numeric(cell)
        ):
            self._numbers[label] += cell == cell and not (type(cell) is str and is_missing(cell))
        elif cell is not None and cell is not pd.NA:
            self._texts[label] += 1

    def has(self, label: str, is_final: bool) -> bool:
        """Once an answer that `is_final` has shown a key to be an asset, it stays one."""
        is_remark = bool(is_mostly_text(self._numbers[label], self._texts[label]))
        if is_final and self._numbers[label] and not is_remark:
            self._assets.add(label)
        return is_remark

    def without(self, cells: Mapping[Any, Any]) -> dict[Any, Any]:
        """One more row, less its remarks."""
        doubted = [key for key in cells if isinstance(key, str) and self.doubts(key)]
        for key in doubted:
            self.count(key, cells[key])
        left = {key for key in doubted if self.has(key, is_final=True)}
        return {key: cell for key, cell in cells.items() if key not in left} or dict(cells)


def _is_numeric(cell: str) -> bool:
    return any(parse_number(cell, mark) is not None for mark in ".,")


class JsonLines:
    """The reader of a feed's objects. Their keys may change from line to line."""

    def __init__(self, head: list[bytes], context: ReadContext) -> None:
        """`head`, the lines so far, settles how the feed spells its dates and numbers."""
        self._context = context
        self._dates, self._numbers = DateParser(context), NumberParser(context)
        self._choice = AssetChoice(context.options.get("columns"))
        self._key = context.options.get("date_column")
        self._keys: tuple[str, ...] = ()
        self._labels: tuple[str, ...] = ()
        self._wanted: list[int] = []
        self._beside: list[str] = []
        self._remarks, self._is_settled = Remarks(context.known or ()), False
        self._head = set(head)
        self._doubted: list[str] = []
        """The wanted keys that have yet to show that they hold numbers."""
        self._left: set[str] = set()
        """Those that have shown text."""
        self._settle(head)
        self._is_settled = True
        self._check_are_assets()
        self.seems_undated = self._dates.form == ROW_NUMBERS

    def __call__(self, raw: bytes, line: int) -> Row | None:
        """The row on a line, or None for a blank one. Raises InputError for a damaged one."""
        if not raw.strip():
            return None
        stamp, cells, record = self._split(raw, line)
        try:
            time = None if self._key in (None, "none") else self._dates.parse(stamp)
        except CellError as error:
            raise self._context.error(str(error), line, self._key) from None
        try:
            values = self._numbers.parse_row(cells)
        except CellError as error:
            raise self._cell_error(error, cells[error.position], line) from None
        beside = {key: np.array([consulted(record[key], self._numbers)]) for key in self._beside}
        return Row(time, values, self._labels, raw, beside)

    def _settle(self, head: list[bytes]) -> None:
        """Let the parsers see these lines at once. What they leave in doubt refuses the feed."""
        stamps: dict[tuple[int, str | None], object] = {}
        cells: dict[tuple[int, str | None], object] = {}
        for line, raw in enumerate(head, start=1):
            with suppress(InputError):  # A damaged line is refused in its turn.
                stamp, row, _ = self._split(raw, line)
                stamps[line, self._key] = stamp
                cells.update(zip([(line, label) for label in self._labels], row, strict=True))
        for parser, by_place in (self._dates, stamps), (self._numbers, cells):
            try:
                parser.settle(list(by_place.values()))
            except CellError as error:
                raise self._context.error(str(error), *list(by_place)[error.position]) from None

    def _split(self, raw: bytes, line: int) -> tuple[object, list[object], dict[str, Any]]:
        """A line's stamp, the cells of the wanted assets, and the object that holds those."""
        record = self._object(raw, line)
        if self._key is None:
            self._key = time_key(record)
        stamp = None if self._key in (None, "none") else record.pop(self._key, None)
        if tuple(record) != self._keys:
            record = self._values_in(record)
            if (keys := tuple(record)) != self._keys:
                self._choose(keys, line)
        if self._doubted:
            self._leave_out_text(record, line, is_counted=self._is_settled and raw in self._head)
        if not self._wanted:
            raise self._context.error("has no value for any asset. Correct the line.", line)
        if "first" in self._context.options and self._choice.names is None:
            self._choice = AssetChoice(self._labels)
        cells = list(record.values())
        if len(self._wanted) < len(cells) or self._choice.names:
            cells = [cells[at] for at in self._wanted]
        return stamp, cells, record

    def _leave_out_text(self, record: dict[str, Any], line: int, is_counted: bool) -> None:
        remarks, doubted = self._remarks, [(key, clean_label(key)) for key in self._doubted]
        for key, label in () if is_counted else doubted:
            remarks.count(label, record[key])
        left = {label for _, label in doubted if remarks.has(label, self._is_settled)}
        if left != self._left or not all(remarks.doubts(label) for _, label in doubted):
            self._left = left
            self._choose(self._keys, line)
        if left and self._is_settled:
            self._context.notice(f"left out the text in {listed(sorted(left))}")

    def _values_in(self, record: dict[str, Any]) -> dict[str, Any]:
        """The record, or its one nested object if the other keys only describe that."""
        nested = [value for value in record.values() if isinstance(value, dict)]
        if len(nested) != 1:
            return record
        inner, assets = nested[0], {*(self._context.known or ()), *(self._choice.names or ())}
        if len(record) == 1:
            return inner
        if not assets.isdisjoint(record):
            return record
        if not assets.isdisjoint(inner) or (self._keys and self._keys[0] in inner):
            return inner
        return inner if _count_numbers(inner) > _count_numbers(record) else record

    def _cell_error(self, error: CellError, cell: object, line: int) -> InputError:
        """A key that is new to a monitor may be no asset at all."""
        label, what, known = self._labels[error.position], str(error), self._context.known
        if known is not None and label not in known and not self._choice.names:
            if isinstance(cell, str) and fold(label) in ASSET_NAMES:
                what = (
                    "names an asset, but a line must hold all assets of its time, each under its "
                    "own name. Reshape the lines, or pass them as a CSV file. If the feed has only "
                    "this asset, pick its price with --columns."
                )
            else:
                what += " If the key is no asset, pick the assets with --columns."
        return self._context.error(what, line, label)

    def _check_are_assets(self) -> None:
        context, labels = self._context, list(self._labels)
        is_told = {"columns", "layout"} & context.options.keys()
        is_new = set(labels).isdisjoint(context.known or ())
        if not is_told and is_new and len(labels) > 1 and are_fields(labels):
            raise context.error(
                f"{listed(labels)} seem to be fields of one asset. If each line is that of the "
                "same asset, pick the one to use with --columns. If they are assets, pass "
                "--layout wide."
            )

    def _object(self, raw: bytes, line: int) -> dict[str, Any]:
        try:
            record = orjson.loads(raw)
        except ValueError:
            try:  # Python's own json writes NaN, which is not JSON.
                record = json.loads(raw)
                orjson.dumps(record)  # refuses half a surrogate pair
            except ValueError, TypeError, RecursionError:
                record = None
        if not isinstance(record, dict):
            what = f"{shown(raw.decode(errors='replace'))} is not a JSON object. Correct the line."
            raise self._context.error(what, line)
        # A key that is repeated has left a comma and two quotes more than the record needs.
        if raw.count(b",") >= len(record) and raw.count(b'"') != orjson.dumps(record).count(b'"'):
            json.loads(raw, object_pairs_hook=partial(self._check_repeats, line))
        return record

    def _check_repeats(self, line: int, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        last = dict(pairs)
        for key, value in pairs:
            if repr(value) != repr(last[key]):
                what = f"has the key {shown(key)} twice, with different values. Correct the line."
                raise self._context.error(what, line)
        return last

    def _choose(self, keys: tuple[str, ...], line: int) -> None:
        """Find the wanted assets among keys that differ from those of the line before."""
        labels = list(map(clean_label, keys))
        if len(set(labels)) < len(labels):
            raise self._context.error("names an asset twice. Correct the line.", line)
        context, wanted = self._context, self._choice.select(labels)
        if self._choice.names is None and "layout" not in context.options:
            left = {*filter(is_bookkeeping, labels), *fields_of_others(labels)}
            if left := left.difference(context.known or ()):
                context.notice(f"left out {listed(sorted(left))}, which is no asset")
                wanted = [at for at in wanted if labels[at] not in left]
        if "columns" not in context.options:
            self._doubted = [keys[at] for at in wanted if self._remarks.doubts(labels[at])]
            self._left &= set(map(clean_label, self._doubted))
            wanted = [at for at in wanted if labels[at] not in self._left] or wanted
        self._wanted = wanted[: context.options.get("first")]
        self._keys, self._labels = keys, tuple(labels[at] for at in self._wanted)
        is_alone = len(self._labels) == 1
        self._beside = companion_names(self._labels[0], keys, context) if is_alone else []
