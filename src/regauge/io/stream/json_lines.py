"""JSON Lines: an object a line, with a time and a value for each asset."""

import json
from collections.abc import Mapping
from typing import Any

import orjson

from regauge.io.cells import clean_label
from regauge.io.clock import Clock
from regauge.io.context import ReadContext, shown
from regauge.io.reader import AssetChoice
from regauge.io.stream.csv_lines import plain_values, read_cells
from regauge.io.stream.row import Row
from regauge.io.words import DATE_NAMES, ROW_NAMES, fold


def time_key(record: Mapping[Any, Any]) -> Any:
    """The key that holds a record's time, if one does. DAY and TIME are tickers too."""
    named = [key for key in record if isinstance(key, str) and fold(key) in DATE_NAMES]
    for key in sorted(named, key=lambda key: "date" not in fold(key)):
        if not isinstance(record[key], float | None) or key in ("date", "time", "timestamp"):
            return key
    return next((key for key in record if key in ROW_NAMES and type(record[key]) is int), None)


class JsonLines:
    """The reader of a feed's objects. Their keys may change from line to line."""

    def __init__(self, context: ReadContext) -> None:
        self._report, self._clock = context, Clock(context.options)
        self._choice = AssetChoice(context.options.get("columns"))
        self._key = context.options.get("date_column")
        self._keys: tuple[str, ...] = ()
        self._labels: tuple[str, ...] = ()
        self._wanted: list[int] | None = None

    def __call__(self, raw: bytes, line: int) -> Row | None:
        """The row on a line, or None for a blank one. Raises InputError for a damaged one."""
        if not raw.strip():
            return None
        record, time = self._object(raw, line), None
        if self._key is None:
            self._key = time_key(record)
        if self._key not in (None, "none"):
            cell = record.pop(self._key, "")
            if (time := self._clock(str(cell))) is None:
                what = (
                    f"{shown(cell)} cannot be read as a date. Correct the line, or see "
                    "--date-format, --date-order and --date-column."
                )
                raise self._report.error(what, line, self._key)
        if len(record) == 1 and isinstance(inner := next(iter(record.values())), dict):
            record = inner
        if (keys := tuple(record)) != self._keys:
            self._choose(keys, line)
        cells = list(record.values())
        if self._wanted is not None:
            cells = [cells[at] for at in self._wanted]
        if not cells:
            raise self._report.error("has no value for any asset. Correct the line.", line)
        # Python would take a truth value for a number.
        doubtful = b"true" in raw or b"false" in raw or "missing" in self._report.options
        if doubtful or (values := plain_values(cells)) is None:
            texts = ["" if cell is None else str(cell) for cell in cells]
            values = read_cells(texts, self._labels, line, self._report)
        return Row(time, values, self._labels, raw)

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
            raise self._report.error(what, line)
        return record

    def _choose(self, keys: tuple[str, ...], line: int) -> None:
        labels = list(map(clean_label, keys))
        if len(set(labels)) < len(labels):
            raise self._report.error("names an asset twice. Correct the line.", line)
        wanted = self._choice.select(labels)[: self._report.options.get("first")]
        self._keys, self._labels = keys, tuple(labels[at] for at in wanted)
        self._wanted = None if wanted == list(range(len(keys))) else wanted
        if "first" in self._report.options and self._choice.names is None:
            self._choice = AssetChoice(self._labels)
