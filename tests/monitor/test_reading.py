"""A feed is read in one way, however its rows arrive and wherever its runs begin."""

import json
import random
from dataclasses import replace
from datetime import datetime
from itertools import batched, pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import regauge as rg
from regauge.cli import main
from regauge.io.zones import FeedZones
from regauge.monitor.feeds import sources
from regauge.monitor.migration import _zones_of
from regauge.monitor.persistence.state import MonitorState
from regauge.monitor.recent import RecentRows

pytestmark = pytest.mark.usefixtures("no_sync")

ROWS = 72
# Each starts shortly before its clocks change, if they do.
STARTS = [
    ("America/New_York", "2024-11-03"),
    ("America/New_York", "2024-03-10"),
    ("Europe/Berlin", "2024-10-27"),
    ("Europe/London", "2024-03-31"),
    ("Australia/Sydney", "2024-04-07"),
    ("Asia/Tokyo", "2024-05-20"),
    ("Asia/Kolkata", "2024-05-20"),
    (None, "2024-05-20"),
]


def random_feed(seed):
    """The stamps, the prices, and the times that the rows must get."""
    rng = random.Random(seed)
    zone, day = STARTS[seed % len(STARTS)]
    step = ["D", "h", "5min"][seed % 3]
    first = pd.Timestamp(day, tz=zone) - pd.tseries.frequencies.to_offset(step)
    index = pd.date_range(first, periods=ROWS, freq=step)  # The second row is a local midnight.
    named = zone and not zone.startswith("Asia")
    spellings = ["%Y-%m-%dT%H:%M:%S%z", "%b %d, %Y %H:%M %z", "%d/%m/%Y %H:%M %z"]
    spelling = rng.choice(
        spellings[: 2 + (index[0].day > 12)] + ["%Y-%m-%d %H:%M %Z"] * 2 * bool(named)
    )
    stamps = [stamp.strip() for stamp in index.strftime(spelling)]
    times = index.tz_localize(None) if step == "D" or not zone else index.tz_convert(None)
    prices = (100 * np.exp(rg.simulate(ROWS, 3, seed=seed).returns.cumsum())).round(3)
    prices = prices.set_axis(pd.Index(stamps, name="date"))
    prices.iloc[0] += 0.0001  # Only the first row shows the decimal mark beyond doubt.
    prices.iloc[rng.randrange(2, ROWS), 1] = np.nan
    return prices.round(4), times


def send(monitor, table, way, marks, *args, state="s", end=""):
    if way == "json":
        rows = table.reset_index().astype(object).replace(np.nan, None).to_dict("records")
        return monitor(*args, stdin="\n".join(map(json.dumps, rows)) + end, state=state)
    text = table.to_csv(sep=marks[0], decimal=marks[1])
    Path("f.csv").write_text(text)
    if way == "file":
        return monitor("f.csv", *args, state=state)
    return monitor(*args, stdin=text, state=state)


@pytest.mark.parametrize("seed", range(24))
def test_any_way_and_any_split_give_the_same_path(monitor, assert_replays, seed):
    rng, (prices, times) = random.Random(seed), random_feed(seed)
    marks = rng.choice([",.", ";,", ";."])
    expected = send(monitor, prices, "file", marks, state="whole").records
    assert_replays(expected, "f.csv")
    assert [pd.Timestamp(record["time"]) for record in expected] == times.tolist()
    for way in "file", "pipe", "json":
        cuts, records = sorted({0, 1, 2, *rng.sample(range(ROWS), 3), ROWS}), []
        for start, stop in pairwise(cuts):
            again = rng.choice([0, 0, 1, start])  # Some runs repeat old rows.
            run = send(monitor, prices[max(start - again, 0) : stop], way, marks, state=way)
            assert run.code == 0, run.err
            records += run.records
        assert records == expected


def hours(zone, start, n=24):
    index = pd.date_range(start, periods=n, freq="h", tz=zone, name="date")
    return pd.DataFrame({"A": 100.5 + np.arange(n)}, index)


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/New_York"])
@pytest.mark.parametrize("way", ["file", "pipe", "python"])
def test_a_feed_whose_first_run_is_one_local_midnight(monitor, zone, way):
    table, records = hours(zone, "2024-05-20"), []
    for part in table[:1], table[1:2], table:
        if way == "python":
            with rg.Monitor("s", kind="prices") as running:
                records += running.run(part)
        else:
            records += send(monitor, part, way, ",.").records
    taken_for_a_day, withdrawn, *records = records
    assert taken_for_a_day["time"] == withdrawn["time"] == "2024-05-20"
    assert withdrawn["status"] == "rejected"
    assert [record["status"] for record in records] == ["empty"] + ["warmup"] * 23
    times = [pd.Timestamp(record["time"]) for record in records]
    assert times == table.index.tz_convert(None).tolist()


@pytest.mark.parametrize("zone", ["America/New_York", "Europe/London", "Australia/Sydney"])
@pytest.mark.parametrize("start", ["2024-01-20", "2024-07-20"])
def test_a_lone_midnight_keeps_its_offset_when_the_clocks_change(monitor, zone, start):
    table = hours(zone, start, 4000).iloc[[0, 1, 2, -2, -1]]
    records = [r for n in (1, 5) for r in send(monitor, table[:n], "file", ",.").records]
    whole = send(monitor, table, "file", ",.", state="whole").records
    assert records[-5:] == whole
    assert send(monitor, table, "pipe", ",.").records == []


@pytest.mark.parametrize("way", ["file", "pipe"])
def test_hours_after_a_history_of_days_are_all_kept(monitor, way):
    table = hours("America/New_York", "2024-05-20", 120)
    send(monitor, table[:72:24], way, ",.")
    times = [pd.Timestamp(r["time"]) for r in send(monitor, table[72:], way, ",.").records]
    assert times == table.index[72:].tz_localize(None).tolist()


@pytest.mark.parametrize("way", ["file", "pipe"])
@pytest.mark.parametrize("replayed", [False, True])
@pytest.mark.parametrize(
    ("zone", "autumn"), [STARTS[0], STARTS[2], STARTS[4], ("Europe/London", "2024-10-27")]
)
def test_hours_after_days_keep_the_hour_that_repeats(monitor, zone, autumn, replayed, way):
    start = pd.Timestamp(autumn) - pd.Timedelta(days=41)
    table = hours(zone, start, 43 * 24)
    table["A"] = 100 + np.random.default_rng(0).normal(size=len(table)).round(4)
    days, later = table[: 40 * 24 : 24], table[40 * 24 :]
    if replayed:
        days.to_csv("days.csv")
        assert main(["replay", "days.csv", "--save-state", "s"]) == 0
    else:
        send(monitor, days, way, ",.")
    parts = later[:2], later[2:30], later
    records = [record for part in parts for record in send(monitor, part, way, ",.").records]
    times = pd.date_range(later.index[0].tz_localize(None), periods=72, freq="h")
    assert [pd.Timestamp(record["time"]) for record in records] == times.tolist()
    assert send(monitor, pd.concat([days, later]), way, ",.").records == []


def test_a_frame_that_starts_at_a_local_midnight_is_in_utc():
    records = list(rg.Monitor(kind="prices").run(hours("Asia/Tokyo", "2024-05-20")))
    assert (len(records), records[0]["time"]) == (24, "2024-05-19T15:00:00")


def as_format_1(table):
    """A state with these times, and the rule for zones that format 1 would be given."""
    with rg.Monitor("s", kind="prices") as running:
        list(running.run(table))
    state = MonitorState.load("s", None)
    replace(state, zones=_zones_of(state.seen), recent=RecentRows()).save("s")


@pytest.mark.parametrize(
    ("zone", "start"), [("America/New_York", "2024-11-02 12:00"), ("CET", "2024-10-26 12:00")]
)
def test_a_state_that_ignored_the_names_of_zones_goes_on(monitor, zone, start):
    table = hours(zone, start)
    as_format_1(table[:8].tz_localize(None))
    table = table.set_axis(table.index.strftime("%Y-%m-%d %H:%M %Z"))
    records = [
        r for stop in (14, 15, 24) for r in send(monitor, table[:stop], "pipe", ",.").records
    ]
    times = [pd.Timestamp(record["time"]) for record in records]
    assert times == pd.date_range(start, periods=24, freq="h")[8:].tolist()


@pytest.mark.parametrize(("zone", "again"), [("Asia/Tokyo", 0), ("America/New_York", 3)])
def test_a_state_that_took_its_last_midnight_for_a_day_goes_on(monitor, zone, again):
    table = hours(zone, "2024-05-19 20:00") if not again else hours(zone, "2024-05-19 20:00")[4:]
    cut = 5 if not again else 1
    times = [*table.index.tz_convert(None)[: cut - 1], pd.Timestamp("2024-05-20")]
    as_format_1(table[:cut].set_axis(times))
    records = send(monitor, table[max(cut - again, 0) :], "pipe", ",.").records
    assert [record["status"] for record in records] == ["warmup"] * (len(table) - cut)


def test_a_state_that_took_an_earlier_midnight_for_a_day_knows_it_again(monitor):
    table = hours("America/New_York", "2024-05-20")
    as_format_1(
        table[:9].set_axis([pd.Timestamp("2024-05-20"), *table.index.tz_convert(None)[1:9]])
    )
    assert [r["status"] for r in send(monitor, table, "pipe", ",.").records] == ["warmup"] * 15


def test_days_at_midnight_in_utc_stay_days():
    stamp = datetime.fromisoformat("2024-01-02T19:00-05:00")
    assert FeedZones(days=True, first_offset=0).place(stamp) == datetime(2024, 1, 3)


def test_a_json_number_is_a_number_after_decimal_commas(monitor):
    monitor(stdin="date;A;B\n2024-01-02;100,5;50,25\n")
    monitor(stdin='{"date": "2024-01-03", "A": 101.125, "B": null}')
    assert MonitorState.load("s", None).seen.prices.tolist() == [101.125, 50.25]


@pytest.mark.parametrize(
    ("first", "then", "mark"),
    [
        ("date;A;B\n2024-01-02;100,5;50,25\n", "date,A,B\n2024-01-03,101.125,50.250\n", "."),
        ("date;A;B\n2024-01-02;100,5;50,25\n", "date,B,A\n2024-01-03,,101.125\n", "."),
        ("date;A;B\n2024-01-02;100,5;50,25\n", '{"date": "2024-01-03", "A": "101.125"}', "."),
        ("date,A,B\n2024-01-02,100.5,50.25\n", "date;A;B\n2024-01-03;101,125;50,250\n", ","),
    ],
)
@pytest.mark.parametrize("source", ["-", "f.txt"])
def test_a_changed_decimal_mark_is_not_read_as_thousands(monitor, first, then, mark, source):
    monitor(stdin=first)
    Path("f.txt").write_text(then + "\n")
    refused = monitor(source, stdin=then)
    assert (refused.code, refused.records) == (2, [])
    assert f"pass --decimal {mark} once" in refused.err
    assert monitor(source, "--decimal", mark, stdin=then).code == 0
    state = MonitorState.load("s", None)
    assert (state.seen.prices.tolist(), state.read_options["decimal"]) == ([101.125, 50.25], mark)


def test_prices_may_grow_a_thousandfold_with_the_same_mark(monitor):
    monitor(stdin="date,A\n2024-01-02,100.5\n")
    assert monitor("--decimal", ".", stdin="date,A\n2024-01-03,101125\n").code == 0
    assert monitor(stdin="date,A\n2024-01-04,101125000.5\n").code == 0


def test_what_a_later_row_settles_is_kept(monitor):
    monitor(stdin="date;A\n02/02/2024;100\n")
    monitor(stdin="date;A\n02/02/2024;100\n28/02/2024;100,5\n")
    assert monitor(stdin="date;A\n01/03/2024;100,125\n").records[0]["time"] == "2024-03-01"
    assert MonitorState.load("s", None).seen.prices.tolist() == [100.125]


def test_python_keeps_the_order_of_day_and_month():
    for stamp in "28/02/2024", "01/03/2024":
        with rg.Monitor("s") as monitor:
            record = monitor.update({"A": 0.01}, stamp)
    assert record["time"] == "2024-03-01"


def staggered(days):
    rows = (f"{day} 08:00,{100.5 + day.day},\n{day} 21:00,,{50.5 + day.day}\n" for day in days)
    return "date,A,B\n" + "".join(rows)


def test_closes_at_several_hours_stay_one_row_a_day(monitor):
    days = pd.bdate_range("2024-01-08", periods=5).date
    records = []
    for part in days[:3], days[3:4], days:
        Path("f.csv").write_text(staggered(part))
        records += monitor("f.csv").records
    assert [record["time"] for record in records] == list(map(str, days))
    assert monitor(stdin=staggered(days), state="t").records == records


@pytest.mark.parametrize("way", ["csv", "json"])
@pytest.mark.parametrize("lines_a_read", [1, 3, 500])
def test_staggered_closes_on_a_pipe_give_the_path_of_the_file(
    monitor, monkeypatch, way, lines_a_read
):
    prices = (100 * np.exp(rg.simulate(90, 3).returns.cumsum())).round(4)
    closes = [prices[name].shift(freq=f"{6 + 7 * at}h") for at, name in enumerate(prices)]
    holidays = [each.drop(each.index[[30, 31, 40 + at]]) for at, each in enumerate(closes[:2])]
    table = pd.concat([*holidays, closes[2]], axis=1, sort=True).rename_axis("date")
    expected = send(monitor, table, "file", ",.", state="file").records
    lines = table.to_csv().encode().splitlines(keepends=True)
    if way == "json":
        rows = ({"date": str(time), **row.dropna()} for time, row in table.iterrows())
        lines = [json.dumps(row).encode() + b"\n" for row in rows]
    reads = [
        b"".join(each) for each in (lines[:12], *batched(lines[12:], lines_a_read, strict=False))
    ]
    monkeypatch.setattr(sources, "_chunks", lambda _: reads)
    for records in expected, []:
        assert monitor().records == records
    assert len(expected) == 90


@pytest.mark.parametrize("way", ["pipe", "json"])
def test_a_live_quote_on_a_pipe_joins_its_day(monitor, way):
    times = [*(f"2024-01-0{day} 00:00" for day in (2, 3, 4, 5)), "2024-01-05 14:32"]
    table = pd.DataFrame({"A": 100.5 + np.arange(5)}, pd.Index(times, name="date"))
    run = send(monitor, table, way, ",.", end="\n")
    assert run.records == send(monitor, table, "file", ",.", state="file").records
    assert MonitorState.load("s", None).seen.prices.tolist() == [104.5]
    assert (len(run.records), "live quote" in run.err) == (4, True)


def test_a_feed_of_hours_is_not_merged_into_days(monitor):
    days = pd.bdate_range("2024-01-08", periods=5).date
    monitor(stdin=staggered(days[:1]))
    Path("f.csv").write_text(staggered(days))
    assert [record["status"] for record in monitor("f.csv").records] == ["warmup"] * 8


@pytest.mark.parametrize("way", ["file", "pipe", "json", "python"])
def test_levels_give_differences(monitor, way):
    levels = (100 * rg.simulate(90, 3).returns.cumsum()).round(3).rename_axis("date")
    levels.index = levels.index.strftime("%Y-%m-%d")
    records = []
    for part, kind in (levels[:70], "levels"), (levels[70:], None):
        if way == "python":
            with rg.Monitor("s", kind=kind) as running:
                records += running.run(part)
        else:
            records += send(monitor, part, way, ",.", *(["--kind", kind] if kind else [])).records
    expected = rg.Tracker().update_many(levels.diff()[1:].to_numpy())["log_density"]
    np.testing.assert_array_equal(pd.DataFrame(records[1:])["log_density"].astype(float), expected)
    assert not [a for record in records for a in record["alerts"] if a["kind"] == "feed"]


@pytest.mark.parametrize("way", ["file", "pipe", "json"])
def test_levels_with_percent_signs_stay_in_percent(monitor, way):
    levels = (100 * rg.simulate(90, 3).returns.cumsum()).round(3).rename_axis("date")
    levels.index = levels.index.strftime("%Y-%m-%d")
    signed = levels.map("{}%".format)
    records = send(monitor, signed[:70], way, ",.", "--kind", "levels").records
    records += send(monitor, signed[70:], way, ",.").records
    assert records == send(monitor, levels, way, ",.", "--kind", "levels", state="bare").records


@pytest.mark.parametrize("way", ["file", "pipe", "json"])
@pytest.mark.parametrize("with_new_rows", [True, False])
def test_a_ticker_that_is_added_starts_from_its_history(monitor, way, with_new_rows):
    prices = (100 * np.exp(rg.simulate(305, 4).returns.cumsum())).round(4).rename_axis("date")
    prices.index = prices.index.strftime("%Y-%m-%d")
    send(monitor, prices.iloc[:300, :3], way, ",.")
    expected = rg.Tracker.load("s")
    returns = np.log(prices / prices.shift())
    assert expected.add_assets(returns[:300]) == ("A4",)
    runs = [prices] if with_new_rows else [prices[:300], prices[300:]]
    runs = [send(monitor, part, way, ",.") for part in runs]
    assert "Started A4" in runs[0].err
    path = pd.DataFrame([record for run in runs for record in run.records])
    assert path["n_assets"].tolist() == [4] * 5
    np.testing.assert_array_equal(
        path["log_density"], expected.update_many(returns[300:]).log_density
    )
    assert send(monitor, prices, way, ",.").records == []


@pytest.mark.parametrize(("alone", "says"), [(2, "Started A4"), (100, "A4 is not used")])
def test_a_history_that_follows_a_tickers_first_rows_is_not_passed_over(monitor, alone, says):
    prices = (100 * np.exp(rg.simulate(405, 4).returns.cumsum())).round(4).rename_axis("date")
    send(monitor, prices.iloc[:300, :3], "pipe", ",.")
    send(monitor, prices[300 : 300 + alone], "pipe", ",.")
    run = send(monitor, prices[:-1], "pipe", ",.")
    assert says in run.err
    assert {record["n_assets"] for record in run.records} == {4}
    again = send(monitor, prices, "file", ",.")
    assert (len(again.records), "A4" in again.err) == (1, False)


def test_rows_from_before_a_feed_began_are_no_history(monitor, lines):
    monitor(stdin="".join(lines[:1] + lines[110:]))
    assert "history" not in monitor("prices.csv").err
