"""Whether a row's stamp can be believed. Once learned, a late one makes the next rows look old.

A leap is a gap of more than three usual steps. Nights and holidays are leaps too, so only the
calendar or the next row can show one to be wrong.
"""

import time

from regauge.io.dates.rhythm import DAY, RECENT, longest_stride, usual_step
from regauge.io.zones import FeedZones
from regauge.monitor.seen_rows import SeenRows
from regauge.monitor.times import ordinal_of

_CLOCK_SLACK = 2 * DAY  # for a feed in another time zone than this machine
_LONG_WEEKEND = 5 * DAY
_QUARTER = 100 * DAY


def now() -> int:
    """The present, as an ordinal in UTC."""
    return time.time_ns() // 1000


def is_in_future(ordinal: int, following: int | None, seen: SeenRows) -> bool:
    """Whether a new row leaps past today. A simulated feed may walk there, or start there."""
    horizon, last = now() + _CLOCK_SLACK, seen.last
    if ordinal <= horizon:
        return False
    if last is None:
        others = [*seen.strays, following]
        return not any(other and 0 < abs(other - ordinal) <= _QUARTER for other in others)
    if ordinal - last <= _LONG_WEEKEND:
        return False
    step = usual_step(seen.latest(RECENT), dated=True)
    return ordinal - last > max(1.5 * step, _QUARTER if last > horizon else 0)


def is_leap(earlier: int | None, later: int, seen: SeenRows, dated: bool) -> bool:
    """By the pace of the rows `seen`. A feed's first row has nothing to vouch for it."""
    if earlier is None:
        return True
    return later - earlier > longest_stride(seen.latest(RECENT) or [earlier], dated)


def is_refuted(leap: int, following: int, before: SeenRows, dated: bool) -> bool:
    """Whether the row that follows a leap goes on from the rows `before` it."""
    return before.is_new(following) and is_leap(following, leap, before, dated)


def true_last(ordinal: int, digest: int, seen: SeenRows, zones: FeedZones) -> int | None:
    """The last row's time in UTC, if it was a midnight taken for a day in a feed of hours.

    `ordinal` and `digest` are those of the row at hand. In a state of format 1 any midnight may
    have been taken so, and only a row that would otherwise be lost or learned twice shows it.
    """
    last = seen.last
    if zones.days is not False or last is None or last % DAY:
        return None
    is_lone = zones.lone is not None and ordinal_of(zones.lone) == last and seen.rows == 1
    if not (offset := zones.first_offset if is_lone else zones.offset):
        return None
    moved = last - round(offset * 1e6)
    if is_lone:
        return moved
    if not zones.wall_until or ordinal_of(zones.wall_until) != last or last not in seen.digests:
        return None
    repeated = ordinal == moved and digest == seen.digests[last]
    fits = all(earlier < moved for earlier in seen.latest(2)[1:])
    return moved if fits and (repeated or moved < ordinal < last) else None
