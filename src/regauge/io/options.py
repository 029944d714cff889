"""The reader's options. Each overrides one guess; `None` leaves the guess to the reader."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from numbers import Integral
from typing import Any, Literal, TypedDict, cast, get_args
from zoneinfo import available_timezones

from regauge.errors import InputError

Kind = Literal["prices", "returns", "levels"]
"""Prices give log returns. Levels, such as yields and spreads, give differences."""
KINDS: tuple[Kind, ...] = get_args(Kind)


class TableOptions(TypedDict, total=False):
    """How a table is written, be it of prices or of positions."""

    layout: Literal["wide", "long"] | None
    asset_column: str | None
    date_column: str | None
    date_order: Literal["dmy", "mdy", "ymd"] | None
    date_format: str | None
    decimal: Literal[".", ","] | None
    missing: Sequence[str] | None
    delimiter: str | None
    header_line: int | None
    encoding: str | None
    sheet: str | None
    file_format: str | None


class ReadOptions(TableOptions, total=False):
    """Keywords of `read` and `read_returns`; docs/input-files.md describes each."""

    kind: Kind | None
    columns: Sequence[str] | None
    first: int | None
    field: str | None
    factor: Literal["multiply", "divide", "ignore"] | None
    sunday: Literal["trading", "monday"] | None
    zone: str | None
    newest_first: bool | None


_CHOICES = {
    "kind": KINDS,
    "factor": ("multiply", "divide", "ignore"),
    "layout": ("wide", "long"),
    "date_order": ("dmy", "mdy", "ymd"),
    "sunday": ("trading", "monday"),
    "decimal": (".", ","),
}
_LEAST = {"first": 1, "header_line": 0}
_DELIMITER_WORDS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
DATE_FORMAT_WORDS = ("excel", "epoch", "rows")


def flag(option: str) -> str:
    """The command-line spelling of an option."""
    return "--" + option.replace("_", "-")


def suggest(name: str, known: Sequence[str]) -> str:
    """A sentence that offers the names nearest to a mistyped one."""
    by_case = {other.casefold(): other for other in known if other}
    if near := get_close_matches(name.casefold(), by_case):
        return f"Did you mean {' or '.join(repr(by_case[other]) for other in near)}?"
    return f"The choices are {listed(list(by_case.values()))}."


def listed(names: Sequence[str], most: int = 6) -> str:
    """The first few names, quoted, and a count of the others."""
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + rest


def checked(options: ReadOptions) -> ReadOptions:
    """The options that were given, each in its one internal form."""
    given: dict[str, Any] = {}
    for name, value in options.items():
        if name not in ReadOptions.__annotations__:
            known = list(ReadOptions.__annotations__)
            raise TypeError(f"Unknown option {name!r}. {suggest(name, known)}")
        if value is not None:
            given[name] = _checked_value(name, value)
    return cast(ReadOptions, given)


def options_among(values: Mapping[str, Any]) -> ReadOptions:
    """The reader's options out of a command's arguments."""
    return checked(cast(ReadOptions, {name: values[name] for name in ReadOptions.__annotations__}))


def _checked_value(name: str, value: Any) -> Any:
    def need(condition: bool, wanted: str) -> None:
        if not condition:
            raise InputError(f"{flag(name)} must be {wanted}, not {value!r}.")

    if name in _CHOICES:
        need(value in _CHOICES[name], " or ".join(map(repr, _CHOICES[name])))
    elif name in _LEAST:
        need(isinstance(value, Integral) and int(value) >= _LEAST[name], f"{_LEAST[name]} or more")
    elif name in ("columns", "missing"):
        items = [value] if isinstance(value, str | int | float) else list(value)
        need(name == "missing" or bool(items), "one name or more")
        return list(dict.fromkeys(map(str, items)))
    elif name == "delimiter":
        value = _DELIMITER_WORDS.get(value, str(value))
        need(len(value) == 1 and value.isascii() and value not in '"\r\n\0', "one character")
    elif name == "date_format":
        words = ", ".join(DATE_FORMAT_WORDS)
        need(value in DATE_FORMAT_WORDS or "%" in str(value), f"{words} or a pattern like %d.%m.%Y")
    elif name == "zone":
        need(value in available_timezones(), "the name of a zone, like America/New_York or UTC")
    elif name != "newest_first":
        return str(value)
    return value
