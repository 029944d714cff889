"""The numbers of a Step."""

import numpy as np

from regauge._kernels import codes
from regauge._kernels.e_step import Forms, Posterior
from regauge._kernels.gauges import has_safe_mean, log_size
from regauge._kernels.jit import inlined, kernel, reduction
from regauge._kernels.m_step import current_law
from regauge._kernels.noise import skew_and_floor
from regauge._kernels.state import DIRECTIONS, SCALE, SCRATCH, H, State
from regauge.arrays import Floats


@inlined
def write_scores(state: State, forms: Forms, post: Posterior, out: Floats) -> None:
    law = current_law(state)
    unit = law.mean
    if not has_safe_mean(law):
        unit = np.exp(log_size(codes.GEOMETRIC, law, 0.0)[0])
    linear = forms.cross / forms.q_tilde if forms.q_tilde > 0.0 else np.nan
    out[codes.LOG_DENSITY] = post.log_density
    out[codes.Y_POSTERIOR] = post.mean / unit
    out[codes.Y_LINEAR] = linear / unit
    along = forms.cross * linear if forms.q_tilde > 0.0 else 0.0
    out[codes.Q_PERP] = max(forms.q - along, 0.0) / unit
    out[codes.N_ASSETS] = forms.n


@kernel
def _times(factor: float, value: float) -> float:
    """A product in which no skew stays no skew, even if Y has no moments."""
    return factor * value if value != 0.0 else 0.0


@inlined
def write_model(state: State, out: Floats) -> None:
    s = state.scalars[0]
    q_tilde, floor = skew_and_floor(state)
    log_scale = s.log_scale + s.offset
    out[codes.MEAN_Y] = s.mean_y * np.exp(log_scale) if s.mean_y < np.inf else np.inf
    out[codes.GAUGE_DRIFT] = s.drift
    out[codes.CV2] = s.cv2
    out[codes.KAPPA_LEV] = _times(s.mean_y, q_tilde)
    out[codes.KAPPA] = _times(s.mean_y * s.cv2, q_tilde)
    out[codes.KAPPA_LEV_FLOOR] = _times(s.mean_y, floor)
    out[codes.KAPPA_FLOOR] = _times(s.mean_y * s.cv2, floor)
    out[codes.KAPPA_LEV_DEBIASED] = _times(s.mean_y, q_tilde - floor)
    out[codes.KAPPA_DEBIASED] = _times(s.mean_y * s.cv2, q_tilde - floor)


@reduction
def turn_direction(state: State) -> tuple[float, float]:
    """Store Sigma^-1 gamma, which is along h, at unit gross. Return its cosine and turnover."""
    s, h = state.scalars[0], state.work[SCRATCH]
    oldest = state.vectors[DIRECTIONS + s.n_directions % s.lag]
    last = state.vectors[DIRECTIONS + (s.n_directions + s.lag - 1) % s.lag]
    d, gross = s.d, 0.0
    for i in range(d):
        h[i] = state.vectors[H, i] / state.vectors[SCALE, i]
        gross += abs(h[i])
    scale = 1.0 / gross if gross > 0.0 else 0.0
    product = new = old = change = before = 0.0
    for i in range(d):
        now = scale * h[i]
        product += now * oldest[i]
        new += now * now
        old += oldest[i] * oldest[i]
        change += abs(now - last[i])
        before += abs(last[i])
    for i in range(d):
        oldest[i] = scale * h[i]
    s.n_directions += 1
    cosine = min(max(product / np.sqrt(new * old), -1.0), 1.0) if new * old > 0.0 else np.nan
    # What `last` lacks of unit gross was held in assets that have been retired, and is sold.
    return cosine, 0.5 * (change + abs(1.0 - before)) if before > 0.0 else np.nan


@kernel
def write_direction(state: State, out: Floats) -> None:
    """h by column, with zeros for the assets outside the model."""
    for j in range(len(out)):
        slot = state.assets[j].slot
        out[j] = state.vectors[H, slot] / state.vectors[SCALE, slot] if slot >= 0 else 0.0
