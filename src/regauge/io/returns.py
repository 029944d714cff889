"""From values to returns: telling what the values are, and taking their moves."""

import re

import numpy as np
from numpy.typing import NDArray

from regauge.arrays import Floats
from regauge.io.context import ReadContext
from regauge.io.options import Kind, listed
from regauge.io.series import AssetSeries, previous, sample, time_text
from regauge.io.splits import notice_splits

_TERM = re.compile(r"(?i)[\d.]+[ -]?(?:[wmy]|wk|mo|yr|week|month|year)s?")  # "1 Mo", "10Y"
_HIGHEST_YIELD = 10
"""In percent, where another yield or spread of the same file is zero."""


def find_kind(series: AssetSeries, context: ReadContext) -> Kind:
    """Prices or returns. The header's hint counts only where the values leave it open."""
    if given := context.options.get("kind"):
        return given
    if why := _why_levels(series):
        raise context.error(
            f"{why}, so these seem to be yields or spreads. Pass --kind levels for their "
            "differences, or else --kind prices or --kind returns."
        )
    kind, doubt = guess_kind(series)
    kind = kind or series.hint
    if kind is None:
        raise context.error(
            f"{doubt}. Pass --kind prices, --kind returns or, for the "
            "differences of yields and spreads, --kind levels."
        )
    what = "prices, turned into log returns" if kind == "prices" else "returns, in the file's unit"
    context.assume("kind", what)
    return kind


def to_returns(series: AssetSeries, kind: Kind, context: ReadContext) -> Floats:
    """The move from each asset's previous price or level, from the second date on.

    A gap is bridged, but a price of zero or below is not: nothing is known of the move across it.
    """
    values = series.values
    if kind == "prices" and np.fmin.reduce(values, axis=None) <= 0:
        wrong = values <= 0
        asset, date = np.unravel_index(wrong.argmax(), wrong.shape)
        context.notice(
            f"{np.count_nonzero(wrong)} price(s) of zero or below, the first for "
            f"{series.labels[asset]!r} on {time_text(series.times[date])}; the returns that touch "
            "them are missing"
        )
    returns = _moves(values[:, 1:], previous(values), kind)
    if kind == "prices":
        notice_splits(series, returns, context)
    return returns


def next_returns(values: Floats, last: Floats, kind: Kind) -> tuple[Floats, Floats]:
    """`to_returns` for one more row, and each asset's latest price or level after it.

    If every return is known, the latest values are the very array that was given.
    """
    returns = _moves(values, last, kind)
    return returns, np.where(np.isnan(values), last, values) if np.isnan(returns).any() else values


@np.errstate(all="ignore")
def _moves(values: Floats, last: Floats, kind: Kind) -> Floats:
    """The differences of levels, or the log ratios of prices."""
    if kind == "levels":
        return values - last
    returns: Floats = np.divide(values, last)
    np.log(returns, out=returns)
    returns[np.isinf(returns) | (values < 0)] = np.nan
    return returns


def guess_kind(series: AssetSeries) -> tuple[Kind | None, str]:
    """The kind that the values show, or else None and the reason for doubt.

    Prices stay near their last value. Returns jump about and are often negative.
    """
    values = sample(series.values)
    low = np.fmin.reduce(values, axis=None)
    if low >= 10:
        return "prices", ""
    # An asset is steady if at least half of its positive values lie within 25% of the one before.
    assets = len(values)
    owner, place = np.nonzero(values > 0)
    positive = values[owner, place]
    positives = np.bincount(owner, minlength=assets)
    after, before = positive[1:], positive[:-1]
    near = (owner[1:] == owner[:-1]) & (np.abs(after - before) < 0.25 * np.minimum(after, before))
    steady = (positives > 1) & (2 * np.bincount(owner[1:], near, assets) >= positives - 1)
    if not low < 0:
        return _guess_without_negatives(values, steady[positives > 1], positive)
    negatives = np.count_nonzero(values < 0, axis=1)
    level = np.bincount(owner, positive, assets) / np.maximum(positives, 1)
    # A few small returns can lie close together by chance, but then they are not of price size.
    # Nor do prices keep changing sign.
    flips = np.count_nonzero(np.sign(values[:, 1:]) * np.sign(values[:, :-1]) < 0, axis=1)
    lasting = (positives > 12) & (5 * flips < positives + negatives)
    steady &= lasting | ((level > 5) & (positives > negatives) & (flips < 6))
    # It is signed if a tenth of its values are negative, and jumpy if it is also not steady.
    signed = 10 * negatives >= np.maximum(positives + negatives, 1)
    jumpy = signed & ~steady
    if not jumpy.any():
        spreads = signed & (negatives > 2)
        if 2 * np.count_nonzero(spreads) < np.count_nonzero(steady):
            return "prices", ""
        return None, "the values are neither positive like prices nor as jumpy as returns"
    # A risk-free rate beside returns is steady too, but no larger than they are.
    size = np.nanmean(np.abs(values[jumpy]))
    if (priced := steady & ~signed & (level > 10 * size)).any():
        prices, returns = ([series.labels[i] for i in np.flatnonzero(m)] for m in (priced, jumpy))
        return None, (
            f"{listed(prices, 3)} look(s) like prices, but {listed(returns, 3)} like returns. "
            "Pick one sort with --columns, or say what all of them are"
        )
    return "returns", ""


def _guess_without_negatives(
    values: Floats, steady: NDArray[np.bool_], positive: Floats
) -> tuple[Kind | None, str]:
    """`guess_kind` where no value is negative: prices, unless they are unsteady or near 0 or 1."""
    doubt = "the values could be prices or returns"
    if not len(positive):
        return None, doubt
    low, high = positive.min(), positive.max()
    if 2 * np.count_nonzero(steady) <= len(steady) or (high < 0.2 and values.shape[1] < 10):
        return None, doubt
    if low > 0.3 and high < 3 and abs(positive.mean() - 1) < 0.03 and values.shape[1] >= 10:
        # Gross returns scatter about 1 with no memory, so their steps are larger than they are.
        steps, spread = np.nansum(np.diff(values) ** 2), np.nansum((values - 1) ** 2)
        if steps > spread:
            return None, "the values scatter about 1 like gross returns; if they are, subtract 1"
    return "prices", ""


def _why_levels(series: AssetSeries) -> str:
    """Why the values seem to be yields or spreads, if they do.

    These stay near their last value like prices, but can walk to zero and beyond. A price gets
    there by a leap, as a bad tick or a mark for no value, or as a penny stock.
    """
    values, labels = series.values, series.labels
    terms = len(labels) > 1 and all(map(_TERM.fullmatch, labels))
    reaching = np.flatnonzero(np.fmin.reduce(values, axis=1, initial=1) <= 0)
    if not terms and 20 * len(reaching) < len(values):
        return ""
    part = sample(values)
    steps, sizes = np.nansum(np.diff(part) ** 2, axis=1), np.nansum(part**2, axis=1)
    # For returns, the ratio of these is about 2. Chance takes it below `most` a few times in 1,000.
    pairs = np.count_nonzero(np.isfinite(np.diff(part)), axis=1)
    most = np.minimum((pairs - 2.9) / 15, 0.45)
    if 2 * np.count_nonzero(steps < most * sizes) <= len(values):
        return ""
    priced = bool((np.fmin.reduce(part, axis=1) > _HIGHEST_YIELD).any())
    walking = [labels[at] for at in reaching if _walks_to_zero(values[at], priced)]
    if 20 * len(walking) >= len(values):
        return f"{listed(walking, 3)} reach(es) zero or below in ordinary steps"
    return f"{listed(labels, 3)} are terms" if terms and np.nanmax(part) < 30 else ""


def _walks_to_zero(values: Floats, beside_prices: bool) -> bool:
    values = values[~np.isnan(values)]
    steps, above = np.abs(np.diff(values)), values > 0
    # A penny stock is rounded to zero too, and only the prices beside it tell it from a yield.
    if beside_prices and values.min() == 0 and above.any() and np.median(values) < _HIGHEST_YIELD:
        return False
    usual = steps[(above[1:] == above[:-1]) & (steps > 0)]
    if not len(usual) or np.sum(steps**2) > np.sum(values**2):
        return False
    # Zero itself is reached in coarse ticks. A price that has fallen far moves in finer ones.
    crosses = np.minimum(values[1:], values[:-1]) < 0
    ordinary = (steps <= 5 * np.median(usual)) & (crosses | (steps <= 25 * usual.min()))
    return not above.any() or bool((ordinary & (above[1:] != above[:-1])).any())
