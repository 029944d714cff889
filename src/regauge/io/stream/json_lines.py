"""JSON Lines: an object a line, with a time and a value for each asset."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import orjson

from regauge.errors import InputError
from regauge.io.choice import AssetChoice
from regauge.io.context import CellError, ReadContext, shown
from regauge.io.dates.parser import ROW_NUMBERS, DateParser
from regauge.io.numbers import NumberParser
from regauge.io.stream.row import Row
from regauge.io.words import DATE_NAMES, ROW_NAMES, clean_label, fold


def time_key(record: Mapping[Any, Any]) -> Any:
    """The key that holds a record's time, if one does. DAY and TIME are tickers too."""
    named = [key for key in record if isinstance(key, str) and fold(key) in DATE_NAMES]
    for key in sorted(named, key=lambda key: "date" not in fold(key)):
        if not isinstance(record[key], float | None) or key in ("date", "time", "timestamp"):
            return key
    return next((key for key in record if key in ROW_NAMES and type(record[key]) is int), None)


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
        self._settle(head)
        self.seems_undated = self._dates.form == ROW_NUMBERS

    def __call__(self, raw: bytes, line: int) -> Row | None:
        """The row on a line, or None for a blank one. Raises InputError for a damaged one."""
        if not raw.strip():
            return None
        stamp, cells = self._split(raw, line)
        try:
            time = None if self._key in (None, "none") else self._dates.parse(stamp)
        except CellError as error:
            raise self._context.error(str(error), line, self._key) from None
        try:
            values = self._numbers.parse_row(cells)
        except CellError as error:
            raise self._context.error(str(error), line, self._labels[error.position]) from None
        return Row(time, values, self._labels, raw)

    def _settle(self, head: list[bytes]) -> None:
        """Let the parsers see these lines at once. What they leave in doubt refuses the feed."""
        stamps: dict[tuple[int, str | None], object] = {}
        cells: dict[tuple[int, str | None], object] = {}
        for line, raw in enumerate(head, start=1):
            with suppress(InputError):  # A damaged line is refused in its turn.
                stamp, row = self._split(raw, line)
                stamps[line, self._key] = stamp
                cells.update(zip([(line, label) for label in self._labels], row, strict=True))
        for parser, by_place in (self._dates, stamps), (self._numbers, cells):
            try:
                parser.settle(list(by_place.values()))
            except CellError as error:
                raise self._context.error(str(error), *list(by_place)[error.position]) from None

    def _split(self, raw: bytes, line: int) -> tuple[object, list[object]]:
        """A line's stamp, and the cells of the wanted assets."""
        record = self._object(raw, line)
        if self._key is None:
            self._key = time_key(record)
        stamp = None if self._key in (None, "none") else record.pop(self._key, None)
        if len(record) == 1 and isinstance(inner := next(iter(record.values())), dict):
            record = inner
        if (keys := tuple(record)) != self._keys:
            self._choose(keys, line)
        if not self._wanted:
            raise self._context.error("has no value for any asset. Correct the line.", line)
        cells = list(record.values())
        return stamp, [cells[at] for at in self._wanted]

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
        return record

    def _choose(self, keys: tuple[str, ...], line: int) -> None:
        """Find the wanted assets among keys that differ from those of the line before."""
        labels = list(map(clean_label, keys))
        if len(set(labels)) < len(labels):
            raise self._context.error("names an asset twice. Correct the line.", line)
        self._wanted = self._choice.select(labels)[: self._context.options.get("first")]
        self._keys, self._labels = keys, tuple(labels[at] for at in self._wanted)
        if "first" in self._context.options and self._choice.names is None:
            self._choice = AssetChoice(self._labels)
