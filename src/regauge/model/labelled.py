"""Arrays that come out with the labels that went in."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from regauge.arrays import Floats
from regauge.frames import is_frame
from regauge.rows import Labels, Table, aligned, as_row, as_table


def frozen(values: Any) -> Floats:
    array = np.array(values, float)
    array.flags.writeable = False
    return array


def as_index(labels: Labels) -> pd.Index[Any]:
    return _index(labels, id(labels)).view()


@lru_cache(8)
def _index(labels: Labels, identity: int) -> pd.Index[Any]:
    """Making one takes longer than learning a row. Equal labels may differ, as 1 and 1.0 do."""
    return pd.Index(list(labels))


def labelled(values: Floats, labels: Labels | None) -> Any:
    """A Series for a vector and a DataFrame for a matrix; the array itself without labels."""
    if labels is None:
        return values
    index = as_index(labels)
    if values.ndim == 1:
        return pd.Series(values, index, copy=True)
    return pd.DataFrame(values, index, index.view(), copy=True)


def is_one_row(x: Any, labels: Labels | None = None, d: int = 0) -> bool:
    """To a model of one asset, a plain vector is many rows."""
    if isinstance(x, Mapping):
        return True
    try:
        ndim = 2 if is_frame(x) else np.ndim(x)
    except ValueError:
        return False
    if ndim == 1 and d == 1:
        return isinstance(x, pd.Series) and tuple(x.index) == labels
    return ndim <= 1


def _aligned_but_empty(table: Table, labels: Labels | None, d: int) -> Floats:
    """An asset that has left the model may still have its column, if that is empty."""
    if labels is not None and (given := table.labels) not in (None, labels):
        known, is_empty = set(labels), np.isnan(table.values).all(axis=0)
        kept = {
            j: label for j, label in enumerate(given or ()) if label in known or not is_empty[j]
        }
        table = table._replace(values=table.values[:, list(kept)], labels=tuple(kept.values()))
    return aligned(table, labels, d)


def rows_to_score(x: Any, labels: Labels | None, d: int) -> tuple[Table | None, Floats]:
    """The table, or None if x is one row, and its values in the order of a model's assets."""
    if is_one_row(x, labels, d):
        return None, _aligned_but_empty(as_row(x), labels, d)
    table = as_table(x)
    if d == 1 and not is_frame(x) and np.ndim(x) == 1:
        table = table._replace(labels=None)
    return table, _aligned_but_empty(table, labels, d)


def scores_by_time(table: Table | None, scores: Floats) -> Any:
    """For the table of `rows_to_score`: one row's number, or a Series if the rows have times."""
    if table is None:
        return float(scores[0])
    return scores if table.times is None else pd.Series(scores, table.times)
