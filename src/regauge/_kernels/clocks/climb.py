"""How every gain and shape of the clocks is learned: by Newton steps, within limits."""

from regauge._kernels.clocks import tuning
from regauge._kernels.native.jit import kernel


@kernel
def clipped(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@kernel
def climb(
    value: float, information: float, score: float, news: float, prior: float
) -> tuple[float, float]:
    """One recursive Newton step on a parameter. Returns it, and the information behind it.

    `score` is the row's gradient, and `news` the information in the row.
    """
    information = tuning.PARAMETER_MEMORY * information + news
    return value + score / (information + prior), information
