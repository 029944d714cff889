"""Tail probabilities, quantiles and shortfall of one asset, by deterministic quadrature.

The kernels integrate a lower tail, so the upper half of the law is done as the lower half of its
mirror image. Both tails then keep their relative accuracy.
"""

import math
from typing import Any

import numpy as np

from regauge._kernels.laws.entries import quantiles, tails
from regauge.arrays import Floats
from regauge.errors import InputError
from regauge.model.mixing import GIG
from regauge.model.parameters import Arrays


class Univariate:
    """X = mu + unit * (skew * Y + sqrt(Y) Z), in the gauge where Y has a geometric mean of 1."""

    def __init__(self, arrays: Arrays, mixing: GIG) -> None:
        if (d := len(arrays.mu)) != 1:
            raise InputError(
                f"This needs a model of one asset, not of {d}. Take one with marginal(). For "
                "a book's VaR and ES, use Tracker.risk."
            )
        mu, gamma, variance = (array.item() for array in arrays)
        scale = math.exp(-mixing.mean_log)
        self._mu, self._unit = mu, math.sqrt(variance / scale)
        self._skew, self._law = gamma / scale / self._unit, mixing.scaled(scale).packed

    def probability(self, x: Any, upper: bool) -> Any:
        z = (_numbers(x) - self._mu) / self._unit
        out = np.full(z.shape, np.nan)
        for sign, side in (1.0, z <= self._skew), (-1.0, z > self._skew):
            tail = np.empty(side.sum())
            tails(self._law, sign * self._skew, np.maximum(sign * z[side], -1e100), tail)
            tail = np.where(np.isinf(z[side]), 0.0, np.minimum(tail, 1.0))
            out[side] = 1 - tail if upper == (sign > 0) else tail
        return out[()]

    def quantile(self, level: Any) -> Any:
        levels = _levels(level)
        out = np.empty(levels.shape)
        for sign, side in (1.0, levels <= 0.5), (-1.0, levels > 0.5):
            out[side] = sign * self._solve(sign, np.minimum(levels, 1 - levels)[side])[:, 0]
        return (self._mu + self._unit * out)[()]

    def mean_below(self, level: Any) -> Any:
        levels = tail_levels(level)
        means = self._solve(1.0, levels.ravel())[:, 1].reshape(levels.shape)
        return (self._mu + self._unit * means)[()]

    def _solve(self, sign: float, levels: Floats) -> Floats:
        order, out = np.argsort(-levels), np.empty((len(levels), 2))
        quantiles(self._law, sign * self._skew, levels[order], out)
        return out[np.argsort(order)]


def _numbers(values: Any) -> Floats:
    try:
        return np.asarray(values, float)
    except TypeError, ValueError:
        raise InputError(f"Expected a number or an array of them, not {values!r}.") from None


def _levels(level: Any) -> Floats:
    levels = _numbers(level)
    if not ((levels > 0) & (levels < 1)).all():
        raise InputError(f"level={level!r} cannot be used. Give a probability between 0 and 1.")
    return levels


def tail_levels(level: Any) -> Floats:
    """The levels of a VaR or an ES, which others often give as a confidence."""
    levels = _numbers(level)
    if not ((levels > 0) & (levels <= 0.5)).all():
        raise InputError(
            f"level={level!r} cannot be used. A level is the tail probability, above 0 and at most "
            "0.5, and not the confidence: give 0.01 for a 99% VaR, or 0.025 for a 97.5% ES."
        )
    return levels
