"""The options of a positions file. As flags they have a prefix, which sets them apart."""

import re
from typing import Any, Literal, cast, get_args

from regauge.checks import check_word
from regauge.io.options import ReadOptions, TableOptions, checked, flag, suggest

Repeats = Literal["lots", "subtotals", "first", "last"]
Absent = Literal["closed", "unchanged", "bridged"]


class PositionsOptions(TableOptions, total=False):
    """Keywords of `read_positions`; docs/morning-report.md describes each."""

    amount_column: str | None
    side_column: str | None
    repeats: Repeats | None
    absent: Absent | None


NAMES = tuple(PositionsOptions.__annotations__)
_FLAG = re.compile(rf"(?<![\w-])(?=(?:{'|'.join(map(flag, NAMES))})\b)--")


def with_prefix(message: str) -> str:
    """The shared reader's message, with the flags of a positions file."""
    return _FLAG.sub("--positions-", message)


def checked_options(options: PositionsOptions) -> ReadOptions:
    """As a `ReadContext` takes them. No number stands for a missing amount, unless it is listed."""
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    if unknown := sorted(given.keys() - NAMES):
        raise TypeError(f"Unknown option {unknown[0]!r}. {suggest(unknown[0], NAMES)}")
    own = {name: str(given.pop(name)) for name in given.keys() - ReadOptions.__annotations__}
    for name, choices in ("repeats", get_args(Repeats)), ("absent", get_args(Absent)):
        check_word(name, own.get(name, choices[0]), choices)
    return cast(ReadOptions, {"missing": [], **checked(cast(ReadOptions, given)), **own})
