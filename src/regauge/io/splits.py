"""Splits and dividends: undone where the file tells of them, and pointed out where it does not.

A step is what has to be added to a log return to undo one.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from regauge.arrays import Floats
from regauge.io.context import ReadContext
from regauge.io.series import AssetSeries, previous, time_text
from regauge.io.words import FACTOR, PREVIOUS_CLOSE, field_word

_LARGE = 0.09
"""A step of 11 for 10. From here on, the prices show whether it has been undone already."""
_ROUNDING = 2e-4
_SPLITS = np.array([2, 3, 4, 5, 6, 7, 8, 10, 15, 20, 25, 30, 40, 50])


@np.errstate(all="ignore")
def adjusted(series: AssetSeries, context: ReadContext) -> AssetSeries:
    """The prices, scaled back from the latest ones by what their companions show."""
    if not series.companions or context.options.get("kind") in ("returns", "levels"):
        return series
    prices = series.values
    moves = np.log(prices[:, 1:] / previous(prices))
    total = np.zeros_like(moves)
    # A factor is exact, so it goes first. The other fields then find nothing more to undo.
    for name in sorted(series.companions, key=lambda name: not FACTOR.fullmatch(field_word(name))):
        word, field = field_word(name), series.companions[name]
        if FACTOR.fullmatch(word):
            steps = _steps_of_factor(prices, moves, np.log(np.where(field > 0, field, np.nan)))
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


def _steps_of_factor(prices: Floats, moves: Floats, logs: Floats) -> Floats:
    """The steps that leave the smoothest prices, given the logs of a factor.

    Vendors multiply or divide, by a running factor or by that of one day, or have done so already.
    """
    daily = np.nan_to_num(logs)
    levels = (np.where(prices > 0, level, np.nan) for level in (logs, daily.cumsum(axis=1)))
    running, summed = (np.nan_to_num(level[:, 1:] - previous(level)) for level in levels)
    ways: list[Floats] = [np.zeros_like(moves), running, -running]
    if not (daily[:, 1:] * daily[:, :-1]).any():
        ways += [summed, -summed]
    elif 2 * np.count_nonzero(np.abs(running) > _ROUNDING) > np.count_nonzero(prices > 0) + 1:
        return ways[0]  # What moves on most rows is some other kind of factor.
    elif np.abs(running).max() < _LARGE + 3 * np.median(np.nan_to_num(np.abs(moves))):
        # Steps that an ordinary move could hide are dividends, and they add to returns.
        return ways[1] if running.sum() > 0 else ways[2]
    return min(ways, key=lambda steps: float(np.nansum((moves + steps) ** 2)))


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
            if misses.min() < 0.06 and np.count_nonzero(around > least / 3) == 1:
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
