"""Time and memory of `read_returns` and `write_csv`, as ratios to pandas in the same run.

    python benchmarks/reading.py [FILE ...]

Files given as arguments are timed beside generated ones. The peer is a `pandas.read_csv` that
parses the dates into the index.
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
path = sys.argv[1]
{reader}
print(peak() - before)
"""


def best_times(*jobs, seconds=1.0):
    """The least processor time of each job in ms, taking turns so that noise hits all alike."""
    best, rounds, end = [np.inf] * len(jobs), 0, time.perf_counter() + seconds
    while rounds < 3 or time.perf_counter() < end:
        for i, job in enumerate(jobs):
            start = time.process_time()
            job()
            best[i] = min(best[i], 1e3 * (time.process_time() - start))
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
    """A file of prices, and the keywords that pandas needs to read it."""
    prices = (100 * np.exp(returns(rows, assets).cumsum())).round(4)
    path, writing, reading = Path(folder, f"{layout}_{rows}x{assets}.csv"), {}, {}
    if layout == "long":
        prices = prices.rename_axis(columns="ticker").stack().rename("close")
    elif layout == "gaps":
        prices, writing = prices.mask(returns(rows, assets) > 0.01), {"na_rep": "NA"}
    elif layout == "american":
        writing = {"date_format": "%m/%d/%Y"}
    elif layout == "slashes":
        writing = {"date_format": "%Y/%m/%d"}
    elif layout == "euros":
        writing = {"float_format": "€{:.2f}".format}
    elif layout == "percent":
        prices, writing = returns(rows, assets), {"float_format": "{:.2%}".format}
    elif layout == "german":
        writing = {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y"}
        reading = writing
    elif layout == "zoned":
        prices.index = pd.date_range("2024", periods=rows, freq="min", tz="Asia/Tokyo")
    prices.to_csv(path, **writing)
    return path, reading


def read_with_dates(path, **keywords):
    return pd.read_csv(path, index_col=0, parse_dates=True, **keywords)


def compare(path, keywords):
    jobs = partial(read_returns, path), partial(read_with_dates, path, **keywords)
    try:
        jobs[1]()
    except ValueError:
        [ours] = best_times(jobs[0])
        print(f"{path.name:34}{ours:10.2f}   pandas cannot read it without options")
        return
    ours, peer = best_times(*jobs)
    print(f"{path.name:34}{ours:10.2f}{peer:10.2f}{ours / peer:8.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--no-growth", action="store_true", help="skip the tenfold files")
    args = parser.parse_args()
    logging.getLogger("regauge").setLevel(logging.ERROR)
    warnings.simplefilter("ignore")  # pandas warns about the dates of vendor files.
    with tempfile.TemporaryDirectory() as folder:
        sizes = [("wide", 20, 3), ("wide", 250, 10), ("wide", 2500, 50), ("long", 2500, 50)]
        sizes += [(layout, 2500, 50) for layout in ("gaps", "german", "euros", "percent")]
        sizes += [(layout, 10_000, 1) for layout in ("american", "german", "slashes", "zoned")]
        print(f"{'file':34}{'ms':>10}{'pandas':>10}{'ratio':>8}")
        for size in sizes:
            compare(*generate(folder, *size))
        for path in args.files:
            compare(path, {})
        frame = returns(10_000, 20)
        ours, peer = best_times(lambda: write_csv(frame, io.BytesIO()), frame.to_csv)
        print(f"{'write_csv, 10000x20':34}{ours:10.2f}{peer:10.2f}{ours / peer:8.2f}")
        if args.no_growth:
            return
        print(f"\n{'growth':34}{'ms':>10}{'pandas':>10}{'peak MB':>10}{'pandas':>10}")
        for layout, assets in (("wide", 400), ("long", 100)):
            for rows in (2500, 25_000):
                path, _ = generate(folder, layout, rows, assets)
                row = best_times(partial(read_returns, path), partial(read_with_dates, path))
                if sys.platform == "linux":
                    readers = (
                        "regauge.io.read_returns(path)",
                        "pandas.read_csv(path, index_col=0, parse_dates=True)",
                    )
                    row += [peak_megabytes(reader, path) for reader in readers]
                print(f"{path.name:34}" + "".join(f"{figure:10.0f}" for figure in row))


if __name__ == "__main__":
    main()
