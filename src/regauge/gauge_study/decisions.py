"""What follows from the verdicts: which gauges are invariant, and the decision gates."""

import math
from typing import NamedTuple

import pandas as pd

from regauge._kernels.tuning import MEAN_MARGIN
from regauge.analysis.compare import SAME
from regauge.analysis.prose import number
from regauge.gauge_study.audit import LEAK
from regauge.gauge_study.claims import Verdict
from regauge.gauge_study.families import worst_distance
from regauge.gauge_study.hypotheses import CLOSE, rows_of, spread
from regauge.gauge_study.instruments import FLOORS
from regauge.gauge_study.plan import Tables
from regauge.words import GAUGES_ON_Y


class Gate(NamedTuple):
    condition: str
    outcome: str
    """met, not met or undecided."""
    advice: str


def _against_theory(measured: float, most: float, expected: bool) -> str:
    if math.isnan(measured):
        return "untested"
    found = measured <= most
    return f"{'yes' if found else 'no'} ({'confirmed' if found == expected else 'amended'})"


def invariance(tables: Tables) -> pd.DataFrame:
    """By gauge, whether it shows the same across families and across d, as theory says or not."""
    table = pd.DataFrame({name: worst_distance(tables[f"b_{name}"]) for name in ("gamma", "sigma")})
    for name in "gamma", "sigma":
        table[f"same_{name}"] = [
            _against_theory(gap, CLOSE, gauge != "a_eq_b") for gauge, gap in table[name].items()
        ]
    table["drift"] = tables["c_marginals"].apply(spread) - 1
    table["same_across_d"] = [
        _against_theory(drift, SAME, gauge in GAUGES_ON_Y)
        for gauge, drift in table["drift"].items()
    ]
    return table.rename_axis("gauge")


def _leaks(tables: Tables, *families: str) -> pd.DataFrame:
    both = (rows_of(tables[name], family=families) for name in ("a_equivariance", "d_units"))
    return pd.concat(both, ignore_index=True)


def _convenience(tables: Tables, g6: Verdict) -> Gate:
    condition = "G6 holds, and floors affect VG alone"
    if g6.outcome != "accepted":
        advice = f"G6 is {g6.outcome}, so treat the gauge inside EM as part of the estimator."
        return Gate(condition, "not met" if g6.outcome == "rejected" else "undecided", advice)
    leaks = _leaks(tables, "nig", "gh", "ninvg")
    worst = leaks.iloc[int(leaks["gap_floors"].argmax())]
    if worst["gap_floors"] <= LEAK:
        advice = "The gauge inside batch EM is a convenience. Fit in any, and report in mean_y_one."
        return Gate(condition, "met", advice)
    return Gate(
        condition,
        "not met",
        f"Absolute floors move the invariants of other families too, by up to "
        f"{number(100 * worst['gap_floors'], 2)}%, through "
        f"{FLOORS.get(worst['cause'], 'no single floor')}. The gauge is a mere convenience only "
        "where every floor is stated in invariants.",
    )


def _vg(tables: Tables) -> Gate:
    condition, gap = (
        "The posterior's floor moves VG's fit",
        _leaks(tables, "vg")["gap_posterior"].max(),
    )
    if gap <= LEAK:
        return Gate(
            condition, "not met", f"The largest gap is {number(gap, 2)}: VG needs no special gauge."
        )
    hits = rows_of(tables["a_equivariance"], family=["vg"])["posterior_hits"].groupby("gauge").sum()
    best, worst = sorted(("mean_y_one", "det_sigma_one"), key=lambda gauge: int(hits[gauge]))
    return Gate(
        condition,
        "met",
        f"VG's invariants move by up to {number(100 * gap, 2)}%. Under an absolute floor, "
        f"fit VG in {best}, where simulated rows meet it {hits[best]:,} times, against "
        f"{hits[worst]:,} under {worst}.",
    )


def _online(g8: Verdict) -> Gate:
    outcome, advice = {
        "accepted": ("met", "Re-gauge the model and eta together: use eta_consistent."),
        "rejected": ("not met", "This panel does not make the whole case for eta_consistent."),
        "undecided": ("undecided", "This panel cannot tell the policies apart."),
    }[g8.outcome]
    return Gate("G8 holds", outcome, advice)


def _fallback(tables: Tables) -> Gate:
    fits = rows_of(tables["fits"], family=["ninvg"])
    shape, least = -fits["p"].max(), 1 + MEAN_MARGIN
    condition, found = "An NInvG fit has no safe E[Y]", f"NInvG's smallest shape is {shape:.3g}"
    if shape > least:
        return Gate(
            condition, "not met", f"{found}, above {least:g}, so E[Y] is finite in every fit."
        )
    return Gate(condition, "met", f"{found}, not above {least:g}: show it in the geometric gauge.")


def gates(tables: Tables, verdicts: dict[str, Verdict]) -> dict[str, Gate]:
    found = (
        _convenience(tables, verdicts["G6"]),
        _vg(tables),
        _online(verdicts["G8"]),
        _fallback(tables),
    )
    return {f"Gate {i}": gate for i, gate in enumerate(found, 1)}
