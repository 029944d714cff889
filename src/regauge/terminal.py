"""Text on its way to a terminal, which must show a user's names and never act on them."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

# Control characters, line separators, and the marks that reverse the direction of what follows.
ACTIVE = (
    *range(0x20),
    *range(0x7F, 0xA0),
    *(0x61C, 0x200E, 0x200F),
    *range(0x2028, 0x202F),
    *range(0x2066, 0x206A),
)
_SPELLED = {code: ascii(chr(code))[1:-1] for code in ACTIVE}


def printable(text: object) -> str:
    r"""One line, in which whatever a terminal would act on is spelled out.

    >>> print(printable("Société\x1b[2J\n"))
    Société\x1b[2J\n
    """
    return str(text).translate(_SPELLED)


def printable_lines(text: object) -> str:
    return "\n".join(map(printable, str(text).split("\n")))


@contextmanager
def reader_may_leave() -> Iterator[None]:
    """Around a write to standard output. Windows calls a closed pipe an invalid argument."""
    try:
        yield
    except OSError as error:
        if error.errno == errno.EINVAL:
            raise BrokenPipeError from None
        raise
