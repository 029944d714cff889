"""Dates that are given as numbers: YYYYMMDD, Unix time and spreadsheet day numbers."""

import numpy as np
from numpy.typing import NDArray

from regauge.arrays import Floats, Integers

type Times = NDArray[np.datetime64]

# Each form of date is known by the words in which messages describe it.
SPREADSHEET = "spreadsheet day numbers"
_DIGIT_FORMS = {"YYYYMMDD": (1, 0), "YYYYMM": (100, 1), "years": (10_000, 101)}
"""The factor and the addend that complete such a number to YYYYMMDD."""
MONTH_FORMS = {"YYYY.MM": (100, 0), "years in twelfths": (12, 1)}
"""The factor and the addend that turn the fraction of such a year into its month."""
UNIX_FORMS = {
    "Unix time in ns": 1e9,
    "Unix time in µs": 1e6,
    "Unix time in ms": 1e3,
    "Unix time in s": 1.0,
}
"""The ticks in a second."""
_EARLIEST, _LATEST = 3e8, 5e9
"""Seconds, in 1979 and 2128. The units of Unix time are too far apart to overlap in this span."""
_SPREADSHEET_DAY_OF_1970 = 25_569
_NAT = np.datetime64("NaT", "us")


def find_form(values: Floats, named: bool, given: str | None = None) -> str | None:
    """The form in which these numbers are dates, if any. `given` is the user's --date-format.

    Unless the header has `named` the column as dates, only numbers that could hardly be prices
    are taken.
    """
    if given and given != "epoch":
        return SPREADSHEET if given == "excel" else None
    whole, ordered = bool((values == np.floor(values)).all()), is_ordered(values)
    if whole and not given and (form := _digit_form(values, named, ordered)):
        return form
    if named and not whole and not given and len(values) > 2:
        for form in MONTH_FORMS:
            if 1700 < values[0] < 2200 and np.isnat(to_times(values, form)).mean() < 0.05:
                return form
    sure = given or named or (whole and ordered)
    late = np.quantile(values, 0.9, method="lower")  # The largest may be a stray.
    for form, ticks in UNIX_FORMS.items():  # 9e8 is in 1998.
        fits = (_EARLIEST if named else 9e8) < late / ticks < _LATEST or (given and ticks == 1)
        if fits and (sure or (whole and is_ordered(_unix_seconds(values, ticks)))):
            return form
    # Trading days skip weekends and holidays, where row numbers do not.
    trading_days = whole and ordered and len(values) > 20 and 1 < abs(np.diff(values)).max() <= 5
    in_range = values.min() > 9_000 and values.max() < 80_000  # 1924 to 2119
    return SPREADSHEET if in_range and (named or trading_days) else None


def are_surely_dates(values: Floats) -> bool:
    """Whether numbers are days or Unix times, whatever their column is called and wherever it is.

    A volume of that size is seldom a valid day or a whole minute, and does not keep its order.
    """
    values = values[np.isfinite(values)]
    if (distinct := len(np.unique(values))) < 2 or (values != np.floor(values)).any():
        return False
    form = find_form(values, named=True)
    if form not in UNIX_FORMS:
        return form == "YYYYMMDD"
    seconds = _unix_seconds(values, UNIX_FORMS[form])
    if (seconds % 60 == 0).all():  # So is every third round number.
        return distinct > 7 or (distinct > 2 and is_ordered(seconds))
    return distinct > 20 and _never_turns(seconds)


def is_off_week(days: Floats) -> bool:
    """Whether spreadsheet day numbers have a week of five days that no large market keeps."""
    if (days != np.floor(days)).any() or len(np.unique(days)) < 15:  # three weeks
        return False
    weekdays = np.unique(days % 7)
    return len(weekdays) == 5 and bool(weekdays[0] == 0)  # Day 0 was a Saturday.


def _never_turns(values: Floats) -> bool:
    """Like `is_ordered`, but some trades may share a stamp."""
    steps = np.diff(values)
    return bool(steps.min() * steps.max() >= 0 and 2 * np.count_nonzero(steps) > len(steps))


def is_ordered(values: Floats | Integers) -> bool:
    """Whether the values only rise or only fall."""
    steps = np.diff(values)
    return bool((steps > 0).all() or (steps < 0).all())


def to_times(values: Floats, form: str) -> Times:
    """Numbers as dates in this form, with NaT for impossible ones."""
    if form in UNIX_FORMS:
        return _from_seconds(_unix_seconds(values, UNIX_FORMS[form]), decimals=6)
    if form == SPREADSHEET:  # A day number is exact only to about a microsecond.
        return _from_seconds((values - _SPREADSHEET_DAY_OF_1970) * 86_400, decimals=3)
    if form in MONTH_FORMS:
        factor, addend = MONTH_FORMS[form]
        fractions, years = np.modf(values)
        count = fractions * factor + addend
        exact = np.abs(count - np.rint(count)) < 0.01  # R prints 1990.083.
        return to_times(np.where(exact, 100 * years + np.rint(count), np.nan), "YYYYMM")
    factor, addend = _DIGIT_FORMS[form]
    digits = values * factor + addend
    valid = (values == np.floor(values)) & (digits >= 1000_00_00) & (digits <= 9999_99_99)
    year, rest = np.divmod(np.where(valid, digits, 0).astype(np.int64), 10_000)
    month, day = np.divmod(rest, 100)
    months = (12 * year + month - (12 * 1970 + 1)).view("M8[M]")
    days = months + (day - 1).view("m8[D]")
    valid &= (month >= 1) & (month <= 12) & (days.astype("M8[M]") == months)
    return np.where(valid, days, _NAT)


def _digit_form(values: Floats, named: bool, ordered: bool) -> str | None:
    middle = values[len(values) // 2]
    for form, (factor, _) in _DIGIT_FORMS.items():
        if 1700_00_00 <= middle * factor <= 2200_00_00:
            if form == "years":
                return form if named and (np.abs(np.diff(values)) <= 1).all() else None
            mostly_valid = np.isnat(to_times(values, form)).mean() < 0.2
            return form if mostly_valid and (named or ordered or form == "YYYYMMDD") else None
    return None


def _unix_seconds(values: Floats, ticks: float) -> Floats:
    """Unix times in seconds. Each shows its unit by its size, as exchanges do change units."""
    seconds = values / ticks
    usual = (seconds > _EARLIEST) & (seconds < _LATEST)
    # A history that runs through the 1970s has small numbers in earnest.
    if usual.all() or ((seconds < 0) | ((seconds > _LATEST / 100) & (seconds < _EARLIEST))).any():
        return seconds
    if usual.any():
        seconds[~usual] = np.nan
    for unit in UNIX_FORMS.values():
        fits = (values > _EARLIEST * unit) & (values < _LATEST * unit)
        seconds[fits] = values[fits] / unit
    return seconds


def _from_seconds(seconds: Floats, decimals: int) -> Times:
    valid = np.abs(seconds) < 2e10  # six centuries either side of 1970
    ticks = np.rint(np.where(valid, seconds, 0) * 10**decimals).astype(np.int64)
    return np.where(valid, (ticks * 10 ** (6 - decimals)).view("M8[us]"), _NAT)
