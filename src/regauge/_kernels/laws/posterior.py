"""The density of a row, and the posterior of its Y."""

from typing import NamedTuple

import numpy as np

from regauge._kernels.laws import gig
from regauge._kernels.laws.families import Law
from regauge._kernels.native.jit import kernel

_TINY = 1e-12  # in units of the geometric mean of Y; it keeps a row at mu finite
_LOG_2PI = float(np.log(2.0 * np.pi))


class Forms(NamedTuple):
    """All that the E-step needs of a row's observed cells. With r = x - mu:"""

    n: int  # their number
    rank: float  # the dimensions that they fill: fewer, if some only repeat others
    log_det: float  # log|Sigma|
    q: float  # r' Sigma^-1 r
    cross: float  # gamma' Sigma^-1 r
    q_tilde: float  # gamma' Sigma^-1 gamma


class Posterior(NamedTuple):
    log_density: float
    log: float  # E[log Y | x]
    inverse: float  # E[1/Y | x]
    mean: float  # E[Y | x]
    variation: float  # Var(1/Y | x) / E[1/Y | x]^2
    floored: int  # 1 if the floor on b has acted


@kernel
def posterior(law: Law, forms: Forms, unit: float, q_floor: float) -> Posterior:
    """Y | x is GIG(p - n/2, a + q_tilde, b + q).

    For the expectations, n is the rank, and b + q is held above q_floor * n * unit, so that a row
    next to mu cannot take all the weight. The density is that of the row as it is.
    """
    p = law.p - 0.5 * forms.n
    a = max(law.a + forms.q_tilde, _TINY * _TINY / unit)
    b = max(law.b + forms.q, _TINY * unit)
    means = gig.moments(p, a, b)
    log_density = (
        forms.cross + means.log_norm - law.log_norm - 0.5 * (forms.n * _LOG_2PI + forms.log_det)
    )
    least = max(q_floor * forms.rank, _TINY) * unit
    if b < least or forms.rank < forms.n:
        p = law.p - 0.5 * forms.rank
        means = gig.moments(p, a, max(b, least))
    square = (a - 2.0 * (p - 1.0) * means.inverse) / max(b, least)  # by the Bessel recurrence
    variation = max(square / (means.inverse * means.inverse) - 1.0, 0.0)
    floored = 1 if b <= least else 0
    return Posterior(log_density, means.log, means.inverse, means.mean, variation, floored)
