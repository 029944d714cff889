"""The ridges on S and on gamma, and the factor that keeps the scale of Sigma in place."""

import numpy as np

from regauge._kernels.jit import inlined, kernel
from regauge._kernels.matrix import dot
from regauge._kernels.state import P_DIAGONAL, RIDGE, S_DIAGONAL, State

_SMALLEST_RIDGE = 1e-8  # relative to the asset's variance; keeps a duplicated column solvable


@inlined
def _strength(state: State) -> float:
    """d / n_eff, at most 1, unless it is set."""
    s = state.scalars[0]
    return float(min(1.0, s.d * s.weights_squared) if np.isnan(s.shrinkage) else s.shrinkage)


@inlined
def skew_ridge(state: State) -> float:
    """What is added to c in gamma = g/c: a normal prior on gamma, of the order of Sigma / d.

    Without it, nearly Gaussian rows let gamma grow until Sigma is singular along it, and the noise
    in gamma pulls every row's posterior toward E[Y], which reads as a small cv2. Fast variances
    leave less spread in Y for gamma to explain, and take a firmer prior.
    """
    s = state.scalars[0]
    return float((4.0 if s.adaptive else 1.5) * _strength(state) * (1.0 - s.seeded / s.d))


@inlined
def ridge_period(d: int) -> float:
    """The weight that may pass, while the ridge decays, before an O(d^3) rebuild renews it."""
    return 0.25 if d < 32 else 0.4


@kernel
def top_up_ridge(state: State) -> None:
    """ridge_i = strength * sqrt(S_ii / P_ii).

    That is the geometric mean of an asset's variance and its variance given the others, so nearly
    collinear assets keep their small spreads.
    """
    s, vectors = state.scalars[0], state.vectors
    # It starts high by half of what a longer period will take from it.
    strength = _strength(state) * np.exp(0.5 * (ridge_period(s.d) - ridge_period(1)))
    for i in range(s.d):
        variance = vectors[S_DIAGONAL, i]
        ridge = strength * np.sqrt(variance / vectors[P_DIAGONAL, i])
        vectors[RIDGE, i] = max(ridge, _SMALLEST_RIDGE * variance) if strength > 0.0 else 0.0


@inlined
def optimism(state: State, freedom: float) -> float:
    """How much larger v'Pv is on a new row than on the rows that made S, where it is `freedom`.

    If it averages t on a new row, a learned row of weight w has t / (1 + w t), so that
    freedom = sum(w t / (1 + w t)). The sum is (1 - (1 + r t)^-k) / (r k) for equal weights (k = 1)
    and for exponential ones (k -> 0); in between, r and k are matched to sum(w^2) and sum(w^3).
    """
    s = state.scalars[0]
    skew = 1.5 * s.shares * s.shares_cubed / (s.shares_squared * s.shares_squared)
    k = min(max((2.0 - skew) / (skew - 1.0), 1e-6), 1.0)
    load = 2.0 * s.shares_squared / (s.shares**2 * (1.0 + k)) * freedom * (1.0 - s.seeded / s.d)
    load = min(max(load, 1e-12), 0.95 / k, 5.0)
    return float(np.expm1(-np.log1p(-k * load) / k) / load)


@inlined
def calibrate(state: State) -> None:
    """Set the spread, the optimism, and the inflation, under which v' Sigma^-1 v averages d.

    Without the inflation the gauge would drift, and the drift would read as variance of Y.
    """
    s, vectors = state.scalars[0], state.vectors
    freedom = s.d - dot(vectors[RIDGE], vectors[P_DIAGONAL], s.d)  # tr(PS)
    s.spread, s.optimism = s.c + skew_ridge(state), optimism(state, freedom)
    s.inflation = 1.0 if s.shrinkage == 0.0 or s.seeded == s.d else freedom / s.d * s.optimism
