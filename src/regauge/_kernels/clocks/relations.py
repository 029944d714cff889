"""Tight relations among assets: duplicates, pegs, an index beside its members.

Each is an eigenvector with next to no variance. While it holds exactly, every row would seem too
calm. When it breaks, the row is off by hundreds of standard deviations in one direction, which
spreads over all cells and reads as a storm in every asset. So a row is mended before it is learned.
"""

import numpy as np

from regauge._kernels.clocks import tuning
from regauge._kernels.clocks.bands import ranks_of
from regauge._kernels.clocks.gaps import hashed_sign
from regauge._kernels.clocks.next_row import apply_tilt
from regauge._kernels.clocks.state import Clocks
from regauge._kernels.native import lapack, vectors
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.sums import MEDIAN_OF_NORMAL
from regauge.arrays import Floats


@kernel
def mend_relations(clocks: Clocks) -> tuple[bool, bool]:
    """Returns whether x has been changed, and whether it broke a relation."""
    law, cells, slow, d = clocks.law, clocks.cells, clocks.slow, clocks.law.d
    if not (slow.count > 2 * d and slow.eigenvalues[d - 1] < tuning.TIGHT_BELOW):
        return False, False
    row, projections = clocks.spares[0], clocks.spares[1]
    vectors.assign(row, 1.0, cells.white)
    vectors.multiply(row, law.own)
    vectors.times(law.vectors, row, projections)
    vectors.add_to(projections, 1.0, law.shift)
    apply_tilt(law.tilt, 0.5, projections, cells.spare)  # which had spread a break over them all
    any_break = _take_out_breaks(clocks, projections)
    if not (any_break or slow.n_twins > 0):
        return False, False
    if slow.n_twins > 0:
        _part_twins(clocks, projections)
    vectors.multiply(projections, law.roots)
    vectors.clear(row)
    vectors.add_transposed_times(law.vectors, projections, row)
    for i in range(d):
        cells.x[i] = law.mean[i] + np.exp(0.5 * cells.level) * law.scale[i] * row[i]
    return True, any_break


@kernel
def _take_out_breaks(clocks: Clocks, projections: Floats) -> bool:
    """The larger a break, the less of it stays; its band's fast variance rises instead."""
    law, slow, bands, d = clocks.law, clocks.slow, clocks.bands, clocks.law.d
    sizes, given, any_break = clocks.spares[0], clocks.spares[2], False
    for k in range(d):
        sizes[k] = abs(projections[k])
    lapack.sort(sizes, d)
    unit = max(1.0, sizes[(d - 1) // 2] / MEDIAN_OF_NORMAL)
    limit = tuning.BREAK * unit
    vectors.clear(given)
    for b in range(1, len(bands.slow)):
        first, stop = ranks_of(bands, b)
        fast = bands.fast[b]
        for k in range(first, stop):
            value, size = slow.eigenvalues[k], abs(projections[k])
            if value < tuning.TIGHT_BELOW:
                weight = projections[k] * np.sqrt(np.exp(fast) / value) / unit
                vectors.add_to(given, weight, law.vectors[k])
            if value < tuning.TIGHT_BELOW and size > limit:
                bands.fast[b] += np.log(min(size, tuning.LARGEST_BREAK)) / (stop - first)
                projections[k] *= max(1.0, limit * limit / size) / size
                any_break = True
    _blame(clocks, given)
    return any_break


@kernel
def _blame(clocks: Clocks, given: Floats) -> None:
    """Set `changes.broken`, from the row times the tight part of the inverse correlations.

    Any asset of a relation could have broken it, but an index far more easily than one member.
    """
    slow, most = clocks.slow, 0.0
    for i in range(clocks.law.d):
        given[i] = abs(given[i]) * slow.deviations[i] / slow.units[i]
        most = max(most, given[i])
    for i in range(clocks.law.d):
        if given[i] > tuning.BLAMED_FROM * most:
            clocks.changes.broken[i] = (given[i] * slow.exposures[i]) ** 2


@kernel
def _part_twins(clocks: Clocks, projections: Floats) -> None:
    """Along each exact relation, put noise as large as the rest of the row, so it tells nothing.

    What was there is kept in `residuals.twins`, for the slow part.
    """
    law, signs, noise = clocks.law, clocks.spares[0], clocks.spares[2]
    first = law.d - clocks.slow.n_twins
    for k in range(first, law.d):
        clocks.residuals.twins[k], projections[k] = projections[k], 0.0
    prior = tuning.TWIN_PRIOR_CELLS
    size = np.sqrt((vectors.inner(projections, projections) + prior) / (first + prior))
    for i in range(len(signs)):
        signs[i] = hashed_sign(i, clocks.echo.n_rows)
    vectors.clear(noise)
    for k in range(first, law.d):
        noise[k] = size * vectors.inner(signs, law.vectors[k])
    apply_tilt(law.tilt, 0.5, noise, clocks.cells.spare)
    vectors.add_to(projections, 1.0, noise)
