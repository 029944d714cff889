"""Changing files on any system: through a power cut, and beside other programs that read them."""

import errno
import os
import sys
import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from pathlib import Path

MOMENT, LONG_WAIT = 0.5, 30.0
"""The seconds for which a virus scanner, and a backup, may hold a file."""
_RETRY = 0.05  # seconds


class HeldError(PermissionError):
    """Another program has the file open, and on Windows that keeps its name from changing."""


def identity_of(file: str | os.PathLike[str]) -> Hashable:
    """The same for all names of one file. Of one yet to be made, case may prove not to count."""
    with suppress(OSError):
        if (about := os.stat(file)).st_ino:
            return about.st_dev, about.st_ino
    return os.path.realpath(file).casefold()


def sync(descriptor: int) -> None:
    """Wait until the drive has all that was written to this file."""
    if sys.platform == "darwin":  # where fsync leaves it in the drive's cache
        import fcntl

        with suppress(OSError):  # Some file systems lack it.
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def sync_folder(folder: Path) -> None:
    """The same for a folder's new names. Windows cannot open one, nor network drives sync it."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except PermissionError:
        return
    try:
        sync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):
            raise
    finally:
        os.close(descriptor)


def when_free(
    change: Callable[[], object], patience: float, refusal: type[OSError] = PermissionError
) -> None:
    """Replace or delete a file, trying again for so many seconds while that meets the `refusal`."""
    deadline = time.monotonic() + patience
    while True:
        try:
            change()
            return
        except refusal as error:
            if error.errno != errno.EACCES:
                raise
            if time.monotonic() >= deadline:
                reason = "another program has it open, or it is read-only"
                raise HeldError(errno.EACCES, reason, error.filename2 or error.filename) from None
        time.sleep(_RETRY)


def delete(file: Path) -> None:
    """For a file that must not stay."""
    when_free(lambda: file.unlink(missing_ok=True), LONG_WAIT)


def tidy_away(file: Path) -> None:
    """For a file that does no harm if it is held, and stays until next time."""
    with suppress(PermissionError):
        file.unlink(missing_ok=True)
