"""Filtered historical simulation (FHS), the usual VaR of a desk, for books that change at will.

For each row, its positions are applied to the rows before it. Each of those returns is divided by
the EWMA volatility from before it, and their quantile is multiplied by the volatility of today.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from regauge.arrays import Floats

WINDOW, DECAY = 500, 0.94
"""The rows of history, and RiskMetrics' decay of the variance."""
FEWEST_ROWS = 100
"""A shorter history has no 1% quantile to speak of, and gives no forecast."""
_RUN_IN = 100
"""Rows before the window that only start the EWMA. Earlier ones would weigh 0.2% in it."""
_FEWEST_FOR_VOLATILITY = 10
"""A return over the volatility of fewer rows has tails that are not the book's."""
_BLOCK = 128
"""Rows at a time, so that their histories stay in the processor's cache."""
_SPAN = WINDOW + _RUN_IN


class Filtered(NamedTuple):
    """Forecasts for each row, from the rows before it. NaN where there is none."""

    var: Floats
    """Rows by levels, as positive losses in the unit of the positions."""
    es: Floats
    stress: Floats
    """The share of the window in which these positions' volatility was lower than it is now."""


def filtered_history(returns: Any, positions: Any, levels: Sequence[float] = (0.01,)) -> Filtered:
    """`returns` are simple returns, rows by assets, and `positions` those held over each row.

    An asset without a return counts as unchanged, and is no part of that row's forecast. A row in
    which no asset of the book has one is left out.

    >>> rows = np.random.default_rng(0).normal(0, 0.01, (2000, 2))
    >>> var = filtered_history(rows, [100, 0]).var
    >>> print(f"{np.nanmean(var):.1f}")
    2.4
    """
    returns = np.asarray(returns, float)
    quoted = ~np.isnan(returns)
    positions = np.where(quoted, np.nan_to_num(np.asarray(positions, float)), 0.0)
    n, assets = len(returns), positions.any(axis=0)
    rows = np.flatnonzero(quoted[:, assets].any(axis=1))
    cells = np.ix_(rows, assets)
    positions = positions[cells]
    past = np.pad(np.nan_to_num(returns[cells]), ((_SPAN, 0), (0, 0)))
    known = np.pad(quoted[cells], ((_SPAN, 0), (0, 0))).astype(np.float32)

    var, es = np.full((2, n, len(levels)), np.nan)
    stress = np.full(n, np.nan)
    for first in range(0, len(rows), _BLOCK):
        held, at = positions[first : first + _BLOCK], rows[first : first + _BLOCK]
        span = slice(first, first + len(held) + _SPAN)
        profits = _own_past(held @ past[span].T)
        seen = _own_past((held != 0).astype(np.float32) @ known[span].T) > 0
        var[at], es[at], stress[at] = _forecast(profits, seen, np.array(levels))
    return Filtered(var, es, stress)


def _own_past(products: Any) -> Any:
    """Of line i, which is a block's i-th book on all its rows, the span that ends before row i."""
    windows = np.lib.stride_tricks.sliding_window_view(products, _SPAN, axis=1)
    return windows.diagonal().T


@np.errstate(divide="ignore", invalid="ignore")
def _forecast(profits: Floats, seen: Any, levels: Floats) -> Filtered:
    """Each line is one book's history, oldest first."""
    weights = DECAY ** -np.arange(_SPAN, dtype=float)
    volatility = np.sqrt((weights * profits**2).cumsum(axis=1) / (weights * seen).cumsum(axis=1))
    before, now = volatility[:, _RUN_IN - 1 : -1], volatility[:, -1:]
    started = seen.cumsum(axis=1)[:, _RUN_IN - 1 : -1] >= _FEWEST_FOR_VOLATILITY
    usable = seen[:, _RUN_IN:] & started & (before > 0)
    count = usable.sum(axis=1, keepdims=True)
    ordered = np.sort(np.where(usable, profits[:, _RUN_IN:] / before, np.inf), axis=1)

    rank = levels * np.maximum(count - 1, 0)
    below = rank.astype(int)
    low, high = (np.take_along_axis(ordered, below + step, axis=1) for step in (0, 1))
    tails = np.take_along_axis(ordered[:, : below.max() + 1].cumsum(axis=1), below, axis=1)
    scale = np.where(count >= FEWEST_ROWS, -now, np.nan)
    stress = (usable & (before < now)).sum(axis=1, keepdims=True) / count
    return Filtered(
        scale * (low + (rank - below) * (high - low)),
        scale * tails / (below + 1),
        np.where(count >= FEWEST_ROWS, stress, np.nan)[:, 0],
    )
