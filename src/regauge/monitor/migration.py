"""The monitor's part of an older state file, converted to today's keys."""

import logging
from dataclasses import asdict
from typing import Any

from regauge.monitor.regime import PageHinkley

logger = logging.getLogger("regauge")


def monitor_from_format_1(saved: dict[str, Any]) -> dict[str, Any]:
    """Format 1 called the seen rows a ledger, and saved the regime test under river's names."""
    regime = saved["regime"]
    return {
        "seen": saved["ledger"],
        "regime": regime | {"detector": asdict(_detector_from(regime["detector"]))},
        "reading": saved["reading"],
        "output": saved["output"],
    }


def _detector_from(old: dict[str, Any]) -> PageHinkley:
    """Format 1 holds each running sum and its extreme so far. Only the gap between them counts."""
    try:
        if old["_drift_detected"]:  # It would have started anew with the next value.
            return PageHinkley()
        n, mean = old["_x_mean"]
        rise = old["_sum_increase"] - old["_min_increase"]
        fall = old["_max_decrease"] - old["_sum_decrease"]
    except KeyError:  # The names were those of whichever release of river was installed.
        logger.warning("The state's regime test cannot be read, so it starts anew.")
        return PageHinkley()
    # Before the first value the extremes are infinite, and both gaps are -inf.
    return PageHinkley(int(n), mean, max(rise, 0.0), max(fall, 0.0))
