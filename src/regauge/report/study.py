"""The figures of the gauge study. Each name has the letter of its phase."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from regauge.gauge_study import Study
from regauge.gauge_study.audit import gaps
from regauge.gauge_study.families import FEW_ASSETS
from regauge.gauge_study.hypotheses import CLOSE, rows_of
from regauge.report import compare
from regauge.report.chart import (
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    PURPLE,
    SHADE,
    SKY,
    VERMILION,
    Chart,
    finite,
    level,
    log_scale,
)
from regauge.report.stories.study import BATCH, ONLINE, REPORTING, WIDTH

_FAMILIES = {
    "nig": ("NIG", BLUE, "o"),
    "gh": ("GH", GREEN, "s"),
    "ninvg": ("NInvG", PURPLE, "D"),
    "vg": ("VG", VERMILION, "^"),
    "vg_density": ("VG, density clamp", ORANGE, "v"),
}
# The gauges' paths should coincide, so each line is thinner than the one beneath it.
_GAUGES = {
    "none": (SKY, 4.0),
    "a_eq_b": (GREEN, 2.4),
    "mean_y_one": (BLUE, 1.4),
    "det_sigma_one": (VERMILION, 0.9),
}
_ROUNDING = 1e-16


def charts(result: Study) -> list[Chart]:
    widest = result.trajectories.index.get_level_values("d").max()
    trajectories = [
        Chart(
            f"a_equivariance_d{d}",
            f"Textbook EM in each gauge, on {d} simulated assets. The lines coincide if the gauge "
            "does not matter. kappa_lev is kappa over cv2. The gap from none is relative, with the "
            "floors (solid) and without (dotted).",
            partial(_equivariance, paths),
            (4, 4),
            (10, 7.5),
            share_x=True,
            section=BATCH if d == widest else None,
        )
        for d, paths in rows_of(result.trajectories, data=["nig"]).groupby(level="d")
    ]
    pair = partial(Chart, shape=(1, 2), size=(10, 4))
    return [
        pair(
            "c_dimensions",
            "The cv2 of the first d assets together, against that of each alone. A blue line "
            "below the grey band means that the assets share only part of their tails.",
            partial(_dimensions, result),
            section=WIDTH,
        ),
        pair(
            "c_drift",
            "First, the E[Y] that det_sigma_one shows, over that of single assets: 1 is no drift "
            "(G2). Second, VG's cv2 under each clamp (G5).",
            partial(_drift, result),
            section=WIDTH,
        ),
        pair(
            "b_families",
            "How far each family's parameters are from NIG's, in each gauge. A missing "
            "mark is a gauge that does not exist, or a fit that did not converge.",
            partial(_families, result),
            section=REPORTING,
        ),
        *trajectories,
        *(
            replace(chart, name="e_policies", section=ONLINE)
            for chart in compare.charts(result.comparison)
        ),
    ]


def _by_size(axes: Axes, sizes: Any, title: str, label: str) -> None:
    axes.set(xscale="log", xlabel="assets, d", ylabel=label, title=title)
    axes.set_xlim(min(sizes) / 1.25, max(sizes) * 1.25)
    # The panel's width may be too close to a planned size for both to have a label.
    ticks = [d for d in sizes if d == max(sizes) or 1.4 * d < max(sizes)]
    axes.set_xticks(ticks, [str(d) for d in ticks])
    axes.xaxis.set_minor_locator(NullLocator())


def _line(
    axes: Axes, values: pd.Series[float], label: str, colour: str, marker: str, **style: Any
) -> None:
    values = values.dropna()
    axes.plot(values.index, finite(values), label=label, color=colour, marker=marker, ms=4, **style)


def _dimensions(result: Study, axes: Any) -> None:
    (left, right), tables = axes[0], result.tables
    simulated, cv2 = tables["c_simulated"], tables["c_cv2"]
    for panel, data in (left, "simulated"), (right, "panel"):
        single: Any = tables["c_single_assets"].loc[data]
        panel.axhspan(
            single["q25"], single["q75"], color=SHADE, lw=0, label="single assets, middle half"
        )
        level(panel, single["median"], "single assets, median", GREY, "-")
    left.errorbar(
        simulated.index,
        simulated["mean"],
        2 * simulated["error"],
        color=BLUE,
        marker="o",
        ms=4,
        capsize=2,
        label="joint fit, mean ± 2 standard errors",
    )
    level(left, simulated["truth"].iloc[0], "truth")
    _line(right, cv2["nig"], "joint fit", BLUE, "o")
    _line(right, cv2["equal_weight"], "equal-weight portfolio, fitted alone", GREEN, "s")
    _by_size(left, simulated.index, "Simulated: one Y for all assets", "cv2")
    _by_size(right, cv2.index, "The panel", "cv2")
    top = 1.3 * max(panel.get_ylim()[1] for panel in axes[0])
    for panel in axes[0]:
        panel.set_ylim(0, top)
        panel.legend(loc="upper left")


def _drift(result: Study, axes: Any) -> None:
    (left, right), drift, cv2 = axes[0], result.tables["c_determinant"], result.tables["c_cv2"]
    _line(left, drift["drift"], "measured", BLUE, "o")
    _line(left, drift["predicted"], "if all correlations were equal", INK, "", ls="--")
    level(left, 1, "any gauge on Y", GREY, ":")
    _by_size(left, drift.index, "Drift of det_sigma_one", "E[Y], relative to single assets")
    left.set_ylim(0, 1.08)
    cv2 = cv2[cv2.index <= result.tables["c_simulated"].index.max()]
    for name in "nig", "vg", "vg_density":
        _line(right, cv2[name], *_FAMILIES[name])
    _line(right, cv2["vg_ceiling"], "2/(d + 0.2)", INK, "", ls="--", zorder=1)
    _by_size(right, cv2.index, "VG's clamp", "cv2")
    log_scale(right, "y", cv2[["nig", "vg", "vg_ceiling"]])
    for panel in axes[0]:
        panel.legend(loc="lower left")


def _families(result: Study, axes: Any) -> None:
    sizes = result.tables["b_gamma"].index.get_level_values("d")
    d = sizes[sizes <= FEW_ASSETS].max()
    for panel, (name, symbol) in zip(
        axes[0], {"gamma": "Gamma", "sigma": "Sigma"}.items(), strict=True
    ):
        table = rows_of(result.tables[f"b_{name}"], d=[d]).droplevel("d")
        table = table.where(table > 1e-9)  # a gauge on Sigma fixes one asset's Sigma outright
        places = np.arange(table.shape[1])
        for i, (family, row) in enumerate(table.iterrows()):
            label, colour, marker = _FAMILIES[str(family)]
            panel.plot(row, places + 0.14 * (i - 1.5), marker, color=colour, ms=5, label=label)
        panel.axvline(CLOSE, color=INK, ls="--", lw=0.9, label=f"{CLOSE:.0%}")
        log_scale(panel, "x", table, [CLOSE])
        panel.set_yticks(places, list(table.columns))
        panel.set(title=f"{symbol}, at d = {d}", xlabel="relative distance from NIG's")
        panel.margins(x=0.06)
        panel.set_ylim(len(places) - 0.5, -0.5)
    _legend(axes[0, 0])


def _equivariance(paths: pd.DataFrame, axes: Any) -> None:
    families = paths.groupby(level="family", sort=False)
    for column, (family, runs) in zip(axes.T, families, strict=True):
        for gauge, (colour, width) in _GAUGES.items():
            path = rows_of(runs, gauge=[gauge], floors=["all"])
            if path.empty:
                continue
            steps = path.index.get_level_values("iteration")
            for panel, name in zip(column, path, strict=False):
                panel.plot(steps, finite(path[name]), color=colour, lw=width, label=gauge)
                panel.ticklabel_format(axis="y", useOffset=False)
            for floors, style in (("all", "-"), ("off", ":")) if gauge != "none" else ():
                apart = gaps(*(rows_of(runs, gauge=[g], floors=[floors]) for g in (gauge, "none")))
                column[3].plot(steps, finite(np.maximum(apart, _ROUNDING)), style, color=colour)
        if np.isinf(runs["cv2"].iloc[-1]):
            column[1].text(
                0.95, 0.9, "cv2 ends infinite", transform=column[1].transAxes, ha="right"
            )
        for panel in column:
            panel.set_xlim(0, runs.index.get_level_values("iteration").max())
            panel.locator_params("x", integer=True, nbins=5)
        column[0].set_title(_FAMILIES[str(family)][0])
        log_scale(column[3], "y", [_ROUNDING, 1])
        column[3].set(ylim=(_ROUNDING, 1), xlabel="iteration")
    labels = "kappa_lev", "cv2", "mean log-likelihood", "gap from none"
    for panel, label in zip(axes[:, 0], labels, strict=True):
        panel.set_ylabel(label)
    _legend(axes[0, 0])


def _legend(axes: Any) -> None:
    handles = axes.get_legend_handles_labels()[0]
    axes.figure.legend(handles=handles, loc="outside upper center", ncols=len(handles))
