"""A quick test of whether a fit's skew is more than noise."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from regauge.analysis.significance import SIGNIFICANT, p_value
from regauge.arrays import Floats
from regauge.batch.fit import fit_batch
from regauge.model.mixing import generator

_FLIPS = 999
_TAILS, _SYMMETRIC_STEPS = 5.0, 6  # of a Student-t fit; any values give the test its size


def skew_verdict(p: float) -> str:
    verdict = "can" if p <= SIGNIFICANT else "cannot"
    return f"The skew {verdict} be told from noise (sign-flip test, p = {p:.3f})."


@dataclass(frozen=True)
class SkewTest:
    """The result of `skew_test`."""

    p_value: float
    noise_share: float
    """The mean statistic without skew over the observed one: how much of kappa is noise."""

    def __str__(self) -> str:
        if self.noise_share >= 1:
            return f"{skew_verdict(self.p_value)} Noise alone gives as large a kappa."
        return (
            f"{skew_verdict(self.p_value)} Noise alone gives {self.noise_share:.0%} of its kappa."
        )


def skew_test(returns: Any, *, seed: int = 0, **settings: Any) -> SkewTest:
    """Fit the rows with `fit_batch`'s settings, and test whether the skew is more than noise."""
    return flip_test(fit_batch(returns, **settings).rows, seed)


def flip_test(rows: Floats, seed: int = 0) -> SkewTest:
    """The sign-flip test of gamma = 0, to first order, without refitting.

    Without skew, gamma is proportional to the gap between the plain and the 1/Y-weighted mean,
    which is a sum of one term a row. Flipping a row about the centre flips its term. The weights
    and the metric come from a symmetric fit, so no flip changes them. Those of a skewed fit would
    favour the observed signs: its Sigma is small along the gamma that it has found.
    """
    seen = ~np.isnan(rows)
    cells, (centred, whitener, sizes, weights) = seen.sum(axis=1), _symmetric_fit(rows)
    # How fast each weighted sum answers a move of the centre, since the weights move with it.
    response = (weights * (1 - 2 * sizes / ((_TAILS + sizes) * cells))) @ seen / seen.sum(axis=0)
    terms, counts = centred * (1 - weights[:, None] / response), seen.sum(axis=0)
    observed = float(np.square(terms.sum(axis=0) @ whitener).sum())
    # Each column's centre has taken one row's worth from its terms.
    terms = (terms * np.sqrt(counts / np.maximum(counts - 1, 1))) @ whitener
    rng, sums = generator(seed), np.zeros((_FLIPS, rows.shape[1]))
    for block in np.array_split(terms, len(terms) // 4096 + 1):
        sums += (rng.integers(2, size=(_FLIPS, len(block)), dtype=np.int8) * 2.0 - 1) @ block
    draws = np.square(sums).sum(axis=1)
    return SkewTest(p_value(observed, draws), float(draws.mean() / max(observed, 1e-300)))


def weighted_centre(rows: Floats) -> Floats:
    """That of a symmetric fit, in which calm rows count most. Every row must have a value."""
    weights = _symmetric_fit(rows)[-1]
    return np.asarray(weights @ np.nan_to_num(rows) / (weights @ ~np.isnan(rows)))


def _symmetric_fit(rows: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """The centred rows and their whitener; each row's squared size, and its weight."""
    seen = ~np.isnan(rows)
    cells, filled, weights = seen.sum(axis=1), np.nan_to_num(rows), np.ones(len(rows))
    for _ in range(_SYMMETRIC_STEPS):
        centred = np.where(seen, filled - weights @ filled / (weights @ seen), 0.0)
        whitener = _whitener(centred, weights)
        sizes = np.square(centred @ whitener).sum(axis=1)
        sizes /= np.average(sizes / cells, weights=weights)
        weights = (_TAILS + cells) / (_TAILS + sizes)
    return centred, whitener, sizes, weights


def _whitener(centred: Floats, weights: Floats) -> Floats:
    """It makes the weighted scatter I. With under two rows an asset, that is shrunk first."""
    n, d = centred.shape
    scatter = (centred.T * weights) @ centred
    scatter.flat[:: d + 1] *= 1 + max(d / n - 0.5, 1e-8)
    return np.asarray(np.linalg.inv(np.linalg.cholesky(scatter)).T)
