"""The two decorators that hand a function to numba."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])
Floats = NDArray[np.float64]
Marks = NDArray[np.int8]

# Kernels allocate nothing, so they can do without reference counts, which would cost more than
# the arithmetic of a narrow row.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "fastmath": False}

_SOURCES = b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py")))
_DIGEST = hashlib.sha256(_SOURCES).hexdigest()[:12]


def kernel(function: Function) -> Function:
    """Compile `function` into its compiled callers. From Python it stays plain Python."""
    return cast(Function, register_jitable(**_OPTIONS)(function))


def reduction(function: Function) -> Function:
    """Like `kernel`, but sums may be reordered, so that they vectorise."""
    options = _OPTIONS | {"fastmath": {"reassoc", "contract"}}
    return cast(Function, register_jitable(**options)(function))


def entry(function: Function) -> Function:
    """Compile `function` for calls from Python, and keep the result on disk."""
    # numba checks a cached function against its own file alone, and would run stale callees.
    # It names the cache file after __qualname__.
    function.__qualname__ += f"_{_DIGEST}"
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))
    except RuntimeError:  # no folder can be written to
        return cast(Function, numba.njit(nogil=True, **_OPTIONS)(function))
