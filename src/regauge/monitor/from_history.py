"""A monitor's state made from a whole history, for `regauge replay --save-state`."""

import re

from regauge.io import Reading
from regauge.io.options import ReadOptions
from regauge.io.stream.row import Row
from regauge.monitor.monitor import Monitor
from regauge.monitor.persistence.state import MonitorState, latest_rows
from regauge.monitor.recent import IN_DOUBT
from regauge.monitor.times import with_following
from regauge.settings import Settings


def state_after(reading: Reading, options: ReadOptions, settings: Settings) -> MonitorState:
    """What a monitor that had been running all along would remember of a history."""
    frame = reading.returns if reading.prices is None else reading.prices
    monitor = Monitor(kind=reading.kind, alarm_level=0, **vars(settings))
    state, labels = monitor.state, tuple(frame.columns)
    state.seen.kind, state.field = reading.kind, reading.guessed_field
    state.keep_options(reading.settled | options, list(labels))
    times = frame.index.to_numpy().tolist()
    ahead = with_following(times, IN_DOUBT)
    for time, following, values in zip(times, ahead, frame.to_numpy(), strict=True):
        monitor.processor.process(Row(time, values.copy(), labels), following)
        monitor.reporter.take_records()
    if reading.unadjusted and reading.kind == "prices" and state.seen.dated:
        state.unadjusted = latest_rows(reading.unadjusted)
    state.zones.days = state.seen.are_days()
    if any(re.search("UTC|Unix", each.what) for each in reading.assumptions):  # Its times are UTC.
        state.zones.first_offset = 0
    return state
