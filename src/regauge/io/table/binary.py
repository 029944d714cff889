"""Workbooks and Parquet files to a `RawTable`."""

import csv
import io
import zipfile

import pyarrow as pa

from regauge.errors import InputError
from regauge.io.context import ReadContext
from regauge.io.options import suggest
from regauge.io.source import arrow_copy, check_size
from regauge.io.table.delimited import read_delimited
from regauge.io.table.header import split_labels
from regauge.io.table.raw import RawTable
from regauge.io.words import clean_label

_DAMAGED = "If it is damaged, fetch it again; if it is really text, pass --file-format csv."


def read_workbook(data: pa.Buffer, context: ReadContext) -> RawTable:
    """The first sheet that holds a table, or the one asked for.

    Sheets have the same titles, footers and numbers-as-text as CSV files, so they take that path.
    """
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    context.unit = "row"
    try:
        if zipfile.is_zipfile(io.BytesIO(data)):
            members = zipfile.ZipFile(io.BytesIO(data)).infolist()
            check_size(sum(member.file_size for member in members), context)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        if wanted := context.options.get("sheet"):
            names = [_find_sheet(wanted, book.sheet_names, context)]
        failures = []
        for name in names:
            text = io.StringIO()
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            # A stray cell far from the table makes a small file a huge grid, at 32 bytes a cell.
            check_size(32 * sheet.total_height * sheet.total_width, context)
            rows = sheet.to_python(skip_empty_area=False)
            csv.writer(text).writerows([_text(cell) for cell in row] for row in rows)
            trial = ReadContext(context.source, {**context.options, "delimiter": ","}, context.unit)
            try:
                table = read_delimited(arrow_copy(text.getvalue().encode()), trial)
            except InputError as failure:
                failures.append(failure)
                continue
            if len(names) > 1:
                context.assume("sheet", f"sheet {name!r} of {len(names)}")
            context.assumptions += trial.assumptions
            context.notices += trial.notices
            return table
    except (CalamineError, zipfile.BadZipFile, OSError) as error:
        raise context.error(f"cannot be read as a workbook ({error}). {_DAMAGED}") from None
    raise failures[0] if failures else context.error("has no visible sheet. Pass --sheet.")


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
        index = (stored.schema.pandas_metadata or {}).get("index_columns", [])
        order = sorted(range(stored.num_columns), key=lambda j: stored.field(j).name not in index)
        columns = [_plain(stored.column(j)) for j in order]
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


def _find_sheet(wanted: str, names: list[str], context: ReadContext) -> str:
    if wanted in names:
        return wanted
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise context.error(f"no sheet {wanted!r} for --sheet. {suggest(wanted, names)}")


def _text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e19:
        return str(int(cell))  # Codes and dates such as 20240102 are stored as floats.
    return "" if cell is None else str(cell)


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A column as numbers, as times without a zone, or else as text."""
    kind = column.type
    if pa.types.is_floating(kind):
        return column.cast(pa.float64())
    if pa.types.is_nested(kind):
        return pa.chunked_array([pa.nulls(len(column), pa.string())])
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        zone = getattr(kind, "tz", None)
        column = column.cast(pa.timestamp("us", zone), safe=False)
        if zone is None:
            return column
    return column.cast(pa.string())
