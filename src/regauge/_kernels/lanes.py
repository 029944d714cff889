"""Four floats in one SIMD register.

The pass over the precision matrix has short rows and seven pointers, on which LLVM's own
vectoriser spends more time in overlap checks and remainders than in arithmetic. Each function
here is its own specification in Python, and one or two LLVM instructions when compiled.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from regauge._kernels.jit import Floats

WIDTH = 4
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)


def load(matrix: Floats, row: int, column: int) -> Floats:
    return matrix[row, column : column + WIDTH].copy()


def store(matrix: Floats, row: int, column: int, values: Floats) -> None:
    matrix[row, column : column + WIDTH] = values


def repeat(value: float) -> Floats:
    return np.full(WIDTH, value)


def multiply_add(left: Floats, right: Floats, base: Floats) -> Floats:
    return left * right + base


def sum_of(values: Floats) -> float:
    return float((values[0] + values[2]) + (values[1] + values[3]))


_LanesType = type("Lanes", (types.Type,), {"__module__": __name__, "__qualname__": "_LanesType"})
_LANES = _LanesType("lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _compile_as(function: Callable[..., Any], typer: Any) -> Any:
    type_callable(function)(lambda _: typer)
    return lower_builtin(function, types.VarArg(types.Any))


def _pointer(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind = signature.args[0]
    matrix = context.make_array(kind)(context, builder, args[0])
    cell = cgutils.get_item_pointer(context, builder, kind, matrix, args[1:3])
    return builder.bitcast(cell, _VECTOR.as_pointer())


def _load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.load(_pointer(context, builder, signature, args), align=8)


def _store(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    builder.store(args[3], _pointer(context, builder, signature, args), align=8)
    return context.get_dummy_value()


def _repeat(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    lanes = _VECTOR(ir.Undefined)
    for lane in range(WIDTH):
        lanes = builder.insert_element(lanes, args[0], cgutils.int32_t(lane))
    return lanes


def _multiply_add(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
    fused = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{WIDTH}f64")
    return builder.call(fused, args)


def _sum_of(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    a, b, c, d = (builder.extract_element(args[0], cgutils.int32_t(i)) for i in range(WIDTH))
    return builder.fadd(builder.fadd(a, c), builder.fadd(b, d))


_compile_as(load, lambda matrix, row, column: _LANES)(_load)
_compile_as(store, lambda matrix, row, column, values: types.none)(_store)
_compile_as(repeat, lambda value: _LANES)(_repeat)
_compile_as(multiply_add, lambda left, right, base: _LANES)(_multiply_add)
_compile_as(sum_of, lambda values: types.float64)(_sum_of)
