"""A table's columns as a matrix of floats."""

from itertools import batched, chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from regauge.arrays import Floats
from regauge.io.context import CellError, ReadContext
from regauge.io.numbers import NumberParser, why_unreadable
from regauge.io.table.raw import RawTable

# One call for many columns saves Arrow's overhead, and a limit keeps the copies small.
_CELLS_A_CALL = 1 << 18


class Values(NamedTuple):
    """Some columns of a table, each as a row of a matrix."""

    matrix: Floats
    """NaN where a cell is missing, and infinite where it is no number."""
    unreadable: NDArray[np.bool_]
    percent: bool
    """Whether a number has a percent sign, which suggests returns."""


def read_columns(table: RawTable, columns: list[int], context: ReadContext) -> Values:
    """Parse the columns of text, and copy those that are stored as floats."""
    parser = number_parser(table, columns, context)
    matrix = np.empty((len(columns), len(table)))
    written = {}
    for at, column in enumerate(columns):
        if table.holds_floats(column):
            matrix[at] = table.cells.column(column).to_numpy()
        else:
            written[at] = table.text(column)
    for batch in batched(written, 1 + _CELLS_A_CALL // (len(table) or 1), strict=False):
        chunks = [chunk for at in batch for chunk in written[at].chunks]
        cells = pa.chunked_array(chunks, pa.string()).combine_chunks()
        matrix[list(batch)] = parser.parse_column(cells).reshape(len(batch), len(table))
    parser.blank_missing(matrix)
    return Values(matrix, np.isinf(matrix), parser.saw_percent)


def number_parser(table: RawTable, columns: list[int], context: ReadContext) -> NumberParser:
    """A parser that has settled the decimal mark of these columns."""
    parser = NumberParser(context, table.delimiter)
    written = [column for column in columns if not table.holds_floats(column)]
    if written:  # Columns that are not wanted still show how the file writes its numbers.
        parser.look_for_decimal(chain.from_iterable(table.sample))
    if parser.decimal is None and any(parser.needs_settling(table.text(j)) for j in written):
        try:
            parser.settle([cell for j in written for cell in table.text(j).to_pylist()])
        except CellError as error:
            at, row = divmod(error.position, len(table))
            raise context.error(str(error), table.lines[row], table.name(written[at])) from None
    return parser


def refuse_cell(table: RawTable, row: int, column: int, context: ReadContext) -> None:
    """Refuse the line of a cell that should have been a number."""
    table.refuse(row, column, why_unreadable(table.cell(row, column)), context)
