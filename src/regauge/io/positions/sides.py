"""Long or short: the column that says so, and the amounts with its signs."""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from regauge.arrays import Floats, Integers
from regauge.io.context import shown
from regauge.io.positions import words
from regauge.io.positions.columns import Columns
from regauge.io.words import fold


class Side(NamedTuple):
    column: int
    signs: Floats
    """By row; 0 where the cell does not tell."""


def find_side(columns: Columns, amounts: list[int], known: Collection[str]) -> Side | None:
    """A column that is named so or has the words for it; or else a quantity that has signs."""
    if (given := columns.given("side_column")) is not None:
        return _side(columns, given[0]) if given else None
    free = [
        j
        for j, name in enumerate(columns.names)
        if j not in amounts + columns.dated + (columns.given("asset_column") or [])
        and name not in words.ASSET_NAMES
    ]
    sides = [_side(columns, j) for j in free if _tells_sides(columns, j, known)]
    sides = sides or _of_two_columns(columns, free)
    if not sides:
        sizes = words.QUANTITY, *words.AMOUNTS
        beside = [j for pattern in sizes for j in columns.named(pattern) if j in free]
        levels = (j for j in beside if not words.CHANGE.search(columns.table.names[j]))
        signed = (_signs_of_size(columns, j) for j in levels)
        sides = [side for side in signed if (side.signs < 0).any()][:1]
    if not sides:
        _check_no_codes(columns, free, amounts)
        return None
    first, names = sides[0], columns.listed([side.column for side in sides])
    if any((first.signs * other.signs < 0).any() for other in sides[1:]):
        raise columns.context.error(
            f"has long or short in {names}, and they differ. Name the right one: --side-column."
        )
    columns.context.assume("side_column", f"long or short in {columns.listed([first.column])}")
    return first


def _check_no_codes(columns: Columns, free: list[int], amounts: list[int]) -> None:
    """Beside amounts without signs, codes such as 1 and -1 may be sides under any name."""
    if any((columns.numbers(j) < 0).any() for j in amounts):
        return
    for column in free:
        cells = set(_marks(columns, column)) - {"", "0", columns.table.names[column]}
        if cells in ({"1", "-1"}, {"-1"}, {"+", "-"}, {"B", "S"}, {"L", "S"}, {"S"}):
            name = columns.table.name(column)
            raise columns.context.error(
                f"{name!r} may say which positions are short. If so, pass --side-column {name!r}, "
                "and otherwise --side-column none."
            )


def _marks(columns: Columns, column: int) -> list[str]:
    """Its cells, among which a dash is not missing."""
    cells = (cell or "" for cell in columns.table.text(column).to_pylist())
    return [re.sub(r"^\+(?=1)|\.0$", "", cell.strip()).replace("\u2212", "-") for cell in cells]


def _signs_of_size(columns: Columns, column: int) -> Side:
    """A derivative's market value is its open profit, which has either sign on either side."""
    side, name = _side(columns, column), columns.names[column]
    if not (words.QUANTITY.fullmatch(name) or "notional" in name or "exposure" in name):
        for says in columns.saying(words.DERIVATIVE).values():
            side.signs[says] = 0
    return side


def _of_two_columns(columns: Columns, free: list[int]) -> list[Side]:
    """The side, where a quantity stands under either Long or Short."""
    found = {match[1]: j for j in free if (match := words.ONE_SIDE.fullmatch(columns.names[j]))}
    if len(found) < 2:
        return []
    long, short = (np.nan_to_num(columns.numbers(found[each])) != 0 for each in ("long", "short"))
    return [Side(found["short"], long.astype(float) - short)]


def _is_flag(columns: Columns, column: int) -> bool:
    named = words.FLAG.fullmatch(columns.names[column])
    return bool(named) and set(map(fold, columns.distinct(column))) <= words.YES | words.NO


def _tells_sides(columns: Columns, column: int, known: Collection[str]) -> bool:
    name = columns.names[column]
    if columns.table.is_empty(column) or words.NO_SIDE.search(name):
        return False
    if words.SIDE.fullmatch(name) or _is_flag(columns, column):
        return True
    if column not in columns.textual or len(columns.textual) < 2:
        return False
    cells = columns.distinct(column)
    sides = {cell for cell in cells if words.side_of(cell)}
    if any(len(cell) > 3 or fold(cell) == "buy" for cell in sides):
        return True
    # Codes such as L and S are tickers and sizes too.
    return sides == cells and len(set(map(words.side_of, sides))) > 1 and cells.isdisjoint(known)


def _side(columns: Columns, column: int) -> Side:
    cells, name = columns.cells(column), columns.names[column]
    if (flag := words.FLAG.fullmatch(name)) and _is_flag(columns, column):
        signs = np.where([fold(cell) in words.YES for cell in cells], 1.0, -1.0)
        return Side(column, signs * words.side_of(flag[1]))
    numbers = np.nan_to_num(columns.numbers(column))
    if not (numbers < 0).any():  # Then they are codes, as in FIX, where 2 is a sale.
        numbers[numbers != 1] = 0
    spelled = {cell: words.side_of(cell) for cell in set(cells)}
    signs, marks = np.sign(numbers) + [spelled[cell] for cell in cells], _marks(columns, column)
    if "+" in marks:
        signs += [{"+": 1, "-": -1}.get(mark, 0) for mark in marks]
    if "side_column" in columns.context.options and (signs < 0).any() and not (signs > 0).any():
        signs[np.array(marks) == ""] = 1  # Only the shorts are marked.
    return Side(column, signs)


def signed(values: Floats, columns: Columns, side: Side, rows: Integers) -> Floats:
    """The amounts of these rows, with the sign of their side. They may have it already."""
    table, context, signs = columns.table, columns.context, side.signs[rows]
    has_signs = bool((values < 0).any())
    if not has_signs:
        wrong, why = (signs == 0) & (values != 0), "is neither long nor short. Correct it"
        if (side.signs < 0).any():  # The amounts' signs would make those rows long.
            why = "is neither long nor short. Write one of those, or make shorts negative"
            remedy = " and pass --side-column none."
        else:
            remedy = ", or pass --side-column none if all are long."
    else:
        wrong = (values * signs < 0) & ("side_column" not in context.options)
        why = f"goes against the amount's sign. Pass --side-column {table.name(side.column)!r}"
        remedy = " to go by this column, or --side-column none to go by the amounts."
    for row in rows[wrong][:1]:
        table.refuse(
            row, side.column, f"{shown(table.cell(row, side.column))} {why}{remedy}", context
        )
    return np.where(signs == 0, values, np.abs(values) * signs)
