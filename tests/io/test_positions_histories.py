"""Lines that are absent, repeated or summed, cells without a result, and stamps with a zone."""

import io
import zipfile

import numpy as np
import pandas as pd
import pytest

import regauge as rg
from regauge.io.positions.reader import read_book

DAYS = pd.bdate_range("2024-01-02", periods=12, name="date")
TICKERS = pd.Index(["AA", "BB", "CC", "DD", "EE", "FF"], name="asset")


def file(text):
    return io.StringIO(text.replace("|", "\n") + "\n")


def read(text, **options):
    return rg.read_positions(file(text), **options)


def written(books, layout):
    long = books.stack().dropna().rename("value")
    return (books if layout == "wide" else long).to_csv()


def history(seed):
    rng = np.random.default_rng(seed)
    return rng, pd.DataFrame(rng.integers(1, 9999, (12, 6)), DAYS, TICKERS, float)


def assert_same(found, books):
    assert found.reindex(columns=books.columns, fill_value=0).to_dict() == books.to_dict()


@pytest.mark.parametrize("layout", ["long", "wide"])
@pytest.mark.parametrize("seed", range(4))
def test_a_lost_line_is_asked_about_and_can_be_bridged(layout, seed):
    rng, books = history(seed)
    books.iloc[9:, 5] = np.nan  # sold
    row, column = rng.integers(1, 6), rng.integers(5)
    books.iloc[row : row + 1 + seed % 3, column] = np.nan
    text = written(books, layout)
    with pytest.raises(rg.InputError, match=f"'{TICKERS[column]}' on {DAYS[row].date()}.*bridged"):
        read(text)
    assert_same(read(text, absent="closed"), books.fillna(0))
    assert_same(read(text, absent="bridged"), books.ffill(limit_area="inside").fillna(0))


@pytest.mark.parametrize("layout", ["long", "wide"])
@pytest.mark.parametrize("share", [0.2, 0.4, 0.7])
def test_a_list_of_changes_is_asked_about_and_can_be_carried(layout, share):
    rng, books = history(1)
    listed = rng.permuted(np.tile(np.arange(6) < 6 * share, (12, 1)), axis=1)
    listed[0] = True
    text = written(books.where(listed), layout)
    with pytest.raises(rg.InputError, match="--positions-absent unchanged"):
        read(text)
    assert_same(read(text, absent="unchanged"), books.where(listed).ffill())


@pytest.mark.parametrize("layout", ["long", "wide"])
@pytest.mark.parametrize("seed", range(4))
def test_a_book_that_rotates_is_read_without_a_question(layout, seed, caplog):
    _, scores = history(seed)
    ranks = scores.rank(axis=1)
    for books in scores.where(ranks > 3), scores.where(scores > 4000), (0 * scores + 5)[ranks > 4]:
        listed = books.dropna(how="all")
        assert_same(read(written(listed, layout)), listed.fillna(0))
    assert "to be closed" in caplog.text


def test_a_line_that_the_last_date_lacks_is_named(caplog):
    _, books = history(0)
    books.iloc[-1, 2] = np.nan
    assert read(written(books, "long")).CC.iloc[-1] == 0
    assert f"'CC' on {DAYS[-1].date()}" in caplog.text


@pytest.mark.parametrize(
    ("name", "one", "other"),
    [
        ("Snapshot", "x", "y"),
        ("Type", "SOD", "EOD"),
        ("Version", "1", "2"),
        ("Run time", "09:00", "17:30"),
        ("Stand", "früh", "spät"),
        ("Note", "", ""),
    ],
)
@pytest.mark.parametrize("date", ["", "2024-01-03,"])
def test_two_snapshots_of_a_date_are_not_summed(name, one, other, date):
    lines = [f"A,{one},100", f"B,{one},-50", f"A,{other},103", f"B,{other},-52"]
    earlier = [f"2024-01-02,A,{other},9|2024-01-02,B,{other},8"] * bool(date)
    header = f"{'Date,' * bool(date)}Symbol,{name},Value"
    text = "|".join([header, *earlier, *(date + line for line in lines)])
    with pytest.raises(rg.InputError, match="--positions-repeats last"):
        read(text)
    for rule, book in ("first", [100, -50]), ("last", [103, -52]), ("lots", [203, -102]):
        assert read(text, repeats=rule).to_numpy().ravel().tolist() == [9, 8] * bool(date) + book


def test_a_position_of_the_other_snapshot_alone_goes_with_it():
    text = "Symbol,When,Value|A,SOD,1|C,SOD,7|A,EOD,30|B,EOD,4"
    assert read(text, repeats="last").to_dict() == {"A": 30, "B": 4}
    dated = "Date," + text.replace("|", "|2024-01-02,")
    assert read(dated, repeats="last").iloc[0].to_dict() == {"A": 30, "B": 4}


def test_a_book_that_is_built_up_line_by_line_is_asked_about():
    text = "date,asset,amount|2024-01-02,A,5|2024-01-03,B,6|2024-01-04,A,7"
    with pytest.raises(rg.InputError, match="--positions-absent unchanged"):
        read(text)
    assert read(text, absent="unchanged").iloc[-1].to_dict() == {"A": 7, "B": 6}


def test_an_export_that_was_appended_again_is_asked_about():
    text = "Account,Symbol,Value|x,A,100|y,A,20|x,B,50|x,A,160|y,A,10|x,B,5"
    with pytest.raises(rg.InputError, match="--positions-repeats last"):
        read(text)
    assert read(text, repeats="last").to_dict() == {"A": 170, "B": 5}


def test_accounts_that_follow_one_model_are_added():
    text = "Account,Symbol,Value|x,A,100|x,B,50|y,A,103|y,B,52"
    assert read(text).to_dict() == {"A": 203, "B": 102}


@pytest.mark.parametrize("assets", [(), ("A", "B", "C")])
@pytest.mark.parametrize(
    "lines",
    [
        "A,10|B,25|Technology,35|C,-4|Energy,-4",
        "Technology,35|A,10|B,25|Energy,-4|C,-4|Total,31",
        "A,10|B,25|Technology,35||C,-4|Health Care,-4|,31",
        "Equities,31|Technology,35|A,10|B,25|Energy,-4|C,-4",
        "Total Technology,35|A,10|B,25|Total Energy,-4|C,-4",
        "Technology,10|A,10|Energy,25|B,25|Banks,-4|C,-4",
    ],
)
def test_the_subtotals_of_sectors_are_no_positions(lines, assets):
    assert read(f"Symbol,Value|{lines}", assets=assets).to_dict() == {"A": 10, "B": 25, "C": -4}
    dated = "|".join(
        f"2024-01-0{day},{line}" for day in (2, 3) for line in lines.split("|") if line[1:2] != "3"
    )
    dated = dated.replace("2024-01-02,|", "").replace("2024-01-03,|", "")
    books = read(f"Date,Symbol,Value|{dated}", assets=assets)
    assert books.to_numpy().tolist() == [[10, 25, -4]] * 2


@pytest.mark.parametrize("lines", ["A,10|B,25|New Co,35", "A,10|B,25|TECH,35|C,4|OIL,4"])
def test_a_sum_that_may_be_a_position_is_asked_about(lines):
    text, assets = f"Symbol,Value|{lines}", list("ABC")
    with pytest.raises(rg.InputError, match=r"line 4.*--positions-repeats subtotals"):
        read(text, assets=assets)
    assert set(read(text, assets=assets, repeats="subtotals").index) <= set(assets)
    assert len(read(text, assets=assets, repeats="lots")) == lines.count(",")


@pytest.mark.parametrize("lines", ["A,5|B,5|NEW,10", "A,5|New Co,5|B,5|Old Co,5", "A,5|New Co,5"])
def test_round_amounts_in_unknown_assets_stay(lines):
    assert len(read(f"Symbol,Value|{lines}", assets=list("AB"))) == lines.count(",")


def workbook(tmp_path, rows, result=None, computed=False):
    """openpyxl writes no result, XlsxWriter writes 0, and a spreadsheet the true one."""
    pd.DataFrame(rows).to_excel(plain := io.BytesIO(), header=False, index=False)
    with zipfile.ZipFile(plain) as old, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as new:
        for name in old.namelist():
            part = old.read(name).decode()
            for empty in ("<v></v>", "<v/>", "<v />") if result is not None else ():
                part = part.replace(empty, f"<v>{result}</v>")
            new.writestr(name, part.replace('fullCalcOnLoad="1"', "") if computed else part)
    return tmp_path / "b.xlsx"


@pytest.mark.parametrize(
    "rows",
    [
        [["date", "A", "B"], ["2024-01-02", 5, 6], ["2024-01-03", 5, "=C2*2"]],
        [["A", "B"], [5, "=A2*2"]],
        [["Symbol", "Value"], ["A", 5], ["B", "=B2*2"]],
        [["Symbol", "Value"], ["A", "=1+4"], ["B", "=B2*2"]],
    ],
)
def test_a_formula_without_a_result_is_not_zero(tmp_path, rows):
    for result in None, 0:
        with pytest.raises(rg.InputError, match=r"row \d.*formula without a result"):
            rg.read_positions(workbook(tmp_path, rows, result))
    for result, computed in (0, True), (12, True), (12, False):
        assert np.ravel(rg.read_positions(workbook(tmp_path, rows, result, computed)))[-1] == result


def test_formulas_that_are_not_needed_do_no_harm(tmp_path):
    rows = [["Symbol", "Qty", "Price", "Value"], ["A", 2, 3, 6], ["Total", None, None, "=D2"]]
    assert rg.read_positions(workbook(tmp_path, rows)).to_dict() == {"A": 6}
    rows[1][3] = "=B2*C2"
    assert rg.read_positions(workbook(tmp_path, rows), amount_column="Qty*Price").A == 6


@pytest.mark.parametrize("hour", ["20:00-05:00", "19:00-05:00", "08:00+09:00", "16:00-05:00"])
def test_a_stamp_with_a_zone_keeps_its_date(hour):
    stamps = [f"2024-01-0{day}T{hour}" for day in (2, 3)]
    text = f"date,asset,amount|{stamps[0]},A,5|{stamps[1]},A,6"
    assert read(text).index.day.tolist() == [2, 3]
    assert read(text, times="utc").index.equals(pd.to_datetime(stamps, utc=True).tz_localize(None))
    assert read(text, times="local").index.hour.tolist() == [int(hour[:2])] * 2


def test_several_books_a_day_that_utc_would_part_are_asked_about():
    with pytest.raises(rg.InputError, match='times="local"'):
        read("date,asset,amount|2024-01-02T10:00-05:00,A,5|2024-01-02T20:00-05:00,A,6")


@pytest.mark.parametrize(
    ("text", "are_weights"),
    [
        ("amount|A,5", False),
        ("amount|A,2.5|B,-1", False),
        ("Market Value|A,0.6|B,0.4", False),
        ("Exposure ($m)|A,1.5|B,-0.25", False),
        ("amount|A,1.3|B,-0.3", True),
        ("weight|A,5", True),
    ],
)
def test_small_amounts_of_money_are_no_weights(text, are_weights):
    assert read_book(file(f"asset,{text}"), (), {}).unit.are_weights is are_weights
