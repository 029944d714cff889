"""Holding BLAS to one thread.

The kernels make many small calls. Threads gain little on those, lose a factor of twenty when the
cores are busy with something else, and make the last bits depend on how many there are.
"""

import threading
from functools import cache
from typing import Any

import scipy.linalg  # noqa: F401  (loads the BLAS that the kernels call)
from threadpoolctl import ThreadpoolController


@cache
def _libraries() -> list[Any]:
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


class _OneThread:
    """The limit is process-wide, so it is lifted only when the last thread under it leaves."""

    def __init__(self) -> None:
        self._lock, self._holders = threading.Lock(), 0
        self._before: list[tuple[Any, int]] = []

    def __enter__(self) -> None:
        with self._lock:
            self._holders += 1
            if self._holders == 1:
                self._before = [(library, library.get_num_threads()) for library in _libraries()]
                for library, _ in self._before:
                    library.set_num_threads(1)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holders -= 1
            if self._holders == 0:
                for library, count in self._before:
                    library.set_num_threads(count)


one_blas_thread = _OneThread()
