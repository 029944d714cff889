"""From values to returns: telling what the values are, and taking their moves."""

import os
from itertools import compress

import numpy as np

from regauge.arrays import Floats
from regauge.io.context import ReadContext
from regauge.io.options import Kind, listed
from regauge.io.series import AssetSeries, previous, time_text
from regauge.io.splits import notice_splits
from regauge.io.words import RATE, TERM
from regauge.kinds import guess_of, sample

_HIGHEST_YIELD, _HIGHEST_BESIDE_ZERO = 30, 10
"""In percent. The second holds where another yield or spread of the same file is zero."""


def find_kind(series: AssetSeries, context: ReadContext) -> Kind:
    """Prices or returns. The header's hint counts only where the values leave it open."""
    if given := context.options.get("kind"):
        return given
    if why := _why_levels(series, context):
        raise context.error(
            f"{why}, so these seem to be yields or spreads. Pass --kind levels for their "
            "differences, or else --kind prices or --kind returns. --columns picks among them."
        )
    kind, doubt = guess_kind(series)
    if series.hint != "percent":
        kind = kind or ("returns" if series.hint == "log" else series.hint)
    elif kind is None and guess_of(series.values).kind != "mixed":
        kind = "returns"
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
    """The kind that the values show, or else None and the reason for doubt."""
    kind, *assets = guess_of(series.values)
    match kind:
        case "prices" | "returns":
            return kind, ""
        case "gross":
            return None, "the values scatter about 1 like gross returns; if they are, subtract 1"
        case "spreads":
            return None, "the values are neither positive like prices nor as jumpy as returns"
        case "mixed":
            prices, returns = (listed([*compress(series.labels, each)], 3) for each in assets)
            return None, (
                f"{prices} look(s) like prices, but {returns} like returns. "
                "Pick one sort with --columns, or say what all of them are"
            )
    return None, "the values could be prices or returns"


def _why_levels(series: AssetSeries, context: ReadContext) -> str:
    """Why the values seem to be yields or spreads, if they do.

    These stay near their last value like prices, but can walk to zero and beyond. A price gets
    there by a leap, as a bad tick or a mark for no value, or as a penny stock.
    """
    values, labels, percent = series.values, series.labels, series.hint == "percent"
    by_file = RATE.search(os.path.basename(context.source))
    # In a file's name, such as AAPL_5y.csv, a term is the length of the history.
    terms = set(filter(TERM.search, labels)) - context.named_by_file
    named = [
        at for at, label in enumerate(labels) if by_file or label in terms or RATE.search(label)
    ]
    reaching = np.flatnonzero(np.fmin.reduce(values, axis=1, initial=1) <= 0)
    if not (named or percent) and 20 * len(reaching) < len(values):
        return ""
    part = sample(values)
    steps, sizes = np.nansum(np.diff(part) ** 2, axis=1), np.nansum(part**2, axis=1)
    # For returns, the ratio of these is about 2. Chance takes it below `most` a few times in 1,000.
    pairs = np.count_nonzero(np.isfinite(np.diff(part)), axis=1)
    most = np.minimum((pairs - 2.9) / 15, 0.45)
    if 2 * np.count_nonzero(steps < most * sizes) <= len(values):
        return ""
    priced = bool((np.fmin.reduce(part, axis=1) > _HIGHEST_BESIDE_ZERO).any())
    walking = [labels[at] for at in reaching if _walks_to_zero(values[at], priced)]
    if 20 * len(walking) >= len(values):
        return f"{listed(walking, 3)} reach(es) zero or below in ordinary steps"
    if percent and np.nanmax(part) < 1:
        return "the percentages hardly change from row to row"
    rates = [labels[at] for at in named if np.fmax.reduce(part[at]) < _HIGHEST_YIELD]
    if 2 * len(rates) > len(values):
        return f"the name of {'the file' if by_file else listed(rates, 3)} tells of a yield or term"
    if rates and not by_file:
        context.notice(f"took {listed(rates, 3)} for prices. Read yields apart, with --kind levels")
    return ""


def _walks_to_zero(values: Floats, beside_prices: bool) -> bool:
    values = values[~np.isnan(values)]
    steps, above = np.abs(np.diff(values)), values > 0
    if (
        beside_prices
        and values.min() == 0
        and above.any()
        and np.median(values) < _HIGHEST_BESIDE_ZERO
    ):
        # A penny stock is rounded to zero too, but stays there. A coin that starts at zero has
        # finer ticks than a yield.
        tick = values[above].min()
        if tick < 1e-4 or values[above.argmin() :].max() < 4 * tick:
            return False
    usual = steps[(above[1:] == above[:-1]) & (steps > 0)]
    if not len(usual) or np.sum(steps**2) > np.sum(values**2):
        return False
    # Zero itself is reached in coarse ticks. A price that has fallen far moves in finer ones.
    crosses = np.minimum(values[1:], values[:-1]) < 0
    ordinary = (steps <= 5 * np.median(usual)) & (crosses | (steps <= 25 * usual.min()))
    return not above.any() or bool((ordinary & (above[1:] != above[:-1])).any())
