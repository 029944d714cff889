"""Re-gauging. A policy moves the scales that lead from the working gauge to the user's."""

import numpy as np

from regauge._kernels import codes
from regauge._kernels.e_step import Seen, forms_of
from regauge._kernels.gauges import log_size
from regauge._kernels.jit import inlined, kernel
from regauge._kernels.m_step import current_law
from regauge._kernels.matrix import total
from regauge._kernels.state import LEVEL, RIDGE, S_DIAGONAL, SCALE, G, State


@kernel
def log_det_per_asset(state: State) -> float:
    """log|Sigma| / d in the working gauge."""
    s = state.scalars[0]
    log_det = s.log_det + total(state.vectors[LEVEL], s.d)
    return float(forms_of(state, Seen(s.d, log_det, 0.0, 0.0, s.signal)).log_det / s.d)


@kernel
def _log_sigma(state: State) -> float:
    s, vectors = state.scalars[0], state.vectors
    if s.gauge == codes.TRACE:
        trace = 0.0
        for i in range(s.d):
            variance = s.decay * (vectors[S_DIAGONAL, i] + vectors[RIDGE, i])
            trace += (variance - vectors[G, i] ** 2 / s.spread) * vectors[SCALE, i] ** 2
        return float(np.log(s.inflation * trace / s.d))
    start = s.log_det_start if s.gauge == codes.DET_SIGMA_X else 0.0
    return float(log_det_per_asset(state) - start)


@inlined
def log_scale_to_gauge(state: State) -> float:
    """log s, where Y -> sY takes the model from eta's gauge to the one that was asked for."""
    s = state.scalars[0]
    log_sigma = _log_sigma(state) if s.gauge >= codes.DET_SIGMA_ONE else 0.0
    size, fell_back = log_size(s.gauge, current_law(state), log_sigma)
    s.fell_back += fell_back
    return float(-size - s.log_scale)


@inlined
def rescale(state: State, log_model: float, log_eta: float) -> None:
    """Map Y to exp(log_model) Y in the model, and to exp(log_eta) Y in eta."""
    s = state.scalars[0]
    s.log_scale += log_eta
    s.offset = log_model - log_eta
    s.drift += log_model


@inlined
def apply_policy(state: State) -> None:
    s = state.scalars[0]
    log_scale = log_scale_to_gauge(state) if s.moves_model else 0.0
    rescale(state, log_scale, log_scale if s.moves_eta else 0.0)
