"""Phase C: how cv2, and the E[Y] that a gauge shows, change with the number of assets."""

import math
from functools import partial

import numpy as np
import pandas as pd

from regauge.arrays import Floats
from regauge.gauge_study.fits import DISPLAY_GAUGES, NESTED_SIZES, Fits, cv2_of, fit, shown
from regauge.gauge_study.plan import Plan, Tables
from regauge.model.mixture import Mixture


def _cv2(rows: Floats, shrinkage: float | str) -> float:
    return cv2_of(fit(rows, shrinkage))


def _simulated(plan: Plan, generator: Mixture, seeds: list[np.random.SeedSequence]) -> pd.DataFrame:
    """cv2 on rows in which all assets do share one Y."""
    sizes = plan.sizes(NESTED_SIZES)
    jobs = {
        i: partial(_replicate, generator, len(plan.panel), seed, sizes, plan.shrinkage)
        for i, seed in enumerate(seeds)
    }
    estimates = pd.DataFrame(plan.run("phase C, replicates", jobs), pd.Index(sizes, name="d"))
    return pd.DataFrame(
        {
            "truth": generator.cv2,
            "mean": estimates.mean(axis=1),
            "bias": estimates.mean(axis=1) - generator.cv2,
            "error": estimates.sem(axis=1),
            "spread": estimates.std(axis=1),
            "replicates": estimates.count(axis=1),
            "first": estimates[0],
        }
    )


def _replicate(
    generator: Mixture,
    n: int,
    seed: np.random.SeedSequence,
    sizes: list[int],
    shrinkage: float | str,
) -> list[float]:
    rows = generator.rvs(n, seed)
    return [_cv2(rows[:, :d], shrinkage) for d in sizes]


def _ensemble(plan: Plan, simulated: Floats) -> pd.DataFrame:
    """The cv2 of each asset alone, on the panel and on the first replicate."""
    d = simulated.shape[1]
    jobs = {
        (name, j): partial(_cv2, rows[:, [j]], plan.shrinkage)
        for name, rows in {"panel": plan.first(d), "simulated": simulated}.items()
        for j in range(d)
    }
    cv2 = list(plan.run("phase C, single assets", jobs).values())
    columns = {"panel": cv2[:d], "simulated": cv2[d:]}
    return pd.DataFrame(
        columns, pd.Index(plan.panel.columns[:d], name="asset", tupleize_cols=False)
    )


def _determinant_drift(model: Mixture) -> dict[str, float]:
    """E[Y] under |Sigma| = 1, over the geometric mean of what its assets would show one by one."""
    sigma, d = model.arrays.sigma, model.d
    deviation = np.sqrt(sigma.diagonal())
    rho = float(((sigma / np.outer(deviation, deviation)).sum() - d) / max(d * (d - 1), 1))
    return {
        "mean_y": model.in_gauge("det_sigma_one").mean_y,
        "rho": rho if d > 1 else math.nan,
        "drift": math.exp(model.log_det / d - 2 * np.log(deviation).mean()),
        "predicted": (1 - rho) ** ((d - 1) / d) * (1 + (d - 1) * rho) ** (1 / d),
    }


def _sections(whole: Mixture, sizes: list[int]) -> pd.DataFrame:
    """The E[Y] that each gauge shows for the first d assets of one model."""
    parts = [whole.marginal(range(d)) for d in sizes]
    columns = {
        gauge: [getattr(shown(part, gauge), "mean_y", math.nan) for part in parts]
        for gauge in DISPLAY_GAUGES
    }
    return pd.DataFrame(columns, pd.Index(sizes, name="d"))


def dimensions(plan: Plan, fits: Fits) -> tuple[Tables, pd.DataFrame]:
    """The tables, and each single asset's cv2."""
    nig = {d: each for (name, d), each in fits.items() if name == "nig"}
    generator = nig[plan.sizes(NESTED_SIZES)[-1]].model
    seeds = np.random.SeedSequence(plan.seed).spawn(plan.replicates)
    simulated = _simulated(plan, generator, seeds)
    ensemble = _ensemble(plan, generator.rvs(len(plan.panel), seeds[0]))
    quartiles = ensemble.quantile([0.05, 0.25, 0.5, 0.75, 0.95]).T.rename_axis("data")
    quartiles.columns = pd.Index(["q05", "q25", "median", "q75", "q95"])

    by_family: dict[str, dict[int, float]] = {}
    for (name, d), each in fits.items():
        by_family.setdefault(name, {})[d] = cv2_of(each)
    cv2 = pd.DataFrame(by_family).sort_index().rename_axis("d")
    cv2["vg_ceiling"] = 2 / (cv2.index + 0.2)
    jobs = {d: partial(_cv2, plan.first(d).mean(axis=1), plan.shrinkage) for d in nig}
    cv2["equal_weight"] = pd.Series(plan.run("phase C, portfolios", jobs))
    cv2["gap"] = quartiles["median"]["panel"] - cv2["nig"]

    drift = pd.DataFrame([_determinant_drift(each.model) for each in nig.values()], cv2.index)
    tables = {
        "c_simulated": simulated,
        "c_single_assets": quartiles.assign(assets=ensemble.count()),
        "c_cv2": cv2,
        "c_determinant": drift.where(cv2["nig"].notna(), axis=0),
        "c_marginals": _sections(nig[max(nig)].model, list(nig)),
    }
    return tables, ensemble
