"""New assets that start from their own history."""

import copy

import numpy as np

from regauge._kernels.tuning import RETIRE_ABSENT
from regauge.adapter.tracking import TrackerCore
from regauge.errors import InputError
from regauge.online.engine import Engine
from regauge.online.starts import QUARTER, check_half_life
from regauge.rows import Table, check_width


def with_assets(engine: Engine, history: Table) -> Engine:
    """A copy with the table's assets that the model lacks. A second tracker learns their past."""
    if engine.width and (engine.labels is None or history.labels is None):
        raise InputError("Assets can be added only by label, to a tracker whose rows had labels.")
    labels = history.labels or ()
    live = set(engine.core.live_labels(engine.watched) or ())
    new = [j for j, label in enumerate(labels) if label not in live]
    if not new:
        return engine
    grown, _ = engine.admitting(Table(history.values[:0], history.labels, None))
    new = [j for j in new if not np.isnan(history.values[-RETIRE_ABSENT:, j]).all()]
    if not (new and engine.core.is_started):
        return grown

    check_width(len(live) + len(new))
    check_half_life(engine.settings, len(live) + len(new))
    order = [j for j, label in enumerate(labels) if label in live] + new
    names = tuple(labels[j] for j in order)
    donor = _learned(engine, Table(history.values.take(order, axis=1), names, None))
    if donor.is_started:
        grown = copy.deepcopy(grown) if grown is engine else grown
        column = {label: j for j, label in enumerate(grown.watched or ())}
        n_returns = (~np.isnan(history.values[:, new])).sum(axis=0)
        grown.core.graft(donor, [column[label] for label in names], n_returns)
        if not grown.core.is_sound:
            raise grown.core.singular_error(grown.watched)
    return grown


def _learned(engine: Engine, table: Table) -> TrackerCore:
    n, width = table.values.shape
    settings = engine.settings.replaced(
        policy="none",
        shrinkage="auto",
        adaptive=False,
        portfolios=None,
        warmup=min(max(n // 2, 10), QUARTER),
    )
    second = Engine.opened(settings, table.labels, width)
    second.learn(table.values, second.blank(n))
    return second.core
