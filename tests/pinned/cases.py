"""The pinned runs. Each is a function that gives a snapshot."""

import math
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from pinned import markets, snapshots

import regauge as rg

FAMILIES = ("nig", "gh", "vg", "ninvg")
POLICIES = ("eta_consistent", "none", "naive")
GAUGES = ("mean_y_one", "geometric", "median", "a_eq_b", "det_sigma_one", "det_sigma_x", "trace")
KEEP = {"closed_rows": "keep", "stale_runs": "keep", "bad_ticks": "keep"}
BOOKS = {"all": "equal", "book": {"A0": 0.7, "A1": 0.5, "A4": -0.4, "A6": 0.2}}

MARKETS = {
    "complete": lambda: markets.complete(400, 6),
    "gaps": lambda: markets.with_gaps(markets.complete(400, 6), 0.15),
    "ragged": markets.ragged,
    "no twin": lambda: markets.ragged(twin=False),
    # An unguarded warm start cannot take the wild values.
    "calm start": lambda: markets.ragged(twin=False)[41:].drop(pd.Timestamp("2015-05-14")),
    "one": lambda: markets.complete(300, 1),
    "rough one": markets.rough_asset,
    "wide": lambda: markets.complete(200, 37),
    "wide ragged": lambda: markets.ragged(40),
    "wider": lambda: markets.complete(130, 70),
}


@cache
def market(name):
    return MARKETS[name]()


def monthly(view):
    """A policy that re-gauges eta only by half."""
    return rg.Rescale(view.scale, view.scale**0.5) if view.n_rows % 21 == 0 else rg.Rescale()


def harmonic(model):
    return 1 / model.mixing.mean_inverse


def given_model(d, family):
    volatility = np.linspace(0.012, 0.028, d)
    sigma = (0.3 + 0.7 * np.eye(d)) * np.outer(volatility, volatility)
    law = {"nig": (-0.5, 2, 2), "gh": (0.4, 2.5, 1), "vg": (2.5, 4, 0), "ninvg": (-4, 0, 7)}[family]
    mu = pd.Series(0.1 * volatility, [f"A{j}" for j in range(d)])
    return rg.Mixture(mu, -0.15 * volatility, sigma, rg.GIG(*law))


def _follow(start, returns):
    """Trace all rows but the last, which is only scored and explained."""
    snapshot = {}
    with snapshots.noting_warnings(snapshot):
        tracker, last = start(), returns.iloc[-1]
        path, marks, directions = tracker.trace(returns.iloc[:-1])
        direction = directions.iloc[-1]
        explained = tracker.explain(last).sort_index()
        snapshot |= {
            "path": snapshots.of_path(path, every=9),
            "marks": [" ".join(rg.STATUSES[mark] for mark in marks[asset]) for asset in marks],
            "direction": (direction / direction.abs().sum()).tolist(),
            "score": snapshots.of_path(snapshots.path_of([tracker.score(last)])),
            "explain": explained.to_dict("list"),
            "tracker": snapshots.of_tracker(tracker),
        }
    return snapshot


def track(data, **settings):
    return _follow(lambda: rg.Tracker(**settings), market(data))


def from_model(data, law, **settings):
    model = given_model(market(data).shape[1], law)
    return _follow(lambda: rg.Tracker.from_model(model, **settings), market(data))


def from_fit(fit_shrinkage, **settings):
    returns = market("complete")
    fit = rg.fit_batch(returns[:150], shrinkage=fit_shrinkage, tol=1e-12)
    start = partial(rg.Tracker.from_model, fit.model, fit.eta, n_rows=150, **settings)
    return _follow(start, returns[150:])


def row_by_row(**settings):
    tracker = rg.Tracker(**settings)
    path = snapshots.path_of(map(tracker.update, markets.arrivals()))
    return {"path": snapshots.of_path(path, every=9), "tracker": snapshots.of_tracker(tracker)}


def batch(data, family, rows=None, **settings):
    """Converged well past the tolerance of the pins, so that the route does not matter."""
    snapshot = {}
    with snapshots.noting_warnings(snapshot):
        fit = rg.fit_batch(market(data)[:rows], family, tol=1e-12, **settings)
    names = "log_likelihood", "n_rows", "reason", "set_aside"
    facts = {name: getattr(fit, name) for name in names}
    return (
        snapshot
        | facts
        | {"model": snapshots.of_model(fit.model), "eta": snapshots.of_eta(fit.eta)}
    )


def _shared(**mode):
    """The cases that are run both plain and adaptive."""
    run = partial(partial, track, **mode)
    return {
        **{
            f"{family}-{policy}-{data}": run(data, family=family, policy=policy)
            for family in FAMILIES
            for policy in POLICIES
            for data in ("complete", "ragged")
        },
        **{
            data: run(data)
            for data in ("no twin", "one", "rough one", "wide", "wide ragged", "wider")
        },
        "det_sigma_x-ragged": run("ragged", gauge="det_sigma_x"),
        "trace-ragged": run("ragged", gauge="trace"),
        "unshrunk-ragged": run("no twin", shrinkage=0),
        "endless memory-ragged": run("ragged", half_life=math.inf),
        "python policy": run("ragged", policy=monthly),
        "from_model-ragged": partial(from_model, "no twin", "nig", **mode),
        "arrivals": partial(row_by_row, **mode),
    }


PLAIN = {
    **_shared(),
    **{
        f"{gauge}-{policy}": partial(track, "gaps", gauge=gauge, policy=policy)
        for gauge in GAUGES
        for policy in ("eta_consistent", "naive")
    },
    "a_eq_b-gh": partial(track, "complete", family="gh", gauge="a_eq_b"),
    **{f"unshrunk-{f}": partial(track, "complete", family=f, shrinkage=0) for f in FAMILIES},
    "unshrunk-naive-gaps": partial(track, "gaps", shrinkage=0, policy="naive"),
    "fixed shrinkage": partial(track, "complete", shrinkage=0.3),
    "fixed shrinkage-ragged": partial(track, "ragged", shrinkage=0.05),
    "endless memory": partial(track, "complete", half_life=math.inf),
    "short memory": partial(track, "wide", half_life=10, cosine_lag=5),
    "short warm-up": partial(track, "wide", warmup=12),
    "keep everything": partial(track, "calm start", **KEEP),
    "alpha_min": partial(track, "complete", family="vg", alpha_min=2.5),
    "alpha_min-density": partial(track, "ragged", family="vg", alpha_min="density"),
    "python gauge": partial(track, "ragged", gauge=harmonic),
    "python gauge-naive": partial(track, "complete", gauge=harmonic, policy="naive"),
    **{f"from_model-{f}": partial(from_model, "gaps", f) for f in FAMILIES},
    "from_model-n_rows": partial(from_model, "complete", "nig", n_rows=20, half_life=math.inf),
    "from_model-other family": partial(from_model, "complete", "vg", family="nig"),
    "from_fit": partial(from_fit, 0),
    "from_fit-shrunk": partial(from_fit, "auto"),
}

BATCH = {
    **{f"{f}-{data}": partial(batch, data, f) for f in FAMILIES for data in ("complete", "gaps")},
    **{f"{f}-shrunk": partial(batch, "gaps", f, shrinkage="auto") for f in FAMILIES},
    **{f"{f}-guard": partial(batch, "no twin", f, bad_ticks="guard") for f in FAMILIES},
    "shrunk-guard": partial(batch, "ragged", "nig", shrinkage="auto", bad_ticks="guard"),
    "fixed shrinkage": partial(batch, "complete", "nig", shrinkage=0.3),
    "more assets than rows": partial(batch, "wide", "nig", rows=30, shrinkage="auto"),
    "one": partial(batch, "one", "nig"),
    "det_sigma_x": partial(batch, "complete", "nig", gauge="det_sigma_x"),
    "alpha_min": partial(batch, "complete", "vg", alpha_min="inverse_moment"),
}

# A portfolio has clocks, whatever the joint model is.
ADAPTIVE = {
    **_shared(adaptive=True),
    "portfolios": partial(track, "complete", portfolios={"all": "equal", "list": [1, -1, 0] * 2}),
    "portfolios-ragged": partial(track, "ragged", portfolios=BOOKS),
    "portfolios-log": partial(
        track, "ragged", portfolios=BOOKS, return_type="log", var_level=0.05, adaptive=True
    ),
    "portfolios-from_model": partial(from_model, "gaps", "nig", portfolios={"all": "equal"}),
    "portfolios-arrivals": partial(row_by_row, portfolios={"all": "equal", "one": {"A1": 1}}),
}

GROUPS = {"plain": PLAIN, "batch": BATCH, "adaptive": ADAPTIVE}


def file_of(group):
    return Path(__file__).with_name(f"{group}.json.gz")
