"""A file of records, one line of JSON each, that can be cut back to where a state was saved."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NotRequired, TypedDict
from zlib import crc32

from regauge.monitor.output.records import Record
from regauge.online.archive import File, sync_folder
from regauge.strict_json import json_line

logger = logging.getLogger("regauge")

_TAIL_BYTES = 512  # about one record


class Bookmark(TypedDict):
    """How far the output file had got when the state was saved. It is saved with the state."""

    path: str
    start: int
    """The offset from which every line is the monitor's own."""
    size: int
    tail: int
    """The CRC-32 of the last bytes before `size`, by which the file is recognised."""
    running: bool
    """Whether the monitor went on after the save, so that lines past `size` are its own too."""
    given_up: NotRequired[int | None]
    """After a rewind or a replaced state: the ordinal of the first row whose line must go."""
    checkpoint: NotRequired[Bookmark | None]
    """After a rewind: the bookmark of the checkpoint that the monitor returned to."""


def write_all(descriptor: int, data: bytes) -> None:
    """Write without Python's buffer, which would try a failed write again at exit."""
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


class RecordFile:
    """A file that records are appended to. It is created by the first call that needs it."""

    def __init__(self, file: File) -> None:
        self.file, self._path = file, str(Path(file).resolve())
        self._descriptor: int | None = None
        self._regular, self._pending = False, list[bytes]()
        self.failed = False
        """Whether lines may have been lost, so that no later state may be saved."""

    def add(self, record: Record) -> None:
        self._pending.append(json_line(record))

    def flush(self) -> None:
        """Hand the added records to the system, so that they outlive this process."""
        if self._pending:
            data, self._pending = b"".join(self._pending), []
            failed, self.failed = self.failed, True  # stays True if Ctrl-C breaks the write off
            with self._opened() as descriptor:
                write_all(descriptor, data)
            self.failed = failed

    def sync(self) -> None:
        """Flush, and wait until the lines are on the disk."""
        self.flush()
        if self._regular:
            with self._opened() as descriptor:
                os.fsync(descriptor)

    def size(self) -> int:
        with self._opened() as descriptor:
            return os.fstat(descriptor).st_size

    def lines(self, size: int) -> Iterator[tuple[int, bytes]]:
        """The lines within the first `size` bytes, each with its offset."""
        with self._opened() as descriptor, open(descriptor, "rb", closefd=False) as stream:
            at = stream.seek(0)
            while at < size and (line := stream.readline(size - at)):
                yield at, line
                at += len(line)

    def bookmark(self, running: bool, start: int = 0, size: int | None = None) -> Bookmark | None:
        """A bookmark at `size`, by default the end. None for a pipe or a device."""
        size = self.size() if size is None else size
        if not self._regular:
            return None
        tail = crc32(self._tail(size))
        return {"path": self._path, "start": start, "size": size, "tail": tail, "running": running}

    def matches(self, bookmark: Bookmark) -> bool:
        """Whether this is still the file of the bookmark, and not one that took its place."""
        now = self.bookmark(running=False)
        return (
            now is not None
            and now["path"] == bookmark["path"]
            and now["size"] >= bookmark["size"]
            and crc32(self._tail(bookmark["size"])) == bookmark["tail"]
        )

    def cut(self, size: int) -> None:
        with self._opened() as descriptor:
            if os.fstat(descriptor).st_size > size:
                logger.info("%s: dropped the lines that the state has not seen.", self.file)
                os.ftruncate(descriptor, size)

    def end_line(self) -> None:
        """End an unfinished last line, so that the next record starts on a line of its own."""
        now = self.bookmark(running=False)
        if now and self._tail(now["size"])[-1:] not in (b"", b"\n"):
            self._pending.insert(0, b"\n")

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
        self._descriptor, self._regular = None, False

    def _tail(self, size: int) -> bytes:
        with self._opened() as descriptor:
            os.lseek(descriptor, max(size - _TAIL_BYTES, 0), os.SEEK_SET)
            return os.read(descriptor, min(size, _TAIL_BYTES))

    @contextmanager
    def _opened(self) -> Iterator[int]:
        try:
            if self._descriptor is None:
                self._regular = os.path.isfile(self.file) or not os.path.exists(self.file)
                access = os.O_RDWR if self._regular else os.O_WRONLY
                self._descriptor = os.open(self.file, access | os.O_APPEND | os.O_CREAT, 0o666)
                if self._regular:
                    sync_folder(Path(self._path).parent)
            yield self._descriptor
        except OSError as error:
            self.failed = True
            raise OSError(error.errno, error.strerror, os.fspath(self.file)) from None
