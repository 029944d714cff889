"""The full-sample batch fit that a path is held against. All of it looks ahead."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from regauge._kernels.tuning import RETIRE_ABSENT
from regauge.analysis.simulate import DIRECTION
from regauge.arrays import Floats
from regauge.batch.fit import Fit, fit_batch
from regauge.errors import RegaugeWarning
from regauge.rows import aligned, as_row, show_time
from regauge.settings import Settings

_SHARED = "alpha_min", "closed_rows", "stale_runs", "bad_ticks", "price_like"


@dataclass(frozen=True, eq=False)
class Baseline:
    fit: Fit
    returns: pd.DataFrame
    """The rows and assets that were fitted."""

    @property
    def shrunk(self) -> bool:
        return self.fit.shrunk

    def notes(self, history: pd.DataFrame) -> list[str]:
        """How it falls short of a plain fit of the whole history, in words."""
        notes, (n, d) = [], self.returns.shape
        if d < history.shape[1] or n < history.notna().any(axis=1).sum():
            notes.append(
                f"The batch fit covers only the {d} asset(s) that trade throughout from "
                f"{show_time(self.returns.index[0])} on."
            )
        if self.shrunk:
            notes.append("The rows do not determine a plain batch fit, so it is shrunk.")
        if self.fit.reason != "converged":
            notes.append(f"Batch fit: {self.fit.message}")
        return notes


def _fullest_window(returns: pd.DataFrame) -> pd.DataFrame:
    """The largest block of assets that are all listed from its first row to its last.

    To a batch fit, the years before a listing would be missing cells, and mostly guesswork.
    """
    quoted = returns.notna().to_numpy()
    if quoted.all():
        return returns
    returns, quoted = returns.dropna(how="all"), quoted[quoted.any(axis=1)]
    first, live = quoted.argmax(axis=0), quoted[-RETIRE_ABSENT:].any(axis=0)
    starts = np.sort(first[live])
    start = starts[np.argmax((len(quoted) - starts) * np.arange(1, len(starts) + 1))]
    kept = (
        live
        & (first <= start)
        & (2 * quoted[start:].sum(axis=0) >= quoted[start:, live].sum(axis=0).max())
    )
    return returns.iloc[start:, np.flatnonzero(kept)] if kept.any() else returns


def fit_baseline(returns: pd.DataFrame, settings: Settings, progress: bool = False) -> Baseline:
    """The maximum likelihood fit, or a shrunk one where the rows cannot determine that."""
    window = _fullest_window(returns)
    with warnings.catch_warnings(action="ignore", category=RegaugeWarning):  # it keeps its reason
        fit = fit_batch(
            window,
            settings.family,
            shrinkage=None if len(window) > 2 * window.shape[1] else "auto",
            tol=1e-5,
            max_iter=200,
            progress=progress,
            **{name: getattr(settings, name) for name in _SHARED},
        )
    return Baseline(fit, window[list(fit.model.labels or ())])


def cosine_reference(
    directions: pd.DataFrame, baseline: Baseline, truth: pd.DataFrame | None, reference: Any = None
) -> Floats:
    """Each row's Sigma-metric cosine with the reference, the true or else the batch direction.

    It is the correlation of the two tracking portfolios, under the batch Sigma, on its assets.
    """
    model = baseline.fit.model
    assets = list(model.labels or ())
    if reference is not None:
        whole = aligned(as_row(reference), tuple(directions.columns), directions.shape[1])
        target = np.nan_to_num(pd.DataFrame(whole, columns=directions.columns)[assets].to_numpy())
    elif truth is not None:
        target = truth[[f"{DIRECTION}{name}" for name in assets]].to_numpy()
    else:
        target = model.direction.to_numpy()[None, :]
    own, sigma = directions[assets].to_numpy(), model.arrays.sigma
    own_risk, target_risk = own @ sigma, target @ sigma
    product = (own_risk * target).sum(axis=1)
    lengths = np.sqrt((own_risk * own).sum(axis=1) * (target_risk * target).sum(axis=1))
    return np.asarray(np.divide(product, lengths, out=np.full(len(own), np.nan), where=lengths > 0))
