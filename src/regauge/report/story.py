"""What a report says. The terminal, the page and a notebook all show the same `Story`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd

from regauge.analysis.prose import number
from regauge.rows import show_time

_LONGEST_FIGURE = 20
"""A column with a longer cell holds words: it is set to the left, and may wrap."""


class Section(NamedTuple):
    title: str
    sentences: Sequence[str]
    """One paragraph."""
    table: pd.DataFrame | None = None
    points: Sequence[str] = ()
    """A list, between the paragraph and the table."""
    terms: Sequence[str] = ()
    """What a reader needs to know first. It is set apart, for those who know it to skip."""


class Story(NamedTuple):
    answer: str
    sections: Sequence[Section]
    advice: str = ""
    """What to do about the answer."""
    warnings: Sequence[str] = ()
    """What a reader of the answer alone must not miss."""

    @property
    def findings(self) -> list[str]:
        said = (text for each in self.sections for text in (*each.sentences, *each.points))
        return list(filter(None, [self.answer, self.advice, *self.warnings, *said]))


class Column(NamedTuple):
    heading: str
    cells: list[str]
    is_label: bool

    @property
    def has_words(self) -> bool:
        return self.is_label or any(len(cell) > _LONGEST_FIGURE for cell in self.cells)


def columns_of(table: pd.DataFrame) -> list[Column]:
    """As text, with the levels of the index first."""
    labels: list[Any] = [table.index.get_level_values(at) for at in range(table.index.nlevels)]
    columns: list[Any] = [*labels, *(values for _, values in table.items())]
    return [
        Column(str(each.name or ""), [_cell(x, at < len(labels)) for x in each], at < len(labels))
        for at, each in enumerate(columns)
    ]


def _cell(value: Any, is_label: bool) -> str:
    if pd.isna(value) is True:
        return ""
    if isinstance(value, int) and not isinstance(value, bool) and not is_label:
        return f"{value:,}"
    if isinstance(value, float):
        if value.is_integer() and abs(value) < 1e12:
            return f"{value:z,.0f}"
        return f"{value:,.2f}" if 10 <= abs(value) < 1e3 else number(value)
    return show_time(value)
