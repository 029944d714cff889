"""Dates that are written as numbers: YYYYMMDD, Unix time and spreadsheet day numbers."""

import numpy as np
from numpy.typing import NDArray

from regauge.io.context import ReadContext

Times = NDArray[np.datetime64]
NAT = np.datetime64("NaT", "us")
DAY = 86_400_000_000
UNIX_TIMES = {
    f"Unix time in {unit}": 1e3**n
    for n, unit in zip((3, 2, 1, 0), ("ns", "µs", "ms", "s"), strict=True)
}
"""The ticks in a second under each convention."""


def numeric_dates(
    values: NDArray[np.float64], named: bool, context: ReadContext
) -> tuple[Times, str] | None:
    """Numbers as dates, with NaT for impossible ones, and the name of their convention.

    Unless the header has `named` the column as dates, only numbers that could hardly be prices
    are taken.
    """
    given = context.options.get("date_format")
    low, high, middle = values.min(), values.max(), values[len(values) // 2]
    whole = bool((values == np.floor(values)).all())
    steps = np.diff(values)
    ordered = bool((steps > 0).all() or (steps < 0).all())
    if not given and whole and max(-low, high) < 1e15:
        for scale, convention in ((1, "YYYYMMDD"), (100, "YYYYMM"), (10_000, "years")):
            if 1700_00_00 <= middle * scale <= 2200_00_00:
                filler = {1: 0, 100: 1, 10_000: 101}[scale]
                times = from_digits(values.astype(np.int64) * scale + filler)
                valid = 1 - np.isnat(times).mean()
                yearly = named and bool((np.abs(steps) <= 1).all())
                if yearly if scale == 10_000 else valid > 0.8 and (named or ordered or scale == 1):
                    return times, convention
    if given == "epoch" or (not given and (named or (whole and ordered))):
        for convention, per_second in UNIX_TIMES.items():
            likely = (3e8 if named else 9e8) < high / per_second < 5e9
            if likely or (given and per_second == 1):
                return _from_seconds(values / per_second, 6), convention
    counts = bool((np.abs(steps) == 1).all())
    spaced = whole and ordered and not counts and len(values) > 20 and np.abs(steps).max() <= 5
    if given == "excel" or (not given and low > 9_000 and high < 80_000 and (named or spaced)):
        return _from_seconds((values - 25_569) * 86_400, 3), "spreadsheet day numbers"
    return None


def from_digits(digits: NDArray[np.int64]) -> Times:
    """Dates from YYYYMMDD, with NaT for impossible ones."""
    year, rest = np.divmod(digits, 10_000)
    month, day = np.divmod(rest, 100)
    valid = (year >= 1000) & (year <= 9999) & (month >= 1) & (month <= 12) & (day >= 1)
    if not valid.any():
        return np.full(len(digits), NAT)
    months = (year - 1970) * 12 + month - 1
    # NumPy's calendar is slow, so ask it once for each month, not for each row.
    low, high = months[valid].min(), months[valid].max()
    firsts = np.arange(low, high + 2).astype("M8[M]").astype("M8[D]").view(np.int64)
    months = np.where(valid, months - low, 0)
    days = firsts[months] + day - 1
    return np.where(valid & (days < firsts[months + 1]), (days * DAY).view("M8[us]"), NAT)


def _from_seconds(seconds: NDArray[np.float64], decimals: int) -> Times:
    valid = np.abs(seconds) < 2e10
    ticks = np.rint(np.where(valid, seconds, 0) * 10**decimals).astype(np.int64)
    return np.where(valid, (ticks * 10 ** (6 - decimals)).astype("M8[us]"), NAT)
