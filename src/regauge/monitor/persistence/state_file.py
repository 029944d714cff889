"""A state file with its lock, its journal, and the earlier checkpoints beside it."""

import shutil
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from regauge.errors import InputError
from regauge.monitor import disk
from regauge.monitor.persistence.changes import Recovered, recover
from regauge.monitor.persistence.journal import Journal
from regauge.monitor.persistence.state import MonitorState, history_folder
from regauge.monitor.times import as_time_in, ordinal_of
from regauge.notices import logger
from regauge.online.archive import File, is_state, remove_drafts
from regauge.online.drive import LONG_WAIT, HeldError, delete, tidy_away, when_free
from regauge.settings import Options

MOST_CHECKPOINTS = 12


def default_rejects(state: File) -> str:
    return f"{state}.rejects"


def checkpoints(file: File) -> dict[int, Path]:
    """The earlier states by their number of rows, oldest first."""
    found = history_folder(file).glob("*.state")
    return dict(sorted((int(path.stem), path) for path in found if path.stem.isdecimal()))


class StateFile:
    """Holds the lock from its creation to `close`. The system frees it if the process dies."""

    def __init__(self, file: File) -> None:
        self.file, real = Path(file), Path(file).resolve()
        if real.exists() and not is_state(real) and not checkpoints(real):
            raise InputError(
                f"{file} is not a regauge state file, or has lost its start. It was left as it "
                "is. Give the state another name, or remove the file."
            )
        if not real.parent.is_dir():
            raise InputError(f"There is no folder {self.file.parent} for the state. Create it.")
        self._lock = FileLock(real.with_name(f".{real.name}.lock"), thread_local=False)
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            raise InputError(
                f"Another monitor is running on {file}. Stop it, wait for it to end, or give this "
                "one a state of its own."
            ) from None
        remove_drafts(real)
        self.journal = Journal(real)

    def restrict(self) -> None:
        """Leave the files beside the state no more open than it is."""
        mode, folder = disk.mode_beside(self.file), history_folder(self.file)
        own = Path(self._lock.lock_file), self.journal.file, Path(default_rejects(self.file))
        for path in *own, folder, *folder.glob("*.state"):
            disk.restrict(path, mode)

    def _history(self) -> Path:
        folder = history_folder(self.file)
        folder.mkdir(exist_ok=True)
        disk.restrict(folder, disk.mode_beside(self.file))
        return folder

    def close(self) -> None:
        self.journal.close()
        self._lock.release()

    def save(self, state: MonitorState, may_wait: bool = True) -> None:
        """Replace the state, and keep a copy as a checkpoint. Any with more rows are deleted."""
        folder, rows = self._history(), state.seen.rows
        if state.is_journaled:  # First, so that no crash makes it seem lost.
            self.journal.file.touch(disk.mode_beside(self.file))
        when_free(lambda: state.save(self.file), LONG_WAIT if may_wait else 0, HeldError)
        shutil.copy(self.file, folder / f"{rows:012d}.state")
        kept = checkpoints(self.file)
        for later in [each for each in kept if each > rows]:
            delete(kept.pop(later))
        while len(kept) > MOST_CHECKPOINTS:
            # Thin out where the gap is smallest for its age: recent ones stay close together.
            ages = [rows - each + 1 for each in kept]
            at = min(range(1, len(ages) - 1), key=lambda i: ages[i - 1] / ages[i + 1])
            tidy_away(kept.pop(rows + 1 - ages[at]))

    def start_over(self, state: MonitorState) -> None:
        """Save a state with a history of its own. The old state's checkpoints are deleted."""
        if state.seen.rows and self.file.exists():
            with suppress(InputError):  # A damaged state cannot say which lines were its own.
                old = recover(self.file, None).state
                theirs, ours = old.tracker.engine.labels or (), state.tracker.engine.labels or ()
                if set(theirs) & set(ours) and old.seen.dated == state.seen.dated:
                    state.take_over_output(old)
        self.back_up()
        for path in checkpoints(self.file).values():
            delete(path)
        if not self.file.exists():  # An empty state that was deleted has the same checksum.
            self.journal.remove()
        self.save(state)
        if not state.is_journaled:
            self.journal.remove()
        self.restrict()

    def discard(self) -> None:
        self.journal.remove()
        for path in self.file, *checkpoints(self.file).values():
            delete(path)

    def back_up(self) -> None:
        """Keep a copy of the state that is about to be replaced."""
        if self.file.exists():
            shutil.copy(self.file, self._history() / "replaced.state")

    def load_before(self, when: object, options: Options) -> Recovered:
        """The latest undamaged checkpoint from before the row at `when`. No file changes."""
        newest, earliest = None, None
        for path in self.file, *reversed(checkpoints(self.file).values()):
            try:
                seen = MonitorState.load(path, None).seen
            except InputError as error:
                logger.warning("Passed over: %s", str(error).partition(". ")[0])
                continue
            newest = newest or recover(path, options, self.file)
            ordinal, latest = _ordinal_in(when, newest.state), newest.state.seen
            if latest.is_new(ordinal):
                if (bookmark := newest.state.bookmark) and bookmark.get("unjournaled"):
                    bookmark.setdefault("given_up", None)
                return newest
            if not seen.is_new(ordinal):
                earliest = seen.iso(seen.last)
                continue
            state = MonitorState.load(path, _without_books(options))
            for name in newest.state.changed_books:
                book = state.book_after(name, newest.state.books.get(name))
                state.hold(name, book, newest.state.tracker.engine.labels or ())
            following = latest.successor(seen.last)
            if following is None or following < ordinal:
                state.seen.resume_by = seen.last if following is None else following
            state.seen.dated = latest.dated
            state.take_over_output(newest.state)
            return Recovered(state)
        found = f"the earliest ends at {earliest}" if earliest else "it has none"
        raise InputError(
            f"{self.file} has no checkpoint from before {when}; {found}. Replay the corrected "
            "history into it: regauge replay FILE --save-state STATE."
        )


def _without_books(options: Options) -> Options:
    """They have been checked against the newest state, and a checkpoint may be from before one."""
    others = options.copy()
    others.pop("portfolios", None)
    return others


def _ordinal_in(when: object, state: MonitorState) -> int:
    dated = state.seen.dated
    time = as_time_in(when, state.read_options, state.zones, numbered=dated is False)
    if dated == isinstance(time, int):
        wanted = "date" if dated else "row's number"
        raise InputError(f"--rewind takes a {wanted} here, not {when!r}.")
    return ordinal_of(time)
