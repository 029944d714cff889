"""A tracker's memory, and the feeding of checked rows to the compiled loop."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from regauge._kernels import codes
from regauge._kernels.cells import idle_status
from regauge._kernels.jit import for_types_of, interpreted
from regauge._kernels.risk import combine
from regauge._kernels.run import run
from regauge._kernels.state import State, copy_of
from regauge.arrays import Floats
from regauge.errors import InputError
from regauge.limits import MAX_ASSETS
from regauge.model.gauges import warn_of_fallback
from regauge.model.states import singular_error
from regauge.online.policies import consult
from regauge.online.portfolios import portfolio_settings, weights_of
from regauge.online.starts import warm_start, warmup_length
from regauge.online.steps import Block
from regauge.rows import Labels, Table, aligned
from regauge.settings import Settings


@cache
def run_unchecked() -> Callable[..., int]:
    """`run`, for arrays that were made here and so are known to have its types."""
    return for_types_of(run, Settings().new_state(1), np.empty((1, 1)), *Block.blank(1, 1), True)


@cache
def _combine_unchecked() -> Callable[..., None]:
    rows, (numbers, marks, _) = np.empty((1, 1)), Block.blank(1, 1)
    return for_types_of(combine, rows[0], True, rows, numbers, marks, 0, rows)


def portfolio_room(n: int) -> tuple[Floats, Block]:
    """For n of a portfolio's returns, and for what its tracker makes of them."""
    return np.empty((n, 1)), Block.blank(n, 1, len(codes.RISKS))


@dataclass
class Engine:
    settings: Settings
    labels: Labels | None = None
    width: int = 0
    """The columns seen so far, whether or not they are in the model."""
    state: State | None = None
    """None during the warm-up."""
    held: list[Floats] = field(default_factory=list)
    """The warm-up rows so far, each as wide as the table was when it came."""
    portfolios: dict[str, Engine] = field(default_factory=dict)
    """The tracker of each portfolio's return."""
    weights: dict[str, Floats] = field(default_factory=dict)
    is_portfolio: bool = False

    def __deepcopy__(self, memo: object) -> Engine:
        twin = copy.copy(self)
        twin.state, twin.held = self.state and copy_of(self.state), list(self.held)
        twin.portfolios = copy.deepcopy(self.portfolios)
        return twin

    @property
    def can_fail(self) -> bool:
        """Whether rows that have passed their checks may still meet an error part of the way."""
        return self.state is None or self.settings.shrinkage == 0 or not self.settings.is_compiled

    def admit(self, table: Table) -> Floats:
        """The table's values by column. Labels that are new get new columns."""
        if self.width == 0:
            self.labels, self.width = table.labels, table.values.shape[1]
            self._open_portfolios()
        elif self.labels is not None and table.labels not in (None, self.labels):
            labels = tuple(dict.fromkeys(self.labels + (table.labels or ())))
            if len(labels) > MAX_ASSETS:
                raise InputError(
                    f"These rows bring the labels seen to {len(labels):,}, past the limit of "
                    f"{MAX_ASSETS:,}. Check that the keys are assets."
                )
            if self.state is not None and len(labels) > self.width:
                self.state = copy_of(self.state, len(labels))
            added = (0, len(labels) - self.width)
            self.labels, self.width = labels, len(labels)
            self.weights = {
                name: np.pad(weights, added, constant_values=0 * weights[0])  # NaN stays NaN
                for name, weights in self.weights.items()
            }
        return aligned(table, self.labels, self.width)

    def _open_portfolios(self) -> None:
        given = (self.settings.portfolios or {}).items() if self.width else ()
        self.weights = {
            name: weights_of(name, each, self.labels, self.width) for name, each in given
        }
        own = portfolio_settings(self.settings) if self.weights else self.settings
        self.portfolios = {name: Engine(own, width=1, is_portfolio=True) for name in self.weights}

    @classmethod
    def started(cls, settings: Settings, labels: Labels | None, state: State) -> Engine:
        engine = cls(settings, labels, len(state.assets), state)
        engine._open_portfolios()
        return engine

    def feed(self, rows: Floats, block: Block) -> None:
        """Score and learn the rows, filling `block`."""
        self._feed_model(rows, block)
        if self.portfolios:
            self.feed_portfolios(rows, block, True, portfolio_room(len(rows)))

    def feed_portfolios(
        self, rows: Floats, block: Block, learning: bool, room: tuple[Floats, Block]
    ) -> None:
        """Fill in the risk columns of a block that the joint model has been through."""
        from_log, column = self.settings.return_type == "log", codes.VAR
        (returns, own), (numbers, marks, _) = room, block
        for name, engine in self.portfolios.items():
            at = column + codes.RETURN - codes.VAR
            _combine_unchecked()(self.weights[name], from_log, rows, numbers, marks, at, returns)
            if engine.state is not None:
                run_unchecked()(engine.state, returns, *own, learning)
            elif learning:
                engine.feed(returns, own)
            else:
                own.numbers[:] = np.nan
            numbers[:, column:at] = own.numbers[:, codes.VAR : codes.RETURN]
            column = at + 1

    def _feed_model(self, rows: Floats, block: Block) -> None:
        done = self._warm_up(rows, block) if self.state is None else 0
        if self.state is None:
            return
        if self.settings.is_compiled:
            self.check(run(self.state, rows[done:], *block.part(done, len(rows)), True))
            return
        scalars = self.state.scalars
        for t in range(done, len(rows)):
            steps, had_fallen_back = scalars["n_directions"].item(), scalars["fell_back"].item()
            self.check(run(self.state, rows[t : t + 1], *block.part(t, t + 1), True))
            if scalars["n_directions"].item() > steps:
                consult(self.state, self.settings, self.labels, block.numbers[t])
            if scalars["fell_back"].item() and not had_fallen_back:
                self.check(codes.DONE_IN_FALLBACK_GAUGE)

    def check(self, outcome: int) -> None:
        """Turn what the compiled loop reports into a warning or an error."""
        if outcome == codes.DONE_IN_FALLBACK_GAUGE:
            warn_of_fallback(str(self.settings.gauge))
        elif outcome == codes.SINGULAR and self.state is not None:
            raise singular_error(self.state, self.labels)

    def _warm_up(self, rows: Floats, block: Block) -> int:
        """Hold rows until there are enough, then fit them. Return how many were taken."""
        taken, needed = 0, 0
        while self.state is None and taken < len(rows):
            status = interpreted(idle_status)(rows[taken], self.settings.closed_rows == "skip")
            if status == codes.OK:
                self.held.append(rows[taken].copy())
            block.numbers[taken] = np.nan
            block.numbers[taken, codes.N_ASSETS : codes.VAR] = 0, status or codes.WARMUP
            taken += 1
            if status == codes.OK and len(self.held) >= max(
                needed, warmup_length(self.settings, 0)
            ):
                held = self._held_table()
                needed = warmup_length(self.settings, int((~np.isnan(held)).any(axis=0).sum()))
                if len(held) >= needed:
                    self.state = warm_start(held, self.labels, self.settings)
                    self.held = []
                    if self.is_portfolio and self.state is not None:
                        self.state.scalars["var_level"] = self.settings.var_level
        return taken

    def _held_table(self) -> Floats:
        table = np.full((len(self.held), self.width), np.nan)
        for target, row in zip(table, self.held, strict=True):
            target[: len(row)] = row
        return table
