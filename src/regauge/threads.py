"""Holding BLAS to one thread."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

_LOCK, _LIMIT = threading.Lock(), ExitStack()
_holders = 0


@cache
def _controller() -> Any:
    import scipy.linalg  # noqa: F401  (loads the BLAS that the kernels call)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is process-wide, so it is lifted only when the last thread that set it leaves."""
    global _holders
    with _LOCK:
        if _holders == 0:
            _LIMIT.enter_context(_controller().limit(limits=1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _LOCK:
            _holders -= 1
            if _holders == 0:
                _LIMIT.close()
