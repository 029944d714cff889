"""Tight relations among assets: duplicates, pegs, an index beside its members.

Each is an eigenvector with next to no variance. While it holds exactly, that variance would fall
for ever. When it breaks, the row is off by hundreds of standard deviations in one direction, which
spreads over all cells and reads as a storm in every asset. So it is mended before it is learned.
"""

import numpy as np

from regauge._kernels.clocks import tuning
from regauge._kernels.clocks.bands import ranks_of
from regauge._kernels.clocks.filters import level_of
from regauge._kernels.clocks.gaps import hashed_sign
from regauge._kernels.clocks.next_row import apply_tilt
from regauge._kernels.clocks.state import Clocks
from regauge._kernels.native import lapack, vectors
from regauge._kernels.native.jit import kernel
from regauge._kernels.tuning import LONGEST_YOUTH, PROBATION
from regauge.arrays import Floats


@kernel
def part_twins(clocks: Clocks) -> None:
    """Add noise along each exact relation, with the variance that the ridge has given it.

    Without it, twins would seem too calm on every row. The slow part does not learn the noise.
    """
    law, cells, slow = clocks.law, clocks.cells, clocks.slow
    noise, signs = clocks.spares[0], clocks.spares[1]
    vectors.clear(noise)
    for i in range(len(signs)):
        signs[i] = hashed_sign(i, clocks.echo.n_rows)
    for k in range(law.d - slow.n_twins, law.d):
        size = np.sqrt(slow.eigenvalues[k] + tuning.TWIN_NOISE**2)
        vectors.add_to(noise, size * vectors.inner(signs, law.vectors[k]), law.vectors[k])
    vectors.multiply(noise, law.scale)
    level = cells.level + level_of(clocks.common)
    vectors.add_to(cells.x, np.exp(0.5 * min(level, tuning.LARGEST_LEVEL)), noise)


@kernel
def take_out_breaks(clocks: Clocks) -> bool:
    """Move a row back to the relations that it breaks, and loosen those alone. Returns if it has.

    `residuals.breaks` gets what the slow part is to learn of them.
    """
    law, cells, slow, d = clocks.law, clocks.cells, clocks.slow, clocks.law.d
    if not (slow.count > 2 * d and slow.eigenvalues[d - 1] < tuning.TIGHT_BELOW):
        return False
    row, projections, sizes = clocks.spares[0], clocks.spares[1], clocks.spares[2]
    vectors.assign(row, 1.0, cells.white)
    vectors.multiply(row, law.own)
    vectors.times(law.vectors, row, projections)
    for k in range(d):
        sizes[k] = abs(projections[k])
    lapack.sort(sizes, d)
    limit = tuning.BREAK * max(1.0, sizes[(d - 1) // 2] / tuning.MEDIAN_SIZE)
    breaks, bands, any_break = clocks.residuals.breaks, clocks.bands, False
    for b in range(1, len(bands.slow)):
        first, stop = ranks_of(bands, b)
        root = np.exp(0.5 * (bands.slow[b] + bands.fast[b]))
        for k in range(first, stop):
            size = abs(projections[k])
            if slow.eigenvalues[k] < tuning.TIGHT_BELOW and size > limit:
                learned = np.copysign(min(size, tuning.LARGEST_BREAK), projections[k])
                breaks[k], any_break = learned * root * np.sqrt(slow.eigenvalues[k]), True
                bands.fast[b] += tuning.BREAK_GAIN * np.log(min(size, 1e4)) / (stop - first)
                projections[k] = np.copysign(1.0, projections[k])
                for i in range(d):
                    if abs(law.vectors[k, i]) > tuning.PART_OF_A_RELATION:
                        clocks.own_until[i] = slow.count + LONGEST_YOUTH + PROBATION
    if any_break:
        _rebuild(clocks, projections, row)
    return any_break


@kernel
def _rebuild(clocks: Clocks, projections: Floats, row: Floats) -> None:
    """Set x to the row that has these whitened projections."""
    law, cells = clocks.law, clocks.cells
    vectors.add_to(projections, 1.0, law.shift)
    apply_tilt(law.tilt, 0.5, projections, cells.spare)
    vectors.multiply(projections, law.roots)
    vectors.clear(row)
    vectors.add_transposed_times(law.vectors, projections, row)
    for i in range(law.d):
        cells.x[i] = law.mean[i] + np.exp(0.5 * cells.level) * law.scale[i] * row[i]
