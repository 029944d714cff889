"""Splits and dividends: undone where the file tells of them, and pointed out where it does not.

A step is what has to be added to a log return to undo one.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from regauge.arrays import Floats
from regauge.io.context import ReadContext
from regauge.io.series import AssetSeries, previous, time_text
from regauge.io.words import FACTOR, FACTOR_WAYS, PREVIOUS_CLOSE, field_word

_LARGE = 0.09
"""A step of 11 for 10. From here on, the prices show whether it has been undone already."""
_DIVIDEND = 0.015
"""No split or reverse split is as small as this."""
_ROUNDING = 2e-4
_TURMOIL = 4
"""Times the usual move. Of the weeks of S&P 500 stocks, about 1% are wilder."""
_SPLITS = np.array([2, 3, 4, 5, 6, 7, 8, 10, 15, 20, 25, 30, 40, 50])


@np.errstate(all="ignore")
def adjusted(series: AssetSeries, context: ReadContext) -> AssetSeries:
    """The prices, scaled back from the latest ones by what their companions show."""
    has_moves = len(series.times) > 1 and context.options.get("kind") not in ("returns", "levels")
    if not (series.companions and has_moves):
        return series
    prices = series.values
    moves = np.log(prices[:, 1:] / previous(prices))
    total = stated = np.zeros_like(moves)
    for name, field in series.companions.items():
        if PREVIOUS_CLOSE.fullmatch(field_word(name)):
            stated = _stated_steps(prices, moves, field, exact=True)
    # A factor is exact, so it goes first. The other fields then find nothing more to undo.
    for name in sorted(series.companions, key=lambda name: not FACTOR.fullmatch(field_word(name))):
        word, field = field_word(name), series.companions[name]
        if FACTOR.fullmatch(word):
            steps = _steps_of_factor(series, name, moves, stated, context)
        else:
            exact = PREVIOUS_CLOSE.fullmatch(word) is not None
            steps = _stated_steps(prices, moves, field, exact)
            # A row may be missing, and a change may run from the open. Both leave odd ratios.
            sure = exact & (steps > 0) & ~_after_gaps(series)
            large = (np.abs(steps) > _LARGE) & (np.abs(moves + steps) < np.abs(moves))
            twentieths = 20 * np.exp(np.abs(steps))
            sure |= large & (np.abs(twentieths.round() / twentieths - 1) < 10 * _ROUNDING)
            for asset, row in np.argwhere(large & ~sure)[:1].tolist():
                context.notice(
                    f"{name!r} does not fit the move of {series.labels[asset]!r} on "
                    f"{time_text(series.times[row + 1])}. The move is kept as a return; if it is "
                    "a split, export adjusted prices"
                )
            steps[~sure] = 0
        if steps.any():
            context.assume("field", f"prices adjusted by {name!r}")
            moves, total = moves + steps, total + steps
    later = np.pad(np.cumsum(total[:, ::-1], axis=1)[:, ::-1], ((0, 0), (0, 1)))
    return replace(series, values=prices * np.exp(-later), companions={})


@np.errstate(all="ignore")
def may_end_in_step(series: AssetSeries) -> bool:
    """A quick test that most rows fail: whether `adjusted` might change the last of the moves."""
    if len(series.times) < 2:
        return False
    before, last = series.values[:, -2:].T
    for name, field in series.companions.items():
        if FACTOR.fullmatch(word := field_word(name)):
            is_calm = (field[:, -1] == field[:, -2]) & (before > 0)
        elif PREVIOUS_CLOSE.fullmatch(word):
            is_calm = np.abs(np.log(field[:, -1] / before)) <= _ROUNDING
        else:
            is_calm = np.abs(np.log(last / before)) < _LARGE / 2
        if (~is_calm & (last > 0) & ~np.isnan(field[:, -1])).any():
            return True
    return False


def _steps_of_factor(
    series: AssetSeries, name: str, moves: Floats, stated: Floats, context: ReadContext
) -> Floats:
    """The steps that the factor `name` tells of, given those `stated` by a previous close.

    Vendors multiply or divide, by a running factor or by that of one day, or have done so already.
    """
    prices, factor, word = series.values, series.companions[name], field_word(name)
    logs = np.log(np.where(factor > 0, factor, np.nan))
    daily = np.nan_to_num(logs)
    if daily[:, 1:].any() and not (daily[:, 1:] * daily[:, :-1]).any():
        logs = daily.cumsum(axis=1)
    logs = np.where(prices > 0, logs, np.nan)
    steps = np.nan_to_num(logs[:, 1:] - previous(logs))
    ways: dict[str, Floats] = {"ignore": np.zeros_like(steps), "multiply": steps, "divide": -steps}
    if given := context.options.get("factor"):
        return ways[given]
    events = steps[np.abs(steps) > _ROUNDING]
    if 2 * len(events) > np.count_nonzero(prices > 0) + 1:
        return ways["ignore"]  # What moves on most rows is some other kind of factor.
    known = next((way for way, names in FACTOR_WAYS.items() if names.fullmatch(word)), None)
    largest = np.abs(events).max(initial=0)
    if largest > _LARGE + 3 * np.median(np.nan_to_num(np.abs(moves))):
        choices = ways if known in (None, "ignore") else ("ignore", known)
        return min((ways[way] for way in choices), key=lambda way: np.nansum((moves + way) ** 2))
    # An ordinary move could hide these steps, so the prices cannot tell.
    if known:
        return ways[known]
    if (stated * steps).any():
        return min(ways.values(), key=lambda way: np.sum((way - stated) ** 2))
    if largest < _DIVIDEND or (len(events) > 2 and abs(np.sign(events).mean()) > 0.8):
        return steps if steps.sum() > 0 else -steps  # Dividends add to returns.
    asset, row = np.unravel_index(np.abs(steps).argmax(), steps.shape)
    raise context.error(
        f"{name!r} changes by {np.expm1(steps[asset, row]):+.1%} for {series.labels[asset]!r} on "
        f"{time_text(series.times[row + 1])}, too little for the prices to show how it applies. "
        "Pass --factor multiply if an adjusted price is the price times it, --factor divide if it "
        "is the price over it, or --factor ignore if the prices are adjusted already."
    )


def _stated_steps(prices: Floats, moves: Floats, field: Floats, exact: bool) -> Floats:
    """The steps to the moves that a previous close or a change states, where most need none."""
    # A change is rounded, and may be in money, a fraction or percent.
    ratios = [prices / field] if exact else [prices / (prices - field), 1 + field, 1 + field / 100]
    ways: list[Floats] = [np.log(ratio[:, 1:]) - moves for ratio in ratios]
    steps = min(ways, key=lambda way: float(np.fmin(np.abs(way), 0.01).sum()))
    known, agree = np.isfinite(steps), np.abs(steps) <= _ROUNDING * (1 if exact else 10)
    trusted = 2 * agree.sum(axis=1, keepdims=True) >= known.sum(axis=1, keepdims=True)
    return np.where(known & ~agree & trusted, steps, 0)


def _after_gaps(series: AssetSeries) -> NDArray[np.bool_]:
    """Which moves may span a row that the file lacks: a weekday, or a price."""
    gaps = np.isnan(series.values[:, :-1])
    if series.times.dtype.kind == "M":
        days = series.times.astype("M8[D]")
        gaps |= np.busday_count(days[:-1], days[1:]) > 1
    return gaps


def notice_splits(series: AssetSeries, returns: Floats, context: ReadContext) -> None:
    """Point out the log returns that are near a split's, stand out, and are not taken back."""
    least, found = np.log(_SPLITS[0]) - 0.06, []
    sizes = np.fmax(
        np.fmax.reduce(returns, axis=1, initial=0), -np.fmin.reduce(returns, axis=1, initial=0)
    )
    for asset in np.flatnonzero(sizes > least).tolist():
        rows = np.flatnonzero(~np.isnan(returns[asset]))
        moves = returns[asset, rows]
        for at in np.flatnonzero(np.abs(moves) > least)[:20].tolist():
            misses = np.abs(abs(moves[at]) - np.log(_SPLITS))
            around = np.abs(moves[max(at - 5, 0) : at + 6])
            # A crash leaves turmoil behind it, and a split does not.
            usual = np.median(np.abs(moves[max(at - 60, 0) : at + 61]))
            calm = np.abs(moves[at + 1 : at + 6]).sum() <= 5 * _TURMOIL * usual
            if misses.min() < 0.06 and calm and np.count_nonzero(around > least / 3) == 1:
                found.append((asset, rows[at], _SPLITS[misses.argmin()], moves[at]))
    if found:
        asset, row, shares, move = found[0]
        ratio = f"{shares}-for-1" if move < 0 else f"1-for-{shares}"
        more = f", as do {len(found) - 1} more move(s)" if len(found) > 1 else ""
        context.notice(
            f"the move of {series.labels[asset]!r} on {time_text(series.times[row + 1])} looks "
            f"like a {ratio} split{more}. It is kept as a return; if it is a split, "
            "export adjusted prices"
        )
