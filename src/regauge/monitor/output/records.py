"""A record is what the monitor says about one row: a dict in Python, and a line of JSON."""

from typing import Any

from regauge._kernels.columns import Step
from regauge.io.dates.parser import Time
from regauge.monitor.alerts import Alert, feed_fault
from regauge.monitor.times import iso

type Record = dict[str, Any]


def learned_record(step: Step, time: Time, alerts: list[Alert]) -> Record:
    return {"time": iso(time), **step.to_dict(), "alerts": alerts}


def fault_record(status: str, message: str, time: Time | None) -> Record:
    """The record of a row that was not learned, because it is "rejected" or "revised"."""
    when = None if time is None else iso(time)
    return {"time": when, "status": status, "alerts": [feed_fault(message)]}


def row_text(source: Any) -> str:
    """A row in full, for the rejects file. The repr of a long array would leave values out."""
    if isinstance(source, tuple):
        return " ".join(row_text(part) for part in source if part is not None)
    if isinstance(source, bytes):
        return source.decode(errors="backslashreplace")
    plain = getattr(source, "to_dict", getattr(source, "tolist", lambda: source))()
    return str(plain).encode(errors="backslashreplace").decode()
