"""The signed amount on each row of a long table."""

import re

import numpy as np

from regauge.arrays import Floats, Integers
from regauge.errors import InputError
from regauge.io.context import ReadContext, shown
from regauge.io.layout.values import number_parser, read_columns
from regauge.io.options import listed
from regauge.io.positions import words
from regauge.io.positions.columns import Columns
from regauge.io.table.raw import RawTable
from regauge.io.words import fold

_DASH = r"[$€£¥\s]*[-–—][$€£¥\s]*"  # how accountants write zero
_UNIT = re.compile(r"[€£¥₹₩₽₺$]|\b[A-Z]{3}\b")
_SIGN_OF = {"USD": "$", "EUR": "€", "GBP": "£", "JPY": "¥"}
_MOST_LEVERAGE, _MOST_IF_CALLED_PERCENT = 10, 2
"""Weights whose sizes add up to more are in percent."""


def settle_marks(table: RawTable, columns: list[int], context: ReadContext) -> None:
    """Round amounts, such as 250,000, leave the decimal mark open."""
    try:
        number_parser(table, columns, context)
    except InputError:
        # Where a comma is the decimal mark, it does not separate the cells too.
        if table.delimiter != ",":
            raise
        context.assume("decimal", "commas mark thousands")
        context.options["decimal"] = "."


def read_amounts(table: RawTable, columns: list[int], context: ReadContext) -> Floats:
    """Each column as a row: NaN where a cell is missing, and infinite where it is no number."""
    settle_marks(table, columns, context)
    matrix = read_columns(table, columns, context).matrix
    for values, column in zip(matrix, columns, strict=True):
        odd = np.flatnonzero(~np.isfinite(values))
        cells = table.text(column).take(odd).to_pylist()
        values[odd[[re.fullmatch(_DASH, cell or "") is not None for cell in cells]]] = 0.0
    return matrix


def amount_columns(columns: Columns) -> list[int]:
    """The column of amounts, or those whose product they are."""
    if given := columns.given("amount_column"):
        return given
    found, context = _amount_columns(columns), columns.context
    names = " times ".join(repr(columns.table.name(j)) for j in found)
    context.assume("amount_column", f"amounts in {names}")
    return found


def _amount_columns(columns: Columns) -> list[int]:
    quantity, price = columns.named(words.QUANTITY), columns.named(words.PRICE)
    for pattern in words.AMOUNTS:
        found = columns.named(pattern)
        if pattern is words.VAGUE and (quantity or price):
            break
        if len({tuple(columns.cells(j)) for j in found}) > 1:
            raise _ask(columns, f"has amounts in {columns.listed(found)}, and they differ")
        if found:
            return found[:1]
    if len(quantity) == len(price) == 1:
        return quantity + price + columns.named(words.MULTIPLIER)[:1]
    if quantity:
        raise columns.context.error(
            f"has {columns.listed(quantity)}, but risk needs amounts of money or weights. Add a "
            "column of market values or of prices or, if these are amounts, pass --amount-column."
        )
    free = [j for j in columns.numeric if columns.names[j] not in words.ASSET_NAMES]
    if not any(columns.names) and len(columns.names) - len(columns.dated) == 2:
        return free[-1:] or [len(columns.names) - 1]
    if len(free) != 1 or price:
        raise _ask(columns, f"does not say which column has the amounts{columns.choices(free)}")
    return free


def _ask(columns: Columns, doubt: str) -> InputError:
    return columns.context.error(
        f"{doubt}. Name the one with each position's market value or weight: --amount-column."
    )


def check_one_unit(columns: Columns, amounts: list[int], rows: Integers, asset: int) -> None:
    """Dollars and euros cannot be added, nor money and percentages."""
    if columns.given("amount_column"):
        return
    column = amounts[min(len(amounts) - 1, 1)]
    cells = columns.table.text(column).take(rows).drop_null().unique().to_pylist()
    found = [sign for cell in cells for sign in _UNIT.findall(cell)]
    name = columns.names[column]
    if not (words.CONVERTED.fullmatch(name) or words.WEIGHT.fullmatch(name) or "%" in cells[0]):
        for j in set(columns.named(words.CURRENCY)) - {asset}:
            codes = {cell.upper() for cell in np.array(columns.cells(j))[rows].tolist() if cell}
            found = [*codes] if len(codes) > 1 else found
    units = {_SIGN_OF.get(unit, unit) for unit in found}
    if any("%" in cell for cell in cells):
        units |= {"%" if "%" in cell else "money" for cell in cells if re.search("[1-9]", cell)}
    if len(units) > 1:
        raise columns.context.error(
            f"has amounts in {listed(sorted(units))}, which cannot be added. Convert them to one "
            f"unit or, if they are in one, pass --amount-column {columns.table.name(column)!r}."
        )


def are_percent(columns: Columns, column: int, gross: float) -> bool:
    """Whether weights are in percent without the sign, as when they add up to 100."""
    name = columns.names[column]
    if not words.WEIGHT.fullmatch(name) or any("%" in cell for cell in columns.cells(column)):
        return False
    if words.PERCENT.search(name):
        return gross > _MOST_IF_CALLED_PERCENT  # A sheet stores the cell 5% as 0.05.
    return gross > _MOST_LEVERAGE and not columns.given("amount_column")


def signed(values: Floats, columns: Columns, side: int, rows: Integers) -> Floats:
    """The amounts of these rows, with the sign of their side. They may have it already."""
    table, cells = columns.table, np.array(columns.cells(side))[rows].tolist()
    signs = np.array([words.SIDES.get(fold(cell), 0) for cell in cells])
    are_signed = bool((values < 0).any())
    wrong = (values != 0) & (np.sign(values) != signs if are_signed else signs == 0)
    for at in np.flatnonzero(wrong)[:1]:
        why = "is neither long nor short" if not signs[at] else "goes against the amount's sign"
        what = f"{shown(cells[at])} {why}. Correct it, or pass --side-column none to go by signs."
        table.refuse(rows[at], side, what, columns.context)
    return values if are_signed else values * signs
