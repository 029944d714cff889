"""The monitor as a process: throughput, latency, memory, and a cron run.

python benchmarks/monitor.py [throughput] [latency] [memory] [cron]
"""

import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import orjson
import psutil

import regauge as rg

COMMAND = [sys.executable, "-m", "regauge", "monitor"]
D, WARM = 50, 500


class Feed:
    """A monitor between two pipes, past its warm-up, and simulated rows with rising dates."""

    def __init__(self, folder, form="csv", flags=()):
        returns = rg.simulate(20_000, D).returns
        if form == "csv":
            self.header = ",".join(["time", *returns.columns]).encode() + b"\n"
            tails = ["," + ",".join(f"{x:.8f}" for x in row) for row in returns.to_numpy()]
            self.lines = [b"%s" + tail.encode() + b"\n" for tail in tails]
        else:
            self.header = b""
            records = returns.round(8).to_dict("records")
            self.lines = [orjson.dumps({"time": "%s"} | row) + b"\n" for row in records]
        command = [*COMMAND, "--state", str(folder / "state"), *flags]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self.process, self.sent = subprocess.Popen(command, **pipes), 0
        self.process.stdin.write(self.header)
        self.pump(WARM)

    def rows(self, n):
        seconds = np.arange(self.sent, self.sent + n)
        stamps = (np.datetime64("2020-01-01T00:00:00") + seconds).astype("S19").tolist()
        self.sent += n
        return [
            self.lines[at % len(self.lines)] % stamp
            for at, stamp in zip(seconds.tolist(), stamps, strict=True)
        ]

    def pump(self, n):
        """The seconds that n rows take at full speed."""
        data = b"".join(self.rows(n))
        writer = threading.Thread(
            target=lambda: (self.process.stdin.write(data), self.process.stdin.flush())
        )
        start = time.perf_counter()
        writer.start()
        while n:
            chunk = os.read(self.process.stdout.fileno(), 1 << 20)
            assert chunk, "the monitor has stopped"
            n -= chunk.count(b"\n")
        writer.join()
        return time.perf_counter() - start

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.communicate()


def throughput(folder):
    both = ("--adaptive", "--portfolios", "equal")
    for at, (form, flags) in enumerate([("csv", ()), ("json", ()), ("csv", both)]):
        (folder / str(at)).mkdir()
        with Feed(folder / str(at), form, flags) as feed:
            own, n = psutil.Process(feed.process.pid), 100_000
            before = sum(own.cpu_times()[:2])
            seconds = feed.pump(n)
            busy = sum(own.cpu_times()[:2]) - before
        print(form, *flags, f"{n / seconds:,.0f} rows/s; {n / busy:,.0f} a CPU second")


def latency(folder, n=20_000, rate=2000):
    """Rows are sent on a schedule, and a stall counts against each row that it delays."""
    with Feed(folder) as feed:
        source, sink, delays = feed.process.stdin.fileno(), feed.process.stdout.fileno(), []
        rows, due = feed.rows(n), time.perf_counter()
        for row in rows:
            due += 1 / rate
            start = due
            if (wait := due - time.perf_counter()) > 0:
                time.sleep(wait)
                start = time.perf_counter()
            os.write(source, row)
            while not os.read(sink, 1 << 16).endswith(b"\n"):
                pass
            delays.append(time.perf_counter() - start)
    median, high, top = np.percentile(delays, [50, 99, 100]) * 1e3
    print(f"at {rate:,} rows/s: median {median:.2f} ms, 99% {high:.2f} ms, worst {top:.1f} ms")


def memory(folder):
    with Feed(folder) as feed:
        for part in range(1, 101):
            feed.pump(50_000)
            if part in (2, 20, 50, 100):
                resident = psutil.Process(feed.process.pid).memory_info().rss / 2**20
                print(f"after {50_000 * part:,} rows: {resident:.1f} MiB resident", flush=True)


def cron(folder, runs=7):
    prices = 100 * np.exp(rg.simulate(2520 + runs, 500).returns.cumsum())
    lines = prices.to_csv(float_format="%.4f").splitlines(keepends=True)
    for name in "ten years", "the new row alone":
        file, seconds = folder / f"{name}.csv", []
        command = [*COMMAND, str(file), "--state", f"{file}.state", "--output", f"{file}.jsonl"]
        for end in range(2521, len(lines) + 1):
            whole = name == "ten years" or end == 2521
            file.write_text("".join(lines[:end] if whole else [lines[0], lines[end - 1]]))
            start = time.perf_counter()
            subprocess.run(command, check=True, capture_output=True)
            seconds.append(time.perf_counter() - start)
        median = np.median(seconds[1:])
        print(f"d=500, a file of {name}: median {median:.2f} s, best {min(seconds):.2f} s")


if __name__ == "__main__":
    for name in sys.argv[1:] or ("throughput", "latency", "memory", "cron"):
        with tempfile.TemporaryDirectory() as folder:
            globals()[name](Path(folder))
