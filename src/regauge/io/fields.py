"""Choosing the one field, of open, high, low, close and the like, that stands for an asset."""

import numpy as np

from regauge.io.options import Kind, listed, suggest
from regauge.io.panel import Floats
from regauge.io.report import Report
from regauge.io.table import Table
from regauge.io.words import BEST_FIELDS, PRICE_FIELDS, RETURN_FIELDS, fold

_RANKS = {word: rank for rank, word in enumerate(BEST_FIELDS)}


def pick_field(table: Table, columns: list[int], report: Report) -> int:
    """The column to use, out of one asset's."""
    names = [table.name(j) for j in columns]
    words = list(map(fold, names))
    if (given := report.options.get("field")) is not None:
        if given in names:
            return columns[names.index(given)]
        if fold(given) not in words:
            raise report.error(f"no field {given!r} for --field. {suggest(given, names)}")
        return columns[words.index(fold(given))]
    if len(columns) == 1:
        return columns[0]
    kind = report.options.get("kind")
    ranked = [
        (_is_empty(table, j), kind is not None and field_kind(word) != kind, _RANKS[word], j)
        for j, word in zip(columns, words, strict=True)
        if word in _RANKS
    ]
    if not ranked:
        raise report.error(f"has several fields ({listed(names)}). Name one with --field.")
    column = min(ranked)[-1]
    report.assume("field", f"values in {table.name(column)!r}")
    return column


def field_kind(name: str) -> Kind | None:
    """What the name of a field says that its values are."""
    word = fold(name)
    return "returns" if word in RETURN_FIELDS else "prices" if word in PRICE_FIELDS else None


def look_like_bars(values: Floats) -> bool:
    """Whether some of these series are one asset's open, high, low and close.

    A high and a low enclose the other two on every row, closely, while those two keep crossing.
    Distinct assets do not behave so, which gives away a header in a language unknown here.
    """
    if not 4 <= len(values) <= 12:
        return False
    start = values[:, :200]
    level = np.fmax.reduce(start, axis=1)
    close = np.abs(level[:, None] - level) < 0.25 * level
    group = start[close[close.sum(axis=1).argmax()]]
    if len(group) < 4:
        return False
    group = group[:, (group > 0).all(axis=0)]
    if group.shape[1] < 10:
        return False
    at_least = (group[:, None] >= group).all(axis=2)
    for high, low in np.argwhere(at_least & ~at_least.T):
        inside = [
            i for i in np.flatnonzero(at_least[high] & at_least[:, low]) if i not in (high, low)
        ]
        crossing = ~at_least[np.ix_(inside, inside)]
        narrow = np.median(group[high] / group[low]) < 1.08
        if narrow and (crossing & crossing.T).any() and _touch(group[inside], group[[high, low]]):
            return True
    return False


def _touch(inside: Floats, edges: Floats) -> bool:
    """Whether the inner series come near both edges, as an open or a close does now and then."""
    width = edges[0] - edges[1]
    return all((np.abs(inside - edge) <= 0.15 * width).any() for edge in edges)


def _is_empty(table: Table, column: int) -> bool:
    return bool(table.cells.column(column).null_count == len(table))
