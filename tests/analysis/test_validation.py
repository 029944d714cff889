"""The backtest of VaR and ES: its parts, its list of breaches, and what it says."""

import json

import numpy as np
import pandas as pd
import pytest

import regauge as rg
from regauge.analysis.coverage import Record
from regauge.analysis.days import kinds_of_day
from regauge.analysis.filtered import filtered_history
from regauge.analysis.validation import Validation
from regauge.analysis.validation_words import finding, verdict
from regauge.cli import main


def made_up(breaches, n=1000, loss=1.3):
    """A VaR of 1 and an ES of 1.3, with a weekend in every seven rows."""
    returns, t = np.zeros(n), np.arange(n)
    returns[list(breaches)] = -loss
    record = Record(returns, np.ones(n), np.full(n, 1.3), 0.01)
    causes = pd.DataFrame("", range(len(breaches)), ["cause", "alarm", "detail"])
    kinds = {"weekday": t % 7 < 5, "weekend": t % 7 >= 5}
    return Validation("p", t, pd.Index(t), False, record, record, t // 250, kinds, causes)


@pytest.mark.parametrize(
    ("case", "grade", "words"),
    [
        (made_up(range(0, 1000, 99)), "pass", "pass every test for portfolio p"),
        (made_up([9, 300, 751, 801, 851, 901, 951]), "pass", "now yellow"),
        (made_up(range(0, 1000, 40)), "fail", "too often, on 2.50% of rows"),
        (made_up(range(0, 1000, 57)), "doubtful", "in doubt for portfolio p: it is breached too"),
        (made_up([500]), "fail", "too seldom"),
        (made_up(range(300, 330, 3)), "fail", "its breaches cluster"),
        (made_up(range(5, 1000, 84)), "fail", "4.21% of weekend rows"),
        (made_up(range(0, 1000, 170), loss=2.08), "fail", "1.60 times their ES"),
        (made_up([100], 250, loss=2.08), "doubtful", "1.60 times their ES"),
        (made_up(range(9750, 10_000, 25), 10_000), "fail", "red zone"),
        (made_up([3], 20), "too short", "too few rows"),
        (made_up([3, 9, 15], 20), "fail", "too often"),
    ],
)
def test_the_verdict_names_the_fault(case, grade, words):
    assert case.grade == grade
    assert words in verdict([case])


@pytest.mark.parametrize("breaches", [[100], [20, 200], [20, 110, 200]])
def test_few_large_losses_are_not_said_to_be_covered(breaches):
    text = finding(made_up(breaches, 400, loss=1.6 * 1.3))
    assert "1.60 times their ES" in text
    assert "understates" in text or "too few to prove" in text


def kinds(dates, quoted=None):
    quoted = np.ones((len(dates), 2), bool) if quoted is None else quoted
    found = kinds_of_day(dates, quoted, np.ones(quoted.shape), np.full(len(dates), np.nan))
    return {kind: dates[rows].tolist() for kind, rows in found.items() if 0 < rows.mean() < 1}


def test_the_kinds_of_day_follow_the_calendar():
    days = pd.bdate_range("2024-01-01", "2024-01-19").drop(pd.Timestamp("2024-01-10"))
    assert kinds(days) == {"after a gap": [days[5], days[7], days[9]]}
    assert kinds(pd.date_range("2020", periods=30, freq="ME")) == {}

    week = pd.date_range("2024-01-01", periods=14)
    found = kinds(week, np.column_stack([week.day_of_week < 5, np.ones(14, bool)]))
    assert found["weekend"] == week[[5, 6, 12, 13]].tolist()
    assert (len(found["weekday"]), found["after a gap"]) == (10, [week[7]])

    hours = pd.to_timedelta([9, 10, 11, 13, 14, 15], "h")
    bars = pd.DatetimeIndex([day + hour for day in days[:3] for hour in hours])
    found = kinds(bars)
    assert found["opening bar"] == bars[[6, 12]].tolist()
    assert found["after a gap"] == bars[[3, 9, 15]].tolist()


@pytest.fixture(scope="module")
def case(draw, frame):
    """Log returns with a crash of one asset, and a book in money that turns round halfway."""
    returns = frame(draw(1100, 4))
    returns.iloc[900, 2] = -0.5
    positions = pd.DataFrame(
        [[1e6, 0, 0, 0], [0, -5e5, 2e6, 0]], returns.index[[0, 700]], returns.columns
    )
    portfolios = {"all": "equal", "book": positions}
    result = rg.backtest(returns, portfolios=portfolios, var_level=(0.01, 0.05), return_type="log")
    return returns, positions.reindex(returns.index).ffill().shift().fillna(0), result


def test_each_portfolio_is_tested_at_each_level(case):
    *_, result = case
    assert result.var.level.to_dict() == {
        "all": 0.01,
        "all_0.05": 0.05,
        "book": 0.01,
        "book_0.05": 0.05,
    }
    risk = result.risk
    expected = rg.var_tests(risk["return_book"], risk["var_book_0.05"], risk["es_book_0.05"], 0.05)
    assert result.var.loc["book_0.05", expected.index].tolist() == expected.tolist()


def test_the_parts_add_up(case):
    returns, _, result = case
    counts = ["rows", "breaches"]
    for label, whole in result.var[counts].iterrows():
        assert result.by_year.loc[label][counts].sum().equals(whole)
        assert result.by_kind.loc[label].loc[["calm", "stressed"], counts].sum().equals(whole)
        assert len(result.breaches.loc[label]) == whole["breaches"]
    assert result.by_year.rows["all", 2017] == len(returns.loc["2017"])
    assert result.by_kind.rows["all", "after a gap"] == (result.risk.index.day_of_week == 0).sum()


def test_a_breach_has_its_date_size_and_cause(case):
    returns, held, result = case
    date = returns.index[900]
    breach = result.breaches.loc["book", date]
    assert breach["loss"] == pytest.approx(-held.loc[date] @ np.expm1(returns.loc[date]))
    assert breach["var"] == result.risk["var_book"][date]
    assert breach["cause"].startswith("A2 ")
    assert f"worst ({date.date()})" in result.findings[2]


def test_fhs_is_of_the_positions_of_the_day_in_money(case):
    returns, held, result = case
    expected = filtered_history(np.expm1(returns), held, [0.05]).var[275:, 0]
    np.testing.assert_allclose(result.fhs["var_book_0.05"], expected)

    def pinball(var):
        return rg.var_tests(result.risk["return_book"], var, level=0.05)["pinball"]

    ratio = pinball(result.risk["var_book_0.05"]) / pinball(expected)
    assert result.var.pinball_ratio["book_0.05"] == pytest.approx(ratio)


def test_a_crash_makes_the_next_row_stressed_but_not_its_own(case):
    returns, _, result = case
    book = result.validations["book"]
    at = book.times.get_loc(returns.index[900])
    assert book.kinds["stressed"][at : at + 2].tolist() == [False, True]


def test_a_book_that_bets_on_reversals_is_not_always_stressed(draw, frame):
    returns = frame(draw(900, 20))
    positions = returns.rolling(5).sum().rank(axis=1).rsub(10.5)
    rows = rg.backtest(returns, portfolios={"p": positions}).by_kind.rows["p"]
    assert list(rows.index) == ["after a gap", "calm", "stressed"]
    assert rows["calm"] > 2 * rows["stressed"]


def test_rows_without_positions_are_not_counted(draw, frame):
    returns = frame(draw(700, 2))
    positions = pd.DataFrame({"A0": [1.0, 0.0]}, returns.index[[299, 599]])
    assert rg.backtest(returns, portfolios={"p": positions}).var.rows["p"] == 300


def test_rows_without_dates_are_split_by_250(draw):
    by_year = rg.backtest(draw(900, 2)).by_year
    assert by_year.loc["equal"].rows.to_dict() == {0: 25, 250: 250, 500: 250, 750: 150}


def test_the_terminal_and_the_page_open_with_the_verdict(draw, frame, tmp_path, capsys):
    frame(draw(600, 3)).to_csv(tmp_path / "in.csv")
    command = ["backtest", str(tmp_path / "in.csv")]
    assert main([*command, "--json"]) == 0
    summary = json.loads(capsys.readouterr().out)["summary"]
    assert main([*command, "--out", str(tmp_path / "out")]) == 0
    assert " ".join(capsys.readouterr().out.split()).startswith(summary["verdict"])
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert page.index("The 1% VaR") < page.index("Findings")
    listed = pd.read_csv(tmp_path / "out/breaches.csv")
    assert len(listed) == len(summary["breaches"]) == summary["var"][0]["breaches"] > 0


def test_a_portfolio_that_is_never_held_is_named(draw, frame):
    positions = pd.DataFrame({"A0": [1.0]}, pd.to_datetime(["2030-01-01"]))
    result = rg.backtest(frame(draw(400, 3)), portfolios={"later": positions})
    assert result.var.empty
    assert "too few rows to be judged for portfolio later" in result.verdict
    assert "Portfolio later: 0 breach(es) in 0 row(s)" in repr(result)
    assert np.size(result.plot()) == 2


@pytest.mark.parametrize("command", ["backtest", "replay"])
def test_dated_positions_are_summed_up_among_the_settings(draw, frame, tmp_path, capsys, command):
    frame(draw(300, 2)).to_csv(tmp_path / "in.csv")
    (tmp_path / "book.csv").write_text("date,A0,A1\n2015-03-02,5,5\n2015-09-01,10,-5\n")
    files = [tmp_path / "in.csv", "--positions", tmp_path / "book.csv", "--out", tmp_path / "out"]
    assert main([command, *map(str, files), "--json"]) == 0
    words = "positions in 2 asset(s) on 2 date(s)"
    assert words in json.loads(capsys.readouterr().out)["settings"]["portfolios"]["book"]
    assert words in (tmp_path / "out/report.html").read_text("utf-8")


@pytest.mark.filterwarnings("ignore::regauge.RegaugeWarning")
def test_the_verdict_says_that_a_stand_in_never_loses():
    returns = pd.DataFrame(
        np.random.default_rng(0).standard_t(5, (1000, 3)) / 100, columns=["A", "late", "gone"]
    )
    returns.loc[:599, "late"] = returns.loc[800:, "gone"] = np.nan
    shares = {"unknown": 0.1, "late": 0.05, "gone": 0.025}
    books = {name: {"A": 9, name: -1} for name in shares} | {"all": "equal", "sound": {"A": 1}}
    result = rg.backtest(returns, portfolios=books, start=200)
    assert result.var.unpriced.to_dict() == pytest.approx(shares | {"all": 0, "sound": 0})
    assert "pass" not in result.var.verdict[list(shares)].tolist()
    assert "10% of portfolio unknown has no returns (unknown)" in result.verdict
    assert result.verdict.count("never loses") == 3
