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
from regauge._kernels.native import vectors
from regauge._kernels.native.jit import interpreted, kernel
from regauge._kernels.tuning import KNOT_LEVELS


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
