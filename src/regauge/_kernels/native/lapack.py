"""SciPy's BLAS and LAPACK, in place, on the top left corner of C-ordered matrices.

numba's `np.linalg` allocates and has no triangular routines, and a ctypes pointer would keep its
callers out of the disk cache. So each routine is linked by name. Symmetric and triangular
matrices use their lower triangle, which Fortran sees as the upper one.
"""

import ctypes
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address

from regauge._kernels.native.jit import compile_as, kernel
from regauge.arrays import Floats

_INCREASING, _LEFT, _NO, _RIGHT, _UPPER = (np.uint8(ord(letter)) for letter in "ILNRU")
_TRANSPOSED, _VECTORS = (np.uint8(ord(letter)) for letter in "TV")
_SMALL_BLOCK = 12  # from 8 to 32 the speed is the same


def _routine(library: str, name: str) -> Callable[[tuple[Any, ...]], int]:
    """Return a function that passes a tuple by reference, and gives back LAPACK's `info`."""
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    binding.add_symbol(f"regauge_{name}", address)
    has_info = library == "lapack"

    def call(values: tuple[Any, ...]) -> int:
        info = np.zeros(1, np.int32)
        arrays = [
            np.asarray(v, np.int32 if isinstance(v, int | np.int64) else None) for v in values
        ]
        arrays += [info] * has_info
        function = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * len(arrays))(address)
        function(*(array.ctypes.data for array in arrays))
        return int(info[0])

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        info = cgutils.alloca_once_value(builder, cgutils.int32_t(0))
        slots = []
        for kind, value in zip(
            signature.args[0], cgutils.unpack_tuple(builder, args[0]), strict=True
        ):
            if isinstance(kind, types.Array):
                slots.append(context.make_array(kind)(context, builder, value).data)
            else:
                wide = isinstance(kind, types.Integer) and kind.bitwidth > 32
                narrow = builder.trunc(value, cgutils.int32_t) if wide else value
                slots.append(cgutils.alloca_once_value(builder, narrow))
        pointers = [builder.bitcast(slot, cgutils.voidptr_t) for slot in slots + [info] * has_info]
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] * len(pointers))
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, f"regauge_{name}"), pointers
        )
        return builder.load(info)

    compile_as(call, lambda values: types.int32, lower)
    return call


_dsymm, _dsyrk, _dtrsm = (_routine("blas", name) for name in ("dsymm", "dsyrk", "dtrsm"))
_dsymv = _routine("blas", "dsymv")
_dlasrt, _dpotrf, _dtrtri = (_routine("lapack", name) for name in ("dlasrt", "dpotrf", "dtrtri"))
_dtrmm, _dlauum = _routine("blas", "dtrmm"), _routine("lapack", "dlauum")
_dgemm, _dsyevd = _routine("blas", "dgemm"), _routine("lapack", "dsyevd")


@kernel
def cholesky(matrix: Floats, n: int) -> float:
    """Overwrite `matrix` with its factor L. Return log|matrix|, or NaN if it is not definite."""
    if _dpotrf((_UPPER, n, matrix, matrix.shape[1])) != 0:
        return np.nan
    log_det = 0.0
    for i in range(n):
        log_det += 2.0 * np.log(matrix[i, i])
    return log_det


@kernel
def invert_from_factor(factor: Floats, n: int) -> None:
    """Overwrite L with the inverse of LL'.

    OpenBLAS inverts a triangle at half the speed at which it multiplies by one. So it gets only the
    small blocks on the diagonal, and their inverses are joined pair by pair.
    """
    step, size = factor.shape[1], _SMALL_BLOCK
    for i in range(0, n, size):
        _dtrtri((_UPPER, _NO, min(size, n - i), factor[i:, i:], step))
    while size < n:
        for i in range(size, n, 2 * size):
            first, second = factor[i - size :, i - size :], factor[i:, i:]
            below, k = factor[i:, i - size :], min(size, n - i)
            _dtrmm((_LEFT, _UPPER, _NO, _NO, size, k, -1.0, first, step, below, step))
            _dtrmm((_RIGHT, _UPPER, _NO, _NO, size, k, 1.0, second, step, below, step))
        size *= 2
    _dlauum((_UPPER, n, factor, step))


@kernel
def add_outer_products(
    keep: float, matrix: Floats, n: int, weight: float, rows: Floats, k: int
) -> None:
    """matrix = keep * matrix + weight * rows' rows, for k rows of length n."""
    _dsyrk((_UPPER, _NO, n, k, weight, rows, rows.shape[1], keep, matrix, matrix.shape[1]))


@kernel
def multiply(matrix: Floats, n: int, vector: Floats, out: Floats) -> None:
    """out = matrix @ vector, for a symmetric matrix."""
    _dsymv((_UPPER, n, 1.0, matrix, matrix.shape[1], vector, 1, 0.0, out, 1))


@kernel
def multiply_rows(matrix: Floats, n: int, rows: Floats, k: int, out: Floats) -> None:
    """out = rows @ matrix, for k rows of length n and a symmetric matrix."""
    step = matrix.shape[1]
    _dsymm((_LEFT, _UPPER, n, k, 1.0, matrix, step, rows, rows.shape[1], 0.0, out, out.shape[1]))


@kernel
def combine_rows(weights: Floats, k: int, rows: Floats, m: int, n: int, out: Floats) -> None:
    """out = weights @ rows, for k lines of weights on m rows of length n."""
    steps = rows.shape[1], weights.shape[1], out.shape[1]
    _dgemm((_NO, _NO, n, k, m, 1.0, rows, steps[0], weights, steps[1], 0.0, out, steps[2]))


@kernel
def inner_products(left: Floats, k: int, right: Floats, m: int, n: int, out: Floats) -> None:
    """out = left @ right', for k and m rows of length n."""
    steps = right.shape[1], left.shape[1], out.shape[1]
    _dgemm((_TRANSPOSED, _NO, m, k, n, 1.0, right, steps[0], left, steps[1], 0.0, out, steps[2]))


def eigen_work(n: int) -> tuple[int, int]:
    """The floats and the 32-bit integers that `eigen` needs."""
    return 64 + 70 * n + 2 * n * n, 3 + 5 * n


@kernel
def eigen(matrix: Floats, n: int, values: Floats, floats: Floats, integers: Any) -> None:
    """Overwrite a symmetric matrix with its eigenvectors, as rows, by increasing `values`."""
    step, n_floats, n_integers = matrix.shape[1], len(floats), len(integers)
    _dsyevd((_VECTORS, _UPPER, n, matrix, step, values, floats, n_floats, integers, n_integers))


@kernel
def solve_lower(factor: Floats, k: int, rows: Floats, n: int) -> None:
    """Overwrite k rows of length n with inverse(L) @ rows."""
    _dtrsm((_RIGHT, _UPPER, _NO, _NO, n, k, 1.0, factor, factor.shape[1], rows, rows.shape[1]))


@kernel
def sort(values: Floats, n: int) -> None:
    """Sort the first n values."""
    _dlasrt((_INCREASING, n, values))


@kernel
def factor_and_invert(matrix: Floats, inverse: Floats, n: int) -> float:
    """Overwrite `matrix` with its factor L and `inverse` with its inverse. Return log|matrix|."""
    log_det = cholesky(matrix, n)
    for i in range(n):
        for j in range(i + 1):
            inverse[i, j] = matrix[i, j]
    invert_from_factor(inverse, n)
    return log_det
