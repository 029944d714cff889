"""Entry points that put eta into a state, and that serve a policy written in Python."""

import numpy as np

from regauge._kernels.adaptive import set_scales
from regauge._kernels.alarm import start_knots
from regauge._kernels.jit import entry, kernel
from regauge._kernels.learn import ewma_weight
from regauge._kernels.m_step import m_step, refresh_precision
from regauge._kernels.noise import start_noise
from regauge._kernels.policy import log_det_per_asset, log_scale_to_gauge, rescale
from regauge._kernels.readouts import turn_direction, write_model
from regauge._kernels.state import P_DIAGONAL, S_DIAGONAL, G, M, State
from regauge._kernels.universe import find_duplicates, weigh_market
from regauge.arrays import Floats

HEAD = 2
"""A packed eta is log c, log E[log Y], m, g, log diag(P), and then S's lower triangle by rows.

diag(P) is there because the ridge is a function of it.
"""


@entry
def unpack(state: State, packed: Floats) -> None:
    """Take eta from `packed`, for `d` assets, and do the M-step."""
    s, vectors = state.scalars[0], state.vectors
    d, at = s.d, HEAD + 3 * s.d
    s.c, s.log_y, s.decay, s.n_backlog = np.exp(packed[0]), np.exp(packed[1]), 1.0, 0
    for i in range(d):
        vectors[M, i], vectors[G, i] = packed[HEAD + i], packed[HEAD + d + i]
        vectors[P_DIAGONAL, i] = np.exp(packed[HEAD + 2 * d + i])
        for j in range(i + 1):
            state.scatter[i, j] = packed[at + j]
        vectors[S_DIAGONAL, i] = state.scatter[i, i]
        at += i + 1
    refresh_precision(state)
    m_step(state)


@kernel
def pack(state: State, packed: Floats) -> None:
    """The reverse of `unpack`, for a settled S. diag(P) is left as it is."""
    s, vectors = state.scalars[0], state.vectors
    d, at = s.d, HEAD + 3 * s.d
    packed[0], packed[1] = np.log(s.c), np.log(s.log_y)
    for i in range(d):
        packed[HEAD + i], packed[HEAD + d + i] = vectors[M, i], vectors[G, i]
        for j in range(i + 1):
            packed[at + j] = state.scatter[i, j]
        at += i + 1


@entry
def begin_tracking(state: State) -> None:
    """Make a freshly unpacked state, in its final gauge, the start of a path."""
    s = state.scalars[0]
    s.weight = ewma_weight(s.half_life, s.d, s.adaptive)
    s.log_det_start = log_det_per_asset(state) - s.log_scale - s.offset
    start_noise(state)
    start_knots(state)
    set_scales(state)
    weigh_market(state)
    find_duplicates(state)
    turn_direction(state)


@entry
def gauge_request(state: State) -> float:
    return log_scale_to_gauge(state)


@entry
def finish_row(state: State, log_model: float, log_eta: float, out: Floats) -> None:
    """Apply a policy's answer to the row that `run` has just left in eta's gauge."""
    rescale(state, log_model, log_eta)
    write_model(state, out)
