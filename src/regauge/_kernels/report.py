"""The numbers of a Step. `columns.py` names them."""

import numpy as np

from regauge._kernels.columns import COLUMN
from regauge._kernels.diagnostics.noise import skew_and_floor
from regauge._kernels.laws.gauges import GEOMETRIC, UNREAD, has_safe_mean, log_size
from regauge._kernels.laws.posterior import Forms
from regauge._kernels.native.jit import kernel
from regauge._kernels.state import State
from regauge.arrays import Floats


@kernel
def report_row(state: State, forms: Forms, out: Floats) -> None:
    """The `Before` columns, for a row that has just been through the E-step."""
    law, post = state.law, state.row.posterior
    # Readouts of Y are in the gauge E[Y] = 1, or the geometric one.
    unit = law.mean if has_safe_mean(law) else np.exp(log_size(GEOMETRIC, law, UNREAD)[0])
    linear = forms.cross / forms.q_tilde if forms.q_tilde > 0.0 else np.nan
    along = forms.cross * linear if forms.q_tilde > 0.0 else 0.0
    out[COLUMN.log_density] = post.log_density
    out[COLUMN.y_posterior] = post.mean / unit
    out[COLUMN.y_linear] = linear / unit
    out[COLUMN.q_perp] = max(forms.q - along, 0.0) / unit
    out[COLUMN.n_assets] = forms.n


@kernel
def _times(factor: float, value: float) -> float:
    """A product in which no skew stays no skew, even if Y has no moments."""
    return factor * value if value != 0.0 else 0.0


@kernel
def report_model(state: State, out: Floats) -> None:
    """The `After` columns. The state is in the working gauge."""
    law, gauge = state.law, state.gauge
    q_tilde, floor = skew_and_floor(
        state.noise, state.weights, state.covariance, state.shrinkage.optimism
    )
    to_model = gauge.to_eta + gauge.offset
    out[COLUMN.mean_y] = law.mean * np.exp(to_model) if law.mean < np.inf else np.inf
    out[COLUMN.gauge_drift] = gauge.drift
    out[COLUMN.cv2] = law.cv2
    out[COLUMN.kappa_lev] = _times(law.mean, q_tilde)
    out[COLUMN.kappa] = _times(law.mean * law.cv2, q_tilde)
    out[COLUMN.kappa_lev_floor] = _times(law.mean, floor)
    out[COLUMN.kappa_floor] = _times(law.mean * law.cv2, floor)
    out[COLUMN.kappa_lev_debiased] = _times(law.mean, q_tilde - floor)
    out[COLUMN.kappa_debiased] = _times(law.mean * law.cv2, q_tilde - floor)
