"""EM on a whole sample, with the tracker's E-step and M-step.

The rows are standardised and eta is kept in the working gauge, so every step, and the rule that
stops them, is free of units and of gauge.
"""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.linalg.blas import dsyrk

from regauge._kernels.start import HEAD, unpack
from regauge._kernels.state import P_DIAGONAL, S_DIAGONAL, State, set_weights
from regauge._kernels.sweep import expect
from regauge.arrays import Floats
from regauge.batch.anderson import Iterate, accelerate
from regauge.batch.sample import Sample, centre_and_deviation, usable_rows
from regauge.model.states import (
    in_units,
    is_sound,
    packed,
    scalars_of,
    seat,
    settle_ridge,
    singular_error,
)
from regauge.settings import REGULAR_Q_FLOOR, Settings

TOLERANCE, MAX_ITER = 1e-9, 1000
_BLOCK = 256
_PLAIN_STEPS = 20
_LARGEST_AT_START = 10.0
_CELLS_A_SPREAD = 100
_FLAT_ABOVE = 1e4  # about kappa
_COLLINEAR_ABOVE = 1e9  # an asset's variance over its variance given the others

Reason = Literal["converged", "gaussian", "collapsed", "max_iter"]


class Solution(NamedTuple):
    """How EM ended. The fit itself is left in the sample's state."""

    reason: Reason
    n_iter: int
    n_rows: int
    log_likelihood: Callable[[], float]
    """The mean over the rows. It may cost one more iteration."""


class _Map:
    """One EM iteration on a packed eta."""

    def __init__(self, rows: Floats, settings: Settings) -> None:
        n, d = rows.shape
        self.rows, self.shrinks = rows, settings.shrinkage != 0
        # Online EM is very slow to leave a nearly Gaussian start, and on few assets to leave any.
        # So a shrunk fit that cannot be told from a Gaussian takes the heaviest tails that the
        # rows do not rule out, and one of few cells does not take its tails from a single crash.
        self.least_spread = spread_error(n, d) * (3.0 if self.shrinks else 0.25)
        capped = self.shrinks and settings.family == "nig"  # the others' shapes follow E[log Y]
        self.most_spread = max(n * d / _CELLS_A_SPREAD, self.least_spread) if capped else math.inf
        self.state = settings.new_state(d)
        _prepare(self.state, np.arange(d), n)
        self.blocks = np.zeros((2, min(n, _BLOCK), d))
        # Each entry of S counts for less, so that S as a whole does not drown the slow directions.
        counts = HEAD + 3 * d, d * (d + 1) // 2, n
        self.weights = np.repeat([1, d**-0.5, n**-0.5], counts)
        self.n_iter = self.floored = 0
        self.merit = math.nan

    def __call__(self, point: Floats) -> Iterate:
        image, merit = point.copy(), math.nan
        if abs(point[0]) < 200 and point[1] < math.log(math.log1p(math.exp(point[0]))):
            unpack(self.state, point)
            if is_sound(self.state):
                if self.shrinks:
                    settle_ridge(self.state, image, self.rows.shape[1])
                merit, self.floored = expect(
                    self.state, self.rows, self.blocks, self.least_spread, image
                )
                self.n_iter, self.merit = self.n_iter + 1, merit
                if image[0] > math.log(self.most_spread):
                    self._cap_spread(image)
        if math.isnan(merit):
            return Iterate(point, point, merit)
        return Iterate(image, (image - point) * self.weights[: len(point)], merit)

    def _cap_spread(self, image: Floats) -> None:
        """Lower c and E[log Y] together, but leave Y more spread than gamma explains."""
        most = max(self.most_spread, 2 * self.state.scalars["signal"].item())
        if (c := math.exp(image[0])) > most:
            image[:HEAD] += np.log([most / c, math.log1p(most) / math.log1p(c)])

    @property
    def is_flat(self) -> bool:
        """Whether Sigma has all but vanished along gamma, as few rows or Gaussian ones allow."""
        s = scalars_of(self.state)
        return bool(s["signal"] > _FLAT_ABOVE * (s["spread"] - s["signal"]))


def _prepare(state: State, columns: Any, n: int) -> None:
    seat(state, columns)
    set_weights(state, n, n**-1, n**-2)


def _standardised(rows: Floats) -> tuple[Floats, Floats, Floats]:
    """Rows of median 0 and robust deviation 1, with the origin and the unit that undo that."""
    origin, unit = centre_and_deviation(rows)
    return (rows - origin) / unit, origin, unit


def _start(rows: Floats) -> Floats:
    """The covariance with outsized rows scaled down, no skew, and moderately heavy tails.

    Were one row to dominate the start, EM would climb to a local maximum with a singular Sigma.
    """
    gaps = np.isnan(rows)
    filled = np.where(gaps, 0.0, rows)
    filled /= np.maximum(np.abs(filled).max(axis=1, keepdims=True) / _LARGEST_AT_START, 1.0)
    root = np.sqrt(len(rows) - gaps.sum(axis=0))
    zeros = np.zeros(rows.shape[1])
    return packed(0.5, 0.2, zeros, zeros, dsyrk(1.0, filled.T, lower=1) / np.outer(root, root))


def _is_collinear(state: State, start: Floats) -> bool:
    """Whether an asset is a combination of the others but for rounding, which EM would then fit."""
    unpack(state, start)
    ratio = (state.vectors[S_DIAGONAL] * state.vectors[P_DIAGONAL]).max()
    return bool(ratio > _COLLINEAR_ABOVE)


def _iterate(
    step: _Map, start: Floats, tol: float, max_iter: int, on_iteration: Callable[[int], object]
) -> tuple[Floats, Reason]:
    n, d = step.rows.shape
    if step.shrinks:  # score each row out of sample, as the tracker does
        start = np.append(start, np.zeros(n))
    ascends = not step.state.scalars["q_floor"].item()
    recent, eta = deque[float](maxlen=5), start
    plain = _PLAIN_STEPS if is_wide(n, d) else 0
    for iterate in accelerate(step, start, step.weights[: len(start)], ascends, plain):
        on_iteration(1)
        eta = iterate.image
        recent.append(iterate.merit)
        if ascends and step.floored and step.state.scalars["p"].item() <= d / 2:
            break  # mu sits on a row, where the density has no bound
        gaussian = math.exp(eta[0]) < 3.001 * spread_error(n, d)
        flat = ascends and len(recent) == recent.maxlen and n * (recent[-1] - recent[0]) < 0.01
        if np.abs(iterate.residual).max() < tol or (gaussian and flat):
            return eta, "gaussian" if gaussian else "converged"
        if step.n_iter >= max_iter:
            return eta, "gaussian" if gaussian else "max_iter"
    return eta, "collapsed"


def is_wide(n: int, d: int) -> bool:
    """Whether long jumps do harm.

    A row's leave-one-out score magnifies d/n times any mismatch between its weight and S, and a
    jump makes one. Plain steps are fast there, since each row's Y is all but known.
    """
    return d > 3 * n


def spread_error(n: int, d: int) -> float:
    """The standard error of cv2 on Gaussian rows, from that of Mardia's kurtosis."""
    return min(math.sqrt(8 / (n * d * (d + 2))), 1 / 6)


def solve(
    sample: Sample,
    columns: Any,
    settings: Settings,
    tol: float = TOLERANCE,
    max_iter: int = MAX_ITER,
    on_iteration: Callable[[int], object] = lambda _: None,
) -> Solution:
    """Fit the sample's `columns`, and leave the fit in its state."""
    rows, origin, unit = _standardised(usable_rows(sample, columns, settings))
    n = len(rows)
    step, start = _Map(rows, settings), _start(rows)
    if not step.shrinks and _is_collinear(step.state, start):
        raise singular_error(step.state, tuple(sample.table.name(j) for j in columns.tolist()))
    effort = tol, max_iter, on_iteration
    eta, reason = _iterate(step, start, *effort)
    if not step.shrinks and step.is_flat:
        # The result is one plain step from the shrunk fit, whose prior holds gamma back.
        eta, _ = _iterate(_Map(rows, replace(settings, shrinkage="auto")), start, *effort)
        reason = "gaussian" if reason == "gaussian" else "collapsed"
    elif reason == "collapsed":
        step.state.scalars["q_floor"], step.n_iter = REGULAR_Q_FLOOR, 0
        eta, _ = _iterate(step, start, *effort)

    eta = eta[: len(start)]
    _prepare(sample.state, columns, n)
    unpack(sample.state, in_units(eta, origin, unit))
    if not is_sound(sample.state):
        raise singular_error(sample.state, sample.table.labels)
    log_jacobian = np.log(unit) @ (n - np.isnan(rows).sum(axis=0)) / n
    # At a maximum, a last step of size tol has moved the likelihood by about tol^2.
    at_maximum = reason == "converged" and settings.shrinkage == 0 and tol <= TOLERANCE

    def log_likelihood() -> float:
        return float((step.merit if at_maximum else step(eta).merit) - log_jacobian)

    return Solution(reason, step.n_iter, n, log_likelihood)
