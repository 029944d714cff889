"""Where in the output file a new run goes on.

After a crash the file may lack the journal's last lines, which are then added. Only a rewind or a
replaced state makes lines go: those that the state's bookmark shows to be the monitor's own, and
only if no line from elsewhere follows them.
"""

from bisect import bisect_left
from typing import NamedTuple
from zlib import crc32

from regauge.monitor.output.output_file import Bookmark, OutputFile
from regauge.monitor.seen_rows import SeenRows
from regauge.notices import logger


class Resumed(NamedTuple):
    present: int | None
    """How many of the journal's lines the file has had, or None if it cannot tell."""
    must_cut: bool
    """Whether lines past the output's `end` must go, once the state is saved without them."""


def resume(output: OutputFile, saved: Bookmark | None, seen: SeenRows) -> Resumed:
    """Find the monitor's own lines, and what follows them. The file does not change."""
    if not output.is_regular:
        return Resumed(None, False)
    is_same = saved is not None and output.matches(saved)
    if saved and is_same:
        output.go_to(saved["start"], saved["size"])
    later = saved.get("later", []) if saved else []
    present = _claim_later(output, later)
    # An empty file may be a rotated one, whose lines have gone out and must not come again.
    can_tell = later and (present or (is_same and output.end))
    size, rewound = output.size(), saved is not None and "given_up" in saved
    if saved and is_same and rewound and saved.get("unjournaled"):
        _claim_rising(output, seen)
    must_cut = saved is not None and rewound and _step_back(output, saved, seen)
    if not must_cut:
        _look_ahead(output, seen, may_repeat=is_same and not rewound and output.end > 0)
        if not output.ahead and output.end == output.start:
            output.go_to(size, size)
    if saved and rewound:
        _warn_of_rotation(output, saved, seen)
    return Resumed(present if can_tell else None, must_cut)


def _claim_later(output: OutputFile, later: list[int]) -> int:
    """Claim the lines that the journal has too. Return how many of the journal's that passes."""
    places: dict[int, list[int]] = {}
    for place, checksum in enumerate(later):
        places.setdefault(checksum, []).append(place)
    passed = 0
    for at, line in output.lines(output.end) if later else ():
        same = places.get(crc32(line), [])
        if (found := bisect_left(same, passed)) < len(same):
            passed = same[found] + 1
            output.claim(at, line)
    return passed


def _claim_rising(output: OutputFile, seen: SeenRows) -> None:
    """Claim the records that go straight on from the monitor's own, each later than the last."""
    last = seen.last
    for at, line, summary in output.summaries(output.start):
        is_own = at < output.end
        if summary and not summary.is_fault and summary.ordinal is not None:
            if not is_own and last is not None and summary.ordinal <= last:
                return
            last = summary.ordinal
        if not is_own:
            if summary is None:
                return
            output.claim(at, line)


def _look_ahead(output: OutputFile, seen: SeenRows, may_repeat: bool) -> None:
    """Note the lines of unlearned rows, which a power cut or a restored backup may leave."""
    found = False
    for at, line, summary in output.summaries(output.end):
        if not line.endswith(b"\n"):
            output.unfinished = line
        elif summary and summary.ordinal is not None and summary.is_unlearned(seen):
            found = True
            if may_repeat:
                output.ahead[summary.ordinal] = at, line
    if found and may_repeat:
        logger.warning(
            "%s already holds %s, which the state has not seen. Their lines stay. Send those "
            "rows again to learn them: the same line is not written twice.",
            output.file,
            _rows_after(seen),
        )
    elif found:
        _warn_of_repeats(output, seen)


def _step_back(output: OutputFile, saved: Bookmark, seen: SeenRows) -> bool:
    """Move the output's `end` before its last lines for unlearned rows, if they can be dropped."""
    checkpoint = saved.get("checkpoint")
    checkpoint_end = checkpoint["size"] if checkpoint and output.matches(checkpoint) else None
    unlearned: dict[int | None, int] = {}  # offsets by ordinal
    own_from = output.start
    for at, line, summary in output.summaries():
        if at >= output.end or summary is None:
            own_from = max(own_from, at + len(line))  # It stays, and so does all before it.
        elif summary.is_unlearned(seen):
            unlearned.setdefault(summary.ordinal, at)
        elif not summary.is_fault and unlearned and at >= own_from:
            # The lines above were withdrawn or replaced since, and this one must stay.
            unlearned = {key: place for key, place in unlearned.items() if place < own_from}
    places = [*unlearned.values(), *([] if checkpoint_end is None else [checkpoint_end])]
    cut = min((at for at in places if own_from <= at < output.end), default=None)
    if any(at < min(own_from, output.end) for at in unlearned.values()):
        _warn_of_repeats(output, seen)
    if cut is not None:
        output.go_to(output.start, cut)
    return cut is not None


def _warn_of_rotation(output: OutputFile, saved: Bookmark, seen: SeenRows) -> None:
    given_up = saved.get("given_up")
    if given_up is None or not seen.is_new(given_up):
        return
    if not any(summary and summary.ordinal == given_up for _, _, summary in output.summaries()):
        logger.warning(
            "%s no longer has all the old lines of the %s. If it was rotated, the older file "
            "keeps them, and the lines written from now on replace them.",
            output.file,
            _rows_after(seen),
        )


def _warn_of_repeats(output: OutputFile, seen: SeenRows) -> None:
    logger.warning(
        "%s already holds %s, in lines that this monitor cannot show to be its own, or that "
        "other lines follow. They stay, so rows may be there twice: use the later line.",
        output.file,
        _rows_after(seen),
    )


def _rows_after(seen: SeenRows) -> str:
    return "rows" if seen.last is None else f"rows after {seen.iso(seen.last)}"
