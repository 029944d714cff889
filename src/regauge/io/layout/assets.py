"""From a table to the values of each asset.

A wide table has a row for each date. Its columns are assets, or the fields (open, close, volume
and so on) of one or more assets. A long table, with a row for each date and asset, goes to `long`.
"""

from collections import Counter, defaultdict
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regauge.arrays import Floats
from regauge.io.choice import Select
from regauge.io.context import ReadContext
from regauge.io.dates.swapped import unswapped
from regauge.io.layout.extent import first_table
from regauge.io.layout.fields import check_filled, field_kind, pick_field
from regauge.io.layout.long import find_asset_column, read_long
from regauge.io.layout.lookalikes import check_are_assets, check_are_fields, is_open_to_doubt
from regauge.io.layout.rivals import checked_by_close, to_consult
from regauge.io.layout.timeline import Timeline, date_columns, find_timeline
from regauge.io.layout.values import read_columns, read_companion, refuse_cell
from regauge.io.numbers import is_missing, is_number, parse_number
from regauge.io.options import listed
from regauge.io.series import AssetSeries, Hint, check_shape, in_order, join
from regauge.io.table.header import are_fields, fields_of_others
from regauge.io.table.raw import RawTable
from regauge.io.words import PIVOT_TOTALS, VOLUME, field_word, fold, is_field, is_no_ticker

_NO_VALUES = "has dates but no values. Check --delimiter and --date-column."


def read_series(table: RawTable, select: Select, context: ReadContext) -> AssetSeries:
    """The values of the selected assets in a table of any layout."""
    dated = date_columns(table)
    parts = []
    for columns in _blocks(table, dated, context):
        timeline = find_timeline(table, columns, [j for j in dated if j in columns], context)
        if not timeline.columns or not (len(timeline.times) or context.damaged):
            raise context.error(_NO_VALUES)
        if (times := unswapped(timeline.times)) is not None:
            context.notice(
                "exchanged day and month in the dates whose day is up to 12, which puts all rows "
                "in order; a spreadsheet seems to have misread them"
            )
            timeline = timeline._replace(times=times)
        if (asset := find_asset_column(timeline, context)) is not None:
            series = read_long(timeline, asset, select, context)
        else:
            series = _read_wide(timeline, select, context)
        parts.append(checked_by_close(series, context))
    return join(parts, [context.source] * len(parts), context)


def _blocks(table: RawTable, dated: list[int], context: ReadContext) -> list[list[int]]:
    """The columns, split where each asset brings its own dates, as from Bloomberg's add-in."""
    edges = [*dated, len(table.names)]
    apart = len(dated) > 1 and all(right - left > 1 for left, right in pairwise(edges))
    if apart and "date_column" not in context.options and not any(table.sample[0][: dated[0]]):
        same_name = len({fold(table.names[j]).rstrip("0123456789") for j in dated}) == 1
        evenly_spaced = len({right - left for left, right in pairwise(edges[:-1])}) == 1
        narrow = edges[1] - edges[0] <= 3
        valued = all(
            any(
                is_number(row[j]) or is_missing(row[j])
                for row in table.sample
                for j in range(left + 1, right)
            )
            for left, right in pairwise(edges)
        )
        if same_name or (evenly_spaced and narrow and valued and not are_fields(table.names)):
            context.assume("date_column", "each asset has its own column of dates")
            return [list(range(left, right)) for left, right in pairwise(edges)]
    return [list(range(len(table.names)))]


def _read_wide(timeline: Timeline, select: Select, context: ReadContext) -> AssetSeries:
    rows = first_table(timeline.table, timeline.times, context)
    table, times = timeline.table.take(rows), timeline.times[rows]
    columns, labels, field = wanted_assets(timeline, select, context)
    if field and len(columns) == 1 and not table.owners:
        check_filled(timeline.table, timeline.columns, columns[0], context)
    if "first" not in context.options:
        check_shape(len(columns), len(table), context)
    values, unreadable, percent = read_columns(table, columns, context)
    keep = list(range(len(columns)))
    if unreadable.any():
        notes = _are_notes(table, columns, values, unreadable)
        if field or "columns" in context.options or notes.all():
            notes[:] = False
        notes &= ~np.isin(labels, list(context.known or ()))
        flawed = unreadable & ~notes[:, None]
        for row in np.flatnonzero(flawed.any(axis=0)).tolist():
            refuse_cell(table, row, columns[flawed[:, row].argmax()], context)
        sound = np.flatnonzero(~flawed.any(axis=0))
        table, times, values = table.take(sound), times[sound], values[:, sound]
        if left := [labels[i] for i in np.flatnonzero(notes)]:
            context.notice(f"left out the text in {listed(left)}")
        keep = np.flatnonzero(~notes).tolist()
    hint: Hint = "percent" if percent else field_kind(field)
    beside = _read_companions(table, columns, context) if field else {}
    series = AssetSeries(values, labels, times, timeline.name, hint, beside).take(keep)
    series = in_order(series, table.lines, context)
    if len(series.times) and is_open_to_doubt(labels, context):
        if not field:
            owned = fields_of_others(table.names)
            check_are_assets(series, [name for name in table.names if name not in owned], context)
        elif not table.owners:
            check_are_fields(table, timeline.columns, field, context)
    return series


def _read_companions(
    table: RawTable, columns: list[int], context: ReadContext
) -> dict[str, Floats]:
    matrices = defaultdict[str, Floats](lambda: np.full((len(columns), len(table)), np.nan))
    for at, column in enumerate(columns):
        for name, j in to_consult(table, column, context).items():
            matrices[name][at] = read_companion(table, [j], context)[0]
    return dict(matrices)


def is_mostly_text(n_numbers: Any, n_texts: Any) -> Any:
    """A column with any fair share of numbers is an asset with flaws."""
    return 4 * n_numbers < n_texts


def _are_notes(
    table: RawTable, columns: list[int], values: Floats, unreadable: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Which columns hold remarks."""
    notes: NDArray[np.bool_] = is_mostly_text(
        np.isfinite(values).sum(axis=1), unreadable.sum(axis=1)
    )
    for at in np.flatnonzero(notes):
        words = table.text(columns[at]).filter(unreadable[at]).unique().to_pylist()
        # So is one with the other decimal mark, or with an infinity.
        notes[at] = not is_number(words[0]) and all(parse_number(word) is None for word in words)
    return notes


def wanted_assets(
    timeline: Timeline, select: Select, context: ReadContext
) -> tuple[list[int], list[str], str]:
    """The columns and labels of a wide table's selected assets, and the field that they hold."""
    columns, labels, field = _assets(timeline.table, timeline.columns, context)
    labels = _distinct(labels, context)
    wanted = select(labels)
    return [columns[i] for i in wanted], [labels[i] for i in wanted], field


def _assets(
    table: RawTable, columns: list[int], context: ReadContext
) -> tuple[list[int], list[str], str]:
    """The column and the label of each asset, and the name of the field if one was chosen."""
    columns = [j for j in columns if table.names[j] or not table.is_empty(j)]
    if not columns:
        raise context.error(_NO_VALUES)
    names = [table.name(j) for j in columns]
    stem, alone = context.stem, context.alone
    if table.owners:
        groups: dict[str, list[int]] = {}
        for j in columns:
            groups.setdefault(table.owners[j], []).append(j)
        if len(groups) > 1 and (loose := groups.pop("", None)):
            context.notice(f"left out {listed([table.name(j) for j in loose])}, of no named asset")
        picked = [pick_field(table, group, context) for group in groups.values()]
        return picked, [owner or stem for owner in groups], table.name(picked[0])
    guessed = "layout" not in context.options
    if "field" in context.options or (guessed and are_fields(names)):
        column = pick_field(table, columns, context)
        field = table.name(column)
        if len(repeats := [j for j in columns if table.name(j) == field]) > 1:
            if "field" in context.options:
                return repeats, [field] * len(repeats), field
            raise context.error(
                f"has {len(repeats)} columns called {field!r}, without naming their assets. Add a "
                f"row of names above them, or pass --field {field!r} to take each for an asset."
            )
        if len(columns) > 1:
            context.assume("layout", "the columns are fields of one asset")
        unknown = [name for name in names if not is_field(field_word(name))]
        if unknown and "field" not in context.options and not is_no_ticker(field_word(field)):
            context.notice(
                f"took {field!r} for the values of one asset, and left out {listed(unknown)}. If "
                "the columns are assets, pass --layout wide"
            )
        if not stem or (alone and len(columns) == 1):
            return [column], [field], field
        context.named_by_file.add(stem)
        return [column], [stem], field
    if not alone and stem and not any(table.names):
        return columns, [stem if len(names) == 1 else f"{stem} {name}" for name in names], ""
    owned = fields_of_others(names)
    extras = [
        j
        for j, name in zip(columns, names, strict=True)
        if VOLUME.fullmatch(field_word(name)) or fold(name) in PIVOT_TOTALS or name in owned
    ]
    if extras and guessed and "columns" not in context.options and len(extras) < len(columns):
        context.notice(f"left out {listed([table.name(j) for j in extras])}, which is no asset")
        columns = [j for j in columns if j not in extras]
    if len(columns) > 1:
        context.assume("layout", "a column for each asset")
    return columns, [table.name(j) for j in columns], ""


def _distinct(labels: list[str], context: ReadContext) -> list[str]:
    """The labels, with a second 'A' renamed to 'A (2)'."""
    if len(set(labels)) == len(labels):
        return labels
    taken, seen, distinct = set(labels), Counter[str](), []
    for label in labels:
        seen[label] += 1
        while seen[label] > 1 and f"{label} ({seen[label]})" in taken:
            seen[label] += 1
        distinct.append(label if seen[label] == 1 else f"{label} ({seen[label]})")
    renamed = [new for old, new in zip(labels, distinct, strict=True) if old != new]
    context.notice(f"several columns share a name; the later ones are called {listed(renamed)}")
    return distinct
