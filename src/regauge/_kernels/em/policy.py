"""Re-gauging. A policy moves the scales that lead from the working gauge to the user's."""

import numpy as np

from regauge._kernels.config import Config
from regauge._kernels.covariance.sigma import log_det_sigma, trace_sigma
from regauge._kernels.covariance.store import Covariance
from regauge._kernels.laws.families import Law
from regauge._kernels.laws.gauges import FIRST_ON_SIGMA, UNREAD, SigmaSizes, log_size
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.parts import Part
from regauge.arrays import Floats


class GaugeScale(Part):
    """Logs of factors on Y."""

    to_eta: float  # from the working gauge to eta's, as the user sees it
    offset: float  # from there to the model's; 0 unless a policy leaves eta behind
    drift: float  # the sum of all that the policy has applied to the model
    log_det_target: float  # an asset, for det_sigma_x
    fallbacks: int  # how often the geometric gauge has stood in


@kernel
def log_det_per_asset(cov: Covariance) -> float:
    """log|Sigma| / d in the working gauge."""
    return log_det_sigma(cov) / cov.d


@kernel
def log_scale_to_gauge(
    config: Config,
    gauge: GaugeScale,
    law: Law,
    cov: Covariance,
    g: Floats,
) -> float:
    """log s, where Y -> sY takes the model from eta's gauge to the one that was asked for."""
    sigma = UNREAD
    if config.gauge >= FIRST_ON_SIGMA:
        log_trace = np.log(trace_sigma(cov, g) / cov.d)
        sigma = SigmaSizes(log_det_per_asset(cov), gauge.log_det_target, log_trace)
    size, fell_back = log_size(config.gauge, law, sigma)
    gauge.fallbacks += fell_back
    return -size - gauge.to_eta


@kernel
def regauge(gauge: GaugeScale, log_model: float, log_eta: float) -> None:
    """Map Y to exp(log_model) Y in the model, and to exp(log_eta) Y in eta."""
    gauge.to_eta += log_eta
    gauge.offset = log_model - log_eta
    gauge.drift += log_model
