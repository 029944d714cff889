"""Moving what one state has learned of some assets into another, whose model lacks them.

Each new asset is regressed on the assets that both models hold. It joins as that combination of
them plus a residual of its own, so S stays positive definite even where the two states disagree.
"""

import numpy as np
from scipy.linalg import solve

from regauge._kernels.config import Config
from regauge._kernels.covariance import dense
from regauge._kernels.graft import graft
from regauge._kernels.native.jit import interpreted
from regauge._kernels.rows.newcomers import believed_mean
from regauge._kernels.rows.universe import OUTSIDE
from regauge._kernels.state import State
from regauge.adapter.regression import betas_of, definite
from regauge.arrays import Floats, Integers
from regauge.errors import InputError

_ANOTHER_UNIT = 50.0  # a ratio of volatilities beyond any change of regime; percent gives 100
_MOST_EXPLAINED = 0.25  # of the spread of Y that the known assets leave


def _copy_records(state: State, donor: State, ours: Integers, theirs: Integers) -> None:
    """Each asset's quotes and halts, and its own regression while it is young."""
    for part in "universe", "quotes", "halts":
        target = getattr(state, part)
        for name, values in getattr(donor, part).values(column=theirs).items():
            if "column" in getattr(target.fields[name], "axes", ()) and name != "slot":
                getattr(target, name)[ours] = values
    state.quotes.any_coarse |= donor.quotes.any_coarse
    state.halts.any_implied |= donor.halts.any_implied
    lead = state.quotes.n_rows - donor.quotes.n_rows
    for name in "last_quoted", "last_moved":
        times = getattr(donor.quotes, name)[theirs]
        getattr(state.quotes, name)[ours] = np.where(times > 0, np.maximum(times + lead, 1), 0)


def _regression(
    scatter: Floats, ridge: Floats, trust: Floats, n_rows: float
) -> tuple[Floats, Floats]:
    """The betas of the last assets on the first `len(ridge)`, and the scatter of their residuals.

    As far as an asset's past is not trusted, it is tied to the others through the market alone.
    """
    n = len(ridge)
    known, cross, own = scatter[:n, :n], scatter[:n, n:], scatter[n:, n:]
    full = betas_of(known, cross, own.diagonal(), ridge, n_rows)
    market = 1 / np.sqrt(known.diagonal())
    on_market = np.outer(market @ cross, market) / ((market @ known @ market) or 1.0)
    betas = trust[:, None] * full + (1 - trust[:, None]) * on_market
    residual = (own - full @ known @ full.T) * np.sqrt(np.outer(trust, trust))
    left = own.diagonal() - ((betas @ known) * betas).sum(axis=1)
    np.fill_diagonal(residual, np.maximum(left, residual.diagonal()))
    return betas, definite(residual, own.diagonal())


def _own_skew(state: State, donor: State, skew: Floats, residual: Floats) -> Floats:
    """The residuals' g, restated for this state's spread of Y, of which it must leave most."""
    skew = skew * min(1.0, np.sqrt(state.eta.c / donor.eta.c))
    room = _MOST_EXPLAINED * max(state.covariance.spread - state.covariance.signal, 0.0)
    unit = np.sqrt(residual.diagonal())
    explained = (skew / unit) @ solve(residual / np.outer(unit, unit), skew / unit, assume_a="pos")
    return np.asarray(skew * np.sqrt(room / explained) if explained > room else skew)


def _check_units(ratios: Floats) -> None:
    """Given each known asset's volatility in the history, over that in the model."""
    ratio = float(np.median(ratios)) if len(ratios) else 1.0
    if not 1 / _ANOTHER_UNIT < ratio < _ANOTHER_UNIT:
        raise InputError(
            f"In this history the known assets are {ratio:.2g} times as volatile as the tracker "
            "has learned. Give it in the same unit, decimals or percent."
        )


def graft_assets(
    config: Config, state: State, donor: State, columns: Integers, n_returns: Integers
) -> None:
    """`columns` has the state's column for each of the donor's. The state must have slots.

    The donor's last columns are the new assets, with `n_returns` behind each.
    """
    universe, their_slots, d = state.universe, donor.universe.slot, state.covariance.d
    is_new = np.arange(len(columns)) >= len(columns) - len(n_returns)
    live = their_slots != OUTSIDE
    further = is_new & (live | (donor.universe.age > universe.age[columns]))
    _copy_records(state, donor, columns[further], np.flatnonzero(further))
    universe.n_waiting += int((further & ~live).sum())
    joining, shared = is_new & live, live & (universe.slot[columns] != OUTSIDE)
    if not joining.any():
        return
    old, new, n = universe.slot[columns[shared]], d + np.arange(joining.sum()), shared.sum()
    g, scatter = state.eta.g[:d], dense.scatter_of(state.covariance, np.arange(d))
    slots = np.append(their_slots[shared], their_slots[joining])
    their_m, their_g = donor.eta.m[slots], donor.eta.g[slots]
    theirs = dense.scatter_of(donor.covariance, slots)

    # A past is trusted by the share of the state's weights that its rows would hold.
    rows, weights = n_returns[live[is_new]], state.weights
    trust = np.maximum(1 - (1 - weights.ewma) ** rows, np.minimum(rows / weights.count, 1))
    ridge = dense.ridge_in_sigma(donor.covariance, slots[:n])
    betas, residual = _regression(theirs, ridge, trust, 1 / donor.weights.squared)
    skew = trust * (their_g[n:] - betas @ their_g[:n])
    believed = np.vectorize(interpreted(believed_mean))
    mean = believed(their_m[n:], theirs.diagonal()[n:], rows, trust)
    # The two states may differ in their gauge, and in how volatile they find the known assets.
    # What carries over is each new asset's correlations, and its variance on a typical day.
    gauge = np.exp(donor.eta.log_y - state.eta.log_y)
    ratios = np.sqrt(gauge * theirs.diagonal()[:n] / scatter.diagonal()[old])
    _check_units(ratios)
    betas *= ratios
    cross, residual = betas @ scatter[old], gauge * residual

    universe.slot[columns[joining]] = new
    weights.seeded += ((1 - trust) ** 2).sum()
    state.eta.m[new] = mean
    state.eta.g[new] = betas @ g[old] + _own_skew(state, donor, skew, residual)
    graft(config, state, np.hstack([cross, cross[:, old] @ betas.T + residual]))
