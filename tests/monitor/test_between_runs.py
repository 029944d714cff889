"""What only the rows of an earlier run can show: a split, a repeated day, a wrong first stamp."""

import json
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from regauge.cli import main

pytestmark = pytest.mark.usefixtures("no_sync")

SPLIT = 80


@pytest.fixture(scope="module")
def true(prices):
    return prices[["A", "C"]].iloc[:90]


def assert_like(records, true, monitor):
    true.to_csv("true.csv")
    learned = [record for record in records if "detail" in record]
    ours, right = pd.DataFrame(learned), pd.DataFrame(monitor("true.csv", state="true").records)
    assert ours["time"].tolist() == right["time"].tolist()
    assert right["p_value"].iloc[SPLIT:].notna().all()
    np.testing.assert_allclose(ours["p_value"].astype(float), right["p_value"].astype(float), 1e-6)


@pytest.mark.parametrize("field", ["pre_close", "pct_chg", "adj_factor", "splitFactor", "CFACPR"])
@pytest.mark.parametrize(("cuts", "overlap"), [([79, 80, 81, 82], 0), ([80], 0), ([78, 84], 3)])
def test_a_split_is_undone_wherever_the_files_are_cut(monitor, true, field, cuts, overlap):
    shares = true * 0 + 1
    shares.iloc[SPLIT:, 0] = 2
    records = []
    for start, stop in pairwise([0, *cuts, len(true)]):
        fields = {
            "pre_close": true.shift() * 2 / shares,
            "pct_chg": 100 * true.pct_change(),
            "adj_factor": shares,
            "splitFactor": shares / shares.shift().fillna(1),
            "CFACPR": shares.iloc[stop - 1] / shares,
        }
        if field == "CFACPR" and not overlap:  # Only a running factor shows a split at a cut.
            fields[field] = 2 / shares
        rows = slice(max(start - overlap, 0), stop)
        table = {"close": (true * 2 / shares)[rows].stack(), field: fields[field][rows].stack()}
        pd.DataFrame(table).rename_axis(["date", "ticker"]).to_csv("day.csv")
        records += monitor("day.csv").records
        assert not [record for record in monitor("day.csv").records if "detail" in record]
    assert_like(records, true, monitor)


@pytest.mark.parametrize("hours", [16, 5, -9])
def test_days_that_come_again_with_a_time_are_not_learned_twice(monitor, true, hours):
    monitor(stdin=true[:SPLIT].to_csv())
    later = true.set_axis(true.index + pd.Timedelta(hours=hours))
    records = monitor(stdin=later.to_csv()).records
    assert [pd.Timestamp(record["time"]) for record in records] == later.index[SPLIT:].tolist()
    assert not [record for record in monitor(stdin=later.to_csv()).records if record["time"]]


def test_an_hour_with_the_values_of_midnight_is_a_row_of_its_own(monitor, true):
    hourly = true[:30].set_axis(pd.date_range("2024-01-02", periods=30, freq="h"))
    hourly.iloc[[1, 25]] = hourly.iloc[[0, 24]].to_numpy()
    assert len(monitor(stdin=hourly.to_csv()).records) == 30


def test_a_resent_first_row_does_not_bear_out_a_second_far_in_the_past(monitor, lines):
    head, first, second, *rest = lines
    for text in first, "1990-01-03" + second[10:], first:
        monitor("--kind", "prices", stdin=head + text)
    records = monitor(stdin=head + "".join(rest)).records
    assert (records[0]["status"], records[0]["time"]) == ("rejected", "1990-01-03")
    Path("right.csv").write_text("".join([head, first, *rest]))
    assert records[1:] == monitor("right.csv", state="right").records


def with_split(true, field):
    """One asset's unadjusted closes, beside a field that states their split."""
    shares = pd.Series(1.0, true.index).mask(np.arange(len(true)) >= SPLIT, 2)
    fields = {
        "pre_close": true["A"].shift() * 2 / shares,
        "pct_chg": 100 * true["A"].pct_change(),
        "adj_factor": shares,
        "splitFactor": shares / shares.shift().fillna(1),
    }
    return pd.DataFrame({"close": true["A"] * 2 / shares, field: fields[field]})


@pytest.mark.parametrize("field", ["pre_close", "pct_chg", "adj_factor", "splitFactor"])
@pytest.mark.parametrize("cuts", [[], [79, 80, 81]])
@pytest.mark.parametrize("is_json", [False, True])
def test_a_split_is_undone_on_a_pipe(monitor, true, field, cuts, is_json):
    table, records = with_split(true, field), []
    for start, stop in pairwise([0, *cuts, len(true)]):
        part = table[max(start - 2, 0) : stop]
        if is_json:
            text = part.reset_index().to_json(orient="records", lines=True, date_format="iso")
            records += monitor("--columns", "close", stdin=text).records
        else:
            records += monitor(stdin=part.to_csv()).records
    assert len(records) == len(true)
    assert_like(records, true[["A"]], monitor)


def test_the_journal_keeps_what_shows_a_split(monitor, spawn, true):
    head, *lines = with_split(true, "adj_factor").to_csv().splitlines(keepends=True)
    process = spawn("--save-every", "1000")
    process.stdin.write("".join([head, *lines[:SPLIT]]).encode())
    records = [json.loads(process.stdout.readline()) for _ in range(SPLIT)]
    process.kill()
    process.wait()
    records += monitor(stdin="".join([head, *lines[SPLIT:]])).records
    assert_like({record["time"]: record for record in records}.values(), true[["A"]], monitor)


@pytest.mark.parametrize("field", ["pre_close", "adj_factor"])
def test_a_split_is_undone_on_the_first_row_after_a_replay(monitor, true, field):
    table = with_split(true, field)
    table[:SPLIT].to_csv("A.csv")
    before = monitor("A.csv", state="before").records
    assert main(["replay", "A.csv", "--save-state", "s"]) == 0
    table[SPLIT:].to_csv("A.csv")
    assert_like(before + monitor("A.csv").records, true[["A"]], monitor)


def test_closes_that_come_again_as_plain_dates_are_skipped(monitor, true):
    monitor(stdin=true[:SPLIT].shift(freq="16h").to_csv())
    records = monitor(stdin=true.to_csv()).records
    assert [pd.Timestamp(record["time"]) for record in records] == true.index[SPLIT:].tolist()


@pytest.mark.parametrize(("zone", "hour"), [("America/New_York", 20), ("Asia/Tokyo", 8)])
def test_a_local_time_after_plain_dates_keeps_its_date(monitor, true, zone, hour):
    monitor(stdin=true[:SPLIT].to_csv())
    later = true.shift(freq=f"{hour}h")
    records = monitor(stdin=later[SPLIT - 2 :].tz_localize(zone).to_csv()).records
    assert [pd.Timestamp(record["time"]) for record in records] == later.index[SPLIT:].tolist()


@pytest.mark.parametrize("wrong", [["1970-01-01"], ["1970-01-01", "1970-01-02"]])
def test_an_early_stamp_that_starts_a_run_is_reported(monitor, lines, wrong):
    monitor(stdin="".join(lines[:SPLIT]))
    bad = [day + line[10:] for day, line in zip(wrong, lines[SPLIT:], strict=False)]
    text = "".join([lines[0], *bad, *lines[SPLIT + 2 : SPLIT + 5]])
    records = monitor(stdin=text).records
    assert [each["time"] for each in records if each["status"] == "rejected"] == wrong
    assert len(records) == len(wrong) + 3
    assert not [each for each in monitor(stdin=text).records if each["time"]]


@pytest.mark.parametrize("footer", ["(1 row)\n", "\nSource: our vendor\n", "Rows,1\n"])
def test_a_day_of_one_row_may_have_a_footer(monitor, true, footer):
    records = []
    for start, stop in pairwise([0, SPLIT, SPLIT + 1, len(true)]):
        Path("day.csv").write_text("Closing prices\n\n" + true[start:stop].to_csv() + footer)
        records += monitor("day.csv").records
    assert_like(records, true, monitor)


@pytest.mark.parametrize("form", ["file", "csv", "json"])
@pytest.mark.parametrize("n_plain", [4, 5, 9])
def test_zoned_stamps_after_plain_dates_do_not_depend_on_the_runs(monitor, true, form, n_plain):
    table = true[:14].set_axis([f"{day:%F}" for day in true.index[:14]])
    table.index = [*table.index[:n_plain], *(table.index[n_plain:] + "T20:00:00-05:00")]
    table, times = table.rename_axis("date"), []
    for cuts in [], [n_plain], [3], [2, n_plain + 2]:
        records = []
        for start, stop in pairwise([0, *cuts, len(table)]):
            part, flags = table[start:stop], ("--kind", "prices", "--state", f"s{cuts}")
            Path("f.csv").write_text(text := part.to_csv())
            if form == "json":
                text = part.reset_index().to_json(orient="records", lines=True)
            records += monitor("f.csv" if form == "file" else "-", *flags, stdin=text).records
        times.append([pd.Timestamp(each["time"]) for each in records])
    assert times == [times[1]] * 4
    assert (times[0][-1].date() == true.index[13].date()) == (n_plain >= 5)
