"""A figure that can be drawn on the user's axes or rendered to a PNG, and the style of all."""

import io
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from regauge.analysis.prose import number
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

PHONE_WIDTH, _PHONE_LETTERS, _PHONE_DATES = 4.2, 56, 7
"""In inches, at which a phone shows 9-point text as 11 pixels; and what fits in a line."""
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_TIGHT: Any = {"borderaxespad": 0.1, "borderpad": 0.2, "columnspacing": 1.2, "handlelength": 1.6}
_NOTE: Any = {"color": GREY, "zorder": 9, "bbox": {"color": "white", "alpha": 0.8, "pad": 1}}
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
    section: str | None = ""
    """The title of the section that shows it on a page; None if it is only written to a file."""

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
            figure = Figure(self.size, dpi=150, layout="constrained")
            self._on(figure)
            return _rendered(figure)

    def png_for_phone(self) -> bytes | None:
        """With the panels in one narrow column. None if the figure is no wider anyway."""
        if self.size[0] <= PHONE_WIDTH:
            return None
        rows, columns = self.shape
        with mpl.rc_context(_STYLE):
            size = PHONE_WIDTH, 0.5 + rows * columns * min(self.size[1] / rows, 2.8)
            figure = Figure(size, dpi=180, layout="constrained")
            axes = figure.subplots(rows * columns, squeeze=False).reshape(columns, rows).T
            self.draw(axes)
            for row in axes:
                for panel in row:
                    _narrow(panel, panel.get_ylabel() or row[0].get_ylabel())
            if figure.legends:
                legend: Any = figure.legends.pop()
                labels = [text.get_text() for text in legend.get_texts()]
                figure.legend(legend.legend_handles, labels, loc="outside upper center", ncols=2)
            return _rendered(figure)


def _rendered(figure: Figure) -> bytes:
    options: Any = {"metadata": {"Software": None}, "pil_kwargs": {"compress_level": 3}}
    figure.savefig(buffer := io.BytesIO(), format="png", **options)
    return buffer.getvalue()


def _narrow(panel: Axes, label: str) -> None:
    """Fewer dates, and the legend in lines of its own under the title."""
    panel.set_ylabel(label)
    if isinstance(dates := panel.xaxis.get_major_locator(), AutoDateLocator):
        dates.minticks = 2
        dates.maxticks = dict.fromkeys(dates.maxticks, _PHONE_DATES)
    if panel.get_legend() and (labels := panel.get_legend_handles_labels()[1]):
        across = max(_PHONE_LETTERS // (max(map(len, labels)) + 6), 1)
        panel.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=across, **_TIGHT)
        panel.set_title(panel.get_title("left"), pad=7 + 13 * math.ceil(len(labels) / across))


def time_axis(path: pd.DataFrame) -> Any:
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
    across = max(len(axes.get_legend_handles_labels()[1]), 1)
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=across, **_TIGHT)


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
    if 1e-4 <= value < 1e7:
        return f"{value:,.7g}"
    lead, power = f"{value:.0e}".split("e")
    return f"{lead}×10".removeprefix("1×") + str(int(power)).translate(_RAISED)


def from_zero(axes: Axes, values: Any) -> None:
    """A linear scale that a few spikes do not flatten, and a word on what cannot be shown."""
    drawn, notes = finite(values), []
    if (
        np.isfinite(drawn).any()
        and (top := min(peak := np.nanmax(drawn), 3 * np.nanquantile(drawn, 0.9))) > 0
    ):
        heights = (np.asarray(line.get_ydata()) for line in axes.lines)
        levels = [ends.max() for ends in heights if ends.size == 2]
        axes.set_ylim(0, 1.08 * max([top, *(level for level in levels if level < 5 * top)]))
        if peak > axes.get_ylim()[1]:
            notes.append(f"peaks off the scale, at {number(peak, 2)}")
    if (share := np.isinf(np.asarray(values, float)).mean()) > 0:
        notes.append(f"infinite on {share:.1%} of rows")
    if notes:
        axes.text(0.01, 0.96, "; ".join(notes), transform=axes.transAxes, va="top", **_NOTE)


def level(axes: Axes, value: float, label: str, colour: str = INK, style: str = "--") -> None:
    if np.isfinite(value):
        axes.axhline(value, color=colour, linestyle=style, linewidth=0.9, zorder=6, label=label)
