"""The figures of a backtest."""

from functools import partial
from typing import Any

import numpy as np

from regauge.analysis.backtest import Backtest
from regauge.report.chart import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    SKY,
    VERMILION,
    Chart,
    legend_above,
    level,
    times_of,
)

_BINS = 20


def charts(result: Backtest) -> list[Chart]:
    forecasts = (
        "Left: each tracker's log density over that of the two-speed EWMA with Student-t tails, "
        "summed; a rising line is a better forecast. Right: the p-values, which should be flat."
    )
    risk = "Each row's return against the VaR and ES that were forecast the row before."
    n = len(result.var)
    return [
        Chart("backtest", forecasts, partial(_draw_forecasts, result), (1, 2), (11, 4)),
        Chart("var", risk, partial(_draw_risk, result), (n, 1), (11, 3.4 * n), share_x=True),
    ][: 2 if n else 1]


def _draw_forecasts(result: Backtest, axes: Any) -> None:
    (lead, histogram), densities = axes[0], result.densities
    for mode, colour in ("adaptive", BLUE), ("plain", ORANGE):
        ahead = (densities[mode] - densities["ewma_t"]).cumsum()
        lead.plot(times_of(densities), ahead, color=colour, label=mode)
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
    lead.set(title="Forecasts", ylabel="log density over EWMA-t, summed (nats)")
    histogram.set(title="Calibration", xlabel="p-value", ylabel="density")
    for panel in axes[0]:
        legend_above(panel)


def _draw_risk(result: Backtest, axes: Any) -> None:
    times = times_of(result.risk)
    for panel, name in zip(axes[:, 0], result.var.index, strict=True):
        returns, var, es = (
            result.risk[f"{risk}_{name}"].to_numpy() for risk in ("return", "var", "es")
        )
        breached = returns < -var
        panel.plot(times, returns, ".", color=INK, alpha=0.3, markersize=2.5, label="return")
        panel.plot(times, -es, color=SKY, linewidth=0.8, label="ES")
        panel.plot(
            times,
            -var,
            color=BLUE,
            linewidth=0.9,
            label=f"{100 * result.settings.var_level:g}% VaR",
        )
        panel.plot(
            times[breached],
            returns[breached],
            "o",
            color=VERMILION,
            markersize=3.5,
            label=f"breach ({np.sum(breached)})",
        )
        panel.set(title=f"Portfolio {name}", ylabel="return")
        legend_above(panel)
