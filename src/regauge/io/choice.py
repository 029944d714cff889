"""The assets that the user picks with --columns."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from regauge.io.context import ReadContext
from regauge.io.options import suggest

type Select = Callable[[list[str]], list[int]]
"""Given a file's assets, the positions of those that the user wants."""


@dataclass
class AssetChoice:
    """The assets that the user named, and all those met so far."""

    names: Sequence[str] | None
    known: Collection[str] = ()
    """A monitor's assets. They may leave its input, though not all at once."""
    met: dict[str, None] = field(default_factory=dict)

    def select(self, labels: list[str]) -> list[int]:
        """The positions of the wanted assets among `labels`, in the user's order."""
        if self.names is None:
            return list(range(len(labels)))
        self.met.update(dict.fromkeys(labels))
        positions = {label: at for at, label in enumerate(labels)}
        return [positions[name] for name in self._wanted() if name in positions]

    def check(self, context: ReadContext) -> None:
        """Refuse a name that no file had."""
        wanted = self._wanted()
        excused = self.known if any(name in self.met for name in wanted) else ()
        for name in wanted:
            if name not in self.met and name not in excused:
                raise context.error(
                    f"no asset {name!r} for --columns. {suggest(name, [*self.met])}"
                )

    def _wanted(self) -> list[str]:
        """The names, with "A,B" as two unless an asset is called that."""
        groups = (
            [name] if name in self.met or name in self.known else name.split(",")
            for name in self.names or ()
        )
        return list(dict.fromkeys(name.strip() for group in groups for name in group if name))
