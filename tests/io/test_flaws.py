"""Damaged files, wrong options and limits."""

import gzip

import pytest

from regauge.errors import InputError
from regauge.io import read

LINES = ["Date,A,B", *(f"2024-01-{day},1{day}.5,2{day}.5" for day in range(11, 31))]


def changed(line, text):
    return "\n".join([*LINES[: line - 1], text, *LINES[line:]]) + "\n"


@pytest.mark.parametrize("line", [2, 3, 12, 21])
@pytest.mark.parametrize(
    "text",
    [
        "2024-01-01,100.5",
        "2024-01-01,1,100.5,200.5",
        "2024-01-01,oops,200.5",
        "2024-01-01,inf,200.5",
        "2024-13-45,100.5,200.5",
        "2024-01-0x,100.5,200.5",
        '2024-01-01,"100.5,200.5',
    ],
)
def test_a_damaged_line_is_named(refusal, line, text):
    assert f"data.csv, line {line}" in refusal(changed(line, text))


@pytest.mark.parametrize("text", ["connection reset", ",100.5,200.5", "x,y,z"])
def test_a_stray_line_amid_the_data(refusal, text):
    assert "line 12" in refusal(changed(12, text))


def test_line_numbers_count_titles_and_empty_lines(refusal):
    text = "Title\n\n" + changed(12, "2024-01-01,1.5,oops").replace(
        "\n2024-01-13", "\n\n2024-01-13"
    )
    assert "line 15, column 'B': 'oops'" in refusal(text)


def test_an_open_quote_in_an_unused_column(refusal):
    text = "Date,Close,Volume\n" + "".join(f"2024-01-{day},1{day}.5,7\n" for day in range(11, 31))
    assert "line 15: a quote is never closed" in refusal(text.replace("124.5,7", '124.5,"7'))


def test_a_repeated_date(refusal):
    message = refusal(changed(9, "2024-01-12,1.5,2.5"))
    assert "line 9: 2024-01-12 is repeated, with other values than on line 3" in message


def test_an_exact_duplicate_is_dropped(load):
    reading = load("\n".join(LINES[:5] + LINES[4:]))
    assert reading.returns.equals(load("\n".join(LINES)).returns)
    assert "duplicate row(s), the first on line 6" in reading.notices[0]


def test_repeats_in_a_long_table(load, refusal):
    text = "date,ticker,price\n2024-01-02,A,10\n2024-01-03,A,11\n2024-01-03,A,"
    assert load(text + "11").prices["A"].tolist() == [10, 11]
    assert "line 4: 2024-01-03 is repeated for 'A'" in refusal(text + "12")


def test_shuffled_rows_are_sorted(load):
    reading = load("\n".join(LINES[:1] + LINES[2::2] + LINES[1::2]))
    assert reading.returns.equals(load("\n".join(LINES)).returns)
    assert "sorted" in reading.notices[0]


def test_columns_that_share_a_name(load):
    assert list(load(changed(1, "Date,A,A")).returns) == ["A", "A (2)"]


@pytest.mark.parametrize(
    ("content", "name", "words"),
    [
        ("", "x.csv", "is empty"),
        ("Date,A\n", "x.csv", "no rows of numbers"),
        ("Date\n2024-01-02\n2024-01-03\n", "x.csv", "no values"),
        ("Date,A\n2024-01-02,100\n", "x.csv", "one date only"),
        (
            "Date,A\n2024-01-02,1,100.5\n2024-01-03,1,101.5\n",
            "x.csv",
            "3 cells under a header of 2",
        ),
        ("Date,A\n15012024,100.5\n01022024,101.5\n", "x.csv", "--date-format"),
        (",A\n17 tammi 2024,100.5\n16 tammi 2024,101.5\n", "x.csv", "--date-format"),
        ("<!DOCTYPE html><p>429</p>", "x.csv", "HTML"),
        ("Asset,2024-01-02,2024-01-03\nA,1.5,1.6\nB,2.5,2.6\n", "x.csv", "Transpose"),
        ("date,ticker,x,y\n2024-01-02,A,1,2\n2024-01-03,A,1,2\n", "x.csv", "--field"),
        (gzip.compress(b"Date,A\n" * 99), "x.csv", "--file-format"),
        (gzip.compress(b"Date,A\n" * 99)[:-12], "x.csv.gz", "damaged"),
        *(("Date,A\n", f"x.{end}", "--file-format") for end in ("zip", "xz", "xlsx", "parquet")),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_files_without_returns(refusal, content, name, words):
    assert words in refusal(content, name)


def test_paths_that_are_no_files(tmp_path):
    with pytest.raises(InputError, match=r"nothing\.csv: cannot be opened"):
        read(tmp_path / "nothing.csv")
    with pytest.raises(InputError, match="is a folder"):
        read(tmp_path)
    with pytest.raises(InputError, match="No file"):
        read([])
    with pytest.raises(InputError, match="not int"):
        read(3)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"kind": "price"}, "--kind must be"),
        ({"first": 0}, "--first must be"),
        ({"columns": ["b"]}, "Did you mean 'B'?"),
        ({"field": "Close"}, "no field 'Close'"),
        ({"date_column": "Dat"}, "Did you mean 'Date'?"),
        ({"date_format": "iso"}, "--date-format must be"),
        ({"date_format": "excel"}, "--date-format"),
        ({"layout": "long"}, "--asset-column"),
        ({"delimiter": "::"}, "--delimiter must be"),
        ({"encoding": "klingon"}, "--encoding"),
        ({"header_line": 99}, "--header-line"),
        ({"file_format": "doc"}, "--file-format must be"),
    ],
)
def test_wrong_options(refusal, options, words):
    assert words in refusal("\n".join(LINES), **options)


def test_the_limit_on_size_holds_after_decompression(refusal, monkeypatch):
    monkeypatch.setattr("regauge.io.source.MAX_FILE_BYTES", 300)
    text = "\n".join(LINES).encode()
    assert len(gzip.compress(text)) < 300 < len(text)
    assert "limit of 300 bytes" in refusal(text)
    assert "limit of 300 bytes" in refusal(gzip.compress(text), "x.csv.gz")


def test_the_limit_on_assets(load, refusal):
    header = ",".join(f"A{j}" for j in range(10_001))
    text = f"Date,{header}\n2024-01-02{',10.5' * 10_001}\n2024-01-03{',11.5' * 10_001}\n"
    assert "10,001 assets; the limit is 10,000" in refusal(text)
    assert list(load(text, first=2).returns) == ["A0", "A1"]


def test_the_limit_on_cells(refusal, monkeypatch):
    monkeypatch.setattr("regauge.io.series.MAX_CELLS", 8)
    text = "date,ticker,price\n2024-01-02,A,10\n2024-01-03,B,11\n2024-01-04,C,12\n"
    assert "3 dates for 3 assets" in refusal(text)
