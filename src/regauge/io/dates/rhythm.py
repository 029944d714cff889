"""The pace of a feed's rows, by which a mistyped stamp is told from a right one.

Times are whole numbers here: microseconds, or the numbers of rows.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

SECOND = 1_000_000
MINUTE, HOUR, DAY = 60 * SECOND, 3600 * SECOND, 86_400 * SECOND

RECENT = 33
"""So many of the latest times show the pace."""
_STEPS_IN_A_LEAP = 3  # A weekend of daily rows is none.


def usual_step(times: Sequence[int], dated: bool) -> int:
    """The gap that three in four do not pass. With too few times, a day, a minute or a row."""
    if gaps := sorted(abs(b - a) for a, b in pairwise(times)):
        return gaps[3 * (len(gaps) - 1) // 4]
    return 1 if not dated else MINUTE if any(time % DAY for time in times) else DAY


def longest_stride(times: Sequence[int], dated: bool) -> int:
    """The longest gap that is no leap. Ticks come in bursts, so a second never is one."""
    return max(_STEPS_IN_A_LEAP * usual_step(times, dated), SECOND if dated else 0)


def strays(times: NDArray[np.int64], dated: bool) -> list[int]:
    """The places in a rising file whose time leaps ahead of its neighbours, or behind all rows.

    A row that fills a gap among the others, on a weekday that they have, is only out of place.
    """
    falls = np.flatnonzero(times[1:] < times[:-1]).tolist()
    if not falls or 4 * len(falls) > len(times):
        return []
    rest = np.delete(times, falls)
    stride = longest_stride(rest[-RECENT:].tolist(), dated)
    weekdays = np.unique(rest // DAY % 7)
    ahead = [
        at
        for at in falls
        if times[at] - times[at + 1] > stride
        and (at == 0 or times[at - 1] < times[at + 1])
        and (times[at] > rest.max() or times[at] in rest or times[at] // DAY % 7 not in weekdays)
    ]
    start = np.delete(times, np.add(falls, 1)).min()
    behind = [
        at + 1
        for at in falls
        if start - times[at + 1] > stride and (times[at] < times[at + 2 : at + 3]).all()
    ]
    return sorted({*ahead, *behind})


def why_stray(time: object, following: object) -> str:
    return f"{time} lies far in the future of the next row, {following}. Correct the date."


def why_early(time: object, previous: object) -> str:
    return f"{time} lies far before the other rows, but follows {previous}. Correct the date."
