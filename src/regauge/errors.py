"""The errors and warnings that regauge raises."""

from collections.abc import Iterator
from contextlib import contextmanager

from regauge.terminal import printable


class _Printable(Exception):
    """Its message may hold names from a file, and a traceback prints it."""

    def __str__(self) -> str:
        return printable(super().__str__())


class InputError(_Printable, ValueError):
    """Bad data or a bad setting. The message says what is wrong, where, and what to do."""


class RegaugeWarning(_Printable, UserWarning):
    """A result stands, but something about it should be known."""


class GaugeWarning(RegaugeWarning):
    """The gauge that was asked for does not exist for this model; the geometric one is used."""


class ConvergenceWarning(RegaugeWarning):
    """Batch EM stopped without reaching a maximum of the likelihood."""


class TooWideError(InputError, MemoryError):
    """The model's matrices do not fit into memory."""


@contextmanager
def enough_memory(n_assets: int) -> Iterator[None]:
    """Say in the user's terms why memory has run out."""
    try:
        yield
    except TooWideError:
        raise
    except MemoryError:
        raise TooWideError(
            f"There is not enough memory for {n_assets:,} assets: each square matrix takes "
            f"{8e-9 * n_assets**2:.2g} GB, a tracker needs three, and a fit about twenty. Use "
            "fewer assets (--first, --columns), or allow more memory."
        ) from None
