"""Small estimators that the analyses share."""

import math
from typing import Any

import numpy as np
from scipy.special import stdtr

from regauge.arrays import Floats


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
    sums, window = _window_sums(series)
    return float(series.mean()), math.sqrt(np.square(sums).sum() / window) / len(series)


def _window_sums(series: Floats) -> tuple[Floats, int]:
    """Bartlett's weights are those of the squared sums over every window of one length."""
    window = math.isqrt(len(series)) + 1
    return np.convolve(series - series.mean(), np.ones(window)), window


def zero_mean_p(series: Floats) -> float:
    """The two-sided p-value of a mean of 0, in a series that may be correlated and very skewed.

    A few large values of one sign make the t statistic too large when they happen to be missing.
    Hall's cubic corrects that, but overcorrects a symmetric series, so the smaller one counts.
    """
    mean, error = mean_and_error(series)
    if not error > 0:
        return math.nan
    n, (sums, window) = len(series), _window_sums(series)
    t, skew = mean / error, float(((sums / (n * error)) ** 3).sum()) / window
    corrected = t + skew * t**2 / 3 + skew**2 * t**3 / 27 + skew / 6
    # The error is too small by the window's share of the rows, and has 1.5 degrees for a window.
    least = min(abs(t), abs(corrected)) * math.sqrt(1 - window / n)
    return float(2 * stdtr(1.5 * n / window, -least))
