"""Time a row through the tracker's doors beside river's Gaussian EWMA covariance.

    python benchmarks/ecosystem.py [--assets 10 50 500] [--rounds 9]

The contestants take turns on the same rows, so that a busy machine slows all alike, and the best
round counts. Each round is long enough to include the tracker's periodic refactorisations.
"""

import argparse
import time

import pandas as pd
from river.covariance import EwaCovariance
from threadpoolctl import threadpool_limits

import regauge as rg
from regauge.integrations.river import MixtureDetector, MixtureFeatures

PEER = "EwaCovariance.update"
WARM_ROWS, TIMED_ROWS = 300, 500


def microseconds_a_row(d, rounds):
    returns = rg.simulate(WARM_ROWS + rounds * TIMED_ROWS, d).returns
    dicts, series = returns.to_dict("records"), [row for _, row in returns.iterrows()]
    # Rows cut from one frame share its index. These bring their own, which must be compared.
    built = [pd.Series(row) for row in dicts]
    contestants = {
        PEER: (EwaCovariance(fading_factor=0.01).update, dicts),
        "Tracker.update(dict)": (rg.Tracker().update, dicts),
        "Tracker.update(Series)": (rg.Tracker().update, series),
        "Tracker.update(Series, own index)": (rg.Tracker().update, built),
        "MixtureDetector.learn_one": (MixtureDetector().learn_one, dicts),
        "MixtureFeatures.learn_one": (MixtureFeatures().learn_one, dicts),
    }
    for learn, rows in contestants.values():
        for row in rows[:WARM_ROWS]:
            learn(row)
    best = dict.fromkeys(contestants, float("inf"))
    for first in range(WARM_ROWS, len(returns), TIMED_ROWS):
        for name, (learn, rows) in contestants.items():
            batch, start = rows[first : first + TIMED_ROWS], time.perf_counter()
            for row in batch:
                learn(row)
            best[name] = min(best[name], (time.perf_counter() - start) / TIMED_ROWS * 1e6)
    return best


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--assets", type=int, nargs="+", default=[10, 50, 500])
    parser.add_argument("--rounds", type=int, default=9)
    args = parser.parse_args()
    with threadpool_limits(1):
        times = pd.DataFrame({f"d={d}": microseconds_a_row(d, args.rounds) for d in args.assets})
    print(f"Microseconds a row\n{times.round(1)}\n")
    print(f"Times as fast as {PEER}\n{(times.loc[PEER] / times.drop(PEER)).round(2)}")


if __name__ == "__main__":
    main()
