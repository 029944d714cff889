"""Matching a feed's assets to the tracker's columns, of which there is one for each label seen."""

from typing import NamedTuple

import numpy as np

from regauge.arrays import Floats
from regauge.errors import InputError
from regauge.io.dates.parser import Time
from regauge.io.stream.row import Row
from regauge.online.engine import Engine
from regauge.rows import Labels, Table, aligned, listing


class PlacedRow(NamedTuple):
    """A row as it was `given`, with its time and its values as a state has them."""

    given: Row
    time: Time
    ordinal: int
    dated: bool
    values: Floats
    """In the tracker's columns, and then those of new assets."""
    labels: Labels | None

    def is_by_label(self, engine: Engine) -> bool:
        """Whether its assets are other than the tracker's."""
        is_whole = len(self.given.values) == len(self.values) == engine.width
        return not is_whole and bool(self.given.labels or engine.labels)


def check_assets(labels: Labels, engine: Engine) -> None:
    """Refuse labels of which the tracker knows none: most likely they are the wrong file's."""
    if engine.width and labels and set(labels).isdisjoint(engine.labels or ()):
        known = "have no labels" if engine.labels is None else f"are {listing(engine.labels, 4)}"
        raise InputError(
            f"The input holds {listing(labels, 4)}, but the state's assets {known}. Check the "
            "input and its header, or give it a state of its own."
        )


class ColumnMatcher:
    """Puts rows into the tracker's columns.

    A match of labels takes time for every label ever seen, so it is kept until they change.
    """

    def __init__(self) -> None:
        self._matched: tuple[Labels, Labels | None] | None = None

    def in_columns(self, row: Row, engine: Engine) -> tuple[Floats, Labels | None]:
        """The row's values by column, and the columns' labels: the tracker's, then any new ones."""
        if row.labels is None:
            width = engine.width or len(row.values)
            return aligned(Table(row.values[None], None, None), None, width)[0], engine.labels
        if row.labels == engine.labels:
            return row.values, engine.labels
        if (row.labels, engine.labels) != self._matched:
            self._match(row.labels, engine)
        return np.append(row.values, np.nan)[self._cells], self._labels

    def _match(self, given: Labels, engine: Engine) -> None:
        """Find which of a row's cells goes into each column. Where none does, a NaN after them."""
        check_assets(given, engine)
        self._labels = tuple(dict.fromkeys((engine.labels or ()) + given))
        numbered = Table(np.arange(len(given), dtype=float)[None], given, None)
        cells = aligned(numbered, self._labels, len(self._labels))[0]
        self._cells = np.nan_to_num(cells, nan=len(given)).astype(int)
        self._matched = given, engine.labels


def widened(values: Floats, width: int) -> Floats:
    """With NaN for the columns that were added since."""
    return values if len(values) >= width else np.append(values, [np.nan] * (width - len(values)))
