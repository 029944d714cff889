"""Samples whose likelihood is flat, unbounded or undefined. The fit says which."""

import math
import warnings

import numpy as np
import pandas as pd
import pytest

import regauge as rg


def quietly(*args, **settings):
    with warnings.catch_warnings(action="ignore", category=rg.RegaugeWarning):
        return rg.fit_batch(*args, **settings)


@pytest.mark.parametrize("d", [1, 5, 30])
@pytest.mark.parametrize("shrinkage", [0, "auto"])
@pytest.mark.parametrize("family", rg.FAMILIES)
def test_gaussian_rows_stop_quickly_and_say_why(family, shrinkage, d):
    for seed in range(3):
        rows = np.random.default_rng(seed).standard_normal((2000, d))
        with pytest.warns(rg.RegaugeWarning, match="close to Gaussian.*not identified"):
            fit = rg.fit_batch(rows, family, shrinkage=shrinkage)
        assert (fit.reason, fit.converged) == ("gaussian", True)
        assert fit.n_iter < 100
        assert np.isfinite([fit.model.cv2, fit.model.kappa, fit.log_likelihood]).all()
        np.testing.assert_allclose(fit.model.cov(), np.eye(d), atol=0.15)


def test_student_rows_without_a_mean_of_y():
    rows = rg.Mixture(np.zeros(4), np.zeros(4), np.eye(4), rg.GIG(-0.75, 0, 1.5)).rvs(3000, 0)
    with pytest.warns(rg.GaugeWarning, match="geometric") as caught:
        fit = rg.fit_batch(rows, "ninvg")
    assert len(caught) == 1
    assert fit.converged
    assert fit.model.mean_y == math.inf
    assert fit.model.mixing.mean_log == pytest.approx(0, abs=1e-12)
    assert -fit.model.mixing.p == pytest.approx(0.75, rel=0.1)


def test_vg_that_lands_on_a_row_is_not_called_converged(draw):
    rows = draw(126, 50, "vg")
    with pytest.warns(rg.ConvergenceWarning, match="no maximum.*alpha_min"):
        fit = rg.fit_batch(rows, "vg")
    assert (fit.reason, fit.converged) == ("collapsed", False)
    assert 0.2 < fit.model.cv2 < 2
    assert rg.fit_batch(rows, "vg", alpha_min="inverse_moment").converged


def test_kept_holidays_make_the_likelihood_unbounded(draw):
    rows = draw(1400, 50)
    rows[::28] = 0
    with pytest.warns(rg.ConvergenceWarning, match="no maximum"):
        fit = rg.fit_batch(rows, closed_rows="keep")
    assert fit.model.cv2 < 100


@pytest.mark.parametrize("share", [0.04, 0.1, 0.3])
@pytest.mark.parametrize("shrinkage", [0, "auto"])
@pytest.mark.parametrize("family", rg.FAMILIES)
def test_one_asset_filled_with_zeros(draw, family, shrinkage, share):
    rows = draw(3000, 1, cv2=0.4)
    rows[np.random.default_rng(0).random(3000) < share] = 0
    fit = quietly(rows, family, shrinkage=shrinkage)
    assert fit.n_iter < 300
    assert fit.model.cv2 > 0.3  # zeros add to the kurtosis
    assert fit.model.q_tilde * fit.model.mixing.median < 0.5
    assert fit.model.logpdf(0.0) < 4 - math.log(rows.std())


@pytest.mark.parametrize("family", rg.FAMILIES)
def test_twenty_rows_of_fifty_assets_need_shrinkage(market, family):
    truth = market(50)
    rows, fresh = truth.rvs(20, 0), truth.rvs(500, 1)
    fit = quietly(rows, family)
    assert fit.shrunk
    assert "shrunk" in fit.notes[0]
    assert fit.model.logpdf(fresh).mean() > truth.logpdf(fresh).mean() - 15
    with pytest.raises(rg.InputError, match="shrinkage"):
        rg.fit_batch(rows, family, shrinkage=0)


@pytest.mark.parametrize(("sum_of", "names"), [(["A1"], "A1, B"), (["A0", "A3"], "A0, A3, B")])
def test_a_redundant_column_is_named_or_shrunk(draw, frame, sum_of, names):
    table = frame(draw(500, 5))
    wider = table.assign(B=table[sum_of].sum(axis=1))
    with pytest.raises(rg.InputError, match=f"columns {names}:"):
        rg.fit_batch(wider, shrinkage=0)
    others = rg.fit_batch(wider, shrinkage="auto").model.marginal(list(table))
    np.testing.assert_allclose(np.diag(others.cov()), table.var(), rtol=0.3)


@pytest.mark.parametrize("value", [0.0, 0.001, np.nan])
def test_a_column_that_never_moves_is_left_out(draw, frame, assert_same, value):
    table = frame(draw(300, 3))
    with pytest.warns(rg.RegaugeWarning, match="leaves out B, which never"):
        fit = rg.fit_batch(table.assign(B=value))
    assert_same(fit.model, rg.fit_batch(table).model, 1e-12)


@pytest.mark.parametrize("family", rg.FAMILIES)
@pytest.mark.parametrize("size", [1e4, 1e6])
def test_one_row_far_out_does_not_trap_the_fit(draw, family, size):
    rows = draw(500, 5)
    clean = rg.fit_batch(rows, family).model
    rows[100] = size * rows.std(axis=0) * [1, -1, 1, 1, -1]
    fit = quietly(rows, family, bad_ticks="keep")
    assert np.isfinite(fit.model.logpdf(rows)).all()
    assert fit.log_likelihood == pytest.approx(fit.model.logpdf(rows).mean(), abs=1e-9)
    assert fit.log_likelihood > clean.logpdf(rows).mean()
    assert np.median(fit.model.logpdf(rows)) > np.median(clean.logpdf(rows)) - 3


def test_running_out_of_iterations_is_said(draw):
    with pytest.warns(rg.ConvergenceWarning, match="max_iter"):
        fit = rg.fit_batch(draw(500, 5), max_iter=2)
    assert (fit.reason, fit.converged) == ("max_iter", False)


@pytest.mark.parametrize(
    ("returns", "settings", "words"),
    [
        ([[0.1, 0.2], [0.1, np.inf]], {}, "Row 1, column 1"),
        ([[0.1, 0.2], ["x", 0.1]], {}, "Row 1, column 0"),
        (np.empty((0, 3)), {}, "nothing to fit"),
        ([], {}, "nothing to fit"),
        (pd.DataFrame(), {}, "0 assets"),
        (np.empty((5, 0)), {}, "0 assets"),
        (np.zeros((50, 3)), {}, "nothing to fit"),
        (np.full((50, 3), np.nan), {}, "nothing to fit"),
        (np.eye(3), {"family": "t"}, "family"),
        (np.eye(3), {"family": "vg", "gauge": "a_eq_b"}, "a_eq_b"),
        (np.eye(3), {"tol": -1}, "tol"),
        (np.eye(3), {"max_iter": 0}, "max_iter"),
    ],
)
def test_bad_input(returns, settings, words):
    with pytest.raises(rg.InputError, match=words):
        rg.fit_batch(returns, **settings)


@pytest.mark.parametrize(("n", "d"), [(12, 360), (20, 600)])
def test_a_shrunk_fit_of_thirty_assets_a_row_converges_in_a_few_steps(n, d):
    fit = rg.fit_batch(rg.simulate(n, d).returns, shrinkage="auto", tol=1e-5)
    assert fit.reason == "converged"
    assert fit.n_iter < 30
    assert 0.2 < fit.model.cv2 < 1.5  # the truth is 0.6; a row that takes all the weight gives 30


def test_a_wide_warm_start_with_gaps_is_near_the_full_fit():
    rows, tracker = rg.simulate(20, 300).returns, rg.Tracker(warmup=20)
    tracker.update_many(rows.mask(np.random.default_rng(0).random(rows.shape) < 0.05))
    full = rg.fit_batch(rows, shrinkage="auto", bad_ticks="guard").model
    assert tracker.model.cv2 == pytest.approx(full.cv2, rel=0.1)


def test_share_classes_that_differ_by_rounding_alone_are_singular_without_shrinkage(draw, frame):
    returns = frame(draw(400, 6))
    returns["twin"] = returns["A2"].round(6)
    for job in rg.fit_batch, rg.compare:
        with pytest.raises(rg.InputError, match=r"columns A2, twin: .*shrinkage"):
            job(returns, shrinkage=0)


def test_a_fit_whose_sigma_vanishes_along_gamma_is_not_handed_back(draw):
    rows = draw(130, 15)
    with pytest.warns(rg.ConvergenceWarning, match="shrinkage"):
        fit = rg.fit_batch(rows[:30], shrinkage=0)
    assert (fit.reason, fit.converged) == ("collapsed", False)
    assert fit.model.kappa < 10
    assert fit.log_likelihood == pytest.approx(fit.model.logpdf(rows[:30]).mean())
    by_default = rg.fit_batch(rows[:30])
    assert (by_default.shrunk, by_default.converged) == (True, True)
    path = rg.Tracker(warmup=30, shrinkage=0).update_many(rows)
    assert path.log_density.min() > -100
