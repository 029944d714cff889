"""Telling prices, returns and gross returns apart by their values, for files and frames alike.

Values have a row for each asset and a column for each date.
"""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from regauge.arrays import Flags, Floats

FEWEST_DATES = 10
"""With fewer, chance can make returns look like anything."""
_STRETCHES, _STRETCH = 6, 16
_RATIO_OF_LEVELS = 0.3
"""In `wander`, an autocorrelation of 0.85, which smoothed returns such as a fund's stay below."""


class Guess(NamedTuple):
    kind: Literal["prices", "returns", "gross", "mixed", "spreads"] | None
    """Mixed is prices beside returns. Spreads are often negative, yet steady."""
    priced: Flags
    """The assets that look like prices."""
    jumpy: Flags
    """Those that look like returns."""


def sample(values: Floats) -> Floats:
    """A few unbroken stretches of dates, unless they would miss most of the values."""
    dates = values.shape[1]
    if dates <= _STRETCHES * _STRETCH:
        return values
    starts = np.arange(_STRETCHES) * (dates - _STRETCH) // (_STRETCHES - 1)
    part = values[:, (starts[:, None] + np.arange(_STRETCH)).ravel()]
    return part if 10 * np.count_nonzero(np.isfinite(part)) > part.size else values


def guess_of(values: Floats) -> Guess:
    """Prices stay near their last value. Returns jump about and are often negative."""
    values, assets = sample(values), len(values)
    low, none = np.fmin.reduce(values, axis=None), np.zeros(assets, bool)
    if low >= 10:
        return Guess("prices", np.isfinite(values).any(axis=1), none)
    if are_gross(values):
        return Guess("gross", none, none)
    # An asset is steady if at least half of its positive values lie within 25% of the one before.
    owner, place = np.nonzero(values > 0)
    positive = values[owner, place]
    positives = np.bincount(owner, minlength=assets)
    after, before = positive[1:], positive[:-1]
    near = (owner[1:] == owner[:-1]) & (np.abs(after - before) < 0.25 * np.minimum(after, before))
    steady = (positives > 1) & (2 * np.bincount(owner[1:], near, assets) >= positives - 1)
    if not low < 0:
        few_and_small = values.shape[1] < FEWEST_DATES and positive.max(initial=0) < 0.2
        if few_and_small or 2 * np.count_nonzero(steady) <= np.count_nonzero(positives > 1):
            return Guess(None, none, none)
        return Guess("prices", steady, none)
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
        if 2 * np.count_nonzero(signed & (negatives > 2)) < np.count_nonzero(steady):
            return Guess("prices", steady & ~signed, none)
        return Guess("spreads", none, none)
    # A risk-free rate beside returns is steady too, but no larger than they are.
    priced = steady & ~signed & (level > 10 * np.nanmean(np.abs(values[jumpy])))
    return Guess("mixed" if priced.any() else "returns", priced, jumpy)


def are_gross(values: Floats) -> bool:
    """Gross returns scatter about 1 with no memory, so their steps are larger than they are."""
    net = values - 1
    near = np.abs(net) < 0.7
    if values.shape[1] < FEWEST_DATES or near.sum() <= 0.97 * np.isfinite(net).sum():
        return False
    net[~near] = np.nan
    steps = np.diff(net)
    return bool(np.isfinite(steps).any() and np.nanmean(steps**2) > 1.1 * np.nanmean(net**2))


def wander(values: Floats, highest_ratio: float = 0.8) -> Flags:
    """Which assets stay nearer to their last value than chance allows, whatever their level.

    This is Bartels' rank test. Its ratio is near 0 for a random walk, and 2 ± 2/√n for n returns.
    """
    ranks = pd.DataFrame(sample(values).T).rank()
    steps = (ranks - ranks.ffill().shift()) ** 2
    most = np.minimum(2 - 6 / np.sqrt(np.maximum(ranks.count(), 1)), highest_ratio)
    return np.asarray(steps.mean() < most * ranks.var())


def levels_of_any_sign(values: Floats) -> Flags:
    """The assets that wander like yields, spreads or summed returns, if most of them do.

    They seldom change sign and, unlike a stale quote, they keep moving.
    """
    after, before = values[:, 1:], values[:, :-1]
    steps = np.isfinite(after - before).sum(axis=1)
    moves, flips = (np.abs(after - before) > 0).sum(axis=1), (after * before < 0).sum(axis=1)
    levels = (2 * moves > steps) & (4 * flips < moves)
    half = np.count_nonzero(steps) / 2
    if levels.sum() > half:
        levels[levels] = wander(values[levels], _RATIO_OF_LEVELS)
    return np.asarray(levels & (levels.sum() > half))
