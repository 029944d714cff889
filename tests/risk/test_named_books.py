"""VaR and ES columns, and the tests of them."""

import numpy as np
import pandas as pd
import pytest

import regauge as rg


def path_of(returns, weights, **settings):
    return rg.Tracker(portfolios={"p": weights}, **settings).update_many(returns)


def test_the_return_is_that_of_the_weights_and_a_fall_raises_the_var():
    rng, rows, variance = np.random.default_rng(0), np.empty((1500, 2)), 1e-4
    for row in rows:  # GARCH
        row[:] = np.sqrt(variance) * (rng.normal() + 0.1 * rng.normal(size=2))
        variance = 3e-6 + 0.1 * row[0] ** 2 + 0.87 * variance
    calm = path_of(rows, [0.7, 0.3])
    assert calm.return_p.to_numpy() == pytest.approx(rows @ [0.7, 0.3])
    rows[-2] = -0.1
    assert path_of(rows, [0.7, 0.3]).var_p.iloc[-1] > 1.2 * calm.var_p.iloc[-1]


def test_coverage_units_and_no_look_ahead(draw):
    rows = draw(12_000, 3)
    path = path_of(rows, "equal")
    assert 0.007 < rg.var_tests(path.return_p, path.var_p, path.es_p)["rate"] < 0.013
    assert path_of(100 * rows, "equal").var_p[63:].to_numpy() == pytest.approx(
        100 * path.var_p[63:], rel=1e-4
    )
    rows[500] = -0.1
    changed = path_of(rows[:502], "equal")
    np.testing.assert_array_equal(changed.var_p[:501], path.var_p[:501])
    assert changed.var_p[501] > path.var_p[501]


def test_how_returns_are_combined(frame):
    returns = frame(
        np.array([[0.1, -0.2, 0.3], [0.1, np.nan, 0.3], [0, 0, 0], [np.nan, np.nan, 1]])
    )
    held = {"A0": 2, "A1": 1}
    np.testing.assert_allclose(
        path_of(returns, "equal").return_p, [0.2 / 3, 0.4 / 3, np.nan, 1 / 3]
    )
    np.testing.assert_allclose(path_of(returns, held).return_p, [0, 0.2, np.nan, np.nan])
    simple = path_of(returns, pd.Series(held), return_type="log").return_p.iloc[0]
    assert simple == pytest.approx(2 * np.expm1(0.1) + np.expm1(-0.2))


def test_a_bad_tick_is_a_breach_but_does_not_raise_the_var(draw):
    rows = draw(400, 10)
    clean = path_of(rows, "equal")
    rows[350:352, 2] = -4.6, 4.6
    path = path_of(rows, "equal")
    assert path.return_p[350] < -path.var_p[350]
    assert path.var_p[352] == pytest.approx(clean.var_p[352], rel=0.1)


@pytest.mark.parametrize(
    ("weights", "words"),
    [
        ({"B": 1}, "holds B"),
        ([1, 2], "2 weight"),
        ([1, np.nan, 1], "nan"),
        ("all", "equal"),
    ],
)
def test_bad_weights(draw, frame, weights, words):
    with pytest.raises(rg.InputError, match=words):
        path_of(frame(draw(10, 3)), weights)


def test_a_row_in_percent_does_not_raise_the_var(draw):
    rows = draw(400, 10)
    rows[350] *= 100
    path = path_of(rows, {0: 1, 1: -1})
    assert path.status[350] == "suspect"
    assert path.var_p[351] == pytest.approx(path.var_p[350], rel=1e-3)


def test_a_crash_in_the_warm_up_is_forgotten():
    rows = np.random.default_rng(0).standard_t(8, (1000, 1)) / 100
    clean = path_of(rows, "equal")
    rows[35] = -0.14
    assert path_of(rows, "equal").es_p[500:].mean() < 1.15 * clean.es_p[500:].mean()


def test_forecasts_are_matched_to_returns_by_date(draw, frame):
    path = path_of(frame(draw(1500, 2)), "equal", var_level=0.1)
    returns, var, es = path.return_p, path.var_p, path.es_p
    expected = rg.var_tests(returns[1:-1], var[1:-1], es[1:-1], 0.1)
    assert rg.var_tests(returns[:-1], var[1:], es[:0:-1], 0.1).equals(expected)
    with pytest.raises(rg.InputError, match="not a number"):
        rg.var_tests(["a"], [1], [1])


def test_a_book_of_a_new_asset_has_a_stand_in_from_its_first_row(draw, frame):
    returns = frame(draw(400, 3))
    returns.iloc[:-40, 0] = np.nan
    path = path_of(returns, {"A0": 1}).iloc[-40:]
    assert (path.var_p > 2 * returns.A0.std()).all()
