"""The tracker's public face."""

import copy
import math
import os
import warnings
from collections.abc import Hashable
from typing import Any, Unpack

import numpy as np
import pandas as pd

from regauge._kernels import codes
from regauge._kernels.jit import interpreted
from regauge._kernels.noise import skew_rates
from regauge._kernels.run import run
from regauge._kernels.state import State
from regauge._kernels.threads import one_blas_thread
from regauge.arrays import Floats
from regauge.errors import GaugeWarning, InputError
from regauge.model.eta import Eta
from regauge.model.labelled import as_index
from regauge.model.mixture import Mixture
from regauge.model.states import eta_of, live_labels, model_of, scalars_of
from regauge.online import checkpoint
from regauge.online.engine import Engine, portfolio_room, run_unchecked
from regauge.online.explain import standouts
from regauge.online.intake import Intake
from regauge.online.portfolios import risk_columns
from regauge.online.starts import model_start
from regauge.online.steps import Block, Step, Trace, path_of, step_of
from regauge.progress import progress_bar
from regauge.rows import Labels, Table, as_history, as_row
from regauge.settings import Options, Settings, check_number, settings_from

_CELLS_A_CALL = 10**9  # rows x assets^2: about a fifth of a second between two looks at Ctrl-C
_LARGEST_LOG_SCALE = 230.0
_EXPLAINED = ("value", "expected", "z")


class Tracker:
    """Online EM for a normal mean-variance mixture. Each row is scored, then learned.

    family       nig, gh, vg or ninvg; nig unless `adaptive`, then ninvg
    policy       eta_consistent, none, naive, or a callable from `PolicyView` to `Rescale`
    gauge        one of `GAUGES`, or a function of the model that is proportional to Y
    half_life    in rows; "auto" is the number of assets plus 55, or 126 if `adaptive`; inf is 1/t
    warmup       the rows of the batch warm start, or "auto"
    shrinkage    "auto", or the strength of the ridge on Sigma; 0 is the plain recursion
    alpha_min    for vg, a floor on the shape: a number, "density" or "inverse_moment"
    closed_rows  "skip" or "keep" rows in which two or more assets are all exactly zero
    stale_runs   "skip" or "keep" an asset's repeats of one value, from the fifth in a row on
    bad_ticks    "guard" caps what is learned from a wild value; "keep" learns it in full
    cosine_lag   the rows between the two directions of `cosine`
    adaptive     whether to add fast variances, for each asset and in common
    portfolios   {name: weights} for VaR and ES; weights by label, by position, or "equal"
    var_level    their tail probability
    return_type  "simple" sums weight x return as given; "log" first makes each return simple

    >>> rows = np.random.default_rng(0).standard_t(5, (500, 3)) / 100
    >>> tracker = Tracker(half_life=63)
    >>> tracker.update_many(rows).status.value_counts()[["warmup", "ok"]].tolist()
    [63, 437]
    >>> round(tracker.update([0.01, -0.02, 0.0]).mean_y, 12)
    1.0
    """

    _width = -1

    def __init__(self, **settings: Unpack[Options]) -> None:
        self._use(Engine(settings_from(settings)))

    @classmethod
    def from_model(
        cls,
        model: Mixture,
        eta: Eta | None = None,
        *,
        n_rows: int | None = None,
        **settings: Unpack[Options],
    ) -> Tracker:
        """A tracker without a warm-up, in the model's family unless another is given.

        `eta` is the model's own unless given, and must then come from the same fit or tracker.
        Rows get the EWMA's weight w or, if `n_rows` says how many lie behind the model,
        max(w, 1/n). A shrunk model's ridge is restated for the tracker's memory.
        """
        if not isinstance(model, Mixture):
            raise InputError(
                f"Expected a Mixture, such as fit.model, not a {type(model).__name__}."
            )
        if n_rows is not None:
            check_number("n_rows", n_rows, 1, math.inf, whole=True)
        settings.setdefault("family", model.family)
        checked = settings_from(settings)
        state = model_start(model, eta, n_rows, checked)
        return cls.from_engine(Engine.started(checked, model.labels, state))

    @classmethod
    def from_engine(cls, engine: Engine) -> Tracker:
        """The tracker around an engine, which it takes over."""
        tracker = cls.__new__(cls)
        tracker._use(engine)
        return tracker

    @property
    def engine(self) -> Engine:
        """All that the tracker remembers, for checkpoints. An update may replace the object."""
        return self._engine

    def _use(self, engine: Engine) -> None:
        """Set up the buffers through which a single row takes its short way to the loop."""
        self._engine = engine
        self._quick = engine.state is not None and engine.settings.is_compiled
        # The short way cannot be undone, so it is closed while a row might make Sigma singular.
        at_risk = engine.state is not None and engine.settings.shrinkage == 0
        self._fragile = self._state().scalars["fragile"].view(np.ndarray) if at_risk else (False,)
        if engine.width != self._width:
            self._width, self._risks = engine.width, risk_columns(engine.settings)
            self._intake, self._block = Intake(engine.labels, engine.width), self._blank(1, engine)
            self._numbers, self._marks = self._block.numbers[0], self._block.marks[0]
            self._room = portfolio_room(1)

    def _blank(self, n: int, engine: Engine, with_directions: bool = False) -> Block:
        return Block.blank(n, engine.width, len(self._risks), with_directions)

    def save(self, file: str | os.PathLike[str]) -> None:
        """Write all that the tracker remembers to one file, replaced whole or not at all."""
        checkpoint.save(self._engine, file)

    @classmethod
    def load(cls, file: str | os.PathLike[str], **settings: Unpack[Options]) -> Tracker:
        """The tracker that was saved. A policy or gauge written in Python must be given again."""
        return cls.from_engine(checkpoint.load(file, settings))

    def __getstate__(self) -> Engine:
        return self._engine

    def __setstate__(self, engine: Engine) -> None:
        engine = copy.deepcopy(engine)
        engine.settings = copy.deepcopy(engine.settings)  # a user's policy may have a memory
        self._use(engine)

    def __repr__(self) -> str:
        if self._engine.state is None:
            return f"<Tracker: warming up, {len(self._engine.held)} row(s) held>"
        return f"<Tracker: {self.n_rows:,} row(s), half-life {self.half_life:g}, {self.model}>"

    def update(self, row: Any, time: Hashable = None) -> Step:
        """Score one row, then learn it. A dict or Series is matched by label; NaN is missing."""
        return self._step(row, time, True)

    def score(self, row: Any, time: Hashable = None) -> Step:
        """Score one row and leave the tracker as it is."""
        return self._step(row, time, False)

    def p_value(self, row: Any) -> float:
        """`score(row).p_value`, without the work for the other columns."""
        if self._run_quickly(row, False):
            return float(self._numbers[codes.P_VALUE])
        return self.score(row).p_value

    def _run_quickly(self, row: Any, learning: bool) -> bool:
        """Put the row through the joint model, if it can take the short way."""
        if not self._quick or self._fragile[0] or not self._intake.take(row):
            return False
        numbers, marks, directions = self._block
        outcome = run_unchecked()(
            self._engine.state, self._intake.rows, numbers, marks, directions, learning
        )
        if outcome:
            self._engine.check(outcome)
        return outcome != codes.BAD_VALUE

    def _step(self, row: Any, time: Hashable, learning: bool) -> Step:
        engine = self._engine
        if self._run_quickly(row, learning):
            if self._risks:
                engine.feed_portfolios(self._intake.rows, self._block, learning, self._room)
            return step_of(self._numbers, self._marks, engine.labels, self._risks, time)
        if isinstance(row, pd.Series) and self._is_history(row):
            raise InputError("This Series is one asset's history, not a row. Use update_many.")
        table = as_row(row, time)
        block = self._advance(table) if learning else self._score(table)
        return step_of(block.numbers[0], block.marks[0], self._engine.labels, self._risks, time)

    def update_many(self, returns: Any, *, progress: bool = False) -> pd.DataFrame:
        """`update` for each row, to the same bits. One Step a row, on the same index."""
        table = self._history(returns)
        block = self._advance(table, progress=progress)
        return path_of(block, self._engine.labels, self._risks, table.times)

    def trace(self, returns: Any, *, progress: bool = False) -> Trace:
        """`update_many`, with each cell's status and each row's skew direction beside the path."""
        table = self._history(returns)
        block = self._advance(table, with_directions=True, progress=progress)
        marks, directions = (
            pd.DataFrame(a, table.times, self._intake.index, copy=False) for a in block[1:]
        )
        return Trace(
            path_of(block, self._engine.labels, self._risks, table.times), marks, directions
        )

    def _history(self, returns: Any) -> Table:
        labels = self._engine.labels or ()
        by_position = labels == (0,)  # as an unnamed Series leaves them
        if isinstance(returns, pd.Series) and not by_position and self._names_assets(returns):
            raise InputError("This Series is one row, with a value for each asset. Use update.")
        return as_history(returns)

    def _names_assets(self, series: pd.Series[Any]) -> bool:
        labels = self._engine.labels or ()
        if not labels or (len(labels) == 1 and series.name == labels[0]):
            return False
        return not set(labels).isdisjoint(series.index.tolist())

    def _is_history(self, series: pd.Series[Any]) -> bool:
        labels = self._engine.labels or ()
        dated = isinstance(series.index, pd.DatetimeIndex | pd.PeriodIndex)
        return bool(labels) and (dated or series.name in labels) and not self._names_assets(series)

    def explain(self, row: Any) -> pd.DataFrame:
        """The assets behind a surprise, worst first. Call it before the row is learned.

        By asset: the `value`, what was `expected` given the row's other cells, and the gap between
        them, `z`, in standard deviations of an ordinary day.
        """
        engine, rows = self._peek(as_row(row))
        columns, expected, z = standouts(engine.state or self._state(), rows[0])
        assets = as_index(engine.labels).take(columns) if engine.labels else pd.Index(columns)
        table = np.column_stack([rows[0, columns], expected, z])
        assets = assets.rename("asset") if assets.nlevels == 1 else assets
        return pd.DataFrame(table, assets, as_index(_EXPLAINED), copy=False)

    def _peek(self, table: Table) -> tuple[Engine, Floats]:
        """The table by column, with an engine to look at: a copy if the table would widen it."""
        known = table.labels is None or set(table.labels) <= set(self._engine.labels or ())
        engine = self._engine if known and self.is_warm else copy.deepcopy(self._engine)
        return engine, engine.admit(table)

    def _advance(
        self, table: Table, with_directions: bool = False, progress: bool = False
    ) -> Block:
        # Work that can fail part of the way is done on a copy, so an error leaves no trace.
        engine = copy.deepcopy(self._engine) if self._engine.can_fail else self._engine
        rows = engine.admit(table)
        if engine is self._engine:  # Ctrl-C must not find it wider than its buffers
            self._use(engine)
        block = self._blank(len(rows), engine, with_directions)
        size = (
            max(_CELLS_A_CALL // (engine.width + 64) ** 2, 1)
            if engine.settings.is_compiled
            else 256
        )
        with one_blas_thread, progress_bar("replay", len(rows), "rows", progress) as advance:
            for start in range(0, len(rows), size):
                engine.feed(rows[start : start + size], block.part(start, start + size))
                advance(min(size, len(rows) - start))
        self._use(engine)
        return block

    def _score(self, table: Table) -> Block:
        engine, rows = self._peek(table)
        block = self._blank(1, engine)
        if engine.state is None:
            block.numbers[:] = np.nan
            block.numbers[0, codes.N_ASSETS : codes.VAR] = 0, codes.WARMUP
        else:
            run(engine.state, rows, *block, False)
        engine.feed_portfolios(rows, block, False, portfolio_room(1))
        return block

    @property
    def settings(self) -> Settings:
        return self._engine.settings

    @property
    def is_warm(self) -> bool:
        """Whether the warm-up is over, so that there is a model."""
        return self._engine.state is not None

    @property
    def n_rows(self) -> int:
        """The rows seen so far, without closed and empty ones."""
        state = self._engine.state
        return len(self._engine.held) if state is None else int(state.scalars["tick"].item())

    @property
    def half_life(self) -> float:
        """The half-life in force."""
        if not isinstance(self.settings.half_life, str):
            return self.settings.half_life
        return float(round(-math.log(2) / math.log1p(-self._state().scalars["weight"].item())))

    @property
    def noise_cosine(self) -> float:
        """About what `cosine` would be if the skew direction were pure noise."""
        s, corrected = scalars_of(self._state()), interpreted(skew_rates)(self._state())[1]
        if s["weight"] == 0:  # under 1/t the noise shrinks as it is forgotten
            return float(max(1 - s["lag"] / s["count"], 0) ** (corrected / 2))
        return float((1 - s["weight"] * corrected) ** s["lag"])

    @property
    def assets(self) -> Labels:
        """The assets in the model now: labels, or positions if rows come without them."""
        return live_labels(self._state(), self._engine.labels) or tuple(range(self._engine.width))

    @property
    def duplicates(self) -> Labels:
        """The assets whose returns are a multiple of another one's."""
        columns = np.flatnonzero(self._state().assets["duplicate"]).tolist()
        return tuple(self._engine.labels[j] if self._engine.labels else j for j in columns)

    @property
    def model(self) -> Mixture:
        """The law of the next row, in the gauge in which the policy has left it."""
        state = self._state()
        scale = self._scale() * math.exp(state.scalars["offset"].item())
        return model_of(state, self._engine.labels).rescaled(scale)

    @property
    def eta(self) -> Eta:
        """The running expectations."""
        return eta_of(self._state(), self._engine.labels, self._scale())

    def _scale(self) -> float:
        s = scalars_of(self._state())
        if abs(s["log_scale"]) < _LARGEST_LOG_SCALE:
            return math.exp(s["log_scale"])
        warnings.warn(
            f"The scale of Y has drifted to exp({s['log_scale']:.0f}), beyond what floats can work "
            "with, so the result is given in the gauge where the running E[Y] is 1.",
            GaugeWarning,
            stacklevel=3,
        )
        return float(1 / (1 + s["c"]))

    def _state(self) -> State:
        if self._engine.state is None:
            raise InputError(
                f"There is no model until the warm-up is over, and only {self.n_rows} row(s) are "
                "in. Feed more rows, or set a shorter warmup."
            )
        return self._engine.state
