"""How a command hands over its result: text or JSON on stdout, and files under --out."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from regauge.cli._streams import show
from regauge.errors import InputError
from regauge.notices import logger
from regauge.strict_json import json_document

if TYPE_CHECKING:
    import pandas as pd

    from regauge.io import Reading
    from regauge.report.chart import Chart
    from regauge.report.story import Section, Story

_MOST_NAMED = 30


@dataclass(frozen=True)
class Output:
    """What is only needed under --out is a function, so that it costs nothing without."""

    title: str
    story: Story
    """What the terminal and the page say."""
    findings: list[str]
    summary: Any
    settings: Mapping[str, Any]
    """These three are what --json prints."""
    records: Mapping[str, Mapping[str, Any]]
    """The lists of facts at the end of the page, by title."""
    charts: Callable[[], list[Chart]]
    tables: Callable[[], Mapping[str, pd.DataFrame]]
    """For CSV files, by name."""
    contents: Mapping[str, str] = field(default_factory=dict)
    """What the page says is in each of those."""
    details: Callable[[], list[Section]] = list
    """For the page alone."""
    notices: Sequence[str] = ()
    """What the reader left out or doubted. The terminal has had them already."""


def add_output_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="write CSV tables, PNG figures and report.html here"
    )
    parser.add_argument("--json", action="store_true", help="print the summary as JSON")


def print_json(value: Any) -> None:
    show(json_document(value))


def write_files(folder: Path, files: Mapping[str, pd.DataFrame | bytes], inputs: list[str]) -> None:
    from regauge.io import write_csv
    from regauge.online.drive import identity_of

    read = {identity_of(os.path.expanduser(source)) for source in inputs}
    for name in files:
        if identity_of(folder / name) in read:
            raise InputError(
                f"--out would overwrite the input {folder / name}. Choose another folder."
            )
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        if isinstance(content, bytes):
            (folder / name).write_bytes(content)
        else:
            write_csv(content, folder / name)
    logger.info("Wrote %s to %s.", ", ".join(files), folder)


def inputs_of(args: Namespace) -> list[str]:
    """Every file that a command reads."""
    others = (getattr(args, name, None) for name in ("truth", "positions", "trade", "state"))
    return [*args.files, *filter(None, others)]


def facts_of(reading: Reading, args: Namespace) -> dict[str, str]:
    """What a page says of its data."""
    from regauge.report.wording import span_of
    from regauge.rows import listing

    returns = reading.returns
    return {
        "source": ", ".join(Path(file).name for file in args.files),
        "rows": f"{len(returns):,}, from {span_of(returns.index)}",
        "assets": listing(returns.columns, _MOST_NAMED),
        "assumed": "; ".join(dict.fromkeys(map(str, reading.assumptions))) or "nothing",
    }


def emit_report(kind: str, story: Story, reading: Reading, args: Namespace, **parts: Any) -> None:
    """For a report on one history. `parts` are the other fields of its `Output`."""
    data, notices = facts_of(reading, args), list(reading.notices)
    for file in args.files:  # a page travels, and should not tell where its data were kept
        notices = [notice.replace(file, Path(file).name) for notice in notices]
    parts.setdefault("findings", story.findings)
    parts["records"] = {"Source": data, "Settings": parts["settings"]}
    emit(Output(f"{kind} of {data['source']}", story, notices=notices, **parts), args)


def _files_of(output: Output) -> dict[str, pd.DataFrame | bytes]:
    from regauge.report.page import Picture, page

    charts = [(chart, chart.png()) for chart in output.charts()]
    pictures = [
        Picture(chart.caption, chart.section, png, chart.png_for_phone())
        for chart, png in charts
        if chart.section is not None
    ]
    tables = output.tables()
    contents = {f"{name}.csv": text for name, text in output.contents.items() if name in tables}
    records = {"Files beside this page": contents, **output.records}
    warnings = [*output.story.warnings, *(f"{each.rstrip('.')}." for each in output.notices)]
    html = page(
        output.title, output.story._replace(warnings=warnings), pictures, output.details(), records
    )
    return {
        "report.html": html.encode(),
        **{f"{chart.name}.png": png for chart, png in charts},
        **{f"{name}.csv": table for name, table in tables.items()},
    }


def emit(output: Output, args: Namespace) -> None:
    """The files come first, so that `| head` cannot leave yesterday's in place."""
    from regauge.report.text import as_text

    if args.out is not None:
        write_files(args.out, _files_of(output), inputs_of(args))
    if args.json:
        print_json(
            {"summary": output.summary, "findings": output.findings, "settings": output.settings}
        )
    else:
        show(as_text(output.story))


def charts_of(name: str, *result: Any) -> Callable[[], list[Chart]]:
    """Put off the import of matplotlib until a figure is wanted."""
    from importlib import import_module

    return lambda: list(import_module(f"regauge.report.{name}").charts(*result))
