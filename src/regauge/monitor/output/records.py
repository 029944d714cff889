"""A record is what the monitor says about one row: a dict in Python, and a line of JSON."""

import math
from datetime import datetime
from typing import Any, NamedTuple

import orjson

from regauge._kernels.columns import Step
from regauge.io.dates.parser import Time
from regauge.monitor.alerts import Alert
from regauge.monitor.seen_rows import SeenRows
from regauge.monitor.times import iso, ordinal_of
from regauge.strict_json import json_line, line_of_plain

type Record = dict[str, Any]

_INFINITIES = frozenset((math.inf, -math.inf))


def learned_record(step: Step, time: Time, ahead: dict[str, float], alerts: list[Alert]) -> Record:
    record = step._asdict()
    record["time"] = iso(time)
    record.update(record.pop("risk"), **ahead, alerts=alerts)
    return record


def positions_record(ahead: dict[str, float], alerts: list[Alert]) -> Record:
    """The record of a book that has changed, or should have, with the risk of the row to come."""
    return {"time": None, "status": "positions", **ahead, "alerts": alerts}


def fault_record(status: str, alert: Alert, time: Time | None) -> Record:
    """The record of a row that is "rejected" or "revised", or of a feed that is "overdue"."""
    return {"time": None if time is None else iso(time), "status": status, "alerts": [alert]}


def line_of(record: Record) -> bytes:
    """`json_line`, without its pass over a record that has no alert and no infinity."""
    if record["alerts"]:
        return json_line(record)
    line = line_of_plain(record)  # It has null for infinity, as for NaN.
    if b"null" in line and not _INFINITIES.isdisjoint((record | {"alerts": None}).values()):
        return json_line(record)
    return line


def record_in(line: bytes) -> Record:
    """A line as the record that it was made from."""
    record: Record = orjson.loads(line)
    for name, value in record.items():
        if name not in ("time", "detail", "cause") and value in (None, "inf", "-inf"):
            record[name] = float(value or "nan")
    return record


class Summary(NamedTuple):
    """What a line in the output file is about."""

    ordinal: int | None
    status: str
    log_density: float

    @property
    def is_fault(self) -> bool:
        return self.status in ("rejected", "revised", "overdue", "positions")

    def is_unlearned(self, seen: SeenRows) -> bool:
        return not self.is_fault and self.ordinal is not None and seen.is_new(self.ordinal)

    def is_like(self, other: Summary | None) -> bool:
        """Whether two lines say the same. Two releases may differ in the last digits."""
        if other is None or other[:2] != self[:2]:
            return False
        return math.isclose(other.log_density, self.log_density, rel_tol=1e-6, abs_tol=1e-6)


def summary_of(line: bytes) -> Summary | None:
    """None for a line that is no record."""
    try:
        record = orjson.loads(line)
        time, status, _ = record["time"], record["status"], record["alerts"]
        if not isinstance(time, int | None):
            time = ordinal_of(datetime.fromisoformat(time))
        return Summary(time, status, float(record.get("log_density") or 0))
    except ValueError, LookupError, TypeError:
        return None


def row_text(source: Any) -> str:
    """A row in full, for the rejects file. The repr of a long array would leave values out."""
    if isinstance(source, tuple):
        return " ".join(row_text(part) for part in source if part is not None)
    if isinstance(source, bytes):
        return source.decode(errors="backslashreplace")
    plain = getattr(source, "to_dict", getattr(source, "tolist", lambda: source))()
    return str(plain).encode(errors="backslashreplace").decode()
