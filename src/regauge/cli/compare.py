"""Compare the re-gauge policies, with a verdict."""

from argparse import ArgumentParser, Namespace

from regauge.cli._input import add_input_arguments, read_input
from regauge.cli._output import add_output_arguments, charts_of, emit_report
from regauge.cli._settings import FORECASTING, add_settings, settings_of
from regauge.cli._sweeps import add_sweep_arguments, executor_of
from regauge.cli._truth import add_truth_argument, read_truth

_CONTENTS = {
    "summary": "Each path's means, and its differences from the policy none.",
    "paths": "Every estimate of every path on every row.",
}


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
    from regauge.report.stories.compare import story

    reading = read_input(args)
    with executor_of(args) as executor:
        result = compare(
            reading.returns,
            truth=read_truth(args),
            executor=executor,
            progress=True,
            **settings_of(args, reading.kind),
        )
    emit_report(
        "Comparison",
        story(result),
        reading,
        args,
        summary=result.summary,
        settings=result.settings,
        charts=charts_of("compare", result),
        tables=lambda: {
            "summary": result.summary,
            "paths": pd.concat(result.paths, names=result.summary.index.names),
        },
        contents=_CONTENTS,
    )
