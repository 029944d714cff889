"""The figure of a batch fit."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.ticker import PercentFormatter

from regauge.arrays import Floats
from regauge.model.mixture import Mixture
from regauge.report.chart import BLUE, GREY, INK, SHADE, Chart, legend_above, log_scale
from regauge.report.stories.fit import LOSSES, FitText

_DRAWS = 20_000


def charts(text: FitText) -> list[Chart]:
    caption = (
        "First, the returns of equal weights: where the bars rise above a line, that law makes "
        "such returns too rare. Second, the size of the moves of all assets together: a black "
        "line to the right of the blue one means heavier tails than the fit's."
    )
    return [Chart("fit", caption, partial(_draw, text), (1, 2), (10, 4), section=LOSSES)]


def _sizes(model: Mixture, rows: Floats) -> Floats:
    sizes: Floats = model.posterior_means(rows)["y"].to_numpy(float) / model.mixing.median
    return np.sort(sizes)


def _draw(text: FitText, axes: Any) -> None:
    (density, sizes), model, rows = axes[0], text.fit.model, text.fit.rows
    returns = text.equal_weights
    counts, edges, _ = density.hist(returns, 80, density=True, color=SHADE, label="history")
    grid = np.linspace(edges[0], edges[-1], 400)
    density.plot(grid, text.equal_weights_law.pdf(grid), color=BLUE, label="this fit")
    normal = np.exp(-0.5 * ((grid - returns.mean()) / returns.std()) ** 2) / (
        returns.std() * np.sqrt(2 * np.pi)
    )
    density.plot(grid, normal, color=GREY, linestyle=":", label="normal law")
    log_scale(density, "y", counts)
    density.set(
        title="Equal weights",
        xlabel="return",
        ylabel="density",
        ylim=(counts[counts > 0].min() / 3, counts.max() * 2),
    )
    density.locator_params("x", nbins=6)
    if text.moves.to_percent:
        density.xaxis.set_major_formatter(PercentFormatter(100 / text.moves.to_percent))

    seen = _sizes(model, rows)
    drawn = _sizes(model, np.asarray(model.rvs(min(_DRAWS, 10 * len(seen)), 0)))
    for values, colour, label in (seen, INK, "history"), (drawn, BLUE, "this fit"):
        sizes.plot(values, 1 - np.arange(len(values)) / len(values), color=colour, label=label)
    log_scale(sizes, "y", [1 / len(seen), 1])
    log_scale(sizes, "x", seen, drawn)
    sizes.set(
        title="All assets together",
        xlabel=f"a {text.period}'s variance over the typical one",
        ylabel=f"share of {text.period}s above",
        ylim=(0.5 / len(seen), 1.5),
    )
    for panel in axes[0]:
        legend_above(panel)
