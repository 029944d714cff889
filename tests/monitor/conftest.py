"""A rough price file, and ways to run the monitor on it."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

import regauge as rg
from regauge.cli import main


class Run(NamedTuple):
    code: int
    records: list
    err: str


def _strict(text):
    def refuse(word):
        raise AssertionError(f"{word} is not JSON")

    return [json.loads(line, parse_constant=refuse) for line in text.splitlines()]


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def prices():
    """With a gap, a listing, a delisting, a holiday, a bad tick and a price of zero."""
    returns = rg.simulate(200, 5, seed=3).returns
    table = (100 * np.exp(returns.cumsum())).round(4).set_axis(list("ABCDE"), axis=1)
    table.iloc[[20, 90, 91], 1] = table.iloc[:100, 4] = table.iloc[150:, 3] = np.nan
    table.iloc[110] = table.iloc[109]
    table.iloc[130, 0] *= 100
    table.iloc[140, 2] = 0
    return table


@pytest.fixture
def lines(prices):
    """The lines of prices.csv, which is written too."""
    prices.to_csv("prices.csv")
    return Path("prices.csv").read_text().splitlines(keepends=True)


@pytest.fixture
def monitor(capfd, monkeypatch):
    """Run the command in this process, on the state `s`. `stdin` is text for standard input."""

    def run(*args, stdin=None, state="s"):
        Path("stdin").write_bytes(stdin if isinstance(stdin, bytes) else (stdin or "").encode())
        capfd.readouterr()
        with open("stdin") as stream:
            monkeypatch.setattr(sys, "stdin", stream)
            code = main(["monitor", "--state", state, *args])
        out, err = capfd.readouterr()
        return Run(code, _strict(out), err)

    return run


@pytest.fixture
def spawn():
    """Start the command as a process between pipes."""
    started = []

    def start(*args, **options):
        command = [sys.executable, "-m", "regauge", "monitor", "--state", "s", *args]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        started.append(subprocess.Popen(command, **pipes | options, bufsize=0))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture(scope="session")
def read_records():
    return lambda file: _strict(Path(file).read_text())


@pytest.fixture(scope="session")
def assert_replays():
    """Hold records against the replay of a file, bit for bit."""

    def compare(records, file, read=None, **settings):
        path = rg.Tracker(**settings).update_many(rg.read_returns(file, **read or {}))
        table = pd.DataFrame([record for record in records if "detail" in record])
        table = table[~table["detail"].str.startswith("first prices")]
        dated = isinstance(path.index, pd.DatetimeIndex)
        times = pd.to_datetime(table["time"], format="ISO8601") if dated else table["time"]
        assert times.tolist() == path.index.tolist()
        for name in path:
            if path[name].dtype.kind == "f":
                np.testing.assert_array_equal(table[name].astype(float), path[name], name)
            else:
                assert table[name].tolist() == path[name].tolist()

    return compare


@pytest.fixture
def no_sync(monkeypatch):
    """Only for speed, in tests of many runs."""
    monkeypatch.setattr(os, "fsync", lambda _: None)
