"""The maps between a model and its eta."""

import dataclasses
import itertools

import numpy as np
import oracle
import pytest

import regauge as rg


@pytest.mark.parametrize("scale", [1, 1e-12, 1e12])
@pytest.mark.parametrize("cv2", [0.02, 0.3, 0.9])
@pytest.mark.parametrize("family", rg.FAMILIES)
def test_the_m_step_inverts_eta(market, dense, assert_same, family, cv2, scale):
    model = market(4, family, cv2)
    assert_same(model.eta, oracle.own_eta(dense(model)), 1e-11)
    eta = model.eta.scaled(scale)
    assert_same(eta, model.rescaled(scale).eta, 1e-11)
    assert_same(rg.m_step(eta, family).rescaled(1 / scale), model, 1e-6 if family == "gh" else 1e-9)


def test_eta_is_the_mean_of_the_statistics(market):
    model, rng = market(3, kappa_lev=1), np.random.default_rng(0)
    y = model.mixing.rvs(300_000, rng)
    x = model.rows_given(y, rng)
    over = x / y[:, None]
    statistics = np.log(y), 1 / y, y, x, over, over[:, :, None] * x[:, None, :]
    for values, name in zip(statistics, oracle.Eta._fields, strict=True):
        error = np.abs(values.mean(axis=0) - getattr(model.eta, name))
        assert (error < 4 * values.std(axis=0) / len(y) ** 0.5).all(), name


@pytest.mark.parametrize("p", [-8, -2, -1, -0.5, 0, 0.7, 1, 3, 8])
def test_gh_finds_a_law_anywhere_in_the_interior(p):
    for root in 0.01, 0.3, 2, 20:
        eta = rg.Mixture(0, 0.1, 1, rg.GIG(p, root, root)).eta
        law = rg.m_step(eta, "gh").mixing
        got = law.mean_log, law.mean_inverse, law.mean
        assert got == pytest.approx((eta.log_y, eta.inverse_y, eta.y), rel=1e-6, abs=1e-6)


def test_gh_is_never_less_likely_than_a_family_inside_it(dense):
    found = set()
    for spread, share in itertools.product([0.02, 0.3, 1, 5, 100], np.linspace(0.05, 0.95, 19)):
        eta = rg.Eta(share * np.log1p(spread), 1, 1 + spread, [0], [0], [[1]])
        laws = {family: dense(rg.m_step(eta, family)).law for family in rg.FAMILIES}
        merit = {family: oracle.law_likelihood(law, eta) for family, law in laws.items()}
        assert merit["gh"] >= max(merit.values()) - 1e-11, (spread, share)
        found.add(rg.GIG(*laws["gh"]).family)
    assert found >= {"vg", "ninvg", "gh"}


@pytest.mark.parametrize(
    ("alpha_min", "shape"), [(1, 2), (7, 7), ("density", 5.1), ("inverse_moment", 6.1)]
)
def test_alpha_min_bounds_the_shape_and_keeps_the_mean(market, alpha_min, shape):
    model = rg.m_step(market(10, "vg", cv2=0.5).eta, "vg", alpha_min=alpha_min)
    assert (model.mixing.p, model.mean_y) == pytest.approx((shape, 1))


def test_labels_survive_the_round_trip():
    model = rg.Mixture([0, 1], [0.1, 0], np.eye(2), rg.GIG.with_cv2(0.5), labels=["x", "y"])
    assert model.eta.xx_over_y.columns.tolist() == ["x", "y"]
    assert rg.m_step(model.eta).labels == ("x", "y")


@pytest.mark.parametrize(
    "change",
    [
        {"y": 0.1},
        {"inverse_y": -1.0},
        {"log_y": 3.0},
        {"y": np.nan},
        {"xx_over_y": -np.eye(2)},
        {"xx_over_y": np.array([[1, 2], [2, 1.0]])},
        {"x": np.array([5.0, 5.0])},
    ],
    ids=str,
)
def test_an_eta_that_no_law_has_is_refused(market, change):
    with pytest.raises(rg.InputError, match="No law has this eta"):
        rg.m_step(dataclasses.replace(market(2).eta, **change))
