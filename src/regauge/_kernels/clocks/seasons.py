"""A log variance for each time of day, on intraday rows.

A *season* is five minutes of the day, or the first row after a night or a weekend. A time is in
seconds since 1970, or NaN. A row without one is taken to follow the last as is usual.
"""

import numpy as np

from regauge._kernels.clocks import tuning
from regauge._kernels.clocks.climb import clipped
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.parts import Part, array
from regauge.arrays import Floats, Integers

_DAY, _HOUR = 86_400.0, 3_600.0
NO_SEASON, OPENING, _MIDNIGHT = range(3)
N_SEASONS = _MIDNIGHT + int(_DAY / tuning.SEASON_SECONDS)


class Seasons(Part):
    n_times: int
    last_time: float
    log_step: float  # a running mean, of the seconds between two rows
    last_opening: float
    summer: float  # by how much daylight saving has moved the openings, as it does in UTC
    last: int
    # What comes after each: it changes once another has come twice running, so not for a half day.
    following: Integers = array(N_SEASONS, dtype=np.int16)
    latest: Integers = array(N_SEASONS, dtype=np.int16)
    n_in_last: int  # rows in succession
    lengths: Integers = array(N_SEASONS, dtype=np.int32)  # that number, when each last ended
    levels: Floats = array(N_SEASONS)
    counts: Floats = array(N_SEASONS)
    mean_error: float  # which is for the common level to mend, not a season


@kernel
def season_after(seasons: Seasons, season: int, n_in_it: int) -> int:
    return season if n_in_it < seasons.lengths[season] else int(seasons.following[season])


@kernel
def season_of(seasons: Seasons, time: float) -> int:
    if np.isnan(time):
        return season_after(seasons, seasons.last, seasons.n_in_last)
    step = np.exp(seasons.log_step)
    if seasons.n_times < 2 or step > tuning.LONGEST_INTRADAY_STEP:
        return NO_SEASON
    if time - seasons.last_time > max(tuning.SHORTEST_NIGHT, tuning.NIGHT_IN_STEPS * step):
        return OPENING
    return min(
        _MIDNIGHT + int((time - seasons.summer) % _DAY / tuning.SEASON_SECONDS), N_SEASONS - 1
    )


@kernel
def note_time(seasons: Seasons, season: int, time: float) -> None:
    if season != seasons.last or season == OPENING:
        last = seasons.last
        if season == seasons.latest[last] or seasons.following[last] == NO_SEASON:
            seasons.following[last] = season
        seasons.latest[last] = season
        seasons.lengths[seasons.last] = min(seasons.n_in_last, 2**30)
        seasons.last, seasons.n_in_last = season, 0
    seasons.n_in_last += 1
    if np.isnan(time) or (seasons.n_times > 0 and time == seasons.last_time):
        return
    if season == OPENING:
        moved = (time - seasons.last_opening + _HOUR) % _DAY - _HOUR
        if abs(moved) == _HOUR and seasons.counts[OPENING] > 0.0:
            seasons.summer += moved
        seasons.last_opening = time
    if seasons.n_times > 0:
        weight = 1.0 / min(seasons.n_times, tuning.STEPS_REMEMBERED)
        seasons.log_step += weight * (np.log(abs(time - seasons.last_time)) - seasons.log_step)
    seasons.n_times, seasons.last_time = seasons.n_times + 1, time


@kernel
def learn_season(seasons: Seasons, season: int, error: float, variance: float) -> None:
    """`error` estimates that of the row's log variance, and has this variance."""
    if season == NO_SEASON:
        return
    error = clipped(error, -tuning.LARGEST_SEASON_ERROR, tuning.LARGEST_SEASON_ERROR)
    seasons.mean_error += (error - seasons.mean_error) / tuning.SEASON_ERRORS_REMEMBERED
    seasons.counts[season] += 1.0
    prior = tuning.OPENING_VARIANCE if season == OPENING else tuning.SEASON_VARIANCE
    gain = max(1.0 / (seasons.counts[season] + variance / prior), tuning.LEAST_SEASON_GAIN)
    seasons.levels[season] += gain * (error - seasons.mean_error)
    seasons.levels[season] *= 1.0 - tuning.SEASON_DECAY
