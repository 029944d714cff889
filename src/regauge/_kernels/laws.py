"""Entry points behind `GIG` and `Mixture`."""

import numpy as np

from regauge._kernels import gig
from regauge._kernels.e_step import Forms, posterior
from regauge._kernels.gauges import log_size
from regauge._kernels.jit import entry
from regauge._kernels.mixing import Law, law_of
from regauge._kernels.tail import lower_quantile, lower_tail
from regauge.arrays import Floats


@entry
def describe_law(p: float, a: float, b: float) -> tuple[float, float, float, float, float]:
    """The log normaliser, the means of log Y, 1/Y and Y, and the squared variation."""
    log_norm, log, inverse, mean = gig.moments(p, a, b)
    return log_norm, log, inverse, mean, gig.squared_variation(p, a, b)


@entry
def size_in_gauge(gauge: int, p: float, a: float, b: float, log_sigma: float) -> tuple[float, bool]:
    return log_size(gauge, law_of(p, a, b), log_sigma)


@entry
def score_rows(law: Floats, unit: float, forms: Floats, out: Floats) -> None:
    """For each row of `Forms`, the log density and the posterior means of log Y, 1/Y and Y."""
    prior = Law(law[0], law[1], law[2], law[3], np.nan, np.nan)
    for t in range(len(forms)):
        row = Forms(int(forms[t, 0]), forms[t, 1], forms[t, 2], forms[t, 3], forms[t, 4])
        post = posterior(prior, row, unit, 0.0)
        out[t, 0], out[t, 1], out[t, 2], out[t, 3] = (
            post.log_density,
            post.log,
            post.inverse,
            post.mean,
        )


@entry
def tails(law: Floats, skew: float, points: Floats, out: Floats) -> None:
    """P(X <= x) at each point, for X = skew * Y + sqrt(Y) Z."""
    prior = Law(law[0], law[1], law[2], law[3], np.nan, np.nan)
    for t in range(len(points)):
        out[t] = lower_tail(prior, skew, points[t], 1e-15).mass


@entry
def quantiles(law: Floats, skew: float, levels: Floats, out: Floats) -> None:
    """At each level, that X's quantile and its mean below it. Each starts from the last."""
    prior, x = Law(law[0], law[1], law[2], law[3], np.nan, np.nan), skew
    for t in range(len(levels)):
        x, mean = lower_quantile(prior, skew, levels[t], x, 1e-15)
        out[t, 0], out[t, 1] = x, mean
