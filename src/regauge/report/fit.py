"""The figure of a batch fit."""

from functools import partial
from typing import Any

import numpy as np

from regauge.arrays import Floats
from regauge.batch.fit import Fit
from regauge.model.mixture import Mixture
from regauge.report.chart import BLUE, GREY, INK, SHADE, Chart, legend_above, log_scale

_DRAWS = 20_000


def charts(fit: Fit) -> list[Chart]:
    caption = (
        "The fit against the rows. Left: the equally weighted portfolio, whose tails a joint fit "
        "of many assets tends to understate. Right: how far the rows lie from the centre."
    )
    return [Chart("fit", caption, partial(_draw, fit.model, fit.rows), (1, 2), (10, 4))]


def _sizes(model: Mixture, rows: Floats) -> Floats:
    sizes: Floats = model.posterior_means(rows)["y"].to_numpy(float) / model.mixing.median
    return np.sort(sizes)


def _draw(model: Mixture, rows: Floats, axes: Any) -> None:
    density, sizes = axes[0]
    returns = np.nanmean(rows, axis=1)
    counts, edges, _ = density.hist(returns, 80, density=True, color=SHADE, label="rows")
    grid, portfolio = (
        np.linspace(edges[0], edges[-1], 400),
        model.project(np.full(model.d, 1 / model.d)),
    )
    density.plot(grid, portfolio.pdf(grid), color=BLUE, label=model.family)
    normal = np.exp(-0.5 * ((grid - returns.mean()) / returns.std()) ** 2) / (
        returns.std() * np.sqrt(2 * np.pi)
    )
    density.plot(grid, normal, color=GREY, linestyle=":", label="Gaussian")
    log_scale(density, "y", counts)
    density.set(
        title="Equal weights",
        xlabel="return",
        ylabel="density",
        ylim=(counts[counts > 0].min() / 3, counts.max() * 2),
    )

    seen = _sizes(model, rows)
    drawn = _sizes(model, np.asarray(model.rvs(min(_DRAWS, 10 * len(seen)), 0)))
    for values, colour, label in (seen, INK, "rows"), (drawn, BLUE, model.family):
        sizes.plot(values, 1 - np.arange(len(values)) / len(values), color=colour, label=label)
    log_scale(sizes, "y", [1 / len(seen), 1])
    log_scale(sizes, "x", seen, drawn)
    sizes.set(
        title="Size of a row",
        xlabel="E[Y | x] / median of Y",
        ylabel="share of rows above",
        ylim=(0.5 / len(seen), 1.5),
    )
    for panel in axes[0]:
        legend_above(panel)
