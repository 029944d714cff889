"""Each command as a whole process, at the usual size and at ten times the rows or the assets.

    python benchmarks/commands.py [OTHER/src]

The prices are simulated, with late listings and gaps. The peer is a process that only reads the
file with pandas. With OTHER, that checkout's `replay` takes turns with this one's. Unix only.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from common import show

import regauge as rg

SIZES = (2500, 50), (25_000, 50), (2500, 500)
REGAUGE = [sys.executable, "-m", "regauge"]


def write_files(folder, n, d):
    rng = np.random.default_rng(0)
    prices = 100 * np.exp(rg.simulate(n, d).returns.cumsum())
    prices.index = pd.bdate_range(end="2024-12-31", periods=n, name="date")
    prices.iloc[: n // 3, : d // 10] = np.nan
    prices.mask(rng.random((n, d)) < 0.001).to_csv(folder / "prices.csv", float_format="%.7g")
    book = pd.Series(rng.normal(5e5, 1e6, d).round(), prices.columns, name="amount")
    book.rename_axis("asset").to_csv(folder / "book.csv")


def cost(command, folder, turns=2, **variables):
    """The least processor seconds, and the peak of memory in MB."""
    runs = []
    for _ in range(turns):
        shutil.rmtree(folder / "live", ignore_errors=True)
        (folder / "live").mkdir()
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, cwd=folder, env=os.environ | variables, **quiet) as process:
            _, status, used = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"{command} failed")
        runs.append((used.ru_utime + used.ru_stime, used.ru_maxrss / 1e3))
    return min(runs)


def commands():
    lines = {"inspect": ["inspect"], "monitor": ["monitor", "--state", "live/state"]}
    for name in "replay", "compare", "fit", "backtest", "risk":
        lines[name] = [name, *["--positions", "book.csv"] * (name == "risk")]
        lines[f"{name} --out"] = [*lines[name], "--out", "out"]
    peer = [sys.executable, "-c", "import pandas; pandas.read_csv('prices.csv')"]
    return {"pandas.read_csv": peer} | {k: [*REGAUGE, *v, "prices.csv"] for k, v in lines.items()}


def main(other=None):
    costs = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for n, d in SIZES:
            with ProcessPoolExecutor(1) as apart:  # a child's peak of memory starts at its parent's
                apart.submit(write_files, folder, n, d).result()
            costs[f"{n:,} x {d}"] = {k: cost(line, folder) for k, line in commands().items()}
        table = pd.DataFrame(costs)
        seconds = table.map(lambda pair: pair[0])
        show("Processor seconds", seconds, 3)
        show("Over reading the file", seconds / seconds.iloc[0], 3)
        show("Peak memory, MB", table.map(lambda pair: pair[1]), 4)
        if other:
            rg.simulate(*SIZES[0]).returns.to_csv(folder / "prices.csv", index=False)
            replay = commands()["replay"]
            turns = [
                (cost(replay, folder)[0], cost(replay, folder, PYTHONPATH=other)[0])
                for _ in range(4)
            ]
            ours, theirs = np.min(turns, axis=0)
            print(f"\nreplay: {ours:.2f} s against {theirs:.2f} s, or {ours / theirs:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
