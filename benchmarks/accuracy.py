"""Reference figures on real panels, and what is recovered of a known truth.

    python benchmarks/accuracy.py PANELS

PANELS is a folder with sp500_returns and eustockmarkets_prices.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
from common import panel, show

import regauge as rg
from regauge.analysis.parallel import run_jobs

plain_fit = partial(rg.fit_batch, shrinkage=0, bad_ticks="keep")


def reference_figures(stocks, indices):
    names = ["log_likelihood", "kappa_lev", "cv2"]
    widths = 5, 10, 25, 50, 100, 200, stocks.shape[1]
    fits = {d: plain_fit(stocks.iloc[:, :d]).summary[names].astype(float) for d in widths}
    show("Batch NIG on the first d stocks", fits, 10)
    families = {
        f"{d} stocks": {f: plain_fit(stocks.iloc[:, :d], f).log_likelihood for f in rg.FAMILIES}
        for d in (10, 50)
    }
    families["EuStockMarkets, total"] = {
        f: len(indices) * plain_fit(indices, f, closed_rows="keep").log_likelihood
        for f in ("nig", "gh", "ninvg")
    }
    show("Log-likelihood by family", families, 9)
    summary = rg.compare(stocks.iloc[:, :50], [21, 63, 252], warmup=504, bad_ticks="keep").summary
    show("Online at d=50", summary[["mean_y", "kappa", "log_density", "cosine"]], 6)


def hidden_cells(stocks):
    whole = stocks.iloc[:, :50]
    gaps = np.random.default_rng(0).random(whole.shape) < 0.2
    full, part = plain_fit(whole).model, plain_fit(whole.mask(gaps)).model
    distance = np.linalg.norm(part.cov() - full.cov()) / np.linalg.norm(full.cov())
    show("20% hidden", {"error": {"cv2": part.cv2 / full.cv2 - 1, "covariance": distance}})


def listing_errors(seed, born=500):
    stream = rg.simulate(born + 126, 50, kappa_lev=0.05, seed=seed)
    returns, tracker = stream.returns.copy(), rg.Tracker()
    returns.iloc[:born, 0] = np.nan
    tracker.update_many(returns)

    def facts(covariance):
        with_market = covariance.iloc[0].sum() / np.sqrt(covariance.to_numpy().sum())
        return np.sqrt(covariance.iloc[0, 0]), with_market / np.sqrt(covariance.iloc[0, 0])

    (volatility, rho), (true_volatility, true_rho) = map(
        facts, (tracker.model.cov(), stream.model.cov())
    )
    return {"volatility": abs(volatility / true_volatility - 1), "correlation": abs(rho - true_rho)}


def tails_and_noise():
    table = {}
    for d, half_life in (50, 21), (200, 63):
        path = rg.Tracker(half_life=half_life).update_many(rg.simulate(20_000, d).returns)
        table[f"d={d}, half-life {half_life}"] = {"cv2": path.cv2.mean()}
    show("A true cv2 of 0.6, with default shrinkage", table)
    table = {}
    for d in 5, 20, 50:
        streams = [rg.simulate(300_000, d, kappa_lev=truth).returns for truth in (0, 0.3)]
        for half_life in 21, 63, 252:
            row = table[d, half_life] = {}
            for shrinkage in 0, "auto":
                settings = {"half_life": half_life, "shrinkage": shrinkage}
                none, some = (rg.Tracker(**settings).update_many(each) for each in streams)
                row[f"removed, {shrinkage}"] = none.kappa_lev_floor.mean() / none.kappa_lev.mean()
                row[f"0.3 reads, {shrinkage}"] = some.kappa_lev_debiased.mean()
    show("The noise floor, by d, half-life and shrinkage", pd.DataFrame(table).T, 3)


def main(folder):
    stocks = panel(folder, "sp500_returns")
    reference_figures(stocks, panel(folder, "eustockmarkets_prices"))
    hidden_cells(stocks)
    errors = pd.DataFrame(run_jobs(partial(listing_errors, seed) for seed in range(100)))
    show("126 rows after a listing at d=50, over 100 seeds", {"median error": errors.median()})
    tails_and_noise()


if __name__ == "__main__":
    main(*sys.argv[1:])
