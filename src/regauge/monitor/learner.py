"""The changes to a monitor's model: a row, a book, or the prices that a return starts from."""

from typing import Any

import numpy as np

from regauge._kernels.columns import Step
from regauge.arrays import Floats
from regauge.errors import InputError
from regauge.io.series import AssetSeries
from regauge.limits import LARGEST_VALUE
from regauge.monitor import alerts
from regauge.monitor.adjustment import prices_before_line
from regauge.monitor.columns import PlacedRow, widened
from regauge.monitor.output.records import learned_record, positions_record
from regauge.monitor.persistence import changes
from regauge.monitor.reporter import Reporter


class Learner:
    """Makes each change whole or not at all, and reports it with its entries for the journal."""

    def __init__(self, reporter: Reporter, alarm_level: float) -> None:
        self._reporter, self._saver, self._state = reporter, reporter.saver, reporter.state
        self._alarm_level = alarm_level
        self.last_step: Step | None = None
        self.ahead: dict[str, float] = {}
        """The books' risk over the row to come, as the latest record has it."""

    def learn(self, row: PlacedRow, follows_last: bool) -> bool:
        """False if the tracker refuses the row. `follows_last` is as the input has shown it."""
        state, saver, seen = self._state, self._saver, self._state.seen
        if row.given.companions and seen.kind == "prices" and row.dated:
            self._undo_split(row, row.given.companions)
        if row.given.is_unended:
            self._reporter.note(unended=row.ordinal)
        tracker, values = state.tracker, row.values
        lesson = state.lesson(
            row.ordinal, row.time, values, row.labels, row.is_by_label(tracker.engine)
        )
        found: list[alerts.Alert] = []
        if seen.kind == "prices" and lesson.prices is not values:
            found += alerts.bad_prices(values, widened(seen.prices, len(values)), row.labels)
        if saver.lacks_journal and not follows_last:
            found.append(alerts.lost_journal())
        entries = changes.of_lesson(lesson) if saver.has_journal else []

        saver.before_change()
        saver.row_unfinished = True
        outliers = None
        try:
            if self._alarm_level > 0 and tracker.is_warm:
                engine, seconds = tracker.engine, lesson.seconds
                if tracker.p_value(state.for_tracker(lesson), seconds) < self._alarm_level:
                    outliers = alerts.outliers(engine, lesson.returns, seconds)
            step, direction = state.learn(lesson)
        except InputError as error:
            saver.row_unfinished = False
            if not (np.abs(lesson.returns) > LARGEST_VALUE).any():
                raise
            self._reporter.reject_row(row.given, str(error), row.time)
            return False
        self.last_step, self.ahead, saver.lacks_journal = step, state.next_risk(), False
        if outliers is not None:
            found.append(alerts.surprise(step, outliers))
        found += alerts.breaches(step, tracker.settings) + alerts.feed_faults(step, seen.idle)
        if direction:
            found.append(alerts.regime_change(direction))
        self._reporter.emit("learned", learned_record(step, row.time, self.ahead, found), *entries)
        return True

    def _undo_split(self, row: PlacedRow, companions: dict[str, Floats]) -> None:
        """Keep a line for the next ones, and put the last prices on its scale."""
        cells = [each.tolist() for each in (row.given.values, *companions.values())]
        self._reporter.note(unadjusted=[row.ordinal, row.given.labels, list(companions), cells])
        if (prices := prices_before_line(self._state)) is not None:
            self.restate(prices)

    def restate(self, prices: Floats) -> None:
        """Start the next return from these prices."""
        if not np.array_equal(prices, self._state.seen.prices, equal_nan=True):
            self._saver.before_change()
            self._state.restate(prices)
            self._saver.log(changes.of_prices(prices))

    def keep_unadjusted(self, rows: AssetSeries, prices: Floats) -> None:
        """Keep a file's latest rows for the next file, and start the next return from `prices`."""
        with self._saver.saving():
            self._state.unadjusted = rows
            if not np.array_equal(prices, self._state.seen.prices, equal_nan=True):
                self._state.restate(prices)

    def report_books(self, found: list[alerts.Alert], *change: Any) -> None:
        """Make any `change`, which is a book's name and positions, and tell of the next risk."""
        entries = [changes.of_book(*change)] if change and self._saver.has_journal else []
        self._saver.before_change()
        self._saver.row_unfinished = True
        if change:
            self._state.hold(*change)
        self.ahead = self._state.next_risk()
        self._reporter.emit(None, positions_record(self.ahead, found), *entries)
