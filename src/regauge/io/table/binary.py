"""Workbooks and Parquet files to a `RawTable`."""

import csv
import io
import re
import zipfile
import zlib
from dataclasses import replace
from datetime import date, datetime
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from regauge.errors import InputError
from regauge.io.context import ReadContext
from regauge.io.options import listed, suggest
from regauge.io.source import arrow_copy, check_size
from regauge.io.table.delimited import FindStart, check_is_no_markup, read_delimited
from regauge.io.table.header import split_labels
from regauge.io.table.raw import RawTable
from regauge.io.words import clean_label

_NUMBERS = float, int
_DAMAGED = "If it is damaged, fetch it again; if it is really text, pass --file-format csv."
# Calamine applies the date system to dates, but does not tell it. These are its marks in xlsx, in
# ods, and among the records of xls and of xlsb.
_SYSTEM_1904 = re.compile(
    rb"""date1904\s*=\s*["'][1t]|null-date [^>]*"1904|\x22\0\x02\0\x01\0\x0e\0\x02\0"""
    rb"|(?s:\A\x83\x01.{,200}?\x99\x01.)[\x01\x09\x21\x29]"
)
_ERROR_CELL = re.compile(
    rb'(<(?:\w+:)?c [^<>]{,99}\bt=)"e"'
)  # Calamine gives these as empty cells.
_FORMULA_CELL = re.compile(
    rb"(<(\w+:|)c\b[^<>]*)>\s*<\2f\b[^<>]*(?:/>|>[^<]*</\2f>)\s*(?:<\2v\s*/>|<\2v>(0?)</\2v>)?"
    rb"\s*</\2c>"
)
"""One whose result is missing, empty or 0."""
_LEFT_TO_COMPUTE = re.compile(rb"""fullCalcOnLoad\s*=\s*["'][1t]""")


class Sheet(NamedTuple):
    """A sheet's table, and the record of how that was found."""

    name: str
    table: RawTable
    found: ReadContext


def read_workbook(
    data: pa.Buffer, context: ReadContext, find_start: FindStart = None
) -> list[Sheet]:
    """The visible sheets that hold a table, or the one asked for.

    Sheets have the same titles, footers and numbers-as-text as CSV files, so their layout is
    found in the same way. Their numbers and dates are then taken as they are stored.
    """
    from python_calamine import (
        CalamineError,
        CalamineWorkbook,
        MergedCellsNotSupported,
        SheetVisibleEnum,
    )

    context.unit = "row"
    check_is_no_markup(data, context)  # Web sites hand out such pages as .xls.
    try:
        file, settings = _unpacked(data.to_pybytes(), context)
        book = CalamineWorkbook.from_filelike(file)
        names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        if wanted := context.options.get("sheet"):
            names = [_find_sheet(wanted, book.sheet_names, context)]
        sheets, failures = list[Sheet](), []
        for name in names:
            text = io.StringIO()
            try:
                sheet = book.get_sheet_by_name(name, load_merged_cells=True)
                merged = sheet.merged_cell_ranges
            except MergedCellsNotSupported:
                sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
            # A stray cell far from the table makes a small file a huge grid, at 32 bytes a cell.
            try:
                check_size(32 * sheet.total_height * sheet.total_width, context)
            except InputError:
                if not sheets:
                    raise
                context.notice(f"left out the sheet {name!r}, which is too large")
                continue
            rows = sheet.to_python(skip_empty_area=False)
            _fill_down(rows, merged)
            csv.writer(text).writerows([_text(cell) for cell in row] for row in rows)
            trial = ReadContext(context.source, {**context.options, "delimiter": ","}, context.unit)
            trial.keeps_marks = context.keeps_marks
            try:
                table = read_delimited(arrow_copy(text.getvalue().encode()), trial, find_start)
            except InputError as failure:
                failures.append(failure)
                continue
            table = replace(
                table,
                numbers=np.array(_only(rows, _NUMBERS), float),
                dates=np.array(_only(rows, (date, datetime)), "M8[us]"),
                counts_from_1904=bool(_SYSTEM_1904.search(settings)),
            )
            sheets.append(Sheet(name, table, trial))
    except (
        CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        OSError,
        EOFError,
        RuntimeError,
    ) as error:
        raise context.error(f"cannot be read as a workbook ({error}). {_DAMAGED}") from None
    if sheets:
        return sheets
    others = [name for name in book.sheet_names if name not in names]
    remedy = f" Or pass --sheet for {listed(others)}." if others else ""
    raise InputError(
        f"{failures[0] if failures else context.error('has no visible sheet.')}{remedy}"
    )


def read_parquet(data: pa.Buffer, context: ReadContext) -> RawTable:
    """A Parquet table, with a pandas index moved to the front."""
    import pyarrow.parquet as parquet

    context.unit = "row"
    try:
        file = parquet.ParquetFile(pa.BufferReader(data))
        about = file.metadata
        unpacked = sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups))
        # Runs of one value take no room in the file, but eight bytes a cell in memory.
        check_size(max(unpacked, 8 * about.num_rows * about.num_columns), context)
        stored = file.read()
        origin = stored.schema.pandas_metadata or {}
        index = origin.get("index_columns", [])
        types = {each.get("field_name"): each["numpy_type"] for each in origin.get("columns", [])}
        order = sorted(range(stored.num_columns), key=lambda j: stored.field(j).name not in index)
        columns = [_plain(stored.column(j), types.get(stored.field(j).name, "")) for j in order]
    except (pa.ArrowException, OSError) as error:
        raise context.error(f"cannot be read as Parquet ({error}). {_DAMAGED}") from None
    if not stored.num_rows or not columns:
        raise context.error("has no rows of numbers. Export it again.")
    labels = [clean_label(stored.field(j).name) for j in order]
    names, owners = split_labels(["" if n.startswith("__index_level") else n for n in labels])
    cells = pa.table(columns, [str(j) for j in order])
    first = [[_text(cell) for cell in column.slice(0, 8).to_pylist()] for column in columns]
    sample = [list(row) for row in zip(*first, strict=True)]
    return RawTable(cells, names, owners, range(1, cells.num_rows + 1), sample)


def _unpacked(data: bytes, context: ReadContext) -> tuple[io.BytesIO, bytes]:
    """A workbook in a fresh archive, and the part that holds its settings.

    Calamine refuses archives with harmless flaws that Excel and Python's zipfile accept.
    """
    if not data.startswith(b"PK"):
        return io.BytesIO(data), data
    file, settings = io.BytesIO(), b""
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(file, "w") as new:
        check_size(sum(member.file_size for member in old.infolist()), context)
        for name in old.namelist():
            if name.endswith(("workbook.xml", "workbook.bin")) or name == "content.xml":
                settings = old.read(name)
        for name in dict.fromkeys(old.namelist()):
            part = old.read(name)
            if context.keeps_marks and name.startswith("xl/worksheets/"):
                part = _with_marks(part, bool(_LEFT_TO_COMPUTE.search(settings)))
            new.writestr(name, part)
    file.seek(0)
    return file, settings


def _with_marks(sheet: bytes, is_left_to_compute: bool) -> bytes:
    """With errors as text, and infinity for a formula's missing result. Some writers put 0."""

    def marked(cell: re.Match[bytes]) -> bytes:
        start, prefix, zero = cell.groups()
        if not is_left_to_compute and (zero or b't="str"' in start):
            return cell[0]
        start = re.sub(rb'\st="\w*"', b"", start)
        return b"%s><%sv>inf</%sv></%sc>" % (start, prefix, prefix, prefix)

    return _FORMULA_CELL.sub(marked, _ERROR_CELL.sub(rb'\1"str"', sheet))


def _fill_down(rows: list[list[Any]], merged: list[Any]) -> None:
    """Repeat a label in the rows of numbers that it spans. An amount must count only once."""
    for (top, left), (bottom, right) in merged:
        for row in rows[top + 1 : bottom + 1] if left == right else ():
            is_label = left == 0 or (left < len(row) and type(rows[top][left]) not in _NUMBERS)
            if is_label and any(type(cell) in _NUMBERS for cell in row):
                row[left] = rows[top][left]


def _only(rows: list[list[Any]], types: tuple[type, ...]) -> list[list[Any]]:
    return [[cell if type(cell) in types else None for cell in row] for row in rows]


def _find_sheet(wanted: str, names: list[str], context: ReadContext) -> str:
    if wanted in names:
        return wanted
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise context.error(f"no sheet {wanted!r} for --sheet. {suggest(wanted, names)}")


def _text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e19:
        return str(int(cell))  # Codes and dates such as 20240102 are stored as floats.
    return "" if cell is None else " ".join(str(cell).splitlines())  # A row stays one line.


def _plain(column: pa.ChunkedArray, pandas_type: str) -> pa.ChunkedArray:
    """A column as numbers, as times, or else as text."""
    if pandas_type.startswith("period["):  # Periods are stored as their count from 1970.
        counts = column.cast(pa.int64()).fill_null(np.iinfo(np.int64).min).to_numpy()
        periods = pd.PeriodIndex.from_ordinals(counts, freq=pandas_type[7:-1])
        column = pa.chunked_array([pa.array(periods.start_time)])
    kind = column.type
    if pa.types.is_floating(kind):
        return column.cast(pa.float64())
    if pa.types.is_decimal(kind):  # Only by way of their digits does Arrow give the nearest float.
        return column.cast(pa.string()).cast(pa.float64())
    if pa.types.is_nested(kind):
        return pa.chunked_array([pa.nulls(len(column), pa.string())])
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return column.cast(pa.timestamp("us", getattr(kind, "tz", None)), safe=False)
    return column.cast(pa.string())
