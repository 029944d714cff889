"""Entry points behind `GIG` and `Mixture`."""

import numpy as np

from regauge._kernels.laws import gig
from regauge._kernels.laws.families import Law, law_of
from regauge._kernels.laws.gauges import SigmaSizes, log_size
from regauge._kernels.laws.posterior import Forms, posterior
from regauge._kernels.laws.tail import lower_quantile, lower_tail
from regauge._kernels.native.jit import entry, kernel
from regauge.arrays import Floats


@entry
def describe_law(p: float, a: float, b: float) -> tuple[float, float, float, float, float]:
    """The log normaliser, the means of log Y, 1/Y and Y, and the squared variation."""
    log_norm, log, inverse, mean = gig.moments(p, a, b)
    return log_norm, log, inverse, mean, gig.squared_variation(p, a, b)


@entry
def size_in_gauge(gauge: int, p: float, a: float, b: float, sigma: Floats) -> tuple[float, bool]:
    """`log_size`, with the `SigmaSizes` in an array."""
    return log_size(gauge, law_of(p, a, b), SigmaSizes(sigma[0], sigma[1], sigma[2]))


@kernel
def _unpacked(law: Floats) -> Law:
    """From `GIG.packed`, which lacks the moments."""
    return Law(law[0], law[1], law[2], law[3], np.nan, np.nan)


@entry
def score_rows(law: Floats, unit: float, forms: Floats, out: Floats) -> None:
    """For each row of `Forms`, the log density and the posterior means of log Y, 1/Y and Y."""
    prior = _unpacked(law)
    for t in range(len(forms)):
        row = Forms(
            int(forms[t, 0]), forms[t, 0], forms[t, 1], forms[t, 2], forms[t, 3], forms[t, 4]
        )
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
    prior = _unpacked(law)
    for t in range(len(points)):
        out[t] = lower_tail(prior, skew, points[t], 1e-15).mass


@entry
def quantiles(law: Floats, skew: float, levels: Floats, out: Floats) -> None:
    """At each level, that X's quantile and its mean below it. Each starts from the last."""
    prior, x = _unpacked(law), skew
    for t in range(len(levels)):
        x, mean = lower_quantile(prior, skew, levels[t], x, 1e-15)
        out[t, 0], out[t, 1] = x, mean
