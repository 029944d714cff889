"""A tracker's memory, and the feeding of checked rows to the compiled loop."""

import copy
import math
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from regauge._kernels import outcomes
from regauge._kernels.columns import COLUMN
from regauge._kernels.tuning import RETIRE_ABSENT
from regauge.adapter.tracking import Block, TrackerCore
from regauge.arrays import Floats, Integers
from regauge.errors import InputError
from regauge.forecast.law import Forecast
from regauge.forecast.views import given_the_rest
from regauge.limits import MAX_ASSETS
from regauge.model.gauges import warn_of_fallback
from regauge.online.policies import consult
from regauge.online.portfolios import (
    check_portfolios,
    holding_of,
    labels_held,
    risk_columns,
    stretches,
)
from regauge.online.row_buffer import FEW, RowBuffer
from regauge.online.starts import warm_start, warmup_length
from regauge.online.times import is_weekend, next_open, seconds_of, seconds_of_rows, utc_offset_of
from regauge.positions import Dated, is_money
from regauge.return_types import check_are_decimals, type_shown
from regauge.rows import Labels, Table, aligned, check_width
from regauge.settings import Settings
from regauge.words import WARMUP


@dataclass
class Engine:
    """Its assets never change: `admitting` makes a new one, which a tracker swaps in at once."""

    settings: Settings
    core: TrackerCore
    labels: Labels | None = None
    """Every one seen so far, whether or not its asset is in the model."""
    held: list[Floats] = field(default_factory=list)
    """The warm-up rows so far, each as wide as the table was when it came."""
    last_time: pd.Timestamp | None = None
    """That of the latest row that came with a date; in UTC, if it had a zone."""
    utc_offset: float = 0.0
    """The seconds by which that row's own clock was ahead of UTC."""
    has_weekends: bool = False
    """Whether any row has fallen on a Saturday or a Sunday."""

    @classmethod
    def opened(cls, settings: Settings, labels: Labels | None = None, width: int = 0) -> Engine:
        """For the assets of the first rows, or for none."""
        engine = cls(settings, TrackerCore(settings, width), labels)
        if width:
            check_portfolios(settings, engine.assets)
            engine.take_positions(math.inf)
        return engine

    def __deepcopy__(self, memo: object) -> Engine:
        twin = replace(self, core=copy.deepcopy(self.core), held=list(self.held))
        vars(twin).update({k: v for k, v in vars(self).items() if k in ("positions", "watched")})
        return twin

    @property
    def width(self) -> int:
        """The number of assets seen so far."""
        return self.core.width

    @property
    def assets(self) -> Labels:
        """The labels or, if the rows came without any, the positions."""
        return self.labels or tuple(range(self.width))

    @cached_property
    def positions(self) -> dict[Hashable, int]:
        return {label: at for at, label in enumerate(self.labels or ())}

    @cached_property
    def watched(self) -> Labels | None:
        """The labels of the kernels' columns."""
        if self.labels is None or len(self.core.watched) == self.width:
            return self.labels
        return tuple(map(self.labels.__getitem__, self.core.watched.tolist()))

    @cached_property
    def risks(self) -> tuple[str, ...]:
        return risk_columns(self.settings)

    @cached_property
    def buffer(self) -> RowBuffer:
        n_columns = len(self.core.watched)
        return RowBuffer(self.watched, n_columns, n_columns == self.width, self.blank(1))

    def blank(self, n: int, with_directions: bool = False) -> Block:
        return Block.blank(n, len(self.core.watched), len(self.risks), with_directions)

    def by_label(self, cells: Any) -> Any:
        """From the kernels' columns to those of all assets, with zeros for the ones that rest."""
        if cells.shape[1] == self.width:
            return cells
        wide = np.zeros((len(cells), self.width), cells.dtype)
        wide[:, self.core.watched] = cells
        return wide

    @property
    def can_fail(self) -> bool:
        """Whether rows that have passed their checks may still meet an error part of the way."""
        settings = self.settings
        return not self.core.is_started or settings.shrinkage == 0 or not settings.is_compiled

    def settled(self, return_type: str) -> Engine:
        """This engine or, if its `return_type` is still "auto", a copy with this one."""
        return self.retyped(return_type) if self.settings.return_type == "auto" else self

    def retyped(self, return_type: str) -> Engine:
        """The type changes no model, but a named book's past stays as it was scored."""
        if return_type == self.settings.return_type:
            return self
        twin = copy.deepcopy(self)
        twin.settings = self.settings.replaced(return_type=return_type)
        twin.core.adopt(twin.settings)
        return twin

    def settled_by(self, table: Table) -> Engine:
        if self.settings.return_type != "auto":
            return self
        return self.settled(type_shown(table.values, table.stamp))

    def admitting(self, table: Table) -> tuple[Engine, Floats]:
        """This engine, or a copy with the table's assets; and the table in its kernels' columns."""
        engine, width = self, table.values.shape[1]
        if self.width == 0:
            engine = Engine.opened(self.settings, table.labels, width)
        elif self.labels is not None and table.labels is None:
            aligned(table, self.labels, self.width)  # by position, it must have every asset
            engine = self._watching(self.labels)
        elif self.labels is not None and table.labels != self.watched:
            engine = self._watching(table.labels or ())
        rows = aligned(table, engine.watched, len(engine.core.watched))
        if rows.shape[1] > MAX_ASSETS:
            check_width(engine._most_live(rows))
        return engine, rows

    def _watching(self, given: Labels) -> Engine:
        """An engine that watches these labels, and not many more than it must."""
        labels, positions, core = self.labels or (), self.positions, self.core
        if new := tuple(label for label in given if label not in positions):
            positions = positions | {label: at for at, label in enumerate(new, len(labels))}
            labels += new
        held = (label for book in self._books.values() for label in labels_held(book))
        given = (*given, *(label for label in held if label in positions))
        wanted: Integers = np.union1d(core.awake, np.fromiter(map(positions.get, given), int))
        if np.isin(wanted, core.watched).all() and len(core.watched) <= 2 * len(wanted) + FEW:
            return self
        core = core.watching(wanted, len(labels))
        engine = replace(self, core=core, labels=labels, held=list(self.held))
        engine.positions = positions
        engine.take_positions(math.inf)
        return engine

    def waking(self, labels: Iterable[Hashable]) -> Engine:
        """An engine that also watches those of the labels that have been seen."""
        if self.labels is None or len(self.core.watched) == self.width:
            return self
        return self._watching((*(self.watched or ()), *filter(self.positions.__contains__, labels)))

    @property
    def _books(self) -> dict[str, Any]:
        return self.settings.portfolios or {}

    @property
    def local_time(self) -> pd.Timestamp | None:
        """`last_time` on its row's own clock, by which positions are dated."""
        return self.last_time and self.last_time + pd.Timedelta(seconds=self.utc_offset)

    @property
    def next_time(self) -> float:
        """When the next daily row is due. It picks the dated positions that are held over it."""
        if self.last_time is None:
            return math.inf
        return next_open(seconds_of(self.local_time) + 86_400, self.has_weekends)

    @cached_property
    def has_dated_books(self) -> bool:
        return any(isinstance(positions, Dated) for positions in self._books.values())

    def take_positions(self, time: float) -> None:
        """Give the kernels what each book holds over a row at this time."""
        assets = self.assets
        for at, positions in enumerate(self._books.values()):
            self.core.hold(at, *holding_of(positions, assets, self.core.watched, time))

    def _most_live(self, rows: Floats) -> int:
        """The most assets that have a recent quote at any one of the rows."""
        unquoted, most = self.core.rows_unquoted, 0
        for row in *self.held, *rows:
            unquoted += 1
            unquoted[np.flatnonzero(row == row)] = 0
            most = max(most, int((unquoted < RETIRE_ABSENT).sum()))
        return most

    @contextmanager
    def keeping_time(
        self, times: Any, dates: pd.DatetimeIndex | None, block: Block
    ) -> Iterator[None]:
        """Note the date of the last row that gets into `block`, even if the work is interrupted.

        `times` is the rows' index, and `dates` is that in UTC.
        """
        statuses = block.numbers[:, COLUMN.status]
        statuses[:] = np.nan
        try:
            yield
        finally:
            if dates is not None and (done := np.count_nonzero(statuses == statuses)):
                last = int(done) - 1
                self.last_time = moment = dates[last]
                self.utc_offset = utc_offset_of(times[last], moment)
                self.has_weekends |= bool(is_weekend(seconds_of_rows(times, dates)[:done]).any())

    def learn(self, rows: Floats, block: Block) -> None:
        """Score and learn the rows, filling `block`."""
        done, core = self._warm_up(rows, block), self.core
        if self.settings.is_compiled:
            self.run(rows[done:], block.part(done, len(rows)), True)
            return
        for t in range(done, len(rows)):
            m_steps, had_fallen_back = core.n_m_steps, core.has_fallen_back
            self.run(rows[t : t + 1], block.part(t, t + 1), True)
            if core.n_m_steps > m_steps:
                consult(core, self.settings, self.watched, block.numbers[t])
            if core.has_fallen_back and not had_fallen_back:
                self.attend(outcomes.FIRST_FALLBACK)

    def run(self, rows: Floats, block: Block, learning: bool) -> None:
        """The compiled loop, through all the rows."""
        runs = stretches(self.settings, block.times) if self.has_dated_books else [(0, len(rows))]
        for t, stop in runs:
            if self.has_dated_books:
                self.take_positions(block.times[t])
            while t < stop:
                done, outcome = self.core.run(rows[t:stop], block.part(t, stop), learning)
                self.attend(outcome)
                t += done

    def attend(self, outcome: int) -> None:
        """Do what the compiled loop has stopped for."""
        match outcome:
            case outcomes.FIRST_FALLBACK:
                warn_of_fallback(self.settings.gauge)
            case outcomes.SINGULAR:
                raise self.core.singular_error(self.watched)
            case outcomes.UNREADABLE:
                raise InputError("The rows were changed while they were read. Pass a copy.")
            case outcomes.UNPREPARED:
                self.core.prepare()

    def _warm_up(self, rows: Floats, block: Block) -> int:
        """Hold rows until there are enough, then fit them. Return how many were taken."""
        taken, needed = 0, warmup_length(self.settings, 0)
        while not self.core.is_started and taken < len(rows):
            stop = taken + max(needed - len(self.held), 1)
            some, part = rows[taken:stop], block.part(taken, stop)
            self.run(some, part, True)
            usable = some[part.numbers[:, COLUMN.status] == WARMUP]
            self.held += list(usable)
            taken += len(some)
            if len(usable) and len(self.held) >= needed:
                held = self.held_table()
                n_live = int((~np.isnan(held[-RETIRE_ABSENT:])).any(axis=0).sum())
                needed = warmup_length(self.settings, n_live)
                if len(held) >= needed:
                    self._check_unit(held)
                    warm_start(self.core, self.settings, held, self.labels)
                    self.held, needed = [], warmup_length(self.settings, 0)
        return taken

    def _check_unit(self, rows: Floats) -> None:
        if self.settings.return_type == "simple" and any(map(is_money, self._books.values())):
            check_are_decimals(float(pd.DataFrame(rows).std().median()), rows)

    def forecast(self, time: float, horizon: int = 1, with_gaps: bool = False) -> Forecast:
        row = self.core.next_row(time, horizon, with_gaps)
        return Forecast(row, self.core.live_labels(self.watched))

    def standouts(self, row: Floats, time: float) -> tuple[Integers, Floats, Floats]:
        """The row's columns, worst first; each one's mean given the others; its gap from that."""
        if not self.settings.adaptive:
            return self.core.standouts(row, self.core.given_the_rest)
        return self.core.standouts(
            row, partial(given_the_rest, self.forecast(time), self.core.live)
        )

    def held_table(self) -> Floats:
        table = np.full((len(self.held), self.width), np.nan)
        for target, row in zip(table, self.held, strict=True):
            target[: len(row)] = row
        return table
