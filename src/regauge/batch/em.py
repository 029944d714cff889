"""EM on a whole sample, with the tracker's E-step and M-step.

The rows are standardised and eta is kept in the working gauge, so every step, and the rule that
stops them, is free of units and of gauge.
"""

import math
from collections import deque
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.linalg.blas import dsyrk

from regauge.adapter.fitting import BatchCore
from regauge.adapter.packed import in_units, lengths, pack
from regauge.arrays import Floats
from regauge.batch.anderson import Iterate, accelerate
from regauge.batch.sample import Sample, centre_and_deviation, usable_rows
from regauge.settings import Settings

TOLERANCE, MAX_ITER = 1e-9, 1000
_PLAIN_STEPS = 20
_LARGEST_AT_START = 10.0
_CELLS_A_SPREAD = 100

Reason = Literal["converged", "gaussian", "collapsed", "max_iter"]


class Effort(NamedTuple):
    """When EM stops, and whom it tells of each iteration."""

    tol: float = TOLERANCE
    max_iter: int = MAX_ITER
    on_iteration: Callable[[int], object] = lambda _: None
    least_gain: float = 0.0
    """It also stops once four steps gain fewer nats."""


class Solution(NamedTuple):
    """How EM ended."""

    eta: Floats
    """Packed, in the sample's own units."""
    reason: Reason
    n_iter: int
    n_rows: int
    log_likelihood: Callable[[], float]
    """The mean over the rows. It may cost one more iteration."""
    degenerate: bool
    """Whether plain EM let Sigma vanish in some direction."""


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
        self.core = BatchCore(settings, rows)
        # Each entry of S counts for less, so that S as a whole does not drown the slow directions.
        self.weights = np.repeat([1, d**-0.5, n**-0.5], [*lengths(d), n])
        self.n_iter = self.floored = 0
        self.merit = math.nan

    def __call__(self, point: Floats) -> Iterate:
        image, merit = point.copy(), math.nan
        if abs(point[0]) < 200 and point[1] < math.log(math.log1p(math.exp(point[0]))):
            self.core.unpack(point)
            if self.core.is_sound:
                if self.shrinks:
                    self.core.settle_ridge(image)
                merit, self.floored = self.core.expect(self.least_spread, self.most_spread, image)
                self.n_iter, self.merit = self.n_iter + 1, merit
        if math.isnan(merit):
            return Iterate(point, point, merit)
        return Iterate(image, (image - point) * self.weights[: len(point)], merit)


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
    return pack(0.5, 0.2, zeros, zeros, dsyrk(1.0, filled.T, lower=1) / np.outer(root, root))


def _iterate(step: _Map, start: Floats, effort: Effort) -> tuple[Floats, Reason]:
    n, d = step.rows.shape
    if step.shrinks:  # score each row out of sample, as the tracker does
        start = np.append(start, np.zeros(n))
    ascends = not step.core.holds_rows_off_mu
    recent, eta = deque[float](maxlen=5), start
    plain = _PLAIN_STEPS if is_wide(n, d) else 0
    for iterate in accelerate(step, start, step.weights[: len(start)], ascends, plain):
        effort.on_iteration(1)
        eta = iterate.image
        recent.append(iterate.merit)
        if ascends and step.floored and step.core.mixing.p <= d / 2:
            break  # mu sits on a row, where the density has no bound
        gaussian = math.exp(eta[0]) < 3.001 * spread_error(n, d)
        gain = n * (max(recent) - min(recent)) if len(recent) == recent.maxlen else math.inf
        flat = gain < effort.least_gain or (gaussian and ascends and gain < 0.01)
        if np.abs(iterate.residual).max() < effort.tol or flat:
            return eta, "gaussian" if gaussian else "converged"
        if step.n_iter >= effort.max_iter:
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


def solve(sample: Sample, columns: Any, settings: Settings, effort: Effort) -> Solution:
    """Fit the sample's `columns`."""
    rows, origin, unit = _standardised(usable_rows(sample, columns, settings))
    n = len(rows)
    step, start = _Map(rows, settings), _start(rows)
    if not step.shrinks:
        step.core.unpack(start)
        if step.core.is_collinear:  # EM would fit the rounding
            raise step.core.singular_error(tuple(map(sample.table.name, columns.tolist())))
    eta, reason = _iterate(step, start, effort)
    degenerate = not step.shrinks and (step.core.is_flat or step.core.is_collinear)
    if not step.shrinks and step.core.is_flat:
        # The result is one plain step from the shrunk fit, whose prior holds gamma back.
        eta, _ = _iterate(_Map(rows, settings.replaced(shrinkage="auto")), start, effort)
        reason = "gaussian" if reason == "gaussian" else "collapsed"
    elif reason == "collapsed":
        step.core.hold_rows_off_mu()
        step.n_iter = 0
        eta, _ = _iterate(step, start, effort)

    eta = eta[: len(start)]
    log_jacobian = np.log(unit) @ (n - np.isnan(rows).sum(axis=0)) / n
    # At a maximum, a last step of size tol has moved the likelihood by about tol^2.
    at_maximum = reason == "converged" and settings.shrinkage == 0 and effort.tol <= TOLERANCE

    def log_likelihood() -> float:
        return float((step.merit if at_maximum else step(eta).merit) - log_jacobian)

    return Solution(in_units(eta, origin, unit), reason, step.n_iter, n, log_likelihood, degenerate)
