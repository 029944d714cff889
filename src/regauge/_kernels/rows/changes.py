"""Assets that have changed for good, as when a peg ends or begins, or twins part.

All assets share one Y, so it would pass such a change on to the others. A changed asset is
therefore *set aside*: it counts as missing until it has been learned anew, as a listing is. What it
did to Y before it was found is taken back.
"""

import numpy as np

from regauge._kernels import tuning
from regauge._kernels.covariance.store import Covariance
from regauge._kernels.em.eta import RunningEta
from regauge._kernels.native import lapack
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.parts import Part, array
from regauge._kernels.native.sums import dot
from regauge._kernels.row import Row
from regauge._kernels.tuning import LOUD, QUIET, RECENT_CAP, RECENT_WEIGHT
from regauge.arrays import Floats, Integers

UNCHANGED, RESCALED, PARTED = range(3)


class Changes(Part):
    recent: Floats = array("slot")  # an asset's recent size, less 1
    any_odd: bool  # whether a recent size is loud or quiet
    kind: Integers = array("column", dtype=int)  # of an asset that is set aside
    any_aside: bool  # it may stay set for a row too long


@kernel
def _is_odd(recent: float) -> bool:
    return (recent > LOUD - 1.0) | (recent < QUIET - 1.0)


@kernel
def note_sizes(changes: Changes, eta: RunningEta, cov: Covariance, row: Row) -> None:
    """A cell's size is from its mean or from 0, whichever is nearer. Zeros make no asset quiet."""
    recent, units, v, m, n_odd = changes.recent, cov.unit, row.v, eta.m, 0
    scale = 1.0 / np.sqrt(1.0 + 0.5 * eta.c)  # about the typical Y
    for at in range(row.n_gaps):
        row.kept[at] = recent[row.gaps[at]]
    for i in range(cov.d):
        size = min(min(abs(v[i]), abs(v[i] + m[i])) * units[i] * scale, RECENT_CAP)
        recent[i] += RECENT_WEIGHT * (
            (size - 1.0 if size > 0.0 else min(recent[i], 0.0)) - recent[i]
        )
        n_odd += _is_odd(recent[i])
    for at in range(row.n_gaps):
        recent[row.gaps[at]] = row.kept[at]
        n_odd += _is_odd(row.kept[at])
    changes.any_odd = n_odd > 0


@kernel
def usual_sizes(sizes: Floats, n: int, is_outsized: bool) -> tuple[float, float]:
    """The range of recent sizes that are no change, beside these n. It sorts them.

    Assets are loud or quiet beside the others, since a change of all is a change of Y. But no crash
    is outsized for long, so then none need be calm.
    """
    lapack.sort(sizes, n)
    if is_outsized and sizes[n - 1] > tuning.LOUD_WHEN_OUTSIZED:
        return 0.0, 0.5 * LOUD
    least = QUIET * min(sizes[n - 1], 1.0)
    most = LOUD * max(sizes[int(tuning.CALM_PART * (n - 1))] / tuning.USUAL_SIZE, 1.0) ** 2
    n_quiet, loud = 0, 0.0
    for i in range(n):
        n_quiet += sizes[i] < least
        loud += sizes[i] * sizes[i] * (sizes[i] > most)
    return (
        least if n_quiet >= tuning.MANY_QUIET * n else 0.0,
        most if loud >= tuning.MUCH_LOUD * dot(sizes, sizes, n) else np.inf,
    )
