"""Assets that change for good: a takeover bid, a peg, a duplicate that goes its own way."""

import numpy as np
import pandas as pd
import pytest

import regauge as rg

AT, SEEDS = 600, range(5)


def one_factor(n, d, seed=0):
    """Each asset has a volatility of 1, and a correlation of 0.36 with any other."""
    rng = np.random.default_rng(seed)
    return np.sqrt(0.75) * (0.6 * rng.standard_t(8, (n, 1)) + 0.8 * rng.standard_t(8, (n, d)))


def covariances(rows, lags):
    """The forecasts so many rows after AT, in the units of `one_factor`."""
    tracker, found = rg.Tracker(adaptive=True), []
    for some in np.split(0.01 * rows, np.add(AT, lags))[:-1]:
        tracker.update_many(some)
        found.append(1e4 * tracker.forecast().cov())
    return np.array(found)


def volatilities(covariances):
    return np.sqrt(np.diagonal(covariances, axis1=-2, axis2=-1))


def assert_within(factor, ratios):
    """The median over seeds."""
    assert np.exp(np.abs(np.log(np.median(ratios, axis=0))).max()) < factor


@pytest.mark.parametrize("d", [1, 3, 20])
@pytest.mark.parametrize(("fall", "lags"), [(3, [60, 200]), (10, [25, 50, 100]), (1e4, [40, 100])])
def test_a_volatility_that_falls_is_followed_within_weeks(d, fall, lags):
    ratios = []
    for seed in SEEDS:
        rows, truth = one_factor(AT + lags[-1], d, seed), np.r_[1 / fall, np.ones(d - 1)]
        rows[AT:] *= truth
        ratios.append(volatilities(covariances(rows, lags))[:, :3] / truth[:3])
    assert_within(1.25, ratios)


def test_after_a_takeover_bid_the_target_no_longer_follows_the_market():
    rows = one_factor(AT + 101, 10)
    rows[AT - 1, 0], rows[AT:, 0] = 25, 0.1 * one_factor(101, 1, seed=1)[:, 0]
    (tracker := rg.Tracker(adaptive=True)).update_many(0.01 * rows[:-1])
    cov = tracker.forecast().cov()
    assert np.sqrt(cov[0, 0]) == pytest.approx(0.001, rel=0.25)
    assert abs(cov[0, 1:].mean()) < 0.2 * np.sqrt(cov[0, 0] * cov[1, 1])  # it was 0.36
    rows[-1, 0] = -1.2  # an ordinary day before the bid
    step = tracker.update(0.01 * rows[-1])
    assert step.p_value < 0.01
    assert step.cause.startswith("assets: 0")


@pytest.mark.parametrize("trouble", ["gaps", "bad ticks", "coarse ticks", "a listing", "a mean"])
def test_a_fall_is_followed_in_rough_data(trouble, hide):
    ratios = []
    for seed in SEEDS:
        rows = one_factor(AT + 60, 8, seed)
        rows[AT:, 0] /= 10
        match trouble:
            case "gaps":
                rows = hide(rows, 0.2)
            case "bad ticks":
                rows[AT + 25 : AT + 27, 0], rows[AT + 30, 3] = (460, -460), 200
            case "coarse ticks":
                rows[AT:, 0] = np.round(rows[AT:, 0], 1)
            case "a listing":
                rows[: AT - 40, 0] = np.nan
            case "a mean":
                rows[AT:, 0] += 0.1
        ratios.append(volatilities(covariances(rows, [60]))[0, :2] / [0.1, 1])
    assert_within(1.25, ratios)


@pytest.mark.parametrize("follower", ["duplicate", "index"])
def test_what_follows_a_fallen_asset_goes_on_following_it(follower):
    rows, weights = one_factor(AT + 60, 4), np.array([1, 0, 0, 0.0])
    rows[AT:, 0] /= 10
    if follower == "index":
        weights[:] = 0.25
    (cov,) = covariances(np.column_stack([rows, rows @ weights]), [60])
    spread = np.r_[weights, -1]
    assert np.sqrt(cov[0, 0]) == pytest.approx(0.1, rel=0.3)
    assert np.sqrt(spread @ cov @ spread) < 0.05 * np.sqrt(cov[-1, -1])


@pytest.mark.parametrize(("fall", "length"), [(4, 200), (10, 30), (1000, 200)])
def test_a_lull_that_ends_is_soon_forgotten(fall, length):
    ratios = []
    for seed in SEEDS:
        rows = one_factor(AT + 100, 6, seed)
        rows[AT - length : AT, 0] /= fall
        ratios.append(volatilities(covariances(rows, [30, 100]))[:, :2])
    assert_within(1.25, ratios)


@pytest.mark.parametrize("d", [1, 8])
@pytest.mark.parametrize(("leap", "jump"), [(5, 15), (20, 5), (20, 15), (50, 15)])
def test_the_day_after_a_peg_breaks_the_forecast_is_of_the_right_size(d, leap, jump):
    ratios = []
    for seed in SEEDS:
        rows = one_factor(AT + 1, d, seed)
        rows[:AT, 0] /= leap
        rows[AT, 0] = -jump
        ratios.append(volatilities(covariances(rows, [1]))[0, 0])
    assert 0.5 < np.median(ratios) < 2.5  # the jump alone tells no more


@pytest.mark.parametrize("d", [3, 8, 30])
@pytest.mark.parametrize("relation", ["duplicate", "near duplicate", "index"])
def test_after_a_relation_ends_the_forecast_is_as_if_it_had_never_held(d, relation):
    lags, ratios = [20, 40, 80, 160], []
    for seed in range(15 if d == 3 else 5):  # few assets leave the noise in each larger
        rows, spread = one_factor(AT + 160, d, seed), np.zeros(d)
        never = covariances(rows, lags)
        spread[1:] = -1 / (d - 1) if relation == "index" else -np.eye(d - 1)[0]
        rows[:AT, 0] = -rows[:AT] @ spread + 0.05 * rows[:AT, 0] * (relation == "near duplicate")
        spread[0], found = 1, covariances(rows, lags)
        books = np.vstack([np.eye(d)[[0, 1, 2]], spread])
        ratios.append(volatilities(books @ found @ books.T) / volatilities(books @ never @ books.T))
    assert_within(1.15, np.array(ratios)[..., 2])  # the others
    assert_within(1.3, ratios)


def test_several_duplicates_part_at_once():
    ratios = []
    for seed in SEEDS:
        rows = one_factor(AT + 50, 8, seed)
        rows[:AT, :4] = rows[:AT, 4:]
        spreads = np.hstack([np.eye(4), -np.eye(4)])
        ratios.append(volatilities(spreads @ covariances(rows, [50]) @ spreads.T) / np.sqrt(1.28))
    assert_within(1.25, ratios)


def test_duplicates_that_differ_for_a_day_stay_duplicates():
    rows = one_factor(AT + 40, 6)
    rows[:, 0] = rows[:, 1]
    rows[AT : AT + 2, 0] += 0.5, -0.5
    (cov,) = covariances(rows, [40])
    assert np.sqrt(cov[0, 0] + cov[1, 1] - 2 * cov[0, 1]) < 0.01


@pytest.mark.parametrize("d", [3, 30])
@pytest.mark.parametrize("width", [0.5, 0.02])
def test_a_close_pair_that_is_added_has_the_spread_of_one_that_was_there(d, width):
    ratios, spread = [], np.r_[1, np.zeros(d - 1), -1]
    for seed in SEEDS:
        rows = one_factor(AT + 100, d + 1, seed)
        rows[:, -1] = rows[:, 0] + width * one_factor(AT + 100, 1, seed + 9)[:, 0]
        rows, found = pd.DataFrame(0.01 * rows).add_prefix("A"), []
        for known in rows.iloc[:AT, :-1], rows.iloc[:AT]:
            (tracker := rg.Tracker(adaptive=True)).update_many(known)
            tracker.add_assets(rows.iloc[:AT])
            found.append(spread @ tracker.forecast().cov() @ spread)
            tracker.update_many(rows.iloc[AT:])
            found.append(spread @ tracker.forecast().cov() @ spread)
        ratios.append(np.sqrt(np.divide(found[:2], found[2:])))
    assert_within(1.15, ratios)


def test_changes_are_followed_alike_row_by_row_and_across_a_save(tmp_path, hide):
    rows = one_factor(260, 5)
    rows[:200, 0], rows[200:, 2] = rows[:200, 1], rows[200:, 2] / 10
    rows = 0.01 * hide(rows, 0.05)
    expected = rg.Tracker(adaptive=True).update_many(rows).log_density[195:]
    (tracker := rg.Tracker(adaptive=True)).update_many(rows[:195])
    found = []
    for row in rows[195:]:
        tracker.save(tmp_path / "state")
        found.append((tracker := rg.Tracker.load(tmp_path / "state")).update(row).log_density)
    np.testing.assert_array_equal(found, expected)
    assert np.sqrt(tracker.forecast().cov()[2, 2]) < 0.002


@pytest.mark.parametrize("size", [6, 10, 15])
def test_a_small_bad_tick_that_is_undone_leaves_little_trace_in_thin_tails(size):
    ratios = []
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        rows = 0.6 * rng.normal(size=(AT + 2, 1)) + 0.8 * rng.normal(size=(AT + 2, 6))
        rows[AT:, 0] += size, -size
        ratios.append(volatilities(covariances(rows, [2]))[0, 0])
    assert_within(1.3, ratios)
