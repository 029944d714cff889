"""Shrinkage leaves a book's volatility in `model.cov()` as the rows show it."""

import numpy as np
import pandas as pd
import pytest

import regauge as rg


def rows_of(n, d, sector=0.0, own_clock=False):
    """A market with uneven betas, four sectors of this variance, and one Y."""
    rng = np.random.default_rng(0)
    market = rng.normal(size=(n, 1)) * (np.sqrt(rng.wald(1, 1, (n, 1))) if own_clock else 1)
    rows = 0.55 * market * rng.uniform(0.5, 1.5, d) + 0.8 * rng.normal(size=(n, d))
    rows += np.sqrt(sector) * rng.normal(size=(n, 4))[:, np.arange(d) % 4]
    return 0.01 * np.sqrt(rng.wald(1, 1 / 0.6, (n, 1))) * rows


def forecast_over_realised(rows, books, seen=None):
    """In volatility, against an EWMA of the book's own returns, which shares the sample's luck."""
    tracker, forecasts, stops = rg.Tracker(), [], np.arange(len(rows) // 3, len(rows), 50)
    for block in np.split(rows if seen is None else seen, stops)[:-1]:
        tracker.update_many(block)
        forecasts.append(((books @ tracker.model.cov()) * books).sum(axis=1))
    realised = pd.DataFrame((rows @ books.T) ** 2).ewm(halflife=tracker.half_life).mean()
    return np.sqrt(np.mean(forecasts, axis=0) / realised.iloc[stops - 1].mean().to_numpy())


@pytest.mark.parametrize("sector", [0, 0.15])
@pytest.mark.parametrize("d", [12, 80, 240])
def test_the_market_a_sector_and_long_short_books(d, sector):
    spreads = np.random.default_rng(1).permuted(np.resize([1.0, -1.0], (20, d)), axis=1)
    books = np.vstack([np.ones(d), np.resize([1, -1, 0, 0], d), spreads])
    market, of_sectors, *others = forecast_over_realised(rows_of(4000, d, sector), books)
    assert [market, np.mean(others)] == pytest.approx([1, 1], abs=0.05)
    assert of_sectors == pytest.approx(1, abs=0.07)


def test_a_market_with_tails_of_its_own():
    ratio = forecast_over_realised(rows_of(3000, 150, own_clock=True), np.ones((1, 150)))
    assert ratio == pytest.approx(1, abs=0.07)


@pytest.mark.parametrize("quoted", [1, 40])
def test_gaps_do_not_feed_the_factors_back(quoted):
    """On three rows of four, only so many assets trade."""
    rows = rows_of(4000, 60, 0.15)
    seen = rows.copy()
    seen[np.arange(4000) % 4 > 0, quoted:] = np.nan
    books = np.array([np.ones(60), np.arange(60) >= 40])
    assert forecast_over_realised(rows, books, seen) == pytest.approx([1, 1], abs=0.15)
