"""`read` and `read_returns`: from files to a table of returns."""

import logging
import os
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Unpack

import numpy as np
import pandas as pd
import pyarrow as pa

from regauge.errors import InputError
from regauge.io.choice import AssetChoice, Select
from regauge.io.context import Assumption, ReadContext
from regauge.io.days import one_row_a_day
from regauge.io.layout.assets import read_series
from regauge.io.layout.sheets import first_sheet, read_sheets
from regauge.io.options import Kind, ReadOptions, checked, listed
from regauge.io.returns import find_kind, guess_kind, to_returns
from regauge.io.series import AssetSeries, check_shape, join
from regauge.io.source import PARQUET, WORKBOOKS, Source, arrow_copy, as_utf8, load, source_name
from regauge.io.splits import adjusted
from regauge.io.table.binary import read_parquet, read_workbook
from regauge.io.table.body import OPEN_QUOTE
from regauge.io.table.delimited import FindStart, OnlyHeaderError, read_delimited
from regauge.io.table.raw import RawTable
from regauge.io.units import are_log_returns
from regauge.io.zones import FeedZones
from regauge.notices import logger
from regauge.return_types import MADE_FROM, stamp


@dataclass(frozen=True, eq=False)
class Reading:
    """The returns in some files, the prices behind them, and how the files were understood."""

    returns: pd.DataFrame
    prices: pd.DataFrame | None
    """The prices or levels as in the files, with the first date and any that are zero or below."""
    kind: Kind
    """What the files held."""
    assumptions: tuple[Assumption, ...]
    notices: tuple[str, ...]
    settled: ReadOptions
    """The guesses that later rows of the same feed should be read by."""
    unadjusted: AssetSeries | None = field(default=None, repr=False)
    """For a monitor to go on from: the prices as they came, if a field may adjust them."""
    guessed_field: str | None = field(default=None, repr=False)
    """For a monitor too: the field that was picked to stand for an asset."""


def read_returns(source: Source | Sequence[Source], **options: Unpack[ReadOptions]) -> pd.DataFrame:
    """Returns by date and asset, oldest row first, with NaN where one is missing.

    `source` is a path, "-" for standard input, an open file, or several of these to be joined on
    date. Prices become log returns, each from the asset's previous price, and with
    `kind="levels"` yields and spreads become differences. What was assumed is logged to the
    "regauge" logger, and each guess has an option: see `ReadOptions`.

    >>> from io import StringIO
    >>> read_returns(StringIO("date,A\\n2024-01-02,100\\n2024-01-03,103")).A.round(4).tolist()
    [0.0296]
    """
    return read(source, **options).returns


def read(source: Source | Sequence[Source], **options: Unpack[ReadOptions]) -> Reading:
    """Like `read_returns`, but with the prices, the assumptions and the notices."""
    series, contexts = read_values(source, options)
    whole = contexts[-1]
    unadjusted = series if series.companions else None
    series = adjusted(series, whole)
    kind = find_kind(series, whole)
    returns, prices = _frames(series, kind, whole)
    reading = Reading(
        returns,
        prices,
        kind,
        tuple(assumption for context in contexts for assumption in context.assumptions),
        tuple(notice for context in contexts for notice in context.notices),
        contexts[0].settled,
        unadjusted,
        next(iter(contexts[0].guessed_fields), None),
    )
    if logger.isEnabledFor(logging.INFO):
        assumed = "; ".join(dict.fromkeys(map(str, reading.assumptions))) or "nothing"
        size = f"{len(returns):,} row(s) of {returns.shape[1]:,} asset(s)"
        logger.info("%s: %s. Assumed: %s.", whole.source, size, assumed)
    for notice in reading.notices:
        logger.warning("%s", notice)
    return reading


def read_values(
    source: Source | Sequence[Source],
    options: ReadOptions,
    known: Collection[str] | None = None,
    zones: FeedZones | None = None,
    rows_are_days: bool | None = None,
    latest: Sequence[int] = (),
) -> tuple[AssetSeries, list[ReadContext]]:
    """Unadjusted values as the sources have them, a context for each source, and one for all.

    Given the `known` assets of a monitor, a damaged line is set aside in its context, not refused.
    """
    options = checked(options)
    one = isinstance(source, str | bytes | os.PathLike | pd.DataFrame) or hasattr(source, "read")
    sources: list[Any] = list(source) if not one and isinstance(source, Iterable) else [source]
    if not sources:
        raise InputError("No file was given to read.")
    names = [source_name(each) for each in sources]
    alone = len(names) == 1
    contexts = [ReadContext(name, options, alone=alone, known=known, zones=zones) for name in names]
    whole = ReadContext(names[0] if alone else f"{names[0]} and {len(names) - 1} more", options)
    for context in *contexts, whole:
        context.rows_are_days, context.latest = rows_are_days, latest
    choice = AssetChoice(options.get("columns"), known or ())
    parts, filled = [], []
    for each, context in zip(sources, contexts, strict=True):
        with suppress(OnlyHeaderError):
            parts.append(_read_one(each, choice.select, context))
            filled.append(context)
    if not parts:
        return AssetSeries(np.empty((0, 0)), [], np.empty(0), None), [*contexts, whole]
    choice.check(whole)
    return _combine(parts, filled, choice, whole), [*contexts, whole]


def read_table(source: Source, context: ReadContext, find_start: FindStart) -> RawTable:
    """The cells of a source of any format."""
    return _table_of(*load(source, context), context, find_start)


def _table_of(
    data: pa.Buffer, extension: str, context: ReadContext, find_start: FindStart = None
) -> RawTable:
    if extension in WORKBOOKS:
        return first_sheet(read_workbook(data, context, find_start), context)
    if extension in PARQUET:
        return read_parquet(data, context)
    return read_delimited(as_utf8(data, context), context, find_start)


def _read_one(source: Source, select: Select, context: ReadContext) -> AssetSeries:
    data, extension = load(source, context)
    if extension in WORKBOOKS:
        return read_sheets(read_workbook(data, context), select, context)
    if context.known is not None and extension not in PARQUET:
        return _read_leniently(as_utf8(data, context), select, context)
    table = _table_of(data, extension, context)
    del data  # The cells are a copy, and large files need the room.
    return read_series(table, select, context)


def _read_leniently(text: pa.Buffer, select: Select, context: ReadContext) -> AssetSeries:
    """Read text for a monitor, and give each line that is set aside its exact text."""
    try:
        series = read_series(read_delimited(text, context), select, context)
    except InputError:
        # An open quote swallows the lines below it, so it has to go before they are split.
        lines = text.to_pybytes().splitlines(keepends=True)
        broken = [at for at, line in enumerate(lines) if line.count(b'"') % 2]
        if not broken:
            raise
        context.damaged.clear()
        for at in broken:
            context.refuse(context.error(OPEN_QUOTE, at + 1), at + 1)
            lines[at] = b"\n"
        table = read_delimited(arrow_copy(b"".join(lines)), context)
        series = read_series(table, select, context)
    if context.damaged:
        lines = text.to_pybytes().splitlines()
        for line, damage in context.damaged.items():
            context.damaged[line] = damage._replace(text=lines[line - 1].decode())
    return series


def _combine(
    parts: list[AssetSeries], contexts: list[ReadContext], choice: AssetChoice, whole: ReadContext
) -> AssetSeries:
    """Join the sources on date, without their empty assets and those past --first."""
    kept, kinds = [], dict[Kind, str]()
    first = whole.options.get("first")
    for series, context in zip(parts, contexts, strict=True):
        empty = np.isnan(series.values).all(axis=1)
        if context.known is not None:  # A day's file may well have no quote for an asset.
            empty &= ~np.isin(series.labels, list(context.known)) & bool(len(series.times))
        if empty.any():
            names = listed([series.labels[i] for i in np.flatnonzero(empty)])
            if empty.all() or choice.names:
                raise context.error(f"has no values for {names}. Check the export.")
            context.notice(f"left out {names}, without any values")
        series = series.take(np.flatnonzero(~empty)[: None if choice.names else first].tolist())
        if series.labels:
            # A file of one day may be unclear alone, so only clear contradictions count here.
            if len(parts) > 1 and "kind" not in whole.options and (kind := guess_kind(series)[0]):
                kinds.setdefault(kind, context.source)
            kept.append((series, context.source))
            whole.named_by_file |= context.named_by_file
    if len(kinds) > 1:
        raise InputError(
            f"{kinds['prices']} holds prices, but {kinds['returns']} holds returns. Join files of "
            "one sort, or say what all of them are with --kind."
        )
    if not kept:
        raise whole.error("has no assets. Check the export.")
    series = join([series for series, _ in kept], [source for _, source in kept], whole)
    series = series.take(choice.select(series.labels)[:first])
    if first and first > len(series.labels):
        whole.notice(f"has only {len(series.labels)} asset(s), where --first asks for {first}")
    check_shape(len(series.labels), len(series.times), whole)
    return one_row_a_day(series, whole)


def _frames(
    series: AssetSeries, kind: Kind, context: ReadContext
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """The returns as a DataFrame, and the prices if there are any."""
    index, columns = pd.Index(series.times, name=series.time_name), pd.Index(series.labels)
    frame = pd.DataFrame(series.values.T, index, columns, copy=False)
    if kind == "returns":
        if are_log_returns(series):
            stamp(frame, "log")
        return frame, None
    returns = to_returns(series, kind, context)
    quoted = ~np.isnan(series.values)
    if not any(np.count_nonzero(dates) > 1 for dates in quoted):
        raise context.error(
            f"has each asset's {kind} for one date only, and a return takes two. Export more."
        )
    start = int(quoted.any(axis=0).argmax()) + 1
    moves = pd.DataFrame(returns[:, start - 1 :].T, index[start:], columns, copy=False)
    stamp(moves, MADE_FROM[kind])
    return moves, frame
