"""When the state is saved, and how the output file is kept in step with it.

Lines reach the disk before the state that counts them. So after a crash the output can only be
ahead, and the next run cuts it back to the state's mark and writes those lines again.
"""

import time
from pathlib import Path

from regauge.errors import InputError
from regauge.monitor.output.record_file import Journal
from regauge.monitor.output.resume import take_up
from regauge.monitor.persistence.state import Memory
from regauge.monitor.persistence.state_file import Store
from regauge.online.archive import File, is_state
from regauge.online.tracker import Tracker
from regauge.settings import Options

# Rows wait during a save, so saves keep well clear of the slowest hundredth of them.
_SHARE_OF_TIME, _LONGEST_PAUSE = 0.002, 30.0


def check_apart(**files: File | None) -> None:
    """Refuse to use one file for two jobs."""
    roles: dict[Path, str] = {}
    for role, file in files.items():
        if file is None or Path(file).is_char_device():
            continue
        if (other := roles.setdefault(Path(file).resolve(), role)) != role:
            raise InputError(f"{file} is both the {other} and the {role}. Give each its own file.")


class Keeper:
    """No file but the lock is touched until `change` is first called."""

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
        check_apart(state=state, output=output, rejects=rejects)
        for file in filter(None, (output, rejects)):
            if is_state(file):
                raise InputError(f"{file} is a state, and lines would ruin it. Name another file.")
        if rewind is not None and state is None:
            raise InputError("There is nothing to rewind without a state file.")
        self.output, self.rejects = (
            None if file is None else Journal(file) for file in (output, rejects)
        )
        self._journals = [journal for journal in (self.output, self.rejects) if journal]
        self.torn = False
        """Whether a row is under way, or was broken off half-way."""
        self.saved_at: float | None = None
        self._every, self._due = save_every, 0.0
        self._rewound, self._begun, self._dirty = rewind is not None, False, False
        self._store = store = None if state is None else Store(state)
        self._fresh = store is None or not (self._rewound or store.file.exists())
        try:
            if store is None or self._fresh:
                self.memory = Memory(Tracker(**settings))
            elif self._rewound:
                self.memory = store.before(rewind, settings)
            else:
                self.memory = Memory.load(store.file, settings)
        except BaseException:
            self.release()
            raise

    @property
    def is_sound(self) -> bool:
        """Whether the memory and the files still agree."""
        return not (self.torn or any(journal.failed for journal in self._journals))

    def change(self) -> None:
        """Call this before the memory changes or a line is written."""
        if self.torn or not self._begun:
            self._begin()
        self._dirty = True

    def _begin(self) -> None:
        if not self.is_sound:
            raise InputError(
                "A row or a write was broken off, so the last good state is kept. Open a new "
                "monitor on it, and send the rows since then again."
            )
        memory, output, store = self.memory, self.output, self._store
        if output:
            memory.output = take_up(output, memory.output, memory.ledger)
        elif memory.output:  # Kept for a later run that has the file again.
            memory.output |= {"running": False}
        if store and self._fresh:
            store.start_over(memory)
        elif store:
            if self._rewound:
                store.set_aside()
            store.save(memory)
        if output and memory.output:
            output.cut(memory.output["size"])
        self._begun = True

    def flush(self) -> None:
        for journal in self._journals:
            journal.flush()

    def save_if_due(self) -> None:
        if self._dirty and time.monotonic() >= self._due:
            self.save()

    def save(self, running: bool = True) -> None:
        if not (self._begun and self.is_sound):
            self._begin()
        start = time.monotonic()
        for journal in self._journals:
            journal.sync()
        if self.output and (mark := self.memory.output):
            truncated = not self.output.has(mark)
            self.memory.output = self.output.mark(running, 0 if truncated else mark["start"])
        if self._store:
            self._store.save(self.memory)
        now = time.monotonic()
        automatic = min(max(1.0, (now - start) / _SHARE_OF_TIME), _LONGEST_PAUSE)
        pause = automatic if self._every is None else self._every
        self._dirty, self._due, self.saved_at = False, now + pause, time.time()

    def finish(self, failed: bool) -> None:
        """The last save. A rewind that no row has followed stands unless the run `failed`."""
        mark = self.memory.output
        crashed = self.output is not None and mark is not None and mark["running"]
        if failed and self._store and self._fresh and self._begun and not self.memory.ledger.rows:
            self._store.discard()  # Its settings may be the mistake, and would bind the next run.
        elif self.is_sound and (self._begun or ((self._rewound or crashed) and not failed)):
            self.save(running=False)

    def release(self) -> None:
        for journal in self._journals:
            journal.close()
        if self._store:
            self._store.close()
