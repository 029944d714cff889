"""Frames get the checks that files get."""

import io
import pickle
from datetime import timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import regauge as rg
from regauge.price_like import check_are_returns
from regauge.rows import as_table

DAYS = pd.bdate_range("2021-11-01", periods=120)
INDEXES = {
    "timestamps": DAYS,
    "zoned": DAYS.tz_localize("Asia/Tokyo"),
    "dates": pd.Index(DAYS.date),
    "datetimes": pd.Index(DAYS.to_pydatetime(), dtype=object),
    "periods": DAYS.to_period("D"),
    "arrow_timestamps": DAYS.astype(pd.ArrowDtype(pa.timestamp("us"))),
    "arrow_dates": pd.Index(DAYS.date, dtype=pd.ArrowDtype(pa.date32())),
    "categories": pd.CategoricalIndex(DAYS),
    "iso": DAYS.strftime("%Y-%m-%d"),
    "month_first": DAYS.strftime("%m/%d/%Y"),
    "day_first": DAYS.strftime("%d.%m.%y"),
    "words": DAYS.strftime("%b %d, %Y"),
    "digits": DAYS.strftime("%Y%m%d"),
    "integers": DAYS.strftime("%Y%m%d").astype(int),
    "unix": pd.Index(DAYS.as_unit("s").asi8),
    "levels": pd.MultiIndex.from_product([["book"], DAYS]),
}
CALLS = {
    "update_many": lambda table, **given: rg.Tracker(**given).update_many(table),
    "update": lambda table, **given: [*map(rg.Tracker(**given).update, table.to_dict("records"))],
    "replay": rg.replay,
    "compare": rg.compare,
    "fit_batch": rg.fit_batch,
    "skew_test": rg.skew_test,
    "backtest": rg.backtest,
    "study": rg.study,
}


@pytest.fixture
def returns():
    rows = np.random.default_rng(0).standard_t(4, (120, 3)) / 100
    return pd.DataFrame(rows, DAYS, ["A", "B", "C"])


@pytest.mark.parametrize("index", INDEXES.values(), ids=INDEXES)
def test_every_sort_of_date_is_checked(returns, index):
    table, tracker = returns.set_axis(index), rg.Tracker()
    with pytest.raises(rg.InputError, match="oldest to newest"):
        tracker.update_many(table[::-1])
    for call in tracker.update_many, rg.fit_batch:
        with pytest.raises(rg.InputError, match="occurs twice"):
            call(table.iloc[[*range(50), *range(49, 120)]])
    first = tracker.update_many(table.iloc[:80])
    with pytest.raises(rg.InputError, match="not after"):
        tracker.update_many(table.iloc[79:])
    path = pd.concat([first, tracker.update_many(table.iloc[80:])])
    assert path.set_axis(DAYS).equals(rg.Tracker().update_many(returns))


@pytest.mark.parametrize(
    "index",
    [range(119, -1, -1), [7] * 120, [f"run {n % 50}" for n in range(120)], np.arange(120)[::-1]],
)
def test_labels_that_are_no_dates_have_no_order(returns, index):
    assert len(rg.Tracker().update_many(returns.set_axis(index))) == 120


@pytest.mark.parametrize("assets", [["A", "B", "C"], [10001, 10002, 10003]])
def test_a_stacked_frame_is_not_one_history(returns, assets):
    stacked = returns.set_axis(pd.Index(assets, name="permno"), axis=1).stack()
    for level, long in (1, stacked), (0, stacked.swaplevel().sort_index()):
        with pytest.raises(rg.InputError, match=rf"unstack\({level}\)"):
            rg.Tracker().update_many(long.to_frame())
        assert len(rg.Tracker().update_many(long.unstack(level))) == 120


def test_days_that_another_level_divides_must_not_fall(returns):
    table = returns.set_axis(pd.MultiIndex.from_product([DAYS[:40], ["10:00", "12:00", "14:00"]]))
    assert len(rg.Tracker().update_many(table)) == 120
    with pytest.raises(rg.InputError, match="oldest to newest"):
        rg.Tracker().update_many(table[::-1])


def test_dates_whose_spelling_is_open_must_rise_in_some_reading(returns):
    table = returns[:3].set_axis(["12/01/2023", "01/02/2024", "01/03/2024"])
    rg.Tracker().update_many(table)
    with pytest.raises(rg.InputError, match="oldest to newest"):
        rg.Tracker().update_many(table.iloc[[0, 2, 1]])


@pytest.mark.parametrize("sort", ["timestamps", "zoned", "dates", "periods", "iso", "words"])
def test_a_row_is_not_learned_twice_across_calls_and_saves(returns, sort, tmp_path):
    table, tracker = returns.set_axis(INDEXES[sort]), rg.Tracker()
    tracker.update_many(table.iloc[:100])
    tracker.update({"A": 0.01, "new": 0.0})
    tracker.save(tmp_path / "state")
    for each in tracker, rg.Tracker.load(tmp_path / "state"), pickle.loads(pickle.dumps(tracker)):
        each.score(table.iloc[99], time=table.index[99])
        with pytest.raises(rg.InputError, match="not after"):
            each.update(table.iloc[99], time=table.index[99])
        each.update(table.iloc[100], time=table.index[100])
        with pytest.raises(rg.InputError, match="not after"):
            each.update_many(table.iloc[100:])
        assert each.n_rows == 102


def test_the_hour_that_repeats_in_autumn_is_in_order(returns):
    hours = pd.date_range("2024-11-03 04:00", periods=5, freq="h", tz="UTC")
    tracker = rg.Tracker()
    for hour in hours.tz_convert("America/New_York").to_pydatetime():
        tracker.update([0.01, 0.02], time=hour)
    with pytest.raises(rg.InputError, match="not after"):
        tracker.update([0.01, 0.02], time=hours[-1] - timedelta(minutes=1))


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_prices_and_gross_returns_are_refused(returns, call):
    with pytest.raises(rg.InputError, match="Subtract 1"):
        call(1 + returns)
    with pytest.raises(rg.InputError, match="A, B, C look like prices"):
        call(np.exp(returns.cumsum()) * [0.9, 30, 4000])


@pytest.mark.parametrize("name", ["update", "replay", "fit_batch", "backtest"])
def test_there_is_a_way_through(returns, name):
    CALLS[name](1 + returns, price_like="keep")


def test_a_price_beside_returns_is_named(returns):
    with pytest.raises(rg.InputError, match="of close look like prices"):
        rg.fit_batch(returns.assign(close=50 * np.exp(returns.A.cumsum())))


def test_what_may_be_cash_gets_only_a_warning(returns):
    with pytest.warns(rg.RegaugeWarning, match="look like prices"):
        rg.Tracker().update_many(2e-4 * np.exp(returns.cumsum()))


def is_refused(rows):
    try:
        check_are_returns(as_table(rows), "refuse")
    except rg.InputError:
        return True
    return False


@pytest.mark.parametrize("width", [1, 3, 40])
@pytest.mark.parametrize("length", [10, 25, 63, 1000])
def test_returns_of_any_mean_pass_and_their_prices_do_not(width, length):
    rng, caught = np.random.default_rng([width, length]), []
    for _ in range(10):
        noise = rng.standard_t(4, (length, width))
        cash = 2e-4 + 1e-6 * noise
        rate = 0.3 * np.exp(noise[:, :1].cumsum(axis=0) / 100)
        for rows in noise / 100, noise, cash, 5 + noise, 70 + noise, np.hstack([4 * noise, rate]):
            assert not is_refused(rows)
        prices = 40 * np.exp(noise.cumsum(axis=0) / 100)
        prices[length // 2] *= 100
        gross = 1 + noise / 100
        gross[length // 2, 0] = 0.2 if length > 60 else 1
        caught += [is_refused(prices), is_refused(gross)]
    assert length < 60 or np.mean(caught) >= 0.9


@pytest.mark.parametrize("width", [1, 3, 40])
@pytest.mark.parametrize("length", [63, 1000])
def test_levels_about_zero_are_refused_and_smoothed_returns_are_not(width, length):
    rng, caught = np.random.default_rng([width, length]), []
    for _ in range(10):
        noise = rng.standard_t(4, (length, width))
        smoothed = pd.DataFrame(noise).ewm(alpha=0.5).mean()
        stale = np.repeat(-np.abs(noise[::21]), 21, axis=0)
        assert not is_refused(smoothed)
        assert not is_refused(stale)
        yields = noise.cumsum(axis=0) / 20
        caught += [is_refused(yields - np.median(yields, axis=0)), is_refused(yields - 30)]
    assert np.mean(caught) >= 0.7 if length < 100 else all(caught)


@pytest.mark.parametrize("end", [slice(None, 80), slice(-80, None)])
def test_a_history_that_is_joined_to_another_kind_is_refused(end):
    rows = np.random.default_rng(0).standard_t(4, (1000, 5)) / 100
    for other in 1 + rows, 40 * np.exp(rows.cumsum(axis=0)):
        joined = rows.copy()
        joined[end] = other[end]
        assert is_refused(joined)


def test_a_state_needs_a_path():
    for call in rg.Tracker().save, rg.Tracker.load:
        with pytest.raises(rg.InputError, match=r"path .* not a BytesIO"):
            call(io.BytesIO())


def test_a_series_is_dated_by_its_name(draw, frame):
    returns, tracker = frame(draw(100, 3)), rg.Tracker()
    tracker.update_many(returns[:90])
    tracker.update(returns.iloc[90])
    for at in 50, 90:
        with pytest.raises(rg.InputError, match="no row is learned twice"):
            tracker.update(returns.iloc[at])
    assert tracker.n_rows == 91


@pytest.mark.parametrize("par", [1, 100])
@pytest.mark.parametrize("columns", [[0], [0, 1, 2, 3]])
def test_gross_returns_in_any_column_and_unit(draw, par, columns):
    rows = par * draw(200, 4)
    rows[:, columns] += par
    with pytest.raises(rg.InputError, match=f"like gross returns.*Subtract {par}"):
        rg.Tracker().update_many(rows)
