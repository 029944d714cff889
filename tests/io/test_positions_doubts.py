"""Columns and rows that change a position's sign, size or identity are used, or asked about."""

import io
import re
import shlex

import numpy as np
import pandas as pd
import pytest

import regauge as rg
from regauge.io.positions.reader import read_book


def file(text):
    return io.StringIO(text.replace("|", "\n") + "\n")


def read(text, **options):
    return rg.read_positions(file(text), **options).to_dict()


@pytest.mark.parametrize(
    "text",
    [
        "Symbol,Action,Amount|A,Buy to Cover,20|B,Sell,4",
        "Symbol,Action,Amount|A,BUY_TO_OPEN,20|B,SellShort,4",
        "Symbol,Type,Amount|A,B,20|B,S,4",
        "Symbol,Type,Value|A,Margin,20|B,Short,-4",
        "Symbol,is_short,Notional|A,False,20|B,True,4",
        "Symbol,Short?,Notional|A,,20|B,Y,4",
        "Symbol,is_long,Notional|A,1,20|B,0,4",
        "Symbol,Sign,Notional|A,1,20|B,-1,4",
        "Symbol,Quantity,Price,Market Value|A,10,2,20|B,-1,4,4",
        "Symbol,Quantity,Price,Market Value|A,10,2,20|B,1,4,-4",
        "Symbol,Market Value,Weight|A,20,0.2|B,4,-0.04",
        "Symbol,Term,Rating,Value|A,Short,Sell,20|B,Long,Buy,-4",
        "Symbol,Account,Value|A,x,12|A,y,8|A,Total,20|B,x,-4|B,Total,-4|Total,,16",
        "Symbol,Value,Detail|A,20,SUMMARY|A,12,LOT|A,8,LOT|B,-4,SUMMARY",
        "Symbol,Account,Value|A,Total Return Fund,10|A,Growth,10|B,Growth,-4",
        "Symbol,Qty,Price,FX Rate|A,10,2,1|B,-1,4,1",
        "Symbol,Value (USD),FX Rate|A,20,1|B,-4,0.0067",
        "Symbol,Type,Delta Exposure|A,Stock,20|B,Put,-4",
        "Book,Symbol,Value|Core Long,A,20|Shorts,B,4",
        "Strategy,Symbol,Value|Long/Short,A,20|Short Duration,B,-4",
        "Symbol,Long Qty,Short Qty,Value|A,5,0,20|B,,1,4",
        "Symbol,Qty (Quantity),Mkt Val (Market Value),Cost Basis|A,1,20,3|B,-1,-4,9",
        "Account,Symbol,Value|x,A,10|y,A,10|x,B,-2|y,B,-2",
        "Symbol,Name,Value|A,Acme; Inc,20|B,Bolt; Ltd,-4",
    ],
)
def test_what_the_other_columns_say_is_used(text, caplog):
    assert read(text) == {"A": 20, "B": -4}
    assert "may be missing" not in caplog.text


@pytest.mark.parametrize(
    ("text", "remedy", "amounts"),
    [
        ("Symbol,Side,Amount|A,Buy,-20|B,Sell,4", "side-column 'Side'", [20, -4]),
        ("Symbol,Qty,Amount|A,2,-20|B,-1,4", "side-column 'Qty'", [20, -4]),
        ("Symbol,Qty,Price,FX|A,10,2,1|B,1,400,0.01", "amount-column 'Qty*Price*FX'", [20, 4]),
        ("Symbol,Value,Ex/Rate FX|A,20,1|B,600,150", "amount-column 'Value/Ex/Rate FX'", [20, 4]),
        (
            "Symbol,Qty,Price,Lot Size|A,1,2,10|B,1,4,1",
            "amount-column 'Qty*Price*Lot Size'",
            [20, 4],
        ),
        ("Symbol,Qty,Price,Value|A,10,2,20|B,1,4,0", "amount-column 'Qty*Price'", [20, 4]),
        ("Symbol,Qty,Price,Ccy|A,10,2,GBP|B,1,4,GBp", "amount-column 'Qty*Price'", [20, 4]),
        ("Symbol,Value,Quoted in|A,20,USD|B,4,JPY", "amount-column 'Value'", [20, 4]),
        ("Symbol,Account,Value|A,,20|A,x,12|A,y,8|B,x,4", "repeats subtotals", [20, 4]),
        ("Symbol,Account,Value|A,,20|A,x,12|A,y,8|B,x,4", "repeats lots", [40, 4]),
        ("Symbol,Value|A,20|B,4|A,20|B,4", "repeats subtotals", [20, 4]),
        ("Symbol,Account,Value|A,x,12|A,Total,8|B,x,4", "repeats lots", [20, 4]),
        ("Symbol,Type,Value|A,Stock,12|A,Bond,8|B,Stock,4", "asset-column 'Symbol'", [20, 4]),
        ("Symbol,ISIN,Value|A,US1,12|A,DE2,8|B,US3,4", "asset-column 'Symbol'", [20, 4]),
        ("Symbol,Text,Value|A,Acme,12|A,Acme 19 Put,8|B,,4", "asset-column 'Symbol'", [20, 4]),
        ("Symbol,Status,Value|A,Open,20|B,Closed,4", "asset-column 'Symbol'", [20, 4]),
        ("Symbol,Date Sold,Value|A,,20|B,2024-01-02,4", "asset-column 'Symbol'", [20, 4]),
        ("Symbol,Amount,Price|A,10,2|B,1,4", "amount-column 'Amount*Price'", [20, 4]),
        ("Symbol,amount,sale_price|A,10,2|B,1,4", "amount-column 'amount*sale_price'", [20, 4]),
        ("Symbol,dir,Value|A,1,20|B,-1,4", "side-column 'dir'", [20, -4]),
        ("Symbol,Sgn,Value|A,+,20|B,-,4", "side-column 'Sgn'", [20, -4]),
        ("Symbol,Flag,Value|A,,20|B,S,4", "side-column 'Flag'", [20, -4]),
        ("Symbol,signal,Value|A,B,20|B,S,4", "side-column none", [20, 4]),
        ("Fund,Symbol,Weight|x,A,1|y,A,0.5|y,B,0.5", "repeats lots", [1.5, 0.5]),
        ("Symbol,Notional,Delta|A,20,1|B,8,0.5", "amount-column 'Notional*Delta'", [20, 4]),
        ("Symbol,Type,Qty,Px|A,Stock,10,2|B,Bond,1,4", "amount-column 'Qty*Px'", [20, 4]),
        ("Symbol,Qty,Px,Mult,Value|A,10,2,1,20|B,1,1,4,1", "amount-column 'Qty*Px*Mult'", [20, 4]),
        (
            "Date,Symbol,Value,Commission|2024-01-02,A,25,1|2024-01-03,B,4,1|2024-01-04,A,-5,1",
            "date-column none",
            [20, 4],
        ),
        ("Date,Symbol,Value|2024-01-03,A,20|2024-01-02,B,4", "date-column none", [20, 4]),
        (
            "Time,Symbol,Value|2024-01-02 16:00:01,A,12|2024-01-02 16:00:01,B,4|"
            "2024-01-02 16:00:02,A,8",
            "date-column none",
            [20, 4],
        ),
    ],
)
def test_a_doubt_names_a_flag_that_gives_the_right_values(text, remedy, amounts):
    with pytest.raises(rg.InputError, match=re.escape(f"--positions-{remedy}")):
        read(text)
    flag, value = shlex.split(remedy)
    assert read(text, **{flag.replace("-", "_"): value}) == dict(zip("AB", amounts, strict=True))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Symbol,Action,Amount|A,Sell,5|B,Transfer,4", "line 3.*'Transfer' is neither"),
        ("Symbol,Side,Amount|A,1,5|B,2,4", "line 3.*'2' is neither"),
        ("Symbol,Side,Action,Amount|A,Long,Sell,5", "they differ"),
        ("Symbol,Unrealized P&L|A,5|B,-4", "not sound like positions"),
        ("Symbol,No. of shares|A,5|B,-4", "not sound like positions"),
        ("Symbol,Type,Value|A,Stock,20|A,Put,4", "line 3.*an option on 'A'"),
        ("Symbol,Strike,Value|A,,20|B,190,4", "line 3.*an option on 'B'"),
        ("date,A,B,C|2024-01-02,5,1.2M,1|2024-01-03,5,1.3M,1", "line 2.*'1.2M'"),
        ("Symbol,Value|A,20|#N/A,4", "line 3.*no asset"),
    ],
)
def test_what_cannot_be_settled_is_refused(text, words):
    with pytest.raises(rg.InputError, match=words):
        read(text)


def test_an_option_counts_by_its_delta_or_under_its_own_name():
    text = (
        "Symbol,Type,Quantity,Multiplier,Delta,Underlying Price|A,Stock,100,1,1,2|A,Put,1,100,-.4,2"
    )
    assert read(text, amount_column="Quantity*Multiplier*Delta*Underlying Price") == {"A": 120}
    named = "Symbol,Type,Value|A,Stock,20|A 250117P00190,Put,4"
    assert read(named) == {"A": 20, "A 250117P00190": 4}


@pytest.mark.parametrize("late", ["16:00:02", "21:00:00"])
def test_the_lines_of_one_export_are_one_book(late):
    lines = [f"2024-01-0{d} 16:00:01,A,{d}|2024-01-0{d} {late},B,{-d}" for d in (2, 3)]
    books = rg.read_positions(file("|".join(["timestamp,Symbol,Value", *lines])))
    assert books.to_numpy().tolist() == [[2, -2], [3, -3]]
    assert books.index[-1] == pd.Timestamp(f"2024-01-03 {late}")


@pytest.mark.parametrize("name", ["book.csv", "book.xlsx"])
@pytest.mark.parametrize("column", [[4, "#N/A"], ["#N/A", "#N/A"], [4, "#REF!"]])
def test_a_failed_cell_does_not_close_a_position(tmp_path, name, column):
    books = pd.DataFrame({"A": [5, 6], "B": column}, pd.date_range("2024-01-02", periods=2))
    (books.to_csv if name.endswith("csv") else books.to_excel)(tmp_path / name)
    with pytest.raises(rg.InputError, match=f"'B'.*--positions-missing '{column[-1]}'"):
        rg.read_positions(tmp_path / name)
    found = rg.read_positions(tmp_path / name, missing=column[-1:])
    assert found.iloc[-1].reindex(["A", "B"], fill_value=0).tolist() == [6, 0]


@pytest.mark.parametrize(
    ("book", "trade", "expected"),
    [
        ("Weight (%)|A,60|B,40", "Weight (%)|A,-1", -0.01),
        ("Weight|A,60|B,40", "Weight|A,-3", -0.03),
        ("Weight|A,60|B,40", "Trade|A,-3", -0.03),
        ("Weight|A,60|B,40", "Weight|A,-3%", -0.03),
        ("Weight|A,0.6|B,0.4", "Weight|A,-0.03", -0.03),
        ("Weight|A,0.6|B,0.4", "Weight (%)|A,-1", -0.01),
        ("Weight (%)|A,0.6|B,0.4", "Weight (%)|A,-0.01", -0.01),
        ("% of NAV|A,1.2|B,-0.5", "Weight (bps)|A,-25", -0.0025),
        ("Value|A,600|B,400", "Amount|A,-30", -30),
        ("Weight|A,60%|B,40%", "Weight|A,-3", "percent sign"),
        ("Value|A,600|B,400", "Weight|A,-3%", "one unit"),
        ("Weight|A,60|B,40", "Value|A,-30000", "one unit"),
    ],
)
def test_a_trade_has_the_unit_of_its_book(book, trade, expected):
    unit = read_book(file(f"Symbol,{book}"), (), {}).unit
    if isinstance(expected, str):
        with pytest.raises(rg.InputError, match=expected):
            read_book(file(f"Symbol,{trade}"), (), {}, unit)
    else:
        assert (
            pytest.approx(expected) == read_book(file(f"Symbol,{trade}"), (), {}, unit).positions.A
        )


@pytest.mark.parametrize("seed", range(10))
def test_any_book_survives_lots_subtotals_and_unsigned_values(seed):
    rng = np.random.default_rng(seed)
    lots = pd.DataFrame({"Symbol": rng.choice(list("ACDEF"), 12), "Account": "own"})
    lots["Quantity"] = rng.integers(1, 999, 12) * rng.choice([-1, 1], 12)
    sums = lots.groupby("Symbol", as_index=False).Quantity.sum().assign(Account="Subtotal")
    table = pd.concat([lots, sums]).sample(frac=1, random_state=seed)
    table["Market Value"] = 2.5 * table.Quantity.abs()
    assert read(table.to_csv(index=False)) == (2.5 * sums.set_index("Symbol").Quantity).to_dict()
