"""Test the forecasts: density against baselines, alarm rates, VaR and ES."""

from argparse import ArgumentParser, Namespace

from regauge.cli._input import add_input_arguments, read_input
from regauge.cli._output import Output, add_output_arguments, charts_of, emit
from regauge.cli._positions import add_positions_arguments, settings_with_book
from regauge.cli._settings import add_settings, add_sweep_arguments, executor_of


def configure(parser: ArgumentParser) -> None:
    note = "The tracker runs both with and without --adaptive. VaR is on equal weights by default."
    add_settings(parser, note, without=("cosine_lag",))
    add_positions_arguments(parser)
    add_input_arguments(parser)
    add_output_arguments(parser)
    parser.add_argument(
        "--start",
        type=int,
        metavar="N",
        help="learn the first N rows unscored (default: 504, or a quarter of the rows)",
    )
    add_sweep_arguments(parser)


def run(args: Namespace) -> None:
    from regauge.analysis.backtest import backtest

    reading = read_input(args)
    with executor_of(args) as executor:
        result = backtest(
            reading.returns,
            start=args.start,
            executor=executor,
            progress=True,
            **settings_with_book(args, reading),
        )
    output = Output(
        "Backtest",
        result.table,
        result.findings,
        {"forecasts": result.summary, "var": result.var},
        vars(result.settings),
        charts_of("backtest", result),
        lambda: {"summary": result.summary, "var_tests": result.var},
        lambda: {"densities": result.densities, "p_values": result.p_values, "risk": result.risk},
    )
    emit(output, reading, args)
