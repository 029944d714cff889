"""The slow part: each asset's mean and scale, and the eigenvectors of their correlations.

It is an EWMA of rows that have been rebuilt without their clocks. Rows wait for the next renewal,
which costs O(d^3).
"""

import numpy as np

from regauge._kernels.clocks import tuning
from regauge._kernels.clocks.cells import Cells
from regauge._kernels.native import lapack, vectors
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.parts import Part, array
from regauge.arrays import Floats

_NULL = 1e-10  # of an eigenvalue, beside the largest


class Scatter(Part):
    weight: float  # of a new row, once 1/n has fallen below it
    count: float  # rows learned
    squared: float  # the sum of their squared weights
    mean: Floats = array("slot")
    # S = fading * (matrix + waiting' waiting), in the lower triangle.
    fading: float
    matrix: Floats = array("slot", "slot")
    n_waiting: int
    waiting: Floats = array("period", "slot")
    # As of the last renewal.
    n_twins: int  # how many of the last eigenvectors have next to no variance
    variances: Floats = array("slot", fill=1)
    deviations: Floats = array("slot", fill=1)  # their roots
    units: Floats = array("slot", fill=1)  # S over these has the eigenvectors
    eigenvalues: Floats = array("slot", fill=1)  # with the ridge
    unridged: Floats = array("slot", fill=1)
    alone: Floats = array("slot", fill=1)  # the share of a variance that the others leave
    exposures: Floats = array("slot")  # about how much of its own level an asset shows


def renewal_period(d: int) -> int:
    """The most rows between two renewals."""
    return int(min(rows + d * rows_an_asset for rows, rows_an_asset in tuning.RENEWAL_PERIODS))


@kernel
def _row_weight(scatter: Scatter) -> float:
    return max(scatter.weight, 1.0 / scatter.count)


@kernel
def add_row(scatter: Scatter, row: Floats, around_zero: Floats) -> None:
    """Learn a rebuilt row into S, and its twin `around_zero` into the mean."""
    scatter.count += 1.0
    w = _row_weight(scatter)
    scatter.squared = (1.0 - w) * (1.0 - w) * scatter.squared + w * w
    scatter.fading *= 1.0 - w
    vectors.assign(scatter.waiting[scatter.n_waiting], np.sqrt(w / scatter.fading), row)
    scatter.n_waiting += 1
    vectors.assign(scatter.mean, 1.0 - w, scatter.mean)
    vectors.add_to(scatter.mean, w, around_zero)


@kernel
def renewal_is_due(scatter: Scatter) -> bool:
    return scatter.n_waiting >= min(
        len(scatter.waiting), tuning.RENEWAL_SHARE / _row_weight(scatter)
    )


@kernel
def settle(scatter: Scatter, d: int) -> None:
    """Add the waiting rows to the matrix."""
    decay = scatter.fading
    lapack.add_outer_products(decay, scatter.matrix, d, decay, scatter.waiting, scatter.n_waiting)
    scatter.fading, scatter.n_waiting = 1.0, 0
    for i in range(d):
        scatter.matrix[i, i] = max(scatter.matrix[i, i], tuning.LEAST_VARIANCE)
        scatter.variances[i] = scatter.matrix[i, i]
        scatter.deviations[i] = np.sqrt(scatter.variances[i])


@kernel
def _measure_alone(scatter: Scatter, basis: Floats, d: int, spare: Floats) -> None:
    """One over the product of the diagonals of the matrix and of its inverse.

    For `alone`, the inverse leaves out the tightest directions. Else twins would get tiny units,
    and outweigh the market.
    """
    alone, exposures = scatter.alone, scatter.exposures
    vectors.clear(alone)
    vectors.clear(exposures)
    vectors.clear(spare)
    for k in range(d):
        line, value, inverse = basis[k], scatter.eigenvalues[k], 1.0 / scatter.eigenvalues[k]
        loose = inverse
        if scatter.count > 2 * d:
            loose /= 1.0 + (tuning.NEAR_TWINS_BELOW / scatter.unridged[k]) ** 2
        for i in range(d):
            spare[i] += line[i] * line[i] * value
            exposures[i] += line[i] * line[i] * inverse
            alone[i] += line[i] * line[i] * loose
    for i in range(d):
        alone[i] = min(1.0 / (spare[i] * alone[i]), 1.0)
        exposures[i] = 1.0 / np.sqrt(spare[i] * exposures[i])


@kernel
def renew_basis(scatter: Scatter, basis: Floats, d: int, cells: Cells) -> int:
    """Overwrite the eigenvectors, largest first, and set the eigenvalues. Returns the rank of S.

    Each asset is in units of what is its own, as in factor analysis. The minor eigenvalues are then
    alike, which is what the ridge pulls them toward.
    """
    market, floor, values = cells.small[0], tuning.LEAST_ALONE, cells.eigenvalues
    vectors.assign(market, 1.0, basis[0])
    settle(scatter, d)
    for i in range(d):
        share = (floor + scatter.alone[i]) / (floor + 1.0)
        scatter.units[i] = np.sqrt(scatter.variances[i] * share)
        for j in range(i + 1):
            basis[i, j] = -scatter.matrix[i, j] / scatter.units[i] / scatter.units[j]
    lapack.eigen(basis, d, values, cells.work, cells.integer_work)
    if vectors.inner(market, basis[0]) < 0.0:
        vectors.assign(basis[0], -1.0, basis[0])
    ridge, rank = min(tuning.RIDGE * (d - 1) * scatter.squared, tuning.LARGEST_RIDGE), 0
    for k in range(d):
        rank += -values[k] > -_NULL * values[0]
    # With fewer rows than assets, what the null space lacks sits as noise in the other eigenvalues.
    typical, lacking = -values[rank // 2] * (rank > 2), 1.0 - rank / d
    scatter.n_twins = 0
    for k in range(d):
        value = max(-values[k], 0.0)
        value -= lacking * min(value, typical)
        size = value + ridge * ridge + _NULL
        ridged = value + ridge / (1.0 + (tuning.RIDGE_FADES_BELOW / size) ** 2)
        scatter.eigenvalues[k] = max(ridged, tuning.LEAST_EIGENVALUE)
        scatter.unridged[k] = max(-values[k], tuning.LEAST_EIGENVALUE)
        scatter.n_twins += scatter.count > 2 * d and -values[k] < tuning.TWINS_BELOW
    _measure_alone(scatter, basis, d, cells.small[0])
    return rank


@kernel
def believed(mean: float, noise: float) -> float:
    """A mean is noise, unless it stands out from that variance, as the mean of cash does."""
    return mean * (mean**2 / (mean**2 + tuning.MEAN_EVEN_ODDS * noise))


@kernel
def believe_means(scatter: Scatter, d: int, out: Floats) -> None:
    for i in range(d):
        out[i] = believed(scatter.mean[i], scatter.squared * scatter.variances[i])
