"""Forecasts beside their rivals, one row ahead, scored from row 505 on.

    python benchmarks/forecasts.py PANELS [--blind] [--cache DIR] [--only PANEL ...]

Each rival gets its best settings in hindsight, for each panel and each table. The trackers keep
their defaults, except that they skip no cell, so that all densities are of the same cells.
Needs `pip install arch clarabel cvxcovariance multiarch skfolio`.
"""

import argparse
import copy
import logging
import time

import numpy as np
import pandas as pd
from forecast_panels import blind_panels, main_panels, narrow_panels
from rival_runs import run_rivals
from rivals import LEVEL, START, YEAR, least_variance
from scipy.stats import kstest

import regauge as rg

EVERY_CELL = {"closed_rows": "keep", "stale_runs": "keep"}
MODES = {"plain": EVERY_CELL, "adaptive": EVERY_CELL | {"adaptive": True}}
CURRENCIES = ["FX", "FX 3"]
"""Left out of the mean volatility ratio."""


def run_tracker(rows, settings):
    """The same columns as a rival's, and the p-values."""
    tracker, times = rg.Tracker(**settings), []
    tracker.update_many(rows[:START])
    for _ in range(2):  # the first run may load compiled code
        twin, start = copy.deepcopy(tracker), time.process_time()
        path = twin.update_many(rows[START:])
        times.append((time.process_time() - start) / len(path))
    if not (path["log_density"].notna() & (path["n_assets"] == rows.shape[1])).all():
        raise SystemExit(f"A tracker with {settings} left out cells that the rivals score.")
    weights = np.full(rows[START:].shape, np.nan)
    for t, row in enumerate(rows[START:]):
        if np.isfinite(covariance := tracker.model.cov()).all():
            weights[t] = least_variance(covariance)
        tracker.update(row)
    # Tails can be too heavy for a covariance. The last book then stands, or else equal weights.
    held = pd.DataFrame(weights).ffill().fillna(1 / rows.shape[1]).to_numpy()
    return path[["log_density", "p_value"]].assign(
        book=np.vecdot(held, rows[START:]), infinite=np.isnan(weights[:, 0]), seconds=min(times)
    )


def best(rivals, column, figure, choose):
    """By rival that gives the column, the best figure of its settings; NaN if it was not run."""
    return pd.Series(
        {
            name: choose([figure(run[column]) for run in runs] or [np.nan])
            for name, runs in rivals.items()
            if not runs or column in runs[0]
        }
    )


def density(rivals, ours, d):
    def mean(densities):
        return densities.mean(skipna=False)

    theirs = best(rivals, "log_density", mean, np.fmax.reduce)
    own = {mode: mean(run["log_density"]) for mode, run in ours.items()}
    leads = {f"lead an asset, {mode}": (own[mode] - theirs.max()) / d for mode in own}
    return {**theirs, **own, **leads}


def volatility(rivals, ours):
    def a_year(book):
        return 100 * np.sqrt(YEAR) * book.std(skipna=False)

    theirs = best(rivals, "book", a_year, np.fmin.reduce)
    own = {mode: a_year(run["book"]) for mode, run in ours.items()}
    ratios = {f"ratio, {mode}": own[mode] / theirs.min() for mode in own}
    gaps = {f"% infinite, {mode}": 100 * run["infinite"].mean() for mode, run in ours.items()}
    return {**theirs, **own, **ratios, **gaps}


def alarms(ours):
    shares = {}
    for mode, run in ours.items():
        values = run["p_value"]
        shares |= {f"{mode}, at {level:.1%}": (values < level).mean() for level in (0.01, 0.001)}
        shares[f"{mode}, distance from uniform"] = kstest(values, "uniform").statistic
    return 100 * pd.Series(shares)


def cost(rivals, ours):
    """A rival is charged for its quickest setting alone."""
    theirs = best(rivals, "seconds", lambda seconds: 1e6 * seconds.mean(), min)
    own = {mode: 1e6 * run["seconds"].mean() for mode, run in ours.items()}
    ratios = {f"{name} / adaptive": each / own["adaptive"] for name, each in theirs.items()}
    return {**theirs, **own, "adaptive / plain": own["adaptive"] / own["plain"], **ratios}


def value_at_risk(rivals, rows):
    tracker = rg.Tracker(adaptive=True, portfolios={"equal": "equal"}, var_level=LEVEL)
    returns, own = rows[START:].mean(axis=1), tracker.update_many(rows)["var_equal"][START:]

    def tests(var):
        return rg.var_tests(returns, var.to_numpy(), var.to_numpy(), LEVEL)

    def pinball(var):
        return 1e4 * tests(var)["pinball"]

    theirs = best(rivals, "var", pinball, min).dropna()
    return {
        "breaches, %": 100 * tests(own)["rate"],
        "coverage p": tests(own)["coverage_p"],
        "pinball": pinball(own),
        **{f"pinball, {name}": loss for name, loss in theirs.items()},
    }


def measure(frame, cache):
    """A column of each table."""
    rows, rivals = np.array(frame, order="C"), run_rivals(frame, cache)
    ours = {mode: run_tracker(rows, settings) for mode, settings in MODES.items()}
    return {
        "density": density(rivals, ours, rows.shape[1]),
        "volatility": volatility(rivals, ours),
        "alarms": alarms(ours),
        "cost": cost(rivals, ours),
        "var": value_at_risk(rivals, rows),
    }


def report(group, panels, cache):
    results = {name: measure(frame, cache) for name, frame in panels.items()}

    def show(kind, title, decimals, averaged=None, without=()):
        table = pd.DataFrame({name: result[kind] for name, result in results.items()})
        text = table.map(f"{{:.{decimals}f}}".format).where(table.notna(), "not run")
        if averaged:
            kept = table.filter(like=averaged, axis=0).drop(columns=list(without), errors="ignore")
            means = kept.mean(axis=1, skipna=False).dropna().map("{:.4f}".format)
            text["mean"] = means.reindex(text.index, fill_value="")
        print(f"\n{group} panels. {title}\n{text.to_string()}", flush=True)

    show("density", "Log density a row", 3, "lead")
    title = "Minimum-variance volatility, % a year; no currencies in the mean"
    show("volatility", title, 3, "ratio", CURRENCIES)
    show("alarms", "Alarms, % of rows", 2)
    show("cost", "Processor time, microseconds a row", 1)
    show("var", "1% VaR of equal weights, adaptive; pinball x 1e4", 3)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("panels", help="the folder of panels; French's file is in ../files")
    parser.add_argument("--blind", action="store_true", help="add the panels that are set aside")
    parser.add_argument("--cache", metavar="DIR", help="keep the rivals' results here")
    parser.add_argument("--only", nargs="+", metavar="PANEL", help='such as "S&P 10" FX')
    args = parser.parse_args()
    logging.getLogger("regauge").setLevel(logging.ERROR)  # its notices on the files' title lines
    loaders = {"Main": main_panels, "Narrow": narrow_panels}
    if args.blind:
        loaders["Blind"] = blind_panels
    groups = {group: load(args.panels) for group, load in loaders.items()}
    known = [name for panels in groups.values() for name in panels]
    if unknown := set(args.only or ()) - set(known):
        parser.error(f"no panel is named {sorted(unknown)}. Choose from {known}.")
    for group, panels in groups.items():
        if chosen := {name: panels[name] for name in panels if name in (args.only or known)}:
            report(group, chosen, args.cache)


if __name__ == "__main__":
    main()
