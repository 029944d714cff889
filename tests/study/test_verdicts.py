"""Every claim and gate is fed evidence for and against."""

import math
from dataclasses import replace

import pytest

ALL = slice(None)


@pytest.fixture
def agreeable(small):
    """Tables of the real shape, under which every hypothesis holds."""
    tables = {name: table.copy() for name, table in small.tables.items()}
    tables["b_gamma"][:] = tables["b_sigma"][:] = 0.05
    tables["b_mean_y"]["a_eq_b"] = [1, 0.1, math.nan, math.nan, math.nan] * 2
    for name, columns in {
        "c_determinant": {"drift": 0.7, "predicted": 0.72},
        "c_simulated": {"bias": 0.01, "error": 0.01, "first": 0.6},
        "c_single_assets": {"q25": [1.5, 0.5], "q75": [2.0, 0.7]},
        "c_cv2": {"nig": [1.6, 1, 0.8], "vg": [1, 0.7, 0.6], "vg_density": [1, 0.385, 0.278]},
        "a_equivariance": {"gap": 1e-14, "gap_floors": 0.0, "gap_posterior": 0.0, "stop": 9.0},
        "d_units": {"gap": 1e-14, "gap_floors": 0.0, "gap_posterior": 0.0},
        "e_policies": {"kappa_bias": [0, 0.2, 0], "kappa_bias_error": [0, 0.05, 0]},
    }.items():
        tables[name] = tables[name].assign(**columns)
    leak = ["gap_floors", "gap_posterior", "stop", "posterior_hits"]
    tables["a_equivariance"].loc[VG, leak] = 0.01, 0.01, 20, 700
    return replace(small, tables=tables)


VG = ("nig", 2, "vg", "det_sigma_one")
AGAINST = [
    ("G1", 0, "b_gamma", (5, "vg"), "mean_y_one", 0.11),
    ("G1", 1, "b_sigma", (7, "gh"), "mean_y_one", 0.11),
    ("G1", 2, "b_gamma", (5, "gh"), "det_sigma_one", 0.11),
    ("G1", 3, "b_sigma", (5, "vg"), "det_sigma_one", 0.11),
    ("G1", 4, "b_mean_y", ALL, "a_eq_b", 1.0),
    ("G2", 0, "c_determinant", 7, "drift", 0.6),
    ("G2", 1, "c_marginals", 5, "geometric", 3.0),
    ("G3", 0, "c_simulated", 5, "bias", -0.1),
    ("G3", 1, "c_simulated", 7, "first", 0.75),
    ("G4", 0, "c_single_assets", "panel", "q25", 0.9),
    ("G4", 1, "c_cv2", 5, "nig", 0.79),
    ("G5", 0, "c_cv2", 7, "vg_density", 0.2),
    ("G5", 1, "c_cv2", 7, "vg", 0.3),
    ("G6", 0, "a_equivariance", ("gh", 2, "nig", "a_eq_b"), "gap", 1e-7),
    ("G6", 1, "a_equivariance", ("gh", 10, "gh", "a_eq_b"), "gap", 1e-5),
    ("G6", 2, "a_equivariance", ("nig", 2, "ninvg", "mean_y_one"), "gap", math.inf),
    ("G7", 0, "a_equivariance", VG, "gap_posterior", 1e-12),
    ("G7", 1, "a_equivariance", VG, "stop", 9.0),
    ("G7", 2, "d_units", (7, "gh", "none"), "gap", 1e-4),
    ("G8", 0, "e_policies", (21, "eta_consistent"), "invariant_gap", 1e-3),
    ("G8", 1, "e_literal", (21, "off", "eta_consistent"), "gap", 1e-3),
    ("G8", 2, "e_policies", (21, "eta_consistent"), "mean_y", 0.4),
    ("G8", 3, "e_policies", (21, "naive"), "kappa_bias", 0.05),
]


def test_evidence_for_accepts_all(agreeable):
    assert agreeable.table["verdict"].tolist() == ["accepted"] * 8 + ["met"] * 3 + ["not met"]
    assert len(agreeable.summary) == len(AGAINST)
    assert "fit VG in mean_y_one" in agreeable.gates["Gate 2"].advice


@pytest.mark.parametrize(("name", "claim", "table", "row", "column", "value"), AGAINST)
def test_evidence_against_fails_its_claim_alone(agreeable, name, claim, table, row, column, value):
    agreeable.tables[table].loc[row, column] = value
    outcomes = [each.outcome for each in agreeable.verdicts[name].claims]
    assert outcomes == ["fails" if i == claim else "holds" for i in range(len(outcomes))]
    finding = agreeable.findings[int(name[1]) - 1]
    assert finding.startswith(f"{name} is rejected")
    assert f"Fails: {agreeable.verdicts[name].claims[claim].text}" in finding


def test_families_that_are_not_expected_to_agree_do_not_count(agreeable):
    agreeable.tables["b_gamma"].loc[(5, "vg_density")] = 0.9
    assert agreeable.verdicts["G1"].outcome == "accepted"


def test_missing_evidence_decides_nothing(agreeable):
    agreeable.tables["b_mean_y"]["a_eq_b"] = math.nan
    agreeable.tables["e_policies"]["kappa_bias"] = math.nan
    assert agreeable.table["verdict"][["G1", "G8", "Gate 3"]].tolist() == ["undecided"] * 3
    assert "Untested: a_eq_b" in agreeable.findings[0]


@pytest.mark.parametrize(
    ("gate", "table", "row", "column", "value", "outcome", "words"),
    [
        (1, "a_equivariance", ("nig", 2, "nig", "none"), "gap", 1.0, "not met", "G6 is rejected"),
        (
            1,
            "d_units",
            (7, "nig", "none"),
            ["gap_floors", "cause"],
            [0.5, "ridge"],
            "not met",
            "10^-8",
        ),
        (2, "a_equivariance", VG, "gap_posterior", 0.0, "not met", "no special gauge"),
        (2, "a_equivariance", (*VG[:3], "mean_y_one"), "posterior_hits", 9999, "met", "in det_sig"),
        (3, "e_policies", (21, "naive"), "kappa_bias", 0.0, "not met", "does not make"),
        (4, "fits", ("ninvg", 5), "p", -1.05, "met", "geometric"),
    ],
)
def test_each_gate_turns(agreeable, gate, table, row, column, value, outcome, words):
    agreeable.tables[table].loc[row, column] = value
    found = agreeable.gates[f"Gate {gate}"]
    assert found.outcome == outcome
    assert words in found.advice


def test_the_invariance_table_confirms_or_amends(agreeable):
    agreeable.tables["b_sigma"]["median"] = 0.3
    agreeable.tables["b_sigma"]["trace"] = math.nan
    assert agreeable.invariance["same_sigma"].to_dict() == {
        "mean_y_one": "yes (confirmed)",
        "geometric": "yes (confirmed)",
        "median": "no (amended)",
        "a_eq_b": "yes (amended)",
        "det_sigma_one": "yes (confirmed)",
        "trace": "untested",
    }
    assert agreeable.invariance["same_across_d"]["det_sigma_one"] == "no (confirmed)"
