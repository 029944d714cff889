"""The commands' standard output, on any system and in any encoding."""

import io
import os
import sys

from regauge.terminal import printable_lines, reader_may_leave


def prepare_streams() -> None:
    """Files and pipes get UTF-8 unless the user says otherwise, and no character is an error."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            is_settled = stream.isatty() or os.environ.get("PYTHONIOENCODING")
            encoding = stream.encoding if is_settled else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


def show(text: object) -> None:
    """The one way in which a command prints."""
    with reader_may_leave():
        print(printable_lines(text), flush=True)  # noqa: T201
