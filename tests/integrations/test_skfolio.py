"""The covariance estimator and the prior, alone and in skfolio's walk-forwards."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from skfolio import RiskMeasure
from skfolio.model_selection import (
    WalkForward,
    cross_val_predict,
    online_covariance_forecast_evaluation,
    online_predict,
)
from skfolio.moments import EWMu
from skfolio.optimization import MeanRisk
from skfolio.prior import EmpiricalPrior

import regauge as rg
from regauge.integrations._scenarios import finite_moments
from regauge.integrations.skfolio import MixtureCovariance, MixturePrior

BOTH = pytest.mark.parametrize("kind", [MixtureCovariance, MixturePrior])


@pytest.fixture(scope="module")
def returns(draw, frame):
    return frame(draw(500, 4))


@pytest.fixture(scope="module")
def ragged(returns):
    """A0 lists at row 300, A2 is delisted there, and a peg never moves."""
    panel = returns.copy()
    panel.iloc[:300, 0] = panel.iloc[300:, 2] = np.nan
    panel.insert(1, "peg", 0.0)
    return panel


def moments(estimator):
    if isinstance(estimator, MixturePrior):
        return estimator.return_distribution_.mu, estimator.return_distribution_.covariance
    return estimator.location_, estimator.covariance_


def min_cvar(**settings):
    prior = MixturePrior(n_scenarios=1000, **settings)
    return MeanRisk(risk_measure=RiskMeasure.CVAR, prior_estimator=prior)


@BOTH
@pytest.mark.parametrize("labelled", [True, False])
def test_the_moments_are_the_trackers_under_each_columns_own_place(kind, labelled, ragged):
    settings = {"half_life": 50, "family": "vg", "adaptive": True, "warmup": 70, "shrinkage": 2}
    tracker = rg.Tracker(**settings, bad_ticks="keep")
    tracker.update_many(ragged)
    assert set(tracker.assets) == {"A0", "A1", "A3"}
    estimator = sklearn.clone(kind(**settings, settings={"bad_ticks": "keep"}))
    rows = ragged if labelled else ragged.to_numpy()
    for part in rows[:10], rows[10:499], rows[499:]:
        estimator.partial_fit(part)
    mean, cov = moments(estimator)
    names = ragged.columns
    np.testing.assert_array_equal(mean, tracker.forecast().mean().reindex(names))
    np.testing.assert_allclose(
        cov, tracker.forecast().cov().reindex(names, columns=names), rtol=1e-14
    )


@BOTH
def test_the_warm_up_gives_nan_and_fit_forgets(kind, returns):
    estimator = kind().partial_fit(returns[:30])
    assert all(np.isnan(moment).all() for moment in moments(estimator))
    other = returns[["A3", "A1"]]
    np.testing.assert_array_equal(moments(estimator.fit(other))[1], moments(kind().fit(other))[1])
    assert estimator.feature_names_in_.tolist() == ["A3", "A1"]
    with pytest.raises(rg.InputError, match="not over after 30 usable row"):
        estimator.fit(returns[:30])


@pytest.mark.parametrize("family", rg.FAMILIES)
def test_the_scenarios_have_the_models_tail(family, returns):
    prior = MixturePrior(family=family, n_scenarios=40_000).fit(returns)
    losses = np.sort(-prior.return_distribution_.returns.mean(axis=1))
    exact = prior.tracker_.model.project([0.25] * 4).expected_shortfall(0.05)
    assert losses[-2000:].mean() == pytest.approx(exact, rel=0.03)


@pytest.mark.parametrize("family", rg.FAMILIES)
def test_scenarios_move_little_with_a_row_and_come_in_no_order(family, returns):
    prior = MixturePrior(family=family).fit(returns[:-1])
    before = prior.return_distribution_.returns
    after = prior.partial_fit(returns[-1:]).return_distribution_.returns
    assert np.std(after - before) < 0.1 * np.std(before)
    assert np.std(after[:2500]) == pytest.approx(np.std(after[2500:]), rel=0.1)
    fresh = MixturePrior(family=family, random_state=None).fit(returns)
    assert np.std(fresh.return_distribution_.returns - after) > np.std(after)


@BOTH
@pytest.mark.parametrize("degrees", [1.5, 3])
def test_infinite_moments_are_cut_with_a_warning(kind, degrees):
    rng = np.random.default_rng(0)
    rows = rng.normal(0, 0.01, (600, 3)) / np.sqrt(rng.chisquare(degrees, (600, 1)) / degrees)
    with pytest.warns(rg.RegaugeWarning, match="too heavy for a covariance"):
        estimator = kind(200, adaptive=False, family="ninvg", settings={"gauge": "geometric"}).fit(
            rows
        )
    assert estimator.tracker_.model.cv2 == np.inf
    mean, cov = moments(estimator)
    assert np.abs(mean).max() < 0.05
    assert 1e-4 < np.linalg.eigvalsh(cov).min() < 1e-2


def test_the_covariance_does_not_spike_where_the_variance_of_y_ends():
    models = [rg.Mixture([0.0], [-0.5], [[1.0]], rg.GIG(-shape, 0, 2)) for shape in (1.999, 2.001)]
    assert models[1].cov().item() > 100
    with pytest.warns(rg.RegaugeWarning, match="too heavy"):
        beyond, before = (finite_moments(model)[1].item() for model in models)
    assert before == pytest.approx(beyond, rel=0.1)
    heavy_nig = rg.Mixture([0.0], [-0.5], [[1.0]], rg.GIG.with_cv2(10))
    assert finite_moments(heavy_nig)[1] == heavy_nig.cov()


def test_cvar_walks_forward_through_listings_and_pegs(ragged):
    walk = online_predict(min_cvar(), ragged, warmup_size=200, test_size=50)
    weights = pd.DataFrame([portfolio.weights for portfolio in walk], columns=ragged.columns)
    np.testing.assert_allclose(weights.sum(axis=1), 1)
    assert np.isfinite(walk.returns).all()
    assert (weights.peg == 0).all()
    assert (weights.A0[:3] == 0).all()
    assert (weights.A2[3:] == 0).all()
    assert weights.A0[3:].max() > 0.05
    refitted = cross_val_predict(min_cvar(), ragged, cv=WalkForward(50, 200, expand_train=True))
    np.testing.assert_allclose(refitted.returns, walk.returns, atol=1e-8)


def test_an_active_mask_takes_an_asset_out_at_once(returns):
    active = np.ones(returns.shape, bool)
    active[399:, 0] = False
    with sklearn.config_context(enable_metadata_routing=True):
        walk = online_predict(
            min_cvar(), returns, warmup_size=350, test_size=50, params={"active_mask": active}
        )
    assert walk[0].weights[0] > 0.05
    assert walk[1].weights[0] == 0


def test_the_covariance_walks_forward(returns):
    report = online_covariance_forecast_evaluation(MixtureCovariance(), returns, warmup_size=200)
    assert np.mean(report.mahalanobis_calibration_ratio) == pytest.approx(1, abs=0.15)
    prior = EmpiricalPrior(EWMu(), MixtureCovariance())
    walk = online_predict(MeanRisk(prior_estimator=prior), returns, warmup_size=200, test_size=50)
    assert walk.variance < returns[200:].mean(axis=1).var()


@BOTH
def test_bad_rows_are_refused_and_leave_no_trace(kind, returns):
    estimator, rest = kind().fit(returns[:300]), returns[300:]
    for rows, message in [
        (rest[["A1", "A0", "A2", "A3"]], "columns A1, A0, A2, A3, but earlier rows had A0"),
        (rest.to_numpy()[:, :3], "columns 0, 1, 2, but"),
        (rest[::-1], "oldest to newest"),
        (rest.assign(A2=np.inf), "'A2': inf is not a return"),
        (rest[:0], "no rows"),
    ]:
        with pytest.raises(rg.InputError, match=message):
            estimator.partial_fit(rows)
    with pytest.raises(rg.InputError, match="active_mask has shape"):
        estimator.partial_fit(rest, active_mask=[True] * 4)
    assert estimator.tracker_.n_rows == 300


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_scenarios", 0),
        ("random_state", -1),
        ("half_life", "long"),
        ("settings", "keep"),
        ("settings", {"half_life": 5}),
    ],
)
def test_a_bad_setting_is_named(name, value, returns):
    with pytest.raises(rg.InputError, match=name):
        MixturePrior(**{name: value}).fit(returns)


def test_a_mask_is_matched_by_label():
    returns = rg.simulate(200, 3).returns
    mask = returns.notna().assign(A1=False).iloc[:, ::-1]
    location = MixtureCovariance().fit(returns, active_mask=mask).location_
    assert np.isnan(location).tolist() == [True, False, False]


def test_a_setting_cannot_change_between_rows(draw):
    rows = draw(300, 3)
    estimator = MixtureCovariance().fit(rows[:200]).set_params(half_life=10)
    with pytest.raises(rg.InputError, match="Call fit"):
        estimator.partial_fit(rows[200:])
    assert estimator.fit(rows).tracker_.half_life == 10
