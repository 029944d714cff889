"""Whether returns are decimals or percent. No model depends on that, but money does."""

import math
from typing import Any

import numpy as np
import pandas as pd

from regauge.errors import InputError
from regauge.io.series import AssetSeries
from regauge.notices import logger

_TRADING_DAYS, _YEAR = 252, pd.Timedelta(days=365.25)
_SD_OVER_MEDIAN_SIZE = 1.48  # of a normal
_WILDEST, _CALMEST_PERCENT, _WILDEST_PERCENT = 1.5, 4.0, 250.0
"""Volatilities a year, if the returns are taken as decimals. Few coins pass the first, and percent
lies between the other two. Bonds in percent may fall below that range, and are then in doubt."""


def rows_a_year(times: pd.Index[Any]) -> float:
    """Rows without dates are taken to be days."""
    if not isinstance(times, pd.DatetimeIndex) or len(times) < 2:
        return _TRADING_DAYS
    return (len(times) - 1) * float(_YEAR / (times[-1] - times[0]))


def _volatility_a_year(returns: pd.DataFrame) -> float:
    """That of the typical asset."""
    sizes = returns.abs().replace(0, np.nan).median().dropna()
    volatility = _SD_OVER_MEDIAN_SIZE * sizes.median() if len(sizes) else 0.0
    return volatility * math.sqrt(rows_a_year(returns.index))


def may_be_decimals(returns: pd.DataFrame) -> bool:
    return _volatility_a_year(returns) < _WILDEST


def are_log_returns(series: AssetSeries) -> bool:
    """Whether their header calls them so, and they are decimals."""
    return series.hint == "log" and may_be_decimals(pd.DataFrame(series.values.T, series.times))


def type_of_returns(returns: pd.DataFrame) -> str:
    """The `return_type` of a file of returns, by the moves of its typical asset."""
    return type_by_volatility(_volatility_a_year(returns))


def type_by_volatility(a_year: float) -> str:
    if a_year < _WILDEST:
        return "simple"
    what = f"As decimals, these returns would have a volatility of {a_year:,.0%} a year"
    if not _CALMEST_PERCENT < a_year < _WILDEST_PERCENT:
        raise InputError(
            f"{what}, so their unit is in doubt. Pass --return-type simple or log for decimals, "
            "percent, or difference for changes in which positions gain their amount a point."
        )
    logger.warning("%s, so they are taken to be in percent (--return-type).", what)
    return "percent"
