"""Positions files, as desks and brokers write them."""

import io

import numpy as np
import pandas as pd
import pytest

import regauge as rg
from regauge.io.units import type_of_returns

BOOK = {"AAPL": 1500.0, "MSFT": -999.0}


def read(text, **options):
    return rg.read_positions(io.StringIO(text), **options)


SAME_BOOK = {
    "plain": "asset,amount\nAAPL,1500\nMSFT,-999\n",
    "no header": "AAPL,1500\nMSFT,-999",
    "pandas": ",0\nAAPL,1500\nMSFT,-999\n",
    "named series": "ticker,0\nAAPL,1500\nMSFT,-999\n",
    "unknown names": "Titre,Valo\nAAPL,1500\nMSFT,-999\n",
    "amount first": "Exposure,Symbol\n1500,AAPL\n-999,MSFT\n",
    "spaces": "asset   amount\nAAPL      1500\nMSFT      -999\n",
    "tabs": "Ticker\tMarket Value\nAAPL\t$1,500.00\nMSFT\t($999.00)\n",
    "thousands": 'Ticker,Value\nAAPL,"1,500"\nMSFT,(999)\n',
    "accounting": 'Ticker,Value\nAAPL," $ 1,500.00 "\nMSFT, $ (999.00)\nMSFT, $ -   \n',
    "german": "Ticker;Marktwert\nAAPL;1.500,00 €\nMSFT;999,00-\nSumme;501,00 €\n",
    "lots": "Symbol,Purchase Date,Value\nAAPL,2020-01-02,1000\nMSFT,2021-05-03,-999\n"
    "AAPL,2022-03-04,500\n",
    "sides": "Ticker,Side,Notional\nAAPL,Long,1500\nMSFT,Short,999\nTotal,,501\n",
    "sides and signs": "Ticker,L/S,Notional\nAAPL,L,1500\nMSFT,S,-999\n",
    "unnamed sides": "Ticker,Type,Amount\nAAPL,BUY,1500\nMSFT,SELL,999\n",
    "one day's trades": "Trade Date,Ticker,B/S,Amount\n1/2/2024,AAPL,B,1500\n1/2/2024,MSFT,S,999\n",
    "shares and prices": "Ticker,Qty,Last Price,Cost\nAAPL,10,150,1200\nMSFT,-3,333,800\n",
    "futures": "Ticker,Contracts,Price,Multiplier\nAAPL,1,15,100\nMSFT,-1,99.9,10\n",
    "base currency": "Ticker,Ccy,Market Value,Market Value (USD)\nAAPL,EUR,1400,1500\n"
    "MSFT,USD,-999,-999\n",
    "broker": 'Positions for account 123\nAs of,2024-01-02\nAccount,4567\n\n"Symbol","Description",'
    '"Quantity","Price","Market Value","Cost Basis","% of Account"\n'
    '"AAPL","Apple, Inc.","10","$150.00","$1,500.00","$900.00","60%",\n'
    '"MSFT","Microsoft","-3","$333.00","-$999.00","--","-40%",\n'
    '"Account Total","--","--","--","$501.00","--","--",\n\n"Prices are delayed 15 minutes."\n',
    "codes": "CUSIP,Ticker,Maturity,Value\n037833100,AAPL,,1500\n59491B104,MSFT,2030-01-01,-999\n",
    "sections": "Ticker,Value\nHardware\nAAPL,1500\nHardware Total,1500\n\nTicker,Value\n"
    "MSFT,-999\nTotal short,-999\n,501\nGross total,2499\n",
    "total on top": "Ticker,Value\nPortfolio total,501\nAAPL,1500\nMSFT,-999\n",
    "wide": "AAPL,MSFT\n1500,-999\n",
    "wide, with extras": 'book,AAPL,MSFT,Total\nmain,"1,500",(999),501\n',
}


@pytest.mark.parametrize("name", SAME_BOOK)
def test_one_book_in_many_spellings(name):
    book = read(SAME_BOOK[name])
    assert isinstance(book, pd.Series)
    assert book.to_dict() == pytest.approx(BOOK)


DATED = pd.DataFrame(
    {"AAPL": [1500.0, 0.0], "MSFT": [-999.0, 200.0]}, pd.to_datetime(["2024-01-02", "2024-01-15"])
)
SAME_HISTORY = {
    "long": "date,asset,amount\n2024-01-02,AAPL,1500\n2024-01-02,MSFT,-999\n2024-01-15,MSFT,200\n",
    "no header": "2024-01-02,AAPL,1500\n2024-01-02,MSFT,-999\n2024-01-15,MSFT,200\n",
    "shuffled": "Ticker;As of;Value\nMSFT;15.01.2024;200\nAAPL;02.01.2024;1500\n"
    "MSFT;02.01.2024;-999\n",
    "numbers, totals": "date,ticker,value\n20240102,AAPL,1500\n20240102,MSFT,-999\n"
    "20240102,Total,501\n20240115,MSFT,150\n20240115,MSFT,50\n,Total,200\n",
    "wide": "date,AAPL,MSFT\n2024-01-02,1500,-999\n2024-01-15,,200\n",
    "wide, newest first": ",AAPL,MSFT,Total,note\n1/15/2024,-,200,200,sold\n"
    '1/2/2024,"1,500",(999),501,\n',
}


@pytest.mark.parametrize("name", SAME_HISTORY)
def test_dated_books_in_many_spellings(name):
    assert read(SAME_HISTORY[name]).to_dict() == DATED.to_dict()


def test_a_time_of_day_keeps_books_apart():
    for header, asset in ("asset,amount", "A,"), ("A", ""):
        books = read(f"date,time,{header}\n2024-01-02,10:00,{asset}5\n2024-01-02,11:00,{asset}6\n")
        assert (books.index.hour.tolist(), books.A.tolist()) == ([10, 11], [5, 6])


def test_workbooks_and_parquet(tmp_path):
    long = DATED.rename_axis(index="date", columns="ticker").stack().rename("value").reset_index()
    for table, index in (DATED, True), (long, False):
        table.to_excel(tmp_path / "book.xlsx", index=index, startrow=2)
        table.to_parquet(tmp_path / "book.parquet", index=index)
        for name in "book.xlsx", "book.parquet":
            assert rg.read_positions(tmp_path / name).to_dict() == DATED.to_dict()


@pytest.mark.parametrize(
    ("text", "book"),
    [
        ("asset,weight\nA,60%\nB,40%\n", {"A": 0.6, "B": 0.4}),
        ("asset,Weight (%)\nA,6\nB,-4\n", {"A": 0.06, "B": -0.04}),
        ("asset,weight\nA,60\nB,40\n", {"A": 0.6, "B": 0.4}),
        ("asset,weight\nA,1.3\nB,-0.3\n", {"A": 1.3, "B": -0.3}),
        ("0700,5\nNA,7\n7203,1\n", {"0700": 5, "NA": 7, "7203": 1}),
        ("code,value\n0700,5\n7203,45000\n", {"0700": 5, "7203": 45000}),
        ("currency,amount\nUSD,5\nJPY,7\n", {"USD": 5, "JPY": 7}),
        ("asset,amount\nA,5\nTOTAL,9\nTotal SA,3\n", {"A": 5, "TOTAL": 9, "Total SA": 3}),
        ("asset,amount\nOXY,1000000", {"OXY": 1e6}),
        ("OXY,1000000", {"OXY": 1e6}),
        ("A,B\n20240102,45000\n", {"A": 20240102, "B": 45000}),
    ],
)
def test_weights_and_odd_names(text, book):
    assert read(text).to_dict() == pytest.approx(book)


def test_the_assets_of_the_returns_settle_their_column_and_cash():
    text = "Ticker,ISIN,Value\nAAPL,US037,5\nCash,Cash,9\n"
    assert read(text).to_dict() == {"AAPL": 5, "Cash": 9}
    assert read(text, assets=pd.Index(["US037", "US594"])).to_dict() == {"US037": 5}
    assert read("code,value\n7203,5\n", assets=[7203, 6758]).to_dict() == {7203: 5}


def test_a_total_that_is_off_is_pointed_out(caplog):
    assert read("asset,amount\nA,5\nB,7\nTotal,20\n").to_dict() == {"A": 5, "B": 7}
    assert "add up to 12" in caplog.text


@pytest.mark.parametrize(
    ("text", "remedy", "book"),
    [
        ("Ticker,Shares\nA,5\n", {"amount_column": "Shares"}, {"A": 5}),
        ("Ticker,Position,Price\nA,5,10\n", {"amount_column": "Position"}, {"A": 5}),
        ("Ticker,Value,Notional\nA,0,5\n", {"amount_column": "Notional"}, {"A": 5}),
        ("Ticker,x,y\nA,1,5\n", {"amount_column": "y"}, {"A": 5}),
        ("Ticker,Ccy,Value\nA,EUR,2\nA,USD,3\n", {"amount_column": "Value"}, {"A": 5}),
        ("Ticker,Value\nA,€2\nA,$3\n", {"amount_column": "Value"}, {"A": 5}),
        ("x,y,value\nA,B,2\nA,C,3\n", {"asset_column": "x"}, {"A": 5}),
        ("Ticker,Side,Value\nA,Long,-5\n", {"side_column": "none"}, {"A": -5}),
        ("Ticker,Side,Value\nA,Pay,5\n", {"side_column": "none"}, {"A": 5}),
        ("Ticker;Value\nA;5.000\n", {"decimal": ","}, {"A": 5000}),
        (
            "Trade Date,Ticker,Amount\n2024-01-02,A,2\n2024-01-03,A,3\n",
            {"date_column": "none"},
            {"A": 5},
        ),
        (
            "Date,Ticker,Side,Amount\n2024-01-02,A,Buy,8\n2024-01-03,A,Sell,3\n",
            {"date_column": "none"},
            {"A": 5},
        ),
    ],
)
def test_a_doubt_names_the_flag_that_settles_it(text, remedy, book):
    with pytest.raises(rg.InputError, match="--positions-" + next(iter(remedy)).replace("_", "-")):
        read(text)
    assert read(text, **remedy).to_dict() == book


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("asset,amount\nA,5\nB,#N/A\n", "line 3.*'B' has no value"),
        ("asset,name,amount\nA,a,5\nB,b,\nC,c,1\n", "line 3.*'B' has no value"),
        ("asset,amount\nA,5\nB,1.5m\n", "line 3.*'1.5m'"),
        ("asset,amount\nA,1,000\nB,2,000\n", "line 2.*quotes"),
        ("asset,amount\nA,5\nB,2,000\n", "line 3.*3 cell"),
        ("asset,amount\nA,5\n,7\nB,1\n", "line 3.*no asset"),
        ("asset,amount\nA,5%\nB,700\n", "cannot be added"),
        ("asset,amount\nLongs\nA,5\nShorts\nB,7\n", "line 4.*no sign"),
        ("date,asset,amount\n2024-01-02,A,5\n,B,7\n", "line 3.*date"),
        ("date,A\n2024-01-02,5\n2024-01-02,7\n", "line 3.*twice"),
        ("date,A,B\n2024-01-02,5,1\n2024-01-03,7,x\n", "line 3.*'x'"),
        ("asset,long,short\nA,5,\nB,,7\n", "among 'long', 'short'"),
        ("A,B\n1,2\n3,4\n", "no dates"),
        ("asset,amount\n", "no rows"),
        ("asset,amount\nTotal,0\n", "no positions"),
    ],
)
def test_no_position_is_lost_or_bent_in_silence(text, words):
    with pytest.raises(rg.InputError, match=words):
        read(text)


@pytest.mark.parametrize(("step", "a_year"), [("5min", 105_000), ("B", 252), ("ME", 12)])
@pytest.mark.parametrize("volatility", [0.07, 0.25, 1.0])
def test_percent_is_told_from_decimals_at_any_pace(step, a_year, volatility):
    rows = np.random.default_rng(0).standard_t(5, (200, 4)) * volatility / np.sqrt(a_year * 5 / 3)
    returns = pd.DataFrame(rows, pd.date_range("2000", periods=200, freq=step))
    assert [type_of_returns(returns), type_of_returns(100 * returns)] == ["simple", "percent"]
    with pytest.raises(rg.InputError, match="--return-type"):
        type_of_returns(returns * 2.5 / volatility)


@pytest.mark.parametrize(
    ("text", "formula"),
    [
        *(
            (f"Ticker,Type,Qty,Price,Market Value\nA,Equity,10,3,30\nB,{kind},5,8,-1", "Qty*Price")
            for kind in ("Future", "CFD", "Equity Swap")
        ),
        ("Ticker,Position,PX_LAST\nA,10,3\nB,5,8", "Position*PX_LAST"),
        ("Ticker,Position,Avg Cost\nA,10,3\nB,5,8", "Position*Avg Cost"),
    ],
)
def test_an_amount_that_is_not_the_exposure_is_asked_about(tmp_path, text, formula):
    (file := tmp_path / "book.csv").write_text(text)
    with pytest.raises(rg.InputError, match=r"amount.column"):
        rg.read_positions(file)
    assert rg.read_positions(file, amount_column=formula).to_dict() == {"A": 30, "B": 40}


@pytest.mark.parametrize(
    "header",
    [
        "Ticker,Value,Ticker,Value",
        "Ticker,Market Value,Hedge,Hedge Value",
        "Long Ticker,Long MV,Short Ticker,Short MV",
    ],
)
@pytest.mark.parametrize("last", ["KO,-70", ","])
def test_a_second_block_of_positions_is_not_lost(header, last):
    text = f"{header}\nAAPL,100,MSFT,-50\nXOM,30,{last}\n"
    for options in {}, {"amount_column": header.split(",")[1]}:
        with pytest.raises(rg.InputError, match="second block of positions"):
            read(text, assets=["AAPL", "MSFT", "XOM", "KO"], **options)


@pytest.mark.parametrize("name", ["Shares +/-", "Δ Shares", "± Market Value"])
def test_the_sign_of_a_change_is_no_side(name):
    text = f"Ticker,Shares,Market Value,{name}\nA,10,1000,-12\nB,10,2000,34\n"
    assert read(text, amount_column="Market Value").to_dict() == {"A": 1000, "B": 2000}


@pytest.mark.parametrize(
    ("amount", "worth"),
    [("Amount", "EUR Equivalent"), ("Amount", "Total (USD)"), ("Notional", "In EUR")],
)
def test_foreign_amounts_beside_their_worth_are_asked_about(amount, worth):
    text = f"Asset,{amount},{worth}\nUSD,1040,1000\nJPY,163000,1000\n"
    with pytest.raises(rg.InputError, match="they differ"):
        read(text)
    assert read(text, amount_column=worth).tolist() == [1000, 1000]
