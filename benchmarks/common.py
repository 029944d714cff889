"""Timing, data and tables for the benchmarks."""

import copy
import time
from pathlib import Path

import pandas as pd

import regauge as rg


def panel(folder, name):
    """A file such as sp500_returns.csv.gz from a folder of panels."""
    return rg.read_returns(next(Path(folder).glob(f"{name}.*")))


def best_of(job, repeats=5, prepare=lambda: None):
    """The least seconds that job(prepare()) takes, after a call that is not counted."""
    times = []
    for _ in range(repeats + 1):
        argument = prepare()
        start = time.perf_counter()
        job(argument)
        times.append(time.perf_counter() - start)
    return min(times[1:])


def a_row(rows, warm=504, repeats=5, one_by_one=False, **settings):
    """Microseconds a row after the first `warm`, through update_many or through update."""
    tracker, rest = rg.Tracker(**settings), rows[warm:]
    tracker.update_many(rows[:warm])

    def feed(twin):
        if not one_by_one:
            return twin.update_many(rest)
        for row in rest:
            twin.update(row)

    return 1e6 * best_of(feed, repeats, lambda: copy.deepcopy(tracker)) / len(rest)


def show(title, table, digits=4):
    text = pd.DataFrame(table).to_string(float_format=f"{{:.{digits}g}}".format)
    print(f"\n{title}\n{text}", flush=True)
