"""The row at hand, as it passes through the E-step of the clocks."""

from typing import NamedTuple

import numpy as np

from regauge._kernels.clocks.next_row import Spare
from regauge._kernels.clocks.tails import MARKET_NODES
from regauge._kernels.native.parts import Part, array
from regauge.arrays import Floats, Integers


class Posterior(NamedTuple):
    """A row's density, and means given the row."""

    log_density: float
    log_y: float
    inverse_y: float
    rarity_y: float
    log_u: float
    inverse_u: float
    rarity_u: float
    market: float  # v's, as a root mean square with a sign
    skew_score: float  # as if the cells were normal given Y


class Cells(Part, lasting=False):
    # What is given.
    x: Floats = array("slot")
    seen: Floats = array("slot")  # 1, or 0 in a gap
    level: float  # the log variance for the time of day
    # The n cells that are seen, whitened. With gaps, these are projected on what the cells tell,
    n: int
    white: Floats = array("slot")
    market: Floats = array("slot")
    market_share: float  # the squared length that v has kept, before it was made 1 again
    # and these are the same two, turned so as to be 0 in the gaps.
    turned: Floats = array("slot")
    turned_market: Floats = array("slot")
    posterior: Posterior
    # For the posterior.
    ratios: Floats = array("slot", MARKET_NODES)
    log_terms: Floats = array("node", MARKET_NODES)
    by_market: Floats = array(4, MARKET_NODES)
    # For gaps: orthonormal rows that span the gaps' side or the cells', whichever are fewer.
    n_basis: int
    sides: Integers = array("slot", dtype=int)
    span: Floats = array("gap", "slot")
    block: Floats = array("gap", "gap")
    small: Floats = array(3, "slot")
    # For any eigendecomposition.
    eigenvalues: Floats = array("slot")
    work: Floats = array("eigen_floats")
    integer_work: Integers = array("eigen_integers", dtype=np.int32)
    spare: Spare
