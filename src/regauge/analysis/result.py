"""What the results of the analyses have in common."""

from abc import ABC, abstractmethod
from importlib import import_module
from typing import Any, ClassVar

import pandas as pd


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
