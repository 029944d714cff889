"""A table's columns as a matrix of floats."""

import re
from itertools import batched
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from regauge.arrays import Floats
from regauge.io.context import CellError, ReadContext
from regauge.io.cut_short import ROWS_COMPARED, is_cut, why_cut
from regauge.io.numbers import UNREADABLE, NumberParser, is_number, why_unreadable
from regauge.io.table.raw import RawTable
from regauge.io.words import RETURN_FIELDS, fold

# One call for many columns saves Arrow's overhead, and a limit keeps the copies small.
_CELLS_A_CALL = 1 << 18
_DOTTED_DATE = re.compile(r"\d\d?\.\d\d?\.\d\d")
_THOUSAND = re.compile(r"(?:\d{3}|[1-9]\d?\.\d{3})?")
_SIDES = r"^\d{3}$", r"^[1-9]\.\d{3}$"
_CRSP_FIELD = re.compile(r"(?:dly|mth)?(?:prc|retx?)")
_CRSP_CODES = (-44.0, -55.0, -66.0, -77.0, -88.0, -99.0)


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
            written[at] = table.written(column)
    for batch in batched(written, 1 + _CELLS_A_CALL // (len(table) or 1), strict=False):
        chunks = [chunk for at in batch for chunk in written[at].chunks]
        cells = pa.chunked_array(chunks, pa.string()).combine_chunks()
        matrix[list(batch)] = parser.parse_column(cells).reshape(len(batch), len(table))
    if table.numbers is not None:
        for values, column in zip(matrix, columns, strict=True):
            np.fmax(values, table.typed(table.numbers, column), out=values)  # One of two is NaN.
    parser.blank_missing(matrix)
    _apply_crsp_marks(table, columns, matrix, context)
    if table.open_cell and (last := table.open_cell[1]) in columns:
        for row in np.flatnonzero(np.equal(table.lines, table.open_cell[0])).tolist():
            above = table.text(last)[max(row - ROWS_COMPARED, 0) : row].drop_null().to_pylist()
            if is_cut(table.cell(row, last), above, parser.decimal or "."):
                matrix[columns.index(last), row] = UNREADABLE
    return Values(matrix, np.isinf(matrix), parser.saw_percent)


def number_parser(table: RawTable, columns: list[int], context: ReadContext) -> NumberParser:
    """A parser that has settled the decimal mark of these columns."""
    written = [column for column in columns if not table.holds_floats(column)]
    parser = NumberParser(context, _may_group_by_points(table, written))
    if written and table.numbers is None:
        # Columns that are not wanted still show how the file writes its numbers.
        text = [j for j in range(len(table.names)) if not table.holds_floats(j)]
        parser.look_for_decimal(row[j] for row in table.sample for j in text)
    if parser.decimal is None and any(parser.needs_settling(table.written(j)) for j in written):
        try:
            parser.settle([cell for j in written for cell in table.written(j).to_pylist()])
        except CellError as error:
            at, row = divmod(error.position, len(table))
            raise context.error(str(error), table.lines[row], table.name(written[at])) from None
    return parser


def _may_group_by_points(table: RawTable, columns: list[int]) -> bool:
    """Whether 2.013 may be 2013: the file looks continental, or a column has 992 and 1.005."""
    has_dotted_dates = any(map(_DOTTED_DATE.match, table.sample[0][:3]))
    if table.delimiter == ";" or (has_dotted_dates and table.delimiter != ","):
        return True
    alike = (j for j in columns if all(_THOUSAND.fullmatch(row[j]) for row in table.sample))
    return any(
        all(pc.any(pc.match_substring_regex(table.written(j), each)).as_py() for each in _SIDES)
        for j in alike
    )


def refuse_cell(table: RawTable, row: int, column: int, context: ReadContext) -> None:
    """Refuse the line of a cell that should have been a number."""
    cell = table.cell(row, column)
    explain = why_cut if table.is_open(row, column) and is_number(cell) else why_unreadable
    table.refuse(row, column, explain(cell), context)


def read_companion(table: RawTable, columns: list[int], context: ReadContext) -> Floats:
    """Fields that are only consulted. Their flaws are gaps, and refuse nothing."""
    quiet = ReadContext(options={"decimal": context.settled.get("decimal", ".")} | context.options)
    matrix = read_columns(table, columns, quiet).matrix
    return np.where(np.isinf(matrix), np.nan, matrix)


def _apply_crsp_marks(
    table: RawTable, columns: list[int], matrix: Floats, context: ReadContext
) -> None:
    """Undo CRSP's marks, which extracts of its data keep.

    It gives the reason for a missing return as a letter or a code, and marks a price that is the
    middle of bid and ask with a minus sign.
    """
    field = fold(table.names[columns[0]]) if len(columns) == 1 else ""  # RET may be a ticker.
    is_crsp = bool(field) and (_CRSP_FIELD.fullmatch(field) or "permno" in map(fold, table.names))
    if is_crsp or field in RETURN_FIELDS:
        bad = np.flatnonzero(np.isinf(matrix[0]))
        cells = table.text(columns[0]).take(bad).to_pylist()
        matrix[0, bad[[len(cell.strip()) == 1 and cell.isupper() for cell in cells]]] = np.nan
    if is_crsp and field.endswith("prc") and len(table.names) > 2:
        np.abs(matrix, out=matrix)
    if np.fmin.reduce(matrix, axis=None, initial=0) > max(_CRSP_CODES):
        return
    codes = np.isin(matrix, _CRSP_CODES)
    rest = matrix[~codes & np.isfinite(matrix)]
    # No simple return is below -1, so among such returns these can only be codes.
    fractions = rest.min() >= -1 and np.median(rest) < 1 if len(rest) else is_crsp
    if codes.any() and fractions and (is_crsp or "missing" not in context.options):
        matrix[codes] = np.nan
        context.assume("missing", "CRSP's codes from -44 to -99 mean missing")
