"""Time and memory of `read_returns` and `write_csv`, as ratios to pandas in the same run.

    python benchmarks/reading.py [FILE ...]

Files given as arguments are timed beside generated ones. Two peers are shown: a bare
`pandas.read_csv`, which leaves dates as text, and one that also parses them into the index.
"""

import argparse
import io
import logging
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from regauge.io import read_returns, write_csv

# Peak memory is read in a fresh process. ru_maxrss would inherit this one's, so Linux's own
# counter is used.
PEAK = """
import re, sys, pandas, regauge.io
def peak(): return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
before = peak()
{reader}(sys.argv[1])
print(peak() - before)
"""


def best_times(*jobs, seconds=1.0):
    """The best time of each job in milliseconds, taking turns so that noise hits all alike."""
    best, rounds, end = [np.inf] * len(jobs), 0, time.perf_counter() + seconds
    while rounds < 3 or time.perf_counter() < end:
        for i, job in enumerate(jobs):
            start = time.perf_counter()
            job()
            best[i] = min(best[i], 1e3 * (time.perf_counter() - start))
        rounds += 1
    return best


def peak_megabytes(reader, path):
    code = PEAK.format(reader=reader)
    done = subprocess.run([sys.executable, "-c", code, path], capture_output=True, check=True)
    return int(done.stdout) / 1024


def returns(rows, assets):
    values = np.random.default_rng(0).normal(0, 0.01, (rows, assets))
    dates = pd.date_range("1950-01-02", periods=rows, name="date")
    return pd.DataFrame(values, dates, [f"A{j}" for j in range(assets)])


def generate(folder, layout, rows, assets):
    prices = (100 * np.exp(returns(rows, assets).cumsum())).round(4)
    if layout == "long":
        prices = prices.rename_axis(columns="ticker").stack().rename("close")
    path = Path(folder, f"{layout}_{rows}x{assets}.csv")
    prices.to_csv(path)
    return path


def compare(path):
    bare = partial(pd.read_csv, path)
    dated = partial(bare, index_col=0, parse_dates=True)
    try:
        bare()
    except ValueError:
        [ours] = best_times(partial(read_returns, path))
        print(f"{path.name:34}{ours:10.2f}   pandas cannot read it without options")
        return
    ours, plain, parsed = best_times(partial(read_returns, path), bare, dated)
    print(f"{path.name:34}{ours:10.2f}{plain:10.2f}{ours / plain:8.2f}{ours / parsed:12.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--no-growth", action="store_true", help="skip the tenfold files")
    args = parser.parse_args()
    logging.getLogger("regauge").setLevel(logging.ERROR)
    warnings.simplefilter("ignore")  # pandas warns about the dates of vendor files.
    with tempfile.TemporaryDirectory() as folder:
        sizes = [("wide", 20, 3), ("wide", 250, 10), ("wide", 2500, 50), ("long", 2500, 50)]
        print(f"{'file':34}{'ms':>10}{'pandas':>10}{'ratio':>8}{'with dates':>12}")
        for path in [generate(folder, *size) for size in sizes] + args.files:
            compare(path)
        frame = returns(10_000, 20)
        ours, peer = best_times(lambda: write_csv(frame, io.BytesIO()), frame.to_csv)
        print(f"{'write_csv, 10000x20':34}{ours:10.2f}{peer:10.2f}{ours / peer:8.2f}")
        if args.no_growth:
            return
        print(f"\n{'growth':34}{'ms':>10}{'pandas':>10}{'peak MB':>10}{'pandas':>10}")
        for layout, assets in (("wide", 400), ("long", 100)):
            for rows in (2500, 25_000):
                path = generate(folder, layout, rows, assets)
                row = best_times(partial(read_returns, path), partial(pd.read_csv, path))
                if sys.platform == "linux":
                    readers = ("regauge.io.read_returns", "pandas.read_csv")
                    row += [peak_megabytes(reader, path) for reader in readers]
                print(f"{path.name:34}" + "".join(f"{figure:10.0f}" for figure in row))


if __name__ == "__main__":
    main()
