"""The file of `--positions`, which is read again whenever it has changed and come to rest."""

import math
import os
import time
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import pandas as pd

from regauge.errors import InputError
from regauge.io.context import Damage
from regauge.io.dates.rhythm import are_days
from regauge.io.positions.options import PositionsOptions
from regauge.io.positions.reader import Positions, read_book
from regauge.io.source import is_plain_text
from regauge.io.stream.row import Row
from regauge.io.units import type_of_returns
from regauge.monitor.alerts import book_fault
from regauge.monitor.feeds import sources
from regauge.monitor.monitor import Monitor
from regauge.monitor.output.records import Record
from regauge.monitor.times import ordinal_of
from regauge.notices import logger

_SLOW_FEED = 60  # seconds between rows, from which a row can spare one to wait for its book
_RESTLESS = 10.0  # seconds for which a file may go on changing before that is reported


class _Version(NamedTuple):
    node: int
    size: int
    written: int
    touched: int
    """When it was last renamed or had its permissions changed. Times are in nanoseconds."""


class PositionsFile:
    """Keeps a monitor's book of this `name` in step with a file.

    A file that cannot be used leaves the book as it is, and is reported once in a run.
    """

    def __init__(self, monitor: Monitor, name: str, file: str, options: PositionsOptions) -> None:
        if file == "-" or (os.path.exists(file) and not os.path.isfile(file)):
            raise InputError(f"--positions {file} cannot be read again. Name an ordinary file.")
        self._monitor, self._name, self._file, self._options = monitor, name, file, options
        if not self._has_book:
            sources.opened(file).close()
        self._version, self._rests_at = self._version_now(), -math.inf
        self._note_change()
        self._is_unread = True
        self._awaited_since: float | None = None
        """When the file was first found not to be at rest."""
        self._is_first, self._ends_line = True, False
        self._fault: str | None = None

    @property
    def _has_book(self) -> bool:
        return self._name in self._monitor.state.books

    def _version_now(self) -> _Version | None:
        try:
            about = os.stat(self._file)
        except OSError:
            return None
        return _Version(about.st_ino, about.st_size, about.st_mtime_ns, about.st_ctime_ns)

    def _note_change(self) -> None:
        age = time.time() - self._version.written / 1e9 if self._version else 0
        self._rests_at = time.monotonic() + sources.QUIET - min(max(age, 0), sources.QUIET)

    def _has_changed(self) -> bool:
        if (version := self._version_now()) == self._version:
            return False
        self._version, self._is_unread = version, True
        self._note_change()
        return True

    def __call__(self, batch: Sequence[Row | Damage]) -> Record | None:
        """Take in any change before these rows are learned. Return the record that tells of it."""
        if not (self._has_changed() or self._is_unread):
            return None
        state, rows = self._monitor.state, [item for item in batch if isinstance(item, Row)]
        if not (rows or state.tracker.engine.width):
            return None  # The assets, which the reader needs, are not known yet.
        if state.seen.resume_by is not None and not _reaches_back(rows, state.seen.resume_by):
            return None  # A rewind that is refused must change nothing.
        self._settle_unit(rows)
        must_wait = self._is_first or bool(rows and not state.seen.pace() < _SLOW_FEED)
        while (left := self._rests_at - time.monotonic()) > 0:
            self._awaited_since = self._awaited_since or time.monotonic()
            if time.monotonic() - self._awaited_since > _RESTLESS:
                what = "is being written all the time. Leave it alone for a second after a change."
                return self._keep_book(InputError(f"{self._file}: {what}"))
            if not must_wait:
                return None
            time.sleep(left)
            self._has_changed()
        self._is_unread, self._awaited_since = False, None
        return self._take(rows)

    def _settle_unit(self, rows: list[Row]) -> None:
        """Returns in percent must not make money a hundred times larger."""
        state = self._monitor.state
        if state.seen.kind == "returns" and state.tracker.settings.return_type == "auto" and rows:
            values = {row.time or at: row.values for at, row in enumerate(rows)}
            return_type = type_of_returns(pd.DataFrame(values.values(), list(values)).sort_index())
            self._monitor.settle_type(return_type)

    def _take(self, rows: list[Row]) -> Record | None:
        labels = self._monitor.tracker.engine.labels or ()
        for own in dict.fromkeys(row.labels or () for row in rows):
            labels = tuple(dict.fromkeys(labels + own))
        try:
            positions, ends_line = self._read(labels, rows)
            if self._has_changed():
                return self(rows)
            record = self._monitor.change_book(
                self._name, positions, labels, must_report=self._fault is not None
            )
        except InputError as error:
            return self(rows) if self._has_changed() else self._keep_book(error)
        self._is_first, self._ends_line, self._fault = False, ends_line, None
        return record

    def _read(self, labels: tuple[Hashable, ...], rows: list[Row]) -> tuple[Positions, bool]:
        """The positions, and whether the file is text that ends with a whole line."""
        with sources.opened(self._file) as stream:
            stream.seek(max(stream.seek(0, os.SEEK_END) - 1, 0))
            last = stream.read(1)
        ends_line = last == b"\n" and is_plain_text(self._file, self._options.get("file_format"))
        if last and self._ends_line and not ends_line:  # 1000 may be the start of 1000000.
            raise InputError(
                f"{self._file}: seems cut short, since its last line has lost its end. Write it "
                "again, or end that line."
            )
        names = [label for label in labels if isinstance(label, str)]
        if (daily := self._monitor.state.seen.are_days()) is None:
            daily = are_days([ordinal_of(row.time) for row in rows if row.time is not None])
        positions = read_book(self._file, names, self._options, over_days=daily).positions
        if positions.ndim == 2 and any(isinstance(row.time, int | None) for row in rows):
            raise InputError(f"{self._file}: has dates, but the rows have none. Leave them out.")
        return positions, ends_line

    def _keep_book(self, error: InputError) -> Record | None:
        if not self._has_book:
            raise error
        known, self._fault, self._is_first = self._fault, str(error), False
        if known == self._fault:
            return None
        message = f"The book is kept as it was. {error}"
        logger.warning("%s", message)
        self._monitor.learner.report_books([book_fault(self._name, message)])
        return self._monitor.commit()[-1]


def _reaches_back(rows: list[Row], ordinal: int) -> bool:
    return bool(rows) and (rows[0].time is None or ordinal_of(rows[0].time) <= ordinal)
