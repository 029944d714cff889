"""A row and the first compilation, beside another checkout's.

python benchmarks/core.py PANELS OTHER/src

The two take turns, each in a process of its own, and the best processor time of each counts.
"""

import copy
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from common import panel

import regauge as rg

ROUNDS, WARM = 3, 300


def seconds(call, *args):
    start = time.process_time()
    call(*args)
    return time.process_time() - start


def one_by_one(tracker, rows):
    for row in rows:
        tracker.update(row)


def measure(folder):
    stocks = panel(folder, "sp500_returns").to_numpy()
    times = {"first compilation, s": seconds(rg.Tracker().update_many, stocks[:WARM, :5])}
    for d in 10, 50, 473:
        tracker, rows = rg.Tracker(), np.ascontiguousarray(stocks[WARM:, :d])
        tracker.update_many(stocks[:WARM, :d])
        for name, call in ("update_many", rg.Tracker.update_many), ("update", one_by_one):
            best = min(seconds(call, copy.deepcopy(tracker), rows) for _ in range(3000 // d))
            times[f"{name}, d={d}, µs"] = 1e6 * best / len(rows)
    return times


def in_a_new_process(folder, source):
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"PYTHONPATH": str(source), "NUMBA_CACHE_DIR": cache}
        command = [sys.executable, __file__, folder]
        return json.loads(subprocess.check_output(command, env=environment))


if __name__ == "__main__":
    if len(sys.argv) == 2:
        print(json.dumps(measure(sys.argv[1])))
        sys.exit()
    sources = {"this": Path(__file__).parents[1] / "src", "other": sys.argv[2]}
    runs = [
        pd.Series(in_a_new_process(sys.argv[1], source), name=name)
        for _ in range(ROUNDS)
        for name, source in sources.items()
    ]
    table = pd.DataFrame(runs).groupby(level=0).min().T
    print(table.assign(ratio=table["this"] / table["other"]).round(2))
