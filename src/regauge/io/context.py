"""What goes along with one source while it is read: the options, the guesses and the errors."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from regauge.arrays import Floats
from regauge.errors import InputError
from regauge.io.options import ReadOptions, flag
from regauge.io.zones import Zones


class CellError(InputError):
    """A parser's complaint about the cell at `position` among those that it was given.

    The caller knows the line and the column, and adds them with `ReadContext.error`.
    """

    def __init__(self, what: str, position: int = 0) -> None:
        super().__init__(what)
        self.position = position


@dataclass(frozen=True)
class Assumption:
    """One guess: the source it is about, what was assumed, and the flag that overrides it."""

    source: str
    what: str
    flag: str

    def __str__(self) -> str:
        return f"{self.what} ({self.flag})"


type Stray = tuple[datetime | int, Floats, tuple[str, ...]]


class Damage(NamedTuple):
    """A line that was set aside: the error that it would have raised, and its text."""

    message: str
    text: str
    stray: Stray | None = None
    """If only its stamp is wrong: that, its values and their labels."""
    follows: datetime | int | None = None
    """If that stamp repeats an earlier line's: the latest time in the lines above it."""


@dataclass
class ReadContext:
    """The options for one source, and the record of its reading."""

    source: str = ""
    """What messages call it."""
    options: ReadOptions = field(default_factory=ReadOptions)
    unit: str = "line"
    """What messages count: lines of text, or rows of a sheet."""
    stem: str = ""
    """The file's name without extensions. It names an asset that the header leaves unnamed."""
    alone: bool = True
    """False if the source is one of several that will be joined."""
    assumptions: list[Assumption] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    settled: ReadOptions = field(default_factory=ReadOptions)
    """Guesses that later rows of the same feed should be read by, as options."""
    known: Collection[str] | None = None
    """The assets of a running monitor. With them, damaged lines are set aside, not refused."""
    zones: Zones | None = None
    """A rule for time zones from outside, such as a monitor's, which the stamps may yet settle."""
    rows_are_days: bool | None = None
    """Whether a running monitor's rows are days, if it has enough of them to tell."""
    latest: Sequence[int] = ()
    """The times of its last few rows, in microseconds, oldest first."""
    damaged: dict[int, Damage] = field(default_factory=dict)
    """The lines that were set aside, by their number."""
    is_unended: bool = False
    """Whether the source is text whose last line has no end, and so may be incomplete."""
    named_by_file: set[str] = field(default_factory=set)
    """The assets that have no name but the file's."""
    guessed_fields: list[str] = field(default_factory=list)
    """The names of those that were picked to stand for an asset."""
    keeps_marks: bool = False
    """Whether cells such as #N/A must be told from empty ones, which is slower."""

    def assume(self, option: str, what: str) -> None:
        """Record a guess, unless the user settled the matter with `option`."""
        if option not in self.options:
            assumption = Assumption(self.source, what, flag(option))
            if assumption not in self.assumptions:
                self.assumptions.append(assumption)

    def notice(self, what: str) -> None:
        """Record something that was left out or changed."""
        if (notice := f"{self.source}: {what}") not in self.notices:
            self.notices.append(notice)

    def error(self, what: str, line: int | None = None, column: str | None = None) -> InputError:
        """An error to raise, with its place in front."""
        place = self.source
        if line is not None:
            place += f", {self.unit} {line}"
        if column is not None:
            place += f", column {column!r}"
        return InputError(f"{place}: {what}")

    def refuse(
        self, error: InputError, line: int, cells: Iterable[object] = (), *facts: Any
    ) -> None:
        """Raise the error for a damaged line or, for a monitor, note it. The caller drops it.

        The `facts` are the last fields of its `Damage`.
        """
        if self.known is None:
            raise error
        self.damaged.setdefault(int(line), Damage(str(error), ",".join(map(str, cells)), *facts))

    def span(self, first: int, last: int) -> str:
        """A range of lines, in words."""
        return f"{self.unit} {first}" if first == last else f"{self.unit}s {first}-{last}"


def shown(text: object) -> str:
    """A cell or line, quoted and short enough for a message."""
    text = "" if text is None else str(text)
    return repr(text if len(text) <= 60 else text[:57] + "...")
