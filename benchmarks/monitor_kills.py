"""Kill the monitor at random moments, rerun it on the same file, and compare with an unbroken run.

python benchmarks/monitor_kills.py [KILLS]
"""

import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import regauge as rg

ROWS_A_KILL = 300


def start(folder):
    # It saves after every batch, so that many kills fall within a save.
    flags = ["--state", "s", "--output", "out", "--save-every", "0", "--portfolios", "equal"]
    command = [sys.executable, "-m", "regauge", "monitor", "../prices.csv", *flags]
    return subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)


def written(folder):
    return (folder / "out").stat().st_size if (folder / "out").exists() else -1


def trial(folder, kills, seed=0):
    """Check the state after each kill, and both files at the end. Returns the kills that hit."""
    rng, work, hits = random.Random(seed), folder / "run", 0
    returns = rg.simulate(ROWS_A_KILL * kills + 5000, 10, seed=seed).returns
    prices = 100 * np.exp(returns.cumsum())
    prices.mask(np.random.default_rng(seed).random(prices.shape) < 0.01).to_csv(
        folder / "prices.csv"
    )
    # Both runs use one folder in turn, because the state holds the path of its output.
    work.mkdir()
    assert start(work).wait() == 0
    whole = work.rename(folder / "whole")
    work.mkdir()
    start_up = 1.5
    for _ in range(kills):
        process, before = start(work), written(work)
        if rng.random() < 0.2:  # while it starts, loads, or mends the output
            time.sleep(rng.uniform(0, start_up))
        else:
            begun = time.monotonic()
            while process.poll() is None and written(work) == before:
                time.sleep(0.0005)
            start_up = min(start_up, time.monotonic() - begun)
            time.sleep(rng.uniform(0, 0.02))
        process.kill()
        hits += process.wait() < 0
        if written(work) > 0:
            rg.Tracker.load(work / "s")
    assert start(work).wait() == 0
    for name in "s", "out":
        assert (work / name).read_bytes() == (whole / name).read_bytes(), f"{name} differs"
    assert (work / "out").read_bytes().count(b"\n") == len(prices)
    assert not list(work.glob("*.draft"))
    return hits


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        hits = trial(Path(name), int(sys.argv[1]) if sys.argv[1:] else 200)
    print(f"After {hits} kills, the state and the output equal an unbroken run's, byte for byte.")
