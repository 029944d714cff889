"""New assets as a combination of known ones, plus a residual of their own."""

import numpy as np
from scipy.linalg import eigh

from regauge.arrays import Floats

_LEAST_RESIDUAL = 1e-6  # of a correlation matrix's eigenvalue
_CLOSE_FIT = 0.15  # the share of an asset's variance that is left
_LEFT_BY_A_TWIN = 0.5  # the best of many weak likenesses is so by chance
_LEAST_RIDGE, _PASSES = 1e-4, 4


def betas_of(
    known: Floats, cross: Floats, variances: Floats, ridge: Floats, n_rows: float
) -> Floats:
    """By new asset. The ridge guards against noise, so a close fit, as of an index, gets less.

    It shrinks toward no betas, or else toward the one asset that is most like the new one, as a
    second share class is. Fits are judged by generalised cross-validation, since few rows fit many
    assets closely.
    """
    unit = np.sqrt(known.diagonal() + ridge)
    scaled = known / np.outer(unit, unit)
    # In this basis both the scatter and the ridge are diagonal, and they add up to I.
    shares, basis = eigh(scaled, scaled + np.diag(ridge / unit**2))

    def fit(cross: Floats, variances: Floats) -> tuple[Floats, Floats]:
        projected, strength = basis.T @ (cross / unit[:, None]), np.ones(len(variances))
        for _ in range(_PASSES):
            ridged = shares[:, None] + np.outer(1 - shares, strength)
            betas, unused = projected / ridged, np.maximum(1 - shares @ (1 / ridged) / n_rows, 1e-3)
            left = variances - (betas * (2 * projected - shares[:, None] * betas)).sum(axis=0)
            error = left / unused**2
            strength = np.clip((error / variances / _CLOSE_FIT) ** 4, _LEAST_RIDGE, 1)
        return (basis @ betas).T / unit, error

    betas, error = fit(cross, variances)
    if not len(known):
        return betas
    slopes, new = cross / known.diagonal()[:, None], np.arange(len(variances))
    twins = (slopes * cross).argmax(axis=0)
    slopes, left = slopes[twins, new], variances - (slopes * cross)[twins, new]
    rest, rest_error = fit(
        cross - slopes * known[:, twins], np.maximum(left, _LEAST_RESIDUAL * variances)
    )
    rest[left < rest_error] = 0.0
    # The twin's beta is fitted last: the spread would take any error in it at first order.
    rest[new, twins] += (cross - known @ rest.T)[twins, new] / known[twins, twins]
    has_twin = (left < _LEFT_BY_A_TWIN * variances) & (np.minimum(left, rest_error) < error)
    return np.where(has_twin[:, None], rest, betas)


def definite(matrix: Floats, variances: Floats) -> Floats:
    units = np.sqrt(np.outer(variances, variances))
    values, vectors = np.linalg.eigh(matrix / units)
    return np.asarray((vectors * np.maximum(values, _LEAST_RESIDUAL)) @ vectors.T * units)
