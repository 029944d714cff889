"""Where a run takes up the output file, which may hold rows that the state has given up.

Lines are shown to be the monitor's own by the state's mark: they run unbroken from its `start`
to the end of the file. No others are cut.
"""

import logging
from datetime import datetime

import orjson

from regauge.monitor.output.record_file import Journal, Mark
from regauge.monitor.seen_rows import Ledger
from regauge.monitor.times import tick_of

logger = logging.getLogger("regauge")


def take_up(output: Journal, mark: Mark | None, ledger: Ledger) -> Mark | None:
    """The mark to go on from, or None for a device. The caller cuts off what lies beyond it."""
    if (now := output.mark(True)) is None:
        return None
    if mark and output.has(mark) and (mark["running"] or mark["size"] == now["size"]):
        start, size = mark["start"], mark["size"]
        if "given_up" not in mark:
            return mark | {"running": True}
    else:
        output.end_line()
        output.sync()
        start = size = output.size()
    return output.mark(True, start, _without_later_rows(output, start, size, mark or {}, ledger))


def _without_later_rows(output: Journal, start: int, size: int, mark: Mark, ledger: Ledger) -> int:
    """The size at which the file ends with the ledger's last row, as far as that may be had."""
    checkpoint = mark.get("checkpoint")
    exact = checkpoint["size"] if checkpoint and output.has(checkpoint) else None
    cut: int | None = None
    first: tuple[int, int] | None = None
    for at, line in output.lines(size):
        try:
            tick = _learned(line)
        except ValueError, LookupError, TypeError:
            cut = None  # Someone else's line.
            continue
        later = tick is not None and ledger.is_new(tick)
        if tick is not None and later and first is None:
            first = at, tick
        if cut is None and at >= start and (later or at == exact):
            cut = at
    size = size if cut is None else cut
    rows = "rows" if ledger.last is None else f"rows after {ledger.written(ledger.last)}"
    given_up = mark.get("given_up")
    if first and first[0] < size:
        logger.warning(
            "%s already holds %s, in lines that this monitor cannot show to be its own, or that "
            "other lines follow. They stay, so rows may be there twice: use the later line.",
            output.file,
            rows,
        )
    elif given_up is not None and ledger.is_new(given_up) and not (first and first[1] <= given_up):
        logger.warning(
            "%s no longer has all the old lines of the %s. If it was rotated, the older file "
            "keeps them, and the lines written from now on replace them.",
            output.file,
            rows,
        )
    return size


def _learned(line: bytes) -> int | None:
    """The tick of a learned row, or None for a fault. Raises for a line that is no record."""
    record = orjson.loads(line)
    time, status, _ = record["time"], record["status"], record["alerts"]
    if status in ("rejected", "revised"):
        return None
    return tick_of(time if isinstance(time, int) else datetime.fromisoformat(time))
