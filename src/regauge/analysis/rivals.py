"""Log densities of the usual EWMA forecasts, which have mean zero."""

import math
from typing import Any

import numpy as np
from scipy.special import gammaln

from regauge._kernels.baselines import ewma_forms
from regauge.arrays import Floats

_DEGREES_OF_FREEDOM = (3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 30, 50)


def _forms(
    rows: Floats, scored: Any, fast: float, slow: float, shrink: float, clip: float
) -> Floats:
    d, out = rows.shape[1], np.full((len(rows), 3), np.nan)
    fast, slow = (1 - 2 ** (-1 / half_life) for half_life in (fast, slow))
    rows, scored = np.require(rows, float, ["C", "W"]), np.ascontiguousarray(scored, np.int8)
    ewma_forms(
        rows, scored, fast, slow, float(shrink), clip, np.zeros((4, d)), np.zeros((3, d, d)), out
    )
    return out.T


def usual_shrinkage(d: int) -> float:
    """Toward I, so that the correlations of many assets can be inverted."""
    return min(0.3, d / 500)


def gaussian_ewma(rows: Floats, scored: Any, half_life: float, shrink: float) -> Floats:
    """One EWMA covariance with Gaussian tails. NaN on the rows in which no cell is `scored`."""
    n, log_det, q = _forms(rows, scored, half_life, half_life, shrink, math.inf)
    return np.asarray(-0.5 * (n * math.log(2 * math.pi) + log_det + q))


def two_speed_t(rows: Floats, scored: Any, fast: float, slow: float, shrink: float) -> Floats:
    """Fast variances, slow correlations and Student-t tails, the best of those in hindsight."""
    n, log_det, q = _forms(rows, scored, fast, slow, shrink, 4.2)
    nu = np.array(_DEGREES_OF_FREEDOM)[:, None]
    densities = gammaln((nu + n) / 2) - gammaln(nu / 2) - n / 2 * np.log((nu - 2) * np.pi)
    densities -= log_det / 2 + (nu + n) / 2 * np.log1p(q / (nu - 2))
    return np.asarray(densities[np.nansum(densities, axis=1).argmax()])
