"""Rows that are no later than the last one learned: repeats, revisions and history."""

from bisect import bisect_left, bisect_right
from collections import deque

import numpy as np

from regauge.arrays import Floats
from regauge.errors import InputError
from regauge.io.dates.parser import Time
from regauge.io.dates.rhythm import RECENT, TOO_FINE
from regauge.monitor import alerts
from regauge.monitor.columns import PlacedRow, widened
from regauge.monitor.learner import Learner
from regauge.monitor.newcomers import PastRows
from regauge.monitor.output.records import fault_record
from regauge.monitor.recent import IN_DOUBT, RecentRows
from regauge.monitor.reporter import Reporter
from regauge.monitor.seen_rows import digest_of
from regauge.monitor.times import iso
from regauge.notices import logger
from regauge.rows import listing

_NO_PRICES = np.empty(0)


class OldRows:
    """Follows an input through a stretch of old rows."""

    def __init__(self, reporter: Reporter, learner: Learner) -> None:
        self._reporter, self._learner, self._state = reporter, learner, reporter.state
        self.by_position = False
        """Whether the input's rows have no dates, and are known by their place."""
        self.is_before_first = False
        """Whether the latest row was skipped as history from before the first that was learned."""
        self._early = deque[PlacedRow](maxlen=IN_DOUBT)
        """The latest rows in succession that were skipped so."""
        self._past, self._ordinals = PastRows(), list[int]()
        self.move_on(None)

    def move_on(self, previous: int | None) -> None:
        """End the stretch."""
        self.previous = previous
        """The ordinal of the input's latest row."""
        self._revision_reported = self.is_revised = False
        self._repeated_prices = _NO_PRICES
        """Each asset's latest price within the stretch."""

    def before_row(self, row: PlacedRow) -> bool:
        """Act on what the next row shows about the stretch. Return whether assets were added."""
        was_before_first, self.is_before_first = self.is_before_first, False
        is_new = self._state.seen.is_new(row.ordinal)
        if not was_before_first:
            self._early.clear()
        elif is_new and not self._past:
            self._reject_early(row.time)
        if brings_assets := bool(is_new and self._past):
            self._start_newcomers()
        return brings_assets

    def compare(self, row: PlacedRow) -> None:
        seen, ordinal, previous = self._state.seen, row.ordinal, self.previous
        values = row.values[: self._state.tracker.engine.width]
        known = seen.digests.get(ordinal)
        backwards = previous is not None and ordinal < previous
        if known is None and (backwards or not seen.is_forgotten(ordinal)):
            if seen.is_forgotten(ordinal):  # It may be the first of many that are sent again.
                self.previous = ordinal
            self.reject_late(row)
            return
        if backwards or ordinal == previous:
            self._revision_reported = False
        if self._skips_rows(ordinal):  # Their prices may be later than those repeated so far.
            self._repeated_prices = _NO_PRICES
        self.previous, self.is_before_first = ordinal, ordinal < (seen.first or ordinal)
        if self.is_before_first:
            self._early.append(row)
        compared = seen.as_learned(ordinal, values)
        differs = known is not None and known != digest_of(compared)
        self.is_revised |= differs
        if differs and self.by_position:
            time = row.time
            raise InputError(
                f"The input has no dates, so its rows are known by their place, and row {time} is "
                f"not the one learned. Add dates, pipe the new rows in, or use --rewind {time}."
            )
        if seen.has_levels:
            self._adopt_prices(ordinal, values)
        if row.labels and len(values) and (self._past or len(compared) < len(row.values)):
            self._past.add(ordinal, row.values, row.labels, len(values), seen)
        if self._past and ordinal == seen.last:
            self._start_newcomers()
        if differs and self._reporter.is_new_fault(ordinal, compared.tobytes()):
            self._report_revision(row.time)
        else:
            self._reporter.skip()

    def reject_late(self, row: PlacedRow) -> None:
        seen, time = self._state.seen, iso(row.time)
        why = (
            f"{time} comes after {seen.iso(seen.last)} was learned. To learn it, put it in its "
            f"place and run with --rewind {time}."
        )
        self._reporter.reject_row(row.given, why, row.time)

    def _reject_early(self, following: Time) -> None:
        """History would lead up to the learned rows. What new rows follow at once is misdated."""
        while self._early:
            row = self._early.popleft()
            why = (
                f"{iso(row.time)} lies before the state's first row, but is followed by the new "
                f"row {iso(following)}. Correct the date."
            )
            self._reporter.row_counts["skipped"] -= 1
            self._reporter.reject_row(row.given, why, row.time)

    def _skips_rows(self, ordinal: int) -> bool:
        """Whether an old row is not the one that was learned after the input's previous row."""
        seen, previous = self._state.seen, self.previous
        if previous is None or ordinal <= previous:
            return True
        if self._ordinals[-1:] != [seen.last]:
            self._ordinals = list(seen.digests)
        return bisect_left(self._ordinals, ordinal) > bisect_right(self._ordinals, previous)

    def _adopt_prices(self, ordinal: int, values: Floats) -> None:
        """Start the next return from the prices as now stated, or a split would read as a crash."""
        seen, self._repeated_prices = self._state.seen, _filled(values, self._repeated_prices)
        if ordinal == seen.last:
            self._learner.restate(_filled(self._repeated_prices, seen.prices))

    def _report_revision(self, time: Time) -> None:
        if self._revision_reported:  # A split restates the whole history: one line is enough.
            self._reporter.row_counts["revised"] += 1
            return
        seen, self._revision_reported = self._state.seen, True
        message = (
            f"{iso(time)} was learned with other values, which stand. To learn the new ones, "
            f"give no other row for that time and run with --rewind {iso(time)}."
        )
        if seen.dated and any(each % 1000 for each in seen.latest(RECENT)):
            message += f" {TOO_FINE}"
        self._reporter.emit("revised", fault_record("revised", alerts.feed_fault(message), time))

    def _start_newcomers(self) -> None:
        """Start the assets that the old rows have brought along from that history."""
        state, seen, past = self._state, self._state.seen, self._past
        known, self._past = state.tracker.engine.labels or (), PastRows()
        returns, prices = past.returns(known, seen.kind)
        brought = {at: label for at, label in enumerate(returns) if label in past.assets}
        with self._reporter.saver.saving():
            started = state.tracker.add_assets(returns)
            seen.backfilled += tuple(brought)
            if seen.has_levels:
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


def _filled(prices: Floats, earlier: Floats) -> Floats:
    """With the earlier price wherever one is missing."""
    return np.where(np.isnan(prices), widened(earlier, len(prices)), prices)
