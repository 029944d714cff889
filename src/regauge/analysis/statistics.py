"""Small estimators that the analyses share."""

import math
from typing import Any

import numpy as np


def mean_and_error(values: Any) -> tuple[float, float]:
    """The mean of a series and its Newey-West standard error, with about sqrt(n) lags.

    That is more lags than the usual rule gives, because differences between trackers stay
    correlated for about a half-life. NaN is left out.

    >>> mean_and_error([1.0, 1.0, float("nan"), 1.0])
    (1.0, 0.0)
    """
    series = np.asarray(values, float)
    series = series[~np.isnan(series)]
    if len(series) < 2 or not np.isfinite(series).all():
        return float(series.mean()) if len(series) else math.nan, math.nan
    # Bartlett's weights are those of the squared sums over every window of this length.
    window = math.isqrt(len(series)) + 1
    sums = np.convolve(series - series.mean(), np.ones(window))
    return float(series.mean()), math.sqrt(np.square(sums).sum() / window) / len(series)
