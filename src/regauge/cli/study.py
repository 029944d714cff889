"""Run the gauge study on a panel, with verdicts on eight hypotheses."""

from argparse import ArgumentParser, Namespace

from regauge.cli._input import add_input_arguments, read_input
from regauge.cli._output import add_output_arguments, charts_of, emit_report
from regauge.cli._settings import FORECASTING, add_settings, settings_of
from regauge.cli._sweeps import add_sweep_arguments, executor_of

_EFFORT = {
    "replicates": "the simulated panels of Phase C (default: 10)",
    "iterations": "the steps of each EM run in Phases A and D (default: 50)",
    "seed": "of the simulations (default: 0)",
}

_CONTENTS = {
    "claims": "Every claim, with its measurement and its target.",
    "invariance": "Whether each gauge aligns the families, and whether it stays put as d grows.",
    "a_equivariance": "Plain EM in four gauges: how far its invariants part, and by which floor.",
    "b_mean_y": "E[Y] of each family's fit, as each gauge shows it.",
    "b_gamma": "The relative distance of each family's gamma from NIG's, by gauge.",
    "b_sigma": "The relative Frobenius distance of each family's Sigma from NIG's, by gauge.",
    "b_log_det": "The same for the log determinant of Sigma.",
    "c_simulated": "cv2 on simulated panels whose assets do share one Y, by the number of assets.",
    "c_single_assets": "cv2 of assets fitted alone, simulated and on the panel.",
    "c_cv2": "cv2 on nested sets of the panel's assets, by family.",
    "c_determinant": "E[Y] under |Sigma| = 1 on those sets, and what equal correlations predict.",
    "c_marginals": "E[Y] in each gauge, over nested marginals of one fit.",
    "d_units": "Plain EM on the returns and on 100 times them: how far its invariants part.",
    "e_policies": "The tracker under the three policies.",
    "e_literal": "A literal recursion that does transform eta, with absolute floors and without.",
    "fits": "How each fit of the panel ended.",
    "a_trajectories": "The invariants of plain EM at every iteration.",
    "c_each_asset": "cv2 of each asset alone.",
    "e_paths": "The tracker's estimates on every row.",
}


def configure(parser: ArgumentParser) -> None:
    add_settings(
        parser,
        "By default: half-lives 21 and 63, a warm-up of 504, no shrinkage, and bad ticks kept.",
        without=("family", "policy", "gauge", "alpha_min", "cosine_lag", *FORECASTING),
        several=("half_life",),
    )
    for name, text in _EFFORT.items():
        parser.add_argument(f"--{name}", type=int, metavar="N", help=text)
    add_input_arguments(parser)
    add_output_arguments(parser)
    add_sweep_arguments(parser)


def run(args: Namespace) -> None:
    import pandas as pd

    from regauge.gauge_study import study
    from regauge.report.stories.study import details, story

    reading = read_input(args)
    settings = settings_of(args, reading.kind)
    settings |= {name: value for name in _EFFORT if (value := getattr(args, name)) is not None}
    if "half_life" in settings:
        settings["half_lives"] = settings.pop("half_life")
    with executor_of(args) as executor:
        result = study(reading.returns, executor=executor, progress=True, **settings)
    online = result.comparison
    tables = {"claims": result.summary, "invariance": result.invariance, **result.tables}
    emit_report(
        "Gauge study",
        story(result),
        reading,
        args,
        summary={"verdicts": result.table["verdict"], **tables},
        settings=result.settings,
        findings=result.findings,
        charts=charts_of("study", result),
        tables=lambda: {
            **tables,
            "a_trajectories": result.trajectories,
            "c_each_asset": result.single_assets,
            "e_paths": pd.concat(online.paths, names=online.summary.index.names),
        },
        contents=_CONTENTS,
        details=lambda: details(result),
    )
