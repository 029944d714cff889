"""The state that a tracker advances, with its portfolios."""

import copy
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np

from regauge._kernels.books import Book, next_losses
from regauge._kernels.clocks.state import Clocks
from regauge._kernels.columns import N_OWN
from regauge._kernels.config import Config
from regauge._kernels.cover import Cover, look_for_cover
from regauge._kernels.native.jit import for_types_of
from regauge._kernels.native.parts import Parts, Values
from regauge._kernels.native.threads import scipy_blas
from regauge._kernels.rows.quotes import Quotes
from regauge._kernels.run import run, run_with_forecasts
from regauge._kernels.start import start_estimates
from regauge._kernels.state import State
from regauge.adapter.books import new_book, new_workspace, set_holding
from regauge.adapter.clocks import followed, no_clocks, restored
from regauge.adapter.core import d_of, sizes_for
from regauge.adapter.grafts import graft_assets
from regauge.adapter.hours import shares_of_variance
from regauge.adapter.next_row import FrozenRow
from regauge.adapter.online import OnlineCore
from regauge.adapter.risk import Scene
from regauge.arrays import Floats, Integers, Marks
from regauge.settings import Settings


class Block(NamedTuple):
    """The arrays that the compiled loop fills, a line for each row; and the rows' times."""

    numbers: Floats
    marks: Marks
    directions: Floats
    times: Floats
    """In seconds since 1970, or NaN."""

    @classmethod
    def blank(cls, n: int, width: int, n_risks: int = 0, with_directions: bool = False) -> Block:
        numbers, marks = np.empty((n, N_OWN + n_risks)), np.zeros((n, width), np.int8)
        return cls(numbers, marks, np.zeros((n * with_directions, width)), np.full(n, np.nan))

    def part(self, start: int, stop: int) -> Block:
        return Block._make(lines[start:stop] for lines in self)


@cache
def compiled_loop(with_forecasts: bool = False) -> Callable[..., tuple[int, int]]:
    """Load or compile a loop. It trusts its arrays to be C-ordered and writable."""
    *lines, times = Block.blank(1, 1)
    plain = scipy_blas, Config(), State(**sizes_for(1, 1)), np.empty((1, 1)), *lines, True
    if not with_forecasts:
        return for_types_of(run, *plain)
    space = new_workspace(clocks := no_clocks(), 1, ())
    return for_types_of(run_with_forecasts, *plain, times, clocks, Parts(Book), space)


class TrackerCore(OnlineCore):
    """Of all `width` assets ever seen, the kernels get columns only for those that are `watched`.

    The others rest. They are outside the model, and keep only their last quote.
    """

    def __init__(self, settings: Settings, width: int) -> None:
        super().__init__(settings, width)
        self.width, self.watched = width, np.arange(width)
        self._resting = Quotes(column=width)
        self._levels, self._books = settings.var_levels, Parts(Book)
        self._set_clocks(no_clocks())
        self._open_books(settings, [])

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._set_clocks(self._clocks)  # scratch is neither pickled nor shared

    def _set_clocks(self, clocks: Clocks) -> None:
        self._space = new_workspace(clocks, len(self.watched), self._levels)
        self._clocks = clocks

    def _open_books(self, settings: Settings, before: Sequence[str]) -> None:
        """Those of the settings. The ones that were there `before` stay as they are."""
        old = {name: book.values() for name, book in zip(before, self._books, strict=True)}
        flat, n_levels = np.zeros(len(self.watched)), len(self._levels)
        books = (new_book(flat, n_levels, old.get(name)) for name in settings.portfolios or ())
        self._books = Parts(Book, books)
        self.has_forecasts = bool(settings.adaptive or settings.portfolios)
        if not self.has_forecasts:
            self._set_clocks(no_clocks())

    def with_books(self, settings: Settings, before: Sequence[str]) -> Self:
        """Its successor, with the books of these settings. They are flat until `hold` is called."""
        twin = copy.copy(self)
        twin._open_books(settings, before)
        return twin

    def hold(self, at: int, weights: Floats, unknown: Floats) -> None:
        set_holding(self._books[at], weights, unknown)

    @property
    def n_risks(self) -> int:
        return len(self._books) * (2 * len(self._levels) + 1)

    def next_risks(self) -> Floats:
        """The books' columns for the row to come, with every asset quoted."""
        clocks, out = self._current_clocks(), np.empty(self.n_risks)
        none = np.empty(0), np.empty(0, np.int8)
        next_losses(self._config, self._state, clocks, self._books, self._space, *none, out)
        return out

    def scene(self, horizon: int) -> Scene:
        return Scene(self._config, self._state, self._current_clocks(), horizon)

    def __deepcopy__(self, memo: object) -> Self:
        twin = copy.copy(self)
        twin._state = copy.deepcopy(self._state)
        twin._set_clocks(copy.deepcopy(self._clocks))
        twin._books = Parts(Book, map(copy.deepcopy, self._books))
        return twin

    def run(self, rows: Floats, block: Block, learning: bool) -> tuple[int, int]:
        """Step through rows of the watched assets. Returns how many were done, and why no more."""
        numbers, marks, directions, times = block
        plain = scipy_blas, self._config, self._state, rows, numbers, marks, directions, learning
        if not self.has_forecasts:
            return compiled_loop()(*plain)
        return compiled_loop(True)(*plain, times, self._clocks, self._books, self._space)

    def prepare(self) -> None:
        """Do all that the loop may be waiting for."""
        self.make_room()
        self._current_clocks()

    def _current_clocks(self) -> Clocks:
        if self.has_forecasts and (self._clocks.is_behind or self._clocks.law.d != self.d):
            self._set_clocks(followed(self._clocks, self._state, self._config.half_life))
        return self._clocks

    def next_row(self, time: float, horizon: int, with_gaps: bool) -> FrozenRow:
        """Of a tracker that `has_forecasts`, for the assets in the order of their columns.

        `with_gaps` allows for each asset's gap so far, and for the rows on which it will be shut.
        """
        row = FrozenRow(clocks := self._current_clocks(), time, horizon)
        if with_gaps and self._config.skip_stale:
            look_for_cover(self._state, clocks, cover := Cover(column=len(self.watched)))
            row.stretch(shares_of_variance(clocks, cover, row.levels))
        return row

    def standouts(
        self, row: Floats, given_the_rest: Callable[[Floats], tuple[Floats, Floats]]
    ) -> tuple[Integers, Floats, Floats]:
        """The row's columns, worst first; each one's mean given the others; and its gap from that.

        The gap is in standard deviations of an ordinary day, or of the rows that a return spans.
        """
        self.prepare()
        state, row = self._state, row.copy()
        self.run(row[None].copy(), Block.blank(1, len(row), self.n_risks), False)
        halts, resumed = state.halts, (state.quotes.waited > 0) & (state.row.n_resumed > 0)
        spanning = resumed & ~np.isnan(halts.z)
        row[spanning] = halts.one_row[spanning]
        expected, z = given_the_rest(row)
        expected[spanning], z[spanning] = halts.expected[spanning], halts.z[spanning]
        columns = np.flatnonzero(~np.isnan(z))
        columns = columns[np.argsort(-np.abs(z[columns]), kind="stable")]
        return columns, expected[columns], z[columns]

    def make_room(self, more: int = 0) -> None:
        """Have a slot for each asset that is about to join, and for `more`."""
        needed = self.d + self._state.universe.n_waiting + more
        if sizes_for(needed, 0)["slot"] > self._state.sizes["slot"]:
            self._state = self._restored(self._values(), len(self.watched), more=more)

    def graft(self, donor: TrackerCore, columns: Sequence[int], n_returns: Integers) -> None:
        """Take over the donor's last assets, as `graft_assets` says."""
        self.make_room(len(n_returns))
        graft_assets(self._config, self._state, donor._state, np.array(columns), n_returns)

    def _values(self, column: Integers | slice = slice(None)) -> Values:
        return self._state.values(slot=slice(self.d), column=column)

    def _restored(
        self, values: Values, n_columns: int, column: Integers | slice = slice(None), more: int = 0
    ) -> State:
        d = d_of(values)
        needed = d + values.get("universe", {}).get("n_waiting", 0) + more
        room = min(needed + needed // 16, max(n_columns, needed))
        state = State(**sizes_for(room, n_columns, self._state.sizes["lag"]))
        state.assign(values, slot=slice(d), column=column)
        return state

    @property
    def awake(self) -> Integers:
        """The assets that cannot rest: those in the model or on their way in; all in a warm-up."""
        universe = self._state.universe
        is_awake = (universe.slot >= 0) | (universe.age != 0) | (not self.is_started)
        return self.watched[np.flatnonzero(is_awake)]

    def _all_quotes(self, width: int) -> Quotes:
        quotes = Quotes(column=width)
        quotes.assign(self._resting.values(), column=slice(self.width))
        quotes.assign(self._state.quotes.values(), column=self.watched)
        return quotes

    def watching(self, watched: Integers, width: int) -> Self:
        """A copy that watches these of `width` assets, in order. Its books are flat."""
        twin = copy.copy(self)
        _, old, new = np.intersect1d(self.watched, watched, assume_unique=True, return_indices=True)
        twin.width, twin.watched, twin._resting = width, watched, self._all_quotes(width)
        twin._state = self._restored(self._values(old), len(watched), new)
        twin._state.quotes.assign(twin._resting.values(column=watched))
        flat, n_levels = np.zeros(len(watched)), len(self._levels)
        twin._books = Parts(Book, (new_book(flat, n_levels, old.values()) for old in self._books))
        twin._set_clocks(copy.deepcopy(self._current_clocks()))
        columns = twin._clocks.columns[: twin._clocks.law.d]
        columns[:] = np.searchsorted(watched, self.watched[columns])
        return twin

    def values(self) -> Values:
        """All that is remembered, as numbers and arrays by name."""
        resting = np.setdiff1d(np.arange(self.width), self.watched, assume_unique=True)
        return {
            "watched": self.watched,
            "state": self._values(),
            "resting": self._all_quotes(self.width).values(column=resting),
            "portfolios": [book.values() for book in self._books],
            "clocks": self._clocks.values() if self._clocks.law.d else {},
        }

    @classmethod
    def from_values(
        cls,
        settings: Settings,
        width: int,
        *,
        watched: Integers,
        state: Values,
        resting: Values,
        portfolios: list[Values],
        clocks: Values,
    ) -> Self:
        """The kernels check no bounds, so values that do not fit together raise a ValueError."""
        core, unwatched = cls(settings, width), np.setdiff1d(np.arange(width), watched)
        core.watched, core._state = watched, core._restored(state, len(watched))
        core.is_started, n_levels = core.d > 0, len(core._levels)
        core._resting.assign(resting, column=unwatched)
        core._set_clocks(restored(clocks, len(watched)))
        core._books = Parts(
            Book, (new_book(each["weights"], n_levels, each) for each in portfolios)
        )
        widths = {width - len(unwatched), len(watched), *(len(b.weights) for b in core._books)}
        if len(widths) > 1 or (width and len(portfolios) != len(settings.portfolios or ())):
            raise ValueError("its parts are for different assets")
        if sorted(core._slots().tolist()) != list(range(core.d)):
            raise ValueError("its assets do not fill its model")
        if core.is_started and "skew" not in state:
            start_estimates(core._state)
        return core
