"""Kill a monitor on a pipe at random moments, and compare the outcome with an unbroken run's.

No row whose line was written is sent again.

python benchmarks/monitor_kills.py [KILLS]
"""

import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

import regauge as rg
from regauge.monitor.persistence.changes import recover

ROWS_A_KILL = 150


def start(folder, save_every):
    flags = ["--state", "s", "--output", "out", "--portfolios", "equal", "--kind", "prices"]
    command = [sys.executable, "-m", "regauge", "monitor", *flags, "--save-every", save_every]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    return subprocess.Popen(command, cwd=folder, bufsize=0, **pipes)


def send(process, lines, rng):
    """In bursts of any size, so that a kill may find the monitor busy or idle."""
    with suppress(BrokenPipeError):
        while lines:
            burst = rng.randint(1, 12)
            os.write(process.stdin.fileno(), b"".join(lines[:burst]))
            lines = lines[burst:]
            time.sleep(rng.uniform(0, 0.001))


def written(folder):
    return (folder / "out").read_bytes() if (folder / "out").exists() else b""


def trial(folder, kills, seed=0):
    """Check the state after each kill, and both files at the end.

    Returns how many of the kills left rows that only the journal had.
    """
    rng, work, whole, in_journal = random.Random(seed), folder / "run", folder / "whole", 0
    returns = rg.simulate(ROWS_A_KILL * kills + 500, 10, seed=seed).returns
    prices = 100 * np.exp(returns.cumsum())
    prices = prices.mask(np.random.default_rng(seed).random(prices.shape) < 0.01)
    prices.index = np.datetime64("2020-01-01T00:00") + np.arange(len(prices)).astype("m8[m]")
    header, *rows = prices.to_csv(index_label="time").encode().splitlines(keepends=True)
    whole.mkdir(), work.mkdir()
    start(whole, "inf").communicate(b"".join([header, *rows]))
    expected, done, start_up = written(whole), 0, 1.5
    for _ in range(kills):
        # A run that saves after every batch is often killed within a save.
        process, before = start(work, rng.choice(["0", "0.02", "inf"])), len(written(work))
        feed = [header, *rows[done : done + ROWS_A_KILL]]
        sender = threading.Thread(
            target=send, args=(process, feed[4:], random.Random(rng.random()))
        )
        os.write(process.stdin.fileno(), b"".join(feed[:4]))
        if rng.random() < 0.2:  # while it starts, replays the journal, or mends the output
            sender.start()
            time.sleep(rng.uniform(0, start_up))
        else:
            begun, out = time.monotonic(), work / "out"
            while process.poll() is None and not (out.exists() and out.stat().st_size > before):
                time.sleep(0.0005)
            start_up = time.monotonic() - begun
            sender.start()
            time.sleep(rng.uniform(0, 0.03))
        process.kill()
        assert process.wait() < 0, "the monitor ended by itself"
        sender.join()
        process.stdin.close()
        lines = written(work)
        assert len(lines) >= before, "lines were dropped"
        assert expected.startswith(lines), "the output differs"
        if done := lines.count(b"\n"):
            found = recover(work / "s", None)
            seen = found.state.seen
            assert seen.rows >= done, "a row whose line was written is lost"
            assert np.datetime64(seen.last, "us") == prices.index[seen.rows - 1], "a row is twice"
            in_journal += found.rows > 0
    last = start(work, "inf")
    last.communicate(b"".join([header, *rows[done:]]))
    assert last.returncode == 0
    for name in "s", "out":
        assert (work / name).read_bytes() == (whole / name).read_bytes(), f"{name} differs"
    assert expected.count(b"\n") == len(rows)
    assert sorted(os.listdir(work)) == sorted(os.listdir(whole))
    return in_journal


if __name__ == "__main__":
    n = int(sys.argv[1]) if sys.argv[1:] else 200
    with tempfile.TemporaryDirectory() as name:
        in_journal = trial(Path(name), n)
    print(f"After {n} kills, the state and the output equal an unbroken run's, byte for byte.")
    print(f"{in_journal} of the kills left rows that only the journal had.")
