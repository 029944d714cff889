"""The E-step: the density of a row and the posterior of its Y."""

from typing import NamedTuple

import numpy as np

from regauge._kernels import gig
from regauge._kernels.jit import inlined, kernel
from regauge._kernels.m_step import current_law, unexplained
from regauge._kernels.matrix import dot
from regauge._kernels.mixing import Law
from regauge._kernels.state import H, State
from regauge.arrays import Floats

TINY = 1e-12
"""The floor, in units of the geometric mean of Y, that keeps a row at mu finite."""

_LOG_2PI = float(np.log(2.0 * np.pi))


class Forms(NamedTuple):
    """All that the E-step needs of a row's observed cells. With r = x - mu:"""

    n: int  # their number
    log_det: float  # log|Sigma|
    q: float  # r' Sigma^-1 r
    cross: float  # gamma' Sigma^-1 r
    q_tilde: float  # gamma' Sigma^-1 gamma


class Seen(NamedTuple):
    """A row's observed cells in the metric of A."""

    n: int
    log_det: float
    vv: float
    vg: float
    gg: float


class Posterior(NamedTuple):
    log_density: float
    log: float
    inverse: float
    mean: float
    floored: bool


@kernel
def posterior(law: Law, forms: Forms, unit: float, q_floor: float) -> Posterior:
    """Y | x is GIG(p - n/2, a + q_tilde, b + q).

    For the expectations, b + q is held above q_floor * n * unit, so that a row next to mu cannot
    take all the weight. The density is that of the row as it is.
    """
    p = law.p - 0.5 * forms.n
    a = max(law.a + forms.q_tilde, TINY * TINY / unit)
    b = max(law.b + forms.q, TINY * unit)
    means = gig.moments(p, a, b)
    log_density = (
        forms.cross + means.log_norm - law.log_norm - 0.5 * (forms.n * _LOG_2PI + forms.log_det)
    )
    least = max(q_floor * forms.n, TINY) * unit
    if b < least:
        means = gig.moments(p, a, least)
    return Posterior(log_density, means.log, means.inverse, means.mean, b <= least)


@inlined
def measure(state: State, v: Floats, u: Floats) -> Seen:
    s = state.scalars[0]
    return Seen(s.d, s.log_det, dot(v, u, s.d), dot(v, state.vectors[H], s.d), s.signal)


@inlined
def forms_of(state: State, seen: Seen) -> Forms:
    """Sherman-Morrison, from A to Sigma = inflation * (A - gg'/c) and from v to r = v + g/c."""
    s = state.scalars[0]
    rest = unexplained(s.spread, seen.gg)
    rg = seen.vg + seen.gg / s.spread
    rr = seen.vv + (seen.vg + rg) / s.spread
    return Forms(
        seen.n,
        seen.log_det + seen.n * np.log(s.inflation) + np.log(rest / s.spread),
        max(rr + rg * rg / rest, 0.0) / s.inflation,
        rg / (rest * s.inflation),
        max(seen.gg, 0.0) / (s.spread * rest * s.inflation),
    )


@inlined
def e_step(state: State, forms: Forms) -> Posterior:
    s = state.scalars[0]
    return posterior(current_law(state), forms, np.exp(s.log_y), s.q_floor)
