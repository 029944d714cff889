"""The tracker as a skfolio covariance estimator and as a skfolio prior."""

import math
from numbers import Real
from typing import Any, ClassVar, Self, cast

import numpy as np
import pandas as pd

from regauge.arrays import Floats
from regauge.checks import check_number
from regauge.errors import InputError
from regauge.forecast.law import Forecast
from regauge.frames import as_pandas
from regauge.history_checks import as_history
from regauge.integrations._scenarios import finite_moments, scenarios
from regauge.model.labelled import as_index
from regauge.model.mixture import Mixture
from regauge.online.tracker import Tracker
from regauge.rows import Labels, Table, aligned, listing
from regauge.settings import Options

try:
    from skfolio.moments import BaseCovariance
    from skfolio.prior import BasePrior, ReturnDistribution
    from sklearn.base import BaseEstimator
    from sklearn.utils.validation import validate_data
except ModuleNotFoundError as error:
    error.add_note("This module needs an extra. In a clone, run: pip install '.[skfolio]'")
    raise

__all__ = ["MixtureCovariance", "MixturePrior"]

_NAMED_SETTINGS = ("half_life", "family", "adaptive", "warmup", "shrinkage")


class _Estimator(BaseEstimator):  # type: ignore[misc]
    """Feeds a tracker, and turns its model into fitted attributes after each call."""

    # scikit-learn's way for a subclass to ask for metadata, so that users need no set_fit_request.
    __metadata_request__fit: ClassVar = {"active_mask": True}
    __metadata_request__partial_fit: ClassVar = {"active_mask": True}

    tracker_: Tracker
    _chosen_: list[Any]
    settings: Options | None

    def fit(self, X: Any, y: Any = None, *, active_mask: Any = None) -> Self:
        """Forget all, then learn the rows, which must be enough to end the warm-up."""
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        self.partial_fit(X, active_mask=active_mask)
        if not self.tracker_.is_warm:
            raise InputError(
                f"The warm-up is not over after {self.tracker_.n_rows} usable row(s), so there is "
                "no model. Give more rows, or set a shorter warmup."
            )
        return self

    def partial_fit(self, X: Any, y: Any = None, *, active_mask: Any = None) -> Self:
        """Learn more rows. Where `active_mask` is False, an asset is not in the universe."""
        X = as_pandas(X)
        table, first = as_history(X), not hasattr(self, "tracker_")
        active = _checked_mask(as_pandas(active_mask), table)
        tracker, chosen = self._new_tracker() if first else self.tracker_, self._chosen()
        if not first and chosen != self._chosen_:
            raise InputError(
                "The settings have changed since the first rows. Call fit to start anew with them."
            )
        columns = tracker.engine.labels or table.labels or tuple(range(active.shape[1]))
        _check_columns(table, columns)
        tracker.update_many(
            pd.DataFrame(np.where(active, table.values, np.nan), table.times, as_index(columns))
        )
        if first:
            validate_data(self, X if table.labels else table.values, skip_check_array=True)
            self.tracker_, self._chosen_ = tracker, chosen
        self._set_fitted(_InColumns(tracker, columns, active[-1]))
        return self

    def _chosen(self) -> list[Any]:
        """The named settings, to notice a change. Any but a word or a number counts as None."""
        values = (getattr(self, name) for name in _NAMED_SETTINGS)
        return [each if isinstance(each, str | Real) else None for each in values]

    def _new_tracker(self) -> Tracker:
        named = {name: getattr(self, name) for name in _NAMED_SETTINGS}
        others = {} if self.settings is None else self.settings
        if not isinstance(others, dict):
            raise InputError(f"settings={others!r} cannot be used. Give a dict of them by name.")
        if twice := named.keys() & others.keys():
            raise InputError(f"Give {listing(sorted(twice))} as a keyword, not in settings.")
        return Tracker(**cast(Options, named | others))

    def _set_fitted(self, forecast: _InColumns) -> None:
        """Set the attributes that skfolio reads from this kind of estimator."""
        raise NotImplementedError

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _checked_mask(mask: Any, table: Table) -> Any:
    if not len(table.values):
        raise InputError("X has no rows. Give at least one.")
    if isinstance(mask, pd.DataFrame) and table.labels is not None:
        if set(mask.columns) != set(table.labels):
            raise InputError(f"active_mask must have the columns of X: {listing(table.labels)}.")
        mask = mask[list(table.labels)]
    active = np.ones(table.values.shape, bool) if mask is None else np.asarray(mask, bool)
    if active.shape != table.values.shape:
        raise InputError(
            f"active_mask has shape {active.shape}, but X has {table.values.shape}. Give one True "
            "or False for each cell."
        )
    return active


def _check_columns(table: Table, columns: Labels) -> None:
    """skfolio reads every result by position, so the columns cannot change as a tracker's can."""
    if table.values.shape[1] != len(columns) or table.labels not in (None, columns):
        given = listing(table.labels or range(table.values.shape[1]))
        raise InputError(
            f"X has the columns {given}, but earlier rows had {listing(columns)}. Keep them the "
            "same and in order, with NaN where an asset has no return, or start anew with fit."
        )


class _InColumns:
    """A tracker's forecast in the columns of X. NaN tells skfolio that an asset cannot be held."""

    def __init__(self, tracker: Tracker, columns: Labels, active: Any) -> None:
        self._law: Forecast | Mixture | None = None
        if tracker.is_warm:
            # An ordinary row's: a book is held for longer than a gap in the last row matters.
            is_adaptive = tracker.settings.adaptive
            self._law = tracker.engine.forecast(math.nan) if is_adaptive else tracker.model
        self._assets = tuple(tracker.assets) if tracker.is_warm else ()
        self._columns, self._active = columns, active

    def _in_columns(self, values: Floats) -> Floats:
        """Rows over the model's assets, as rows over all the columns."""
        wide = aligned(Table(values, self._assets, None), self._columns, len(self._columns))
        return np.where(self._active, wide, np.nan)

    def moments(self) -> tuple[Floats, Floats]:
        mean, cov = finite_moments(self._law) if self._law else (np.empty(0), np.empty((0, 0)))
        return self._in_columns(mean[None])[0], self._in_columns(self._in_columns(cov).T)

    def scenarios(self, n: int, seed: int | None) -> Floats:
        rows = scenarios(self._law, n, seed) if self._law else np.empty((n, 0))
        return self._in_columns(rows)


class MixtureCovariance(_Estimator, BaseCovariance):  # type: ignore[misc]
    """The covariance of the next row, from the tracker's forecast.

    The keywords are settings of `Tracker`; `settings` is a dict of any others. Fitting sets
    `covariance_`, `location_` and `tracker_`. Assets outside the model, and all in the warm-up,
    are NaN.

    >>> rows = np.random.default_rng(0).standard_t(5, (500, 2)) / 100
    >>> MixtureCovariance(half_life=63).fit(rows[:400]).partial_fit(rows[400:]).covariance_.shape
    (2, 2)
    """

    def __init__(
        self,
        half_life: float | str = "auto",
        *,
        family: str = "auto",
        adaptive: bool = True,
        warmup: int | str = "auto",
        shrinkage: float | str = "auto",
        settings: Options | None = None,
    ) -> None:
        # The model's covariance is positive definite, so a search for the nearest would be idle.
        super().__init__(assume_centered=False, nearest=False)
        self.half_life, self.family, self.adaptive = half_life, family, adaptive
        self.warmup, self.shrinkage, self.settings = warmup, shrinkage, settings

    def _set_fitted(self, forecast: _InColumns) -> None:
        self.location_, self.covariance_ = forecast.moments()


class MixturePrior(_Estimator, BasePrior):  # type: ignore[misc]
    """The law of the next row: its mean, its covariance, and scenarios for CVaR and its kin.

    A fixed `random_state` reuses the same random numbers at each refit, so that their noise adds
    little turnover; None draws anew. The rest is as in `MixtureCovariance`. Fitting sets
    `return_distribution_` and `tracker_`.

    >>> rows = np.random.default_rng(0).standard_t(5, (500, 2)) / 100
    >>> MixturePrior(n_scenarios=1000).fit(rows).return_distribution_.returns.shape
    (1000, 2)
    """

    def __init__(
        self,
        half_life: float | str = "auto",
        *,
        n_scenarios: int = 5000,
        random_state: int | None = 0,
        family: str = "auto",
        adaptive: bool = True,
        warmup: int | str = "auto",
        shrinkage: float | str = "auto",
        settings: Options | None = None,
    ) -> None:
        self.n_scenarios, self.random_state = n_scenarios, random_state
        self.half_life, self.family, self.adaptive = half_life, family, adaptive
        self.warmup, self.shrinkage, self.settings = warmup, shrinkage, settings

    def _new_tracker(self) -> Tracker:
        check_number("n_scenarios", self.n_scenarios, 2, 10**6, whole=True)
        if self.random_state is not None:
            check_number("random_state", self.random_state, 0, math.inf, whole=True)
        return super()._new_tracker()

    def _set_fitted(self, forecast: _InColumns) -> None:
        rows = forecast.scenarios(self.n_scenarios, self.random_state)
        self.return_distribution_ = ReturnDistribution(*forecast.moments(), returns=rows)
