"""The E-step: a row's density under the current model, and the posterior of its Y."""

import numpy as np

from regauge._kernels.config import Config
from regauge._kernels.covariance.gaps import observe
from regauge._kernels.covariance.sigma import forms_of
from regauge._kernels.covariance.store import Covariance
from regauge._kernels.em.eta import RunningEta
from regauge._kernels.laws.families import Law
from regauge._kernels.laws.posterior import Forms, posterior
from regauge._kernels.native.jit import kernel
from regauge._kernels.row import Row


@kernel
def e_step(config: Config, eta: RunningEta, cov: Covariance, law: Law, row: Row) -> Forms:
    """Fill the row's gaps, and set its u, `seen` and `posterior`."""
    observe(cov, eta.g, row)
    forms = forms_of(cov, row.seen)
    row.posterior = posterior(law, forms, np.exp(eta.log_y), config.q_floor)
    return forms
