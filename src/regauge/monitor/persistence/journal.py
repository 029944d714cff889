"""Writing the journal, before any line goes out. `online/journal.py` reads it."""

import os
import secrets
from zlib import crc32

from regauge.monitor import disk
from regauge.online.archive import File
from regauge.online.drive import delete, sync, sync_folder
from regauge.online.journal import ENTRY, FRAME, MAGIC, SALT_BYTES, Entry, checksum_of, journal_file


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
        salt = secrets.token_bytes(SALT_BYTES)
        self.size, self._running = os.lseek(self._descriptor, 0, os.SEEK_SET), crc32(salt)
        self._follows, checksum = b"", checksum_of(self._state)
        self._write(MAGIC + checksum + salt)
        self._follows = checksum

    def append(self, added: list[Entry]) -> None:
        """Hand one frame to the system, so that it outlives this process."""
        body = b"".join([ENTRY.pack(tag, len(content)) + content for tag, content in added])
        self._running = crc32(body, self._running)
        self._write(FRAME.pack(len(body), self._running) + body)

    def _write(self, data: bytes) -> None:
        assert self._descriptor is not None
        try:
            disk.write_all(self._descriptor, data)
        except OSError as error:
            raise disk.named(error, self.file) from None
        self.size += len(data)

    def sync(self) -> None:
        if self._descriptor is not None:
            sync(self._descriptor)

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
        self._descriptor = None

    def remove(self) -> None:
        self.close()
        delete(self.file)
