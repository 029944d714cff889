"""The progress bar of long work."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

_QUIET_SECONDS = 1.0


@contextmanager
def progress_bar(
    what: str, total: int | None, unit: str, show: bool
) -> Iterator[Callable[[int], object]]:
    """Give a function that advances a bar on stderr. It appears on a terminal, after a second."""
    if not (show and sys.stderr.isatty()):
        yield lambda _: None
        return
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        what,
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        unit,
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    task, due = bar.add_task(what, total=total), time.monotonic() + _QUIET_SECONDS

    def advance(steps: int) -> None:
        bar.advance(task, steps)
        if not bar.live.is_started and time.monotonic() > due:
            shown.enter_context(bar)

    with ExitStack() as shown:
        yield advance
