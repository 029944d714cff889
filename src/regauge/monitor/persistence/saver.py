"""When the state is saved, and how the output file is kept in step with it.

Lines reach the disk before the state that counts them. So after a crash the output can only be
ahead, and the next run cuts it back to the state's bookmark and writes those lines again.
"""

import time
from pathlib import Path

from regauge.errors import InputError
from regauge.monitor.output.record_file import RecordFile
from regauge.monitor.output.resume import resume_point
from regauge.monitor.persistence.state import MonitorState
from regauge.monitor.persistence.state_file import StateFile
from regauge.online.archive import File, is_state
from regauge.online.tracker import Tracker
from regauge.settings import Options

# Rows wait during a save. At this share of the time, saves do not show in the 99th percentile.
_SHARE_OF_TIME = 0.002
_SHORTEST_PAUSE, _LONGEST_PAUSE = 1.0, 30.0  # seconds


def check_distinct(**files: File | None) -> None:
    """Refuse to use one file for two jobs. The keywords name the jobs."""
    roles: dict[Path, str] = {}
    for role, file in files.items():
        if file is None or Path(file).is_char_device():
            continue
        if (other := roles.setdefault(Path(file).resolve(), role)) != role:
            raise InputError(f"{file} is both the {other} and the {role}. Give each its own file.")


class Saver:
    """Loads a monitor's `state`, and saves it together with the `output` and `rejects` files.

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
            rejects = f"{state}.rejects"
        check_distinct(state=state, output=output, rejects=rejects)
        for file in filter(None, (output, rejects)):
            if is_state(file):
                raise InputError(f"{file} is a state, and lines would ruin it. Name another file.")
        if rewind is not None and state is None:
            raise InputError("There is nothing to rewind without a state file.")
        self.output = None if output is None else RecordFile(output)
        self.rejects = None if rejects is None else RecordFile(rejects)
        self._record_files = [file for file in (self.output, self.rejects) if file]
        self.row_unfinished = False
        """Whether a row is under way or was broken off. Such a state must not be saved."""
        self.saved_at: float | None = None
        self._save_every, self._next_save = save_every, 0.0
        self._rewound, self._started, self._unsaved = rewind is not None, False, False
        self._state_file = state_file = None if state is None else StateFile(state)
        self._is_new = state_file is None or not (self._rewound or state_file.file.exists())
        try:
            if state_file is None or self._is_new:
                self.state = MonitorState(Tracker(**settings))
            elif self._rewound:
                self.state = state_file.load_before(rewind, settings)
            else:
                self.state = MonitorState.load(state_file.file, settings)
        except BaseException:
            self.release()
            raise

    @property
    def _is_consistent(self) -> bool:
        """Whether every row in the state is whole, and no line of theirs was lost."""
        return not (self.row_unfinished or any(file.failed for file in self._record_files))

    def before_change(self) -> None:
        """Call this before the state changes or a line is written."""
        if self.row_unfinished or not self._started:
            self._start()
        self._unsaved = True

    def _start(self) -> None:
        """Record in the state file that a run has begun, then drop the output's stale lines."""
        if not self._is_consistent:
            raise InputError(
                "A row or a write was broken off, so the last good state is kept. Open a new "
                "monitor on it, and send the rows since then again."
            )
        state, output, state_file = self.state, self.output, self._state_file
        if output:
            state.bookmark = resume_point(output, state.bookmark, state.seen)
        elif state.bookmark:  # Kept for a later run that has the file again.
            state.bookmark |= {"running": False}
        if state_file and self._is_new:
            state_file.start_over(state)
        elif state_file:
            if self._rewound:
                state_file.back_up()
            state_file.save(state)
        if output and state.bookmark:
            output.cut(state.bookmark["size"])
        self._started = True

    def flush(self) -> None:
        for file in self._record_files:
            file.flush()

    def save_if_due(self) -> None:
        if self._unsaved and time.monotonic() >= self._next_save:
            self.save()

    def save(self, running: bool = True) -> None:
        """`running` says whether more lines may follow in this run."""
        if not (self._started and self._is_consistent):
            self._start()
        began = time.monotonic()
        for file in self._record_files:
            file.sync()
        if self.output and (last := self.state.bookmark):
            truncated = not self.output.matches(last)
            self.state.bookmark = self.output.bookmark(running, 0 if truncated else last["start"])
        if self._state_file:
            self._state_file.save(self.state)
        now = time.monotonic()
        automatic = min(max(_SHORTEST_PAUSE, (now - began) / _SHARE_OF_TIME), _LONGEST_PAUSE)
        pause = automatic if self._save_every is None else self._save_every
        self._unsaved, self._next_save, self.saved_at = False, now + pause, time.time()

    def finish(self, failed: bool) -> None:
        """Make the last save, if this run has anything to save."""
        never_used = self._is_new and self._started and not self.state.seen.rows
        if failed and never_used and self._state_file:
            # Its settings may be the mistake, and would bind the next run.
            self._state_file.discard()
            return
        # Without a new row, a run still has to complete a rewind, or tidy up after a crash.
        bookmark = self.state.bookmark
        crashed = self.output is not None and bookmark is not None and bookmark["running"]
        if self._is_consistent and (self._started or ((self._rewound or crashed) and not failed)):
            self.save(running=False)

    def release(self) -> None:
        """Close the files, and free the state for another monitor."""
        for file in self._record_files:
            file.close()
        if self._state_file:
            self._state_file.close()
