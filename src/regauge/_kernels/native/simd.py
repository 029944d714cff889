"""Four floats in one SIMD register.

The pass over the precision matrix has short rows and seven pointers, on which LLVM's own
vectoriser spends more time in overlap checks and remainders than in arithmetic; and it cannot
vectorise the exponentials and logarithms of a quadrature. Each function here is its own
specification in Python, and a few LLVM instructions when compiled.
"""

import math
import operator
from functools import partial
from itertools import batched
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from regauge._kernels.native.jit import compile_as
from regauge.arrays import Floats

WIDTH = 4
_VECTOR, _INTEGERS = ir.VectorType(ir.DoubleType(), WIDTH), ir.VectorType(ir.IntType(64), WIDTH)


def load(vector: Floats, at: int) -> Floats:
    return vector[at : at + WIDTH].copy()


def store(vector: Floats, at: int, values: Floats) -> None:
    vector[at : at + WIDTH] = values


def repeat(value: float) -> Floats:
    return np.full(WIDTH, value)


def four(a: float, b: float, c: float, d: float) -> Floats:
    return np.array([a, b, c, d])


def exp(values: Floats) -> Floats:
    """To two units in the last place, and held between exp(-708) and exp(708)."""
    return np.exp(np.clip(values, -708.0, 708.0))


def log(values: Floats) -> Floats:
    """Of positive, normal numbers, to 2e-14."""
    return np.log(values)


def multiply_add(left: Floats, right: Floats, base: Floats) -> Floats:
    return left * right + base


def last(values: Floats) -> float:
    return float(values[-1])


def sum_of(values: Floats) -> float:
    return float((values[0] + values[2]) + (values[1] + values[3]))


_LanesType = type("Lanes", (types.Type,), {"__module__": __name__, "__qualname__": "_LanesType"})
_LANES = _LanesType("lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _pointer(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind = signature.args[0]
    vector = context.make_array(kind)(context, builder, args[0])
    cell = cgutils.get_item_pointer(context, builder, kind, vector, args[1:2])
    return builder.bitcast(cell, _VECTOR.as_pointer())


def _load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.load(_pointer(context, builder, signature, args), align=8)


def _store(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    builder.store(args[2], _pointer(context, builder, signature, args), align=8)
    return context.get_dummy_value()


def _gather(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    lanes = _VECTOR(ir.Undefined)
    for lane in range(WIDTH):
        lanes = builder.insert_element(lanes, args[lane % len(args)], cgutils.int32_t(lane))
    return lanes


def _multiply_add(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
    fused = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{WIDTH}f64")
    return builder.call(fused, args)


def _fused(builder: Any, *terms: Any) -> Any:
    vectors = [_VECTOR([x] * WIDTH) if isinstance(x, float) else x for x in terms]
    return _multiply_add(None, builder, None, vectors)


def _exp(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """exp(x) = 2^n exp(r), with |r| <= log(2)/2, by Taylor's series to the 13th power."""
    x, fused = args[0], partial(_fused, builder)
    for beyond, bound in ("<", _VECTOR([-708.0] * WIDTH)), (">", _VECTOR([708.0] * WIDTH)):
        x = builder.select(builder.fcmp_ordered(beyond, x, bound), bound, x)
    # Adding this rounds to an integer, and leaves it, with the exponent's bias, in the low bits.
    rounder = 1.5 * 2**52 + 1023
    shifted = fused(x, 1 / math.log(2), rounder)
    n = fused(shifted, 1.0, -rounder)
    r = fused(n, -1.9082149292705877e-10, fused(n, -0.6931471803691238, x))  # log 2, in two parts
    # Estrin's scheme: terms are joined in pairs, so that few steps wait for one another.
    terms: list[Any] = [1 / math.factorial(k) for k in range(1, 14)]
    power = r
    while len(terms) > 1:
        pairs = batched(terms, 2, strict=False)
        terms = [fused(high[0], power, low) if high else low for low, *high in pairs]
        power = builder.fmul(power, power)
    series = fused(terms[0], r, 1.0)
    two_to_n = builder.shl(builder.bitcast(shifted, _INTEGERS), _INTEGERS([52] * WIDTH))
    return builder.fmul(series, builder.bitcast(two_to_n, _VECTOR))


def _log(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """log(2^n m) = n log 2 + 2 atanh((m - 1)/(m + 1)), for m within a factor sqrt(2) of 1."""

    def bits(value: float) -> Any:
        return _INTEGERS([int(np.float64(value).view(np.int64))] * WIDTH)

    fused, low = partial(_fused, builder), bits(math.sqrt(0.5))
    moved = builder.add(builder.bitcast(args[0], _INTEGERS), builder.sub(bits(1.0), low))
    fraction = builder.and_(moved, _INTEGERS([2**52 - 1] * WIDTH))
    m = builder.bitcast(builder.add(fraction, low), _VECTOR)
    exponent = builder.or_(builder.lshr(moved, _INTEGERS([52] * WIDTH)), bits(2.0**52))
    n = builder.fsub(builder.bitcast(exponent, _VECTOR), _VECTOR([2.0**52 + 1023] * WIDTH))
    one = _VECTOR([1.0] * WIDTH)
    t = builder.fdiv(builder.fsub(m, one), builder.fadd(m, one))
    square, series = builder.fmul(t, t), 2 / 15
    for power in range(13, 0, -2):
        series = fused(series, square, 2 / power)
    return fused(n, math.log(2), builder.fmul(series, t))


def _arithmetic(function: Any, instruction: str) -> None:
    """Give lanes an operator, which NumPy's arrays have already."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(*args)

    type_callable(function)(lambda _: lambda a, b: _LANES if a == b == _LANES else None)
    lower_builtin(function, _LanesType, _LanesType)(lower)


def _last(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.extract_element(args[0], cgutils.int32_t(WIDTH - 1))


def _sum_of(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    a, b, c, d = (builder.extract_element(args[0], cgutils.int32_t(i)) for i in range(WIDTH))
    return builder.fadd(builder.fadd(a, c), builder.fadd(b, d))


compile_as(load, lambda vector, at: _LANES, _load)
compile_as(store, lambda vector, at, values: types.none, _store)
compile_as(repeat, lambda value: _LANES, _gather)
compile_as(four, lambda a, b, c, d: _LANES, _gather)
compile_as(exp, lambda values: _LANES, _exp)
compile_as(log, lambda values: _LANES, _log)
compile_as(multiply_add, lambda left, right, base: _LANES, _multiply_add)
compile_as(sum_of, lambda values: types.float64, _sum_of)
compile_as(last, lambda values: types.float64, _last)
_arithmetic(operator.add, "fadd")
_arithmetic(operator.sub, "fsub")
_arithmetic(operator.mul, "fmul")
_arithmetic(operator.truediv, "fdiv")
