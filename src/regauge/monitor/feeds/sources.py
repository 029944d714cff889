"""Whole lines from a pipe or a growing file, as soon as they are there."""

import io
import os
import select
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import closing
from typing import IO, NamedTuple

from regauge.errors import InputError
from regauge.limits import MAX_FILE_BYTES
from regauge.monitor.disk import descriptor_of
from regauge.monitor.feeds.growing_file import GrowingFile
from regauge.notices import logger

_CHUNK = 1 << 16  # bytes a read: what a pipe holds
_LONGEST_LINE = 1 << 24  # bytes; a longer line is rejected before it fills the memory
QUIET = 1.0  # seconds without a write, after which a last line without an end is taken as whole
_POLL, _IDLE = 0.02, 0.1  # seconds between two looks at a file, and at a silent pipe
_TAIL = 256  # bytes that are read again, to notice that a followed file was rewritten


class Lines(NamedTuple):
    """What one read gave. An idle source gives none, so that the loop gets to save and to stop."""

    whole: list[bytes]
    broken: bytes = b""
    """A line after them that will never be whole."""
    ends_file: bool = False
    is_unended: bool = False
    """Whether the file ends in the last of the lines, without a line end."""


class _Splitter:
    """Cuts chunks of bytes into lines. `rest` is the start of a line that has not ended yet."""

    def __init__(self) -> None:
        self.rest, self._overlong = b"", False

    def __call__(self, chunk: bytes) -> Lines:
        *lines, self.rest = (self.rest + chunk).split(b"\n")
        if self._overlong and not lines:
            self.rest = b""
        elif self._overlong:
            lines, self._overlong = lines[1:], False
        elif len(self.rest) > _LONGEST_LINE:
            start, self.rest, self._overlong = self.rest[:_CHUNK], b"", True
            return Lines(lines, start)
        return Lines([line.removesuffix(b"\r") for line in lines])


def opened(file: str) -> io.FileIO:
    try:
        if file == "-":
            return io.FileIO(sys.stdin.fileno(), closefd=False)
        return io.FileIO(file)
    except OSError as error:
        raise InputError(f"{file}: cannot be opened: {error.strerror}. Check the path.") from None


def lines_of(file: str) -> Iterator[Lines]:
    """The lines of a pipe or file, up to its end."""
    split = _Splitter()
    yield from map(split, _chunks_of(file))
    is_unended = split.rest[-1:] not in b"\r"
    yield split(b"\n" if split.rest else b"")._replace(ends_file=True, is_unended=is_unended)


def _chunks_of(file: str) -> Iterator[bytes]:
    if file == "-" and descriptor_of(sys.stdin) is None:
        yield from (line.encode() for line in sys.stdin)
        return
    with opened(file) as stream:
        yield from _chunks(stream)


def _chunks(stream: io.FileIO) -> Iterator[bytes]:
    """What arrives, and an empty chunk whenever nothing has for a moment.

    A pipe is read only once it has data, so a monitor that stops leaves the rest to the next one.
    """
    while True:
        try:
            is_ready = select.select([stream], [], [], _IDLE)[0]
        except OSError:  # Windows can only wait for a socket in this way.
            yield from _chunks_by_thread(stream)
            return
        if not is_ready:
            yield b""
        elif chunk := stream.read(_CHUNK):
            yield chunk
        elif chunk is not None:
            return


def _chunks_by_thread(stream: io.FileIO) -> Iterator[bytes]:
    while True:
        read: Future[bytes] = Future()
        # With a descriptor of its own, since Windows will not close one that is being read.
        copy = os.dup(stream.fileno())
        threading.Thread(target=_read_into, args=(read, copy), daemon=True).start()
        while not wait([read], _IDLE).done:
            yield b""
        if not (chunk := read.result()):
            return
        yield chunk


def _read_into(read: Future[bytes], descriptor: int) -> None:
    try:
        with io.FileIO(descriptor) as stream:
            read.set_result(stream.read(_CHUNK))
    except OSError as error:
        read.set_exception(error)


def followed(file: str) -> Iterator[Lines]:
    """A file's lines from its start, without end. Like `tail -F`, it outlasts a rotation."""
    while True:
        split, tail, end = _Splitter(), b"", 0
        with closing(GrowingFile(file, opened(file))) as growing:
            while True:
                # Asked before the read, so that what was written up to the rotation is drained.
                replaced = growing.is_replaced()
                chunk = growing.read(end - len(tail), len(tail) + _CHUNK)
                chunk = tail if chunk is None else chunk
                if not chunk.startswith(tail) or (replaced and chunk == tail):
                    break
                if chunk == tail:
                    time.sleep(_POLL)
                yield split(chunk[len(tail) :])
                tail, end = chunk[-_TAIL:], end + len(chunk) - len(tail)
        logger.info("%s was replaced or cut, and is read from its start.", file)
        yield Lines([], split.rest, ends_file=True)


def snapshot(file: str) -> IO[bytes] | str:
    """A copy of a text file, less a last line still being written: 103.2 may become 103.25."""
    with opened(file) as stream:
        if os.fstat(stream.fileno()).st_size > MAX_FILE_BYTES:
            return file  # for the reader to refuse
        data = stream.readall()
        if not data.endswith(b"\n"):
            age = time.time() - os.fstat(stream.fileno()).st_mtime
            time.sleep(min(max(QUIET - age, 0), QUIET))
            if more := stream.readall():
                data += more
                data = data[: data.rfind(b"\n") + 1]
    copy = io.BytesIO(data)
    copy.name = file
    return copy
