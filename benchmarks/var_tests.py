"""The size and power of the tests of VaR and ES at 5%: python benchmarks/var_tests.py [SAMPLES]."""

import sys

import numpy as np
import pandas as pd
from common import show
from scipy import optimize, stats

from regauge.analysis import breach_tests
from regauge.analysis.coverage import Record

SHAPES = (250, 0.01), (1000, 0.01), (2500, 0.01), (250, 0.025), (1000, 0.05)


def shortfall(nu, level):
    var = stats.t.isf(level, nu)
    return stats.t.pdf(var, nu) * (nu + var**2) / (nu - 1) / level


def record(returns, level, nu=5, rate=None):
    """The VaR and ES of Student's t at the tail probability `rate`, claimed for `level`."""
    rate, ones = rate or level, np.ones(len(returns))
    return Record(returns, stats.t.isf(rate, nu) * ones, shortfall(nu, rate) * ones, level)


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


def rates(n, level, samples):
    rng = np.random.default_rng(n)
    right = record(np.zeros(n), level)
    rows, clustered = rng.standard_t(5, (samples, n)), garch(rng, samples, n)

    def rejected(p_values):
        return np.mean(np.array(list(p_values)) <= 0.05)

    def with_each(model, rows):
        return (Record(each, model.var, model.es, level) for each in rows)

    def share(name, model, rows):
        return rejected(each.tests()[name] for each in with_each(model, rows))

    def frequency(rate):
        models = with_each(record(np.zeros(n), level, rate=rate), rows)
        return rejected(each.frequency()["coverage_p"] for each in models)

    def compared(factors):
        def scaled(returns, factor):
            return Record(returns, factor * right.var, right.es, level)

        pairs = ([scaled(each, factor) for factor in factors()] for each in rows)
        return rejected(ours.against(theirs)[1] for ours, theirs in pairs)

    def noisy(spread):
        return np.exp(spread * rng.standard_normal(n // 20 + 1)).repeat(20)[:n]

    null, pair = pd.DataFrame(each.tests() for each in with_each(right, rows)), as_good(level)
    severe = np.where(rows < -right.var, 1.6 * rows, rows)
    table = {
        **{f"{name}, size": rejected(null[name]) for name in null.filter(like="_p")},
        "coverage_p, twice the rate": frequency(2 * level),
        "coverage_p, half the rate": frequency(level / 2),
        "independence_p, a fixed VaR under GARCH": rejected(
            map(breach_tests.clustering_p, clustered < np.quantile(clustered, level))
        ),
        "severity_p, losses 1.6 times the ES": share("severity_p", right, severe),
        "severity_p, size at twice the rate": share(
            "severity_p", record(np.zeros(n), level, rate=2 * level), rows
        ),
        "pinball_p, size, equally noisy": compared(lambda: (noisy(0.2), noisy(0.2))),
        "pinball_p, size, one low and one high": compared(lambda: pair),
        "pinball_p, right against noisy": compared(lambda: (1, noisy(0.3))),
    }
    for nu in 3, 1000:
        model, draws = record(np.zeros(n), level, nu), rng.standard_t(nu, (samples, n))
        table[f"severity_p, size with {nu} degrees"] = share("severity_p", model, draws)
    return pd.Series(table).sort_index()


def main(samples=1000):
    table = {f"{n} at {level:.1%}": 100 * rates(n, level, samples) for n, level in SHAPES}
    show("Rejections in %, by rows and level", table, 3)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
