"""`regauge monitor --positions`."""

import json
import os
import threading
from pathlib import Path

import pandas as pd
import pytest

import regauge as rg
from regauge.cli import main
from regauge.monitor.feeds import positions_file, sources

pytestmark = pytest.mark.usefixtures("no_sync")

FLAG = "--positions", "book.csv"
ONE, TWO = {"A": 1e6, "B": -4e5}, {"B": 3e6, "C": 1e6}


def _write(book, date=None):
    """As a file that has long been at rest."""
    if not isinstance(book, str):
        head, start = ("date,", f"{date:%F},") if date else ("", "")
        book = f"{head}asset,amount\n" + "".join(f"{start}{a},{x:.0f}\n" for a, x in book.items())
    Path("book.csv").write_text(book)
    _write.count = getattr(_write, "count", 0) + 1
    os.utime("book.csv", (1e9, 1e9 + _write.count))


def _rows(records):
    return [each for each in records if each["status"] != "positions"]


def _faults(records):
    return [a["message"] for each in records for a in each["alerts"] if a["kind"] == "positions"]


@pytest.fixture
def cron(monitor, lines):
    def run(end, *flags):
        Path("so_far.csv").write_text("".join(lines[: end + 1]))
        return monitor("so_far.csv", "--stale-after", "inf", *flags)

    return run


@pytest.fixture
def live(monitor, lines, monkeypatch):
    """One run on a pipe. A step is a slice of rows, None for a pause, or something to do."""

    def run(*steps):
        def source(_):
            yield sources.Lines([lines[0].rstrip().encode()])
            for step in steps:
                if callable(step):
                    step()
                else:
                    yield sources.Lines([x.rstrip().encode() for x in lines[1:][step or slice(0)]])

        monkeypatch.setattr(sources, "lines_of", source)
        return monitor(*FLAG)

    return run


@pytest.fixture
def two_books(prices):
    """The first is held over rows 0 to 79, and the second from then on."""
    dates = [prices.index[0] - pd.Timedelta(days=1), prices.index[79]]
    return {"book": pd.DataFrame([ONE, TWO], dates)}


def test_a_change_between_runs(cron, prices, assert_replays, two_books):
    _write(ONE)
    flags = *FLAG, "--portfolios", "equal"
    first = cron(80, *flags).records
    assert cron(80, *flags).records == []
    _write(TWO)
    change, *later = cron(200, *flags).records
    assert (change["status"], change["alerts"]) == ("positions", [])
    assert change["next_var_book"] == later[0]["var_book"] != first[-1]["next_var_book"]
    assert_replays(first + later, "prices.csv", portfolios=two_books | {"equal": "equal"})
    money = ((prices.iloc[80] / prices.iloc[79] - 1) * pd.Series(TWO)).sum()
    assert later[0]["return_book"] == pytest.approx(money, rel=1e-9)


def test_an_export_of_one_day_leaves_that_day_to_the_old_book(
    cron, prices, assert_replays, two_books
):
    _write(ONE, two_books["book"].index[0])
    records = cron(79, *FLAG).records
    _write(TWO, prices.index[79])
    records += cron(80, *FLAG).records
    later = cron(200, *FLAG).records
    assert later == _rows(later)
    assert records[-1]["next_var_book"] == later[0]["var_book"]
    assert_replays(records + later, "prices.csv", portfolios=two_books)


@pytest.mark.parametrize("dated", [False, True])
def test_a_state_from_a_replay(cron, lines, two_books, dated, capfd):
    _write(two_books["book"].rename_axis("date").to_csv() if dated else ONE)
    Path("start.csv").write_text("".join(lines[:71]))
    flags = *FLAG, "--portfolios", "equal"
    assert main(["replay", "start.csv", "--save-state", "s", *flags]) == 0
    records = cron(100, *flags).records
    books = two_books if dated else {"book": ONE}
    path = rg.Tracker(portfolios=books).update_many(rg.read_returns("so_far.csv"))
    assert [each["var_book"] for each in records] == path["var_book"][-30:].tolist()
    _write({"A": 5.0})
    assert cron(101, *flags).records[-1]["var_book"] < 1


def test_a_change_while_the_feed_is_idle(live, assert_replays, two_books):
    _write(ONE)
    run = live(slice(80), lambda: _write(TWO), None, None, lambda: _write(TWO), slice(80, None))
    assert run.records[80]["next_var_book"] == run.records[81]["var_book"]
    assert len(run.records) == 201
    assert_replays(run.records, "prices.csv", portfolios=two_books)


@pytest.mark.parametrize(
    "text",
    [
        None,
        "",
        "asset,amount\n",
        "asset,amount\nB,3000000\nC,10",
        "asset,amount\nB,3000000\nC,1OOOOOO\n",
        "asset,amount\nX,3000000\nY,1000000\n",
    ],
)
def test_a_file_that_cannot_be_used_keeps_the_book(
    live, assert_replays, two_books, monkeypatch, text
):
    monkeypatch.setattr(sources, "QUIET", 0.01)
    _write(ONE)
    spoil = Path("book.csv").unlink if text is None else lambda: _write(text)
    run = live(
        slice(70), spoil, slice(70, 75), None, slice(75, 80), lambda: _write(TWO), slice(80, None)
    )
    [fault] = _faults(run.records)
    assert "kept as it was" in fault
    assert run.err.count(fault) == 1
    assert_replays(run.records, "prices.csv", portfolios=two_books)


def test_each_run_reports_a_file_that_is_still_wrong(cron):
    _write("asset,amount\nA,1x\n")
    assert cron(70, *FLAG).code == 2
    assert not Path("s").exists()
    _write(ONE)
    cron(70, *FLAG)
    _write("")
    for end in 71, 72:
        run = cron(end, *FLAG, "--alert-exit", "positions")
        assert (run.code, len(_faults(run.records)), len(_rows(run.records))) == (3, 1, 1)


def test_a_row_waits_for_a_file_that_is_being_written(live, assert_replays, two_books, monkeypatch):
    _write(ONE)
    sleeps = []

    def sleep(seconds):
        if threading.current_thread() is threading.main_thread():
            sleeps.append(seconds)
            _write(TWO)

    monkeypatch.setattr(positions_file.time, "sleep", sleep)
    half = "asset,amount\nB,3000000\n"
    run = live(slice(80), lambda: Path("book.csv").write_text(half), None, slice(80, None))
    assert (len(sleeps), len(run.records)) == (1, 201)
    assert_replays(run.records, "prices.csv", portfolios=two_books)


def test_a_file_that_never_rests_holds_up_no_row(live, assert_replays, monkeypatch):
    monkeypatch.setattr(positions_file, "_RESTLESS", 0.01)
    _write(ONE)

    def scribble(*_):
        with open("book.csv", "a") as file:
            file.write("A,1\n")

    monkeypatch.setattr(positions_file.time, "sleep", scribble)
    run = live(slice(80), scribble, slice(80, 90), scribble, slice(90, None))
    [fault] = _faults(run.records)
    assert "all the time" in fault
    assert_replays(run.records, "prices.csv", portfolios={"book": ONE})


def test_an_unknown_ticker_is_named_and_has_a_stand_in(cron, monitor):
    _write(ONE)
    known = cron(80, *FLAG, "--state", "known").records[-1]
    _write(ONE | {"c": 1e6})
    first = cron(80, *FLAG)
    [fault] = _faults(first.records)
    assert "Is c meant to be C?" in fault
    assert first.records[-1]["next_var_book"] > 1.2 * known["next_var_book"]
    assert fault in cron(81, *FLAG).err
    _write(ONE | {"ZZZ": 1e6})
    assert "ZZZ" in _faults(cron(82, *FLAG).records)[0]


def test_returns_in_percent_give_the_same_money(monitor):
    returns = rg.simulate(90, 3, seed=1).returns.set_axis(list("ABC"), axis=1)
    _write(ONE)
    ends = []
    for scale in 1, 100:
        (scale * returns).to_csv("returns.csv")
        ends.append(monitor("returns.csv", *FLAG, state=f"s{scale}").records[-1])
    for key in "return_book", "next_var_book":
        assert ends[0][key] == pytest.approx(ends[1][key], rel=1e-3)


def test_a_rewind_keeps_the_latest_book_or_changes_nothing(cron, monitor, lines, prices):
    for end, book in (70, ONE), (80, ONE), (90, TWO):
        _write(book)
        cron(end, *FLAG, "--output", "out")
    rewind = "--output", "out", "--rewind", f"{prices.index[75]:%F}"
    before = Path("out").read_bytes(), Path("s").read_bytes()
    _write({"A": 5.0})
    assert monitor(*FLAG, *rewind, stdin=lines[0] + "".join(lines[85:91])).code == 2
    assert (Path("out").read_bytes(), Path("s").read_bytes()) == before
    cron(90, *rewind)
    assert rg.Tracker.load("s").books == {"book": TWO}


def test_a_killed_run_has_the_book_of_its_last_line(
    spawn, monitor, lines, assert_replays, two_books
):
    _write(ONE)
    process = spawn(*FLAG, "--save-every", "inf", "--stale-after", "inf")
    process.stdin.write("".join(lines[:81]).encode())
    records = [json.loads(process.stdout.readline()) for _ in range(80)]
    _write(TWO)
    change = json.loads(process.stdout.readline())
    process.kill()
    process.wait()
    _write("")
    later = monitor(*FLAG, stdin=lines[0] + "".join(lines[81:])).records
    assert _rows(later)[0]["var_book"] == change["next_var_book"]
    assert_replays(records + later, "prices.csv", portfolios=two_books)


@pytest.mark.parametrize("hour", ["T20:00-05:00", "T19:00-05:00", "T08:00+09:00"])
def test_a_stamp_with_a_zone_keeps_its_date_beside_daily_rows(
    cron, prices, assert_replays, two_books, hour
):
    books = two_books["book"]
    _write(books.set_axis(books.index.strftime("%F") + hour).to_csv(index_label="date"))
    records = _rows(cron(70, *FLAG).records + cron(200, *FLAG).records)
    assert_replays(records, "prices.csv", portfolios=two_books)
    assert main(["replay", "prices.csv", *FLAG, "--out", "out"]) == 0
    replayed = pd.read_csv("out/path.csv", index_col=0).return_book
    assert replayed[records[80]["time"]] == pytest.approx(records[80]["return_book"])
    assert replayed[records[79]["time"]] == pytest.approx(records[79]["return_book"])
