"""Decides by its stamp what becomes of each row: it is learned, held in doubt, or old."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import compress, takewhile
from operator import eq

import numpy as np

from regauge.errors import InputError
from regauge.io.context import Damage
from regauge.io.dates.rhythm import why_stray
from regauge.io.stream.row import Row
from regauge.monitor import stamps, withdrawals
from regauge.monitor.columns import ColumnMatcher, PlacedRow
from regauge.monitor.learner import Learner
from regauge.monitor.old_rows import OldRows
from regauge.monitor.output.records import row_text
from regauge.monitor.recent import Arrival
from regauge.monitor.reporter import Reporter
from regauge.monitor.seen_rows import digest_of
from regauge.monitor.times import iso, ordinal_of, time_of


class RowProcessor:
    """Takes one run's rows into the state. Their records go to the reporter."""

    def __init__(self, reporter: Reporter, learner: Learner) -> None:
        self._reporter, self._learner, self._state = reporter, learner, reporter.state
        self._columns, self._old = ColumnMatcher(), OldRows(reporter, learner)

    @property
    def is_before_first(self) -> bool:
        """Whether the input's latest row lies before the first that was learned."""
        return self._old.is_before_first

    def start_input(self, by_position: bool) -> None:
        """Begin a new file or table. If its rows have no dates, they are known `by_position`."""
        self._old.by_position = by_position
        self._old.move_on(None)

    def process(self, given: Row, following: Sequence[int] = ()) -> None:
        """`following` are the ordinals of the next rows, as far as they are known already."""
        state, old, reporter = self._state, self._old, self._reporter
        state.age()
        try:
            row = self._placed(given)
        except InputError as error:
            return self.reject(Damage(str(error), row_text(given.source)))
        if old.before_row(row):
            return self.process(given, following)
        if withdrawals.redate_last(reporter, row) or (
            not old.is_revised and withdrawals.complete_last(reporter, row)
        ):
            old.move_on(None)
            return self.process(given, following)
        if self._is_known_stray(row, following):
            return reporter.skip()
        seen, ordinal = state.seen, row.ordinal
        if seen.resume_by is not None and ordinal > seen.resume_by:
            raise InputError(
                f"The input starts at {iso(row.time)}, but after the rewind the rows from "
                f"{seen.iso(seen.resume_by)} on are needed. Give a file that has them."
            )
        seen.resume_by = None
        is_new, is_counted = seen.is_new(ordinal), given.time is None or old.by_position
        if is_new and (
            is_counted or stamps.is_plain(ordinal, following, state.recent, seen, row.dated)
        ):
            return self._learn(row)
        if is_new or (not is_counted and self._is_rival(row)):
            return self._weigh(row, following)
        return old.compare(row)

    def reject(self, damage: Damage) -> None:
        """Report a line that has no place among the rows, unless an earlier run has."""
        place, is_catching_up = self._old.previous, not self._reporter.row_counts["learned"]
        long_ago = is_catching_up and place is not None and self._state.seen.is_forgotten(place)
        if long_ago or self._was_held(damage):
            self._reporter.skip()
        else:
            self._reporter.reject_once(damage, place)

    def _placed(self, given: Row) -> PlacedRow:
        """The row in the tracker's columns, at the time by which the state knows it."""
        state, seen = self._state, self._state.seen
        time = (0 if seen.last is None else seen.last + 1) if given.time is None else given.time
        dated, ordinal = not isinstance(time, int), ordinal_of(time)
        if seen.dated not in (None, dated):
            raise InputError(
                f"A row has {'a' if dated else 'no'} date, unlike those before it. Correct it."
            )
        values, labels = self._columns.in_columns(given, state.tracker.engine)
        if state.zones.wall_until and not seen.is_new(ordinal):
            ordinal = stamps.as_format_1_knew(ordinal, digest_of(values), seen)
            time = time_of(ordinal, dated)
        if dated and (zone := state.read_options.get("zone")) and state.zones.days is False:
            ordinal = stamps.in_first_pass(ordinal, digest_of(values), seen, zone)
            time = time_of(ordinal, dated)
        if dated and (day := stamps.day_restamped(ordinal, values, seen)) is not None:
            ordinal, time = day, time_of(day, dated)
        return PlacedRow(given, time, ordinal, dated, values, labels)

    def _learn(self, row: PlacedRow) -> None:
        last = self._state.seen.last
        if self._learner.learn(row, follows_last=last is not None and self._old.previous == last):
            self._old.move_on(row.ordinal)

    def _is_known_stray(self, row: PlacedRow, following: Sequence[int]) -> bool:
        """Whether a row that was rejected for its stamp is sent again among the old rows."""
        seen, ordinal = self._state.seen, row.ordinal
        if (digest := seen.strays.get(ordinal)) is None or digest == seen.digests.get(ordinal):
            return False
        is_next = seen.is_new(ordinal) and self._old.previous in (None, seen.last)
        is_next &= not stamps.awaits_third(ordinal, self._state.recent, seen)
        goes_back = min(following, default=ordinal) < ordinal
        return (goes_back or not is_next) and digest == digest_of(row.values)

    def _is_rival(self, row: PlacedRow) -> bool:
        """Rows amid a revised history, or that bring the history of a new asset, are not."""
        state, seen = self._state, self._state.seen
        if self._old.is_revised or (
            seen.is_forgotten(row.ordinal) and len(row.values) > state.tracker.engine.width
        ):
            return False
        return stamps.is_rival(row.ordinal, digest_of(row.values), state.recent, seen)

    def _weigh(self, row: PlacedRow, following: Sequence[int]) -> None:
        """Take a row whose stamp is in doubt, and make the learned rows those that are believed."""
        state, ordinal = self._state, row.ordinal
        if (right := stamps.before_long_run(ordinal, state.recent, state.seen)) is not None:
            withdrawals.forget_after(self._reporter, right)
        rows, learned = list(state.recent.rows), state.recent.learned()
        places = stamps.believed(ordinal, following, state.recent, state.seen, row.dated)
        kept = len(list(takewhile(bool, map(eq, learned, places, strict=False))))
        if wrong := learned[kept:]:
            others = [rows[at].ordinal for at in places[kept:] if at < len(rows)]
            withdrawals.unlearn(self._reporter, wrong, [*others, ordinal][0])
            self._old.move_on(None)
        for at in places[kept:]:
            given = row.given if at == len(rows) else _as_row(rows[at], row.dated)
            time = row.time if given.time is None else given.time
            cells = self._columns.in_columns(given, state.tracker.engine)
            self._learn(PlacedRow(given, time, ordinal_of(time), row.dated, *cells))
        if len(rows) not in places[kept:]:
            self._hold(row, following)

    def _hold(self, row: PlacedRow, following: Sequence[int]) -> None:
        """Keep a row that is not believed, and report it."""
        state, seen, ordinal = self._state, self._state.seen, row.ordinal
        is_repeat = seen.strays.get(ordinal) == digest_of(row.values)
        if not (is_repeat and ordinal in state.recent.held):
            by_label = row.is_by_label(state.tracker.engine)
            self._reporter.note(held=[ordinal, row.values.tolist(), row.labels, by_label])
        if is_repeat:
            self._reporter.skip()
        elif ordinal in seen.digests:
            self._old.compare(row)
            self._old.is_revised = False
        elif not seen.is_new(ordinal):
            self._old.reject_late(row)
        else:
            why = f"{iso(row.time)} lies far in the future. Correct the date."
            if earlier := [each for each in following if each < ordinal and seen.is_new(each)]:
                why = why_stray(iso(row.time), iso(time_of(earlier[0], row.dated)))
            self._reporter.reject_row(row.given, why, row.time)

    def _was_held(self, damage: Damage) -> bool:
        """Whether a row that the reader finds misdated was reported when it was the file's last."""
        if damage.stray is None:
            return False
        with suppress(InputError):
            values, _ = self._columns.in_columns(Row(*damage.stray), self._state.tracker.engine)
            return self._state.seen.strays.get(ordinal_of(damage.stray[0])) == digest_of(values)
        return False


def _as_row(held: Arrival, dated: bool) -> Row:
    """Without the gaps of assets that it did not name, which an unlearned row may have brought."""
    time, values, labels = time_of(held.ordinal, dated), held.values, held.labels
    if held.by_label and labels and (quoted := ~np.isnan(values)).any():
        values, labels = values[quoted], tuple(compress(labels, quoted))
    return Row(time, values, labels, (time, values))
