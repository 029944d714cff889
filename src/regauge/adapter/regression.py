"""New assets as a combination of known ones, plus a residual of their own."""

import numpy as np
from scipy.linalg import eigh

from regauge.arrays import Floats

_LEAST_RESIDUAL = 1e-6  # of a correlation matrix's eigenvalue
_CLOSE_FIT = 0.15  # the share of an asset's variance that is left
_LEAST_RIDGE, _PASSES = 1e-4, 4


def betas_of(
    known: Floats, cross: Floats, variances: Floats, ridge: Floats, n_rows: float
) -> Floats:
    """By new asset. The ridge guards against noise, so a close fit, as of a twin, gets less.

    The fit is judged by generalised cross-validation, since few rows fit many assets closely.
    """
    unit = np.sqrt(known.diagonal() + ridge)
    scaled = known / np.outer(unit, unit)
    # In this basis both the scatter and the ridge are diagonal, and they add up to I.
    shares, basis = eigh(scaled, scaled + np.diag(ridge / unit**2))
    projected, strength = basis.T @ (cross / unit[:, None]), np.ones(len(variances))
    for _ in range(_PASSES):
        ridged = shares[:, None] + np.outer(1 - shares, strength)
        betas, unused = projected / ridged, np.maximum(1 - shares @ (1 / ridged) / n_rows, 1e-3)
        left = 1 - (betas * (2 * projected - shares[:, None] * betas)).sum(axis=0) / variances
        strength = np.clip((left / unused**2 / _CLOSE_FIT) ** 4, _LEAST_RIDGE, 1)
    return np.asarray((basis @ betas).T / unit)


def definite(matrix: Floats, variances: Floats) -> Floats:
    units = np.sqrt(np.outer(variances, variances))
    values, vectors = np.linalg.eigh(matrix / units)
    return np.asarray((vectors * np.maximum(values, _LEAST_RESIDUAL)) @ vectors.T * units)
