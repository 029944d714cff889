"""The part of a ragged table that EM can fit quickly, and whose likelihood has a maximum."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve, cholesky, solve_triangular
from scipy.linalg.blas import dsyrk

from regauge._kernels import tuning
from regauge.arrays import Flags, Floats, Integers

REDUNDANT = 1e-8
"""An asset is a combination of others if they explain all but this share of its variance."""


def fullest_block(usable: Flags) -> tuple[Flags, Flags]:
    """Rows and columns, in which each column has most of the cells that the best one has.

    The emptiest rows are given up only if many more cells come in with the assets that then
    qualify.
    """
    cells = usable.sum(axis=1)
    blocks = []
    for least in np.unique(np.quantile(cells[cells > 0], np.arange(20) / 20, method="lower")):
        counts = usable[cells >= least].sum(axis=0)
        columns = counts >= _needed(counts)
        blocks.append((counts[columns].sum(), cells >= least, columns))
    enough = tuning.BLOCK_CELLS * max(size for size, _, _ in blocks)
    return next((rows, columns) for size, rows, columns in blocks if size >= enough)


def _needed(counts: Integers) -> float:
    """Half the longest record, and two rows an asset, unless even long records lack those."""
    half = tuning.BLOCK_RECORD * counts.max()
    return float(np.clip(2 * (counts >= half).sum(), half, tuning.LONG_RECORD * counts.max()))


def precision_of(sigma: Floats) -> Floats:
    """The inverse, through a Cholesky factor, which the assets' units do not disturb."""
    return np.asarray(cho_solve(cho_factor(sigma), np.eye(len(sigma))))


def ordinary(rows: Floats) -> Floats:
    """Complete rows, less those that stray furthest in one cell, alone or given the rest.

    A few ticks would hide that two assets are twins, and one huge row would make twins of all.
    """
    unit = _unit_columns(rows)
    precision = precision_of(unit.T @ unit + REDUNDANT * np.eye(rows.shape[1]))
    strays = np.maximum((unit @ precision) ** 2 / precision.diagonal(), unit**2).max(axis=1)
    return rows[np.argsort(strays)[: len(rows) - int(tuning.STRAY_ROWS * len(rows))]]


def _unit_columns(rows: Floats) -> Floats:
    """Centred, and of length 1 unless constant."""
    centred: Floats = rows - rows.mean(axis=0)
    return centred / np.where(np.ptp(rows, axis=0) > 0, np.linalg.norm(centred, axis=0), np.inf)


def redundant(rows: Floats) -> Iterator[int]:
    """The columns of complete rows that are constant, or combinations of earlier ones."""
    correlation = dsyrk(1.0, _unit_columns(rows).T)
    with suppress(LinAlgError):
        if cholesky(correlation).diagonal().min() ** 2 > REDUNDANT:
            return
    lower, kept = np.zeros_like(correlation), list[int]()
    for j in range(len(lower)):  # a Cholesky factor that skips them
        k = len(kept)
        part = solve_triangular(lower[:k, :k], correlation[kept, j], lower=True, check_finite=False)
        if (rest := correlation[j, j] - part @ part) > REDUNDANT:
            lower[k, : k + 1] = *part, np.sqrt(rest)
            kept.append(j)
        else:
            yield j
