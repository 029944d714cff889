"""Reading the journal in which a monitor keeps what has changed since its state was saved.

It is a header and then frames, as docs/state-files.md describes. A frame counts only if it is
whole, so a row is in it with its line or not at all.
"""

import json
import os
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from regauge.arrays import Floats
from regauge.notices import logger
from regauge.online.archive import File
from regauge.online.encoding import decode, tags_for
from regauge.online.engine import Engine
from regauge.positions import checked_positions
from regauge.rows import Labels

ROW, NOTE, BOOK = b"R", b"N", b"B"
ROW_HEAD, FLOATS = struct.Struct("<q??II"), np.dtype("<f8")
MAGIC = b"regauge-journal-2\n"
_CHECKSUM_BYTES, SALT_BYTES = 64, 8
FRAME, ENTRY = struct.Struct("<II"), struct.Struct("<cI")

type Entry = tuple[bytes, bytes]
"""A tag of one letter, and its content."""


def journal_file(state: File) -> Path:
    path = Path(state).resolve()
    return path.with_name(path.name + ".journal")


def warn_if_missing(state: File, is_journaled: bool) -> bool:
    """Whether a state that a running monitor saved has come without its journal."""
    is_missing = is_journaled and not journal_file(state).exists()
    if is_missing:
        logger.warning(
            "%s was saved by a running monitor, but its journal is not beside it, so any later "
            "rows are missing. Bring the journal along as %s, or send those rows again.",
            state,
            journal_file(state).name,
        )
    return is_missing


def checksum_of(state: File) -> bytes:
    """The digits that end a state file, by which a journal names the save that it follows."""
    with suppress(OSError), open(state, "rb") as stream:
        stream.seek(max(stream.seek(0, os.SEEK_END) - _CHECKSUM_BYTES, 0))
        return stream.read()
    return b""


def _entries(file: Path, checksum: bytes) -> Iterator[Entry]:
    """Those in the whole frames. A journal that follows another save has none."""
    try:
        stream = open(file, "rb")  # noqa: SIM115
    except FileNotFoundError:
        return
    with stream:
        if stream.read(len(MAGIC) + _CHECKSUM_BYTES) != MAGIC + checksum:
            return
        running, room = crc32(stream.read(SALT_BYTES)), os.fstat(stream.fileno()).st_size
        while len(head := stream.read(FRAME.size)) == FRAME.size:
            size, expected = FRAME.unpack(head)
            body = stream.read(min(size, room))
            if not body or (running := crc32(body, running)) != expected:
                return
            at = 0
            while at < size:
                tag, length = ENTRY.unpack_from(body, at)
                at += ENTRY.size + length
                yield tag, body[at - length : at]


class LoggedRow(NamedTuple):
    ordinal: int
    dated: bool
    by_label: bool
    digest: int
    returns: Floats
    values: Floats
    prices: Floats
    new_labels: Labels


def read_with_journal[State](
    file: File, read: Callable[[], State], beside: File | None = None
) -> tuple[State, Iterator[tuple[bytes, Any]]]:
    """What `read` makes of the file, and the tag and content of each change since.

    A row comes as a `LoggedRow`, a note as a dict, a book as its name and positions, and the rest
    as bytes. The journal of a checkpoint lies `beside` its state.
    """
    while True:  # A running monitor may save between the two reads.
        checksum, state = checksum_of(file), read()
        if checksum == checksum_of(file):
            return state, _decoded(_entries(journal_file(beside or file), checksum))


def _decoded(entries: Iterator[Entry]) -> Iterator[tuple[bytes, Any]]:
    labels = ()  # The new ones of a row are in a note before it.
    for tag, content in entries:
        if tag == ROW:
            *head, width = ROW_HEAD.unpack_from(content)
            values = np.frombuffer(content, FLOATS, offset=ROW_HEAD.size).astype(float)
            yield tag, LoggedRow._make([*head, *np.split(values, [width, 2 * width]), labels])
            labels = ()
        elif tag == NOTE:
            facts = decode(json.loads(content), tags_for({}))
            labels = facts.pop("labels", labels)
            yield tag, facts
        elif tag == BOOK:
            book, arrays = json.loads(content)
            members = {key: np.array(cells, float) for key, cells in arrays.items()}
            name, positions = decode(book, tags_for(members))
            yield tag, (name, None if positions is None else checked_positions(name, positions))
        else:
            yield tag, content


def for_tracker(engine: Engine, returns: Floats, new_labels: Labels, by_label: bool) -> Any:
    """A row that is in the engine's columns and then those of `new_labels`, as `update` takes it.

    By label, known assets without a return are left out, so that those long gone can rest.
    """
    if not by_label:
        return returns
    labels = (engine.labels or ()) + new_labels
    quoted = np.flatnonzero(~np.isnan(returns[: engine.width])).tolist()
    return {labels[at]: returns.item(at) for at in (*quoted, *range(engine.width, len(labels)))}
