"""All that a monitor keeps in its state file, and the ways in which it changes."""

import copy
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self, cast

import numpy as np

from regauge._kernels.columns import Step
from regauge.arrays import Floats
from regauge.io import ReadOptions
from regauge.io.context import ReadContext
from regauge.io.dates.parser import Time
from regauge.io.dates.rhythm import DAY, SECOND
from regauge.io.returns import next_returns
from regauge.io.series import AssetSeries, join
from regauge.io.zones import FeedZones
from regauge.monitor.books import continued, since
from regauge.monitor.columns import widened
from regauge.monitor.migration import monitor_from_format_1
from regauge.monitor.output.output_file import Bookmark
from regauge.monitor.recent import IN_DOUBT, Arrival, Change, RecentRows, Snapshot
from regauge.monitor.regime import Regime
from regauge.monitor.seen_rows import SeenRows, digest_of
from regauge.monitor.times import time_of
from regauge.online import checkpoint
from regauge.online.archive import FORMAT, File
from regauge.online.engine import Engine
from regauge.online.holding import with_book
from regauge.online.journal import for_tracker
from regauge.online.times import Seconds, is_weekend, next_open
from regauge.online.tracker import Tracker
from regauge.rows import Labels
from regauge.settings import Options

# What the values mean lasts from one input to the next. How a file is laid out does not.
_LASTING_OPTIONS = (
    *("columns", "field", "factor", "missing", "decimal"),
    *("date_order", "date_format", "zone"),
)
_ROWS_KEPT = 32  # They show whether a field is to be trusted, and what an ordinary move is.

_WEEK_OF_ROWS = 7


def lasting(options: ReadOptions) -> ReadOptions:
    return cast(ReadOptions, {k: value for k, value in options.items() if k in _LASTING_OPTIONS})


def latest_rows(unadjusted: AssetSeries) -> AssetSeries:
    """What a state keeps of prices that have a field to adjust them by."""
    kept = unadjusted.rows(slice(-_ROWS_KEPT, None))
    return kept.take(np.flatnonzero(~np.isnan(kept.values).all(axis=1)).tolist())


def history_folder(file: File) -> Path:
    path = Path(file).resolve()
    return path.with_name(path.name + ".history")


class Lesson(NamedTuple):
    """A row that has passed every check: all that it takes to learn it, now or after a crash."""

    ordinal: int
    time: Time
    seconds: Seconds
    """The time as the tracker is told it. The order of rows is the monitor's own affair."""
    values: Floats
    """As given: in the tracker's columns, and then those of the `new_labels`."""
    returns: Floats
    prices: Floats
    """Each column's latest price after the row."""
    digest: int
    new_labels: Labels
    by_label: bool
    """Whether the row's assets are other than the tracker's."""


@dataclass
class MonitorState:
    tracker: Tracker
    seen: SeenRows = field(default_factory=SeenRows)
    regime: Regime = field(default_factory=Regime)
    read_options: ReadOptions = field(default_factory=ReadOptions)
    """The reader's options that later runs inherit."""
    zones: FeedZones = field(default_factory=FeedZones)
    bookmark: Bookmark | None = None
    """How far the output file had got."""
    recent: RecentRows = field(default_factory=RecentRows)
    unadjusted: AssetSeries | None = None
    """The latest rows that have a field to adjust their prices by, as they came."""
    changed_books: list[str] = field(default_factory=list)
    """The names of those that `hold` has changed, so that they are no settings any more."""
    field: str | None = None
    """The one that the reader last picked to stand for an asset."""
    is_journaled: bool = False
    """Whether the monitor goes on after the save, so that a journal belongs beside the file."""
    format: int = FORMAT
    """That of the file from which it was loaded."""

    def lesson(
        self, ordinal: int, time: Time, values: Floats, labels: Labels | None, by_label: bool
    ) -> Lesson:
        returns, prices, kind = values, self.seen.prices, self.seen.kind
        if kind in ("prices", "levels"):
            returns, prices = next_returns(values, widened(prices, len(values)), kind)
        new_labels = labels[self.tracker.engine.width :] if labels else ()
        seconds, digest = Seconds.of(ordinal, not isinstance(time, int)), digest_of(values)
        return Lesson(ordinal, time, seconds, values, returns, prices, digest, new_labels, by_label)

    def for_tracker(self, lesson: Lesson) -> Any:
        return for_tracker(self.tracker.engine, lesson.returns, lesson.new_labels, lesson.by_label)

    def learn(self, lesson: Lesson) -> tuple[Step, str | None]:
        """The row's Step, and the direction of any new regime. An InputError leaves no trace."""
        self.age()
        recent = self.recent
        base = recent.base or _snapshot(self)
        outcome = self._learn(lesson)
        recent.base, labels = base, self.tracker.engine.labels
        recent.add(Arrival(self.seen.last or 0, lesson.values, labels, lesson.by_label, True))
        return outcome

    def age(self) -> None:
        """Move the base of the recent rows on, if that is due. It may wait until a line is out."""
        recent, rows = self.recent, self.seen.rows
        count = rows - recent.base.seen.rows if recent.base else 0
        if count == 2 * IN_DOUBT:
            recent.base = recent.next_base or _snapshot(self._after(IN_DOUBT, aside=True))
            recent.keep(recent.rows[recent.learned()[IN_DOUBT - 1] + 1 :])
            recent.changes = [each for each in recent.changes if each.rows >= rows - IN_DOUBT]
            recent.next_base = _snapshot(self)
        elif count == IN_DOUBT and not recent.next_base:
            recent.next_base = _snapshot(self)

    @property
    def books(self) -> dict[str, Any]:
        return self.tracker.settings.portfolios or {}

    @property
    def settled_until(self) -> float:
        """The seconds of the latest row that cannot be unlearned. Any row to come is later."""
        last = (self.recent.base.seen if self.recent.base else self.seen).last
        return -math.inf if last is None else last / SECOND

    def book_after(self, name: str, positions: Any) -> Any:
        """What a book becomes with these positions."""
        return since(continued(self.books.get(name), positions), self.settled_until)

    def hold(self, name: str, book: Any, assets: Labels = ()) -> None:
        """From the next row on. A tracker that has had no row is told the `assets` of its first."""
        engine = self.tracker.engine
        if assets and not engine.width:
            engine = Engine.opened(engine.settings, assets, len(assets))
        self.tracker = Tracker.from_engine(with_book(engine, name, book))
        self.recent.add_change(Change(self.seen.rows, name, book))
        self.changed_books = list(dict.fromkeys([*self.changed_books, name]))

    def next_risk(self) -> dict[str, float]:
        if not self.tracker.engine.has_dated_books or self.seen.last is None:
            return self.tracker.next_risk() if self.books else {}
        pace = self.seen.pace()
        ahead = DAY / SECOND if math.isnan(pace) else pace
        due = Seconds.of(self.seen.last, True) + ahead
        if is_weekend(due):
            days = (Seconds.of(each, True) for each in self.seen.latest(_WEEK_OF_ROWS))
            due = next_open(due, ahead < DAY / SECOND or any(map(is_weekend, days)))
        return self.tracker.next_risk(time=Seconds(due))

    def settle(self, return_type: str) -> None:
        """Tell the tracker what its returns are, unless it knows."""
        if self.tracker.settings.return_type == "auto":
            self.tracker = Tracker.from_engine(self.tracker.engine.settled(return_type))

    def _learn(self, lesson: Lesson) -> tuple[Step, str | None]:
        step = self.tracker.update(self.for_tracker(lesson), lesson.seconds)
        seen = self.seen
        if seen.has_levels and not seen.rows and step.status == "empty":
            step = step._replace(detail=f"first {seen.kind}; returns start with the next row")
        else:
            seen.idle = seen.idle + 1 if step.status in ("closed", "empty") else 0
        self.note_row(lesson)
        return step, self.regime.update(step.y_posterior)

    def note_row(self, lesson: Lesson) -> None:
        self.seen.add(
            lesson.ordinal, lesson.time, lesson.digest, len(lesson.returns), lesson.prices
        )
        if not isinstance(lesson.time, int):  # A whole column of dates may be read without it.
            self.zones.see_plain([lesson.time])

    def restate(self, prices: Floats) -> None:
        """Start the next return from these prices."""
        self.seen.prices = prices
        self.recent.restate(prices)

    def _after(self, count: int, aside: bool = False) -> MonitorState:
        """The state after so many of the recent rows. One `aside` spares a policy's memory."""
        assert self.recent.base is not None
        engine, seen, regime = self.recent.base
        tracker = Tracker.from_engine(copy.deepcopy(engine))
        state = MonitorState(
            copy.deepcopy(tracker) if aside else tracker, seen.in_brief(), Regime(regime)
        )
        state.seen.kind = self.seen.kind
        state.settle(self.tracker.settings.return_type)
        for at in self.recent.learned()[:count]:
            for change in self.recent.changes:
                if change.rows == state.seen.rows:
                    state.hold(change.name, change.positions)
            row = self.recent.rows[at]
            state._learn(state.lesson_again(row, self.seen.dated))
            if row.restated is not None:
                state.seen.prices = row.restated
        return state

    def lesson_again(self, row: Arrival, dated: bool | None) -> Lesson:
        time = time_of(row.ordinal, dated)
        return self.lesson(row.ordinal, time, row.values, row.labels, row.by_label)

    def before_last_row(self) -> tuple[Tracker, Floats] | None:
        """The tracker as it was then, and that row's returns; unless the row is not kept."""
        if self.recent.base is None or not (learned := self.recent.learned()):
            return None
        before, row = self._after(len(learned) - 1, aside=True), self.recent.rows[learned[-1]]
        return before.tracker, before.lesson_again(row, self.seen.dated).returns

    def unlearn(self, places: list[int]) -> None:
        """Go back to before the last rows, at these places among the recent ones, and hold them."""
        recent, seen = self.recent, self.seen
        before = self._after(len(recent.learned()) - len(places))
        seen.forget_after(before.seen.last)
        self.tracker, self.regime = before.tracker, before.regime
        self.seen = replace(
            before.seen,
            digests=seen.digests,
            faults=seen.faults,
            strays=seen.strays,
            dated=seen.dated,
        )
        changes, count = recent.changes, self.seen.rows
        recent.changes = [each for each in changes if each.rows < count]
        for change in changes[len(recent.changes) :]:
            self.hold(change.name, change.positions)
        for at in places:
            recent.rows[at] = recent.rows[at]._replace(is_learned=False, restated=None)
        recent.keep(recent.rows)
        if len(recent.learned()) < IN_DOUBT:
            recent.next_base = None

    def correct_last(self, row: Arrival) -> None:
        """Unlearn the last row, and hold this one in its place until it is learned."""
        at = self.recent.learned()[-1]
        self.unlearn([at])
        rows = self.recent.rows
        del self.seen.strays[rows[at].ordinal]
        self.recent.keep(
            [*rows[:at], row._replace(is_learned=False, restated=None), *rows[at + 1 :]]
        )
        self.seen.unended = None
        if self.zones.days is False:
            self.zones.lone = None

    def forget_after(self, ordinal: int) -> None:
        """Take back the times of rows that are too many to unlearn. Their values stay learned."""
        held, self.recent = self.recent.rows[1 - IN_DOUBT :], RecentRows()
        self.recent.keep(held)
        self.seen.forget_after(ordinal)
        self.seen.joined = [min(each, ordinal + 1) for each in self.seen.joined]

    def reading(self) -> dict[str, Any]:
        """What is settled about the feed, apart from its rows."""
        settled = {"kind": self.seen.kind, "options": dict(self.read_options), "field": self.field}
        return settled | vars(self.zones)

    def take_note(
        self,
        reading: dict[str, Any] | None = None,
        fault: int | None = None,
        held: list[Any] | None = None,
        stale: bool = False,
        published: int | None = None,
        unadjusted: list[Any] | None = None,
        unended: int | None = None,
    ) -> None:
        """Take in what is no row: a new `reading`, a fault's key, a row that is `held`."""
        if reading is not None:
            zones = dict(reading)
            self.seen.kind, self.read_options = zones.pop("kind"), zones.pop("options")
            self.field = zones.pop("field", None)
            vars(self.zones).update(zones)
        if fault is not None:
            self.seen.add_fault(fault)
        if held is not None:
            ordinal, cells, labels, by_label = held
            self.recent.add(Arrival(ordinal, values := np.array(cells, float), labels, by_label))
            self.seen.add_stray(ordinal, digest_of(values))
        if unadjusted is not None:
            self._keep_line(*unadjusted)
        if unended is not None:
            self.seen.unended = unended
        self.seen.stale |= stale
        self.seen.published = published or self.seen.published

    def _keep_line(
        self, ordinal: int, labels: list[str], names: list[str], cells: list[list[float]]
    ) -> None:
        """Add a row to the unadjusted ones. Its `cells` are the prices, then the fields `names`."""
        prices, *fields = np.array(cells, float)[:, :, None]
        beside = dict(zip(names, fields, strict=True))
        parts = [
            AssetSeries(prices, list(labels), np.array([ordinal], "M8[us]"), None, None, beside)
        ]
        if (kept := self.unadjusted) and self.seen.last is not None:
            learned = kept.times.searchsorted(np.datetime64(self.seen.last, "us"), "right")
            parts.append(kept.rows(slice(int(learned))))
        self.unadjusted = latest_rows(join(parts, [""] * len(parts), ReadContext()))

    def save(self, file: File) -> None:
        self.age()
        saved = {
            "seen": self.seen.saved(),
            "regime": self.regime.saved(),
            "reading": self.read_options,
            "field": self.field,
            "zones": vars(self.zones),
            "output": self.bookmark,
            "recent": self.recent.saved(),
            "changed_books": self.changed_books,
        }
        if kept := self.unadjusted:
            saved["unadjusted"] = vars(kept) | {"times": kept.times.astype("M8[us]").view(np.int64)}
        self.tracker.save(file, monitor=saved, journaled=self.is_journaled)

    @classmethod
    def load(cls, file: File, options: Options | None) -> Self:
        """`options` must agree with the saved settings. With None, the state is only to read."""
        engine, parts, version = checkpoint.read(file)
        saved = parts.get("monitor")
        changed = saved.get("changed_books", []) if isinstance(saved, dict) else []
        if options is not None:
            engine = checkpoint.resumed(engine, _with_books(options, engine, changed), file)
        state = cls(
            Tracker.from_engine(engine), is_journaled=bool(parts.get("journaled")), format=version
        )
        if saved is None:
            return state
        state.changed_books, state.field = changed, saved.get("field")
        with checkpoint.understanding(file):
            if version == 1:
                saved = monitor_from_format_1(saved)
            state.seen, state.regime = SeenRows.restored(saved["seen"]), Regime(saved["regime"])
            state.read_options, state.bookmark = saved["reading"], saved["output"]
            state.zones = FeedZones(**saved["zones"])
            if saved["recent"]:
                state.recent = RecentRows.restored(saved["recent"], engine)
            if kept := saved.get("unadjusted"):
                state.unadjusted = AssetSeries(**kept | {"times": kept["times"].view("M8[us]")})
        return state

    def take_over_output(self, old: Self) -> None:
        """Go on in the output file of a state that this one replaces.

        The next run then drops the lines of the rows that only the old state had learned.
        """
        own, self.bookmark = self.bookmark, None
        if old.bookmark is None:
            return
        ordinals = (old.bookmark.get("given_up"), *old.seen.digests)
        unlearned = [each for each in ordinals if each is not None and self.seen.is_new(each)]
        self.bookmark = old.bookmark | {
            "given_up": min(unlearned, default=None),
            "checkpoint": None if own is None or "given_up" in own else own,
        }

    def keep_options(self, options: ReadOptions, labels: list[Any] | None = None) -> None:
        """Keep the lasting options for later runs. `labels` are the assets that they chose."""
        self.read_options |= lasting(options)
        if "first" in options and labels is not None:
            self.read_options["columns"] = labels


def _with_books(options: Options, engine: Engine, changed: list[str]) -> Options:
    """A run need not name every book, and may name one as it was before it `changed`."""
    if not isinstance(given := options.get("portfolios"), Mapping):
        return options
    fixed = {name: each for name, each in given.items() if name not in changed}
    return {**options, "portfolios": (engine.settings.portfolios or {}) | fixed}


def _snapshot(state: MonitorState) -> Snapshot:
    engine = copy.deepcopy(state.tracker.engine)
    return Snapshot(engine, state.seen.in_brief(), state.regime.saved())
