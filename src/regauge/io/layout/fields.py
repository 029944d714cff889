"""Choosing the one field, of open, high, low, close and the like, that stands for an asset."""

import numpy as np

from regauge.arrays import Floats
from regauge.io.context import ReadContext
from regauge.io.options import Kind, listed, suggest
from regauge.io.table.raw import RawTable
from regauge.io.words import BEST_FIELDS, PRICE_FIELDS, RETURN_FIELDS, fold

_LEAST_BARS = 20
_RANKS = {word: rank for rank, word in enumerate(BEST_FIELDS)}


def pick_field(table: RawTable, columns: list[int], context: ReadContext) -> int:
    """The column to use, out of one asset's."""
    names = [table.name(j) for j in columns]
    words = list(map(fold, names))
    if (given := context.options.get("field")) is not None:
        if given in names:
            return columns[names.index(given)]
        if fold(given) not in words:
            raise context.error(f"no field {given!r} for --field. {suggest(given, names)}")
        return columns[words.index(fold(given))]
    if len(columns) == 1:
        return columns[0]
    kind = context.options.get("kind")
    ranked = [
        (table.is_empty(j), kind is not None and field_kind(word) != kind, _RANKS[word], j)
        for j, word in zip(columns, words, strict=True)
        if word in _RANKS
    ]
    if not ranked:
        raise context.error(f"has several fields ({listed(names)}). Name one with --field.")
    column = min(ranked)[-1]
    context.assume("field", f"values in {table.name(column)!r}")
    return column


def field_kind(name: str) -> Kind | None:
    """What the name of a field says that its values are."""
    word = fold(name)
    return "returns" if word in RETURN_FIELDS else "prices" if word in PRICE_FIELDS else None


def look_like_bars(values: Floats) -> bool:
    """Whether some of these series are one asset's open, high, low and close.

    This catches fields whose names are unknown. On every row the high and the low enclose the
    other two closely, and these jump about between them from day to day. Distinct assets, in
    contrast, keep their order for many days.
    """
    start = values[:, :60]
    if not 4 <= len(start) <= 12 or start.shape[1] < _LEAST_BARS:
        return False
    with np.errstate(all="ignore"):
        ratios = start[:, None] / start
        # above[i, j]: series i is never below series j, and never far above it.
        above = (np.fmin.reduce(ratios, axis=2) >= 1) & (np.fmax.reduce(ratios, axis=2) < 1.5)
        for high, low in np.argwhere(above & (above.sum(1)[:, None] > 3) & (above.sum(0) > 3)):
            places = (start[above[high] & above[:, low]] - start[low]) / (start[high] - start[low])
            leaps = np.abs(np.diff(places))
            counts = np.isfinite(leaps).sum(axis=1)
            restless = (np.nansum(leaps, axis=1) > 0.27 * counts) & (counts >= _LEAST_BARS - 1)
            if start[low, 0] > 0 and np.count_nonzero(restless) >= 2:
                return True
    return False
