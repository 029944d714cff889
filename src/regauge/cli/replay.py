"""Replay a history through the tracker, beside the batch baseline."""

from argparse import ArgumentParser, Namespace
from contextlib import ExitStack, closing

from regauge.cli._input import add_input_arguments, read_input
from regauge.cli._output import add_output_arguments, charts_of, emit_report
from regauge.cli._positions import add_positions_arguments, settings_with_book
from regauge.cli._settings import add_settings
from regauge.cli._sweeps import add_sweep_arguments, executor_of
from regauge.cli._truth import add_truth_argument, read_truth
from regauge.notices import logger

_CONTENTS = {
    "path": "Every estimate on every row.",
    "alarms": "Every alarm, with the asset that moved most.",
    "summary": "Each estimate's mean and last value, beside the batch fit's.",
    "sign_flip_null": "The path's means, beside those of the sign-flipped replays.",
    "assets": "Each asset's span, gaps, stale quotes and wild values.",
}


def configure(parser: ArgumentParser) -> None:
    add_settings(parser, "By default: eta_consistent, automatic shrinkage, and bad ticks guarded.")
    add_positions_arguments(parser)
    add_input_arguments(parser)
    add_output_arguments(parser)
    parser.add_argument(
        "--nulls", type=int, default=0, metavar="N", help="add bands from N sign-flipped replays"
    )
    parser.add_argument("--seed", type=int, default=0, help="for the sign flips")
    parser.add_argument(
        "--save-state", metavar="FILE", help="save a state for `regauge monitor` to go on from"
    )
    add_truth_argument(parser)
    add_sweep_arguments(parser)


def run(args: Namespace) -> None:
    from regauge.analysis.replay import replay
    from regauge.report.stories.replay import story

    reading = read_input(args)
    with executor_of(args) as executor, ExitStack() as stack:
        if args.save_state is not None:
            from regauge.io.options import options_among
            from regauge.monitor.from_history import state_after
            from regauge.monitor.persistence.state_file import StateFile

            state_file = stack.enter_context(closing(StateFile(args.save_state)))
        result = replay(
            reading.returns,
            truth=read_truth(args),
            nulls=args.nulls,
            seed=args.seed,
            executor=executor,
            progress=True,
            **settings_with_book(args, reading),
        )
        if args.save_state is not None:
            options = options_among(vars(args))
            state_file.start_over(state_after(reading, options, result.tracker.settings))
            logger.info("Saved the state to %s.", args.save_state)
    null = {} if result.null is None else {"sign_flip_null": result.null.summary}
    emit_report(
        "Replay",
        story(result),
        reading,
        args,
        summary=result.summary,
        settings=vars(result.tracker.settings) | {"half_life": result.tracker.half_life},
        charts=charts_of("replay", result),
        tables=lambda: {
            "summary": result.table,
            **null,
            "assets": result.assets,
            "alarms": result.alarms,
            "path": result.path,
        },
        contents=_CONTENTS,
    )
