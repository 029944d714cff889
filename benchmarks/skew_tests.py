"""The size and power of the three skew tests at 5%: python benchmarks/skew_tests.py [SAMPLES]."""

import sys
import warnings
import zlib

import numpy as np
import pandas as pd
from common import show
from scipy.signal import lfilter

import regauge as rg

SHAPES = (667, 2), (300, 9), (200, 30), (120, 60)
KINDS = "plain", "listings", "clustering"
SKEW = 0.5  # kappa_lev, for the power


def sample(n, d, kind, kappa_lev, seed):
    stream, rng = rg.simulate(n, d, kappa_lev=kappa_lev, seed=seed), np.random.default_rng(seed)
    rows = stream.returns.to_numpy().copy()
    if kind == "listings":  # a third of the assets, at any time in the first 70% of the rows
        for j in range(max(d // 3, 1)):
            rows[: rng.integers(n // 10, 7 * n // 10), j] = np.nan
    if kind == "clustering":  # log volatility is AR(1), with a half-life of 23 rows and sd 0.4
        shocks = 0.4 * np.sqrt(1 - 0.97**2) * rng.standard_normal(n + 200)
        volatility, mu = np.exp(lfilter([1], [1, -0.97], shocks)[200:]), stream.model.arrays.mu
        rows = mu + volatility[:, None] * (rows - mu)
    return rows


def rejects(test, rows, seed):
    if test is rg.skew_test:
        return test(rows, seed=seed).p_value <= 0.05
    # With 19 flips, p is 5% if the sample beats them all. Most samples lose to the first three.
    return all(test(rows, n, seed=seed).p_value < 1.5 / (n + 1) for n in (3, 19))


def rate(test, shape, kind, kappa_lev, samples):
    """Each cell has samples of its own, so chance in one says nothing of another."""
    first = zlib.crc32(f"{test.__name__} {shape} {kind} {kappa_lev}".encode())
    seeds = range(first, first + samples)
    return np.mean([rejects(test, sample(*shape, kind, kappa_lev, s), s) for s in seeds])


def main(samples=400):
    warnings.simplefilter("ignore", rg.RegaugeWarning)
    for test in rg.skew_test, rg.null_of_fit, rg.null_of_path:
        table = {
            f"{n} x {d}": {
                (kind, name): rate(test, (n, d), kind, kappa_lev, count)
                for kind in KINDS
                for name, kappa_lev, count in (("size", 0, samples), ("power", SKEW, samples // 8))
            }
            for n, d in SHAPES
        }
        show(f"{test.__name__}, by rows x assets", pd.DataFrame(table), 3)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
