"""Assets whose scale changes within a sample while that of others does not, as when pegs end."""

import numpy as np
import scipy

from regauge._kernels.tuning import (
    CALM_PART,
    CHANGE_OF_SCALE,
    MANY_CHANGED,
    NEW_SCALE_ROWS,
    PROBATION,
)
from regauge.arrays import Floats, Integers

NO_CHANGE: tuple[Integers, Floats] = np.zeros(0, np.int64), np.ones(())


def medians(rows: Floats) -> Floats:
    """By column, without NaN. The upper one of two, which is quicker and as good."""
    ordered = np.sort(rows, axis=0)
    return np.take_along_axis(ordered, (~np.isnan(rows)).sum(axis=0, keepdims=True) // 2, 0).ravel()


def _log_sizes(rows: Floats) -> Floats:
    """By stretch of rows and by asset, about the asset's median. NaN if it has too few moves."""
    n = len(rows) // NEW_SCALE_ROWS
    every = np.abs(rows[len(rows) - n * NEW_SCALE_ROWS :]).reshape(n, NEW_SCALE_ROWS, -1)
    sizes = np.where(every > 0, every, np.nan).transpose(1, 0, 2).reshape(NEW_SCALE_ROWS, -1)
    logs = np.where((sizes > 0).sum(axis=0) >= PROBATION, np.log(medians(sizes)), np.nan)
    return logs.reshape(n, -1) - medians(logs.reshape(n, -1))


def _ranges(logs: Floats) -> Floats:
    """From a column's median to its second largest or smallest; NaN if it has under four."""
    ordered, n = np.sort(logs, axis=0), (~np.isnan(logs)).sum(axis=0)
    middle, high = (ordered[at, np.arange(len(n))] for at in (n // 2, n - 2))
    return np.where(n >= 4, np.maximum(high - middle, middle - ordered[1]), np.nan)


def changing_scales(rows: Floats) -> tuple[Integers, Floats]:
    """Those assets, if they are enough to upset Y; and for every cell a scale, which is else 1.

    A stretch takes the largest scale among it and its neighbours, so it covers the change itself.
    """
    if len(rows) < 4 * NEW_SCALE_ROWS:
        return NO_CHANGE
    logs = _log_sizes(rows)
    if not ((ranges := _ranges(logs)) > np.log(CHANGE_OF_SCALE)).any():
        return NO_CHANGE
    steadiest = np.argsort(ranges)[: 1 + int(CALM_PART * (len(ranges) - 1))]
    common = np.nan_to_num(medians(logs[:, steadiest].T))
    changed = np.flatnonzero(
        np.fmin(ranges, _ranges(logs - common[:, None])) > np.log(CHANGE_OF_SCALE)
    )
    if len(changed) < MANY_CHANGED * len(ranges):
        return NO_CHANGE
    widest = scipy.ndimage.maximum_filter1d(np.nan_to_num(logs[:, changed]), 3, axis=0)
    stretch = np.maximum((np.arange(len(rows)) - len(rows) % NEW_SCALE_ROWS) // NEW_SCALE_ROWS, 0)
    scales = np.ones_like(rows)
    scales[:, changed] = np.exp(widest[stretch])
    return changed, scales
