"""--positions, and the flags that say how to read that file."""

from argparse import ArgumentParser, Namespace
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from regauge.cli._input import FLAGS
from regauge.cli._settings import settings_of
from regauge.errors import InputError
from regauge.positions import is_money

if TYPE_CHECKING:
    import pandas as pd

    from regauge.io import Reading
    from regauge.io.positions.reader import Book

BOOK = "book"
"""The name of the portfolio that --positions gives."""

_SHARED = "date_column layout date_order date_format decimal missing delimiter header_line encoding"
_FLAGS: dict[str, Any] = {
    "asset_column": {"metavar": "NAME", "help": "the column that names the assets"},
    "amount_column": {
        "metavar": "NAME",
        "help": "the column of market values or weights, or a product such as 'Qty*Price/FX'",
    },
    "side_column": {"metavar": "NAME", "help": "the column that says long or short, or none"},
    "repeats": {
        "choices": ["lots", "subtotals", "first", "last"],
        "help": "for rows that seem to repeat others: add them as lots, leave them out as "
        "subtotals, or keep a date's first or last snapshot",
    },
    "absent": {
        "choices": ["closed", "unchanged", "bridged"],
        "help": "a position that a date does not list; bridged is unchanged if it soon returns",
    },
} | {name: FLAGS[name] for name in (*_SHARED.split(), "sheet", "file_format")}


def add_positions_arguments(parser: ArgumentParser, *, required: bool = False) -> None:
    group = parser.add_argument_group(
        "positions", "How to read them is guessed unless it is given."
    )
    group.add_argument(
        "--positions",
        required=required,
        metavar="BOOK",
        help="a file of asset and amount; or of date, asset and amount; or a column for each asset",
    )
    for name, settings in _FLAGS.items():
        group.add_argument("--positions-" + name.replace("_", "-"), default=None, **settings)


def positions_options(args: Namespace) -> Any:
    """The keywords of `read_positions`."""
    return {name: getattr(args, f"positions_{name}") for name in _FLAGS}


def book_of(args: Namespace, assets: Collection[Any], times: pd.Index[Any]) -> Book:
    """Beside rows with these assets and times."""
    from regauge.io.dates.rhythm import are_days
    from regauge.io.positions.reader import read_book

    daily = times.dtype.kind != "M" or are_days(times.to_numpy("M8[us]").view("int64").tolist())
    return read_book(args.positions, assets, positions_options(args), over_days=daily)


def settings_for_money(args: Namespace, reading: Reading) -> Any:
    """The settings, with the unit of the returns: percent must not make money 100 times larger."""
    from regauge.io.units import type_of_returns
    from regauge.return_types import stamp_of

    settings = settings_of(args, reading.kind)
    if settings.get("return_type", "auto") == "auto" and reading.kind == "returns":
        is_log = stamp_of(reading.returns) is not None
        settings["return_type"] = "log" if is_log else type_of_returns(reading.returns)
    return settings


def other_portfolios(args: Namespace) -> dict[str, Any]:
    """Those of --portfolios, beside --positions."""
    if BOOK in (others := dict(args.portfolios or ())):
        raise InputError(f"--positions is the portfolio {BOOK!r}. Rename that of --portfolios.")
    return others


def settings_with_book(args: Namespace, reading: Reading) -> Any:
    """The settings, with any --positions among the portfolios."""
    if args.positions is None:
        has_money = any(is_money(book) for _, book in args.portfolios or ())
        return settings_for_money(args, reading) if has_money else settings_of(args, reading.kind)
    settings = settings_for_money(args, reading)
    others = other_portfolios(args)
    book = book_of(args, reading.returns.columns, reading.returns.index).positions
    return {**settings, "portfolios": {BOOK: book, **others}}
