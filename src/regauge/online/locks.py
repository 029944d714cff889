"""Locks that a fork waits for, so that a child never inherits a tracker in the middle of a row."""

import os
import threading
from weakref import WeakSet

_locks: WeakSet[threading.RLock] = WeakSet()
_forking = threading.local()


def new_lock() -> threading.RLock:
    lock = threading.RLock()
    _locks.add(lock)
    return lock


def _take_all() -> None:
    _forking.taken = [lock for lock in list(_locks) if lock.acquire()]


def _release_all() -> None:
    for lock in vars(_forking).pop("taken", ()):
        lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_take_all, after_in_parent=_release_all, after_in_child=_release_all)
