"""Speed and memory beside normix, river and precise, in one run.

    python benchmarks/speed.py PANELS NORMIX_PYTHON

PANELS is a folder with sp500_returns, a complete panel of at least 468 assets. Every other file in
it is timed against a complete panel of its width. NORMIX_PYTHON is the Python of an environment
with normix, which needs 3.12. This environment needs `pip install precise`.
"""

import argparse
import json
import os
import pickle
import subprocess
import tempfile
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import precise
from common import a_row, best_of, panel, show
from river.covariance import EwaCovariance

import regauge as rg

WIDTHS = (10, 50, 200, 468)


class Normix:
    def __init__(self, python, folder):
        self.file = Path(folder) / "rows.npy"
        self.process = subprocess.Popen(
            [python, Path(__file__).with_name("normix_peer.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | {"JAX_ENABLE_X64": "1"},
        )

    def ask(self, rows, **request):
        np.save(self.file, rows)
        print(json.dumps(request | {"rows": str(self.file)}), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def a_row(self, rows, family, scan):
        half_life = 126 + rows.shape[1]  # long enough for an unshrunk model
        request = {"family": family, "half_life": half_life, "warmup": 1000, "scan": scan}
        rows = rows[: 1300 if rows.shape[1] > 200 else None]
        return 1e6 * self.ask(rows, job="online", **request)["seconds"]


def gaussian_peer(make, method, rows):
    def feed(peer):
        update = getattr(peer, method)
        for row in rows:
            update(row)

    return 1e6 * best_of(feed, 3, make) / len(rows)


def online(stocks, normix):
    replay, update = {}, {}
    for d, family in [*((d, "nig") for d in WIDTHS), (50, "gh")]:
        rows = np.ascontiguousarray(stocks[:, :d])
        theirs, ours = normix.a_row(rows, family, scan=True), a_row(rows, family=family)
        replay[f"{family} {d}"] = {"regauge": ours, "normix": theirs, "ratio": theirs / ours}
    show("Replay, microseconds a row; normix inside lax.scan", replay)
    for d in WIDTHS:
        rows = np.ascontiguousarray(stocks[:, :d])
        dicts = [dict(enumerate(row)) for row in rows[:500].tolist()]
        peers = {
            "normix": normix.a_row(rows, "nig", scan=False),
            "river": gaussian_peer(EwaCovariance, "update", dicts),
            "precise": gaussian_peer(precise.EwaCovariance, "partial_fit", rows[:500]),
        }
        ours = a_row(rows, one_by_one=True)
        update[d] = {"regauge": ours, **peers} | {f"{k} ratio": v / ours for k, v in peers.items()}
    show("One call a row, microseconds", update)


def batch(rows, normix):
    """Against the quickest of normix's settings that comes within 1e-6 of the same likelihood."""
    table, plain = {}, {"shrinkage": 0, "bad_ticks": "keep"}
    for family, tolerances in ("nig", (1e-3, 1e-4, 1e-5, 1e-6)), ("gh", (1e-3,)):
        best = rg.fit_batch(rows, family, **plain).log_likelihood
        steps = ("cpu", "jax") if family == "nig" else ("cpu",)
        fits = [
            normix.ask(rows, job="batch", family=family, e_step="cpu", m_step=m_step, tol=tol)
            for m_step in steps
            for tol in tolerances
        ]
        reached = [fit for fit in fits if fit["log_likelihood"] > best - 1e-6] or fits[-1:]
        theirs = min(reached, key=lambda fit: fit["seconds"])
        ours = best_of(lambda _, family=family: rg.fit_batch(rows, family, **plain), 10)
        table[family] = {
            "regauge": ours,
            "normix": theirs["seconds"],
            "ratio": theirs["seconds"] / ours,
            "our lead in likelihood": best - theirs["log_likelihood"],
            "normix at its loosest": min(fit["seconds"] for fit in fits),
        }
    show("Batch fit at d=50, seconds", table)


def growth():
    table = {}
    for d in 250, 500, 1000, 2000:
        rows = rg.simulate(3 * d + 1000, d).returns.to_numpy()
        time = a_row(rows, warm=2 * d, repeats=1)
        table[d] = {"microseconds a row": time, "nanoseconds / d^2": 1e3 * time / d**2}
    show("Growth with the width", table)
    rows, tracker, held = rg.simulate(100_000, 10).returns.to_numpy(), rg.Tracker(), {}
    tracemalloc.start()
    for block in range(1, 101):
        tracker.update_many(rows)
        if block in (1, 10, 100):
            held[f"{block * len(rows):,} rows"] = {
                "tracker, kB": len(pickle.dumps(tracker)) / 1e3,
                "peak of all, MB": tracemalloc.get_traced_memory()[1] / 1e6,
            }
    tracemalloc.stop()
    show("Memory held at d=10", held)


def features(stocks, folder):
    table = {}
    for d in 50, 468:
        rows = np.ascontiguousarray(stocks[:, :d])
        for one_by_one in False, True:
            plain = a_row(rows, one_by_one=one_by_one)
            full = a_row(rows, one_by_one=one_by_one, adaptive=True, portfolios={"all": "equal"})
            name = f"{'update' if one_by_one else 'update_many'} {d}"
            table[name] = {"plain": plain, "with both": full, "ratio": full / plain}
    show("adaptive=True and one portfolio, microseconds a row", table)
    table = {}
    for file in sorted(Path(folder).iterdir()):
        rows = rg.read_returns(file).to_numpy()
        complete = rg.simulate(*rows.shape).returns.to_numpy()
        table[file.name.split(".")[0]] = {
            family: a_row(rows, 1, 2, family=family) / a_row(complete, 1, 2, family=family)
            for family in rg.FAMILIES
        }
    show("Time over that of a complete panel of the same shape", table, 2)
    seconds = best_of(lambda _: rg.null_of_path(stocks[:, :50], 200), 2)
    show("A null band of 200 replays at d=50", {"all cores": {"seconds": seconds}})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("panels")
    parser.add_argument("normix_python")
    args = parser.parse_args()
    warnings.simplefilter("ignore", rg.GaugeWarning)
    stocks = panel(args.panels, "sp500_returns").to_numpy()
    with tempfile.TemporaryDirectory() as folder:
        normix = Normix(args.normix_python, folder)
        with normix.process:
            online(stocks, normix)
            batch(np.ascontiguousarray(stocks[:, :50]), normix)
    growth()
    features(stocks, args.panels)


if __name__ == "__main__":
    main()
