"""What an optimiser needs of a mixture: finite moments, and scenarios with little noise."""

import math
import warnings

import numpy as np

from regauge._kernels.jit import Floats
from regauge.errors import RegaugeWarning
from regauge.model.mixing import GIG
from regauge.model.mixture import Mixture

_DRAWS_A_QUANTILE = 16
_QUANTILES_FOR_MOMENTS = 1000


def _quantiles(law: GIG, n: int, rng: np.random.Generator) -> Floats:
    """About the medians of n equally likely slices of the law. Sorting draws serves any family."""
    draws = np.sort(law.rvs(n * _DRAWS_A_QUANTILE, rng))
    return draws[_DRAWS_A_QUANTILE // 2 :: _DRAWS_A_QUANTILE]


def scenarios(model: Mixture, n: int, seed: int | None) -> Floats:
    """n rows, stratified in Y. With one seed, models that are close give rows that are close."""
    # Y has a stream of its own, because the count of numbers that it uses up depends on the law.
    for_y, for_rows = np.random.default_rng(seed).spawn(2)
    # Drawdown measures read the rows as a path, so they must not run from calm to wild.
    y = for_rows.permutation(_quantiles(model.mixing, n, for_y))
    return model.rows_given(y, for_rows)


def finite_moments(model: Mixture) -> tuple[Floats, Floats]:
    """The mean and the covariance; if Y has no variance, those with its farthest tail cut off."""
    if math.isfinite(model.mixing.var):
        return np.array(model.mean()), np.array(model.cov())
    warnings.warn(
        "The fitted tails are too heavy for a covariance to exist, so the mean and the covariance "
        f"leave out the wildest row in {2 * _QUANTILES_FOR_MOMENTS:,}. Prefer CVaR as the risk "
        'measure, or use family="nig", which has all moments.',
        RegaugeWarning,
        stacklevel=2,
    )
    y = _quantiles(model.mixing, _QUANTILES_FOR_MOMENTS, np.random.default_rng(0))
    mu, gamma, sigma = model.arrays
    return mu + y.mean() * gamma, y.mean() * sigma + y.var() * np.outer(gamma, gamma)
