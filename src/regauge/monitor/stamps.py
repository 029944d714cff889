"""Which stamps to believe: of the latest rows, the most that rise in the order of their arrival.

So a wrong stamp stands only until the rows that it would shut out outnumber it.
"""

import time
from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise, takewhile
from zoneinfo import ZoneInfo

from regauge.arrays import Floats
from regauge.io.dates.rhythm import DAY, RECENT, SECOND, longest_rise, longest_stride, usual_step
from regauge.io.zones import FeedZones
from regauge.monitor.recent import IN_DOUBT, RecentRows
from regauge.monitor.seen_rows import SeenRows, digest_of
from regauge.monitor.times import ordinal_of

_CLOCK_SLACK = 2 * DAY  # for a feed in another time zone than this machine
_LONG_WEEKEND = 5 * DAY
_QUARTER = 100 * DAY
_FUTURE_ROWS = 3  # More in succession are a simulated feed. At its start, two are.


def now() -> int:
    """The present, as an ordinal in UTC."""
    return time.time_ns() // 1000


def is_in_future(ordinal: int, seen: SeenRows) -> bool:
    """Whether a date leaps past today. A simulated feed may walk there."""
    horizon, last = now() + _CLOCK_SLACK, seen.last
    if ordinal <= horizon or last is None:
        return ordinal > horizon
    if ordinal - last <= _LONG_WEEKEND:
        return False
    step = usual_step(seen.latest(RECENT), dated=True)
    return ordinal - last > max(1.5 * step, _QUARTER if last > horizon else 0)


def is_plain(
    ordinal: int, following: Sequence[int], recent: RecentRows, seen: SeenRows, dated: bool
) -> bool:
    """Whether a row just goes on from the learned ones, so that `believed` need not be asked."""
    return (
        seen.is_new(ordinal)
        and not (following and min(following) < ordinal)
        and not (recent.held and any(seen.is_new(each) and each < ordinal for each in recent.held))
        and not (dated and is_in_future(ordinal, seen))
    )


def is_rival(ordinal: int, digest: int, recent: RecentRows, seen: SeenRows) -> bool:
    """Whether a row that is not new may be right, and learned ones wrong."""
    if (known := seen.digests.get(ordinal)) is None:
        # Once the first row is beyond doubt, earlier ones are history that is sent again.
        is_young = seen.rows < IN_DOUBT and recent.base and recent.base.seen.last is None
        return bool(is_young) or not seen.is_forgotten(ordinal)
    # Other values for a time are a revision, unless they go on from a row that is held.
    if known == digest or not recent.rows or recent.rows[-1].is_learned:
        return False
    held = recent.rows[-1].ordinal
    return held < ordinal and not any(held < each < ordinal for each in seen.digests)


def believed(
    ordinal: int, following: Sequence[int], recent: RecentRows, seen: SeenRows, dated: bool
) -> list[int]:
    """The places of the rows to have learned, among the recent ones and then the one at hand.

    The `following` times, where they are known already, only spare a wrong row its line.
    """
    times = [*(row.ordinal for row in recent.rows), ordinal]
    count, known = len(times), set(times)
    times += [each for each in following if each not in known and each not in seen.strays]
    start = recent.base.seen.last if recent.base else seen.last
    stride = longest_stride(seen.latest(RECENT)[1:] or [ordinal], dated)
    rise = longest_rise(times, stride, start)
    present = [at for at, each in enumerate(times) if not (dated and is_in_future(each, seen))]
    if len(present) < len(times):
        near = [present[at] for at in longest_rise([times[at] for at in present], stride, start)]
        if len(rise) - len(near) <= (_FUTURE_ROWS if near or start is not None else 1):
            rise = near
    return [at for at in rise if at < count]


def before_long_run(ordinal: int, recent: RecentRows, seen: SeenRows) -> int | None:
    """The last right time, if the wrong ones after it are too many to be outnumbered.

    `IN_DOUBT` rows in succession show that, if they leave about the room that the wrong ones
    have taken. Rows that fill an old gap leave none.
    """
    if len(recent.rows) < IN_DOUBT:
        return None
    before, *rows = recent.rows[-IN_DOUBT:]
    times = [*(row.ordinal for row in rows if not row.is_learned), ordinal]
    if len(times) < IN_DOUBT or any(a >= b for a, b in pairwise(times)):
        return None
    if not before.is_learned and before.ordinal < times[0]:
        return None
    right = max((each for each in seen.digests if each < times[0]), default=None)
    wrong = [each for each in seen.digests if each >= times[0]]
    if right is None or not wrong:
        return None
    return right if 0.5 <= (wrong[-1] - wrong[0]) / (times[0] - right) <= 2 else None


def awaits_third(ordinal: int, recent: RecentRows, seen: SeenRows) -> bool:
    """Whether a held row lies far after the only learned one, so that either may be wrong."""
    return seen.rows == 1 and ordinal in recent.held and ordinal - (seen.last or 0) > _QUARTER


def _midnights_around(ordinal: int) -> tuple[int, int]:
    return ordinal - ordinal % DAY, ordinal + -ordinal % DAY


def day_restamped(ordinal: int, values: Floats, seen: SeenRows) -> int | None:
    """The learned day that a row repeats, with a time of day that it lacked or the reverse."""
    if ordinal in seen.digests:
        return None
    if not ordinal % DAY:
        return _only_row_on(ordinal, seen)
    for day in _midnights_around(ordinal):
        if day in seen.digests and seen.digests[day] == digest_of(seen.as_learned(day, values)):
            # In a feed of hours, a quiet market repeats the values of midnight.
            earlier = next((each for each in reversed(seen.digests) if each < day), None)
            neighbour = seen.successor(day) if earlier is None else earlier
            if neighbour is not None and not neighbour % DAY:
                return day
    return None


def _only_row_on(day: int, seen: SeenRows) -> int | None:
    """The time of a date's row, in a feed of daily rows that have a time of day."""
    if seen.is_new(day) or seen.is_forgotten(day + DAY):
        return None
    later = takewhile(day.__lt__, reversed(seen.digests))
    own = [each for each in later if each < day + DAY]
    is_daily = usual_step(seen.latest(RECENT), dated=True) > DAY // 2
    return own[0] if len(own) == 1 and is_daily else None


def in_first_pass(ordinal: int, digest: int, seen: SeenRows, zone: str) -> int:
    """A row's time or, if it only repeats one from before the clocks went back, that row's."""
    if seen.digests.get(ordinal) == digest or abs(ordinal - (seen.last or 0)) > DAY:
        return ordinal
    local = datetime.fromtimestamp(ordinal // SECOND, ZoneInfo(zone))
    first = ordinal - round(local.timestamp() - local.replace(fold=0).timestamp()) * SECOND
    return first if seen.digests.get(first) == digest else ordinal


def as_format_1_knew(ordinal: int, digest: int, seen: SeenRows) -> int:
    """The time of an old row, or the local midnight for which a state of format 1 took it."""
    known = (ordinal, *(each for each in _midnights_around(ordinal) if each != seen.last))
    return next((each for each in known if seen.digests.get(each) == digest), ordinal)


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
