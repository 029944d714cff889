"""Locks that a fork waits for, so that a child never inherits a tracker in the middle of a row."""

import os
import threading
from itertools import takewhile
from weakref import WeakSet

_PATIENCE = 0.05  # seconds

_locks: WeakSet[threading.RLock] = WeakSet()
_forking = threading.local()


def new_lock() -> threading.RLock:
    lock = threading.RLock()
    _locks.add(lock)
    return lock


def _take_all() -> None:
    """A policy may call another tracker, so no lock is kept during a long wait for the next."""
    locks = list(_locks)
    while True:
        _forking.taken = list(takewhile(lambda lock: lock.acquire(timeout=_PATIENCE), locks))
        if len(_forking.taken) == len(locks):
            return
        locks.insert(0, locks.pop(len(_forking.taken)))
        _release_all()


def _release_all() -> None:
    for lock in vars(_forking).pop("taken", ()):
        lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_take_all, after_in_parent=_release_all, after_in_child=_release_all)
