"""Phase E: the three re-gauge policies online, in the tracker and in the literal recursion."""

import math
from functools import partial
from typing import Any

import pandas as pd

from regauge.adapter.online import row_weight
from regauge.analysis.compare import Comparison, compare
from regauge.analysis.statistics import mean_and_error
from regauge.gauge_study.audit import gaps
from regauge.gauge_study.instruments import FLOORS, MOST_ROWS, plain_online_em
from regauge.gauge_study.panel import AS_IS
from regauge.gauge_study.plan import Plan, Tables, table_of
from regauge.settings import Settings

_ASSETS, _WARMUP = 50, 504
_SHOWN = [
    "mean_y",
    "kappa",
    "kappa_floor",
    "kappa_bias",
    "invariant_gap",
    "cosine",
    "log_density",
    "terminal_cv2_ratio",
    "terminal_kappa_ratio",
    "terminal_cosine",
]


def policies(plan: Plan, half_lives: Any, warmup: int | str) -> tuple[Tables, Comparison]:
    returns = plan.panel.iloc[:, :_ASSETS]
    rows = min(_WARMUP, len(returns) // 2) if isinstance(warmup, str) else warmup
    comparison = compare(
        returns,
        half_lives,
        executor=plan.executor,
        progress=plan.progress,
        warmup=rows,
        shrinkage=plan.shrinkage,
        **AS_IS,
    )
    table, paths = comparison.summary[_SHOWN].copy(), comparison.paths
    errors = [
        mean_and_error(path["kappa"] - paths[key[0], "none"]["kappa"])[1]
        / paths[key[0], "none"]["kappa"].mean()
        for key, path in paths.items()
    ]
    table.insert(_SHOWN.index("kappa_bias") + 1, "kappa_bias_error", errors)

    literal = _literal(plan, returns.iloc[: rows + MOST_ROWS], comparison.settings)
    return {"e_policies": table, "e_literal": literal}, comparison


def _literal(plan: Plan, returns: pd.DataFrame, settings: dict[str, Any]) -> pd.DataFrame:
    """The recursion as it is written down, with and without absolute floors.

    The tracker computes in one gauge under every policy, so that its eta_consistent cannot differ
    from its none. Here eta really is transformed, and the two could part.
    """
    jobs = {
        (half_life, floors, policy): partial(
            plain_online_em,
            returns,
            row_weight(Settings(half_life=half_life), returns.shape[1]),
            settings["warmup"],
            settings["cosine_lag"],
            tuple(FLOORS) if floors == "all" else (),
            policy != "none",
        )
        for half_life in settings["half_life"]
        for floors in ("off", "all")
        for policy in ("none", "eta_consistent")
    }
    runs, rows = plan.run("phase E", jobs), {}
    for key, (path, hits) in runs.items():
        plain = runs[*key[:2], "none"][0][["log_density", "cv2", "kappa"]].dropna(how="all")
        apart = gaps(path[plain.columns].iloc[: len(plain)], plain)
        rows[key] = path.mean().to_dict() | {
            "gap": apart.max() if len(apart) else math.nan,
            "rows": path["kappa"].count(),
            "clamp_hits": hits["clamp"],
        }
    return table_of(rows, "half_life", "floors", "policy")
