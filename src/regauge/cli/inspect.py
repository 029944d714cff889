"""Show how a data file is understood, or what a state file holds."""

from argparse import ArgumentParser, Namespace

from regauge.cli._input import add_input_arguments, read_input
from regauge.cli._output import print_json
from regauge.cli._streams import show


def configure(parser: ArgumentParser) -> None:
    add_input_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print it as JSON")


def run(args: Namespace) -> None:
    from regauge.online.archive import is_state

    if len(args.files) == 1 and is_state(args.files[0]):
        _show_state(args)
    else:
        _show_data(args)


def _show_state(args: Namespace) -> None:
    from regauge.monitor.persistence.summary import describe, in_words

    facts = describe(args.files[0])
    if args.json:
        print_json(facts)
    else:
        show(in_words(facts))


def _show_data(args: Namespace) -> None:
    from regauge.analysis.assets import survey
    from regauge.report.stories.data import inspection
    from regauge.report.text import as_text

    reading = read_input(args)
    returns = reading.returns
    assets, findings = survey(returns)
    if args.json:
        assumed = [vars(assumption) for assumption in reading.assumptions]
        facts = {"kind": reading.kind, "rows": len(returns), "assumptions": assumed}
        print_json(facts | {"notices": reading.notices, "findings": findings, "assets": assets})
        return
    several = len(args.files) > 1
    guesses = [f"{each.source}: {each}" if several else str(each) for each in reading.assumptions]
    show(as_text(inspection(returns, guesses, [*reading.notices, *findings], assets)))
