"""A book's figures and their parts, against draws, finite differences and their own rules."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.stats import lognorm

import regauge as rg


def figures(risk):
    by_level = {f"var_{level:g}": value for level, value in risk.var.items()}
    by_level |= {f"es_{level:g}": value for level, value in risk.es.items()}
    return pd.Series(by_level | {"volatility": risk.volatility})


@pytest.mark.parametrize("horizon", [1, 10])
@pytest.mark.parametrize("return_type", ["log", "simple", "difference"])
@pytest.mark.parametrize("d", [2, 25])
def test_shares_are_finite_differences_and_sum_to_the_figure(
    draw, frame, learned, d, return_type, horizon
):
    returns = frame(draw(600, d, seed=d))
    returns.iloc[:-12, 0] = returns.iloc[-2:, 1] = np.nan
    tracker = learned(returns, return_type=return_type)
    held = pd.Series(np.random.default_rng(d).normal(0.5, 1, d), returns.columns)
    risk = tracker.risk(held, horizon=horizon)
    shares, total = risk.contributions, figures(risk)
    assert shares[total.index].sum().to_numpy() == pytest.approx(total, rel=1e-12)
    for asset, amount in held.iloc[:5].items():
        up, down = (figures(risk.what_if({asset: step * amount})) for step in (1e-5, -1e-5))
        error = (up - down) / 2e-5 - shares.loc[asset, total.index]
        assert (error.abs() < 1e-4 * total).all()


@pytest.mark.parametrize(("horizon", "error"), [(1, 0.03), (10, 0.05)])
@pytest.mark.parametrize("d", [1, 6, 30])
def test_the_forecast_alone_agrees_with_its_draws(draw, learned, d, horizon, error):
    tracker = learned(draw(800, d), return_type="log")
    held = np.random.default_rng(1).normal(0.4, 1, d)
    risk = tracker.risk(held, horizon=horizon, own_past=False)
    losses = -np.expm1(np.asarray(tracker.forecast(horizon).rvs(60_000, 0))) * held
    total = losses.sum(axis=1)
    assert risk.volatility == pytest.approx(total.std(), rel=error)
    for level in risk.levels:
        var = np.quantile(total, 1 - level)
        assert risk.var[level] == pytest.approx(var, rel=error)
        assert risk.es[level] == pytest.approx(total[total > var].mean(), rel=error)
    shares = risk.contributions["es_0.025"].to_numpy()
    assert shares == pytest.approx(losses[total > var].mean(axis=0), abs=error * risk.es[0.025])


@pytest.mark.parametrize("d", [3, 40])
def test_unseen_books_are_breached_as_often_as_the_truth_allows(market, learned, d):
    truth, rng, chances = market(d), np.random.default_rng(0), []
    future = truth.rvs(50_000, 99)
    for seed in range(8):
        tracker = learned(truth.rvs(700, seed))
        for held in np.ones(d), rng.normal(size=d), np.eye(d)[0]:
            chances.append(np.mean(future @ held < -tracker.risk(held).var[0.01]))
    assert 0.005 < np.mean(chances) < 0.015


def test_figures_scale_with_the_book_and_grow_with_the_tail_and_the_horizon(tracker, book):
    risk = tracker.risk(book, levels=(0.001, 0.005, 0.01, 0.025, 0.05, 0.25))
    assert (np.diff(list(risk.var.values())) < 0).all()
    assert all(risk.es[level] > risk.var[level] for level in risk.levels)
    small = tracker.risk(pd.Series(book) / 1e9, risk.levels)
    assert 1e9 * figures(small).to_numpy() == pytest.approx(figures(risk), rel=1e-7)
    by_horizon = [tracker.risk(book, horizon=rows).var[0.01] for rows in (1, 2, 5, 20)]
    assert (np.diff(by_horizon) > 0).all()


@pytest.mark.parametrize("horizon", [1, 250])
@pytest.mark.parametrize("silent", [slice(0), slice(-8, None), slice(-10)])
def test_a_long_position_cannot_lose_more_than_itself(draw, learned, silent, horizon):
    rows = 20 * draw(300, 2)
    rows[silent, 0] = np.nan
    risk = learned(rows, return_type="log").risk([1, 0], 0.001, horizon)
    assert 0.6 < risk.var[0.001] <= risk.es[0.001] <= 1 + 1e-12


@pytest.mark.parametrize("horizon", [10, 63])
def test_a_volatile_short_leg_costs_what_its_draws_do(draw, learned, horizon):
    tracker, held = learned(draw(800, 3) * [1, 3, 1], return_type="log"), [1, -0.3, 0]
    losses = -np.expm1(tracker.forecast(horizon).rvs(40_000, 0)) @ held
    risk = tracker.risk(held, horizon=horizon, own_past=False)
    assert risk.var[0.025] == pytest.approx(np.quantile(losses, 0.975), rel=0.08)


def test_volatility_over_a_year_is_in_money(learned):
    rows = np.random.default_rng(0).normal(0, 0.04, (1500, 2))
    tracker = learned(rows - rows.mean(axis=0), return_type="log")
    law = tracker.forecast(250)
    expected = lognorm(law.cov()[0, 0] ** 0.5, scale=np.exp(law.mean()[0])).std()
    assert tracker.risk([1, 0], horizon=250).volatility == pytest.approx(expected)


def test_simple_returns_compound_to_what_their_logs_do(draw, learned):
    logs = 1.5 * draw(1500, 3)
    logs -= logs.mean(axis=0)
    both = learned(logs, return_type="log"), learned(np.expm1(logs))
    for held in [1, 0, 0], [-1, 0, 0]:
        of_logs, of_simple = (each.risk(held, horizon=10).var[0.025] for each in both)
        assert of_simple == pytest.approx(of_logs, rel=0.05)


def test_a_flat_book_has_no_risk(tracker):
    risk = tracker.risk({"A0": 1}).what_if({"A0": -1})
    assert not figures(risk).any()
    assert not risk.contributions.to_numpy().any()


def test_each_form_of_a_book_gives_the_same_figures(tracker):
    equal = figures(tracker.risk("equal")).to_numpy()
    for same in np.full(6, 1 / 6), pd.Series(1 / 6, tracker.assets[::-1]):
        assert figures(tracker.risk(same)).to_numpy() == pytest.approx(equal)


def test_a_trade_gives_the_risk_of_the_sum(tracker, book):
    after = tracker.risk(book).what_if({"A0": -4e6, "A5": 1e6})
    assert figures(after).equals(figures(tracker.risk(book | {"A0": 0, "A5": 1e6})))


@pytest.mark.parametrize("horizon", [1, 5])
def test_a_risk_is_the_same_each_time_and_stays_as_it_is(learned, returns, book, horizon):
    tracker = learned(returns[:-1])
    risk, again = (tracker.risk(book, horizon=horizon) for _ in range(2))
    expected = again.contributions
    step = tracker.update(returns.iloc[-1])
    assert step == learned(returns[:-1]).update(returns.iloc[-1])
    assert risk.contributions.equals(expected)
    assert pickle.loads(pickle.dumps(risk)).contributions.equals(expected)
    with pytest.raises(AttributeError, match="immutable"):
        risk.volatility = 0


def test_stress_is_the_forecast_given_the_moves(tracker, book):
    profits = tracker.risk(book).stress({"A0": -0.07})
    moves = tracker.forecast().given({"A0": np.log(0.93)})
    assert profits["A0"] == pytest.approx(-0.07 * 4e6)
    assert profits.to_numpy() == pytest.approx((np.expm1(moves) * pd.Series(book)).dropna())


def test_five_years_of_months_have_a_var(market, learned):
    truth, chances = market(5), []
    future = truth.rvs(50_000, 99).mean(axis=1)
    for seed in range(20):
        risk = learned(truth.rvs(60, seed)).risk("equal")
        assert risk.n_rows == 60
        chances.append(np.mean(future < -risk.var[0.01]))
    assert 0.005 < np.mean(chances) < 0.025


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda tracker: tracker.risk("equal", 0.99), "0.01"),
        (lambda tracker: tracker.risk("equal", horizon=0), "horizon"),
        (lambda tracker: tracker.risk("equal", 1e-5, horizon=10), "0.0001 or more"),
        (lambda tracker: tracker.risk([1, 2]), "2 weight"),
        (lambda tracker: tracker.risk(np.ma.masked_equal(np.arange(6.0), 2)), "None"),
        (lambda tracker: tracker.risk({"A0": np.inf}), "inf"),
        (lambda tracker: tracker.risk({"a0": 1}), "A0"),
        (lambda tracker: tracker.risk("equal").stress({"A0": -7}), "decimals"),
        (lambda tracker: tracker.risk("equal").stress({"B": -0.1}), "no asset B"),
        (lambda _: rg.Tracker(adaptive=True).risk("equal"), "at least 10 rows"),
        (lambda _: rg.Tracker().risk("equal"), "adaptive=True"),
    ],
)
def test_a_question_that_has_no_answer_is_refused(tracker, call, words):
    with pytest.raises(rg.InputError, match=words):
        call(tracker)


def test_percentages_are_not_taken_for_decimals(learned, returns, book):
    with pytest.raises(rg.InputError, match='return_type="percent"'):
        learned(100 * returns).risk(book)
    percent, decimal = learned(100 * returns, return_type="percent"), learned(returns)
    for horizon in 1, 10:
        expected = figures(decimal.risk(book, horizon=horizon))
        assert figures(percent.risk(book, horizon=horizon)).to_numpy() == pytest.approx(
            expected, rel=1e-3
        )
