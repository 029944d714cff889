"""The row that a feed hands to the monitor."""

from collections.abc import Hashable
from typing import NamedTuple

from regauge.arrays import Floats
from regauge.io.dates.parser import Time


class Row(NamedTuple):
    """One row of a feed. Without a time, it follows the one before."""

    time: Time | None
    values: Floats
    labels: tuple[Hashable, ...] | None
    source: object = ""
    """Its line, or the Python object that it came as, for the rejects file."""
