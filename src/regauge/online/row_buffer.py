"""The short way in for a single row: straight into a buffer, if its shape or labels fit."""

import math
import struct
from itertools import repeat
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from regauge.adapter.tracking import Block
from regauge.model.labelled import as_index
from regauge.rows import FLAGS, Labels

_FLOAT, _TEXT = np.dtype(float), pd.arrays.ArrowStringArray


_SHORT_ROWS_A_CHECK = 64

FEW = 32
"""So many idle columns cost less than it takes to drop them."""


class RowBuffer:
    """One row of the watched assets, and the block for its results.

    Values `by_position` are taken only if every asset that was ever seen is watched.
    """

    def __init__(self, labels: Labels | None, width: int, by_position: bool, block: Block) -> None:
        self.rows, self.block = np.empty((1, width)), block
        self.numbers, self.marks = block.numbers[0], block.marks[0]
        self._row, self._shape, self._labels = self.rows[0], (width,), labels or ()
        self._by_position, self._known = by_position, frozenset(self._labels)
        self._short_rows = 0
        self._last_index = None if labels is None else as_index(labels)
        self._pick = itemgetter(*self._labels) if len(self._labels) > 1 else None
        self._pack = struct.Struct(f"{width}d").pack_into  # unlike NumPy, it refuses text

    def take(self, row: Any) -> bool:
        """Copy the row to `rows`, or return False to leave it to the way that checks it."""
        kind = type(row)
        if kind is pd.Series:
            if not (row.index is self._last_index or self._fits(row.index)):
                return False
            row = row.values
            kind = type(row)
        elif not (self._by_position or kind is dict):
            return False
        if kind is np.ndarray:
            if row.shape != self._shape or not (row.dtype is _FLOAT or row.dtype.kind == "f"):
                return False
            self._row[...] = row
            return True
        try:
            if kind is dict and self._pick and len(row) == len(self._labels):
                row = self._pick(row)
            elif kind is dict and self._labels and self._can_fill(row):
                row = [*map(row.get, self._labels, repeat(math.nan))]
            elif kind is float:
                row = (row,)
            elif not (kind is list or kind is tuple):
                return False
            self._pack(self._row, 0, *row)
        except KeyError, struct.error:
            return False
        return FLAGS.isdisjoint(map(type, row))

    def _can_fill(self, row: dict[Any, Any]) -> bool:
        """Now and then a short dict goes the long way, where assets that are gone can rest."""
        if 2 * len(row) + FEW < len(self._labels):
            self._short_rows += 1
            if self._short_rows % _SHORT_ROWS_A_CHECK == 1:
                return False
        return self._known.issuperset(row)

    def _fits(self, index: Any) -> bool:
        last: Any = self._last_index
        if last is None:
            return False
        if not index.is_(last):
            flat = type(index) is type(last) is pd.Index  # a MultiIndex has no array
            ours, theirs = (last.array, index.array) if flat else (None, None)
            # pandas' own comparison takes longer than the update of a narrow row.
            if type(ours) is _TEXT and type(theirs) is _TEXT:
                fits = ours.__arrow_array__().equals(theirs.__arrow_array__())
            else:
                fits = index.equals(last)
            if not fits:
                return False
        self._last_index = index
        return True
