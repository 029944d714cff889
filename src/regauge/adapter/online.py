"""The state of online EM: how it starts, and what can be read from it."""

import math

import numpy as np

from regauge._kernels.config import config_of
from regauge._kernels.covariance import dense
from regauge._kernels.covariance.update import FRAGILE
from regauge._kernels.em.weights import ewma_weight
from regauge._kernels.laws.families import Law
from regauge._kernels.laws.information import skew_rates
from regauge._kernels.native.jit import interpreted
from regauge._kernels.native.threads import one_blas_thread
from regauge._kernels.rows.marks import mark_table
from regauge._kernels.start import ask_gauge, begin_tracking, finish_row
from regauge._kernels.state import State
from regauge.adapter.core import Core, sizes_for
from regauge.arrays import Flags, Floats, Integers
from regauge.errors import InputError
from regauge.model.eta import Eta
from regauge.model.gauges import log_size_on_y
from regauge.model.mixture import Mixture
from regauge.settings import Settings
from regauge.words import FAMILIES


def row_weight(settings: Settings, d: int) -> float:
    """In the EWMA of a model of d assets."""
    return interpreted(ewma_weight)(config_of(settings), d)


class OnlineCore(Core):
    """It has no model until it `is_started`, from a fit or from a given model."""

    def __init__(self, settings: Settings, n_columns: int) -> None:
        super().__init__(settings, sizes_for(0, n_columns, settings.cosine_lag))
        self.is_started = False

    def _allocate(self, d: int) -> None:
        sizes = self._state.sizes
        self._state = State(**sizes_for(d, sizes["column"], sizes["lag"]))

    def start_from_fit(self, rows: Floats, columns: Integers, n_rows: int, packed: Floats) -> None:
        """Start after the warm-up's `rows`, from the fit of `n_rows` of them in these columns."""
        self._allocate(len(columns))
        mark_table(self._config, self._state.quotes, rows, np.empty(rows.shape, np.int8))
        self.seat(columns, n_rows)
        self.unpack(packed)
        if self.is_sound:
            self._state.gauge.to_eta = -log_size_on_y(self.mixing, "mean_y_one")
            self._begin()

    def await_reversals(self, rows: Floats, wild: Flags) -> None:
        """Watch these cells of the warm-up's rows, as the guard watches later ones."""
        jumps = self._state.jumps
        for t, j in np.argwhere(wild):
            jumps.value[j], jumps.since[j] = rows[t, j], max(self.n_rows - len(rows) + t + 1, 1)
            jumps.any_waiting = True

    def start_from_model(self, model: Mixture, eta: Eta | None, n_rows: int | None) -> None:
        """Score the first row under `model`, and go on from `eta`."""
        self._allocate(model.d)
        config, state = self._config, self._state
        w = interpreted(ewma_weight)(config, model.d)
        squared, cubed = w / (2 - w), w * w / (3 - 3 * w + w * w)
        if n_rows is not None and 1 / n_rows > squared:
            squared, cubed = n_rows**-1, n_rows**-2
        state.weights.stand_for(math.inf if n_rows is None else n_rows, squared, cubed)

        # eta's plain M-step is held against the model, to find the gauge between them.
        family, shrinkage = config.family, config.shrinkage
        config.family, config.shrinkage = FAMILIES.index(model.family), 0
        self.load_eta(model.eta if eta is None else eta, model.labels)
        plain, config.shrinkage = self.model(model.labels), shrinkage
        log_size = state.gauge.to_eta
        if eta is not None:
            log_size = model.mixing.mean_log - plain.mixing.mean_log
        given = model.rescaled(math.exp(-log_size))
        if eta is None or _agree(given, plain):
            # The model is taken as it is; the first ridge follows the first row.
            state.weights.seeded, state.shrinkage.renewed_at = model.d, -1
            state.shrinkage.optimism = 1.0
        elif shrinkage != 0 and _agree(given, plain, but_for_shrinkage=True):
            self.load_eta(eta, model.labels)
        else:
            raise InputError(
                "The model is not the M-step of this eta. Pass a model and an eta from one fit or "
                "one tracker, with its shrinkage and alpha_min, or leave eta out."
            )
        config.family, state.gauge.offset = family, log_size - state.gauge.to_eta
        state.law = Law(*(getattr(given.mixing, name) for name in Law._fields))
        self._begin()

    def _begin(self) -> None:
        begin_tracking(self._config, self._state)
        self.is_started = True

    @property
    def n_rows(self) -> int:
        """The rows seen so far, without closed and empty ones."""
        return self._state.quotes.n_rows

    @property
    def n_m_steps(self) -> int:
        return self._state.directions.count

    @property
    def has_fallen_back(self) -> bool:
        """Whether the geometric gauge has ever stood in."""
        return self._state.gauge.fallbacks > 0

    @property
    def is_fragile(self) -> bool:
        """Whether one more row may make Sigma singular."""
        return bool(self._state.covariance.collinearity > FRAGILE)

    @property
    def rows_unquoted(self) -> Floats:
        """For each column, the rows since its last quote; inf if it has had none."""
        last = self._state.quotes.last_quoted
        return np.where(last > 0, self.n_rows - last, np.inf)

    @property
    def duplicates(self) -> Integers:
        """The columns that are a multiple of another one."""
        return np.flatnonzero(self._state.universe.duplicate)

    @property
    def log_scale(self) -> float:
        """Of Y, from the working gauge to eta's."""
        return float(self._state.gauge.to_eta)

    @property
    def log_offset(self) -> float:
        """Of Y, from eta's gauge to the model's."""
        return float(self._state.gauge.offset)

    @property
    def mean_y(self) -> float:
        """The model's E[Y], in the working gauge."""
        return float(self._state.law.mean)

    @property
    def running_mean_y(self) -> float:
        """eta's E[Y], in the working gauge."""
        return 1.0 + float(self._state.eta.c)

    @property
    def noise_cosine(self) -> float:
        """About what `cosine` would be if the skew direction were pure noise."""
        state, lag = self._state, self._state.sizes["lag"]
        corrected = interpreted(skew_rates)(state.eta.c, state.covariance.spread, self.d)[1]
        if state.weights.ewma == 0:  # under 1/t the noise shrinks as it is forgotten
            return float(max(1 - lag / state.weights.count, 0) ** (corrected / 2))
        return float((1 - state.weights.ewma * corrected) ** lag)

    def log_scale_to_gauge(self) -> float:
        """Of Y, from eta's gauge to the built-in one of the settings."""
        return ask_gauge(self._config, self._state)

    def regauge(self, log_model: float, log_eta: float, numbers: Floats) -> None:
        """Apply a policy's answer to the row just learned, and renew the row's `numbers`."""
        finish_row(self._state, log_model, log_eta, numbers)

    def given_the_rest(self, row: Floats) -> tuple[Floats, Floats]:
        """Each cell's mean given the others, and its gap from that; NaN outside the model.

        Y is held at its geometric mean, so the gap is in standard deviations of an ordinary day.
        """
        state, y = self._state, math.exp(self.mixing.mean_log)
        columns = np.flatnonzero((state.universe.slot >= 0) & ~np.isnan(row))
        slots, value, g = state.universe.slot[columns], row[columns], state.eta.g
        expected, z = np.full((2, len(row)), np.nan)
        if not len(columns):
            return expected, z
        residual = value - state.eta.m[slots] - (y - 1) / state.covariance.spread * g[slots]
        with one_blas_thread():
            pull, precision = dense.solve_marginal(state.covariance, g, slots, residual)
        expected[columns], z[columns] = value - pull / precision, pull / np.sqrt(precision * y)
        return expected, z


def _agree(given: Mixture, plain: Mixture, but_for_shrinkage: bool = False) -> bool:
    """Whether two models in one gauge are the same. Shrinkage leaves only E[X/Y] as it was."""
    unit = np.sqrt(given.arrays.sigma.diagonal())
    gaps = [ours - theirs for ours, theirs in zip(given.arrays, plain.arrays, strict=True)]
    if but_for_shrinkage:
        return bool((np.abs(gaps[0] + gaps[1]) < 1e-6 * unit).all())
    units = unit, unit, np.outer(unit, unit)
    return all((np.abs(gap) < 1e-6 * scale).all() for gap, scale in zip(gaps, units, strict=True))
