"""The laws of the clocks, and how they are learned.

Y and U are inverse gamma, restricted to evenly spaced logs. So the density is a finite sum, and
needs no quadrature. Each U_i is inverse gamma too, which makes s_i a Student t given Y.
"""

import math

import numpy as np

from regauge._kernels.clocks import tuning
from regauge._kernels.clocks.climb import climb, clipped
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.parts import Part, array
from regauge._kernels.native.sums import total
from regauge.arrays import Floats

MARKET_NODES = 8


class Clock(Part):
    """Its arrays have `n` entries in use."""

    n: int
    shape: float
    logs: Floats = array("node")
    nodes: Floats = array("node")
    log_chances: Floats = array("node")
    rarities: Floats = array("node")  # -log of the chance of more, and half that of as much
    mean: float
    mean_log: float
    mean_inverse: float

    def lay_out(self, logs: Floats) -> None:
        self.n = len(logs)
        self.logs[: self.n], self.nodes[: self.n] = logs, np.exp(logs)


class Tails(Part):
    common: Clock
    market: Clock
    skew: float
    freedom: Floats = array("slot", fill=1)  # of each asset's Student t
    log_norms: Floats = array("slot")  # of those
    norm_slopes: Floats = array("slot")  # their derivatives in the degrees of freedom


class Shapes(Part):
    """What the tails will be at the next renewal, and the information behind each number."""

    log_common: float
    log_market: float
    skew: float
    log_freedom: float  # of the degrees of freedom beyond 2
    own_freedom: Floats = array("slot")  # added to that
    common_information: float
    market_information: float
    skew_information: float
    freedom_information: float


def common_logs(d: int) -> Floats:
    """The logs of Y. The more cells pin Y down, the closer together they lie."""
    step = min(tuning.COMMON_STEP, tuning.COMMON_STEP_OF_ONE / math.sqrt(d))
    low, high = tuning.COMMON_RANGE
    return step * np.arange(math.ceil(low / step), math.floor(high / step) + 1, dtype=float)


def market_logs() -> Floats:
    return tuning.MARKET_STEP * (
        np.arange(MARKET_NODES, dtype=float) - tuning.MARKET_NODES_BELOW_ONE
    )


@kernel
def _set_shape(clock: Clock, shape: float) -> None:
    clock.shape, above = shape, 0.0
    clock.mean = clock.mean_log = clock.mean_inverse = 0.0
    for j in range(clock.n - 1, -1, -1):
        clock.log_chances[j] = shape * (1.0 - clock.logs[j] - 1.0 / clock.nodes[j])
        weight = np.exp(clock.log_chances[j])
        clock.rarities[j] = above + 0.5 * weight
        above += weight
        clock.mean += weight * clock.nodes[j]
        clock.mean_log += weight * clock.logs[j]
        clock.mean_inverse += weight / clock.nodes[j]
    clock.mean, clock.mean_log = clock.mean / above, clock.mean_log / above
    clock.mean_inverse /= above
    for j in range(clock.n):
        clock.log_chances[j] -= np.log(above)
        clock.rarities[j] = -np.log(clock.rarities[j] / above)


@kernel
def renew_tails(tails: Tails, shapes: Shapes, d: int) -> None:
    _set_shape(tails.common, np.exp(shapes.log_common))
    _set_shape(tails.market, np.exp(shapes.log_market))
    tails.skew, centre = shapes.skew, total(shapes.own_freedom, d) / d
    low, high = tuning.LOG_FREEDOM_RANGE
    for i in range(d):
        shapes.own_freedom[i] -= centre
        nu = 2.0 + np.exp(clipped(shapes.log_freedom + shapes.own_freedom[i], low, high))
        tails.freedom[i] = nu
        tails.log_norms[i] = math.lgamma(0.5 * nu + 0.5) - math.lgamma(0.5 * nu)
        tails.log_norms[i] -= 0.5 * np.log(np.pi * nu)
        # An asymptotic series, within 1% at nu = 2.5.
        tails.norm_slopes[i] = (0.25 - (0.125 - 0.25 / (nu * nu + 2.0)) / (nu * nu)) / (nu * nu)


@kernel
def _moved_shape(
    clock: Clock, log_shape: float, information: float, mean_log: float, mean_inverse: float
) -> tuple[float, float]:
    gap = clock.mean_log + clock.mean_inverse - mean_log - mean_inverse
    score = max(clock.shape * gap, -tuning.LARGEST_SHAPE_SCORE)
    log_shape, information = climb(log_shape, information, score, score * score, tuning.SHAPE_PRIOR)
    return clipped(log_shape, *tuning.LOG_SHAPE_RANGE), information


@kernel
def learn_clocks(
    shapes: Shapes, tails: Tails, of_y: tuple[float, float], of_u: tuple[float, float], skew: float
) -> None:
    """From the posterior means of log Y and 1/Y, of log U and 1/U, and the score of the skew."""
    shapes.log_common, shapes.common_information = _moved_shape(
        tails.common, shapes.log_common, shapes.common_information, *of_y
    )
    shapes.log_market, shapes.market_information = _moved_shape(
        tails.market, shapes.log_market, shapes.market_information, *of_u
    )
    skew = clipped(skew, -tuning.LARGEST_SHAPE_SCORE, tuning.LARGEST_SHAPE_SCORE)
    shapes.skew, shapes.skew_information = climb(
        shapes.skew, shapes.skew_information, skew, skew * skew, tuning.SKEW_PRIOR
    )


@kernel
def learn_freedom(
    shapes: Shapes, tails: Tails, spreads: Floats, squares: Floats, seen: Floats, n_rows: float
) -> None:
    """`spreads` is log(1 + s^2/nu), and `squares` is s^2 E[1/U_i | x], both at Y = 1.

    The score is taken net of the scale's, so that a wrong scale does not read as a tail.
    """
    rows = tuning.OWN_FREEDOM_PRIOR_ROWS + min(n_rows, 1.0 / (1.0 - tuning.PARAMETER_MEMORY))
    gain, score, news = 1.0 / (tuning.FREEDOM_INFORMATION * rows), 0.0, 0.0
    for i in range(len(seen)):
        nu = tails.freedom[i]
        own = tails.norm_slopes[i] - 0.5 * spreads[i]
        own += (0.5 * squares[i] + (squares[i] - 1.0) / (nu + 1.0)) / nu
        own *= seen[i] * (nu - 2.0)
        shapes.own_freedom[i] += gain * own
        score, news = score + own, news + own * own
    log_freedom, shapes.freedom_information = climb(
        shapes.log_freedom, shapes.freedom_information, score, news, tuning.FREEDOM_PRIOR
    )
    shapes.log_freedom = clipped(log_freedom, *tuning.LOG_FREEDOM_RANGE)
