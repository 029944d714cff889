"""Each flag that a refusal offers gives the right values: 100, 110 and 99 on three days."""

import gzip
import io

import openpyxl
import pytest


def text(dates=("2024-01-15", "2024-01-16", "2024-01-17"), cells=(100, 110, 99), header="Date,A"):
    return "\n".join([header, *(f"{date},{cell}" for date, cell in zip(dates, cells, strict=True))])


def hidden_sheet():
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Data")
    sheet.sheet_state = "hidden"
    for line in text().splitlines():
        sheet.append(line.split(","))
    book.save(file)
    return file.getvalue()


LONG = "2024-01-15,{0},100\n2024-01-16,{0},110\n2024-01-17,{0},99\n2024-01-17,{1},5\n"
CASES = {
    "order of day and month": (
        text(["01/02/2024", "01/03/2024", "01/04/2024"]),
        {"date_order": "mdy"},
    ),
    "digits in an unknown order": (text([15012024, 16012024, 17012024]), {"date_format": "%d%m%Y"}),
    "large row numbers": (text([100001, 100002, 100003]), {"date_format": "rows"}),
    "unknown spelling": (
        text([f"day {day} of 2024" for day in (1, 2, 3)]),
        {"date_format": "day %j of %Y"},
    ),
    "another column of dates": (
        text(["2020-01-01"] * 3, ["1,100", "2,110", "3,99"], "Listed,n,A"),
        {"date_column": "n"},
    ),
    "decimal mark": (text(cells=['"100,000"', '"110,000"', '"99,000"']), {"decimal": ","}),
    "word for no value": (text() + "\n2024-01-18,halted", {"missing": ["halted"]}),
    "delimiter": (text().replace(",", "~"), {"delimiter": "~"}),
    "encoding": (text(header="Date,A").encode("cp037"), {"encoding": "cp037"}),
    "compressed": (gzip.compress(text().encode()), {"file_format": "csv.gz"}),
    "text named as a workbook": (text(), {"file_format": "csv"}, "x.xlsx"),
    "text named as Parquet": (text(), {"file_format": "csv"}, "x.parquet"),
    "text named as an archive": (text(), {"file_format": "csv"}, "x.zip"),
    "hidden sheet": (hidden_sheet(), {"sheet": "Data"}, "x.xlsx"),
    "prices beside returns": (
        text(cells=["100,0.01", "110,-0.02", "99,0.03"], header="Date,A,R"),
        {"columns": ["A"]},
    ),
    "numbered assets": ("Date,no,x\n" + LONG.format(7, 8), {"asset_column": "no"}),
    "buying and selling": (
        text(cells=["100,101", "110,111", "99,100"], header="Date,Buy Price,Sell Price"),
        {"field": "Buy Price"},
    ),
    "assets called like a quote": (
        text(cells=["100,50", "110,51", "99,52"], header="Date,Buy,Sell"),
        {"layout": "wide"},
    ),
    "quotes without a last price": (
        text(cells=["100,101,", "110,111,", "99,100,"], header="Date,Bid,Ask,Last"),
        {"field": "Bid"},
    ),
    "the same in a long table": (
        text(cells=["A,100,101,", "A,110,111,", "A,99,100,"], header="Date,ticker,Bid,Ask,Last"),
        {"field": "Bid"},
    ),
    "a value beside a constant": (
        text(range(1, 6), ["1,100", "1,110", "1,99", "1,101", "1,102"], "time,cycle,value"),
        {"field": "value"},
    ),
    "rows with names": (
        text(["first", "second", "third"], header="Name,A"),
        {"layout": "wide"},
    ),
    "unknown fields": (
        text(cells=["A,100,1", "A,110,2", "A,99,3"], header="Date,ticker,x,y"),
        {"field": "x"},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_flag_in_a_refusal_gives_the_right_values(load, refusal, case):
    content, options, *name = CASES[case]
    [option] = options
    assert "--" + option.replace("_", "-") in refusal(content, *name)
    assert load(content, *name, **options).prices.iloc[:3, 0].tolist() == [100, 110, 99]
