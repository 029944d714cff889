"""Where a table ends, and whether what interrupts it is a footer, another table or damage."""

from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from regauge.arrays import Integers
from regauge.errors import InputError
from regauge.io.context import ReadContext, shown
from regauge.io.dates.parser import why_no_date
from regauge.io.dates.written import is_date
from regauge.io.numbers import is_number
from regauge.io.table.header import is_header
from regauge.io.table.raw import RawTable, RowIndex
from regauge.io.words import ASSET_NAMES, DATE_NAMES, clean_label, fold

_LONGEST_SUMMARY = 20


def data_rows(
    table: RawTable, columns: list[int], key: int, readable: NDArray[np.bool_], context: ReadContext
) -> RowIndex:
    """The rows of data in the first table, without blank lines, footers and later tables.

    `readable` marks the rows whose cell in the `key` column is a date or a row number. Any other
    line that is not blank either ends the table, with a notice, or is refused as damaged.
    """
    good = readable.copy()
    if table.ragged:
        needed = cells_needed(table, columns, key)
        for line, size in table.ragged.items():
            good[line - table.lines[0]] &= is_whole(table, size, needed)
    if table.open_cell and table.open_cell[1] == key and len(table) > 1:
        # A text that breaks off in its date: 2024-01-1 is no holiday on the first.
        shortest = pc.min(pc.utf8_length(pc.utf8_trim_whitespace(table.text(key)[:-1]))).as_py()
        good[-1] &= not is_date(last := table.cell(-1, key)) or len(last) >= (shortest or 0)
    if good.all():
        return slice(len(table))
    unread = np.flatnonzero(~good)
    blank = np.zeros(len(table), dtype=bool)
    blank[unread] = _are_blank(table, columns, unread)
    rows = np.flatnonzero(good)
    for row in np.flatnonzero(~good & ~blank).tolist():
        cells = table.row(row)
        earlier, later = rows[rows < row], rows[rows > row]
        after_gap = row > 0 and bool(blank[row - 1])
        if list(map(clean_label, cells)) == table.names and (
            not after_gap or (row + 1 in later[:1] and _goes_on(table, key, earlier, later))
        ):
            context.notice("skipped the header where it is repeated amid the data")
            continue
        if len(later):
            ends = _starts_a_table(table, row, later[0], after_gap)
            titled = after_gap and not any(map(is_number, cells))
            ends = ends or (titled and _repeats(table, key, earlier, later))
        else:
            ends = not _is_damaged_data(cells, key, after_gap)
        if len(later) and context.known is not None and not after_gap:
            ends = False  # A burst of noise in a growing file must not hide all later rows.
        if not ends or not len(earlier):
            if is_header(cells, table.names):
                raise context.error(
                    "names the columns anew, so the rows below it cannot be read with those above. "
                    "Split the file here, and give both parts.",
                    table.lines[row],
                )
            context.refuse(_damage(table, row, key, context), table.lines[row], cells)
            continue
        rest = row + np.flatnonzero(~blank[row:])
        _check_is_main_table(table, key, len(earlier), rest, context)
        where = _leave_out(table, row, rest[-1], context)
        if len(later) and context.known is not None and not _repeats(table, key, earlier, later):
            # New rows may be among them.
            what = f"seems to start another table, so {where} are not read. If not, remove it."
            context.refuse(context.error(what, table.lines[row]), table.lines[row], cells)
        rows = earlier
        break
    return slice(len(rows)) if len(rows) and rows[-1] == len(rows) - 1 else rows


def first_table(table: RawTable, times: NDArray[Any], context: ReadContext) -> slice:
    """The rows of a wide table, up to a gap after which its dates start over with other values."""
    if isinstance(table.lines, range) or context.known is not None:
        return slice(None)
    gaps, steps = np.diff(table.lines), np.sign(np.diff(times.view(np.int64)))
    restarts = (gaps > gaps.min(initial=gaps.max(initial=0))) & (steps != steps[:1])
    for row in (1 + np.flatnonzero(restarts))[:1].tolist():
        _, above, below = np.intersect1d(times[:row], times[row:], return_indices=True)
        repeats = len(below) > 1 and 2 * len(below) > min(row, len(times) - row)
        if repeats and table.row(above[0]) != table.row(row + below[0]):
            _leave_out(table, row, len(table) - 1, context)
            return slice(row)
    return slice(None)


def _leave_out(table: RawTable, first: int, last: int, context: ReadContext) -> str:
    """Give notice that these rows are not read, and return their place."""
    where = context.span(table.lines[first], table.lines[last])
    start = shown(" ".join(filter(None, table.row(first))))
    context.notice(f"left out what follows the table ({where}), which starts with {start}")
    return where


def _check_is_main_table(
    table: RawTable, key: int, size: int, rest: Integers, context: ReadContext
) -> None:
    """Ask which table is meant, if one of `size` rows seems a summary of what is in the `rest`."""
    if size > _LONGEST_SUMMARY or context.known or "header_line" in context.options:
        return
    filled = [
        row for row in rest[: 3 * _LONGEST_SUMMARY].tolist() if any(map(is_number, table.row(row)))
    ]
    headed = key == 0 and any(table.names)
    if len(filled) > (2 * size if headed else size - 1):
        # Its header is above the first two rows in a row that have numbers.
        start = next((row for row in filled if row + 1 in filled), filled[0])
        header = rest[max(np.searchsorted(rest, start) - 1, 0)]
        raise context.error(
            f"has a table of {size} row(s), perhaps a summary, above a longer one. Pass "
            f"--header-line {table.lines[header]} for the longer one, or --header-line "
            f"{table.lines[0] - 1 if any(table.names) else 0} for the first."
        )


def cells_needed(table: RawTable, columns: list[int], key: int) -> int:
    """The least cells on a line. It may stop short of columns that have no name and no values."""
    used = (j for j in columns if table.names[j] or any(row[j] for row in table.sample))
    return max([key, *used]) + 1


def is_whole(table: RawTable, size: int, needed: int) -> bool:
    """Whether a line of `size` cells can be a row. That of a holiday may be only its date."""
    return needed <= size <= len(table.names) or (size == 1 and is_date(table.sample[0][0]))


def wrong_size(cells: list[str], size: int) -> str:
    """What to tell the user about a line of `size` cells, which were padded or cut to `cells`."""
    return (
        f"has {size} cell(s) where the table has {len(cells)}; it starts with "
        f"{shown(cells[0])}. Correct or remove the line, or check --delimiter."
    )


def _are_blank(table: RawTable, columns: list[int], rows: Integers) -> NDArray[np.bool_]:
    blank = np.ones(len(rows), dtype=bool)
    for column in columns:
        cells = table.text(column).take(rows)
        if cells.null_count < len(rows):
            filled = pc.match_substring_regex(cells, r"[^\s\x1a\xa0]")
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


def _goes_on(table: RawTable, key: int, earlier: Integers, later: Integers) -> bool:
    """Whether the `later` rows add dates or assets to the `earlier` ones, and are no new table."""
    dated = is_date(table.cell(later[0], key)) or fold(table.names[key]) in DATE_NAMES
    return dated and not _repeats(table, key, *sorted([earlier, later], key=len, reverse=True))


def _repeats(table: RawTable, key: int, earlier: Integers, later: Integers) -> bool:
    """Whether the `later` rows only go over `earlier` dates and assets, as a second table does."""
    assets = [j for j, name in enumerate(table.names) if fold(name) in ASSET_NAMES]
    cells = table.cells.select([key, *assets])
    above, below = (
        set(zip(*cells.take(rows).to_pydict().values(), strict=True)) for rows in (earlier, later)
    )
    return len(below) > 1 and below <= above  # One date may go on, with later hours or more assets.


def _is_damaged_data(cells: list[str], key: int, after_gap: bool) -> bool:
    """Whether a line after the last good row was meant as one more."""
    if is_date(cells[key]) or is_number(cells[key]):
        return not after_gap or any(is_number(cell) for cell in cells[:key] + cells[key + 1 :])
    return cells[key][:1].isdigit() and any(map(is_number, cells))


def _damage(table: RawTable, row: int, key: int, context: ReadContext) -> InputError:
    """The error for a line with the wrong number of cells, or else with a bad date."""
    line, cells = int(table.lines[row]), table.row(row)
    if line in table.ragged:
        return context.error(wrong_size(cells, table.ragged[line]), line)
    return context.error(why_no_date(cells[key]), line, table.name(key))
