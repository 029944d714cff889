"""The output file, which knows the monitor's own lines from any others.

It is recognised by its content and not by its path, so it may be moved.
"""

import os
from collections.abc import Iterator
from typing import NotRequired, TypedDict
from zlib import crc32

from regauge.monitor.output.record_file import RecordFile
from regauge.monitor.output.records import Summary, summary_of
from regauge.notices import logger
from regauge.online.archive import File

_TAIL_BYTES = 512  # about one record


class Bookmark(TypedDict):
    """The monitor's latest unbroken run of lines in the output. It is saved with the state."""

    start: int
    size: int
    """The offsets at which the run starts and ends."""
    tail: int
    """The CRC-32 of the last bytes before `size`, by which the file is recognised."""
    running: bool
    """Whether the monitor went on writing to this file after the save."""
    later: NotRequired[list[int]]
    """After a crash: the CRC-32 of each line in the journal."""
    unjournaled: NotRequired[bool]
    """Whether a release without a journal was killed, so that its last lines follow `size`."""
    given_up: NotRequired[int | None]
    """After a rewind or a replaced state: the ordinal of the first row whose line must go."""
    checkpoint: NotRequired[Bookmark | None]
    """After a rewind: the bookmark of the checkpoint that the monitor returned to."""


class OutputFile(RecordFile):
    def __init__(self, file: File, state: File | None) -> None:
        super().__init__(file, state)
        self.start = self.end = 0
        """The offsets between which every line is the monitor's own."""
        self.unfinished = b""
        """The file's last line, if it has no end."""
        self.ahead: dict[int, tuple[int, bytes]] = {}
        """By ordinal, the offset and the line of rows that the file has but the state has not."""
        self._tail = b""

    def write(self, lines: list[bytes]) -> None:
        """Append the lines, but for those that are there already."""
        if self.ahead:
            lines = [line for line in lines if not self._is_there(line)]
        if not (data := b"".join(lines)):
            return
        torn, self.unfinished = self.unfinished, b""
        # A line that a crash cut short is completed. Any other is ended.
        end = self.append(data[len(torn) :] if data.startswith(torn) else b"\n" + data)
        self.claim(end - len(data), data)

    def _is_there(self, line: bytes) -> bool:
        own = summary_of(line)
        if own is None or own.is_fault or own.ordinal is None:
            return False
        at, other = self.ahead.pop(own.ordinal, (0, b""))
        if own.is_like(summary_of(other)):
            self.claim(at, other)
            return True
        self.ahead.clear()
        return False

    def claim(self, at: int, data: bytes) -> None:
        """Count these lines as the monitor's own."""
        if at != self.end:  # Something else has added to the file, or has cut it.
            self.start, self._tail = at, b""
        self.end, self._tail = at + len(data), (self._tail + data[-_TAIL_BYTES:])[-_TAIL_BYTES:]

    def go_to(self, start: int, end: int) -> None:
        self.start, self.end, self._tail = start, end, self._before(end, start)

    def bookmark(self, running: bool) -> Bookmark | None:
        """None for a pipe or a device."""
        if not self.is_regular:
            return None
        tail = crc32(self._tail)
        return {"start": self.start, "size": self.end, "tail": tail, "running": running}

    def matches(self, bookmark: Bookmark) -> bool:
        """Whether this is still the file of the bookmark, and not one that took its place."""
        size = bookmark["size"]
        # In format 1, the tail may reach back past the monitor's own lines.
        tails = (self._before(size, start) for start in (bookmark["start"], 0))
        return self.size() >= size and bookmark["tail"] in map(crc32, tails)

    def size(self) -> int:
        with self.opened() as descriptor:
            return os.fstat(descriptor).st_size

    def lines(self, start: int = 0) -> Iterator[tuple[int, bytes]]:
        """The lines from an offset on, each with its own."""
        with self.opened() as descriptor, open(descriptor, "rb", closefd=False) as stream:
            at = stream.seek(start)
            for line in stream:
                yield at, line
                at += len(line)

    def summaries(self, start: int = 0) -> Iterator[tuple[int, bytes, Summary | None]]:
        return ((at, line, summary_of(line)) for at, line in self.lines(start))

    def cut(self) -> None:
        """Drop all that follows the monitor's run of lines."""
        with self.opened() as descriptor:
            logger.info("%s: dropped the lines that the state has not seen.", self.file)
            os.ftruncate(descriptor, self.end)

    def _before(self, end: int, start: int) -> bytes:
        start = max(end - _TAIL_BYTES, start)
        with self.opened() as descriptor:
            os.lseek(descriptor, start, os.SEEK_SET)
            return os.read(descriptor, max(end - start, 0))
