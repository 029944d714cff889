"""The generalised inverse Gaussian law, with kernel y^(p-1) exp(-(a y + b/y) / 2).

In t = log(y / mode) the kernel is exp(-up (e^t - 1 - t) - down (e^-t - 1 + t)): smooth and
log-concave, so the trapezoid rule converges geometrically at any order, where Bessel functions
overflow.
"""

import math
from typing import NamedTuple

import numpy as np

from regauge._kernels.native.jit import kernel
from regauge._kernels.native.simd import exp, four, last, repeat, sum_of
from regauge.arrays import Floats

_MAX_NODES = 3000  # a side; enough to cross the range of a float
_NEGLIGIBLE = 1e-15
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(12)


class Moments(NamedTuple):
    """The log of the kernel's integral, and the means of log Y, 1/Y and Y."""

    log_norm: float
    log: float
    inverse: float
    mean: float


@kernel
def log_minus_digamma(x: float) -> tuple[float, float]:
    """log x - digamma(x) and its derivative, by recurrence up to 10 and Stirling's series."""
    value, slope, z = 0.0, 0.0, x
    while z < 10.0:
        value += 1.0 / z
        slope -= 1.0 / (z * z)
        z += 1.0
    r = 1.0 / z
    t = r * r
    tail = 1 / 240 - t * (1 / 132 - t * (691 / 32760 - t / 12))
    value += np.log(x * r) + r / 2 + t * (1 / 12 - t * (1 / 120 - t * (1 / 252 - t * tail)))
    slope += (1.0 / x - r) - t * (1 / 2 + r * (1 / 6 - t * (1 / 30 - t * (1 / 42 - t / 30))))
    return value, slope


@kernel
def _gamma_moments(shape: float, rate: float) -> Moments:
    return Moments(
        math.lgamma(shape) - shape * np.log(rate),
        np.log(shape / rate) - log_minus_digamma(shape)[0],
        rate / (shape - 1.0) if shape > 1.0 else np.inf,
        shape / rate,
    )


@kernel
def _centre(p: float, a: float, b: float) -> tuple[float, float, float, float, float]:
    """The mode in log y as a value of y; `up`; `down`; the log kernel there; a trapezoid step."""
    curvature = np.sqrt(p * p + a * b)
    mode = (p + curvature) / a if p >= 0.0 else b / (curvature - p)
    # The rule's error is the characteristic function at 2 pi / step: here below 1e-13.
    step = 2.0 * np.pi / np.sqrt(66.0 * curvature + 560.0)
    return mode, 0.5 * a * mode, 0.5 * b / mode, p * np.log(mode) - curvature, step


@kernel
def _growth(step: float) -> float:
    """exp(step) - 1 for a step below 0.27, by Pade's approximant. expm1 is several times slower."""
    s = step * step
    odd = step * (15120.0 + s * (420.0 + s))
    return 2.0 * odd / (30240.0 + s * (3360.0 + 30.0 * s) - odd)


@kernel
def _first_four(rate: float) -> tuple[Floats, Floats]:
    """(1 + rate)^k - 1 for k = 1 to 4, and the last of them in every lane."""
    twice = rate * (2.0 + rate)
    fourfold = twice * (2.0 + twice)
    return four(rate, twice, twice + rate * (1.0 + twice), fourfold), repeat(fourfold)


@kernel
def integrate(
    p: float, a: float, b: float, second: bool
) -> tuple[Moments, tuple[float, float, float, float, float, float]]:
    """Moments for a, b > 0 and, if `second`, the covariances of (log Y, 1/Y, Y).

    The covariances are the lower triangle, row by row.
    """
    mode, up, down, peak, step = _centre(p, a, b)
    one, zero = repeat(1.0), repeat(0.0)
    masses = sum_t = sum_f = sum_e = sum_tt = sum_ft = sum_ff = sum_et = sum_ef = sum_ee = zero
    grow = _growth(step)
    shrink = -grow / (1.0 + grow)
    for _side in range(2):
        # e = y - 1 and f = 1/y - 1 have recurrences of their own, to keep their digits when small.
        (es, grow_all), (fs, shrink_all) = _first_four(grow), _first_four(shrink)
        ts = four(step, 2.0 * step, 3.0 * step, 4.0 * step)
        for _nodes in range(_MAX_NODES // 4):
            weight = exp(repeat(up) * (ts - es) - repeat(down) * (ts + fs))
            with_t, with_f, with_e = weight * ts, weight * fs, weight * es
            masses, sum_t, sum_f, sum_e = (
                masses + weight,
                sum_t + with_t,
                sum_f + with_f,
                sum_e + with_e,
            )
            reach = with_e if step > 0.0 else with_f
            if second:
                sum_tt, sum_ft = sum_tt + with_t * ts, sum_ft + with_f * ts
                sum_ff, sum_et = sum_ff + with_f * fs, sum_et + with_e * ts
                sum_ef, sum_ee = sum_ef + with_e * fs, sum_ee + with_e * es
                reach = reach * (es if step > 0.0 else fs)
            if not last(weight + reach) > _NEGLIGIBLE:
                break
            ts = ts + repeat(4.0 * step)
            es, fs = es + grow_all * (one + es), fs + shrink_all * (one + fs)
        step, grow, shrink = -step, shrink, grow
    mass = 1.0 + sum_of(masses)
    t, f, e = sum_of(sum_t) / mass, sum_of(sum_f) / mass, sum_of(sum_e) / mass
    means = Moments(
        peak + np.log(mass * step), np.log(mode) + t, (1.0 + f) / mode, (1.0 + e) * mode
    )
    if not second:
        return means, (np.nan, np.nan, np.nan, np.nan, np.nan, np.nan)
    tt, ft, ff = sum_of(sum_tt), sum_of(sum_ft), sum_of(sum_ff)
    et, ef, ee = sum_of(sum_et), sum_of(sum_ef), sum_of(sum_ee)
    return means, (
        tt / mass - t * t,
        (ft / mass - f * t) / mode,
        (ff / mass - f * f) / (mode * mode),
        (et / mass - e * t) * mode,
        ef / mass - e * f,
        (ee / mass - e * e) * mode * mode,
    )


@kernel
def moments(p: float, a: float, b: float) -> Moments:
    """Moments of any GIG law, the gamma (b = 0) and the inverse gamma (a = 0) included."""
    if b == 0.0:
        return _gamma_moments(p, 0.5 * a)
    if a == 0.0:
        mirror = _gamma_moments(-p, 0.5 * b)
        return Moments(mirror.log_norm, -mirror.log, mirror.mean, mirror.inverse)
    return integrate(p, a, b, False)[0]


@kernel
def squared_variation(p: float, a: float, b: float) -> float:
    """Var(Y) / E[Y]^2."""
    if b == 0.0:
        return 1.0 / p
    if a == 0.0:
        return 1.0 / (-p - 2.0) if p < -2.0 else np.inf
    means, covariances = integrate(p, a, b, True)
    return covariances[5] / (means.mean * means.mean)


@kernel
def _height(up: float, down: float, t: float) -> float:
    y = np.exp(min(max(t, -700.0), 700.0))
    return float(np.exp(up * (1.0 + t - y) + down * (1.0 - t - 1.0 / y)))


@kernel
def _panel(up: float, down: float, start: float, width: float) -> float:
    """Gauss-Legendre integral of the centred kernel from `start` to `start + width`."""
    area = 0.0
    for i in range(len(_NODES)):
        area += _WEIGHTS[i] * _height(up, down, start + 0.5 * width * (1.0 + _NODES[i]))
    return 0.5 * width * area


@kernel
def log_median(p: float, a: float, b: float) -> float:
    """Newton's method on the distribution function of log Y, from its mode."""
    mode, up, down, peak, step = _centre(p, a, b)
    width = 5.0 * step
    # Integrate over the shorter tail, away from the mode; `excess` is F(t) - 1/2, unnormalised.
    side = width if p >= 0.0 else -width
    tail = 0.0
    for k in range(_MAX_NODES):
        tail += _panel(up, down, k * side, side)
        if not _height(up, down, (k + 1) * side) > _NEGLIGIBLE:
            break
    excess = np.copysign(0.5 * np.exp(moments(p, a, b).log_norm - peak), side) - tail
    t = 0.0
    for _ in range(_MAX_NODES):
        move = min(max(-excess / _height(up, down, t), -width), width)
        if not abs(move) > 1e-8 * width:
            return float(np.log(mode) + t + move)
        excess += _panel(up, down, t, move)
        t += move
    return float(np.log(mode) + t)
