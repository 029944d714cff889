"""`regauge risk`, and --positions on the other commands."""

import json
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import regauge as rg
from regauge.cli import main

BOOK = {"A": 2e6, "B": -1e6, "C": 5e5}


@pytest.fixture
def prices(tmp_path, monkeypatch):
    """Three assets up to today, in prices.csv; and BOOK in book.csv."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    rows = (rng.standard_t(5, (301, 3)) + rng.standard_t(5, (301, 1))) / 150
    rows[-1] = -0.08, -0.03, -0.04
    dates = pd.bdate_range(end=pd.Timestamp.today(), periods=301, name="date")
    prices = pd.DataFrame(100 * np.exp(rows.cumsum(axis=0)), dates, list(BOOK))
    prices.to_csv("prices.csv")
    write("book.csv", BOOK)
    return prices


def write(file, book):
    pd.Series(book, name="amount").rename_axis("asset").to_csv(file)


@pytest.fixture
def report(capsys):
    def run(*args, book="book.csv"):
        capsys.readouterr()
        assert main(["risk", *args, "--positions", book, "--json"]) == 0
        found = json.loads(capsys.readouterr().out)
        return found["summary"] | {"text": " ".join(found["findings"])}

    return run


def tracker_of(returns):
    tracker = rg.Tracker(adaptive=True)
    tracker.update_many(returns)
    return tracker


def test_the_figures_are_those_of_the_tracker(prices, report):
    write("trade.csv", {"B": -5e5})
    options = "--level 0.05 0.01 --horizon 5 1 --shock A=-7% --trade trade.csv"
    found = report("prices.csv", *options.split())
    tracker = tracker_of(rg.read_returns("prices.csv"))
    for row, traded in zip(found["risk"], found["what_if"], strict=True):
        risk = tracker.risk(BOOK, (0.05, 0.01), row["horizon"])
        after = tracker.risk(BOOK | {"B": -1.5e6}, (0.05, 0.01), row["horizon"])
        level = row["level"]
        assert [row["var"], row["es"], traded["var_after"]] == pytest.approx(
            [risk.var[level], risk.es[level], after.var[level]]
        )
    first = found["risk"][0]
    assert (len(found["risk"]), first["horizon"], first["level"]) == (4, 5, 0.05)
    assert sum(row["es_0.05"] for row in found["contributions"]) == pytest.approx(first["es"])
    assert found["stress"][0] == {"asset": "A", "position": 2e6, "profit": pytest.approx(-1.4e5)}
    assert f"5% chance of losing more than {float(f'{first["var"]:.3g}'):,.0f} " in found["text"]
    assert not {"ago", "short:", "stand-in"} & set(found["text"].split())


def test_the_change_is_split_into_the_market_and_trades(prices, report):
    returns, old = rg.read_returns("prices.csv"), pd.Series(BOOK)
    revalued = old * prices.iloc[-1] / prices.iloc[-2]
    before = tracker_of(returns[:-1]).risk(BOOK).var[0.01]
    changes = []
    for new in old, revalued, 2 * revalued:
        pd.DataFrame([old, new], prices.index[-2:]).to_csv("dated.csv")
        found = report("prices.csv", book="dated.csv")
        changes.append(change := found["change"][0])
        assert change["before"] == pytest.approx(before)
        assert before + change["market"] + change["trades"] == pytest.approx(
            found["risk"][0]["var"]
        )
        assert found["last_profit"] == pytest.approx(revalued.sum() - old.sum())
        assert "a breach of the 1% VaR" in found["text"]
    assert [change["trades"] / change["now"] for change in changes] == pytest.approx(
        [0, 0, 0.5], abs=1e-9
    )
    assert changes[0]["market"] > 0


def test_a_state_gives_the_same_report_as_its_history(prices, report):
    assert main(["replay", "prices.csv", "--adaptive", "--save-state", "replay.state"]) == 0
    monitor = "monitor prices.csv --state monitor.state --output lines --portfolios equal"
    assert main(monitor.split()) == 0
    saved, expected = Path("monitor.state").read_bytes(), report("prices.csv")
    assert report("--state", "replay.state") == report("--state", "monitor.state") == expected
    assert Path("monitor.state").read_bytes() == saved

    tracker_of(rg.read_returns("prices.csv")).save("tracker.state")
    found = report("--state", "tracker.state")
    assert (found["risk"], found["last_row"]) == (expected["risk"], expected["last_row"])
    assert "change" not in found
    assert "nothing to compare" in found["text"]


def test_returns_in_percent_give_the_same_money(prices, report):
    simple = prices.pct_change().iloc[1:]
    simple.to_csv("decimals.csv")
    (100 * simple).to_csv("percent.csv")
    tracker_of(100 * simple).save("percent.state")
    expected = report("decimals.csv", "--horizon", "1", "10")
    for source in ["percent.csv"], ["--state", "percent.state"]:
        found = report(*source, "--horizon", "1", "10")
        for row, right in zip(found["risk"], expected["risk"], strict=True):
            assert row == pytest.approx(right, rel=0.01)
    assert report("percent.csv")["last_profit"] == pytest.approx(expected["last_profit"])


def test_what_is_not_covered_is_said(prices, report):
    monthly = prices[-61:].set_axis(pd.date_range(end="2020-12-31", periods=61, freq="ME"))
    monthly.to_csv("monthly.csv")
    write("book.csv", BOOK | {"XYZ": 1e6, "Cash": 9e6})
    found = report("monthly.csv")
    assert [(row["asset"], row["reason"]) for row in found["uncovered"]] == [("XYZ", "unknown")]
    assert found["risk"][0]["var"] > 0
    for words in (
        "in a month",
        "22% of the book",
        "60 months",
        "not today's risk",
    ):
        assert words in found["text"]


def test_a_price_that_never_moved_is_said_to_count_as_cash(prices, report):
    prices.assign(A=10.0).to_csv("stale.csv")
    text = " ".join(report("stale.csv")["text"].split())
    assert "The return of A has never changed, so it counts as cash" in text
    assert "cautious" not in text


def test_names_stay_text_in_the_terminal_the_page_and_the_tables(prices, capsys):
    names = {"A": "<script>x</script>", "B": "=1+1", "C": "$\x1b[2J$"}
    prices.rename(columns=names).to_csv("prices.csv")
    write("book.csv", {names[asset]: amount for asset, amount in BOOK.items()})
    command = "risk prices.csv --positions book.csv --shock =1+1=0.1 --out out"
    assert main(command.split()) == 0
    assert "\x1b" not in capsys.readouterr().out
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(Path("out/report.html").read_text("utf-8"))
    assert not {"script", "link", "a"} & {tag for tag, _ in tags}
    assert [each["src"][:10] for tag, each in tags if tag == "img"] == ["data:image"]
    assert "'=1+1" in Path("out/contributions.csv").read_text("utf-8")


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ("", "either a history"),
        ("prices.csv --state plain.state", "either a history"),
        ("--state plain.state", "without --adaptive"),
        ("--state nowhere", "nowhere"),
        ("prices.csv --level 0.99", "Give 0.01"),
        ("prices.csv --horizon 0", "--horizon"),
        ("prices.csv --shock A=-7", "A=-0.07"),
        ("prices.csv --shock SPY=-0.07", "no asset SPY"),
        ("prices.csv --shock A=-0.07 A=0.01", "twice"),
        ("prices.csv --trade risk.csv --out .", "overwrite"),
        ("prices.csv --positions flat.csv", "all 0"),
    ],
)
def test_bad_input_gets_one_clear_error(prices, capsys, args, words):
    rg.Tracker().save("plain.state")
    write("risk.csv", BOOK)
    write("flat.csv", {"A": 0.0})
    assert main(["risk", "--positions", "book.csv", *args.split()]) == 2
    assert words in capsys.readouterr().err.splitlines()[-1]


@pytest.mark.parametrize(("command", "table"), [("replay", "path"), ("backtest", "risk")])
def test_a_book_that_changes_is_held_after_its_dates(prices, command, table):
    books = pd.DataFrame({"A": [1e6, 0], "B": [0, -2e6]}, prices.index[[0, 200]])
    books.to_csv("dated.csv")
    (100 * prices.pct_change()[1:]).to_csv("percent.csv")
    expected = (books.reindex(prices.index).ffill().shift() * prices.pct_change()).sum(axis=1)
    for file in "prices.csv", "percent.csv":
        assert main([command, file, "--positions", "dated.csv", "--out", "out"]) == 0
        found = pd.read_csv(f"out/{table}.csv").return_book
        assert found[-150:].to_numpy() == pytest.approx(expected[-150:])


def test_a_trade_keeps_its_sides_and_takes_the_unit_of_the_book(prices, report):
    Path("book.csv").write_text("Symbol,Weight\nA,60\nB,40\n")
    Path("trade.csv").write_text("Symbol,Action,Weight\nA,Sell,3\nB,Buy to Cover,3\n")
    found = report("prices.csv", "--trade", "trade.csv", "--positions-side-column", "none")
    after = tracker_of(rg.read_returns("prices.csv")).risk({"A": 0.57, "B": 0.43})
    assert found["what_if"][0]["var_after"] == pytest.approx(after.var[0.01])


def test_levels_with_percent_signs_give_the_same_money(prices, report, capsys):
    yields = (prices / 25).round(3)
    yields.to_csv("bare.csv")
    yields.map("{}%".format).to_csv("signs.csv")
    options = "--kind", "levels", "--shock", "A=0.25"
    assert report("signs.csv", *options) == report("bare.csv", *options)
    assert main(["risk", "signs.csv", "--positions", "book.csv", *options[:3], "A=0.25%"]) == 2
    assert "A=0.25 if that is percent" in capsys.readouterr().err


def test_the_report_says_why_trades_do_not_show_apart(prices, report):
    prices.to_csv("undated.csv", index=False)
    pd.DataFrame([BOOK, BOOK], prices.index[-2:]).to_csv("two.csv")
    pd.DataFrame([BOOK], prices.index[-1:]).to_csv("last.csv")
    assert "With a book for each date" in report("prices.csv")["text"]
    assert "With dates in the history" in report("undated.csv", book="two.csv")["text"]
    assert "With a book from before that day" in report("prices.csv", book="last.csv")["text"]


@pytest.mark.parametrize("command", ["risk", "replay", "backtest"])
def test_every_command_names_an_unknown_asset_and_goes_on(prices, capsys, command):
    write("book.csv", BOOK | {"XYZ": 1e6})
    assert main([command, "prices.csv", "--positions", "book.csv"]) == 0
    said = "".join(capsys.readouterr())
    assert "XYZ" in said
    assert "stand-in" in said


def test_a_stamp_with_a_zone_counts_on_its_own_date(prices, report):
    days = [f"{day:%Y-%m-%d}" for day in prices.index[-2:]]
    found = []
    for hour in "", "T20:00-05:00", "T08:00+09:00":
        Path("dated.csv").write_text(f"date,A\n{days[0]}{hour},1000\n{days[1]}{hour},3000\n")
        found.append(report("prices.csv", book="dated.csv"))
        assert found[-1]["positions_date"].startswith(days[1])
    assert found[0]["change"] == found[1]["change"] == found[2]["change"]


def test_a_small_amount_is_not_shown_as_a_percentage(prices, report):
    write("five.csv", {"A": 5})
    assert "5.00 long" in report("prices.csv", book="five.csv")["text"]


def test_a_past_jump_that_drives_the_figures_is_named(prices, report):
    prices.iloc[-20:-10, 0] *= 100
    prices[:-1].to_csv("pence.csv")
    assert "above all of A" in report("pence.csv")["text"]
    assert "above all of" not in report("prices.csv")["text"]
