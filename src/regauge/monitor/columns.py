"""A feed's rows in the tracker's columns."""

import numpy as np

from regauge.arrays import Floats
from regauge.errors import InputError
from regauge.io.lines import Row
from regauge.online.engine import Engine
from regauge.rows import Labels, Table, aligned, listing


def check_assets(labels: Labels, engine: Engine) -> None:
    """Refuse a row that has nothing to do with this tracker: most likely the wrong file."""
    if engine.width and labels and set(labels).isdisjoint(engine.labels or ()):
        known = "have no labels" if engine.labels is None else f"are {listing(engine.labels, 4)}"
        raise InputError(
            f"The input holds {listing(labels, 4)}, but the state's assets {known}. Check the "
            "input and its header, or give it a state of its own."
        )


class Columns:
    """Matches labels once, and again only when the feed's or the tracker's have changed."""

    def __init__(self) -> None:
        self._theirs: Labels | None = None
        self._ours: Labels | None = None
        self._labels: Labels = ()
        self._places: list[int] | None = None

    def arrange(self, row: Row, engine: Engine) -> tuple[Floats, Labels | None]:
        """The row's values, and their labels: the tracker's, followed by any new ones."""
        if row.labels is None:
            width = engine.width or len(row.values)
            return aligned(Table(row.values[None], None, None), None, width)[0], engine.labels
        if row.labels is not self._theirs or engine.labels is not self._ours:
            check_assets(row.labels, engine)
            labels = tuple(dict.fromkeys((engine.labels or ()) + row.labels))
            place = {label: at for at, label in enumerate(labels)}
            self._places = None if labels == row.labels else [place[label] for label in row.labels]
            self._theirs, self._ours, self._labels = row.labels, engine.labels, labels
        if self._places is None:
            return row.values, self._labels
        values = np.full(len(self._labels), np.nan)
        values[self._places] = row.values
        return values, self._labels
