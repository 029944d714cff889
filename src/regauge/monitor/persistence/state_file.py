"""A state file with its lock, and the earlier checkpoints beside it."""

import logging
import shutil
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from regauge.errors import InputError
from regauge.monitor.persistence.state import Memory
from regauge.monitor.times import as_time_in, tick_of
from regauge.online.archive import File, is_state, remove_drafts
from regauge.settings import Options

logger = logging.getLogger("regauge")

KEPT = 12


def history_folder(file: File) -> Path:
    path = Path(file).resolve()
    return path.with_name(path.name + ".history")


def checkpoints(file: File) -> dict[int, Path]:
    """The earlier states by their number of rows, oldest first."""
    found = history_folder(file).glob("*.state")
    return dict(sorted((int(path.stem), path) for path in found if path.stem.isdecimal()))


class Store:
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

    def close(self) -> None:
        self._lock.release()

    def save(self, memory: Memory) -> None:
        """Replace the state and keep a copy. Checkpoints from a later row on are void."""
        memory.save(self.file)
        folder, rows = history_folder(self.file), memory.ledger.rows
        folder.mkdir(exist_ok=True)
        shutil.copy(self.file, folder / f"{rows:012d}.state")
        kept = checkpoints(self.file)
        for later in [each for each in kept if each > rows]:
            kept.pop(later).unlink()
        while len(kept) > KEPT:
            # Thin out where the gap is smallest for its age: recent ones stay close together.
            ages = [rows - each + 1 for each in kept]
            at = min(range(1, len(ages) - 1), key=lambda i: ages[i - 1] / ages[i + 1])
            kept.pop(rows + 1 - ages[at]).unlink()

    def start_over(self, memory: Memory) -> None:
        """Save a state that does not descend from the checkpoints."""
        if memory.ledger.rows and self.file.exists():
            with suppress(InputError):  # A damaged state vouches for no lines.
                old = Memory.load(self.file, None)
                shared = set(old.tracker.engine.labels or ()) & set(
                    memory.tracker.engine.labels or ()
                )
                if shared and old.ledger.dated == memory.ledger.dated:
                    memory.supersede(old)
        self.set_aside()
        for path in checkpoints(self.file).values():
            path.unlink()
        self.save(memory)

    def discard(self) -> None:
        for path in self.file, *checkpoints(self.file).values():
            path.unlink()

    def set_aside(self) -> None:
        """Keep the state that is about to be given up."""
        if self.file.exists():
            history_folder(self.file).mkdir(exist_ok=True)
            shutil.copy(self.file, history_folder(self.file) / "replaced.state")

    def before(self, when: object, options: Options) -> Memory:
        """The latest sound checkpoint that has not seen the row at `when`. No file changes."""
        newest, earliest = None, None
        for path in self.file, *reversed(checkpoints(self.file).values()):
            try:
                seen = Memory.load(path, None)
            except InputError as error:
                logger.warning("Passed over: %s", str(error).partition(". ")[0])
                continue
            newest = newest or seen
            ledger, latest = seen.ledger, newest.ledger
            time = as_time_in(when, newest.reading, numbered=latest.dated is False)
            if latest.dated == isinstance(time, int):
                wanted = "date" if latest.dated else "row's number"
                raise InputError(f"--rewind takes a {wanted} here, not {when!r}.")
            if not ledger.is_new(tick_of(time)):
                earliest = ledger.written(ledger.last)
                continue
            memory = Memory.load(path, options)
            if ledger is not latest:
                following = latest.successor(ledger.last)
                if following is None or following < tick_of(time):
                    memory.ledger.resume_by = ledger.last if following is None else following
            memory.ledger.dated = latest.dated
            memory.supersede(newest)
            return memory
        found = f"the earliest ends at {earliest}" if earliest else "it has none"
        raise InputError(
            f"{self.file} has no checkpoint from before {when}; {found}. Replay the corrected "
            "history into it: regauge replay FILE --save-state STATE."
        )
