"""Tests of a series of VaR and ES forecasts. All hold with no breach, one, or nothing else."""

from __future__ import annotations  # pd.Series[...] cannot be evaluated

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from regauge.analysis import breach_tests
from regauge.analysis.breach_tests import BASEL_ROWS
from regauge.analysis.statistics import zero_mean_p
from regauge.arrays import Floats
from regauge.checks import check_number
from regauge.errors import InputError
from regauge.frames import as_pandas, is_frame, times_of
from regauge.history_checks import as_history
from regauge.model.univariate import tail_levels

FEWEST_EXPECTED = 2
"""With fewer breaches due, any VaR may pass, and the lower of two wins for want of a bad day."""
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Record:
    """Returns, beside the VaR and ES that were forecast for them. An unknown ES is NaN."""

    returns: Floats
    var: Floats
    es: Floats
    level: float

    def __len__(self) -> int:
        return len(self.returns)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self.returns[rows], self.var[rows], self.es[rows], self.level)

    @property
    def breached(self) -> Any:
        return self.returns < -self.var

    @property
    def pinball(self) -> Floats:
        """The quantile loss of each row."""
        return np.asarray((self.level - self.breached) * (self.returns + self.var))

    def frequency(self) -> dict[str, Any]:
        n, hits = len(self), int(self.breached.sum())
        p = breach_tests.frequency_p(hits, n, self.level)
        return {"rows": n, "breaches": hits, "rate": hits / n, "coverage_p": p}

    def _over_es(self) -> tuple[Floats, Floats]:
        """The losses on breaches and their VaRs, as shares of the ES where that is a loss."""
        breaches = self[self.breached & (self.es > 0)]
        return -breaches.returns / breaches.es, breaches.var / breaches.es

    def severity(self) -> float:
        losses, _ = self._over_es()
        return float(losses.mean()) if len(losses) else math.nan

    def _shortfall(self) -> dict[str, float]:
        if not (known := self[self.es > 0]):
            return dict.fromkeys(["es_ratio", "es_p", "severity", "severity_p"], math.nan)
        losses, var = self._over_es()
        total, share = float(losses.sum()), float(np.clip(np.median(known.var / known.es), 0, 1))
        return {
            "es_ratio": total / (len(known) * self.level),
            "es_p": breach_tests.shortfall_p(total, len(known), self.level, share),
            "severity": self.severity(),
            "severity_p": breach_tests.severity_p(losses, var),
        }

    def tests(self) -> dict[str, Any]:
        """What `var_tests` gives."""
        tests, recent = self.frequency(), self.breached[-BASEL_ROWS:]
        independence, lately = breach_tests.clustering_p(self.breached), int(recent.sum())
        low, high = breach_tests.rate_interval(tests["breaches"], len(self))
        # Fisher's rule holds, since clustering is tested given the number of breaches.
        both = tests["coverage_p"] * independence
        return tests | {
            "independence_p": independence,
            "joint_p": float(chdtrc(4, -2 * math.log(both))) if both else 0.0,
            "basel": breach_tests.zone(lately, len(recent), self.level),
            "pinball": float(self.pinball.mean()),
            **self._shortfall(),
            "rate_low": low,
            "rate_high": high,
            "basel_breaches": lately,
        }

    def against(self, rival: Record) -> tuple[float, float]:
        """The pinball loss over a rival's on the same rows, and Diebold and Mariano's p-value."""
        ours, theirs = self.pinball, rival.pinball
        is_testable = len(self) * self.level >= FEWEST_EXPECTED
        return (
            float(ours.sum() / theirs.sum()) if theirs.any() else math.nan,
            zero_mean_p(ours - theirs) if is_testable else math.nan,
        )


def _column_of(data: Any) -> Any:
    """A frame's only column: a Series, or an array if the rows have no labels."""
    if not is_frame(data) or (frame := as_pandas(data)).shape[1] != 1:
        return data
    return frame.to_numpy() if times_of(frame, data) is None else frame.iloc[:, 0]


def _matched(returns: Any, *forecasts: Any) -> list[Any]:
    """Forecasts that have labels, on the rows of returns that have them too."""
    matched = [returns := _column_of(returns)]
    for each in map(_column_of, forecasts):
        labelled = isinstance(returns, pd.Series) and isinstance(each, pd.Series)
        if labelled and not each.index.equals(returns.index):
            if not each.index.is_unique:
                raise InputError("The forecasts repeat a date. Give them the returns' index.")
            each = each.reindex(returns.index)
        matched.append(each)
    return matched


def _check_signs(record: Record) -> None:
    """A VaR below zero forecasts a gain. That is right for cash, whose returns bear it out."""
    gains = record[record.var < 0]
    if gains.breached.sum() > len(gains) * (1 + record.level) / 2:
        raise InputError(
            f"var is negative on {len(gains):,} of {len(record):,} row(s), but VaR and ES are "
            "positive losses here: a VaR of 0.02 is breached by a return below -0.02. If yours "
            "are quantiles of the return, change their sign."
        )
    if below := int((record.es < record.var - _ROUNDING * np.abs(record.var)).sum()):
        raise InputError(
            f"es is below var on {below:,} of {len(record):,} row(s), but VaR and ES are positive "
            "losses here, and ES is the mean loss beyond the VaR. Give both at the same level, in "
            "the order returns, var, es."
        )


def var_tests(returns: Any, var: Any, es: Any = None, level: float = 0.01) -> pd.Series[Any]:
    """Test forecasts for the frequency, the clustering and the severity of their breaches.

    VaR and ES are positive losses, and `level` is the chance of a breach. `severity` is the mean
    loss on a breach over its ES: 1 if the ES is right, however many breaches there are. Series are
    matched by their index, and rows with NaN are left out.

    >>> tests = var_tests([0.0] * 99 + [-0.03], [0.02] * 100, [0.03] * 100)
    >>> tests["breaches"], tests["coverage_p"], tests["severity"], tests["basel"]
    (1, 1.0, 1.0, 'green')
    """
    tail_levels(level)
    check_number("level", level, 1e-6, 0.5)
    forecasts = [var] if es is None else [var, es]
    series = [as_history(each).values for each in _matched(returns, *forecasts)]
    if len({each.shape for each in series}) > 1 or series[0].shape[1] != 1:
        raise InputError("returns, var and es must be three series of the same length.")
    known = ~np.isnan(series).any(axis=0)
    if not known.any():
        raise InputError("No row has both a return and a forecast. Give a longer history.")
    es = np.full(known.sum(), np.nan) if es is None else series[2][known]
    record = Record(series[0][known], series[1][known], es, level)
    _check_signs(record)
    return pd.Series(record.tests(), dtype=object)
