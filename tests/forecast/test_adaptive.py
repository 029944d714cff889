"""adaptive=True: the clocks beside eta, on rough rows."""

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


def test_clocks_forecast_wandering_volatility_better_and_cost_little_without_it(clustered, draw):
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
def test_eta_and_its_columns_are_those_of_the_plain_tracker(ragged, family, policy):
    ours, plain = (rg.Tracker(adaptive=a, family=family, policy=policy) for a in (True, False))
    path, forecast = ours.update_many(ragged), ["log_density", "p_value", "cause"]
    expected = plain.update_many(ragged)
    pd.testing.assert_frame_equal(
        path.drop(columns=forecast), expected.drop(columns=forecast), check_exact=True
    )
    pd.testing.assert_frame_equal(ours.eta.xx_over_y, plain.eta.xx_over_y, check_exact=True)
    assert (expected.cause == "").all()
    for name in "mean_y", "cv2", "kappa":
        assert getattr(ours.model, name) == pytest.approx(path[name].iloc[-1], rel=1e-8)


def test_the_forecast_follows_the_assets_as_they_come_and_go(ragged):
    tracker = rg.Tracker(adaptive=True, stale_runs="keep")
    tracker.update_many(ragged.iloc[:190])
    for _, row in ragged.iloc[190:].iterrows():
        expected = tracker.forecast().logpdf(row[list(tracker.assets)])
        assert tracker.update(row).log_density == pytest.approx(expected, abs=1e-12)
    assert tracker.forecast().labels == tuple(ragged.columns.drop("A1"))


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


def one_factor(n, d, seed=0):
    """Each asset has a volatility of 1%, and a correlation of 0.36 with any other."""
    rng = np.random.default_rng(seed)
    return 0.01 * np.sqrt(0.6) * (0.6 * rng.standard_t(5, (n, 1)) + 0.8 * rng.standard_t(5, (n, d)))


def volatilities(tracker):
    """Over the truth of `one_factor`: the equal-weight book's, and the mean asset's."""
    cov = np.asarray(tracker.forecast().cov()) / 1e-4
    return np.sqrt([cov.mean() / (0.36 + 0.64 / len(cov)), cov.diagonal().mean()])


def mean_volatilities(rows, start, **settings):
    tracker, found = rg.Tracker(adaptive=True, **settings), []
    tracker.update_many(rows[:start])
    for some in np.array_split(rows[start:], 20):
        found.append(volatilities(tracker))
        tracker.update_many(some)
    return np.mean(found, axis=0)


def test_cash_keeps_its_mean_and_its_tiny_volatility():
    rows = one_factor(800, 4)
    rows[:, 0] = 2e-4 + 1e-4 * rows[:, 0]
    (tracker := rg.Tracker(adaptive=True, portfolios={"cash": [1, 0, 0, 0]})).update_many(rows)
    law = tracker.forecast()
    assert law.mean()[0] == pytest.approx(2e-4, rel=2e-3)
    assert np.sqrt(law.cov()[0, 0]) == pytest.approx(1e-6, rel=0.25)
    assert 1.5e-6 < tracker.score(rows[0]).var_cash + 2e-4 < 4e-6


def test_a_crowd_of_listings_starts_correlated_with_the_market():
    rows = one_factor(560, 80)
    rows[:400, 10:] = np.nan
    assert mean_volatilities(rows, 460) == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize("share", [0.2, 0.7])
def test_gaps_shrink_no_variance(share, hide):
    rows = hide(one_factor(1500, 10), share)
    assert mean_volatilities(rows, 500) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize(("d", "n_coarse"), [(1, 1), (8, 1), (8, 8)])
def test_coarse_ticks_keep_their_volatility_and_raise_few_alarms(d, n_coarse):
    rows = one_factor(3000, d)
    rows[:, :n_coarse] = 0.026 * np.round(rows[:, :n_coarse] / 0.026)
    assert (rows[:, 0] == 0).mean() > 0.8
    tracker, found, alarms = rg.Tracker(adaptive=True), [], []
    for some in np.array_split(rows, 30):
        alarms.append((tracker.update_many(some).p_value < 0.01).mean())
        found.append(np.sqrt(tracker.forecast().cov()[0, 0]))
    assert np.mean(found[5:]) == pytest.approx(rows[:, 0].std(), rel=0.25)
    assert np.mean(alarms[5:]) < 0.02


@pytest.mark.parametrize("halt", [np.nan, 0.0])
@pytest.mark.parametrize("length", [10, 25, 200])
def test_a_collapse_after_a_halt_is_an_alarm_that_names_the_asset(halt, length, frame):
    rows = one_factor(400 + length + 1, 6)
    rows[400:, 2], rows[-1, 2] = halt, np.log(0.2)
    last = rg.Tracker(adaptive=True).update_many(frame(rows)).iloc[-1]
    assert last.p_value < 0.01
    assert last.cause == "assets: A2"


@pytest.mark.parametrize("size", [5.0, 1e10])
def test_a_bad_tick_is_named_and_leaves_no_trace(size, frame):
    rows = one_factor(520, 6)
    clean = rg.Tracker(adaptive=True)
    clean.update_many(rows)
    rows[500, 3], rows[501, 3] = size, -size
    path = (tracker := rg.Tracker(adaptive=True)).update_many(frame(rows))
    assert path.cause.iloc[500:502].tolist() == ["assets: A3"] * 2
    assert np.isfinite(path.log_density.iloc[63:]).all()
    assert volatilities(tracker) == pytest.approx(volatilities(clean), rel=0.1)


def first_volatilities(rows, start):
    """Those of the first asset and of the last, before each row from `start` on."""
    (tracker := rg.Tracker(adaptive=True)).update_many(rows[:start])
    found = []
    for row in rows[start:]:
        found.append(np.sqrt(tracker.forecast().cov().diagonal()[[0, -1]]))
        tracker.update(row)
    return np.transpose(found)


@pytest.mark.parametrize("d", [1, 3, 15])
@pytest.mark.parametrize("leap", [5, 30])
def test_when_a_peg_ends_the_volatility_follows_within_days(d, leap):
    ratios, others = [], []
    for seed in range(5):
        rows = one_factor(630, d, seed)
        rows[:600, 0] /= leap
        rows[600, 0] = -0.15
        first, last = first_volatilities(rows, 601) / 0.01
        ratios.append([np.median(first[2:7]), np.median(first[7:])])
        others.append(np.median(last))
    assert np.abs(np.log(np.median(ratios, axis=0))).max() < np.log(1.6)
    assert d == 1 or np.median(others) < 1.3


@pytest.mark.parametrize(
    ("moves", "at_most"),
    [([0.08], 1.35), ([0.5], 1.25), ([0.5, -0.5], 1.1), ([9, -0.9], 1.1), ([1, 0, 0, -1], 1.1)],
)
def test_a_lone_jump_or_one_that_is_undone_is_soon_forgotten(moves, at_most):
    ratios = []
    for seed in range(5):
        rows = one_factor(610, 10, seed)
        clean = first_volatilities(rows, 604)[0]
        rows[600 : 600 + len(moves), 0] = moves
        ratios.append(np.max(first_volatilities(rows, 604)[0] / clean))
    assert np.median(ratios) < at_most


def test_duplicates_that_leap_together_stay_duplicates():
    rows = one_factor(610, 8)
    rows[601:, 0], rows[600, 0] = 10 * rows[601:, 0], 0.5
    rows[:, -1] = rows[:, 0]
    first, last = first_volatilities(rows, 605)
    assert first.min() > 0.04
    assert last == pytest.approx(first, rel=0.02)


@pytest.mark.parametrize(
    ("d", "copies", "noise"), [(20, 1, 0), (20, 3, 0), (20, 1, 1e-4), (60, 1, 0)]
)
def test_a_duplicate_does_not_change_an_assets_volatility(d, copies, noise):
    rng = np.random.default_rng(d)
    rows = 0.01 * (0.55 * rng.normal(size=(1500, 1)) + 0.84 * rng.normal(size=(1500, d)))
    rows = np.hstack([rows, rows[:, :1] + noise * rng.normal(size=(1500, copies))])
    tracker, found = rg.Tracker(adaptive=True), []
    for some in np.array_split(rows, 15):
        tracker.update_many(some)
        found.append(np.sqrt(tracker.forecast().cov()[0, 0]) / 0.01)
    assert np.mean(found[4:]) == pytest.approx(1, abs=0.06)
    assert max(found[4:]) < 1.25


def test_moves_that_break_a_relation_move_only_the_assets_that_are_part_of_it():
    rows = one_factor(800, 4)
    gap = 1e-4 * one_factor(800, 1, seed=1)[:, 0] / 0.01
    rows = np.column_stack([rows, rows[:, 0], rows[:, 1] + gap, gap])
    (tracker := rg.Tracker(adaptive=True)).update_many(rows)
    law = tracker.forecast()
    assert law.given({0: -0.05, 4: -0.04})[2:4] == pytest.approx(
        law.given({0: -0.045})[2:4], abs=1e-3
    )
    apart = law.given({1: -0.05, 5: -0.04})
    assert apart[2:4] == pytest.approx(law.given({1: -0.045})[2:4], abs=1e-3)
    assert apart[6] == pytest.approx(0.01, rel=0.3)


@pytest.mark.parametrize("copies", [[0, 0], [0, 1, 0], [0, 1, 2, 3, 0, 1, 2, 3]])
def test_duplicates_keep_their_volatility(copies):
    rows = one_factor(6000, 4)[:, copies]
    rows[:, -1] *= -3
    tracker, found = rg.Tracker(adaptive=True), []
    for some in np.array_split(rows, 20):
        assert np.isfinite(tracker.update_many(some).log_density.iloc[63:]).all()
        found.append(np.sqrt(tracker.forecast().cov().diagonal()) / rows.std(axis=0))
    assert np.median(found, axis=0) == pytest.approx(1, abs=0.2)
    assert np.max(found) < 2


def test_a_lasting_calm_becomes_the_level_to_which_a_horizon_returns():
    rows = one_factor(5000, 8)
    rows[:2000] *= 5
    (tracker := rg.Tracker(adaptive=True)).update_many(rows)
    assert np.sqrt(tracker.forecast(250).cov().diagonal().mean() / 250) == pytest.approx(
        0.01, rel=0.3
    )


def test_a_tracker_with_portfolios_has_the_forecast_and_its_own_columns(ragged):
    trackers = [
        rg.Tracker(**each) for each in ({"portfolios": {"all": "equal"}}, {}, {"adaptive": True})
    ]
    ours, plain, _ = (tracker.update_many(ragged) for tracker in trackers)
    pd.testing.assert_frame_equal(ours[plain.columns], plain, check_exact=True)
    pd.testing.assert_frame_equal(trackers[0].forecast().cov(), trackers[2].forecast().cov())
    assert trackers[0].forecast().rvs(2, np.random.RandomState(0)).shape == (2, 7)


def test_a_set_half_life_is_the_memory_of_the_slow_part():
    rows = one_factor(1100, 2)
    rows[800:, 1] *= -1

    def correlation(half_life):
        (tracker := rg.Tracker(adaptive=True, half_life=half_life)).update_many(rows[:, ::-1])
        slow = tracker.forecast(1000).cov()
        return slow[0, 1] / np.sqrt(slow[0, 0] * slow[1, 1])

    assert correlation(30) < correlation(np.inf) - 0.1


def test_it_starts_from_a_fit():
    fit = rg.fit_batch(one_factor(2000, 8))
    tracker = rg.Tracker.from_model(fit.model, fit.eta, adaptive=True)
    np.testing.assert_allclose(tracker.forecast().cov(), fit.model.cov(), rtol=0.2)


@pytest.fixture(scope="module")
def bars():
    """Half-hour bars in New York, across both changes of the clock, with their true scale."""
    days, hours = pd.bdate_range("2024-01-02", periods=250), np.arange(13) / 2 + 10
    times = np.add.outer(days.to_numpy(), pd.to_timedelta(hours, "h").to_numpy()).ravel()
    scale = np.tile([6, 1.8, 1.3, 1, 0.8, 0.7, 0.6, 0.7, 0.8, 0.9, 1, 1.2, 1.6], len(days))
    index = pd.DatetimeIndex(times).tz_localize("America/New_York")
    return pd.DataFrame(one_factor(len(index), 5) * scale[:, None] / 5, index), scale


class TestIntraday:
    def test_each_time_of_day_gets_its_scale(self, bars):
        rows, scale = bars
        path = rg.Tracker(adaptive=True, portfolios={"all": "equal"}).update_many(rows)
        path, scale = path.iloc[260:], scale[260:]
        opening = scale == 6
        assert (path.p_value < 0.01)[opening].sum() < 0.25 * (path.p_value < 0.01).sum()
        assert (path.return_all < -path.var_all)[opening].mean() < 0.03
        by_time = (path.var_all / scale).groupby(path.index.time).median()
        assert by_time.max() < 1.4 * by_time.min()

    def test_the_next_row_needs_no_time(self, bars):
        rows, _ = bars
        (tracker := rg.Tracker(adaptive=True)).update_many(rows.iloc[:1300])
        opening, second = (tracker.forecast(time=time) for time in rows.index[1299:1301][::-1])
        np.testing.assert_array_equal(tracker.forecast().cov(), opening.cov())
        assert opening.cov().iloc[0, 0] > 5 * second.cov().iloc[0, 0]
        day = tracker.forecast(13).cov().iloc[0, 0] / opening.cov().iloc[0, 0]
        assert day == pytest.approx(50.6 / 36, rel=0.3)

    def test_rows_one_by_one_and_a_monitor_agree(self, bars, tmp_path):
        rows = bars[0].iloc[:200]
        expected = rg.Tracker(adaptive=True).update_many(rows).log_density
        tracker = rg.Tracker(adaptive=True)
        np.testing.assert_array_equal(
            [tracker.update(row).log_density for _, row in rows.iterrows()], expected
        )
        with rg.Monitor(tmp_path / "s", adaptive=True, kind="returns") as monitor:
            records = [monitor.update(row.to_numpy(), time) for time, row in rows.iterrows()]
            resumed = rg.Tracker.load(tmp_path / "s")
        np.testing.assert_array_equal([each["log_density"] for each in records], expected)
        np.testing.assert_array_equal(resumed.forecast().cov(), tracker.forecast().cov())

    def test_a_horizon_of_minutes_reaches_the_opening_on_time_however_large_that_is(self):
        days, minutes = (
            pd.bdate_range("2024-01-02", periods=40),
            pd.to_timedelta(range(600, 660), "min"),
        )
        times = pd.DatetimeIndex(np.add.outer(days.to_numpy(), minutes.to_numpy()).ravel())
        rows = pd.DataFrame(one_factor(len(times), 3) / 50, times)
        rows.iloc[::60] *= 40
        (tracker := rg.Tracker(adaptive=True)).update_many(rows.iloc[:-28])
        for horizon, truth in (1, 1), (28, 28), (29, 1628):
            variance = np.diag(tracker.forecast(horizon).cov()).mean() * 50**2 / 1e-4
            assert np.sqrt(variance / truth) == pytest.approx(1, abs=0.3)

    def test_a_half_day_is_not_expected_again(self):
        days, hours = pd.bdate_range("2024-01-02", periods=150), pd.to_timedelta(range(9, 17), "h")
        times = pd.DatetimeIndex(np.add.outer(days.to_numpy(), hours.to_numpy()).ravel())
        rows = pd.DataFrame(one_factor(len(times), 3), times)
        rows.iloc[::8] *= 6
        (tracker := rg.Tracker(adaptive=True)).update_many(rows.drop(times[-12:-8])[:-7])
        variance = np.diag(tracker.forecast(7).cov()).mean() / 1e-4
        assert np.sqrt(variance / 7) == pytest.approx(1, abs=0.3)

    def test_a_market_that_never_closes_follows_the_clock_of_its_zone(self):
        times = pd.date_range("2024-01-01", "2024-04-10", freq="h", tz="America/New_York")
        rows = pd.DataFrame(
            one_factor(len(times), 3) * np.where(times.hour == 9, 4, 1)[:, None], times
        )
        path = rg.Tracker(adaptive=True).update_many(rows).loc["2024-03-11":]
        assert (path.p_value[path.index.hour == 9] < 0.01).sum() <= 2

    def test_daily_rows_do_not_depend_on_their_dates(self, frame):
        rows = one_factor(300, 3)
        dated, plain = (rg.Tracker(adaptive=True).update_many(x) for x in (frame(rows), rows))
        np.testing.assert_array_equal(dated.log_density, plain.log_density)
