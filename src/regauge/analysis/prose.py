"""Numbers as they are written in a sentence."""

import math

_SMALLEST, _LARGEST = 1e-5, 1e12
"""Beyond these, the zeros of a number are too many to count."""


def number(value: float, digits: int = 3, sign: str = "") -> str:
    """To so many significant digits, as a person would write it.

    >>> number(-9.911e-05), number(8.1712e8), number(0.3, 2, "+"), number(2.04e-12)
    ('-0.0000991', '817,000,000', '+0.30', '2×10^-12')
    """
    if not math.isfinite(value):
        return "unknown" if math.isnan(value) else "infinite"
    if value == 0:
        return "0"
    if not _SMALLEST <= abs(value) < _LARGEST:
        lead, power = f"{value:{sign}.0e}".split("e")
        return f"{lead}×10^{int(power)}"
    places = digits - 1 - int(f"{value:.{digits - 1}e}".partition("e")[2])
    return f"{round(value, places):{sign},.{max(places, 0)}f}"


def percent(level: float) -> str:
    return f"{100 * level:g}%"


def counted(n: int, noun: str, plural: str = "") -> str:
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}"


def share(fraction: float) -> str:
    """In whole percent, which never rounds a few to none or most to all.

    >>> share(0.392), share(0.001), share(0.999), share(1)
    ('39%', 'under 1%', 'over 99%', '100%')
    """
    if 0 < fraction < 0.005:
        return "under 1%"
    return "over 99%" if 0.995 <= fraction < 1 else f"{fraction:.0%}"
