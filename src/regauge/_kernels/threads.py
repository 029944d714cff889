"""Holding SciPy's BLAS to one thread, from compiled code and from Python.

The kernels make many small calls. OpenBLAS's threads gain little on those, lose a factor of twenty
when the cores are busy with something else, and make the last bits depend on how many there are.
threadpoolctl finds the library, but its own limit takes longer than a row. Other BLAS libraries
are left alone.
"""

import ctypes
import threading
from typing import Any

import numba
import scipy.linalg  # noqa: F401  (loads the BLAS that the kernels call)
from llvmlite import binding
from threadpoolctl import ThreadpoolController

all_blas = ThreadpoolController().select(user_api="blas")

_GETTER, _SETTER = ctypes.CFUNCTYPE(ctypes.c_int), ctypes.CFUNCTYPE(None, ctypes.c_int)


def _openblas() -> tuple[Any, Any]:
    """SciPy calls a build with 32-bit integers, whose symbols have no suffix; NumPy's have one."""
    for library in all_blas.select(internal_api="openblas").lib_controllers:
        for prefix in "scipy_openblas", "openblas":
            if hasattr(library.dynlib, f"{prefix}_get_num_threads"):
                names = (
                    (f"{prefix}_{verb}_num_threads", library.dynlib) for verb in ("get", "set")
                )
                return _GETTER(next(names)), _SETTER(next(names))
    return _GETTER(lambda: 1), _SETTER(lambda _: None)


def _linked(name: str, function: Any, signature: Any) -> Any:
    binding.add_symbol(name, ctypes.cast(function, ctypes.c_void_p).value)
    return function if numba.config.DISABLE_JIT else numba.types.ExternalFunction(name, signature)


_get, _set = _openblas()
get_threads = _linked("regauge_get_threads", _get, numba.int32())
set_threads = _linked("regauge_set_threads", _set, numba.void(numba.int32))


class _OneThread:
    """The limit is process-wide, so it is lifted only when the last thread under it leaves."""

    def __init__(self) -> None:
        self._lock, self._holders, self._before = threading.Lock(), 0, 1

    def __enter__(self) -> None:
        with self._lock:
            self._holders += 1
            if self._holders == 1:
                self._before = _get()
                _set(1)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holders -= 1
            if self._holders == 0 and self._before > 1:
                _set(self._before)


one_blas_thread = _OneThread()
