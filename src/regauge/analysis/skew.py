"""A quick test of whether a fit's skew is more than noise."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from regauge.arrays import Floats
from regauge.batch.fit import Fit, fit_batch
from regauge.batch.sample import screen
from regauge.model.mixing import generator
from regauge.model.mixture import Mixture
from regauge.rows import as_table
from regauge.settings import Settings

SCREENING = ("closed_rows", "stale_runs", "bad_ticks")
_FLIPS, _STRETCH = 999, 1e-4


def p_value(observed: float, draws: Floats) -> float:
    """The share of null draws at least as large, counting the observed one among them."""
    if math.isnan(observed):
        return math.nan
    return float((1 + (draws >= observed).sum()) / (1 + len(draws)))


def skew_verdict(p: float) -> str:
    verdict = "can" if p <= 0.05 else "cannot"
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


def rows_behind(returns: Any, fit: Fit, **settings: Any) -> Floats:
    """The cells that a fit under these settings has learned from, in the order of its assets."""
    table = as_table(returns)
    screening = {name: settings[name] for name in SCREENING if name in settings}
    rows = screen(table, Settings(bad_ticks="keep").replaced(**screening)).rows
    names = [table.name(j) for j in range(rows.shape[1])]
    rows = rows[:, [names.index(name) for name in fit.model.labels or names]]
    return np.asarray(rows[~np.isnan(rows).all(axis=1)])


def skew_test(returns: Any, *, seed: int = 0, **settings: Any) -> SkewTest:
    """Fit the rows with `fit_batch`'s settings, and test whether the skew is more than noise."""
    fit = fit_batch(returns, **settings)
    return flip_test(rows_behind(returns, fit, **settings), fit, seed)


def flip_test(rows: Floats, fit: Fit, seed: int = 0) -> SkewTest:
    """The sign-flip test of gamma = 0 on the rows of a fit, to first order, without refitting.

    Without skew, gamma is proportional to the gap between the plain and the 1/Y-weighted mean,
    which is a sum of one term a row. Flipping a row about the centre flips its term.
    `null_of_fit` refits instead.
    """
    model, centre = fit.model, np.asarray(fit.eta.x_over_y) / fit.eta.inverse_y
    rows = rows - centre
    zeros, sigma = np.zeros(model.d), model.arrays.sigma
    symmetric = Mixture(zeros, zeros, sigma, model.mixing)
    weights, stretched = (_weights(symmetric, rows * scale) for scale in (1, 1 + _STRETCH))
    # How fast the weighted sum answers a move of the centre, since the weights move with it.
    response = np.mean(weights + (stretched - weights) / (_STRETCH * (~np.isnan(rows)).sum(axis=1)))
    terms = np.nan_to_num(rows) * (1 - weights / response)[:, None]
    terms = solve_triangular(cholesky(sigma, lower=True), terms.T, lower=True, check_finite=False).T
    rng, sums = generator(seed), np.zeros((_FLIPS, model.d))
    for block in np.array_split(terms, len(terms) // 4096 + 1):
        sums += (rng.integers(2, size=(_FLIPS, len(block)), dtype=np.int8) * 2.0 - 1) @ block
    observed, draws = float(np.square(terms.sum(axis=0)).sum()), np.square(sums).sum(axis=1)
    return SkewTest(p_value(observed, draws), float(draws.mean() / max(observed, 1e-300)))


def _weights(model: Mixture, rows: Floats) -> Any:
    return model.posterior_means(rows)["inverse_y"].to_numpy()
