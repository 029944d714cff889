"""Choosing the one field, of open, high, low, close and the like, that stands for an asset."""

from collections.abc import Callable, Iterable

from regauge.io.context import ReadContext
from regauge.io.options import listed, suggest
from regauge.io.series import Hint
from regauge.io.table.raw import RawTable
from regauge.io.words import (
    BEST_FIELDS,
    CLOSES,
    LOG_FIELDS,
    PRICE_FIELDS,
    RATE,
    RETURN_FIELDS,
    field_word,
    fold,
    is_companion,
)

_RATES = "ytm", "ytw", "oas", "rate"
_RANKS = {word: rank for rank, word in enumerate(BEST_FIELDS)}


def pick_field(
    table: RawTable,
    columns: list[int],
    context: ReadContext,
    find_close: Callable[[], int | None] | None = None,
) -> int:
    """The column to use, out of one asset's. If no name tells, `find_close` suggests one."""
    names = [table.name(j) for j in columns]
    if (at := best_field(names, context, lambda at: table.is_empty(columns[at]))) is None:
        at = find_close() if find_close else None
        close = "" if at is None else f", as in --field {names[at]!r}, which moves like a close"
        wide = "" if find_close or table.owners else " If they are assets, pass --layout wide."
        raise context.error(
            f"has several fields ({listed(names)}). Name one with --field{close}.{wide}"
        )
    return columns[at]


def best_field(
    names: list[str], context: ReadContext, is_empty: Callable[[int], bool] = lambda _: False
) -> int | None:
    """The position of the field that the user names, or else of the best. None if none is known."""
    if (given := context.options.get("field")) is not None:
        for spelled in str, fold, field_word:
            if spelled(given) in (words := list(map(spelled, names))):
                return words.index(spelled(given))
        raise context.error(f"no field {given!r} for --field. {suggest(given, names)}")
    if len(names) == 1:
        return 0
    kind = context.options.get("kind")
    if kind == "levels" and any(RATE.search(name) or fold(name) in _RATES for name in names):
        return None  # A yield beside a price may well be what is meant.
    ranked = [
        (
            is_empty(at),
            bool(kind) and (word in RETURN_FIELDS) != (kind == "returns"),
            _RANKS[word],
            at,
        )
        for at, word in enumerate(map(field_word, names))
        if word in _RANKS
    ]
    if not ranked:
        return None
    at = min(ranked)[-1]
    context.assume("field", f"values in {names[at]!r}")
    context.guessed_fields.append(names[at])
    return at


def check_filled(table: RawTable, columns: list[int], column: int, context: ReadContext) -> None:
    """Ask for another of `columns` if the chosen field is empty. A monitor's feed may yet fill."""
    if context.known is not None or not table.is_empty(column):
        return
    if filled := [table.name(j) for j in columns if not table.is_empty(j)]:
        raise context.error(
            f"has no values in {table.name(column)!r}. Name another field ({listed(filled)}) "
            "with --field, or check the export."
        )


def field_kind(name: str) -> Hint:
    """What the name of a field says that its values are."""
    if (word := field_word(name)) in LOG_FIELDS:
        return "log"
    return "returns" if word in RETURN_FIELDS else "prices" if word in PRICE_FIELDS else None


def companions(table: RawTable, column: int, context: ReadContext) -> dict[str, int]:
    """By name, the columns beside an unadjusted close that may tell of splits and dividends."""
    owners = table.owners or [""] * len(table.names)
    own = {name: j for j, name in enumerate(table.names) if owners[j] == owners[column]}
    return {name: own[name] for name in companion_names(table.names[column], own, context)}


def companion_names(field: str, names: Iterable[str], context: ReadContext) -> list[str]:
    """Those of an asset's fields by which `field` may be adjusted."""
    if "field" in context.options or field_word(field) not in CLOSES:
        return []
    return [name for name in names if is_companion(field_word(name))]
