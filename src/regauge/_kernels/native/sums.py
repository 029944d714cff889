"""Sums over the first n entries of an array, and their median."""

from regauge._kernels.native.jit import kernel, reduction
from regauge.arrays import Floats

MEDIAN_OF_NORMAL = 0.6745
"""Of its absolute value. A median size over this is a standard deviation."""


@reduction
def dot(left: Floats, right: Floats, n: int) -> float:
    result = 0.0
    for i in range(n):
        result += left[i] * right[i]
    return result


@reduction
def scaled_squares(values: Floats, scales: Floats, n: int) -> float:
    result = 0.0
    for i in range(n):
        result += (values[i] * scales[i]) ** 2
    return result


@reduction
def total(values: Floats, n: int) -> float:
    result = 0.0
    for i in range(n):
        result += values[i]
    return result


@kernel
def lower_median(values: Floats, n: int) -> float:
    """It reorders them, by quickselect. LAPACK's sort would take as long as a whole row."""
    middle, start, end = (n - 1) // 2, 0, n
    while True:
        pivot, smaller = values[middle], start
        for i in range(start, end):  # no branch, as none could be predicted
            value = values[i]
            values[i], values[smaller] = values[smaller], value
            smaller += value < pivot
        if middle < smaller:
            end = smaller
            continue
        start = smaller
        for i in range(smaller, end):
            value = values[i]
            values[i], values[start] = values[start], value
            start += not value > pivot
        if middle < start:
            return float(pivot)
