"""Workbooks and Parquet: what is stored as a number or a time is taken as it is."""

import io
import zipfile
from datetime import date
from decimal import Decimal

import openpyxl
import pandas as pd
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904

DAYS = [date(2024, 1, day) for day in (2, 3, 4)]


def workbook(rows, epoch=None):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.epoch = epoch or book.epoch
    for row in [["Prices\nof today"], ["Date", "A", "B"], *rows]:
        book.active.append(row)
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize("options", [{}, {"decimal": ","}])
def test_numbers_beside_text_with_decimal_commas(load, options):
    rows = zip(DAYS, [101.125, "101,5", 102.25], [7.5, "n/a", 7.125], strict=True)
    prices = load(workbook(rows), "x.xlsx", **options).prices
    assert prices["A"].tolist() == [101.125, 101.5, 102.25]
    assert prices["B"].dropna().tolist() == [7.5, 7.125]


def test_a_typed_number_does_not_settle_the_mark_of_text(load, refusal):
    book = workbook(zip(DAYS, [101.5, "101,125", 102.25], [7, 8, 9], strict=True))
    assert "row 4, column 'A'" in refusal(book, "x.xlsx")
    assert load(book, "x.xlsx", decimal=",").prices["A"].tolist() == [101.5, 101.125, 102.25]


def test_a_date_pattern_is_only_for_text(load):
    book = workbook(zip([DAYS[0], "003/2024", DAYS[2]], [10.5] * 3, [11.5] * 3, strict=True))
    assert list(load(book, "x.xlsx", date_format="%j/%Y").prices.index.date) == DAYS


@pytest.mark.parametrize("days", [DAYS, [43831, 43832, 43833]])
def test_the_1904_date_system(load, days):
    book = workbook(zip(days, [10.5] * 3, [11.5] * 3, strict=True), CALENDAR_MAC_1904)
    assert list(load(book, "x.xlsx").prices.index.date) == DAYS


@pytest.mark.parametrize("mark", [b'date1904 = "1"', b"date1904='true'"])
def test_the_1904_date_system_in_any_spelling(load, mark):
    book = workbook(zip([43831, 43832, 43833], [10.5] * 3, strict=True), CALENDAR_MAC_1904)
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(book)) as old, zipfile.ZipFile(file, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'date1904="1"', mark))
    assert list(load(file.getvalue(), "x.xlsx").prices.index.date) == DAYS


@pytest.mark.parametrize(("epoch", "first"), [(None, 45293), (CALENDAR_MAC_1904, 43831)])
@pytest.mark.parametrize("bare", [0, 1, 2])
def test_day_numbers_among_formatted_dates(load, refusal, epoch, first, bare):
    days = [first + at if at == bare else day for at, day in enumerate(DAYS)]
    book = workbook(zip(days, [10.5] * 3, [11.5] * 3, strict=True), epoch)
    assert "--date-format" in refusal(book, "x.xlsx")
    assert list(load(book, "x.xlsx", date_format="excel").prices.index.date) == DAYS


def test_a_workbook_whose_archive_disagrees_on_a_time(load):
    book = bytearray(workbook(zip(DAYS, [10.5] * 3, [11.5] * 3, strict=True)))
    for member in zipfile.ZipFile(io.BytesIO(book)).infolist():
        book[member.header_offset + 10] ^= 1
    assert load(bytes(book), "x.xlsx").prices["A"].tolist() == [10.5] * 3


@pytest.mark.parametrize("options", [{}, {"decimal": ",", "date_format": "%d.%m.%Y"}])
def test_parquet(load, options):
    times = pd.date_range("2024-11-03 00:30", periods=3, freq="h", tz="America/New_York")
    columns = {"A": 101.125, "B": [Decimal("7.125")] * 3, "C": ["1,5", "2,013", "2"]}
    prices = load(pd.DataFrame(columns, times).to_parquet(), "x.parquet", **options).prices
    assert prices.iloc[1].tolist() == [101.125, 7.125, 2.013]
    assert list(prices.index) == list(times.tz_convert(None))
