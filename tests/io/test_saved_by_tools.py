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
