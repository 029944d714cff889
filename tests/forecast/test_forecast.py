"""`Tracker.forecast()` is a proper law, and all that it says of itself agrees."""

import copy
import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import regauge as rg

NAN = np.nan


@pytest.fixture(scope="module")
def tracked(draw, frame):
    """A tracker of d assets, just after a storm, in which every part of the law is at work."""

    @cache
    def make(d):
        rng = np.random.default_rng(d)
        rows = draw(500, d, cv2=0.3) * np.sqrt(8 / rng.chisquare(8, (500, d)))
        rows[1:] += 0.3 * rows[:-1]
        rows[-12:] *= np.linspace(3, 1.5, d)
        tracker = rg.Tracker(adaptive=True, stale_runs="keep")
        tracker.update_many(frame(rows))
        return tracker

    return make


def moments(law):
    return np.asarray(law.mean()), np.asarray(law.cov())


def with_gaps(cells, seen, d):
    rows = np.full((len(cells), d), NAN)
    rows[:, seen] = cells
    return rows


def quadrature(law, seen):
    """Points for one or two cells, and the chance of each: the trapezoid rule, through sinh."""
    (mean, cov), n = moments(law), len(seen)
    steps = np.linspace(-9, 9, 121)
    grid = np.stack(np.meshgrid(*[steps] * n), -1).reshape(-1, n)
    root = np.linalg.cholesky(cov[np.ix_(seen, seen)]) / 2
    points = mean[seen] + np.sinh(grid) @ root.T
    volumes = np.linalg.det(root) * np.prod((steps[1] - steps[0]) * np.cosh(grid), axis=1)
    return points, volumes * law.pdf(with_gaps(points, seen, law.d))


def importance_sample(law, seen, n=40_000):
    """The same for more cells, from a wide Student t."""
    mean, cov = moments(law)
    wide = stats.multivariate_t(mean[seen], 0.5 * cov[np.ix_(seen, seen)], df=3, seed=0)
    points = wide.rvs(n)
    return points, law.pdf(with_gaps(points, seen, law.d)) / wide.pdf(points) / n


def assert_averages(samples, expected, errors=4):
    """Each column's mean is within so many standard errors."""
    z = (samples.mean(0) - expected) / stats.sem(samples)
    assert np.abs(z).max() < errors


def products(rows):
    first, second = np.triu_indices(rows.shape[1])
    return rows[:, first] * rows[:, second]


# Where fewer than half of the cells are seen, the gaps are handled by another route.
@pytest.mark.parametrize(
    ("d", "seen"), [(1, [0]), (2, [0, 1]), (2, [1]), (4, [0, 2]), (5, [3]), (5, [1, 4])]
)
def test_the_density_of_one_or_two_cells_has_mass_one_and_the_stated_moments(tracked, d, seen):
    law = tracked(d).forecast()
    (points, chances), (mean, cov) = quadrature(law, seen), moments(law)
    assert chances.sum() == pytest.approx(1, abs=2e-5)
    gaps, unit = points - mean[seen], np.sqrt(cov.diagonal()[seen])
    np.testing.assert_allclose(chances @ gaps / unit, 0, atol=1e-4)
    # With gaps, each seen cell's own tail stands in for a blend of all the assets'.
    tolerance = 1e-3 if len(seen) == d else 0.02
    np.testing.assert_allclose(chances * gaps.T @ gaps, cov[np.ix_(seen, seen)], rtol=tolerance)


@pytest.mark.parametrize(
    ("d", "seen"), [(5, [0, 1, 2, 3, 4]), (5, [0, 1, 3, 4]), (9, [1, 2, 5, 8])]
)
def test_the_density_of_more_cells_has_mass_one(tracked, d, seen):
    _, chances = importance_sample(tracked(d).forecast(), seen)
    assert stats.sem(len(chances) * chances) < 0.004
    assert_averages(len(chances) * chances, 1)


@pytest.mark.parametrize("horizon", [1, 10])
@pytest.mark.parametrize("d", [1, 5])
def test_the_draws_have_the_stated_moments(tracked, d, horizon):
    law = tracked(d).forecast(horizon)
    mean, cov = moments(law)
    rows = law.rvs(200_000 if horizon == 1 else 60_000, random_state=0).to_numpy()
    white = np.linalg.solve(np.linalg.cholesky(cov), (rows - mean).T).T
    assert_averages(white, 0)
    assert_averages(products(white), np.eye(d)[np.triu_indices(d)])
    assert stats.sem(products(white)).max() < 0.015


def test_a_storm_is_expected_to_pass(tracked):
    a_row = [np.trace(tracked(5).forecast(n).cov()) / n for n in (1, 10, 60)]
    assert a_row[0] > a_row[1] > a_row[2]


def test_the_draws_follow_the_density(tracked):
    """E[g(x)/f(x)] is 1 for every density g only if x has the density f."""
    law = tracked(5).forecast()
    (mean, cov), rows = moments(law), law.rvs(60_000, random_state=0).to_numpy()
    density, market = law.pdf(rows), cov.sum(1) / np.sqrt(cov.sum())
    for move, size in (0, 0.3), (0, 1), (-1.5, 0.5), (1.5, 0.5):
        ratios = stats.multivariate_normal(mean + move * market, size * cov).pdf(rows) / density
        assert stats.sem(ratios) < 0.02
        assert_averages(ratios, 1)


def chance_below(law, cells, column, limits):
    """For one asset, given these cells of the others."""
    mean, cov = moments(law)
    steps = np.linspace(-8, 8, 201)
    values = mean[column] + np.sqrt(cov[column, column]) * np.sinh(steps) / 2
    rows = np.tile(cells, (len(steps), 1))
    rows[:, column] = values
    heights = law.pdf(rows) * np.cosh(steps)
    below = (np.cumsum(heights) - heights / 2) / heights.sum()
    return np.interp(limits, values, below)


def test_a_cell_given_the_others_is_drawn_as_the_density_says(tracked):
    law = tracked(3).forecast()
    rows = law.rvs(250, random_state=0).to_numpy()
    ranks = [chance_below(law, row, 1, row[1]) for row in rows]
    assert stats.kstest(ranks, "uniform").pvalue > 0.01


@pytest.mark.parametrize("d", [1, 5, 12])
def test_the_density_of_one_cell_is_near_the_margin_of_the_draws(tracked, d):
    law, levels = tracked(d).forecast(), np.array([0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99])
    quantiles = np.quantile(law.rvs(150_000, random_state=0).iloc[:, 0], levels)
    chances = chance_below(law, np.full(d, NAN), 0, quantiles)
    tails = np.minimum(levels, 1 - levels)
    np.testing.assert_allclose((chances - levels) / tails, 0, atol=0.08 if d == 1 else 0.15)


def test_a_step_has_the_forecasts_density(tracked, draw, hide):
    tracker = copy.deepcopy(tracked(5))
    rows = np.vstack([draw(20, 5, seed=1), hide(draw(30, 5, seed=2), 0.4)])
    rows[10, 2] = 3.0
    for row in rows:
        expected = tracker.forecast().logpdf(row)
        assert tracker.score(row).log_density == expected
        assert tracker.update(row).log_density == expected


def test_an_intraday_step_has_the_density_of_the_forecast_for_its_time(draw):
    days, bars = pd.bdate_range("2024-01-02", periods=30), pd.to_timedelta(range(10, 17), "h")
    times = pd.DatetimeIndex([day + bar for day in days for bar in bars])
    rows = draw(len(times), 3) * np.where(times.hour == 10, 1, 0.25)[:, None]
    tracker = rg.Tracker(adaptive=True)
    tracker.update_many(pd.DataFrame(rows[:-14], times[:-14]))
    variances = {}
    for row, time in zip(rows[-14:], times[-14:], strict=True):
        law = tracker.forecast(time=time)
        assert tracker.forecast().logpdf(row) == law.logpdf(row)
        assert tracker.update(row, time).log_density == law.logpdf(row)
        variances[time.hour] = np.trace(law.cov())
    assert variances[10] > 5 * variances[14]


def test_given_is_the_regression_of_the_draws(tracked):
    law, moves = tracked(5).forecast(), {"A3": -0.07, "A0": 0.01}
    rows = law.rvs(200_000, random_state=0)
    design = np.column_stack([np.ones(len(rows)), rows[list(moves)]])
    regression = [1, *moves.values()] @ np.linalg.lstsq(design, rows)[0]
    expected = law.given(moves)
    np.testing.assert_allclose(expected, regression, atol=1e-3)
    assert expected[list(moves)].to_dict() == moves
    assert law.given(pd.Series(moves)).equals(expected)
    assert law.given([0.01, NAN, NAN, -0.07, NAN]).equals(expected)


@pytest.mark.parametrize("d", [1, 5, 23])
def test_the_model_has_the_forecasts_moments(tracked, d):
    model, law = tracked(d).model, tracked(d).forecast()
    np.testing.assert_allclose(model.mean(), law.mean(), rtol=1e-9)
    np.testing.assert_allclose(model.cov(), law.cov(), rtol=1e-9)


def test_labels_come_out_again(tracked):
    law, names = tracked(3).forecast(), ["A0", "A1", "A2"]
    rows = law.rvs(4, random_state=0).set_axis(pd.date_range("2030", periods=4))
    for index in law.mean().index, law.cov().index, law.cov().columns, rows.columns:
        assert index.tolist() == names
    logs = law.logpdf(rows[names[::-1]])
    assert logs.index.equals(rows.index)
    assert logs.tolist() == law.logpdf(rows.to_numpy()).tolist()
    assert law.logpdf(rows.iloc[2, ::-1]) == law.logpdf(rows.iloc[2].to_dict()) == logs.iloc[2]
    assert law.logpdf({"A1": 0.01}) == law.logpdf([NAN, 0.01, NAN])
    assert law.logpdf([NAN] * 3) == 0


def test_without_labels_it_gives_arrays(draw):
    tracker = rg.Tracker(adaptive=True)
    tracker.update_many(draw(100, 3))
    law = tracker.forecast()
    for result in law.mean(), law.cov(), law.rvs(2), law.given([0.01, NAN, NAN]):
        assert type(result) is np.ndarray
    assert law.logpdf(law.rvs(2)).shape == (2,)
    assert law.rvs(0).shape == (0, 3)


def said_by(law):
    rows = law.rvs(3, random_state=0)
    return [np.asarray(each).tolist() for each in (law.mean(), law.cov(), rows, law.logpdf(rows))]


def test_nothing_changes_a_forecast(tracked, draw):
    tracker = copy.deepcopy(tracked(5))
    expected, law = said_by(tracker.forecast()), tracker.forecast()
    tracker.update_many(draw(50, 5))
    mean, cov = law.mean(), law.cov()
    mean[:], cov[:] = 0.0, 0.0
    with pytest.raises(AttributeError, match="immutable"):
        law.labels = None
    assert said_by(law) == expected


def test_a_forecast_does_not_change_its_tracker(tracked):
    expected = said_by(tracked(5).forecast())
    tracked(5).forecast(20).rvs(2)
    assert said_by(tracked(5).forecast()) == expected


@pytest.mark.parametrize("twin", [copy.deepcopy, lambda law: pickle.loads(pickle.dumps(law))])
def test_a_copy_says_the_same(tracked, twin):
    assert said_by(twin(tracked(5).forecast())) == said_by(tracked(5).forecast())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda tracker: rg.Tracker().forecast(), "adaptive=True"),
        (lambda tracker: rg.Tracker(adaptive=True).forecast(), "warm-up"),
        (lambda tracker: tracker.forecast(0), "horizon"),
        (lambda tracker: tracker.forecast(2.5), "horizon"),
        (lambda tracker: tracker.forecast(2).logpdf([0, 0, 0]), "no density"),
        (lambda tracker: tracker.forecast().logpdf([0, 0]), "3"),
        (lambda tracker: tracker.forecast().logpdf([0, 0, np.inf]), "inf"),
        (lambda tracker: tracker.forecast().logpdf({"A0": 0, "SPY": 0}), "SPY"),
        (lambda tracker: tracker.forecast().given({"SPY": -0.07}), "SPY"),
        (lambda tracker: tracker.forecast().given({"A0": NAN}), "No move"),
        (lambda tracker: tracker.forecast().given({"A0": np.inf}), "inf"),
        (lambda tracker: tracker.forecast().rvs(-1), "n=-1"),
    ],
)
def test_bad_input_gets_a_clear_error(tracked, call, message):
    with pytest.raises(rg.InputError, match=message):
        call(tracked(3))


def test_a_row_may_keep_the_empty_column_of_an_asset_that_has_left(draw, frame):
    returns = frame(draw(400, 4))
    returns.iloc[300:, 2] = np.nan
    (tracker := rg.Tracker(adaptive=True)).update_many(returns[:-1])
    law, row = tracker.forecast(), returns.iloc[-1]
    assert law.logpdf(row) == pytest.approx(tracker.score(row).log_density)
    with pytest.raises(rg.InputError, match="no asset A2"):
        law.logpdf(row.fillna(0.01))
