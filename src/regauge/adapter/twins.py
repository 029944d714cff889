"""A listing that tracks an older asset, as a second share class or a new fund on an index does.

Eta gives a listing only its beta on the market. So the clocks look among their latest rows for an
older asset that it follows far more closely than that implies, and regress it on that one.
"""

import numpy as np

from regauge._kernels.clocks.state import Clocks
from regauge.arrays import Floats, Integers

_FEWEST_ROWS, _LEAST_CORRELATION = 10, 0.9
_BEYOND_CHANCE = 1.5
"""Standard errors of Fisher's z, on top of the largest that chance gives among the older assets."""
_CLOSEST = 1 - 1e-12


def tie_to_twins(clocks: Clocks, scatter: Floats, older: Integers, ages: Integers) -> None:
    """Rewrite `scatter`, for the assets that are not among the `older`.

    Only as many returns count as each one's age, since it may have left its twin and started anew.
    """
    d, changes = len(scatter), clocks.changes
    rows = np.roll(changes.rows[:, :d], -changes.n_rows, axis=0)
    for i in np.setdiff1d(np.arange(d), older).tolist():
        own = rows[~np.isnan(rows[:, i])][-max(ages[i], 1) :]
        if len(own) < _FEWEST_ROWS:
            continue
        # One crash would make twins of any two, so no row may be larger than a typical one.
        sizes = np.sqrt(np.nanmean(own**2 / scatter.diagonal(), axis=1))
        own = own / np.maximum(sizes, np.median(sizes) or np.inf)[:, None]
        seen, x, y = ~np.isnan(own[:, older]), np.nan_to_num(own[:, older]), own[:, i]
        n, xx, xy, yy = seen.sum(axis=0), (x * x).sum(axis=0), y @ x, (y * y) @ seen
        found = xy / np.sqrt(np.where(xx * yy > 0, xx * yy, np.inf)) * (n >= _FEWEST_ROWS)
        j = older[k := int(np.abs(found).argmax())]
        implied = scatter[i, j] / np.sqrt(scatter[i, i] * scatter[j, j])
        z, before = np.arctanh(np.clip([found[k], implied], -_CLOSEST, _CLOSEST))
        errors = abs(z - before) * np.sqrt(max(n[k] - 3, 0))
        is_closer = abs(found[k]) > max(_LEAST_CORRELATION, abs(implied))
        if is_closer and errors > _BEYOND_CHANCE + np.sqrt(2 * np.log(2 * len(older))):
            _tie(clocks, scatter, i, j, xy[k] / xx[k], np.tanh(z))


def _tie(clocks: Clocks, scatter: Floats, i: int, j: int, beta: float, correlation: float) -> None:
    """Asset i also takes its twin's levels, and its twin's past from before it was listed."""
    variance = scatter[j, j] * (beta / correlation) ** 2
    scatter[i] = scatter[:, i] = beta * scatter[j]
    scatter[i, i], clocks.slow.mean[i] = variance, beta * clocks.slow.mean[j]
    for levels in clocks.drift, clocks.own.sums, clocks.surges.levels:
        levels[..., i] = levels[..., j]
    past = clocks.past.rows
    in_order = (clocks.past.n_rows + np.arange(len(past))) % len(past)
    unlisted = in_order[: (past[in_order, i] != 0).argmax()]
    past[unlisted, i] = beta * past[unlisted, j]
