"""Whether a feed has gone stale. No calendar is needed: its own rows show when it rests."""

import numpy as np
from numpy.typing import NDArray

from regauge.io.dates.rhythm import DAY, HOUR, MINUTE, RECENT, usual_step

ARCHIVE = 365 * DAY
"""Rows older than this are a replay of the past, whose stamps say nothing about the present."""
_FURTHEST_ZONE = 14 * HOUR
_EVENING = 8 * HOUR  # West of Greenwich, an evening's run falls on the next day in UTC.
_HOLIDAYS = 2  # trading days in succession, as at Easter and Christmas
_LONGEST_HOLIDAYS = 7  # as at the Chinese New Year; a longer gap in the past was an outage
_STEPS_IN_A_SESSION, _STEPS_OF_A_SLOW_FEED = 10, 3  # missed, before a feed is stale


def is_stale(
    times: NDArray[np.int64], arrived: int, now: int, published: int | None = None
) -> bool:
    """`times` are the ordinals of the latest rows, and the last of them `arrived` by then.

    Time counts from that row's own date, or from when the feed was last seen to be `published`.
    """
    last, step = int(times[-1]), usual_step(times[-RECENT:].tolist(), dated=True)
    is_live = -_FURTHEST_ZONE < now - last < ARCHIVE
    since = max(last, (published or last) - _EVENING) if is_live else arrived
    if step > 4 * DAY:
        return now - since > _STEPS_OF_A_SLOW_FEED * step
    if is_live and step < DAY / 2 and len(times) > 2:
        gaps = np.diff(times)
        pause = max(_STEPS_IN_A_SESSION * step, MINUTE, 2 * gaps[gaps < HOUR].max(initial=0))
        if now - min(arrived, last + _FURTHEST_ZONE) > pause and not _may_rest(times, step, pause):
            return True
    days = np.unique(times // DAY).astype("M8[D]")
    week = "1111111" if np.is_busday(days, "0000010").any() else "1111100"
    holidays = np.busday_count(days[:-1] + np.timedelta64(1, "D"), days[1:], week)
    allowed = holidays[holidays <= _LONGEST_HOLIDAYS].max(initial=_HOLIDAYS)
    first, today = np.array([since // DAY + 1, (now - _EVENING) // DAY]).astype("M8[D]")
    return bool(np.busday_count(first, today, week) > allowed)


def _may_rest(times: NDArray[np.int64], step: int, pause: int) -> bool:
    """Whether the last row may have closed a session: on a round time, or as others did."""
    closes = times[:-1][np.diff(times) > pause]
    if not len(closes) and times[-1] - times[0] > 7 * DAY:
        return False

    def is_near(marks: NDArray[np.int64], period: int, reach: int) -> bool:
        return bool(((times[-1] - marks + reach) % period <= 2 * reach).any())

    # Until the feed has shown its close, any quarter of an hour may be it.
    period = (30 if len(closes) else 15) * MINUTE
    return is_near(np.zeros(1, np.int64), period, max(step, MINUTE)) or is_near(closes, DAY, pause)
