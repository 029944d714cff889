"""The decorators that hand a function to numba, and a way to teach it a new one."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import numba
from numba.extending import lower_builtin, type_callable

from regauge._kernels.native.pipeline import EntryCache, EntryCompiler, KernelCompiler

# Kernels allocate nothing, so they can do without reference counts, which would cost more than
# the arithmetic of a narrow row.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "fastmath": False, "no_cfunc_wrapper": True}
_INNER = _OPTIONS | {"no_cpython_wrapper": True, "pipeline_class": KernelCompiler}

_unliteral = cast(Any, numba.types).unliteral

_KERNELS = Path(__file__).parents[1]
_SOURCES = sorted([*_KERNELS.rglob("*.py"), *_KERNELS.parent.glob("*.py")])
_DIGEST = hashlib.sha256(b"".join(file.read_bytes() for file in _SOURCES)).hexdigest()[:12]


def _inner(function: Any, **options: Any) -> Any:
    compiled = numba.njit(**_INNER | options)(function)
    if typer := getattr(compiled, "get_call_template", None):
        # Otherwise each constant argument, such as True, gets a compilation of its own.
        compiled.get_call_template = lambda args, kws: typer(tuple(map(_unliteral, args)), kws)
    return compiled


def kernel[F](function: F) -> F:
    """Compile `function` for its compiled callers. Python reaches it through `interpreted`."""
    return cast(F, _inner(function))


def reduction[F](function: F) -> F:
    """A kernel whose sums may be reordered, so that they vectorise."""
    return cast(F, _inner(function, fastmath={"reassoc", "contract"}))


def entry[F: Callable[..., Any]](function: F) -> F:
    """Compile `function` for calls from Python, and keep the result on disk."""
    # numba checks a cached function against its own file alone, and would run stale callees.
    # It names the cache file after __qualname__.
    function.__qualname__ += f"_{_DIGEST}"
    options = _OPTIONS | {"nogil": True, "pipeline_class": EntryCompiler}
    compiled = numba.njit(**options)(function)
    if compiled is not function:  # NUMBA_DISABLE_JIT
        with suppress(RuntimeError):  # no folder can be written to
            compiled._cache = EntryCache(function)
    return cast(F, compiled)


def interpreted[F](function: F) -> F:
    """A kernel that calls no other, as plain Python."""
    return cast(F, getattr(function, "py_func", function))


def for_types_of[F](function: F, *args: Any) -> F:
    """An entry that trusts its arguments to have these types: a check takes microseconds."""
    if not hasattr(function, "compile"):  # NUMBA_DISABLE_JIT
        return function
    return cast(F, function.compile(tuple(map(numba.typeof, args))))


def compile_as(function: Callable[..., Any], typer: Any, lower: Any) -> None:
    """In compiled code, `function` has the type that `typer` gives, and `lower`'s LLVM code."""
    type_callable(function)(lambda _: typer)
    lower_builtin(function, numba.types.VarArg(numba.types.Any))(lower)
