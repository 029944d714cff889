"""The figure of a replay."""

from functools import partial
from typing import Any

import numpy as np

from regauge.analysis.replay import Replay
from regauge.report.chart import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    SKY,
    Chart,
    finite,
    from_zero,
    legend_above,
    level,
    log_scale,
    times_of,
)


def charts(result: Replay) -> list[Chart]:
    caption = (
        "The tracked scale, tails, skew and skew direction. The model's own κ, like the batch "
        "fit's, includes noise. The estimate does not; skew shows where its interval leaves 0."
    )
    return [Chart("replay", caption, partial(_draw, result), (4, 1), (9, 8.5), share_x=True)]


def _draw(result: Replay, axes: Any) -> None:
    scale, tails, skew, direction = axes[:, 0]
    path, batch = result.scored, result.baseline.fit.model
    times, settings = times_of(path), result.tracker.settings

    with np.errstate(over="ignore", invalid="ignore"):
        drifting = finite(path["mean_y"] * np.exp(-path["gauge_drift"]))
    scale.plot(times, finite(path["mean_y"]), color=BLUE, label="tracker")
    if path["gauge_drift"].any():
        scale.plot(times, drifting, color=ORANGE, label="with the re-gauging undone")
    log_scale(scale, "y", path["mean_y"], drifting)
    scale.set(title="Scale", ylabel="E[Y]")

    tails.plot(times, finite(path["cv2"]), color=BLUE, label="tracker")
    tails.set(title="Tails", ylabel="cv² = Var(Y) / E[Y]²")
    low, high = finite(path["kappa_low"]), finite(path["kappa_high"])
    skew.plot(times, finite(path["kappa_debiased"]), color=BLUE, label="estimate")
    skew.fill_between(times, low, high, color=SKY, alpha=0.35, linewidth=0, label="95% interval")
    skew.plot(times, finite(path["kappa"]), color=ORANGE, linewidth=0.8, label="model's")
    skew.set(title="Skew", ylabel="κ")

    direction.plot(
        times, path["cosine"], color=BLUE, label=f"with {settings.cosine_lag} rows earlier"
    )
    level(direction, result.tracker.noise_cosine, "noise level", GREY, ":")
    ahead = " (looks ahead)" if result.reference == "batch" else ""
    direction.plot(
        times,
        path["cosine_reference"],
        color=ORANGE,
        label=f"with the {result.reference} one{ahead}",
    )
    direction.set(
        title="Skew direction", ylabel="cosine", xlabel="" if times.dtype.kind == "M" else "row"
    )

    if result.null is not None and result.null.bands is not None:
        bands = result.null.bands[result.path["log_density"].notna()]
        for panel, name in (skew, "kappa"), (direction, "cosine"):
            low, high = (finite(bands[name, edge]) for edge in ("low", "high"))
            panel.fill_between(
                times, low, high, color=GREY, alpha=0.25, linewidth=0, label="sign-flip 95%"
            )
    for panel, name, highest in (tails, "cv2", "cv2"), (skew, "kappa", "kappa_high"):
        level(panel, getattr(batch, name), "batch")
        if result.truth is not None:
            level(panel, result.truth[name].mean(), "truth", GREEN, "-")
        from_zero(panel, path[highest])
    # The interval is wide after a shock, and the estimate may be negative.
    top, usual = skew.get_ylim()[1], 3 * path["kappa_high"].median()
    top = min(top, usual) if usual > 0 else top
    skew.set_ylim(-0.25 * top, top)
    for panel in axes[:, 0]:
        legend_above(panel)
