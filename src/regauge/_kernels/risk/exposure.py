"""A book in the coordinates of the forecast.

With a = A'w, its return is mean + a's + (sqrt(U) - 1) m v's + skew (U - E U) m, where m = v'a. The
rest of a is q = a - m v. T_i is the variance of s_i.
"""

import numpy as np

from regauge._kernels.clocks.next_row import NextRow, Spare, apply_tilt
from regauge._kernels.native import vectors
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.parts import Part, array
from regauge._kernels.risk.tuning import N_FACTORS
from regauge.arrays import Floats


class Exposure(Part, lasting=False):
    unscaled: Floats = array("slot")  # by eigenvector, before the roots
    projections: Floats = array("slot")  # and after them and the tilt
    rest: Floats = array("slot")  # q
    variances: Floats = array("slot")  # T
    market: float  # m
    root_u: float  # E sqrt(U)
    cross: float  # sum(T q v)
    rest_variance: float  # sum(T q^2) + 2 m root_u cross
    lumps: float  # sqrt(sum((T q^2)^2)): as much of that as has one own clock
    flat_unit: float
    factor_unit: float
    flat: float  # flat_unit |unscaled|^2: the variance if all eigenvalues were the median
    on_factors: float  # the variance along the eigenvectors after the first


@kernel
def set_variances(law: NextRow, variances: Floats) -> None:
    for i in range(law.d):
        nu = law.tails.freedom[i]
        variances[i] = law.tails.common.mean * nu / (nu - 2.0)


@kernel
def expose(law: NextRow, weights: Floats, book: Exposure, spare: Spare) -> None:
    q, p, v, variances, clock = (
        book.rest,
        book.projections,
        law.market,
        book.variances,
        law.tails.market,
    )
    vectors.assign(q, 1.0, weights)
    vectors.multiply(q, law.scale)
    vectors.times(law.vectors, q, book.unscaled)
    vectors.assign(p, 1.0, book.unscaled)
    vectors.multiply(p, law.roots)
    apply_tilt(law.tilt, 0.5, p, spare)
    vectors.clear(q)
    vectors.add_transposed_times(law.vectors, p, q)
    vectors.multiply(q, law.own)
    book.market = vectors.inner(q, v)
    vectors.add_to(q, -book.market, v)

    set_variances(law, variances)
    book.root_u = book.cross = book.on_factors = 0.0
    for u in range(clock.n):
        book.root_u += np.exp(clock.log_chances[u] + 0.5 * clock.logs[u])
    squares = fourths = typical = 0.0
    for i in range(law.d):
        square = variances[i] * q[i] * q[i]
        squares, fourths, typical = (
            squares + square,
            fourths + square * square,
            typical + variances[i],
        )
        book.cross += variances[i] * q[i] * v[i]
    book.rest_variance = squares + 2.0 * book.market * book.root_u * book.cross
    book.lumps, book.factor_unit = np.sqrt(fourths), typical / law.d
    book.flat_unit = book.factor_unit * law.roots[law.d // 2] ** 2
    book.flat = book.flat_unit * vectors.inner(book.unscaled, book.unscaled)
    for k in range(1, min(N_FACTORS, law.d)):
        book.on_factors += book.factor_unit * p[k] * p[k]


@kernel
def slope_of_variance(
    law: NextRow, book: Exposure, of_market: float, of_rest: float, out: Floats
) -> None:
    """out = the gradient in a of of_market m^2 + of_rest rest_variance."""
    v, m = law.market, book.market
    for i in range(len(out)):
        out[i] = 2.0 * of_rest * book.variances[i] * (book.rest[i] + book.root_u * m * v[i])
    along = 2.0 * (of_market * m + of_rest * book.root_u * book.cross) - vectors.inner(out, v)
    vectors.add_to(out, along, v)


@kernel
def pull_back(law: NextRow, slope: Floats, spare: Spare) -> None:
    """slope = A slope, which turns a gradient in a into one in the weights."""
    projections = spare.projections
    vectors.multiply(slope, law.own)
    vectors.times(law.vectors, slope, projections)
    apply_tilt(law.tilt, 0.5, projections, spare)
    vectors.multiply(projections, law.roots)
    vectors.clear(slope)
    vectors.add_transposed_times(law.vectors, projections, slope)
    vectors.multiply(slope, law.scale)
