"""One bad stamp costs one row, and a feed that has stopped raises an alert."""

import math
import os
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import regauge as rg
from regauge.monitor import stamps
from regauge.monitor.persistence.state_file import StateFile
from regauge.monitor.silence import is_stale

pytestmark = pytest.mark.usefixtures("no_sync")


def ordinal(time):
    return pd.Timestamp(time).value // 1000


@pytest.fixture
def set_clock(monkeypatch):
    return lambda time: monkeypatch.setattr(stamps, "now", lambda: ordinal(time))


def standing(records):
    """The records of learned rows, less those that a later line has withdrawn."""
    kept = []
    for record in records:
        if record["status"] != "rejected":
            kept.append(record)
        elif kept and kept[-1]["time"] == record["time"]:
            kept.pop()
    return kept


# After today, on a later row's day, on a Saturday, and just past the end.
LATE_STAMPS = "2000-12-07", "2000-08-15", "2000-08-19", "2000-10-09"
WAYS = "file", "pipe", "a run for each"


@pytest.mark.parametrize(
    ("way", "at", "stamp"),
    [
        *product(WAYS, (1, 2, 81), LATE_STAMPS),
        *product(("file", "pipe"), (3, 81, 200), ["1990-01-02"]),
        ("file", 2, "1990-01-02"),
    ],
)
def test_one_bad_stamp_costs_one_row(monitor, lines, set_clock, assert_replays, way, at, stamp):
    set_clock("2000-10-07")
    bad = [*lines[:at], stamp + lines[at][10:], *lines[at + 1 :]]
    Path("clean.csv").write_text("".join(lines[:at] + lines[at + 1 :]))
    Path("f.csv").write_text("".join(bad))
    if way == "a run for each":
        parts = bad[1 : at + 1], bad[at + 1 : at + 2], bad[at + 2 :]
        records = [r for part in parts for r in monitor(stdin="".join([bad[0], *part])).records]
    else:
        records = (monitor("f.csv") if way == "file" else monitor(stdin="".join(bad))).records
    assert [record["status"] for record in records].count("rejected") == 1
    assert_replays(standing(records), "clean.csv")
    if way == "pipe" or stamp == "2000-12-07":
        assert len(records) == len(lines) - 1
    assert (monitor("f.csv") if way == "file" else monitor(stdin="".join(bad))).records == []


@pytest.mark.parametrize("crash", [False, True])
def test_python_withdraws_a_row_that_the_next_one_refutes(prices, lines, assert_replays, crash):
    prices.drop(prices.index[80]).to_csv("clean.csv")
    monitor = rg.Monitor("s", kind="prices", output="out", save_every=math.inf)
    records = list(monitor.run(prices[:80]))
    assert monitor.update(prices.iloc[80], "2003-04-24")["status"] == "ok"
    if crash:
        monitor.saver.release()
        monitor = rg.Monitor("s", output="out")
    with monitor:
        records.append(monitor.update(prices.iloc[81]))
        assert "2003-04-24 lies far in the future" in records[-1]["alerts"][0]["message"]
        records += monitor.run(prices[82:100])
        monitor.save()
        list(monitor.run(prices[100:]))
    with rg.Monitor("s", output="out", rewind=prices.index[110]) as monitor:
        records += monitor.run(prices[100:])
    assert_replays(records, "clean.csv")
    assert len(Path("out").read_text().splitlines()) == 201


def test_a_wrong_row_that_comes_again_is_withdrawn_again(monitor, prices, lines, assert_replays):
    prices.drop(prices.index[80]).to_csv("clean.csv")
    bad = "2003" + lines[81][4:]
    parts = [*lines[1:81], bad], lines[82:83], [bad], lines[82:]
    records = [r for part in parts for r in monitor(stdin="".join([lines[0], *part])).records]
    assert_replays(standing(records), "clean.csv")


@pytest.mark.parametrize("is_saved", [False, True])
def test_no_crash_parts_an_unlearned_row_from_the_line_that_says_so(
    prices, monkeypatch, read_records, assert_replays, is_saved
):
    def save_and_die(*args, save=StateFile.save):
        if is_saved:
            save(*args)
        raise SystemExit

    prices.drop(prices.index[80]).to_csv("clean.csv")
    monitor = rg.Monitor("s", kind="prices", output="out")
    list(monitor.run(prices[:80]))
    monitor.update(prices.iloc[80], "2003-04-24")
    with monkeypatch.context() as patch:
        patch.setattr(StateFile, "save", save_and_die)
        with pytest.raises(SystemExit):
            monitor.update(prices.iloc[81])
    monitor.saver.release()
    with rg.Monitor("s", output="out") as monitor:
        list(monitor.run(prices[81:]))
    assert_replays(standing(read_records("out")), "clean.csv")


def test_a_files_newest_row_is_not_passed_over_for_an_early_date(monitor, lines):
    monitor(stdin="".join(lines[:100]))
    Path("f.csv").write_text("".join([*lines[:100], "1999" + lines[100][4:]]))
    [record] = monitor("f.csv").records
    assert "lies far before the other rows" in record["alerts"][0]["message"]
    assert monitor("f.csv").records == []


def test_a_real_gap_costs_nothing(monitor, prices, assert_replays):
    prices.drop(prices.index[80:150]).to_csv("f.csv")
    lines = Path("f.csv").read_text().splitlines(keepends=True)
    records = [r for n in (81, 82, 999) for r in monitor(stdin="".join(lines[:n])).records]
    assert_replays(records, "f.csv")


def test_a_gap_may_be_filled_after_its_first_later_row(monitor, lines, assert_replays):
    records = monitor(stdin="".join([*lines[:81], lines[120]])).records
    assert_replays(standing(records + monitor("prices.csv").records), "prices.csv")


def test_a_row_that_is_only_out_of_place_in_a_file_is_learned(monitor, lines, assert_replays):
    Path("f.csv").write_text("".join([*lines[:50], lines[90], *lines[50:90], *lines[91:]]))
    assert_replays(monitor("f.csv").records, "prices.csv")


@pytest.mark.parametrize("today", ["1999-01-01", "2000-03-02", "2000-03-03"])
def test_a_simulated_feed_may_run_in_the_future(monitor, lines, set_clock, assert_replays, today):
    set_clock(today)
    assert_replays(monitor("prices.csv").records, "prices.csv")


def test_a_damaged_line_in_a_growing_file_is_reported_once(monitor, lines):
    statuses = []
    for stop in 70, 71:
        Path("f.csv").write_text("".join([*lines[:9], lines[9][:15] + "\n", *lines[10:stop]]))
        statuses += [record["status"] for record in monitor("f.csv").records]
    assert statuses.count("rejected") == 1


def test_a_file_that_has_stopped_growing_is_stale(monitor, lines, set_clock):
    def run(today, *args):
        set_clock(today)
        done = monitor("prices.csv", *args)
        return done.code, [record["status"] for record in done.records][-1:]

    assert lines[-1].startswith("2000-10-06")  # a Friday
    assert run("2000-10-20") == (0, ["ok"])
    assert run("2000-10-10 18:30", "--alert-exit") == (0, [])
    assert run("2000-10-12 18:30", "--alert-exit", "feed") == (3, ["overdue"])
    assert run("2000-10-13 18:30") == (0, ["overdue"])
    assert run("2000-10-13 18:30", "--stale-after", "inf") == (0, [])


def test_an_archive_is_stale_only_once_it_has_not_changed_for_days(monitor, lines):
    monitor("prices.csv")
    assert monitor("prices.csv", "--alert-exit")[:2] == (0, [])
    os.utime("prices.csv", (0, os.path.getmtime("prices.csv") - 8 * 86_400))
    for _ in range(2):
        run = monitor("prices.csv", "--alert-exit")
        assert (run.code, run.records[0]["alerts"][0]["kind"]) == (3, "feed")
        os.utime("prices.csv")


def test_python_reports_each_silence_once(prices, set_clock):
    monitor = rg.Monitor(kind="prices")
    for stop in 100, 101:
        set_clock(prices.index[stop])
        list(monitor.run(prices[:stop]))
        assert monitor.check_feed() is None
        set_clock(prices.index[stop + 5])
        assert monitor.check_feed()["alerts"][0]["last"] == str(prices.index[stop - 1].date())
        assert monitor.check_feed() is None


def sessions(last):
    minutes = pd.date_range(end=last, periods=20_000, freq="min")
    return minutes[minutes.day_of_week < 5].to_series().between_time("09:30", "15:59").index


@pytest.mark.parametrize(
    ("times", "calm", "stale"),
    [
        (pd.bdate_range(end="2024-03-28", periods=50), "2024-04-03 02:00", "2024-04-03 18:00"),
        (pd.date_range(end="2024-03-28", periods=50), "2024-03-31 18:00", "2024-04-01 18:00"),
        (pd.date_range(end="2024-03-29", periods=50, freq="W-FRI"), "2024-04-12", "2024-04-22"),
        (pd.date_range(end="2024-03-01", periods=50, freq="MS"), "2024-05-15", "2024-06-15"),
        (sessions("2024-03-28 15:59"), "2024-04-02 09:00", "2024-04-03 18:00"),
        (sessions("2024-07-03 13:00"), "2024-07-05 09:00", "2024-07-09 18:00"),
        (sessions("2024-03-27 11:12"), "2024-03-27 11:20", "2024-03-27 11:25"),
        (pd.date_range(end="2024-03-30", periods=400, freq="h"), "2024-03-30 09:00", "2024-03-31"),
    ],
    ids=["Easter", "all days", "weeks", "months", "close", "early close", "session", "all hours"],
)
def test_a_feeds_own_pace_tells_when_it_is_stale(times, calm, stale):
    ordinals = np.array([ordinal(time) for time in times])
    assert not is_stale(ordinals, ordinals[-1], ordinal(calm))
    assert is_stale(ordinals, ordinals[-1], ordinal(stale))


def test_holidays_that_the_feed_has_had_before_are_no_alert():
    days = pd.bdate_range("2023-09-01", "2024-09-30").drop(pd.bdate_range("2023-10-02", periods=5))
    ordinals = np.array([ordinal(day) for day in days])
    assert not is_stale(ordinals, ordinals[-1], ordinal("2024-10-08 18:00"))


@pytest.mark.parametrize(("freq", "late", "overdue"), [("B", 6, 14), ("MS", 70, 100)])
def test_a_feed_that_is_published_late_is_stale_only_when_it_stops(set_clock, freq, late, overdue):
    times = pd.date_range("2020-01-01", periods=20, freq=freq)
    published = times + pd.Timedelta(days=late, hours=18)
    set_clock(published[0])
    monitor = rg.Monitor()
    for at, (time, now) in enumerate(zip(times, published, strict=True)):
        set_clock(now)
        assert at < 3 or monitor.check_feed() is None
        monitor.update([0.01 * at], time)
    set_clock(published[-1] + pd.Timedelta(days=overdue))
    assert monitor.check_feed()["status"] == "overdue"


def test_a_first_session_may_close_on_a_quarter_hour():
    times = np.array(
        [ordinal(t) for t in pd.date_range(end="2024-03-04 16:15", periods=400, freq="min")]
    )
    assert not is_stale(times, times[-1], ordinal("2024-03-05 09:30"))


@pytest.mark.parametrize(("size", "wrong"), [(3, 1), (3, 2), (4, 2), (5, 1), (5, 3), (7, 3)])
def test_last_years_date_in_a_short_file_is_rejected(monitor, lines, size, wrong):
    Path("f.csv").write_text("".join(lines[:71]))
    monitor("f.csv")
    new = lines[71 : 71 + size]
    new[wrong] = "1999" + new[wrong][4:]
    Path("f.csv").write_text("".join([lines[0], *new]))
    records = monitor("f.csv").records
    assert [record["status"] == "rejected" for record in records] == [False] * (size - 1) + [True]
    assert "1999" in Path("s.rejects").read_text()


@pytest.mark.parametrize("piped", [False, True])
def test_a_feed_without_one_readable_stamp_names_the_stamps(monitor, piped):
    text = "date,A,B\n" + "".join(f"at {hour}:00:00 on day 04,1.5,2.5\n" for hour in (10, 11, 12))
    Path("f.csv").write_text(text)
    run = monitor(stdin=text) if piped else monitor("f.csv")
    assert "--date-format" in run.err + str(run.records)
    assert all(record["status"] == "rejected" for record in run.records)


def _newest_first(prices):
    table = prices[::-1].rename_axis("date").reset_index()
    return table.to_json(orient="records", lines=True, date_format="iso")


def test_json_files_may_run_newest_first(monitor, prices, lines, assert_replays):
    records = []
    for start, stop in (0, 105), (100, 160), (160, 162), (162, 200):
        Path("f.jsonl").write_text(_newest_first(prices[start:stop]))
        records += monitor("f.jsonl").records
    assert_replays(records, "prices.csv")


def test_a_json_pipe_that_runs_newest_first_is_refused_for_that(monitor, prices):
    run = monitor(stdin=_newest_first(prices))
    assert (run.code, run.records) == (2, [])
    assert "newest row first" in run.err
