"""A regression of one asset on two others, from a few rows that may hold bad ticks."""

import numpy as np

from regauge._kernels.clocks import tuning
from regauge._kernels.clocks.scatter import believed
from regauge._kernels.native import lapack
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.parts import Part, array
from regauge._kernels.native.sums import dot, total
from regauge.arrays import Floats

_TINY = 1e-300
_COLLINEAR = 1e-9  # as the two regressors are in a panel of two assets


class Sample(Part, lasting=False):
    n: int
    bulk: float  # the quantile by which outliers are told
    y: Floats = array(tuning.CHANGE_ROWS)
    x: Floats = array(2, tuning.CHANGE_ROWS)
    scales: Floats = array(tuning.CHANGE_ROWS)  # they take each row's common level out
    lost: Floats = array(tuning.CHANGE_ROWS)  # the variance of x[0] that gaps hide
    usual: Floats = array(3)  # the variance of x[0], its covariance with x[1], and that one's
    weights: Floats = array(tuning.CHANGE_ROWS)
    spare: Floats = array(tuning.CHANGE_ROWS)


@kernel
def _quantile(sample: Sample, level: float) -> float:
    """Of `spare`, which it sorts."""
    lapack.sort(sample.spare, sample.n)
    return float(sample.spare[int(level * (sample.n - 1))])


@kernel
def _tame(sample: Sample, values: Floats, centre: float, scales: Floats) -> None:
    """Lower the weights of the rows with an outlier: the further out, the less of it is left."""
    for t in range(sample.n):
        sample.spare[t] = abs(values[t] - centre) * scales[t]
    limit = tuning.OUTLIER_FROM * _quantile(sample, sample.bulk)
    for t in range(sample.n):
        size = abs(values[t] - centre) * scales[t]
        if size > limit > 0.0:
            sample.weights[t] = min(sample.weights[t], (limit / size) ** 2)


@kernel
def _mean_of_y(sample: Sample) -> float:
    """As far as it stands out from noise."""
    y, n, sizes = sample.y, sample.n, sample.spare
    for t in range(n):
        sizes[t], sample.weights[t] = y[t], 1.0
    median = _quantile(sample, 0.5)
    _tame(sample, y, median, sample.scales)
    for t in range(n):
        sizes[t] = sample.weights[t] * (y[t] - median)
    mean = total(sizes, n) / n
    noise = max(dot(sizes, sizes, n) - n * mean * mean, 0.0) / (n - 1) ** 2
    return float(believed(median + mean, noise + _TINY))


@kernel
def _weigh(sample: Sample, mean: float) -> None:
    for t in range(sample.n):
        sample.weights[t] = 1.0
    _tame(sample, sample.y, mean, sample.scales)
    for k in range(2):
        _tame(sample, sample.x[k], 0.0, sample.scales)


@kernel
def ratio_of_sizes(sample: Sample) -> float:
    """Of y to x[0]."""
    mean, of_y, of_x = _mean_of_y(sample), 0.0, _TINY
    _weigh(sample, mean)
    for t in range(sample.n):
        weight = sample.weights[t] * sample.scales[t]
        of_y += (weight * (sample.y[t] - mean)) ** 2
        of_x += (weight * sample.x[0, t]) ** 2
    return float(np.sqrt(of_y / of_x))


@kernel
def _drop_gappy_rows(sample: Sample, slope: float) -> None:
    """Those in which gaps hide much of slope * x[0], beside y. A quarter of all rows stay."""
    y, x, scales, n, mean, square = sample.y, sample.x, sample.scales, 0, _mean_of_y(sample), 0.0
    for t in range(sample.n):
        sample.spare[t] = sample.lost[t]
        square += (scales[t] * (y[t] - mean)) ** 2 / sample.n
    limit = max(_quantile(sample, 0.25), tuning.LARGEST_LOST * square / (slope**2 + _TINY))
    for t in range(sample.n):
        if sample.lost[t] <= limit or sample.n - t + n <= 2:
            y[n], x[0, n], x[1, n], scales[n], n = y[t], x[0, t], x[1, t], scales[t], n + 1
    sample.n = n


@kernel
def _slopes(sample: Sample, prior_rows: float) -> tuple[float, float, float]:
    """And the sum of squares that they leave, with the prior's."""
    y, first, second, n, usual = sample.y, sample.x[0], sample.x[1], sample.n, sample.usual
    a = (dot(first, first, n) + prior_rows * usual[0]) * (1.0 + _COLLINEAR) + _TINY
    b = dot(first, second, n) + prior_rows * usual[1]
    c = (dot(second, second, n) + prior_rows * usual[2]) * (1.0 + _COLLINEAR) + _TINY
    on_first, on_second = dot(first, y, n), dot(second, y, n)
    other = (on_second - b / a * on_first) / (c - b / a * b)
    one = (on_first - b * other) / a
    return one, other, max(dot(y, y, n) - one * on_first - other * on_second, 0.0)


@kernel
def regress(sample: Sample, slope: float) -> tuple[float, float, float, float]:
    """The mean of y, both slopes, and the residual's variance. The prior slopes are this and 0.

    The less residual the rows leave, as when a relation holds again, the less say the prior has.
    """
    y, x = sample.y, sample.x
    for t in range(sample.n):
        y[t] -= slope * x[0, t]
    _drop_gappy_rows(sample, slope)
    mean, n, prior = _mean_of_y(sample), sample.n, tuning.CHANGE_PRIOR_ROWS
    _weigh(sample, mean)
    for t in range(n):
        weight = sample.weights[t] * sample.scales[t]
        y[t], x[0, t], x[1, t] = weight * (y[t] - mean), weight * x[0, t], weight * x[1, t]
    left = _slopes(sample, 0.0)[2] / (dot(y, y, n) + _TINY)
    one, other, squares = _slopes(sample, prior * left ** max(1.0 - prior / n, 0.0))
    return mean, slope + one, other, squares / (n - 1)
