"""The order in which things reach the disk: first the journal, then the lines, later the state.

So a row whose line is out is in the saved state or in its journal, and after a crash the next run
has only to replay the journal and to write the lines that had not gone out.
"""

import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path

from regauge.errors import InputError
from regauge.monitor import disk
from regauge.monitor.output.output_file import OutputFile
from regauge.monitor.output.record_file import RecordFile
from regauge.monitor.output.records import Record, line_of
from regauge.monitor.output.resume import Resumed, resume
from regauge.monitor.persistence import changes
from regauge.monitor.persistence.changes import Recovered
from regauge.monitor.persistence.state import MonitorState
from regauge.monitor.persistence.state_file import StateFile, default_rejects
from regauge.online.archive import File, is_state
from regauge.online.drive import HeldError, identity_of
from regauge.online.journal import Entry, journal_file, warn_if_missing
from regauge.online.tracker import Tracker
from regauge.settings import Options
from regauge.strict_json import json_line

# Rows wait during a save. At this share of the time, saves do not show in the 99th percentile.
_SHARE_OF_TIME = 0.0005
_SHORTEST_PAUSE, _LONGEST_PAUSE = 1.0, 30.0  # seconds
_HELD_PAUSE = 5.0  # seconds, after a try that another program has held up for a moment
_LONGEST_JOURNAL = 1 << 27  # bytes; at d=50, a few seconds' work for the run after a crash


def check_distinct(state: File | None, **files: File | None) -> None:
    """Refuse to use one file for two jobs. The keywords name the jobs."""
    roles: dict[Hashable, str] = {}
    journal = None if state is None else journal_file(state)
    for role, file in ({"input": None, "state": state, "journal": journal} | files).items():
        if file is None or Path(file).is_char_device():
            continue
        if (other := roles.setdefault(identity_of(file), role)) != role:
            raise InputError(f"{file} is both the {other} and the {role}. Give each its own file.")


class Saver:
    """Loads a monitor's `state`, and keeps it in step with the `output` and `rejects` files.

    Only the lock file is touched before the first change, so a refused run leaves all as it was.
    """

    def __init__(
        self,
        state: File | None,
        output: File | None,
        rejects: File | None,
        rewind: object,
        save_every: float | None,
        settings: Options,
    ) -> None:
        if rejects is None and state is not None:
            rejects = default_rejects(state)
        check_distinct(state, output=output, rejects=rejects)
        for file in filter(None, (output, rejects)):
            if is_state(file):
                raise InputError(f"{file} is a state, and lines would ruin it. Name another file.")
        if rewind is not None and state is None:
            raise InputError("There is nothing to rewind without a state file.")
        self.output = None if output is None else OutputFile(output, state)
        self.rejects = None if rejects is None else RecordFile(rejects, state)
        self.printer: Callable[[bytes], None] | None = None
        """Gets the lines too, after the output file."""
        self.row_unfinished = False
        """Whether a row is under way or was broken off. Such a state must not be saved."""
        self.saved_at: float | None = None
        self._save_every, self._next_save = save_every, 0.0
        self._rewound, self._started, self._unsaved = rewind is not None, False, False
        self._write_failed = self._undelivered = False
        self._entries, self._lines, self._rejected = list[Entry](), list[bytes](), list[bytes]()
        self._syncer = disk.LateSync(self._sync_all)
        self._state_file = state_file = None if state is None else StateFile(state)
        self._is_new = state_file is None or not (self._rewound or state_file.file.exists())
        try:
            if state_file is None or self._is_new:
                self._recovered = Recovered(MonitorState(Tracker(**settings)))
            elif self._rewound:
                self._recovered = state_file.load_before(rewind, settings)
            else:
                self._recovered = changes.recover(state_file.file, settings)
        except BaseException:
            self.release()
            raise
        self.state = self._recovered.state
        self.lacks_journal = (
            state is not None
            and not self._rewound
            and warn_if_missing(state, self.state.is_journaled)
        )
        """Whether rows may be missing between the state's last one and the next that comes."""
        self.owed = self._recovered.lines[self._recovered.delivered :]
        """The lines that a crashed run had made, and may not have delivered."""
        self._reading = self.state.reading()
        self._restrict()

    @property
    def changed_at(self) -> float | None:
        """When the state file was last written, by any run."""
        file = self._state_file and self._state_file.file
        return file.stat().st_mtime if file and file.exists() else None

    @property
    def has_started(self) -> bool:
        """If not, the state is yet to be saved, before the first change."""
        return self._started

    @property
    def _is_consistent(self) -> bool:
        """Whether every row in the state is whole, and no line of theirs was lost."""
        return not (self.row_unfinished or self._write_failed)

    @property
    def _has_crashed(self) -> bool:
        return not self._is_new and bool(
            self._state_file and self._state_file.journal.file.exists()
        )

    def recover(self) -> None:
        """Complete the work of a crashed run now, and not only when the next row comes."""
        if self._has_crashed and not self._rewound:
            self.before_change()

    def before_change(self) -> None:
        """Call this before the state changes or a line is written."""
        if not (self._started and self._is_consistent):
            self._start()
        self._unsaved = True

    def _start(self) -> None:
        """Bring the output up to the state, save that, and begin a journal."""
        if not self._is_consistent:
            raise InputError(
                "A row or a write was broken off, so the last good state is kept. Open a new "
                "monitor on it, and send the rows that have no record again."
            )
        state, output, state_file = self.state, self.output, self._state_file
        self._write_failed = True  # unless all that follows succeeds
        resumed, state.is_journaled = Resumed(None, False), True
        if output:
            resumed = resume(output, state.bookmark, state.seen)
            lines = self._recovered.lines
            output.write(self.owed if resumed.present is None else lines[resumed.present :])
            output.sync()
        elif state.bookmark:  # Kept for a later run that has the file again.
            state.bookmark |= {"running": False}
        if self.printer and self.owed:
            self.printer(b"".join(self.owed))
        self._recovered.lines.clear()
        if state_file and self._rewound:
            state_file.back_up()
        if output and resumed.must_cut:
            # With the old bookmark, so that the next run cuts the lines if this one does not.
            if state_file:
                state_file.save(state)
            output.cut()
        if output:
            state.bookmark = output.bookmark(running=True)
        if state_file:
            (state_file.start_over if self._is_new else state_file.save)(state)
            state_file.journal.restart()
        self._started, self._write_failed, self._reading = True, False, state.reading()

    def log(self, *entries: Entry) -> None:
        """Note a change that the state has undergone, for the next `commit`."""
        if self._state_file:
            self._entries += entries

    @property
    def has_journal(self) -> bool:
        return self._state_file is not None

    def add(self, record: Record, *entries: Entry) -> None:
        """A record, with the changes that it tells of."""
        if self._state_file or self.output or self.printer:
            line = line_of(record)
            self.log(*entries, changes.of_line(line))
            self._lines.append(line)

    def add_rejected(self, error: str, text: str) -> None:
        if self.rejects:
            self._rejected.append(json_line({"error": error, "text": text}))

    def commit(self, delivered: bool = True) -> None:
        """Write the changes to the journal, and then their lines to wherever they go.

        If the lines have yet to be `delivered` to a caller, call this again afterwards.
        """
        if self._write_failed or not (self._entries or self._lines or self._undelivered):
            return
        entries, lines, rejected = self._entries, self._lines, self._rejected
        self._entries, self._lines, self._rejected = [], [], []
        journal = self._state_file and self._state_file.journal
        self._write_failed = True  # stays so if an error or Ctrl-C breaks a write off
        if self.rejects and rejected:
            self.rejects.append(b"".join(rejected))
        if journal and entries:
            if (reading := self.state.reading()) != self._reading:
                entries.insert(0, changes.of_note(reading=reading))
                self._reading = reading
            journal.append(entries)
        if self.output and lines:
            self.output.write(lines)
        try:
            if self.printer and lines:
                self.printer(b"".join(lines))
        except BrokenPipeError, KeyboardInterrupt:
            self._write_failed = False  # Nobody reads the lines, so the run can end as usual.
            raise
        self._undelivered = not delivered and (self._undelivered or bool(lines))
        if journal and delivered:
            journal.append([changes.DELIVERED])
        self._syncer.request()
        self._write_failed = False

    def _sync_all(self) -> None:
        if self._state_file:
            self._state_file.journal.sync()
        self._sync_lines()

    def _sync_lines(self) -> None:
        for file in filter(None, (self.output, self.rejects)):
            file.sync()

    @contextmanager
    def saving(self) -> Iterator[None]:
        """For a change that the journal has no entry for. An InputError must leave no trace."""
        self.before_change()
        self.commit()
        self.row_unfinished = True
        try:
            yield
        except InputError:
            self.row_unfinished = False
            raise
        self.row_unfinished = False
        try:
            self.save()
        except BaseException:
            self._write_failed = True
            raise

    def save_if_due(self) -> None:
        if not self.row_unfinished:
            self.state.age()
        journal = self._state_file and self._state_file.journal
        is_long = self._save_every is None and journal and journal.size > _LONGEST_JOURNAL
        if self._unsaved and (is_long or time.monotonic() >= self._next_save):
            try:
                self.save(may_wait=False)
            except HeldError:  # The journal has the rows, so the feed need not wait.
                if self._write_failed:
                    raise
                self._next_save = time.monotonic() + _HELD_PAUSE

    def save(self, running: bool = True, may_wait: bool = True) -> None:
        """Fold the journal into the state. `running` says whether more lines may follow."""
        self.before_change()
        self.commit()
        began = time.monotonic()
        self._sync_lines()
        self.state.is_journaled = running
        if self.output:
            self.state.bookmark = self.output.bookmark(running)
        if state_file := self._state_file:
            try:
                state_file.save(self.state, may_wait)
                state_file.journal.restart()
            except BaseException:
                self._write_failed = not state_file.journal.is_current
                raise
            self._reading = self.state.reading()
            self._restrict()
        now = time.monotonic()
        automatic = min(max(_SHORTEST_PAUSE, (now - began) / _SHARE_OF_TIME), _LONGEST_PAUSE)
        pause = automatic if self._save_every is None else self._save_every
        self._unsaved, self._next_save, self.saved_at = False, now + pause, time.time()

    def _restrict(self) -> None:
        if self._state_file:
            self._state_file.restrict()
            if self.rejects:
                disk.restrict(self.rejects.file, disk.mode_beside(self._state_file.file))

    def finish(self, failed: bool) -> None:
        """Make the last save, if this run has anything to save."""
        never_used = self._is_new and self._started and not self.state.seen.rows
        if failed and never_used and self._state_file:
            # Its settings may be the mistake, and would bind the next run.
            self._syncer.stop()
            self._state_file.discard()
            return
        # Without a new row, a run still has to complete a rewind, or tidy up after a crash.
        unfinished = (self._rewound or self._has_crashed) and not failed
        if self._is_consistent and (self._started or unfinished):
            self.save(running=False)
            self._syncer.stop()
            if self._state_file:
                self._state_file.journal.remove()

    def release(self) -> None:
        """Close the files, and free the state for another monitor."""
        self._syncer.stop()
        for file in filter(None, (self.output, self.rejects)):
            file.close()
        if self._state_file:
            self._state_file.close()
