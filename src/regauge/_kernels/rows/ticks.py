"""Coarse ticks, which make many of an asset's returns zero.

A smooth law can fit those only by letting Y collapse. So Y is learned from the other cells, and a
coarse asset only has its mean and covariances matched. And if a share s of the rows is all zeros,
such a row is no surprise, and any other is judged against Sigma / (1 - s).
"""

import numpy as np

from regauge._kernels import tuning
from regauge._kernels.config import Config
from regauge._kernels.covariance.gaps import observe
from regauge._kernels.covariance.store import Covariance
from regauge._kernels.em.e_step import e_step
from regauge._kernels.em.eta import RunningEta
from regauge._kernels.laws.families import Law
from regauge._kernels.laws.posterior import Forms, Posterior, posterior
from regauge._kernels.native.jit import kernel
from regauge._kernels.row import Row, flag_gaps
from regauge._kernels.rows.quotes import Quotes, is_coarse, share_of_zeros
from regauge.arrays import Floats, Integers, Marks
from regauge.words import OK


@kernel
def note_ticks(quotes: Quotes, values: Floats, marks: Marks, row: Row) -> None:
    """Set the row's `stillness` and `is_still`, from the cells that reach the model."""
    row.stillness, row.is_still = 0.0, False
    chance, still = 1.0, True
    for j in range(len(values)):
        if marks[j] == OK and values[j] == values[j]:
            chance *= share_of_zeros(quotes, j)
            if chance < tuning.OFTEN_STILL:
                return
            still &= values[j] == 0.0
    row.stillness, row.is_still = chance, still


@kernel
def _prior(eta: RunningEta, row: Row) -> Posterior:
    """One that leaves the law of Y as it is."""
    return Posterior(row.posterior.log_density, eta.log_y, 1.0, 1.0 + eta.c, eta.c, 0)


@kernel
def allow_for_stillness(config: Config, eta: RunningEta, law: Law, row: Row, forms: Forms) -> Forms:
    """Redo the posterior of Y, but not the density. Returns the forms among the rows that move."""
    q = forms.q * (1.0 - row.stillness)
    moving = Forms(forms.n, forms.rank, forms.log_det, q, 0.0, forms.q_tilde)
    _, log_y, inverse, mean, variation, _ = (
        _prior(eta, row)
        if row.is_still
        else posterior(law, moving, np.exp(eta.log_y), config.q_floor)
    )
    row.posterior = Posterior(row.posterior.log_density, log_y, inverse, mean, variation, 0)
    return moving


@kernel
def _is_coarse_cell(quotes: Quotes, slots: Integers, is_gap: Floats, j: int) -> bool:
    return bool(slots[j] >= 0 and is_gap[slots[j]] == 0.0 and is_coarse(quotes, j))


@kernel
def upset_y(lumps: float, moving: float, n: int) -> bool:
    """Of coarse assets among n, with these sums of their odds of a zero and chances of a move."""
    return lumps >= tuning.LUMPS_A_CELL * n and moving < tuning.ENOUGH_MOVES


@kernel
def _list_coarse(quotes: Quotes, slots: Integers, row: Row, d: int) -> int:
    """Write the coarse cells' slots after the gaps, unless they are too few or many to matter."""
    lumps, moving, k, is_gap = 0.0, 0.0, 0, row.spare
    flag_gaps(row, d, is_gap)
    for j in range(len(slots)):
        if _is_coarse_cell(quotes, slots, is_gap, j):
            share = share_of_zeros(quotes, j)
            lumps, moving = lumps + share / (1.0 - share), moving + 1.0 - share
    if upset_y(lumps, moving, row.seen.n):
        for j in range(len(slots)):
            if _is_coarse_cell(quotes, slots, is_gap, j):
                row.gaps[row.n_gaps + k], k = slots[j], k + 1
    return k


@kernel
def set_coarse_cells_aside(
    config: Config,
    quotes: Quotes,
    eta: RunningEta,
    cov: Covariance,
    law: Law,
    row: Row,
    slots: Integers,
) -> int:
    """Take the posterior of Y from the fine cells, or from the law if there are none.

    Under it, a coarse cell's gap from its mean given the fine ones would add E[Y] E[1/Y] times too
    much to S, and is scaled down for that. Returns how many were set aside.
    """
    n_gaps, k = row.n_gaps, _list_coarse(quotes, slots, row, cov.d)
    if k == 0:
        return 0
    v, kept = row.v, row.kept
    for at in range(n_gaps, n_gaps + k):
        kept[at], v[row.gaps[at]] = v[row.gaps[at]], 0.0
    row.n_gaps, row.posterior = n_gaps + k, _prior(eta, row)
    if row.n_gaps < cov.d:
        e_step(config, eta, cov, law, row)
    factor = 1.0 / np.sqrt(row.posterior.mean * row.posterior.inverse)
    for at in range(n_gaps, n_gaps + k):
        v[row.gaps[at]] += factor * (kept[at] - v[row.gaps[at]])
    row.n_gaps = n_gaps
    observe(cov, eta.g, row)
    return k
