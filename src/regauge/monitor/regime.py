"""A change of regime: river's Page-Hinkley test on the size of the rows."""

import logging
import math
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path
from typing import Any

import river
from river import stats

from regauge._kernels.state import LEVEL
from regauge.online.engine import Engine

logger = logging.getLogger("regauge")

# In standard deviations. River's default alpha lets the sums forget, which after some thousands
# of rows cancels the slack `delta` and lets false alarms through.
_DETECTOR = {"delta": 0.5, "threshold": 8.0, "alpha": 1.0, "min_instances": 5}
_SLOW, _FAST = 250, 5
_LEAST_ROWS = 20  # before the spread is known well enough
_CLIP = 3.5  # so that no single row is a regime


@cache
def _page_hinkley() -> Any:
    """The class, without `import river.drift`: that brings scipy.stats, 0.6 s of each cron run."""
    spec = PathFinder.find_spec("page_hinkley", [str(Path(river.__file__).parent / "drift")])
    if spec is None or spec.loader is None:
        from river.drift import PageHinkley

        return PageHinkley
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.PageHinkley


def fast_variance(engine: Engine) -> float:
    """What adaptive mode divides the next row's variance by. It would hide a change from Y."""
    state = engine.state
    if state is None or not engine.settings.adaptive:
        return 1.0
    levels = state.vectors[LEVEL].tolist()
    return math.exp(sum(levels) / max(len(levels) - levels.count(0.0), 1))


class Regime:
    """Watches the log of each row's variance multiplier, in units of its own spread."""

    def __init__(self, saved: dict[str, Any] | None = None) -> None:
        self._detector = _page_hinkley()(**_DETECTOR)
        self._n, self._slow, self._fast, self._variance = 0, 0.0, 0.0, 0.0
        if saved:
            self._n, self._slow, self._fast, self._variance = saved["moments"]
            self._restore(saved["detector"])

    def update(self, y: float) -> str | None:
        """At a change, whether volatility has gone up or down."""
        if not 0 < y < math.inf:
            return None
        x, detector = math.log(y), self._detector
        self._n += 1
        ready = self._n > _LEAST_ROWS and self._variance > 0
        spread = math.sqrt(self._variance)
        if ready and abs(x - self._fast) > _CLIP * spread:
            x = self._fast + math.copysign(_CLIP * spread, x - self._fast)
        step, weight = x - self._slow, 1 / min(self._n, _SLOW)
        self._slow += weight * step
        self._variance = (1 - weight) * (self._variance + weight * step * step)
        self._fast += (x - self._fast) / min(self._n, _FAST)
        if not ready:
            return None
        detector.update((x - self._slow) / spread)
        if not detector.drift_detected:
            return None
        return "up" if self._fast > self._slow else "down"

    def saved(self) -> dict[str, Any]:
        """River saves by pickle only, so the detector's numbers are taken by name."""
        moments = [self._n, self._slow, self._fast, self._variance]
        return {"moments": moments, "detector": self._numbers()}

    def _numbers(self) -> dict[str, Any]:
        return {
            name: [value.n, value.get()] if isinstance(value, stats.Mean) else value
            for name, value in vars(self._detector).items()
            if name.startswith("_") and isinstance(value, int | float | stats.Mean)
        }

    def _restore(self, numbers: dict[str, Any]) -> None:
        if numbers.keys() != self._numbers().keys():
            logger.warning("River's drift detector has changed, so the regime test starts anew.")
            return
        for name, value in numbers.items():
            if not isinstance(value, list):
                setattr(self._detector, name, value)
            elif value[0]:
                getattr(self._detector, name).update(value[1], value[0])
