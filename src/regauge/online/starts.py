"""The two ways in which a tracker gets its first model: a warm-up, or one that is given."""

import math

import numpy as np

from regauge.adapter.online import OnlineCore, row_weight
from regauge.arrays import Floats
from regauge.batch.anderson import NEAR
from regauge.batch.em import Effort, is_wide, solve
from regauge.batch.sample import screen
from regauge.errors import InputError
from regauge.model.eta import Eta
from regauge.model.mixture import Mixture
from regauge.notices import logger
from regauge.online.warm_rows import hold_back_last, make_typical
from regauge.rows import Labels, Table, listing
from regauge.settings import Settings
from regauge.words import SUSPECT

QUARTER = 63


def warmup_length(settings: Settings, n_assets: int) -> int:
    """Automatically a quarter; without shrinkage, half a year or two rows an asset."""
    if not isinstance(settings.warmup, str):
        return int(settings.warmup)
    return QUARTER if settings.shrinkage != 0 else max(2 * QUARTER, 2 * n_assets)


def check_half_life(settings: Settings, d: int) -> None:
    w = row_weight(settings, d)
    if settings.shrinkage == 0 and 2 - w <= d * w:
        raise InputError(
            f"A half-life of {settings.half_life} remembers about {(2 - w) / w:.0f} rows, too few "
            f'for {d} assets with shrinkage=0. Use shrinkage="auto" (--shrinkage auto), a '
            f"half-life above {math.ceil(d * math.log(2) / 2)}, or fewer assets."
        )


def warm_start(core: OnlineCore, settings: Settings, rows: Floats, labels: Labels | None) -> None:
    """Start from the batch fit of the rows in the mean_y_one gauge, unless no asset has moved yet.

    Assets with too short a record are left to enter later, as new listings do.
    """
    sample = screen(Table(rows, labels, None), settings)
    most = sample.counts.max()
    if most == 0:
        return
    needed = most / 2
    if settings.shrinkage == 0:
        # With hardly more rows than assets, an asset's residual variance is fitted away.
        needed = min(most, max(needed, 2 * (sample.counts >= needed).sum()))
    columns = np.flatnonzero(sample.counts >= needed)
    check_half_life(settings, len(columns))
    # A shrunk start is an approximation anyway, and each of its iterations costs O(d^3).
    rough = Effort(NEAR, 30) if is_wide(len(rows), len(columns)) else Effort(1e-5, 100)
    guarded = settings.bad_ticks == "guard"
    waiting = hold_back_last(sample, columns) if guarded else np.zeros((0, 0), bool)
    make_typical(sample, columns, settings)
    solution = solve(sample, columns, settings, Effort() if settings.shrinkage == 0 else rough)
    core.start_from_fit(rows, columns, solution.n_rows, solution.eta)
    core.await_reversals(rows, waiting)
    if not core.is_sound:
        raise core.singular_error(labels)
    if solution.reason == "collapsed":
        logger.warning("The warm-up rows have no best fit, so the start is a restrained one.")
    if wild := np.flatnonzero((sample.marks == SUSPECT).any(axis=0)).tolist():
        logger.info(
            "Wild values in the warm-up were capped: %s.", listing(map(sample.table.name, wild))
        )


def model_start(
    core: OnlineCore, settings: Settings, model: Mixture, eta: Eta | None, n_rows: int | None
) -> None:
    """Start without a warm-up."""
    if n_rows is None and settings.half_life == math.inf:
        raise InputError("With half_life=inf a row's weight is 1/n. Give n_rows, the rows so far.")
    check_half_life(settings, model.d)
    core.start_from_model(model, eta, n_rows)
