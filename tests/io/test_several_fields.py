"""Assets whose fields come beside them, below each other, or on a sheet each."""

import io

import numpy as np
import pandas as pd
import pytest

STEPS = np.random.default_rng(0).normal(0, 0.01, (30, 2))
DAYS = pd.bdate_range("2024-01-02", periods=30, name="Date", unit="us")
PRICES = pd.DataFrame([50, 200] * np.exp(STEPS.cumsum(axis=0)), DAYS, ["AAPL", "MSFT"]).round(2)
VOLUMES = (1e6 * np.exp(50 * STEPS)).round() + 0 * PRICES


def check(reading, expected=PRICES):
    pd.testing.assert_frame_equal(reading.prices, expected, check_freq=False, check_names=False)


def bars(close):
    return pd.DataFrame({"Open": close + 0.1, "Close": close, "Volume": 1000})


def workbook(sheets):
    with pd.ExcelWriter(file := io.BytesIO()) as book:
        for name, frame in sheets.items():
            frame.to_excel(book, sheet_name=name)
    return file.getvalue()


def stacked(**fields):
    frame = pd.concat(fields, axis=1, names=["field", "ticker"])
    return frame.stack(["ticker", "field"]).rename("value").reset_index()


@pytest.mark.parametrize("suffix", [" Volume", "_volume"])
@pytest.mark.parametrize("traded", [["AAPL", "MSFT"], ["MSFT"]])
def test_volumes_beside_bare_tickers_are_left_out(load, suffix, traded):
    text = PRICES.join(VOLUMES[traded].add_suffix(suffix)).sort_index(axis=1).to_csv()
    check(reading := load(text))
    assert f"MSFT{suffix}" in reading.notices[0]
    assert load(text, layout="wide", kind="prices").prices.shape[1] == 2 + len(traded)


def test_the_settlement_goes_before_the_last_trade(load):
    text = pd.DataFrame({"Last": PRICES.AAPL + 0.25, "Settle": PRICES.AAPL, "Volume": 9}).to_csv()
    check(load(text, "AAPL.csv"), PRICES[["AAPL"]])


@pytest.mark.parametrize("header", ["ticker,field", "name,variable"])
def test_a_row_for_each_field(load, header):
    table = stacked(PX_OPEN=PRICES + 1, PX_LAST=PRICES, PX_VOLUME=VOLUMES)
    text = table.to_csv(index=False).replace("ticker,field", header)
    check(load(text))
    check(load(text, field="PX_OPEN"), PRICES + 1)
    check(load(text, columns=["MSFT"]), PRICES[["MSFT"]])


def test_stacked_fields_of_one_asset_are_no_assets(load):
    table = stacked(open=PRICES + 1, close=PRICES).query("ticker == 'AAPL'").drop(columns="ticker")
    check(load(table.to_csv(index=False), "AAPL.csv"), PRICES[["AAPL"]])


def test_a_stacked_factor_undoes_a_split(load):
    shares = PRICES * 0 + 1
    shares.iloc[:20, 0] = 2
    check(load(stacked(close=PRICES * shares, CFACPR=shares).to_csv(index=False)))


def test_stacked_fields_without_a_close_ask_for_one(load, refusal):
    text = stacked(bid=PRICES, ask=PRICES + 1).to_csv(index=False)
    assert "several fields in 'field'" in refusal(text)
    check(load(text, field="bid"))


@pytest.mark.parametrize("shape", [bars, pd.Series.to_frame])
def test_a_sheet_for_each_asset(load, shape):
    listed = PRICES.assign(MSFT=PRICES.MSFT[10:])
    book = workbook({name: shape(listed[name].dropna()) for name in listed})
    check(load(book, "b.xlsx"), listed)
    check(load(book, "b.xlsx", columns=["MSFT"]), listed[["MSFT"]])
    assert load(book, "b.xlsx", sheet="AAPL").prices.shape == (30, 1)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (bars(PRICES.AAPL[:15]), bars(PRICES.AAPL[15:])),
        (bars(PRICES.AAPL), bars(PRICES.AAPL[::5])),
        (PRICES, VOLUMES),
    ],
)
def test_other_sheets_are_left_out_with_a_notice(load, first, second):
    reading = load(workbook({"one": first, "two": second}), "AAPL.xlsx")
    check(reading, first if first is PRICES else first[["Close"]].set_axis(["AAPL"], axis=1))
    assert "left out 'two'" in reading.notices[0]


def test_a_web_page_called_xls_is_not_blamed_on_damage(refusal):
    assert "holds HTML" in refusal(PRICES.to_html(), "prices.xls")
