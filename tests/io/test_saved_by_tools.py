"""Files as spreadsheets, NumPy, R and databases leave them."""

import numpy as np
import pandas as pd
import pytest

from regauge.io import read

DAYS = pd.bdate_range("2024-01-02", periods=60, name="date")
MOVES = np.random.default_rng(0).normal(0, 0.01, (60, 3))
PRICES = pd.DataFrame((100 * np.exp(MOVES.cumsum(axis=0))).round(2), DAYS, ["A", "B", "C"])
LONG = PRICES.rename_axis(columns="ticker").stack().rename("close").reset_index()


def assert_right(reading):
    assert reading.prices.to_dict() == PRICES.to_dict()


def misread(day):
    return day.replace(month=day.day, day=day.month) if day.day <= 12 else day


@pytest.mark.parametrize(
    "table",
    [PRICES.reset_index(), PRICES[::-1].reset_index(), LONG, LONG.sort_values(["ticker", "date"])],
)
def test_day_and_month_that_were_exchanged(load, table):
    reading = load(table.assign(date=table.date.map(misread)).to_csv(index=False))
    assert_right(reading)
    assert "exchanged day and month" in reading.notices[0]


def test_a_workbook_with_misread_dates_among_text(tmp_path):
    cells = [misread(day) if day.day <= 12 else f"{day:%d/%m/%Y}" for day in DAYS]
    PRICES.set_axis(pd.Index(cells, object, name="date")).to_excel(tmp_path / "x.xlsx")
    assert_right(read(tmp_path / "x.xlsx"))


def test_rows_that_are_only_out_of_order_keep_their_dates(load):
    assert_right(load(PRICES.sample(frac=1, random_state=0).to_csv()))
    assert_right(load(PRICES.sort_index(key=lambda days: days.strftime("%d/%m")).to_csv()))


@pytest.mark.parametrize("start", ["1960", "1970"])
def test_days_that_are_counted_from_another_year(load, refusal, start):
    text = PRICES.set_axis((DAYS - pd.Timestamp(start)).days).to_csv()
    assert "--date-format rows" in refusal(text)
    assert load(text, date_format="rows").prices.to_numpy().tolist() == PRICES.to_numpy().tolist()
    assert load(text, date_format="excel").prices.index[0].year < 1970


@pytest.mark.parametrize("week", ["Mon Tue Wed Thu Fri", "Sun Mon Tue Wed Thu", "1111110"])
def test_a_spreadsheets_days_need_no_flag(load, week):
    days = pd.bdate_range("2024-01-02", periods=60, freq="C", weekmask=week, name="date")
    text = PRICES.set_axis((days - pd.Timestamp("1899-12-30")).days).to_csv()
    assert load(text).prices.index.tolist() == days.tolist()


def test_the_header_of_savetxt(tmp_path):
    np.savetxt(tmp_path / "x.txt", MOVES, header="A B C")
    reading = read(tmp_path / "x.txt")
    assert reading.returns.to_dict("list") == dict(zip("ABC", MOVES.T.tolist(), strict=True))
    assert not reading.notices


def test_a_name_of_two_words_between_spaces(load, refusal):
    text = PRICES.rename(columns={"A": "Crude Oil"}).to_csv(sep=" ")
    assert "quotes around names" in refusal(text.replace('"', ""))
    assert load(text).prices["Crude Oil"].tolist() == PRICES.A.tolist()


def test_a_long_table_that_leads_with_the_time_of_its_export(load):
    table = LONG.assign(loaded_at="2024-05-01 03:00:00")[["loaded_at", "ticker", "date", "close"]]
    assert_right(load(table.to_csv(index=False)))


@pytest.mark.parametrize("name", ["data.csv", "data.csv.gz", "data.parquet", "data.xlsx"])
def test_a_git_lfs_pointer_is_named(refusal, name):
    pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"
    assert "git lfs pull" in refusal(pointer, name)


@pytest.mark.parametrize("index", [["date", "ticker"], ["ticker", "date"]])
def test_a_long_table_whose_repeated_labels_pandas_has_merged(tmp_path, index):
    days = pd.bdate_range("2024-01-02", periods=4, name="date")
    wide = pd.DataFrame({"A": [10.5, 10.6, 10.4, 10.7], "B": [20.1, 20.3, 20.2, 20.6]}, days)
    long = wide.rename_axis(columns="ticker").stack().rename("close").reset_index()
    long.set_index(index).sort_index().to_excel(tmp_path / "long.xlsx")
    prices = read(tmp_path / "long.xlsx").prices
    assert prices.to_dict() == wide.to_dict()


def test_stamps_within_one_microsecond_are_refused_as_that(refusal):
    rows = "".join(f"2024-01-02 09:30:00.{400 * at:09},{100 + at / 8}\n" for at in range(9))
    assert "kept to the microsecond" in refusal("time,A\n" + rows)


@pytest.mark.parametrize("suffix", ["_vwap", " Prev", "_lag1", "_52w_high", "_sma20"])
def test_columns_derived_from_each_asset_are_left_out(load, suffix):
    reading = load(PRICES.join(PRICES.shift().add_suffix(suffix)).to_csv())
    assert reading.prices.to_dict() == PRICES.to_dict()


def test_of_a_price_and_its_adjusted_twin_the_twin_stays(load):
    assert list(load(PRICES.assign(A_adj=PRICES.A * 0.9).to_csv()).prices) == ["B", "C", "A_adj"]


def test_assets_whose_names_extend_another_stay(load):
    names = ["US", "US Mid", "US Small"]
    assert list(load(PRICES.set_axis(names, axis=1).to_csv()).prices) == names


@pytest.mark.parametrize("names", [["bid1", "ask1"], ["Repurchase Price", "Sale Price"]])
def test_a_quote_shows_in_its_values(load, refusal, names):
    text = pd.concat([PRICES.A, PRICES.A + 0.02], axis=1, keys=names).to_csv()
    assert "--field" in refusal(text)
    assert load(text, field=names[0]).prices.iloc[:, 0].tolist() == PRICES.A.tolist()


@pytest.mark.parametrize("delimiter", ["\t", ","])
def test_points_that_may_group_thousands(load, refusal, delimiter):
    text = "date,A\n2024-01-02,992\n2024-01-03,1.005\n2024-01-04,994\n".replace(",", delimiter)
    assert "--decimal" in refusal(text)
    assert load(text, decimal=",").prices.A.tolist() == [992, 1005, 994]


def test_dates_that_lost_their_leading_zero(load):
    text = PRICES.set_axis(DAYS.strftime("%m%d%Y").astype(int)).to_csv()
    assert load(text, date_format="%m%d%Y").prices.to_dict() == PRICES.to_dict()


def test_a_rate_with_its_term_attached_asks_for_levels(refusal):
    rates = (PRICES / 30).set_axis(["Euribor3M", "Euribor6M", "LIBOR12M"], axis=1)
    assert "--kind levels" in refusal(rates.to_csv())


def test_the_time_of_day_may_come_last(load):
    times = pd.date_range("2024-01-02 09:00", periods=60, freq="5min")
    table = PRICES.assign(Time=times.strftime("%H:%M")).set_axis(times.normalize().rename("Date"))
    assert load(table.to_csv()).prices.index.tolist() == times.tolist()


def test_pasted_exports_in_another_order_are_named(refusal):
    assert "anew" in refusal(PRICES[:30].to_csv() + PRICES[30:].iloc[:, ::-1].to_csv())


def test_a_day_that_summer_time_begins_at_one_keeps_the_local_dates(load):
    days = pd.date_range("2024-04-01", periods=60, name="date")
    zoned = PRICES.set_axis(days.tz_localize("Africa/Cairo", nonexistent="shift_forward"))
    assert load(zoned.to_csv()).prices.index.normalize().tolist() == days.tolist()


def test_times_that_lose_their_offset_ask_for_a_zone(load, refusal):
    times = pd.date_range("2024-03-09", periods=60, freq="h", tz="America/New_York", name="date")
    table = PRICES.set_axis(times)
    text = table[:40].to_csv() + table[40:].tz_localize(None).to_csv(header=False)
    assert "line 42" in (message := refusal(text))
    assert "--zone" in message
    found = load(text, zone="America/New_York").prices.index
    assert found.tolist() == times.tz_convert(None).tolist()


@pytest.mark.parametrize("suffix", ["_mid", "_mcap", " Mkt Cap", "_adj_factor", "_log"])
def test_columns_that_follow_each_asset_ask(load, refusal, suffix):
    derived = {"_mid": PRICES + 0.01, "_adj_factor": PRICES * 0 + 1, "_log": np.log(PRICES)}
    text = PRICES.join(derived.get(suffix, PRICES * 7e6).add_suffix(suffix)).to_csv()
    assert f"'A{suffix}'" in refusal(text)
    assert load(text, columns=["A", "B", "C"]).prices.to_dict() == PRICES.to_dict()


def test_indices_of_mid_caps_are_assets(load):
    table = PRICES.join((1.3 * PRICES[::-1].set_axis(DAYS)).add_suffix(" Mid"))
    assert list(load(table.to_csv()).prices) == list(table)


BY_ASSET = LONG.sort_values(["ticker", "date"]).set_index("date")
ONE = PRICES.A.rename("close").to_frame()


@pytest.mark.parametrize(
    "table",
    [
        ONE.assign(adj_close=ONE.close.where(np.arange(60) > 40)),
        ONE.assign(ret=ONE.close[::-1].pct_change()),
        ONE.assign(ret=ONE.close.pct_change(5)),
        BY_ASSET.assign(ret=BY_ASSET.close.pct_change()),
        BY_ASSET.assign(adj_close=BY_ASSET.close.where(BY_ASSET.ticker != "B")),
    ],
)
def test_a_field_that_the_close_contradicts_asks(load, refusal, table):
    assert "--field 'close'" in refusal(table.to_csv())
    assert load(table.to_csv(), field="close").prices.iloc[:, 0].tolist() == PRICES.A.tolist()


@pytest.mark.parametrize("unit", [1, 100])
def test_returns_that_the_close_bears_out_are_used(load, unit):
    table = BY_ASSET.assign(ret=unit * BY_ASSET.groupby("ticker").close.pct_change())
    np.testing.assert_allclose(load(table.to_csv()).returns, unit * PRICES.pct_change())


@pytest.mark.parametrize("year", ["2042", "2014"])
@pytest.mark.parametrize("step", [1, -1])
def test_a_mistyped_year_is_not_sorted_in(refusal, year, step):
    text = PRICES[::step].to_csv().replace("2024-02-07", f"{year}-02-07")
    assert f"{year}-02-07 lies far" in refusal(text)


@pytest.mark.parametrize("freq", ["h", "5min"])
@pytest.mark.parametrize("step", [1, -1])
def test_local_times_keep_the_hour_that_repeats_given_their_zone(load, refusal, freq, step):
    times = pd.date_range("2023-11-04 23:00", periods=60, freq=freq, tz="America/New_York")
    text = PRICES.set_axis(times.tz_localize(None))[::step].to_csv()
    assert "--zone" in refusal(text)
    found = load(text, zone="America/New_York").prices
    assert found.to_dict() == PRICES.set_axis(times.tz_convert(None)).to_dict()


@pytest.mark.parametrize("name", ["contract", "code", "Contract Month"])
def test_futures_that_follow_each_other_ask(load, refusal, name):
    text = ONE.assign(**{name: ["CLH24"] * 30 + ["CLM24"] * 30}).to_csv()
    assert "--asset-column" in refusal(text)
    assert load(text, asset_column=name).returns.count().to_dict() == {"CLH24": 29, "CLM24": 29}
    assert load(text, field="close").returns.count().tolist() == [59]


def test_levels_ask_where_a_yield_stands_beside_the_price(load, refusal):
    text = BY_ASSET.assign(ytm=400 / BY_ASSET.close).to_csv()
    assert "--field" in refusal(text, kind="levels")
    np.testing.assert_allclose(load(text, kind="levels", field="ytm").prices, 400 / PRICES)


def test_an_offset_of_one_digit(load):
    text = "time,A\n2024-01-15 09:30:00 UTC+8,100.5\n2024-01-15 09:31:00 UTC+8,100.6\n"
    assert load(text).prices.index[0] == pd.Timestamp("2024-01-15 01:30")
