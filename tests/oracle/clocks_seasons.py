"""A log variance for each time of day. Times are in seconds, and rise."""

import math
from collections import defaultdict

import numpy as np

HOUR, DAY = 3600, 86400


class Seasons:
    """A season is None on daily rows, "opening" after a night, or else five minutes of the day."""

    def __init__(self):
        self.levels, self.counts = defaultdict(float), defaultdict(int)
        self.times, self.last_opening = [], None
        self.log_step = self.summer = self.mean_error = 0.0

    def of(self, time):
        step = math.exp(self.log_step)
        if time is None or len(self.times) < 2 or step > 16 * HOUR:
            return None
        if time - self.times[-1] > max(6 * HOUR, 3 * step):
            return "opening"
        return (time - self.summer) % DAY // 300

    def note(self, time):
        if time is None:
            return
        if self.of(time) == "opening":
            if self.last_opening is not None:
                moved = (time - self.last_opening) % DAY
                self.summer += {HOUR: HOUR, DAY - HOUR: -HOUR}.get(moved, 0)
            self.last_opening = time
        if self.times:
            error = math.log(time - self.times[-1]) - self.log_step
            self.log_step += error / min(len(self.times), 100)
        self.times.append(time)

    def learn(self, season, error, variance):
        """`error` estimates that of the row's log variance. Its mean is not a season's to mend."""
        if season is None:
            return
        error = np.clip(error, -4, 4)
        self.mean_error += (error - self.mean_error) / 500
        self.counts[season] += 1
        prior = 10 if season == "opening" else 0.3
        gain = max(1 / (self.counts[season] + variance / prior), 0.015)
        self.levels[season] = (1 - 1e-4) * (self.levels[season] + gain * (error - self.mean_error))
