"""What Python calls, for a book that the tracker does not carry and for its gradients."""

from regauge._kernels.clocks.next_row import NextRow, Spare
from regauge._kernels.clocks.past import Past
from regauge._kernels.native.jit import entry
from regauge._kernels.risk import own_past
from regauge._kernels.risk.assess import Assessment, assess
from regauge._kernels.risk.blend import blend
from regauge._kernels.risk.exposure import Exposure, expose, pull_back, slope_of_variance
from regauge._kernels.risk.losses import Nodes, nodes_of_one_row
from regauge.arrays import Floats

_STEP = 1e-6


@entry
def assess_book(
    near: NextRow,
    level: float,
    one_row: Nodes,
    far: NextRow,
    nodes: Nodes,
    past: Past,
    job: Assessment,
) -> None:
    nodes_of_one_row(near, level, one_row, job.near.variances)
    assess(near, one_row, far, nodes, past, job)


@entry
def blend_slopes(figures: Floats, sizes: Floats, out: Floats) -> None:
    """The gradient of `blend`, by central differences. `sizes` has each figure's natural size."""
    for i in range(len(out)):
        value, step = figures[i], _STEP * sizes[i]
        if step > 0.0:
            figures[i] = value + step
            above = blend(figures)
            figures[i] = value - step
            out[i], figures[i] = (above - blend(figures)) / (2.0 * step), value


@entry
def variance_slope(
    law: NextRow, weights: Floats, of_market: float, of_rest: float, book: Exposure, spare: Spare
) -> None:
    """weights = the gradient of of_market m^2 + of_rest rest_variance, at those weights."""
    expose(law, weights, book, spare)
    slope_of_variance(law, book, of_market, of_rest, weights)
    pull_back(law, weights, spare)


@entry
def tail_window(n: int, level: float, kind: int) -> tuple[float, float, float]:
    return own_past.tail_window(n, level, kind)


@entry
def to_weights(law: NextRow, slopes: Floats, spare: Spare) -> None:
    """Turn gradients in a into gradients in the weights."""
    for k in range(len(slopes)):
        pull_back(law, slopes[k], spare)
