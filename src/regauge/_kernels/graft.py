"""Assets that join the model between two rows, with what another tracker has learned of them."""

from regauge._kernels.config import Config
from regauge._kernels.covariance.assets import add_asset, set_covariances
from regauge._kernels.covariance.update import settle
from regauge._kernels.diagnostics.skew import follow_assets
from regauge._kernels.em.m_step import m_step
from regauge._kernels.em.policy import log_det_per_asset
from regauge._kernels.em.weights import ewma_weight
from regauge._kernels.native.jit import entry
from regauge._kernels.rows.universe import find_duplicates, weigh_market
from regauge._kernels.state import State
from regauge._kernels.step import renew
from regauge.arrays import Floats

_RIDGE_PASSES = 12  # a new asset's ridge starts from a guess, which each pass improves


@entry
def graft(config: Config, state: State, lines: Floats) -> None:
    """Give the next slots these lines of S, and do the M-step. Their m and g are in place."""
    eta, cov = state.eta, state.covariance
    size_before = log_det_per_asset(cov)
    settle(cov)
    state.hindsight.is_valid = False
    for k in range(len(lines)):
        i, line = cov.d, lines[k]
        add_asset(cov, line[i])
        set_covariances(cov, i, line)
    weigh_market(state.universe, cov)
    find_duplicates(state.universe, cov, state.row.spare)
    state.weights.ewma = ewma_weight(config, cov.d)
    for _ in range(_RIDGE_PASSES):
        renew(config, state)
    follow_assets(state.skew, cov, eta.c)
    state.law = m_step(config, eta, state.weights, cov, state.shrinkage, state.law)
    state.gauge.log_det_target += log_det_per_asset(cov) - size_before
