"""The monitor's part of an older state file, converted to today's keys."""

from dataclasses import asdict
from typing import Any

import numpy as np

from regauge.io.zones import FeedZones
from regauge.monitor.regime import PageHinkley
from regauge.monitor.seen_rows import SeenRows
from regauge.monitor.times import EPOCH, ORDINAL_UNIT
from regauge.notices import logger


def monitor_from_format_1(saved: dict[str, Any]) -> dict[str, Any]:
    """Format 1 called the seen rows a ledger, and saved the regime test under river's names."""
    regime, seen = saved["regime"], saved["ledger"] | {"strays": np.empty((2, 0), np.int64)}
    output = saved["output"]
    return {
        "seen": seen,
        "regime": regime | {"detector": asdict(_detector_from(regime["detector"]))},
        "reading": saved["reading"],
        "zones": vars(_zones_of(SeenRows.restored(seen))),
        "output": output | {"unjournaled": True} if output and output["running"] else output,
        "recent": None,
    }


def _zones_of(seen: SeenRows) -> FeedZones:
    """Format 1 kept no rule for zones, and ignored their names. Its times show what it did."""
    if seen.last is None or not seen.dated:
        return FeedZones()
    return FeedZones(seen.are_days(), wall_until=EPOCH + seen.last * ORDINAL_UNIT, first_offset=0)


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
