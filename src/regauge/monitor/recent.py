"""The latest rows as they arrived, and the state before them, so that they can be unlearned."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from regauge.arrays import Floats
from regauge.monitor.seen_rows import SeenRows
from regauge.online import checkpoint
from regauge.online.engine import Engine
from regauge.positions import checked_positions
from regauge.rows import Labels

IN_DOUBT = 64
"""At least so many of the latest rows can be unlearned, and at most twice as many."""


class Arrival(NamedTuple):
    ordinal: int
    values: Floats
    """In the tracker's columns, and then those of new assets."""
    labels: Labels | None
    by_label: bool
    """Whether the row's assets were other than the tracker's."""
    is_learned: bool = False
    """If not, the row is held: later rows may yet show that its stamp is right."""
    restated: Floats | None = None
    """The prices that the next return starts from, if the feed has revised them."""


class Change(NamedTuple):
    """A book was given these positions, or closed by None, when so many rows had been learned."""

    rows: int
    name: str
    positions: Any


class Snapshot(NamedTuple):
    """What learning a row changes. Its `seen` remembers no single rows."""

    engine: Engine
    seen: SeenRows
    regime: dict[str, Any]


@dataclass
class RecentRows:
    rows: list[Arrival] = field(default_factory=list)
    base: Snapshot | None = None
    """The state before the first of the rows that is learned."""
    next_base: Snapshot | None = None
    """The state `IN_DOUBT` rows later. It is not saved, since it follows from the rest."""
    held: list[int] = field(default_factory=list)
    """The ordinals of the rows that are not learned."""
    changes: list[Change] = field(default_factory=list)
    """Those since the base, so that rows are learned again with the books that they had."""

    def learned(self) -> list[int]:
        """The places of the learned rows."""
        return [at for at, row in enumerate(self.rows) if row.is_learned]

    def last_learned(self) -> Arrival | None:
        return next((row for row in reversed(self.rows) if row.is_learned), None)

    def add(self, row: Arrival) -> None:
        """A row that has been held since the last one was learned keeps its place."""
        rows = self.rows
        if row.is_learned and not self.held:
            rows.append(row)
            return
        start = max(self.learned(), default=-1) + 1
        same = (at for at in range(start, len(rows)) if rows[at].ordinal == row.ordinal)
        at = next(same, len(rows))
        rows[at : at + 1] = [row]
        if len(self.held) > 2 * IN_DOUBT:
            del rows[next(at for at, each in enumerate(rows) if not each.is_learned)]
        self.keep(rows)

    def add_change(self, change: Change) -> None:
        """It voids earlier positions that met no row. A closing stays, since it ends a past."""
        stay = (each for each in self.changes if each[:2] != change[:2] or each.positions is None)
        self.changes = [*stay, change] if self.base else []

    def keep(self, rows: list[Arrival]) -> None:
        self.rows, self.held = rows, [row.ordinal for row in rows if not row.is_learned]

    def restate(self, prices: Floats) -> None:
        if learned := self.learned():
            self.rows[learned[-1]] = self.rows[learned[-1]]._replace(restated=prices)
            if self.next_base and len(learned) == IN_DOUBT:
                self.next_base.seen.prices = prices
        elif self.base:
            self.base.seen.prices = prices

    def saved(self) -> dict[str, Any]:
        """Only quoted values are stored, since most labels ever seen may be long gone."""
        rows, base = self.rows, self.base
        values = np.concatenate([np.empty(0), *(row.values for row in rows)])
        labels = {each: at for at, each in enumerate(dict.fromkeys(row.labels for row in rows))}
        facts = [
            (row.ordinal, len(row.values), labels[row.labels], row.by_label, row.is_learned)
            for row in rows
        ]
        return {
            "rows": np.array(facts, np.int64).reshape(-1, 5),
            "labels": list(labels),
            "quoted": np.packbits(values == values),
            "values": values[values == values],
            "restated": [(at, row.restated) for at, row in enumerate(rows) if row[-1] is not None],
            "changes": list(map(list, self.changes)),
            "base": base and [checkpoint.values_of(base.engine), base.seen.saved(), base.regime],
        }

    @classmethod
    def restored(cls, saved: dict[str, Any], engine: Engine) -> Self:
        """`engine` is that of the same state. It has any policy that is written in Python."""
        facts, restated, rows = saved["rows"].tolist(), dict(saved["restated"]), []
        values = np.full(saved["rows"][:, 1].sum(), np.nan)
        values[np.unpackbits(saved["quoted"], count=len(values)) > 0] = saved["values"]
        for at, (ordinal, width, labels, *flags) in enumerate(facts):
            own, values = values[:width], values[width:]
            by_label, is_learned = map(bool, flags)
            names = saved["labels"][labels]
            rows.append(Arrival(ordinal, own, names, by_label, is_learned, restated.get(at)))
        recent = cls()
        recent.keep(rows)
        recent.changes = [
            Change(count, name, None if book is None else checked_positions(name, book))
            for count, name, book in saved.get("changes", ())
        ]
        if saved["base"]:
            tracker, seen, regime = saved["base"]
            before = checkpoint.engine_of(tracker)
            python = {name: each for name, each in vars(engine.settings).items() if callable(each)}
            before = replace(before, settings=before.settings.replaced(**python))
            recent.base = Snapshot(before, SeenRows.restored(seen), regime)
        return recent
