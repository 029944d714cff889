"""The distribution function, quantile and shortfall of X = skew * Y + sqrt(Y) Z, for one asset.

Each is an integral over log Y of a normal expression, by the trapezoid rule. The nodes are centred
on, and as close as, the posterior of Y given x, so far tails keep their relative accuracy.
"""

import math
from typing import NamedTuple

import numpy as np

from regauge._kernels.laws.families import Law
from regauge._kernels.native.jit import kernel

_MAX_NODES = 1_000_000
_ROOT_HALF, _PHI = math.sqrt(0.5), 1.0 / math.sqrt(2.0 * math.pi)


class Tail(NamedTuple):
    mass: float  # P(X <= x)
    density: float
    slope: float  # of the density
    moment: float  # E[X; X <= x]


@kernel
def lower_tail(law: Law, skew: float, x: float, tolerance: float) -> Tail:
    p, a, b = law.p - 0.5, max(law.a + skew * skew, 1e-30), max(law.b + x * x, 1e-30)
    curvature = np.sqrt(p * p + a * b)
    centre = np.log((p + curvature) / a if p >= 0.0 else b / (curvature - p))
    digits = -np.log(tolerance)
    step = 2.0 * np.pi / np.sqrt(2.0 * digits * min(curvature + 1.0, 1e8) + 0.55 * digits * digits)
    unbounded = law.a == 0.0 and -law.p <= (1.0 if skew < 0.0 else 0.5)
    mass = density = slope = moment = 0.0
    for side in (1.0, -1.0):
        t = centre if side > 0.0 else centre - step
        root, factor, last = np.exp(0.5 * t), np.exp(0.5 * side * step), 0.0
        for _ in range(_MAX_NODES):
            y, inverse = root * root, 1.0 / root
            exponent = law.p * t - 0.5 * (law.a * y + law.b * inverse * inverse) - law.log_norm
            z = x * inverse - skew * root
            below = np.exp(exponent) * 0.5 * math.erfc(-z * _ROOT_HALF)
            at = np.exp(exponent - 0.5 * z * z) * _PHI
            mass += below
            density += at * inverse
            slope -= at * z * inverse * inverse
            share = skew * y * below - root * at
            moment += share
            size = below if unbounded else below + abs(share)
            if (size <= last and size <= tolerance * step * mass) or abs(t) > 690.0:
                break
            t, root, last = t + side * step, root * factor, size
    return Tail(mass * step, density * step, slope * step, -np.inf if unbounded else moment * step)


@kernel
def lower_quantile(
    law: Law, skew: float, level: float, x: float, tolerance: float
) -> tuple[float, float]:
    """The quantile, and the mean of X below it: Halley's method on log P, from x, in a bracket."""
    low, high, moment = -np.inf, np.inf, np.nan
    for _ in range(300):
        tail = lower_tail(law, skew, x, tolerance)
        low, high = (x, high) if tail.mass < level else (low, x)
        move = np.nan
        if tail.mass > 0.0 and tail.density > 0.0:
            hazard = tail.density / tail.mass
            newton = np.log(level / tail.mass) / hazard
            bend = newton * (tail.slope / tail.density - hazard)
            move = newton / max(1.0 + 0.5 * bend, 0.5)
            moment = tail.moment + (level - tail.mass) * (x + 0.5 * move)
            if max(abs(bend), abs(newton * hazard)) ** 3 < tolerance:
                return x + move, moment / level
        reach = 1.0 + 3.0 * abs(x)
        if low < x + move < high and abs(move) < reach:
            x += move
        elif high - low < np.inf:
            x = 0.5 * (low + high)
            if not low < x < high:
                break
        else:
            x += reach if tail.mass < level else -reach
    return x, moment / level
