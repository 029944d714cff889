"""The figures of a backtest. Those of VaR are at its first level."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from regauge.analysis.backtest import Backtest
from regauge.analysis.breach_tests import BASEL_ROWS, rate_interval, zone_starts
from regauge.analysis.prose import percent
from regauge.analysis.validation import Validation
from regauge.report.chart import (
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    PURPLE,
    VERMILION,
    Chart,
    legend_above,
    level,
    time_axis,
)

_BINS, _FEWEST_ROWS = 20, 10
_WIDTH = 7
"""In inches. A wider figure cannot be read on a phone."""


def charts(result: Backtest) -> list[Chart]:
    first = result.settings.var_levels[0]
    shown = [
        each
        for each in result.validations.values()
        if each.level == first and len(each.record) >= _FEWEST_ROWS
    ]

    def chart(
        name: str, title: str, draw: Callable[[Validation, Axes], None], caption: str
    ) -> Chart:
        def draw_all(axes: Any) -> None:
            for each, panel in zip(shown, axes[:, 0], strict=True):
                draw(each, panel)
                panel.set_title(f"{title}: portfolio {each.portfolio}", pad=18)
                legend_above(panel)

        return Chart(name, caption, draw_all, (len(shown), 1), (_WIDTH, 2.6 * len(shown)))

    rates = (
        f"The share of rows on which the {percent(first)} VaR was breached, by {{}}, with its 95% "
        "interval. An interval that misses the dashed line is unlikely to be chance; that of "
        "a few rows runs off the scale."
    )
    risks = [
        chart(
            "var",
            "VaR and ES",
            _draw_risk,
            "Each row's return against the VaR and ES that were forecast the row before.",
        ),
        chart(
            "traffic_light",
            "Basel's zones",
            _draw_zones,
            f"The breaches of the last {BASEL_ROWS} rows, in Basel's green, yellow and red zones, "
            "beside those of filtered historical simulation (FHS).",
        ),
        chart("by_year", "By year", _draw_years, rates.format("year")),
    ]
    if any(each.kinds for each in shown):
        risks.append(chart("by_kind", "By kind of day", _draw_kinds, rates.format("kind of day")))
    forecasts = Chart(
        "backtest",
        "First, each tracker's log density over that of the two-speed EWMA with Student-t tails, "
        "summed; a rising line is a better forecast. Second, the p-values: they should be flat.",
        partial(_draw_forecasts, result),
        (1, 2),
        (_WIDTH, 3),
    )
    return [*risks, forecasts] if shown else [forecasts]


def _draw_forecasts(result: Backtest, axes: Any) -> None:
    (lead, histogram), densities = axes[0], result.densities
    for mode, colour in ("adaptive", BLUE), ("plain", ORANGE):
        ahead = (densities[mode] - densities["ewma_t"]).cumsum()
        lead.plot(time_axis(densities), ahead, color=colour, label=mode)
        histogram.hist(
            result.p_values[mode],
            bins=_BINS,
            range=(0, 1),
            density=True,
            histtype="step",
            color=colour,
            linewidth=1.3,
            label=mode,
        )
    level(lead, 0, "EWMA-t", GREY)
    level(histogram, 1, "uniform", GREY)
    lead.set(ylabel="summed lead over EWMA-t (nats)")
    histogram.set(xlabel="p-value", ylabel="density")
    for panel, title in (lead, "Forecasts"), (histogram, "Calibration"):
        panel.set_title(title, pad=18)
        legend_above(panel)


def _times(each: Validation) -> Any:
    return time_axis(pd.DataFrame(index=each.times))


def _draw_risk(each: Validation, panel: Axes) -> None:
    times, record, breached = _times(each), each.record, each.record.breached
    panel.plot(times, record.returns, ".", color=INK, alpha=0.3, markersize=2, label="return")
    panel.plot(times, -record.es, color=PURPLE, linewidth=0.7, label="ES")
    panel.plot(times, -record.var, color=BLUE, linewidth=0.7, label=f"{percent(each.level)} VaR")
    panel.plot(
        times[breached],
        record.returns[breached],
        "o",
        color=VERMILION,
        markersize=3,
        label=f"breach ({breached.sum()})",
    )
    panel.set(ylabel="return or profit")


def _draw_zones(each: Validation, panel: Axes) -> None:
    lines = (each.fhs, "FHS", "#AAAAAA", 2.4), (each.record, "regauge", BLUE, 1.1)
    for record, label, colour, width in lines:
        counts = pd.Series(record.breached).rolling(BASEL_ROWS, min_periods=1).sum()
        counts = counts.mask(np.isnan(record.var))
        panel.step(_times(each), counts, where="post", color=colour, linewidth=width, label=label)
    yellow, red = zone_starts(min(len(each.record), BASEL_ROWS), each.level)
    top = max(panel.get_ylim()[1], 1.2 * red)
    edges = -0.5, yellow - 0.5, red - 0.5, top
    for at, colour in enumerate((GREEN, "#F0E442", VERMILION)):
        panel.axhspan(edges[at], edges[at + 1], color=colour, alpha=0.16, linewidth=0)
    panel.set(ylabel=f"breaches in {BASEL_ROWS} rows", ylim=(edges[0], top))
    panel.yaxis.set_major_locator(MaxNLocator(6, integer=True))
    panel.grid(False)


def _draw_rates(each: Validation, parts: Mapping[Any, Mapping[str, Any]], panel: Axes) -> None:
    rates = np.array([part["rate"] for part in parts.values()])
    ends = np.reshape([rate_interval(p["breaches"], p["rows"]) for p in parts.values()], (-1, 2))
    theirs = [part["fhs_rate"] for part in parts.values()]
    panel.errorbar(
        list(parts), rates, np.abs(ends.T - rates), fmt="o", color=BLUE, ms=4, label="regauge"
    )
    panel.plot(list(parts), theirs, "x", color=ORANGE, zorder=3, label="FHS")
    level(panel, each.level, percent(each.level), GREY)
    # The interval of a few rows reaches so far that it would flatten all the others.
    top = min(panel.get_ylim()[1], 1.1 * np.nanmax([6 * each.level, *rates, *theirs]))
    panel.set(ylabel="rows breached", ylim=(-0.04 * top, top))
    panel.yaxis.set_major_formatter(PercentFormatter(1))


def _draw_years(each: Validation, panel: Axes) -> None:
    _draw_rates(each, each.by_year, panel)
    panel.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    panel.ticklabel_format(axis="x", useOffset=False)
    first, last = min(each.by_year), max(each.by_year)
    margin = 0.5 if each.is_dated else BASEL_ROWS / 2
    panel.set(xlim=(first - margin, last + margin), xlabel="" if each.is_dated else "from row")


def _draw_kinds(each: Validation, panel: Axes) -> None:
    parts = {f"{kind}\n{part['rows']:,} rows": part for kind, part in each.by_kind.items()}
    _draw_rates(each, parts, panel)
    panel.set(xlim=(-0.5, max(len(parts), 1) - 0.5), xticks=range(len(parts)))
