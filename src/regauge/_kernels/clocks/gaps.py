"""Rows with gaps.

The cells that are seen tell only the part of s in a subspace, the span of their rows of A. That
part is taken, and turned onto the seen assets' own axes by the shortest rotation. The map is
linear, and whitens the cells exactly. So their law is a proper density, with the mean and, given Y
and U, the scale matrix of the whole law's margin. Only the assets' own tails are approximate.
"""

import numpy as np

from regauge._kernels.clocks.cells import Cells
from regauge._kernels.clocks.next_row import NextRow, loadings, whiten
from regauge._kernels.native import lapack, vectors
from regauge._kernels.native.jit import kernel
from regauge.arrays import Floats

_LEAST_EIGENVALUE = 1e-24


@kernel
def _by_gaps(law: NextRow, cells: Cells) -> bool:
    return 2 * cells.n >= law.d


@kernel
def find_basis(law: NextRow, cells: Cells) -> float:
    """Span the gaps' side or the cells'. Returns half the log determinant of the cells' AA'."""
    by_gaps, basis, k = _by_gaps(law, cells), cells.span, 0
    log_det = law.log_det if by_gaps else 0.0
    for i in range(law.d):
        if (cells.seen[i] == 0.0) != by_gaps:
            continue
        line = basis[k]
        if by_gaps:
            vectors.clear(line)
            line[i] = 1.0
            whiten(law, line, 1.0, False, cells.spare)
        else:
            loadings(law, i, line, cells.spare)
        for before in range(k):
            vectors.add_to(line, -vectors.inner(basis[before], line), basis[before])
        length = np.sqrt(vectors.inner(line, line))
        vectors.assign(line, 1.0 / length, line)
        cells.sides[k], log_det, k = i, log_det + np.log(length), k + 1
    cells.n_basis = k
    # The projector's block on that side. Its eigenvalues are the squared cosines of the rotation.
    for a in range(k):
        for b in range(a + 1):
            entry = 0.0
            for r in range(k):
                entry += basis[r, cells.sides[a]] * basis[r, cells.sides[b]]
            cells.block[a, b] = entry
    lapack.eigen(cells.block, k, cells.eigenvalues, cells.work, cells.integer_work)
    return log_det


@kernel
def project(law: NextRow, cells: Cells, vector: Floats, on_seen: bool) -> None:
    """Keep the part of the vector that the cells tell or, if not `on_seen`, the other."""
    weights, within = cells.small[0], on_seen != _by_gaps(law, cells)
    for r in range(cells.n_basis):
        weights[r] = vectors.inner(cells.span[r], vector)
    if within:
        vectors.clear(vector)
    for r in range(cells.n_basis):
        vectors.add_to(vector, weights[r] if within else -weights[r], cells.span[r])


@kernel
def turn(law: NextRow, cells: Cells, vector: Floats, turned: Floats) -> None:
    """Rotate a projected vector onto the axes of the assets that are seen."""
    by_gaps, k, sides, side = _by_gaps(law, cells), cells.n_basis, cells.sides, cells.small[1]
    vectors.clear(side)
    for r in range(k):
        along, cosine = 0.0, np.sqrt(max(cells.eigenvalues[r], _LEAST_EIGENVALUE))
        for a in range(k):
            along += cells.block[r, a] * vector[sides[a]]
        along /= cosine * (1.0 + cosine) if by_gaps else cosine
        for a in range(k):
            side[sides[a]] += along * cells.block[r, a]
    if by_gaps:
        project(law, cells, side, False)
        vectors.add_to(side, -1.0, vector)
        vectors.multiply(side, cells.seen)
    vectors.assign(turned, -1.0 if by_gaps else 1.0, side)


@kernel
def hashed_sign(key: int, n_rows: int) -> float:
    mixed = (key + 1_000_003 * (n_rows % 2_003)) % 2**31
    for _ in range(3):
        mixed = ((mixed ^ (mixed >> 15)) * 1_540_483_477 + 1) % 2**31
    return 1.0 if mixed & 2**20 else -1.0


@kernel
def add_stand_in(law: NextRow, cells: Cells, n_rows: int, vector: Floats) -> None:
    """Add noise of unit variance in what the cells do not tell, so that gaps shrink no variance.

    Each asset's sign is a hash of the row's number and its loading on the market, so neither the
    order of the columns nor their units matter.
    """
    noise = cells.small[2]
    vectors.clear(noise)
    for i in range(law.d):
        noise[i] = hashed_sign(int(1e6 * abs(law.vectors[0, i])), n_rows)
    project(law, cells, noise, False)
    vectors.add_to(vector, 1.0, noise)
