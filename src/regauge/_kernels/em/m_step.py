"""The M-step. mu, gamma and Sigma stay implicit in eta, so only a few numbers need work."""

from regauge._kernels.config import Config
from regauge._kernels.covariance.store import Covariance
from regauge._kernels.em.eta import RunningEta
from regauge._kernels.em.shrinkage import Shrinkage, calibrate
from regauge._kernels.em.weights import Weights
from regauge._kernels.laws.families import Law, fit_law
from regauge._kernels.native.jit import kernel


@kernel
def m_step(
    config: Config,
    eta: RunningEta,
    weights: Weights,
    cov: Covariance,
    shrinkage: Shrinkage,
    last: Law,
) -> Law:
    """Set Sigma's spread and inflation, and return the law of Y, whose fit starts from `last`."""
    calibrate(config, weights, cov, shrinkage, eta.c)
    alpha_min = config.least_shape + config.least_shape_an_asset * cov.d
    return fit_law(config.family, eta.log_y, eta.c, alpha_min, last)
