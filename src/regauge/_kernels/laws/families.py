"""The M-step of the mixing law, given E[1/Y] = 1, E[Y] = 1 + c and E[log Y] = log_y."""

from typing import NamedTuple

import numpy as np

from regauge._kernels.laws import gig
from regauge._kernels.native.jit import kernel
from regauge.words import FAMILIES

NIG = FAMILIES.index("nig")
VG = FAMILIES.index("vg")
NINVG = FAMILIES.index("ninvg")

_LARGEST_SHAPE = 1e10
_LAST_MOVE = 1e-11  # of GH's Newton steps, unless rounding ends them first


class Law(NamedTuple):
    """GIG(p, a, b) with the log of its normaliser, its mean and its squared variation."""

    p: float
    a: float
    b: float
    log_norm: float
    mean: float
    cv2: float


@kernel
def law_of(p: float, a: float, b: float) -> Law:
    means = gig.moments(p, a, b)
    return Law(p, a, b, means.log_norm, means.mean, gig.squared_variation(p, a, b))


@kernel
def _gamma_shape(gap: float) -> float:
    """Solve log(shape) - digamma(shape) = gap, by Newton's method in 1/shape."""
    gap = max(gap, 0.5 / _LARGEST_SHAPE)
    shape = (3.0 - gap + np.sqrt((gap - 3.0) ** 2 + 24.0 * gap)) / (12.0 * gap)
    for _ in range(20):
        value, slope = gig.log_minus_digamma(shape)
        change = (value - gap) / (shape * slope)
        shape /= 1.0 + change
        if not abs(change) > 1e-7:
            break
    return float(shape)


@kernel
def _objective(p: float, a: float, b: float, log_norm: float, log_y: float, c: float) -> float:
    return p * log_y - 0.5 * (a * (1.0 + c) + b) - log_norm


@kernel
def _newton(p: float, a: float, b: float, log_y: float, c: float, bar: float) -> tuple[Law, bool]:
    """Damped Newton ascent inside a, b > 0, and whether it has found the maximum.

    Gives p = NaN if the start does not beat `bar`. With no bar it may jam against a boundary,
    so it gives up early.
    """
    best = Law(np.nan, a, b, np.nan, np.nan, np.nan)
    dp = da = db = length = 0.0
    for _ in range(100 if bar > -np.inf else 6):
        means, (ll, il, ii, yl, yi, yy) = gig.integrate(p, a, b, True)
        value = _objective(p, a, b, means.log_norm, log_y, c)
        if value >= bar:
            best = Law(p, a, b, means.log_norm, means.mean, yy / (means.mean * means.mean))
            bar = value - 4e-15 * (1.0 + abs(p) + a * (1.0 + c) + b)  # rounding, not a loss
            # Solve covariance @ (dp, -db/2, -da/2) = eta - means, by elimination.
            r_l, r_i, r_y = log_y - means.log, 1.0 - means.inverse, 1.0 + c - means.mean
            ii, yi, yy = ii - il * il / ll, yi - yl * il / ll, yy - yl * yl / ll
            r_i, r_y = r_i - r_l * il / ll, r_y - r_l * yl / ll
            x_y = (r_y - r_i * yi / ii) / (yy - yi * yi / ii)
            x_i = (r_i - yi * x_y) / ii
            dp, da, db = (r_l - il * x_i - yl * x_y) / ll, -2.0 * x_y, -2.0 * x_i
            length = 0.9 / max(0.9, -da / a, -db / b)
            solved = max(abs(r_l), abs(r_i), abs(r_y) / (1.0 + c)) < 1e-13
            move = max(abs(dp) / (1.0 + abs(p)), abs(da) / a, abs(db) / b)
            if solved or not move > _LAST_MOVE:
                return best, move <= 1e-7
        else:
            length *= 0.25
            if length < 1e-6:
                break
        p, a, b = best.p + length * dp, best.a + length * da, best.b + length * db
    return best, False


@kernel
def _fit_interior(inverse: Law, gamma: Law, log_y: float, c: float, last: Law) -> Law:
    """An ascent that starts above both boundary fits cannot jam against a boundary."""
    at_a = _objective(inverse.p, 0.0, inverse.b, inverse.log_norm, log_y, c)
    at_b = _objective(gamma.p, gamma.a, 0.0, gamma.log_norm, log_y, c)
    edge, bar = (inverse, at_a) if at_a >= at_b else (gamma, at_b)
    p, a, b = last.p, last.a, last.b
    product = 1.0
    for _ in range(40):
        if a > 0.0 and b > 0.0:
            law = _newton(p, a, b, log_y, c, bar)[0]
            if not np.isnan(law.p):
                return law
        p = edge.p
        a, b = (product / edge.b, edge.b) if edge.a == 0.0 else (edge.a, product / edge.a)
        product *= 0.1
    return edge


@kernel
def _fit_gamma(log_y: float, c: float, alpha_min: float) -> Law:
    shape = max(_gamma_shape(np.log1p(c) - log_y), alpha_min)
    return law_of(shape, 2.0 * shape / (1.0 + c), 0.0)


@kernel
def _fit_inverse_gamma(log_y: float) -> Law:
    shape = _gamma_shape(log_y)
    return law_of(-shape, 0.0, 2.0 * shape)


@kernel
def _fit_any(log_y: float, c: float, last: Law) -> Law:
    if last.a > 0.0 and last.b > 0.0:
        # The likelihood is concave, so a maximum found inside spares the fits on the boundaries.
        law, found = _newton(last.p, last.a, last.b, log_y, c, -np.inf)
        if found:
            return law
    inverse = _fit_inverse_gamma(log_y)
    if inverse.mean <= 1.0 + c:
        return inverse
    gamma = _fit_gamma(log_y, c, 0.0)
    if gamma.p > 1.0 and 0.5 * gamma.a <= gamma.p - 1.0:  # its E[1/Y] is at most 1
        return gamma
    return _fit_interior(inverse, gamma, log_y, c, last)


@kernel
def fit_law(family: int, log_y: float, c: float, alpha_min: float, last: Law) -> Law:
    """The family's most likely law. GH starts from `last`; `alpha_min` bounds VG's shape."""
    if family == NIG:
        a, b = 1.0 / (c * (1.0 + c)), (1.0 + c) / c
        return Law(-0.5, a, b, 0.5 * np.log(2.0 * np.pi / b) - 1.0 / c, 1.0 + c, c)
    if family == VG:
        return _fit_gamma(log_y, c, alpha_min)
    if family == NINVG:
        return _fit_inverse_gamma(log_y)
    return _fit_any(log_y, c, last)
