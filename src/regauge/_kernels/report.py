"""The numbers of a Step. `columns.py` names them."""

import numpy as np

from regauge._kernels.columns import COLUMN
from regauge._kernels.covariance.sigma import skew_form, unexplained
from regauge._kernels.diagnostics.noise import floor_of
from regauge._kernels.diagnostics.skew import true_skew
from regauge._kernels.laws.families import Law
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
def _report_both(law: Law, q_tilde: float, out: Floats, kappa_lev: int, kappa: int) -> None:
    """Fill these two columns. No skew stays no skew, even if Y has no moments."""
    out[kappa_lev] = law.mean * q_tilde if q_tilde != 0.0 else 0.0
    out[kappa] = law.mean * law.cv2 * q_tilde if q_tilde != 0.0 else 0.0


@kernel
def report_model(state: State, out: Floats) -> None:
    """The `After` columns. The state is in the working gauge."""
    law, gauge, cov = state.law, state.gauge, state.covariance
    rest = unexplained(cov.spread, cov.signal)
    q_tilde = skew_form(cov, cov.signal, rest)
    floor = skew_form(cov, floor_of(state.noise, cov.signal), rest)
    true = true_skew(state.skew, state.means, state.eta.c)
    to_model = gauge.to_eta + gauge.offset
    out[COLUMN.mean_y] = law.mean * np.exp(to_model) if law.mean < np.inf else np.inf
    out[COLUMN.gauge_drift] = gauge.drift
    out[COLUMN.cv2] = law.cv2
    _report_both(law, q_tilde, out, COLUMN.kappa_lev, COLUMN.kappa)
    _report_both(law, floor, out, COLUMN.kappa_lev_floor, COLUMN.kappa_floor)
    _report_both(law, true.value, out, COLUMN.kappa_lev_debiased, COLUMN.kappa_debiased)
    _report_both(law, true.error, out, COLUMN.kappa_lev_se, COLUMN.kappa_se)
    _report_both(law, true.low, out, COLUMN.kappa_lev_low, COLUMN.kappa_low)
    _report_both(law, true.high, out, COLUMN.kappa_lev_high, COLUMN.kappa_high)
