"""Whole columns of cells to floats.

Arrow converts the spellings that it can be trusted with; `cells.parse_number` has the last word
on every other cell.
"""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from regauge.errors import InputError
from regauge.io.cells import decimal_marks, digits_pattern, find_decimal, parse_number
from regauge.io.context import ReadContext, shown
from regauge.io.table.raw import RawTable, floats, texts

# French's library and several data vendors write these for "no value".
_SENTINELS = (-99.99, -999.0, -9999.0, -99999.0)
ABOVE_ALL_MARKS = max(_SENTINELS)
_BATCH_CELLS = 1 << 20
_FLOAT = pa.float64()


class Numbers(NamedTuple):
    """Columns as the rows of a matrix, with NaN where a cell is missing or unreadable."""

    values: NDArray[np.float64]
    unreadable: NDArray[np.bool_]
    percent: bool


def read_numbers(table: RawTable, columns: list[int], context: ReadContext) -> Numbers:
    """Convert some columns of a table."""
    values = np.empty((len(columns), len(table)))
    unreadable = np.zeros(values.shape, dtype=bool)
    types = table.cells.schema.types
    plain = [i for i, column in enumerate(columns) if types[column] == _FLOAT]
    written = sorted(set(range(len(columns))).difference(plain))
    if plain:
        _copy_floats(table.cells.select([columns[i] for i in plain]), values, plain)
    arrays = {i: table.cells.column(columns[i]).cast(pa.string()) for i in written}
    percent = False
    if written and len(table):
        decimal = _decimal(table, [columns[i] for i in written], context)
        # One call for many columns saves Arrow's overhead; batches keep the copies small.
        step = max(1, _BATCH_CELLS // len(table))
        for start in range(0, len(written), step):
            batch = written[start : start + step]
            cells = pa.concat_arrays([chunk for i in batch for chunk in arrays[i].chunks])
            converted, bad, signs = _convert(cells, decimal, context)
            values[batch] = converted.reshape(len(batch), -1)
            if bad is not None:
                unreadable[batch] = bad.reshape(len(batch), -1)
            percent |= signs
    blank_marks(values, unreadable, context)
    return Numbers(values, unreadable, percent)


def _copy_floats(cells: pa.Table, values: NDArray[np.float64], rows: list[int]) -> None:
    target = slice(None) if len(rows) == len(values) else rows
    start = 0
    for batch in cells.to_batches():
        if batch.num_rows:
            block = batch.to_tensor(null_to_nan=True, row_major=False).to_numpy()
            values[target, start : start + batch.num_rows] = block.T
            start += batch.num_rows


def _decimal(table: RawTable, columns: list[int], context: ReadContext) -> str:
    if given := context.options.get("decimal"):
        return given

    def cells() -> Iterator[str]:
        return chain.from_iterable(texts(table.cells.column(column)) for column in columns)

    # Columns that are not wanted still show how the file writes its numbers.
    decimal = find_decimal(chain.from_iterable(table.sample)) or find_decimal(cells())
    if decimal == ",":
        context.assume("decimal", "decimal commas")
        context.settled["decimal"] = ","
    if decimal:
        return decimal
    # A point is the decimal mark by default, except where semicolons hint at another locale.
    marks = ",." if table.delimiter == ";" else ","
    for position, cell in enumerate(cells()):
        if any(mark in cell for mark in marks) and decimal_marks(cell):
            column = columns[position // len(table)]
            raise context.error(
                f"{shown(cell)} is {parse_number(cell, '.'):g} or {parse_number(cell, ','):g}, "
                "and no other number settles it. Pass --decimal . or --decimal ,",
                table.lines[position % len(table)],
                table.name(column),
            )
    return "."


def _convert(
    cells: pa.Array, decimal: str, context: ReadContext
) -> tuple[NDArray[np.float64], NDArray[np.bool_] | None, bool]:
    """The values, the cells that are no numbers (if any), and whether '%' occurs."""
    cells = pc.ascii_trim_whitespace(cells)
    if decimal == "." and (values := _cast(cells)) is not None:
        return values, None, False
    usual = pc.match_substring_regex(cells, rf"^-?\$?{digits_pattern(decimal)}([eE][-+]?\d+)?$")
    bare = cells.filter(usual)
    present = bytes(bare.buffers()[2] or b"")
    for mark in ", '$" if decimal == "." else ". '$,":
        if mark.encode() in present:
            bare = pc.replace_substring(bare, mark, "." if mark == decimal else "")
    values = np.full(len(cells), np.nan)
    values[pc.indices_nonzero(usual).to_numpy()] = floats(bare.cast(pa.float64()))
    others = pc.indices_nonzero(pc.invert(usual))
    if not len(others):
        return values, None, False
    encoded = cells.take(others).dictionary_encode()
    words = encoded.dictionary.to_pylist()
    missing = context.options.get("missing") or ()
    parsed = [np.nan if word in missing else parse_number(word, decimal) for word in words]
    places, codes = others.to_numpy(), encoded.indices.to_numpy()
    values[places] = np.array(parsed, dtype=float)[codes]
    bad = np.zeros(len(cells), dtype=bool)
    bad[places] = np.array([value is None for value in parsed])[codes]
    signs = any("%" in word for word, value in zip(words, parsed, strict=True) if value)
    return values, bad, signs


def _cast(cells: pa.Array) -> NDArray[np.float64] | None:
    try:
        # A failing cast is slow, as it visits every cell; most failures show at the start.
        if len(cells) > 64:
            cells.slice(0, 32).cast(pa.float64())
        return floats(cells.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None


def blank_marks(
    values: NDArray[np.float64], unreadable: NDArray[np.bool_], context: ReadContext
) -> None:
    """Turn the numbers that stand for "no value" into NaN, and mark infinities."""
    if not values.size:
        return
    for word in context.options.get("missing") or ():
        if word.lower().lstrip("+-") in ("inf", "infinity"):
            values[np.isinf(values)] = np.nan
        elif (mark := parse_number(word, find_decimal([word]) or ".")) is not None:
            values[values == mark] = np.nan
    low, high = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
    if low == -np.inf or high == np.inf:
        unreadable |= np.isinf(values)
    for mark in _SENTINELS:
        if low <= mark and "missing" not in context.options and (hits := values == mark).any():
            values[hits] = np.nan
            context.assume("missing", f"{mark:g} means missing")


def refuse_cell(table: RawTable, row: int, column: int, context: ReadContext) -> None:
    """Refuse the line of a cell that should have been a number."""
    error = unreadable_cell(table.cell(row, column), table.lines[row], table.name(column), context)
    context.refuse(error, table.lines[row], table.row(row))


def unreadable_cell(cell: str, line: int, column: str, context: ReadContext) -> InputError:
    """The error for a cell that should have been a number."""
    if len(decimal_marks(cell)) == 1 and ("," in cell or "." in cell):
        what = "does not have the decimal mark of the other numbers. Correct it, or see --decimal."
    else:
        what = "is not a finite number. Correct it or, if it means no value, list it in --missing."
    return context.error(f"{shown(cell)} {what}", line, column)
