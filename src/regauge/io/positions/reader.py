"""`read_positions`: from a file to a book, or to a book for each date."""

import re
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import Any, Literal, NamedTuple, Unpack

import numpy as np
import pandas as pd

from regauge.checks import check_word
from regauge.errors import InputError
from regauge.io.context import ReadContext, shown
from regauge.io.dates.written import is_date
from regauge.io.layout.timeline import Timeline, find_timeline
from regauge.io.layout.values import refuse_cell
from regauge.io.numbers import is_missing
from regauge.io.positions import amounts, repeats, words
from regauge.io.positions.absences import completed
from regauge.io.positions.columns import Columns, first_position
from regauge.io.positions.formulas import check_computed
from regauge.io.positions.options import PositionsOptions, checked_options, with_prefix
from regauge.io.positions.sides import find_side, signed
from regauge.io.positions.snapshots import dates_of_books
from regauge.io.positions.totals import check_total, position_rows
from regauge.io.positions.weights import Unit, unit_of
from regauge.io.reader import read_table
from regauge.io.series import time_text
from regauge.io.source import Source, source_name
from regauge.io.table.raw import RawTable
from regauge.io.zones import BookZones
from regauge.notices import logger

type Positions = pd.Series[float] | pd.DataFrame

_ABBREVIATED = re.compile(r"\W*\d[\d.,]* ?[a-zA-Z]{1,2}\)?")  # 1.2M is an amount, and no remark.


class Book(NamedTuple):
    """The positions in a file, and how it was understood."""

    positions: Positions
    assumptions: list[str]
    notices: list[str]
    unit: Unit


def read_positions(
    source: Source,
    *,
    assets: Collection[Any] = (),
    times: Literal["auto", "local", "utc"] = "auto",
    **options: Unpack[PositionsOptions],
) -> Positions:
    """Amounts by asset: a Series or, if the file has dates, a DataFrame of dates by assets.

    The file has asset and amount; or date, asset and amount; or a column for each asset. Lots of
    one asset are summed, and an asset that a date does not list has 0. The `assets` of the returns
    settle which column names them, and leave out a line of cash that is not among them. `times`
    says how to read stamps with a zone: "local" beside daily rows, and "utc" beside intraday ones.

    >>> from io import StringIO
    >>> read_positions(StringIO('Ticker,Value\\nA,"$1,500"\\nB,(200)\\nA,500')).to_dict()
    {'A': 2000.0, 'B': -200.0}
    """
    check_word("times", times, ["auto", "local", "utc"])
    over_days = None if times == "auto" else times == "local"
    return read_book(source, assets, options, over_days=over_days).positions


def read_book(
    source: Source,
    assets: Collection[Any],
    options: PositionsOptions,
    added_to: Unit | None = None,
    over_days: bool | None = False,
) -> Book:
    """Like `read_positions`, with the assumptions and the notices. A trade is `added_to` a book.

    A book that is held `over_days` keeps its local times, since UTC may be on another date.
    """
    known = {str(asset): asset for asset in assets}  # A code such as 7203 may be a number there.
    try:
        context = ReadContext(source_name(source), checked_options(options), keeps_marks=True)
        context.zones = zones = BookZones(beside_days=over_days)
        table = read_table(source, context, partial(first_position, options=context.options))
        columns = Columns(table, context)
        check_computed(columns)
        positions, used = (
            _read_long(columns, known) if columns.is_long else _read_wide(columns, known)
        )
        unit = unit_of(columns, used, np.nan_to_num(np.asarray(positions, float)), added_to)
        positions = _in_assets(positions / unit.divisor, known, context)
        if isinstance(positions, pd.DataFrame):
            positions = completed(positions, context)
            if zones.is_guess:
                _check_are_daily(pd.DatetimeIndex(positions.index), context)
    except InputError as error:
        raise InputError(with_prefix(str(error))) from None
    assumed = [with_prefix(str(each)) for each in context.assumptions]
    book = Book(positions, assumed, list(map(with_prefix, context.notices)), unit)
    size = f"{positions.shape[-1]:,} position(s)"
    size += f" on {len(positions):,} date(s)" if positions.ndim == 2 else ""
    logger.info("%s: %s. Assumed: %s.", context.source, size, "; ".join(assumed) or "nothing")
    for notice in book.notices:
        logger.warning("%s", notice)
    return book


def _in_assets(positions: Positions, known: dict[str, Any], context: ReadContext) -> Positions:
    """Under the labels that the returns have, and without the lines that are no assets."""
    labels = positions.columns if isinstance(positions, pd.DataFrame) else positions.index
    for fits, why in (
        (words.is_cash, "since cash has no market risk"),
        (words.is_summary, "as sums"),
    ):
        if known and (left := [a for a in labels if a not in known and fits(a)]):
            context.notice(f"left out {', '.join(map(repr, left))}, {why}")
            positions = positions.T.drop(left).T
    if any(known.get(label, label) != label for label in labels):
        positions = positions.T.rename(lambda label: known.get(label, label)).T
    return positions


def _check_are_daily(stamps: pd.DatetimeIndex, context: ReadContext) -> None:
    remedy = 'Pass times="local" beside daily rows, or times="utc" beside intraday rows in UTC'
    if not stamps.normalize().is_unique:
        raise context.error(f"has times that fall on other dates in UTC. {remedy}.")
    context.notice(f"kept the local times, which fall on other dates in UTC. {remedy}")


def _read_long(columns: Columns, known: Collection[str]) -> tuple[Positions, list[int]]:
    """The positions as they are written, and the columns of their amounts."""
    table, context = columns.table, columns.context
    columns.check_one_block(known)
    formula = amounts.formula_of(columns)
    used, matrix = formula.columns, formula.terms(columns)
    side = find_side(columns, used, known)
    asset = columns.asset(known, [*used, *([side.column] if side else [])])
    date = columns.date(side.column if side else None)
    rows, totals = position_rows(columns, asset, used, side.signs if side else None, matrix, known)
    values = matrix[:, rows].prod(axis=0)
    repeats.check_no_options(columns, used, rows, asset)
    repeats.check_are_held(columns, rows[values != 0], asset)
    amounts.check_size(columns, formula, rows, values)
    amounts.check_one_unit(columns, formula, rows, asset)
    keys: list[pd.Index[Any]] = [pd.Index(columns.cells(asset), name="asset")[rows]]
    if date is not None:
        stamps = _dates_of(table.take(rows), date, columns)
        keys.insert(0, dates_of_books(stamps, keys[0], date, columns))
    lots = pd.Series(values, keys if len(keys) > 1 else keys[0], name="position")
    if side:
        lots[:] = signed(values, columns, side, rows)
    lots = lots[repeats.are_lots(columns, lots, used, rows, asset)]
    for row in totals:
        check_total(columns, row, matrix[0, row], np.asarray(lots, float))
    book = lots.groupby(level=lots.index.names, sort=False).sum()
    if added := len(lots) - len(book):
        context.notice(f"added {added:,} row(s) to earlier ones of the same asset")
    if date is None:
        return book, used
    return book.unstack()[book.index.unique("asset")].sort_index(), used


def _dates_of(table: RawTable, column: int, columns: Columns) -> pd.DatetimeIndex:
    """Those of rows that are all positions, so that none may pass for a footer."""
    sample = [table.row(row) for row in range(min(len(table), len(table.sample)))]
    table, context = replace(table, sample=sample, ragged={}), columns.context
    timeline = _timeline(table, [column, *columns.clocks], column, context)
    for row in np.flatnonzero(~np.isin(table.lines, timeline.table.lines))[:1]:
        table.refuse(row, column, "has no date that can be read. Correct the line.", context)
    return pd.DatetimeIndex(timeline.times, name="date")


def _timeline(table: RawTable, columns: list[int], key: int, context: ReadContext) -> Timeline:
    told = replace(
        context, options=context.options | {"date_column": table.names[key] or f"{key + 1}"}
    )
    timeline = find_timeline(table, columns, [key] * is_date(table.sample[0][key]), told)
    if timeline.times.dtype.kind != "M":
        raise context.error(
            f"has no dates in {table.name(key)!r}. Give their pattern with --date-format, or pass "
            "--date-column none."
        )
    return timeline


def _read_wide(columns: Columns, known: Collection[str]) -> tuple[Positions, list[int]]:
    table, context = columns.table, columns.context
    context.assume("layout", "a column for each asset, in which an empty cell is 0")
    dated = columns.dated if (given := columns.given("date_column")) is None else given
    flawed = [
        j
        for j in columns.textual
        if table.names[j] in known or all(map(_ABBREVIATED.fullmatch, columns.distinct(j)))
    ]
    named = (j for j in sorted({*columns.numeric, *flawed}) if table.names[j])
    held = [j for j in named if not words.is_total(table.names[j])]
    if not held:
        raise context.error("has no amounts under the names of assets. Check --header-line.")
    failed = [j for j, name in enumerate(table.names) if name and table.is_empty(j)]
    _check_no_marks(table, failed, context)
    unread = set(range(len(table.names))) - {*held, *dated[:1], *columns.clocks}
    if left := [j for j in sorted(unread) if not table.is_empty(j)]:
        context.notice(f"left out {columns.listed(left)}, as totals or remarks")
    amounts.settle_marks(table, held, context)
    if dated:
        timeline = _timeline(table, [dated[0], *columns.clocks, *held], dated[0], context)
    else:
        undated = replace(
            context, options=context.options | {"date_column": "none"}, assumptions=[]
        )
        timeline = find_timeline(table, held, [], undated)
    table, times = timeline.table, pd.Index(timeline.times, name="date")
    matrix = amounts.read_amounts(table, held, context)
    for row, at in np.argwhere(np.isinf(matrix.T))[:1].tolist():
        refuse_cell(table, row, held[at], context)
    _check_no_marks(table, held, context)
    for values, column in zip(matrix, held, strict=True):
        if not table.holds_floats(column):  # A mark that is allowed says that nothing is held.
            values[np.isnan(values) & table.text(column).is_valid().to_numpy()] = 0.0
    if not dated and len(table) != 1:
        raise context.error(
            f"has {len(table)} rows of amounts, and no dates. Add a column of dates, or name it "
            "with --date-column. If each row is one position, pass --layout long."
        )
    for row in np.flatnonzero(times.duplicated())[:1]:
        what = f"{time_text(timeline.times[row])} occurs twice. Keep one row for each date."
        table.refuse(row, dated[0], what, context)
    labels = pd.Index([table.names[j] for j in held], name="asset")
    book = pd.DataFrame(matrix, labels, times).groupby(level=0, sort=False).sum(min_count=1).T
    return book.sort_index() if dated else book.iloc[0].fillna(0.0).rename("position"), held


def _check_no_marks(table: RawTable, columns: list[int], context: ReadContext) -> None:
    """An empty cell is no position, but #N/A is one whose value is not known."""
    allowed = context.options.get("missing") or ()
    for column in (j for j in columns if not table.holds_floats(j)):
        cells = table.text(column)
        for cell in cells.drop_null().unique().to_pylist():
            if is_missing(cell) and (mark := cell.strip()).strip("-–—") and mark not in allowed:
                what = (
                    f"{shown(mark)} is no amount. Give it one or, if it means that nothing is "
                    f"held, pass --missing {mark!r}."
                )
                table.refuse(cells.to_pylist().index(cell), column, what, context)
