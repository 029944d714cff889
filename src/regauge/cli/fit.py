"""Fit the whole history by batch EM."""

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


def configure(parser: ArgumentParser) -> None:
    note = "By default it shrinks only if it must. With --shrinkage 0, EM takes every asset."
    add_settings(
        parser, note, without=("policy", "half_life", "warmup", "cosine_lag", *FORECASTING)
    )
    add_input_arguments(parser)
    add_output_arguments(parser)
    parser.add_argument(
        "--max-iter", type=int, default=1000, metavar="N", help="give up after N iterations"
    )
    parser.add_argument(
        "--nulls", type=int, default=0, metavar="N", help="refit N sign-flipped samples"
    )
    parser.add_argument(
        "--bootstrap",
        type=int,
        default=0,
        metavar="N",
        help="refit N block resamples, for the direction",
    )
    parser.add_argument("--seed", type=int, default=0, help="for the sign flips and resamples")
    add_sweep_arguments(parser)


def run(args: Namespace) -> None:
    import pandas as pd

    from regauge.analysis.nulls import bootstrap_direction, null_of_fit
    from regauge.analysis.skew import flip_test, skew_verdict
    from regauge.batch.fit import fit_batch

    reading = read_input(args)
    settings = settings_of(args, reading.kind) | {"max_iter": args.max_iter}
    fit = fit_batch(reading.returns, progress=True, **settings)
    model, skew = fit.model, flip_test(fit.rows, args.seed)
    summary = pd.Series(fit.summary.to_dict() | {"skew_p_value": skew.p_value}, dtype=object)
    findings = [fit.message, *fit.notes, str(skew)]
    parameters = pd.DataFrame(
        {
            "mu": model.mu,
            "gamma": model.gamma,
            "mean": model.mean(),
            "tracking_portfolio": model.tracking_portfolio,
        }
    )
    tables = {
        "summary": summary.to_frame("value"),
        "parameters": parameters.rename_axis("asset"),
        "assets": fit.assets,
    }
    with executor_of(args) as executor:
        shared = {"seed": args.seed, "executor": executor, "progress": True, **settings}
        if args.nulls:
            null = null_of_fit(reading.returns, args.nulls, **shared)
            tables["sign_flip_null"] = null.summary
            findings.append(
                f"Against {args.nulls} sign-flipped refits: {skew_verdict(null.p_value)}"
            )
        if args.bootstrap:
            bootstrap = bootstrap_direction(reading.returns, args.bootstrap, **shared)
            tables["bootstrap"] = bootstrap.weights
            findings.append(str(bootstrap))
    shown = summary.map(
        lambda value: f"{value:.9g}" if isinstance(value, float) else value
    ).to_frame("value")
    used = {
        name: value
        for name, value in (fit_batch.__kwdefaults__ or {}).items()
        if name != "progress"
    } | settings
    output = Output(
        "Batch fit",
        shown,
        findings,
        summary,
        used,
        charts_of("fit", fit),
        lambda: tables,
        lambda: {"sigma": model.sigma},
        {"assets": "How each asset came into the model. Suspect values are capped."},
    )
    emit(output, reading, args)
