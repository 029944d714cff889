"""Taking back learned rows that later ones show to be wrong.

This is rare, so each change is saved at once and needs no entry in the journal. Its line goes out
before the save, so that no crash leaves a line standing whose row is gone.
"""

from regauge.io.context import Damage
from regauge.io.cut_short import completes
from regauge.io.dates.rhythm import DAY, why_stray
from regauge.monitor import alerts, stamps
from regauge.monitor.columns import PlacedRow
from regauge.monitor.output.records import fault_record, row_text
from regauge.monitor.recent import Arrival, RecentRows
from regauge.monitor.reporter import Reporter
from regauge.monitor.seen_rows import digest_of
from regauge.monitor.times import iso, time_of


def unlearn(reporter: Reporter, places: list[int], right: int) -> None:
    """The recent rows at these places, whose stamps are out of line with the `right` one."""
    state, other = reporter.state, reporter.state.seen.iso(right)
    for at in reversed(places):
        row = state.recent.rows[at]
        time = time_of(row.ordinal, state.seen.dated)
        why = (
            why_stray(iso(time), other)
            if right < row.ordinal
            else f"{iso(time)} is out of line with {other} and the rows after it."
        )
        why += " The row is unlearned, and its line no longer holds."
        reporter.reject(Damage(why, row_text((iso(time), row.values))), time)
    with reporter.saver.saving():
        state.unlearn(places)
    _uncount(reporter, len(places))


def forget_after(reporter: Reporter, right: int) -> None:
    seen = reporter.state.seen
    first, last = seen.iso(seen.successor(right)), seen.iso(seen.last)
    why = (
        f"The dates from {first} to {last} were wrong, as the rows since then show. These are "
        "learned now. The wrongly dated rows are too many to unlearn, so their values stay."
    )
    reporter.reject(Damage(why, f"{first} to {last}"), None)
    with reporter.saver.saving():
        reporter.state.forget_after(right)


def complete_last(reporter: Reporter, row: PlacedRow) -> bool:
    """Take back the last row if its line had broken off, and this is the whole of it."""
    seen = reporter.state.seen
    if row.ordinal != seen.unended or not (cut := reporter.state.recent.last_learned()):
        return False
    values = row.values[: len(cut.values)]
    if is_whole := cut.ordinal == row.ordinal and completes(values, cut.values):
        why = f"The line of {iso(row.time)} had broken off, and has now come whole."
        _correct_last(reporter, cut._replace(values=values), why)
    return is_whole


def redate_last(reporter: Reporter, row: PlacedRow) -> bool:
    """Move the last row if it was a midnight taken for a day, and this one shows hours."""
    state, seen = reporter.state, reporter.state.seen
    if seen.last is None or seen.last % DAY:
        return False
    if (moved := stamps.true_last(row.ordinal, digest_of(row.values), seen, state.zones)) is None:
        return False
    if state.zones.lone and (lone := state.recent.last_learned()):
        why = f"{seen.iso(seen.last)} was taken for a day, but is {seen.iso(moved)} in UTC."
        _correct_last(reporter, lone._replace(ordinal=moved), why)
    else:
        with reporter.saver.saving():
            seen.move_last(moved)
            state.zones.lone, state.recent = None, RecentRows()
    return True


def _correct_last(reporter: Reporter, row: Arrival, why: str) -> None:
    state = reporter.state
    alert = alerts.feed_fault(f"{why} The row is unlearned, and a new line follows.")
    time = time_of(state.seen.last or 0, state.seen.dated)
    reporter.saver.before_change()
    reporter.emit(None, fault_record("rejected", alert, time))
    with reporter.saver.saving():
        state.correct_last(row)
    _uncount(reporter, 1)


def _uncount(reporter: Reporter, rows: int) -> None:
    reporter.row_counts["learned"] = max(reporter.row_counts["learned"] - rows, 0)
