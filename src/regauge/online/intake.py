"""The short way in for a single row: straight into a buffer, if its shape or labels fit."""

import math
import struct
from itertools import repeat
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from regauge.model.labelled import as_index
from regauge.rows import Labels

_FLOAT, _TEXT = np.dtype(float), pd.arrays.ArrowStringArray


class Intake:
    def __init__(self, labels: Labels | None, width: int) -> None:
        self.rows = np.empty((1, width))
        self.index = None if labels is None else as_index(labels)
        self._row, self._shape, self._labels = self.rows[0], (width,), labels or ()
        self._known, self._last_index = frozenset(self._labels), self.index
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
        if kind is np.ndarray:
            if row.shape != self._shape or not (row.dtype is _FLOAT or row.dtype.kind == "f"):
                return False
            self._row[...] = row
            return True
        try:
            if kind is dict and self._pick and len(row) == len(self._labels):
                row = self._pick(row)
            elif kind is dict and self._labels and self._known.issuperset(row):
                row = map(row.get, self._labels, repeat(math.nan))
            elif kind is float:
                row = (row,)
            elif not (kind is list or kind is tuple):
                return False
            self._pack(self._row, 0, *row)
        except KeyError, struct.error:
            return False
        return True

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
