"""Fit the whole history by batch EM."""

from argparse import ArgumentParser, Namespace

from regauge.cli._input import add_input_arguments, read_input
from regauge.cli._output import add_output_arguments, charts_of, emit_report
from regauge.cli._settings import FORECASTING, add_settings, settings_of
from regauge.cli._sweeps import add_sweep_arguments, executor_of

_CONTENTS = {
    "summary": "The law of the scale Y, the log-likelihood, and how EM ended.",
    "parameters": "Each asset's location mu, skew gamma and mean, and the skew's portfolio.",
    "sigma": "The matrix Sigma.",
    "assets": "How each asset came into the model.",
    "sign_flip_null": "The fit's kappa, beside those of the sign-flipped refits.",
    "bootstrap": "The weights of the skew's portfolio, with 95% intervals.",
}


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
    from regauge.analysis.skew import flip_test
    from regauge.batch.fit import fit_batch
    from regauge.report.stories.fit import FitText
    from regauge.return_types import MADE_FROM

    reading = read_input(args)
    settings = settings_of(args, reading.kind) | {"max_iter": args.max_iter}
    fit = fit_batch(reading.returns, progress=True, **settings)
    model, skew = fit.model, flip_test(fit.rows, args.seed)
    summary = pd.Series(fit.summary.to_dict() | {"skew_p_value": skew.p_value}, dtype=object)
    null = bootstrap = None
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
        "sigma": model.sigma,
    }
    with executor_of(args) as executor:
        shared = {"seed": args.seed, "executor": executor, "progress": True, **settings}
        if args.nulls:
            null = null_of_fit(reading.returns, args.nulls, **shared)
            tables["sign_flip_null"] = null.summary
        if args.bootstrap:
            bootstrap = bootstrap_direction(reading.returns, args.bootstrap, **shared)
            tables["bootstrap"] = bootstrap.weights
    used = {
        name: value
        for name, value in (fit_batch.__kwdefaults__ or {}).items()
        if name != "progress"
    } | settings
    return_type = MADE_FROM.get(reading.kind, "simple")
    text = FitText(fit, reading.returns, return_type, skew, null, bootstrap)
    emit_report(
        "Batch fit",
        text.story,
        reading,
        args,
        summary=summary,
        settings=used,
        charts=charts_of("fit", text),
        tables=lambda: tables,
        contents=_CONTENTS,
    )
