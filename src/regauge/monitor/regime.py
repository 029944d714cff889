"""Detects a change of regime: a lasting shift in volatility, as opposed to one wild row."""

import math
from dataclasses import asdict, dataclass
from typing import Any

# The test's settings, in standard deviations. benchmarks/monitor_regime.py measures what they
# give: how rare false alerts are, and how soon a doubling of volatility is found.
SLACK, THRESHOLD = 0.5, 8.0
LEAST_VALUES = 5  # after a start or a change, before the test's own mean is of use

_SLOW_ROWS, _FAST_ROWS = 250, 5  # the memories of the usual level (a year) and of the current one
_LEAST_ROWS = 20  # before the spread is known well enough
_CLIP = 3.5  # standard deviations from the current level, so that no single row is a regime


@dataclass
class PageHinkley:
    """The two-sided Page-Hinkley test for a shift in the mean of a series.

    With e the gap between a value and the mean of all since the last change:

        rise = max(0, rise + e - SLACK)        fall = max(0, fall - e - SLACK)

    A change is found when either passes THRESHOLD. The sums do not decay: over thousands of
    values a decay would cancel the slack, and let false alerts through.
    """

    n: int = 0
    mean: float = 0.0
    rise: float = 0.0
    fall: float = 0.0

    def update(self, x: float) -> str | None:
        """At a change, return "up" or "down", and start anew."""
        self.n += 1
        self.mean += (x - self.mean) / self.n
        self.rise = max(0.0, self.rise + (x - self.mean) - SLACK)
        self.fall = max(0.0, self.fall - (x - self.mean) - SLACK)
        if self.n < LEAST_VALUES or max(self.rise, self.fall) <= THRESHOLD:
            return None
        direction = "up" if self.rise > self.fall else "down"
        self.n, self.mean, self.rise, self.fall = 0, 0.0, 0.0, 0.0
        return direction


class Regime:
    """Runs the test on the log of each row's variance multiplier, standardised by its past."""

    def __init__(self, saved: dict[str, Any] | None = None) -> None:
        self._detector = PageHinkley(**saved["detector"]) if saved else PageHinkley()
        self._n, self._slow, self._fast, self._variance = 0, 0.0, 0.0, 0.0
        if saved:
            self._n, self._slow, self._fast, self._variance = saved["moments"]

    def update(self, y: float) -> str | None:
        """Take a row's variance multiplier. At a change, return "up" or "down"."""
        if not 0 < y < math.inf:
            return None
        x = math.log(y)
        self._n += 1
        ready = self._n > _LEAST_ROWS and self._variance > 0
        spread = math.sqrt(self._variance)
        if ready and abs(x - self._fast) > _CLIP * spread:
            x = self._fast + math.copysign(_CLIP * spread, x - self._fast)
        gap, weight = x - self._slow, 1 / min(self._n, _SLOW_ROWS)
        self._slow += weight * gap
        self._variance = (1 - weight) * (self._variance + weight * gap * gap)
        self._fast += (x - self._fast) / min(self._n, _FAST_ROWS)
        return self._detector.update((x - self._slow) / spread) if ready else None

    def saved(self) -> dict[str, Any]:
        moments = [self._n, self._slow, self._fast, self._variance]
        return {"moments": moments, "detector": asdict(self._detector)}
