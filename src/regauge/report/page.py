"""One self-contained HTML page: findings first, then figures, tables, settings and data."""

import base64
from collections.abc import Iterable, Mapping
from html import escape
from importlib.resources import files
from typing import Any

import pandas as pd

from regauge.analysis.result import as_html_list, as_html_opening, as_html_table
from regauge.positions import Dated
from regauge.version import __version__


def _title(name: str) -> str:
    """From a table's file name, in which a first word of one letter is a phase of the study."""
    first, *rest = name.split("_")
    lead = f"Phase {first.upper()}:" if len(first) == 1 else first.capitalize()
    return " ".join(["VaR" if first == "var" else lead, *rest])


def _words(value: Any) -> str:
    if isinstance(value, Mapping) and not isinstance(value, Dated):
        return ", ".join(f"{name} ({_words(item)})" for name, item in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(_words, value))
    return "none" if value is None else str(value)


def _facts(facts: Mapping[str, Any]) -> str:
    items = (
        f"<dt>{escape(name)}</dt><dd>{escape(_words(value))}</dd>" for name, value in facts.items()
    )
    return f"<dl>{''.join(items)}</dl>"


def page(
    title: str,
    findings: Iterable[str],
    figures: Iterable[tuple[str, bytes]],
    tables: Iterable[tuple[str, str, pd.DataFrame]],
    records: Mapping[str, Mapping[str, Any]],
    verdict: str = "",
) -> str:
    """`figures` are captions with PNGs, `tables` have a name and a note, `records` a title."""
    parts = [
        as_html_opening(verdict),
        f'<section class="findings"><h2>Findings</h2>{as_html_list(findings)}</section>',
        *(as_figure(caption, png) for caption, png in figures),
    ]
    for name, note, table in tables:
        heading = f"<h2>{escape(_title(name))}</h2>"
        parts.append(heading + (f"<p>{escape(note)}</p>" if note else "") + as_html_table(table))
    return document(title, [*parts, as_records(records)])


def as_figure(caption: str, png: bytes) -> str:
    source = "data:image/png;base64," + base64.b64encode(png).decode()
    return (
        f'<figure><img alt="{escape(caption)}" src="{source}">'
        f"<figcaption>{escape(caption)}</figcaption></figure>"
    )


def as_records(records: Mapping[str, Mapping[str, Any]]) -> str:
    return "\n".join(f"<h2>{escape(name)}</h2>{_facts(facts)}" for name, facts in records.items())


def document(title: str, parts: Iterable[str]) -> str:
    """A whole page around `parts`, which are HTML."""
    style = files(__package__).joinpath("page.css").read_text("utf-8")
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title><style>{style}</style></head>\n<body>\n"
        + "\n".join([f"<h1>{escape(title)}</h1>", *parts])
        + f"\n<footer>regauge {__version__}</footer></body></html>\n"
    )
