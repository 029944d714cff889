"""Each change to a state as an entry of the journal, and the state that they lead to."""

import json
from dataclasses import dataclass, field
from typing import Any
from zlib import crc32

import numpy as np

from regauge.arrays import Floats
from regauge.monitor.persistence.state import Lesson, MonitorState
from regauge.monitor.times import time_of
from regauge.online.archive import File, Members
from regauge.online.encoding import encode
from regauge.online.journal import (
    BOOK,
    FLOATS,
    NOTE,
    ROW,
    ROW_HEAD,
    Entry,
    LoggedRow,
    read_with_journal,
)
from regauge.online.times import Seconds
from regauge.settings import Options

_PRICES, _LINE, _DELIVERED = b"P", b"L", b"D"

DELIVERED: Entry = _DELIVERED, b""
"""Says that all the lines so far have gone out."""


def of_lesson(lesson: Lesson) -> list[Entry]:
    time, returns = lesson.time, lesson.returns
    flags = not isinstance(time, int), lesson.by_label
    head = ROW_HEAD.pack(lesson.ordinal, *flags, lesson.digest, len(returns))
    row = ROW, head + _bytes(returns) + _bytes(lesson.values) + _bytes(lesson.prices)
    return [of_note(labels=lesson.new_labels), row] if lesson.new_labels else [row]


def of_prices(prices: Floats) -> Entry:
    return _PRICES, _bytes(prices)


def of_book(name: str, positions: Any) -> Entry:
    members: Members = {}
    book = encode([name, positions], "", members)
    return BOOK, json.dumps([book, {key: each.tolist() for key, each in members.items()}]).encode()


def of_line(line: bytes) -> Entry:
    return _LINE, line


def of_note(**facts: Any) -> Entry:
    """The keywords are those that `MonitorState.take_note` knows."""
    return NOTE, json.dumps(encode(facts, "", {})).encode()


def _bytes(values: Floats) -> bytes:
    return values.astype(FLOATS, copy=False).tobytes()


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
    state, entries = read_with_journal(file, lambda: MonitorState.load(file, options), beside)
    found = Recovered(state)
    # Without its Python policy, a tracker cannot go on. The rows are then only noted.
    learns = options is not None or state.tracker.settings.is_compiled
    for tag, content in entries:
        if learns:
            state.age()
        if tag == ROW:
            (state.learn if learns else state.note_row)(_lesson_of(content))
            found.rows += 1
        elif tag == _LINE:
            found.lines.append(content)
        elif tag == _DELIVERED:
            found.delivered = len(found.lines)
        elif tag == BOOK:
            state.hold(*content)
        elif tag == _PRICES:
            state.restate(np.frombuffer(content, FLOATS).astype(float))
        else:
            state.take_note(**content)
    if found.lines and state.bookmark and state.bookmark["running"]:
        state.bookmark["later"] = list(map(crc32, found.lines))
    return found


def _lesson_of(row: LoggedRow) -> Lesson:
    return Lesson(
        row.ordinal,
        time_of(row.ordinal, row.dated),
        Seconds.of(row.ordinal, row.dated),
        row.values,
        row.returns,
        row.prices,
        row.digest,
        row.new_labels,
        row.by_label,
    )
