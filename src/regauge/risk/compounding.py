"""From a book's loss in summed returns to its loss in money, over several rows.

Over weeks a short position's loss curves up and a long one's flattens, each by its own asset's
move, and no one curve serves a book. So the book is revalued on fixed draws, which are widened
until their loss in summed returns is the one that has been found.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky
from scipy.linalg.blas import dtrmm

from regauge._kernels.risk.losses import ES, VAR
from regauge.adapter.risk import Scene
from regauge.arrays import Floats, Integers
from regauge.forecast.law import Forecast

_PAIRS = 2048
_NEAR_THE_MEDIAN = 0.25  # standard deviations; so small a loss says nothing of the width
_LARGEST_LOG = 30.0


class Draws(NamedTuple):
    """Of the sum of each asset's returns."""

    mean: Floats
    drag: Floats  # what simple returns lose by compounding, in the same unit
    cov: Floats
    deviations: Floats  # by asset and draw


def draws_of(scene: Scene, variances: Floats) -> Draws:
    """`variances` has the common clock's total on each of its paths."""
    law = Forecast(scene.far, None)
    cov, normals = law.cov(), np.random.default_rng(0).standard_normal((law.d, _PAIRS))
    root = cholesky(cov + 1e-9 * np.diag(cov.diagonal()), lower=True)
    half = dtrmm(1.0, root, normals, lower=True) * np.sqrt(variances[:_PAIRS] / variances.mean())
    drag = (not scene.from_log) * scene.bend * cov.diagonal() / 2
    return Draws(law.mean(), drag, cov, np.hstack([half, -half]))


def _tail(losses: Floats, level: float, kind: int) -> tuple[Integers, Floats]:
    """The draws that make up a VaR, about its rank, or an ES; and their weights."""
    rank = max(level * len(losses), 1.0)
    ranks = np.arange(int(1.5 * rank) + 1) + 0.5
    width = min(rank / 2, 20.0) + 0.5
    weights = np.clip(rank + 0.5 - ranks if kind else 1 - np.abs(ranks - rank) / width, 0, 1)
    worst = np.argpartition(-losses, len(ranks))[: len(ranks)]
    return worst[np.argsort(-losses[worst])], weights / weights.sum()


class Compounded:
    """One book on the draws. `losses` has its VaR and ES in money, by level.

    Its `volatility` takes the sums as normal, since heavy tails would give it no finite value.
    """

    def __init__(
        self,
        draws: Draws,
        bend: float,
        amounts: Floats,
        stretches: Floats,
        levels: Sequence[float],
        summed: Floats,
    ) -> None:
        self._held = held = np.flatnonzero(amounts)
        self._amounts, self._bend = amounts[held], bend
        self._mean, self._drag = (stretches * draws.mean)[held], draws.drag[held]
        self._deviations = stretches[held, None] * draws.deviations[held]
        cov = bend**2 * np.outer(stretches[held], stretches[held]) * draws.cov[np.ix_(held, held)]
        cov = np.minimum(cov, _LARGEST_LOG)
        logs: Floats = bend * (self._mean - self._drag) + cov.diagonal() / 2
        growth = np.exp(np.minimum(logs, _LARGEST_LOG)) / bend
        self._covariances = growth * (np.expm1(cov) @ (growth * self._amounts))
        self.volatility: float = max(float(self._amounts @ self._covariances), 0.0) ** 0.5
        self._linear = -self._amounts @ self._deviations
        self._parts = [
            [self._revalue(level, kind, summed[k, kind]) for kind in range(2)]
            for k, level in enumerate(levels)
        ]
        self._kinds = [(VAR, ES if es[0] > var[0] else VAR) for var, es in self._parts]
        self.losses = np.array([[var[0], max(var[0], es[0])] for var, es in self._parts])

    def _revalue(self, level: float, kind: int, summed: float) -> tuple[float, Floats, float]:
        """The loss; its slopes in the amounts while `summed` stays; and its slope in that."""
        amounts, bend, deviations = self._amounts, self._bend, self._deviations
        at, weights = _tail(self._linear, level, kind)
        scenario = deviations[:, at] @ weights
        drawn = -float(amounts @ scenario)
        is_far = drawn > _NEAR_THE_MEDIAN * self._linear.std()
        width = (summed + amounts @ self._mean) / drawn if is_far else 1.0
        logs = bend * width * deviations + bend * (self._mean - self._drag)[:, None]
        returns = np.expm1(np.minimum(logs, _LARGEST_LOG, out=logs), out=logs)
        at, weights = _tail(-amounts @ returns, level, kind)
        slopes = -returns[:, at] @ weights / bend
        of_width = -amounts @ ((1 + returns[:, at]) * deviations[:, at]) @ weights
        of_summed = of_width / drawn if is_far else 0.0
        loss = float(amounts @ slopes)
        return loss, slopes + of_summed * (self._mean + width * scenario), of_summed

    def slopes(self, of_summed: Floats) -> tuple[Floats, Floats]:
        """Of `volatility` and `losses` in the amounts, given those of the summed losses."""
        of_volatility, found = np.zeros(of_summed.shape[-1]), np.zeros_like(of_summed)
        of_volatility[self._held] = self._covariances / (self.volatility or 1.0)
        for k, kind in np.ndindex(self.losses.shape):
            own = self._kinds[k][kind]
            _, direct, through = self._parts[k][own]
            found[k, kind, self._held] = direct + through * of_summed[k, own, self._held]
        return of_volatility, found
