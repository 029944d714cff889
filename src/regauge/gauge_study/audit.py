"""Phases A and D: whether the gauge inside batch EM, or the unit of returns, changes a fit."""

import itertools
import math
from functools import partial

import numpy as np
import pandas as pd

from regauge.analysis.simulate import simulate
from regauge.arrays import Floats
from regauge.gauge_study.instruments import FLOORS, MOST_ROWS, Run, plain_em
from regauge.gauge_study.plan import Plan, Tables, table_of
from regauge.settings import has_gauge

LOOP_GAUGES = ("none", "a_eq_b", "det_sigma_one", "mean_y_one")
PERCENT = 100

LEAK = 1e-6
"""A relative gap in the invariants that rounding and the solvers' tolerances do not explain."""

Runs = dict[str, Run]


def _loops(*families: str) -> list[tuple[str, str]]:
    pairs = itertools.product(families, LOOP_GAUGES)
    return [(f, gauge) for f, gauge in pairs if has_gauge(f, gauge)]


def _runs(rows: Floats, family: str, gauge: str, iterations: int) -> Runs:
    """With the floors off, with each alone, and with all. A floor that is never met is not run."""
    run = partial(plain_em, rows, family, gauge, iterations=iterations)
    off = run(())
    alone = {floor: run([floor]) if off.hits[floor] else off for floor in FLOORS}
    ridge = alone["ridge"]
    others_act = ridge.hits["posterior"] or ridge.hits["clamp"]
    return {"off": off, **alone, "all": run(FLOORS) if others_act else ridge}


def gaps(path: pd.DataFrame, base: pd.DataFrame) -> Floats:
    """By step, the largest relative difference of two paths' invariants.

    Two infinities agree, and so do two breakdowns; one alone is infinitely far from a number.
    """
    ours, theirs = path.to_numpy(), base.to_numpy()
    # A log-likelihood has no natural zero, so a small one is no reason to demand more digits.
    size = np.maximum(np.abs(theirs), np.where(base.columns.str.startswith("log_"), 1, 1e-300))
    with np.errstate(invalid="ignore", over="ignore"):
        apart = np.nan_to_num(np.abs(ours - theirs) / size, nan=math.inf, posinf=math.inf)
    same = (ours == theirs) | (np.isnan(ours) & np.isnan(theirs))
    return np.asarray(np.where(same, 0, apart).max(axis=1))


def cause_of(free: float, floored: float, alone: dict[str, float]) -> str:
    """The floor that does most to open a gap, from the gaps with none, with all and with each."""
    if floored <= LEAK:
        return ""
    worst = max(alone, key=alone.__getitem__)
    if alone[worst] > max(LEAK, 10 * free):
        return worst
    return "unexplained" if free > LEAK else "together"


def _contrast(runs: Runs, base: Runs, shift: float = 0.0) -> dict[str, object]:
    """`gap` is the largest on the way, without floors. The others are those of the last step."""
    apart = {
        name: gaps(
            run.path.assign(log_likelihood=run.path["log_likelihood"] + shift), base[name].path
        )
        for name, run in runs.items()
    }
    free, floored = apart["off"].max(), apart["all"][-1]
    alone = {floor: apart[floor][-1] for floor in FLOORS}
    return {
        "gap": free,
        "gap_floors": floored,
        **{f"gap_{floor}": gap for floor, gap in alone.items()},
        "cause": cause_of(free, floored, alone),
    }


def _counters(runs: Runs, suffix: str = "") -> dict[str, object]:
    hits = {f"{floor}_hits{suffix}": runs["all"].hits[floor] for floor in ("posterior", "clamp")}
    return {f"stop{suffix}": runs["off"].stop, **hits}


def equivariance(plan: Plan) -> tuple[Tables, pd.DataFrame]:
    """Phase A: each gauge against none, on simulated daily returns. Also gives every path."""
    n = min(len(plan.panel), MOST_ROWS)
    samples = {
        (data, d): simulate(n, d, family=data, cv2=1.0, seed=plan.seed).returns
        for data in ("nig", "gh")
        for d in (2, 10)
    }
    jobs = {
        (*key, *loop): partial(_runs, np.ascontiguousarray(rows), *loop, plan.iterations)
        for key, rows in samples.items()
        for loop in _loops("nig", "gh", "ninvg", "vg")
    }
    runs, names = plan.run("phase A", jobs), ("data", "d", "family", "gauge")
    rows = {
        key: _contrast(each, runs[*key[:3], "none"]) | _counters(each) for key, each in runs.items()
    }
    paths = {
        (*key, floors): each[floors].path for key, each in runs.items() for floors in ("off", "all")
    }
    table = table_of(rows, *names).sort_index()  # or pandas warns at each look-up
    return {"a_equivariance": table}, pd.concat(paths, names=[*names, "floors"])


def units(plan: Plan) -> Tables:
    """Phase D: the panel times 100 against the panel as it is."""
    keys = [(d, *loop) for d in plan.sizes((10, 50)) for loop in _loops("nig", "gh", "vg")]
    scaled = {
        (d, unit): unit * plan.first(d)[-MOST_ROWS:]
        for d in plan.sizes((10, 50))
        for unit in (1, PERCENT)
    }
    jobs = {
        (key, unit): partial(_runs, scaled[key[0], unit], key[1], key[2], plan.iterations)
        for key in keys
        for unit in (1, PERCENT)
    }
    runs = plan.run("phase D", jobs)
    rows = {
        key: _contrast(runs[key, PERCENT], runs[key, 1], key[0] * math.log(PERCENT))
        | _counters(runs[key, 1])
        | _counters(runs[key, PERCENT], "_x100")
        for key in keys
    }
    return {"d_units": table_of(rows, "d", "family", "gauge")}
