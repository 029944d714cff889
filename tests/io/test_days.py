"""Daily values with a time of day in their stamps."""

import numpy as np
import pandas as pd
import pytest

from regauge.io import read

DAYS = pd.bdate_range("2021-03-01", periods=12, name="Date", unit="us")
PRICES = pd.DataFrame({"A": 100.0 + np.arange(12) % 3, "B": 50.5 + np.arange(12) % 4}, DAYS)


def check(reading, expected=PRICES):
    pd.testing.assert_frame_equal(reading.prices, expected, check_freq=False)


@pytest.mark.parametrize("hours", [(0, 5), (6, 21), (16.5, 21), (-5.5, 5), (-1, 0), (16.5, 25)])
@pytest.mark.parametrize("shape", ["wide", "long", "files"])
def test_markets_that_stamp_a_day_at_different_hours(save, hours, shape):
    parts = {
        name: PRICES[name].shift(freq=pd.Timedelta(hours=late))
        for name, late in zip("AB", hours, strict=True)
    }
    frames = {
        "wide": [pd.concat(parts, axis=1, sort=True)],
        "long": [pd.concat(parts, names=["ticker"]).rename("close")],
        "files": parts.values(),
    }[shape]
    reading = read([save(frame.to_csv(), f"{at}.csv") for at, frame in enumerate(frames)])
    check(reading)
    assert "merged" in reading.notices[0]


def test_markets_that_each_stamp_their_own_midnight(load):
    rows = (
        f"{day:%F} 00:00+09:00,{a},\n{day:%F} 00:00-05:00,,{b}\n"
        for day, a, b in PRICES.itertuples()
    )
    check(load("Date,A,B\n" + "".join(rows)))


def test_ticks_that_take_turns_keep_their_rows(load):
    ticks = PRICES.set_axis(pd.date_range("2021-03-01", periods=12, freq="6h"))
    ticks.iloc[::2, 0] = ticks.iloc[1::2, 1] = np.nan
    assert len(load(ticks.to_csv()).prices) == 12


@pytest.mark.parametrize("midnight", ["", " 00:00:00-05:00", " 00:00:00+09:00"])
@pytest.mark.parametrize("live", [" 14:31:07", " 20:31:07-05:00", "T08:10+09:00"])
@pytest.mark.parametrize("repeats", [False, True])
@pytest.mark.parametrize("step", [1, -1])
def test_a_live_quote_is_the_row_of_its_day(load, midnight, live, repeats, step):
    rows = [f"{day:%F}{midnight},{a},{b}" for day, a, b in PRICES.itertuples()]
    rows[-1:] = [f"2021-03-16{midnight},1,2"] * repeats + [
        rows[-1].replace(f"16{midnight}", f"16{live}")
    ]
    reading = load("\n".join(["Date,A,B", *rows[::step]]))
    check(reading)
    assert "live quote" in reading.notices[0]


def test_a_live_quote_after_days_that_are_stamped_at_the_open(load):
    frame = PRICES.shift(freq="870min")
    text = frame.to_csv() + "2021-03-16 19:31:07,103.0,\n"
    frame.iloc[-1, 0] = 103
    check(load(text), frame)


def test_hours_that_start_at_midnight_are_no_live_quote(load):
    hours = PRICES.set_axis(pd.date_range("2021-03-01 14:00", periods=12, freq="h"))
    assert len(load(hours.to_csv()).prices) == 12


def test_midnights_that_cross_the_date_line_of_utc_in_summer(load):
    prices = PRICES.set_axis(pd.bdate_range("2021-03-22", periods=12, name="Date", unit="us"))
    parts = {
        name: prices[name].tz_localize(zone).tz_convert("UTC")
        for name, zone in {"A": "Europe/London", "B": "America/New_York"}.items()
    }
    check(load(pd.concat(parts, axis=1, sort=True).to_csv()), prices)


def test_an_asset_that_is_moved_to_another_day_is_named(load):
    parts = [PRICES["A"].shift(freq="-2h"), PRICES["B"].shift(freq="5h")]
    assert "moved 'A' by +1 day" in load(pd.concat(parts, axis=1, sort=True).to_csv()).notices[1]


def beside_new_york(stamp):
    """A week from Sunday to Thursday at this time in UTC, and the prices if Sundays are real."""
    sundays = PRICES["A"].shift(-1, freq="D")
    parts = [sundays.shift(freq=pd.Timedelta(stamp + ":00")), PRICES["B"].shift(freq="21h")]
    text = pd.concat(parts, axis=1, sort=True).tz_localize("UTC").to_csv()
    return text, pd.concat([sundays, PRICES["B"]], axis=1, sort=True)


@pytest.mark.parametrize("stamp", ["07:00", "10:15", "15:25", "23:59"])
def test_a_sunday_that_is_no_midnight_anywhere_is_a_trading_day(load, stamp):
    text, expected = beside_new_york(stamp)
    check(load(text), expected)


@pytest.mark.parametrize("stamp", ["12:00", "12:30", "15:00", "16:00"])
def test_a_sunday_that_may_be_a_close_or_a_midnight_is_asked_about(load, refusal, stamp):
    text, expected = beside_new_york(stamp)
    assert "'A' runs from Sunday afternoon to Thursday. Pass --sunday" in refusal(text)
    check(load(text, sunday="trading"), expected)
    check(load(text, sunday="monday"))
