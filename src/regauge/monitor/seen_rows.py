"""Which rows a monitor has learned, so that none is lost or counted twice."""

import math
from bisect import bisect_right
from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Any, Self
from zlib import crc32

import numpy as np

from regauge.arrays import Floats
from regauge.io.dates.parser import Time
from regauge.io.options import Kind
from regauge.monitor.times import iso, ordinal_of, time_of

_MOST_REMEMBERED = 4096
"""How many digests, and how many faults, are kept: 16 years of daily rows, in 100 kB."""


def digest_of(values: Floats) -> int:
    """A checksum of a row. Trailing NaN is left out, so that new columns do not change it."""
    if len(values) and math.isnan(values.item(-1)):
        values = values[: np.flatnonzero(values == values).max(initial=-1) + 1]
    return crc32(values.tobytes())


def fault_key(ordinal: int | None, content: bytes) -> int:
    """A number below 2**63 that tells one rejected or revised row from another."""
    return crc32(content) << 31 ^ (ordinal or 0) % 2**61


@dataclass
class SeenRows:
    """All times in it are ordinals (see `times`). The fields' names are keys of the state file."""

    kind: Kind | None = None
    dated: bool | None = None
    """Whether the rows have dates or only numbers. None until the first row."""
    first: int | None = None
    last: int | None = None
    rows: int = 0
    idle: int = 0
    """How many of the latest rows in succession were closed or empty."""
    resume_by: int | None = None
    """After a rewind, an input that starts later than this would leave rows out."""
    prices: Floats = field(default_factory=lambda: np.empty(0))
    """Each column's latest price, from which its next return starts."""
    joined: list[int] = field(default_factory=list)
    """For each column, the time of the first row that was learned with it."""
    digests: OrderedDict[int, int] = field(default_factory=OrderedDict)
    """The checksums of the latest rows by time, to tell a repeated row from a revised one."""
    faults: OrderedDict[int, int] = field(default_factory=OrderedDict)
    """The `fault_key` of each fault lately reported. The values are unused."""

    def add(self, time: Time, values: Floats, prices: Floats) -> None:
        """Note a row that was learned, and the latest prices after it."""
        ordinal = ordinal_of(time)
        if self.first is None:
            self.first = ordinal
        self.last, self.rows = ordinal, self.rows + 1
        self.prices, self.dated = prices, not isinstance(time, int)
        self.joined += [ordinal] * (len(values) - len(self.joined))
        _remember(self.digests, ordinal, digest_of(values))

    def add_fault(self, key: int) -> None:
        _remember(self.faults, key, 0)

    def as_learned(self, ordinal: int, values: Floats) -> Floats:
        """An old row without the assets that joined later, which may have brought their history."""
        if self.joined and ordinal < self.joined[-1]:
            return values[: bisect_right(self.joined, ordinal)]
        return values

    def is_new(self, ordinal: int) -> bool:
        return self.last is None or ordinal > self.last

    def is_forgotten(self, ordinal: int) -> bool:
        """Whether a time that is not new lies before all the rows whose digests are kept."""
        return ordinal < next(iter(self.digests), ordinal + 1)

    def successor(self, ordinal: int | None) -> int | None:
        """The time of the row after this one, if that is still known. After None, the first."""
        if ordinal is None:
            return self.first
        if ordinal not in self.digests:
            return None
        return next((later for later in self.digests if later > ordinal), None)

    def iso(self, ordinal: int | None) -> str | int | None:
        """An ordinal as records and messages show it."""
        return None if ordinal is None else iso(time_of(ordinal, self.dated))

    def saved(self) -> dict[str, Any]:
        return vars(self) | {
            "joined": np.array(self.joined, np.int64),
            "digests": np.array([list(self.digests), list(self.digests.values())], np.int64),
            "faults": np.array(list(self.faults), np.int64),
        }

    @classmethod
    def restored(cls, saved: dict[str, Any]) -> Self:
        seen = cls(**saved)
        seen.joined = saved["joined"].tolist()
        seen.digests = OrderedDict(zip(*saved["digests"].tolist(), strict=True))
        seen.faults = OrderedDict.fromkeys(saved["faults"].tolist(), 0)
        return seen


def _remember(latest: OrderedDict[int, int], key: int, value: int) -> None:
    latest[key] = value
    if len(latest) > _MOST_REMEMBERED:
        latest.popitem(last=False)
