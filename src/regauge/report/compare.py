"""The figures of a comparison: one column a half-life, one figure a gauge and family."""

import itertools
from collections.abc import Hashable
from functools import partial
from typing import Any

import pandas as pd

from regauge.analysis.compare import Comparison
from regauge.report.chart import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    SHADE,
    SKY,
    VERMILION,
    Chart,
    finite,
    from_zero,
    level,
    log_scale,
    time_axis,
)
from regauge.report.stories.compare import POLICIES, describe

# none and eta_consistent coincide in all but E[Y], so none is a wide band beneath a thin line.
_LINES: dict[Hashable, dict[str, Any]] = {
    "none": {"color": SKY, "linewidth": 2.6, "alpha": 0.6, "zorder": 2},
    "naive": {"color": VERMILION, "linewidth": 0.9, "zorder": 3},
    "eta_consistent": {"color": BLUE, "linewidth": 0.9, "zorder": 4},
}
_CAPTION = (
    "The policies side by side. The policy none is the wide pale line, which eta_consistent "
    "hides wherever the two agree. A kappa within the grey area is noise. The cosine is the "
    "likeness of the skew's direction to its earlier self; 1 is the same. A falling score is a "
    "worse forecast."
)


def charts(result: Comparison) -> list[Chart]:
    groups: dict[tuple[Hashable, ...], dict[Hashable, dict[Hashable, pd.DataFrame]]] = {}
    for (half_life, policy, *rest), path in result.paths.items():
        groups.setdefault(tuple(rest), {}).setdefault(half_life, {})[policy] = path[
            path["log_density"].notna()
        ]
    return [
        Chart(
            "_".join(["compare", *("".join(filter(str.isidentifier, str(part))) for part in rest)]),
            _CAPTION,
            partial(_draw, result, rest, columns),
            (4, len(columns)),
            (min(5 + 2.5 * len(columns), 13), 8.5),
            share_x=True,
            section=POLICIES,
        )
        for rest, columns in groups.items()
    ]


def _draw(
    result: Comparison,
    rest: tuple[Hashable, ...],
    columns: dict[Hashable, dict[Hashable, pd.DataFrame]],
    axes: Any,
) -> None:
    family = rest[-1] if len(result.baselines) > 1 else next(iter(result.baselines))
    for (scale, skew, direction, forecast), (half_life, paths) in zip(
        axes.T, columns.items(), strict=True
    ):
        (first_policy, first), spare = (
            next(iter(paths.items())),
            itertools.cycle([GREEN, PURPLE, ORANGE]),
        )
        key, times = (half_life, first_policy, *rest), time_axis(first)
        for policy, path in paths.items():
            line = _LINES.get(policy) or {"color": next(spare), "linewidth": 0.9, "zorder": 5}
            lead = (path["log_density"] - first["log_density"]).cumsum()
            for panel, values in (
                (scale, path["mean_y"]),
                (skew, path["kappa"]),
                (direction, path["cosine"]),
                (forecast, lead),
            ):
                panel.plot(
                    times, finite(values), label=str(policy) if panel is scale else None, **line
                )
        skew.fill_between(
            times, finite(first["kappa_floor"]), color=SHADE, linewidth=0, label="noise in kappa"
        )
        level(skew, result.baselines[str(family)].fit.model.kappa, "one fit of all rows")
        if result.truth is not None:
            level(skew, result.truth["kappa"].mean(), "true kappa", GREEN, "-")
        level(
            direction,
            result.summary["cosine_noise"].to_dict()[key],
            "cosine of noise",
            GREY,
            ":",
        )
        log_scale(scale, "y", *(path["mean_y"] for path in paths.values()))
        from_zero(skew, pd.concat([path["kappa"] for path in paths.values()]))
        scale.set_title(describe(result.summary, key).capitalize())
    labels = (
        "mean scale, E[Y]",
        "kappa",
        f"cosine, lag {result.settings['cosine_lag']}",
        f"score against {first_policy},\nsummed (nats)",
    )
    for panel, label in zip(axes[:, 0], labels, strict=True):
        panel.set_ylabel(label)
    handles = [handle for panel in axes[:, 0] for handle in panel.get_legend_handles_labels()[0]]
    axes[0, 0].figure.legend(
        handles=handles, loc="outside upper center", ncols=min(len(handles), 4 * axes.shape[1])
    )
