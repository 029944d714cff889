"""Strict JSON lines, and files of them that stay in step with the state."""

import logging
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zlib import crc32

import orjson

from regauge.online.archive import File, sync_folder

logger = logging.getLogger("regauge")

Record = dict[str, Any]
Mark = dict[str, Any]
_TAIL = 512


def json_line(record: Record) -> bytes:
    """With null for NaN and "inf" for infinity."""
    line = orjson.dumps(record, str, orjson.OPT_APPEND_NEWLINE)
    if b"null" not in line:  # which orjson writes for both
        return line
    infinite = {name: str(x) for name, x in record.items() if type(x) is float and math.isinf(x)}
    return orjson.dumps(record | infinite, str, orjson.OPT_APPEND_NEWLINE) if infinite else line


def as_text(source: Any) -> str:
    """A row in full. The repr of a long array or Series would leave values out."""
    if isinstance(source, tuple):
        return " ".join(as_text(part) for part in source if part is not None)
    if isinstance(source, bytes):
        return source.decode(errors="backslashreplace")
    plain = getattr(source, "to_dict", getattr(source, "tolist", lambda: source))()
    return str(plain).encode(errors="backslashreplace").decode()


def write_all(descriptor: int, data: bytes) -> None:
    """Past Python's buffer, which would try a failed write again at exit."""
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


class Journal:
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
        if self._pending:
            data, self._pending = b"".join(self._pending), []
            failed, self.failed = self.failed, True
            with self._opened() as descriptor:
                write_all(descriptor, data)
            self.failed = failed

    def sync(self) -> None:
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

    def mark(self, running: bool, start: int = 0, size: int | None = None) -> Mark | None:
        """How far the file has got, and the `start` of the monitor's unbroken run of lines.

        While the monitor is `running`, lines may follow unsaved.
        """
        size = self.size() if size is None else size
        if not self._regular:
            return None
        tail = crc32(self._tail(size))
        return {"path": self._path, "start": start, "size": size, "tail": tail, "running": running}

    def has(self, mark: Mark) -> bool:
        """Whether this is still the file that was marked, and not one that took its place."""
        now = self.mark(False)
        return (
            now is not None
            and now["path"] == mark["path"]
            and now["size"] >= mark["size"]
            and crc32(self._tail(mark["size"])) == mark["tail"]
        )

    def cut(self, size: int) -> None:
        with self._opened() as descriptor:
            if os.fstat(descriptor).st_size > size:
                logger.info("%s: dropped the lines that the state has not seen.", self.file)
                os.ftruncate(descriptor, size)

    def end_line(self) -> None:
        """Keep a torn last line, which no mark accounts for, apart from the next."""
        if (mark := self.mark(False)) and self._tail(mark["size"])[-1:] not in (b"", b"\n"):
            self._pending.insert(0, b"\n")

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
        self._descriptor, self._regular = None, False

    def _tail(self, size: int) -> bytes:
        with self._opened() as descriptor:
            os.lseek(descriptor, max(size - _TAIL, 0), os.SEEK_SET)
            return os.read(descriptor, min(size, _TAIL))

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
