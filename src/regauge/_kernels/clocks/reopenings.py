"""How much variance an asset gathers while its market is shut and others trade.

The tracker reads a return after a gap as one row's, or as that of all the gap's rows. A night often
lies between the two, so each asset also learns what a shut row adds to its next return.
"""

from regauge._kernels.clocks import tuning
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.parts import Part, array
from regauge.arrays import Floats


class Reopenings(Part):
    """Fading sums. A square is that of a return over its typical size."""

    squares: float  # of rows on which no gap ends
    n_rows: float
    excesses: Floats = array("slot")  # of the squares after gaps over an ordinary one, in those
    waits: Floats = array("slot")  # of the gaps' rows
    counts: Floats = array("slot")


@kernel
def note_ordinary(reopenings: Reopenings, square: float) -> None:
    reopenings.squares = tuning.PARAMETER_MEMORY * reopenings.squares + square
    reopenings.n_rows = tuning.PARAMETER_MEMORY * reopenings.n_rows + 1.0


@kernel
def note_reopening(reopenings: Reopenings, i: int, square: float, waited: int) -> None:
    keep, ordinary = tuning.REOPENING_MEMORY, (reopenings.squares + 1.0) / (reopenings.n_rows + 1.0)
    largest = tuning.WILD_FROM**2 * rows_spanned(reopenings, i, waited, waited + 1.0)
    reopenings.excesses[i] = keep * reopenings.excesses[i] + min(square / ordinary, largest) - 1.0
    reopenings.waits[i] = keep * reopenings.waits[i] + waited
    reopenings.counts[i] = keep * reopenings.counts[i] + 1.0


@kernel
def rows_spanned(reopenings: Reopenings, i: int, waited: int, reading: float) -> float:
    """The rows' variance of a return after this gap: the tracker's `reading`, unless it is off."""
    if reopenings.counts[i] < tuning.FEWEST_REOPENINGS:
        return reading
    found = 1.0 + waited * max(reopenings.excesses[i] / reopenings.waits[i], 0.0)
    return found if max(found / reading, reading / found) > tuning.READING_IS_OFF else reading
