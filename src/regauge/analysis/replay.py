"""A history through the tracker, beside the batch baseline."""

from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Unpack

import numpy as np
import pandas as pd

from regauge.analysis.alarms import alarms_of
from regauge.analysis.assets import describe_assets
from regauge.analysis.baseline import Baseline, cosine_reference, fit_baseline
from regauge.analysis.history import check_scored, history_of, options_for
from regauge.analysis.nulls import Null, null_of_path
from regauge.analysis.result import Result
from regauge.analysis.skew import SkewTest, flip_test
from regauge.online.tracker import Tracker
from regauge.settings import Options
from regauge.words import STATUSES

_SHOWN = [
    "log_density",
    "mean_y",
    "cv2",
    "kappa_lev",
    "kappa",
    "kappa_floor",
    "kappa_debiased",
    "kappa_se",
    "kappa_low",
    "kappa_high",
    "cosine",
    "cosine_reference",
    "turnover",
]


@dataclass(frozen=True, eq=False, repr=False)
class Replay(Result):
    """The result of `replay`."""

    name = "replay"

    returns: pd.DataFrame
    path: pd.DataFrame
    """One Step a row, and `cosine_reference`, the only column that looks ahead."""
    marks: pd.DataFrame
    tracker: Tracker
    """As the last row left it, ready for the next."""
    baseline: Baseline
    reference: str
    """What `cosine_reference` is measured against: batch, true or given."""
    truth: pd.DataFrame | None
    null: Null | None

    @cached_property
    def scored(self) -> pd.DataFrame:
        """The rows of the path that have a score."""
        return self.path[self.path["log_density"].notna()]

    @cached_property
    def skew(self) -> SkewTest:
        """Whether the baseline's skew is more than noise."""
        return flip_test(self.baseline.fit.rows)

    @property
    def assets(self) -> pd.DataFrame:
        """Each asset's span, gaps, stale runs and suspect ticks."""
        return describe_assets(self.returns, self.marks)

    @property
    def alarms(self) -> pd.DataFrame:
        """Each row with a p-value below 1%: its rank among them, and the largest moves in it."""
        return alarms_of(self.returns, self.path)

    @property
    def table(self) -> pd.DataFrame:
        fit, scored = self.baseline.fit, self.scored[_SHOWN]
        batch = fit.summary.reindex(["mean_y", "cv2", "kappa_lev", "kappa"]).astype(float)
        with np.errstate(invalid="ignore"):  # a debiased kappa may be both inf and -inf
            table = pd.DataFrame({"mean": scored.mean(), "last": scored.iloc[-1]})
        table["batch"] = batch
        if self.truth is not None:
            table["truth"] = self.truth.loc[
                self.scored.index, self.truth.columns.intersection(_SHOWN)
            ].mean()
            table.at["kappa_debiased", "truth"] = float(table["truth"]["kappa"])
        return table

    @property
    def summary(self) -> pd.Series[Any]:
        """The table in one column, with the rows by status and the test of skew."""
        table, counts = self.table, self.path["status"].value_counts()
        numbers = {
            f"{name}_{column}": table.at[name, column] for name in table.index for column in table
        }
        return pd.Series(
            {
                "rows": len(self.path),
                "assets": len(self.tracker.assets),
                "half_life": self.tracker.half_life,
            }
            | {name: value for name, value in numbers.items() if pd.notna(value)}
            | {"cosine_noise": self.tracker.noise_cosine, "skew_p_value": self.skew.p_value}
            | {f"rows_{status}": int(counts[status]) for status in STATUSES},
            dtype=object,
        )


def replay(
    returns: Any,
    *,
    truth: pd.DataFrame | None = None,
    reference: Any = None,
    nulls: int = 0,
    seed: int = 0,
    executor: Executor | None = None,
    progress: bool = False,
    **settings: Unpack[Options],
) -> Replay:
    """Run a `Tracker` with these settings over a history, or over a `Stream` with its truth.

    `reference` is a direction Sigma^-1 gamma for `cosine_reference`, in place of the batch one.
    `nulls` sign-flipped replays add bands to the figure, and a p-value.

    >>> from regauge import simulate
    >>> result = replay(simulate(3000, 5), half_life=500)
    >>> bool(result.path.cosine_reference.iloc[-1] > 0.9), result.skew.p_value
    (True, 0.001)
    """
    history = history_of(returns, truth)
    settings = options_for(history.returns, settings)
    tracker = Tracker(**settings)
    path, marks, directions = tracker.trace(history.returns, progress=progress)
    check_scored(path)
    baseline = fit_baseline(history.returns, tracker.settings, progress)
    path["cosine_reference"] = cosine_reference(directions, baseline, history.truth, reference)
    null = None
    if nulls:
        null = null_of_path(
            history.returns, nulls, seed=seed, executor=executor, progress=progress, **settings
        )
    against = "given" if reference is not None else "batch" if history.truth is None else "true"
    return Replay(history.returns, path, marks, tracker, baseline, against, history.truth, null)
