"""Where in the output file a new run goes on.

After a crash or a rewind, the file ends with lines for rows that the state has not learned. They
must go, or those rows would occur twice. But a line is dropped only if the state's bookmark shows
it to be the monitor's own, and no line from elsewhere follows it.
"""

import logging
from datetime import datetime

import orjson

from regauge.monitor.output.record_file import Bookmark, RecordFile
from regauge.monitor.seen_rows import SeenRows
from regauge.monitor.times import ordinal_of

logger = logging.getLogger("regauge")


def resume_point(output: RecordFile, saved: Bookmark | None, seen: SeenRows) -> Bookmark | None:
    """The bookmark to go on from, or None for a device. The caller cuts off what lies beyond it."""
    if (now := output.bookmark(running=True)) is None:
        return None
    if saved and output.matches(saved) and (saved["running"] or saved["size"] == now["size"]):
        if "given_up" not in saved:
            return saved | {"running": True}
        start, size = saved["start"], saved["size"]
    else:  # The file is new, was rotated, or was added to by something else.
        output.end_line()
        output.sync()
        start = size = output.size()
    return output.bookmark(True, start, _size_to_keep(output, start, size, saved, seen))


def _size_to_keep(
    output: RecordFile, start: int, size: int, saved: Bookmark | None, seen: SeenRows
) -> int:
    """The size without the monitor's own last lines for unlearned rows. Warns of any that stay."""
    checkpoint = saved.get("checkpoint") if saved else None
    checkpoint_end = checkpoint["size"] if checkpoint and output.matches(checkpoint) else None
    cut: int | None = None
    first_unlearned: tuple[int, int] | None = None  # its offset and its ordinal
    for at, line in output.lines(size):
        try:
            ordinal = _ordinal_in(line)
        except ValueError, LookupError, TypeError:
            cut = None  # Someone else's line: it stays, and so does all before it.
            continue
        unlearned = ordinal is not None and seen.is_new(ordinal)
        if ordinal is not None and unlearned and first_unlearned is None:
            first_unlearned = at, ordinal
        if cut is None and at >= start and (unlearned or at == checkpoint_end):
            cut = at
    size = size if cut is None else cut

    rows = "rows" if seen.last is None else f"rows after {seen.iso(seen.last)}"
    given_up = saved.get("given_up") if saved else None
    if first_unlearned and first_unlearned[0] < size:
        logger.warning(
            "%s already holds %s, in lines that this monitor cannot show to be its own, or that "
            "other lines follow. They stay, so rows may be there twice: use the later line.",
            output.file,
            rows,
        )
    elif (
        given_up is not None
        and seen.is_new(given_up)
        and (first_unlearned is None or first_unlearned[1] > given_up)
    ):
        logger.warning(
            "%s no longer has all the old lines of the %s. If it was rotated, the older file "
            "keeps them, and the lines written from now on replace them.",
            output.file,
            rows,
        )
    return size


def _ordinal_in(line: bytes) -> int | None:
    """The ordinal of a learned row, or None for a fault. Raises for a line that is no record."""
    record = orjson.loads(line)
    time, status, _ = record["time"], record["status"], record["alerts"]
    if status in ("rejected", "revised"):
        return None
    return ordinal_of(time if isinstance(time, int) else datetime.fromisoformat(time))
