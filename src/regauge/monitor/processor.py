"""What becomes of each row: it is learned, skipped as seen, reported as revised, or rejected."""

from collections import Counter
from datetime import datetime, timedelta

import numpy as np

from regauge._kernels.columns import Step
from regauge.arrays import Floats
from regauge.errors import InputError
from regauge.io.context import Damage
from regauge.io.dates.parser import Time
from regauge.io.returns import next_returns
from regauge.io.stream.row import Row
from regauge.limits import LARGEST_VALUE
from regauge.monitor import ALERT_KINDS, alerts
from regauge.monitor.columns import ColumnMatcher, by_label, widened
from regauge.monitor.output.records import Record, fault_record, learned_record, row_text
from regauge.monitor.persistence.saver import Saver
from regauge.monitor.seen_rows import digest_of, fault_key
from regauge.monitor.times import ORDINAL_UNIT, iso, ordinal_of
from regauge.rows import Labels

_LONGEST_GAP = timedelta(days=100) // ORDINAL_UNIT  # Quarterly rows must pass.
_CLOCK_SLACK = timedelta(days=2)  # for a feed in another time zone than this machine
_NO_PRICES = np.empty(0)


class RowProcessor:
    """Takes one run's rows into the state, and adds their records to the output file."""

    def __init__(self, saver: Saver, alarm_level: float) -> None:
        self._saver, self._alarm_level = saver, alarm_level
        state = saver.state
        self._tracker, self._seen, self._regime = state.tracker, state.seen, state.regime
        self._columns = ColumnMatcher()
        self.row_counts = Counter(learned=0, skipped=0, revised=0, rejected=0)
        self.alert_counts = Counter(dict.fromkeys(ALERT_KINDS, 0))
        self.last_step: Step | None = None
        self.start_input(by_position=False)

    def start_input(self, by_position: bool) -> None:
        """Begin a new file or table. If its rows have no dates, they are known `by_position`."""
        self._by_position = by_position
        self._move_on(None)

    def _move_on(self, previous: int | None) -> None:
        """End any stretch of old rows that the input was repeating."""
        self._previous = previous
        """The ordinal of the input's latest row."""
        self._revision_reported = False
        self._repeated_prices = _NO_PRICES
        """Each asset's latest price within the stretch."""

    def process(self, row: Row) -> Record | None:
        """The row's record, or None if there is nothing new to say about it."""
        seen = self._seen
        time = (0 if seen.last is None else seen.last + 1) if row.time is None else row.time
        dated, ordinal = not isinstance(time, int), ordinal_of(time)
        if seen.dated not in (None, dated):
            why = f"A row has {'a' if dated else 'no'} date, unlike those before it. Correct it."
            return self._reject_row(row, why)
        try:
            values, labels = self._columns.in_columns(row, self._tracker.engine)
        except InputError as error:
            return self._reject_row(row, str(error))
        if seen.resume_by is not None and ordinal > seen.resume_by:
            raise InputError(
                f"The input starts at {iso(time)}, but after the rewind the rows from "
                f"{seen.iso(seen.resume_by)} on are needed. Give a file that has them."
            )
        seen.resume_by = None
        if not seen.is_new(ordinal):
            return self._compare_old(row, time, values[: self._tracker.engine.width])
        if dated and self._is_far_ahead(ordinal):
            why = f"{iso(time)} lies far in the future. Correct the date."
            return self._reject_row(row, why, time)
        return self._learn(row, time, values, labels)

    def _is_far_ahead(self, ordinal: int) -> bool:
        """Once learned, a mistyped year would make every later row count as late."""
        last = self._seen.last
        leaps = last is not None and ordinal - last > _LONGEST_GAP
        return leaps and ordinal > ordinal_of(datetime.now() + _CLOCK_SLACK)

    def _learn(self, row: Row, time: Time, values: Floats, labels: Labels | None) -> Record | None:
        seen, tracker = self._seen, self._tracker
        found: list[alerts.Alert] = []
        returns, prices = values, seen.prices
        if seen.kind in ("prices", "levels"):
            last = widened(prices, len(values))
            returns, prices = next_returns(values, last, seen.kind)
            if seen.kind == "prices" and prices is not values:
                found += alerts.bad_prices(values, last, labels)
        engine = tracker.engine
        same_assets = len(row.values) == len(values) == engine.width
        given = by_label(returns, labels, engine.width) if labels and not same_assets else returns
        level = engine.core.fast_variance  # It would hide a change of regime from Y.

        self._saver.before_change()
        self._saver.row_unfinished = True
        try:
            alarmed = self._alarm_level > 0 and tracker.is_warm
            if alarmed and (p_value := tracker.p_value(given)) < self._alarm_level:
                found.append(alerts.surprise(p_value, engine, returns))
            self.last_step = step = tracker.update(given, time)
        except InputError as error:
            self._saver.row_unfinished = False  # An error leaves the tracker as it was.
            if not (np.abs(returns) > LARGEST_VALUE).any():
                raise
            return self._reject_row(row, str(error), time)

        if seen.kind in ("prices", "levels") and not seen.rows and step.status == "empty":
            step = step._replace(detail=f"first {seen.kind}; returns start with the next row")
        else:
            seen.idle = seen.idle + 1 if step.status in ("closed", "empty") else 0
        seen.add(time, values, prices)
        self._move_on(seen.last)

        found += alerts.breaches(step) + alerts.feed_faults(step, seen.idle)
        if direction := self._regime.update(step.y_posterior * level):
            found.append(alerts.regime_change(direction))
        return self._emit("learned", learned_record(step, time, found))

    def _compare_old(self, row: Row, time: Time, values: Floats) -> Record | None:
        """Deal with a row that is no later than the last one learned."""
        seen, ordinal = self._seen, ordinal_of(time)
        known = seen.digests.get(ordinal)
        backwards = self._previous is not None and ordinal < self._previous
        if known is None and (backwards or not seen.is_forgotten(ordinal)):
            why = (
                f"{iso(time)} comes after {seen.iso(seen.last)} was learned. To learn "
                f"it, put it in its place and run with --rewind {iso(time)}."
            )
            if seen.is_forgotten(ordinal):  # It may be the first of many that are sent again.
                self._previous = ordinal
            return self._reject_row(row, why, time)
        self._previous = ordinal
        compared = seen.as_learned(ordinal, values)
        differs = known is not None and known != digest_of(compared)
        if differs and self._by_position:
            raise InputError(
                f"The input has no dates, so its rows are known by their place, and row {time} is "
                f"not the one learned. Add dates, pipe the new rows in, or use --rewind {time}."
            )
        if seen.kind in ("prices", "levels"):
            self._adopt_prices(ordinal, values)
        if differs and self._note_fault(ordinal, compared.tobytes()):
            return self._report_revision(time)
        return self._skip()

    def _adopt_prices(self, ordinal: int, values: Floats) -> None:
        """Start the next return from the prices as now stated, or a split would read as a crash."""
        self._repeated_prices = _filled(values, self._repeated_prices)
        if ordinal == self._seen.last:
            self._seen.prices = _filled(self._repeated_prices, self._seen.prices)

    def _report_revision(self, time: Time) -> Record | None:
        if self._revision_reported:  # A split restates the whole history: one line is enough.
            self.row_counts["revised"] += 1
            return None
        self._revision_reported = True
        message = (
            f"{iso(time)} was learned with other values, which stand. To learn the new ones, "
            f"run with --rewind {iso(time)}."
        )
        return self._emit("revised", fault_record("revised", message, time))

    def _reject_row(self, row: Row, why: str, time: Time | None = None) -> Record | None:
        return self.reject(Damage(why, row_text(row.source)), time)

    def reject(self, damage: Damage, time: Time | None = None) -> Record | None:
        """Report a row that cannot be used and keep its text, unless an earlier run has."""
        place = self._previous if time is None else ordinal_of(time)
        catching_up = time is None and not self.row_counts["learned"]
        long_ago = catching_up and place is not None and self._seen.is_forgotten(place)
        if long_ago or not self._note_fault(place, damage.text.encode(errors="replace")):
            return self._skip()
        if self._saver.rejects:
            self._saver.rejects.add({"error": damage.message, "text": damage.text})
        return self._emit("rejected", fault_record("rejected", damage.message, time))

    def _note_fault(self, ordinal: int | None, content: bytes) -> bool:
        """Remember a fault, so that it is reported once. Return whether it is new."""
        if (key := fault_key(ordinal, content)) in self._seen.faults:
            return False
        self._saver.before_change()
        self._seen.add_fault(key)
        return True

    def _skip(self) -> Record | None:
        self.row_counts["skipped"] += 1
        return None

    def _emit(self, outcome: str, record: Record) -> Record:
        self.row_counts[outcome] += 1
        for alert in record["alerts"]:
            self.alert_counts[alert["kind"]] += 1
        if self._saver.output:
            self._saver.output.add(record)
        self._saver.row_unfinished = False
        return record


def _filled(prices: Floats, earlier: Floats) -> Floats:
    """With the earlier price wherever one is missing."""
    return np.where(np.isnan(prices), widened(earlier, len(prices)), prices)
