"""Compare the re-gauge policies, with a verdict."""

from argparse import ArgumentParser, Namespace

from regauge.cli._input import add_input_arguments, read_input
from regauge.cli._output import Output, add_output_arguments, charts_of, emit
from regauge.cli._settings import (
    FORECASTING,
    add_settings,
    add_sweep_arguments,
    executor_of,
    settings_of,
)
from regauge.cli._truth import add_truth_argument, read_truth


def configure(parser: ArgumentParser) -> None:
    note = (
        "By default: all three policies, no shrinkage unless Sigma needs it, and half-lives of 21 "
        "and 63 for each 50 assets or part of 50."
    )
    add_settings(
        parser, note, without=FORECASTING[1:], several=("half_life", "policy", "gauge", "family")
    )
    add_input_arguments(parser)
    add_output_arguments(parser)
    add_truth_argument(parser)
    add_sweep_arguments(parser)


def run(args: Namespace) -> None:
    import pandas as pd

    from regauge.analysis.compare import compare

    reading = read_input(args)
    with executor_of(args) as executor:
        result = compare(
            reading.returns,
            truth=read_truth(args),
            executor=executor,
            progress=True,
            **settings_of(args, reading.kind),
        )
    output = Output(
        "Comparison",
        result.table,
        result.findings,
        result.summary,
        result.settings,
        charts_of("compare", result),
        lambda: {"summary": result.summary},
        lambda: {"paths": pd.concat(result.paths, names=result.summary.index.names)},
        {"summary": "Means by path. gain and kappa_bias are against the policy none."},
    )
    emit(output, reading, args)
