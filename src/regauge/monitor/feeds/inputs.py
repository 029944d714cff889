"""Opens the input of `regauge monitor`, and chooses between reading it whole and by the line."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import batched

import numpy as np

from regauge.arrays import Floats
from regauge.errors import InputError
from regauge.io.context import ReadContext
from regauge.io.dates.parser import Time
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
from regauge.rows import Labels

_Repeats = defaultdict[int, list[tuple[Time, Floats]]]
"""By the place of the row that they follow."""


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
    if monitor.kind:  # That decides among the fields, and what a percent sign means.
        options["kind"] = monitor.kind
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
    series, contexts = read_values(
        copies, options, known_assets(monitor), zones, days, monitor.state.seen.last_few()
    )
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
        raw, (series, to_keep) = series, adjusted_in_feed(monitor.state, series, contexts[-1])
        labels = check_input(monitor, series, contexts)
        if to_keep and monitor.state.seen.kind == "prices":
            monitor.learner.keep_unadjusted(*to_keep)
        monitor.processor.start_input(
            by_position=series.times.dtype.kind != "M" and not series.time_name
        )
        repeats = _take_repeats(contexts, raw, series)
        is_unended = any(context.is_unended for context in contexts)
        yield from map(
            list, batched(_rows(series, labels, repeats, is_unended), ROWS_A_BATCH, strict=False)
        )
    monitor.processor.start_input(by_position=False)
    yield [damage for context in contexts for _, damage in sorted(context.damaged.items())]


def _rows(
    series: AssetSeries, labels: Labels | None, repeats: _Repeats, is_unended: bool
) -> Iterator[Row]:
    last = len(series.times) - 1
    for at, (time, cells) in enumerate(zip(series.times.tolist(), series.values.T, strict=True)):
        values = cells.copy()
        yield Row(time, values, labels, (time, values), None, is_unended and at == last)
        for repeat in repeats.get(at, ()):
            yield Row(*repeat, labels, repeat)


def _take_repeats(contexts: list[ReadContext], raw: AssetSeries, series: AssetSeries) -> _Repeats:
    """The lines that repeat a stamp, as the rows that a pipe would bring. They are no damage.

    `series` is `raw` after any adjustment, and the repeats get its scale.
    """
    repeats, places = _Repeats(list), {time: at for at, time in enumerate(series.times.tolist())}
    for context in contexts:
        for line, (_, _, stray, follows) in list(context.damaged.items()):
            if stray and stray[0] in places and follows in places:
                del context.damaged[line]
                time, cells, labels = stray
                before, after = raw.values[:, places[time]], series.values[:, places[time]]
                given = dict(zip(labels, cells.tolist(), strict=True))
                values = np.array(list(map(given.get, series.labels, before, strict=True)))
                is_scaled = np.abs(after - before) > 0
                values[is_scaled] *= after[is_scaled] / before[is_scaled]
                repeats[places[follows]].append((time, values))
    return repeats
