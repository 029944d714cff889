"""What the phases share: the panel, the effort, and the way to run jobs."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from regauge.analysis.parallel import run_jobs
from regauge.arrays import Floats

Tables = dict[str, pd.DataFrame]


@dataclass(frozen=True, eq=False)
class Plan:
    panel: pd.DataFrame
    replicates: int
    iterations: int
    seed: int
    shrinkage: float | str
    executor: Executor | None
    progress: bool

    def sizes(self, planned: Iterable[float]) -> list[int]:
        """The planned numbers of assets, with the panel's width in place of those beyond it."""
        return sorted({int(min(size, self.panel.shape[1])) for size in planned})

    def first(self, d: int) -> Floats:
        """The rows of the first d assets."""
        return np.ascontiguousarray(self.panel.iloc[:, :d])

    def run[Key: Hashable, Value](
        self, name: str, jobs: Mapping[Key, Callable[[], Value]]
    ) -> dict[Key, Value]:
        results = run_jobs(jobs.values(), self.executor, name if self.progress else None)
        return dict(zip(jobs, results, strict=True))


def table_of[Key: Hashable](rows: Mapping[Key, Mapping[Any, object]], *names: str) -> pd.DataFrame:
    """A row for each key, whose parts are the index's levels `names`."""
    return pd.DataFrame(list(rows.values()), pd.Index(list(rows)).set_names(list(names)))
