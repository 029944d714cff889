"""Bad stamps of any sort, alone or in runs, cost their own rows and no others."""

import json
import random
import shutil
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import regauge as rg
from regauge.io.dates.rhythm import longest_rise
from regauge.monitor.recent import IN_DOUBT

pytestmark = pytest.mark.usefixtures("no_sync")

YEAR = pd.Timedelta(weeks=52)


def feed(n, seed=0, intraday=False):
    """Prices with gaps and a late listing, on weekdays or in sessions of 40 minutes."""
    times = pd.bdate_range("2010-01-04", periods=n, name="date")
    if intraday:
        times = times[np.arange(n) // 40] + pd.to_timedelta(570 + np.arange(n) % 40, "min")
    rng = np.random.default_rng(seed)
    values = (100 * np.exp(rng.standard_t(5, (n, 3)).cumsum(axis=0) / 100)).round(4)
    values[rng.integers(2, n, 5), 1] = values[2 : n // 2, 2] = np.nan
    return pd.DataFrame(values, times.rename("date"), list("ABC"))


def standing(records):
    """The lines of learned rows, less those that a later line has withdrawn."""
    kept = {}
    for record in records:
        if "detail" in record:
            assert record["time"] not in kept
            kept[record["time"]] = record
        elif "unlearned" in record["alerts"][0]["message"]:
            del kept[record["time"]]
    return list(kept.values())


def planted(table, rng):
    """The table with runs of wrong stamps, and which rows are left right."""
    times, right = table.index.tolist(), np.ones(len(table), bool)
    at = rng.choice([0, 0, 2, 9])
    while (length := rng.choice([1, 1, 1, 2, 3, 7, 20] if at else [1, 2, 5, 30])) < (
        len(table) - at
    ) / 3:
        sorts = ["years on", "past today", "anywhere"]
        sorts += ["years back"] * (at > length) + ["on a later row"] * (length == 1)
        sort, years = rng.choice(sorts), rng.randint(2, 9)
        for row in range(at, at + length):
            times[row] = {
                "years on": times[row] + years * YEAR,
                "past today": times[row] + (100 + years) * YEAR,
                "years back": times[row] - years * YEAR,
                "anywhere": times[row]
                + rng.choice([-1, 1] if at > 9 else [1]) * rng.randint(2, 150) * YEAR,
                "on a later row": table.index[min(row + years + 1, len(table) - 1)],
            }[sort]
            right[row] = False
        at += 2 * length + rng.randint(11, 30)
    return table.set_axis(pd.DatetimeIndex(times, name="date")), right


@pytest.mark.parametrize("seed", range(24))
def test_the_right_rows_stand_however_they_arrive(monitor, read_records, assert_replays, seed):
    rng, clean = random.Random(seed), feed(200, seed, intraday=seed % 3 == 0)
    table, right = planted(clean, rng)
    clean[right].to_csv("clean.csv")
    wrong = np.flatnonzero(~right).tolist()
    cuts = sorted({0, *rng.sample(range(200), 2), *(rng.choice(wrong) + k for k in range(3)), 200})
    way, options = (
        ["csv", "json", "python", "resent"][seed % 4],
        ("--kind", "prices", "--output", "out"),
    )
    for start, stop in pairwise(cuts):
        part = table[0 if way == "resent" else start : stop]
        if way == "python":  # Each run is killed.
            running = rg.Monitor("s", kind="prices", output="out")
            for time, row in part.iterrows():
                running.update(row, time)
            running.saver.release()
            continue
        rows = part.reset_index().astype({"date": str}).to_dict("records")
        text = "\n".join(map(json.dumps, rows)) if way == "json" else part.to_csv()
        assert monitor(*options, stdin=text).code == 0
        shutil.rmtree("s.history")  # The state alone is enough.
    assert_replays(standing(read_records("out")), "clean.csv")
    assert rg.Tracker.load("s").n_rows == right.sum() - 1
    table.to_csv("f.csv")
    assert_replays(standing(monitor("f.csv", state="file").records), "clean.csv")


@pytest.mark.parametrize("length", [IN_DOUBT - 1, IN_DOUBT, 3 * IN_DOUBT])
def test_no_run_of_wrong_stamps_is_long_enough_to_block_the_feed(length):
    table = feed(100 + length + 80)
    times = table.index + 3 * YEAR * np.repeat([0, 1, 0], [100, length, 80])
    records = list(rg.Monitor(kind="prices").run(zip(times, table.to_numpy(), strict=True)))
    learned = [record["time"] for record in standing(records)]
    assert learned[-80:] == [str(time.date()) for time in table.index[-80:]]
    assert len(learned) == 180 + length * (length >= IN_DOUBT)


def test_rows_that_fill_an_old_gap_do_not_turn_the_feed_back():
    table, monitor = feed(400), rg.Monitor(kind="prices")
    list(monitor.run(table.drop(table.index[100:300])))
    assert {record["status"] for record in monitor.run(table[100:300])} == {"rejected"}
    assert monitor.tracker.n_rows == 199


def test_a_late_row_after_a_gap_does_not_displace_the_right_one(assert_replays):
    table = feed(200).drop(feed(200).index[81:150])
    table.drop(table.index[80]).to_csv("clean.csv")
    rows = table.iloc[[*range(80), 81, 80, *range(82, len(table))]].iterrows()
    assert_replays(standing(rg.Monitor(kind="prices").run(rows)), "clean.csv")


@pytest.mark.parametrize("rows", [IN_DOUBT, 100, 2 * IN_DOUBT])
def test_a_split_outlasts_the_unlearning_of_a_later_row(rows):
    table, paths = feed(200), []
    for wrong in [], [(table.index[-1] + YEAR, table.iloc[0])]:
        monitor = rg.Monitor(kind="prices")
        list(monitor.run(table[:rows]))
        later = list((table[rows - 1 :] / 2).iterrows())
        records = monitor.run([*later[:-3], *wrong, *later[-3:]])
        paths.append([record["log_density"] for record in standing(records)[-3:]])
    assert paths[0] == paths[1]


def test_a_simulated_feed_may_jump_across_today(assert_replays):
    today = pd.Timestamp.now().normalize()
    table = feed(80).set_axis(today + pd.to_timedelta([*range(-40, 0), *range(30, 70)], "D"))
    table.rename_axis("date").to_csv("f.csv")
    assert_replays(standing(rg.Monitor(kind="prices").run(table.iterrows())), "f.csv")


def test_a_feed_that_goes_on_before_the_first_row_raises_an_alert(monitor):
    table = feed(150)
    table.to_csv("f.csv")
    record = monitor(stdin=pd.concat([table[50:], table[:50]]).to_csv()).records[-1]
    assert "before the state's first row" in record["alerts"][0]["message"]
    assert monitor("f.csv").records == []


def test_the_longest_rise_is_as_long_as_any():
    rng = random.Random(0)
    for _ in range(200):
        times, lengths = rng.choices(range(15), k=12), []
        for time in times:
            before = [n for n, other in zip(lengths, times, strict=False) if other < time]
            lengths.append(1 + max(before, default=0))
        places = longest_rise(times, 3)
        assert len(places) == max(lengths)
        assert all(a < b and times[a] < times[b] for a, b in pairwise(places))


@pytest.mark.parametrize("stamp", ["2099-01-01", "2020-01-01"])
def test_a_future_stamp_in_a_growing_file_is_reported_once(monitor, lines, stamp):
    for at in 70, 75:  # The second is another row, and is first read with later ones.
        lines[at] = stamp + lines[at][10:]
    counts = []
    for stop in 71, 72, 73, 80, 81:
        Path("f.csv").write_text("".join(lines[:stop]))
        counts.append([each["status"] for each in monitor("f.csv").records].count("rejected"))
    assert (sum(counts[:3]), counts[3:]) == (1, [1, 0])
