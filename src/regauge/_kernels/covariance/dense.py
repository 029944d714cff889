"""S, Sigma and Sigma's inverse as NumPy arrays. Nothing here is compiled, or moves a bit."""

import math

import numpy as np
from scipy.linalg.blas import dsymv, dsyrk
from scipy.linalg.lapack import dposv

from regauge._kernels.covariance.sigma import unexplained
from regauge._kernels.covariance.store import Covariance
from regauge._kernels.native.jit import interpreted
from regauge.arrays import Floats, Integers


def _rest(cov: Covariance) -> float:
    return interpreted(unexplained)(cov.spread, cov.signal)


def scatter_of(cov: Covariance, slots: Integers) -> Floats:
    """S, for the assets in these slots."""
    d, waiting = cov.d, cov.backlog[: cov.n_backlog, slots]
    if len(slots) == d and (slots == np.arange(d)).all():
        lower = cov.scatter[:d, :d]
    else:
        lower = cov.scatter[np.maximum.outer(slots, slots), np.minimum.outer(slots, slots)]
    if len(waiting):
        lower = dsyrk(1.0, waiting.T, beta=1.0, c=lower.T).T
    scatter = np.where(np.tri(len(slots), dtype=bool), lower, lower.T)
    scatter *= cov.decay
    return scatter


def sigma_of(cov: Covariance, g: Floats, slots: Integers) -> Floats:
    """Sigma, for the assets in these slots."""
    # Where rounding has eaten the unexplained spread, gamma is cut back as the kernels cut it.
    share = (cov.spread - _rest(cov)) / cov.signal if cov.signal > cov.spread / 2 else 1.0
    sigma, root = scatter_of(cov, slots), g[slots] * math.sqrt(share / cov.spread)
    sigma.flat[:: len(slots) + 1] += cov.decay * cov.ridge[slots]
    factors = cov.factors[: cov.n_factors, slots] * math.sqrt(cov.decay)
    sigma += factors.T @ factors
    sigma -= root[:, None] * root
    sigma *= cov.inflation
    return sigma


def expect_gaps(cov: Covariance, rows: Floats) -> None:
    """Take what `note_unseen` would find in the long run on rows like these."""
    gaps = np.isnan(rows)
    cov.unseen[: cov.d] = np.maximum(gaps.mean(axis=1) @ gaps / len(gaps), gaps.mean(axis=0) ** 2)


def precisions_and_ridge(cov: Covariance) -> tuple[Floats, Floats]:
    """The diagonals of P and of the ridge."""
    return cov.p_diagonal[: cov.d] / cov.decay, cov.ridge[: cov.d] * cov.decay


def ridge_in_sigma(cov: Covariance, slots: Integers) -> Floats:
    """For these slots. In A it is larger, but there the factors make up for it."""
    return cov.inflation * precisions_and_ridge(cov)[1][slots]


def solve_marginal(
    cov: Covariance, g: Floats, slots: Integers, residual: Floats
) -> tuple[Floats, Floats]:
    """W residual and diag(W), for W the inverse of `sigma_of` these slots.

    It goes through the smaller of two blocks: these slots' in Sigma, or the others' in its inverse.
    """
    if 2 * len(slots) < cov.d:
        inverse = dposv(sigma_of(cov, g, slots), np.eye(len(slots)))[1]
        return inverse @ residual, inverse.diagonal()
    # Sigma's inverse is (scale * stored + up up' - down down') / inflation.
    stored, scale = cov.precision, 1 / cov.decay
    up, down = cov.h / math.sqrt(_rest(cov)), cov.pending * math.sqrt(scale)
    whole, is_gap = np.zeros(len(stored)), np.arange(len(stored)) < cov.d
    whole[slots], is_gap[slots] = residual, False
    pull = dsymv(scale, stored.T, whole) + (up @ whole) * up - (down @ whole) * down
    diagonal = scale * cov.p_diagonal + up * up
    if len(gaps := np.flatnonzero(is_gap)):
        below = gaps[:, None] >= np.arange(len(stored))
        lines = scale * np.where(below, stored[gaps], stored[:, gaps].T)
        lines += np.outer(up[gaps], up) - np.outer(down[gaps], down)
        slopes = dposv(lines[:, gaps], lines)[1]
        pull -= pull[gaps] @ slopes
        diagonal -= (lines * slopes).sum(axis=0)
    return pull[slots] / cov.inflation, diagonal[slots] / cov.inflation
