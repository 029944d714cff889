"""The law of the returns to come."""

from __future__ import annotations  # pd.Series[...] cannot be evaluated

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from regauge._kernels.native.threads import one_blas_thread
from regauge.adapter.next_row import FrozenRow
from regauge.arrays import Floats, Integers
from regauge.checks import check_number
from regauge.errors import InputError, enough_memory
from regauge.forecast.paths import Paths, totals
from regauge.frames import by_asset
from regauge.model.labelled import as_index, labelled, rows_to_score, scores_by_time
from regauge.model.mixing import Seed, generator
from regauge.rows import Labels, aligned, as_row, listing

_NEAR_EXACT = 0.01  # a relation's variance, as between two assets with a correlation of 0.99
_LARGEST_BELIEVED = 3.5  # its size, in standard deviations; of a larger one, ever less counts
_PART_OF_IT = 0.5  # an asset's correlation with it, beyond any sampling noise


class Forecast:
    """The law of the next row, or of the sum of the next `horizon` rows. Immutable.

    `Tracker.forecast` makes it. Labels that went in come out again.
    """

    labels: Labels | None
    _row: FrozenRow

    def __init__(self, row: FrozenRow, labels: Labels | None) -> None:
        self.__dict__.update(_row=row, labels=labels)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"A Forecast is immutable, so {name} cannot be set.")

    def __repr__(self) -> str:
        names = "" if self.labels is None else f" ({listing(self.labels, 4)})"
        return f"<Forecast: {self.d} asset(s){names}, {self.horizon} row(s) ahead>"

    @property
    def d(self) -> int:
        """The number of assets."""
        return self._row.d

    @property
    def horizon(self) -> int:
        """The number of rows whose returns are summed."""
        return self._row.horizon

    @cached_property
    def _mean(self) -> Floats:
        row = self._row
        return self.horizon * row.mean + math.exp(row.levels[0] / 2) * (row.root @ row.shift)

    @cached_property
    def _cov(self) -> Floats:
        row, sums = self._row, totals(self._row)
        v, (values, chances) = row.market, row.market_clock
        mean_u = row.market_clock.mean
        # Cov(s), and what the market's clock and level add to it along v.
        own = row.common_clock.mean * row.freedom / (row.freedom - 2)
        stretch = sums.cross * (chances @ np.sqrt(values)) - sums.common
        along = (sums.market * mean_u - sums.common - 2 * stretch) * (own @ v**2)
        along += sums.market * row.skew**2 * (chances @ (values - mean_u) ** 2)
        with one_blas_thread(), enough_memory(self.d):
            market, spread = row.root @ v, row.root * np.sqrt(sums.common * own)
            cross = np.outer(market, stretch * (row.root @ (own * v)) + along / 2 * market)
            return np.asarray(spread @ spread.T + (cross + cross.T))

    def mean(self) -> Any:
        return labelled(self._mean.copy(), self.labels)

    def cov(self) -> Any:
        return labelled(self._cov.copy(), self.labels)

    def logpdf(self, x: Any) -> Any:
        """The log density of one row or many. With NaN, that of the cells that are there."""
        if self.horizon > 1:
            raise InputError(
                f"A sum over {self.horizon} rows has no density in closed form. Use rvs, or the "
                "forecast of one row."
            )
        table, rows = rows_to_score(x, self.labels, self.d)
        return scores_by_time(table, self._row.log_densities(rows))

    def pdf(self, x: Any) -> Any:
        """The density of one row or many."""
        return np.exp(self.logpdf(x))

    def rvs(self, n: int, random_state: Seed = None) -> Any:
        """Draw n rows: an array, or a DataFrame if the assets have labels."""
        check_number("n", n, 0, math.inf, whole=True)
        row, rng = self._row, generator(random_state)
        # A stream for each purpose, so that with one seed, close laws give close draws.
        for_clocks, for_normals, for_own = np.random.default_rng(rng.integers(2**63)).spawn(3)
        paths, v, total = Paths(row, n, for_clocks), row.market, np.zeros((n, self.d))
        for common, market in paths.rows():
            y, u = paths.draw(row.common_clock), paths.draw(row.market_clock)
            s = for_normals.standard_normal((n, self.d))
            paths.learn(y, s @ v)
            s *= np.sqrt(y[:, None] * _own_clocks(row.freedom, n, for_own))
            stretch = (market * np.sqrt(u) - 1) * (s @ v)
            s += np.outer(stretch + market * row.skew * (u - row.market_clock.mean), v)
            total += common[:, None] * s
        with one_blas_thread():
            rows = total @ row.root.T + self._mean
        return rows if self.labels is None else pd.DataFrame(rows, columns=as_index(self.labels))

    def given(self, moves: Mapping[Any, float] | pd.Series[Any] | Any) -> Any:
        """Every asset's expected move, given these: the regression under `cov`.

        Give a dict or a Series by label, or a row with NaN for the assets that are left free. If
        the moves break a near-exact relation, the break moves only assets that are part of it.
        """
        rows = aligned(as_row(by_asset(moves)), self.labels, self.d)[0]
        known = np.flatnonzero(~np.isnan(rows))
        if not len(known):
            raise InputError('No move is given. Name at least one, as in {"SPY": -0.07}.')
        unit = np.sqrt(self._cov.diagonal())
        correlations = self._cov[:, known] / np.outer(unit, unit[known])
        with one_blas_thread():
            sizes = _regression(correlations, known, ((rows - self._mean) / unit)[known])
        expected = self._mean + unit * sizes
        expected[known] = rows[known]
        return labelled(expected, self.labels)


def _regression(correlations: Floats, known: Integers, moves: Floats) -> Floats:
    """In standard deviations, through the principal components of the `known` assets.

    A broken relation is a component hundreds of times its usual size, which would multiply the
    sampling noise in every other asset's correlation with it.
    """
    variances, components = np.linalg.eigh(correlations[known])
    components /= np.sqrt(np.maximum(variances, np.finfo(float).eps))
    loadings, sizes = correlations @ components, moves @ components
    believed = sizes / np.maximum(1, (sizes / _LARGEST_BELIEVED) ** 2)
    is_noise = (variances < _NEAR_EXACT) & (np.abs(loadings) < _PART_OF_IT)
    return np.asarray((loadings * np.where(is_noise, believed, sizes)).sum(axis=1))


def _own_clocks(freedom: Floats, n: int, rng: np.random.Generator) -> Floats:
    """Gamma draws use up a varying count of numbers, so each asset has a stream of its own."""
    streams = zip(rng.spawn(len(freedom)), freedom, strict=True)
    return np.column_stack([nu / stream.chisquare(nu, n) for stream, nu in streams])
