"""Each change to a state as an entry of the journal, and the state that they lead to."""

import json
import struct
from dataclasses import dataclass, field
from typing import Any
from zlib import crc32

import numpy as np

from regauge.arrays import Floats
from regauge.monitor.persistence.journal import Entry, checksum_of, entries, journal_file
from regauge.monitor.persistence.state import Lesson, MonitorState
from regauge.monitor.times import ordinal_of, time_of
from regauge.online.archive import File
from regauge.online.encoding import decode, encode, tags_for
from regauge.settings import Options

_ROW, _PRICES, _NOTE, _LINE, _DELIVERED = b"R", b"P", b"N", b"L", b"D"
_ROW_HEAD, _FLOATS = struct.Struct("<q???II"), np.dtype("<f8")

DELIVERED: Entry = _DELIVERED, b""
"""Says that all the lines so far have gone out."""


def of_lesson(lesson: Lesson) -> list[Entry]:
    time, returns = lesson.time, lesson.returns
    flags = not isinstance(time, int), lesson.by_label, lesson.leaps
    head = _ROW_HEAD.pack(ordinal_of(time), *flags, lesson.digest, len(returns))
    row = _ROW, head + _bytes(returns) + _bytes(lesson.prices)
    return [of_note(labels=lesson.new_labels), row] if lesson.new_labels else [row]


def of_prices(prices: Floats) -> Entry:
    return _PRICES, _bytes(prices)


def of_line(line: bytes) -> Entry:
    return _LINE, line


def of_note(**facts: Any) -> Entry:
    """The keywords are those that `MonitorState.take_note` knows."""
    return _NOTE, json.dumps(encode(facts, "", {})).encode()


def _bytes(values: Floats) -> bytes:
    return values.astype(_FLOATS, copy=False).tobytes()


@dataclass
class Recovered:
    """A state with all that its journal adds."""

    state: MonitorState
    rows: int = 0
    """How many were in the journal."""
    lines: list[bytes] = field(default_factory=list)
    delivered: int = 0
    """How many of the lines are known to have gone out."""


def recover(file: File, options: Options | None, beside: File | None = None) -> Recovered:
    """`MonitorState.load`, and then the journal. That of a checkpoint lies `beside` its state."""
    while True:  # A running monitor may save between the two reads.
        checksum = checksum_of(file)
        found = Recovered(MonitorState.load(file, options, beside))
        if checksum == checksum_of(file):
            break
    state, labels = found.state, ()
    # Without its Python policy, a tracker cannot go on. The rows are then only noted.
    learns = options is not None or state.tracker.settings.is_compiled
    for tag, content in entries(journal_file(beside or file), checksum):
        if tag == _ROW:
            lesson, labels = _lesson_in(content)._replace(new_labels=labels), ()
            (state.learn if learns else state.note_row)(lesson)
            found.rows += 1
        elif tag == _LINE:
            found.lines.append(content)
        elif tag == _DELIVERED:
            found.delivered = len(found.lines)
        elif tag == _PRICES:
            state.seen.prices = np.frombuffer(content, _FLOATS).astype(float)
        else:
            facts = decode(json.loads(content), tags_for({}))
            labels = facts.pop("labels", labels)
            state.take_note(**facts)
    if found.lines and state.bookmark and state.bookmark["running"]:
        state.bookmark["later"] = list(map(crc32, found.lines))
    return found


def _lesson_in(content: bytes) -> Lesson:
    ordinal, dated, by_label, leaps, digest, width = _ROW_HEAD.unpack_from(content)
    values = np.frombuffer(content, _FLOATS, offset=_ROW_HEAD.size).astype(float)
    time = time_of(ordinal, dated)
    return Lesson(time, values[:width], values[width:], digest, (), by_label, leaps)
