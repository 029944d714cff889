"""Opens the input of `regauge monitor`, and chooses between reading it whole and by the line."""

import os
from collections.abc import Iterator
from contextlib import suppress

from regauge.errors import InputError
from regauge.io.context import ReadContext
from regauge.io.options import ReadOptions
from regauge.io.reader import read_values
from regauge.io.series import AssetSeries
from regauge.io.source import is_plain_text
from regauge.io.stream.row import Row
from regauge.monitor.adjustment import adjusted_in_feed
from regauge.monitor.feeds import sources
from regauge.monitor.feeds.checks import Batch, check_input, known_assets
from regauge.monitor.feeds.line_feed import ROWS_A_BATCH, STARTS_JSON, LineFeed
from regauge.monitor.monitor import Monitor


def batches(
    monitor: Monitor, files: list[str], given: ReadOptions, follow: bool
) -> Iterator[Batch]:
    """Files are read whole, in any layout. Pipes, JSON Lines and followed files go by the line."""
    if "decimal" in given:  # Only a mark that is inherited is checked against the last prices.
        monitor.state.read_options.pop("decimal", None)
    inherited = monitor.state.read_options.copy()
    if "first" in given:
        inherited.pop("columns", None)
    options = inherited | given
    if monitor.kind == "levels":  # That decides what a percent sign means.
        options["kind"] = "levels"
    plain = [is_plain_text(file, options.get("file_format")) for file in files]
    regular = [file != "-" and os.path.isfile(file) for file in files]
    by_line = plain == [True] and options.get("layout") != "long"
    if follow and not by_line:
        raise InputError("--follow takes one file of CSV or JSON Lines, with a line for each time.")
    if by_line and (follow or not regular[0] or _is_json(files[0])):
        source = sources.followed if follow and regular[0] else sources.lines_of
        return LineFeed(monitor, files[0], options, regular[0], follow).batches(source(files[0]))
    copies = [
        sources.snapshot(file) if is_text and is_file else file
        for file, is_text, is_file in zip(files, plain, regular, strict=True)
    ]
    zones, days = monitor.state.zones, monitor.state.seen.are_days()
    series, contexts = read_values(copies, options, known_assets(monitor), zones, days)
    return _table_batches(monitor, series, contexts)


def changed_at(files: list[str]) -> float | None:
    """The Unix time of the latest write to the input, if all of it is files."""
    with suppress(OSError):
        if all(file != "-" and os.path.isfile(file) for file in files):
            return max(map(os.path.getmtime, files))
    return None


def _is_json(file: str) -> bool:
    with sources.opened(file) as stream:
        return STARTS_JSON.match(stream.read(4096)) is not None


def _table_batches(
    monitor: Monitor, series: AssetSeries, contexts: list[ReadContext]
) -> Iterator[Batch]:
    if len(series.times):
        series, to_keep = adjusted_in_feed(monitor.state, series, contexts[-1])
        labels = check_input(monitor, series, contexts)
        if to_keep and monitor.state.seen.kind == "prices":
            monitor.processor.keep_unadjusted(*to_keep)
        monitor.processor.start_input(
            by_position=series.times.dtype.kind != "M" and not series.time_name
        )
        for start in range(0, len(series.times), ROWS_A_BATCH):
            part = slice(start, start + ROWS_A_BATCH)
            rows = zip(series.times[part].tolist(), series.values[:, part].T.copy(), strict=True)
            yield [Row(time, values, labels, (time, values)) for time, values in rows]
    monitor.processor.start_input(by_position=False)
    yield [damage for context in contexts for _, damage in sorted(context.damaged.items())]
