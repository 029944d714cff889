"""G1 to G8: each hypothesis as claims, measured from the phases' tables."""

import math
from typing import Any

import pandas as pd
from scipy.special import stdtrit

from regauge.analysis.compare import SAME
from regauge.gauge_study.audit import LEAK
from regauge.gauge_study.claims import Claim, Verdict
from regauge.gauge_study.families import COMPARABLE, worst_distance
from regauge.gauge_study.plan import Tables
from regauge.words import GAUGES_ON_Y

CLOSE = 0.1


def rows_of(table: pd.DataFrame, **levels: Any) -> pd.DataFrame:
    """The rows whose index has, at each named level, one of the listed values."""
    for name, values in levels.items():
        table = table[table.index.get_level_values(name).isin(values)]
    return table


def spread(values: pd.Series[float]) -> float:
    """The largest over the smallest; NaN unless there are two to compare."""
    return float(values.max() / values.min()) if values.count() > 1 else math.nan


def _several(table: pd.DataFrame) -> pd.DataFrame:
    return table[table.index > 1]


def _g1(tables: Tables) -> list[Claim]:
    agreement = [
        Claim(
            f"GH and VG show NIG's {name} under {gauge}",
            "the largest relative distance on up to 10 assets",
            worst_distance(tables[f"b_{name.lower()}"])[gauge],
            most=CLOSE,
            form=".1%",
        )
        for gauge in ("mean_y_one", "det_sigma_one")
        for name in ("gamma", "Sigma")
    ]
    shown = rows_of(tables["b_mean_y"], family=["nig", *COMPARABLE])["a_eq_b"]
    ratio = shown.groupby(level="d").agg(spread).max()
    return [
        *agreement,
        Claim("a_eq_b scatters E[Y]", "the largest ratio between families", ratio, 5),
    ]


def _g2(tables: Tables) -> list[Claim]:
    drift = _several(tables["c_determinant"])
    miss = (drift["drift"] / drift["predicted"] - 1).abs().max()
    moved = tables["c_marginals"][list(GAUGES_ON_Y)].apply(spread).max() - 1
    return [
        Claim(
            "E[Y] under det_sigma_one drifts with d as equal correlations predict",
            "the largest miss",
            miss,
            most=CLOSE,
            form=".1%",
        ),
        Claim("gauges on Y do not drift", "their largest relative move", moved, most=SAME),
    ]


def _g3(tables: Tables) -> list[Claim]:
    table, single = tables["c_simulated"], tables["c_single_assets"]
    # A two-sided t test at 5% for all sizes together, by Bonferroni's rule.
    critical = float(stdtrit(max(table["replicates"].min() - 1, 1), 1 - 0.025 / len(table)))
    ratio = (table["bias"] / table["error"]).abs().max()
    return [
        Claim(
            "cv2 is unbiased at every d",
            "the largest bias in standard errors",
            ratio,
            most=critical,
        ),
        Claim(
            "the joint cv2 lies between the quartiles of single assets",
            "its value",
            table["first"].iloc[-1] if len(table) > 1 else math.nan,
            single["q25"]["simulated"],
            single["q75"]["simulated"],
        ),
    ]


def _g4(tables: Tables) -> list[Claim]:
    joint = _several(tables["c_cv2"])["nig"].dropna()
    return [
        Claim(
            "the joint cv2 stays below the lower quartile of single assets",
            "its largest value",
            joint.max(),
            most=tables["c_single_assets"]["q25"]["panel"],
        ),
        Claim(
            "the joint cv2 falls as assets are added",
            "its largest step",
            joint.diff().max(),
            most=0,
        ),
    ]


def _g5(tables: Tables) -> list[Claim]:
    cv2 = _several(tables["c_cv2"])
    return [
        Claim(
            "the density clamp pins VG's cv2 at 2/(d + 0.2)",
            "the largest miss",
            (cv2["vg_density"] / cv2["vg_ceiling"] - 1).abs().max(),
            most=CLOSE,
            form=".1%",
        ),
        Claim(
            "with a fixed clamp VG's cv2 runs parallel to NIG's",
            "the range of their ratio",
            spread(cv2["vg"] / cv2["nig"]) - 1,
            most=0.25,
            form=".1%",
        ),
    ]


def _g6(tables: Tables) -> list[Claim]:
    return [
        Claim(
            f"without floors, {name} takes the same path in every gauge",
            "the largest relative gap",
            rows_of(tables["a_equivariance"], family=[name.lower()])["gap"].max(),
            most=most,
            form=".1e",
        )
        for name, most in (("NIG", 1e-8), ("GH", 1e-6), ("NInvG", 1e-6))
    ]


def _g7(tables: Tables) -> list[Claim]:
    audit = tables["a_equivariance"]
    agreeing = audit[audit["gap"] <= LEAK]["stop"].fillna(math.inf)
    counts = agreeing.groupby(level=["data", "d", "family"]).nunique()
    return [
        Claim(
            "the posterior's floor moves VG's fit under det_sigma_one",
            "the largest relative gap",
            rows_of(audit, family=["vg"], gauge=["det_sigma_one"])["gap_posterior"].max(),
            LEAK,
            form=".1e",
        ),
        Claim(
            "the gauge changes when EM stops, even on the same path",
            "the number of such fits",
            (counts > 1).sum() if (agreeing < math.inf).any() else math.nan,
            1,
        ),
        Claim(
            "without floors, returns times 100 give the same invariants",
            "the largest relative gap",
            tables["d_units"]["gap"].max(),
            most=LEAK,
            form=".1e",
        ),
    ]


def _g8(tables: Tables) -> list[Claim]:
    exact, naive = (rows_of(tables["e_policies"], policy=[p]) for p in ("eta_consistent", "naive"))
    farthest = max(exact["mean_y"], key=lambda mean: abs(math.log(mean)))
    return [
        Claim(
            "eta_consistent keeps the invariants of none on every row",
            "the largest gap",
            exact["invariant_gap"].max(),
            most=SAME,
            form=".1e",
        ),
        Claim(
            "a textbook version of the tracker keeps them too",
            "the largest relative gap",
            rows_of(tables["e_literal"], floors=["off"])["gap"].max(),
            most=LEAK,
            form=".1e",
        ),
        Claim("eta_consistent holds E[Y] near 1", "the mean", farthest, 0.5, 2),
        Claim(
            "naive biases kappa",
            "the largest bias in standard errors",
            (naive["kappa_bias"] / naive["kappa_bias_error"]).abs().max(),
            2,
        ),
    ]


_HYPOTHESES = {
    "G1": ("Families agree in mean_y_one, but not in a_eq_b", _g1),
    "G2": ("Gauges drift with d as theory predicts", _g2),
    "G3": ("With one true Y, cv2 does not depend on d", _g3),
    "G4": ("On the panel, cv2 falls with d", _g4),
    "G5": ("VG's cv2 follows its clamp, or else NIG's", _g5),
    "G6": ("Without floors, batch EM gives one fit in any gauge", _g6),
    "G7": ("Floors and the stopping rule let the gauge in", _g7),
    "G8": ("Online, eta must move with the model", _g8),
}


def judge(tables: Tables) -> dict[str, Verdict]:
    return {name: Verdict(text, claims(tables)) for name, (text, claims) in _HYPOTHESES.items()}
