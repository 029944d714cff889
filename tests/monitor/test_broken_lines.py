"""Lines that break off or repeat a stamp give one outcome, however they arrive."""

import io
import json
import sys
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import regauge as rg
from regauge.cli import main
from regauge.monitor.feeds import sources

pytestmark = pytest.mark.usefixtures("no_sync")


@pytest.fixture
def send(monitor, monkeypatch):
    monkeypatch.setattr(sources, "QUIET", 0)

    def run(way, text, state="s"):
        Path("f.csv").write_text(text)
        found = monitor("f.csv", state=state) if way == "file" else monitor(stdin=text, state=state)
        assert found.code == 0, found.err
        return found.records

    return run


def standing(records):
    """The lines of learned rows that no later line withdraws."""
    lines = {}
    for record in records:
        if "detail" in record:
            lines[record["time"]] = record
        elif "unlearned" in record["alerts"][0]["message"]:
            del lines[record["time"]]
    return list(lines.values())


@pytest.mark.parametrize("way", ["file", "pipe"])
@pytest.mark.parametrize(
    ("start", "lost"), [(1, 0), (1, 2), (1, 7), (1, 44), (105, 1), (105, 7), (105, 8), (105, 12)]
)
def test_a_line_that_broke_off_is_learned_as_it_comes_whole(send, lines, way, start, lost):
    whole = send(way, "".join(lines[:109]), "whole")
    records = send(way, "".join(lines[:start])) if start > 1 else []
    records += send(way, "".join(lines[:1] + lines[start:106])[: -1 - lost])
    records += send(way, "".join(lines[:1] + lines[105:109]))
    assert standing(records) == whole


@pytest.mark.parametrize("way", ["file", "pipe"])
def test_a_number_that_is_plainly_cut_is_never_learned(send, prices, way):
    *_, last = send(way, prices[:106].to_csv(float_format="%.4f").replace(",,", ",NA,")[:-7])
    assert last["status"] == "rejected"
    assert "cut short" in last["alerts"][0]["message"]


@pytest.mark.parametrize(("end", "again"), [("\n", "103.25"), ("", "51.6")])
def test_other_new_values_are_a_revision(send, end, again):
    head = "date,A\n2024-01-02,101.5\n2024-01-03,102.25\n2024-01-04,"
    send("file", f"{head}103.2{end}")
    assert [record["status"] for record in send("file", f"{head}{again}\n")] == ["revised"]


def test_a_kill_after_the_withdrawal_loses_no_row(send, lines, monkeypatch):
    whole = send("pipe", "".join(lines[:109]), "whole")
    send("pipe", "".join(lines[:106])[:-2])
    with monkeypatch.context() as patch:
        patch.setattr("regauge.monitor.learner.Learner.learn", lambda *_, **__: 1 / 0)
        with pytest.raises(ZeroDivisionError), rg.Monitor("s") as running:
            running.update(pd.read_csv("prices.csv", index_col=0).iloc[104])
    assert send("pipe", "".join(lines[:1] + lines[106:109])) == whole[104:]


@pytest.mark.parametrize("repeated", [91, 90, 70])
def test_a_repeated_stamp_is_a_revision_in_any_split(send, lines, repeated):
    head, rows = lines[0], lines[1:100]
    for at in 92, 93:
        rows[at] = rows[repeated][:10] + rows[at][10:]
    expected = send("pipe", head + "".join(rows), "pipe")
    assert [record["status"] for record in expected[92:94]] == ["revised"] * 2
    assert send("file", head + "".join(rows), "file") == expected
    assert send("file", head + "".join(rows), "file") == []
    assert send("file", head + "".join(rows[::-1]), "backwards") == expected
    parts = rows[:92], rows[92:93], rows[93:]
    assert [r for part in parts for r in send("file", head + "".join(part))] == expected


def test_the_first_of_two_values_stands_in_a_long_table(send):
    rows = [f"2024-01-0{day},{name},{0.001 * day}" for day in (2, 3, 4) for name in "AB"]
    send("file", "\n".join(["date,ticker,return", *rows, "2024-01-04,B,-0.02", ""]))
    np.testing.assert_array_equal(rg.Tracker.load("s").engine.held[-1], [0.004, 0.004])


@pytest.mark.parametrize("way", ["file", "pipe", "json"])
@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_stamp_of_zero_costs_its_own_row(send, way, count):
    def text(stamps):
        if way == "json":
            return "".join(json.dumps({"time": t, "A": t % 7 / 99 - 0.02}) + "\n" for t in stamps)
        return "time,A\n" + "".join(f"{t},{t % 7 / 99 - 0.02}\n" for t in stamps)

    stamps = [1_700_000_000 + 60 * at for at in range(12)]
    send(way, text(stamps[:10]))
    records = send(way, text([0, *stamps[10:]][:count]))
    assert sorted(r["status"] for r in records) == ["rejected"] + ["warmup"] * (count - 1)


@pytest.mark.parametrize(
    ("values", "status"),
    [
        ('"A": 0.01, "A": 0.02', "rejected"),
        ('"A": 0.01, "date": "2024-01-04"', "rejected"),
        ('"rates": {"A": NaN, "A": 0.02}', "rejected"),
        ('"A": 0.01, "A": 0.01', "warmup"),
        ('"A": 0.01, "note": "a, \\u0022b\\u0022"', "warmup"),
    ],
)
def test_a_key_with_two_values_is_rejected(send, values, status):
    text = f'{{"date": "2024-01-02", "A": -0.01}}\n{{"date": "2024-01-03", {values}}}\n'
    _, record = send("pipe", text)
    assert record["status"] == status
    assert status != "rejected" or "twice" in record["alerts"][0]["message"]


@pytest.mark.parametrize(
    "shape", [lambda frame: frame, lambda f: f.reset_index().to_dict("records")]
)
def test_rows_from_python_may_have_keys_of_text(prices, shape):
    table = prices[:80].rename_axis("date")
    with rg.Monitor(kind="prices") as plain, rg.Monitor(kind="prices") as noted:
        expected = pd.DataFrame(plain.run(table))
        assert pd.DataFrame(noted.run(shape(table.assign(source="ECB")))).equals(expected)
        assert noted.update({"date": "2030-01-01", "A": "halted", "B": 1.0})["status"] == "rejected"


def test_the_command_runs_between_streams_without_descriptors(send, lines, monkeypatch):
    expected = send("pipe", "".join(lines), "whole")
    monkeypatch.setattr(sys, "stdin", io.StringIO("".join(lines)))
    with redirect_stdout(io.StringIO()) as out:
        assert main(["monitor", "--state", "s"]) == 0
    assert list(map(json.loads, out.getvalue().splitlines())) == expected


def test_a_flat_book_returns_zero(prices):
    with rg.Monitor(kind="prices", portfolios={"book": {"A": 1.0}}) as running:
        list(running.run(prices[:80]))
        running.hold("book", {"A": 0.0})
        [record] = running.run(prices[80:81])
    assert (record["return_book"], record["var_book"], record["alerts"]) == (0, 0, [])
