"""The instruments against the package's own EM, and each floor against its definition."""

import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from regauge import GIG, Mixture, Tracker, fit_batch, simulate
from regauge.gauge_study.audit import cause_of, gaps
from regauge.gauge_study.instruments import (
    FLOORS,
    Steps,
    parameter_change,
    plain_em,
    plain_online_em,
)

RETURNS = simulate(400, 4, cv2=1.0).returns
ROWS = RETURNS.to_numpy()


@pytest.mark.parametrize("family", ["nig", "ninvg"])
def test_plain_em_without_floors_climbs_to_the_batch_fit(family):
    path, fit = plain_em(ROWS, family, "det_sigma_one", (), 120).path, fit_batch(ROWS, family)
    assert (path["log_likelihood"].diff().dropna() > -1e-12).all()
    assert_allclose(path.iloc[-1], [fit.model.kappa_lev, fit.model.cv2, fit.log_likelihood], 1e-5)


def test_the_posterior_floor_acts_on_the_rows_below_it_and_no_others():
    model = Mixture([0, 0], [0.1, 0], np.eye(2), GIG(1.5, 3, 0))
    rows = np.array([[1e-5, 0], [0, 9e-4], [1.1e-3, 0], [1, 2]])
    laws = [model.posterior(row) for row in rows]
    for floors, least in (["posterior"], 1e-6), ([], 0):
        steps, held = Steps("vg", floors), [GIG(y.p, y.a, max(y.b, least)) for y in laws]
        eta, weights = steps.expect(model, rows), np.array([y.mean_inverse for y in held])
        assert steps.hits["posterior"] == 2
        assert_allclose(eta.log_y, np.mean([y.mean_log for y in held]))
        assert_allclose(eta.xx_over_y, (rows.T * weights) @ rows / 4)


def test_the_ridge_and_the_clamp_act_alone():
    model = Mixture([0, 0], [1e-9, 0], 1e-8 * np.eye(2), GIG(-0.5, 1e-8, 1e8))
    ridged, steps = Steps("nig", ["ridge"]).maximise(model.eta), Steps("nig", ["clamp"])
    clamped = steps.maximise(model.eta)
    assert_allclose([*ridged.sigma.diagonal(), ridged.mixing.b], [2e-8, 2e-8, 1e8])
    assert_allclose(clamped.sigma.diagonal(), 1e-8)
    assert (clamped.mixing, steps.hits["clamp"]) == (GIG(-0.5, 1e-6, 1e6), 1)


@pytest.mark.parametrize("family", ["vg", "ninvg"])
def test_the_clamp_leaves_the_zero_that_defines_a_family(family):
    steps = Steps(family, FLOORS)
    model = steps.maximise(Mixture([0], [0.1], [[1]], GIG.with_cv2(0.3, family)).eta)
    assert (model.mixing.family, steps.hits["clamp"]) == (family, 0)


def test_the_stopping_metric_sees_a_move_that_changes_no_law():
    model = Mixture([0], [0], [[4]], GIG.with_cv2(1))
    assert parameter_change(model, model) == 0
    assert parameter_change(model, model.rescaled(4)) == pytest.approx(1 / 3)


@pytest.mark.parametrize("policy", ["none", "eta_consistent"])
def test_the_literal_recursion_without_floors_is_the_tracker(policy):
    path, _ = plain_online_em(RETURNS, 1 - 2 ** (-1 / 21), 200, 21, (), policy != "none")
    tracker = Tracker(half_life=21, warmup=200, shrinkage=0, bad_ticks="keep", policy=policy)
    expected = tracker.update_many(RETURNS).loc[path.index, path.columns]
    assert_allclose(path.iloc[:, :4], expected.iloc[:, :4], rtol=1e-7)
    assert_allclose(path["cosine"][21:], expected["cosine"][21:], atol=1e-7)


def test_the_ridge_caps_the_drift_and_shrinks_kappa():
    returns = simulate(500, 12, volatility=1e-3).returns
    free, floored = (plain_online_em(returns, 0.083, 100, 21, f, False)[0] for f in ((), FLOORS))
    # E[Y] Sigma is about the variance of 1e-6, and the ridge keeps Sigma above 1e-8.
    assert floored["mean_y"].max() < 1e-6 / 1e-8 < free["mean_y"].max()
    assert floored["kappa"].mean() < 0.9 * free["kappa"].mean()


def test_gaps_between_infinities_and_breakdowns():
    ours = pd.DataFrame({"cv2": [1.1, math.inf, math.inf, 2, math.nan, math.nan]})
    theirs = pd.DataFrame({"cv2": [1, math.inf, 2, math.inf, math.nan, 2]})
    assert_allclose(gaps(ours, theirs), [0.1, 0, math.inf, math.inf, 0, math.inf])


@pytest.mark.parametrize(
    ("free", "floored", "ridge", "clamp", "cause"),
    [
        (0, 1e-9, 1e-3, 0, ""),
        (0, 1e-3, 1e-3, 1e-5, "ridge"),
        (0, 1e-3, 1e-5, 1e-3, "clamp"),
        (0, 1e-3, 0, 0, "together"),
        (1e-3, 1e-3, 1e-3, 1e-3, "unexplained"),
    ],
)
def test_a_gap_is_blamed_only_on_a_floor_that_opens_it(free, floored, ridge, clamp, cause):
    assert cause_of(free, floored, {"ridge": ridge, "clamp": clamp}) == cause
