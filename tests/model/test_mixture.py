"""The law of a row against quadrature over Y, and against its own draws."""

import copy
import math
import pickle

import numpy as np
import oracle
import pandas as pd
import pytest
from scipy import integrate, stats

import regauge as rg


@pytest.fixture(params=rg.FAMILIES)
def model(request, market):
    return market(3, request.param, cv2=0.25, kappa_lev=0.8).rescaled(2.5)


@pytest.fixture
def named(market):
    model = market(3)
    return rg.Mixture(model.mu, model.gamma, model.sigma, model.mixing, labels="ABC")


def over_y(model, x, function=np.ones_like):
    """The integral of function(y) f(x | y) g(y), over the observed cells."""
    seen, u = ~np.isnan(x), np.linspace(-12, 12, 1201)
    y = np.exp(u)
    white = (x - model.mu - np.outer(y, model.gamma))[:, seen] / np.sqrt(y)[:, None]
    normal = stats.multivariate_normal(cov=model.sigma[np.ix_(seen, seen)]).logpdf(white)
    joint = np.exp(normal - seen.sum() / 2 * u + model.mixing.logpdf(y))
    return integrate.trapezoid(function(y) * joint * y, u)


def test_the_density_and_the_posterior_match_quadrature(model, hide):
    rows = hide(model.rvs(12, 0) * 2, 0.3)
    for x, log_density, means in zip(
        rows, model.logpdf(rows), model.posterior_means(rows).to_numpy(), strict=True
    ):
        mass, law = over_y(model, x), model.posterior(x)
        assert [log_density, model.logpdf(x)] == pytest.approx([math.log(mass)] * 2, abs=1e-10)
        expected = [over_y(model, x, f) / mass for f in (np.log, np.reciprocal, np.positive)]
        assert means == pytest.approx(expected, rel=1e-9)
        assert [law.mean_log, law.mean_inverse, law.mean] == pytest.approx(expected, rel=1e-9)


def test_one_asset_s_density_has_mass_one_and_the_stated_moments(model):
    one, x = model.marginal(1), np.linspace(-2, 2, 8001)
    density = one.pdf(x)
    mass, mean = (integrate.trapezoid(density * f, x) for f in (1, x))
    assert [mass, mean] == pytest.approx([1, model.mean()[1]], abs=1e-8)
    variance = integrate.trapezoid(density * (x - mean) ** 2, x)
    assert variance == pytest.approx(model.cov()[1, 1], rel=1e-5)


def test_scipy_s_nig_and_student_t_are_special_cases():
    x = np.linspace(-6, 6, 13)
    nig = rg.Mixture(0.3, -0.5, 1, rg.GIG(-0.5, 2**2 - 0.5**2, 1))
    np.testing.assert_allclose(nig.logpdf(x), stats.norminvgauss.logpdf(x, 2, -0.5, 0.3), 1e-11)
    for freedom in 0.5, 1.5, 7:
        student = rg.Mixture(0, 0, 1, rg.GIG(-freedom / 2, 0, freedom))
        np.testing.assert_allclose(student.logpdf(x), stats.t.logpdf(x, freedom), 1e-11)


def test_draws_have_the_stated_moments(model):
    rows, deviation = model.rvs(200_000, 0), np.sqrt(model.cov().diagonal())
    assert np.abs((rows.mean(axis=0) - model.mean()) / deviation).max() < 0.01
    assert np.abs((np.cov(rows.T) - model.cov()) / np.outer(deviation, deviation)).max() < 0.02
    assert model.posterior_means(rows[:20_000]).y.mean() == pytest.approx(model.mean_y, rel=0.01)
    np.testing.assert_array_equal(model.rvs(5, 7), model.rvs(5, 7))


def test_a_projection_is_the_law_of_the_portfolio(model):
    weights = np.array([0.5, -1, 2])
    returns, x = model.rvs(5000, 0) @ weights, np.linspace(-2, 2, 8001)
    cdf = integrate.cumulative_trapezoid(model.project(weights).pdf(x), x, initial=0)
    assert stats.kstest(np.interp(returns, x, cdf), "uniform").pvalue > 0.01


def test_the_invariants_and_the_tracking_portfolio(model, dense):
    direction = np.linalg.solve(model.sigma, model.gamma)
    assert (model.mean_y, model.cv2) == pytest.approx((2.5, oracle.cv2(dense(model).law)))
    assert (model.kappa_lev, model.kappa) == pytest.approx((0.8, 0.2))
    np.testing.assert_allclose(model.direction, direction)
    tracker = model.project(model.tracking_portfolio)
    assert (tracker.gamma[0], tracker.kappa) == pytest.approx((1, model.kappa))


@pytest.mark.parametrize("gauge", rg.GAUGES)
def test_a_gauge_meets_its_condition_and_keeps_the_law(model, dense, assert_same, gauge):
    if gauge == "a_eq_b" and model.family in ("vg", "ninvg"):
        with pytest.raises(rg.InputError, match="no a_eq_b gauge"):
            model.in_gauge(gauge)
        return
    moved, rows = model.in_gauge(gauge), model.rvs(5, 0)
    start = dense(model)._replace(sigma=model.cov())
    assert oracle.size(dense(moved), gauge, start) == pytest.approx(1, rel=1e-10)
    np.testing.assert_allclose(moved.logpdf(rows), model.logpdf(rows), rtol=1e-11)
    assert (moved.cv2, moved.kappa) == pytest.approx((model.cv2, model.kappa), rel=1e-11)
    assert_same(model.rescaled(1e-60).in_gauge(gauge), moved, 1e-10)


@pytest.mark.parametrize(
    ("law", "gauge"),
    [((-0.8, 0, 1), "mean_y_one"), ((-3, 0, 1), "a_eq_b"), ((-1.5, 0, 1), "det_sigma_x")],
)
def test_where_a_gauge_stops_existing_the_geometric_one_stands_in(law, gauge):
    with pytest.warns(rg.GaugeWarning, match=gauge):
        moved = rg.Mixture(0, 0.1, 1, rg.GIG(*law), family="gh").in_gauge(gauge)
    assert moved.mixing.mean_log == pytest.approx(0, abs=1e-12)


def test_without_skew_x_needs_fewer_moments_of_y():
    cauchy, student = (rg.Mixture([1, 2], [0, 0], np.eye(2), rg.GIG(-n / 2, 0, n)) for n in (1, 3))
    assert cauchy.kappa_lev == cauchy.kappa == student.kappa == 0
    np.testing.assert_allclose(student.cov(), 3 * np.eye(2))
    assert np.isinf(cauchy.cov().diagonal()).all()


def test_labels_go_in_and_come_out(named, assert_same):
    assert named.sigma.index.tolist() == named.mean().index.tolist() == list("ABC")
    order = list("CAB")
    rebuilt = rg.Mixture(named.mu, named.gamma[order], named.sigma.loc[order], named.mixing)
    assert_same(rebuilt, named, 0)

    rows = named.rvs(4, 0).set_axis(list("wxyz"))
    expected = named.logpdf(rows)
    pd.testing.assert_series_equal(named.logpdf(rows[order]), expected)
    assert named.posterior_means(rows).index.equals(rows.index)
    assert named.logpdf(rows.loc["x", order].to_dict()) == pytest.approx(expected["x"])
    pair = named.marginal(["C", "A"])
    assert pair.sigma.equals(named.sigma.loc[["C", "A"], ["C", "A"]])
    np.testing.assert_allclose(pair.logpdf(rows[["A", "C"]]), named.logpdf(rows[["C", "A"]]))
    assert_same(named.project({"B": 1}), named.marginal("B"), 1e-15)
    books = named.project(pd.DataFrame({"C": [1, 0], "A": [0, 1]}, ["first", "second"]))
    assert books.labels == ("first", "second")
    assert_same(books, pair, 1e-15)


def test_one_named_asset_scores_a_series_of_its_returns(named):
    one, returns = named.marginal("B"), named.rvs(5, 0).B
    np.testing.assert_array_equal(one.logpdf(returns), one.logpdf(returns.to_numpy()))
    assert one.logpdf({"B": returns[0]}) == pytest.approx(one.logpdf(returns)[0])


def test_labels_may_be_tuples(named):
    labels = pd.MultiIndex.from_product([["close"], list("ABC")])
    model = rg.Mixture(*named.arrays, named.mixing, labels=labels)
    assert model.marginal([("close", "C")]).mu.tolist() == [named.mu["C"]]
    assert model.marginal(("close", "C")).mu.tolist() == [named.mu["C"]]


@pytest.mark.parametrize(
    "clone", [lambda x: x, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_model_is_immutable(clone):
    mu = np.zeros(2)
    model = clone(rg.Mixture(mu, mu, np.eye(2), rg.GIG(1, 1, 1)))
    mu[0] = 1
    assert model.mu[0] == 0
    with pytest.raises(AttributeError, match="immutable"):
        model.mu = mu
    with pytest.raises(ValueError, match="read-only"):
        model.sigma[0, 0] = 2


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"mu": [0, 0, 0]}, "shapes"),
        ({"gamma": [0, np.nan]}, "gamma"),
        ({"sigma": [[1, 2], [2, 1]]}, "positive definite"),
        ({"sigma": [[1, 0], [0.5, 1]]}, "symmetric"),
        ({"mixing": (1, 1, 1)}, "GIG"),
        ({"family": "vg"}, "not vg"),
        ({"labels": "AA"}, "labels"),
        ({"mu": pd.Series({"A": 0, "B": 0}), "gamma": pd.Series({"A": 0, "C": 0})}, "labels"),
    ],
)
def test_bad_parameters(change, words):
    sound = {"mu": [0, 0], "gamma": [0, 0], "sigma": np.eye(2), "mixing": rg.GIG(1, 1, 1)}
    with pytest.raises(rg.InputError, match=words):
        rg.Mixture(**sound | change)


@pytest.mark.parametrize(
    ("method", "argument", "words"),
    [
        ("logpdf", [0, 0], "2 value"),
        ("logpdf", {"D": 0.1}, "no asset D"),
        ("logpdf", [0, np.inf, 0], "inf"),
        ("marginal", ["A", "D"], "no asset D"),
        ("marginal", ["A", "A"], "twice"),
        ("marginal", [], "asset"),
        ("project", [1, np.nan, 0], "NaN"),
        ("project", [0, 0, 0], "weights"),
        ("rescaled", 0, "scale"),
        ("rescaled", -1, "scale"),
        ("in_gauge", "mean", "mean_y_one"),
        ("rvs", -1, "n=-1"),
    ],
)
def test_bad_arguments(named, method, argument, words):
    with pytest.raises(rg.InputError, match=words):
        getattr(named, method)(argument)


@pytest.mark.parametrize("n_gaps", [1, 2, 5, 20])
def test_a_wide_row_with_gaps_is_scored_as_by_the_marginal_of_the_rest(market, n_gaps):
    model, rng = market(40, kappa_lev=0.8), np.random.default_rng(n_gaps)
    rows, seen = np.array(model.rvs(3, 0)), np.sort(rng.permutation(40)[n_gaps:])
    expected = model.marginal(seen.tolist()).logpdf(rows[:, seen])
    rows[:, np.setdiff1d(range(40), seen)] = np.nan
    assert model.logpdf(rows) == pytest.approx(expected, rel=1e-12)
