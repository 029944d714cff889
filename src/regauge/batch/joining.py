"""Assets that EM cannot take, joined to its model one at a time, each by a regression.

Given Y, a new asset is a + cY + b'X plus sqrt(Y) times normal noise, where X are the assets before
it. That extends mu, gamma and Sigma, and leaves the law of X and of Y as it was.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve, eigh

from regauge._kernels import tuning
from regauge.arrays import Floats
from regauge.batch.block import REDUNDANT, precision_of
from regauge.model.mixture import Mixture
from regauge.model.parameters import Arrays

_RIDGES = np.logspace(-6, 5, 45)  # beside regressors of unit length


def joined(model: Mixture, rows: Floats) -> Arrays:
    """The parameters for all columns of `rows`, of which the first are the model's."""
    d, width, seen = model.d, rows.shape[1], ~np.isnan(rows)
    mu, gamma, sigma = (np.pad(each, (0, width - d)) for each in model.arrays)
    y = model.posterior_means(rows[:, :d])["y"].to_numpy()
    y = np.where(np.isfinite(y), y, model.mixing.median)
    filled, given_y = np.zeros_like(rows), mu[:d] + np.outer(y, gamma[:d])
    filled[:, :d] = given_y + _filled(rows[:, :d] - given_y, model.arrays.sigma)
    for j in range(d, width):
        own = seen[:, j]
        known = np.flatnonzero(seen[own, :j].mean(axis=0) >= tuning.BLOCK_RECORD)
        others, market = filled[np.ix_(own, known)], _market(sigma[np.ix_(known, known)])
        regressors = np.column_stack([others @ market, y[own], others])
        level, slopes, variance = _regress(rows[own, j], regressors, y[own])
        betas = np.zeros(width)
        betas[known] = slopes[0] * market + slopes[2:]
        mu[j], gamma[j] = level + betas @ mu, slopes[1] + betas @ gamma
        sigma[j, :j] = sigma[:j, j] = betas[:j] @ sigma[:j, :j]
        sigma[j, j] = sigma[j] @ betas + variance
        filled[:, j] = np.where(own, rows[:, j], level + slopes[1] * y + filled @ betas)
    return Arrays(mu, gamma, sigma)


def _market(sigma: Floats) -> Floats:
    """Weights near those of the correlations' first principal component, by power iteration."""
    weights: Floats = sigma.diagonal() ** -0.5
    for _ in range(5):
        weights = sigma @ weights / sigma.diagonal()
    return weights


def _filled(noise: Floats, sigma: Floats) -> Floats:
    """Each gap at its mean given the rest of its row."""
    gaps, filled = np.isnan(noise), np.nan_to_num(noise)
    precision = precision_of(sigma)
    pulls = filled @ precision
    changes = np.flatnonzero((gaps[1:] != gaps[:-1]).any(axis=1)) + 1
    for run in np.split(np.arange(len(gaps)), changes):
        if len(lacking := np.flatnonzero(gaps[run[0]])):
            factor, cells = cho_factor(precision[np.ix_(lacking, lacking)]), np.ix_(run, lacking)
            filled[cells] = -cho_solve(factor, pulls[cells].T).T
    return filled


def _regress(values: Floats, regressors: Floats, y: Floats) -> tuple[float, Floats, float]:
    """A ridge regression with weights 1/Y: the intercept, the slopes, and the error's variance.

    The ridge is the most likely one, and the variance is that on a new row, by generalised
    cross-validation. So it is sound with fewer rows than regressors. The first regressor, the
    market, is hardly held back.
    """
    weights, free = 1 / y, len(y) - 1
    level, centre = (weights @ each / weights.sum() for each in (values, regressors))
    target = (values - level) * np.sqrt(weights)
    design = (regressors - centre) * np.sqrt(weights)[:, None]
    lengths, total = np.linalg.norm(design, axis=0), target @ target
    lengths[np.ptp(regressors, axis=0) == 0] = np.inf
    # A regressor is held back less the more it explains alone, so a twin is found among hundreds.
    unexplained = np.maximum((1 - (target @ design / lengths) ** 2 / total) ** 2, REDUNDANT)
    unexplained[0] /= tuning.MARKET_PRIOR**2
    used = np.argsort(unexplained, kind="stable")[: tuning.MOST_REGRESSORS]
    scale = 1 / (lengths * np.sqrt(unexplained))[used]
    design = design[:, used] * scale

    sizes, axes = eigh(design.T @ design, driver="evd", check_finite=False)
    sizes, loads = np.maximum(sizes, 0), target @ design @ axes
    damped = sizes + _RIDGES[:, None]
    misfit = np.maximum(total - (loads**2 / damped).sum(axis=1), REDUNDANT * total)
    best = np.argmin(free * np.log(misfit) + np.log(damped / _RIDGES[:, None]).sum(axis=1))
    scaled = axes @ (loads / damped[best])
    errors, left = target - design @ scaled, free - (sizes / damped[best]).sum()
    variance = np.clip(errors @ errors * free / left**2, REDUNDANT * total / free, total / free)
    slopes = np.zeros(regressors.shape[1])
    slopes[used] = scale * scaled
    return float(level - centre @ slopes), slopes, float(variance)
