"""The rival forecasts. Each takes a complete array of returns and forecasts one row ahead.

Each gives a frame by row: the `log_density` of the row, or the return of the minimum-variance
`book`, or both. Needs `pip install arch clarabel cvxcovariance multiarch`.
"""

import itertools
from functools import partial

import numpy as np
import pandas as pd
from arch import arch_model
from cvx.covariance.combination import from_sigmas
from cvx.covariance.ewma import iterated_ewma
from multiarch import DCC
from scipy.optimize import minimize
from scipy.special import gammaln

from regauge.analysis import filtered
from regauge.analysis.rivals import two_speed_t

START = 504
"""The rows that are learned but not scored."""
LEVEL = 0.01
"""Of the VaR."""
MONTH, YEAR = 21, 252
WIDEST = 50
"""For CM-IEWMA and the DCCs, whose cost grows as the cube of the width, on every row."""
HALF_LIFE_PAIRS = (10, 21), (21, 63), (63, 125), (125, 250), (250, 500)


def least_variance(covariance):
    """The weights that sum to 1, for one covariance matrix or for a stack of them."""
    weights = np.linalg.solve(covariance, np.ones(covariance.shape[-1]))
    return weights / weights.sum(axis=-1, keepdims=True)


def ewma_t(rows, fast, slow, shrink):
    """Fast variances and slow correlations, with the best tails in hindsight."""
    scored = np.broadcast_to((np.arange(len(rows)) >= START)[:, None], rows.shape)
    return pd.DataFrame({"log_density": two_speed_t(rows, scored, fast, slow, shrink)})[START:]


def hindsight_t(rows, covariances):
    """Student-t log densities, with the degrees of freedom and one scale fitted to these rows."""
    d, log_det = rows.shape[1], np.linalg.slogdet(covariances).logabsdet
    form = np.vecdot(rows, np.linalg.solve(covariances, rows[..., None])[..., 0])

    def densities(logs):
        nu, scale = np.exp(logs)
        constant = gammaln((nu + d) / 2) - gammaln(nu / 2) - d / 2 * np.log(np.pi * nu * scale)
        return constant - log_det / 2 - (nu + d) / 2 * np.log1p(form / (nu * scale))

    return densities(minimize(lambda logs: -densities(logs).mean(), np.log([6, 1])).x)


def cm_iewma(rows):
    """Johansson, Ogut, Pelger, Schmelzer and Boyd (2023): five iterated EWMAs, blended on each row.

    Standardised returns are cut at 4.2.
    """
    frame, d = pd.DataFrame(rows), rows.shape[1]
    experts = {}
    for number, pair in enumerate(HALF_LIFE_PAIRS):
        path = iterated_ewma(frame, *pair, min_periods_cov=max(63, 3 * d), clip_at=4.2)
        experts[number] = {each.time: each.covariance for each in path}
    blends = from_sigmas(experts, frame).solve(window=10, times=range(START - 1, len(rows) - 1))
    covariances = []
    for blend in blends:  # None where the solver gave up, and then the last forecast stands
        covariances.append(covariances[-1] if blend is None else blend.covariance.to_numpy())
    covariances, scored = np.array(covariances), rows[START:]
    columns = {
        "log_density": hindsight_t(scored, covariances),
        "book": np.vecdot(least_variance(covariances), scored),
    }
    return pd.DataFrame(columns, range(START, len(rows)))


def dcc(rows, every, **model):
    """With GJR-t margins, refitted `every` so many rows on the last five years."""
    blocks = []
    for first in range(START, len(rows), every):
        oldest, end = max(0, first - 5 * YEAR), min(first + every, len(rows))
        fit = DCC(rows[oldest:first], vol="gjr", dist="t", **model).fit(se=None)
        path, new = fit.apply(rows[oldest:end], sigma2_0=fit.sigma2[0]), slice(first - oldest, None)
        book = np.vecdot(least_variance(path.conditional_covariance[new]), rows[first:end])
        columns = {"log_density": path.loglik_obs[new], "book": book}
        blocks.append(pd.DataFrame(columns, range(first, end)))
    return pd.concat(blocks)


def nonlinear_shrinkage(rows):
    """Ledoit and Wolf's analytical estimate (Annals of Statistics 48, 2020: 4.3 to 4.9, and C.5).

    The sample's eigenvalues are corrected by an Epanechnikov estimate of their density, and by its
    Hilbert transform.
    """
    n, d = len(rows) - 1, rows.shape[1]
    values, vectors = np.linalg.eigh(np.cov(rows, rowvar=False))
    values, width, root = values[-n:], n ** (-1 / 3), np.sqrt(5)

    def smoothed(points):
        x = (points[:, None] - values) / (width * values)
        bump = 3 / (4 * root) * (1 - x**2 / 5)
        hilbert = (bump * np.log(np.abs((root - x) / (root + x))) - 0.3 * x) / np.pi
        # Far from the bump those two terms cancel to rounding error, so use their series.
        far = np.abs(x) > 100
        hilbert[far] = -(1 + x[far] ** -2) / (np.pi * x[far])
        return ((np.maximum(bump, 0) + 1j * hilbert) / (width * values)).mean(axis=1)

    if d <= n:
        shrunk = values / np.abs(1 - d / n + 1j * np.pi * d / n * values * smoothed(values)) ** 2
    else:
        null = n / (np.pi * (d - n) * smoothed(np.zeros(1)).imag)
        shrunk = np.r_[null.repeat(d - n), 1 / (np.pi**2 * values * np.abs(smoothed(values)) ** 2)]
    return vectors * shrunk @ vectors.T


def ledoit_wolf(rows, window):
    """The book is renewed once a month, from the last `window` rows."""
    book = [
        rows[t : t + MONTH] @ least_variance(nonlinear_shrinkage(rows[max(0, t - window) : t]))
        for t in range(START, len(rows), MONTH)
    ]
    return pd.DataFrame({"book": np.concatenate(book)}, range(START, len(rows)))


def filtered_history(rows):
    """Equal weights' VaR, from their last 500 returns, each over its RiskMetrics volatility."""
    var = filtered.filtered_history(rows, 1 / rows.shape[1], [LEVEL]).var
    return pd.DataFrame(var, columns=["var"])[START:]


def gjr_garch(rows):
    """Equal weights' VaR, with skew-t errors, refitted once a year on all the rows before."""
    model, var = arch_model(100 * rows.mean(axis=1), o=1, dist="skewt", rescale=False), []
    for first in range(START, len(rows), YEAR):
        fit = model.fit(last_obs=first, disp="off", show_warning=False)
        forecast = fit.forecast(start=first - 1, reindex=False)
        quantile = model.distribution.ppf(LEVEL, fit.params.iloc[-2:].to_numpy())
        losses = -(forecast.mean + np.sqrt(forecast.variance) * quantile).to_numpy()[:-1, 0] / 100
        var.extend(losses[:YEAR])
    return pd.DataFrame({"var": var}, range(START, len(rows)))


def _grid(rival, **choices):
    return [
        partial(rival, **dict(zip(choices, values, strict=True)))
        for values in itertools.product(*choices.values())
    ]


def rivals_for(d):
    """By name, the settings that a rival may choose from, in hindsight, on a panel of d assets."""
    wide = d > WIDEST
    slow = {
        "CM-IEWMA": _grid(cm_iewma),
        "DCC-t": _grid(dcc, every=[YEAR]),
        "t-copula DCC": _grid(dcc, every=[2 * YEAR], copula=["t"]),
    }
    return {
        "EWMA-t": _grid(
            ewma_t,
            fast=(21, 63) if wide else (5, 10, 21, 63),
            slow=(252, 504) if wide else (21, 42, 63, 126, 252, 504),
            shrink=(0.2, 0.3) if wide else (0, 0.01, 0.03, 0.1, 0.2, 0.3),
        ),
        **{name: [] if wide else settings for name, settings in slow.items()},
        "Ledoit-Wolf": _grid(ledoit_wolf, window=(63, 126, 252, 504, 756, 1260)),
        "filtered history": _grid(filtered_history),
        "GJR-GARCH": _grid(gjr_garch),
    }
