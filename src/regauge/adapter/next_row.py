"""The clocks' law of the next row, copied out, as plain arrays and a density."""

import copy
import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from regauge._kernels.clocks import tuning
from regauge._kernels.clocks.cells import Cells
from regauge._kernels.clocks.e_step import log_densities
from regauge._kernels.clocks.echo import LAGS, RING
from regauge._kernels.clocks.learn import common_bank, common_noise, look_ahead
from regauge._kernels.clocks.next_row import NextRow
from regauge._kernels.clocks.seasons import Seasons, season_after, season_of
from regauge._kernels.clocks.state import Clocks
from regauge._kernels.clocks.tails import Clock
from regauge._kernels.native.jit import interpreted
from regauge._kernels.native.threads import one_blas_thread
from regauge.arrays import Floats

_ROUNDING = 1e-9


class Steps(NamedTuple):
    """A clock's law."""

    values: Floats
    chances: Floats

    @property
    def mean(self) -> float:
        return float(self.chances @ self.values)


class Filter(NamedTuple):
    """A log variance: gains @ sums. The last sum is of the market's move, the others of a score."""

    gains: Floats
    decays: Floats
    sums: Floats


def _steps(clock: Clock) -> Steps:
    return Steps(clock.nodes[: clock.n], np.exp(clock.log_chances[: clock.n]))


def _mean_fading(decays: Floats, horizon: int) -> Floats:
    """What is left of a sum, on average over the horizon's rows."""
    return np.asarray(-np.expm1(horizon * np.log1p(-decays)) / (horizon * decays))


class FrozenRow:
    """x = mean + exp(level/2) root (shift + s + (sqrt(U) - 1) v v's + skew (U - E U) v).

    That is the model of docs/clocks.md, with `root` for A and `market` for v. For a longer horizon,
    all that is fast has faded as it will on average. But the common level and the market's are
    those of the first row, from which their `Filter`s go on.
    """

    def __init__(self, clocks: Clocks, time: float, horizon: int) -> None:
        if horizon > 1:
            _fade(clocks := copy.deepcopy(clocks), horizon)
        # A part inside another can be neither pickled nor copied.
        law, d = NextRow(**clocks.sizes), clocks.law.d
        law.assign(clocks.law.values())
        self.law, self.d, self.horizon = law, d, horizon
        self._unstretched = law, np.zeros(d, bool)
        self.mean, self.market, self.freedom = law.mean[:d], law.market[:d], law.tails.freedom[:d]
        self.shift = (law.shift @ law.vectors / law.own)[:d]
        self.common_clock, self.market_clock = _steps(law.tails.common), _steps(law.tails.market)
        self.skew = float(law.tails.skew)
        banks = interpreted(common_bank)(d), tuning.MARKET
        self.common_filter, self.market_filter = (
            Filter(level.gains.now.copy(), np.array(bank.decays), level.sums.copy())
            for level, bank in zip((clocks.common, clocks.market), banks, strict=True)
        )
        shape = law.tails.common.shape
        self.common_seen = 1 / (shape * interpreted(common_noise)(shape, d))
        """The share of the common score's variance that is the row's Y."""
        self.levels = clocks.seasons.levels[_seasons_ahead(clocks.seasons, time, horizon)]
        """Each row's log variance for its time of day."""

    @cached_property
    def root(self) -> Floats:
        """A. The exponential of G is taken in the few directions in which G is not 0."""
        law, d = self.law, self.d
        half = np.zeros((d, d))
        leaders = min(len(law.tilt), d)
        half[:leaders] = law.tilt[:leaders, :d]
        with one_blas_thread():
            basis = np.linalg.qr(np.hstack([np.eye(d, leaders), half[:leaders].T])).Q
            small = basis.T @ half @ basis
            values, turn = np.linalg.eigh(small + small.T)
            basis, vectors = basis @ turn, law.vectors[:d, :d]
            inner = vectors + (basis * np.expm1(values / 2)) @ (basis.T @ vectors)
            root = (vectors.T * law.roots[:d]) @ inner
        return np.asarray(law.scale[:d, None] * root * law.own[:d])

    def _covariance(self, root: Floats) -> Floats:
        """Under this root, but for the common clock and the skew."""
        own, market = self.freedom / (self.freedom - 2), root @ self.market
        along = (self.market_clock.mean - 1) * (own @ self.market**2)
        return np.asarray((root * own) @ root.T + along * np.outer(market, market))

    def stretch(self, shares: Floats) -> None:
        """Multiply each asset's mean and variance by its share; a covariance by the smaller one."""
        is_stretched = np.abs(shares - 1) > _ROUNDING
        if not is_stretched.any():
            return
        old, d, law = self.law, self.d, NextRow(**self.law.sizes)
        law.assign(old.values())
        with one_blas_thread():
            root = self.root / old.scale[:d, None]
            target = self._covariance(root)
            target *= np.minimum.outer(shares, shares) / np.sqrt(np.outer(shares, shares))
            values, vectors = np.linalg.eigh(target)
            values[-1] /= self.market_clock.mean
            vectors = vectors.T[::-1] * np.copysign(1, vectors[:, -1] @ root @ self.market)
            roots = np.sqrt(np.maximum(values[::-1], np.finfo(float).eps * values[-1]))
            law.vectors[:d, :d], law.roots[:d], law.tilt[:], law.own[:] = vectors, roots, 0.0, 1.0
            law.market[:d], law.mean[:d] = vectors[0], shares * self.mean
            self.law, self.mean, self.market = law, law.mean[:d], law.market[:d]
            reached = self._covariance((vectors.T * roots) @ vectors).diagonal()
            factors = np.sqrt(shares * target.diagonal() / reached)
            law.scale[:d] *= factors
            law.shift[:d] = vectors @ (root @ self.shift / factors) / roots
        self.shift, law.log_det = law.shift[:d] @ vectors, np.log(roots * law.scale[:d]).sum()
        self._unstretched = old, is_stretched
        del self.root

    def log_densities(self, rows: Floats) -> Floats:
        """A row without any stretched asset gets just the density that the tracker gives it."""
        cells, out = Cells(**self.law.sizes), np.empty(len(rows))
        cells.level, (plain, is_stretched) = self.levels[0], self._unstretched
        has_any = ~np.isnan(rows[:, is_stretched]).all(axis=1)
        with one_blas_thread():
            for law, chosen in (self.law, has_any), (plain, ~has_any):
                found = np.empty(chosen.sum())
                log_densities(law, cells, np.require(rows[chosen], float, ["C", "W"]), found)
                out[chosen] = found
        return out


def _seasons_ahead(seasons: Seasons, time: float, horizon: int) -> list[int]:
    ahead, last, n_in_last = [], seasons.last, seasons.n_in_last
    for row in range(horizon):
        season = interpreted(season_after)(seasons, last, n_in_last)
        if row == 0 and not math.isnan(time):
            season = interpreted(season_of)(seasons, time)
        ahead.append(season)
        last, n_in_last = season, n_in_last + 1 if season == last else 1
    return ahead


def _fade(clocks: Clocks, horizon: int) -> None:
    clocks.own.sums *= _mean_fading(np.array(tuning.OWN.decays), horizon)[:, None]
    clocks.tilt.sums *= _mean_fading(np.array(tuning.TILT_DECAYS), horizon)[:, None, None]
    clocks.bands.fast *= _mean_fading(np.array(tuning.BAND_FAST[1]), horizon)
    clocks.surges.levels *= _mean_fading(np.array(tuning.SURGE_HALVES), horizon)
    # The jumps of earlier quarters that fall due, row by row; their mean variance counts.
    echo, variance = clocks.echo, 0.0
    for ahead in range(horizon):
        known = ahead < LAGS
        jumps = echo.jumps[(echo.n_rows + ahead - LAGS[known]) % RING]
        variance += np.exp(echo.gains[known] @ jumps) / horizon
    echo.gains[:] = LAGS[0] == LAGS
    echo.jumps[(echo.n_rows - LAGS[0]) % RING] = np.log(variance)
    # Each row but the last is repeated in part by the next. After a row of ones, by `shift`.
    law, last = clocks.law, clocks.bands.last.copy()
    clocks.bands.last[:] = 1.0
    look_ahead(clocks)
    repeats = np.sqrt((1 + (horizon - 1) * (1 + law.shift) ** 2) / horizon)
    law.roots *= repeats
    law.shift *= last / repeats
