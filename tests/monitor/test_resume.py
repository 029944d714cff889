"""Monitoring equals replay, however the rows arrive and wherever the monitor is stopped."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import regauge as rg
from regauge.cli import main

RISK = ["--adaptive", "--family", "nig", "--portfolios", "equal"]
RISK_SETTINGS = {"adaptive": True, "family": "nig", "portfolios": {"equal": "equal"}}


def test_a_file_a_pipe_and_json_lines_equal_replay(monitor, lines, prices, assert_replays):
    expected = monitor("prices.csv", *RISK).records
    assert len(expected) == len(prices)
    assert_replays(expected, "prices.csv", **RISK_SETTINGS)
    flat = prices.reset_index().to_json(orient="records", lines=True, date_format="iso")
    nested = "\n".join(
        json.dumps({"time": int(time.timestamp()), "prices": row.to_dict()})
        for time, row in prices.iterrows()
    )
    for at, text in enumerate(["".join(lines), flat, nested]):
        assert monitor(*RISK, stdin=text, state=f"s{at}").records == expected
    Path("rows.jsonl").write_text(flat)
    assert monitor("rows.jsonl", *RISK, state="file").records == expected


def test_a_stop_after_every_row(prices, lines, read_records, assert_replays, no_sync):
    with rg.Monitor("whole", kind="prices", output="whole.jsonl", **RISK_SETTINGS) as monitor:
        list(monitor.run(prices))
    for time, row in prices.iterrows():
        with rg.Monitor("s", kind="prices", output="s.jsonl", **RISK_SETTINGS) as monitor:
            monitor.update(row.to_dict(), time)
    assert Path("s.jsonl").read_bytes() == Path("whole.jsonl").read_bytes()
    assert_replays(read_records("s.jsonl"), "prices.csv", **RISK_SETTINGS)
    assert len(list(Path("s.history").iterdir())) == 12


@pytest.mark.parametrize("growing", [True, False])
def test_cron_runs_add_up(monitor, lines, growing, assert_replays):
    records, start = [], 1
    for stop in 2, 30, 31, 64, 66, 91, 92, 93, 102, 142, 143, len(lines):
        Path("day.csv").write_text("".join(lines[:1] + lines[1 if growing else start : stop]))
        records += monitor("day.csv").records
        start = stop
    assert_replays(records, "prices.csv")
    before = Path("s").read_bytes()
    assert monitor("prices.csv")[:2] == (0, [])
    assert Path("s").read_bytes() == before


def test_replay_hands_over(monitor, lines):
    choice = [*RISK, "--columns", "C", "A", "B"]
    expected = monitor("prices.csv", *choice, state="whole").records
    Path("past.csv").write_text("".join(lines[:92]))
    assert main(["replay", "past.csv", "--save-state", "s", *choice]) == 0
    assert monitor("prices.csv").records == expected[91:]
    assert main(["replay", "past.csv", "--save-state", "past.csv"]) == 2
    assert Path("past.csv").read_text() == "".join(lines[:92])


LAYOUTS = {
    "german": lambda p: p.to_csv(sep=";", decimal=",", date_format="%d.%m.%Y"),
    "american": lambda p: (
        "Daily prices\n\n" + p.to_csv(date_format="%m/%d/%Y", na_rep="N/A", lineterminator="\r\n")
    ),
    "digits": lambda p: p.to_csv(date_format="%Y%m%d", na_rep="-99.99", sep="\t"),
    "quoted": lambda p: "\ufeff" + p.to_csv(date_format="%b %d, %Y", quoting=1),
    "zoned days": lambda p: p.tz_localize("Asia/Tokyo").to_csv(),
    "zoned hours": lambda p: p.shift(9, "h").tz_localize("America/New_York").to_csv(),
    "unix": lambda p: p.set_axis(p.index.as_unit("ms").astype(int)).to_csv(index_label="time"),
    "numbered": lambda p: p.reset_index(drop=True).to_csv(),
    "undated": lambda p: p.to_csv(index=False),
    "no header": lambda p: p.to_csv(header=False),
    "percent": lambda p: (100 * p.pct_change(fill_method=None)[1:130]).to_csv(
        float_format="%.3f%%"
    ),
    "fields": lambda p: p[["A", "B"]].set_axis(["Open", "Close"], axis=1).to_csv(),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_read_by_the_line_as_they_do_whole(monitor, prices, layout, assert_replays):
    text = LAYOUTS[layout](prices)
    Path("f.csv").write_text(text, newline="")
    assert_replays(monitor("f.csv", state="file").records, "f.csv")
    assert_replays(monitor(stdin=text).records, "f.csv")


def test_files_in_any_order_and_layout(monitor, prices, assert_replays):
    prices[::-1].to_csv("newest.csv")
    prices.stack().dropna().rename_axis(["date", "ticker"]).rename("close").to_csv("long.csv")
    prices.to_csv("packed.csv.gz")
    for file in "newest.csv", "long.csv", "packed.csv.gz":
        assert_replays(monitor(file, state=file + ".s").records, file)
    for file in "newest.csv", "long.csv":
        run = monitor(stdin=Path(file).read_text())
        assert (run.code, run.records) == (2, [])
        assert "cannot be read line by line" in run.err


def test_the_order_of_day_and_month_is_remembered(monitor):
    monitor(stdin="date,A\n28/02/2024,100.5\n")
    assert monitor(stdin="date,A\n01/03/2024,101.5\n").records[0]["time"] == "2024-03-01"


def test_rows_without_dates(monitor, prices, assert_replays):
    prices[:80].to_csv("f.csv", index=False)
    records = monitor("f.csv").records
    records += monitor(stdin=prices[80:90].to_csv(index=False)).records
    prices.to_csv("f.csv", index=False)
    assert_replays(records + monitor("f.csv").records, "f.csv")
    prices[5:].to_csv("f.csv", index=False)
    assert "known by their place" in monitor("f.csv").err


def test_restated_prices_are_reported_once_and_do_not_read_as_a_crash(monitor, prices):
    prices[:80].to_csv("f.csv")
    monitor("f.csv")
    prices[:81].assign(A=prices["A"] / 4).to_csv("f.csv")
    revised, new = monitor("f.csv").records
    assert (revised["status"], new["status"]) == ("revised", "ok")
    assert "--rewind" in revised["alerts"][0]["message"]
    assert monitor("f.csv").records == []


def test_a_wrong_row_is_undone(monitor, lines, read_records, assert_replays):
    day = lines[120].split(",")[0]
    wrong = [*lines[:120], lines[120].replace(",", ",9", 1), *lines[121:]]
    for stop in 100, 115, 125, len(lines):
        Path("f.csv").write_text("".join(wrong[:stop]))
        monitor("f.csv", "--output", "out")
    before = Path("s").read_bytes(), Path("out").read_bytes()
    run = monitor("--rewind", day, "--output", "out", stdin="".join(lines[:1] + lines[120:]))
    assert f"rows from {lines[115].split(',')[0]} on are needed" in run.err
    assert (Path("s").read_bytes(), Path("out").read_bytes()) == before
    run = monitor("prices.csv", "--rewind", day, "--output", "out")
    assert "86 learned, 114 skipped" in run.err
    assert_replays(read_records("out"), "prices.csv")
    assert Path("s.history/replaced.state").read_bytes() == before[0]


def test_a_state_from_a_tracker_needs_its_last_time(monitor, lines):
    expected = monitor("prices.csv", state="whole").records
    returns, tracker = rg.read_returns("prices.csv"), rg.Tracker()
    tracker.update_many(returns[:90])
    tracker.save("s")
    assert "--after" in monitor("prices.csv").err
    records = monitor("prices.csv", "--after", str(returns.index[89].date())).records
    pd.testing.assert_frame_equal(
        *(pd.DataFrame(each).drop(columns="alerts") for each in (records, expected[91:]))
    )


def test_python_takes_any_iterable(prices):
    returns = np.log(prices[["A", "B"]]).diff()[1:100]
    expected = rg.Tracker().update_many(returns)["log_density"].tolist()
    buffer = np.empty(2)

    def reused():
        for buffer[:] in returns.to_numpy():
            yield buffer

    dicts = returns.reset_index().to_dict("records")
    for rows in returns, dicts, reused(), zip(returns.index.date, returns.to_numpy(), strict=True):
        with rg.Monitor() as monitor:
            np.testing.assert_array_equal([r["log_density"] for r in monitor.run(rows)], expected)
    with pytest.raises(rg.InputError, match="closed"):
        monitor.update([0.0, 0.1])
    with pytest.raises(rg.InputError, match="looks like prices"), rg.Monitor() as monitor:
        monitor.update(prices.iloc[0])


@pytest.mark.parametrize("piped", [True, False])
@pytest.mark.parametrize("choice", [["--first", "3"], ["--columns", "A,B,C"]])
def test_a_chosen_asset_may_leave(monitor, prices, choice, piped):
    def send(table, *args):
        table.to_csv("f.csv")
        return monitor(*args, stdin=table.to_csv()) if piped else monitor("f.csv", *args)

    send(prices[:80], *choice)
    run = send(prices[80:85].drop(columns="C"))
    assert (run.code, [record["n_assets"] for record in run.records]) == (0, [2] * 5)
    assert "no asset 'A'" in send(prices[85:90][["D"]]).err
    assert "no asset 'Z'" in send(prices[85:90], "--columns", "A,Z").err


def test_an_asset_that_joins_with_its_history_is_no_revision(monitor, prices):
    def statuses(table):
        table.to_csv("f.csv")
        return [record["status"] for record in monitor("f.csv").records]

    table = prices[["A", "C", "D", "B"]][:100].copy()
    statuses(table.iloc[:80, :3])
    assert "revised" not in statuses(table)
    assert statuses(table) == []
    for row, column in (10, 2), (85, 3), (90, 3):  # The last fills a gap.
        table.iloc[row, column] = 101.5
        assert statuses(table) == ["revised"]
        assert statuses(table) == []


@pytest.mark.parametrize(
    ("spelling", "args"),
    [
        ("%d/%m/%Y", []),
        ("%m/%d/%Y", []),
        ("%Y-%d-%m", ["--date-format", "%Y-%d-%m"]),
        ("%d_%m_%Y", ["--date-format", "%d_%m_%Y"]),
    ],
)
def test_a_rewind_takes_the_feeds_spelling_of_dates(monitor, prices, spelling, args):
    at, day = next((i, t) for i, t in enumerate(prices.index) if i > 70 and t.month != t.day <= 12)
    for stop in at, at + 5:
        prices[:stop].to_csv("f.csv", date_format=spelling)
        monitor("f.csv", *args)
    iso = str(day.date())
    for when in iso, iso if spelling.startswith("%Y") else day.strftime(spelling):
        records = monitor("f.csv", "--rewind", when).records
        assert (len(records), records[0]["time"]) == (5, iso)


def test_old_rows_that_skip_some_do_not_bring_back_an_old_price():
    rows = [(f"2024-01-0{t + 1}", {"A": 100.0 + t, "B": 50.0 + 10 * t}) for t in range(5)]
    del rows[3][1]["B"]
    with rg.Monitor(kind="prices") as monitor:
        list(monitor.run([*rows[:4], rows[0], rows[3], rows[4]]))
    assert monitor.tracker.engine.held[-1][1] == pytest.approx(np.log(90 / 70))
