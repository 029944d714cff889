"""The options of a positions file. As flags they have a prefix, which sets them apart."""

import re
from collections.abc import Sequence
from typing import Any, Literal, TypedDict, cast

from regauge.checks import check_word
from regauge.io.options import ReadOptions, checked, flag, suggest


class PositionsOptions(TypedDict, total=False):
    """Keywords of `read_positions`; docs/morning-report.md describes each."""

    asset_column: str | None
    amount_column: str | None
    side_column: str | None
    date_column: str | None
    repeats: Literal["lots", "subtotals"] | None
    layout: Literal["wide", "long"] | None
    date_order: Literal["dmy", "mdy", "ymd"] | None
    date_format: str | None
    decimal: Literal[".", ","] | None
    missing: Sequence[str] | None
    delimiter: str | None
    header_line: int | None
    encoding: str | None
    sheet: str | None
    file_format: str | None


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
    check_word("repeats", own.get("repeats", "lots"), ["lots", "subtotals"])
    return cast(ReadOptions, {"missing": [], **checked(cast(ReadOptions, given)), **own})
