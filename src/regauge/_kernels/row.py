"""The row at hand, as it passes from one phase of the step to the next."""

from typing import NamedTuple

from regauge._kernels.laws.posterior import Posterior
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.parts import Part, array
from regauge.arrays import Floats, Integers


class Seen(NamedTuple):
    """A row's observed cells, O, in the metric of A."""

    n: int  # their number
    rank: float  # the dimensions that they fill
    log_det: float  # log|A_OO|
    vv: float  # v_O' inverse(A_OO) v_O
    vg: float
    gg: float


class Row(Part, lasting=False):
    v: Floats = array("slot")  # x - m; zero beyond the first d slots
    u: Floats = array("slot")  # P v
    n_gaps: int
    gaps: Integers = array("slot", dtype=int)  # the slots that the row lacks
    slope: Floats = array("slot")  # by gap: how its mean moves with Y
    n_resumed: int  # cells that end a gap or a halt
    log_jacobian: float  # of restating those
    stillness: float  # the chance that coarse ticks make all its cells zero; 0 if that is slight
    is_still: bool  # whether they have
    seen: Seen
    posterior: Posterior
    kept: Floats = array("slot")  # by gap: a cell that is set aside for a moment
    spare: Floats = array("slot")  # for any kernel, until it returns


@kernel
def flag_gaps(row: Row, d: int, is_gap: Floats) -> None:
    """Write 1 for each gap and 0 for each cell."""
    for i in range(d):
        is_gap[i] = 0.0
    for i in range(row.n_gaps):
        is_gap[row.gaps[i]] = 1.0
