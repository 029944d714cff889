"""The pace of a feed's rows, by which a mistyped stamp is told from a right one.

Times are whole numbers here: microseconds, or the numbers of rows.
"""

from bisect import bisect_left
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

SECOND = 1_000_000
MINUTE, HOUR, DAY = 60 * SECOND, 3600 * SECOND, 86_400 * SECOND

TOO_FINE = "Times are kept to the microsecond, so give at most one row in each."

RECENT = 33
"""So many of the latest times show the pace."""
_STEPS_IN_A_LEAP = 3  # A weekend of daily rows is none.
_RIVALS = 64  # Only so many rises of one length are compared, so that no input takes long.


def usual_step(times: Sequence[int], dated: bool) -> int:
    """The gap that three in four do not pass. With too few times, a day, a minute or a row."""
    if gaps := sorted(abs(b - a) for a, b in pairwise(times)):
        return gaps[3 * (len(gaps) - 1) // 4]
    return 1 if not dated else MINUTE if any(time % DAY for time in times) else DAY


def are_days(times: Collection[int]) -> bool:
    """Whether most of the times have no time of day."""
    return 2 * sum(time % DAY == 0 for time in times) > len(times)


def longest_stride(times: Sequence[int], dated: bool) -> int:
    """The longest gap that is no leap. Ticks come in bursts, so a second never is one."""
    return max(_STEPS_IN_A_LEAP * usual_step(times, dated), SECOND if dated else 0)


def longest_rise(times: Sequence[int], stride: int, start: int | None = None) -> list[int]:
    """The places of the most times that rise in the order given, from after `start`.

    Among as many, those win that have the fewest gaps over `stride`, then those that do not end
    over a stride later than others, and then those that came first.
    """
    # By length: the lowest end of a rise, and each end as (leaps, place, time, the end before).
    lowest: list[int] = []
    ends: list[list[Any]] = [[(0, -1, start, None)]]
    for at, time in enumerate(times):
        if start is not None and time <= start:
            continue
        length = bisect_left(lowest, time)
        leaps, before = min(
            ((end[0] + (end[2] is not None and time - end[2] > stride), end[1]), end)
            for end in ends[length][-_RIVALS:]
            if end[2] is None or end[2] < time
        )
        lowest[length : length + 1] = [time]
        if length + 1 == len(ends):
            ends.append([])
        ends[length + 1].append((leaps[0], at, time, before))
    if not lowest:
        return []
    end = min(ends[-1], key=lambda end: (end[0], end[2] - lowest[-1] > stride, end[1]))
    places = []
    while end[3]:
        places.append(end[1])
        end = end[3]
    return places[::-1]


def strays(times: NDArray[np.int64], dated: bool) -> dict[int, int]:
    """The places in a rising file whose time is wrong, each with a neighbour that shows it.

    They are off the longest rise. A row that fills a gap in it, on a weekday that it has, is only
    out of place, and a repeat of an earlier time is not judged here.
    """
    falls = np.flatnonzero(times[1:] < times[:-1])
    # Three rows can show one wrong stamp, unless they may run newest first.
    if not 0 < len(falls) <= max(len(times) // 4, int(times.argmax() > 0)):
        return {}
    # Either side of a fall may be the wrong one, and among few rows it would set the pace.
    stride = min(
        longest_stride(np.delete(times, side)[-RECENT:].tolist(), dated)
        for side in (falls, falls + 1)
    )
    places = np.array(longest_rise(times.tolist(), stride))
    rise, others = times[places], np.delete(np.arange(len(times)), places)
    own, following = times[others], places.searchsorted(others)
    lead = own - rise[following.clip(max=len(rise) - 1)]
    is_foreign = ~np.isin(own // DAY % 7, rise // DAY % 7)
    is_far = (lead > stride) & ((own > rise[-1]) | is_foreign)
    ahead = is_far | ((lead > 0) & np.isin(own, rise))
    behind = (rise[0] - own > stride) & (following > 0)
    # Blocks of rows in the wrong order, such as a year each, join up without a leap.
    for outside in own > rise[-1], own < rise[0]:
        joined = np.sort(np.r_[own[outside], rise[[0, -1]]])
        if np.count_nonzero(np.diff(joined) > 2 * stride) <= 1 < np.count_nonzero(outside):
            ahead, behind = ahead & ~outside, behind & ~outside
    wrong = ahead | behind
    return dict(
        zip(others[wrong].tolist(), places[(following - behind)[wrong]].tolist(), strict=True)
    )


def why_stray(time: object, following: object) -> str:
    return f"{time} lies far in the future of the next row, {following}. Correct the date."


def why_early(time: object, previous: object) -> str:
    return f"{time} lies far before the other rows, but follows {previous}. Correct the date."


def runs_backwards(ticks: NDArray[np.int64], is_file: bool = False) -> bool:
    """Whether a feed's first rows are newest first.

    Long falls are wrong stamps and not an order. So are only one or two, unless a file has no rise.
    """
    steps = np.diff(ticks)
    falls = np.count_nonzero((steps < 0) & (steps > -100 * DAY))
    return bool(2 * falls > max(len(steps), 4) or (is_file and 0 < falls == len(steps)))
