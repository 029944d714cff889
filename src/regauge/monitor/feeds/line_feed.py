"""Turns lines into rows. It finds the header, and again after a rotation or a reconnection."""

import os
import re
from collections import deque
from collections.abc import Iterator
from datetime import datetime
from itertools import batched, count

import numpy as np

from regauge.errors import InputError
from regauge.io.context import Damage, ReadContext
from regauge.io.cut_short import ROWS_COMPARED
from regauge.io.dates.rhythm import runs_backwards
from regauge.io.layout.lookalikes import check_are_assets, is_open_to_doubt
from regauge.io.options import ReadOptions
from regauge.io.series import AssetSeries
from regauge.io.source import source_name, split_name
from regauge.io.stream.csv_lines import ENOUGH_LINES, CsvLines, not_by_line
from regauge.io.stream.json_lines import JsonLines
from regauge.io.stream.row import Row
from regauge.io.table.delimited import NoRowsError, OnlyHeaderError
from regauge.io.zones import is_midnight
from regauge.monitor.feeds.checks import Batch, check_input, known_assets
from regauge.monitor.feeds.day_merger import DayMerger
from regauge.monitor.feeds.sources import Lines
from regauge.monitor.monitor import Monitor
from regauge.monitor.persistence.state import lasting
from regauge.monitor.times import ordinal_of
from regauge.notices import logger

STARTS_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"')
ROWS_A_BATCH = 64
_LONGEST_HEAD = 1000  # lines in which the layout must show


class LineFeed:
    """Rows without a time are numbered: in a file by place, in a pipe on from the last learned."""

    def __init__(
        self, monitor: Monitor, file: str, options: ReadOptions, is_file: bool, follow: bool
    ) -> None:
        self._is_whole = is_file and not follow
        self._monitor, self._options = monitor, options
        self._context = ReadContext(source_name(file), options)
        self._stem = split_name(os.path.basename(file))[0] if is_file else ""
        self._read: CsvLines | JsonLines | None = None
        self._settled = ReadOptions()
        """What the lines under earlier headers have shown."""
        self._kept = ReadOptions()
        """What the state has been told of that."""
        self._merge = DayMerger(monitor.state)
        self._waiting: list[bytes] = []
        self._header: list[bytes] = []
        self._above = deque[bytes](maxlen=ROWS_COMPARED)
        self._line, self._places = 0, count() if is_file else None
        self._accepted = self._unnamed = self._by_position = self._backwards = False

    def batches(self, source: Iterator[Lines]) -> Iterator[Batch]:
        """A file that is read once and runs newest first is held to its end, and turned round."""
        held = Batch()
        for batch, ends_file in self._as_they_come(source):
            if self._backwards:
                held += batch
            else:
                yield self._merge(batch, self._context, ends_file)
        if held:
            for part in batched(reversed(held), ROWS_A_BATCH, strict=False):
                yield self._merge(list(part), self._context, False)
            yield self._merge([], self._context, True)

    def _as_they_come(self, source: Iterator[Lines]) -> Iterator[tuple[Batch, bool]]:
        """Batches, and whether each is the last of a file."""
        ended = False
        for lines, broken, ends_file, is_unended in source:
            if ended and self._by_position:
                raise self._context.error(
                    "was replaced, and its rows have no dates to tell the new ones by. Add "
                    "dates, or pipe the new rows in."
                )
            while True:
                batch, lines = self._rows(lines, ends_file, is_unended)
                yield batch, ends_file and not lines
                if not lines:
                    break
            if broken:
                self._line += 1
                error = self._context.error("was never finished. Send the row again.", self._line)
                yield [_damage(error, broken)], False
            if ends_file:
                self._line, ended = 0, True
                self._monitor.processor.start_input(self._by_position)

    def _rows(self, lines: list[bytes], last: bool, is_unended: bool) -> tuple[Batch, list[bytes]]:
        """The rows up to a new header, and the lines from there on."""
        batch, rest = Batch(), list[bytes]()
        if self._read is None and (lines or last):
            lines = self._find_layout(lines, last, batch)
        read = self._read
        if read is None:
            return batch, rest
        n_notices = len(self._context.notices)
        for at, raw in enumerate(lines):
            self._line += 1
            if raw in self._header:
                continue
            try:
                if is_unended and at + 1 == len(lines) and isinstance(read, CsvLines):
                    row = read.unended(raw, self._line, self._above)
                else:
                    row = read(raw, self._line)
                if row:
                    batch.append(row)
                    self._above.append(raw)
            except InputError as error:
                if isinstance(read, CsvLines) and read.is_header(raw):
                    self._read, self._line, rest = None, self._line - 1, lines[at:]
                    break
                batch.append(_damage(error, raw))
        if not self._accepted:
            self._accept(read, [row for row in batch if isinstance(row, Row)])
        else:
            for notice in self._context.notices[n_notices:]:
                logger.warning("%s", notice)
        # A later row may be the first to show an option.
        if self._accepted and self._context.settled != self._kept:
            self._kept = self._context.settled.copy()
            self._monitor.state.keep_options(self._context.settled)
            self._settled = lasting(self._settled | self._context.settled)
        if self._unnamed or self._by_position or not self._accepted:
            batch = list(map(self._placed, batch))
        return batch, rest

    def _placed(self, row: Row | Damage) -> Row | Damage:
        """The row with its place for a time, and without labels, if the feed has none."""
        place = next(self._places) if self._places else None
        if isinstance(row, Damage):
            return row
        time = place if self._by_position else row.time
        return row._replace(time=time, labels=None if self._unnamed else row.labels)

    def _find_layout(self, lines: list[bytes], last: bool, damaged: Batch) -> list[bytes]:
        """Hold lines until they show the layout. Then return those below the header."""
        head = self._waiting = self._waiting + lines
        state = self._monitor.state
        self._context = context = ReadContext(
            self._context.source,
            self._settled | self._options,
            stem=self._stem,
            known=known_assets(self._monitor),
            zones=state.zones,
            rows_are_days=state.seen.are_days(),
            latest=state.seen.last_few(),
        )
        above, complete = 0, last or len(head) > _LONGEST_HEAD
        if any(map(STARTS_JSON.match, head[:10])):
            self._read = JsonLines(head, context)
        else:
            try:
                self._read = CsvLines(head, context, complete)
            except NoRowsError as error:
                for line, damage in sorted(context.damaged.items()):
                    damaged.append(self._placed(_damage(damage.message, head[line - 1])))
                    head[line - 1] = b""
                # A header alone is a feed that has nothing new.
                alone = isinstance(error, OnlyHeaderError)
                if complete and not alone and sum(bool(line.strip()) for line in head) > 1:
                    raise
                self._waiting = [] if last else head
                return []
            above = self._read.first_line - 1
            while above > 1 and head[above - 1].count(b'"') % 2:
                above -= 1
        if state.seen.dated and self._read.seems_undated and not last and len(head) < ENOUGH_LINES:
            self._read = None  # The first stamp may be all that is wrong.
            return []
        self._header, self._waiting, self._accepted = head[:above], [], False
        self._line += above
        self._above.clear()
        return head[above:]

    def _accept(self, read: CsvLines | JsonLines, rows: list[Row]) -> None:
        if not rows:
            return
        if isinstance(read, JsonLines):
            ticks = np.array([ordinal_of(row.time) for row in rows if row.time is not None])
            self._backwards = runs_backwards(ticks, self._is_whole)
            if self._backwards and not self._is_whole:
                raise not_by_line("its newest row first", self._context)
            rows = rows[::-1] if self._backwards else rows
            if sum(map(_share_a_day, rows, rows[1:], strict=False)) > 1:
                raise self._context.error(
                    "has a line for each asset. Put all assets of a date in one line, each under "
                    "its own name."
                )
        first = rows[0]
        if isinstance(read, CsvLines):
            sample = read.sample
        else:
            values = np.column_stack([row.values for row in rows if row.labels == first.labels])
            times = np.array(
                [first.time or 0], None if isinstance(first.time, int | None) else "M8[us]"
            )
            sample = AssetSeries(values, list(map(str, first.labels or ())), times, None)
            if is_open_to_doubt(sample.labels, self._context):
                check_are_assets(sample, sample.labels, self._context, flag="--columns")
        self._unnamed = check_input(self._monitor, sample, [self._context]) is None
        self._accepted, self._by_position = True, first.time is None and self._places is not None
        self._monitor.processor.start_input(self._by_position)


def _share_a_day(row: Row, other: Row) -> bool:
    """Whether two lines hold other assets of one date. Closes at different hours are merged."""
    is_day = isinstance(row.time, datetime) and is_midnight(row.time) and row.time == other.time
    return is_day and set(row.labels or ()).isdisjoint(other.labels or ())


def _damage(error: InputError | str, line: bytes) -> Damage:
    return Damage(str(error), line.decode(errors="backslashreplace"))
