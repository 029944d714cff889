"""Test the forecasts: VaR and ES, density against baselines, and alarm rates."""

from argparse import ArgumentParser, Namespace

from regauge.cli._input import add_input_arguments, read_input
from regauge.cli._output import add_output_arguments, charts_of, emit_report
from regauge.cli._positions import add_positions_arguments, settings_with_book
from regauge.cli._settings import add_settings
from regauge.cli._sweeps import add_sweep_arguments, executor_of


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
    from regauge.report.stories.backtest import details, story, tables

    reading = read_input(args)
    with executor_of(args) as executor:
        result = backtest(
            reading.returns,
            start=args.start,
            executor=executor,
            progress=True,
            **settings_with_book(args, reading),
        )
    emit_report(
        "Backtest",
        story(result),
        reading,
        args,
        summary={
            "verdict": result.verdict,
            "forecasts": result.summary,
            "var": result.var,
            "by_year": result.by_year,
            "by_kind": result.by_kind,
            "breaches": result.breaches,
        },
        settings=vars(result.settings),
        findings=result.findings,
        charts=charts_of("backtest", result),
        tables=lambda: {
            **tables(result),
            "var_tests": result.var,
            "breaches": result.breaches,
            "risk": result.risk,
            "fhs": result.fhs,
            "densities": result.densities,
            "p_values": result.p_values,
        },
        details=lambda: details(result),
    )
