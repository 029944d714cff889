"""Every public path at every width, to find the worst gap.

    python benchmarks/paths.py

Each call is set against NumPy's update of a plain EWMA covariance of the same width, in the same
run. The commands, the study and the monitor have benchmarks of their own. Needs the dev extra.
"""

import copy
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from common import a_row, best_of, show
from skfolio.moments import EWCovariance

import regauge as rg
from regauge.integrations.river import MixtureDetector, MixtureFeatures
from regauge.integrations.skfolio import MixtureCovariance, MixturePrior

WIDTHS = (1, 10, 50, 500, 2000)


def each(call, items, prepare=lambda: None):
    """Microseconds for call(prepare(), item)."""

    def loop(subject):
        for item in items:
            call(subject, item)

    return 1e6 * best_of(loop, 2, prepare) / len(items)


def twins_of(subject):
    return lambda: copy.deepcopy(subject)


def calls(d, folder):
    frame = rg.simulate(2 * d + 1100, d).returns
    tracker, rest = rg.Tracker(), frame.iloc[-(600 if d <= 500 else 100) :]
    start = best_of(lambda _: rg.Tracker().update_many(frame.iloc[:63]), 1)
    tracker.update_many(frame.iloc[: -len(rest)])
    model, file, rows = tracker.model, Path(folder) / "state", np.ascontiguousarray(rest)
    portfolio, few, once = model.project(np.full(d, 1 / d)), rows[: 20 if d <= 50 else 1], [0]

    twin, polars = twins_of(tracker), pl.from_pandas(rest)

    def ewma(covariance, row):
        covariance *= 0.99
        covariance += np.outer(0.01 * row, row)

    return {
        "NumPy EWMA covariance": each(ewma, rows, lambda: np.zeros((d, d))),
        "update, array": each(rg.Tracker.update, rows, twin),
        "update, dict": each(rg.Tracker.update, rest.to_dict("records"), twin),
        "update, Series": each(rg.Tracker.update, [row for _, row in rest.iterrows()], twin),
        "score": each(rg.Tracker.score, rows, twin),
        "update_many of 5 rows, in all": each(rg.Tracker.update_many, [rest.iloc[:5]], twin),
        "update_many, a row": each(rg.Tracker.update_many, [rest], twin) / len(rest),
        "the same from polars": each(rg.Tracker.update_many, [polars], twin) / len(rest),
        "warm start, in all": 1e6 * start,
        "explain": each(rg.Tracker.explain, few, twin),
        "tracker.model": each(lambda *_: tracker.model, few),
        "logpdf, one row": each(lambda _, row: model.logpdf(row), few),
        "logpdf, a row of many": each(lambda *_: model.logpdf(rest), once) / len(rest),
        "rvs, a row of 1,000": each(lambda *_: model.rvs(1000, 0), once) / 1000,
        "value_at_risk": each(lambda *_: portfolio.value_at_risk(), few),
        "cdf, a point of many": each(lambda *_: portfolio.cdf(rows[:, 0]), once) / len(rows),
        "save": each(lambda *_: tracker.save(file), once),
        "load": each(lambda *_: rg.Tracker.load(file), once),
    }


def forecasts(d):
    frame, tracker = rg.simulate(700, d).returns, rg.Tracker(adaptive=True)
    tracker.update_many(frame[:600])
    rows, twin, once = np.ascontiguousarray(frame[600:]), twins_of(tracker), [0]
    book = pd.Series(np.random.default_rng(0).normal(0.5, 1, d), frame.columns)
    shock = {frame.columns[0]: -0.05}

    def of_law(ask, horizon=1):
        return each(lambda each, _: ask(each.forecast(horizon)), once, twin)

    def of_risk(ask, horizon=1):
        return each(lambda each, _: ask(each.risk(book, horizon=horizon)), once, twin)

    return {
        "adaptive update": each(rg.Tracker.update, rows, twin),
        "forecast, its cov": of_law(lambda law: law.cov()),
        "forecast, logpdf of 100 rows": of_law(lambda law: law.logpdf(rows)),
        "forecast, 1,000 draws": of_law(lambda law: law.rvs(1000, 0)),
        "forecast, 1,000 draws of ten rows": of_law(lambda law: law.rvs(1000, 0), 10),
        "forecast, given": of_law(lambda law: law.given(shock)),
        "risk": of_risk(lambda risk: risk.var),
        "risk, contributions": of_risk(lambda risk: risk.contributions),
        "risk, what_if": of_risk(lambda risk: risk.what_if(shock).var),
        "risk, stress": of_risk(lambda risk: risk.stress(shock)),
        "risk of ten rows": of_risk(lambda risk: risk.var, 10),
        "hold": each(lambda each, _: each.hold("book", book), once, twin),
        "adaptive explain": each(rg.Tracker.explain, rows[:1], twin),
    }


def classes(d):
    frame = rg.simulate(500, d).returns
    past, dicts = frame[:400], frame[400:].to_dict("records")
    days = [frame[t : t + 1] for t in range(400, 420 if d <= 50 else 402)]
    table = {}
    for kind, ask in (MixtureDetector, "score_one"), (MixtureFeatures, "transform_one"):
        shell = kind()
        shell.learn_many(past)
        for name in "learn_one", ask:
            table[f"{kind.__name__}.{name}"] = each(getattr(kind, name), dicts, twins_of(shell))
    for kind in MixtureCovariance, MixturePrior:
        twins = twins_of(kind().fit(past))
        table[f"{kind.__name__}.partial_fit"] = each(kind.partial_fit, days, twins)
    table["skfolio's EWCovariance.partial_fit"] = each(
        EWCovariance.partial_fit, days, twins_of(EWCovariance().fit(past))
    )
    return table


def settings(d):
    rows = rg.simulate(2 * d + (5000 if d <= 50 else 600), d).returns.to_numpy()
    choices = [{"family": family} for family in rg.FAMILIES] + [{"gauge": g} for g in rg.GAUGES[1:]]
    choices.append({"adaptive": True})
    warm = max(2 * d, 63)
    return {
        "{}={}".format(*next(iter(each.items()))): a_row(rows, warm, 1, **each) for each in choices
    }


def main():
    warnings.simplefilter("ignore", rg.RegaugeWarning)
    warnings.filterwarnings("ignore", module="skfolio")
    with tempfile.TemporaryDirectory() as folder:
        table = pd.DataFrame({d: calls(d, folder) | forecasts(d) | classes(d) for d in WIDTHS})
        show("Microseconds, by width", table)
        show("Over NumPy's EWMA covariance update", table / table.iloc[0], 3)
        show("update_many, microseconds a row", {d: settings(d) for d in WIDTHS})


if __name__ == "__main__":
    main()
