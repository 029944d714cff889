"""Forecast quality beside the rivals, one step ahead, scored from row 505 on.

    python benchmarks/forecasts.py PANELS

PANELS is a folder with sp500_returns, fx_returns, industry_returns and etf_returns, all complete.
Needs `pip install arch precise skfolio`.
"""

import itertools
import sys
import warnings
from functools import partial

import numpy as np
import pandas as pd
import precise
from arch import arch_model
from common import panel, show
from river.covariance import EwaCovariance
from scipy.linalg import cho_factor, cho_solve
from scipy.stats import kstest
from skfolio.moments import EWCovariance

import regauge as rg
from regauge.analysis.parallel import run_jobs
from regauge.analysis.rivals import two_speed_t

START, LEVEL = 504, 0.01


def tuned_ewma_t(rows):
    """The best of a grid, in hindsight. A wide panel tries only the long, shrunk corner of it."""
    scored = np.broadcast_to((np.arange(len(rows)) >= START)[:, None], rows.shape)
    grid = (10, 21, 63), (63, 126, 252, 504), (0, 0.01, 0.03, 0.1, 0.2, 0.3)
    if rows.shape[1] > 100:
        grid = (21, 63), (252, 504), (0.2, 0.3)
    jobs = (partial(two_speed_t, rows, scored, *settings) for settings in itertools.product(*grid))
    return np.nanmax([density[START:].mean() for density in run_jobs(jobs)])


def gaussian_density(rows, learn):
    """`learn(row)` returns the covariance after it, or is told that this is not needed yet."""
    densities, covariance = [], None
    for t, row in enumerate(rows):
        if t >= START:
            factor = cho_factor(covariance)
            form = row @ cho_solve(factor, row) + 2 * np.log(factor[0].diagonal()).sum()
            densities.append(-0.5 * (len(row) * np.log(2 * np.pi) + form))
        covariance = learn(row, t >= START - 1)
    return np.mean(densities)


def library_densities(rows):
    """Gaussian EWMA covariances from three libraries, at a half-life of 55 rows plus the width."""
    d = rows.shape[1]
    half_life = 55 + d
    weight = 1 - 2 ** (-1 / half_life)
    river, other, folio = (
        EwaCovariance(weight),
        precise.EwaCovariance(weight),
        EWCovariance(half_life=half_life),
    )

    def with_river(row, needed):
        river.update(dict(enumerate(row.tolist())))
        return needed and np.array([[river[i, j] for j in range(d)] for i in range(d)])

    def with_precise(row, needed):
        other.partial_fit(row)
        return needed and other.covariance_

    def with_skfolio(row, needed):
        return folio.partial_fit(row[None]).covariance_

    learners = {"river": with_river, "precise": with_precise, "skfolio": with_skfolio}
    with warnings.catch_warnings(action="ignore"):
        return {name: gaussian_density(rows, learn) for name, learn in learners.items()}


def filtered_history(returns):
    """The quantile of the last 500 returns, each over its RiskMetrics volatility."""
    volatility = np.sqrt((returns**2).ewm(alpha=0.06).mean()).shift()
    return -(returns / volatility).rolling(500).quantile(LEVEL).shift() * volatility


def gjr_garch(returns):
    """With skew-t errors, refitted every 252 rows on all the rows before."""
    model, var = (
        arch_model(100 * returns.to_numpy(), o=1, dist="skewt", rescale=False),
        returns * np.nan,
    )
    for first in range(START, len(returns), 252):
        fit = model.fit(last_obs=first, disp="off", show_warning=False)
        forecast = fit.forecast(start=first - 1, reindex=False)
        quantile = model.distribution.ppf(LEVEL, fit.params.iloc[-2:].to_numpy())
        losses = -(forecast.mean + np.sqrt(forecast.variance) * quantile).to_numpy()[:-1, 0] / 100
        var.iloc[first : first + 252] = losses[:252]
    return var


def measure(frame):
    rows, result = frame.to_numpy(), rg.backtest(frame, start=START)
    ours, tuned = result.densities.mean(), tuned_ewma_t(frame.to_numpy())
    nig = rg.Tracker(adaptive=True, family="nig").update_many(rows).log_density[START:].mean()
    density = {
        **ours[["adaptive", "plain"]],
        "adaptive nig": nig,
        "EWMA-t, tuned": tuned,
        "EWMA-t, built in": ours["ewma_t"],
        **(library_densities(rows) if rows.shape[1] <= 50 else {}),
        "lead an asset": (ours["adaptive"] - tuned) / rows.shape[1],
    }
    alarms = {}
    for mode, values in result.p_values.items():
        alarms |= {f"{mode}, at {level}": (values < level).mean() for level in (0.01, 0.001)}
        alarms[f"{mode}, distance from uniform"] = kstest(values, "uniform").statistic
    returns, tests = frame.mean(axis=1), result.var.iloc[0]
    risk = {
        "breaches": tests["rate"],
        "Kupiec p": tests["coverage_p"],
        "pinball": 1e4 * tests["pinball"],
    }
    for name, rival in ("filtered history", filtered_history), ("GJR-GARCH", gjr_garch):
        var = rival(returns)[START:]
        risk[f"pinball, {name}"] = 1e4 * rg.var_tests(returns[START:], var, var)["pinball"]
    return density, alarms, risk


def main(folder):
    stocks = panel(folder, "sp500_returns")
    panels = {f"S&P {d}": stocks.iloc[:, :d] for d in (10, 50, stocks.shape[1])}
    panels |= {name: panel(folder, f"{name}_returns") for name in ("fx", "industry", "etf")}
    results = [measure(frame) for frame in panels.values()]
    titles = {"Log density a row": 7, "Alarms": 3, "1% VaR of equal weights; pinball x 1e4": 4}
    for (title, digits), columns in zip(titles.items(), zip(*results, strict=True), strict=True):
        show(title, pd.DataFrame(dict(zip(panels, columns, strict=True))), digits)


if __name__ == "__main__":
    main(*sys.argv[1:])
