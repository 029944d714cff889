"""A workbook's sheets: one for each asset, or else the first alone."""

from dataclasses import replace

import numpy as np

from regauge.io.choice import Select
from regauge.io.context import ReadContext
from regauge.io.layout.assets import read_series
from regauge.io.options import listed
from regauge.io.series import AssetSeries, join
from regauge.io.table.binary import Sheet
from regauge.io.table.header import are_fields
from regauge.io.table.raw import RawTable
from regauge.io.words import field_word, is_field


def read_sheets(sheets: list[Sheet], select: Select, context: ReadContext) -> AssetSeries:
    """The values of the selected assets. A notice names the sheets that are left out."""
    first = sheets[0]
    used = [sheet for sheet in sheets if _header(sheet) == _header(first)]
    is_one_asset = are_fields(first.table.names) or first.name in first.table.names
    if len(used) > 1 and is_one_asset and (joined := _as_assets(used, context)):
        context.assume("sheet", "a sheet for each asset")
        _note(sheets, used, context)
        return joined.take(select(joined.labels))
    return read_series(first_sheet(sheets, context), select, context)


def first_sheet(sheets: list[Sheet], context: ReadContext) -> RawTable:
    """The table of the first sheet alone."""
    if len(sheets) > 1:
        context.assume("sheet", f"sheet {sheets[0].name!r}")
    _note(sheets, sheets[:1], context)
    return sheets[0].table


def _note(sheets: list[Sheet], used: list[Sheet], context: ReadContext) -> None:
    """Record how the `used` sheets were read, and which are left out."""
    context.assumptions += used[0].found.assumptions
    context.notices += dict.fromkeys(notice for sheet in used for notice in sheet.found.notices)
    names = [sheet.name for sheet in used]
    if left := [sheet.name for sheet in sheets if sheet.name not in names]:
        context.notice(f"read {listed(names)}, and left out {listed(left)}; --sheet picks another")


def _header(sheet: Sheet) -> list[str]:
    """The names of its columns, but for that of the asset after which it is called."""
    return [name for name in sheet.table.names if name != sheet.name or is_field(field_word(name))]


def _as_assets(sheets: list[Sheet], context: ReadContext) -> AssetSeries | None:
    """The sheets joined, if each has one asset. Sheets by year, or by day and week, have not."""
    trial = replace(context, alone=False, assumptions=[], notices=[], damaged={}, settled={})
    sources = [f"{context.source}, sheet {sheet.name!r}" for sheet in sheets]
    parts = [
        read_series(
            sheet.table,
            lambda labels: list(range(len(labels))),
            replace(trial, source=source, stem=sheet.name, named_by_file=set()),
        )
        for sheet, source in zip(sheets, sources, strict=True)
    ]
    labels = {tuple(part.labels) for part in parts if len(part.labels) == 1}
    longest = max(parts, key=lambda part: len(part.times))
    if len(labels) < len(parts) or not all(_share_dates(part, longest) for part in parts):
        return None
    context.assumptions += trial.assumptions
    context.notices += trial.notices
    context.damaged |= trial.damaged
    context.settled |= trial.settled
    return join(parts, sources, context)


def _share_dates(part: AssetSeries, longest: AssetSeries) -> bool:
    """Whether a part has most of the dates of the longest, over the span that it covers."""
    own, all_dates = (each.times.astype("M8[D]") for each in (part, longest))
    if part.times.dtype.kind != "M" or not len(own):
        return False
    within = all_dates[(all_dates >= own[0]) & (all_dates <= own[-1])]
    return bool(2 * np.count_nonzero(np.isin(within, own)) > max(len(within), len(own) / 4))
