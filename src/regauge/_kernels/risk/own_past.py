"""A book's own past: today's positions applied to the latest rows, and filtered by an EWMA."""

import numpy as np

from regauge._kernels.clocks.past import Past
from regauge._kernels.clocks.tuning import PAST_ROWS
from regauge._kernels.native import vectors
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.parts import Part, array
from regauge._kernels.risk import tuning
from regauge._kernels.risk.losses import VAR, logistic_losses
from regauge.arrays import Floats, Integers

N_WORST = int(tuning.TAIL_WINDOW[1] * tuning.WIDEST_TAIL * PAST_ROWS) + 1


class Worst(Part, lasting=False):
    """The lowest of a series, lowest first."""

    n: int
    returns: Floats = array(N_WORST)
    rows: Integers = array(N_WORST, dtype=int)


class OwnPast(Part, lasting=False):
    """The n rows on which the book has moved, oldest first."""

    n: int
    by_ring: Floats = array(PAST_ROWS)
    places: Integers = array(PAST_ROWS, dtype=int)  # in the ring
    returns: Floats = array(PAST_ROWS)
    variances: Floats = array(PAST_ROWS)  # the filter's, before each
    variance: float  # and after the last
    # Each is (1 - decay) sum(decay^age ...).
    recent: float
    long_mean: float
    long_square: float
    short_mean: float
    filtered: Worst  # each return over its volatility
    damped: Worst  # each return, scaled down if its volatility was higher than today's


@kernel
def tail_window(n: int, level: float, kind: int) -> tuple[float, float, float]:
    """The ranks between which the worst rows are averaged; and that mean in a logistic law."""
    level = min(max(level, tuning.FEWEST_IN_TAIL / max(n, 1)), tuning.WIDEST_TAIL)
    var, es = logistic_losses(level)
    if kind == VAR:
        return tuning.TAIL_WINDOW[0] * level * n, tuning.TAIL_WINDOW[1] * level * n, var
    return 0.0, level * n, es


@kernel
def _keep_if_worst(worst: Worst, value: float, variance: float, t: int, most: int) -> None:
    """The candidate is value / sqrt(variance)."""
    k, bar = worst.n, worst.returns[most - 1]
    if k == most and value * abs(value) >= bar * abs(bar) * variance:
        return
    worst.n, value = min(k + 1, most), value / np.sqrt(variance)
    while k > 0 and worst.returns[k - 1] > value:
        if k < most:
            worst.returns[k], worst.rows[k] = worst.returns[k - 1], worst.rows[k - 1]
        k -= 1
    if k < most:
        worst.returns[k], worst.rows[k] = value, t


@kernel
def replay_book(past: Past, weights: Floats, widest: float, own: OwnPast) -> None:
    """`widest` is the largest level that will be asked for."""
    vectors.times(past.rows, weights, own.by_ring)
    returns, n = own.returns, 0
    for row in range(max(past.n_rows - PAST_ROWS, 0), past.n_rows):
        own.places[n], returns[n] = row % PAST_ROWS, own.by_ring[row % PAST_ROWS]
        n += returns[n] * returns[n] > 0.0
    variance = losses = long_mean = long_square = short_mean = 0.0
    for t in range(min(n, tuning.FILTER_START)):
        variance += returns[t] * returns[t] / min(n, tuning.FILTER_START)
    own.n, most, losses = n, int(tail_window(n, widest, VAR)[1]) + 1, variance
    for t in range(n):
        value, own.variances[t] = returns[t], variance
        square = value * value
        variance = tuning.FILTER * variance + (1.0 - tuning.FILTER) * square
        losses = tuning.LOSS_FILTER * losses + (1.0 - tuning.LOSS_FILTER) * 2.0 * square * (
            value < 0.0
        )
        long_mean = tuning.LONG * long_mean + (1.0 - tuning.LONG) * value
        long_square = tuning.LONG * long_square + (1.0 - tuning.LONG) * square
        short_mean = tuning.SHORT * short_mean + (1.0 - tuning.SHORT) * value
    own.recent, own.short_mean = 0.5 * (variance + losses), short_mean
    own.long_mean, own.long_square = long_mean, long_square
    own.variance, own.filtered.n, own.damped.n = variance, 0, 0
    for t in range(n):
        _keep_if_worst(own.filtered, returns[t], own.variances[t], t, most)
    for t in range(n):
        _keep_if_worst(own.damped, returns[t], max(own.variances[t] / variance, 1.0), t, most)


@kernel
def tail_weight(k: int, first: float, last: float, usual: float) -> float:
    """Of the k-th worst row, in the tail's ratio to the usual one."""
    return -max(min(k + 1.0, last) - max(k, first), 0.0) / ((last - first) * usual)


@kernel
def tail_ratio(worst: Worst, n: int, level: float, kind: int) -> float:
    first, last, usual = tail_window(n, level, kind)
    ratio = 0.0
    for k in range(worst.n):
        ratio += tail_weight(k, first, last, usual) * worst.returns[k]
    return ratio
