"""Daily values whose stamps have a time of day that would split one day into several rows."""

from dataclasses import replace

import numpy as np

from regauge.arrays import Floats
from regauge.io.context import ReadContext
from regauge.io.options import listed
from regauge.io.series import AssetSeries, time_text

_FRIDAY, _SATURDAY, _SUNDAY, _MONDAY = 1, 2, 3, 4  # Days since 1970, modulo 7.
_EARLIEST_MIDNIGHT = np.timedelta64(11, "h")  # Auckland's, in UTC.
_LATEST_CLOSE = np.timedelta64(18, "h")  # Of a market that trades on Sundays, even in local time.
_QUARTER_HOUR = np.timedelta64(15, "m")  # Every zone's offset is a multiple.


def one_row_a_day(series: AssetSeries, context: ReadContext) -> AssetSeries:
    """Merge the rows of each day, if no asset has two values on a day before the last.

    Markets stamp their closes at different hours, and a download may end in a live quote.
    """
    times, settled = series.times, context.rows_are_days
    if times.dtype.kind != "M" or len(times) < (2 if settled else 3) or settled is False:
        return series
    days = times.astype("M8[D]")
    starts = np.flatnonzero(np.r_[True, days[1:] != days[:-1]])
    if (len(starts) < 2 and not settled) or (days == times).all():
        return series
    quoted = ~np.isnan(series.values)
    counts = np.add.reduceat(quoted, starts, axis=1, dtype=np.int32)
    if counts[:, :-1].max(initial=0) > 1 or counts[:, -1].max() > min(len(starts), 2):
        return series
    live = counts[:, -1].max() == 2
    staggered = np.count_nonzero(np.diff(starts, append=len(times)) > 1) > (not settled)
    midnights = len(starts) > 1 and (days == times)[: starts[-1]].all()
    # Two days with a row or two each may well be the ends of two sessions.
    if not (staggered or live or midnights) or (len(starts) < 3 and live != midnights):
        return series
    assets, rows = np.nonzero(quoted)
    # Where a day has one stamp, such as its open, that one stays.
    stamps = days[starts] if staggered or midnights else times[starts]
    own = stamps[np.searchsorted(starts, rows, "right") - 1]
    if staggered:
        context.notice("each asset has one value a day, so a day's rows are merged into one")
        # In UTC, a midnight in the east is on the day before, and an evening in the west on the
        # day after. The week then runs from Sunday, or to Saturday.
        weekdays, hours = own.view(np.int64) % 7, (times - days)[rows]
        sunday, early = context.options.get("sunday"), hours < _EARLIEST_MIDNIGHT
        late = ~early & (sunday != "trading")
        if not sunday:
            late &= (hours % _QUARTER_HOUR).view(np.int64) == 0
        for shift, side, ends in (1, late, (_SUNDAY, _FRIDAY)), (-1, early, (_SATURDAY, _MONDAY)):
            weekend, weekday = (np.bincount(assets, side & (weekdays == day)) for day in ends)
            moved = weekend > 4 * weekday
            unclear = assets[moved[assets] & side & (weekdays == _SUNDAY) & (hours < _LATEST_CLOSE)]
            if shift > 0 and len(unclear) and not sunday:
                raise context.error(
                    f"the week of {listed([series.labels[at] for at in np.unique(unclear)])} runs "
                    "from Sunday afternoon to Thursday. Pass --sunday trading if that market "
                    "trades on Sundays, or --sunday monday if these are eastern midnights in UTC."
                )
            own = own + (shift * (side & moved[assets])).astype("m8[D]")
            if names := [series.labels[at] for at in np.flatnonzero(moved)]:
                context.notice(f"moved {listed(names)} by {shift:+} day, off the weekend")
    if live or midnights:
        day = time_text(days[-1])
        context.notice(
            f"took {time_text(times[-1])}, which seems a live quote, for the one row of {day}"
        )
    merged, places = np.unique(own, return_inverse=True)

    def merge(values: Floats) -> Floats:
        matrix = np.full((len(values), len(merged)), np.nan)
        matrix[assets, places] = values[assets, rows]  # Of two values, the later one stays.
        return matrix

    return replace(series.map(merge), times=merged.astype(times.dtype))
