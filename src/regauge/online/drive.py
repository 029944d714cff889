"""Making what was written survive a power cut."""

import os
import sys
from contextlib import suppress
from pathlib import Path


def sync(descriptor: int) -> None:
    """Wait until the drive has all that was written to this file."""
    if sys.platform == "darwin":  # where fsync leaves it in the drive's cache
        import fcntl

        with suppress(OSError):  # Some file systems lack it.
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def sync_folder(folder: Path) -> None:
    """The same for the new names in a folder. Windows cannot open one."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            sync(descriptor)
        finally:
            os.close(descriptor)
