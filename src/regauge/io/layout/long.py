"""Long tables, with one row for each date and asset."""

import re
from dataclasses import replace
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from regauge.io.choice import Select
from regauge.io.context import ReadContext
from regauge.io.dates.numeric import is_ordered
from regauge.io.layout.fields import (
    best_field,
    check_filled,
    companion_names,
    field_kind,
    pick_field,
)
from regauge.io.layout.lookalikes import find_close
from regauge.io.layout.rivals import to_consult
from regauge.io.layout.timeline import Timeline
from regauge.io.layout.values import read_columns, read_companion, refuse_cell
from regauge.io.numbers import is_missing, is_number
from regauge.io.options import listed
from regauge.io.series import AssetSeries, Hint, Ints, join, spread
from regauge.io.table.header import are_fields
from regauge.io.table.raw import RawTable
from regauge.io.words import (
    ASSET_NAMES,
    ID_NAMES,
    LOOSE_ASSET_NAMES,
    clean_label,
    field_word,
    fold,
    is_field,
)

_RANKS = {word: rank for rank, word in enumerate(ASSET_NAMES + LOOSE_ASSET_NAMES)}
_CODE = re.compile(r"(?i)(?:code|[ _.]id)$")
_CONTRACT = re.compile(r"code|contract(?:month|code|name)?|expiry|expiration|deliverymonth")
_SURE_NAMES = (*ID_NAMES, "ticker", "symbol")
_OWN_NAMES = (*ASSET_NAMES, "name")
_FIELD_COLUMNS = ("field", "fields", "attribute", "measure", "metric", "datatype")


def find_asset_column(timeline: Timeline, context: ReadContext) -> int | None:
    """The column that says whose each row is, if the table is long."""
    table, layout = timeline.table, context.options.get("layout")
    if (given := context.options.get("asset_column")) is not None:
        return table.find("asset_column", given, context)
    if layout == "wide" or (table.owners and not layout):
        return None
    named = [j for j in timeline.columns if fold(table.names[j]) in _RANKS]
    named.sort(key=lambda j: _RANKS[fold(table.names[j])])
    undated = timeline.times.dtype.kind != "M" and context.known is None
    for column in named:
        word = fold(table.names[column])
        if undated and word in _OWN_NAMES and _names_each_row(table, column):
            raise context.error(
                f"has no dates, and a row for each asset in {table.name(column)!r}. Export a "
                "history or, if the rows do follow each other in time, pass --layout wide."
            )
        if word in _SURE_NAMES or (word in ASSET_NAMES and _is_text(table, column)):
            return column
    ticks = timeline.times.view(np.int64)
    if not layout and is_ordered(ticks):
        _check_is_one_contract(table, context)
        return None
    # A repeated date or two is a flaw in a wide table; in a long one, most dates recur.
    dates = np.unique(ticks, return_inverse=True)[1]
    if layout or 4 * (dates.max() + 1) <= 3 * len(dates):
        others = (j for j in timeline.columns if j not in named)
        text = [j for j in others if _is_text(table, j) or _CODE.search(table.names[j])]
        if candidates := named + text:
            candidates = [j for j in candidates if not _names_fields(table, j)] or candidates
            return max(candidates, key=lambda j: _distinct_rows(table, j, dates))
    if layout:
        raise context.error("has no column of asset names. Name it with --asset-column.")
    return None


def _check_is_one_contract(table: RawTable, context: ReadContext) -> None:
    """Futures that follow each other have no date in common, and a roll is no return."""
    for j, name in enumerate(table.names) if "field" not in context.options else ():
        is_contract = _CONTRACT.fullmatch(fold(name)) and _is_text(table, j)
        if is_contract and 1 < len(names := _encode(table, j)[1]) < len(table) / 2:
            raise context.error(
                f"{name!r} changes ({listed(names, 3)}). Pass --asset-column {name!r} to take each "
                "for an asset or, if the prices run on across the changes, name their column with "
                "--field."
            )


def read_long(timeline: Timeline, asset: int, select: Select, context: ReadContext) -> AssetSeries:
    """The values of a long table, with its assets in the order of their first rows."""
    table = timeline.table
    context.assume("asset_column", f"a long table with its assets in {table.name(asset)!r}")
    if sum(_may_be_values(table, j) for j in timeline.columns if j != asset) == 1:
        told = asset if "asset_column" in context.options else None
        for j in timeline.columns:
            if j != told and _names_fields(table, j):
                return _read_stacked(timeline, asset, j, select, context)
    return _read_rows(timeline, asset, select, context)


def _names_fields(table: RawTable, column: int) -> bool:
    """Whether a column says which field each row holds, as in date,ticker,field,value."""
    word = fold(table.names[column])
    if word in ASSET_NAMES or not _is_text(table, column):
        return False
    names = _encode(table, column)[1]
    if len(names) < 2:
        return False
    return are_fields(names) or (
        word in _FIELD_COLUMNS and any(is_field(field_word(name)) for name in names)
    )


def _read_stacked(
    timeline: Timeline, asset: int, fields: int, select: Select, context: ReadContext
) -> AssetSeries:
    """A table with a row for each field too. If `asset` is that column, it has one asset."""
    table = timeline.table
    codes, names = _encode(table, fields)
    if (best := best_field(names, context)) is None:
        where = f"{table.name(fields)!r} ({listed(names)})"
        raise context.error(f"has several fields in {where}. Name one with --field.")
    value = next(j for j in timeline.columns if j != asset and _may_be_values(table, j))
    inner = replace(context, options=context.options | {"field": table.name(value)})

    def read(name: str) -> AssetSeries:
        rows = np.flatnonzero(codes == names.index(name))
        part = timeline._replace(table=table.take(rows), times=timeline.times[rows])
        if asset != fields:
            return _read_rows(part, asset, select, inner)
        series = _read_rows(part, asset, lambda _: [0], inner)
        series = replace(series, labels=[context.stem or names[best]])
        return series.take(select(series.labels))

    main = read(names[best])
    parts = [replace(main, hint=main.hint or field_kind(names[best]))]
    for name in companion_names(names[best], names, context):
        other = read(name)
        parts.append(replace(other, values=other.values * np.nan, companions={name: other.values}))
    if asset == fields and context.stem:
        context.named_by_file.add(context.stem)
    return join(parts, [context.source] * len(parts), context)


def _read_rows(timeline: Timeline, asset: int, select: Select, context: ReadContext) -> AssetSeries:
    """The values of a table that has one row for each date and asset."""
    table, times = timeline.table, timeline.times
    columns = [j for j in timeline.columns if j != asset]
    if "field" not in context.options:
        columns = [j for j in columns if _may_be_values(table, j)]
    if not columns:
        raise context.error("has no column of values. Name it with --field.")
    codes, labels = _encode(table, asset)

    def close_of_longest() -> int | None:
        rows = np.flatnonzero(codes == np.bincount(codes, minlength=1).argmax())
        values = read_companion(table.take(rows), columns, context)
        return find_close(values[:, times[rows].argsort()], named=any(table.names))

    column = pick_field(table, columns, context, close_of_longest)
    check_filled(table, columns, column, context)
    if "" in labels:
        line = table.lines[np.argmax(codes == labels.index(""))]
        raise context.error("the asset is missing. Correct the line.", line, table.name(asset))
    codes, labels = _merge_spellings(codes, labels, times, context)
    wanted = select(labels)[
        : None if "columns" in context.options else context.options.get("first")
    ]
    if wanted != list(range(len(labels))):
        positions = np.full(len(labels), -1)
        positions[wanted] = np.arange(len(wanted))
        rows = np.flatnonzero(positions[codes] >= 0)
        table, times, codes = table.take(rows), times[rows], positions[codes[rows]]
        labels = [labels[i] for i in wanted]
    values, unreadable, percent = read_columns(table, [column], context)
    for row in np.flatnonzero(unreadable).tolist():
        refuse_cell(table, row, column, context)
    values[unreadable] = np.nan
    hint: Hint = "percent" if percent else field_kind(table.name(column))
    beside = {
        name: read_companion(table, [j], context)
        for name, j in to_consult(table, column, context).items()
    }
    series = AssetSeries(values, labels, times, timeline.name, hint, beside)
    return spread(series, codes, table.lines, context)


def _is_text(table: RawTable, column: int) -> bool:
    return any(not (is_number(row[column]) or is_missing(row[column])) for row in table.sample[:2])


def _names_each_row(table: RawTable, column: int) -> bool:
    return _is_text(table, column) and len(table.text(column).unique()) == len(table) > 2


def _may_be_values(table: RawTable, column: int) -> bool:
    word = fold(table.names[column])
    if is_field(field_word(word)):
        return True
    unused = not word and table.is_empty(column)
    return not (unused or word in _RANKS or _is_text(table, column))


def _encode(table: RawTable, column: int) -> tuple[Ints, list[str]]:
    """Each row's position in the list of the column's distinct names, and that list."""
    encoded = table.text(column).fill_null("").dictionary_encode().combine_chunks()
    names = list(map(clean_label, encoded.dictionary.to_pylist()))
    positions = {name: at for at, name in enumerate(dict.fromkeys(names))}
    codes = np.array([positions[name] for name in names], np.int32)
    return codes[encoded.indices.to_numpy()], list(positions)


def _merge_spellings(
    codes: Ints, labels: list[str], times: NDArray[Any], context: ReadContext
) -> tuple[Ints, list[str]]:
    """Treat names like 'AAPL' and 'aapl' as one asset, unless both occur on one date."""
    groups: dict[str, list[int]] = {}
    for code, label in enumerate(labels):
        groups.setdefault(normalize("NFKC", label).casefold().rstrip("."), []).append(code)
    if len(groups) == len(labels):
        return codes, labels
    target, counts = np.arange(len(labels)), np.bincount(codes)
    for group in (group for group in groups.values() if len(group) > 1):
        dates = times[np.isin(codes, group)]
        if len(np.unique(dates)) == len(dates):
            usual = labels[max(group, key=counts.__getitem__)]
            context.notice(f"took {listed([labels[code] for code in group])} for one asset")
            target[group], labels[group[0]] = group[0], usual
    kept, target = np.unique(target, return_inverse=True)
    return target[codes], [labels[code] for code in kept]


def _distinct_rows(table: RawTable, column: int, dates: Ints) -> int:
    """How many pairs of date and name there are. The column of assets has the most."""
    return len(np.unique(_encode(table, column)[0].astype(np.int64) * len(dates) + dates))
