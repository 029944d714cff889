"""The two ways in which a tracker gets its first state: a warm-up, or a given model."""

import logging
import math

import numpy as np

from regauge._kernels import codes
from regauge._kernels.jit import interpreted
from regauge._kernels.laws import size_in_gauge
from regauge._kernels.learn import ewma_weight
from regauge._kernels.start import begin_tracking
from regauge._kernels.state import State, set_weights
from regauge.arrays import Floats
from regauge.batch.anderson import NEAR
from regauge.batch.em import is_wide, solve
from regauge.batch.sample import screen
from regauge.errors import InputError
from regauge.model.eta import Eta
from regauge.model.mixture import Mixture
from regauge.model.states import load_eta, model_of, scalars_of
from regauge.rows import Labels, Table, listing
from regauge.settings import Settings

logger = logging.getLogger("regauge")

QUARTER = 63


def warmup_length(settings: Settings, n_assets: int) -> int:
    """Automatically a quarter; without shrinkage, half a year or two rows an asset."""
    if not isinstance(settings.warmup, str):
        return settings.warmup
    return QUARTER if settings.shrinkage != 0 else max(2 * QUARTER, 2 * n_assets)


def _check_memory(settings: Settings, d: int) -> None:
    w = interpreted(ewma_weight)(
        math.nan if isinstance(settings.half_life, str) else settings.half_life,
        d,
        settings.adaptive,
    )
    if settings.shrinkage == 0 and 2 - w <= d * w:
        raise InputError(
            f"A half-life of {settings.half_life} remembers about {(2 - w) / w:.0f} rows, too few "
            f'for {d} assets with shrinkage=0. Use shrinkage="auto" (--shrinkage auto), a '
            f"half-life above {math.ceil(d * math.log(2) / 2)}, or fewer assets."
        )


def warm_start(rows: Floats, labels: Labels | None, settings: Settings) -> State | None:
    """The batch fit of the rows in the mean_y_one gauge, or None if no asset has moved yet.

    Assets with too short a record are left to enter later, as new listings do.
    """
    sample = screen(Table(rows, labels, None), settings)
    most = sample.counts.max()
    if most == 0:
        return None
    needed = most / 2
    if settings.shrinkage == 0:
        # With hardly more rows than assets, an asset's residual variance is fitted away.
        needed = min(most, max(needed, 2 * (sample.counts >= needed).sum()))
    columns = np.flatnonzero(sample.counts >= needed)
    _check_memory(settings, len(columns))
    # A shrunk start is an approximation anyway, and each of its iterations costs O(d^3).
    rough = (NEAR, 30) if is_wide(len(rows), len(columns)) else (1e-5, 100)
    effort = () if settings.shrinkage == 0 else rough
    if solve(sample, columns, settings, *effort).reason == "collapsed":
        logger.warning("The warm-up rows have no best fit, so the start is a restrained one.")
    if wild := np.flatnonzero((sample.marks == codes.SUSPECT).any(axis=0)).tolist():
        logger.info(
            "Wild values in the warm-up were capped: %s.", listing(map(sample.table.name, wild))
        )
    state, s = sample.state, scalars_of(sample.state)
    state.scalars["log_scale"] = -size_in_gauge(codes.MEAN_Y_ONE, s["p"], s["a"], s["b"], 0.0)[0]
    begin_tracking(state)
    return state


def model_start(model: Mixture, eta: Eta | None, n_rows: int | None, settings: Settings) -> State:
    """A state that scores its first row under `model`, and goes on from `eta`."""
    if n_rows is None and settings.half_life == math.inf:
        raise InputError("With half_life=inf a row's weight is 1/n. Give n_rows, the rows so far.")
    _check_memory(settings, model.d)
    state = settings.new_state(model.d)
    scalars, wanted = state.scalars, scalars_of(state)
    w = interpreted(ewma_weight)(wanted["half_life"], model.d, settings.adaptive)
    squared, cubed = w / (2 - w), w * w / (3 - 3 * w + w * w)
    if n_rows is not None and 1 / n_rows > squared:
        squared, cubed = n_rows**-1, n_rows**-2
    set_weights(state, math.inf if n_rows is None else n_rows, squared, cubed)

    # eta's plain M-step is held against the model, to find the gauge between them.
    scalars["family"], scalars["shrinkage"] = codes.FAMILIES.index(model.family), 0
    load_eta(state, model.eta if eta is None else eta, model.labels)
    plain = model_of(state, model.labels)
    log_size = model.mixing.mean_log - plain.mixing.mean_log
    if eta is None:
        log_size = scalars["log_scale"].item()
    given = model.rescaled(math.exp(-log_size))
    scalars["shrinkage"] = wanted["shrinkage"]
    if eta is None or _agree(given, plain):
        # The model is taken as it is; the first ridge follows the first row.
        scalars["seeded"], scalars["rebuilt_at"], scalars["optimism"] = model.d, -1, 1.0
    elif settings.shrinkage != 0 and _agree(given, plain, but_for_shrinkage=True):
        load_eta(state, eta, model.labels)
    else:
        raise InputError(
            "The model is not the M-step of this eta. Pass a model and an eta from one fit or one "
            "tracker, with its shrinkage and alpha_min, or leave eta out."
        )
    law = given.mixing
    scalars["family"], scalars["offset"] = wanted["family"], log_size - scalars["log_scale"]
    for name in "p", "a", "b", "log_norm", "cv2":
        scalars[name] = getattr(law, name)
    scalars["mean_y"] = law.mean
    begin_tracking(state)
    return state


def _agree(given: Mixture, plain: Mixture, but_for_shrinkage: bool = False) -> bool:
    """Whether two models in one gauge are the same. Shrinkage leaves only E[X/Y] as it was."""
    unit = np.sqrt(given.arrays.sigma.diagonal())
    gaps = [ours - theirs for ours, theirs in zip(given.arrays, plain.arrays, strict=True)]
    if but_for_shrinkage:
        return bool((np.abs(gaps[0] + gaps[1]) < 1e-6 * unit).all())
    units = unit, unit, np.outer(unit, unit)
    return all((np.abs(gap) < 1e-6 * scale).all() for gap, scale in zip(gaps, units, strict=True))
