"""A story as one self-contained HTML page, with its figures, data and settings."""

import base64
import re
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from importlib.resources import files
from typing import Any, NamedTuple

import pandas as pd

from regauge.positions import Dated
from regauge.report.story import Column, Section, Story, columns_of
from regauge.version import __version__

_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_MOST_ROWS = 60
_PHONE_LETTERS, _PADDING, _FEWEST_WRAPPED = 47, 1.5, 12
"""On a phone, each row of a table that needs more letters across becomes a short list."""


class Picture(NamedTuple):
    caption: str
    section: str
    """The title of the section that shows it. Without one, it follows them all."""
    png: bytes
    for_phone: bytes | None
    """None if `png` is itself narrow enough."""


def _text(text: str) -> str:
    """Escaped, and with dates kept whole, which a browser would break at their hyphens."""
    return _DATE.sub(r'<span class="whole">\g<0></span>', escape(text))


def _tag(name: str, text: str, kind: str = "") -> str:
    return text and f"<{name}{kind and f' class="{kind}"'}>{_text(text)}</{name}>"


def _list(points: Sequence[str], kind: str = "points") -> str:
    items = "".join(_tag("li", point) for point in points)
    return items and f'<ul class="{kind}">{items}</ul>'


def _narrowest(column: Column) -> int:
    """In letters, when all that may wrap has."""
    pieces = " ".join(column.cells).split() if column.has_words else column.cells
    least = _FEWEST_WRAPPED if column.has_words and not column.is_label else 0
    return max([least, *map(len, [*pieces, *column.heading.split()])])


def _table(table: pd.DataFrame) -> str:
    columns = columns_of(table.head(_MOST_ROWS))
    is_wide = sum(_narrowest(each) + _PADDING for each in columns) > _PHONE_LETTERS
    heads, bodies = [], []
    for column in columns:
        tag, heading = "th" if column.is_label else "td", escape(column.heading)
        kind = ' class="words"' * column.has_words
        label = f' data-heading="{heading}"' * is_wide
        heads.append(f"<th{kind}>{heading}</th>")
        bodies.append([f"<{tag}{kind}{label}>{_text(cell)}</{tag}>" for cell in column.cells])
    rows = "".join(f"<tr>{''.join(cells)}</tr>" for cells in zip(*bodies, strict=True))
    rest = f"The first {_MOST_ROWS} of {len(table):,} lines." * (len(table) > _MOST_ROWS)
    return (
        f'<div class="table{" wide" * is_wide}"><table>{_tag("caption", rest)}'
        f"<thead><tr>{''.join(heads)}</tr></thead><tbody>{rows}</tbody></table></div>"
    )


def _source(png: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(png).decode()


def _figure(picture: Picture) -> str:
    image = f'<img alt="{escape(picture.caption)}" src="{_source(picture.png)}">'
    caption = _tag("figcaption", picture.caption)
    if picture.for_phone is None:
        return f'<figure class="narrow">{image}{caption}</figure>'
    other = f'<source media="screen and (max-width: 36rem)" srcset="{_source(picture.for_phone)}">'
    return f"<figure><picture>{other}{image}</picture>{caption}</figure>"


def _section(section: Section, pictures: Iterable[Picture] = ()) -> str:
    title, sentences, table, points, terms = section
    shown = "" if table is None else _table(table)
    shown += "".join(_figure(each) for each in pictures if each.section == title)
    said = _tag("p", " ".join(terms), "terms") + _tag("p", " ".join(sentences)) + _list(points)
    return f'<section>{_tag("h2", title)}{said}<div class="shown">{shown}</div></section>'


def as_html(story: Story, pictures: Sequence[Picture] = ()) -> str:
    advice = _tag("p", story.advice)
    titles = {section.title for section in story.sections}
    return "\n".join(
        [
            _tag("p", story.answer, "answer"),
            _list(story.warnings, "warnings"),
            advice and f'<section class="advice"><h2>What to do</h2>{advice}</section>',
            *(_section(section, pictures) for section in story.sections),
            *(_figure(each) for each in pictures if each.section not in titles),
        ]
    )


def _words(value: Any) -> str:
    if isinstance(value, Mapping) and not isinstance(value, Dated):
        return ", ".join(f"{name} ({_words(item)})" for name, item in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(_words, value))
    return "none" if value is None else f"{value:g}" if isinstance(value, float) else str(value)


def _record(title: str, facts: Mapping[str, Any]) -> str:
    items = (_tag("dt", name) + _tag("dd", _words(value) or " ") for name, value in facts.items())
    return f"<section>{_tag('h2', title)}<dl>{''.join(items)}</dl></section>"


def page(
    title: str,
    story: Story,
    pictures: Sequence[Picture],
    details: Iterable[Section],
    records: Mapping[str, Mapping[str, Any]],
) -> str:
    """`details` follow the story and its figures. `records` are lists of facts, by title."""
    style = files(__package__).joinpath("page.css").read_text("utf-8")
    parts = [
        _tag("h1", title),
        as_html(story, pictures),
        *map(_section, details),
        *(_record(name, facts) for name, facts in records.items() if facts),
        _tag("footer", f"regauge {__version__}"),
    ]
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title><style>{style}</style></head>\n<body>\n"
        + "\n".join(parts)
        + "</body></html>\n"
    )
