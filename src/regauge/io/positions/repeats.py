"""Whether rows under an asset's name are lots of it: no subtotals, options or closed lots."""

import re
from typing import Any

import numpy as np
import pandas as pd

from regauge.arrays import Flags, Integers
from regauge.io.context import shown
from regauge.io.numbers import is_missing
from regauge.io.positions import words
from regauge.io.positions.columns import Columns
from regauge.io.positions.versions import of_one_snapshot
from regauge.io.words import fold

_CONTRACT = re.compile(r"(?=.*\d)(?=.*[A-Za-z]).{9,}")  # It has an expiry or a strike in it.
_PUT_OR_CALL = re.compile(r"(?i)\b(?:put|call)s?\b")
_SUMMARY = {"summary", "aggregate", "consolidated", "all", "allaccounts"}
_CASH = 0.05  # by which a whole book's weights may miss 100%
_ROUNDING = 1e-3  # of the sum of the sizes, by which a subtotal may be off


def check_no_options(columns: Columns, amounts: list[int], rows: Integers, asset: int) -> None:
    """An option that is listed under its underlying is no position in that, but for its delta."""
    if _are_exposures(columns, amounts):
        return
    table, labels, marked = columns.table, columns.cells(asset), columns.saying(words.OPTION)
    for j in columns.named(words.OF_AN_OPTION):
        marked[j] = np.array([bool(fold(cell).strip("0")) for cell in columns.cells(j)])
    for column in marked.keys() - {asset}:
        for row in rows[marked[column][rows]]:
            if not _CONTRACT.fullmatch(labels[row]):
                what = (
                    f"is an option on {shown(labels[row])}, and does not move like it. Remove the "
                    "line, or give each row's exposure, as in --amount-column "
                    "'Quantity*Multiplier*Delta*Underlying Price'."
                )
                table.refuse(row, column, what, columns.context)


def _are_exposures(columns: Columns, amounts: list[int]) -> bool:
    return any(re.search("delta|exposure", columns.names[j]) for j in amounts)


def check_are_held(columns: Columns, rows: Integers, asset: int) -> None:
    """Exports also list closed lots, cancelled orders and a benchmark's weights."""
    if "asset_column" in columns.context.options:
        return
    table, marked = columns.table, columns.saying(words.NOT_HELD)
    marked |= {j: np.array(columns.cells(j)) != "" for j in columns.named(words.SOLD_ON)}
    for column, says in marked.items():
        for row in rows[says[rows]][:1]:
            what = (
                f"{shown(table.cell(row, column))} suggests that this is not held. Remove the line "
                f"or, to count every row, pass --asset-column {table.name(asset)!r}."
            )
            table.refuse(row, column, what, columns.context)


def are_lots(
    columns: Columns, lots: pd.Series[float], amounts: list[int], rows: Integers, asset: int
) -> Flags:
    """For each of `lots`, which are by asset or by date and asset, whether it is no subtotal."""
    kept = np.ones(len(lots), bool)
    _check_one_whole(columns, lots, amounts, rows)
    if not (at := np.flatnonzero(lots.index.duplicated(keep=False))).size:
        return kept
    frame = pd.DataFrame(
        {"key": lots.index[at].factorize()[0], "value": lots.to_numpy()[at], "row": rows[at]}
    )
    kept[at] = ~_subtotals(columns, frame, asset)
    if count := np.count_nonzero(~kept):
        columns.context.notice(f"left out {count:,} subtotal(s) of an asset's other rows")
    kept[kept] = of_one_snapshot(columns, lots[kept], rows[kept], [asset, *amounts])
    if not ("asset_column" in columns.context.options or _are_exposures(columns, amounts)):
        _check_one_instrument(columns, frame[kept[at]], asset)
    return kept


def _check_one_whole(
    columns: Columns, lots: pd.Series[float], amounts: list[int], rows: Integers
) -> None:
    """Weights that add up to 100% in each of several funds are no parts of one book."""
    if "repeats" in columns.context.options or not words.WEIGHT.fullmatch(
        columns.names[amounts[0]]
    ):
        return
    dates = [lots.index.get_level_values(0)] * (lots.index.nlevels - 1)
    for column in (j for j in columns.textual if words.PART.search(columns.names[j])):
        sums = lots.groupby([np.array(columns.cells(column))[rows], *dates]).sum()
        are_whole = any(np.allclose(sums, whole, rtol=_CASH) for whole in (1, 100))
        if are_whole and len(sums) > (dates[0].nunique() if dates else 1):
            raise columns.context.error(
                f"has weights that add up to 100% for each {columns.table.name(column)!r}. Keep "
                "one, or give amounts of money. To add the weights, pass --repeats lots."
            )


def _subtotals(columns: Columns, frame: pd.DataFrame, asset: int) -> Flags:
    """Rows that make up half of their asset's sum, and either say so or do for every asset."""
    options: Any = columns.context.options
    key, value, rows = frame["key"], frame["value"], frame["row"].to_numpy()
    marked = pd.Series(False, frame.index)
    if options.get("repeats") == "lots":
        return marked.to_numpy()

    def total(each: pd.Series[Any]) -> pd.Series[Any]:
        return each.groupby(key).transform("sum")

    def is_half(part: pd.Series[float]) -> pd.Series[bool]:
        return (2 * part - total(value)).abs() < _ROUNDING * total(value.abs())

    for column in set(columns.textual) - {asset}:
        cells = columns.distinct(column)
        if sums := [c for c in cells if _says_sum(c)]:
            says = pd.Series(np.isin(columns.cells(column), sums)[rows], frame.index)
            marked |= says & (total(~says) > 0)
    if marked.any():
        for row in rows[marked & ~is_half(total(value * marked)) & (total(value.abs()) > 0)][:1]:
            what = (
                "seems a subtotal, but is not the sum of this asset's other rows. Remove it or, "
                "if it is a position, pass --repeats lots."
            )
            columns.table.refuse(row, asset, what, columns.context)
        return marked.to_numpy()
    halves = is_half(value) & ~(key.duplicated() & key.duplicated(keep="last"))  # first or last
    if options.get("repeats") == "subtotals":
        return (halves & (halves.groupby(key).cumsum() == 1)).to_numpy()
    # A subtotal has no account or side of its own.
    parts = (j for j in columns.textual if words.PART.search(columns.names[j]))
    is_own = any((np.array(columns.cells(j))[rows] != "").all() for j in parts)
    is_told = "repeats" in options or columns.given("date_column") == []
    if len(frame) > 2 and not (is_told or is_own) and halves.groupby(key).any().all():
        what = (
            "is the sum of this asset's other rows. Pass --repeats subtotals to leave such rows "
            "out, or --repeats lots to add them."
        )
        columns.table.refuse(rows[halves][0], asset, what, columns.context)
    return marked.to_numpy()


def _says_sum(cell: str) -> bool:
    ends = cell.split()[-1:]  # as in "AAPL Total", but not "Total Return Fund"
    return fold(cell) in _SUMMARY or words.is_total(cell) or any(map(words.is_total, ends))


def _check_one_instrument(columns: Columns, frame: pd.DataFrame, asset: int) -> None:
    """A ticker may stand for a company's stock and its bond, or for two companies."""
    table, rows = columns.table, frame["row"].to_numpy()
    options = (j for j in columns.textual if any(map(_PUT_OR_CALL.search, columns.distinct(j))))
    for column in {*columns.named(words.IDENTITY), *columns.saying(words.CLASS), *options} - {
        asset
    }:
        cells = pd.Series(np.array(columns.cells(column))[rows], frame.index)
        cells = cells.map(lambda cell: None if is_missing(cell) else fold(cell))
        first = cells.groupby(frame["key"]).transform("first")
        for row in rows[cells.notna() & (cells != first)][:1]:
            what = (
                f"differs from an earlier row of {shown(table.cell(row, asset))}, so this may be "
                "another instrument. Give it a name of its own or, to add them, pass "
                f"--asset-column {table.name(asset)!r}."
            )
            table.refuse(row, column, what, columns.context)
