"""What is left of a row once its clocks are taken out. All else is learned from that.

Each cell is weighted by E[1/(Y U_i) | x], as in EM. So an earnings jump counts for a few standard
deviations, however large it was.
"""

import numpy as np

from regauge._kernels.clocks import gaps, tuning
from regauge._kernels.clocks.cells import Cells, Posterior
from regauge._kernels.clocks.climb import clipped
from regauge._kernels.clocks.next_row import NextRow
from regauge._kernels.native import vectors
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.parts import Part, array
from regauge.arrays import Floats


class Residuals(Part, lasting=False):
    is_lumpy: bool  # whether so many cells are coarse that the row tells nothing of the tails
    # By asset, and 0 in a gap.
    t: Floats = array("slot")  # s_i / sqrt(Y): a Student t
    spreads: Floats = array("slot")  # log(1 + t^2/nu)
    weights: Floats = array("slot")  # sqrt(E[1/U_i | x])
    squares: Floats = array("slot")  # (t * weights)^2, which averages 1
    wild: Floats = array("slot")  # 1 where the guard has found the cell so
    coarse: Floats = array("slot")  # 1 where ticks make many returns zero
    # With the gaps filled. Both have a variance of about 1.
    normal: Floats = array("slot")
    projections: Floats = array("slot")  # V normal
    mean_square: float  # of those
    twins: Floats = array("slot")  # by eigenvector; see `relations`
    # The same as `normal`, with a little of the jumps left in.
    kept: Floats = array("slot")


@kernel
def _without_clocks(cells: Cells, white: Floats, market: Floats, out: Floats) -> None:
    vectors.assign(out, 1.0, white)
    vectors.add_to(out, cells.posterior.market - vectors.inner(white, market), market)
    vectors.assign(out, np.sqrt(cells.posterior.inverse_y), out)


@kernel
def weigh_cells(law: NextRow, cells: Cells, residuals: Residuals) -> None:
    """Fill what is by asset, after an E-step."""
    t, freedom = residuals.t, law.tails.freedom
    _without_clocks(cells, cells.turned, cells.turned_market, t)
    for i in range(len(t)):
        ratio = 1.0 + t[i] * t[i] / freedom[i]
        weight = (1.0 + 1.0 / freedom[i]) / ratio
        residuals.spreads[i], residuals.weights[i] = ratio, np.sqrt(weight)
        residuals.squares[i] = weight * t[i] * t[i]
    vectors.take_logs(residuals.spreads)


@kernel
def match_moments(law: NextRow, cells: Cells, residuals: Residuals) -> None:
    """Give coarse cells the fixed weights under which their variance is learned.

    Weights by size would take every move for a jump, and let the scale collapse on the zeros. If
    many cells are coarse, Y and U would do the same, so they are taken at their means.
    """
    common, market, post = law.tails.common, law.tails.market, cells.posterior
    lumpy = vectors.inner(residuals.coarse, cells.seen) >= tuning.LUMPY_SHARE * cells.n
    inverse_y = 1.0 / common.mean if lumpy else post.inverse_y
    if lumpy:
        along = vectors.inner(cells.turned, cells.turned_market) / np.sqrt(market.mean)
        cells.posterior = Posterior(post[0], 0.0, inverse_y, 0.0, 0.0, 0.0, 0.0, along, 0.0)
        weigh_cells(law, cells, residuals)
    for i in range(law.d):
        if lumpy or residuals.coarse[i] != 0.0:
            square, nu = residuals.t[i] ** 2, law.tails.freedom[i]
            weight = (1.0 - 2.0 / nu) / (1.0 if lumpy else common.mean * common.mean_inverse)
            weight = min(weight, tuning.LARGEST_COARSE_SQUARE / max(square, 1e-300))
            residuals.weights[i], residuals.squares[i] = np.sqrt(weight), weight * square
    residuals.is_lumpy = lumpy


@kernel
def complete(law: NextRow, cells: Cells, residuals: Residuals, n_rows: int) -> None:
    """Fill the rest, after `weigh_cells`."""
    normal, kept, projections = residuals.normal, residuals.kept, residuals.projections
    weights, largest = residuals.weights, tuning.LARGEST_JUMP_KEPT
    _without_clocks(cells, cells.white, cells.market, kept)
    if cells.n < law.d:  # what the cells tell of a gap is weighted as they are, on the whole
        whole = vectors.inner(residuals.t, residuals.t)
        weight = np.sqrt(vectors.inner(residuals.squares, cells.seen) / max(whole, 1e-300))
        for i in range(law.d):
            weights[i] = weights[i] if cells.seen[i] != 0.0 else weight
    for i in range(len(kept)):
        normal[i] = weights[i] * kept[i]
        share = 0.0 if residuals.is_lumpy else tuning.JUMP_KEPT
        kept[i] = share * (clipped(kept[i], -largest, largest) - normal[i])
    if cells.n < law.d:
        gaps.add_stand_in(law, cells, n_rows, normal)
    vectors.add_to(kept, 1.0, normal)
    vectors.times(law.vectors, normal, projections)
    for k in range(len(projections)):
        projections[k] = clipped(projections[k], -tuning.LARGEST_FACTOR, tuning.LARGEST_FACTOR)
    residuals.mean_square = vectors.inner(projections, projections) / law.d
