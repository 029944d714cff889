"""Matching a feed's assets to the tracker's columns, of which there is one for each label seen."""

from collections.abc import Hashable

import numpy as np

from regauge.arrays import Floats
from regauge.errors import InputError
from regauge.io.stream.row import Row
from regauge.online.engine import Engine
from regauge.rows import Labels, Table, aligned, listing


def check_assets(labels: Labels, engine: Engine) -> None:
    """Refuse labels of which the tracker knows none: most likely they are the wrong file's."""
    if engine.width and labels and set(labels).isdisjoint(engine.labels or ()):
        known = "have no labels" if engine.labels is None else f"are {listing(engine.labels, 4)}"
        raise InputError(
            f"The input holds {listing(labels, 4)}, but the state's assets {known}. Check the "
            "input and its header, or give it a state of its own."
        )


def in_columns(row: Row, engine: Engine) -> tuple[Floats, Labels | None]:
    """The row's values by column, and the columns' labels: the tracker's, then any new ones."""
    labels = engine.labels
    if row.labels is not None and row.labels != labels:
        check_assets(row.labels, engine)
        labels = tuple(dict.fromkeys((labels or ()) + row.labels))
    width = len(labels) if labels else engine.width or len(row.values)
    return aligned(Table(row.values[None], row.labels, None), labels, width)[0], labels


def by_label(returns: Floats, labels: Labels, n_known: int) -> dict[Hashable, float]:
    """A row for a tracker that knows the first `n_known` labels, and must add the others.

    Known assets without a return are left out, so that those long gone count towards no limit.
    """
    quoted = np.flatnonzero(~np.isnan(returns[:n_known])).tolist()
    return {labels[at]: returns.item(at) for at in (*quoted, *range(n_known, len(labels)))}


def widened(values: Floats, width: int) -> Floats:
    """With NaN for the columns that were added since."""
    return values if len(values) >= width else np.append(values, [np.nan] * (width - len(values)))
