"""A figure that can be drawn on the user's axes or rendered to a PNG, and the style of all."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from regauge.errors import InputError

# Okabe and Ito's colours, which stay apart in print and for colour-blind readers.
BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY = COLOURS = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#E69F00",
    "#CC79A7",
    "#56B4E9",
)
INK, GREY, SHADE = "#222222", "#777777", "#D9D9D9"

_STYLE: Any = {
    "axes.grid": True,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.axisbelow": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.xmargin": 0.01,
    "date.converter": "concise",
    "font.size": 9,
    "grid.color": "#EBEBEB",
    "legend.fontsize": 8.5,
    "legend.frameon": False,
    "lines.linewidth": 1.1,
    "text.parse_math": False,  # an asset named $A$ is text
}


@dataclass(frozen=True)
class Chart:
    name: str
    caption: str
    draw: Callable[[Any], None]
    """Takes a 2-D array of axes."""
    shape: tuple[int, int] = (1, 1)
    size: tuple[float, float] = (8, 4)
    share_x: bool = False

    def _on(self, figure: Figure) -> Any:
        axes = figure.subplots(*self.shape, sharex=self.share_x, squeeze=False)
        self.draw(axes)
        return axes

    def plot(self, axes: Any = None) -> Any:
        """Draw on `axes`, or on a new pyplot figure. Return the axes."""
        with mpl.rc_context(_STYLE):
            if axes is None:
                import matplotlib.pyplot as plt

                return self._on(plt.figure(figsize=self.size, layout="constrained")).squeeze()[()]
            if np.size(axes) != np.prod(self.shape):
                raise InputError(
                    f"This figure needs {self.shape[0]} by {self.shape[1]} axes, not "
                    f"{np.size(axes)}. Make them with plt.subplots{self.shape}."
                )
            self.draw(np.reshape(axes, self.shape))
            return axes

    def png(self) -> bytes:
        with mpl.rc_context(_STYLE):
            figure, buffer = Figure(self.size, dpi=150, layout="constrained"), io.BytesIO()
            self._on(figure)
            figure.savefig(
                buffer, format="png", metadata={"Software": None}, pil_kwargs={"compress_level": 3}
            )
            return buffer.getvalue()


def times_of(path: pd.DataFrame) -> Any:
    """What to put on the x axis: dates, numbers, or else positions."""
    index = path.index
    if isinstance(index, pd.PeriodIndex):
        return index.to_timestamp().to_numpy()
    if isinstance(index, pd.DatetimeIndex):
        return index.tz_localize(None).to_numpy()
    return index.to_numpy() if index.dtype.kind in "iuf" else np.arange(len(index))


def finite(values: Any) -> Any:
    """With NaN, a break in the line, for what cannot be drawn."""
    array = np.asarray(values, float)
    return np.where(np.abs(array) < 1e250, array, np.nan)


def legend_above(axes: Axes) -> None:
    """In one row at the right of the title, where it hides no data."""
    handles, labels = axes.get_legend_handles_labels()
    axes.legend(
        handles,
        labels,
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=max(len(labels), 1),
        borderaxespad=0.1,
        borderpad=0.2,
        columnspacing=1.2,
        handlelength=1.6,
    )


def log_scale(axes: Axes, which: str, *series: Any) -> None:
    """Make axis "x" or "y" logarithmic, in plain numbers, if there is anything to put on it."""
    values = np.concatenate([finite(each).ravel() for each in series])
    if (values := values[values > 0]).size:
        axis, spread = getattr(axes, f"{which}axis"), values.max() / values.min()
        axes.set(**{f"{which}scale": "log"})
        if spread < 4:
            axes.set(**{f"{which}lim": (values.min() / 1.5, values.max() * 1.5)})
        if spread < 100:
            axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter(FuncFormatter(_plain_number))
        axis.set_minor_formatter(NullFormatter())


def _plain_number(value: float, _: object) -> str:
    return (
        f"{value:,.6g}"
        if 1e-4 <= value < 1e5
        else f"{value:.0e}".replace("+0", "").replace("+", "")
    )


def from_zero(axes: Axes, values: Any) -> None:
    """A linear scale that a few spikes do not flatten, and a word on what cannot be shown."""
    drawn = finite(values)
    if (
        np.isfinite(drawn).any()
        and (top := min(np.nanmax(drawn), 3 * np.nanquantile(drawn, 0.9))) > 0
    ):
        heights = (np.asarray(line.get_ydata()) for line in axes.lines)
        levels = [ends.max() for ends in heights if ends.size == 2]
        axes.set_ylim(0, 1.08 * max([top, *(level for level in levels if level < 5 * top)]))
    if (share := np.isinf(np.asarray(values, float)).mean()) > 0:
        axes.text(
            0.01,
            0.96,
            f"infinite on {share:.1%} of rows",
            transform=axes.transAxes,
            va="top",
            color=GREY,
        )


def level(axes: Axes, value: float, label: str, colour: str = INK, style: str = "--") -> None:
    if np.isfinite(value):
        axes.axhline(value, color=colour, linestyle=style, linewidth=0.9, label=label)
