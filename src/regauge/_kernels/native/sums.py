"""Sums over the first n entries of an array."""

from regauge._kernels.native.jit import reduction
from regauge.arrays import Floats


@reduction
def dot(left: Floats, right: Floats, n: int) -> float:
    result = 0.0
    for i in range(n):
        result += left[i] * right[i]
    return result


@reduction
def total(values: Floats, n: int) -> float:
    result = 0.0
    for i in range(n):
        result += values[i]
    return result
