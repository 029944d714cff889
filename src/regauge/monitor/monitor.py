"""`Monitor`, the class that users and the `monitor` command drive."""

import math
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext, suppress
from datetime import datetime
from numbers import Integral, Real
from typing import Any, Self, Unpack

import numpy as np
import pandas as pd

from regauge.arrays import Floats
from regauge.checks import check_number, check_word
from regauge.errors import InputError
from regauge.frames import as_pandas, as_series, is_frame, times_of
from regauge.io.context import Damage, ReadContext
from regauge.io.dates.parser import DateParser, Time
from regauge.io.dates.rhythm import HOUR, RECENT, SECOND, runs_backwards
from regauge.io.layout.lookalikes import find_derived
from regauge.io.options import KINDS, Kind, listed
from regauge.io.returns import find_kind, guess_kind
from regauge.io.series import AssetSeries
from regauge.io.stream.json_lines import Remarks, is_bookkeeping, time_key
from regauge.io.stream.row import Row
from regauge.io.table.header import are_fields, split_labels
from regauge.io.units import are_log_returns
from regauge.monitor import stamps
from regauge.monitor.alerts import Alert, before_first, book_fault, stale_feed
from regauge.monitor.books import are_alike, since, unknown_in
from regauge.monitor.learner import Learner
from regauge.monitor.output.records import Record, record_in, row_text
from regauge.monitor.persistence.saver import Saver
from regauge.monitor.processor import RowProcessor
from regauge.monitor.reporter import Reporter
from regauge.monitor.silence import ARCHIVE, is_stale
from regauge.monitor.times import as_time, as_time_in, iso, ordinal_of
from regauge.notices import logger
from regauge.online.archive import File
from regauge.online.holding import checked_book
from regauge.online.times import Seconds
from regauge.online.tracker import Tracker
from regauge.positions import Dated
from regauge.return_types import MADE_FROM, type_shown
from regauge.rows import Labels, as_row
from regauge.settings import Options, defaults_for


class Monitor:
    """A tracker on a feed: it saves itself, skips rows that it has seen, and raises alerts.

    state        the file to resume from and save to; it is locked until `close`
    kind         "prices", "returns" or "levels"; by default the state's, or else returns
    output       a file that gets each record once, as a line of JSON
    rejects      the file for rows that cannot be used; by default the state's name + ".rejects"
    rewind       go back to a checkpoint from before this time
    after        the time of the last row in a state from `Tracker.save`, which records none
    alarm_level  the p-value below which a row is a surprise
    save_every   the least seconds between two saves; by default 1 to 30, by their cost
    stale_after  the seconds without a new row that make a feed stale; by default its pace tells

    The other keywords are those of `Tracker`. Threads may share a monitor: its calls take turns.

    >>> with Monitor() as monitor:
    ...     rows = [{"date": "2024-01-02", "A": 0.01}] * 2 + [{"date": "2024-01-03", "A": "?!"}]
    ...     [record["status"] for record in monitor.run(rows)]
    ['warmup', 'rejected']
    """

    def __init__(
        self,
        state: File | None = None,
        *,
        kind: Kind | None = None,
        output: File | None = None,
        rejects: File | None = None,
        rewind: Any = None,
        after: Any = None,
        alarm_level: float = 0.01,
        save_every: float | None = None,
        stale_after: float | None = None,
        **settings: Unpack[Options],
    ) -> None:
        if kind is not None:
            check_word("kind", kind, KINDS)
        check_number("alarm_level", alarm_level, 0, 1)
        for name, seconds in ("save_every", save_every), ("stale_after", stale_after):
            if seconds is not None:
                check_number(name, seconds, 0, math.inf)
        self.saver = Saver(state, output, rejects, rewind, save_every, settings)
        self.state = self.saver.state
        self.reporter = Reporter(self.saver)
        self.learner = Learner(self.reporter, alarm_level)
        self.processor = RowProcessor(self.reporter, self.learner)
        self._kind, self._settings, self.stale_after = kind, settings, stale_after
        self._context = ReadContext("", self.state.read_options.copy(), zones=self.state.zones)
        self._context.options.pop("date_format", None)  # That of a file does not bind a caller.
        self._dates = DateParser(self._context)
        self._remarks = Remarks(list(map(str, self.tracker.engine.labels or ())))
        self._owed = {record["time"]: record for record in map(record_in, self.saver.owed)}
        changed = self.saver.changed_at
        self._arrived = stamps.now() if changed is None else round(changed * SECOND)
        self._rows_at_check, self._stale_reported = self.state.seen.rows, False
        self._closed = self._kind_settled = False
        # Reentrant, so that a signal handler that calls `save` or `close` cannot deadlock.
        self._lock = threading.RLock()
        try:
            self._check_start(state, after)
        except InputError:
            self.saver.release()
            raise

    def _check_start(self, state: File | None, after: Any) -> None:
        seen = self.state.seen
        if self._kind and seen.rows and seen.kind != self._kind:
            raise InputError(
                f"{state} follows {seen.kind}, not {self._kind}. Leave the kind out, or give "
                "this feed a state of its own."
            )
        if seen.last is not None:
            return
        if after is not None:
            time = as_time_in(after, {}, self.state.zones, numbered=False)
            seen.last, seen.dated = ordinal_of(time), not isinstance(time, int)
        elif self.tracker.n_rows:
            raise InputError(
                f"{state} comes from Tracker.save and does not say where its rows end, so some "
                "might be learned twice. Give the time of its last row with --after."
            )

    @property
    def tracker(self) -> Tracker:
        """To look at. Rows that are given to it directly are unknown to the monitor."""
        return self.state.tracker

    @property
    def counts(self) -> Counter[str]:
        """This run's rows by what became of them, and its alerts by kind."""
        with self._lock:
            return Counter({**self.reporter.row_counts, **self.reporter.alert_counts})

    def update(self, row: Any, time: Any = None) -> Record | None:
        """Take one row. Its record is the Step's columns and `alerts`; None if it was seen before.

        A dict or Series may hold its time under a key such as "date", or a Series as its name.
        """
        with self._lock:
            records = self._process(row, time, delivered=True)
            self._save_if_due()
        if len(records) > 1:  # The row has changed what became of earlier ones.
            return records[-1] | {"alerts": [each for one in records for each in one["alerts"]]}
        return records[0] if records else None

    def run(self, rows: Iterable[Any] | pd.DataFrame) -> Iterator[Record]:
        """The records of a frame, or of any iterable of rows or of (time, row) pairs."""
        items: Iterable[Any] = rows
        times: Any = ()
        if is_frame(rows):
            frame = as_pandas(rows)
            numbers = frame.select_dtypes("number")
            self._check_are_assets(numbers.columns, numbers.to_numpy(float, na_value=np.nan).T)
            if times_of(frame, rows) is None:
                items = (row.rename(None) for _, row in frame.iterrows())
            else:
                frame = self._oldest_first(frame)
                items, times = frame.iterrows(), frame.index
        for at, item in enumerate(items, start=1):
            paired = isinstance(item, tuple) and len(item) == 2 and np.iterable(item[1])
            time, row = item if paired else (None, item)
            following = times[at] if at < len(times) else None
            yield from self._process(row, time, delivered=False, following=following)
            # Only now, so that a crash while the caller acts on a record brings it up again.
            self._save_if_due()

    def _oldest_first(self, frame: pd.DataFrame) -> pd.DataFrame:
        """A frame is seen whole, as a file is: all its stamps settle how they are spelled."""
        index = frame.index
        if pd.api.types.is_string_dtype(index):
            with self._lock, suppress(InputError):  # A bad stamp is rejected in its turn.
                self._dates.settle(index.tolist())
        ticks, reading = [], self.state.read_options | self._context.settled
        for stamp in index[:RECENT]:
            with suppress(InputError):
                ticks.append(ordinal_of(as_time_in(stamp, reading, self.state.zones, False)))
        is_dated = not pd.api.types.is_integer_dtype(index)
        return frame[::-1] if is_dated and runs_backwards(np.array(ticks), True) else frame

    def hold(self, name: str, positions: Any) -> Record | None:
        """Open, change or close a named book from the next row on, as `Tracker.hold` does.

        The change is kept like a row. Its record has next_var_<name> and next_es_<name>, and is
        None if the book holds this already.
        """
        return self.change_book(name, positions, self.tracker.engine.labels or ())

    def change_book(
        self, name: str, positions: Any, assets: Labels, must_report: bool = False
    ) -> Record | None:
        """`hold`, where the `assets` include those that the next rows bring."""
        with self._lock:
            self._check_open()
            state, engine = self.state, self.tracker.engine
            positions, last = checked_book(engine, name, positions), state.seen.last
            if isinstance(positions, Dated) and state.seen.dated is False:
                raise InputError("The positions have dates, but the rows have none. Drop them.")
            now = -math.inf if last is None else Seconds.of(last, True)
            every = assets or range(engine.width)
            unknown = unknown_in(name, since(positions, now), every) if every else None
            if unknown:
                logger.warning("%s", unknown)
            book = state.book_after(name, positions)
            if are_alike(state.books.get(name), book, state.settled_until) and not must_report:
                return None
            found = [book_fault(name, unknown)] if unknown else []
            if not engine.width:  # There is no risk to tell of yet.
                with self.saver.saving():
                    state.hold(name, book, assets)
                if found:
                    self.learner.report_books(found)
            else:
                self.learner.report_books(found, name, book)
            return next(iter(self.commit()), None)

    def check_feed(self, changed: float | None = None) -> Record | None:
        """A record with a `feed` alert if the next row is overdue, once for each silence.

        Call it when no row is waiting. `changed` is the Unix time at which the source last changed.
        """
        with self._lock:
            self._check_open()
            seen, now = self.state.seen, stamps.now()
            if seen.last is None or self._stale_reported:
                return None
            if self.processor.is_before_first:
                return self._report_silence(before_first(seen.iso(seen.first)))
            arrived = self._arrived
            if changed is not None and not self.reporter.row_counts["learned"]:
                arrived = min(arrived, round(changed * SECOND))
            if self.stale_after is not None:
                overdue = now - arrived > self.stale_after * SECOND
            else:
                times = np.array(list(seen.digests) or [seen.last])
                overdue = bool(seen.dated) and is_stale(times, arrived, now, seen.published)
            if not (overdue or (seen.stale and self.stale_after != math.inf)):
                return None
            self.reporter.note(stale=True)
            return self._report_silence(stale_feed(seen.iso(seen.last)))

    def _report_silence(self, alert: Alert) -> Record:
        self.reporter.overdue(alert)
        record = self.commit()[-1]
        self._stale_reported = True
        return record

    def commit(self, delivered: bool = True) -> list[Record]:
        """Make the changes since the last call last, send out their lines, and return those."""
        seen = self.state.seen
        if self._rows_at_check != seen.rows:
            now = stamps.now()
            is_live = seen.dated and now - (seen.last or 0) < ARCHIVE
            if is_live and self._rows_at_check and now - self._arrived > HOUR:
                self.reporter.note(published=now)
            self._rows_at_check, self._stale_reported, self._arrived = seen.rows, False, now
        records = self.reporter.take_records()
        self.saver.commit(delivered)
        return records

    def _check_open(self) -> None:
        if self._closed:
            raise InputError("This monitor is closed. Open a new one on the same state.")

    def _process(self, row: Any, time: Any, delivered: bool, following: Any = None) -> list[Record]:
        with self._lock:
            self._check_open()
            self.reporter.take_records()  # Any are of a call that has failed.
            taken = self._take(row, time, following)
            if self._context.settled:
                self.state.keep_options(self._context.settled)
            records = self.commit(delivered)
            if not records and taken is not None and iso(taken) in self._owed:
                return [self._owed.pop(iso(taken))]
            return records

    def _take(self, given: Any, time: Any, following: Any) -> Time | None:
        """Check a row as a caller gives it, hand it to the processor, and return its time."""
        cells = given = as_series(given)
        if isinstance(given, pd.Series):
            time = given.name if time is None else time
            # `iterrows` numbers the rows of a frame whose dates are in a column.
            if isinstance(time, Integral | None) and given.dtype == object and _has_date(given):
                cells = given = given.to_dict()
                time = None
        if time is None and isinstance(given, Mapping) and (key := time_key(given)) is not None:
            time, known = given[key], self.tracker.engine.labels or ()
            cells = {
                name: cell
                for name, cell in given.items()
                if name != key and (not is_bookkeeping(name) or name in known)
            }
        text = (time, cells)
        if isinstance(cells, Mapping) or (isinstance(cells, pd.Series) and cells.dtype == object):
            cells = self._remarks.without(dict(cells.items()))
        if isinstance(following, datetime) and self.state.zones.days is None:
            self.state.zones.settle([each for each in (time, following) if _is_moment(each)])
        try:
            table = as_row(cells, time)
            row = Row(
                None if time is None else as_time(time, self._dates),
                table.values[0].copy(),
                table.labels,
                text,
            )
        except InputError as error:
            self.processor.reject(Damage(str(error), row_text(text)))
            return None
        if not self._kind_settled and table.values.size:
            labels = [str(table.name(at)) for at in range(len(row.values))]
            self._check_are_assets(table.labels or (), table.values.T)
            sample = AssetSeries(table.values.T, labels, np.arange(1), None)
            self.settle_kind(sample, ReadContext("The first row", {}), default="returns")
        if table.stamp and self.tracker.settings.return_type == "auto":
            self.settle_type(type_shown(table.values, table.stamp))
        after = []
        if following is not None:
            with suppress(InputError):  # It is rejected in its turn.
                after = [ordinal_of(as_time(following, self._dates))]
        self.processor.process(row, after)
        return row.time

    def _check_are_assets(self, given: Iterable[Any], values: Floats) -> None:
        """Of a new state's first rows. `values` has a row for each label."""
        if self.tracker.engine.width or len(labels := list(map(str, given))) < 2:
            return
        names = split_labels(labels)[0]
        are_bars = are_fields(names) and len(set(names)) > 1
        if fields := labels if are_bars else find_derived(labels, values):
            raise InputError(
                f"{listed(fields)} seem to be fields, not assets. Give one column for each asset, "
                "or the frame of read_returns. If they are assets, rename them."
            )

    @property
    def kind(self) -> Kind | None:
        """What the rows hold, if that is given or settled."""
        return self._kind or self.state.seen.kind

    def settle_kind(
        self, sample: AssetSeries, context: ReadContext, default: Kind | None = None
    ) -> None:
        """Settle whether an input that starts with `sample` holds prices or returns."""
        kind = self.kind or default or find_kind(sample, context)
        other = None if self._kind or kind == "levels" else guess_kind(sample)[0]
        # One negative price among few rows passes for returns, but a fifth of the values do not.
        sure = other == "prices" or np.count_nonzero(sample.values < 0) > 0.2 * sample.values.size
        if other not in (None, kind) and sure:
            raise context.error(
                f"looks like {other}, where {kind} are expected. Check the input, or say what it "
                "holds with --kind (kind= in Python)."
            )
        if self.state.seen.kind is None and not (self.tracker.n_rows or self.tracker.is_warm):
            settings: Any = {**vars(self.tracker.settings), **defaults_for(kind), **self._settings}
            self.state.tracker = Tracker(**settings | {"portfolios": self.state.books})
        self.state.seen.kind, self._kind_settled = kind, True
        if kind in MADE_FROM:
            self.settle_type(MADE_FROM[kind])
        elif are_log_returns(sample):
            self.settle_type("log")

    def settle_type(self, return_type: str) -> None:
        """It must be in the state file before any row is in the journal, which has only values."""
        if self.tracker.settings.return_type == "auto" != return_type:
            with self.saver.saving() if self.saver.has_started else nullcontext():
                self.state.settle(return_type)

    def save(self) -> None:
        """Save now, so that the rows so far survive a power cut."""
        with self._lock:
            if not self._closed:
                self.saver.save()

    def _save_if_due(self) -> None:
        with self._lock:
            if not self._closed:
                self.saver.commit()
                self.saver.save_if_due()

    def close(self) -> None:
        """Save, and free the state for another monitor."""
        self.__exit__(None, None, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        with self._lock:
            if self._closed:
                return
            self._closed = True
            try:
                self.saver.finish(failed=error is not None)
            finally:
                self.saver.release()


def _has_date(row: pd.Series[Any]) -> bool:
    cells = row.to_dict()
    return (key := time_key(cells)) is not None and not isinstance(cells[key], Real)


def _is_moment(value: object) -> bool:
    return isinstance(value, datetime) and not pd.isna(value)
