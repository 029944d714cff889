"""All that a monitor keeps in its state file."""

from dataclasses import dataclass, field
from typing import Any, Self, cast

from regauge.io import ReadOptions
from regauge.monitor.migration import monitor_from_format_1
from regauge.monitor.output.record_file import Bookmark
from regauge.monitor.regime import Regime
from regauge.monitor.seen_rows import SeenRows
from regauge.online import checkpoint
from regauge.online.archive import File
from regauge.online.tracker import Tracker
from regauge.settings import Options

# What the values mean lasts from one input to the next. How a file is laid out does not.
_LASTING_OPTIONS = ("columns", "field", "missing", "date_order", "date_format", "decimal")


@dataclass
class MonitorState:
    tracker: Tracker
    seen: SeenRows = field(default_factory=SeenRows)
    regime: Regime = field(default_factory=Regime)
    read_options: ReadOptions = field(default_factory=ReadOptions)
    """The reader's options that later runs inherit."""
    bookmark: Bookmark | None = None
    """How far the output file had got."""

    def save(self, file: File) -> None:
        saved = {
            "seen": self.seen.saved(),
            "regime": self.regime.saved(),
            "reading": self.read_options,
            "output": self.bookmark,
        }
        self.tracker.save(file, monitor=saved)

    @classmethod
    def load(cls, file: File, options: Options | None) -> Self:
        """`options` must agree with the saved settings. With None, the state is only to read."""
        engine, beside, version = checkpoint.read(file)
        if options is not None:
            engine = checkpoint.resumed(engine, options, file)
        tracker = Tracker.from_engine(engine)
        if (saved := beside.get("monitor")) is None:
            return cls(tracker)
        with checkpoint.understanding(file):
            if version == 1:
                saved = monitor_from_format_1(saved)
            seen, regime = SeenRows.restored(saved["seen"]), Regime(saved["regime"])
            return cls(tracker, seen, regime, saved["reading"], saved["output"])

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

    def keep_options(self, options: ReadOptions, labels: list[Any]) -> None:
        """Keep the lasting options for later runs. `labels` are the assets that they chose."""
        given: dict[str, Any] = dict(options)
        if "first" in given:
            given["columns"] = labels
        self.read_options |= cast(
            ReadOptions, {name: given[name] for name in _LASTING_OPTIONS if name in given}
        )
