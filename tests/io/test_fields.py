"""One instrument's fields are never taken for assets, and similar assets never for fields."""

import numpy as np
import pandas as pd
import pytest

from regauge.errors import InputError

CLOSES = [40.0, 40.4, 39.9, 40.1, 40.7]


def table(**columns):
    rows = len(next(iter(columns.values())))
    return pd.DataFrame(columns, pd.bdate_range("2021-03-01", periods=rows, name="Date"))


def bars(rows, seed=0, flat=0, gap=0.0):
    """Invented bars, of which the first few are `flat`. Opens jump by `gap` from the last close."""
    rng = np.random.default_rng(seed)
    steps = rng.normal(0, 0.003, (rows, 12))
    steps[:, 0] = rng.normal(0, gap, rows)
    path = (100 * np.exp(steps.cumsum())).reshape(rows, 12).round(2)
    path[:flat] = path[:flat, -1:]
    volume = rng.lognormal(12, 0.4, rows).astype(int)
    return table(o=path[:, 0], h=path.max(1), l=path.min(1), c=path[:, -1], v=volume)


@pytest.mark.parametrize(
    "names",
    [
        "PX_LAST,PX_VOLUME,PX_ASK,DIVIDEND_YIELD,BETA_RAW,PE_RATIO",
        "Close,Volume,SMA20,RSI,MACD,Signal",
        "Close Price (USD),Total Volume,a,b,c,d",
        "Price Close,Bid,a,b,c,d",
        "price,dividend,earnings,cpi,a,b",
        "PRC,CFACPR,CFACSHR,SHRCD,EXCHCD,SICCD",
        "收盘价,最高价,a,b,c,d",
        "close,open,high,low,MA,MA",
    ],
)
def test_a_close_among_fields_known_and_unknown(load, names):
    frame = table(a=CLOSES, b=[120] * 5, c=CLOSES[::-1], d=[2.5] * 5, e=1.1, f=18)
    prices = load(frame.to_csv(header=names.split(","))).prices
    assert prices.to_dict("list") == {"data": CLOSES}


def test_a_lone_field_among_other_names_is_asked_about(load, refusal):
    text = table(SMA=CLOSES[::-1], Close=CLOSES).to_csv()
    assert "--field 'Close'" in refusal(text)
    assert load(text, field="Close").prices["data"].tolist() == CLOSES
    assert list(load(text, layout="wide").prices) == ["SMA", "Close"]
    assert load(table(Close=CLOSES, Remark="ok").to_csv()).prices["Close"].tolist() == CLOSES


def test_an_index_beside_its_fundamentals_is_asked_about(load, refusal):
    text = table(SP500=CLOSES, Dividend=1.1, Earnings=2.3).to_csv()
    assert "--field 'SP500'" in refusal(text)
    assert load(text, field="SP500").prices["data"].tolist() == CLOSES


@pytest.mark.parametrize("names", ["PX_MID,CUR_MKT_CAP,PX_VOLUME", "Hinta,Arvo,Volume"])
def test_one_volume_means_one_instrument(load, refusal, names):
    first, second, _ = header = names.split(",")
    text = table(a=CLOSES, b=4000.5, c=1200).to_csv(header=header)
    assert f"--field '{first}'" in refusal(text)
    assert load(text, field=first).prices["data"].tolist() == CLOSES
    assert list(load(text, columns=[first, second]).prices) == [first, second]


def test_unknown_fields_of_named_assets(load):
    fields = {"Close": CLOSES, "Volume": 1200, "RSI": 50.5, "MA": 39.5, "PE": 18.2}
    text = table(**{f"{name}_{field}": fields[field] for name in "AB" for field in fields}).to_csv()
    assert load(text).prices.to_dict("list") == {"A": CLOSES, "B": CLOSES}


def test_a_ticker_called_prc_keeps_its_signs(load):
    assert load(table(PRC=[0.01, -0.02], USA=[-0.01, 0.02]).to_csv()).returns["PRC"].min() == -0.02


def test_a_bid_and_an_ask_are_one_asset(load, refusal):
    text = table(BID=CLOSES, ASK=np.add(CLOSES, 0.02)).to_csv()
    assert "--field" in refusal(text)
    assert load(text, field="bid").prices["data"].tolist() == CLOSES


def test_fields_that_repeat_without_their_assets(load, refusal):
    frame = table(c=CLOSES, a=1.5, d=CLOSES[::-1], b=2.5)
    text = frame.to_csv(header=["Close", "Open"] * 2)
    assert "--field 'Close'" in refusal(text)
    assert load(text, field="Close").prices.to_dict("list") == {
        "Close": CLOSES,
        "Close (2)": CLOSES[::-1],
    }


def test_a_few_bars_without_a_header(load, refusal):
    text = """2021.03.01,00:00,1.5010,1.5010,1.5010,1.5010,4
2021.03.02,00:00,1.5030,1.5030,1.5030,1.5030,5
2021.03.03,00:00,1.4990,1.4990,1.4990,1.4990,4
2021.03.04,00:00,1.4990,1.5060,1.4970,1.5040,6
2021.03.05,00:00,1.5040,1.5080,1.5000,1.5020,7
2021.03.08,00:00,1.5020,1.5110,1.5010,1.5090,6
"""
    assert "--field 'column6'" in refusal(text)
    returns = load(text, field="column6").returns["data"]
    assert returns.round(4).tolist() == [0.0013, -0.0027, 0.0033, -0.0013, 0.0046]


@pytest.mark.parametrize("order", ["ohlcv", "ochl", "cohlv", "lhocv", "cvohl"])
@pytest.mark.parametrize("header", [False, True])
@pytest.mark.parametrize("backwards", [False, True])
@pytest.mark.parametrize(
    ("rows", "flat", "gap"), [(8, 0, 0), (60, 0, 0.004), (3000, 2500, 0), (3000, 2990, 0)]
)
def test_bars_are_asked_about_by_their_close(
    load, refusal, order, header, backwards, rows, flat, gap
):
    frame = bars(rows, flat=flat, gap=gap)[[*order]]
    text = frame[:: -1 if backwards else 1].to_csv(header=header)
    close = "c" if header else f"column{order.index('c') + 2}"
    assert f"--field '{close}'" in refusal(text)
    assert load(text, field=close).prices["data"].tolist() == frame["c"].tolist()


@pytest.mark.parametrize(("fields", "rows", "least"), [("ohlc", 12, 19), ("hlc", 30, 19)])
def test_short_bars_with_overnight_gaps_are_asked_about(load, fields, rows, least):
    asked = 0
    for seed in range(20):
        try:
            load(bars(rows, seed, gap=0.006)[list(fields)].to_csv())
        except InputError as error:
            asked += "--field 'c'" in str(error)
    assert asked >= least


@pytest.mark.parametrize(
    "names",
    ["NAV per Share,Shares Outstanding,Ex-Dividends", "TRDPRC_1,BID,ASK", "Index Value,High,Low"],
)
def test_closes_of_funds_and_indices(load, names):
    frame = table(a=CLOSES, b=np.add(CLOSES, 0.1), c=np.add(CLOSES, 0.2))
    assert load(frame.to_csv(header=names.split(","))).prices.to_dict("list") == {"data": CLOSES}


def test_a_close_and_a_volume_without_a_header(load, refusal):
    frame = bars(40)[["c", "v"]]
    assert "--field 'column2'" in refusal(frame.to_csv(header=False))
    assert (
        load(frame.to_csv(header=False), field="column2").prices["data"].tolist()
        == frame["c"].tolist()
    )


@pytest.mark.parametrize("rows", [5, 12, 30, 500])
@pytest.mark.parametrize("panel", ["share classes", "futures", "pegs", "rebased", "venues"])
def test_similar_assets_are_no_fields(load, panel, rows):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        common, own = rng.normal(0, 0.01, (rows, 1)).cumsum(0), rng.normal(0, 1, (rows, 5))
        logs = {
            "share classes": common + 1e-5 * np.arange(5) * np.arange(rows)[:, None],
            "futures": common + 0.004 * np.arange(5) + 2e-4 * own.cumsum(0),
            "pegs": 5e-4 * own,
            "rebased": common - common[0] + 0.005 * (own.cumsum(0) - own[0]),
            "venues": common + 3e-4 * (np.arange(5) + own),
        }[panel]
        frame = table(**dict(zip("ABCDE", (100 * np.exp(logs)).round(3).T, strict=True)))
        assert load(frame.to_csv()).returns.shape == (rows - 1, 5)


@pytest.mark.parametrize(
    "names",
    [
        "LOW,OPEN,SON,AAPL,MSFT,IBM",
        "Value,Growth,Turnover,Size,Quality,Carry",
        "Gold Price,Oil Price,a,b,c,d",
        "Close Brothers,Open Text,Lowes",
    ],
)
def test_assets_with_the_names_of_fields(load, names):
    frame = table(**{name: np.multiply(CLOSES, at + 1) for at, name in enumerate(names.split(","))})
    assert list(load(frame.to_csv()).returns) == names.split(",")


@pytest.mark.parametrize("names", ["NAV,LOW,PCAR", "VOL,MOM,VALUE", "Dividend,Growth,Value"])
def test_assets_that_pass_for_fields_are_not_left_out(load, refusal, names):
    text = table(a=CLOSES, b=CLOSES[::-1], c=CLOSES).to_csv(header=names.split(","))
    assert "--layout wide" in refusal(text)
    assert list(load(text, layout="wide").prices) == names.split(",")


def test_a_column_beside_the_fields_of_named_assets_is_not_left_out_silently(load):
    text = table(A_Close=CLOSES, A_Open=40, B_Close=CLOSES, B_Open=40, SPX=CLOSES).to_csv()
    assert "left out 'SPX'" in load(text).notices[0]


def walks(names, rows=60, seed=1):
    rng = np.random.default_rng(seed)
    paths = {name: np.exp(rng.normal(0, 0.015, rows).cumsum()) for name in names.split(",")}
    return table(**{name: 40 * at * paths[name] for at, name in enumerate(paths, 1)}).round(2)


@pytest.mark.parametrize("rows", [8, 250])
@pytest.mark.parametrize("kind", ["prices", "returns"])
@pytest.mark.parametrize(
    "names", ["NAV,LOW,HD", "RET,OPEN,AAPL", "Value,Growth,Dividend", "Value,Vol", "CLOSE,LOW,A,B"]
)
def test_assets_that_pass_for_fields_are_asked_about(load, refusal, names, kind, rows):
    frame = walks(names, rows)
    text = (frame if kind == "prices" else np.log(frame).diff()[1:]).to_csv()
    assert "--layout wide" in refusal(text)
    np.testing.assert_allclose(load(text, layout="wide").returns, np.log(frame).diff()[1:])


@pytest.mark.parametrize("rows", [6, 250])
@pytest.mark.parametrize("names", ["AAPL,CLOSE,MSFT", "CLOSE,DD,GE,IBM,KO,XOM", "A,B,LAST"])
def test_a_lone_field_among_other_assets_is_an_asset(load, names, rows):
    frame = walks(names, rows)
    assert load(frame.to_csv()).prices.to_dict("list") == frame.to_dict("list")


def test_a_lone_field_in_a_large_panel_is_an_asset_however_it_is_spelled(load):
    names = ["close", *(f"s{at}" for at in range(39))]
    assert list(load(walks(",".join(names)).to_csv()).prices) == names


@pytest.mark.parametrize("rows", [6, 250])
@pytest.mark.parametrize(
    ("names", "close"),
    [
        ("Close,RSI", "Close"),
        ("Close,RSI,SMA,P/E,IV,Beta", "Close"),
        ("adx,close,rsi", "close"),
        ("CLOSE,RSI,SMA,PE", "CLOSE"),
        ("RSI,CLOSE", "CLOSE"),
        ("Adj Close,P/E", "Adj Close"),
        ("Last,IV", "Last"),
        ("Kurs,KGV", "Kurs"),
        ("CLOSE,RSI,ADX,ATR,IV,BETA,PE", "CLOSE"),
        ("RSI,CLOSE,IV", "CLOSE"),
        ("NAV,RSI", "NAV"),
        ("PRC,x,MACD", "PRC"),
        ("AAPL,SMA_20,RSI_14", "AAPL"),
        ("Close,SPX", "Close"),
    ],
)
def test_what_moves_like_an_asset_beside_a_close_is_asked_about(load, refusal, names, close, rows):
    frame = walks(names, rows)
    text = frame.to_csv()
    assert f"--field '{close}'" in refusal(text)
    assert load(text, field=close).prices["data"].tolist() == frame[close].tolist()
    assert load(text, layout="wide").prices.to_dict("list") == frame.to_dict("list")


DERIVED = {
    "average": lambda close: close.rolling(50).mean(),
    "band": lambda close: 1.1 * close.rolling(20).mean(),
    "multiple": lambda close: (close / 2.3).round(2),
    "inverse": lambda close: (120 / close).round(2),
    "range": lambda close: close.diff().abs().ewm(span=50).mean(),
    "lagged": lambda close: close.shift(),
    "oscillator": lambda close: 100 * close.rolling(14).rank(pct=True),
}


@pytest.mark.parametrize("name", DERIVED)
def test_what_is_derived_from_a_close_is_no_asset(refusal, name):
    frame = walks("Close", 250)
    assert "--field 'Close'" in refusal(frame.assign(x=DERIVED[name](frame["Close"])).to_csv())


@pytest.mark.parametrize("close", ["NAV", "PRC"])
@pytest.mark.parametrize("name", DERIVED)
def test_nor_is_it_beside_a_close_that_could_be_a_ticker(refusal, name, close):
    frame = walks(close, 250)
    assert f"--field '{close}'" in refusal(frame.assign(x=DERIVED[name](frame[close])).to_csv())


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("span", [10, 50])
def test_a_moving_average_is_no_asset_under_any_name(load, refusal, span, seed):
    frame = walks("A,B", 250, seed)
    for average in frame["B"].rolling(span).mean(), frame["B"].ewm(span=span).mean():
        assert "'x' is a moving average of 'B'" in refusal(frame.assign(x=average).to_csv())
    cash = frame["B"].iloc[-50] * np.exp(1e-4 * np.arange(250))
    assert list(load(frame.assign(x=cash).to_csv()).prices) == [*"ABx"]


@pytest.mark.parametrize("rows", [3, 250])
@pytest.mark.parametrize("names", ["Price,Benchmark", "Close,Benchmark Close", "NAV,SPY,TLT"])
def test_a_close_beside_its_benchmark_is_an_asset(load, names, rows):
    frame = walks(names, rows)
    assert load(frame.to_csv()).prices.to_dict("list") == frame.to_dict("list")


COUNTERS = {
    "id": lambda days: np.arange(len(days)) + 500,
    "Unnamed: 0": lambda days: np.arange(len(days)),
    "weekday": lambda days: days.day_of_week + 1,
    "week": lambda days: days.isocalendar().week,
    "unix": lambda days: days.as_unit("ms").asi8 + 57_600_000,
    "key": lambda days: days.strftime("%Y%m%d"),
}


@pytest.mark.parametrize("name", COUNTERS)
def test_what_only_counts_rows_or_days_is_no_asset(load, name):
    frame = walks("A,B")
    assert list(load(frame.assign(**{name: COUNTERS[name](frame.index)}).to_csv()).prices) == [
        *"AB"
    ]


def test_whole_prices_under_such_names_are_assets(load):
    frame = walks("A,T,X,ID,WEEK").mul(100).round()
    assert list(load(frame.to_csv()).prices) == list(frame)


@pytest.mark.parametrize("name", ["id", "fund_id", "Scheme Code"])
def test_assets_that_are_numbered(load, name):
    frame = walks("1,2,3")
    long = frame.stack().rename("nav").rename_axis(["Date", name])
    assert load(long.to_csv()).prices.to_dict("list") == frame.to_dict("list")


def test_a_fund_beside_its_size(load):
    nav, shares = walks("NAV")["NAV"], 1e6 + 5e4 * (np.arange(60) // 7)
    frame = table(**{"NAV": nav, "Shares Outstanding": shares, "Net Assets": nav * shares})
    assert load(frame.to_csv()).prices.to_dict("list") == {"data": nav.tolist()}


def test_a_wild_price_in_whole_numbers_is_no_volume(load):
    coin = 1e7 * np.exp(np.random.default_rng(2).normal(0, 0.3, 120).cumsum())
    assert list(load(walks("A,B", 120).assign(C=coin.round()).to_csv()).prices) == [*"ABC"]


@pytest.mark.parametrize("step", [1, -1])
def test_long_bars_without_a_header_are_asked_about_by_their_close(load, refusal, step):
    both = {"AAA": bars(30), "BBB": bars(40, seed=1)}
    text = pd.concat(both).swaplevel().sort_index()[::step].to_csv(header=False)
    assert "--field 'column6'" in refusal(text)
    assert load(text, field="column6").prices["BBB"].tolist() == both["BBB"]["c"].tolist()
