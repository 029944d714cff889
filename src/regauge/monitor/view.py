"""The live view on a terminal."""

import logging
import math
import sys
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from rich import get_console
from rich.console import Group
from rich.live import Live
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from regauge.monitor.loop import Sink
from regauge.monitor.monitor import Monitor
from regauge.monitor.output.records import Record
from regauge.notices import logger
from regauge.terminal import printable

_COLOURS = {"surprise": "yellow", "var_breach": "red", "regime": "cyan"}
_COLOURS |= dict.fromkeys(("feed", "positions"), "magenta")
_BARS, _ASCII_BARS = "▁▂▃▄▅▆▇█", "_.-:=+*#"
_NUMBERS = ("p_value", "log_density", "y_posterior", "cv2", "kappa_debiased")
_PAUSE = 0.25  # seconds between two drawings


def _text(value: object, style: str = "") -> Text:
    """Text shown as it is: an asset's name must not act as markup or as an escape code."""
    encoding = get_console().encoding
    return Text(printable(value).encode(encoding, "backslashreplace").decode(encoding), style)


def _bar(y: float, bars: str) -> str:
    """A bar that is one step higher for each doubling of the row's variance."""
    return bars[min(max(round(math.log2(y)) + 2, 0), 7)] if 0 < y < math.inf else " "


class _View:
    def __init__(self, monitor: Monitor, title: str, live: Live) -> None:
        self._monitor, self._title, self._live = monitor, title, live
        self._sizes: deque[float] = deque(maxlen=400)
        self._alerts: deque[tuple[object, str, str]] = deque(maxlen=6)
        self._latest: Record = {}
        self._due = 0.0

    def __call__(self, records: list[Record]) -> None:
        for record in records:
            if "y_posterior" in record:
                self._latest = record
                self._sizes.append(record["y_posterior"])
            for alert in record["alerts"]:
                self._alerts.append((record["time"], alert["kind"], alert["message"]))
        if time.monotonic() >= self._due:
            self.draw()

    def draw(self) -> None:
        monitor, latest = self._monitor, self._latest
        seen, reporter = monitor.state.seen, monitor.reporter
        facts = Table.grid(padding=(0, 2))
        facts.add_column(style="dim", no_wrap=True)
        facts.add_column()
        if seen.last is None:
            facts.add_row("last row", "waiting for the first")
        else:
            about = f", {latest['status']}, {latest['n_assets']} assets scored" if latest else ""
            facts.add_row("last row", _text(f"{seen.iso(seen.last)}{about}"))
        risk = [name for name in latest if name.startswith(("var_", "es_"))]
        latest, ahead = latest | monitor.learner.ahead, list(monitor.learner.ahead)
        for title, names in ("readings", _NUMBERS), ("risk", risk), ("next row", ahead):
            known = [name for name in names if not math.isnan(latest.get(name, math.nan))]
            if known:
                facts.add_row(
                    title, _text("  ".join(f"{name}={latest[name]:.3g}" for name in known))
                )
        room = max(self._live.console.width - 16, 1)
        steps = _ASCII_BARS if self._live.console.options.ascii_only else _BARS
        if bars := "".join(_bar(y, steps) for y in list(self._sizes)[-room:]).strip():
            facts.add_row("row size", bars)
        for title, counts in ("rows", reporter.row_counts), ("alerts", reporter.alert_counts):
            facts.add_row(title, "  ".join(f"{n:,} {name}" for name, n in counts.items()))
        alerts = Table.grid(padding=(0, 2))
        alerts.add_column(no_wrap=True)
        alerts.add_column(no_wrap=True)
        for when, kind, message in self._alerts:
            alerts.add_row(
                _text("" if when is None else when), _text(kind, _COLOURS[kind]), _text(message)
            )
        content = Group(facts, "", alerts) if self._alerts else facts
        self._live.update(
            Panel(content, title=_text(self._title), title_align="left"), refresh=True
        )
        self._due = time.monotonic() + _PAUSE


@contextmanager
def live_view(monitor: Monitor, title: str) -> Iterator[Sink]:
    """A sink that draws the latest row and alerts. Notices scroll by above it."""
    stderr = sys.stderr
    handlers = [
        each
        for each in logger.handlers
        if isinstance(each, logging.StreamHandler) and each.stream is stderr
    ]
    with Live(auto_refresh=False, redirect_stderr=stderr.isatty()) as live:
        view = _View(monitor, title, live)
        for handler in handlers:
            handler.setStream(sys.stderr)
        try:
            yield view
            view.draw()
        finally:
            for handler in handlers:
                handler.setStream(stderr)
