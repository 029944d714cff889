"""What the results of the analyses have in common."""

import math
from abc import ABC, abstractmethod
from importlib import import_module
from typing import Any, ClassVar

import pandas as pd

_SMALLEST, _LARGEST = 1e-5, 1e12
"""Beyond these, the zeros of a number are too many to count."""


def number(value: float, digits: int = 3, sign: str = "") -> str:
    """To so many significant digits, as a person would write it.

    >>> number(-9.911e-05), number(8.1712e8), number(0.3, 2, "+"), number(2.04e-12)
    ('-0.0000991', '817,000,000', '+0.30', '2×10^-12')
    """
    if not math.isfinite(value):
        return "unknown" if math.isnan(value) else "infinite"
    if value == 0:
        return "0"
    if not _SMALLEST <= abs(value) < _LARGEST:
        lead, power = f"{value:{sign}.0e}".split("e")
        return f"{lead}×10^{int(power)}"
    places = digits - 1 - int(f"{value:.{digits - 1}e}".partition("e")[2])
    return f"{round(value, places):{sign},.{max(places, 0)}f}"


def percent(level: float) -> str:
    return f"{100 * level:g}%"


def _report(module: str) -> Any:
    """The one call up the layers: `report` has the words and the figures of every result."""
    return import_module(f"regauge.report.{module}")


class Result(ABC):
    """A table, findings in plain words, and figures."""

    name: ClassVar[str]
    """That of its modules in `regauge.report` and `regauge.report.stories`."""
    main_chart: ClassVar[int] = 0

    @property
    @abstractmethod
    def table(self) -> pd.DataFrame:
        """The main figures."""

    @property
    def findings(self) -> list[str]:
        """What the figures say."""
        return list(self._story().findings)

    def plot(self, axes: Any = None) -> Any:
        """Draw the main figure, on an array of matplotlib axes or on new ones, and return them."""
        return _report(self.name).charts(self)[self.main_chart].plot(axes)

    def _story(self) -> Any:
        return _report(f"stories.{self.name}").story(self)

    def __repr__(self) -> str:
        return str(_report("text").as_text(self._story()))

    def _repr_html_(self) -> str:
        return str(_report("page").as_html(self._story()))
