"""Invented prices in the layouts of real providers: A is 100, 110, 99 and B is 20, 21, 22."""

import re

import numpy as np
import pandas as pd
import pytest

from regauge.errors import InputError

A = [np.log(1.1), np.log(0.9)]
B = [np.log(21 / 20), np.log(22 / 21)]
DAYS = ["2024-01-16", "2024-01-17"]

SINGLE = {
    "yahoo": """Date,Open,High,Low,Close,Adj Close,Volume
2024-01-15,201.0,204.0,199.0,200.0,100.0,5000
2024-01-16,202.0,214.0,200.0,210.0,110.0,6000
2024-01-17,209.0,211.0,198.0,199.0,99.0,7000
""",
    "yfinance history": """Date,Open,High,Low,Close,Volume,Dividends,Stock Splits
2024-01-15 00:00:00+09:00,101.0,104.0,99.0,100.0,5000,0.0,0.0
2024-01-16 00:00:00+09:00,102.0,114.0,100.0,110.0,6000,0.0,0.0
2024-01-17 00:00:00+09:00,109.0,111.0,98.0,99.0,7000,0.0,0.0
""",
    "stooq in Polish": """Data,Otwarcie,Najwyzszy,Najnizszy,Zamkniecie,Wolumen\r
2024-01-15,101,104,99,100,5000\r
2024-01-16,102,114,100,110,6000\r
2024-01-17,109,111,98,99,7000\r
""",
    "investing": """\ufeff"Date","Price","Open","High","Low","Vol.","Change %"
"Jan 17, 2024","9,900.00","10,900.00","11,100.00","9,800.00","7.1M","-10.00%"
"Jan 16, 2024","11,000.00","10,200.00","11,400.00","10,000.00","-","10.00%"
"Jan 15, 2024","10,000.00","10,100.00","10,400.00","9,900.00","5.2K","0.10%"
""",
    "investing in German": """\ufeff"Datum","Zuletzt","Eröffn.","Hoch","Tief","Vol.","+/- %"
"17.01.2024","9.900,00","10.900,00","11.100,00","9.800,00","7,1M","-10,00%"
"16.01.2024","11.000,00","10.200,00","11.400,00","10.000,00","","10,00%"
"15.01.2024","10.000,00","10.100,00","10.400,00","9.900,00","5,2K","0,10%"
""",
    "investing in Spanish": """"Fecha","Último","Apertura","Máximo","Mínimo","Vol.","% var."
"17.01.2024","9.900","10.900","11.100","9.800","7,1M","-10,00%"
"16.01.2024","11.000","10.200","11.400","10.000","6,0M","10,00%"
"15.01.2024","10.000","10.100","10.400","9.900","5,2K","0,10%"
""",
    "investing in French": """"Date","Dernier","Ouv."," Plus Haut","Plus Bas","Vol.","Variation %"
"17/01/2024","9\u202f900,00","10 900,00","11 100,00","9 800,00","7,1M","-10,00%"
"16/01/2024","11\xa0000,00","10 200,00","11 400,00","10 000,00","6,0M","10,00%"
"15/01/2024","10 000,00","10 100,00","10 400,00","9 900,00","5,2K","0,10%"
""",
    "investing in Japanese": """"日付け","終値","始値","高値","安値","出来高","変化率 %"
"2024年01月17日","99.0","109.0","111.0","98.0","7.1M","-10.00%"
"2024年01月16日","110.0","102.0","114.0","100.0","6.0M","10.00%"
"2024年01月15日","100.0","101.0","104.0","99.0","5.2K","0.10%"
""",
    "nasdaq": """Date, Close/Last, Volume, Open, High, Low
01/17/2024, $99, 7000, $109.5, $111, $98
01/16/2024, $110.00, 6000, $102, $114, $100
01/15/2024, $100, 5000, $101, $104, $99
""",
    "alpha vantage": """date,1. open,2. high,3. low,4. close,5. volume
2024-01-17,109.0,111.0,98.0,99.0,7000
2024-01-16,102.0,114.0,100.0,110.0,6000
2024-01-15,101.0,104.0,99.0,100.0,5000
""",
    "exchange candles": """timestamp,open,high,low,close,volume
1705276800000,101.0,104.0,99.0,100.0,5.5
1705363200000,102.0,114.0,100.0,110.0,6.5
1705449600000,109.0,111.0,98.0,99.0,7.5
""",
}

NAMED = {
    "fred": "observation_date,A\n2024-01-15,100\n2024-01-16,110\n2024-01-17,99\n",
    "yfinance, one ticker": """Price,Close,High,Low,Open,Volume
Ticker,A,A,A,A,A
Date,,,,,
2024-01-15,100.0,104.0,99.0,101.0,5000
2024-01-16,110.0,114.0,100.0,102.0,6000
2024-01-17,99.0,111.0,98.0,109.0,7000
""",
    "stooq bulk": """<TICKER>,<PER>,<DATE>,<TIME>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<VOL>,<OPENINT>
A,D,20240115,000000,101,104,99,100,5000,0
A,D,20240116,000000,102,114,100,110,6000,0
A,D,20240117,000000,109,111,98,99,7000,0
""",
    "bundesbank": """\ufeff"";A;A_FLAGS
"";Kurs für A;
Dezimalstellen;2;
Einheit;USD;
Stand vom;18.01.2024 16:01:15 Uhr;
2024-01-14;.;Kein Wert vorhanden
2024-01-15;100,00;
2024-01-16;110,00;
2024-01-17;99,00;
"";Bemerkung: keine;
""",
    "bloomberg history": """Security,A,
Start Date,1/15/2024,
End Date,1/17/2024,
Period,D,
,,
Date,PX_LAST,PX_VOLUME
1/17/2024,99,7000
1/16/2024,110,#N/A N/A
1/15/2024,100,5000
""",
    "quantmod": """"Index","A.Open","A.High","A.Low","A.Close","A.Volume","A.Adjusted"
2024-01-15,201,204,199,200,5000,100
2024-01-16,202,214,200,210,6000,110
2024-01-17,209,211,198,199,7000,99
""",
    "ecb data portal": """"DATE","TIME PERIOD","A"
"2024-01-15","15 Jan 2024","100.0"
"2024-01-16","16 Jan 2024","110.0"
"2024-01-17","17 Jan 2024","99.0"
""",
}

ROWS = "2024-01-15,100,20.0\n2024-01-16,110,21.0\n2024-01-17,99,22.0\n"
BY_FIELD = "2024-01-15,100,20.0,7,8\n2024-01-16,110,21.0,9,6\n2024-01-17,99,22.0,5,4\n"
BY_ASSET = "2024-01-15,7,100,8,20.0\n2024-01-16,9,110,6,21.0\n2024-01-17,5,99,4,22.0\n"
PAIRS = {
    "wide": "Date,A,B\n" + ROWS,
    "no name for the dates": ",A,B\n" + ROWS,
    "titles": "Closing prices\n\nExported,2024-02-01\nRows,3\n\nDate,A,B\n" + ROWS,
    "padded titles": "Prices,,\n2024-02-01,,\nRows,3,\n,,\nDate,A,B\n" + ROWS + ",,\nSource: x,,\n",
    "units": "Date,A,B\n,USD,EUR\n" + ROWS,
    "groups": ",Shares,\nHandelstag,A,B\n" + ROWS,
    "totals": "Date,A,B\n" + ROWS + "Total,309,63\n",
    "second table": "Date,A,B\n" + ROWS + "\nVolumes\nDate,A,B\n2024-01-15,1,2\n",
    "wider second table": "Date,A,B\n" + ROWS + "\nDate,A,B,C\n2024-01-15,1,2,3\n",
    "files pasted together": "Date,A,B\n" + ROWS.replace("\n2024-01-17", "\nDate,A,B\n2024-01-17"),
    "empty rows": "\nDate,A,B\n\n" + ROWS.replace("\n", "\n,,\n  \n"),
    "comments": "# made today, by hand\n# 3 rows\nDate,A,B\n" + ROWS + "# end\n",
    "ecb": "Date,A,X,B,\n2024-01-17,99,N/A,22,\n2024-01-16,110,N/A,21,\n2024-01-15,100,N/A,20,\n",
    "some trailing commas": "Date,A,B\n" + ROWS.replace("21.0", "21.0,,"),
    "old mac": ("Date,A,B\n" + ROWS).replace("\n", "\r"),
    "doubled returns": ("Date,A,B\n" + ROWS).replace("\n", "\r\r\n"),
    "tabs": ("Date,A,B\n" + ROWS).replace(",", "\t"),
    "aligned": ("Date,A,B\n" + ROWS).replace(",", "    "),
    "separator line": "sep=;\n" + ("Date,A,B\n" + ROWS).replace(",", ";").replace(".", ","),
    "markdown": "|Date|A|B|\n|--|--|--|\n|" + ROWS.replace(",", "|").replace("\n", "|\n|")[:-1],
    "dates last": "A,B,Date\n100,20,2024-01-15\n110,21,2024-01-16\n99,22,2024-01-17\n",
    "date in parts": "Year,Month,Day,A,B\n2024,1,15,100,20\n2024,1,16,110,21\n2024,1,17,99,22\n",
    "r write.csv": '"","Date","A","B"\n"1",2024-01-15,100,20\n"2",2024-01-16,110,21\n'
    '"3",2024-01-17,99,22\n',
    "r write.table": '"A" "B"\n"2024-01-15" 100 20\n"2024-01-16" 110 21\n"2024-01-17" 99 22\n',
    "yfinance new": "Price,Close,Close,Volume,Volume\nTicker,A,B,A,B\nDate,,,,\n" + BY_FIELD,
    "yfinance old": ",Adj Close,Adj Close,Close,Close\n,A,B,A,B\nDate,,,,\n" + BY_FIELD,
    "yfinance by ticker": "Ticker,A,A,B,B\nPrice,Open,Close,Open,Close\nDate,,,,\n" + BY_ASSET,
    "yfinance closes": "Price,Close,Close\nTicker,A,B\nDate,,\n" + ROWS,
    "merged fields": "Price,Close,,Volume,\nTicker,A,B,A,B\nDate,,,,\n" + BY_FIELD,
    "merged assets": ",A,,B,\nDates,PX_OPEN,PX_LAST,PX_OPEN,PX_LAST\n" + BY_ASSET,
    "bloomberg": ",A,B\n,Last Price,Last Price\nDates,PX_LAST,PX_LAST\n" + ROWS,
    "flattened": "Date,Close_A,Close_B,Volume_A,Volume_B\n" + BY_FIELD,
    "own dates": """A,,,B,
Date,PX_LAST,,Date,PX_LAST
1/15/2024,100,,1/15/2024,20
1/16/2024,110,,1/16/2024,21
1/17/2024,99,,1/17/2024,22
""",
    "long": "date,ticker,close,volume\n2024-01-15,A,100,1\n2024-01-15,B,20,1\n2024-01-16,A,110,1\n"
    "2024-01-16,B,21,1\n2024-01-17,A,99,1\n2024-01-17,B,22,1\nSource: x,y,,\n",
    "long, unknown names": "Papier;Tag;Wert\nA;17.01.2024;99\nA;16.01.2024;110\nA;15.01.2024;100\n"
    "B;17.01.2024;22\nB;16.01.2024;21\nB;15.01.2024;20\n",
}


def check(returns, expected):
    assert list(returns.columns) == list(expected)
    assert list(returns.index) == list(pd.to_datetime(DAYS))
    np.testing.assert_allclose(returns.to_numpy().T, list(expected.values()), rtol=1e-12)


@pytest.mark.parametrize("layout", SINGLE)
def test_one_asset_is_named_after_its_file(load, layout):
    check(load(SINGLE[layout], "BRK.B.csv").returns, {"BRK.B": A})


@pytest.mark.parametrize("layout", NAMED)
def test_one_asset_named_in_the_file(load, layout):
    check(load(NAMED[layout]).returns, {"A": A})


@pytest.mark.parametrize("layout", PAIRS)
def test_two_assets(load, layout):
    check(load(PAIRS[layout]).returns, {"A": A, "B": B})


def test_french_monthly(load):
    reading = load(
        "Made from the 202401 database.\nMissing data are -99.99 or -999.\n\n"
        "  Returns -- Monthly\n,Mkt-RF,Gold ,RF\n192607,  2.96,-99.99,  0.22\n"
        "192608, -2.64,  1.50,  0.25\n192609,  0.36, -3.10,  0.23\n\n"
        " Annual Factors: January-December \n,Mkt-RF,Gold ,RF\n  1927, 29.47, 1.0, 3.12\n\n(c) x\n"
    )
    assert list(reading.returns.index) == list(pd.date_range("1926-07", periods=3, freq="MS"))
    np.testing.assert_array_equal(reading.returns["Gold"], [np.nan, 1.5, -3.1])
    assert reading.returns["Mkt-RF"].tolist() == [2.96, -2.64, 0.36]
    assert "lines 10-14" in reading.notices[-1]


CRSP = """PERMNO,date,TICKER,COMNAM,PRC,RET
10001,20240115,AA,"A, INC",100,C
10001,20240116,AA,"A, INC",-110,0.100000
10001,20240117,AB,"A, INC",99,-0.100000
10002,20240116,,B CORP,21,-66.0
10002,20240117,BB,B CORP,22,0.047619
"""


def test_crsp_codes_are_missing_returns(load):
    returns = load(CRSP).returns
    np.testing.assert_array_equal(returns["10001"], [np.nan, 0.1, -0.1])
    np.testing.assert_array_equal(returns["10002"], [np.nan, np.nan, 0.047619])


def test_crsp_midpoints_are_prices(load):
    np.testing.assert_allclose(load(CRSP, kind="prices").returns["10001"], A)


def test_own_dates_of_unequal_length(load):
    text = "Date,A,Date,B\n2024-01-15,100,2024-01-15,20\n2024-01-16,110,2024-01-17,22\n"
    returns = load(text + "2024-01-17,99,,\n").returns
    check(returns, {"A": A, "B": [np.nan, np.log(1.1)]})


@pytest.mark.parametrize("names", ["LOW,OPEN", "DAY,NA", "7203,6758", "ID,RET", "Mar-24,Jun-24"])
def test_assets_whose_names_look_like_something_else(load, names):
    check(load(f"Date,{names}\n" + ROWS).returns, dict(zip(names.split(","), [A, B], strict=True)))


def test_ticker_na_in_a_long_table(load):
    text = "date,ticker,price\n2024-01-15,NA,100.0\n2024-01-16,NA,110.0\n2024-01-17,NA,99.0\n"
    check(load(text).returns, {"NA": A})


def test_spellings_of_one_ticker_are_merged(load):
    reading = load(PAIRS["long"].replace("16,A", "16,a"))
    check(reading.returns, {"A": A, "B": B})
    assert "'A', 'a' for one asset" in reading.notices[-1]


@pytest.mark.parametrize(
    ("text", "labels", "index"),
    [
        ("A,B\n100,20\n110,21\n99,22\n", ["A", "B"], [1, 2]),
        ('"","A","B"\n"1",100,20\n"2",110,21\n"3",99,22\n', ["A", "B"], [2, 3]),
        ("date,A,B\n1,100,20\n2,110,21\n3,99,22\n", ["A", "B"], [2, 3]),
        (",0,1\n0,100.0,20.0\n1,110.0,21.0\n2,99.0,22.0\n", ["0", "1"], [1, 2]),
        ("time,A,B\n1991.496,100,20\n1991.5,110,21\n1991.504,99,22\n", ["A", "B"], [1, 2]),
        ("1.0e+02 2.0e+01\n1.1e+02 2.1e+01\n9.9e+01 2.2e+01\n", ["column1", "column2"], [1, 2]),
    ],
)
def test_no_dates(load, text, labels, index):
    returns = load(text).returns
    assert (list(returns.columns), list(returns.index)) == (labels, index)
    np.testing.assert_allclose(returns.to_numpy().T, [A, B])


def test_bars_in_an_unknown_language_are_not_four_assets(load, refusal):
    rng = np.random.default_rng(0)
    path = 100 * np.exp(rng.normal(0, 0.004, 240).cumsum()).reshape(40, 6)
    bars = {"Avaus": path[:, 0], "Ylin": path.max(1), "Alin": path.min(1), "Loppu": path[:, -1]}
    text = pd.DataFrame(bars, pd.date_range("2024", periods=40)).to_csv()
    assert "--field" in refusal(text)
    np.testing.assert_allclose(load(text, field="loppu").prices["data"], path[:, -1])
    assert load(text, layout="wide").returns.shape == (39, 4)


def test_assets_that_start_at_one_price_are_no_bars(load):
    steps = np.random.default_rng(0).normal(0, 0.01, (40, 25, 6))
    for panel in 100 * np.exp(steps.cumsum(axis=1) - steps[:, :1]):
        assert load(pd.DataFrame(panel, columns=[*"ABCDEF"]).to_csv()).returns.shape == (24, 6)


def test_overrides(load):
    assert load(SINGLE["yahoo"], field="close").prices["data"].tolist() == [200, 210, 199]
    assert load(PAIRS["yfinance new"], field="Volume", kind="prices").prices["B"].tolist() == [
        8,
        6,
        4,
    ]
    assert list(load(CRSP.replace(",,", ",BB,"), asset_column="ticker").returns) == [
        "AA",
        "AB",
        "BB",
    ]
    assert list(load(PAIRS["units"], header_line=2).returns) == ["USD", "EUR"]
    assert list(load(ROWS, header_line=0).returns) == ["column2", "column3"]
    assert load("A\n99\n110\n100\n", newest_first=True).prices["A"].tolist() == [100, 110, 99]
    assert list(load("t,A\n11,100\n12,110\n", date_column="none").returns) == ["t", "A"]
    check(load(PAIRS["wide"].replace(",", "~"), delimiter="~").returns, {"A": A, "B": B})


@pytest.mark.parametrize("names", ["0,1", "1,2", "7203,6758", "DAY,T"])
def test_undated_returns_keep_their_header_and_order(load, names):
    returns = load(f"{names}\n0.01,0.02\n-0.03,-0.01\n0.02,0.005\n").returns
    assert list(returns) == names.split(",")
    assert returns.iloc[:, 0].tolist() == [0.01, -0.03, 0.02]


def test_a_first_row_of_missing_marks_is_no_header(load):
    returns = load("A,B\nNA,NA\n0.01,-0.02\n-0.01,0.03\n").returns
    np.testing.assert_array_equal(returns["B"], [np.nan, -0.02, 0.03])


@pytest.mark.parametrize("rows", [ROWS, ROWS.replace("-", "")])
def test_many_details_above_the_table(load, rows):
    details = "".join(f"Detail {i},{i},\n" for i in range(15))
    check(load(details + "Date,A,B\n" + rows).returns, {"A": A, "B": B})


def test_one_series_in_sdmx(load):
    rows = "".join(f"EXR.D,D,{row[:-5]},A,4,0\n" for row in ROWS.splitlines())
    header = "KEY,FREQ,TIME_PERIOD,OBS_VALUE,OBS_STATUS,DECIMALS,UNIT_MULT\n"
    check(load(header + rows, "A.csv").returns, {"A": A})


@pytest.mark.parametrize("between", [",,\n,,\n", "\n", "\nEqual weighted\n"])
@pytest.mark.parametrize("step", [1, -1])
def test_a_second_table_without_a_header(load, between, step):
    first = ["202101,1.2,-0.4\n", "202102,-0.8,0.9\n", "202103,0.5,-1.1\n", "202104,-0.3,0.6\n"]
    second = ["202102,0.22,0.45\n", "202103,0.23,0.46\n"]
    reading = load("".join(["date,A,B\n", *first[::step], between, *second[::step]]))
    assert reading.returns["A"].tolist() == [1.2, -0.8, 0.5, -0.3]
    assert "left out what follows the table" in reading.notices[0]


def test_a_gap_between_assets_or_years_ends_no_table(load):
    check(
        load(PAIRS["long, unknown names"].replace("\nB;17", "\n\nB;17")).returns, {"A": A, "B": B}
    )
    *early, late = ROWS.splitlines(keepends=True)
    check(load("".join(["Date,A,B\n", late, "\n", *early])).returns, {"A": A, "B": B})


HISTORY = """ACME History,,,,
Date,Close,%Chg,Volume,
2021-03-05,10.6,0.029,580,
2021-03-04,10.3,0.020,520,
2021-03-03,10.1,-0.029,470,
2021-03-02,10.4,0.020,610,
2021-03-01,10.2,0.010,500,
"""


@pytest.mark.parametrize(
    "summary",
    [
        "Acme,,,,\n,,,,\nHigh,10.7,2021-03-05,Up,0.029\nLow,9.9,2021-03-01,Down,-0.028\n,,,,\n",
        "Statistic,Value,Date\nHigh,10.7,2021-03-05\nLow,9.9,2021-03-01\nLast,10.6,2021-03-05\n\n",
        "Date,Dividend\n2020-09-01,0.10\n2020-12-01,0.11\n\n",
        "High,10.7,2021-03-05\nLow,9.9,2021-03-01\n",
        "Mean,10.32,0.01\nDeviation,0.19,0.02\n\n",
    ],
)
def test_a_summary_above_the_history(load, summary):
    text = summary + HISTORY
    try:
        reading = load(text)
    except InputError as error:
        reading = load(text, header_line=int(re.search(r"--header-line (\d+)", str(error))[1]))
    assert reading.returns["data"].round(4).tolist() == [0.0194, -0.0293, 0.0196, 0.0287]


@pytest.mark.parametrize(
    "top",
    [
        "NAME,ISIN,2016,2017,2018",
        "NAME,ISIN,2018,2017,2016",
        "Date,ISIN,2016-01-04,2016-01-05,2016-01-06",
        "NAME,ISIN,FY2016,FY2017,FY2018",
        "NAME,ISIN,201601,201602,201603",
        "NAME,ISIN,20160104,20160105,20160106",
        "NAME,ISIN,Jan-16,Feb-16,Mar-16",
        "NAME,ISIN,2016-01-04,2016-01-05,2016-01-06",
    ],
)
@pytest.mark.parametrize("flaw", ["", ',,"$$ER: no such code",,\n'])
def test_dates_across_the_top(refusal, top, flaw):
    rows = [
        "ALPHA,XX1,1328.4,1871.5,1767.4\n",
        "BETA,XX2,197.7,242.9,296.1\n",
        "C,XX3,6.8,7.1,8.5\n",
    ]
    assert "dates across the top" in refusal("".join([top, "\n", flaw, *rows[:2], flaw, rows[2]]))


@pytest.mark.parametrize("corner", ["Year", ""])
def test_months_across_the_top(load, refusal, corner):
    months = list(pd.date_range("2020", periods=12, freq="MS").strftime("%b"))
    values = np.random.default_rng(0).normal(0, 2, (5, 13)).round(2)
    years = pd.Index(range(2018, 2023), name=corner)
    text = pd.DataFrame(values, years, [*months, "YTD"]).to_csv()
    message = refusal(text)
    assert "dates across the top" in message
    column = message.removesuffix(".").split("--date-column ")[1]
    np.testing.assert_array_equal(load(text, date_column=column).returns, values)


def test_assets_that_are_named_like_dates(load, refusal):
    text = "Mar-24,Jun-24\n100,20.0\n110,21.0\n99,22.0\n"
    assert "--date-column none" in refusal(text)
    np.testing.assert_allclose(load(text, date_column="none").returns.T, [A, B])


@pytest.mark.parametrize("overlap", [0, 1])
def test_exports_pasted_together_with_an_empty_line(load, overlap):
    rows = ROWS.splitlines(keepends=True)
    text = "".join(["Date,A,B\n", *rows[:2], "\nDate,A,B\n", *rows[2 - overlap :]])
    check(load(text).returns, {"A": A, "B": B})


def test_exports_of_one_ticker_each_pasted_together(load):
    rows = [line.split(",") for line in ROWS.splitlines()]
    text = "\n".join(
        "Date,Ticker,Close\n" + "".join(f"{row[0]},{name},{row[at]}\n" for row in rows)
        for at, name in enumerate("AB", 1)
    )
    check(load(text).returns, {"A": A, "B": B})


def test_the_same_header_over_the_same_dates_starts_another_table(load):
    reading = load(f"Date,A,B\n{ROWS}\nDate,A,B\n{ROWS.replace('.0', '.5')}")
    check(reading.returns, {"A": A, "B": B})
    assert "left out what follows the table" in reading.notices[-1]


def test_the_same_header_over_other_sorts_of_rows_starts_another_table(load):
    check(load(f"Date,A,B\n{ROWS}\nDate,A,B\n2024,3.1,4.2\n").returns, {"A": A, "B": B})
    assert len(load("A,B\n10.5,20\n11,21\n12,22\n\nA,B\n30.5,40\n31,41\n").prices) == 3


def test_parts_of_the_date_are_no_assets(load):
    text = "Date,Year,Month,A,DAY\n2021-03-31,2021,3,100,31\n2021-04-01,2021,4,110,32\n"
    assert list(load(text).prices) == ["A", "DAY"]


@pytest.mark.parametrize("options", [{}, {"field": "Price"}, {"kind": "prices"}])
@pytest.mark.parametrize("name", ["Name", "Ticker"])
def test_a_snapshot_is_not_a_history(refusal, name, options):
    text = f"{name},Price,Volume\nAlpha,101.5,900\nBeta,98.25,800\nGamma,99.5,700\n"
    assert f"a row for each asset in {name!r}" in refusal(text, **options)


def test_one_price_for_each_asset_is_refused_whatever_its_date(refusal):
    text = "date,ticker,close\n2024-01-02,A,100\n2024-01-03,B,50\n2024-01-04,C,20\n"
    assert "one date only" in refusal(text)
    assert "one date only" in refusal("date,A,B\n2024-01-02,100,\n2024-01-03,,50\n", kind="prices")


def test_row_numbers_that_come_twice_are_no_asset(load):
    prices = load("time,year,gold\n1,1,306.25\n2,2,299.5\n3,3,303.45\n4,4,296.75\n").prices
    assert prices.to_dict("list") == {"gold": [306.25, 299.5, 303.45, 296.75]}


@pytest.mark.parametrize("total", ["Grand Total", "Gesamtergebnis", "Total général"])
def test_the_total_of_a_pivot_table_is_no_asset(load, total):
    text = f"Row Labels,A,B,{total}\n2024-01-15,100,20,120\n2024-01-16,110,21,131\n"
    reading = load(text + "2024-01-17,99,22,121\n")
    np.testing.assert_allclose(reading.returns.T, [A, B])
    assert total in reading.notices[0]
    assert list(load(text, layout="wide").returns) == ["A", "B", total]
