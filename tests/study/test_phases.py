"""The phases on panels whose answers are known, and the choice of the panel."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from regauge import GIG, InputError, fit_batch, simulate, study
from regauge.gauge_study.dimensions import dimensions
from regauge.gauge_study.fits import fit_panel
from regauge.gauge_study.online import policies
from regauge.gauge_study.panel import complete_panel
from regauge.gauge_study.plan import Plan
from regauge.settings import Settings

SETTINGS = Settings(bad_ticks="keep")


def test_a_narrow_panel_runs_the_sizes_that_it_has(small):
    assert small.tables["c_cv2"].index.tolist() == [1, 5, 7]
    assert small.tables["b_gamma"].index.unique("d").tolist() == [5, 7]
    assert small.tables["d_units"].index.unique("d").tolist() == [7]


def test_only_floors_let_the_gauge_or_the_units_in(small):
    audit, units = small.tables["a_equivariance"], small.tables["d_units"]
    assert max(audit["gap"].max(), units["gap"].max()) < 1e-9
    assert audit["cause"]["nig", 2, "vg", "det_sigma_one"] == "posterior"
    assert audit["posterior_hits"]["nig", 2, "vg", "det_sigma_one"] > 0
    assert units["cause"][7, "nig", "mean_y_one"] == "ridge"
    assert units["cause"][7, "nig", "det_sigma_one"] == ""  # there Sigma has no unit


def test_distances_are_those_of_separate_fits(small, returns):
    nig, ninvg = (
        fit_batch(returns.iloc[:, :5], family, gauge="geometric").model
        for family in ("nig", "ninvg")
    )
    found = [small.tables[f"b_{name}"]["geometric"][5, "ninvg"] for name in ("sigma", "mean_y")]
    distance = np.linalg.norm(ninvg.sigma - nig.sigma) / np.linalg.norm(nig.sigma)
    assert_allclose(found, [distance, ninvg.mean_y], rtol=1e-6)
    assert np.isnan(small.tables["b_mean_y"]["a_eq_b"][5, "vg"])


def phase_c(rows):
    plan = Plan(pd.DataFrame(rows), 2, 2, 0, 0, None, False)
    return dimensions(plan, fit_panel(plan))[0]


def test_phase_c_tells_one_clock_from_many():
    shared = simulate(2000, 10, cv2=0.8, kappa_lev=0).returns.to_numpy()
    own = np.sqrt(GIG.with_cv2(1).rvs(shared.size, 1)).reshape(shared.shape)
    one, many = phase_c(shared), phase_c(shared * own)
    assert abs(one["c_cv2"]["gap"][10]) < 0.15
    assert many["c_cv2"]["gap"][10] > 1
    assert_allclose(one["c_determinant"]["drift"], one["c_determinant"]["predicted"], rtol=0.01)
    assert_allclose(one["c_cv2"]["vg_density"][[5, 10]], [2 / 5.2, 2 / 10.2])


def test_one_asset_leaves_the_hypotheses_on_size_undecided(returns, quick):
    result = study(returns.iloc[:, 0].to_numpy(), **quick)
    assert result.table["verdict"][["G2", "G4", "G5"]].tolist() == ["undecided"] * 3


def test_phase_e_with_a_warm_up_that_only_shrinkage_can_fit(returns):
    tables, _ = policies(Plan(returns, 2, 2, 0, "auto", None, False), ["auto", np.inf], 6)
    assert tables["e_policies"]["kappa"].notna().all()
    assert tables["e_literal"]["rows"].tolist() == [0] * 8
    assert tables["e_literal"]["gap"].isna().all()


def test_a_ragged_panel_gives_its_largest_complete_block():
    returns = simulate(600, 6).returns
    returns.iloc[:400, 1] = returns.iloc[10, 3] = np.nan
    returns.iloc[20] = 0.0
    returns.insert(3, "twin", returns["A1"] - 2 * returns["A3"])
    returns["flat"] = 0.0
    panel, notes = complete_panel(returns, SETTINGS)
    expected = returns.drop(index=returns.index[[10, 20]], columns=["A2", "twin", "flat"])
    pd.testing.assert_frame_equal(panel, expected)
    assert [note.rpartition(": ")[2] for note in notes] == [
        "A2, flat.",
        "twin.",
        "2 row(s) are left out as closed or incomplete.",
    ]


def test_a_panel_wider_than_long_keeps_its_first_assets():
    returns = simulate(260, 300).returns
    panel, notes = complete_panel(returns, SETTINGS)
    assert panel.columns.equals(returns.columns[:65])
    assert [note.partition(":")[0] for note in notes] == [
        "235 asset(s) are left out to keep 4 rows an asset"
    ]


@pytest.mark.parametrize(
    ("rows", "settings", "words"),
    [
        (249, {}, "needs 250 rows.*has 249"),
        (0, {}, "needs 250 rows.*has 0"),
        (300, {"replicates": 1}, "replicates=1"),
        (300, {"iterations": 2.5}, "iterations=2.5"),
        (300, {"seed": -1}, "seed=-1"),
        (300, {"half_lives": [1]}, "too few for 7 assets"),
        (300, {"warmup": 300}, "shorter warmup"),
    ],
)
def test_bad_input(returns, rows, settings, words):
    with pytest.raises(InputError, match=words):
        study(returns.iloc[:rows], **settings)
