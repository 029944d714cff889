"""A tracker that starts from a given model."""

import math

import numpy as np
import oracle
import pytest

import regauge as rg


@pytest.mark.parametrize("shrinkage", [0, "auto"])
@pytest.mark.parametrize("family", rg.FAMILIES)
def test_the_model_is_taken_as_it_is_in_its_own_gauge(market, assert_same, family, shrinkage):
    model = market(5, family).rescaled(37.0)
    tracker, row = rg.Tracker.from_model(model, shrinkage=shrinkage), model.rvs(1, 0)[0]
    assert tracker.settings.family == family
    assert_same(tracker.model, model, 1e-10)
    assert_same(tracker.eta, model.eta, 1e-10)
    assert tracker.update(row).log_density == pytest.approx(model.logpdf(row), rel=1e-11)


@pytest.mark.parametrize("shrinkage", [0, "auto"])
@pytest.mark.parametrize("family", rg.FAMILIES)
def test_a_fit_goes_on_with_its_eta_and_labels(draw, frame, assert_same, family, shrinkage):
    table = frame(draw(400, 4))
    fit = rg.fit_batch(table, family, gauge="trace", shrinkage=shrinkage)
    # The ridge follows the tracker's memory, which is the fit's only on the 1/t schedule.
    tracker = rg.Tracker.from_model(
        fit.model, fit.eta, n_rows=400, half_life=math.inf, shrinkage=shrinkage
    )
    assert tracker.assets == tuple(table)
    assert_same(tracker.eta, fit.eta, 1e-10)
    assert_same(tracker.model, fit.model, 1e-7)


@pytest.mark.parametrize("policy", ["none", "naive", "eta_consistent"])
@pytest.mark.parametrize("family", rg.FAMILIES)
def test_a_plain_tracker_is_its_model_and_eta(draw, plain, assert_columns, family, policy):
    rows, settings = draw(400, 4), {"family": family, "policy": policy, "half_life": 40, **plain}
    first = rg.Tracker(**settings)
    first.update_many(rows[:300])
    second = rg.Tracker.from_model(first.model, first.eta, **settings)
    names = ["log_density", "y_posterior", "mean_y", "cv2", "kappa_lev", "turnover"]
    got, expected = second.update_many(rows[300:]), first.update_many(rows[300:])
    assert_columns(got, expected, 1e-6 if family == "gh" else 1e-9, names)


def test_a_shrunk_tracker_is_nearly_its_model_and_eta(draw):
    rows, first = draw(700, 10), rg.Tracker(half_life=40)
    first.update_many(rows[:600])
    second = rg.Tracker.from_model(first.model, first.eta, half_life=40)
    got, expected = second.update_many(rows[600:]), first.update_many(rows[600:])
    np.testing.assert_allclose(got.log_density, expected.log_density, atol=0.2)


def test_another_family_takes_over_after_the_first_row(market, plain, dense, assert_columns):
    model = market(3)
    rows, start = model.rvs(20, 0), dense(model)
    tracker = rg.Tracker.from_model(model, family="vg", policy="none", half_life=50, **plain)
    expected, *_ = oracle.track(start, oracle.own_eta(start), rows, "vg", "none", "", 50)
    assert_columns(tracker.update_many(rows), expected, 1e-9)


@pytest.mark.parametrize("shrinkage", [0, "auto"])
def test_a_symmetric_start(market, shrinkage):
    model = market(3, kappa_lev=0)
    path = rg.Tracker.from_model(model, shrinkage=shrinkage).update_many(model.rvs(50, 0))
    assert np.isfinite(path[["log_density", "y_posterior", "q_perp", "kappa"]]).all(axis=None)


@pytest.mark.parametrize("shrinkage", [0, "auto"])
def test_the_eta_of_another_model_is_refused(market, shrinkage):
    with pytest.raises(rg.InputError, match="not the M-step"):
        rg.Tracker.from_model(market(3), market(3, seed=1).eta, shrinkage=shrinkage)


def test_other_refusals(market):
    model = market(3)
    heavy = rg.Mixture(model.mu, model.gamma, model.sigma, rg.GIG(-0.75, 0, 1))
    for arguments, settings, words in [
        ((model.sigma,), {}, "Mixture"),
        ((model, {"y": 1}), {}, "Eta"),
        ((model, market(2).eta), {}, "2 asset"),
        ((model,), {"half_life": math.inf}, "n_rows"),
        ((model,), {"n_rows": 0}, "n_rows"),
        ((model,), {"half_life": 1, "shrinkage": 0}, "shrinkage"),
        ((heavy,), {}, "eta of its fit"),
    ]:
        with pytest.raises(rg.InputError, match=words):
            rg.Tracker.from_model(*arguments, **settings)


@pytest.mark.parametrize("shrinkage", [0, "auto"])
def test_a_warm_start_that_would_collapse_is_held_away(market, shrinkage):
    truth = market(50, "vg")
    rows = truth.rvs(600, 0)
    path = rg.Tracker(family="vg", warmup=126, shrinkage=shrinkage).update_many(rows)[126:]
    assert path.cv2.between(0.2, 2).all()
    assert path.log_density[200:].mean() > truth.logpdf(rows[326:]).mean() - 6
