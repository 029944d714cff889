"""Splits and dividends, where the file tells of them and where it does not."""

import numpy as np
import pandas as pd
import pytest

from regauge.io import read_returns

TRUE = np.array([30.0, 30.6, 30.906, 30.4, 30.6, 30.3])
RETURNS = np.diff(np.log(TRUE))


def history(ratio=2.0, **fields):
    """A stock that splits on its third day. Each field is made from its close and last close."""
    shares = np.where(np.arange(6) < 2, 1, ratio)
    close, last = TRUE / shares, np.r_[29.7, TRUE[:-1]] / shares
    columns = {name: make(close, last, shares) for name, make in fields.items()}
    return pd.DataFrame(
        {"close": close} | columns, pd.bdate_range("2021-03-01", periods=6, name="date")
    )


FIELDS = {
    "pre_close": lambda close, last, shares: last,
    "Previous Close Price": lambda close, last, shares: last,
    "前收盘": lambda close, last, shares: last,
    "CFACPR": lambda close, last, shares: shares[-1] / shares,
    "ajexdi": lambda close, last, shares: 3 * shares[-1] / shares,
    "adj_factor": lambda close, last, shares: 7.5 * shares,
    "AdjustmentFactor": lambda close, last, shares: np.r_[1, shares[:-1] / shares[1:]],
    "splitFactor": lambda close, last, shares: np.r_[1, shares[1:] / shares[:-1]],
    "Stock Splits": lambda close, last, shares: np.where(np.arange(6) == 2, shares[-1], 0),
    "pct_chg": lambda close, last, shares: 100 * (close / last - 1),
    "Change %": lambda close, last, shares: [f"{move:.8%}" for move in close / last - 1],
    "Return (%)": lambda close, last, shares: 100 * (close / last - 1),
    "change": lambda close, last, shares: close - last,
}


@pytest.mark.parametrize("name", FIELDS)
@pytest.mark.parametrize("ratio", [2, 1.5, 0.1])
@pytest.mark.parametrize("shape", ["one", "backwards", "long", "two levels", "adjusted already"])
def test_a_split_that_the_file_tells_of(load, name, ratio, shape):
    frame, calm = (history(each, **{name: FIELDS[name]}) for each in (ratio, 1))
    both = {"A": frame, "B": calm}
    text = {
        "one": frame,
        "backwards": frame[::-1],
        "long": pd.concat(both, names=["ticker"]),
        "two levels": pd.concat(both, axis=1),
        "adjusted already": frame.assign(close=TRUE),
    }[shape].to_csv()
    reading = load(text)
    np.testing.assert_allclose(reading.returns.T, [RETURNS] * reading.returns.shape[1], atol=1e-9)
    assert not reading.notices


def test_a_split_is_undone_once_and_the_last_price_stays(load):
    frame = history(**FIELDS)
    reading = load(frame.to_csv())
    np.testing.assert_allclose(reading.prices["data"], TRUE / 2)
    assert "prices adjusted by 'CFACPR' (--field)" in map(str, reading.assumptions)
    assert load(frame.to_csv(), field="close").prices["data"].tolist() == frame["close"].tolist()


@pytest.mark.parametrize("name", ["pre_close", "adj_factor", "CFACPR"])
def test_a_dividend_is_added_back(load, name):
    np.testing.assert_allclose(
        load(history(1.01, **{name: FIELDS[name]}).to_csv()).returns["data"], RETURNS
    )


@pytest.mark.parametrize("name", ["pre_close", "adj_factor"])
@pytest.mark.parametrize("cut", [1, 2, 3])
def test_a_split_in_a_history_of_several_files(save, name, cut):
    frame = history(**{name: FIELDS[name]}).assign(ticker="A")
    files = [save(frame[cut:].to_csv(), "late.csv"), save(frame[:cut].to_csv(), "early.csv")]
    np.testing.assert_allclose(read_returns(files)["A"], RETURNS)


def test_a_previous_close_of_rows_that_are_not_there_changes_nothing(load):
    frame = history(1, pre_close=FIELDS["pre_close"])
    np.testing.assert_array_equal(load(frame[::2].to_csv()).prices["data"], TRUE[::2])
    np.testing.assert_array_equal(load(frame.assign(pre_close=29.7).to_csv()).prices["data"], TRUE)


def test_an_exchange_export_with_a_previous_close(load):
    returns = load(
        """trade_date,open,high,low,close,pre_close,change,pct_chg,vol
20210301,30.0,30.4,29.8,30.0,29.7,0.3,1.0101,5000
20210302,30.0,30.8,29.9,30.6,30.0,0.6,2.0000,5200
20210303,15.3,15.5,15.2,15.453,15.3,0.153,1.0000,9900
20210304,15.4,15.5,15.1,15.2,15.453,-0.253,-1.6372,9700
"""
    ).returns
    assert returns["data"]["2021-03-03"] == pytest.approx(0.00995, abs=1e-5)


@pytest.mark.parametrize(
    ("header", "key"),
    [
        ("PERMNO,date,PRC,CFACPR", "10001,"),
        ("date,PRC,CFACPR", ""),
        ("gvkey,datadate,prccd,ajexdi", "1690,"),
    ],
)
def test_crsp_and_compustat(load, header, key):
    sign = "-" if "PRC" in header else ""
    rows = ["20210301,30,2", f"20210302,{sign}30.6,2", "20210303,15.453,1", "20210304,15.2,1"]
    returns = load("\n".join([header, *(key + row for row in rows)])).returns
    np.testing.assert_allclose(returns.iloc[:, 0], RETURNS[:3])


@pytest.mark.parametrize(
    ("ratio", "words"), [(2, "2-for-1 split"), (3, "3-for-1"), (0.1, "1-for-10")]
)
def test_a_split_that_the_file_does_not_tell_of_is_pointed_out(load, ratio, words):
    [notice] = load(history(ratio).to_csv()).notices
    assert f"on 2021-03-03 looks like a {words}" in notice


@pytest.mark.parametrize(("after", "notices"), [(0.01, 1), (0.12, 0)])
def test_a_fall_by_half_that_leaves_turmoil_behind_is_no_split(load, after, notices):
    moves = np.resize([0.01, -0.01], 100)
    moves[50:56] = [-0.73, after, -after, -after, after, -after]
    prices = pd.DataFrame({"A": 50 * np.exp(moves.cumsum())}, pd.bdate_range("2021", periods=100))
    assert len(load(prices.to_csv()).notices) == notices


def test_a_crash_or_a_bad_tick_is_no_split(load):
    assert not load(history(2.45).to_csv()).notices
    assert not load(history(1).assign(close=TRUE * [1, 1, 0.5, 1, 1, 1]).to_csv()).notices


@pytest.mark.parametrize("name", ["pre_close", "pct_chg", "change"])
@pytest.mark.parametrize("fall", [1.03, 1.37, 0.73])
def test_a_move_on_a_missing_row_is_no_split_or_dividend(load, name, fall):
    close = history(fall)["close"]
    frame = close.to_frame().assign(**{name: FIELDS[name](close, close.shift(), 1)})
    reading = load(frame.drop(frame.index[2]).to_csv())
    np.testing.assert_allclose(reading.prices["data"], close.drop(frame.index[2]))
    assert len(reading.notices) == (fall != 1.03)


def test_a_change_from_the_open_does_not_erase_a_crash(load):
    frame = history(1.37, change=FIELDS["change"])
    reading = load(frame.to_csv())
    np.testing.assert_allclose(reading.prices["data"], frame["close"])
    assert "'change' does not fit the move of 'data' on 2021-03-03" in reading.notices[0]


def test_a_previous_close_of_zero_is_unknown(load):
    frame = history(1, pre_close=FIELDS["pre_close"])
    frame.iloc[3, 1] = 0
    np.testing.assert_allclose(load(frame.to_csv()).prices["data"], TRUE)


@pytest.mark.parametrize("name", ["splitFactor", "Stock Splits", "CFACPR", "pre_close"])
def test_a_split_on_a_day_without_a_price(load, name):
    frame = history(**{name: FIELDS[name]})
    frame.iloc[2, 0] = np.nan
    if name == "pre_close":
        frame.iloc[3, 1] = frame.iloc[2, 1]
    np.testing.assert_allclose(load(frame.to_csv()).prices["data"].dropna(), np.delete(TRUE, 2) / 2)


def test_a_factor_that_moves_every_day_adjusts_nothing(load):
    frame = history(1).assign(volume=100, factor=[0.5, 0.51, 0.49, 0.52, 0.53, 0.51])
    np.testing.assert_allclose(load(frame.to_csv()).prices["data"], TRUE)


def test_a_stock_dividend_on_a_day_that_rose(load, refusal):
    frame = history(1.1, adj_factor=FIELDS["adj_factor"])
    rise = np.where(np.arange(6) < 2, 1, 1.07)
    text = frame.assign(close=frame["close"] * rise).to_csv()
    assert "--factor multiply" in refusal(text)
    returns = load(text, factor="multiply").returns["data"]
    np.testing.assert_allclose(returns, np.diff(np.log(TRUE * rise)))


@pytest.mark.parametrize("ratio", [0.95, 0.98, 1.02, 1.05])
@pytest.mark.parametrize(
    "fields",
    [
        {"CFACPR": "CFACPR"},
        {"ajexdi": "ajexdi"},
        {"trfd": "adj_factor"},
        {"splitFactor": "splitFactor"},
        {"factor": "CFACPR", "pre_close": "pre_close"},
        {"factor": "adj_factor", "pre_close": "pre_close"},
    ],
)
def test_a_small_split_whose_direction_the_file_holds(load, fields, ratio):
    frame = history(ratio, **{name: FIELDS[like] for name, like in fields.items()})
    np.testing.assert_allclose(load(frame.to_csv()).returns["data"], RETURNS)


@pytest.mark.parametrize("ratio", [0.95, 1.05])
@pytest.mark.parametrize(
    ("like", "way"), [("CFACPR", "divide"), ("adj_factor", "multiply"), ("splitFactor", "multiply")]
)
def test_a_small_split_of_unknown_direction_is_asked_about(load, refusal, like, way, ratio):
    frame = history(ratio, adj_factor=FIELDS[like])
    assert f"--factor {way}" in refusal(frame.to_csv())
    np.testing.assert_allclose(load(frame.to_csv(), factor=way).returns["data"], RETURNS)
    done = load(frame.assign(close=TRUE).to_csv(), factor="ignore")
    np.testing.assert_allclose(done.returns["data"], RETURNS)


def test_a_small_split_in_yahoos_closes_is_undone_already(load):
    frame = history(1.02, **{"Stock Splits": FIELDS["Stock Splits"]}).assign(close=TRUE)
    np.testing.assert_allclose(load(frame.to_csv()).returns["data"], RETURNS)


@pytest.mark.parametrize("power", [1, -1])
def test_steps_that_recur_in_one_direction_are_dividends(load, power):
    paid = 1.03 ** (np.arange(40) // 10)
    frame = pd.DataFrame(
        {"close": 30 / paid, "adj_factor": 2 * paid**power}, pd.bdate_range("2021", periods=40)
    )
    np.testing.assert_allclose(load(frame.to_csv()).returns["data"], 0, atol=1e-12)
