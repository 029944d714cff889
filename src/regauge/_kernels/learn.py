"""The EWMA of eta, and its schedule."""

import numpy as np

from regauge._kernels.e_step import Posterior, Seen
from regauge._kernels.jit import inlined, kernel
from regauge._kernels.m_step import floor_spread
from regauge._kernels.matrix import dot, flush_backlog
from regauge._kernels.noise import advance_noise
from regauge._kernels.state import BACKLOG, P_DIAGONAL, PENDING, S_DIAGONAL, G, H, M, State, U, V

_LEAST_SPREAD = 1e-4


@kernel
def ewma_weight(half_life: float, d: int, adaptive: int) -> float:
    """An automatic half-life is longer if fast variances follow the volatility."""
    if np.isnan(half_life):
        half_life = d + (126.0 if adaptive else 55.0)
    return float(-np.expm1(-np.log(2.0) / half_life))


@inlined
def next_weight(state: State) -> float:
    """Count a row and return its weight, max(w, 1/n)."""
    s = state.scalars[0]
    s.count += 1.0
    w = max(s.weight, 1.0 / s.count)
    s.weights_squared = (1.0 - w) ** 2 * s.weights_squared + w * w
    s.seeded *= (1.0 - w) ** 2
    s.weight_since_rebuild += w
    return float(w)


@inlined
def learn(state: State, seen: Seen, post: Posterior, w: float) -> float:
    """eta <- (1 - w) eta + w E[t | x] for the complete row in V, with U = Pv; then E[1/Y] = 1 anew.

    With f = w E[1/Y | x] / E[1/Y]', the row's share of the 1/Y-weighted sums,

        m' = m + f v        g' = (1 - w) g + (w - f) v        A' = (1 - f) (A + f vv').

    Returns the factor by which the update shrinks P along v: the digits that it costs.
    """
    s, vectors = state.scalars[0], state.vectors
    d = s.d
    # A policy that leaves eta behind makes the posterior arrive in another gauge.
    mismatch = np.exp(s.offset) if s.offset != 0.0 else 1.0
    inverse = 1.0 - w + w * post.inverse / mismatch
    f, keep = w * post.inverse / (mismatch * inverse), (1.0 - w) / inverse
    log_inverse = np.log(inverse)
    s.c, s.log_y = floor_spread(
        ((1.0 - w) * (1.0 + s.c) + w * post.mean * mismatch) * inverse - 1.0,
        (1.0 - w) * s.log_y + w * (post.log + s.offset) + log_inverse,
        _LEAST_SPREAD,
    )
    advance_noise(state, w, inverse, post.mean * mismatch, post.inverse / mismatch)
    s.log_scale -= log_inverse
    s.a, s.b = s.a / inverse, s.b * inverse

    gain = 1.0 + f * max(seen.vv, 0.0)
    v, u, m, g, h = state.work[V], state.work[U], vectors[M], vectors[G], vectors[H]
    waiting, s_diagonal = state.backlog[s.n_backlog], vectors[S_DIAGONAL]
    pending, p_diagonal = vectors[PENDING], vectors[P_DIAGONAL]
    to_s, to_p = np.sqrt(f / s.decay), np.sqrt(f * s.decay / gain)
    to_h = (w - f - (1.0 - w) * f * seen.vg) / (gain * keep)
    for i in range(d):
        m[i] += f * v[i]
        g[i] = (1.0 - w) * g[i] + (w - f) * v[i]
    for i in range(d):
        waiting[i] = to_s * v[i]
        s_diagonal[i] += waiting[i] * waiting[i]
    for i in range(d):
        h[i] = inverse * h[i] + to_h * u[i]
        pending[i] = to_p * u[i]
        p_diagonal[i] -= pending[i] * pending[i]
    s.signal = dot(g, h, d)
    s.log_det += d * np.log(keep) + np.log(gain)
    s.decay *= keep
    s.n_backlog += 1
    if s.n_backlog == BACKLOG:
        flush_backlog(state)
    return float(gain)
