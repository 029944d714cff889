"""How often regime alerts are false, and how soon they follow a doubling of volatility.

python benchmarks/monitor_regime.py [RUNS]
"""

import sys
import warnings

import numpy as np

import regauge as rg
from regauge.monitor.regime import Regime

JUMP_AT, WITHIN = 1000, 20


def alerts(returns):
    regime, sizes = Regime(), rg.Tracker().update_many(returns).y_posterior
    return np.flatnonzero([regime.update(size) is not None for size in sizes])


def main(runs=200):
    warnings.simplefilter("ignore", rg.GaugeWarning)
    print("  d    cv2  rows a false alert  found within 20 rows  median delay")
    for d, cv2 in (10, 0.6), (10, 1.0), (50, 0.6):
        quiet = 25_000
        steady = (rg.simulate(quiet, d, cv2=cv2, seed=seed).returns for seed in range(4))
        false = sum(len(alerts(returns)) for returns in steady)
        delays = []
        for seed in range(runs):
            stream = rg.simulate(JUMP_AT + 60, d, cv2=cv2, jump_at=JUMP_AT, seed=100 + seed)
            after = alerts(stream.returns) - JUMP_AT + 1
            delays.append(after[after > 0].min(initial=99))
        share = np.mean(np.array(delays) <= WITHIN)
        rate = f"{4 * quiet // false:,}" if false else f"none in {4 * quiet:,}"
        delay = np.median(delays)
        print(f"{d:3} {cv2:6} {rate:>19} {share:21.1%} {delay:13.0f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
