"""Entry points that put eta into a state, and that serve a policy written in Python."""

import numpy as np

from regauge._kernels.config import Config
from regauge._kernels.covariance.sample import load_scatter
from regauge._kernels.covariance.store import rank_of
from regauge._kernels.diagnostics.direction import turn_direction
from regauge._kernels.diagnostics.noise import start_noise
from regauge._kernels.diagnostics.skew import start_skew
from regauge._kernels.em.m_step import m_step
from regauge._kernels.em.policy import log_det_per_asset, regauge
from regauge._kernels.em.weights import ewma_weight
from regauge._kernels.forecast.alarm import start_knots
from regauge._kernels.laws.information import lost_spread
from regauge._kernels.native.jit import entry, kernel
from regauge._kernels.report import report_model
from regauge._kernels.rows.universe import find_duplicates, weigh_market
from regauge._kernels.state import State
from regauge._kernels.step import gauge_request, renew
from regauge.arrays import Floats

HEAD = 2
"""A packed eta is log c, log E[log Y], m, g, log diag(P), and then S's lower triangle by rows.

diag(P) is there because the ridge is a function of it.
"""


@entry
def unpack(config: Config, state: State, packed: Floats) -> None:
    """Take eta from `packed`, for the assets that are seated, and do the M-step."""
    eta, cov, d = state.eta, state.covariance, state.covariance.d
    eta.c, eta.log_y = np.exp(packed[0]), np.exp(packed[1])
    for i in range(d):
        eta.m[i], eta.g[i] = packed[HEAD + i], packed[HEAD + d + i]
    load_scatter(cov, packed[HEAD + 2 * d :], packed[HEAD + 3 * d :])
    renew(config, state)
    state.law = m_step(config, eta, state.weights, cov, state.shrinkage, state.law)


@kernel
def _start_estimates(state: State) -> None:
    eta, cov, market = state.eta, state.covariance, state.universe.market
    means, optimism = state.means, state.shrinkage.optimism
    start_noise(
        state.noise, cov, eta.c, lost_spread(state.skew.information, eta.c, rank_of(cov)), optimism
    )
    start_skew(state.skew, means, eta, state.weights, cov, market, optimism, state.noise.floor)


@entry
def start_estimates(state: State) -> None:
    """For a state that was saved without them: start them as from a batch fit."""
    _start_estimates(state)


@entry
def begin_tracking(config: Config, state: State) -> None:
    """Make a freshly unpacked state, in its final gauge, the start of a path."""
    cov, gauge = state.covariance, state.gauge
    state.weights.ewma = ewma_weight(config, cov.d)
    gauge.log_det_target = log_det_per_asset(cov) - gauge.to_eta - gauge.offset
    start_knots(state.alarm, state.eta.log_y, rank_of(cov))
    weigh_market(state.universe, cov)
    _start_estimates(state)
    find_duplicates(state.universe, cov, state.row.spare)
    turn_direction(state.directions, cov)


@entry
def ask_gauge(config: Config, state: State) -> float:
    return gauge_request(config, state)


@entry
def finish_row(state: State, log_model: float, log_eta: float, out: Floats) -> None:
    """Apply a policy's answer to the row that `run` has just left in eta's gauge."""
    regauge(state.gauge, log_model, log_eta)
    report_model(state, out)
