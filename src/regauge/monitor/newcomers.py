"""The history that a new asset brings along, in rows that the monitor has already learned."""

from collections import deque
from collections.abc import Hashable

import numpy as np
import pandas as pd

from regauge.arrays import Floats
from regauge.io.options import Kind
from regauge.io.returns import next_returns
from regauge.monitor.columns import widened
from regauge.monitor.seen_rows import MOST_REMEMBERED, SeenRows
from regauge.rows import Labels


class PastRows:
    """Old rows, oldest first, in the tracker's columns and then those of assets that it lacks."""

    def __init__(self) -> None:
        self._rows: deque[tuple[Floats, Labels]] = deque(maxlen=MOST_REMEMBERED)
        self._last: int | None = None
        self.assets: set[Hashable] = set()
        """Those with values from before they joined, which the state has not had yet."""

    def __bool__(self) -> bool:
        return bool(self._rows)

    def add(
        self, ordinal: int, values: Floats, labels: Labels, n_known: int, seen: SeenRows
    ) -> None:
        """Keep a row, from the first in which an asset has a value that is not yet known."""
        if self._last is not None and ordinal <= self._last:
            return
        # The assets that the feed began with have no history to bring.
        n_joined = len(seen.as_learned(max([ordinal, *seen.joined[:1]]), values[:n_known]))
        if n_joined < len(values):
            quoted = n_joined + np.flatnonzero(~np.isnan(values[n_joined:]))
            self.assets.update(
                labels[at] for at in set(quoted.tolist()).difference(seen.backfilled)
            )
        if self.assets:
            self._rows.append((values, labels))
            self._last = ordinal

    def returns(self, known: Labels, kind: Kind | None) -> tuple[pd.DataFrame, Floats]:
        """The returns, and each column's last price. Assets without any value are left out."""
        spellings = {labels for _, labels in self._rows}
        every = tuple(dict.fromkeys(label for _, labels in self._rows for label in labels))
        position = {label: at for at, label in enumerate(every)}
        columns = {labels: [position[label] for label in labels] for labels in spellings}
        table = np.full((len(self._rows), len(every)), np.nan)
        for target, (values, labels) in zip(table, self._rows, strict=True):
            target[columns[labels]] = values
        kept = np.flatnonzero((np.arange(len(every)) < len(known)) | ~np.isnan(table).all(axis=0))
        table, prices = table[:, kept], widened(np.empty(0), len(kept))
        if kind in ("prices", "levels"):
            for row in table:
                row[:], prices = next_returns(row.copy(), prices, kind)
        index = pd.Index([every[at] for at in kept], dtype=object, tupleize_cols=False)
        return pd.DataFrame(table, columns=index), prices
