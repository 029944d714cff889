"""How a command hands over its result: text or JSON on stdout, and files under --out."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Mapping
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


@dataclass(frozen=True)
class Output:
    title: str
    table: pd.DataFrame
    """What the terminal shows, above the findings."""
    findings: list[str]
    summary: Any
    """What --json prints, beside the findings."""
    settings: Mapping[str, Any]
    charts: Callable[[], list[Chart]]
    tables: Callable[[], Mapping[str, pd.DataFrame]]
    """For the page, and as CSV."""
    series: Callable[[], Mapping[str, pd.DataFrame]] = field(default=dict)
    """As CSV only."""
    notes: Mapping[str, str] = field(default_factory=dict)
    """What the page says above a table, by the table's name."""
    verdict: str = ""
    """What the terminal and the page open with."""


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


def span_of(returns: pd.DataFrame) -> str:
    from regauge.rows import show_time

    return f"{show_time(returns.index[0])} to {show_time(returns.index[-1])}"


def facts_of(reading: Reading, args: Namespace) -> dict[str, str]:
    """What a page says of its data."""
    returns = reading.returns
    return {
        "source": ", ".join(Path(file).name for file in args.files),
        "rows": f"{len(returns):,}, from {span_of(returns)}",
        "assets": ", ".join(returns.columns),
        "assumed": "; ".join(dict.fromkeys(map(str, reading.assumptions))) or "nothing",
    }


def emit(output: Output, reading: Reading, args: Namespace) -> None:
    from regauge.analysis.result import as_opening, as_paragraphs, as_text

    if args.json:
        print_json(
            {"summary": output.summary, "findings": output.findings, "settings": output.settings}
        )
    else:
        opening = as_opening(output.verdict)
        show(f"{opening}{as_text(output.table)}\n\n{as_paragraphs(output.findings)}")
    if args.out is None:
        return
    from regauge.report.page import page

    tables, data = output.tables(), facts_of(reading, args)
    charts = [(chart, chart.png()) for chart in output.charts()]
    figures = [(chart.caption, png) for chart, png in charts]
    html = page(
        f"{output.title} of {data['source']}",
        output.findings,
        figures,
        [(name, output.notes.get(name, ""), table) for name, table in tables.items()],
        {"Settings": output.settings, "Data": data},
        output.verdict,
    )
    files: dict[str, pd.DataFrame | bytes] = {"report.html": html.encode()}
    files |= {f"{chart.name}.png": png for chart, png in charts}
    files |= {f"{name}.csv": table for name, table in {**tables, **output.series()}.items()}
    write_files(args.out, files, inputs_of(args))


def charts_of(name: str, *result: Any) -> Callable[[], list[Chart]]:
    """Put off the import of matplotlib until a figure is wanted."""
    from importlib import import_module

    return lambda: list(import_module(f"regauge.report.{name}").charts(*result))
