"""Making the clocks for a set of assets: at the start, and whenever the tracker's assets change.

An asset that the clocks do not know yet, or a listing that eta has just seeded anew, is taken from
eta. So listings and `add_assets` need no second set of rules.
"""

import math

import numpy as np

from regauge._kernels.clocks import tuning
from regauge._kernels.clocks.bands import band_starts
from regauge._kernels.clocks.learn import begin, common_bank, look_ahead
from regauge._kernels.clocks.seasons import N_SEASONS
from regauge._kernels.clocks.state import Clocks, sizes_for
from regauge._kernels.clocks.surprise import first_knots
from regauge._kernels.clocks.tails import common_logs, market_logs
from regauge._kernels.clocks.tilt import N_SPEEDS, first_gain
from regauge._kernels.covariance import dense
from regauge._kernels.native.jit import interpreted
from regauge._kernels.native.parts import Values
from regauge._kernels.native.threads import one_blas_thread
from regauge._kernels.rows.universe import SETTLED, is_seeded
from regauge._kernels.state import State
from regauge.adapter.regression import betas_of, definite
from regauge.adapter.twins import tie_to_twins
from regauge.arrays import Floats, Integers

_LARGEST_MEAN_OVER_TYPICAL = 1.5  # of Y; more comes from a crash, which the clocks will see pass
_OF_ASSETS = "shapes", "own", "echo", "past", "jumps", "changes", "reopenings"


def no_clocks() -> Clocks:
    """Those of a tracker without forecasts, or one that is warming up."""
    return Clocks(**sizes_for(1))


def _prime(clocks: Clocks, d: int, half_life: float) -> None:
    """Give blank clocks d assets, and the gains and the tails from which learning starts."""
    clocks.law.d, clocks.slow.fading, clocks.bands.starts[:] = d, 1.0, band_starts(d)
    if math.isnan(half_life):
        half_life = tuning.HALF_LIFE + tuning.HALF_LIFE_AN_ASSET * d
    clocks.slow.weight = -math.expm1(-math.log(2) / half_life)
    clocks.law.vectors[0, :d] = 1.0  # which way is up for the market
    clocks.law.tails.common.lay_out(common_logs(d))
    clocks.law.tails.market.lay_out(market_logs())
    shapes, thinner = clocks.shapes, 1 + tuning.THINNER_FOR_FEW / d**2
    shapes.log_common = math.log(tuning.COMMON_SHAPE * thinner)
    shapes.log_freedom = math.log(tuning.FREEDOM * thinner - 2)
    shapes.log_market, shapes.skew = math.log(tuning.MARKET_SHAPE), tuning.SKEW * (d > 1)
    clocks.own.gains.now[:] = tuning.OWN.gains
    clocks.common.gains.now[:] = interpreted(common_bank)(d).gains
    clocks.market.gains.now = np.multiply(tuning.MARKET.gains, d > 1)
    clocks.tilt.gains[:] = [interpreted(first_gain)(speed, d) for speed in range(N_SPEEDS)]
    clocks.alarms.knots[:] = first_knots()


def _start(clocks: Clocks, mean: Floats, scatter: Floats, n_rows: float) -> None:
    """Start primed clocks from the mean and the scatter of so many rows without their clocks."""
    slow, d = clocks.slow, len(mean)
    slow.count, slow.squared, slow.mean[:d], slow.matrix[:d, :d] = n_rows, 1 / n_rows, mean, scatter
    with one_blas_thread():
        begin(clocks)


def followed(old: Clocks, state: State, half_life: float) -> Clocks:
    """Clocks for the assets now in the state's model, with all that `old` knows of them."""
    columns = np.flatnonzero(state.universe.slot >= 0)
    slots, d = state.universe.slot[columns], len(columns)
    clocks = Clocks(**sizes_for(d))
    _prime(clocks, d, half_life)
    clocks.columns[:d], clocks.is_own[:d] = columns, state.universe.age[columns] == SETTLED
    mean, scatter = state.eta.m[slots], dense.scatter_of(state.covariance, slots)
    _, was, now = np.intersect1d(old.columns[: old.law.d], columns, return_indices=True)
    if len(now):
        _carry_over(old, clocks, was, now)
    settled = ~interpreted(is_seeded)(state.universe.age[columns[now]])
    settled |= old.is_own[was] != 0
    was, now = was[settled], now[settled]
    with one_blas_thread():
        if not len(now):
            clocks.common.sums[:] = clocks.market.sums[:] = 0.0
            _start(clocks, mean, _without_clocks(clocks, state, scatter), 1 / state.weights.squared)
            return clocks
        slow = clocks.slow
        clocks.drift[now], slow.mean[now] = old.drift[was], old.slow.mean[was]
        slow.count, slow.squared = old.slow.count, old.slow.squared
        clocks.surges.assign(old.surges.values(slot=was), slot=now)
        slow.matrix[np.ix_(now, now)] = _scatter_of(old)[np.ix_(was, was)]
        if len(now) < d:
            _join(clocks, state, slots, mean, scatter, now)
            tie_to_twins(clocks, slow.matrix[:d, :d], now, state.universe.age[columns])
        begin(clocks)
        _clear_tight_bands(old, clocks)
    return clocks


def _clear_tight_bands(old: Clocks, new: Clocks) -> None:
    """A new relation takes the last band, whose level made up for noise in other eigenvalues."""
    before, now = (each.slow.eigenvalues[: each.law.d] < tuning.TIGHT_BELOW for each in (old, new))
    if now.sum() > before.sum():
        new.bands.slow[now[new.bands.starts[:-1]]] = 0.0
        look_ahead(new)


def _without_clocks(clocks: Clocks, state: State, scatter: Floats) -> Floats:
    """The scatter with which the clocks give about the covariance of eta's model."""
    mean_y = min(1 + state.eta.c, _LARGEST_MEAN_OVER_TYPICAL * math.exp(state.eta.log_y))
    shapes = clocks.shapes
    of_y, of_u = (1 - math.exp(-log) for log in (shapes.log_common, shapes.log_market))
    of_own = 1 / (1 + 2 * math.exp(-shapes.log_freedom))
    with_market = scatter @ scatter.diagonal() ** -0.5
    market = with_market @ scatter.diagonal() ** -0.5
    if market > 0:
        scatter = scatter - (1 - of_u) * np.outer(with_market, with_market / market)
    return np.asarray(mean_y * of_y * of_own * scatter)


def _scatter_of(clocks: Clocks) -> Floats:
    slow = clocks.slow
    waiting, lower = slow.waiting[: slow.n_waiting], np.tril(slow.matrix)
    return np.asarray(slow.fading * (lower + np.tril(lower, -1).T + waiting.T @ waiting))


def _join(
    clocks: Clocks, state: State, slots: Integers, mean: Floats, plain: Floats, now: Integers
) -> None:
    """Add the other assets to the slow part, each as eta regresses it on those, plus its residual.

    `mean` and `plain` are eta's mean and scatter.
    """
    slow, others = clocks.slow, np.setdiff1d(np.arange(len(plain)), now)
    known, theirs = slow.matrix[np.ix_(now, now)], plain[np.ix_(now, now)]
    own, cross = plain[np.ix_(others, others)], plain[np.ix_(now, others)]
    ridge = dense.ridge_in_sigma(state.covariance, slots[now])
    betas = betas_of(theirs, cross, own.diagonal(), ridge, 1 / state.weights.squared)
    residual = definite(own - betas @ theirs @ betas.T, own.diagonal())
    # Each is rescaled as the known assets typically are. But a twin takes after its own twin, in
    # its mean and its drift too, or the two would part.
    leans = betas**2 * theirs.diagonal() / own.diagonal()[:, None]
    leans /= np.maximum(leans.sum(axis=1, keepdims=True), 1)
    slow.mean[others] = mean[others] + betas @ (slow.mean[now] - mean[now])
    clocks.drift[others] = leans @ clocks.drift[now]
    ratios = np.sqrt(known.diagonal() / theirs.diagonal())
    logs = np.log(ratios) + clocks.drift[now] / 2
    logs = np.median(logs) + leans @ (logs - np.median(logs))
    typical = np.exp(logs - clocks.drift[others] / 2)[:, None]
    betas *= typical / ratios
    cross = betas @ known
    slow.matrix[np.ix_(others, now)], slow.matrix[np.ix_(now, others)] = cross, cross.T
    slow.matrix[np.ix_(others, others)] = cross @ betas.T + typical * residual * typical.T


def _carry_over(old: Clocks, new: Clocks, was: Integers, now: Integers) -> None:
    """All but the slow part. `begin` restates what is by eigenvector from the old ones."""
    for name in *_OF_ASSETS, "common", "market", "seasons", "alarms":
        getattr(new, name).assign(getattr(old, name).values(slot=was), slot=now)
    new.slow.alone[: new.law.d] = np.median(old.slow.alone[was])
    new.is_own[now] = np.maximum(new.is_own[now], old.is_own[was])
    new.slow.alone[now] = old.slow.alone[was]
    ranks, leaders = min(old.law.d, new.law.d), min(old.sizes["leader"], new.sizes["leader"])
    new.law.vectors[0] = 0.0
    new.law.vectors[:ranks, now] = old.law.vectors[:ranks, was]
    new.bands.last[:ranks] = old.bands.last[:ranks]
    new.tilt.sums[:, :leaders, :ranks] = old.tilt.sums[:, :leaders, :ranks]
    new.tilt.gains, new.tilt.information = old.tilt.gains, old.tilt.information
    ours, theirs = (np.linspace(0, 1, each.sizes["band"]) for each in (new, old))
    for name in "slow", "carry", "carry_information":  # eta has learned what `fast` stood in for
        setattr(new.bands, name, np.interp(ours, theirs, getattr(old.bands, name)))
    new.bands.shared_carry = old.bands.shared_carry
    new.bands.shared_information = old.bands.shared_information


def _check_saved(clocks: Clocks, n_columns: int) -> None:
    """The kernels check no bounds, so positions that do not fit raise a ValueError."""
    d, tails, seasons = clocks.law.d, clocks.law.tails, clocks.seasons
    if d and not (
        sizes_for(d).items() <= clocks.sizes.items()
        and clocks.bands.starts.tolist() == band_starts(d)
        and 0 <= clocks.bands.rank <= d
        and min(
            clocks.past.n_rows, clocks.echo.n_rows, clocks.changes.n_rows, *clocks.jumps.last_at
        )
        >= 0
        and (tails.common.n, tails.market.n) == (len(common_logs(d)), len(market_logs()))
        and 0 <= clocks.slow.n_waiting < clocks.sizes["period"]
        and all(0 <= j < n_columns for j in clocks.columns[:d])
        and all(0 <= season < N_SEASONS for season in (seasons.last, *seasons.following))
    ):
        raise ValueError("its clocks are unsound")


def restored(values: Values, n_columns: int) -> Clocks:
    clocks = Clocks(**sizes_for(max(values.get("law", {}).get("d", 0), 1)))
    clocks.assign(values)
    _check_saved(clocks, n_columns)
    return clocks
