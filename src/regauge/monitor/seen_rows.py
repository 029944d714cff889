"""Which rows a monitor has learned, so that none is lost or counted twice."""

import math
from bisect import bisect_right
from collections import OrderedDict
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise
from typing import Any, Self
from zlib import crc32

import numpy as np

from regauge.arrays import Floats, Integers
from regauge.io.dates.parser import Time
from regauge.io.dates.rhythm import SECOND, are_days
from regauge.io.options import Kind
from regauge.monitor.times import iso, time_of

MOST_REMEMBERED = 4096
"""How many digests, and how many faults, are kept: 16 years of daily rows, in 100 kB."""
_ROWS_SHOW_PACE = 4  # Of their three gaps, a weekend and a holiday take two.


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
    strays: OrderedDict[int, int] = field(default_factory=OrderedDict)
    """By time, the checksums of the rows that were rejected for their stamp."""
    stale: bool = False
    """Whether the feed has been reported as stale since the last row."""
    published: int | None = None
    """When new rows last came after a pause. The history that starts a state does not count."""
    unended: int | None = None
    """The time of a row whose line had no end, so that it may come again with more digits."""
    backfilled: tuple[int, ...] = ()
    """The columns whose history from before they joined has been read."""

    @property
    def has_levels(self) -> bool:
        """Whether the rows are prices or levels, so that a return takes two of them."""
        return self.kind in ("prices", "levels")

    def add(self, ordinal: int, time: Time, digest: int, width: int, prices: Floats) -> None:
        """Note a row that was learned, and the latest prices after it."""
        if self.first is None:
            self.first = ordinal
        self.last, self.rows, self.stale = ordinal, self.rows + 1, False
        self.prices, self.dated = prices, not isinstance(time, int)
        self.joined += [ordinal] * (width - len(self.joined))
        _remember(self.digests, ordinal, digest)

    def add_fault(self, key: int) -> None:
        _remember(self.faults, key, 0)

    def add_stray(self, ordinal: int, digest: int) -> None:
        _remember(self.strays, ordinal, digest)

    def move_last(self, ordinal: int) -> None:
        """Give the last row another time, which keeps it the last."""
        old, self.digests[ordinal] = self.last, self.digests.popitem()[1]
        self.first = ordinal if self.first == old else self.first
        self.last, self.joined = ordinal, [ordinal if each == old else each for each in self.joined]

    def latest(self, count: int) -> list[int]:
        """The times of the latest rows, newest first."""
        return list(islice(reversed(self.digests), count))

    def last_few(self) -> list[int]:
        """The times that show the pace, oldest first."""
        return self.latest(_ROWS_SHOW_PACE)[::-1]

    def pace(self) -> float:
        """The shortest of the last few gaps between rows, in seconds; NaN if none is known."""
        times = self.latest(_ROWS_SHOW_PACE) if self.dated else []
        return min((a - b for a, b in pairwise(times)), default=math.nan) / SECOND

    def are_days(self) -> bool | None:
        """Whether most rows have no time of day. None if there are too few to tell."""
        if not self.dated or len(self.digests) < 2:
            return None
        return are_days(self.digests)

    def in_brief(self) -> Self:
        """A copy that later rows leave alone, and that remembers no single row."""
        blank: dict[str, Any] = {name: OrderedDict() for name in ("digests", "faults", "strays")}
        return replace(self, joined=list(self.joined), **blank)

    def forget_after(self, ordinal: int | None) -> None:
        """Take the times of the later rows for wrong."""
        self.last = ordinal
        while self.digests and self.is_new(next(reversed(self.digests))):
            self.add_stray(*self.digests.popitem())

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
            "digests": _as_array(self.digests),
            "strays": _as_array(self.strays),
            "faults": np.array(list(self.faults), np.int64),
        }

    @classmethod
    def restored(cls, saved: dict[str, Any]) -> Self:
        seen = cls(**saved)
        seen.joined = saved["joined"].tolist()
        seen.digests = OrderedDict(zip(*saved["digests"].tolist(), strict=True))
        seen.strays = OrderedDict(zip(*saved["strays"].tolist(), strict=True))
        seen.faults = OrderedDict.fromkeys(saved["faults"].tolist(), 0)
        return seen


def _as_array(checksums: OrderedDict[int, int]) -> Integers:
    return np.array([list(checksums), list(checksums.values())], np.int64)


def _remember(latest: OrderedDict[int, int], key: int, value: int) -> None:
    latest[key] = value
    if len(latest) > MOST_REMEMBERED:
        latest.popitem(last=False)
