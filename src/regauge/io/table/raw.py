"""A table of cells under its header, whichever format it came from."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from regauge.arrays import Floats, Integers
from regauge.io.context import ReadContext
from regauge.io.numbers import is_missing
from regauge.io.options import flag, suggest

type TextRow = list[str]
type LineNumbers = range | Integers
type RowIndex = slice | Integers

_TEXT = pa.string()


@dataclass(frozen=True)
class RawTable:
    """The lines from the first row of data to the end of the file, footers included."""

    cells: pa.Table
    """Text, with null for blank. From Parquet, a column may also be floats or times."""
    names: list[str]
    """A label for each column; empty where the file gives none."""
    owners: list[str] | None
    """The asset of each column, where the header has one row of assets and one of fields."""
    lines: LineNumbers
    """The line of the file that each row came from."""
    sample: list[TextRow]
    """The first few rows, as text."""
    delimiter: str = ","
    ragged: dict[int, int] = field(default_factory=dict)
    """The number of cells on each line that has too many or too few."""
    numbers: Floats | None = None
    """A sheet's typed numbers by line and column, with NaN for its other cells."""
    dates: NDArray[np.datetime64] | None = None
    """Likewise its typed dates. In `cells`, both are text that serves only to find the layout."""
    counts_from_1904: bool = False
    """Whether day numbers are those of Excel's 1904 date system."""
    open_cell: tuple[int, int] | None = None
    """The line and the column in which a text ends, if no line end follows."""

    def __len__(self) -> int:
        return len(self.lines)

    def name(self, column: int) -> str:
        """What messages and results call a column."""
        return self.names[column] or f"column{column + 1}"

    def cell(self, row: int | np.integer, column: int) -> str:
        """One cell as text."""
        value = self.cells.column(column)[row].as_py()
        return "" if value is None else str(value).strip()

    def row(self, row: int) -> list[str]:
        """One row as text."""
        return [self.cell(row, column) for column in range(len(self.names))]

    def text(self, column: int) -> pa.ChunkedArray:
        """One column as text."""
        cells = self.cells.column(column)
        return cells if cells.type == _TEXT else cells.cast(_TEXT)

    def holds_floats(self, column: int) -> bool:
        """Whether a whole column is stored as floats, and so needs no parsing."""
        return bool(pa.types.is_floating(self.cells.field(column).type))

    def typed(self, grid: NDArray[Any], column: int) -> NDArray[Any]:
        """One column of `numbers` or `dates`, in the table's rows."""
        return grid[:, column].take(np.asarray(self.lines, np.intp) - 1)

    def written(self, column: int) -> pa.ChunkedArray:
        """One column as text, without the cells that a sheet stores as numbers."""
        if self.numbers is None:
            return self.text(column)
        return pc.if_else(np.isnan(self.typed(self.numbers, column)), self.text(column), None)

    def is_empty(self, column: int) -> bool:
        """Whether a column has no value at all."""
        if not all(is_missing(row[column]) for row in self.sample):
            return False
        return all(map(is_missing, self.text(column).drop_null().unique().to_pylist()))

    def is_open(self, row: int, column: int) -> bool:
        """Whether the text ends in this cell, without a line end."""
        return self.open_cell == (self.lines[row], column)

    def take(self, rows: RowIndex) -> Self:
        """The table of some rows."""
        if isinstance(rows, slice):
            return replace(self, cells=self.cells[rows], lines=self.lines[rows])
        lines = self.lines
        lines = lines.start + rows if isinstance(lines, range) else lines[rows]
        return replace(self, cells=self.cells.take(rows), lines=lines)

    def refuse(self, row: int, column: int, what: str, context: ReadContext) -> None:
        """Refuse the line of a cell. `what` says what is wrong with it."""
        line = self.lines[row]
        context.refuse(context.error(what, line, self.name(column)), line, self.row(row))

    def find(self, option: str, name: str, context: ReadContext) -> int:
        """The column that the user named, by its label or its number from 1."""
        for fits in (name.__eq__, lambda label: label.casefold() == name.casefold()):
            for column, label in enumerate(self.names):
                if fits(label):
                    return column
        if name.isdecimal() and 1 <= int(name) <= len(self.names):
            return int(name) - 1
        raise context.error(f"no column {name!r} for {flag(option)}. {suggest(name, self.names)}")


def fitted(row: TextRow, width: int) -> tuple[TextRow, int]:
    """A row padded or cut to `width`, and its true size. Blank cells past the end do not count."""
    size = len(row)
    if size == width:
        return row, size
    spare_but_blank = size > width and not any(map(str.strip, row[width:]))
    return (row + [""] * width)[:width], width if spare_but_blank else size
