"""What noise alone gives: sign-flip nulls, and a block bootstrap of the skew direction.

Flipping each demeaned row at random keeps the tails, the correlations and the clustering of
volatility, and removes the skew.
"""

from __future__ import annotations  # pd.Series[...] cannot be evaluated

import math
import warnings
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Any, Unpack

import numpy as np
import pandas as pd

from regauge.analysis.history import check_scored, history_of, options_for
from regauge.analysis.parallel import run_jobs
from regauge.analysis.significance import p_value
from regauge.analysis.skew import skew_verdict, weighted_centre
from regauge.arrays import Floats
from regauge.batch.fit import fit_batch
from regauge.batch.sample import screen
from regauge.checks import check_number
from regauge.errors import InputError, RegaugeWarning
from regauge.model.mixture import Mixture
from regauge.online.tracker import Tracker
from regauge.rows import as_table
from regauge.settings import Options, Settings

_LOOSE: dict[str, Any] = {"tol": 1e-5}  # far below the noise of a replicate
_ROWS_AN_ASSET = 10
_BAND = (0.025, 0.5, 0.975)
_OF_FIT, _OF_PATH = ("kappa_lev", "kappa"), ("kappa_lev", "kappa", "cosine")


@dataclass(frozen=True, eq=False, repr=False)
class Null:
    """Statistics beside their values on sign-flipped rows. Those of a path are its means."""

    observed: pd.Series[float]
    draws: pd.DataFrame
    """One row a replicate."""
    bands: pd.DataFrame | None = None
    """For a path, by row: each statistic's low (2.5%), median and high (97.5%) under the null."""

    @property
    def p_value(self) -> float:
        """For the hypothesis of no skew, from kappa_lev."""
        return float(self.summary["p_value"].iloc[0])

    @property
    def summary(self) -> pd.DataFrame:
        table = pd.DataFrame(
            _band(self.draws.to_numpy()).T, self.draws.columns, ["low", "median", "high"]
        )
        table.insert(0, "observed", self.observed)
        table["p_value"] = [
            p_value(self.observed[name], self.draws[name].to_numpy())
            for name in map(str, self.draws)
        ]
        return table

    def __repr__(self) -> str:
        return (
            f"{self.summary.to_string(float_format='{:.4g}'.format)}\n{skew_verdict(self.p_value)}"
        )


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap:
    """How well the rows determine the skew direction."""

    cosines: Floats
    """Each replicate's Sigma-metric cosine with the direction of the whole sample."""
    weights: pd.DataFrame
    """By asset, at unit gross: the tracking portfolio, and its low, median and high."""

    def __repr__(self) -> str:
        low, median, high = _band(self.cosines)
        return (
            f"Resampled in blocks, the skew direction has a cosine of {median:.2f} with the whole "
            f"sample's (95% between {low:.2f} and {high:.2f})."
        )


def _band(draws: Floats) -> Floats:
    # An order statistic, not a blend of two, because kappa can be infinite.
    return np.asarray(np.quantile(draws, _BAND, axis=0, method="nearest"))


def _replicate(
    job: Callable[..., Any], n: int, seed: int, executor: Executor | None, progress: bool
) -> Floats:
    check_number("n", n, 1, 10**6, whole=True)
    check_number("seed", seed, 0, math.inf, whole=True)
    jobs = (partial(job, child) for child in np.random.SeedSequence(seed).spawn(n))
    with warnings.catch_warnings(action="ignore", category=RegaugeWarning):
        return np.array(run_jobs(jobs, executor, "replicates" if progress else None))


class _Mirror:
    """Rows, and their images about the mean. Zeros stay, so closed and stale rows are still so.

    The error in the plain mean is large beside a calm row. With few rows an asset, a path's kappa
    is then too small on the images. About the weighted centre it is too large, by about as much,
    so `halfway` takes the point between.
    """

    def __init__(self, returns: pd.DataFrame, halfway: bool = False) -> None:
        self.columns, rows = returns.columns, returns.to_numpy()
        moved = np.abs(rows) > 0
        # A bad tick would move the plain mean, and so give every image a shift that the rows lack.
        learned = np.where(moved, screen(as_table(rows), Settings(price_like="keep")).rows, np.nan)
        mean = np.nansum(learned, axis=0) / np.maximum(np.isfinite(learned).sum(axis=0), 1)
        varies = np.fmax.reduce(learned) > np.fmin.reduce(learned)
        if halfway and varies.any():
            some = learned[:, varies]
            centre = weighted_centre(some[np.isfinite(some).any(axis=1)])
            mean[varies] = (mean[varies] + centre) / 2
        self._both = np.ascontiguousarray(np.vstack([rows, np.where(moved, 2 * mean - rows, rows)]))

    def flipped(self, seed: np.random.SeedSequence | None) -> Floats:
        """Each row or its image, at random; without a seed, the rows themselves."""
        n = len(self._both) // 2
        flips = 0 if seed is None else np.random.default_rng(seed).integers(2, size=n, dtype=bool)
        return self._both.take(np.arange(n) + n * flips, axis=0)


def _fit_statistics(
    mirror: _Mirror, settings: dict[str, Any], seed: np.random.SeedSequence | None
) -> list[float]:
    model = fit_batch(mirror.flipped(seed), **_LOOSE | settings).model
    return [getattr(model, name) for name in _OF_FIT]


def _path_statistics(
    mirror: _Mirror, settings: Options, seed: np.random.SeedSequence | None
) -> Floats:
    # With labels, so that notices and portfolios name the assets as they do for the real rows.
    rows = pd.DataFrame(mirror.flipped(seed), columns=mirror.columns, copy=False)
    path = Tracker(**settings).update_many(rows)
    check_scored(path)
    return np.stack([path[name].to_numpy() for name in _OF_PATH], axis=1)


def null_of_fit(
    returns: Any,
    n: int = 199,
    *,
    seed: int = 0,
    executor: Executor | None = None,
    progress: bool = False,
    **settings: Any,
) -> Null:
    """Refit n sign-flipped samples. `settings` are those of `fit_batch`.

    With under ten rows an asset the fits are shrunk by default. A plain fit's kappa is then so
    erratic that the test would have next to no power.
    """
    frame = history_of(returns).returns
    if settings.get("shrinkage") is None and len(frame) < _ROWS_AN_ASSET * frame.shape[1]:
        settings["shrinkage"] = "auto"
    job = partial(_fit_statistics, _Mirror(frame), settings)
    observed = pd.Series(job(None), _OF_FIT)
    return Null(
        observed, pd.DataFrame(_replicate(job, n, seed, executor, progress), columns=observed.index)
    )


def null_of_path(
    returns: Any,
    n: int = 199,
    *,
    seed: int = 0,
    executor: Executor | None = None,
    progress: bool = False,
    **settings: Unpack[Options],
) -> Null:
    """Replay n sign-flipped histories. `settings` are those of `Tracker`."""
    frame = history_of(returns).returns
    job = partial(_path_statistics, _Mirror(frame, halfway=True), options_for(frame, settings))
    observed = pd.DataFrame(job(None), columns=list(_OF_PATH)).mean()
    paths = _replicate(job, n, seed, executor, progress)
    means = pd.DataFrame(
        {name: pd.DataFrame(paths[:, :, i]).mean(axis=1) for i, name in enumerate(_OF_PATH)}
    )
    columns = pd.MultiIndex.from_product([_OF_PATH, ["low", "median", "high"]])
    bands = _band(paths).transpose(1, 2, 0).reshape(len(frame), -1)
    return Null(observed, means, pd.DataFrame(bands, frame.index, columns))


def _resampled_direction(
    returns: pd.DataFrame,
    whole: Mixture,
    block: int,
    settings: dict[str, Any],
    seed: np.random.SeedSequence,
) -> Floats:
    n = len(returns)
    starts = np.random.default_rng(seed).integers(n - block + 1, size=math.ceil(n / block))
    rows = (starts[:, None] + np.arange(block)).ravel()[:n]
    direction = fit_batch(
        returns.iloc[rows].reset_index(drop=True), **_LOOSE | settings
    ).model.direction
    return np.asarray(direction.reindex(whole.direction.index, fill_value=0.0))


def bootstrap_direction(
    returns: Any,
    n: int = 199,
    *,
    block: int = 21,
    seed: int = 0,
    executor: Executor | None = None,
    progress: bool = False,
    **settings: Any,
) -> Bootstrap:
    """Refit n moving-block resamples. `settings` are those of `fit_batch`."""
    frame = history_of(returns).returns
    check_number("block", block, 1, len(frame) // 2, whole=True)
    whole = fit_batch(frame, **settings).model
    if not whole.arrays.gamma.any():
        raise InputError(
            "The fit has no skew, as when every asset has coarse ticks, so there is no direction "
            "to resample. Use returns over longer periods, which have fewer zeros."
        )
    job = partial(_resampled_direction, frame, whole, block, settings)
    directions = np.vstack([whole.direction, _replicate(job, n, seed, executor, progress)])
    risks = directions @ whole.arrays.sigma
    lengths = np.sqrt((risks * directions).sum(axis=1))
    lengths[lengths == 0] = np.inf  # a resample may have no skew, and then a cosine of 0
    gross = np.abs(directions).sum(axis=1, keepdims=True)
    weights = directions / np.where(gross > 0, gross, 1)
    table = np.vstack([weights[0], _band(weights[1:])]).T
    return Bootstrap(
        (risks[1:] @ directions[0]) / (lengths[1:] * lengths[0]),
        pd.DataFrame(table, whole.direction.index, ["weight", "low", "median", "high"]),
    )
