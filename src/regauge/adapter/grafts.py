"""Moving what one state has learned of some assets into another, whose model lacks them.

Each new asset is regressed on the assets that both models hold. It joins as that combination of
them plus a residual of its own, so S stays positive definite even where the two states disagree.
"""

import numpy as np
from scipy.linalg import solve

from regauge._kernels.config import Config
from regauge._kernels.covariance import dense
from regauge._kernels.graft import graft
from regauge._kernels.rows.universe import OUTSIDE
from regauge._kernels.state import State
from regauge.arrays import Floats, Integers

_LEAST_RESIDUAL = 1e-6  # of a correlation matrix's eigenvalue


def _moments(state: State, slots: Integers) -> tuple[Floats, Floats, Floats]:
    """m, g and S in the user's units."""
    unit = state.variances.scale[slots]
    scatter = dense.scatter_of(state.covariance, slots) * np.outer(unit, unit)
    return state.eta.m[slots], state.eta.g[slots] * unit, scatter


def _definite(matrix: Floats, variances: Floats) -> Floats:
    units = np.sqrt(np.outer(variances, variances))
    values, vectors = np.linalg.eigh(matrix / units)
    return np.asarray((vectors * np.maximum(values, _LEAST_RESIDUAL)) @ vectors.T * units)


def _copy_records(state: State, donor: State, ours: Integers, theirs: Integers) -> None:
    """Each asset's last quote, and its own regression while it is young."""
    for name, values in donor.universe.values(column=theirs).items():
        if "column" in getattr(state.universe.fields[name], "axes", ()) and name != "slot":
            getattr(state.universe, name)[ours] = values
    lead = state.quotes.n_rows - donor.quotes.n_rows
    for name in "last_quoted", "last_moved":
        times = getattr(donor.quotes, name)[theirs]
        getattr(state.quotes, name)[ours] = np.where(times > 0, np.maximum(times + lead, 1), 0)
    state.quotes.last_value[ours] = donor.quotes.last_value[theirs]


def graft_assets(config: Config, state: State, donor: State, columns: Integers, n_new: int) -> None:
    """`columns` has the state's column for each of the donor's. The last `n_new` are the new ones.

    The state must have slots for them.
    """
    universe, their_slots, d = state.universe, donor.universe.slot, state.covariance.d
    is_new = np.arange(len(columns)) >= len(columns) - n_new
    live = their_slots != OUTSIDE
    further = is_new & (live | (donor.universe.age > universe.age[columns]))
    _copy_records(state, donor, columns[further], np.flatnonzero(further))
    universe.n_waiting += int((further & ~live).sum())
    joining, shared = is_new & live, live & (universe.slot[columns] != OUTSIDE)
    if not joining.any():
        return
    old, new, n = universe.slot[columns[shared]], d + np.arange(joining.sum()), shared.sum()
    m, g, scatter = _moments(state, np.arange(d))
    slots = np.append(their_slots[shared], their_slots[joining])
    their_m, their_g, theirs = _moments(donor, slots)

    ridge = (
        dense.precisions_and_ridge(donor.covariance)[1] * donor.variances.scale[: live.sum()] ** 2
    )
    shrunk = theirs[:n, :n] + np.diag(ridge[slots[:n]])
    unit = np.sqrt(shrunk.diagonal())[:, None]
    betas = (solve(shrunk / unit / unit.T, theirs[:n, n:] / unit, assume_a="pos") / unit).T
    residual = theirs[n:, n:] - betas @ theirs[:n, :n] @ betas.T
    cross = betas @ scatter[old]
    own = cross[:, old] @ betas.T + _definite(residual, theirs.diagonal()[n:])

    universe.slot[columns[joining]] = new
    state.eta.m[new] = their_m[n:] + betas @ (m[old] - their_m[:n])
    state.eta.g[new] = their_g[n:] + betas @ (g[old] - their_g[:n])
    state.variances.own_fast[new] = donor.variances.own_fast[slots[n:]]
    state.variances.own_slow[new] = donor.variances.own_slow[slots[n:]]
    graft(config, state, np.hstack([cross, own]))
