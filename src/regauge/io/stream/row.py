"""The row that a feed hands to the monitor."""

import math
from collections.abc import Hashable
from typing import NamedTuple

from regauge.arrays import Floats
from regauge.io.context import CellError
from regauge.io.dates.parser import Time
from regauge.io.numbers import NumberParser


class Row(NamedTuple):
    """One row of a feed. Without a time, it follows the one before."""

    time: Time | None
    values: Floats
    labels: tuple[Hashable, ...] | None
    source: object = ""
    """Its line, or the Python object that it came as, for the rejects file."""
    companions: dict[str, Floats] | None = None
    """Fields such as an adjustment factor or the previous close, each shaped like `values`."""
    is_unended: bool = False
    """Whether its line had no end, so that more of it may come."""


def consulted(cell: object, numbers: NumberParser) -> float:
    """The value of a companion. Its flaws are gaps, and refuse nothing."""
    try:
        return float(numbers.parse_row([cell])[0])
    except CellError:
        return math.nan
