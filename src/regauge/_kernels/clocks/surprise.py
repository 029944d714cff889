"""How surprising a row was, and in what way.

There are three ways, one for each kind of clock, and each has a *rarity*: about -log of its chance.
The largest names the cause. Together they give the row's size, from which `alarm` makes a p-value.
"""

import numpy as np

from regauge._kernels.clocks import tuning
from regauge._kernels.clocks.cells import Cells
from regauge._kernels.clocks.next_row import NextRow
from regauge._kernels.clocks.residuals import Residuals
from regauge._kernels.columns import ASSETS, EVERYTHING, MARKET
from regauge._kernels.forecast.alarm import move_knots, p_value
from regauge._kernels.native import vectors
from regauge._kernels.native.jit import interpreted, kernel
from regauge._kernels.native.parts import Part, array
from regauge._kernels.tuning import KNOT_LEVELS
from regauge.arrays import Floats, Integers

_ROUNDING = 0.01  # so that no count of cells lies on the border of two kinds


class Alarms(Part):
    """The law of a size depends on how many cells are behind it, so each kind of row has knots."""

    knots: Floats = array(tuning.KINDS_OF_ROW, len(KNOT_LEVELS))
    n_sizes: Integers = array(tuning.KINDS_OF_ROW, dtype=int)


@kernel
def _typical_size(kind: int) -> float:
    return float(1.0 + tuning.LARGER_WITH_FEW * 0.5 ** (kind / tuning.KINDS_A_DOUBLING))


@kernel
def rank_size(alarms: Alarms, size: float, n: int, learning: bool) -> float:
    """The p-value of a row of n cells. A new kind starts from the nearest one that is known."""
    counts = alarms.n_sizes
    kind = known = min(int(tuning.KINDS_A_DOUBLING * np.log2(n + _ROUNDING)), len(counts) - 1)
    if counts[kind] == 0:
        for other in range(len(counts)):
            if counts[other] > 0 and (known == kind or abs(other - kind) <= abs(known - kind)):
                known = other
    stretch = _typical_size(kind) / _typical_size(known) if known != kind else 1.0
    result = p_value(alarms.knots[known], size / stretch)
    if learning:
        vectors.assign(alarms.knots[kind], stretch, alarms.knots[known])
        counts[kind] += 1
        move_knots(alarms.knots[kind], size, counts[kind])
    return result


@kernel
def rarity_of_cell(depth: float, n: int) -> float:
    """That any of n cells is so far out. A t's tail is near exp(-1 - depth/2).

    The depth is nu log(1 + t^2/nu).
    """
    return float(0.5 * depth + 1.0 - np.log(n))


@kernel
def _size_of(first: float, second: float, third: float) -> float:
    """A smooth maximum, bent so that the logit of its rank is about linear in it."""
    most = max(first, second, third)
    others = np.exp(0.5 * (first - most)) + np.exp(0.5 * (second - most))
    most += 2.0 * np.log(others + np.exp(0.5 * (third - most)))
    floor, bend = tuning.SIZE_BEND
    return float(most + bend * np.log(max(most - floor, 0.01)))


def first_knots() -> list[float]:
    """Those of three rarities that are each -log of a uniform, with the lesser two typical."""
    largest = -np.log1p(-((1.0 - np.array(KNOT_LEVELS)) ** (1 / 3)))
    return [interpreted(_size_of)(each, min(each / 2, 1), min(each / 2, 1)) for each in largest]


@kernel
def size_and_cause(law: NextRow, cells: Cells, residuals: Residuals) -> tuple[float, int]:
    most = market = 0.0
    for i in range(law.d):
        most = max(most, law.tails.freedom[i] * residuals.spreads[i])
        market += cells.turned_market[i] * residuals.weights[i] * residuals.t[i]
    of_asset, of_all = rarity_of_cell(most, cells.n), cells.posterior.rarity_y
    of_market = cells.posterior.rarity_u + 0.5 * (market * market - 1.0)
    of_all *= 1.0 + tuning.CELLS_TO_SEE_Y / cells.n  # few cells leave its posterior near its prior
    # Of a lone cell the rarities are flat about 0, where they could not rank the calm rows.
    calm = np.log(max(vectors.inner(residuals.squares, cells.seen) / cells.n, 1e-12)) / cells.n**2
    size = _size_of(of_asset, of_all, of_market) + calm
    if of_asset >= max(of_all, of_market) or cells.n == 1:
        return size, ASSETS
    return size, MARKET if of_market > of_all else EVERYTHING


@kernel
def few_stand_out(cells: Cells, d: int, large: Floats) -> bool:
    """Mark the `large` cells. Returns whether they are a few, beside which the rest is ordinary.

    Several jumps at once are likelier under a large Y than each by itself, so the posterior of Y
    does not tell them from a storm.
    """
    n_large, of_large, of_rest = 0, 0.0, 0.0
    for i in range(d):
        square = cells.turned[i] * cells.turned[i]
        is_large = square > tuning.WILD_FROM**2
        large[i], n_large = is_large, n_large + is_large
        of_large += square * is_large
        of_rest += square * (not is_large)
    n_rest = cells.n - n_large
    is_apart = of_large * n_rest > tuning.STANDS_OUT**2 * of_rest * n_large
    return n_large <= n_rest and of_large > of_rest and is_apart
