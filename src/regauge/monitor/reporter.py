"""What a run says about its rows: the records, each fault once, and the counts."""

from collections import Counter
from typing import Any

from regauge.io.context import Damage
from regauge.io.dates.parser import Time
from regauge.io.stream.row import Row
from regauge.monitor import ALERT_KINDS, alerts
from regauge.monitor.output.records import Record, fault_record, row_text
from regauge.monitor.persistence import changes
from regauge.monitor.persistence.saver import Saver
from regauge.monitor.seen_rows import fault_key
from regauge.monitor.times import ordinal_of
from regauge.online.journal import Entry


class Reporter:
    """Hands records and notes to the saver, and keeps the records until they are taken."""

    def __init__(self, saver: Saver) -> None:
        self.saver, self.state = saver, saver.state
        self.row_counts = Counter(learned=0, skipped=0, revised=0, rejected=0)
        self.alert_counts = Counter(dict.fromkeys(ALERT_KINDS, 0))
        self._records: list[Record] = []

    def take_records(self) -> list[Record]:
        records, self._records = self._records, []
        return records

    def emit(self, outcome: str | None, record: Record, *entries: Entry) -> None:
        """A record with the changes that it tells of. A row counts under its `outcome`."""
        if outcome:
            self.row_counts[outcome] += 1
        self.count_alerts(record)
        self.saver.add(record, *entries)
        self.saver.row_unfinished = False
        self._records.append(record)

    def count_alerts(self, record: Record) -> None:
        for alert in record["alerts"]:
            self.alert_counts[alert["kind"]] += 1

    def skip(self) -> None:
        self.row_counts["skipped"] += 1

    def note(self, **facts: Any) -> None:
        """A change to the state that has no record: see `MonitorState.take_note`."""
        self.saver.before_change()
        self.state.take_note(**facts)
        self.saver.log(changes.of_note(**facts))

    def is_new_fault(self, ordinal: int | None, content: bytes) -> bool:
        """It is remembered, so that it is reported once."""
        if (key := fault_key(ordinal, content)) in self.state.seen.faults:
            return False
        self.note(fault=key)
        return True

    def reject_row(self, row: Row, why: str, time: Time) -> None:
        self.reject_once(Damage(why, row_text(row.source)), ordinal_of(time), time)

    def reject_once(self, damage: Damage, place: int | None, time: Time | None = None) -> None:
        """Unless an earlier run has. A fault is known by its text and its `place`, an ordinal."""
        if self.is_new_fault(place, damage.text.encode(errors="replace")):
            self.reject(damage, time)
        else:
            self.skip()

    def reject(self, damage: Damage, time: Time | None) -> None:
        """Report a row that cannot be used, and keep its text."""
        self.saver.before_change()
        self.saver.add_rejected(damage.message, damage.text)
        self.emit("rejected", fault_record("rejected", alerts.feed_fault(damage.message), time))

    def overdue(self, alert: alerts.Alert) -> None:
        self.saver.before_change()
        self.emit(None, fault_record("overdue", alert, None))
