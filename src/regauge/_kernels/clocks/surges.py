"""After a jump: was it alone, or has the asset's volatility leapt, as when a peg ends?

The levels move by a bounded score, and would take weeks to follow a leap. So a jump opens a second
filter for its asset: the chances that its volatility is now 1, 2, 4, ... 128 times what it was.
Each return updates them by Bayes' rule, and their mean log variance, the *surge*, is added to the
asset's scale. It closes once 1 is all but certain, or the asset is learned anew.
"""

import numpy as np

from regauge._kernels.clocks import tuning
from regauge._kernels.clocks.jumps import Jumps
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.parts import Part, array
from regauge.arrays import Floats

_N, _NU = tuning.SURGE_STEPS, tuning.ALONE_FREEDOM
_MULTIPLES = 2.0 ** np.arange(_N)


class Surges(Part):
    levels: Floats = array("slot")
    chances: Floats = array(_N, "slot")  # of use only while the level is above 0


@kernel
def _filter(surges: Surges, i: int, square: float, is_jump: bool, trust: float) -> float:
    """The next surge, after a return with this square. `trust` multiplies the odds of a leap."""
    chances, level, mass = surges.chances, surges.levels[i], 0.0
    square *= np.exp(level)
    for j in range(_N):
        before = chances[j, i] if level > 0.0 else 1.0 * (j == 0)
        before *= (trust if j > 0 else 1.0) / _MULTIPLES[j]
        chances[j, i] = before / (1.0 + square / (_NU * _MULTIPLES[j] ** 2)) ** ((_NU + 1) // 2)
        mass += chances[j, i]
    leap, reach = 0.0, 1
    if is_jump:
        leap = tuning.LIKELIEST_LEAP * square / (square + tuning.LEAP_HALF_AS_LIKELY**2)
        reach = int(min(max(0.5 * np.log2(square / tuning.JUMP_OVER_LEAP**2), 1.0), _N - 1.0))
    halves, ends = tuning.SURGE_HALVES, tuning.SURGE_ENDS
    risen = level = variance = 0.0
    for j in range(1, _N):
        above = chances[j + 1, i] if j + 1 < _N else 0.0
        kept = ((1.0 - halves - ends) * chances[j, i] + halves * above) / mass
        chances[j, i] = chance = (1.0 - leap) * kept + leap * (j <= reach) / reach
        risen, level = risen + chance, level + chance * j * np.log(4.0)
        variance += chance * _MULTIPLES[j] ** 2
    chances[0, i] = 1.0 - risen
    if is_jump:  # all is still open, and too low a forecast costs far more than too high a one
        level = np.log(chances[0, i] + variance)
    return level if level > tuning.LEAST_SURGE else 0.0


@kernel
def move_surges(surges: Surges, jumps: Jumps, seen: Floats, d: int, drift: Floats) -> None:
    """Each surge hands a little of itself to `drift`.

    A return that undoes a jump makes a leap unlikely, and counts only for what is left.
    """
    levels, squares = surges.levels, jumps.squares
    for i in range(d):
        is_jump = squares[i] > tuning.SURGE_FROM**2
        if is_jump or (levels[i] > 0.0 and seen[i] != 0.0):
            left = jumps.left[i]
            trust = tuning.TRUST_IF_UNDONE if left < 1.0 else 1.0
            levels[i] = _filter(surges, i, squares[i] * left**2, is_jump and left == 1.0, trust)
            drift[i] += tuning.SURGE_HANDED_ON * levels[i]
