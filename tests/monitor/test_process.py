"""The monitor as a process: pipes, signals, kills, and a file that grows."""

import json
import os
import runpy
import signal
from pathlib import Path

import pytest

import regauge as rg
from regauge.monitor.feeds import sources

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals")


@pytest.mark.parametrize("ending", ["SIGTERM", "SIGINT", "closed pipe"])
def test_each_line_is_answered_at_once_and_an_end_saves(spawn, lines, ending):
    process = spawn(
        "--save-every", "1000", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    process.stdin.write(lines[0].encode())
    for line in lines[1:5]:
        process.stdin.write(line.encode())
        assert json.loads(process.stdout.readline())["time"] == line[:10]
    if ending == "closed pipe":
        process.stdout.close()
        process.stdin.write(lines[5].encode())
    else:
        process.send_signal(getattr(signal, ending))
    assert process.wait(60) == 0
    assert b"Traceback" not in process.stderr.read()
    assert rg.Tracker.load("s").n_rows == 3 + (ending == "closed pipe")


def test_follow(spawn, lines, assert_replays):
    def append(text):
        with open("f.csv", "a") as file:
            file.write(text)

    def answers(n):
        return [json.loads(process.stdout.readline()) for _ in range(n)]

    append("".join(lines[:71]) + lines[71][:15])
    process = spawn("f.csv", "--follow")
    records = answers(70)
    append(lines[71][15:] + "".join(lines[72:101]) + lines[101][:15])
    os.rename("f.csv", "f.csv.1")
    append("".join(lines[:1] + lines[101:121]))
    records += answers(51)
    assert "never finished" in records[100]["alerts"][0]["message"]
    Path("f.csv").write_text("".join(lines))
    records += answers(80)
    process.terminate()
    out, err = process.communicate()
    assert out == b""
    assert err.count(b"f.csv was replaced or cut") == 2
    assert_replays(records, "prices.csv")


def test_a_line_that_is_being_written_is_left_for_the_next_run(monkeypatch):
    Path("f.csv").write_text("date,A\n2024-01-02,1")

    def write_on(_):
        with open("f.csv", "a") as file:
            file.write("03.25\n2024-01-03,10")

    monkeypatch.setattr(sources.time, "sleep", write_on)
    assert sources.snapshot("f.csv").read() == b"date,A\n2024-01-02,103.25\n"


def test_a_line_without_an_end_does_not_fill_the_memory(monitor, lines, monkeypatch):
    monkeypatch.setattr(sources, "_LONGEST_LINE", 1000)
    run = monitor(stdin="".join([*lines[:9], "x" * 200_000 + "\n", lines[9]]))
    assert [record["status"] for record in run.records[-2:]] == ["rejected", "warmup"]


def test_kills_lose_nothing_and_repeat_nothing(tmp_path):
    script = Path(__file__).parents[2] / "benchmarks" / "monitor_kills.py"
    runpy.run_path(str(script))["trial"](tmp_path, kills=4)


def test_a_kill_on_a_pipe_forgets_no_row_whose_line_is_out(spawn, monitor, lines, assert_replays):
    process = spawn("--save-every", "inf")
    process.stdin.write(lines[0].encode())
    records = []
    for line in lines[1:100]:
        process.stdin.write(line.encode())
        records.append(json.loads(process.stdout.readline()))
    process.kill()
    process.wait()
    later = monitor(stdin="".join(lines[:1] + lines[100:])).records
    repeated = later[0] == records[-1]  # The kill may fall between a line and the note of it.
    assert_replays(records + later[repeated:], "prices.csv")


@pytest.mark.parametrize("follow", [False, True])
def test_a_silent_feed_raises_an_alert_and_goes_on(spawn, lines, follow):
    with open("f.csv", "wb", buffering=0) as file:
        process = spawn("--stale-after", "0.2", *["f.csv", "--follow"] * follow)
        for sent in lines[0] + lines[1], lines[2]:
            (file if follow else process.stdin).write(sent.encode())
            row, alarm = (json.loads(process.stdout.readline()) for _ in range(2))
            assert (alarm["status"], alarm["alerts"][0]["last"]) == ("overdue", row["time"])
