"""Where a positions table starts, and which of its columns holds what."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, pairwise
from typing import Any

import numpy as np

from regauge.arrays import Flags, Floats
from regauge.errors import InputError
from regauge.io.context import ReadContext
from regauge.io.dates.written import is_date
from regauge.io.layout.timeline import date_columns
from regauge.io.layout.values import read_companion
from regauge.io.numbers import is_missing, is_number
from regauge.io.options import listed
from regauge.io.positions import words
from regauge.io.table.raw import RawTable, TextRow
from regauge.io.words import DATE_NAMES, clean_label, fold


def _names_amount(word: str) -> bool:
    return any(pattern.fullmatch(word) for pattern in (*words.AMOUNTS, words.QUANTITY))


def first_position(rows: list[TextRow], options: Any) -> int | None:
    """The index of a long table's first row of data, if its header or its shape gives that away.

    Prices are found by their columns of numbers. But codes such as CUSIPs are numbers on some rows
    only, and the first positions must not pass for a title.
    """
    filled = [at for at, row in enumerate(rows) if any(row)]
    if not filled or options.get("layout") == "wide":
        return None
    if options.get("header_line") is not None:
        return filled[0]
    assets = {*words.ASSET_NAMES, fold(options.get("asset_column", "asset"))}
    amount = fold(options.get("amount_column", "amount"))
    likely = []
    for at, below in pairwise(filled):
        names = set(map(fold, rows[at]))
        signs = bool(names & assets) + (amount in names or any(map(_names_amount, names)))
        if signs == 2:
            return below
        fits = len(rows[at]) == len(rows[below]) and any(map(is_number, rows[below]))
        if signs and fits and all(rows[at]) and not any(map(is_number, rows[at])):
            likely.append(below)
    if likely and not any(sum(map(is_number, row)) > 1 for row in rows[: likely[0]]):
        return likely[0]
    top, second = rows[filled[0]], rows[filled[:2][-1]]
    if not all(len(row) == 2 and is_number(row[1]) for row in (top, second)):
        return None
    if fold(top[0]) in {"", *assets, *DATE_NAMES}:  # pandas calls a column without a name 0
        return filled[1] if len(filled) > 1 else None
    return None if is_number(top[0]) and is_number(second[0]) else filled[0]


@dataclass
class Columns:
    table: RawTable
    context: ReadContext

    @cached_property
    def names(self) -> list[str]:
        """Without a gloss that says the same, as in "Mkt Val (Market Value)"."""
        names = []
        for name in self.table.names:
            parts = [fold(part) for part in re.split(r"[()]", name) if part.strip()]
            is_glossed = any(all(map(p.fullmatch, parts)) for p in (words.VALUE, words.QUANTITY))
            names.append(parts[0] if len(parts) == 2 and is_glossed else fold(name))
        return names

    def cells(self, column: int) -> list[str]:
        """With "" for a failed look-up. NA may be a ticker."""
        coded = self.table.text(column).combine_chunks().dictionary_encode("encode")
        cells = (clean_label(cell or "") for cell in coded.dictionary.to_pylist())
        kept = [cell if cell == "NA" or not is_missing(cell) else "" for cell in cells]
        return [kept[at] for at in coded.indices.to_numpy().tolist()]

    def named(self, pattern: re.Pattern[str]) -> list[int]:
        found = (j for j, name in enumerate(self.names) if pattern.fullmatch(name))
        return [j for j in found if not self.table.is_empty(j)]

    def listed(self, columns: list[int]) -> str:
        return listed([self.table.name(j) for j in columns])

    def given(self, option: str) -> list[int] | None:
        """The column that the user has named for a role; none for "none"; None if not asked."""
        options: Any = self.context.options
        if (name := options.get(option)) is None:
            return None
        refused = option in ("date_column", "side_column") and name.lower() == "none"
        return [] if refused else [self.table.find(option, name, self.context)]

    def numbers(self, column: int) -> Floats:
        """Those of a column that is only consulted, with NaN for any other cell."""
        numbers: Floats = read_companion(self.table, [column], self.context)[0]
        return numbers

    def saying(self, pattern: re.Pattern[str]) -> dict[int, Flags]:
        """By column of text that is no asset's name, the rows whose cell is such a word."""
        found = {}
        for j in (j for j in self.textual if self.names[j] not in words.ASSET_NAMES):
            if cells := [cell for cell in self.distinct(j) if pattern.fullmatch(fold(cell))]:
                found[j] = np.isin(self.cells(j), cells)
        return found

    def mentioning(self, pattern: re.Pattern[str]) -> list[int]:
        """The columns of numbers that have this within their name."""
        return [j for j in self.numeric if pattern.search(self.names[j])]

    def distinct(self, column: int) -> set[str]:
        """Its cells, without blanks and repeats of the header."""
        cells = map(clean_label, self.table.text(column).drop_null().unique().to_pylist())
        return {cell for cell in cells if not is_missing(cell)} - {self.table.names[column]}

    @cached_property
    def dated(self) -> list[int]:
        """The columns of dates."""
        named = (j for j in self.named(words.AS_OF) if j == 0 or "date" in self.names[j])
        return sorted({*date_columns(self.table), *named, *(self.given("date_column") or ())})

    @property
    def book_dates(self) -> list[int]:
        """Those that may date the whole book."""
        return [j for j in self.dated if not words.OF_A_LOT.search(self.names[j])]

    @property
    def clocks(self) -> list[int]:
        """The columns that have the time of day."""
        first = self.table.sample[0]
        return [j for j, name in enumerate(self.names) if name == "time" and ":" in first[j][:3]]

    @cached_property
    def numeric(self) -> list[int]:
        return [j for j in self._undated if self._share_of_numbers(j) >= 0.5]

    @cached_property
    def textual(self) -> list[int]:
        return [j for j in self._undated if self._share_of_numbers(j) < 1]

    @cached_property
    def _undated(self) -> list[int]:
        others = (j for j in range(len(self.names)) if j not in self.dated + self.clocks)
        return [j for j in others if not self.table.is_empty(j)]

    def _share_of_numbers(self, column: int) -> float:
        """Among the first rows, without titles and footers."""
        cells = [row[column] for row in self.table.sample if sum(map(bool, row)) > 1 or column]
        cells = [cell for cell in cells if not is_missing(cell)]
        return sum(map(is_number, cells)) / len(cells) if cells else 1.0

    @property
    def is_long(self) -> bool:
        """Whether a row is one position, and not one date."""
        options = self.context.options
        if "layout" in options:
            return options["layout"] == "long"
        if options.keys() & {"asset_column", "amount_column"} or not any(self.names):
            return True
        if any(name in words.ASSET_NAMES for name in self.names) and (
            self.textual or any(map(_names_amount, self.names))
        ):
            return True
        if not set(self.textual) - set(self.numeric):
            return len(self._undated) == 2 and _names_amount(self.names[self._undated[1]])
        stamps = [row[self.dated[0]] if self.dated else "" for row in self.table.sample]
        return len(self.numeric) < 2 or len(set(stamps)) < len(stamps)

    def asset(self, known: Collection[str], taken: Collection[int]) -> int:
        """The column that has most of the `known` assets, or else the one with the best name."""
        if given := self.given("asset_column"):
            return given[0]
        free = [j for j in self._undated if j not in taken]
        named = [j for name in words.ASSET_NAMES for j in free if self.names[j] == name]
        others = [j for j in self.textual if j in free] or free
        matches = {j: len(set(known).intersection(self.cells(j))) for j in named + others}
        if len(others) != 1 and not (named or any(matches.values())):
            raise self.context.error(
                f"does not say which column names the assets{self.choices(others)}. Pass "
                "--asset-column or, if each column is an asset, --layout wide."
            )
        column = max(matches, key=matches.__getitem__)
        self.context.assume("asset_column", f"assets in {self.table.name(column)!r}")
        return column

    def check_one_block(self, known: Collection[str]) -> None:
        """A second column of assets with amounts of its own would be lost, or taken for sides."""
        blocks = [j for j in self.textual if j + 1 in self.numeric]
        for first, second in combinations(blocks, 2):
            ours, theirs = self.distinct(first), self.distinct(second)
            name, amount = self.names[second], self.names[second + 1]
            are_assets = ours <= set(known) and theirs <= set(known) and not theirs <= ours
            has_amounts = amount == self.names[first + 1] or amount.startswith((name, "short"))
            if name and has_amounts and (name == self.names[first] or are_assets):
                raise self.context.error(
                    f"has a second block of positions, under {self.table.name(second)!r}. Move "
                    "them below the first, with shorts as negative amounts."
                )

    def choices(self, columns: list[int]) -> str:
        return f", among {self.listed(columns)}" if columns else ""

    def date(self, side: int | None) -> int | None:
        """The column that dates the whole book. The dates of lots or trades do not."""
        if (given := self.given("date_column")) is not None:
            return given[0] if given else None
        dated = self.book_dates
        as_of = [j for j in dated if words.AS_OF.fullmatch(self.names[j]) or not self.names[j]]
        if not dated:
            return None
        column = (as_of or dated)[0]
        trades = side is not None and any(map(words.traded, self.distinct(side)))
        if trades or self.named(words.OF_A_TRADE) or not as_of:
            if len({cell for cell in self.cells(column) if is_date(cell) or is_number(cell)}) < 2:
                return None
            raise self.doubt_of_dates(column, "trades")
        self.context.assume("date_column", f"a whole book for each {self.table.name(column)!r}")
        return column

    def doubt_of_dates(self, column: int, what: str) -> InputError:
        name = self.table.name(column)
        return self.context.error(
            f"{name!r} may date {what}, or the whole book. To sum all rows into one, pass "
            f"--date-column none. If each date has a whole book, pass --date-column {name!r}."
        )
