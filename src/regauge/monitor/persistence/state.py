"""All that a monitor keeps in its state file."""

from dataclasses import dataclass, field
from typing import Any, Self, cast

from regauge.io import ReadOptions
from regauge.monitor.regime import Regime
from regauge.monitor.seen_rows import Ledger
from regauge.online import checkpoint
from regauge.online.archive import File
from regauge.online.tracker import Tracker
from regauge.settings import Options

# What the values mean lasts from one input to the next. How a file is laid out does not.
_LASTING_OPTIONS = ("columns", "field", "missing", "date_order", "date_format", "decimal")


@dataclass
class Memory:
    tracker: Tracker
    ledger: Ledger = field(default_factory=Ledger)
    regime: Regime = field(default_factory=Regime)
    reading: ReadOptions = field(default_factory=ReadOptions)
    """The reader's options that later runs inherit."""
    output: dict[str, Any] | None = None
    """How far the output file had got."""

    def save(self, file: File) -> None:
        parts = {"ledger": self.ledger.saved(), "regime": self.regime.saved()}
        checkpoint.save(self.tracker.engine, file, monitor=vars(self) | parts | {"tracker": None})

    @classmethod
    def load(cls, file: File, options: Options | None) -> Self:
        """With `options` None, only to be looked at."""
        parts = checkpoint.read(file)
        engine = parts["tracker"]
        if options is not None:
            engine = checkpoint.resumed(engine, options, file)
        tracker = Tracker.from_engine(engine)
        if (saved := parts.get("monitor")) is None:
            return cls(tracker)
        ledger, regime = Ledger.restored(saved["ledger"]), Regime(saved["regime"])
        return cls(tracker, ledger, regime, saved["reading"], saved["output"])

    def supersede(self, old: Self) -> None:
        """Take over the output of a state that is given up, to drop its later rows from it."""
        own, self.output = self.output, None
        if old.output is None:
            return
        ticks = (old.output.get("given_up"), *old.ledger.digests)
        later = [tick for tick in ticks if tick is not None and self.ledger.is_new(tick)]
        self.output = old.output | {
            "given_up": min(later, default=None),
            "checkpoint": None if own is None or "given_up" in own else own,
        }

    def inherit(self, options: ReadOptions, labels: list[Any]) -> None:
        """Keep what these options say about the values, which were read as `labels`."""
        given: dict[str, Any] = dict(options)
        if "first" in given:
            given["columns"] = labels
        self.reading |= cast(
            ReadOptions, {name: given[name] for name in _LASTING_OPTIONS if name in given}
        )
