"""Batch EM ends at a fixed point of the oracle's EM, and that is a maximum of the likelihood."""

import numpy as np
import oracle
import pytest

import regauge as rg


@pytest.mark.parametrize("share", [0, 0.25], ids=["complete", "gaps"])
@pytest.mark.parametrize("family", rg.FAMILIES)
def test_the_fit_is_a_fixed_point_of_dense_em(draw, hide, dense, assert_same, family, share):
    rows, tolerance = hide(draw(400, 5, family, cv2=0.3), share), 1e-6 if family == "gh" else 1e-9
    fit = rg.fit_batch(rows, family, tol=1e-12)
    model = dense(fit.model)
    assert fit.converged
    assert fit.model.mean_y == pytest.approx(1, rel=1e-12)
    assert_same(fit.eta, oracle.mean_e_step(model, rows), tolerance)
    assert_same(model, oracle.m_step(dense(fit.eta), family), tolerance)
    expected = np.mean([oracle.log_density(model, row) for row in rows])
    assert fit.log_likelihood == pytest.approx(expected, abs=1e-11)


def test_long_runs_of_the_same_gaps(draw, dense, assert_same):
    rows = draw(600, 5)
    rows[:300, 0], rows[:100, 3], rows[250:400, 1], rows[500:, 4], rows[50] = [np.nan] * 5
    fit = rg.fit_batch(rows, tol=1e-12)
    assert fit.n_rows == 599
    assert_same(fit.eta, oracle.mean_e_step(dense(fit.model), np.delete(rows, 50, axis=0)), 1e-9)


@pytest.mark.parametrize("family", rg.FAMILIES)
def test_the_truth_is_recovered_and_nothing_nearby_is_more_likely(market, family):
    truth, rng = market(4, family, cv2=0.4, kappa_lev=0.5), np.random.default_rng(0)
    rows = truth.rvs(10_000, 0)
    fit = rg.fit_batch(rows, family)
    assert (fit.model.cv2, fit.model.kappa_lev) == pytest.approx((0.4, 0.5), rel=0.2)
    for step in np.outer([1, -1], [1e-3, 1e-2]).ravel():
        # Points on the line toward the truth, and past the fit away from it.
        ends = zip(fit.model.arrays, truth.arrays, strict=True)
        nearby = rg.Mixture(
            *(ours + step * (theirs - ours) for ours, theirs in ends),
            fit.model.mixing.scaled(1 + 1e-4 * rng.normal()),
        )
        assert nearby.logpdf(rows).mean() < fit.log_likelihood


@pytest.mark.parametrize("d", [1, 3, 20])
@pytest.mark.parametrize("truth", rg.FAMILIES)
def test_gh_fits_no_worse_than_the_families_inside_it(draw, truth, d):
    rows = draw(1500, d, truth, cv2=0.4)
    merit = {family: rg.fit_batch(rows, family).log_likelihood for family in rg.FAMILIES}
    assert merit["gh"] >= max(merit.values()) - 1e-9


@pytest.mark.parametrize("gauge", rg.GAUGES)
def test_the_gauge_changes_only_how_the_fit_is_written(draw, dense, assert_same, gauge):
    rows = draw(500, 4)
    fit, expected = rg.fit_batch(rows, gauge=gauge), rg.fit_batch(rows)
    start = dense(fit.model)._replace(sigma=np.cov(rows.T, bias=True))
    assert oracle.size(dense(fit.model), gauge, start) == pytest.approx(1, rel=1e-10)
    assert (fit.n_iter, fit.log_likelihood) == (expected.n_iter, expected.log_likelihood)
    assert_same(fit.model.in_gauge("mean_y_one"), expected.model, 1e-12)
    assert_same(rg.m_step(fit.eta), fit.model, 1e-10)


@pytest.mark.parametrize("shrinkage", [0, "auto"])
@pytest.mark.parametrize("family", rg.FAMILIES)
def test_units_and_order_do_not_matter(draw, hide, frame, assert_same, family, shrinkage):
    table, units = frame(hide(draw(600, 5, cv2=0.4), 0.05)), 10.0 ** np.array([-12, 0, 2, 3, 9])
    fit = rg.fit_batch((table * units).iloc[:, ::-1], family, shrinkage=shrinkage)
    expected = rg.fit_batch(table, family, shrinkage=shrinkage)
    jacobian = table.notna().mean() @ np.log(units)
    assert fit.log_likelihood + jacobian == pytest.approx(expected.log_likelihood, abs=1e-9)
    back = fit.model.marginal(list(table))
    parameters = back.mu / units, back.gamma / units, back.sigma / np.outer(units, units)
    assert_same(rg.Mixture(*parameters, back.mixing), expected.model, 1e-6)


def test_a_fifth_of_the_cells_hidden_among_fifty_assets(draw, hide):
    rows = draw(2300, 50)
    full, model = rg.fit_batch(rows).model, rg.fit_batch(hide(rows, 0.2)).model
    assert model.cv2 == pytest.approx(full.cv2, rel=0.1)
    assert np.linalg.norm(model.cov() - full.cov()) < 0.05 * np.linalg.norm(full.cov())


@pytest.mark.parametrize("shrinkage", [0, "auto"])
def test_half_a_history_does_not_halve_the_variance(draw, shrinkage):
    rows = draw(300, 5)
    expected = rows[150:, 2].var()
    rows[:150, 2] = np.nan
    assert rg.fit_batch(rows, shrinkage=shrinkage).model.cov()[2, 2] == pytest.approx(expected, 0.2)


def test_closed_rows_and_stale_runs_are_set_aside(draw, assert_same):
    rows, holiday = draw(560, 10), np.arange(560) % 28 == 0
    rows[holiday], rows[57:77, 3] = 0, 0
    fit = rg.fit_batch(rows)
    assert fit.set_aside == {"closed_rows": 20, "stale_cells": 20, "suspect_cells": 0}
    rows[57:77, 3] = np.nan
    assert_same(fit.model, rg.fit_batch(rows[~holiday]).model, 1e-12)


def test_bad_ticks_are_capped_unless_they_are_to_be_kept(draw):
    rows = draw(800, 10)
    clean = rg.fit_batch(rows).model.cv2
    rows[400:402, 3] = 4.6, -4.6
    guarded = rg.fit_batch(rows)
    assert guarded.set_aside["suspect_cells"] == 2
    assert guarded.model.cv2 == pytest.approx(clean, rel=0.05)
    assert rg.fit_batch(rows, bad_ticks="keep").model.cv2 > 2 * clean


@pytest.mark.parametrize(
    ("alpha_min", "shape"), [(4, 4), ("density", 5.1), ("inverse_moment", 6.1)]
)
def test_alpha_min(draw, alpha_min, shape):
    fit = rg.fit_batch(draw(500, 10, "vg"), "vg", alpha_min=alpha_min)
    assert fit.converged
    assert fit.model.mixing.p == pytest.approx(shape)
