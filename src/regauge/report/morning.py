"""The page of the morning report, and its figure."""

from collections.abc import Mapping
from functools import partial
from html import escape
from typing import Any

import numpy as np

from regauge.analysis.result import as_html_list, as_html_opening, as_html_table, percent
from regauge.report.chart import BLUE, INK, VERMILION, Chart
from regauge.report.morning_sections import DRIVERS, MorningText, largest
from regauge.report.page import as_figure, as_records, document


def _draw(text: MorningText, shares: Any, axes: Any) -> None:
    panel, places = axes[0, 0], np.arange(len(shares))
    bars = panel.barh(places, shares, 0.7, color=np.where(shares > 0, VERMILION, BLUE))
    panel.bar_label(bars, [text.parts(share) for share in shares], padding=3)
    panel.axvline(0, color=INK, linewidth=0.8)
    low, high = min(shares.min(), 0), max(shares.max(), 0)
    room = 0.28 * ((high - low) or 1)
    panel.set(xticks=[], xlim=(low - room * (low < 0), high + room), ylim=(len(shares) - 0.4, -0.6))
    panel.set_yticks(places, shares.index)
    panel.tick_params(length=0)
    panel.grid(False)
    panel.spines[:].set_visible(False)
    panel.set_title(f"Parts of the {percent(text.morning.risk.levels[0])} ES")


def files(text: MorningText, records: Mapping[str, Mapping[str, Any]]) -> dict[str, bytes]:
    es = text.morning.first_es
    shares = largest(text.morning.contributions, es)[es]
    caption = "Each position's part of the ES. The parts add up to it, and blue ones lower it."
    size = 4.2, 0.5 + 0.25 * len(shares)  # narrow, so that a phone can show it
    png = Chart("contributions", caption, partial(_draw, text, shares), size=size).png()
    parts = [as_html_opening(text.answer)]
    if text.warnings:
        parts.append(f'<section class="warnings">{as_html_list(text.warnings)}</section>')
    for title, sentences, table in text.sections:
        shown = "" if table is None else as_html_table(table)
        shown += as_figure(caption, png) if title == DRIVERS else ""
        parts.append(
            f'<section class="part"><h2>{title}</h2><p>{escape(" ".join(sentences))}</p>'
            f"<div>{shown}</div></section>"
        )
    html = document(text.title, [*parts, as_records(records)])
    return {"report.html": html.encode(), "contributions.png": png}
