"""One portfolio's VaR and ES at one level, tested as a whole and in parts, and graded."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from regauge.analysis.breach_tests import zone
from regauge.analysis.coverage import FEWEST_EXPECTED, Record
from regauge.analysis.significance import SIGNIFICANT

FAIL, DOUBTFUL, TOO_SHORT, PASS = "fail", "doubtful", "too short", "pass"
TESTS = "coverage_p", "independence_p", "severity_p", "kind_p"
FAILING = SIGNIFICANT / len(TESTS)
"""Bonferroni's bound, so that a right forecast fails at most 5% of backtests."""
SEVERE = 1.5
"""Losses of so many times their ES raise doubt, even if they are too few to prove anything."""
MOST_UNPRICED = 0.02
"""With more of a book in stand-ins, their part of the VaR can hide faults in the rest."""


@dataclass(frozen=True, eq=False)
class Validation:
    """Everything is on the scored rows in which the portfolio has a return and a forecast."""

    portfolio: str
    rows: Any
    """Their positions among the scored rows."""
    times: pd.Index[Any]
    is_dated: bool
    record: Record
    fhs: Record
    """NaN where its history is too short."""
    years: Any
    kinds: Mapping[str, Any]
    """By kind of day that has some rows but not all, which rows are of it."""
    causes: pd.DataFrame
    """A row for each breach."""
    unpriced: Mapping[Hashable, float] = field(default_factory=dict)
    """By asset, the mean share of the book that has a VaR but no returns, and so never loses."""

    @property
    def level(self) -> float:
        return self.record.level

    @cached_property
    def tests(self) -> dict[str, Any]:
        """`var_tests`, the test of the kinds of day, and the comparison with FHS."""
        both = ~np.isnan(self.fhs.var)
        fhs = self.fhs[both]
        ratio, p = self.record[both].against(fhs)
        kinds = [each["coverage_p"] for each in self.by_kind.values()]
        return self.record.tests() | {
            "level": self.level,
            "kind_p": min(len(kinds) * min(kinds), 1.0) if kinds else math.nan,
            "fhs_rows": len(fhs),
            "fhs_rate": float(fhs.breached.mean()) if fhs else math.nan,
            "fhs_severity": fhs.severity(),
            "pinball_ratio": ratio,
            "pinball_p": p,
            "unpriced": math.fsum(self.unpriced.values()),
        }

    @cached_property
    def grade(self) -> str:
        is_short = len(self.record) * self.level < FEWEST_EXPECTED
        if is_short and self.record.breached.sum() < 2:
            return TOO_SHORT
        least = np.nanmin([self.tests[name] for name in TESTS])
        if least <= FAILING or self.tests["basel"] == "red":
            return FAIL
        if least <= SIGNIFICANT or self.tests["severity"] >= SEVERE:
            return DOUBTFUL
        if is_short:
            return TOO_SHORT
        return DOUBTFUL if self.tests["unpriced"] > MOST_UNPRICED else PASS

    def _part(self, rows: Any) -> dict[str, Any]:
        part, both = self.record[rows], rows & ~np.isnan(self.fhs.var)
        counts = part.frequency()
        return counts | {
            "basel": zone(counts["breaches"], len(part), self.level),
            "severity": part.severity(),
            "fhs_rate": float(self.fhs[both].breached.mean()) if both.any() else math.nan,
            "pinball_ratio": self.record[both].against(self.fhs[both])[0],
        }

    @cached_property
    def by_year(self) -> dict[int, dict[str, Any]]:
        return {year: self._part(self.years == year) for year in np.unique(self.years).tolist()}

    @cached_property
    def by_kind(self) -> dict[str, dict[str, Any]]:
        return {kind: self._part(rows) for kind, rows in self.kinds.items()}

    @cached_property
    def breaches(self) -> pd.DataFrame:
        at = np.flatnonzero(self.record.breached)
        breaches = self.record[at]
        sizes = pd.DataFrame(
            {"loss": -breaches.returns, "var": breaches.var, "es": breaches.es}, self.times[at]
        )
        days = [", ".join(kind for kind, rows in self.kinds.items() if rows[t]) for t in at]
        return sizes.assign(
            loss_over_es=sizes["loss"] / sizes["es"],
            cause=self.causes["cause"].array,
            day=pd.array(days, dtype="str"),
            fhs_var=self.fhs.var[at],
            alarm=self.causes["alarm"].array,
            detail=self.causes["detail"].array,
        )
