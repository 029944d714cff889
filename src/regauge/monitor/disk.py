"""What the monitor's files share: whole writes, syncs in the background, and permissions."""

import os
import stat
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import IO

from regauge.online.archive import File

BINARY: int = getattr(os, "O_BINARY", 0)
"""Without it, Windows would change the ends of lines."""

_SYNC_DELAY = 1.0  # seconds


def write_all(descriptor: int, data: bytes) -> None:
    """Write without Python's buffer, which would try a failed write again at exit."""
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def named(error: OSError, file: File) -> OSError:
    """The error of a call on a descriptor, with the name of its file."""
    return OSError(error.errno, error.strerror, os.fspath(file))


def descriptor_of(stream: IO[str]) -> int | None:
    """None for a stream that a program has put in the place of a standard one."""
    try:
        return stream.fileno()
    except OSError, AttributeError:
        return None


class LateSync:
    """Runs a sync in the background, a second after a write, so that no row waits for the drive."""

    def __init__(self, sync_files: Callable[[], None]) -> None:
        self._sync_files, self._lock = sync_files, threading.Lock()
        self._timer: threading.Timer | None = None
        self._error: OSError | None = None
        self._stopped = False

    def request(self) -> None:
        """Raises the error of an earlier sync."""
        if self._error:
            raise self._error
        if self._timer is None:
            self._timer = timer = threading.Timer(_SYNC_DELAY, self._run)
            timer.daemon = True
            timer.start()

    def _run(self) -> None:
        with self._lock:
            self._timer = None
            try:
                if not self._stopped:
                    self._sync_files()
            except OSError as error:
                self._error = error

    def stop(self) -> None:
        """Wait for a sync that is under way, so that its files can be closed."""
        with self._lock:
            self._stopped = True
            if self._timer:
                self._timer.cancel()


def mode_beside(state: File | None) -> int:
    """The most that a file may allow which holds the rows of this state."""
    try:
        return 0o666 if state is None else os.stat(state).st_mode & 0o066 | 0o600
    except FileNotFoundError:
        return 0o666


def restrict(file: File, mode: int) -> None:
    """Take from a file or folder, if it is there and ours, what `mode` does not allow."""
    with suppress(OSError):
        own = os.stat(file).st_mode
        allowed = mode | (mode & 0o444) >> 2 | 0o7000 if stat.S_ISDIR(own) else mode
        if (stat.S_ISDIR(own) or stat.S_ISREG(own)) and stat.S_IMODE(own) & ~allowed:
            os.chmod(file, own & allowed)
