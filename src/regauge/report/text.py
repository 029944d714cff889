"""A story for the terminal."""

import textwrap
from collections.abc import Iterable
from itertools import zip_longest

import pandas as pd

from regauge.report.story import Story, columns_of
from regauge.terminal import printable

_WIDTH, _GAP, _NARROWEST = 100, 3, 24


def _lines(text: str, width: int, first: str = "", others: str = "") -> list[str]:
    return textwrap.wrap(
        printable(text),
        width,
        initial_indent=first,
        subsequent_indent=others,
        break_on_hyphens=False,
    )


def _paragraphs(texts: Iterable[str], first: str = "") -> list[str]:
    return [line for text in texts for line in _lines(text, _WIDTH, first, " " * len(first))]


def _table(table: pd.DataFrame, room: int) -> list[str]:
    """Columns of words are wrapped, the widest first, until the table fits. Names stay whole."""
    columns = columns_of(table)
    texts = [[printable(text) for text in (each.heading, *each.cells)] for each in columns]
    widths = [max(1, *map(len, each)) for each in texts]
    sides = ["<" if each.has_words else ">" for each in columns]
    wrapped = [at for at, each in enumerate(columns) if not each.is_label]
    for _ in range(sum(widths) + _GAP * (len(widths) - 1) - room):
        if widths[at := max(wrapped, key=widths.__getitem__)] > _NARROWEST:
            widths[at] -= 1
    rows = (map(_lines, row, widths, strict=True) for row in zip(*texts, strict=True))
    return [
        (" " * _GAP).join(map("{:{}{}}".format, line, sides, widths, strict=True)).rstrip()
        for row in rows
        for line in zip_longest(*row, fillvalue="")
    ]


def as_text(story: Story) -> str:
    blocks = [_paragraphs([story.answer]) + _paragraphs(story.warnings, "! ")]
    if story.advice:
        blocks.append(["What to do", *_paragraphs([story.advice], "  ")])
    for title, sentences, table, points, terms in story.sections:
        paragraphs = _paragraphs([" ".join(terms), " ".join(sentences)], "  ")
        blocks.append([printable(title), *paragraphs, *_paragraphs(points, "  - ")])
        if table is not None:
            blocks.append([f"    {line}" for line in _table(table, _WIDTH - 4)])
    return "\n\n".join(map("\n".join, blocks))
