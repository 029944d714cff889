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


def tails():
    table = {}
    for d, half_life in (50, 21), (200, 63):
        path = rg.Tracker(half_life=half_life).update_many(rg.simulate(20_000, d).returns)
        table[f"d={d}, half-life {half_life}"] = {"cv2": path.cv2.mean()}
    show("A true cv2 of 0.6, with default shrinkage", table)


def true_kappa():
    """On streams of ten years each: the mean estimate, and how often its interval covers."""
    table = {}
    cases = [(d, "nig") for d in (5, 10, 50, 200, 473)]
    for d, family in cases + [(d, name) for name in rg.FAMILIES[1:] for d in (5, 50, 473)]:
        row = table[family, d] = {}
        for truth in 0, 0.1, 0.3:
            law = {"family": "nig" if family == "gh" else family, "kappa_lev": truth}
            seeds = range(max(1000 // d, 40))
            streams = (rg.simulate(2520, d, seed=seed, **law) for seed in seeds)
            path = pd.concat(rg.Tracker(family=family).update_many(s.returns)[63:] for s in streams)
            covered = (path.kappa_lev_low <= truth) & (truth <= path.kappa_lev_high)
            row[f"{truth} reads"] = path.kappa_lev_debiased.mean()
            row[f"{truth} covered"] = covered.mean()
        row["error at 0.3"] = path.kappa_lev_se.median()
    show("kappa_lev_debiased, by family and d", pd.DataFrame(table).T, 3)


def book_errors(stocks):
    table = {}
    for d in 10, 50, 200, 473:
        stream, tracker, ratios = rg.simulate(20_000, d), rg.Tracker(), []
        books = np.array([np.ones(d), np.resize([1, -1], d) - d % 2 / d])
        for block in np.split(stream.returns.to_numpy(), 100):
            tracker.update_many(block)
            ours, true = (np.asarray(each.model.cov()) for each in (tracker, stream))
            ratios.append(np.diag(books @ ours @ books.T) / np.diag(books @ true @ books.T))
        table[d] = pd.Series(np.sqrt(np.mean(ratios[5:], axis=0)), ["equal", "long-short"])
    show("Volatility by model.cov() over the truth, by d", table, 3)

    def realised_over_forecast(**settings):
        tracker, rows, squares = rg.Tracker(**settings), stocks.to_numpy(), []
        tracker.update_many(rows[:1000])
        for row in rows[1000:]:
            squares.append(row.mean() ** 2 / tracker.model.cov().mean())
            tracker.update(row)
        return np.sqrt(np.mean(squares))

    ratios = realised_over_forecast(), realised_over_forecast(shrinkage=0, warmup=1000)
    show("Equal weights from row 1,001", {"ratio": pd.Series(ratios, ["default", "unshrunk"])})


def main(folder):
    stocks = panel(folder, "sp500_returns")
    reference_figures(stocks, panel(folder, "eustockmarkets_prices"))
    hidden_cells(stocks)
    errors = pd.DataFrame(run_jobs(partial(listing_errors, seed) for seed in range(100)))
    show("126 rows after a listing at d=50, over 100 seeds", {"median error": errors.median()})
    tails()
    true_kappa()
    book_errors(stocks)


if __name__ == "__main__":
    main(*sys.argv[1:])
