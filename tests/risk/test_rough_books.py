"""Books of assets that are new, halted or unknown, that jump, or that keep hours of their own."""

import numpy as np
import pandas as pd
import pytest

import regauge as rg


def var_of(tracker, book):
    return tracker.risk(book).var[0.01]


def test_a_fall_in_a_price_file_costs_what_the_price_fell(tmp_path, returns):
    prices = 40 * np.exp(returns.cumsum())
    prices.iloc[-1, 0] = 0.48 * prices.iloc[-2, 0]
    prices.to_csv(tmp_path / "prices.csv")
    tracker = rg.Tracker(portfolios={"oil": {"A0": 1e6}})
    path = tracker.update_many(rg.read_returns(tmp_path / "prices.csv"))
    assert path.return_oil.iloc[-1] == pytest.approx(-520_000)


@pytest.mark.parametrize("n_rows", [1, 15, 30])
def test_a_listing_has_a_cautious_stand_in(learned, returns, n_rows):
    young = returns.assign(A0=returns.A0[-n_rows:])
    risk = learned(young).risk({"A0": 5e7})
    assert risk.uncovered[["reason", "rows"]].loc["A0"].tolist() == ["new", n_rows]
    assert 1 < risk.var[0.01] / var_of(learned(returns), {"A0": 5e7}) < 2.5


@pytest.mark.parametrize("silence", [np.nan, 0.0])
@pytest.mark.parametrize("n_rows", [6, 40, 200])
def test_the_risk_of_a_halted_asset_does_not_fade(learned, returns, n_rows, silence):
    halted = returns.copy()
    halted.iloc[-n_rows:, 0] = silence
    risk = learned(halted).risk({"A0": 1})
    assert risk.uncovered[["reason", "rows"]].loc["A0"].tolist() == ["halted", n_rows]
    assert 1.5 < risk.var[0.01] / var_of(learned(returns[:-n_rows]), {"A0": 1}) < 5


@pytest.mark.parametrize("n_moves", [5, 25])
def test_a_stock_that_was_soon_suspended_is_not_taken_for_cash(learned, returns, n_moves):
    frozen = returns.assign(cash=0.0)
    frozen.iloc[n_moves:, 0] = 0
    tracker = learned(frozen)
    assert var_of(tracker, {"A0": 1}) > var_of(learned(returns), {"A0": 1})
    assert var_of(tracker, {"cash": 1}) == 0
    assert tracker.risk({"cash": 1}).uncovered.reason.tolist() == ["constant"]


def test_a_shock_to_an_asset_that_has_left_is_refused(learned, returns):
    tracker = learned(returns.assign(A0=returns.A0[:-30]))
    assert tracker.risk({"A0": 10}).stress({"A0": -0.2}).sum() == pytest.approx(-2)
    with pytest.raises(rg.InputError, match="no recent rows of A0"):
        tracker.risk({"A1": 1}).stress({"A0": -0.2})


def test_a_halt_counts_once_over_a_horizon(learned, returns):
    halted = returns.copy()
    halted.iloc[-8:, 0] = np.nan
    near, far = (learned(halted).risk({"A0": 1}, horizon=rows).volatility for rows in (1, 10))
    assert far / near == pytest.approx(np.sqrt((9 + 9) / 9))


@pytest.mark.parametrize("gap", [1, 4])
def test_a_return_that_spans_a_gap_has_the_var_of_all_its_rows(draw, frame, gap):
    returns = frame(draw(9000, 3, kappa_lev=0))
    returns["A0"] = returns.A0.cumsum()[np.arange(9000) % 10 >= gap].diff()
    tracker = rg.Tracker(portfolios={"p": {"A0": 1}}, var_level=0.05)
    path, reopens = tracker.update_many(returns), np.arange(9000) % 10 == gap
    assert 0.025 < (path.return_p < -path.var_p)[reopens].mean() < 0.075


def test_a_halt_is_told_from_a_weekend(draw, learned):
    returns = pd.DataFrame(draw(700, 4), pd.date_range("2020-01-06", periods=700))
    returns.iloc[returns.index.day_of_week >= 5, :3] = np.nan
    returns.iloc[-15:, 0] = np.nan
    assert learned(returns).risk("equal").uncovered.reason.to_dict() == {0: "halted"}


@pytest.mark.parametrize("amount", [1e6, -1e6])
def test_an_unknown_ticker_is_named_and_is_never_a_hedge(tracker, book, amount):
    with pytest.warns(rg.RegaugeWarning, match="ZZZ"):
        risk = tracker.risk(book | {"ZZZ": amount})
    assert risk.uncovered.reason.to_dict() == {"ZZZ": "unknown"}
    assert risk.var[0.01] > 1.1 * var_of(tracker, book)
    assert risk.contributions.loc["ZZZ", "var_0.01"] > 0
    assert risk.stress({"A0": -0.05 * np.sign(amount)}).ZZZ < 0
    assert risk.stress({"A0": 0.05 * np.sign(amount)}).ZZZ == 0


def test_a_real_shock_is_learned_and_a_reversed_tick_is_forgotten(learned, returns):
    before = var_of(learned(returns), {"A0": 1})
    shocked = returns.copy()
    shocked.iloc[-3, 0] = -0.6
    assert var_of(learned(shocked), {"A0": 1}) > 2 * before
    shocked.iloc[-2, 0] = 0.6
    assert var_of(learned(shocked), {"A0": 1}) == pytest.approx(before, rel=0.15)


def test_a_stock_that_often_jumps_has_the_var_of_its_jumps(draw, frame):
    rows = draw(6000, 4)
    rows[np.random.default_rng(0).random(6000) < 0.02, 0] = -0.25
    path = rg.Tracker(portfolios={"p": {"A0": 1}}).update_many(frame(rows))[500:]
    assert path.var_p.median() > 0.2
    assert (path.return_p < -path.var_p).mean() < 0.015


def test_stocks_beside_a_coin_are_covered_on_each_kind_of_day(draw):
    days = pd.date_range("1950", periods=21_000)
    returns = pd.DataFrame(draw(len(days), 5), days).assign(coin=2 * draw(len(days), 1, seed=5))
    weekend = days.day_of_week >= 5
    returns.iloc[weekend, :5] = np.nan
    path = rg.Tracker(portfolios={"p": "equal"}).update_many(returns)
    assert path.return_p[weekend][9:].to_numpy() == pytest.approx(returns.coin[weekend][9:] / 6)
    rates = (path.return_p < -path.var_p)[500:].groupby(weekend[500:]).mean()
    assert rates.between(0.006, 0.015).all()


def test_the_opening_bar_has_a_var_of_its_own(draw):
    days, hours = pd.bdate_range("2010", periods=3000), pd.timedelta_range("10h", "16h", freq="h")
    times = pd.DatetimeIndex(np.add.outer(days.to_numpy(), hours.to_numpy()).ravel())
    opens = times.hour == 10
    returns = pd.DataFrame(draw(len(times), 4) * np.where(opens, 1, 0.25)[:, None], times)
    tracker = rg.Tracker(portfolios={"p": "equal"})
    path = tracker.update_many(returns)
    rates = (path.return_p < -path.var_p)[700:].groupby(opens[700:]).mean()
    assert rates.between(0.005, 0.016).all()
    assert tracker.risk("equal").var[0.01] > 2.5 * path.var_p.iloc[-1]


@pytest.mark.parametrize(("fall", "ago"), [(-0.25, 1), (-0.4, 1), (-0.4, 5), (-0.6, 20)])
def test_after_a_crash_a_stock_that_moves_with_it_is_no_hedge(learned, fall, ago):
    cov = (0.4 + 0.6 * np.eye(3)) * np.outer([0.02, 0.02, 0.01], [0.02, 0.02, 0.01])
    for seed in range(3):
        rows = np.random.default_rng(seed).multivariate_normal(np.zeros(3), cov, 700)
        rows[-ago, 0] = fall
        alone = learned(rows).risk([1, 0, 0])
        assert alone.what_if([0, 0, 1]).es[0.01] > alone.es[0.01]


@pytest.mark.parametrize(("step", "fills"), [(5, True), (21, True), (5, False)])
def test_a_price_that_is_seldom_marked_has_the_risk_of_its_rows(learned, step, fills):
    moves = pd.DataFrame(np.random.default_rng(0).normal(0, 0.01, (1052, 4)))
    marks = moves[0].cumsum()[::step]
    moves[0] = marks.diff().reindex(moves.index, fill_value=0 if fills else np.nan)
    risk = learned(moves).risk([1, 0, 0, 0], horizon=21)
    assert 0.8 < risk.volatility / (0.01 * 21**0.5) < 1.35
    assert 0.8 < risk.var[0.01] / (0.0233 * 21**0.5) < 1.45
    assert risk.uncovered.reason.tolist() == ["stale"] * fills


def test_a_week_has_five_quotes_of_a_stock_beside_a_coin(learned):
    days = pd.date_range("2020", periods=1400)
    returns = pd.DataFrame(np.random.default_rng(0).normal(0, 0.01, (1400, 4)), days)
    returns.iloc[days.day_of_week >= 5, :3] = np.nan
    for book, quotes in ([1, 0, 0, 0], 5), ([0, 0, 0, 1], 7):
        one, week = (learned(returns).risk(book, horizon=rows).volatility for rows in (1, 7))
        assert (week / one) ** 2 == pytest.approx(quotes, rel=0.1)


def test_money_never_meets_percent_as_decimals(returns):
    percent, money = 100 * returns, {"A0": 1e6}
    with pytest.raises(rg.InputError, match="not decimals"):
        rg.Tracker(portfolios={"p": money}).update_many(percent)
    for settings in {}, {"adaptive": True}, {"portfolios": {"p": {"A0": 0.5}}}:
        (tracker := rg.Tracker(**settings)).update_many(percent)
        with pytest.raises(rg.InputError, match="not decimals"):
            tracker.hold("q", money)


def test_no_price_falls_by_more_than_all(tracker, book):
    with pytest.raises(rg.InputError, match="cannot fall"):
        tracker.risk(book).stress({"A0": -5})


@pytest.mark.parametrize("shut", [np.nan, 0.0])
@pytest.mark.parametrize(("step", "a_week", "weeks"), [("h", 168, 16), ("15min", 672, 6)])
def test_stocks_among_a_coins_bars_keep_their_past(learned, shut, step, a_week, weeks):
    times = pd.date_range("2026-01-05", periods=a_week * weeks + a_week // 14, freq=step)
    noise = np.random.default_rng(0).normal(0, 0.004, (len(times), 7))
    returns = pd.DataFrame(noise[:, 1:], times)
    returns.iloc[:, :4] = 0.8 * noise[:, :1] + 0.6 * noise[:, 1:5]
    returns.iloc[(times.day_of_week > 4) | (times.hour < 10) | (times.hour > 16), :4] = shut
    tracker = learned(returns)
    pair, week = tracker.risk({0: 1, 1: -1}), tracker.risk({0: 1}, horizon=a_week)
    assert pair.uncovered.empty
    assert pair.volatility == pytest.approx(0.004 * 0.6 * 2**0.5, rel=0.2)
    assert 0.85 < week.volatility / (0.004 * (35 * a_week / 168) ** 0.5) < 1.45


def test_a_long_run_of_zeros_does_not_raise_a_stale_stand_in(learned):
    rng = np.random.default_rng(0)
    moves = rng.normal(0, 0.01, (900, 4))
    moves[:, 0] = np.diff(0.035 * (moves[:, 0].cumsum() / 0.035).round(), prepend=0)
    moves[-60:, 0] = 0
    assert learned(moves).risk([1, 0, 0, 0]).volatility < 1.3 * moves[-500:, 0].std()


@pytest.mark.parametrize("age", [45, 120, 400])
def test_a_listing_that_tracks_an_older_asset_hedges_it(learned, draw, age):
    rows = draw(900, 8)
    rows[:, 0] = rows[:, 1] + 0.1 * rows[:, 1].std() * np.random.default_rng(0).normal(size=900)
    whole = learned(rows)
    rows[:-age, 0] = np.nan
    for side, least, most in (-1, 0.65, 1.35), (1, 0.95, 1.15):
        book = [1, side, *[0] * 6]
        assert least < var_of(learned(rows), book) / var_of(whole, book) < most


def test_one_crash_does_not_make_twins(learned, draw):
    rows = draw(600, 8)
    rows[-25], rows[:-45, 0] = -0.3, np.nan
    covariance = np.asarray(learned(rows).forecast().cov())
    assert (covariance[0, 1:] ** 2 < 0.9**2 * covariance[0, 0] * covariance.diagonal()[1:]).all()
