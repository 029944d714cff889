"""The output holds each row once, and loses no line that is not the monitor's own."""

import os
import shutil
from pathlib import Path

import pytest

import regauge as rg
from regauge.cli import main


@pytest.fixture
def upto(monitor, lines):
    """Monitor the first rows of the prices into `out`."""

    def run(rows, *args):
        Path("f.csv").write_text("".join(lines[: rows + 1]))
        done = monitor("f.csv", "--output", "out", *args)
        assert done.code == 0
        return done

    return run


@pytest.fixture
def days(lines):
    return [line[:10] for line in lines[1:]]


@pytest.fixture
def written(read_records):
    return lambda file="out": [record["time"] for record in read_records(file)]


def copytruncate(file, to):
    shutil.copy(file, to)
    os.truncate(file, 0)


@pytest.mark.parametrize("rotate", [os.rename, copytruncate])
def test_a_rewind_past_a_rotation(upto, days, written, rotate):
    upto(80), upto(100)
    rotate("out", "out.1")
    upto(120)
    assert "If it was rotated" in upto(120, "--rewind", days[90]).err
    assert (written(), written("out.1")) == (days[80:120], days[:100])
    upto(130)
    assert "rotated" not in upto(130, "--rewind", days[125]).err
    assert written() == days[80:130]


def test_a_rewind_past_a_truncation_under_a_running_monitor(upto, prices, days, written):
    Path("out").write_text("mine\n")
    upto(80)
    with rg.Monitor("s", output="out", save_every=1e9) as running:
        list(running.run(prices[80:100]))
        os.truncate("out", 0)
        list(running.run(prices[100:120]))
    upto(120, "--rewind", days[90])
    assert written() == days[81:120]


@pytest.mark.parametrize("replays", [1, 2])
def test_a_replay_over_a_state_that_was_further(upto, lines, days, written, replays):
    upto(120)
    Path("past.csv").write_text("".join(lines[:101]))
    for _ in range(replays):
        assert main(["replay", "past.csv", "--save-state", "s"]) == 0
    err = upto(130).err
    assert written() == days[:130]
    assert "twice" not in err
    assert "rotated" not in err


def test_a_rewind_without_the_output_is_made_up_for(upto, monitor, lines, days, written):
    upto(80), upto(100)
    monitor("--rewind", days[90], stdin="".join(lines[:81]))
    upto(100)
    assert written() == days[:100]


@pytest.mark.parametrize("more", [100, 110])
def test_a_rewind_spares_lines_that_are_not_ours(upto, days, more):
    upto(80), upto(100)
    with open("out", "a") as out:
        out.write("mine\n")
    before = Path("out").read_text()
    upto(more)
    assert "may be there twice" in upto(more, "--rewind", days[90]).err
    after = Path("out").read_text()
    assert after.startswith(before)
    assert after[len(before) :].count("\n") == more - 80


def test_another_states_lines_stay_with_a_warning(upto, days, written):
    upto(80)
    os.remove("s")
    assert "may be there twice" in upto(80).err
    assert written() == 2 * days[:80]
