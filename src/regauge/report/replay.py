"""The figures of a replay."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from regauge.analysis.alarms import ALARM_LEVEL
from regauge.analysis.prose import counted, percent
from regauge.analysis.replay import Replay
from regauge.report.chart import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    SHADE,
    SKY,
    VERMILION,
    Chart,
    finite,
    from_zero,
    legend_above,
    level,
    log_scale,
    time_axis,
)
from regauge.report.stories.replay import ALARMS, SKEW, TAILS, comparable, is_blind, usual_range
from regauge.report.wording import period_of

_RAREST = 1e-6
"""The p-value at which the figure stops, since one shock would flatten all other alarms."""

type _Panel = Callable[[Replay, Axes], None]


def charts(result: Replay) -> list[Chart]:
    def chart(name: str, section: str | None, caption: str, *panels: _Panel) -> Chart:
        size = 9, 0.5 + 2.1 * len(panels)
        draw = partial(_draw, result, panels)
        return Chart(name, caption, draw, (len(panels), 1), size, True, section)

    period, blind = period_of(result.path.index), is_blind(result)
    return [
        chart("replay", None, "", _scale, _tails, _skew, _direction),
        chart(
            "tails",
            None if blind else TAILS,
            "Above the grey band, tails are heavier than is usual for this data. The dashed line "
            "is the batch fit: one model for the whole history, made with hindsight.",
            _tails,
        ),
        chart(
            "alarms",
            ALARMS,
            f"Each alarm, by how rare its {period} was. Odds longer than 1 in 500 are rough, and "
            "the scale stops at 1 in a million.",
            _alarms,
        ),
        chart(
            "skew",
            None if blind else SKEW,
            "There is skew where the whole blue band is above 0. Spikes run off the scale. The "
            "orange line is the cautious kappa that the forecast uses. Below, a direction is "
            "steady only if its blue line stays well above the dotted one.",
            *[_skew, _direction][: result.returns.shape[1]],
        ),
    ]


def _draw(result: Replay, panels: tuple[_Panel, ...], axes: Any) -> None:
    for draw, panel in zip(panels, axes[:, 0], strict=True):
        draw(result, panel)
        legend_above(panel)
    axes[-1, 0].set_xlabel("" if time_axis(result.scored).dtype.kind == "M" else "row")


def _scale(result: Replay, panel: Axes) -> None:
    path, times = result.scored, time_axis(result.scored)
    with np.errstate(over="ignore", invalid="ignore"):
        drifting = finite(path["mean_y"] * np.exp(-path["gauge_drift"]))
    panel.plot(times, finite(path["mean_y"]), color=BLUE, label="tracker")
    if path["gauge_drift"].any():
        panel.plot(times, drifting, color=ORANGE, label="with the re-gauging undone")
    log_scale(panel, "y", path["mean_y"], drifting)
    panel.set(title="Scale", ylabel="E[Y]")


def _levels(result: Replay, panel: Axes, name: str) -> None:
    level(panel, getattr(result.baseline.fit.model, name), "batch fit")
    if result.truth is not None:
        level(panel, result.truth[name].mean(), "truth", GREEN, "-")


def _null_band(result: Replay, panel: Axes, name: str) -> None:
    if result.null is not None and result.null.bands is not None:
        bands = result.null.bands[result.path["log_density"].notna()]
        low, high = (finite(bands[name, edge]) for edge in ("low", "high"))
        style: Any = {"color": GREY, "alpha": 0.25, "linewidth": 0, "label": "95% of sign flips"}
        panel.fill_between(time_axis(result.scored), low, high, **style)


def _tails(result: Replay, panel: Axes) -> None:
    cv2 = result.scored["cv2"]
    panel.plot(time_axis(result.scored), finite(cv2), color=BLUE, label="tracker")
    if np.isfinite(usual := usual_range(comparable(result)["cv2"])).all():
        panel.axhspan(*usual, color=SHADE, alpha=0.7, linewidth=0, label="usual range")
    _levels(result, panel, "cv2")
    from_zero(panel, cv2)
    panel.set(title="Tails", ylabel="cv2")


def _alarms(result: Replay, panel: Axes) -> None:
    p_values, times = result.scored["p_value"].to_numpy(), time_axis(result.scored)
    is_alarm = p_values < ALARM_LEVEL
    rarity = 1 / np.maximum(p_values[is_alarm], _RAREST)
    panel.vlines(times[is_alarm], 1 / ALARM_LEVEL, rarity, color=VERMILION, linewidth=0.8)
    panel.plot(times[is_alarm], rarity, "o", color=VERMILION, markersize=3.5, label="alarm")
    threshold = f"the {percent(ALARM_LEVEL)} threshold"
    panel.plot(times[[0, -1]], [1 / ALARM_LEVEL] * 2, "--", color=GREY, label=threshold)
    log_scale(panel, "y", rarity, [1 / ALARM_LEVEL])
    panel.set(title="Alarms", ylabel=f"one {period_of(result.path.index)} in")


def _skew(result: Replay, panel: Axes) -> None:
    path, times = result.scored, time_axis(result.scored)
    low, high = finite(path["kappa_low"]), finite(path["kappa_high"])
    panel.plot(times, finite(path["kappa_debiased"]), color=BLUE, label="net of noise")
    panel.fill_between(times, low, high, color=SKY, alpha=0.35, linewidth=0, label="95% interval")
    panel.plot(times, finite(path["kappa"]), color=ORANGE, linewidth=0.8, label="in the forecast")
    _null_band(result, panel, "kappa")
    _levels(result, panel, "kappa")
    # The interval is wide after a shock, and the estimate may be negative.
    least, most = 1.2 * np.quantile(np.nan_to_num(finite(path["kappa_debiased"])), [0.05, 0.95])
    top = max(most, 1.5 * np.quantile(np.nan_to_num(high), 0.85)) or 1.0
    panel.set(title="Skew", ylabel="kappa", ylim=(min(-0.25 * top, least), top))


def _direction(result: Replay, panel: Axes) -> None:
    path, times = result.scored, time_axis(result.scored)
    lag = counted(result.tracker.settings.cosine_lag, period_of(result.path.index))
    panel.plot(times, path["cosine"], color=BLUE, label=f"with {lag} earlier")
    level(panel, result.tracker.noise_cosine, "noise level", GREY, ":")
    other = "batch fit's" if result.reference == "batch" else f"{result.reference} one"
    panel.plot(times, path["cosine_reference"], color=ORANGE, label=f"with the {other}")
    _null_band(result, panel, "cosine")
    panel.set(title="Skew direction", ylabel="cosine")
