"""From A to Sigma = inflation * (A - gg'/spread), without forming either."""

import numpy as np

from regauge._kernels.covariance.store import Covariance, rank_of, shrunk_variance
from regauge._kernels.laws.posterior import Forms
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.sums import dot
from regauge._kernels.row import Seen
from regauge.arrays import Floats


@kernel
def unexplained(spread: float, signal: float) -> float:
    """The spread of Y that X does not explain. Positive, but for rounding."""
    return max(spread - signal, 1e-14 * spread)


@kernel
def measure(cov: Covariance, v: Floats, u: Floats) -> Seen:
    """A complete row, given u = Pv."""
    d = cov.d
    return Seen(d, rank_of(cov), cov.log_det, dot(v, u, d), dot(v, cov.h, d), cov.signal)


@kernel
def skew_form(cov: Covariance, signal: float, rest: float) -> float:
    """gamma' Sigma^-1 gamma, if g'Pg is `signal` and leaves `rest` of the spread unexplained."""
    return max(signal, 0.0) / (cov.spread * rest * cov.inflation)


@kernel
def forms_of(cov: Covariance, seen: Seen) -> Forms:
    """Sherman-Morrison, from A to Sigma and from v to r = v + g/spread."""
    spread, inflation = cov.spread, cov.inflation
    rest = unexplained(spread, seen.gg)
    rg = seen.vg + seen.gg / spread
    rr = seen.vv + (seen.vg + rg) / spread
    return Forms(
        seen.n,
        seen.rank,
        seen.log_det + seen.n * np.log(inflation) + np.log(rest / spread),
        max(rr + rg * rg / rest, 0.0) / inflation,
        rg / (rest * inflation),
        skew_form(cov, seen.gg, rest),
    )


@kernel
def log_det_sigma(cov: Covariance) -> float:
    return forms_of(cov, Seen(cov.d, rank_of(cov), cov.log_det, 0.0, 0.0, cov.signal)).log_det


@kernel
def trace_sigma(cov: Covariance, g: Floats) -> float:
    trace = 0.0
    for i in range(cov.d):
        trace += shrunk_variance(cov, i) - g[i] * g[i] / cov.spread
    return cov.inflation * trace
