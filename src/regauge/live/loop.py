"""The command's loop: a batch in, its lines out, and a save when one is due."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from regauge.io.lines import Row
from regauge.live.intake import Batch
from regauge.live.journal import Record, json_line, write_all
from regauge.live.monitor import Monitor

Sink = Callable[[list[Record]], None]


def lines_to(descriptor: int) -> Sink:
    return lambda records: write_all(descriptor, b"".join(map(json_line, records)))


class _Stop:
    """A signal ends the loop between two batches, so that no row is left half learned."""

    def __init__(self) -> None:
        self.wanted = False

    def __call__(self, *_: object) -> None:
        if self.wanted:  # The loop is stuck, on a pipe that nobody reads or in a long fit.
            raise KeyboardInterrupt
        self.wanted = True
        if hasattr(signal, "SIGALRM"):
            signal.alarm(_GRACE)


_GRACE = 5  # seconds


@contextmanager
def _stop_on_signals() -> Iterator[_Stop]:
    stop, names = _Stop(), ("SIGINT", "SIGTERM", "SIGHUP", "SIGALRM")
    main = threading.current_thread() is threading.main_thread()
    numbers = [getattr(signal, name) for name in names if main and hasattr(signal, name)]
    # nohup asks for SIGHUP to be ignored.
    before = {
        number: signal.signal(number, stop)
        for number in numbers
        if signal.getsignal(number) != signal.SIG_IGN
    }
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def serve(monitor: Monitor, batches: Iterator[Batch], sinks: list[Sink]) -> None:
    """Run until the input ends, a signal comes or the reader of the lines has gone. Then close."""
    desk, keeper = monitor.desk, monitor.keeper
    with _stop_on_signals() as stop, monitor:
        try:
            with suppress(BrokenPipeError, KeyboardInterrupt):
                for batch in batches:
                    records: list[Record] = []
                    try:
                        for item in batch:
                            record = desk.take(item) if isinstance(item, Row) else desk.reject(item)
                            if record:
                                records.append(record)
                    finally:  # The rows before an error are learned, so their lines are due.
                        keeper.flush()
                        for sink in sinks:
                            sink(records)
                    if stop.wanted:
                        break
                    keeper.save_if_due()
        finally:
            if stop.wanted and hasattr(signal, "SIGALRM"):
                signal.alarm(0)
