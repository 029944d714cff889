"""The journal: what has changed since the state was saved, written before any line goes out.

It is a header and then frames, as docs/state-files.md describes. A frame counts only if it is
whole, so a row is in it with its line or not at all.
"""

import os
import secrets
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from zlib import crc32

from regauge.monitor import disk
from regauge.online.archive import File, sync_folder

_MAGIC = b"regauge-journal-2\n"
_CHECKSUM_BYTES, _SALT_BYTES = 64, 8
_FRAME, _ENTRY = struct.Struct("<II"), struct.Struct("<cI")

type Entry = tuple[bytes, bytes]
"""A tag of one letter, and its content."""


def journal_file(state: File) -> Path:
    path = Path(state).resolve()
    return path.with_name(path.name + ".journal")


def checksum_of(state: File) -> bytes:
    """The digits that end a state file, by which a journal names the save that it follows."""
    with suppress(OSError), open(state, "rb") as stream:
        stream.seek(max(stream.seek(0, os.SEEK_END) - _CHECKSUM_BYTES, 0))
        return stream.read()
    return b""


def entries(file: Path, checksum: bytes) -> Iterator[Entry]:
    """Those in the whole frames. A journal that follows another save has none."""
    try:
        stream = open(file, "rb")  # noqa: SIM115
    except FileNotFoundError:
        return
    with stream:
        if stream.read(len(_MAGIC) + _CHECKSUM_BYTES) != _MAGIC + checksum:
            return
        running, room = crc32(stream.read(_SALT_BYTES)), os.fstat(stream.fileno()).st_size
        while len(head := stream.read(_FRAME.size)) == _FRAME.size:
            size, expected = _FRAME.unpack(head)
            body = stream.read(min(size, room))
            if not body or (running := crc32(body, running)) != expected:
                return
            at = 0
            while at < size:
                tag, length = _ENTRY.unpack_from(body, at)
                at += _ENTRY.size + length
                yield tag, body[at - length : at]


class Journal:
    """The writer, for the holder of the state's lock."""

    def __init__(self, state: File) -> None:
        self.file, self._state = journal_file(state), state
        self.size = 0
        self._descriptor: int | None = None
        self._running, self._follows = 0, b""

    @property
    def is_current(self) -> bool:
        """Whether it follows the state as that is now saved."""
        return self._follows == checksum_of(self._state)

    def restart(self) -> None:
        """Follow the state as it is now saved.

        Truncating a long file would stall the feed, so it is overwritten. The new salt, from which
        the checksums run on, voids the old frames.
        """
        if self._descriptor is None:
            flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | disk.BINARY
            self._descriptor = os.open(self.file, flags, disk.mode_beside(self._state))
            sync_folder(self.file.parent)
        salt = secrets.token_bytes(_SALT_BYTES)
        self.size, self._running = os.lseek(self._descriptor, 0, os.SEEK_SET), crc32(salt)
        self._follows, checksum = b"", checksum_of(self._state)
        self._write(_MAGIC + checksum + salt)
        self._follows = checksum

    def append(self, added: list[Entry]) -> None:
        """Hand one frame to the system, so that it outlives this process."""
        body = b"".join([_ENTRY.pack(tag, len(content)) + content for tag, content in added])
        self._running = crc32(body, self._running)
        self._write(_FRAME.pack(len(body), self._running) + body)

    def _write(self, data: bytes) -> None:
        assert self._descriptor is not None
        try:
            disk.write_all(self._descriptor, data)
        except OSError as error:
            raise OSError(error.errno, error.strerror, os.fspath(self.file)) from None
        self.size += len(data)

    def sync(self) -> None:
        if self._descriptor is not None:
            disk.sync(self._descriptor)

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
        self._descriptor = None

    def remove(self) -> None:
        self.close()
        self.file.unlink(missing_ok=True)
