"""The same data gives the same results as pandas, polars and Arrow."""

import subprocess
import sys
from datetime import timedelta
from decimal import Decimal
from io import BytesIO, StringIO

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

import regauge as rg
from regauge.integrations.river import MixtureDetector
from regauge.integrations.skfolio import MixtureCovariance

# Each takes a polars frame. None has pandas' metadata, or an index.
LIBRARIES = {
    "polars": lambda frame: frame,
    "lazy": pl.DataFrame.lazy,
    "arrow": pl.DataFrame.to_arrow,
    "batch": lambda frame: frame.rechunk().to_arrow().to_batches()[0],
    "pandas": pl.DataFrame.to_pandas,
    "pandas_on_arrow": lambda frame: frame.to_pandas(use_pyarrow_extension_array=True),
}
SETTINGS = {"adaptive": True, "warmup": 40, "portfolios": {"all": "equal"}}
BOOK = {"A0": 2e6, "A2": -1e6}


def in_polars(frame):
    """NaN becomes null."""
    return pl.from_pandas(frame.reset_index())


@pytest.fixture(params=LIBRARIES)
def library(request):
    return LIBRARIES[request.param]


@pytest.fixture
def convert(library):
    return lambda frame: library(in_polars(frame))


@pytest.fixture(scope="module")
def returns(draw, frame, hide):
    rows = frame(hide(draw(160, 3), 0.05).round(6))
    return rows.set_axis(pd.DatetimeIndex(rows.index, name="date", freq=None))


def assert_same_tracking(given, expected):
    ours, theirs = rg.Tracker(**SETTINGS), rg.Tracker(**SETTINGS)
    path = ours.update_many(given)
    assert_frame_equal(path, theirs.update_many(expected), check_exact=True, check_freq=False)
    assert path["var_all"].notna().sum() > 100
    assert ours.risk(BOOK).contributions.equals(theirs.risk(BOOK).contributions)


DATE, ASSETS = pl.col("date"), pl.exclude("date")
SPELLINGS = {
    "datetime": DATE,
    "date": DATE.cast(pl.Date),
    "milliseconds": DATE.cast(pl.Datetime("ms")),
    "text": DATE.dt.strftime("%Y-%m-%d"),
    "day_first": DATE.dt.strftime("%d/%m/%Y"),
    "digits": DATE.dt.strftime("%Y%m%d").cast(pl.Int32),
    "unix": DATE.dt.epoch("s"),
    "nan": ASSETS.fill_null(np.nan),
    "decimals": ASSETS.cast(pl.Decimal(12, 6)),
    "one_of_decimals": pl.col("A1").cast(pl.Decimal(12, 6)),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_the_path_and_the_risk_are_the_same(returns, library, spelling):
    assert_same_tracking(library(in_polars(returns).with_columns(SPELLINGS[spelling])), returns)


def test_single_precision(returns, convert):
    assert_same_tracking(convert(returns.astype("float32")), returns.astype("float32"))


def test_a_zone_keeps_its_own_clock_over_a_change_of_the_hour(returns, convert):
    hours = pd.date_range("2024-03-08", periods=160, freq="h", tz="America/New_York", name="at")
    assert_same_tracking(convert(returns.set_axis(hours)), returns.set_axis(hours))


def test_dates_are_found_under_any_name_and_in_any_place(returns, library):
    for dates in DATE, SPELLINGS["text"]:
        given = in_polars(returns).select(ASSETS, dates.alias("when"))
        assert_same_tracking(library(given), returns.rename_axis("when"))


def test_a_count_of_rows_is_no_asset_but_a_ticker_like_a_date_is(returns, library):
    counted = in_polars(returns).drop("date").with_row_index().rename({"A1": "DAY"})
    tracker = rg.Tracker(warmup=40)
    assert tracker.update_many(library(counted)).index.tolist() == list(range(160))
    assert tuple(tracker.assets) == ("A0", "DAY", "A2")


def test_counts_beside_the_dates_are_left_out(returns, library):
    given = in_polars(returns).with_row_index().with_columns(year=DATE.dt.year())
    assert_same_tracking(library(given), returns)


@pytest.mark.parametrize("spelling", ["date", "text", "digits"])
def test_a_frame_without_rows_brings_only_its_assets(returns, spelling):
    given = in_polars(returns).with_columns(SPELLINGS[spelling])[:0]
    for each in given, given.to_arrow():
        assert tuple(rg.Tracker().trace(each).marks.columns) == tuple(returns.columns)


def test_an_asset_without_a_quote_is_missing_whatever_its_type(returns, library):
    for dtype in pl.Null, pl.String, pl.Float64:
        given = in_polars(returns).with_columns(late=pl.lit(None, dtype))
        assert_same_tracking(library(given), returns.assign(late=np.nan))


def test_arrow_keeps_the_index_and_the_return_type_of_pandas(returns):
    read = rg.read_returns(StringIO((100 * np.exp(returns.cumsum())).to_csv()))
    assert_same_tracking(pa.Table.from_pandas(read), read)


def test_a_csv_file_as_polars_reads_it(returns):
    assert_same_tracking(pl.read_csv(BytesIO(returns.to_csv().encode())), returns)


OTHERS = {
    "text": pl.lit("x"),
    "numbers_as_text": pl.col("A0").cast(pl.String),
    "category": pl.lit("x").cast(pl.Categorical),
    "flag": pl.col("A0") > 0,
    "duration": pl.lit(timedelta(days=1), pl.Duration("ns")),
    "hour": DATE.dt.time(),
    "list": pl.concat_list("A0", "A1"),
    "second_date": DATE + timedelta(days=2),
}


@pytest.mark.parametrize("other", OTHERS)
def test_a_column_that_is_not_numeric_is_refused_by_name(returns, library, other):
    given = library(in_polars(returns).with_columns(extra=OTHERS[other]))
    for call in rg.Tracker().update_many, lambda book: rg.Tracker(portfolios={"book": book}):
        with pytest.raises(rg.InputError, match="'extra'"):
            call(given)


@pytest.mark.parametrize("unit", ["M8[ns]", "m8[ns]", "M8[D]"])
def test_times_alone_are_no_returns(unit):
    times = np.arange(50).astype(unit)
    for given in times, pd.Series(times), pd.DataFrame({"A": times}, times), pl.Series(times):
        with pytest.raises(rg.InputError, match="not a number"):
            rg.Tracker().update_many(given)


def test_dates_are_checked_as_an_index_is(returns, library):
    given = in_polars(returns)
    undated = given.with_columns(pl.when(pl.int_range(160) != 3).then(DATE.cast(pl.Date)))
    faults = {"oldest to newest": given.reverse(), "twice": given[[0, 1, 1]], "Row 3": undated}
    for words, faulty in faults.items():
        with pytest.raises(rg.InputError, match=words):
            rg.Tracker().update_many(library(faulty))


def test_a_frame_of_one_row_is_a_row(returns, convert):
    ours, theirs = rg.Tracker(**SETTINGS), rg.Tracker(**SETTINGS)
    for tracker in ours, theirs:
        tracker.update_many(returns[:-2])
    given, row = convert(returns[-2:-1]), returns.iloc[-2]
    assert ours.explain(given).equals(theirs.explain(row))
    assert ours.p_value(given) == theirs.p_value(row)
    assert repr(ours.update(given)) == repr(theirs.update(row))
    assert ours.update_many(convert(returns[-1:])).equals(theirs.update_many(returns[-1:]))
    with pytest.raises(rg.InputError, match="update_many"):
        ours.update(convert(returns[-2:]))


def test_positions_and_moves(returns, library, convert):
    dated = pd.DataFrame({"A0": [1e6, 3e6], "A2": [-1e6, np.nan]}, returns.index[[50, 90]])
    ours, theirs = (rg.Tracker(portfolios={"desk": each}) for each in (convert(dated), dated))
    assert ours.update_many(returns).equals(theirs.update_many(returns))
    risk = theirs.risk(BOOK)
    listed = pl.DataFrame({"ticker": list(BOOK), "value": list(map(Decimal, BOOK.values()))})
    for book in listed, pl.DataFrame([BOOK]):
        assert ours.risk(library(book)).contributions.equals(risk.contributions)
    moves = {"A1": -0.05}
    for given in pl.DataFrame([moves]), pl.DataFrame({"asset": ["A1"], "move": [-0.05]}):
        assert risk.stress(library(given)).equals(risk.stress(moves))
        assert ours.forecast().given(library(given)).equals(ours.forecast().given(moves))


@pytest.mark.parametrize("width", [1, 3])
def test_densities_come_out_on_the_dates(returns, convert, width):
    rows = returns.iloc[:, :width].dropna()
    tracker = rg.Tracker(**SETTINGS)
    tracker.update_many(rows)
    for law in tracker.model, tracker.forecast():
        assert_series_equal(law.logpdf(convert(rows)), law.logpdf(rows), check_exact=True)


CALLS = {
    "replay": lambda rows: rg.replay(rows).path,
    "compare": lambda rows: rg.compare(rows).summary,
    "backtest": lambda rows: rg.backtest(rows).densities,
    "fit_batch": lambda rows: rg.fit_batch(rows).model.sigma,
    "null_of_fit": lambda rows: rg.null_of_fit(rows, n=3).draws,
    "null_of_path": lambda rows: rg.null_of_path(rows, n=3).draws,
    "trace": lambda rows: rg.Tracker().trace(rows).marks,
    "skfolio": lambda rows: pd.DataFrame(
        (fitted := MixtureCovariance().fit(rows)).covariance_, fitted.feature_names_in_
    ),
}


@pytest.mark.parametrize("name", CALLS)
def test_every_call_that_takes_a_history(returns, name):
    assert_frame_equal(CALLS[name](in_polars(returns).lazy()), CALLS[name](returns))


def test_a_truth_goes_with_its_stream():
    stream = rg.simulate(n=150, d=2)
    given = rg.replay(in_polars(stream.returns), truth=in_polars(stream.truth))
    assert given.table.equals(rg.replay(stream).table)


def test_var_tests_match_frames_by_date(returns, convert):
    moves = returns[["A0"]]
    var = (0.01 + moves.abs().shift()).dropna()
    expected = rg.var_tests(moves["A0"], var["A0"], level=0.1)
    assert rg.var_tests(convert(moves), convert(var), level=0.1).equals(expected)


def test_river(returns, convert):
    ours, theirs = MixtureDetector(), MixtureDetector()
    ours.learn_many(convert(returns[:-1]))
    theirs.learn_many(returns[:-1])
    assert ours.score_one(convert(returns[-1:])) == theirs.score_one(dict(returns.iloc[-1])) > 0


def test_the_monitor(returns, convert):
    with rg.Monitor() as ours, rg.Monitor() as theirs:
        records = [*ours.run(convert(returns[:-1])), ours.update(convert(returns[-1:]))]
        assert repr(records) == repr(list(theirs.run(returns)))


def test_a_monitor_does_not_take_undated_rows_for_those_of_an_earlier_frame(returns):
    rows = in_polars(returns).drop("date")
    with rg.Monitor() as monitor:
        records = [*monitor.run(rows[:100]), *monitor.run(rows[100:-1]), monitor.update(rows[-1])]
        assert len(records) == monitor.counts["learned"] == 160


def test_narwhals_is_imported_only_for_a_frame_that_needs_it():
    code = (
        "import sys, pandas, regauge.rows as rows;"
        "rows.as_table(pandas.DataFrame({'date': ['2024-01-02'], 'A': [0.1]}));"
        "assert not {'narwhals', 'polars'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("library", ["polars", "lazy", "arrow"])
def test_log_returns_of_the_reader_are_known_in_any_library(library):
    moves = np.random.default_rng(77).normal(0, 0.03, (61, 3))
    prices = pd.DataFrame(100 * np.exp(moves.cumsum(axis=0)), columns=["A0", "A1", "A2"])
    prices.index = pd.bdate_range("2024", periods=61, name="date")
    returns = rg.read_returns(StringIO(prices.to_csv()))
    for frame, return_type in (returns, "log"), (np.expm1(returns), "simple"):
        other = pl.from_pandas(frame.reset_index())
        expected, whole, by_row = (rg.Tracker(**SETTINGS) for _ in range(3))
        path = expected.update_many(frame)
        assert_frame_equal(whole.update_many(LIBRARIES[library](other)), path)
        by_row.update(LIBRARIES[library](other[:1]))
        assert whole.settings.return_type == by_row.settings.return_type == return_type
