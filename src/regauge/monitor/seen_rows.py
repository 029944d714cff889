"""Which rows a monitor has taken, so that none is lost or counted twice."""

import math
from bisect import bisect_right
from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Any, Self
from zlib import crc32

import numpy as np

from regauge.arrays import Floats
from regauge.io.options import Kind
from regauge.monitor.times import time_of, written

MEMORY = 4096
"""How many of the latest rows are known by their values, and how many faults as reported."""


def digest_of(values: Floats) -> int:
    """It does not change when later assets add empty columns."""
    if len(values) and math.isnan(values.item(-1)):
        values = values[: np.flatnonzero(values == values).max(initial=-1) + 1]
    return crc32(values.tobytes())


def fault_key(tick: int | None, content: bytes) -> int:
    return crc32(content) << 31 ^ (tick or 0) % 2**61


def widened(values: Floats, width: int) -> Floats:
    return values if len(values) >= width else np.append(values, [np.nan] * (width - len(values)))


@dataclass
class Ledger:
    """Times are ticks: microseconds since 1970 if the rows are `dated`, or else row numbers."""

    kind: Kind | None = None
    dated: bool | None = None
    first: int | None = None
    last: int | None = None
    rows: int = 0
    idle: int = 0
    """The closed or empty rows since the last that was neither."""
    resume_by: int | None = None
    """After a rewind, an input that starts later than this would leave rows out."""
    prices: Floats = field(default_factory=lambda: np.empty(0))
    """Each asset's latest, in the tracker's columns."""
    joined: list[int] = field(default_factory=list)
    """For each column, the first row that was learned with it."""
    digests: OrderedDict[int, int] = field(default_factory=OrderedDict)
    faults: OrderedDict[int, int] = field(default_factory=OrderedDict)

    def enter(self, tick: int, values: Floats) -> None:
        if self.first is None:
            self.first = tick
        self.last, self.rows = tick, self.rows + 1
        if len(values) > len(self.joined):
            self.joined += [tick] * (len(values) - len(self.joined))
        _remember(self.digests, tick, digest_of(values))

    def as_learned(self, tick: int, values: Floats) -> Floats:
        """An old row without the assets that joined later, and may have brought their history."""
        if self.joined and tick < self.joined[-1]:
            return values[: bisect_right(self.joined, tick)]
        return values

    def is_new(self, tick: int) -> bool:
        return self.last is None or tick > self.last

    def is_forgotten(self, tick: int) -> bool:
        """Whether a time that is not new lies before all the rows that are known by value."""
        return tick < next(iter(self.digests), tick + 1)

    def note_fault(self, key: int) -> None:
        _remember(self.faults, key, 0)

    def successor(self, tick: int | None) -> int | None:
        """The row that came after the one at `tick`, if that is still known."""
        if tick is None:
            return self.first
        return (
            next((later for later in self.digests if later > tick), None)
            if tick in self.digests
            else None
        )

    def written(self, tick: int | None) -> str | int | None:
        return None if tick is None else written(time_of(tick, self.dated))

    def saved(self) -> dict[str, Any]:
        return vars(self) | {
            "joined": np.array(self.joined, np.int64),
            "digests": np.array([list(self.digests), list(self.digests.values())], np.int64),
            "faults": np.array(list(self.faults), np.int64),
        }

    @classmethod
    def restored(cls, saved: dict[str, Any]) -> Self:
        ledger = cls(**saved)
        ledger.joined = saved["joined"].tolist()
        ledger.digests = OrderedDict(zip(*saved["digests"].tolist(), strict=True))
        ledger.faults = OrderedDict.fromkeys(saved["faults"].tolist(), 0)
        return ledger


def _remember(memory: OrderedDict[int, int], key: int, value: int) -> None:
    memory[key] = value
    if len(memory) > MEMORY:
        memory.popitem(last=False)
