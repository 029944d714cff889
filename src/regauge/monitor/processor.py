"""What becomes of each row: it is learned, skipped as seen, reported as revised, or rejected."""

from bisect import bisect_left, bisect_right
from collections import Counter, deque
from collections.abc import Sequence
from contextlib import suppress
from itertools import compress, takewhile
from operator import eq
from typing import Any

import numpy as np

from regauge._kernels.columns import Step
from regauge.arrays import Floats
from regauge.errors import InputError
from regauge.io.context import Damage
from regauge.io.dates.parser import Time
from regauge.io.dates.rhythm import DAY, why_stray
from regauge.io.series import AssetSeries
from regauge.io.stream.row import Row
from regauge.limits import LARGEST_VALUE
from regauge.monitor import ALERT_KINDS, alerts, stamps
from regauge.monitor.adjustment import prices_before_line
from regauge.monitor.columns import ColumnMatcher, widened
from regauge.monitor.newcomers import PastRows
from regauge.monitor.output.records import (
    Record,
    fault_record,
    learned_record,
    positions_record,
    row_text,
)
from regauge.monitor.persistence import changes
from regauge.monitor.persistence.saver import Saver
from regauge.monitor.recent import IN_DOUBT, Arrival, RecentRows
from regauge.monitor.seen_rows import SeenRows, digest_of, fault_key
from regauge.monitor.times import iso, ordinal_of, time_of
from regauge.notices import logger
from regauge.online.journal import Entry
from regauge.rows import Labels, listing

_NO_PRICES = np.empty(0)


class RowProcessor:
    """Takes one run's rows into the state, and hands the changes and records to the saver."""

    def __init__(self, saver: Saver, alarm_level: float) -> None:
        self._saver, self._state, self._alarm_level = saver, saver.state, alarm_level
        self._columns = ColumnMatcher()
        self.row_counts = Counter(learned=0, skipped=0, revised=0, rejected=0)
        self.alert_counts = Counter(dict.fromkeys(ALERT_KINDS, 0))
        self.last_step: Step | None = None
        self.ahead: dict[str, float] = {}
        """The books' risk over the row to come, as the latest record has it."""
        self.earlier: list[Record] = []
        """The records of the rows that the latest one has shown to be wrong, or right after all."""
        self.is_before_first = False
        """Whether the latest row was skipped as history from before the first that was learned."""
        self._early = deque[tuple[Row, Time]](maxlen=IN_DOUBT)
        """The latest rows in succession that were skipped so."""
        self._past, self._ordinals = PastRows(), list[int]()
        self.start_input(by_position=False)

    @property
    def _seen(self) -> SeenRows:
        return self._state.seen

    def start_input(self, by_position: bool) -> None:
        """Begin a new file or table. If its rows have no dates, they are known `by_position`."""
        self._by_position = by_position
        self._move_on(None)

    def _move_on(self, previous: int | None) -> None:
        """End any stretch of old rows that the input was repeating."""
        self._previous = previous
        """The ordinal of the input's latest row."""
        self._revision_reported = self._is_revised = False
        self._repeated_prices = _NO_PRICES
        """Each asset's latest price within the stretch."""

    def process(self, row: Row, following: Sequence[int] = ()) -> Record | None:
        """The row's record, or None if there is nothing new to say about it.

        `following` are the ordinals of the next rows, as far as they are known already.
        """
        self._state.age()
        seen, self.earlier = self._seen, []
        time = (0 if seen.last is None else seen.last + 1) if row.time is None else row.time
        dated, ordinal = not isinstance(time, int), ordinal_of(time)
        if seen.dated not in (None, dated):
            why = f"A row has {'a' if dated else 'no'} date, unlike those before it. Correct it."
            return self._reject_row(row, why)
        try:
            values, labels = self._columns.in_columns(row, self._state.tracker.engine)
        except InputError as error:
            return self._reject_row(row, str(error))
        if self._state.zones.wall_until and not seen.is_new(ordinal):
            ordinal = stamps.as_format_1_knew(ordinal, digest_of(values), seen)
            time = time_of(ordinal, dated)
        if dated and (day := stamps.day_restamped(ordinal, values, seen)) is not None:
            ordinal, time = day, time_of(day, dated)
        was_before_first, self.is_before_first = self.is_before_first, False
        if not was_before_first:
            self._early.clear()
        elif seen.is_new(ordinal) and not self._past:
            self._reject_early(time)
        if self._revise_past(ordinal, values):
            return self.process(row, following)
        if self._is_known_stray(ordinal, following, values):
            return self._skip()
        if seen.resume_by is not None and ordinal > seen.resume_by:
            raise InputError(
                f"The input starts at {iso(time)}, but after the rewind the rows from "
                f"{seen.iso(seen.resume_by)} on are needed. Give a file that has them."
            )
        seen.resume_by = None
        recent, is_new = self._state.recent, seen.is_new(ordinal)
        is_counted = row.time is None or self._by_position
        if is_new and (is_counted or stamps.is_plain(ordinal, following, recent, seen, dated)):
            return self._learn(row, time, values, labels)
        if is_new or (not is_counted and self._is_rival(ordinal, values)):
            return self._weigh(row, time, values, labels, following)
        return self._compare_old(row, time, values, labels)

    def _is_rival(self, ordinal: int, values: Floats) -> bool:
        """Rows amid a revised history, or that bring the history of a new asset, are not."""
        state, seen = self._state, self._seen
        if self._is_revised or (
            seen.is_forgotten(ordinal) and len(values) > state.tracker.engine.width
        ):
            return False
        return stamps.is_rival(ordinal, digest_of(values), state.recent, seen)

    def _weigh(
        self, row: Row, time: Time, values: Floats, labels: Labels | None, following: Sequence[int]
    ) -> Record | None:
        """Take a row whose stamp is in doubt, and make the learned rows those that are believed."""
        state, ordinal, dated = self._state, ordinal_of(time), not isinstance(time, int)
        if (right := stamps.before_long_run(ordinal, state.recent, self._seen)) is not None:
            self._forget_after(right)
        rows, learned = list(state.recent.rows), state.recent.learned()
        places = stamps.believed(ordinal, following, state.recent, self._seen, dated)
        kept = len(list(takewhile(bool, map(eq, learned, places, strict=False))))
        if wrong := learned[kept:]:
            others = [rows[at].ordinal for at in places[kept:] if at < len(rows)]
            self._unlearn(wrong, [*others, ordinal][0])
        for at in places[kept:]:
            own = row if at == len(rows) else _as_row(rows[at], dated)
            cells = self._columns.in_columns(own, state.tracker.engine)
            record = self._learn(own, time if own.time is None else own.time, *cells)
            if own is row:
                return record
            self.earlier += filter(None, [record])
        return self._hold(row, time, values, labels, following)

    def _hold(
        self, row: Row, time: Time, values: Floats, labels: Labels | None, following: Sequence[int]
    ) -> Record | None:
        """Keep a row that is not believed, and report it."""
        seen, ordinal = self._seen, ordinal_of(time)
        is_repeat = seen.strays.get(ordinal) == digest_of(values)
        if not (is_repeat and ordinal in self._state.recent.held):
            self.note(held=[ordinal, values.tolist(), labels, self._is_by_label(row, values)])
        if is_repeat:
            return self._skip()
        if ordinal in seen.digests:
            record, self._is_revised = self._compare_old(row, time, values, labels), False
            return record
        if not seen.is_new(ordinal):
            return self._reject_late(row, time)
        if earlier := [each for each in following if each < ordinal and seen.is_new(each)]:
            why = why_stray(iso(time), iso(time_of(earlier[0], not isinstance(time, int))))
        else:
            why = f"{iso(time)} lies far in the future. Correct the date."
        return self._reject_row(row, why, time)

    def _unlearn(self, places: list[int], right: int) -> None:
        state, seen = self._state, self._seen
        self._saver.before_change()
        # Before the save, so that no crash leaves a line standing whose row is gone.
        for at in reversed(places):
            row = state.recent.rows[at]
            time, other = time_of(row.ordinal, seen.dated), seen.iso(right)
            why = (
                why_stray(iso(time), other)
                if right < row.ordinal
                else f"{iso(time)} is out of line with {other} and the rows after it."
            )
            why += " The row is unlearned, and its line no longer holds."
            text = row_text((iso(time), row.values))
            self.earlier.append(self._report_rejected(Damage(why, text), time))
        with self._saver.saving():
            state.unlearn(places)
        self._move_on(None)
        self.row_counts["learned"] -= min(self.row_counts["learned"], len(places))

    def _forget_after(self, right: int) -> None:
        first, last = (
            self._seen.iso(each) for each in (self._seen.successor(right), self._seen.last)
        )
        why = (
            f"The dates from {first} to {last} were wrong, as the rows since then show. These are "
            "learned now. The wrongly dated rows are too many to unlearn, so their values stay."
        )
        self._saver.before_change()
        self.earlier.append(self._report_rejected(Damage(why, f"{first} to {last}"), None))
        with self._saver.saving():
            self._state.forget_after(right)

    def _revise_past(self, ordinal: int, values: Floats) -> bool:
        """Change what the row at hand shows about the earlier ones. Return whether it did.

        These changes are rare, so each is saved at once and needs no entry in the journal.
        """
        state, seen, last = self._state, self._seen, self._seen.last
        if last is None:
            return False
        if not last % DAY:
            moved = stamps.true_last(ordinal, digest_of(values), seen, state.zones)
            if moved is not None:
                with self._saver.saving():
                    seen.move_last(moved)
                    state.zones.lone, state.recent = None, RecentRows()
                self._move_on(None)
                return True
        if self._past and ordinal > last:
            self._start_newcomers()
            return True
        return False

    def _start_newcomers(self) -> None:
        """Start the assets that the old rows have brought along from that history."""
        state, seen, past = self._state, self._seen, self._past
        known, self._past = state.tracker.engine.labels or (), PastRows()
        returns, prices = past.returns(known, seen.kind)
        brought = {at: label for at, label in enumerate(returns) if label in past.assets}
        with self._saver.saving():
            started = state.tracker.add_assets(returns)
            seen.backfilled += tuple(brought)
            if seen.kind in ("prices", "levels"):
                seen.prices = np.append(widened(seen.prices, len(known)), prices[len(known) :])
            seen.joined += [(seen.last or 0) + 1] * (len(prices) - len(seen.joined))
            state.recent = RecentRows()
        if started:
            logger.info("Started %s from the history in the input.", listing(started))
        if unused := [label for label in brought.values() if label not in started]:
            logger.warning(
                "The history of %s is not used: it is too short or too old, the warm-up is not "
                "over, or the model has the asset already. To learn it, replay the whole file: "
                "regauge replay FILE --save-state STATE.",
                listing(unused),
            )

    def _is_known_stray(self, ordinal: int, following: Sequence[int], values: Floats) -> bool:
        """Whether a row that was rejected for its stamp is sent again among the old rows."""
        seen = self._seen
        if (digest := seen.strays.get(ordinal)) is None or digest == seen.digests.get(ordinal):
            return False
        is_next = seen.is_new(ordinal) and self._previous in (None, seen.last)
        is_next &= not stamps.awaits_third(ordinal, self._state.recent, seen)
        goes_back = min(following, default=ordinal) < ordinal
        return (goes_back or not is_next) and digest == digest_of(values)

    def _is_by_label(self, row: Row, values: Floats) -> bool:
        engine = self._state.tracker.engine
        is_whole = len(row.values) == len(values) == engine.width
        return bool(row.labels or engine.labels) and not is_whole

    def _learn(self, row: Row, time: Time, values: Floats, labels: Labels | None) -> Record | None:
        state, seen, tracker = self._state, self._seen, self._state.tracker
        if row.companions and seen.kind == "prices" and not isinstance(time, int):
            self._undo_split(row, row.companions, ordinal_of(time))
        lesson = state.lesson(time, values, labels, self._is_by_label(row, values))
        found: list[alerts.Alert] = []
        engine, returns = tracker.engine, lesson.returns
        if seen.kind == "prices" and lesson.prices is not values:
            found += alerts.bad_prices(values, widened(seen.prices, len(values)), labels)
        if self._saver.lacks_journal and (seen.last is None or self._previous != seen.last):
            found.append(alerts.lost_journal())
        entries = changes.of_lesson(lesson) if self._saver.has_journal else []

        self._saver.before_change()
        self._saver.row_unfinished = True
        outliers = None
        try:
            if self._alarm_level > 0 and tracker.is_warm:
                cells, seconds = state.for_tracker(lesson), lesson.seconds
                if tracker.p_value(cells, seconds) < self._alarm_level:
                    outliers = alerts.outliers(engine, returns, seconds)
            step, direction = state.learn(lesson)
        except InputError as error:
            self._saver.row_unfinished = False
            if not (np.abs(returns) > LARGEST_VALUE).any():
                raise
            return self._reject_row(row, str(error), time)
        self.last_step, self.ahead, self._saver.lacks_journal = step, state.next_risk(), False
        self._move_on(seen.last)
        if outliers is not None:
            found.append(alerts.surprise(step, outliers))
        found += alerts.breaches(step, tracker.settings) + alerts.feed_faults(step, seen.idle)
        if direction:
            found.append(alerts.regime_change(direction))
        return self._emit("learned", learned_record(step, time, self.ahead, found), *entries)

    def _undo_split(self, row: Row, companions: dict[str, Floats], ordinal: int) -> None:
        """Keep a line for the next ones, and put the last prices on its scale."""
        cells = [each.tolist() for each in (row.values, *companions.values())]
        self.note(unadjusted=[ordinal, row.labels, list(companions), cells])
        if (prices := prices_before_line(self._state)) is not None:
            self._restate(prices)

    def _restate(self, prices: Floats) -> None:
        if not np.array_equal(prices, self._seen.prices, equal_nan=True):
            self._saver.before_change()
            self._state.restate(prices)
            self._saver.log(changes.of_prices(prices))

    def _compare_old(
        self, row: Row, time: Time, given: Floats, labels: Labels | None
    ) -> Record | None:
        """Deal with a row that is no later than the last one learned."""
        seen, ordinal = self._seen, ordinal_of(time)
        values = given[: self._state.tracker.engine.width]
        known = seen.digests.get(ordinal)
        backwards = self._previous is not None and ordinal < self._previous
        if known is None and (backwards or not seen.is_forgotten(ordinal)):
            if seen.is_forgotten(ordinal):  # It may be the first of many that are sent again.
                self._previous = ordinal
            return self._reject_late(row, time)
        if self._skips_rows(ordinal):  # Their prices may be later than those repeated so far.
            self._repeated_prices = _NO_PRICES
        self._previous, self.is_before_first = ordinal, ordinal < (seen.first or ordinal)
        if self.is_before_first:
            self._early.append((row, time))
        compared = seen.as_learned(ordinal, values)
        differs = known is not None and known != digest_of(compared)
        self._is_revised |= differs
        if differs and self._by_position:
            raise InputError(
                f"The input has no dates, so its rows are known by their place, and row {time} is "
                f"not the one learned. Add dates, pipe the new rows in, or use --rewind {time}."
            )
        if seen.kind in ("prices", "levels"):
            self._adopt_prices(ordinal, values)
        if labels and len(values) and (self._past or len(compared) < len(given)):
            self._past.add(ordinal, given, labels, len(values), seen)
        if self._past and ordinal == seen.last:
            self._start_newcomers()
        if differs and self._note_fault(ordinal, compared.tobytes()):
            return self._report_revision(time)
        return self._skip()

    def _reject_early(self, following: Time) -> None:
        """History would lead up to the learned rows. What new rows follow at once is misdated."""
        while self._early:
            row, time = self._early.popleft()
            why = (
                f"{iso(time)} lies before the state's first row, but is followed by the new row "
                f"{iso(following)}. Correct the date."
            )
            self.row_counts["skipped"] -= 1
            self.earlier += filter(None, [self._reject_row(row, why, time)])

    def _reject_late(self, row: Row, time: Time) -> Record | None:
        why = (
            f"{iso(time)} comes after {self._seen.iso(self._seen.last)} was learned. To learn "
            f"it, put it in its place and run with --rewind {iso(time)}."
        )
        return self._reject_row(row, why, time)

    def _skips_rows(self, ordinal: int) -> bool:
        """Whether an old row is not the one that was learned after the input's previous row."""
        seen, previous = self._seen, self._previous
        if previous is None or ordinal <= previous:
            return True
        if self._ordinals[-1:] != [seen.last]:
            self._ordinals = list(seen.digests)
        return bisect_left(self._ordinals, ordinal) > bisect_right(self._ordinals, previous)

    def _adopt_prices(self, ordinal: int, values: Floats) -> None:
        """Start the next return from the prices as now stated, or a split would read as a crash."""
        self._repeated_prices = _filled(values, self._repeated_prices)
        if ordinal == self._seen.last:
            self._restate(_filled(self._repeated_prices, self._seen.prices))

    def keep_unadjusted(self, rows: AssetSeries, prices: Floats) -> None:
        """Keep a file's latest rows for the next file, and start the next return from `prices`."""
        with self._saver.saving():
            self._state.unadjusted = rows
            if not np.array_equal(prices, self._seen.prices, equal_nan=True):
                self._state.restate(prices)

    def _report_revision(self, time: Time) -> Record | None:
        if self._revision_reported:  # A split restates the whole history: one line is enough.
            self.row_counts["revised"] += 1
            return None
        self._revision_reported = True
        message = (
            f"{iso(time)} was learned with other values, which stand. To learn the new ones, "
            f"run with --rewind {iso(time)}."
        )
        return self._emit("revised", fault_record("revised", alerts.feed_fault(message), time))

    def _reject_row(self, row: Row, why: str, time: Time | None = None) -> Record | None:
        return self.reject(Damage(why, row_text(row.source)), time)

    def reject(self, damage: Damage, time: Time | None = None) -> Record | None:
        """Report a row that cannot be used and keep its text, unless an earlier run has."""
        place = self._previous if time is None else ordinal_of(time)
        catching_up = time is None and not self.row_counts["learned"]
        long_ago = catching_up and place is not None and self._seen.is_forgotten(place)
        if long_ago or self._was_held(damage):
            return self._skip()
        if not self._note_fault(place, damage.text.encode(errors="replace")):
            return self._skip()
        return self._report_rejected(damage, time)

    def _was_held(self, damage: Damage) -> bool:
        """Whether a row that the reader finds misdated was reported when it was the file's last."""
        if damage.stray is None:
            return False
        row = Row(*damage.stray)
        with suppress(InputError):
            values, _ = self._columns.in_columns(row, self._state.tracker.engine)
            return self._seen.strays.get(ordinal_of(damage.stray[0])) == digest_of(values)
        return False

    def _report_rejected(self, damage: Damage, time: Time | None) -> Record:
        self._saver.add_rejected(damage.message, damage.text)
        alert = alerts.feed_fault(damage.message)
        return self._emit("rejected", fault_record("rejected", alert, time))

    def report_stale(self) -> Record:
        self.note(stale=True)
        alert = alerts.stale_feed(self._seen.iso(self._seen.last))
        return self._emit(None, fault_record("overdue", alert, None))

    def report_before_first(self) -> Record:
        self._saver.before_change()
        alert = alerts.feed_fault(
            f"The input's rows lie before the state's first row, {self._seen.iso(self._seen.first)}"
            ", and are skipped. Correct their dates or, if the state's are wrong, start a new one."
        )
        return self._emit(None, fault_record("overdue", alert, None))

    def report_books(self, found: list[alerts.Alert], *change: Any) -> Record:
        """Make any `change`, which is a book's name and positions, and tell of the next risk."""
        entries = [changes.of_book(*change)] if change and self._saver.has_journal else []
        self._saver.before_change()
        self._saver.row_unfinished = True
        if change:
            self._state.hold(*change)
        self.ahead = self._state.next_risk()
        return self._emit(None, positions_record(self.ahead, found), *entries)

    def _note_fault(self, ordinal: int | None, content: bytes) -> bool:
        """Remember a fault, so that it is reported once. Return whether it is new."""
        if (key := fault_key(ordinal, content)) in self._seen.faults:
            return False
        self.note(fault=key)
        return True

    def note(self, **facts: Any) -> None:
        self._saver.before_change()
        self._state.take_note(**facts)
        self._saver.log(changes.of_note(**facts))

    def _skip(self) -> Record | None:
        self.row_counts["skipped"] += 1
        return None

    def _emit(self, outcome: str | None, record: Record, *entries: Entry) -> Record:
        if outcome:
            self.row_counts[outcome] += 1
        self.count_alerts(record)
        self._saver.add(record, *entries)
        self._saver.row_unfinished = False
        return record

    def count_alerts(self, record: Record) -> None:
        for alert in record["alerts"]:
            self.alert_counts[alert["kind"]] += 1


def _as_row(held: Arrival, dated: bool) -> Row:
    """Without the gaps of assets that it did not name, which an unlearned row may have brought."""
    time, values, labels = time_of(held.ordinal, dated), held.values, held.labels
    if held.by_label and labels and (quoted := ~np.isnan(values)).any():
        values, labels = values[quoted], tuple(compress(labels, quoted))
    return Row(time, values, labels, (time, values))


def _filled(prices: Floats, earlier: Floats) -> Floats:
    """With the earlier price wherever one is missing."""
    return np.where(np.isnan(prices), widened(earlier, len(prices)), prices)
