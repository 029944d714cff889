"""The decorators that hand a function to numba."""

import hashlib
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they can do without reference counts, which would cost more than
# the arithmetic of a narrow row.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "fastmath": False}
_INNER = _OPTIONS | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}

_SOURCES = b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py")))
_DIGEST = hashlib.sha256(_SOURCES).hexdigest()[:12]


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` for its compiled callers. Python reaches it through `interpreted`."""
    return cast(Function, numba.njit(**_INNER)(function))


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel of every row. A call would copy the whole state onto the stack."""
    return cast(Function, numba.njit(forceinline=True, **_INNER)(function))


def reduction[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `inlined`, but sums may be reordered, so that they vectorise."""
    options = _INNER | {"fastmath": {"reassoc", "contract"}}
    return cast(Function, numba.njit(forceinline=True, **options)(function))


def phase[Function: Callable[..., Any]](function: Function) -> Function:
    """A part of its one caller. Compiled apart, all that it calls would be optimised once more."""
    return cast(Function, numba.njit(inline="always", **_INNER)(function))


def interpreted[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel that calls no other, as plain Python."""
    return cast(Function, getattr(function, "py_func", function))


def for_types_of[Function: Callable[..., Any]](function: Function, *args: Any) -> Function:
    """An entry that trusts its arguments to have these types: a check takes two microseconds."""
    if not hasattr(function, "compile"):  # NUMBA_DISABLE_JIT
        return function
    return cast(Function, function.compile(tuple(map(numba.typeof, args))))


def entry[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` for calls from Python, and keep the result on disk."""
    # numba checks a cached function against its own file alone, and would run stale callees.
    # It names the cache file after __qualname__.
    function.__qualname__ += f"_{_DIGEST}"
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))
    except RuntimeError:  # no folder can be written to
        return cast(Function, numba.njit(nogil=True, **_OPTIONS)(function))


class _Announcer:
    """Says once that the wait is for the compiler. numba sends no event for a cached function."""

    said = False

    def notify(self, happening: Any) -> None:
        if not self.said and happening.data["dispatcher"].py_func.__module__.startswith(
            __package__
        ):
            self.said = True
            logging.getLogger("regauge").warning(
                "Compiling for this machine. That takes up to half a minute, and only once."
            )


event.Listener.register(_Announcer)
event.register("numba:compile", _Announcer())
