"""Formulas without a result. A program that writes a workbook leaves that to a spreadsheet."""

import numpy as np

from regauge.io.positions import words
from regauge.io.positions.amounts import formula_of
from regauge.io.positions.columns import Columns


def check_computed(columns: Columns) -> None:
    """Only a total may lack its result, or a figure beside the amounts that the user has named."""
    table, names = columns.table, columns.names
    if table.numbers is None:
        return
    idle = {j for j, name in enumerate(table.names) if words.is_total(name)}
    is_told = "amount_column" in columns.context.options
    if is_told:
        figures = words.NO_AMOUNT, *words.AMOUNTS
        idle |= {j for j, name in enumerate(names) if any(each.search(name) for each in figures)}
        idle -= set(formula_of(columns).columns)
    for column in (j for j in range(len(names)) if j not in idle):
        for row in np.flatnonzero(np.isinf(table.typed(table.numbers, column))).tolist():
            if not any(map(words.is_total, table.row(row))):
                what = (
                    "is a formula without a result. Open the workbook in a spreadsheet, and save it"
                )
                if columns.is_long and not is_told:
                    what += " or, if the amounts are in other columns, name those: --amount-column"
                table.refuse(row, column, f"{what}.", columns.context)
