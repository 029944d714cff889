"""Holding the BLAS that regauge calls to one thread, from compiled code and from Python.

The kernels make many small calls. OpenBLAS's threads gain little on those, lose a factor of twenty
when the cores are busy with something else, and make the last bits depend on how many there are.
A process may hold several copies of OpenBLAS, so each is found through the module that links it.
Other copies, and other kinds of BLAS, are left alone.
"""

import ctypes
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import scipy
from llvmlite import ir
from numba import types
from numpy.linalg import _umath_linalg
from scipy.linalg import cython_blas

from regauge._kernels.native.jit import compile_as, entry, for_types_of, kernel
from regauge._kernels.native.parts import Part
from regauge.arrays import Integers


class Blas(Part):
    """One copy of OpenBLAS. While it has holders, it runs on one thread.

    The limit is for the whole process, so it is lifted only when its last holder leaves.
    """

    busy: int  # a spin lock on the rest; `_swap` needs it to come first
    holders: int
    threads: int  # before the first holder came
    getter: int  # the address of openblas_get_num_threads; 0 without OpenBLAS
    setter: int


_SWAPPING = threading.Lock()


def _swap(blas: Blas, busy: int) -> int:
    """Set `busy` and return what it was, in one atomic step."""
    with _SWAPPING:
        was, blas.busy = blas.busy, busy
    return was


def _get_threads(address: int) -> int:
    return int(ctypes.CFUNCTYPE(ctypes.c_int)(address)())


def _set_threads(address: int, threads: int) -> None:
    ctypes.CFUNCTYPE(None, ctypes.c_int)(address)(threads)


def _lower_swap(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.atomic_rmw("xchg", args[0], args[1], "acq_rel")


def _lower_call(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    c_int, gets = ir.IntType(32), len(args) == 1
    kind = ir.FunctionType(c_int, []) if gets else ir.FunctionType(ir.VoidType(), [c_int])
    numbers = [builder.trunc(number, c_int) for number in args[1:]]
    result = builder.call(builder.inttoptr(args[0], kind.as_pointer()), numbers)
    return result if gets else context.get_dummy_value()


compile_as(_swap, lambda blas, busy: types.int64, _lower_swap)
compile_as(_get_threads, lambda address: types.int32, _lower_call)
compile_as(_set_threads, lambda address, threads: types.none, _lower_call)


@kernel
def hold(blas: Blas, change: int) -> None:
    """Join the holders of the limit with a `change` of 1, or leave them with -1."""
    if blas.getter == 0:
        return
    while _swap(blas, 1):
        pass
    if blas.holders == 0:
        blas.threads = _get_threads(blas.getter)
    blas.holders += change
    if blas.threads > 1 and blas.holders == max(change, 0):
        _set_threads(blas.setter, 1 if change > 0 else blas.threads)
    _swap(blas, 0)


@entry
def _set_hold(blas: Blas, holding: Integers, wanted: int) -> None:
    """Join or leave, unless that is done already. No signal can come between the two lines."""
    if holding[0] != wanted:
        hold(blas, wanted - holding[0])
        holding[0] = wanted


@cache
def _set_hold_without_python() -> Callable[[Blas, Integers, int], None]:
    return for_types_of(_set_hold, Blas(), np.zeros(1, int), 0)


@contextmanager
def _held(blas: Blas) -> Iterator[None]:
    """Wherever Ctrl-C lands, the limit is lifted: at the latest when this generator is dropped."""
    set_hold, holding = _set_hold_without_python(), np.zeros(1, int)
    try:
        set_hold(blas, holding, 1)
        yield
    finally:
        set_hold(blas, holding, 0)


def _libraries(package: ModuleType, extension: ModuleType) -> Iterator[ctypes.CDLL]:
    """A search of the extension covers what it links, except on Windows: hence the wheel's copy."""
    yield ctypes.CDLL(extension.__file__)
    bundled = Path(str(package.__file__)).parent.with_suffix(".libs")
    yield from (ctypes.CDLL(str(file)) for file in bundled.glob("*openblas*"))


def _blas_of(package: ModuleType, extension: ModuleType) -> Blas:
    blas = Blas()
    if hasattr(os, "register_at_fork"):  # the thread that had the lock is not in the child
        os.register_at_fork(after_in_child=lambda: setattr(blas, "busy", 0))
    names = [f"{a}openblas_{{}}_num_threads{b}" for a in ("scipy_", "") for b in ("", "64_")]
    for library in _libraries(package, extension):
        for name in names:
            if hasattr(library, name.format("get")):
                blas.getter, blas.setter = (
                    ctypes.cast(library[name.format(verb)], ctypes.c_void_p).value or 0
                    for verb in ("get", "set")
                )
                return blas
    return blas


scipy_blas, _numpy_blas = _blas_of(scipy, cython_blas), _blas_of(np, _umath_linalg)


def one_blas_thread() -> AbstractContextManager[None]:
    """For SciPy's copy, which the kernels call."""
    return _held(scipy_blas)


def one_numpy_thread() -> AbstractContextManager[None]:
    """For NumPy's, which may be the same one."""
    return _held(scipy_blas if _numpy_blas.getter == scipy_blas.getter else _numpy_blas)
