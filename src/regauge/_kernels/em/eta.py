"""The running expectations eta, and their EWMA."""

from typing import NamedTuple

import numpy as np

from regauge._kernels.covariance.gaps import learn_gaps
from regauge._kernels.covariance.store import Covariance
from regauge._kernels.covariance.update import add_row
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.parts import Part, array
from regauge._kernels.row import Row
from regauge._kernels.tuning import LARGEST_SHAPE_STEP, LEAST_SPREAD
from regauge.arrays import Floats


class RunningEta(Part):
    """Centred, and in the working gauge. Its matrix S is in `Covariance`."""

    log_y: float  # E[log Y]
    c: float  # E[Y] - 1
    m: Floats = array("slot")  # E[X/Y]
    g: Floats = array("slot")  # E[X] - m


class Update(NamedTuple):
    """What learning a row has done."""

    inverse_y: float  # the row's E[1/Y | x], as it was learned
    rescale: float  # to stay in the working gauge, Y was then mapped to rescale * Y
    log_rescale: float
    worn: bool  # whether P must be rebuilt


@kernel
def clip_spread(c: float, log_y: float, least: float, most: float) -> tuple[float, float]:
    """Hold c within bounds. E[log Y] moves along, so that a law with both still exists."""
    if least <= c <= most:
        return c, log_y
    bound = most if c > most else least
    return bound, float(np.log1p(bound) * (log_y / np.log1p(c) if c > 1e-9 else 0.5))


@kernel
def _further(old: float, new: float, haste: float) -> float:
    """Go on from `new` the way it has come, in logs."""
    step = (haste - 1.0) * (new - old) / old
    return float(new * np.exp(min(max(step, -LARGEST_SHAPE_STEP), LARGEST_SHAPE_STEP)))


@kernel
def _hasten(eta: RunningEta, c: float, log_y: float, haste: float, signal: float) -> None:
    """Lengthen the step of the shape from this c and E[log Y]. Y keeps more spread than g explains.

    The shape is two positive gaps of Jensen's inequality, so a law exists wherever they go.
    """
    below = _further(log_y, eta.log_y, haste)
    above = _further(np.log1p(c) - log_y, np.log1p(eta.c) - eta.log_y, haste)
    least = max(min(eta.c, 2.0 * signal), LEAST_SPREAD)
    eta.c, eta.log_y = clip_spread(np.expm1(below + above), below, least, np.inf)


@kernel
def update_eta(
    eta: RunningEta, cov: Covariance, row: Row, w: float, offset: float, haste: float
) -> Update:
    """eta <- (1 - w) eta + w E[t | x] for an observed row; then E[1/Y] = 1 anew.

    With f = w E[1/Y | x] / E[1/Y]', the row's share of the 1/Y-weighted sums,

        m' = m + f v        g' = (1 - w) g + (w - f) v        A' = (1 - f) (A + f vv').

    If a policy has left eta behind, the posterior arrives with a Y that is exp(offset) times eta's.
    The step of the shape, c and E[log Y], is `haste` times as long.
    """
    post, mismatch = row.posterior, np.exp(offset) if offset != 0.0 else 1.0
    if row.n_gaps > 0:
        learn_gaps(cov, eta.g, row, w / (1.0 - w), w / (1.0 - w) / mismatch)
    y, inverse_y = post.mean * mismatch, post.inverse / mismatch
    rescale, c, log_y = 1.0 - w + w * inverse_y, eta.c, eta.log_y
    log_rescale = np.log(rescale)
    eta.c, eta.log_y = clip_spread(
        ((1.0 - w) * (1.0 + eta.c) + w * y) * rescale - 1.0,
        (1.0 - w) * eta.log_y + w * (post.log + offset) + log_rescale,
        LEAST_SPREAD,
        np.inf,
    )
    f, m, g, v = w * inverse_y / rescale, eta.m, eta.g, row.v
    for i in range(cov.d):
        m[i] += f * v[i]
        g[i] = (1.0 - w) * g[i] + (w - f) * v[i]
    worn = add_row(cov, g, row, w, w - f, f, (1.0 - w) / rescale)
    if haste > 1.0:
        _hasten(eta, c, log_y, haste, cov.signal)
    return Update(inverse_y, rescale, log_rescale, worn)
