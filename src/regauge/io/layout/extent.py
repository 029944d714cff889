"""Where a table ends, and whether what interrupts it is a footer, another table or damage."""

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from regauge.errors import InputError
from regauge.io.cells import clean_label, is_missing, is_number
from regauge.io.context import ReadContext, shown
from regauge.io.dates import is_date
from regauge.io.table.header import is_header
from regauge.io.table.raw import RawTable, RowIndex


def data_rows(
    table: RawTable, columns: list[int], key: int, readable: NDArray[np.bool_], context: ReadContext
) -> RowIndex:
    """The rows of the first table, given those whose cell in the `key` column is `readable`."""
    good = readable.copy() if table.ragged else readable
    if table.ragged:
        # A line may stop short of columns that have no name and no values, or right after its date.
        needed = max(j for j in columns if j == key or table.names[j] or _has_values(table, j)) + 1
        for line, size in table.ragged.items():
            if size > len(table.names) or (size < needed and not (size == 1 and _dated(table))):
                good[line - table.lines[0]] = False
    if good.all():
        return slice(len(table))
    odd = np.flatnonzero(~good)
    blank = np.zeros(len(table), dtype=bool)
    blank[odd] = _are_blank(table, columns, odd)
    rows = np.flatnonzero(good)
    for row in np.flatnonzero(~good & ~blank).tolist():
        cells = table.row(row)
        if list(map(clean_label, cells)) == table.names and not blank[row - 1]:
            context.notice("skipped the header where it is repeated amid the data")
            continue
        later = rows[rows > row]
        after_gap = row > 0 and bool(blank[row - 1])
        if len(later):
            ends = _starts_a_table(table, row, later[0], after_gap)
        else:
            ends = not _is_damaged_data(cells, key, after_gap)
        if len(later) and context.known is not None and not after_gap:
            ends = False  # A burst of noise in a growing file must not hide all later rows.
        if not ends or not (rows < row).any():
            if context.known is not None and is_header(cells, table.names):
                raise context.error(
                    "names the columns anew, so the rows below it cannot be read with those above. "
                    "Split the file here, or pipe it in.",
                    table.lines[row],
                )
            context.refuse(_damage(table, row, key, context), table.lines[row], cells)
            continue
        last = np.flatnonzero(~blank)[-1]
        where = context.span(table.lines[row], table.lines[last])
        start = shown(" ".join(filter(None, cells)))
        context.notice(f"left out what follows the table ({where}), which starts with {start}")
        if len(later) and context.known is not None and not _repeats(table, key, rows, row):
            # New rows may be among them.
            what = f"seems to start another table, so {where} are not read. If not, remove it."
            context.refuse(context.error(what, table.lines[row]), table.lines[row], cells)
        rows = rows[rows < row]
        break
    return slice(len(rows)) if len(rows) and rows[-1] == len(rows) - 1 else rows


def _dated(table: RawTable) -> bool:
    return is_date(table.sample[0][0])


def _has_values(table: RawTable, column: int) -> bool:
    return any(row[column] for row in table.sample)


def _are_blank(table: RawTable, columns: list[int], rows: NDArray[np.int64]) -> NDArray[np.bool_]:
    blank = np.ones(len(rows), dtype=bool)
    for column in columns:
        cells = table.cells.column(column).take(rows)
        if cells.null_count < len(rows):
            filled = pc.match_substring_regex(cells.cast("string"), r"[^\s\x1a\xa0]")
            blank &= ~filled.fill_null(False).to_numpy()
    return blank


def _starts_a_table(table: RawTable, row: int, resumes: int, after_gap: bool) -> bool:
    """Whether the lines that interrupt the data are the title and header of another table."""
    between = [table.row(i) for i in range(row, min(resumes, row + 50))]
    between = [cells for cells in between if any(cells)]
    if any(map(is_date, between[0])) or not (after_gap or len(between) > 1):
        return False
    return any(
        sum(map(bool, cells)) >= min(2, len(cells) - 1)
        and any(cells[1:] or cells)
        and not any(is_number(cell) or is_date(cell) for cell in cells)
        for cells in between
    )


def _repeats(table: RawTable, key: int, rows: NDArray[np.int64], row: int) -> bool:
    """Whether the rows below `row` go over dates from above it, as a second table does."""
    dates = table.cells.column(key)
    above, below = (
        set(dates.take(part).to_pylist()) for part in (rows[rows < row], rows[rows > row])
    )
    return len(below) > 1 and below <= above  # One date may go on, with later hours or more assets.


def _is_damaged_data(cells: list[str], key: int, after_gap: bool) -> bool:
    """Whether a line after the last good row was meant as one more."""
    if is_date(cells[key]) or is_number(cells[key]):
        return not after_gap or any(is_number(cell) for cell in cells[:key] + cells[key + 1 :])
    return cells[key][:1].isdigit() and any(map(is_number, cells))


def _damage(table: RawTable, row: int, key: int, context: ReadContext) -> InputError:
    line, cells = int(table.lines[row]), table.row(row)
    size = table.ragged.get(line, len(cells))
    return damaged_line(cells, size, key, table.name(key), line, context)


def damaged_line(
    cells: list[str], size: int, key: int, name: str, line: int, context: ReadContext
) -> InputError:
    """The error for a line with the wrong number of cells, or else with a bad date at `key`."""
    if size != len(cells):
        return context.error(
            f"has {size} cell(s) where the table has {len(cells)}; it starts with "
            f"{shown(cells[0])}. Correct or remove the line, or check --delimiter.",
            line,
        )
    if is_missing(cells[key]):
        what = "the date is missing. Correct or remove the line."
    else:
        what = (
            f"{shown(cells[key])} cannot be read as a date or a number. Correct or remove the "
            "line, or see --date-format, --date-order and --date-column."
        )
    return context.error(what, line, name)
