"""The size and power of the tests of VaR and ES at 5%: python benchmarks/var_tests.py [SAMPLES]."""

import sys

import numpy as np
import pandas as pd
from common import show
from scipy import optimize, stats

from regauge.analysis import breach_tests
from regauge.analysis.coverage import Record
from regauge.analysis.validation import DOUBTFUL, FAIL, Validation

SHAPES = (250, 0.01), (1000, 0.01), (2500, 0.01), (250, 0.025)


def shortfall(nu, level):
    var = stats.t.isf(level, nu)
    return stats.t.pdf(var, nu) * (nu + var**2) / (nu - 1) / level


def garch(rng, samples, n):
    variance, rows = np.ones(samples), np.empty((samples, 200 + n))
    for t in range(200 + n):
        rows[:, t] = np.sqrt(variance * 3 / 5) * rng.standard_t(5, samples)
        variance = 0.02 + 0.1 * rows[:, t] ** 2 + 0.88 * variance
    return rows[:, 200:]


def as_good(level, low=0.85):
    """The factors, one too low and one too high, that give a VaR the same expected pinball loss."""

    def loss(factor):
        var = factor * stats.t.isf(level, 5)
        rate = stats.t.sf(var, 5)
        return level * var + rate * (shortfall(5, rate) - var)

    return low, optimize.brentq(lambda factor: loss(factor) - loss(low), 1, 3)


def rejected(p_values):
    return np.mean(np.array(list(p_values)) <= 0.05)


def frequency(n, level):
    """By the binomial law, without simulation."""
    refused = [hits for hits in range(n + 1) if breach_tests.frequency_p(hits, n, level) <= 0.05]
    factors = {"size": 1, "twice the rate": 2, "half the rate": 0.5}
    return {
        f"coverage_p, {name}": stats.binom.pmf(refused, n, factor * level).sum()
        for name, factor in factors.items()
    }


def clustering(rng, n, level, samples):
    returns = garch(rng, samples, n)
    breaches = {
        "size": rng.random((10 * samples, n)) < level,
        "a fixed VaR under GARCH": returns < np.quantile(returns, level),
    }
    return {
        f"independence_p, {name}": rejected(map(breach_tests.clustering_p, rows))
        for name, rows in breaches.items()
    }


def severity(rng, n, level, samples):
    def share(nu, rate=level, factor=1):
        var, es = stats.t.isf(rate, nu), shortfall(nu, rate)
        losses = (row[row > var] * factor / es for row in rng.standard_t(nu, (samples, n)))
        return rejected(breach_tests.severity_p(x, np.full(len(x), var / es)) for x in losses)

    return {
        "severity_p, size with 3 degrees": share(3),
        "severity_p, size with normal returns": share(1000),
        "severity_p, losses 1.6 times the ES": share(5, factor=1.6),
        "severity_p, the same at half the rate": share(5, level / 2, 1.6),
    }


def pinball(rng, n, level, samples):
    var, pair = np.full(n, stats.t.isf(level, 5)), as_good(level)

    def share(factors):
        rows = rng.standard_t(5, (2 * samples, n))
        pairs = ([Record(x, each * var, var, level) for each in factors()] for x in rows)
        return rejected(ours.against(theirs)[1] for ours, theirs in pairs)

    def noisy(spread):
        return np.exp(spread * rng.standard_normal(n // 20 + 1)).repeat(20)[:n]

    return {
        "pinball_p, size, equally noisy": share(lambda: (noisy(0.2), noisy(0.2))),
        "pinball_p, size, one low and one high": share(lambda: pair),
        "pinball_p, right against noisy": share(lambda: (1, noisy(0.3))),
    }


def whole(rng, n, level, samples):
    """Of a right forecast, on three kinds of day."""
    var, es = np.outer([stats.t.isf(level, 5), shortfall(5, level)], np.ones(n))
    t = np.arange(n)
    kinds = {"after a gap": t % 5 == 0, "calm": t % 100 < 80, "stressed": t % 100 >= 80}
    records = (Record(returns, var, es, level) for returns in rng.standard_t(5, (samples, n)))
    runs = [Validation("", t, t, False, each, each, t // 250, kinds, None) for each in records]
    names = "joint_p", "es_p", "severity_p", "kind_p"
    return {f"{name}, size": rejected(each.tests[name] for each in runs) for name in names} | {
        f"verdict, {grade}": np.mean([each.grade == grade for each in runs])
        for grade in (FAIL, DOUBTFUL)
    }


def rates(n, level, samples):
    rng, table = np.random.default_rng(n), frequency(n, level)
    for test in clustering, severity, pinball, whole:
        table |= test(rng, n, level, samples)
    return pd.Series(table)


def main(samples=1000):
    table = {f"{n} at {level:.1%}": 100 * rates(n, level, samples) for n, level in SHAPES}
    show("Rejections in %, by rows and level", table, 3)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
