"""The schedule of the EWMA, and the sums of its weights."""

import numpy as np

from regauge._kernels import tuning
from regauge._kernels.config import Config
from regauge._kernels.laws.information import skew_rates
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.parts import Part
from regauge._kernels.tuning import AUTO_HALF_LIFE


class Weights(Part):
    ewma: float  # a new row's weight, once 1/n has fallen below it
    count: float  # rows learned; inf if there is no 1/n phase
    squared: float  # the sum of the squared weights w: one over the effective number of rows
    # Sums of each row's share z of S. It falls behind its weight while the gauge drifts.
    shares: float
    shares_squared: float
    shares_cubed: float
    seeded: float  # how many assets' worth of S was given, not learned

    def stand_for(self, count: float, squared: float, cubed: float) -> None:
        """Say what lies behind eta: `count` rows, whose weights have these sums of powers."""
        self.count, self.shares, self.shares_cubed = count, 1.0, cubed
        self.squared = self.shares_squared = squared


@kernel
def ewma_weight(config: Config, d: int) -> float:
    """1 - 2^(-1 / half_life)."""
    half_life = config.half_life
    if np.isnan(half_life):
        half_life = d + AUTO_HALF_LIFE
    return float(-np.expm1(-np.log(2.0) / half_life))


@kernel
def next_weight(config: Config, weights: Weights, stillness: float) -> float:
    """Count a row and return its weight, max(w, 1/n).

    If that share of rows is all zeros, the best memory is longer by 1 / sqrt(1 - stillness).
    """
    ewma = weights.ewma
    if stillness > 0.0 and np.isnan(config.half_life):
        ewma *= np.sqrt(1.0 - stillness)
    weights.count += 1.0
    w = max(ewma, 1.0 / weights.count)
    weights.squared = (1.0 - w) * (1.0 - w) * weights.squared + w * w
    weights.seeded *= (1.0 - w) * (1.0 - w)
    return float(w)


@kernel
def shape_haste(
    config: Config, weights: Weights, w: float, c: float, d: float, skew: float
) -> float:
    """By how much the step of Y's shape is lengthened, for a row of weight w.

    EM corrects only the share of an error in the shape that the rows carry information on: for one
    asset, a few percent. So its step is lengthened until the shape is an average over all rows so
    far or, later, over a few memories of the EWMA. `skew` is the share of Y's spread that gamma
    explains, which is information too.
    """
    if config.shrinkage == 0.0:
        return 1.0
    c = max(c, tuning.SHAPE_LEAST_SPREAD)
    information = skew_rates(c, c, d)[0] ** 2 * d / (d + 2.0) + skew
    wanted = max(1.0 / (weights.count + tuning.SHAPE_PRIOR_ROWS), w / tuning.SHAPE_MEMORIES)
    if wanted <= w * information:
        return 1.0
    return float(max(min(wanted / information, tuning.LARGEST_SHAPE_STEP) / w, 1.0))


@kernel
def add_share(weights: Weights, keep: float, z: float) -> None:
    """The old rows keep this much of their shares of S, and a new one has z."""
    weights.shares = keep * weights.shares + z
    weights.shares_squared = keep * keep * weights.shares_squared + z * z
    weights.shares_cubed = keep * keep * keep * weights.shares_cubed + z * z * z
