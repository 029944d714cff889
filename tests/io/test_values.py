"""Cells, dates, and the step from prices to returns."""

import numpy as np
import pandas as pd
import pytest

from regauge.io.dates.written import parse_date
from regauge.io.numbers import parse_number
from regauge.io.returns import next_returns


def column(cells, delimiter=";", dates=None):
    dates = dates or [f"2024-01-{day:02}" for day in range(1, len(cells) + 1)]
    rows = [("Date", "A"), *zip(dates, cells, strict=True)]
    return "".join(f'"{date}"{delimiter}"{cell}"\n' for date, cell in rows)


def dated(dates):
    return column([0.01 * (-1) ** i for i in range(len(dates))], ",", dates)


@pytest.mark.parametrize("mark", ["", "N/A", "null", ".", "#N/A", "-99.99", "NA", "#DIV/0!", " - "])
def test_a_gap_is_bridged(load, mark):
    returns = load(column(["100.5", mark, "103.515"])).returns["A"]
    np.testing.assert_allclose(returns, [np.nan, np.log(1.03)])


@pytest.mark.parametrize("price", [0, -5])
def test_returns_that_touch_a_price_of_zero_or_below_are_missing(load, price):
    reading = load(column([100, 101, price, "", 103, 104]))
    expected = [np.log(1.01), np.nan, np.nan, np.nan, np.log(104 / 103)]
    np.testing.assert_allclose(reading.returns["A"], expected)
    assert "'A' on 2024-01-03" in reading.notices[0]


def test_levels_give_differences_in_a_file_and_row_by_row(load):
    levels, expected = [0.5, 0.0, np.nan, -0.25, 0.25], [-0.5, np.nan, -0.25, 0.5]
    reading = load(column(levels), kind="levels")
    np.testing.assert_array_equal(reading.returns["A"], expected)
    assert (reading.kind, reading.notices) == ("levels", ())
    last = np.array(levels[:1])
    for level, move in zip(levels[1:], expected, strict=True):
        moves, last = next_returns(np.array([level]), last, "levels")
        np.testing.assert_array_equal(moves, [move])


@pytest.mark.parametrize("rows", [40, 9000])
def test_ragged_prices_against_pandas(load, rows):
    rng = np.random.default_rng(1)
    prices = pd.DataFrame(
        50 * np.exp(rng.normal(0, 0.01, (rows, 6)).cumsum(0)), columns=[*"ABCDEF"]
    )
    prices.index = pd.date_range("1990", periods=rows)
    prices = prices.mask(rng.random(prices.shape) < 0.3)
    prices.iloc[:20, 1] = prices.iloc[-9:, 2] = np.nan
    prices.iloc[0, 3] = 50.0
    expected = np.log(prices / prices.ffill().shift()).iloc[1:]
    long = prices.melt(var_name="ticker", value_name="close", ignore_index=False)
    for text in (prices.to_csv(), prices.to_csv() + "The end\n", long.to_csv()):
        np.testing.assert_array_equal(load(text).returns, expected)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.5%", "-0.07 %"], [0.015, -0.0007]),
        (["1,5%", "(2,5%)"], [0.015, -0.025]),
        (["1,234.5", "2,013", "1,23,456.7"], [1234.5, 2013, 123456.7]),
        (["2.013", "1.234,5", "1 234,5 €"], [2013, 1234.5, 1234.5]),
        (["2,013", "0,5"], [2.013, 0.5]),
        (["1'234.5", "$12", "-$3.5", "US$ 4"], [1234.5, 12, -3.5, 4]),
        (["−1.5", "2.5-", "１２.５", "+1E-3", ".5"], [-1.5, -2.5, 12.5, 0.001, 0.5]),
    ],
)
def test_spellings_of_numbers(load, cells, values):
    assert load(column(cells), kind="returns").returns["A"].tolist() == values


@pytest.mark.parametrize("text", ["1,5", "12,34.5", "1.2.3", "about 3", "1e", "0x10", "1_000", "%"])
def test_not_numbers(text):
    assert parse_number(text) is None


@pytest.mark.parametrize(("mark", "delimiter"), [(",", ","), (",", ";"), (".", ";")])
def test_a_number_ambiguous_throughout(load, refusal, mark, delimiter):
    text = column([f"2{mark}013", f"2{mark}020"], delimiter)
    assert "line 2, column 'A'" in refusal(text)
    assert "--decimal" in refusal(text)
    assert load(text, decimal=mark).prices["A"].tolist() == [2.013, 2.02]
    assert load(text, decimal=".,".replace(mark, "")).prices["A"].tolist() == [2013, 2020]


def test_mixed_decimal_marks_are_refused(refusal):
    assert "--decimal" in refusal("Date;A;B\n2024-01-02;10.5;20,5\n2024-01-03;10.6;20,6\n")


def test_own_marks_for_missing(load):
    reading = load(column([100, "halted", 0, "inf", 103]), missing=["halted", "0", "inf"])
    np.testing.assert_allclose(reading.returns["A"], [np.nan] * 3 + [np.log(1.03)])


def test_an_empty_line_in_a_single_column_is_a_gap(load):
    np.testing.assert_allclose(load("A\n100\n\n103\n\n").returns["A"], [np.nan, np.log(1.03)])


def test_a_single_column_with_decimal_commas(load):
    assert load("A\n100,5\n101,25\n99\n").prices["A"].tolist() == [100.5, 101.25, 99]


WALK = np.exp(np.random.default_rng(2).normal(0, 0.02, 30).cumsum())
STEPS = np.random.default_rng(3).normal(0, 0.01, 30)


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (WALK, "prices"),
        (1e-6 * WALK, "prices"),
        (STEPS, "returns"),
        (100 * STEPS, "returns"),
        (10_000 * STEPS, "returns"),
        ([0.01, -0.02], "returns"),
        ([100, -5, 103], "prices"),
    ],
)
def test_kind(load, values, kind):
    reading = load(column(values))
    assert reading.kind == kind
    assert [each.what.split(",")[0] for each in reading.assumptions if each.flag == "--kind"] == [
        kind
    ]
    held = reading.returns if kind == "returns" else reading.prices
    assert held["A"].tolist() == list(values)


@pytest.mark.parametrize(
    "values", [1 + STEPS, np.abs(STEPS), [0.01, 0.011], np.linspace(-1, 1, 30)]
)
def test_unclear_kind(load, refusal, values):
    assert "--kind" in refusal(column(values))
    assert load(column(values), kind="returns").returns["A"].tolist() == list(values)


def test_prices_beside_returns(refusal):
    message = refusal(pd.DataFrame({"P": 100 * WALK, "R": STEPS}).to_csv())
    assert "'P' look(s) like prices, but 'R' like returns" in message


@pytest.mark.parametrize(
    "pattern",
    [
        "%Y%m%d",
        "%b %d, %Y",
        "%d.%m.%Y",
        "%m/%d/%Y",
        "%d/%m/%y",
        "%Y/%m/%d",
        "%d-%b-%y",
        "%d%b%Y",
        "%A, %B %d, %Y",
        "%d %B %Y",
        "%m/%d/%Y 0:00",
        "%m/%d/%Y 12:00:00 AM",
        "%Y-%m-%dT00:00:00.000Z",
        "%Y-%m-%d 00:00:00 UTC",
        "%Y-%m-%d 00:00:00+0530",
        "%Y%m%d 00:00:00",
    ],
)
def test_spellings_of_dates(load, pattern):
    days = pd.date_range("2023-12-02", periods=100)
    assert list(load(dated(list(days.strftime(pattern)))).returns.index) == list(days)


@pytest.mark.parametrize(
    ("cells", "times"),
    [
        (["45293", "45294.5"], ["2024-01-02", "2024-01-03 12:00"]),
        (["1704153600", "1704153660"], ["2024-01-02", "2024-01-02 00:01"]),
        (["1704153600000000000", "1704240000000000000"], ["2024-01-02", "2024-01-03"]),
        (["2023-12", "2024-01"], ["2023-12-01", "2024-01-01"]),
        (["Dec-23", "Jan-24"], ["2023-12-01", "2024-01-01"]),
        (["2023Q4", "2024Q1"], ["2023-10-01", "2024-01-01"]),
        (["2023", "2024"], ["2023-01-01", "2024-01-01"]),
        (["02.01.2024", "03.01.2024"], ["2024-01-02", "2024-01-03"]),
        (["1/9/2024 9:30", "1/13/2024 16:05"], ["2024-01-09 09:30", "2024-01-13 16:05"]),
        (["12/30/62", "12/31/62"], ["1962-12-30", "1962-12-31"]),
        (["3 déc. 2024", "4. Dezember 2024"], ["2024-12-03", "2024-12-04"]),
        (["2024-03-08 00:00-05:00", "2024-03-11 00:00-04:00"], ["2024-03-08", "2024-03-11"]),
        (
            ["2024-11-03T01:30:00-04:00", "2024-11-03T01:30:00-05:00"],
            ["2024-11-03 05:30", "2024-11-03 06:30"],
        ),
    ],
)
def test_times(load, cells, times):
    assert list(load(dated(cells)).returns.index) == list(map(pd.Timestamp, times))


def test_date_and_time_in_two_columns(load):
    index = load("Date,Time,A\n2024-01-02,09:30,10.5\n2024-01-02,09:31,10.6\n").prices.index
    assert list(index) == list(pd.date_range("2024-01-02 09:30", periods=2, freq="min"))


def test_day_and_month_ambiguous_throughout(load, refusal):
    text = dated(["01/02/2024", "01/03/2024"])
    assert "--date-order" in refusal(text)
    assert load(text, date_order="dmy").returns.index[1] == pd.Timestamp("2024-03-01")
    assert load(text, date_order="mdy").returns.index[1] == pd.Timestamp("2024-01-03")


def test_a_short_year_that_may_lead(load, refusal):
    text = dated(["24/01/15", "24/01/16", "24/01/17"])
    assert "--date-order" in refusal(text)
    assert load(text, date_order="ymd").returns.index[0] == pd.Timestamp("2024-01-15")


def test_own_date_pattern(load, refusal):
    text = dated(["day 032 of 2024", "day 033 of 2024"])
    assert "--date-format" in refusal(text)
    assert load(text, date_format="day %j of %Y").returns.index[0] == pd.Timestamp("2024-02-01")


@pytest.mark.parametrize("pattern", ["2023-02-{}", "{}.02.2023", "Feb {}, 2023", "202302{}"])
def test_an_impossible_date(refusal, pattern):
    message = refusal(dated([pattern.format(day) for day in (21, 22, 23, 24, 27, 30)]))
    assert "line 7, column 'Date'" in message


@pytest.mark.parametrize("text", ["1.234.567", "24-Jan", "12.5", "Total", "", "2024-01-02 25:00"])
def test_not_dates(text):
    assert parse_date(text) is None


YIELDS = """Date,1 Mo,2 Yr,10 Yr
2021-03-01,0.03,0.13,1.45
2021-03-02,0.01,0.13,1.42
2021-03-03,0.00,0.14,1.47
2021-03-04,0.02,0.14,1.54
2021-03-05,0.04,0.15,1.56
2021-03-08,0.03,0.17,1.59
"""


@pytest.mark.parametrize("header", ["1 Mo,2 Yr,10 Yr", "A,B,C"])
def test_yields_that_touch_zero(load, refusal, header):
    text = YIELDS.replace("1 Mo,2 Yr,10 Yr", header)
    assert "--kind levels" in refusal(text)
    moves = load(text, kind="levels").returns.iloc[:, 0]
    np.testing.assert_allclose(moves, [-0.02, -0.01, 0.02, 0.02, -0.01])


def test_columns_that_are_terms_may_be_yields(refusal):
    assert "--kind levels" in refusal(YIELDS.replace("0.00", "0.02"))


LONG_WALK = np.random.default_rng(4).normal(0, 0.03, 900).cumsum().round(2)


@pytest.mark.parametrize("name", ["A", "Close", "value"])
@pytest.mark.parametrize(
    "levels",
    [
        LONG_WALK - LONG_WALK.min(),
        LONG_WALK - np.quantile(LONG_WALK, 0.02),
        100 * (LONG_WALK - np.median(LONG_WALK)),
        LONG_WALK - LONG_WALK.max() - 0.1,
        np.array([-0.52, -0.55, -0.51, -0.49]),
        np.array([0.18, 0.11, 0.06, 0.04, 0.04, -0.05, -0.01, 0.03, 0.11, 0.19]),
        np.array([0.25, 0.21, 0.2, 0.17, 0.14, 0.12, 0.0, 0.08]),
    ],
    ids=[
        "touches zero",
        "dips below",
        "basis points",
        "negative",
        "few",
        "inverts",
        "drops to zero",
    ],
)
def test_levels_are_asked_about(load, refusal, name, levels):
    text = pd.DataFrame(
        {name: levels.round(4)}, pd.date_range("2020", periods=len(levels))
    ).to_csv()
    assert "--kind levels" in refusal(text)
    np.testing.assert_allclose(load(text, kind="levels").returns[name], np.diff(levels), atol=1e-4)


@pytest.mark.parametrize("bad", [0, -37.63])
def test_prices_with_a_bad_tick_are_no_levels(load, bad):
    prices = (20 * WALK).round(2)
    prices[[9, 20]] = bad
    assert load(column(prices)).kind == "prices"


@pytest.mark.parametrize("header", ["date,TICKER,RET", "date,id,return"])
def test_codes_for_missing_returns(load, header):
    cells = ["0.01", "-66", "-0.02", "-99.0", "C", "0.015"]
    rows = (f"2024010{day},{name},{cell}" for day, cell in enumerate(cells, 1) for name in "AB")
    returns = load("\n".join([header, *rows])).returns["A"]
    np.testing.assert_array_equal(returns, [0.01, np.nan, -0.02, np.nan, np.nan, 0.015])


def test_codes_in_a_wide_table_but_not_among_percentages(load):
    assert load(column([0.01, -66, -0.02, 0.03])).returns["A"].isna().sum() == 1
    assert load(column([1.5, -66, -2.5, 0.3])).returns["A"].tolist() == [1.5, -66, -2.5, 0.3]


@pytest.mark.parametrize("pattern", ["%m/%d/%Y", "%d/%m/%Y"])
def test_the_firsts_of_months_settle_the_order(load, pattern):
    months = pd.date_range("1957", periods=15, freq="MS")
    assert list(load(dated(list(months.strftime(pattern)))).returns.index) == list(months)


def test_years_and_quarters(load):
    index = load("year,quarter,A\n1959,3,10.5\n1959,4,10.6\n1960,1,10.4\n").prices.index
    assert list(index) == list(pd.date_range("1959-07", periods=3, freq="QS"))


def test_unix_time_through_1970_keeps_its_unit(load):
    days = pd.date_range("1969-12", "2024", freq="20D", unit="ms")
    assert list(load(dated(list(days.astype("int64")))).returns.index) == list(days)


@pytest.mark.parametrize("step", [1, -1])
def test_unix_time_of_mixed_units_without_a_header(load, step):
    days = pd.bdate_range("2023-01-09", periods=10, unit="s")
    frame = pd.DataFrame({"A": 50.5 + np.arange(10)}, days.astype("int64") * ([1, 1000] * 5))
    prices = load(frame[::step].to_csv(header=False)).prices
    assert list(prices.index) == list(days)
    np.testing.assert_array_equal(prices, frame)


def test_a_loss_of_55_percent_is_no_code_under_any_name(load):
    text = column([1.5, -55, -2.5, 0.3]).replace("A", "ret")
    assert load(text).returns["ret"].tolist() == [1.5, -55, -2.5, 0.3]


PENNY = [0.06, 0.05, 0.05, 0.04, 0.03, 0.03, 0.02, 0.01, 0.01, 0.0, 0.0]


@pytest.mark.parametrize("end", [10, 11])
@pytest.mark.parametrize("beside", [{}, {"B": 4.25}])
def test_what_ends_at_zero_may_be_a_yield_or_a_penny_stock(load, refusal, end, beside):
    frame = pd.DataFrame({"A": PENNY, **beside}, pd.bdate_range("2021", periods=11))[:end]
    text = frame.assign(**{name: frame[name] + frame["A"] for name in beside}).to_csv()
    assert "--kind levels" in refusal(text)
    np.testing.assert_allclose(load(text, kind="levels").returns["A"], np.diff(PENNY[:end]))
    returns = load(text, kind="prices").returns["A"]
    np.testing.assert_allclose(returns.dropna(), np.diff(np.log(PENNY[:-2])))


@pytest.mark.parametrize("last", [0.0, 0.01])
def test_a_penny_stock_that_ticks_down_to_zero_beside_prices_is_a_price(load, last):
    prices = {"PNY": [*PENNY, last, 0.0], "BIG": 50 + np.arange(13) % 3}
    frame = pd.DataFrame(prices, pd.bdate_range("2021", periods=len(prices["PNY"])))
    returns = load(frame.to_csv()).returns["PNY"]
    np.testing.assert_allclose(returns.dropna(), np.diff(np.log(PENNY[:-2])))


RATES = pd.DataFrame({"A": 4 + LONG_WALK[:40], "B": 5 + LONG_WALK[40:80]}).round(2)
RATES.index = pd.bdate_range("2021", periods=40, name="Date")


@pytest.mark.parametrize(
    ("header", "name"),
    [
        ("US2Y,US10Y", "data.csv"),
        ("3M,6M", "data.csv"),
        ("Bund Yield,BTP spread", "data.csv"),
        ("SOFR,Euribor", "data.csv"),
        ("A,B", "bond_yields.csv"),
    ],
)
def test_yields_above_zero_are_known_by_their_names(load, refusal, header, name):
    text = RATES.to_csv(header=header.split(","))
    assert "--kind levels" in refusal(text, name)
    np.testing.assert_allclose(load(text, name, kind="levels").returns, RATES.diff()[1:])


def test_steady_percentages_are_yields(load, refusal):
    text = RATES.map("{:.2f}%".format).to_csv()
    assert "--kind levels" in refusal(text)
    np.testing.assert_allclose(load(text, kind="levels").returns, RATES.diff()[1:])


@pytest.mark.parametrize(
    ("header", "name"),
    [("Close,Open", "F_5y.csv"), ("EUR_1m,GBP_1m", "data.csv"), ("High Yield,B", "data.csv")],
)
def test_small_prices_with_such_names_are_prices(load, header, name):
    reading = load(RATES.assign(B=RATES["A"].shift()).to_csv(header=header.split(",")), name)
    assert (reading.kind, reading.notices) == ("prices", ())


def test_a_yield_among_prices_is_pointed_out(load):
    [notice] = load((RATES * [1, 100]).to_csv(header=["US10Y", "SPX"])).notices
    assert "took 'US10Y' for prices" in notice


def test_what_rises_from_zero_again_is_no_penny_stock(refusal):
    prices = {"bill": [*PENNY, 0.01, 0.03, 0.04, 0.06], "BIG": 50 + np.arange(15) % 3}
    assert "--kind levels" in refusal(pd.DataFrame(prices, RATES.index[:15]).to_csv())


def test_a_percent_sign_in_one_column_does_not_make_prices_returns(refusal):
    frame = RATES.assign(B=RATES["A"].pct_change().map("{:.2%}".format))[1:]
    assert "'A' look(s) like prices" in refusal(frame.to_csv())
