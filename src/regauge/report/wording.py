"""Amounts, chances and spans of time as a desk writes them."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

_MOST_LEVERAGE = 5
"""A book whose sizes add up to no more is shown as weights."""
_PERIODS = {"day": (1, 1), "week": (7, 7), "month": (28, 31), "quarter": (89, 92)}


@dataclass(frozen=True)
class Amounts:
    """Writes the amounts of one report, all to the same place, so that columns line up and add."""

    places: int
    """Decimals; negative ones round to tens or hundreds."""
    are_weights: bool

    @classmethod
    def to_digits(cls, digits: int, largest: float, gross: float) -> Amounts:
        """With so many digits in `largest`, for a book of this size."""
        are_weights = gross <= _MOST_LEVERAGE
        size = abs(largest) * (100 if are_weights else 1)
        return cls(digits - 1 - math.floor(math.log10(size or 1)), are_weights)

    def __call__(self, amount: float, sign: str = "") -> str:
        """
        >>> Amounts.to_digits(3, 48_213.7, 1e7)(-1_234.5), Amounts.to_digits(3, 0.02, 1)(0.01234)
        ('-1,200', '1.23%')
        """
        number = round(amount * (100 if self.are_weights else 1), self.places)
        text = f"{number:{sign if number else ''}z,.{max(self.places, 0)}f}"
        return text + "%" * self.are_weights


def usual_gap(times: pd.Index[Any]) -> pd.Timedelta | None:
    if isinstance(times, pd.DatetimeIndex) and len(times) > 1:
        gap: pd.Timedelta = pd.Timedelta(np.median(np.diff(times.to_numpy())))
        return gap
    return None


def period_of(times: pd.Index[Any]) -> str:
    """What to call a row."""
    days = gap.days if (gap := usual_gap(times)) else 0
    return next((name for name, (low, high) in _PERIODS.items() if low <= days <= high), "row")


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"
