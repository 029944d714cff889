"""The figure of the morning report."""

from functools import partial
from typing import Any

import numpy as np

from regauge.analysis.prose import percent
from regauge.report.chart import BLUE, INK, PHONE_WIDTH, VERMILION, Chart
from regauge.report.stories.morning import DRIVERS, MorningText, largest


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


def charts(text: MorningText) -> list[Chart]:
    es = text.morning.first_es
    shares = largest(text.morning.contributions, es)[es]
    caption = "Each position's part of the ES. The parts add up to it, and blue ones lower it."
    size = PHONE_WIDTH, 0.5 + 0.25 * len(shares)
    draw = partial(_draw, text, shares)
    return [Chart("contributions", caption, draw, size=size, section=DRIVERS)]
