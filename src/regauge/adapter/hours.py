"""How much of a horizon's variance each asset has, if it has been halted or keeps its own hours."""

import numpy as np

from regauge._kernels.clocks import tuning
from regauge._kernels.clocks.state import Clocks
from regauge._kernels.cover import Cover
from regauge.arrays import Flags, Floats

_REGULAR = 0.85  # the share of an asset's rows that repeat, open or shut, one period later
_AS_GOOD = 0.02  # so a week is preferred to several, over which holidays may happen to repeat


def shares_of_variance(clocks: Clocks, cover: Cover, levels: Floats) -> Floats:
    """By slot, over that of an asset quoted on every row. `levels` are the rows' log variances.

    An asset is taken to be quoted at least once: on the first row, unless it has regular hours.
    """
    columns, weights = clocks.columns[: clocks.law.d], np.exp(levels)
    first = weights[0] * cover.after_gap[columns]
    shares = first + weights[1:].sum()
    slots = np.flatnonzero(cover.is_often_shut[columns])
    if len(levels) > 1 and len(slots):
        changes = clocks.changes
        at = np.arange(max(changes.n_rows - tuning.CHANGE_ROWS, 0), changes.n_rows)
        past = ~np.isnan(changes.rows[at % tuning.CHANGE_ROWS][:, slots])
        ahead, is_regular = _continued(past, len(levels))
        waited, whole = past[::-1].argmax(axis=0), np.zeros(len(slots))
        for weight, is_open in zip(weights, ahead, strict=True):
            whole += is_open * weight * (1 + cover.of_a_shut_row[columns[slots]] * waited)
            waited = np.where(is_open, 0, waited + 1)
        shares[slots[is_regular]] = np.where(whole > 0, whole, first[slots])[is_regular]
    return np.asarray(shares / weights.sum())


def _continued(past: Flags, n: int) -> tuple[Flags, Flags]:
    """Where each column will be open on the next n rows, and if it is regular enough to say."""
    periods = np.arange(1, len(past) // 2 + 1)
    repeats = np.array([np.mean(past[period:] == past[:-period], axis=0) for period in periods])
    repeats[0] = 0.0  # long nights and days make any row much like the last
    best = int(np.argmax(repeats.mean(axis=1) >= repeats.mean(axis=1).max() - _AS_GOOD))
    cycles = past[len(past) % periods[best] :].reshape(-1, periods[best], past.shape[1])
    usual = cycles.mean(axis=0) >= 0.5
    return usual[np.arange(n) % len(usual)], (repeats[best] >= _REGULAR) & usual.any(axis=0)
