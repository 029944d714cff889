"""The forecast of assets that have been halted, or whose market is shut while another trades."""

import numpy as np
import pandas as pd
import pytest

import regauge as rg

CORRELATION = 0.4


def normal_rows(n, d, seed=0):
    rng = np.random.default_rng(seed)
    market, own = rng.normal(size=(n, 1)), rng.normal(size=(n, d))
    return 0.01 * (np.sqrt(CORRELATION) * market + np.sqrt(1 - CORRELATION) * own)


def deviations(forecast):
    return np.sqrt(np.diag(forecast.cov())) / 0.01


def at_the_opening(size):
    """Four stocks that trade for 7 hours, and a coin. Their openings are `size` times as large."""
    times = pd.date_range("2024-01-01", periods=24 * 150 + 14, freq="h")
    rows = pd.DataFrame(normal_rows(len(times), 5), times)
    rows.iloc[times.hour == 14, :4] *= size
    rows.iloc[(times.hour < 14) | (times.hour > 20), :4] = np.nan
    (tracker := rg.Tracker(adaptive=True)).update_many(rows)
    return tracker


@pytest.mark.parametrize("size", [1, 2, 2.5, 3, 18**0.5, 6])
def test_an_opening_and_a_day_have_the_variance_of_the_assets_own_hours(size):
    tracker = at_the_opening(size)
    opening = deviations(tracker.forecast())[:4]
    assert opening == pytest.approx(size, rel=0.3)
    assert [tracker.risk({j: 1}).volatility / 0.01 for j in range(4)] == pytest.approx(
        opening, 0.02
    )
    day = deviations(tracker.forecast(24))
    assert day == pytest.approx(np.sqrt([size**2 + 6] * 4 + [24]), rel=0.25)


def test_a_week_of_stocks_beside_a_coin_has_five_days_in_common_with_it():
    rows = normal_rows(1403, 4)
    rows[np.arange(len(rows)) % 7 > 4, :3] = np.nan
    (tracker := rg.Tracker(adaptive=True)).update_many(rows)
    day, week = tracker.forecast().cov(), tracker.forecast(7).cov()
    assert (week / day)[[0, 0, 0, 3], [0, 1, 3, 3]] == pytest.approx([5, 5, 5, 7], rel=0.12)
    # It is Wednesday night, so four rows hold only two quotes.
    assert (tracker.forecast(4).cov() / day)[0, 0] == pytest.approx(2, rel=0.12)


@pytest.fixture(scope="module")
def halted():
    rows = normal_rows(600, 2)
    rows[-8:, 0] = np.nan
    (tracker := rg.Tracker(adaptive=True)).update_many(rows)
    return tracker


def test_the_return_after_a_halt_has_the_variance_of_all_its_rows_and_the_beta_of_one(halted):
    law, ordinary = halted.forecast(), halted.model.cov()
    assert law.cov() / ordinary == pytest.approx(np.array([[9, 1], [1, 1]]), rel=0.1)
    assert np.cov(law.rvs(100_000, 0).T) == pytest.approx(law.cov(), rel=0.06)
    assert law.logpdf([np.nan, 0.01]) == pytest.approx(halted.score([np.nan, 0.01]).log_density)


def test_the_density_after_a_halt_integrates_to_one_and_has_that_covariance(halted):
    law, grid = halted.forecast(), np.linspace(-0.15, 0.15, 241)
    rows = np.stack(np.meshgrid(3 * grid, grid), axis=-1).reshape(-1, 2)
    chances = law.pdf(rows) * 3 * (grid[1] - grid[0]) ** 2
    assert chances.sum() == pytest.approx(1, abs=1e-3)
    assert np.cov(rows.T, aweights=chances) == pytest.approx(law.cov(), rel=0.02)


def test_a_new_kind_of_row_raises_alarms_at_about_the_level_from_the_start():
    rates = []
    for seed in range(8):
        rows, is_weekend = normal_rows(2000, 6, seed), np.arange(2000) % 7 > 4
        rows *= np.sqrt(4 / np.random.default_rng(seed + 8).chisquare(6, (2000, 1)))
        rows[is_weekend, 1:] = np.nan
        p_values = rg.Tracker(adaptive=True).update_many(rows).p_value
        rates.append((p_values[is_weekend].dropna() < 0.01).mean())
    assert 0.006 < np.mean(rates) < 0.015
