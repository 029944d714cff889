"""Tests of a series of VaR and ES forecasts. All hold with no breach, one, or nothing else."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtr, chdtrc, gammaincc, gammaln, xlogy

from regauge.checks import check_number
from regauge.errors import InputError
from regauge.history_checks import as_history

BASEL_ROWS, _GREEN_BELOW, _YELLOW_BELOW = 250, 0.95, 0.9999


def _log_likelihood(hits: float, n: float, rate: float | None = None) -> float:
    """Of a Bernoulli rate; by default the best one."""
    rate = hits / max(n, 1) if rate is None else rate
    return float(xlogy(hits, rate) + xlogy(n - hits, 1 - rate))


def _clustering(breached: Any) -> float:
    """Christoffersen's likelihood ratio: does a breach change the chance of one on the next row?"""
    after = breached[1:][breached[:-1]], breached[1:][~breached[:-1]]
    apart = sum(_log_likelihood(rows.sum(), len(rows)) for rows in after)
    return max(2 * (apart - _log_likelihood(breached[1:].sum(), len(breached) - 1)), 0.0)


def _traffic_light(breached: Any, level: float) -> str:
    recent = breached[-BASEL_ROWS:]
    chance = bdtr(recent.sum(), len(recent), level) if recent.any() else 0.0
    return "green" if chance < _GREEN_BELOW else "yellow" if chance < _YELLOW_BELOW else "red"


def _shortfall_p(total: float, n: int, level: float, var_share: float) -> float:
    """The chance that breaches' losses, each over its ES, sum to `total` or more.

    Under the forecast their number is binomial; the excess over VaR is taken as exponential.
    """
    if total <= 0:
        return 1.0
    k = np.arange(1, n + 1)
    ways = gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)
    chances = np.exp(ways + k * np.log(level) + (n - k) * np.log1p(-level))
    excess = np.maximum(total - k * var_share, 0) / max(1 - var_share, 1e-12)
    return min(float((chances * gammaincc(k, excess)).sum()), 1.0)


def _matched(returns: Any, *forecasts: Any) -> list[Any]:
    """Forecasts that have labels, on the rows of returns that have them too."""
    matched = [returns]
    for each in forecasts:
        labelled = isinstance(returns, pd.Series) and isinstance(each, pd.Series)
        if labelled and not each.index.equals(returns.index):
            if not each.index.is_unique:
                raise InputError("The forecasts repeat a date. Give them the returns' index.")
            each = each.reindex(returns.index)
        matched.append(each)
    return matched


def var_tests(returns: Any, var: Any, es: Any, level: float = 0.01) -> pd.Series[Any]:
    """Coverage, independence, the Basel zone, the pinball loss and an ES test. Losses are positive.

    `es_ratio` is the losses on breaches, each over its ES, over their expected sum: 1 if the
    forecasts are right (Acerbi and Szekely's Z2 is 1 minus it). Series are matched by their
    index, and rows with NaN are left out.

    >>> tests = var_tests([0.0] * 99 + [-0.03], [0.02] * 100, [0.03] * 100)
    >>> tests["breaches"], tests["coverage_p"], tests["es_ratio"], tests["basel"]
    (1, 1.0, 1.0, 'green')
    """
    check_number("level", level, 1e-6, 0.5)
    series = [as_history(each).values for each in _matched(returns, var, es)]
    if len({each.shape for each in series}) > 1 or series[0].shape[1] != 1:
        raise InputError("returns, var and es must be three series of the same length.")
    known = ~np.isnan(series).any(axis=0)
    if not known.any():
        raise InputError("No row has both a return and a forecast. Give a longer history.")
    returns, var, es = (each[known] for each in series)
    breached, n = returns < -var, len(returns)
    hits = int(breached.sum())
    coverage = max(2 * (_log_likelihood(hits, n) - _log_likelihood(hits, n, level)), 0.0)
    clustering, total = _clustering(breached), float((-returns[breached] / es[breached]).sum())
    return pd.Series(
        {
            "rows": n,
            "breaches": hits,
            "rate": hits / n,
            "coverage_p": float(chdtrc(1, coverage)),
            "independence_p": float(chdtrc(1, clustering)),
            "joint_p": float(chdtrc(2, coverage + clustering)),
            "basel": _traffic_light(breached, level),
            "pinball": float(((level - breached) * (returns + var)).mean()),
            "es_ratio": total / (n * level),
            "es_p": _shortfall_p(total, n, level, float(np.clip(np.median(var / es), 0, 1))),
        },
        dtype=object,
    )
