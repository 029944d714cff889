"""Dates are found and read, however a vendor spells them and wherever it puts them."""

import numpy as np
import pandas as pd
import pytest

from regauge.io import read

ROWS = 30
PRICES = (100 + np.random.default_rng(0).normal(0, 1, ROWS).cumsum()).round(2)
DAYS = pd.bdate_range("2010-12-10", periods=ROWS)
HOURS = pd.date_range("2024-03-13", periods=ROWS, freq="h")
MONTHS = pd.date_range("1990-01", periods=ROWS, freq="MS")
WEEKS = pd.date_range("2020-12-07", periods=ROWS, freq="W-MON")

FILES = {
    "taiwan": (DAYS, "日期,收盤價", lambda t, p: f"{t.year - 1911}/{t:%m/%d},{p}"),
    "taiwan by code": (HOURS[0] + (DAYS - DAYS[0]), "Date,2330", lambda t, p: f"113/{t:%m/%d},{p}"),
    "thailand": (DAYS, "Date,Close", lambda t, p: f"{t:%d/%m}/{t.year + 543},{p}"),
    "shiller": (MONTHS, "Date,P", lambda t, p: f"{float(f'{t:%Y.%m}')},{p}"),
    "twelfths": (MONTHS, "time,x", lambda t, p: f"{t.year + (t.month - 1) / 12:.3f},{p}"),
    "chinese months": (MONTHS, "月份,收盘", lambda t, p: f"{t.year}年{t.month}月,{p}"),
    "iso weeks": (WEEKS, "week,A", lambda t, p: f"{t:%G-W%V},{p}"),
    "pandas weeks": (WEEKS, ",A", lambda t, p: f"{t.to_period('W')},{p}"),
    "sas": (HOURS, "date,A", lambda t, p: f"{t:%d%b%Y:%H:%M:%S},{p}".upper()),
    "kdb": (HOURS, "date,A", lambda t, p: f"{t:%Y.%m.%dD%H:%M:%S}.000000000,{p}"),
    "javascript": (DAYS, "date,A", lambda t, p: f"{t:%a %b %d %Y} 00:00:00 GMT+0100 (CET),{p}"),
    "unix date": (DAYS, "date,A", lambda t, p: f"{t:%a %b} {t.day:2} 00:00:00 CET {t.year},{p}"),
    "ctime": (HOURS, "date,A", lambda t, p: f"{t.ctime()},{p}"),
    "compact time": (HOURS, "", lambda t, p: f"{t:%Y%m%d %H%M%S};{p}"),
    "days in the middle": (DAYS, "<TICKER>,<DTYYYYMMDD>,<CLOSE>", lambda t, p: f"A,{t:%Y%m%d},{p}"),
    "days in floats": (DAYS, "", lambda t, p: f"{int(f'{t:%Y%m%d}'):.18e} {p:.18e}"),
    "unix time last": (DAYS, "ticker,close,window_start", lambda t, p: f"A,{p},{t.value}"),
    "unix time after a count": (DAYS, ",c,t", lambda t, p: f"{DAYS.get_loc(t)},{p},{t.value}"),
    "unnamed days, time": (HOURS, "DTYMD,TIME,CLOSE", lambda t, p: f"{t:%Y%m%d,%H%M%S},{p}"),
    "days, hhmm": (HOURS, "Date,Time,Close", lambda t, p: f"{t:%Y%m%d},{t.hour * 100},{p}"),
    "days, written time": (HOURS, "Date,Time,Close", lambda t, p: f"{t:%Y%m%d,%H:%M},{p}"),
    "written, hhmmss": (HOURS, "Date,Time,Close", lambda t, p: f"{t:%d/%m/%Y,%H%M%S},{p}"),
    "written, hour": (HOURS, "Date,Hour,Close", lambda t, p: f"{t:%Y-%m-%d},{t.hour},{p}"),
}


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(("times", "header", "line"), FILES.values(), ids=FILES)
def test_each_price_gets_its_time(load, times, header, line, step):
    lines = list(map(line, times, PRICES, strict=True))[::step]
    prices = load("\n".join([header, *lines]).lstrip()).prices
    assert prices.index.tolist() == times.tolist()
    assert prices.to_numpy().T.tolist() == [PRICES.tolist()]


@pytest.mark.parametrize("size", [2.01e7, 1.5e9, 1.5e12])
def test_a_volume_of_the_size_of_a_date_is_none(load, size):
    volumes = (size * np.random.default_rng(1).lognormal(0, 0.01, ROWS)).round(-2).astype(int)
    text = pd.DataFrame({"Close": PRICES, "Volume": volumes}).to_csv(index=False)
    assert load(text).prices.index.tolist() == list(range(ROWS))


def test_a_ticker_called_time_is_an_asset(load):
    frame = pd.DataFrame({"TIME": PRICES.astype(int), "A": PRICES[::-1]}, DAYS.rename("Date"))
    assert list(load(frame.to_csv()).prices) == ["TIME", "A"]


@pytest.mark.parametrize(("times", "freq"), [(MONTHS, "M"), (WEEKS, "W"), (DAYS, "D")])
def test_periods_in_parquet(tmp_path, times, freq):
    pd.DataFrame({"A": PRICES}, times.to_period(freq)).to_parquet(tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet").prices.index.tolist() == times.tolist()
