"""Fast variances."""

import copy

import numpy as np
import pandas as pd
import pytest

import regauge as rg


@pytest.fixture(scope="module")
def clustered(draw):
    """Rows whose volatility wanders, in common and asset by asset."""
    rng, rows = np.random.default_rng(0), draw(2500, 8)
    level = np.zeros(8)
    for row in rows:
        level = 0.98 * level + 0.12 * rng.normal() + 0.08 * rng.normal(size=8)
        row *= np.exp(level / 2)
    return rows


@pytest.fixture(scope="module")
def ragged(clustered, hide, frame):
    rows = hide(clustered[:500], 0.05)
    rows[:200, 0] = rows[350:, 1] = np.nan
    return frame(rows)


def test_they_forecast_wandering_volatility_better_and_cost_little_without_it(clustered, draw):
    def lead(rows):
        fast, plain = (
            rg.Tracker(adaptive=a, family="nig").update_many(rows) for a in (True, False)
        )
        return (fast.log_density - plain.log_density).mean()

    assert lead(clustered) > 0.1
    assert lead(draw(2500, 8)) > -0.1


@pytest.mark.filterwarnings("ignore::regauge.GaugeWarning")
@pytest.mark.parametrize("policy", ["eta_consistent", "none", "naive"])
@pytest.mark.parametrize("family", rg.FAMILIES)
def test_the_model_is_the_law_of_the_next_row(ragged, family, policy):
    tracker = rg.Tracker(adaptive=True, family=family, policy=policy)
    tracker.update_many(ragged.iloc[:190])
    for _, row in ragged.iloc[190:].iterrows():
        expected = tracker.model.logpdf(row[list(tracker.assets)])
        step = tracker.update(row)
        assert step.log_density == pytest.approx(expected, abs=1e-8)
    assert step.kappa_lev == pytest.approx(tracker.model.kappa_lev, rel=1e-8)
    assert tracker.assets == tuple(ragged.columns.drop("A1"))


def test_the_direction_and_the_gauges_are_in_the_users_units(clustered):
    trace = (tracker := rg.Tracker(adaptive=True, gauge="det_sigma_one")).trace(clustered[:400])
    assert tracker.model.log_det == pytest.approx(0, abs=1e-9)
    ratio = trace.directions.iloc[-1] / tracker.model.direction
    assert ratio.to_numpy() == pytest.approx(ratio.mean())
    (tracker := rg.Tracker(adaptive=True, gauge="trace")).update_many(clustered[:400])
    assert np.trace(tracker.model.sigma) == pytest.approx(8)


def test_units_and_column_order_do_not_matter(ragged):
    units = 10.0 ** np.arange(-4, 4)
    ours = rg.Tracker(adaptive=True).update_many(ragged)
    theirs = rg.Tracker(adaptive=True).update_many((ragged * units).iloc[:, ::-1])
    names = ["p_value", "y_posterior", "cv2", "kappa_lev", "kappa_lev_floor"]
    pd.testing.assert_frame_equal(ours[names], theirs[names], rtol=1e-7)


def test_one_row_at_a_time_gives_the_same_bits(ragged):
    settings = {"adaptive": True, "portfolios": {"all": "equal", "pair": {"A2": 1, "A3": -1}}}
    whole, tracker, steps = rg.Tracker(**settings).update_many(ragged), rg.Tracker(**settings), []
    for t, (_, row) in enumerate(ragged.iterrows()):
        tracker.score(row)
        steps.append(tracker.update(row).to_dict())
        tracker = copy.deepcopy(tracker) if t % 50 == 0 else tracker
    got = pd.DataFrame(steps, ragged.index).astype(whole.dtypes)
    pd.testing.assert_frame_equal(got, whole, check_exact=True)


def test_the_family_is_skew_t_only_if_none_is_given():
    assert rg.Tracker(adaptive=True).settings.family == "ninvg"
    assert rg.Tracker(adaptive=True, family="nig").settings.family == "nig"
    assert rg.Tracker().settings.family == "nig"


def test_a_large_mean_such_as_that_of_cash_changes_nothing_else(ragged):
    settings = {"adaptive": True, "portfolios": {"cash": {"A2": 1}}}
    settings["stale_runs"] = "keep"  # a large mean tells whether a return spans a gap
    rows = ragged.drop(columns="A0")  # a listing is seeded about zero
    ours, theirs = (rg.Tracker(**settings).update_many(x) for x in (rows, rows + 0.2))
    names = ["log_density", "p_value", "cv2"]
    pd.testing.assert_frame_equal(ours[names], theirs[names], rtol=1e-6)
    np.testing.assert_allclose(ours.var_cash, theirs.var_cash + 0.2, rtol=1e-4)


def test_it_starts_from_a_fit(clustered):
    fit = rg.fit_batch(clustered[:500])
    step = rg.Tracker.from_model(fit.model, fit.eta, adaptive=True).update(clustered[500])
    assert step.log_density == pytest.approx(fit.model.logpdf(clustered[500]))
