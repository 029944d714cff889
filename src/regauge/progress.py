"""The progress bar of long work."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(
    what: str, total: int | None, unit: str, show: bool
) -> Iterator[Callable[[int], object]]:
    """Give a function that advances a bar on stderr. It appears on a terminal, after a second."""
    if not show:
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(desc=what, total=total, unit=f" {unit}", delay=1, leave=False, disable=None) as bar:
        yield bar.update
