"""All that a monitor keeps in its state file, and the ways in which it changes."""

import copy
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self, cast

from regauge._kernels.columns import Step
from regauge.arrays import Floats
from regauge.errors import InputError
from regauge.io import ReadOptions
from regauge.io.dates.parser import Time
from regauge.io.zones import FeedZones
from regauge.monitor.migration import monitor_from_format_1
from regauge.monitor.output.output_file import Bookmark
from regauge.monitor.regime import Regime
from regauge.monitor.seen_rows import SeenRows
from regauge.online import checkpoint
from regauge.online.archive import File
from regauge.online.journal import for_tracker
from regauge.online.tracker import Tracker
from regauge.rows import Labels
from regauge.settings import Options

# What the values mean lasts from one input to the next. How a file is laid out does not.
_LASTING_OPTIONS = ("columns", "field", "missing", "date_order", "date_format", "decimal")


def lasting(options: ReadOptions) -> ReadOptions:
    return cast(ReadOptions, {k: value for k, value in options.items() if k in _LASTING_OPTIONS})


def history_folder(file: File) -> Path:
    path = Path(file).resolve()
    return path.with_name(path.name + ".history")


def before_leap_file(file: File) -> Path:
    return history_folder(file) / "before-leap.state"


class Lesson(NamedTuple):
    """A row that has passed every check: all that it takes to learn it, now or after a crash."""

    time: Time
    returns: Floats
    """In the tracker's columns, and then those of the `new_labels`."""
    prices: Floats
    """Each column's latest price after the row."""
    digest: int
    new_labels: Labels
    by_label: bool
    """Whether the row's assets are other than the tracker's."""
    leaps: bool
    """Whether the next row may show its stamp to be wrong."""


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
    before_leap: MonitorState | None = None
    """The state without the last row, as long as that row's stamp is in doubt."""

    def for_tracker(self, lesson: Lesson) -> Any:
        return for_tracker(self.tracker.engine, lesson.returns, lesson.new_labels, lesson.by_label)

    def learn(self, lesson: Lesson) -> tuple[Step, str | None]:
        """The row's Step, and the direction of any new regime. An InputError leaves no trace."""
        before = self._copy() if lesson.leaps else None
        engine = self.tracker.engine  # Its fast variance would hide a change of regime from Y.
        level = engine.core.fast_variance if engine.settings.adaptive else 1.0
        # The order of rows is the monitor's own affair, so the tracker is not told their times.
        step = self.tracker.update(self.for_tracker(lesson))._replace(time=lesson.time)
        seen = self.seen
        if seen.kind in ("prices", "levels") and not seen.rows and step.status == "empty":
            step = step._replace(detail=f"first {seen.kind}; returns start with the next row")
        else:
            seen.idle = seen.idle + 1 if step.status in ("closed", "empty") else 0
        self.note_row(lesson)
        self.before_leap = before
        return step, self.regime.update(step.y_posterior * level)

    def note_row(self, lesson: Lesson) -> None:
        self.seen.add(lesson.time, lesson.digest, len(lesson.returns), lesson.prices)

    def _copy(self) -> MonitorState:
        tracker = Tracker.from_engine(copy.deepcopy(self.tracker.engine))
        return MonitorState(tracker, self.seen.copy(), Regime(self.regime.saved()))

    def withdraw_last(self) -> None:
        """Unlearn the row that leapt. The faults reported since then stay known."""
        assert self.before_leap is not None
        before, faults, strays = self.before_leap, self.seen.faults, self.seen.strays
        self.tracker, self.seen, self.regime = before.tracker, before.seen, before.regime
        self.seen.faults, self.seen.strays, self.before_leap = faults, strays, None

    def reading(self) -> dict[str, Any]:
        """What is settled about the feed, apart from its rows."""
        return {"kind": self.seen.kind, "options": dict(self.read_options), **vars(self.zones)}

    def take_note(
        self,
        reading: dict[str, Any] | None = None,
        fault: int | None = None,
        stray: tuple[int, int] | None = None,
        stale: bool = False,
    ) -> None:
        """Take in what is no row: a new `reading`, a fault's key, a stray's time and digest."""
        if reading is not None:
            zones = dict(reading)
            self.seen.kind, self.read_options = zones.pop("kind"), zones.pop("options")
            vars(self.zones).update(zones)
        if fault is not None:
            self.seen.add_fault(fault)
        if stray is not None:
            self.seen.add_stray(*stray)
        self.seen.stale |= stale

    def save(self, file: File) -> None:
        saved = {
            "seen": self.seen.saved(),
            "regime": self.regime.saved(),
            "reading": self.read_options,
            "zones": vars(self.zones),
            "output": self.bookmark,
            "leaps": self.before_leap is not None,
        }
        self.tracker.save(file, monitor=saved)

    @classmethod
    def load(cls, file: File, options: Options | None, beside: File | None = None) -> Self:
        """`options` must agree with the saved settings. With None, the state is only to read.

        For a checkpoint, `beside` is the state that it was taken from.
        """
        engine, parts, version = checkpoint.read(file)
        if options is not None:
            engine = checkpoint.resumed(engine, options, file)
        state = cls(Tracker.from_engine(engine))
        if (saved := parts.get("monitor")) is None:
            return state
        with checkpoint.understanding(file):
            if version == 1:
                saved = monitor_from_format_1(saved)
            state.seen, state.regime = SeenRows.restored(saved["seen"]), Regime(saved["regime"])
            state.read_options, state.bookmark = saved["reading"], saved["output"]
            state.zones, leaps = FeedZones(**saved["zones"]), saved["leaps"]
        if leaps and options is not None:
            with suppress(InputError):  # A state that was copied alone keeps its last row.
                before = cls.load(before_leap_file(beside or file), options)
                if before.seen.precedes(state.seen):
                    state.before_leap = before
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
