"""The direction of the skew, Sigma^-1 gamma, and how fast it turns."""

import numpy as np

from regauge._kernels.covariance.store import Covariance
from regauge._kernels.native.jit import kernel, reduction
from regauge._kernels.native.parts import Part, array
from regauge.arrays import Floats, Integers


class Directions(Part):
    count: int
    recent: Floats = array("lag", "slot")  # a ring, each at unit gross


@reduction
def turn_direction(directions: Directions, cov: Covariance) -> tuple[float, float]:
    """Store today's direction. Return its cosine and its turnover."""
    d, h, lag, gross = cov.d, cov.h, len(directions.recent), 0.0
    oldest = directions.recent[directions.count % lag]
    last = directions.recent[(directions.count + lag - 1) % lag]
    for i in range(d):
        gross += abs(h[i])
    to_unit = 1.0 / gross if gross > 0.0 else 0.0
    product = new = old = change = before = 0.0
    for i in range(d):
        now = to_unit * h[i]
        product += now * oldest[i]
        new += now * now
        old += oldest[i] * oldest[i]
        change += abs(now - last[i])
        before += abs(last[i])
    for i in range(d):
        oldest[i] = to_unit * h[i]
    directions.count += 1
    cosine = min(max(product / np.sqrt(new * old), -1.0), 1.0) if new * old > 0.0 else np.nan
    # What `last` lacks of unit gross was held in assets that have been retired, and is sold.
    return cosine, 0.5 * (change + abs(1.0 - before)) if before > 0.0 else np.nan


@kernel
def write_direction(cov: Covariance, slots: Integers, out: Floats) -> None:
    """A multiple of the direction by column, with zeros for the assets outside the model."""
    for j in range(len(out)):
        out[j] = cov.h[slots[j]] if slots[j] >= 0 else 0.0
