"""Loops over whole arrays, whose lengths are multiples of the SIMD width."""

from regauge._kernels.native import simd
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.simd import WIDTH, load, multiply_add, repeat, store, sum_of
from regauge.arrays import Floats


def padded(n: int) -> int:
    return n + -n % WIDTH


@kernel
def clear(values: Floats) -> None:
    for i in range(len(values)):
        values[i] = 0.0


@kernel
def assign(target: Floats, factor: float, source: Floats) -> None:
    """target = factor * source."""
    for i in range(0, len(target), WIDTH):
        store(target, i, repeat(factor) * load(source, i))


@kernel
def add_to(target: Floats, factor: float, source: Floats) -> None:
    """target += factor * source."""
    for i in range(0, len(target), WIDTH):
        store(target, i, multiply_add(repeat(factor), load(source, i), load(target, i)))


@kernel
def multiply(target: Floats, factors: Floats) -> None:
    for i in range(0, len(target), WIDTH):
        store(target, i, load(target, i) * load(factors, i))


@kernel
def divide(target: Floats, divisors: Floats) -> None:
    for i in range(0, len(target), WIDTH):
        store(target, i, load(target, i) / load(divisors, i))


@kernel
def inner(left: Floats, right: Floats) -> float:
    result = repeat(0.0)
    for i in range(0, len(left), WIDTH):
        result = multiply_add(load(left, i), load(right, i), result)
    return sum_of(result)


@kernel
def exponentiate(target: Floats, factor: float, source: Floats) -> None:
    """target = exp(factor * source)."""
    for i in range(0, len(target), WIDTH):
        store(target, i, simd.exp(repeat(factor) * load(source, i)))


@kernel
def take_logs(values: Floats) -> None:
    for i in range(0, len(values), WIDTH):
        store(values, i, simd.log(load(values, i)))


@kernel
def times(matrix: Floats, source: Floats, target: Floats) -> None:
    """target = matrix @ source."""
    for i in range(0, len(matrix), WIDTH):
        row0, row1, row2, row3 = matrix[i], matrix[i + 1], matrix[i + 2], matrix[i + 3]
        sum0 = sum1 = sum2 = sum3 = repeat(0.0)
        for j in range(0, len(source), WIDTH):
            x = load(source, j)
            sum0, sum1 = multiply_add(load(row0, j), x, sum0), multiply_add(load(row1, j), x, sum1)
            sum2, sum3 = multiply_add(load(row2, j), x, sum2), multiply_add(load(row3, j), x, sum3)
        store(target, i, simd.four(sum_of(sum0), sum_of(sum1), sum_of(sum2), sum_of(sum3)))


@kernel
def add_transposed_times(matrix: Floats, source: Floats, target: Floats) -> None:
    """target += matrix' @ source."""
    for i in range(0, len(matrix), WIDTH):
        row0, row1, row2, row3 = matrix[i], matrix[i + 1], matrix[i + 2], matrix[i + 3]
        x0, x1 = repeat(source[i]), repeat(source[i + 1])
        x2, x3 = repeat(source[i + 2]), repeat(source[i + 3])
        for j in range(0, len(target), WIDTH):
            first = multiply_add(
                load(row1, j), x1, multiply_add(load(row0, j), x0, load(target, j))
            )
            store(target, j, first + multiply_add(load(row3, j), x3, load(row2, j) * x2))


@kernel
def add_both_ways(matrix: Floats, source: Floats, target: Floats) -> None:
    """target += (M + M') @ source, in one pass. M has these first rows, and then zeros."""
    for i in range(0, len(matrix), WIDTH):
        row0, row1, row2, row3 = matrix[i], matrix[i + 1], matrix[i + 2], matrix[i + 3]
        x0, x1 = repeat(source[i]), repeat(source[i + 1])
        x2, x3 = repeat(source[i + 2]), repeat(source[i + 3])
        sum0 = sum1 = sum2 = sum3 = repeat(0.0)
        for j in range(0, len(target), WIDTH):
            x, a, b, c, e = (
                load(source, j),
                load(row0, j),
                load(row1, j),
                load(row2, j),
                load(row3, j),
            )
            sum0, sum1 = multiply_add(a, x, sum0), multiply_add(b, x, sum1)
            sum2, sum3 = multiply_add(c, x, sum2), multiply_add(e, x, sum3)
            first = multiply_add(b, x1, multiply_add(a, x0, load(target, j)))
            store(target, j, multiply_add(e, x3, multiply_add(c, x2, first)))
        sums = simd.four(sum_of(sum0), sum_of(sum1), sum_of(sum2), sum_of(sum3))
        store(target, i, load(target, i) + sums)
