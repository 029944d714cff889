"""A file that another program appends to, and may rename or delete at any time."""

import io
import os
from collections.abc import Iterator
from contextlib import suppress

_MAY_STAY_OPEN = os.name == "posix"
"""Windows refuses to rename a file that is open, so there it is opened only for each read."""


class GrowingFile:
    """The file that had this name when `stream` was opened, whatever it is called later."""

    def __init__(self, name: str, stream: io.FileIO) -> None:
        self._name, self._stream, self._about = name, stream, os.fstat(stream.fileno())
        self._read_up_to: tuple[int, int] | None = None
        """Its size and its time of change, when a read last reached its end."""
        if not _MAY_STAY_OPEN:
            stream.close()

    def close(self) -> None:
        self._stream.close()

    def is_replaced(self) -> bool:
        """Whether another file has the name, and the writer has moved on to it."""
        try:
            named = os.stat(self._name)
        except FileNotFoundError, PermissionError:  # the latter while Windows deletes it
            return False
        return named.st_size > 0 and not os.path.samestat(named, self._about)

    def read(self, start: int, size: int) -> bytes | None:
        """None if it has not changed since it was read to its end, or is out of reach."""
        if not self._stream.closed:
            return _read(self._stream, start, size)
        path, about = self._find()
        if about is None or (version := (about.st_size, about.st_mtime_ns)) == self._read_up_to:
            return None
        with suppress(FileNotFoundError, PermissionError), io.FileIO(path) as stream:
            if os.path.samestat(os.fstat(stream.fileno()), self._about):
                chunk = _read(stream, start, size)
                self._read_up_to = version if len(chunk) < size else None
                return chunk
        return None

    def _find(self) -> tuple[str, os.stat_result | None]:
        """Under its name or, after a rotation, under another in the same folder."""
        for path in self._places():
            with suppress(OSError):
                if os.path.samestat(about := os.stat(path), self._about):
                    return path, about
        return self._name, None

    def _places(self) -> Iterator[str]:
        yield self._name
        folder = os.path.dirname(os.path.realpath(self._name))
        with suppress(OSError):
            yield from (os.path.join(folder, name) for name in os.listdir(folder))


def _read(stream: io.FileIO, start: int, size: int) -> bytes:
    stream.seek(start)
    return stream.read(size)
