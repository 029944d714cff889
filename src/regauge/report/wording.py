"""Amounts, moves and spans of time as a desk writes them."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from regauge.analysis.prose import number
from regauge.io.units import may_be_decimals
from regauge.return_types import gains_of
from regauge.rows import show_time

_SAMPLE = 250
"""So many rows and assets are enough to tell percent from decimals."""
_PERIODS = {"day": (1, 1), "week": (7, 7), "month": (28, 31), "quarter": (89, 92)}


@dataclass(frozen=True)
class Amounts:
    """Writes the amounts of one report, all to the same place, so that columns line up and add."""

    places: int
    """Decimals; negative ones round to tens or hundreds."""
    are_weights: bool

    @classmethod
    def to_digits(cls, digits: int, largest: float, are_weights: bool) -> Amounts:
        """With so many digits in `largest`."""
        size = abs(largest) * (100 if are_weights else 1)
        return cls(digits - 1 - math.floor(math.log10(size or 1)), are_weights)

    def __call__(self, amount: float, sign: str = "") -> str:
        """
        >>> Amounts.to_digits(3, 48_213, False)(-1_234), Amounts.to_digits(3, 0.02, True)(0.01234)
        ('-1,200', '1.23%')
        """
        value = round(amount * (100 if self.are_weights else 1), self.places)
        text = f"{value:{sign if value else ''}z,.{max(self.places, 0)}f}"
        return text + "%" * self.are_weights


@dataclass(frozen=True)
class Moves:
    """Writes returns in percent, or else in the data's own unit."""

    to_percent: float | None
    are_logs: bool = False

    @classmethod
    def of(cls, returns: pd.DataFrame, return_type: str) -> Moves:
        if return_type == "simple":  # which is also what an unknown unit is taken for
            return cls(100 if may_be_decimals(returns.iloc[-_SAMPLE:, :_SAMPLE]) else None)
        return cls({"log": 100, "percent": 1}.get(return_type), return_type == "log")

    def __call__(self, move: float, sign: str = "", digits: int = 2) -> str:
        """
        >>> Moves(100)(-0.1555, "+"), Moves(None)(0.5, "+")
        ('-16%', '+0.50')
        """
        unit = "%" if self.to_percent and math.isfinite(move) else ""
        return number(move * (self.to_percent or 1), digits, sign) + unit

    def column(self, moves: Any, sign: str = "") -> list[str]:
        """All to one decimal place, which gives the typical move two digits.

        >>> Moves(100).column([-0.0015, 0.0003, 0.000071], "+")
        ['-0.150%', '+0.030%', '+0.007%']
        """
        shown = np.asarray(moves, float) * (self.to_percent or 1)
        typical = float(np.median(np.abs(shown)))
        if not 1e-5 < typical < math.inf:
            return [self(move, sign) for move in moves]
        places, unit = max(1 - math.floor(math.log10(typical)), 0), "%" * bool(self.to_percent)
        return [f"{each:{sign}z,.{places}f}{unit}" for each in shown]

    def of_price(self, move: float) -> str:
        """One asset's move as its price showed it, from which a large log return is far."""
        return self(gains_of(move, "log") if self.are_logs else move, "+")


def usual_gap(times: pd.Index[Any]) -> pd.Timedelta | None:
    if isinstance(times, pd.DatetimeIndex) and len(times) > 1:
        gap: pd.Timedelta = pd.Timedelta(np.median(np.diff(times.to_numpy())))
        return gap
    return None


def period_of(times: pd.Index[Any]) -> str:
    """What to call a row."""
    days = gap.days if (gap := usual_gap(times)) else 0
    return next((name for name, (low, high) in _PERIODS.items() if low <= days <= high), "row")


def when(time: Any) -> str:
    return f"row {time}" if isinstance(time, int | np.integer) else show_time(time)


def span_of(times: pd.Index[Any]) -> str:
    return f"{when(times[0])} to {when(times[-1])}"
