"""The command's loop: a batch in, its lines out, and a save when one is due."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO

from regauge.io.stream.row import Row
from regauge.monitor.alerts import load_kernels
from regauge.monitor.disk import descriptor_of, write_all
from regauge.monitor.feeds.checks import Batch
from regauge.monitor.monitor import Monitor
from regauge.monitor.output.records import Record, record_in
from regauge.monitor.recent import IN_DOUBT
from regauge.monitor.times import ordinal_of, with_following
from regauge.terminal import reader_may_leave

type Sink = Callable[[list[Record]], None]
"""Shows records to the user, as the live view does."""

_GRACE = 5  # seconds after a signal, until a loop that has not stopped is interrupted
# Seconds without input before the feed is judged. A source needs time to start and to catch up.
_QUIET_AT_START, _QUIET_AFTER_ROWS = 5.0, 60.0
_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK", "SIGALRM")  # No system has them all.


def _alarm(seconds: int) -> None:
    if hasattr(signal, "alarm"):  # On Windows it takes a second Ctrl-C.
        signal.alarm(seconds)


def printer_to(stream: IO[str]) -> Callable[[bytes], None]:
    descriptor = descriptor_of(stream)

    def print_lines(data: bytes) -> None:
        with reader_may_leave():
            if descriptor is None:
                print(data.decode(), end="", file=stream, flush=True)
            else:
                write_all(descriptor, data)

    return print_lines


class _Stop:
    """A signal ends the loop between two batches, so that no row is left half learned."""

    wanted = False
    ending = False
    """Whether the last save has begun, which no signal may interrupt."""

    def __call__(self, *_: object) -> None:
        if self.ending:
            return
        if self.wanted:  # The loop is stuck, on a pipe that nobody reads or in a long fit.
            raise KeyboardInterrupt
        self.wanted = True
        _alarm(_GRACE)


@contextmanager
def _stop_on_signals() -> Iterator[_Stop]:
    stop = _Stop()
    main = threading.current_thread() is threading.main_thread()
    numbers = [getattr(signal, name) for name in _SIGNALS if main and hasattr(signal, name)]
    # A signal that is ignored, as SIGHUP is under nohup, stays ignored.
    heeded = [each for each in numbers if signal.getsignal(each) != signal.SIG_IGN]
    before = {number: signal.signal(number, stop) for number in heeded}
    try:
        yield stop
    finally:
        if stop.wanted:
            _alarm(0)
        for number, handler in before.items():
            signal.signal(number, handler)


def serve(
    monitor: Monitor,
    batches: Iterator[Batch],
    sinks: list[Sink],
    changed: Callable[[], float | None],
    is_live: bool,
    follow_book: Callable[[Batch], Record | None] | None = None,
) -> None:
    """Run until the input ends, a signal comes or the reader of the lines has gone. Then close.

    `changed` gives the Unix time at which the input last changed, if that is known. Rows of
    an input that `is_live` must not wait. `follow_book` is shown each batch before it is learned.
    """
    counts = monitor.reporter.row_counts

    def show(record: Record | None) -> None:
        if record:
            for sink in sinks:
                sink([record])

    def check_feed() -> None:
        show(monitor.check_feed(changed()))

    with _stop_on_signals() as stop, monitor, suppress(BrokenPipeError, KeyboardInterrupt):
        try:
            for line in monitor.saver.owed:
                monitor.reporter.count_alerts(record_in(line))
            monitor.saver.recover()
            patience = math.inf if monitor.stale_after is None else monitor.stale_after
            learned, next_check = 0, time.monotonic() + min(_QUIET_AT_START, patience)
            is_loaded = False
            for batch in batches:
                if follow_book:
                    show(follow_book(batch))
                _process(monitor, batch, sinks)
                if stop.wanted:
                    return
                if not is_loaded and is_live and monitor.tracker.is_warm:
                    load_kernels(monitor.tracker.engine)
                    is_loaded = True
                now = time.monotonic()
                if counts["learned"] != learned:
                    learned, next_check = counts["learned"], now + min(_QUIET_AFTER_ROWS, patience)
                elif now >= next_check and not _is_catching_up(monitor, batch):
                    check_feed()
                    next_check = now + 1
                monitor.saver.save_if_due()
            if not counts["learned"] or monitor.processor.is_before_first:
                check_feed()
        finally:
            stop.ending = True


def _is_catching_up(monitor: Monitor, batch: Batch) -> bool:
    """Whether the input is going through old rows, after which new ones may come."""
    times = [item.time for item in batch if isinstance(item, Row) and item.time is not None]
    return bool(times) and ordinal_of(times[-1]) != monitor.state.seen.last


def _process(monitor: Monitor, batch: Batch, sinks: list[Sink]) -> None:
    times = [item.time if isinstance(item, Row) else None for item in batch]
    try:
        for item, following in zip(batch, with_following(times, IN_DOUBT), strict=True):
            if isinstance(item, Row):
                monitor.processor.process(item, following)
            else:
                monitor.processor.reject(item)
    finally:  # The rows before an error are learned, so their lines are due.
        records = monitor.commit()
        for sink in sinks:
            sink(records)
