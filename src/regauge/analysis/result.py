"""What the results of the analyses have in common."""

import textwrap
from abc import ABC, abstractmethod
from collections.abc import Iterable
from html import escape
from importlib import import_module
from typing import Any, ClassVar

import pandas as pd

from regauge.terminal import printable, printable_lines

_LONGEST_HTML_TABLE = 60  # rows
_WIDTH = 100


def short(value: float) -> str:
    """Four digits, but three decimals for what is as large as a log density of many assets."""
    if 1e5 <= abs(value) < 1e12:  # money
        return f"{value:.0f}"
    return f"{value:.3f}" if 10 <= abs(value) < 1e5 and value % 1 else f"{value:.4g}"


def percent(level: float) -> str:
    return f"{100 * level:g}%"


def as_text(table: pd.DataFrame | pd.Series[Any]) -> str:
    """Names are spelled out before the columns are measured, so that these stay in line."""
    shown: Any = table.rename(index=_printable_label)
    if shown.ndim == 2:
        shown = shown.rename(columns=_printable_label)
    text: str = shown.to_string(float_format=short, na_rep="")
    return printable_lines(text)


def _printable_label(cell: Any) -> Any:
    return printable(cell) if isinstance(cell, str) else cell


def as_paragraphs(findings: list[str], width: int = _WIDTH) -> str:
    return "\n".join(
        textwrap.fill(
            printable(finding),
            width,
            initial_indent="- ",
            subsequent_indent="  ",
            break_on_hyphens=False,
        )
        for finding in findings
    )


def as_opening(verdict: str) -> str:
    """The paragraph before a result's table; nothing if there is no verdict."""
    return verdict and textwrap.fill(printable(verdict), _WIDTH, break_on_hyphens=False) + "\n\n"


def as_html_opening(verdict: str) -> str:
    return verdict and f'<p class="verdict">{escape(verdict)}</p>'


def as_html_table(table: pd.DataFrame) -> str:
    html = table.to_html(float_format=short, na_rep="", border=0, max_rows=_LONGEST_HTML_TABLE)
    return f'<div class="table">{html}</div>'


def as_html_list(findings: Iterable[str]) -> str:
    return "<ul>" + "".join(f"<li>{escape(finding)}</li>" for finding in findings) + "</ul>"


class Result(ABC):
    """A table, findings in plain words, and figures."""

    name: ClassVar[str]
    """The module of `regauge.report` that draws it."""
    main_chart: ClassVar[int] = 0

    @property
    @abstractmethod
    def table(self) -> pd.DataFrame:
        """The main figures, as they are printed."""

    @property
    @abstractmethod
    def findings(self) -> list[str]:
        """What the figures say."""

    def plot(self, axes: Any = None) -> Any:
        """Draw the main figure, on an array of matplotlib axes or on new ones, and return them."""
        # The one call up the layers: only `report` knows matplotlib.
        return import_module(f"regauge.report.{self.name}").charts(self)[self.main_chart].plot(axes)

    def __repr__(self) -> str:
        return f"{as_text(self.table)}\n\n{as_paragraphs(self.findings)}"

    def _repr_html_(self) -> str:
        return as_html_table(self.table) + as_html_list(self.findings)
