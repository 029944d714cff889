"""The amount on each row of a long table, and whether all are in one currency."""

import re
from typing import Any, NamedTuple

import numpy as np

from regauge.arrays import Floats, Integers
from regauge.errors import InputError
from regauge.io.context import ReadContext
from regauge.io.layout.values import number_parser, read_columns
from regauge.io.numbers import is_missing
from regauge.io.options import listed
from regauge.io.positions import words
from regauge.io.positions.columns import Columns
from regauge.io.table.raw import RawTable

_DASH = r"[$€£¥\s]*[-–—][$€£¥\s]*"  # how accountants write zero
_UNIT = re.compile(r"[€£¥₹₩₽₺$]|\b[A-Z]{3}\b")
_SIGN_OF = {"USD": "$", "EUR": "€", "GBP": "£", "JPY": "¥"}
_CODE = re.compile(r"USD|EUR|GB[PpX]|CHF|JPY|CAD|AUD|HKD|CNY|SEK|NOK|DKK")
_CENTS = re.compile(r"[A-Z]{2}[a-z]")  # GBp is pence, and ZAc cents.


class Formula(NamedTuple):
    """The column of amounts, or those whose product they are."""

    factors: list[int]
    divisors: list[int]

    @property
    def columns(self) -> list[int]:
        return self.factors + self.divisors

    def text(self, table: RawTable) -> str:
        """As --amount-column takes it."""
        product = "*".join(map(table.name, self.factors))
        return "/".join([product, *map(table.name, self.divisors)])

    def terms(self, columns: Columns) -> Floats:
        """Like `read_amounts`, with the inverse of each divisor."""
        matrix = read_amounts(columns.table, self.columns, columns.context)
        below = matrix[len(self.factors) :]
        with np.errstate(divide="ignore"):
            np.reciprocal(below, out=below, where=np.isfinite(below))
        return matrix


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


def formula_of(columns: Columns) -> Formula:
    table, context = columns.table, columns.context
    options: Any = context.options
    if (text := options.get("amount_column")) is None:
        found = _amount_columns(columns)
        names = " times ".join(repr(table.name(j)) for j in found)
        context.assume("amount_column", f"amounts in {names}")
        return Formula(found, [])
    formula = Formula([], [])
    # A name may have these signs too, as in Gain/Loss.
    names = "|".join(map(re.escape, sorted(filter(None, table.names), key=len, reverse=True)))
    for sign, name in re.findall(
        rf"(?i)([*/])\s*({names or '(?!)'}|[^*/]*?)\s*(?=[*/]|$)", f"*{text}"
    ):
        formula[sign == "/"].append(table.find("amount_column", name, context))
    return formula


def _amount_columns(columns: Columns) -> list[int]:
    quantity, price = columns.named(words.QUANTITY), columns.named(words.PRICE)
    price = price or ([] if quantity else columns.mentioning(words.PER_SHARE))
    for pattern in words.AMOUNTS:
        found = columns.named(pattern)
        if pattern is words.VAGUE and (quantity or price):
            break
        if found and pattern is words.VALUE:
            found += [j for j in _rivals(columns, found[0]) if j not in found]
        if len({tuple(columns.cells(j)) for j in found}) > 1:
            raise _ask(columns, f"has amounts in {columns.listed(found)}, and they differ")
        if found:
            return found[:1]
    if product := _quantity_times_price(columns):
        return product
    if quantity:
        raise columns.context.error(
            f"has {columns.listed(quantity)}, but risk needs amounts of money or weights. Add a "
            "column of market values or of prices, or say what makes an amount, as in "
            f"--amount-column {f'{columns.table.name(quantity[0])}*Price'!r}."
        )
    free = [j for j in columns.numeric if columns.names[j] not in words.ASSET_NAMES]
    if not any(columns.names) and len(columns.names) - len(columns.dated) == 2:
        return free[-1:] or [len(columns.names) - 1]
    if len(free) != 1 or price:
        raise _ask(columns, f"does not say which column has the amounts{columns.choices(free)}")
    if words.NO_AMOUNT.search(columns.names[free[0]]):
        raise _ask(columns, f"has only {columns.listed(free)}, which does not sound like positions")
    return free


def _rivals(columns: Columns, amount: int) -> list[int]:
    """The columns that may say what amounts of foreign money, or of coins, are worth."""
    rivals = columns.mentioning(words.EQUIVALENT)
    if columns.names[amount] in ("amount", "amt"):
        rivals += columns.mentioning(words.WORTH)
    return [j for j in sorted({*rivals}) if not words.NO_AMOUNT.search(columns.names[j])]


def _quantity_times_price(columns: Columns) -> list[int]:
    quantity, price = columns.named(words.QUANTITY), columns.named(words.PRICE)
    is_clear = len(quantity) == len(price) == 1
    return quantity + price + columns.named(words.MULTIPLIER)[:1] if is_clear else []


def _ask(columns: Columns, doubt: str) -> InputError:
    return columns.context.error(
        f"{doubt}. Name the one with each position's market value or weight: --amount-column. If "
        "they are parts of it, such as longs and shorts, add a column with their net sum."
    )


def check_size(columns: Columns, formula: Formula, rows: Integers, values: Floats) -> None:
    """No other column may say that the amounts are not yet the money at risk."""
    used = formula.columns
    if "amount_column" in columns.context.options or words.WEIGHT.fullmatch(columns.names[used[0]]):
        return
    _check_no_factor(columns, formula, rows)
    if len(used) == 2:
        _check_are_per_unit(columns, formula, rows)
    elif len(used) == 1 and not words.CONVERTED.fullmatch(columns.names[used[0]]):
        _check_against_product(columns, used[0], rows, values)


def _check_no_factor(columns: Columns, formula: Formula, rows: Integers) -> None:
    used, text = formula.columns, formula.text(columns.table)
    rates = [] if _is_converted(columns, formula) else columns.mentioning(words.FX_RATE)
    scales = columns.mentioning(words.SCALE) if len(used) > 1 else []
    if columns.names[used[0]] in ("amount", "amt") and not columns.named(words.QUANTITY):
        # It may be an amount of shares or coins.
        scales = columns.mentioning(words.PER_SHARE) + columns.named(words.PRICE)
    elif len(used) == 1 and "notional" in columns.names[used[0]]:
        scales = [j for j in columns.numeric if columns.names[j] == "delta"]
    for column in (j for j in rates + scales if j not in used):
        numbers, name = columns.numbers(column)[rows], columns.table.name(column)
        if column in rates:  # One rate for all rows leaves them in one currency.
            matters = len(np.unique(numbers)) > 1
        else:
            matters = bool((numbers[np.isfinite(numbers)] != 1).any())
        if matters:
            raise columns.context.error(
                f"has {name!r}, which may change the amounts. Say how: --amount-column "
                f"{f'{text}*{name}'!r}, or --amount-column {f'{text}/{name}'!r}, or "
                f"--amount-column {text!r} if it does not."
            )


def _check_are_per_unit(columns: Columns, formula: Formula, rows: Integers) -> None:
    """A quantity times a price is not the value of a bond or a future."""
    marked, quantity = columns.saying(words.NOT_PER_UNIT), formula.factors[0]
    if re.search("contracts|lots", columns.names[quantity]):
        marked[quantity] = np.ones(len(columns.table), bool)
    for column, says in marked.items():
        for row in rows[says[rows]][:1]:
            what = (
                "may be priced per 100, or per point. Add a column Multiplier or, if none is "
                f"needed, pass --amount-column {formula.text(columns.table)!r}."
            )
            columns.table.refuse(row, column, what, columns.context)


def _check_against_product(columns: Columns, column: int, rows: Integers, values: Floats) -> None:
    """Futures are settled daily, so brokers give 0 or their open profit as their value."""
    if not (product := _quantity_times_price(columns)):
        return
    table, terms = columns.table, np.abs([columns.numbers(j)[rows] for j in product])
    worth, is_derivative = terms.prod(axis=0), (terms[2:] > 1).any(axis=0)
    for says in columns.saying(words.DERIVATIVE).values():
        is_derivative |= says[rows]
    is_less = np.where(is_derivative, np.abs(values) < worth / 2, values == 0)
    for row in rows[is_less & (worth >= 1)][:1]:  # Less than 1 may have been rounded.
        what = (
            "is far less than the quantity is worth, as for a future. Pass --amount-column "
            f"{Formula(product, []).text(table)!r} or, if it is right, --amount-column "
            f"{table.name(column)!r}."
        )
        table.refuse(row, column, what, columns.context)


def _is_converted(columns: Columns, formula: Formula) -> bool:
    return bool(words.CONVERTED.fullmatch(columns.names[formula.factors[0]]))


def check_one_unit(columns: Columns, formula: Formula, rows: Integers, asset: int) -> None:
    """Dollars and euros cannot be added, nor money and percentages."""
    if "amount_column" in columns.context.options:
        return
    column = formula.factors[:2][-1]
    cells = columns.table.text(column).take(rows).drop_null().unique().to_pylist()
    found = [sign for cell in cells for sign in _UNIT.findall(cell)]
    is_weight = words.WEIGHT.fullmatch(columns.names[column]) or "%" in cells[0]
    if not (_is_converted(columns, formula) or is_weight):
        unnamed = (j for j in columns.textual if all(map(_CODE.fullmatch, columns.distinct(j))))
        for j in {*columns.named(words.CURRENCY), *unnamed} - {asset}:
            written = set(np.array(columns.cells(j))[rows].tolist())
            codes = {c if _CENTS.fullmatch(c) else c.upper() for c in written if not is_missing(c)}
            found = [*codes] if len(codes) > 1 else found
    units = {_SIGN_OF.get(unit, unit) for unit in found}
    if any("%" in cell for cell in cells):
        units |= {"%" if "%" in cell else "money" for cell in cells if re.search("[1-9]", cell)}
    if units == {"%", "money"}:
        raise columns.context.error(
            "has amounts with a percent sign and without, which cannot be added. Write all alike."
        )
    if len(units) > 1:
        text = formula.text(columns.table)
        raise columns.context.error(
            f"has amounts in {listed(sorted(units))}, which cannot be added. Add a column of "
            f"rates, and pass --amount-column {f'{text}*Rate'!r} or, if they are in one unit "
            f"already, --amount-column {text!r}."
        )
