"""The tracker's public face."""

import copy
import math
import os
import warnings
from collections.abc import Hashable, Iterable
from typing import Any, Unpack, cast

import numpy as np
import pandas as pd

from regauge._kernels.columns import COLUMN, Step
from regauge._kernels.native.threads import one_blas_thread
from regauge.adapter.online import row_weight
from regauge.adapter.tracking import Block, TrackerCore
from regauge.checks import check_number, check_path
from regauge.errors import GaugeWarning, InputError, enough_memory
from regauge.forecast.law import Forecast
from regauge.forecast.views import one_clock
from regauge.frames import as_series
from regauge.history_checks import as_history, check_is_later, moment_of, ordered_dates
from regauge.limits import LONGEST_HORIZON
from regauge.model.eta import Eta
from regauge.model.labelled import as_index
from regauge.model.mixture import Mixture
from regauge.online import checkpoint, journal
from regauge.online.book_risk import risk_of
from regauge.online.engine import Engine
from regauge.online.histories import with_assets
from regauge.online.holding import holding, with_book
from regauge.online.locks import new_lock
from regauge.online.starts import model_start
from regauge.online.steps import Trace, path_of, step_of
from regauge.online.times import Seconds, is_weekend, seconds_of, seconds_of_rows, utc_offset_of
from regauge.positions import Dated
from regauge.price_like import check_are_returns
from regauge.progress import progress_bar
from regauge.return_types import stamp_of
from regauge.risk.book import Risk
from regauge.rows import Labels, Table, as_row, as_table
from regauge.settings import SETTINGS, Options, Settings, checked_levels, settings_from

_CELLS_A_CALL = 10**9  # rows x assets^2: about a fifth of a second between two looks at Ctrl-C
_PYTHON_ROWS_A_CALL = 256
_LARGEST_LOG_SCALE = 230.0
_SERIES = pd.Series
_EXPLAINED = ("value", "expected", "z")


class Tracker:
    """Online EM for a normal mean-variance mixture. Each row is scored, then learned.

    Any call is safe from any thread. docs/settings.md has more on the settings:

    {settings}

    >>> rows = np.random.default_rng(0).standard_t(5, (500, 3)) / 100
    >>> tracker = Tracker(half_life=63)
    >>> tracker.update_many(rows).status.value_counts()[["warmup", "ok"]].tolist()
    [63, 437]
    >>> round(tracker.update([0.01, -0.02, 0.0]).mean_y, 12)
    1.0
    """

    def __init__(self, **settings: Unpack[Options]) -> None:
        self._take(Engine.opened(settings_from(settings)))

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
        engine = Engine.opened(settings_from(settings), model.labels, model.d)
        with one_blas_thread(), enough_memory(model.d):
            model_start(engine.core, engine.settings, model, eta, n_rows)
        return cls.from_engine(engine)

    @classmethod
    def from_engine(cls, engine: Engine) -> Tracker:
        """The tracker around an engine, which it takes over."""
        tracker = cls.__new__(cls)
        tracker._take(engine)
        return tracker

    @property
    def engine(self) -> Engine:
        """All that the tracker remembers, for checkpoints. An update may replace the object."""
        return self._engine

    def _take(self, engine: Engine) -> None:
        self._engine, self._lock = engine, new_lock()
        self._is_compiled = engine.settings.is_compiled
        self._is_unshrunk = engine.settings.shrinkage == 0

    def save(self, file: str | os.PathLike[str], **beside: Any) -> None:
        """Write all that the tracker remembers to one file, replaced whole or not at all."""
        check_path(file)
        with self._lock:
            checkpoint.save(self._engine, file, **beside)

    @classmethod
    def load(cls, file: str | os.PathLike[str], **settings: Unpack[Options]) -> Tracker:
        """The tracker that was saved, with any rows that a monitor has learned on it since.

        A policy or gauge written in Python must be given again.
        """
        check_path(file)
        saved, entries = journal.read_with_journal(file, lambda: checkpoint.read(file))
        journal.warn_if_missing(file, bool(saved.beside.get("journaled")))
        tracker = cls.from_engine(checkpoint.resumed(saved.engine, settings, file))
        for tag, row in entries:
            if tag == journal.BOOK:
                tracker._take(with_book(tracker.engine, *row))
            elif tag == journal.ROW:
                tracker.update(
                    journal.for_tracker(tracker.engine, row.returns, row.new_labels, row.by_label),
                    Seconds.of(row.ordinal, row.dated),
                )
        return tracker

    def __getstate__(self) -> Engine:
        with self._lock:
            return copy.deepcopy(self._engine)

    def __setstate__(self, engine: Engine) -> None:
        engine.settings = copy.deepcopy(engine.settings)  # a user's policy may have a memory
        self._take(engine)

    def __repr__(self) -> str:
        with self._lock:
            if not self.is_warm:
                return f"<Tracker: warming up, {self.n_rows} row(s) held>"
            return f"<Tracker: {self.n_rows:,} row(s), half-life {self.half_life:g}, {self.model}>"

    def update(self, row: Any, time: Hashable = None) -> Step:
        """Score one row, then learn it. A dict or Series is matched by label; NaN is missing.

        A `time` that is a date must be later than the last one learned. Without one, so must the
        name of a Series.
        """
        dated = row.name if time is None and type(row) is _SERIES else time
        if dated is None or (moment := moment_of(dated)) is None:
            return self._step(row, time, True)
        with self._lock:
            check_is_later(moment, self._engine.last_time)
            step = self._step(row, time, True)
            engine = self._engine
            engine.last_time, engine.utc_offset = moment, utc_offset_of(dated, moment)
            engine.has_weekends |= is_weekend(seconds_of(dated))
        return step

    def score(self, row: Any, time: Hashable = None) -> Step:
        """Score one row and leave the tracker as it is."""
        return self._step(row, time, False)

    def p_value(self, row: Any, time: Hashable = None) -> float:
        """`score(row).p_value`, without the work for the other columns."""
        with self._lock:
            if self._run_quickly(row, time, False):
                return float(self._engine.buffer.numbers[COLUMN.p_value])
            return self.score(row, time).p_value

    def _run_quickly(self, row: Any, time: Hashable, learning: bool) -> bool:
        """Put the row straight into the compiled loop, if nothing but that is needed."""
        engine = self._engine
        core = engine.core
        # This way cannot be undone, so it is closed while a row might make Sigma singular.
        if not (core.is_started and self._is_compiled) or (self._is_unshrunk and core.is_fragile):
            return False
        if engine.settings.return_type == "auto" and (learning or stamp_of(row)):
            return False
        buffer = engine.buffer
        if not buffer.take(row) or (core.has_forecasts and engine.has_dated_books):
            return False
        if core.has_forecasts:
            buffer.block.times[0] = seconds_of(time, row)
        done, outcome = core.run(buffer.rows, buffer.block, learning)
        if done and outcome:
            engine.attend(outcome)
        return done > 0

    def _step(self, row: Any, time: Hashable, learning: bool) -> Step:
        with self._lock:
            if self._run_quickly(row, time, learning):
                engine = self._engine
                buffer = engine.buffer
                return step_of(buffer.numbers, buffer.marks, engine.watched, engine.risks, time)
            if isinstance(row, pd.Series) and self._is_history(row):
                raise InputError("This Series is one asset's history, not a row. Use update_many.")
            row = as_series(row)
            table, seconds = as_row(row, time), seconds_of(time, row)
            engine, block = (
                self._learn(table, seconds=seconds) if learning else self._score(table, seconds)
            )
        return step_of(block.numbers[0], block.marks[0], engine.watched, engine.risks, time)

    def update_many(self, returns: Any, *, progress: bool = False) -> pd.DataFrame:
        """`update` for each row, to the same bits. One Step a row, on the same index."""
        with self._lock:
            table, dates = self._history(returns)
            engine, block = self._learn(table, dates, progress=progress)
        return path_of(block, engine.watched, engine.risks, table.times)

    def trace(self, returns: Any, *, progress: bool = False) -> Trace:
        """`update_many`, with each cell's status and each row's skew direction beside the path."""
        with self._lock:
            table, dates = self._history(returns)
            engine, block = self._learn(table, dates, with_directions=True, progress=progress)
        index = engine.labels and as_index(engine.labels)
        marks, directions = (
            pd.DataFrame(engine.by_label(cells), table.times, index, copy=False)
            for cells in (block.marks, block.directions)
        )
        return Trace(path_of(block, engine.watched, engine.risks, table.times), marks, directions)

    def add_assets(self, returns: Any) -> Labels:
        """Start the assets that the model lacks from their past. Returns those that it now has.

        `returns` is a DataFrame that ends with the last row learned; none is learned again. With
        the known assets among its columns, the new ones start correlated with them. One with too
        short a past, and any during the warm-up, goes on as a new listing does.
        """
        table = as_history(returns)
        check_are_returns(table, self.settings.price_like)
        with self._lock, one_blas_thread(), enough_memory(table.values.shape[1]):
            known = set(self.assets if self.is_warm else ())
            self._engine = with_assets(self._engine, table)
            return tuple(name for name in self.assets if name not in known) if self.is_warm else ()

    def _history(self, returns: Any) -> tuple[Table, pd.DatetimeIndex | None]:
        labels = self._engine.labels or ()
        by_position = labels == (0,)  # as an unnamed Series leaves them
        if isinstance(returns, pd.Series) and not by_position and self._names_assets(returns):
            raise InputError("This Series is one row, with a value for each asset. Use update.")
        table = as_table(returns)
        check_are_returns(table, self.settings.price_like)
        return table, ordered_dates(table, after=self._engine.last_time)

    def _names_assets(self, series: pd.Series[Any]) -> bool:
        labels = self._engine.labels or ()
        if not labels or (len(labels) == 1 and series.name == labels[0]):
            return False
        return not set(labels).isdisjoint(series.index.tolist())

    def _is_history(self, series: pd.Series[Any]) -> bool:
        labels = self._engine.labels or ()
        dated = isinstance(series.index, pd.DatetimeIndex | pd.PeriodIndex)
        return bool(labels) and (dated or series.name in labels) and not self._names_assets(series)

    def explain(self, row: Any, time: Hashable = None) -> pd.DataFrame:
        """The assets behind a surprise, worst first. Call it before the row is learned.

        By asset: the `value`, what was `expected` given the row's other cells, and the gap between
        them, `z`, in standard deviations of an ordinary day.
        """
        row = as_series(row)
        with self._lock:
            self._core()
            engine, rows = self._engine.admitting(as_row(row))
            columns, expected, z = engine.standouts(rows[0], seconds_of(time, row))
        assets = as_index(engine.watched).take(columns) if engine.watched else pd.Index(columns)
        table = np.column_stack([rows[0, columns], expected, z])
        assets = assets.rename("asset") if assets.nlevels == 1 else assets
        return pd.DataFrame(table, assets, as_index(_EXPLAINED), copy=False)

    def forecast(self, horizon: int = 1, *, time: Hashable = None) -> Forecast:
        """The law of the next row, or of the sum of the next `horizon` rows.

        On intraday rows, `time` is the next row's; without it, the day goes on as the last one did.
        """
        self._check_ahead(horizon)
        if isinstance(time, str) and moment_of(time) is None:
            raise InputError(f"time={time!r} is not a date. Give one like 2024-01-31 09:30.")
        with self._lock, enough_memory(self._core().d):
            return self._engine.forecast(seconds_of(time), int(horizon), with_gaps=True)

    def _check_ahead(self, horizon: int) -> None:
        check_number("horizon", horizon, 1, LONGEST_HORIZON, whole=True)
        if not self._engine.core.has_forecasts:
            raise InputError(
                "Only a tracker made with adaptive=True, or with portfolios, has a forecast and a "
                "book's risk. The law of this one's next row is tracker.model."
            )

    def risk(
        self,
        positions: Any,
        levels: float | Iterable[float] = (0.01, 0.025),
        horizon: int = 1,
        *,
        own_past: bool = True,
    ) -> Risk:
        """What these positions can lose over the next `horizon` rows, if bought and held.

        They are weights or money: "equal", a dict or Series by label, or an array by position.
        Without `own_past`, the figures are the forecast's alone, and less well calibrated.
        """
        self._check_ahead(horizon)
        levels = checked_levels("levels", levels)
        with self._lock, one_blas_thread(), enough_memory(self._engine.core.d):
            return risk_of(self._engine, positions, levels, int(horizon), bool(own_past))

    def hold(self, name: str, positions: Any) -> None:
        """Open or change a named book, from the next row on. None closes it."""
        with self._lock, one_blas_thread():
            self._engine = holding(self._engine, name, positions)

    @property
    def books(self) -> dict[str, Any]:
        """By name, the positions that are held over the next row."""
        with self._lock:
            books, time = self.settings.portfolios or {}, self._engine.next_time
            return {
                name: each.at(time) if isinstance(each, Dated) else copy.copy(each)
                for name, each in books.items()
            }

    def next_risk(self, *, time: Hashable = None) -> dict[str, float]:
        """next_var_<name> and next_es_<name> for each named book, for the row to come.

        That row's `time` picks among dated positions. By default it is the next day that has rows.
        """
        with self._lock:
            engine = self._engine
            if engine.has_dated_books and engine.width:
                given = seconds_of(time)
                engine.take_positions(engine.next_time if math.isnan(given) else given)
            named = zip(engine.risks, engine.core.next_risks().tolist(), strict=True)
        return {f"next_{name}": value for name, value in named if not name.startswith("return_")}

    def _learn(
        self,
        table: Table,
        dates: pd.DatetimeIndex | None = None,
        with_directions: bool = False,
        progress: bool = False,
        seconds: float = math.nan,
    ) -> tuple[Engine, Block]:
        with self._lock, enough_memory(max(table.values.shape[1], self._engine.core.d)):
            engine, rows = self._engine.settled_by(table).admitting(table)
            # Work that can fail part of the way is done on a copy, so an error leaves no trace.
            if not engine.can_fail:
                self._engine = engine
            elif engine is self._engine:
                engine = copy.deepcopy(engine)
            block, size = engine.blank(len(rows), with_directions), _PYTHON_ROWS_A_CALL
            if engine.core.has_forecasts:
                block.times[:] = seconds if dates is None else seconds_of_rows(table.times, dates)
            if self._is_compiled:
                size = max(_CELLS_A_CALL // (rows.shape[1] + 64) ** 2, 1)
            with (
                one_blas_thread(),
                progress_bar("replay", len(rows), "rows", progress) as advance,
                engine.keeping_time(table.times, dates, block),
            ):
                for start in range(0, len(rows), size):
                    engine.learn(rows[start : start + size], block.part(start, start + size))
                    advance(min(size, len(rows) - start))
            self._engine = engine
        return engine, block

    def _score(self, table: Table, seconds: float) -> tuple[Engine, Block]:
        engine, rows = self._engine.settled_by(table).admitting(table)
        block = engine.blank(1)
        block.times[0] = seconds
        engine.run(rows, block, False)
        return engine, block

    @property
    def settings(self) -> Settings:
        return self._engine.settings

    @property
    def is_warm(self) -> bool:
        """Whether the warm-up is over, so that there is a model."""
        return self._engine.core.is_started

    @property
    def n_rows(self) -> int:
        """The rows seen so far, without closed and empty ones."""
        with self._lock:
            return self._engine.core.n_rows if self.is_warm else len(self._engine.held)

    @property
    def half_life(self) -> float:
        """The half-life in force."""
        if not isinstance(self.settings.half_life, str):
            return cast(float, self.settings.half_life)
        with self._lock:
            w = row_weight(self.settings, self._core().d)
        return float(round(-math.log(2) / math.log1p(-w)))

    @property
    def noise_cosine(self) -> float:
        """About what `cosine` would be if the skew direction were pure noise."""
        with self._lock:
            return self._core().noise_cosine

    @property
    def assets(self) -> Labels:
        """The assets in the model now: labels, or positions if rows come without them."""
        with self._lock:
            core = self._core()
            return core.live_labels(self._engine.watched) or tuple(range(core.width))

    @property
    def duplicates(self) -> Labels:
        """The assets whose returns are a multiple of another one's."""
        with self._lock:
            labels = self._engine.watched
            return tuple(labels[j] if labels else j for j in self._core().duplicates.tolist())

    @property
    def model(self) -> Mixture:
        """The law of the next row, in the gauge in which the policy has left it.

        With `adaptive`, it has the mean and covariance of `forecast()`, and eta's cv2 and kappa.
        """
        with self._lock, one_blas_thread():
            core = self._core()
            scale = self._scale() * math.exp(core.log_offset)
            model = core.model(self._engine.watched)
            if self.settings.adaptive:
                model = one_clock(self._engine.forecast(math.nan), model)
            return model.rescaled(scale)

    @property
    def eta(self) -> Eta:
        """The running expectations."""
        with self._lock, one_blas_thread():
            return self._core().eta(self._engine.watched, self._scale())

    def _scale(self) -> float:
        core = self._core()
        if abs(core.log_scale) < _LARGEST_LOG_SCALE:
            return math.exp(core.log_scale)
        warnings.warn(
            f"The scale of Y has drifted to exp({core.log_scale:.0f}), beyond what floats can work "
            "with, so the result is given in the gauge where the running E[Y] is 1.",
            GaugeWarning,
            stacklevel=3,
        )
        return 1 / core.running_mean_y

    def _core(self) -> TrackerCore:
        if not self.is_warm:
            raise InputError(
                f"There is no model until the warm-up is over, and only {self.n_rows} row(s) are "
                "in. Feed more rows, or set a shorter warmup."
            )
        return self._engine.core


Tracker.__doc__ = (Tracker.__doc__ or "").format(
    settings="\n".join(f"{name:<12} {each.help}{each.values}" for name, each in SETTINGS.items())
)
