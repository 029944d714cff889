"""The command's loop: a batch in, its lines out, and a save when one is due."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from regauge.io.stream.row import Row
from regauge.monitor.feeds.checks import Batch
from regauge.monitor.monitor import Monitor
from regauge.monitor.output.record_file import write_all
from regauge.monitor.output.records import Record
from regauge.strict_json import json_line

type Sink = Callable[[list[Record]], None]
"""Shows records to the user: as lines on stdout, or in the live view."""

_GRACE = 5  # seconds after a signal, until a loop that has not stopped is interrupted
_alarm = getattr(signal, "alarm", int)  # Windows has none.


def lines_to(descriptor: int) -> Sink:
    return lambda records: write_all(descriptor, b"".join(map(json_line, records)))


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
    stop, names = _Stop(), ("SIGINT", "SIGTERM", "SIGHUP", "SIGALRM")
    main = threading.current_thread() is threading.main_thread()
    numbers = [getattr(signal, name) for name in names if main and hasattr(signal, name)]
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


def serve(monitor: Monitor, batches: Iterator[Batch], sinks: list[Sink]) -> None:
    """Run until the input ends, a signal comes or the reader of the lines has gone. Then close."""
    with _stop_on_signals() as stop, monitor, suppress(BrokenPipeError, KeyboardInterrupt):
        try:
            for batch in batches:
                _process(monitor, batch, sinks)
                if stop.wanted:
                    break
                monitor.saver.save_if_due()
        finally:
            stop.ending = True


def _process(monitor: Monitor, batch: Batch, sinks: list[Sink]) -> None:
    processor, records = monitor.processor, []
    try:
        for item in batch:
            if (
                record := processor.process(item)
                if isinstance(item, Row)
                else processor.reject(item)
            ):
                records.append(record)
    finally:  # The rows before an error are learned, so their lines are due.
        monitor.saver.flush()
        try:
            for sink in sinks:
                sink(records)
        except OSError as error:
            # On a full disk the lines are still wanted, so the next run has to make them again.
            monitor.saver.row_unfinished |= not isinstance(error, BrokenPipeError)
            raise
