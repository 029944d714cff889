"""Formats, streams, joins, the log, and the command-line arguments."""

import argparse
import bz2
import gzip
import io
import logging
import lzma
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

from regauge.cli._input import add_input_arguments, read_input
from regauge.errors import InputError
from regauge.io import ReadOptions, read, read_returns

PRICES = pd.DataFrame(
    {"Nestlé": [100.0, 110.5, 99.25], "B": [20.5, np.nan, 22.0], "C": [7.5, 7.25, 7.0]},
    pd.date_range("2024-01-15", periods=3, name="Date", unit="us"),
)
TEXT = PRICES.to_csv(lineterminator="\n")


def check(reading, expected=PRICES):
    pd.testing.assert_frame_equal(reading.prices, expected, check_freq=False, check_exact=True)


def zipped(data):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as file:
        file.writestr("prices.CSV", data)
    return archive.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_encodings(load, encoding):
    check(load(TEXT.encode(encoding)))


def test_valid_utf8_is_never_taken_for_a_code_page(load):
    cells = ["16358.3307", "+10907.1843", "−17498.2821", "1.028420850e+04", "−19124.3741"]
    rows = (f"2024-10-2{at} 00:00:00-05:00;{cell};(12881.4685)\n" for at, cell in enumerate(cells))
    reading = load("date;A;B\n" + "".join(rows), kind="returns")
    assert reading.returns["A"].iloc[2] == -17498.2821
    assert "encoding" not in reading.settled


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("平安", "gbk"), ("日期", "big5"), ("삼성", "cp949"), ("Сбер", "cp1251")],
)
def test_a_header_in_another_script_asks_for_its_encoding(load, refusal, name, encoding):
    text = TEXT.replace("Nestlé", name).encode(encoding)
    assert "--encoding" in refusal(text)
    assert load(text, encoding=encoding).returns.columns[0] == name


@pytest.mark.parametrize(
    ("end", "pack"),
    [("GZ", gzip.compress), ("bz2", bz2.compress), ("xz", lzma.compress), ("zip", zipped)],
)
def test_archives(load, end, pack):
    check(load(pack(TEXT.encode()), f"prices.{end}"))
    check(read(io.BytesIO(pack(TEXT.encode())), file_format=f"csv.{end}"))


def test_streams(save, monkeypatch):
    check(read(io.StringIO(TEXT)))
    with gzip.open(save(gzip.compress(TEXT.encode()), "x.csv.gz")) as file:
        check(read(file))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(TEXT.encode())))
    check(read("-"))


def test_a_workbook(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["Prices follow"]}).to_excel(book, sheet_name="Notes", index=False)
        PRICES.to_excel(book, sheet_name="Prices", startrow=2, startcol=1)
        (2 * PRICES).to_excel(book, sheet_name="Doubled")
    check(read(path))
    check(read(path, sheet="Doubled"), 2 * PRICES)
    with pytest.raises(InputError, match="Did you mean 'Prices'"):
        read(path, sheet="Price")


@pytest.mark.parametrize("end", ["xlsx", "parquet", "csv"])
@pytest.mark.parametrize("shape", ["wide", "fields", "long", "zoned"])
def test_what_pandas_saves(tmp_path, end, shape):
    frame = {
        "wide": PRICES,
        "fields": pd.concat({"Open": PRICES + 1, "Close": PRICES}, axis=1),
        "long": PRICES.rename_axis(columns="ticker").stack().to_frame("close").reset_index(),
        "zoned": PRICES if end == "xlsx" else PRICES.tz_localize("Asia/Tokyo"),
    }[shape]
    path = tmp_path / f"prices.{end}"
    getattr(frame, "to_excel" if end == "xlsx" else f"to_{end}")(path)
    check(read(path))


def test_files_are_joined_before_returns_are_taken(save):
    early = save("Date,A\n2024-01-15,100\n2024-01-16,110\n", "early.csv")
    late = save("Date,A\n2024-01-16,110\n2024-01-18,99\n", "late.csv")
    other = save("Date,Close\n2024-01-15,20\n2024-01-17,22\n", "B.csv")
    returns = read_returns([late, other, early])
    np.testing.assert_allclose(returns["A"], [np.log(1.1), np.nan, np.log(0.9)])
    np.testing.assert_allclose(returns["B"], [np.nan, np.log(1.1), np.nan])
    assert list(read_returns([late, other], columns=["B"])) == ["B"]


def test_a_file_for_each_day(save):
    files = [save(f"Date,A\n2024-01-1{day},1.{day}\n", f"{day}.csv") for day in (1, 2, 3)]
    np.testing.assert_allclose(read_returns(files)["A"], np.log([1.2 / 1.1, 1.3 / 1.2]))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Date,B\n2024-01-15,20.75\n2024-01-16,21\n", "'B' is 20.75 on 2024-01-15, but 20.5"),
        ("Date,R\n2024-01-15,0.01\n2024-01-16,-0.02\n", "holds returns"),
        ("X\n20\n21\n22\n", "has no dates"),
    ],
)
def test_files_that_do_not_join(save, text, words):
    with pytest.raises(InputError, match=words):
        read([save(TEXT), save(text, "other.csv")])


@pytest.mark.parametrize("long", [False, True])
def test_picking_assets(load, long):
    text = PRICES.rename_axis(columns="ticker").stack().to_csv() if long else TEXT
    check(load(text, first=2), PRICES[["Nestlé", "B"]])
    check(load(text, columns=["C", "B"]), PRICES[["C", "B"]])
    check(load(text, columns="C,B", first=1), PRICES[["C"]])


def test_one_line_of_assumptions_and_a_warning_for_each_notice(load, caplog):
    with caplog.at_level(logging.INFO, "regauge"):
        reading = load("Title\n" + TEXT + "Footer\n")
    assert [record.levelname for record in caplog.records] == ["INFO", "WARNING", "WARNING"]
    assert "prices, turned into log returns (--kind)" in caplog.messages[0]
    assert tuple(caplog.messages[1:]) == reading.notices
    assert "--kind" not in [each.flag for each in load(TEXT, kind="prices").assumptions]


def test_every_option_is_a_flag(save):
    parser = argparse.ArgumentParser()
    add_input_arguments(parser)
    args = parser.parse_args([str(save(TEXT)), "--columns", "C", "B", "--date-column", "Date"])
    assert set(vars(args)) == {"files", *ReadOptions.__annotations__}
    assert "--date-format" in parser.format_help()
    check(read_input(args), PRICES[["C", "B"]])


def test_the_flags_need_no_heavy_import():
    code = "import sys, regauge.cli._input; sys.exit(bool({'numpy', 'pandas'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
