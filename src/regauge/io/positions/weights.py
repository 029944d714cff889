"""The unit of a file's amounts: money, or weights as fractions, percent or basis points."""

from typing import NamedTuple

import numpy as np

from regauge.arrays import Floats
from regauge.io.positions import words
from regauge.io.positions.columns import Columns
from regauge.weights import MOST_LEVERAGE, seem_weights

_MOST_IF_CALLED_PERCENT = 2
"""Weights whose sizes add up to more are in percent."""
_CASH = 0.1
"""By so much, fractions of a whole book may miss 1."""
_CALLED = {100: "percent", 10_000: "basis points"}


class Unit(NamedTuple):
    """How amounts are written."""

    are_weights: bool
    has_signs: bool
    """Whether cells have a percent sign, by which they are fractions once they are read."""
    called_percent: bool
    in_sheet: bool
    """A sheet stores the cell 5% as 0.05."""
    divisor: int = 1


def unit_of(columns: Columns, used: list[int], amounts: Floats, book: Unit | None) -> Unit:
    """`amounts` are by asset, or by date and asset. A trade has the unit of its `book`."""
    gross = float(np.abs(amounts).sum(axis=-1).max())
    table, context = columns.table, columns.context
    name = columns.names[used[0]] if len(used) == 1 else ""
    named = "weight" in name or bool(words.WEIGHT.fullmatch(name))
    written = (j for j in used if not table.holds_floats(j))
    has_signs = any("%" in cell for j in written for cell in columns.distinct(j))
    called = named and bool(words.PERCENT.search(name))
    are_weights = named or (has_signs and (len(used) == 1 or not columns.is_long))
    unit = Unit(are_weights, has_signs, called, table.numbers is not None)
    divisor: int | None
    if has_signs:
        divisor = 1
    elif named and words.BASIS_POINTS.search(name):
        divisor = 10_000
    elif book is not None:
        divisor = _of_trade(unit, book)
    elif called:
        sums = [gross, *np.atleast_1d(amounts.sum(axis=-1))]
        are_whole = np.isclose(sums, 1, atol=_CASH).any()
        divisor = 1 if gross <= _MOST_IF_CALLED_PERCENT and (unit.in_sheet or are_whole) else 100
    else:
        is_large = gross > MOST_LEVERAGE and "amount_column" not in context.options
        divisor = 100 if named and is_large else 1
    if divisor is None:
        raise context.error(
            "may be in percent or in fractions, since its book is written otherwise. Write its "
            "weights as text with a percent sign, such as -1%."
        )
    is_small = gross / divisor <= MOST_LEVERAGE
    if book is not None and (not is_small if book.are_weights else are_weights):
        own, other = ("money", "weights") if book.are_weights else ("weights", "money")
        raise context.error(
            f"seems to be in {own}, and its book in {other}. Give both in one unit."
        )
    if divisor > 1:
        context.notice(f"took {columns.listed(used)} to be in {_CALLED[divisor]}")
    is_money = columns.is_long and (len(used) > 1 or bool(words.MONEY.search(table.names[used[0]])))
    are_weights = are_weights or (not is_money and seem_weights(amounts))
    return unit._replace(are_weights=are_weights, divisor=divisor)


def _of_trade(trade: Unit, book: Unit) -> int | None:
    """The divisor of bare numbers, or None if it is in doubt."""
    if not trade.called_percent:
        return None if book.has_signs else book.divisor
    if book.called_percent and book.in_sheet == trade.in_sheet and not book.has_signs:
        return book.divisor
    return None if trade.in_sheet else 100
