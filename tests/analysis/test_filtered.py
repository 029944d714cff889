"""Filtered historical simulation, against a literal one in pandas."""

import numpy as np
import pandas as pd
import pytest

from regauge.analysis.filtered import filtered_history


def literal(rows, held, level):
    """The VaR, ES and rank of volatility for the last row."""
    held = np.where(np.isnan(rows[-1]), 0, held)
    past = (pd.DataFrame(rows[-601:-1]) * held).loc[:, held != 0].sum(axis=1, min_count=1)
    volatility = np.sqrt((past**2).ewm(alpha=0.06, min_periods=10).mean())
    z, now = (past / volatility.shift())[-500:].dropna(), volatility.iloc[-1]
    quantile = z.quantile(level)
    rank = (volatility.shift()[z.index] < now).mean()
    return -now * quantile, -now * z[z <= quantile].mean(), rank


@pytest.mark.parametrize("t", [120, 127, 128, 400, 640, 899])
def test_a_book_that_changes_on_every_row_of_a_ragged_panel(draw, hide, t):
    rows, rng = hide(draw(900, 5), 0.1), np.random.default_rng(1)
    rows[:200, 0] = np.nan
    positions = rng.normal(0, 1e6, rows.shape)
    positions[640] = 1e6, 0, 0, 0, 0
    rows[640, 0] = 0.01
    found = filtered_history(rows, positions, (0.01, 0.05))
    for at, level in enumerate((0.01, 0.05)):
        assert (found.var[t, at], found.es[t, at], found.stress[t]) == pytest.approx(
            literal(rows[: t + 1], positions[t], level)
        )


def test_no_forecast_knows_its_own_row(draw):
    rows = draw(400, 3)
    before = filtered_history(rows, [1, 2, 3])
    rows[300:] *= 5
    after = filtered_history(rows, [1, 2, 3])
    np.testing.assert_array_equal(before.var[:301], after.var[:301])
    assert before.var[301] != after.var[301]


def test_rows_without_the_books_assets_are_no_part_of_its_history(draw):
    rows = draw(700, 2)
    weekend = np.arange(700) % 7 > 4
    rows[weekend, 0] = np.nan
    found = filtered_history(rows, [1, 0]).var
    np.testing.assert_allclose(found[~weekend], filtered_history(rows[~weekend, :1], [1]).var)
    assert np.isnan(found[weekend]).all()


@pytest.mark.parametrize(("n", "positions"), [(1, [1, 1]), (100, [1, 1]), (300, [0, 0])])
def test_too_little_gives_no_forecast(draw, n, positions):
    assert np.isnan(filtered_history(draw(n, 2), positions).var).all()
