"""A table of cells under its header, whichever format it came from."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from regauge.io.context import ReadContext
from regauge.io.options import flag, suggest

LineNumbers = range | NDArray[np.int64]
RowIndex = slice | NDArray[np.int64]


@dataclass(frozen=True)
class RawTable:
    """The lines from the first row of data to the end of the file."""

    cells: pa.Table
    names: list[str]
    """A label for each column; empty where the file gives none."""
    owners: list[str] | None
    """The asset of each column, where the header has one row of assets and one of fields."""
    lines: LineNumbers
    """The line of the file that each row came from."""
    sample: list[list[str]]
    """The first few rows, as text."""
    delimiter: str = ","
    ragged: dict[int, int] = field(default_factory=dict)
    """The number of cells on each line that has too many or too few."""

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

    def take(self, rows: RowIndex) -> Self:
        """The table of some rows."""
        if isinstance(rows, slice):
            whole = rows.stop == len(self)
            return self if whole else replace(self, cells=self.cells[rows], lines=self.lines[rows])
        lines = self.lines
        lines = lines.start + rows if isinstance(lines, range) else lines[rows]
        return replace(self, cells=self.cells.take(rows), lines=lines)

    def find(self, option: str, name: str, context: ReadContext) -> int:
        """The column that the user named, by its label or its number from 1."""
        for fits in (name.__eq__, lambda label: label.casefold() == name.casefold()):
            for column, label in enumerate(self.names):
                if fits(label):
                    return column
        if name.isdecimal() and 1 <= int(name) <= len(self.names):
            return int(name) - 1
        raise context.error(f"no column {name!r} for {flag(option)}. {suggest(name, self.names)}")


def texts(column: pa.ChunkedArray) -> Iterator[str]:
    """A column's cells as text, converted only as far as they are asked for."""
    start, size = 0, 16
    while start < len(column):
        for cell in column.slice(start, size).to_pylist():
            yield "" if cell is None else str(cell)
        start, size = start + size, min(4 * size, 1 << 16)


def floats(array: pa.Array | pa.ChunkedArray) -> NDArray[np.float64]:
    """An Arrow array of floats in NumPy, with NaN for null."""
    values: NDArray[np.float64] = array.to_numpy(zero_copy_only=False)
    return values
