"""Running means of the rows as they came. Unlike eta, they do not follow the gauge."""

from regauge._kernels.laws.posterior import Posterior
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.parts import Part
from regauge._kernels.tuning import LARGEST_MARKET_EXCESS


class Means(Part):
    """With f the market's return, about its mean."""

    y: float  # of E[Y | x]
    inverse: float  # of E[1/Y | x]
    plain: float  # of f^2
    weighted: float  # of f^2 E[1/Y | x]


@kernel
def start_means(means: Means, c: float, market_variance: float) -> None:
    means.y, means.inverse, means.weighted = 1.0 + c, 1.0, market_variance
    means.plain = means.y * means.weighted


@kernel
def move_means(means: Means, post: Posterior, f: float, w: float) -> None:
    means.y += w * (post.mean - means.y)
    means.inverse += w * (post.inverse - means.inverse)
    means.plain += w * (f * f - means.plain)
    means.weighted += w * (f * f * post.inverse - means.weighted)


@kernel
def market_excess(means: Means) -> float:
    """The market's variance over E[Y] times its part of S. A clock of its own makes that large."""
    if not means.weighted > 0.0:
        return 1.0
    excess = means.plain / (means.y * means.weighted)
    return min(max(excess, 1.0 / LARGEST_MARKET_EXCESS), LARGEST_MARKET_EXCESS)
