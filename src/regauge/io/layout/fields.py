"""Choosing the one field, of open, high, low, close and the like, that stands for an asset."""

from collections.abc import Callable

from regauge.io.context import ReadContext
from regauge.io.options import Kind, listed, suggest
from regauge.io.table.raw import RawTable
from regauge.io.words import (
    BEST_FIELDS,
    CHANGE,
    CLOSES,
    FACTOR,
    PREVIOUS_CLOSE,
    PRICE_FIELDS,
    RETURN_FIELDS,
    field_word,
    fold,
)

_RANKS = {word: rank for rank, word in enumerate(BEST_FIELDS)}


def pick_field(
    table: RawTable,
    columns: list[int],
    context: ReadContext,
    find_close: Callable[[], int | None] | None = None,
) -> int:
    """The column to use, out of one asset's. If no name tells, `find_close` suggests one."""
    names = [table.name(j) for j in columns]
    if (given := context.options.get("field")) is not None:
        for spelled in str, fold, field_word:
            if spelled(given) in (words := list(map(spelled, names))):
                return columns[words.index(spelled(given))]
        raise context.error(f"no field {given!r} for --field. {suggest(given, names)}")
    if len(columns) == 1:
        return columns[0]
    kind = context.options.get("kind")
    ranked = [
        (
            table.is_empty(j),
            bool(kind) and (word in RETURN_FIELDS) != (kind == "returns"),
            _RANKS[word],
            j,
        )
        for j, word in zip(columns, map(field_word, names), strict=True)
        if word in _RANKS
    ]
    if not ranked:
        at = find_close() if find_close else None
        close = "" if at is None else f", as in --field {names[at]!r}, which moves like a close"
        wide = "" if find_close or table.owners else " If they are assets, pass --layout wide."
        raise context.error(
            f"has several fields ({listed(names)}). Name one with --field{close}.{wide}"
        )
    column = min(ranked)[-1]
    context.assume("field", f"values in {table.name(column)!r}")
    return column


def check_filled(table: RawTable, columns: list[int], column: int, context: ReadContext) -> None:
    """Ask for another of `columns` if the chosen field is empty. A monitor's feed may yet fill."""
    if context.known is not None or not table.is_empty(column):
        return
    if filled := [table.name(j) for j in columns if not table.is_empty(j)]:
        raise context.error(
            f"has no values in {table.name(column)!r}. Name another field ({listed(filled)}) "
            "with --field, or check the export."
        )


def field_kind(name: str) -> Kind | None:
    """What the name of a field says that its values are."""
    word = field_word(name)
    return "returns" if word in RETURN_FIELDS else "prices" if word in PRICE_FIELDS else None


def companions(table: RawTable, column: int, context: ReadContext) -> dict[str, int]:
    """By name, the columns beside an unadjusted close that may tell of splits and dividends."""
    if "field" in context.options or field_word(table.names[column]) not in CLOSES:
        return {}
    owners = table.owners or [""] * len(table.names)
    words = {
        j: field_word(name) for j, name in enumerate(table.names) if owners[j] == owners[column]
    }
    return {
        table.names[j]: j
        for j, word in words.items()
        if FACTOR.fullmatch(word) or PREVIOUS_CLOSE.fullmatch(word) or CHANGE.fullmatch(word)
    }
