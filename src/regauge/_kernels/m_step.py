"""The M-step. mu, gamma and Sigma stay implicit in eta; only scalars need work."""

import numpy as np

from regauge._kernels.jit import inlined, kernel
from regauge._kernels.matrix import invert
from regauge._kernels.mixing import Law, fit_law
from regauge._kernels.shrinkage import calibrate, top_up_ridge
from regauge._kernels.state import State


@inlined
def current_law(state: State) -> Law:
    s = state.scalars[0]
    return Law(s.p, s.a, s.b, s.log_norm, s.mean_y, s.cv2)


@inlined
def unexplained(c: float, signal: float) -> float:
    """c - G: the spread of Y that X does not explain. Positive, but for rounding."""
    return max(c - signal, 1e-14 * c)


@inlined
def floor_spread(c: float, log_y: float, least: float) -> tuple[float, float]:
    """Keep c at `least` or above: at c = 0 the law is Gaussian, and gamma = g/c has no meaning."""
    if c >= least:
        return c, log_y
    return least, float(np.log1p(least) * (log_y / np.log1p(c) if c > 1e-9 else 0.5))


@kernel
def refresh_precision(state: State) -> None:
    """Renew the ridge and P from a settled S."""
    s = state.scalars[0]
    top_up_ridge(state)
    invert(state)
    s.weight_since_rebuild, s.rebuilt_at = 0.0, s.tick


@inlined
def m_step(state: State) -> None:
    s = state.scalars[0]
    alpha_min = s.alpha_min + s.alpha_min_per_asset * s.d
    law = fit_law(s.family, s.log_y, s.c, alpha_min, current_law(state))
    s.p, s.a, s.b, s.log_norm, s.mean_y, s.cv2 = law
    calibrate(state)
