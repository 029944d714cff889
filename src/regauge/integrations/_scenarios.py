"""What an optimiser needs of a law: finite moments, and scenarios with little noise."""

import warnings

import numpy as np

from regauge.arrays import Floats
from regauge.errors import RegaugeWarning
from regauge.forecast.law import Forecast
from regauge.model.mixing import GIG
from regauge.model.mixture import Mixture

_DRAWS_A_QUANTILE = 16
_QUANTILES_FOR_MOMENTS = 1000
_MILD_CV2 = 2.0


def _quantiles(law: GIG, n: int, rng: np.random.Generator) -> Floats:
    """About the medians of n equally likely slices of the law. Sorting draws serves any family."""
    draws = np.sort(law.rvs(n * _DRAWS_A_QUANTILE, rng))
    return draws[_DRAWS_A_QUANTILE // 2 :: _DRAWS_A_QUANTILE]


def scenarios(model: Mixture | Forecast, n: int, seed: int | None) -> Floats:
    """n rows; a mixture's are stratified in Y. With one seed, close laws give close rows."""
    if isinstance(model, Forecast):
        return np.asarray(model.rvs(n, seed))
    # Y has a stream of its own, because the count of numbers that it uses up depends on the law.
    for_y, for_rows = np.random.default_rng(seed).spawn(2)
    # Drawdown measures read the rows as a path, so they must not run from calm to wild.
    y = for_rows.permutation(_quantiles(model.mixing, n, for_y))
    return model.rows_given(y, for_rows)


def finite_moments(model: Mixture | Forecast) -> tuple[Floats, Floats]:
    """The mean and the covariance; without Y's farthest tail, if that holds most of Var(Y).

    As a fit drifts towards an infinite Var(Y), the exact covariance passes through values that are
    finite but of no more use, so those are cut as well.
    """
    if isinstance(model, Mixture) and (law := model.mixing).cv2 > _MILD_CV2:
        y = _quantiles(law, _QUANTILES_FOR_MOMENTS, np.random.default_rng(0))
        if law.var > 2 * y.var():
            warnings.warn(
                "The fitted tails are too heavy for a covariance, so it and the mean leave out the "
                f"wildest row in {2 * _QUANTILES_FOR_MOMENTS:,}. Prefer CVaR as the risk measure, "
                'or use family="nig", which has all moments.',
                RegaugeWarning,
                stacklevel=2,
            )
            mu, gamma, sigma = model.arrays
            return mu + y.mean() * gamma, y.mean() * sigma + y.var() * np.outer(gamma, gamma)
    return np.array(model.mean()), np.array(model.cov())
