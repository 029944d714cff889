"""Follow a feed: one JSON line out for each row in, with alerts, resuming from a state file."""

import gc
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from regauge.cli._input import add_input_arguments
from regauge.cli._positions import (
    BOOK,
    add_positions_arguments,
    other_portfolios,
    positions_options,
)
from regauge.cli._settings import add_settings, settings_of
from regauge.errors import InputError
from regauge.monitor import ALERT_KINDS
from regauge.notices import logger

if TYPE_CHECKING:
    from regauge.monitor.monitor import Monitor

_ALERTED = 3


def configure(parser: ArgumentParser) -> None:
    parser.set_defaults(live=True)
    add = parser.add_argument
    add("--state", required=True, metavar="FILE", help="resume from this file, and save to it")
    add("--follow", action="store_true", help="keep reading FILE as it grows or is rotated")
    add("--output", metavar="FILE", help="append the lines here, each exactly once")
    add("--rejects", metavar="FILE", help="keep malformed rows here (default: STATE.rejects)")
    add("--rewind", metavar="DATE", help="go back to before this row, and learn the input anew")
    add("--after", metavar="DATE", help="the last row in a state that Tracker.save wrote")
    add(
        "--alarm-level",
        type=float,
        default=0.01,
        metavar="P",
        help="a row with a lower p-value is a surprise (default: 0.01)",
    )
    add(
        "--alert-exit",
        nargs="*",
        choices=ALERT_KINDS,
        metavar="KIND",
        help=f"exit with {_ALERTED} after an alert: any, or one of {', '.join(ALERT_KINDS)}",
    )
    add(
        "--save-every",
        type=float,
        metavar="SECONDS",
        help="the least pause between saves (default: 1 to 30, by their cost)",
    )
    add(
        "--stale-after",
        type=float,
        metavar="SECONDS",
        help="alert after so long without a new row; inf for never (default: by the feed's pace)",
    )
    add("--metrics-port", type=int, metavar="PORT", help="serve Prometheus metrics")
    add(
        "--metrics-address",
        default="127.0.0.1",
        metavar="HOST",
        help="bind them to this address (default: 127.0.0.1)",
    )
    add("--json", action="store_true", help="print the lines, also on a terminal or with --output")
    add_settings(
        parser, "They make a new state. Later runs need not repeat them, and cannot change them."
    )
    add_positions_arguments(parser)
    add_input_arguments(parser, required=False)


@contextmanager
def _exempt_from_gc() -> Iterator[None]:
    """Hide what the block loads from the garbage collector, whose passes would stall the feed."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def run(args: Namespace) -> int:
    with _exempt_from_gc():
        from regauge.adapter.tracking import compiled_loop
        from regauge.io.options import options_among
        from regauge.monitor.feeds.inputs import batches, changed_at
        from regauge.monitor.feeds.positions_file import PositionsFile
        from regauge.monitor.loop import printer_to, serve
        from regauge.monitor.monitor import Monitor
        from regauge.monitor.persistence.saver import check_distinct

        # Now, and not while the first row waits.
        compiled_loop(bool(args.adaptive or args.portfolios or args.positions))

    files = _files(args)
    written = {"state": args.state, "output": args.output, "rejects": args.rejects}
    for file in files:
        check_distinct(input=None if file == "-" else file, positions=args.positions, **written)
    if args.positions is not None:
        other_portfolios(args)
    names = (
        "kind",
        "output",
        "rejects",
        "rewind",
        "after",
        "alarm_level",
        "save_every",
        "stale_after",
    )
    options = {name: getattr(args, name) for name in names}
    with ExitStack() as stack:
        monitor = stack.enter_context(Monitor(args.state, **options, **settings_of(args)))
        book = None
        if args.positions is not None:
            book = PositionsFile(monitor, BOOK, args.positions, positions_options(args))
        if args.metrics_port is not None:
            from regauge.monitor.metrics import served

            stack.enter_context(served(monitor, args.metrics_port, args.metrics_address))
        if "-" in files and sys.stdin.isatty():
            logger.info("Reading rows from the keyboard. To read a file, name it.")
        feed, sinks = batches(monitor, files, options_among(vars(args)), args.follow), []
        if sys.stdout.isatty() and not args.json:
            from regauge.monitor.view import live_view

            sinks.append(stack.enter_context(live_view(monitor, args.state)))
        elif args.json or args.output is None:
            monitor.saver.printer = printer_to(sys.stdout)
        serve(monitor, feed, sinks, lambda: changed_at(files), args.follow or "-" in files, book)
    _log_totals(monitor, args.state)
    wanted = () if args.alert_exit is None else args.alert_exit or ALERT_KINDS
    return _ALERTED if any(monitor.counts[kind] for kind in wanted) else 0


def _files(args: Namespace) -> list[str]:
    """Without a file, it is standard input, unless a flag for several names has taken the file."""
    for flag in () if args.files else ("columns", "missing"):
        for name in (getattr(args, flag) or ())[1:]:
            if os.path.splitext(name)[1] and os.path.isfile(name):
                raise InputError(f"--{flag} took {name} for a name. Put the file before the flags.")
    return args.files or ["-"]


def _log_totals(monitor: Monitor, state_file: str) -> None:
    rows, alerts = monitor.reporter.row_counts, monitor.reporter.alert_counts
    outcomes = [f"{n:,} {word}" for word, n in rows.items() if n or word == "learned"]
    seen = monitor.state.seen
    end = "" if seen.last is None else f" {state_file} ends at {seen.iso(seen.last)}."
    logger.info("Rows: %s. Alerts: %d.%s", ", ".join(outcomes), alerts.total(), end)
    if seen.stale:
        logger.warning("The feed is stale. Check its source.")
    if rows["rejected"] and monitor.saver.rejects:
        logger.warning("The rejected rows are kept in %s.", monitor.saver.rejects.file)
