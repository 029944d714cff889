"""How Sigma = inflation * (A - gg'/spread) is stored, with A = S + ridge + F'F.

S is stored exactly, and P, the inverse of A, is derived from it. P follows S by Sherman-Morrison at
O(d^2) a row, and is rebuilt from it now and then, so rounding cannot pile up. Three things are put
off, so that a row needs only one pass over one matrix:

    S = decay * (scatter + backlog' backlog)        ridge = decay * stored ridge
    P = (precision - pending pending') / decay      F'F = decay * factors' factors

The matrices use their lower triangle. `precision` also has its 4 by 4 diagonal blocks whole.
"""

from typing import Any

import numpy as np

from regauge._kernels.native.jit import kernel
from regauge._kernels.native.parts import Part, Values, array
from regauge._kernels.native.simd import WIDTH, load, multiply_add, repeat, store, sum_of
from regauge._kernels.native.sums import dot
from regauge._kernels.tuning import MOST_FACTORS
from regauge.arrays import Floats

BACKLOG = 32
"""Rows that wait to join the scatter matrix in one BLAS call."""

_TRIANGLES = ("scatter", "precision")


class Covariance(Part):
    # Other packages may use these.
    d: int
    spread: float  # c and the prior on gamma
    inflation: float
    hollow: float  # the dimensions in which rows hardly vary beside the ridge; see `calibrate`
    thin: float  # the share of the others that new rows leave empty
    log_det: float  # of A
    h: Floats = array("slot")  # P g, which lies along Sigma^-1 gamma
    signal: float  # g' P g
    held: float  # about tr(P F'F): the dimensions that the factors take
    ridge_share: float  # of the variances that the factors leave, when S was last settled
    unit: Floats = array("slot")  # one over the root of S_ii, at the last renewal
    collinearity: float  # at the last rebuild; see `rebuild`
    singular: bool  # found so at the last rebuild, and not yet reported
    # The rest belongs to this one.
    decay: float
    scatter: Floats = array("slot", "slot")
    n_backlog: int
    backlog: Floats = array(BACKLOG, "slot")
    s_diagonal: Floats = array("slot")  # S_ii / decay
    ridge: Floats = array("slot")
    n_factors: int
    factors: Floats = array(MOST_FACTORS, "slot")
    factor_diagonal: Floats = array("slot")
    unseen: Floats = array("slot")  # the running share of an asset's factors that gaps have hidden
    precision: Floats = array("slot", "slot")
    pending: Floats = array("slot")
    p_diagonal: Floats = array("slot")  # P_ii * decay
    # For finding the factors.
    basis: Floats = array(MOST_FACTORS + 1, "slot", lasting=False)
    # For rows with gaps. Their pages stay untouched until one comes.
    block_factor: Floats = array("gap", "gap", lasting=False)
    block_inverse: Floats = array("gap", "gap", lasting=False)
    lines: Floats = array("gap", "slot", lasting=False)

    def values(self, **where: Any) -> Values:
        """Each matrix as its lower triangle, row by row, and only the backlog that waits."""
        values, lower = super().values(**where), np.tri(self.d, dtype=bool)
        values["backlog"] = values["backlog"][: values.pop("n_backlog")]
        return values | {name: values[name][lower] for name in _TRIANGLES}

    def assign(self, values: Values, **where: Any) -> None:
        rest = {name: values[name] for name in values if name not in (*_TRIANGLES, "backlog")}
        super().assign(rest, **where)
        d, self.n_backlog = self.d, len(values["backlog"])
        if self.n_backlog >= BACKLOG:
            raise ValueError("its backlog is too long")
        self.backlog[: self.n_backlog, :d] = values["backlog"]
        for name in _TRIANGLES:
            getattr(self, name)[:d, :d][np.tri(d, dtype=bool)] = values[name]
        for above in range(1, WIDTH):
            i = np.flatnonzero(np.arange(d) % WIDTH >= above)
            self.precision[i - above, i] = self.precision[i, i - above]


def room_for(d: int) -> int:
    """The slots to allocate for d assets: two more, and then whole SIMD registers."""
    room = ((d + 1) // WIDTH + 1) * WIDTH
    return room + WIDTH * (room % 128 == 0)  # rows a power of two apart collide in the cache


@kernel
def has_room(cov: Covariance, more: int) -> bool:
    return cov.d + more + 2 <= len(cov.h)


@kernel
def symmetric(matrix: Floats, i: int, j: int) -> float:
    return float(matrix[i, j] if i >= j else matrix[j, i])


@kernel
def variance_alone(cov: Covariance, i: int) -> float:
    """S_ii."""
    return float(cov.decay * cov.s_diagonal[i])


@kernel
def shrunk_variance(cov: Covariance, i: int) -> float:
    """A_ii."""
    return float(cov.decay * (cov.s_diagonal[i] + cov.ridge[i] + cov.factor_diagonal[i]))


@kernel
def covariances_with(cov: Covariance, weights: Floats, out: Floats) -> None:
    """out = S weights."""
    for i in range(cov.d):
        line = cov.scatter[i]
        out[i] = dot(line, weights, i + 1)
        for j in range(i):
            out[j] += line[j] * weights[i]
    for t in range(cov.n_backlog):
        line, along = cov.backlog[t], dot(cov.backlog[t], weights, cov.d)
        for i in range(cov.d):
            out[i] += along * line[i]
    for i in range(cov.d):
        out[i] *= cov.decay


@kernel
def rank_of(cov: Covariance) -> float:
    return (cov.d - cov.hollow) * (1.0 - cov.thin)


@kernel
def precision_of(cov: Covariance, i: int) -> float:
    """P_ii: one over the asset's variance in A, given all the others."""
    return float(cov.p_diagonal[i] * (1.0 / cov.decay))


@kernel
def solve(cov: Covariance, source: Floats, target: Floats) -> None:
    """target = P source, which must be zero beyond d. The same pass applies `pending` to P."""
    precision, pending, d = cov.precision, cov.pending, cov.d
    for i in range(0, d, WIDTH):
        row0, row1, row2, row3 = precision[i], precision[i + 1], precision[i + 2], precision[i + 3]
        z0, z1 = repeat(-pending[i]), repeat(-pending[i + 1])
        z2, z3 = repeat(-pending[i + 2]), repeat(-pending[i + 3])
        x0, x1 = repeat(source[i]), repeat(source[i + 1])
        x2, x3 = repeat(source[i + 2]), repeat(source[i + 3])
        sum0 = sum1 = sum2 = sum3 = repeat(0.0)
        for j in range(0, i + WIDTH, WIDTH):
            z, x, above = load(pending, j), load(source, j), load(target, j)
            p = multiply_add(z0, z, load(row0, j))
            store(row0, j, p)
            sum0, above = multiply_add(p, x, sum0), multiply_add(p, x0, above)
            p = multiply_add(z1, z, load(row1, j))
            store(row1, j, p)
            sum1, above = multiply_add(p, x, sum1), multiply_add(p, x1, above)
            p = multiply_add(z2, z, load(row2, j))
            store(row2, j, p)
            sum2, above = multiply_add(p, x, sum2), multiply_add(p, x2, above)
            p = multiply_add(z3, z, load(row3, j))
            store(row3, j, p)
            sum3, above = multiply_add(p, x, sum3), multiply_add(p, x3, above)
            store(target, j, above)
        # The diagonal block is stored whole, so what the loop left at j = i is not wanted.
        target[i], target[i + 1] = sum_of(sum0), sum_of(sum1)
        target[i + 2], target[i + 3] = sum_of(sum2), sum_of(sum3)
    factor = 1.0 / cov.decay
    for i in range(d):
        target[i] *= factor
        pending[i] = 0.0


@kernel
def adopt_precision(cov: Covariance) -> None:
    """Complete what has been written to P's lower triangle."""
    precision = cov.precision
    for i in range(cov.d):
        cov.p_diagonal[i], cov.pending[i] = precision[i, i], 0.0
        for j in range(i - i % WIDTH, i):
            precision[j, i] = precision[i, j]
