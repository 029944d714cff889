"""Test the forecasts: VaR and ES, density against baselines, and alarm rates."""

from argparse import ArgumentParser, Namespace

from regauge.cli._input import add_input_arguments, read_input
from regauge.cli._output import Output, add_output_arguments, charts_of, emit
from regauge.cli._positions import add_positions_arguments, settings_with_book
from regauge.cli._settings import add_settings, add_sweep_arguments, executor_of

_WORST = 20
_NOTES = {
    "var_results": "A small p-value speaks against the forecast. coverage_p tests the number of "
    "breaches, independence_p their clustering, severity_p their size against the ES, and kind_p "
    "their number on each kind of day. A pinball_ratio below 1 is better than filtered historical "
    "simulation (FHS).",
    "by_kind": "The kinds overlap. A row is stressed if the volatility of its positions, all taken "
    "as long, had been in the top fifth of its last 500 rows.",
    "by_year": "severity is the mean loss on a breach over its ES. Some year in twenty has a "
    "coverage_p below 0.05 by chance. by_year.csv has every line.",
    "worst_breaches": "cause has each asset's share in what the losing positions lost. "
    "breaches.csv lists every breach.",
    "summary": "The forecast of all assets together: its log density, its lead over an EWMA with "
    "Student-t tails, and how often its alarms fire.",
}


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
        {
            "verdict": result.verdict,
            "forecasts": result.summary,
            "var": result.var,
            "by_year": result.by_year,
            "by_kind": result.by_kind,
            "breaches": result.breaches,
        },
        vars(result.settings),
        charts_of("backtest", result),
        lambda: {
            "var_results": result.var.T.rename_axis("result"),
            "by_kind": result.by_kind,
            "by_year": result.by_year,
            "worst_breaches": result.breaches.nlargest(_WORST, "loss_over_es"),
            "summary": result.summary,
        },
        lambda: {
            "var_tests": result.var,
            "breaches": result.breaches,
            "risk": result.risk,
            "fhs": result.fhs,
            "densities": result.densities,
            "p_values": result.p_values,
        },
        _NOTES,
        result.verdict,
    )
    emit(output, reading, args)
