"""Telling one instrument's fields from assets, where the names of the columns could mislead."""

from collections import defaultdict
from itertools import permutations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from regauge.arrays import Floats
from regauge.io.context import ReadContext
from regauge.io.layout.values import read_companion
from regauge.io.options import listed
from regauge.io.series import AssetSeries
from regauge.io.table.header import extensions
from regauge.io.table.raw import RawTable
from regauge.io.words import (
    CLOSES,
    FACTOR,
    INDICATOR,
    PRICE_FIELDS,
    VOLUME,
    field_word,
    fold,
    is_field,
    is_no_ticker,
)

_MOST_FIELDS = 24
_MANY_BARS = 20
_LATEST_ROWS = 100
_SIDES = "mid", "high", "low"
_WILD = 0.04
"""A median move beyond that of most prices, and usual for volumes and oscillators."""


def is_open_to_doubt(labels: list[str], context: ReadContext) -> bool:
    """Whether neither the user nor a monitor's past says what these columns are."""
    is_told = {"layout", "columns", "field"} & context.options.keys()
    return not is_told and set(labels).isdisjoint(context.known or ())


def find_derived(labels: list[str], values: Floats) -> list[str]:
    """Columns like 'AAPL_mcap' beside 'AAPL', if most with that ending move like no other asset."""
    place, votes = (
        {label: at for at, label in enumerate(labels)},
        defaultdict[str, dict[str, bool]](dict),
    )
    for owner, words in extensions(labels).items() if values.shape[1] >= _MANY_BARS else ():
        own = values[[place[label] for label in (owner, *words)], -_LATEST_ROWS:]
        is_bound = pd.DataFrame(np.diff(own).T).corr().abs().to_numpy()[0] > 0.99
        likes = _like_other_assets(own, 0) & ~is_bound
        for (label, word), like in zip(words.items(), likes[1:], strict=True):
            votes[word][label] = not like
    common = (each for word, each in votes.items() if len(each) > 1 or word in _SIDES)
    return [label for each in common if 2 * sum(each.values()) > len(each) for label in each]


def check_are_assets(
    series: AssetSeries, header: list[str], context: ReadContext, flag: str = "--field"
) -> None:
    """Ask which column to use, if these seem to be fields. The `header` has all of the table's."""
    if derived := find_derived(series.labels, series.values):
        raise context.error(
            f"{listed(derived)} seem to be fields of the assets whose names they bear. Pick the "
            "assets with --columns, or take all with --layout wide."
        )
    if len(series.labels) > 1 and (found := _evidence(series, header)):
        why, close = found
        raise context.error(
            f"{why}, so the columns seem to be fields of one asset. Name the one to use, as in "
            f"{flag} {series.labels[close]!r}. If they are assets, pick them with --columns, or "
            "take all with --layout wide."
        )


def check_are_fields(table: RawTable, columns: list[int], field: str, context: ReadContext) -> None:
    """Ask before columns are left out as fields beside `field`, if they may be assets."""
    names = [table.name(j) for j in columns]
    words = list(map(field_word, names))
    known, plain = np.array(list(map(is_field, words))), is_no_ticker(field_word(field))
    if plain and known.all():
        return
    at = names.index(field)
    values = read_companion(table.take(np.arange(len(table))[-_LATEST_ROWS:]), columns, context)
    sure = np.array([bool(VOLUME.fullmatch(word) or FACTOR.fullmatch(word)) for word in words])
    doubtful = _like_other_assets(values, at) & ~sure
    if not (plain or sure.any()):
        doubtful |= ~known & np.isfinite(values).any(axis=1)
    # A field that could be a ticker needs two others to bear it out, and any other needs one.
    if doubtful.any() and np.count_nonzero(np.delete(known & ~doubtful, at)) < 2 - plain:
        raise context.error(
            f"{field!r} names a field, but {listed([names[i] for i in np.flatnonzero(doubtful)])} "
            "may be other assets. If the columns are assets, pass --layout wide. If they are "
            f"fields of one asset, name the one to use, as in --field {field!r}."
        )


def find_close(values: Floats, named: bool) -> int | None:
    """Which of one asset's series is its close, if some of them are bars."""
    bars = len(values) <= _MOST_FIELDS and _find_bars(values[:, -_LATEST_ROWS:], named)
    return bars[-1] if bars else None


@np.errstate(all="ignore")
def _like_other_assets(values: Floats, at: int) -> NDArray[np.bool_]:
    """Which series are of the sort of the one `at`, prices or returns, and go their own way.

    A field stands still, leaps, glides like an average, keeps to the close's level or moves, or
    is of the size of those moves, like a range.
    """
    signed = (values < 0).any(axis=1)
    moves = values if signed[at] else np.diff(np.log(values))
    rows = np.isfinite(moves).sum(axis=1)
    size = _median(np.where(moves != 0, np.abs(moves), np.nan))
    like = (signed == signed[at]) & (size > size[at] / 10) & (size < 10 * size[at])
    like &= (rows > 3) & (2 * (np.abs(moves) > 0).sum(axis=1) > rows)
    apart = np.fmin(_rms(moves - moves[at]), _rms(moves + moves[at]))
    # A multiple of the close differs by its rounding, or on the few days when the multiple changes.
    like &= ~((apart < 0.3 * _rms(moves)) | (_median(np.abs(moves - moves[at])) < size / 50))
    if not signed[at]:
        ratio = _median(values / values[at]) / size[at]
        near = _median(np.abs(np.log(values / values[at]))) < 3 * size[at]
        glides = _median(np.abs(np.diff(moves))) < np.where(rows < _MANY_BARS, 0.5, 0.7) * size
        like &= (size < _WILD) & ~(near | glides | ((ratio > 0.5) & (ratio < 4)))
    like[at] = False
    return np.asarray(like)


def _median(values: Floats) -> Floats:
    """That of each row's finite values, or NaN."""
    return pd.DataFrame(np.where(np.isinf(values), np.nan, values).T).median().to_numpy()


def _rms(values: Floats) -> Floats:
    finite = np.isfinite(values)
    return np.asarray(np.sqrt(np.sum(values**2, axis=1, where=finite) / finite.sum(axis=1)))


def _evidence(series: AssetSeries, header: list[str]) -> tuple[str, int] | None:
    """Why the series seem to be fields, and the likeliest close among them."""
    labels, values = series.labels, series.values[:, -_LATEST_ROWS:]
    words = {name: field_word(name) for name in [*header, *labels]}
    indicators = {name: found for name in labels if (found := INDICATOR.fullmatch(words[name]))}
    for at, label in enumerate(labels):
        if words[label] in PRICE_FIELDS:
            if 8 * len(indicators) >= len(labels):
                return f"{label!r} names a field, and {listed([*indicators])} an indicator", at
            if _lacks_company(labels, values, at):
                return f"{label!r} names a field", at
    if len(labels) > _MOST_FIELDS:
        return None
    moving = np.flatnonzero(np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1))
    if len(moving) == 1 and values.shape[1] > 4 and words[labels[moving[0]]] in CLOSES:
        return f"{labels[moving[0]]!r} names a field, and nothing else moves", int(moving[0])
    if bars := _find_bars(values, named=any(header)):
        sort = "an open, high, low and close" if len(bars) == 4 else "a high, low and close"
        return f"{listed([labels[at] for at in bars])} move like {sort}", bars[-1]
    if (volume := _find_volume(values)) is not None:
        return f"{labels[volume]!r} moves like a volume, not a price", abs(volume - 1)
    if pair := _find_average(values):
        return f"{labels[pair[0]]!r} is a moving average of {labels[pair[1]]!r}", pair[1]
    if _is_quote(labels, values):
        return f"{labels[1]!r} keeps a narrow spread to {labels[0]!r}, as in a quote", 0
    fields = [name for name, word in words.items() if is_field(word) and is_no_ticker(word)]
    sure = [name for name, word in words.items() if VOLUME.fullmatch(word) or word[-6:] == "volume"]
    sure += [name for name, found in indicators.items() if found["window"]]
    if sure or len(fields) > 1:
        return f"the header has {listed([*dict.fromkeys(fields + sure)])}", 0
    return None


def _lacks_company(labels: list[str], values: Floats, at: int) -> bool:
    """Whether too few of the others are assets for a series with the name of a close to be one.

    An indicator can move just like an asset, and among many assets a few are bound to be odd.
    """
    if is_no_ticker(field_word(labels[at])):
        few = (1 if at else 4) if labels[at].isupper() else _MOST_FIELDS
    elif at == 0 and len(labels) <= _MOST_FIELDS and values.shape[1] > 4:
        few = 0  # NAV and PRC are tickers, unless they lead a few fields.
    else:
        return False
    benchmarks = np.array(["benchmark" in fold(label) for label in labels])
    company = int(np.count_nonzero(_like_other_assets(values, at) | benchmarks))
    return not np.delete(benchmarks, at).all() and company <= max(few, 0.75 * (len(labels) - 1))


@np.errstate(all="ignore")
def _is_quote(labels: list[str], values: Floats) -> bool:
    """Whether two prices are a bid and an ask. Tickers that move so are funds on one index."""
    if len(labels) != 2 or all(label.isupper() and len(label) < 6 for label in labels):
        return False
    logs = np.log(values[:, (values > 0).all(axis=0)])
    spread = logs[1] - logs[0]
    if len(spread) < _MANY_BARS or not 0 < np.median(np.abs(spread)) < 0.06:
        return False
    is_steady = np.median(np.abs(np.diff(spread))) < np.median(np.abs(np.diff(logs[0]))) / 10
    return bool(is_steady and spread.min() * spread.max() >= 0)


@np.errstate(all="ignore")
def _find_average(values: Floats) -> tuple[int, int] | None:
    """A series that is a moving average of another, and that other.

    It glides along at the other's level, and each move of the other bends its course.
    """
    moves = np.diff(values)
    bends = np.diff(moves)
    glides = (_rms(bends) < 0.8 * _rms(moves)) & (np.isfinite(bends).sum(axis=1) >= _MANY_BARS)
    for at in np.flatnonzero(glides & (values > 0).any(axis=1)).tolist():
        fit = _rms(bends[at] / _rms(bends)[at] - moves[:, 1:] / _rms(moves)[:, None])
        near = np.abs(np.log(_median(values / values[at]))) < 0.3
        if (found := near & ~glides & (fit < 0.95)).any():  # a correlation of 0.55
            return at, int(np.nanargmin(np.where(found, fit, np.nan)))
    return None


@np.errstate(all="ignore")
def _find_bars(values: Floats, named: bool) -> list[int] | None:
    """The open, high, low and close among these series, or failing that the last three.

    A high and a low enclose the others, which jump about between them from row to row, where
    similar assets keep their places. The open is the one that starts near the other's last value.
    """
    if len(values) < 3:
        return None
    ratios = values[:, None] / values
    quoted = (ratios > 0).sum(axis=2)
    # above[i, j]: series i is at or a little above series j, but for a few bad ticks.
    above = (((ratios >= 1) & (ratios < 4)).sum(axis=2) >= 0.97 * quoted) & (quoted > 2)
    above &= (np.abs(np.subtract.outer(*[np.arange(len(values))] * 2)) < 6) & (
        (values < 0).mean(axis=1) < 0.03
    )
    best, bars = np.inf, None
    three = None
    for high, low in np.argwhere(above & (above.sum(1)[:, None] > 2) & (above.sum(0) > 2)).tolist():
        inner = sorted(set(np.flatnonzero(above[high] & above[:, low]).tolist()) - {high, low})
        if len(inner) == 1 and _has_a_range(values[[high, low, *inner]]):
            three = [high, low, *inner]
        for first, last in permutations(inner, 2) if high != low else ():
            four = [first, high, low, last]
            gap = _gap_of_bars(values[four][:, (values[four] > 0).all(axis=0)], named)
            if gap < best:
                best, bars = gap, four
    return bars or three


def _has_a_range(three: Floats) -> bool:
    """Whether a high and a low are those of a close. Alone, that has to jump a little further."""
    highs, lows, closes = three[:, (three > 0).all(axis=0)]
    live = highs > lows
    if np.count_nonzero(live) < _MANY_BARS / 2:
        return False
    return bool(_jumps(closes[None], highs, lows)[0] > _least_jump(live) + 0.03)


def _gap_of_bars(bars: Floats, named: bool) -> float:
    """How far opens lie from the last close, relative to the reverse. Infinite if not bars."""
    opens, highs, lows, closes = bars
    live = highs > lows  # Old histories have only the close, in all four.
    gaps, reverse = np.abs([opens[1:] - closes[:-1], closes[1:] - opens[:-1]])
    if not named and np.count_nonzero(np.diff(closes[~live])) >= 2:
        return float(gaps.sum() / reverse.sum())
    gap = float(gaps[live[1:]].sum() / reverse[live[1:]].sum())
    rows = np.count_nonzero(live)
    if rows < 3 + named or (jumps := _jumps(bars[::3], highs, lows)).min() < 0.1:
        return np.inf
    if jumps.mean() > _least_jump(live):
        return gap
    # Opens that start at the last close bear out smaller jumps.
    return gap if rows < _MANY_BARS and gap < (0.3 if named or rows < 5 else 0.6) else np.inf


def _jumps(inner: Floats, highs: Floats, lows: Floats) -> Floats:
    """How far each series moves between the low and the high from row to row, as a share."""
    places = ((inner - lows) / (highs - lows))[:, highs > lows].clip(0, 1)
    return np.asarray(np.abs(np.diff(places)).mean(axis=1))


def _least_jump(live: NDArray[np.bool_]) -> float:
    """The mean jump beyond which assets are hardly seen, in the rows that have a range.

    A close's is about 0.4. Assets that start at one price can match that for a few rows.
    """
    rows = np.count_nonzero(live)
    return np.inf if rows < 5 or (rows < 12 and not live[0]) else 0.18 + 0.6 / rows


@np.errstate(all="ignore")
def _find_volume(values: Floats) -> int | None:
    """A series of whole numbers that leaps about one level, where the others hardly move."""
    logs = np.log(values)
    moves = np.abs(np.diff(logs))
    rows = np.isfinite(moves).sum(axis=1)
    calm, leaps = (
        2 * (np.isfinite(moves) & mask).sum(axis=1) > rows for mask in (moves < 0.03, moves > 0.12)
    )
    is_large = np.fmax.reduce(values, axis=1) > np.where(rows < _MANY_BARS, 500, 50)
    leaps &= (rows > 3) & ~(values % 1 > 0).any(axis=1) & is_large
    # The moves of a price add up: ten come to 3.2 times one. A volume's seldom pass 2 times.
    far, near = (_rms(logs[:, lag:] - logs[:, :-lag]) for lag in (10, 1))
    leaps &= ~(far > (2 + 15 / rows) * near)
    return int(leaps.argmax()) if leaps.any() and calm.any() and (calm | leaps).all() else None
