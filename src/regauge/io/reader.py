"""`read` and `read_returns`: from files to a table of returns."""

import logging
import os
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Unpack, cast

import numpy as np
import pandas as pd

from regauge.errors import InputError
from regauge.io.binary import read_parquet, read_workbook
from regauge.io.delimited import OnlyHeaderError, read_delimited
from regauge.io.kind import find_kind, judge, log_returns
from regauge.io.layout import Select, read_panel
from regauge.io.options import Kind, ReadOptions, checked, listed, suggest
from regauge.io.panel import Panel, check_shape, join
from regauge.io.report import Assumption, Report
from regauge.io.source import PARQUET, WORKBOOKS, Source, arrow_copy, as_utf8, load, source_name

logger = logging.getLogger("regauge")
_LABELS = pd.Index([""]).dtype  # Inferring it anew is a tenth of the time for a small file.


@dataclass(frozen=True, eq=False)
class Reading:
    """The returns in some files, the prices behind them, and how the files were understood."""

    returns: pd.DataFrame
    prices: pd.DataFrame | None
    """As in the files, with the first date, and with any that are zero or below."""
    assumptions: tuple[Assumption, ...]
    notices: tuple[str, ...]
    settled: ReadOptions
    """The guesses that later rows of the same feed should be read by."""

    @property
    def kind(self) -> Kind:
        """What the files held."""
        return "returns" if self.prices is None else "prices"


def read_returns(source: Source | Sequence[Source], **options: Unpack[ReadOptions]) -> pd.DataFrame:
    """Returns by date and asset, oldest row first, with NaN where one is missing.

    `source` is a path, "-" for standard input, an open file, or several of these to be joined on
    date. Prices become log returns, each from the asset's previous price. What was assumed is
    logged to the "regauge" logger, and each guess has an option: see `ReadOptions`.

    >>> from io import StringIO
    >>> read_returns(StringIO("date,A\\n2024-01-02,100\\n2024-01-03,103")).A.round(4).tolist()
    [0.0296]
    """
    return read(source, **options).returns


def read(source: Source | Sequence[Source], **options: Unpack[ReadOptions]) -> Reading:
    """Like `read_returns`, but with the prices, the assumptions and the notices."""
    panel, reports = read_values(source, options)
    whole = reports[-1]
    returns, prices = _frames(panel, find_kind(panel, whole), whole)
    reading = Reading(
        returns,
        prices,
        tuple(assumption for report in reports for assumption in report.assumptions),
        tuple(notice for report in reports for notice in report.notices),
        reports[0].settled,
    )
    if logger.isEnabledFor(logging.INFO):
        assumed = "; ".join(dict.fromkeys(map(str, reading.assumptions))) or "nothing"
        size = f"{len(returns):,} row(s) of {returns.shape[1]:,} asset(s)"
        logger.info("%s: %s. Assumed: %s.", whole.source, size, assumed)
    for notice in reading.notices:
        logger.warning("%s", notice)
    return reading


def read_values(
    source: Source | Sequence[Source], options: ReadOptions, known: Collection[str] | None = None
) -> tuple[Panel, list[Report]]:
    """The values as they stand, with a report for each source and a last one for the whole.

    Given the `known` assets of a monitor, damaged lines go to the reports and reading goes on.
    """
    options = checked(options)
    one = isinstance(source, str | bytes | os.PathLike | pd.DataFrame) or hasattr(source, "read")
    sources = list(source) if not one and isinstance(source, Iterable) else [source]
    if not sources:
        raise InputError("No file was given to read.")
    reports = [Report(source_name(cast(Source, each)), options, known=known) for each in sources]
    name = reports[0].source
    whole = Report(name if len(reports) == 1 else f"{name} and {len(reports) - 1} more", options)
    choice = Choice(options.get("columns"), known or ())
    panels, filled = [], []
    for each, report in zip(sources, reports, strict=True):
        with suppress(OnlyHeaderError):
            panels.append(_read_one(cast(Source, each), len(sources) == 1, choice.select, report))
            filled.append(report)
    if not panels:
        return Panel(np.empty((0, 0)), [], np.empty(0), None), [*reports, whole]
    choice.check(whole)
    return _combine(panels, filled, choice, whole), [*reports, whole]


@dataclass
class Choice:
    """The assets that the user named, and all those met so far."""

    names: Sequence[str] | None
    known: Collection[str] = ()
    """A monitor's assets. They may leave its input, though not all at once."""
    met: dict[str, None] = field(default_factory=dict)

    def select(self, labels: list[str]) -> list[int]:
        if self.names is None:
            return list(range(len(labels)))
        self.met.update(dict.fromkeys(labels))
        positions = {label: at for at, label in enumerate(labels)}
        return [positions[name] for name in self._wanted() if name in positions]

    def check(self, report: Report) -> None:
        wanted = self._wanted()
        excused = self.known if any(name in self.met for name in wanted) else ()
        for name in wanted:
            if name not in self.met and name not in excused:
                raise report.error(f"no asset {name!r} for --columns. {suggest(name, [*self.met])}")

    def _wanted(self) -> list[str]:
        """The names, with "A,B" as two unless an asset is called that."""
        groups = (
            [name] if name in self.met or name in self.known else name.split(",")
            for name in self.names or ()
        )
        return list(dict.fromkeys(name.strip() for group in groups for name in group if name))


def _read_one(source: Source, alone: bool, select: Select, report: Report) -> Panel:
    data, extension, stem = load(source, report)
    if extension in WORKBOOKS:
        table = read_workbook(data, report)
    elif extension in PARQUET:
        table = read_parquet(data, report)
    elif report.known is not None:
        return _read_leniently(as_utf8(data, report), stem, alone, select, report)
    else:
        table = read_delimited(as_utf8(data, report), report)
    del data  # The cells are a copy, and large files need the room.
    return read_panel(table, stem, alone, select, report)


def _read_leniently(text: Any, stem: str, alone: bool, select: Select, report: Report) -> Panel:
    """Read text for a monitor, and give each line that is set aside its exact text."""
    try:
        panel = read_panel(read_delimited(text, report), stem, alone, select, report)
    except InputError:
        # An open quote swallows the lines below it, so it has to go before they are split.
        lines = text.to_pybytes().splitlines()
        broken = [at for at, line in enumerate(lines) if line.count(b'"') % 2]
        if not broken:
            raise
        report.damaged.clear()
        for at in broken:
            report.refuse(
                report.error("a quote is never closed. Correct the line.", at + 1), at + 1
            )
            lines[at] = b""
        table = read_delimited(arrow_copy(b"\n".join(lines)), report)
        panel = read_panel(table, stem, alone, select, report)
    if report.damaged:
        lines = text.to_pybytes().splitlines()
        for line, damage in report.damaged.items():
            report.damaged[line] = damage._replace(text=lines[line - 1].decode())
    return panel


def _combine(panels: list[Panel], reports: list[Report], choice: Choice, whole: Report) -> Panel:
    """Drop empty assets, apply `first`, and join."""
    kept, kinds = [], dict[Kind, str]()
    first = whole.options.get("first")
    for panel, report in zip(panels, reports, strict=True):
        empty = np.isnan(panel.values).all(axis=1)
        if report.known is not None:  # A day's file may well have no quote for an asset.
            empty &= ~np.isin(panel.labels, list(report.known)) & bool(len(panel.times))
        if empty.any():
            names = listed([panel.labels[i] for i in np.flatnonzero(empty)])
            if empty.all() or choice.names:
                raise report.error(f"has no values for {names}. Check the export.")
            report.notice(f"left out {names}, without any values")
        panel = panel.take(np.flatnonzero(~empty)[: None if choice.names else first].tolist())
        if panel.labels:
            # A file of one day may be unclear alone, so only clear contradictions count here.
            if len(panels) > 1 and "kind" not in whole.options and (kind := judge(panel)[0]):
                kinds.setdefault(kind, report.source)
            kept.append((panel, report.source))
    if len(kinds) > 1:
        raise InputError(
            f"{kinds['prices']} holds prices, but {kinds['returns']} holds returns. Join files of "
            "one sort, or say what all of them are with --kind."
        )
    if not kept:
        raise whole.error("has no assets. Check the export.")
    panel = join([panel for panel, _ in kept], [source for _, source in kept], whole)
    panel = panel.take(choice.select(panel.labels)[:first])
    if first and first > len(panel.labels):
        whole.notice(f"has only {len(panel.labels)} asset(s), where --first asks for {first}")
    check_shape(len(panel.labels), len(panel.times), whole)
    return panel


def _frames(panel: Panel, kind: Kind, report: Report) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    index_type = pd.DatetimeIndex if panel.times.dtype.kind == "M" else pd.Index
    index, columns = (
        index_type(panel.times, name=panel.time_name),
        pd.Index(panel.labels, dtype=_LABELS),
    )
    frame = pd.DataFrame(panel.values.T, index, columns, copy=False)
    if kind == "returns":
        return frame, None
    returns = log_returns(panel, report)
    start = int(np.isnan(panel.values).all(axis=0).argmin()) + 1
    if start == len(index):
        raise report.error("has prices for one date only, and a return takes two. Export more.")
    return pd.DataFrame(returns[:, start:].T, index[start:], columns, copy=False), frame
