"""What the gauge study says, as four questions."""

import math
from collections import Counter

import pandas as pd

from regauge.analysis.prose import number
from regauge.gauge_study import Study
from regauge.gauge_study.hypotheses import CLOSE
from regauge.report.stories import terms
from regauge.report.story import Section, Story
from regauge.report.wording import period_of
from regauge.rows import listing

REPORTING = "Which gauge should parameters be reported in?"
WIDTH = "Do the tails depend on the number of assets?"
BATCH = "Does the gauge change a batch fit?"
ONLINE = "Does it change the online tracker?"
_GAUGES = {
    "mean_y_one": "the mean of Y is 1",
    "geometric": "its geometric mean is 1",
    "median": "its median is 1",
    "a_eq_b": "its law has a = b",
    "det_sigma_one": "Sigma's determinant is 1",
    "trace": "Sigma's mean variance is 1",
}


def _gap(fraction: float) -> str:
    if math.isnan(fraction):
        return "untested"
    return f"{number(fraction, 2)}×" if fraction >= 10 else f"{fraction:z.1%}"


def _default_is_exact(result: Study) -> bool:
    """G8's first claim: that eta_consistent changes no invariant."""
    return result.verdicts["G8"].claims[0].outcome == "holds"


def _answer(result: Study) -> str:
    outcomes = [each.outcome for each in result.verdicts.values()]
    counts = [f"{n} {name}" for name, n in sorted(Counter(outcomes).items())]
    fit = {
        "accepted": "does not change a fit of the whole history",
        "rejected": "changes a fit of the whole history",
        "undecided": "could not be tested in a fit of the whole history",
    }[result.verdicts["G6"].outcome]
    tracker = "is not shown to keep the gauge without changing its results"
    if _default_is_exact(result):
        tracker = "keeps the gauge without changing its results"
    if result.verdicts["G8"].outcome == "accepted":
        tracker += ", where a naive way of doing so biases the skew"
    return (
        "The model has one arbitrary scale, and a gauge is a rule that fixes it. The choice of "
        f"gauge {fit}. By default the online tracker {tracker}. Of {len(outcomes)} hypotheses "
        f"about gauges: {', '.join(counts)}."
        + " A rejection corrects the theory, and is no fault in your data."
        * ("rejected" in outcomes)
    )


def _advice(result: Study) -> str:
    table, steps = result.invariance, []
    sound = table["same_sigma"].str.startswith("yes") & table["same_across_d"].str.startswith("yes")
    if sound.any():
        best = table[sound].iloc[:2]
        steps.append(
            f"Report parameters in the gauge {' or '.join(best.index)}, where Sigma is about the "
            "same in every family and for any number of assets."
        )
        if best["gamma"].min() > CLOSE:
            steps.append("Even there, gamma differs between families.")
    else:
        steps.append("Compare families by their tails and skew, not by their parameters.")
    if _default_is_exact(result):
        steps.append("Keep the tracker's default policy, eta_consistent.")
    else:
        steps.append("Read G8 below before you rely on the default policy, eta_consistent.")
    cv2 = result.tables["c_cv2"]["nig"].dropna()
    cv2 = cv2[cv2.index > 1]
    if len(cv2) > 1 and cv2.max() > (1 + CLOSE) * cv2.min():
        steps.append(
            f"Compare tails only between universes of one size: their measure, cv2, is "
            f"{number(cv2.iloc[0], 2)} on {cv2.index[0]} of these assets and "
            f"{number(cv2.iloc[-1], 2)} on {cv2.index[-1]}."
        )
        if (book := result.tables["c_cv2"]["equal_weight"].iloc[-1]) > (1 + CLOSE) * cv2.iloc[-1]:
            steps.append(
                f"Equal weights alone have {number(book, 2)}, so take a book's tails from "
                '"regauge risk", not from the joint fit.'
            )
    return " ".join(steps)


def story(result: Study) -> Story:
    def on(*names: str) -> list[str]:
        return [result.statements[name] for name in names]

    gauges = result.invariance[["gamma", "sigma", "drift"]].map(_gap)
    gauges.columns = pd.Index(["Gap in gamma", "Gap in Sigma", "Drift with d"])
    gauges.index = pd.Index([f"{name}: {_GAUGES[name]}" for name in gauges.index], name="Gauge")
    basics = [
        terms.GAUGE.format(period_of(result.panel.index)),
        f"Y's law sets the family: {listing(terms.FAMILIES.values())}. That law has a shape, and "
        "two scales, a and b. Its posterior is its law once the returns are seen.",
        terms.CV2,
        terms.KAPPA,
        "An invariant is a figure that no gauge changes, as cv2 and kappa are.",
        "Each hypothesis, G1 to G8, is a set of claims, and is rejected if one fails. A gate is a "
        "condition on which a piece of advice rests.",
    ]
    reporting = (
        "A good gauge shows the same gamma and Sigma in every family, and an E[Y] that does not "
        "drift with d, the number of assets. The table has the largest gap of GH or VG from NIG, "
        "on up to 10 assets, and how far the largest E[Y] exceeds the smallest. Smaller is better."
    )
    width = (
        "A joint fit sees only the tails that all its assets share. It is tried on the panel, "
        "which is your data, and on simulated assets that do share one Y. VG needs a lower limit "
        "on its shape, the clamp, which is either fixed or set by d to keep the density bounded."
    )
    batch = (
        "A batch fit takes the whole history at once, by the EM algorithm. Textbook EM has floors: "
        "fixed limits that keep numbers away from 0, and that bite differently in each gauge. "
        "regauge's own floors are the same in every gauge, so this matters if you use other code."
    )
    online = [
        "The tracker updates its model on every row, and a policy says how it keeps the gauge.",
        terms.POLICIES,
    ]
    sections = [
        Section("Terms", [], None, basics),
        Section(REPORTING, [], gauges, on("G1", "G2", "Gate 4"), [reporting]),
        Section(WIDTH, [], None, on("G3", "G4", "G5"), [width]),
        Section(BATCH, [], None, on("G6", "G7", "Gate 1", "Gate 2"), [batch]),
        Section(ONLINE, [], None, on("G8", "Gate 3"), online),
        Section("The data", [], None, result.notes),
    ]
    return Story(_answer(result), sections, _advice(result))


def details(result: Study) -> list[Section]:
    lines = {
        f"{name}: {claim.text}": (claim.outcome, claim.evidence * (claim.outcome != "untested"))
        for name, verdict in result.verdicts.items()
        for claim in verdict.claims
    }
    table = pd.DataFrame(lines.values(), pd.Index(lines, name="Claim"), ["Result", "Evidence"])
    return [Section("Every claim", [], table)]
