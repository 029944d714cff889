"""A file that records are appended to, one line of JSON each."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from regauge.monitor import disk
from regauge.online.archive import File
from regauge.online.drive import sync, sync_folder


class RecordFile:
    """It is created by the first call that needs it, and then allows no more than the `state`."""

    def __init__(self, file: File, state: File | None) -> None:
        self.file, self._state = file, state
        self.is_regular = os.path.isfile(file) or not os.path.exists(file)
        """False for a pipe or a device."""
        self._path = os.path.abspath(file)
        self._descriptor: int | None = None

    def append(self, data: bytes) -> int:
        """Hand lines to the system, so that they outlive this process. Return where they end."""
        descriptor = self._open()
        try:
            disk.write_all(descriptor, data)
            return os.lseek(descriptor, 0, os.SEEK_CUR) if self.is_regular else 0
        except OSError as error:
            raise disk.named(error, self.file) from None

    def sync(self) -> None:
        if self.is_regular and self._descriptor is not None:
            with self.opened() as descriptor:
                sync(descriptor)

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
        self._descriptor = None

    @contextmanager
    def opened(self) -> Iterator[int]:
        try:
            yield self._open()
        except OSError as error:
            raise disk.named(error, self.file) from None

    def _open(self) -> int:
        if self._descriptor is None:
            access = os.O_RDWR if self.is_regular else os.O_WRONLY
            flags = access | os.O_APPEND | os.O_CREAT | disk.BINARY
            try:
                self._descriptor = os.open(self._path, flags, disk.mode_beside(self._state))
            except OSError as error:
                raise disk.named(error, self.file) from None
            if self.is_regular:
                sync_folder(Path(self._path).resolve().parent)
        return self._descriptor
