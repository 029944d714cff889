"""Values by date and asset: put in order, spread from a long table, joined across files."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from regauge.arrays import Floats
from regauge.errors import InputError
from regauge.io.context import ReadContext
from regauge.io.dates.rhythm import TOO_FINE, runs_backwards, strays, why_early, why_stray
from regauge.io.options import Kind
from regauge.io.table.raw import LineNumbers
from regauge.limits import MAX_ASSETS, MAX_CELLS

_ROWS_SHOW_ORDER = 10

type Ints = NDArray[np.signedinteger[Any]]
type Hint = Kind | Literal["percent", "log"] | None


@dataclass(frozen=True)
class AssetSeries:
    """Prices or returns, with a row of `values` for each asset and a column for each time."""

    values: Floats
    labels: list[str]
    times: NDArray[Any]
    """Dates or row numbers, rising."""
    time_name: str | None
    """The name of their column in the file."""
    hint: Hint = None
    """What the header suggests that the values are, or that some have a percent sign."""
    companions: dict[str, Floats] = field(default_factory=dict)
    """Fields such as an adjustment factor or the previous close, each shaped like `values`."""

    def take(self, assets: list[int]) -> Self:
        """The series of the assets at these positions."""
        if assets == list(range(len(self.labels))):
            return self
        labels = [self.labels[i] for i in assets]
        return replace(self.map(lambda matrix: matrix[assets]), labels=labels)

    def rows(self, part: slice) -> Self:
        """A copy of the series at some of its times."""
        return replace(self.map(lambda matrix: matrix[:, part].copy()), times=self.times[part])

    def map(self, change: Callable[[Floats], Floats]) -> Self:
        """The series after one change to its values and to each of its companions."""
        companions = {name: change(matrix) for name, matrix in self.companions.items()}
        return replace(self, values=change(self.values), companions=companions)


def previous(values: Floats) -> Floats:
    """Each asset's latest value before each date, from the second date on."""
    return pd.DataFrame(values.T, copy=False).ffill().to_numpy().T[:, :-1]


def check_shape(assets: int, dates: int, context: ReadContext) -> None:
    """Refuse a matrix past the limits, before it is built."""
    remedy = "Pick some assets with --columns or --first."
    if assets > MAX_ASSETS:
        raise context.error(f"has {assets:,} assets; the limit is {MAX_ASSETS:,}. {remedy}")
    if assets * dates > MAX_CELLS:
        size = f"{dates:,} dates for {assets:,} assets"
        raise context.error(f"has {size}; the limit is {MAX_CELLS:,} cells. {remedy}")


def in_order(series: AssetSeries, lines: LineNumbers, context: ReadContext) -> AssetSeries:
    """The rows of a wide table, oldest first and each date once."""
    times = series.times
    ticks = times.view(np.int64)
    order: slice | Ints
    if (ticks[1:] > ticks[:-1]).all():
        return series
    if (ticks[1:] < ticks[:-1]).all():
        order = slice(None, None, -1)
    elif runs_backwards(ticks) and (
        context.known is not None or _strays(ticks[::-1], times, context)
    ):
        turned = series.rows(slice(None, None, -1))  # Its flaws are judged as on a pipe.
        return in_order(turned, lines[::-1], context)
    elif wrong := _strays(ticks, times, context):
        for row, neighbour in wrong.items():
            explain = why_early if neighbour < row else why_stray
            why = explain(time_text(times[row]), time_text(times[neighbour]))
            cells = [time_text(times[row]), *series.values[:, row]]
            stray = times[row].item(), series.values[:, row], tuple(series.labels)
            context.refuse(context.error(why, lines[row]), lines[row], cells, stray)
        kept = np.delete(np.arange(len(times)), list(wrong))
        rest = replace(series.map(lambda matrix: matrix[:, kept]), times=times[kept])
        return in_order(rest, np.asarray(lines)[kept], context)
    else:
        if len(np.unique(ticks)) < len(ticks):  # Rows of one date may fill each other's gaps.
            series = series.map(lambda matrix: _filled_in(matrix, ticks))
        order = _first_of_each(ticks, series, lines, None, context)
        steps = np.diff(order)
        if (steps > 0).any() and (steps < 0).any():
            context.notice("sorted the rows, which were not in the order of their dates")
    return replace(series.map(lambda matrix: matrix[:, order]), times=times[order])


def _strays(ticks: Ints, times: NDArray[Any], context: ReadContext) -> dict[int, int]:
    """Outside a monitor, only a lone date or two are mistakes. More are blocks out of order."""
    dated, is_lenient = times.dtype.kind == "M", context.known is not None
    if not (is_lenient or (dated and len(np.unique(ticks)) == len(ticks) > _ROWS_SHOW_ORDER)):
        return {}
    wrong = strays(ticks.astype(np.int64), dated)
    return wrong if is_lenient or len(wrong) <= 2 else {}


def spread(
    rows: AssetSeries, assets: Ints, lines: LineNumbers, context: ReadContext
) -> AssetSeries:
    """A long table as a matrix of assets by dates. Its `rows` hold one value of these `assets`."""
    times, labels = rows.times, rows.labels
    # Hashing the dates and sorting only the distinct ones is far quicker than sorting them all.
    encoded = pa.array(times.view(np.int64)).dictionary_encode()
    ticks, ranks = np.unique(encoded.dictionary.to_numpy(), return_inverse=True)
    check_shape(len(labels), len(ticks), context)
    places = ranks.astype(np.int32)[encoded.indices.to_numpy()]  # MAX_CELLS fits in 32 bits.
    places += assets * len(ticks)
    seen = np.zeros(len(labels) * len(ticks), dtype=bool)
    seen[places] = True
    kept: slice | Ints = slice(None)
    if np.count_nonzero(seen) < len(places):
        kept = _first_of_each(places, rows, lines, assets, context)

    def as_matrix(values: Floats) -> Floats:
        matrix = np.full(len(seen), np.nan)
        matrix[places[kept]] = values[0, kept]
        return matrix.reshape(len(labels), len(ticks))

    return replace(rows.map(as_matrix), times=ticks.view(times.dtype))


def join(parts: list[AssetSeries], sources: list[str], context: ReadContext) -> AssetSeries:
    """The assets of several parts, on all their dates. An asset may come in pieces that agree."""
    if len(parts) == 1:
        return parts[0]
    undated = [series.times.dtype.kind != "M" for series in parts]
    if any(undated) and (not all(undated) or len({len(series.times) for series in parts}) > 1):
        raise InputError(
            f"{sources[undated.index(True)]}: has no dates, so it cannot be joined to the other "
            "files. Name its dates with --date-column, or read it alone."
        )
    times = np.unique(np.concatenate([series.times for series in parts]))
    labels = list(dict.fromkeys(label for series in parts for label in series.labels))
    check_shape(len(labels), len(times), context)
    rows = {label: row for row, label in enumerate(labels)}
    values = np.full((len(labels), len(times)), np.nan)
    companions = {
        name: values.copy()
        for name in dict.fromkeys(name for series in parts for name in series.companions)
    }
    for series, source in zip(parts, sources, strict=True):
        assets = np.array([rows[label] for label in series.labels], dtype=np.intp)
        place = np.ix_(assets, times.searchsorted(series.times))
        earlier = values[place]
        if (clash := np.abs(earlier - series.values) > 1e-12 * np.abs(earlier)).any():
            asset, date = np.argwhere(clash)[0]
            raise InputError(
                f"{source}: {series.labels[asset]!r} is {series.values[asset, date]} on "
                f"{time_text(series.times[date])}, but {earlier[asset, date]} earlier in the "
                "input. Remove the overlap or, if these are two assets, rename one."
            )
        values[place] = np.where(np.isnan(earlier), series.values, earlier)
        for name, matrix in series.companions.items():
            companions[name][place] = np.where(np.isnan(matrix), companions[name][place], matrix)
    return AssetSeries(values, labels, times, parts[0].time_name, parts[0].hint, companions)


def time_text(time: Any) -> str:
    """A date, time or row number for a message."""
    if isinstance(time, np.datetime64):
        return str(np.datetime_as_string(time, unit="auto"))
    return f"row {time}"


def _filled_in(values: Floats, ticks: Ints) -> Floats:
    """Rows that contradict each other keep their gaps."""
    groups = pd.DataFrame(values.T).groupby(ticks)
    low, high = (groups.transform(how).to_numpy().T for how in ("min", "max"))
    return np.where((low < high).any(axis=0), values, low)


def _first_of_each(
    keys: Ints, rows: AssetSeries, lines: LineNumbers, assets: Ints | None, context: ReadContext
) -> Ints:
    """The first row with each key, in the order of the keys. Repeats must agree."""
    values, times = rows.values, rows.times
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    repeats = np.flatnonzero(first[group] != np.arange(len(keys)))
    if not len(repeats):
        return first
    originals = first[group[repeats]]
    again, before = values[:, repeats], values[:, originals]
    differs = ((again != before) & ~(np.isnan(again) & np.isnan(before))).any(axis=0)
    remedy = (
        "Remove one of the two or, if each row is one asset's, name the column of assets with "
        "--asset-column. If the dates are in another column, name it with --date-column."
    )
    if times.dtype.kind == "M" and (times.view(np.int64) % 1000).any():
        remedy = TOO_FINE
    elif times.dtype.kind == "M" and times[repeats[0]] != times[repeats[0]].astype("M8[D]"):
        remedy += " If the clocks went back, name the zone with --zone."
    latest = np.maximum.accumulate(times)
    for row, original in zip(repeats[differs], originals[differs], strict=True):
        labels = tuple(rows.labels) if assets is None else (rows.labels[assets[row]],)
        whose = "" if assets is None else f" for {labels[0]!r}"
        error = context.error(
            f"{time_text(times[row])} is repeated{whose}, with other values than on {context.unit} "
            f"{lines[original]}. {remedy}",
            lines[row],
        )
        cells, stray = (
            [time_text(times[row]), *values[:, row]],
            (times[row].item(), values[:, row], labels),
        )
        context.refuse(error, lines[row], cells, stray, latest[row].item())
    if len(exact := repeats[~differs]):
        where = f"{context.unit} {lines[exact[0]]}"
        context.notice(f"merged {len(exact)} duplicate row(s), the first on {where}")
    return first
