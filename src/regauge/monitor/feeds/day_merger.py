"""`one_row_a_day` for lines: closes at different hours, or a live quote, join their day's row."""

from collections.abc import Hashable
from dataclasses import replace
from datetime import datetime
from itertools import pairwise, repeat
from operator import is_, mod

import numpy as np

from regauge.io.context import ReadContext
from regauge.io.dates.rhythm import DAY, RECENT
from regauge.io.days import one_row_a_day
from regauge.io.series import AssetSeries
from regauge.io.stream.row import Row
from regauge.io.zones import is_midnight
from regauge.monitor.feeds.checks import Batch
from regauge.monitor.persistence.state import MonitorState
from regauge.notices import logger


class DayMerger:
    """Judges the rows that arrive together as a file's would be judged.

    In a feed of days, a day's rows wait until each asset has a value, the next day has begun, or
    the input ends.
    """

    def __init__(self, state: MonitorState) -> None:
        self._state, self._waiting, self._said = state, Batch(), set[str]()

    def __call__(self, batch: Batch, context: ReadContext, is_last: bool) -> Batch:
        seen = self._state.seen
        hours = map(mod, seen.latest(RECENT), repeat(DAY))
        if not self._waiting and seen.rows > 1 and all(hours):
            return batch
        items = self._waiting + batch
        rows = [item for item in items if isinstance(item, Row)]
        times = [row.time for row in rows if isinstance(row.time, datetime)]
        if len(times) < len(rows) or all(map(is_midnight, times)):
            return items
        if not (batch or is_last):
            return []
        trial = replace(context, notices=[], rows_are_days=seen.are_days())
        # A wrong stamp or a repeat begins a new stretch, and leaves the others to be merged.
        cuts = [
            at
            for at, (a, b) in enumerate(pairwise(times), start=1)
            if b < a or (b == a and rows[at].labels == rows[at - 1].labels)
        ]
        merged, self._waiting = Batch(), Batch()
        for start, stop in pairwise([0, *cuts, len(rows)]):
            merged += self._merged(rows[start:stop], trial, is_last or stop < len(rows))
        for notice in set(trial.notices) - self._said:
            logger.warning("%s", notice)
            self._said.add(notice)
        if len(merged) == len(rows) and all(map(is_, merged, rows, strict=True)):
            return items
        return merged + [item for item in items if not isinstance(item, Row)]

    def _merged(self, rows: list[Row], context: ReadContext, is_whole: bool) -> list[Row]:
        known = self._state.tracker.engine.labels or ()
        series, labels = _as_series(rows)
        days = one_row_a_day(series, context)
        dates, stop = series.times.astype("M8[D]"), len(rows)
        if not is_whole and (context.rows_are_days or days is not series):
            start = int(dates.searchsorted(dates[-1]))
            counts = np.count_nonzero(~np.isnan(series.values[:, start:]), axis=1)
            is_open = counts.min() == 0 or not set(known) <= set(labels)
            if is_open and counts.max() < 2 and series.times[-1] != dates[-1]:
                self._waiting, stop = [*self._waiting, *rows[start:]], start
        if days is series:
            # On a holiday of the other markets, a close is alone on its day.
            is_partial = np.isnan(series.values).any(axis=0).all() or len(labels) < len(known)
            if not (context.rows_are_days and is_partial and len(set(dates)) == len(dates)):
                return rows[:stop]
            days = replace(series, times=dates.astype(series.times.dtype))
        if stop < len(rows):
            before = days.times < dates[-1]
            days = replace(days, values=days.values[:, before], times=days.times[before])
        pairs = zip(days.times.tolist(), days.values.T.copy(), strict=True)
        return [
            Row(time, values, rows[0].labels and labels, (time, values)) for time, values in pairs
        ]


def _as_series(rows: list[Row]) -> tuple[AssetSeries, tuple[Hashable, ...]]:
    names = [row.labels or tuple(range(len(row.values))) for row in rows]
    labels = tuple(dict.fromkeys(label for each in dict.fromkeys(names) for label in each))
    place = {label: at for at, label in enumerate(labels)}
    values = np.full((len(labels), len(rows)), np.nan)
    for at, (row, own) in enumerate(zip(rows, names, strict=True)):
        values[[place[label] for label in own], at] = row.values
    times = np.array([row.time for row in rows], "M8[us]")
    return AssetSeries(values, list(map(str, labels)), times, None), labels
