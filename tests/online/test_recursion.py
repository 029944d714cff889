"""Without shrinkage and row guards, the tracker is the dense recursion of the oracle."""

import math

import numpy as np
import oracle
import pytest

import regauge as rg

POLICIES = ["none", "naive", "eta_consistent"]


@pytest.fixture
def check(market, plain, dense, assert_same, assert_columns):
    """Run the tracker and the oracle from one true model, and compare all that they give."""

    def run(rows, family, policy, gauge="mean_y_one", half_life=40, n_rows=None, **more):
        model = market(rows.shape[1], family, cv2=0.4)
        settings = {"policy": policy, "gauge": gauge, "half_life": half_life}
        tracker = rg.Tracker.from_model(model, n_rows=n_rows, **settings, **plain, **more)
        path = tracker.update_many(rows)
        start = dense(model)
        expected, last, eta = oracle.track(
            start,
            oracle.own_eta(start),
            rows,
            family,
            n_rows=n_rows or math.inf,
            **settings,
            **more,
        )
        tolerance = 1e-6 if family == "gh" else 1e-9
        assert_columns(path, expected, tolerance)
        assert_same(tracker.model, last, tolerance)
        assert_same(tracker.eta, eta, tolerance)

    return run


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("family", rg.FAMILIES)
def test_every_family_under_every_policy(check, draw, family, policy):
    check(draw(50 if family == "gh" else 200, 4, family, cv2=0.4), family, policy)


@pytest.mark.parametrize("policy", ["naive", "eta_consistent"])
@pytest.mark.parametrize(
    ("family", "gauge"),
    [
        (family, gauge)
        for family in rg.FAMILIES
        for gauge in rg.GAUGES
        if gauge != "a_eq_b" or family in ("nig", "gh")
    ],
)
def test_every_gauge(check, market, draw, plain, dense, assert_columns, family, gauge, policy):
    rows = draw(12, 3, family, cv2=0.4)
    if gauge not in ("det_sigma_one", "trace"):
        check(rows, family, policy, gauge, half_life=100)
        return
    # These two depend on the units, so the start is put into the gauge first.
    model = market(3, family, cv2=0.4).in_gauge(gauge)
    tracker = rg.Tracker.from_model(model, policy=policy, gauge=gauge, half_life=100, **plain)
    start = dense(model)
    expected, *_ = oracle.track(start, oracle.own_eta(start), rows, family, policy, gauge, 100)
    assert_columns(tracker.update_many(rows), expected, 1e-6 if family == "gh" else 1e-9)


@pytest.mark.parametrize("d", [1, 2, 7, 8, 9, 17, 33, 70])
def test_widths_on_both_sides_of_a_vector_lane(check, draw, d):
    check(draw(80, d), "nig", "eta_consistent", half_life=20 + 2 * d)


def test_a_path_long_enough_for_many_rebuilds(check, draw):
    check(draw(1000, 3), "nig", "eta_consistent", half_life=25)


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("family", rg.FAMILIES)
def test_missing_cells(check, draw, hide, family, policy):
    check(hide(draw(25 if family == "gh" else 150, 6, family, cv2=0.4), 0.25), family, policy)


@pytest.mark.parametrize(("d", "share"), [(2, 0.4), (20, 0.05), (37, 0.6)])
def test_few_and_many_missing_cells(check, draw, hide, d, share):
    check(hide(draw(70, d), share), "nig", "eta_consistent", half_life=60)


@pytest.mark.parametrize("half_life", [math.inf, 60])
@pytest.mark.parametrize("policy", POLICIES)
def test_row_n_has_at_least_the_weight_one_over_n(check, draw, policy, half_life):
    check(draw(120, 3), "nig", policy, half_life=half_life, n_rows=30)


def test_vg_with_a_floor_on_its_shape(check, draw):
    check(draw(100, 3, "vg", cv2=0.8), "vg", "eta_consistent", alpha_min=2.4)


def test_kept_zero_rows_stale_runs_and_ticks_are_learned_as_they_are(check, draw):
    rows = draw(90, 4)
    rows[10], rows[20:50, 1], rows[60, 2] = 0, 0, 0.9
    check(rows, "nig", "eta_consistent")


@pytest.mark.parametrize("half_life", [math.inf, 150])
@pytest.mark.parametrize("family", rg.FAMILIES)
def test_warm_start(draw, plain, dense, assert_same, assert_columns, family, half_life):
    rows, tolerance = draw(230, 3, family, cv2=0.4, seed=3), 1e-6 if family == "gh" else 1e-9
    tracker = rg.Tracker(family=family, warmup=200, half_life=half_life, **plain)
    warmup = tracker.update_many(rows[:200])
    assert (warmup.status == "warmup").all()
    assert warmup[["log_density", "mean_y", "cv2", "kappa"]].isna().all(axis=None)

    model, eta = dense(tracker.model), dense(tracker.eta)
    assert tracker.model.mean_y == pytest.approx(1, abs=1e-12)
    assert_same(model, rg.fit_batch(rows[:200], family).model, 1e-9)
    assert_same(model, oracle.m_step(eta, family), tolerance)
    assert_same(eta, oracle.mean_e_step(model, rows[:200]), 1e-7)  # as far as EM has converged

    expected, *_ = oracle.track(
        model, eta, rows[200:], family, "eta_consistent", "mean_y_one", half_life, n_rows=200
    )
    assert_columns(tracker.update_many(rows[200:]), expected, tolerance)


@pytest.mark.parametrize("lag", [1, 5])
def test_cosine_lag(market, draw, plain, dense, assert_columns, lag):
    model, rows = market(3), draw(20, 3)
    path = rg.Tracker.from_model(model, half_life=30, cosine_lag=lag, **plain).update_many(rows)
    start = dense(model)
    expected, *_ = oracle.track(start, oracle.own_eta(start), rows, "nig", "none", "", 30, lag=lag)
    assert_columns(path, expected, 1e-9, ["cosine"])


@pytest.mark.parametrize("family", rg.FAMILIES)
def test_with_default_settings_a_row_is_scored_under_the_model_shown(draw, hide, dense, family):
    rows = hide(draw(200, 6), 0.1)
    rows[180, 0] = 3.0
    tracker = rg.Tracker(family=family, half_life=30)
    tracker.update_many(rows[:150])
    for row in rows[150:]:
        expected = oracle.log_density(dense(tracker.model), row)
        step, model = tracker.update(row), tracker.model
        assert step.log_density == pytest.approx(expected, rel=1e-9)
        assert step.n_assets == np.isfinite(row).sum()
        for name in "mean_y", "cv2", "kappa_lev", "kappa":
            assert getattr(step, name) == pytest.approx(getattr(model, name), rel=1e-9)
