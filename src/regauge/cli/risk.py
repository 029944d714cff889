"""The morning report: what a book can lose next, why, and what has changed."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

from regauge.checks import check_number
from regauge.cli._input import add_input_arguments, read_input
from regauge.cli._output import Output, add_output_arguments, charts_of, emit, facts_of
from regauge.cli._positions import (
    add_positions_arguments,
    book_of,
    positions_options,
    settings_for_money,
)
from regauge.cli._settings import add_settings, settings_of
from regauge.errors import InputError
from regauge.limits import LONGEST_HORIZON
from regauge.settings import checked_levels

if TYPE_CHECKING:
    from regauge.analysis.morning import Standpoint
    from regauge.io.positions.reader import Book

_UNUSED = "adaptive", "portfolios", "var_level", "cosine_lag", "policy", "gauge"


def _shock(text: str) -> tuple[str, float, bool]:
    """The asset, its move, and whether that has a percent sign."""
    from regauge.io.numbers import parse_number

    asset, _, move = text.rpartition("=")  # Yahoo has tickers like CL=F.
    if not asset or (number := parse_number(move)) is None or not abs(number) < float("inf"):
        raise ArgumentTypeError(f"{text!r} is not like SPY=-0.07 or SPY=-7%")
    return asset.strip(), number, "%" in move


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--state", metavar="FILE", help="take the forecast from a saved tracker, not a history")
    add(
        "--level",
        type=float,
        nargs="+",
        default=[0.01, 0.025],
        metavar="P",
        help="the chances of a worse loss (default: 0.01 0.025)",
    )
    add(
        "--horizon",
        type=int,
        nargs="+",
        default=[1],
        metavar="ROWS",
        help="how far ahead; the report explains the first (default: 1)",
    )
    add(
        "--shock",
        type=_shock,
        nargs="+",
        action="extend",
        default=[],
        metavar="ASSET=MOVE",
        help="a stress in which these assets move together, such as SPY=-0.07",
    )
    add("--trade", metavar="FILE", help="also give the risk after adding these positions")
    add_output_arguments(parser)
    add_positions_arguments(parser, required=True)
    add_settings(
        parser, "A state has its own, of which only the return type can change.", without=_UNUSED
    )
    add_input_arguments(parser, required=False)


def run(args: Namespace) -> None:
    if bool(args.files) == (args.state is not None):
        raise InputError("Give either a history of prices or returns, or --state FILE.")
    levels = checked_levels("--level", args.level)
    for horizon in args.horizon:
        check_number("--horizon", horizon, 1, LONGEST_HORIZON, whole=True)
    if len(shocks := {name: move for name, move, _ in args.shock}) < len(args.shock):
        raise InputError(
            "--shock moves an asset twice. Its moves are one scenario; give each once."
        )

    import pandas as pd

    from regauge.analysis.morning import Morning, after_history
    from regauge.monitor.standpoint import in_state
    from regauge.report.stories.morning import MorningText

    standpoint: Standpoint | None = None
    kind: str | None
    notices: Collection[str] = ()
    if args.state is None:
        reading = read_input(args)
        assets: Collection[Any] = reading.returns.columns
        data, kind, notices = facts_of(reading, args), reading.kind, reading.notices
    else:
        standpoint, kind = in_state(args.state, settings_of(args))
        assets, data = standpoint.tracker.engine.labels or (), {"state": Path(args.state).name}
    # Before the history is learned, so that a flaw in them does not wait for that.
    book = book_of(args, assets, standpoint.times if standpoint else reading.returns.index)
    trade = _trade(args, assets, book)
    standpoint = standpoint or after_history(reading.returns, settings_for_money(args, reading))
    are_levels = standpoint.tracker.settings.return_type == "difference"
    for name, move, has_sign in args.shock:
        if has_sign and are_levels:
            raise InputError(
                f"A level moves in the unit of its history. Write {name}={100 * move:g} if that is "
                f"percent, or {name}={move:g} if it is a fraction."
            )
    labels = {str(asset): asset for asset in assets}
    shocks = {labels.get(name, name): move for name, move in shocks.items()}
    morning = Morning(standpoint, book.positions, levels, args.horizon, shocks, trade)
    notices = [each for each in notices if any(repr(asset) in each for asset in morning.book.index)]
    notices = [*book.notices, *notices]
    are_weights = book.unit.are_weights and not are_levels
    text = MorningText(morning, pd.Timestamp.now(), kind, notices, are_weights)
    settings = vars(standpoint.tracker.settings)
    held = {
        "source": Path(args.positions).name,
        "assumed": "; ".join(book.assumptions) or "nothing",
    }
    shown = {name: value for name, value in settings.items() if name not in _UNUSED}
    summary = {
        "last_row": morning.last_time,
        "rows": morning.risk.n_rows,
        "positions_date": morning.book_date,
        "last_profit": morning.change and morning.change.profit,
    }
    output = Output(
        text.title,
        text.story,
        text.story.findings,
        summary | morning.tables,
        settings,
        {"Positions": held, "Source": data, "Settings": shown},
        charts_of("morning", text),
        lambda: morning.tables,
    )
    emit(output, args)


def _trade(args: Namespace, assets: Collection[Any], book: Book) -> Any:
    """All its rows are summed. The flags for the book's file apply if they fit this one too."""
    from regauge.io.positions.reader import read_book

    if args.trade is None:
        return None
    flags, errors = positions_options(args), []
    options: Any
    # That the book has no sides must not turn a trade's sales into purchases.
    for options in flags | {"side_column": None}, flags, {}:
        try:
            undated = options | {"date_column": "none"}
            return read_book(args.trade, assets, undated, book.unit).positions
        except InputError as error:
            errors.append(error)
    raise errors[1]
