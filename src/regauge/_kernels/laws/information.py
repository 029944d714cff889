"""How much a row tells about its Y."""

from regauge._kernels.laws.posterior import Posterior
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.parts import Part
from regauge._kernels.tuning import LEAST_ODDS, MOST_ODDS


@kernel
def skew_rates(c: float, spread: float, d: float) -> tuple[float, float]:
    """The share of the information on gamma that X carries, and of its error that a row corrects.

    The first is exact for Student's t with the same c, and close for the other families.
    """
    observed = c * (d + 2.0) / (c * (d + 4.0) + 2.0)
    return observed, 1.0 - (1.0 - observed) * c / spread


class Information(Part):
    """Running sums for the odds that a row's information on gamma is lost with its Y."""

    lost: float
    kept: float


@kernel
def lost_spread(information: Information, c: float, n: float) -> float:
    """The part of c that n cells do not reveal. The information on gamma is c less that.

    It is the mean of Var(1/Y | x) / E[1/Y | x]^2. For Student's t the odds against the rest of c
    are 2 / (c (n + 2)), and the running sums say how many times that they are for this law.
    """
    factor = information.lost / information.kept if information.kept > 0.0 else 1.0
    odds = 2.0 * min(max(factor, LEAST_ODDS), MOST_ODDS)
    return c * odds / (odds + c * (n + 2.0))


@kernel
def move_information(
    information: Information, post: Posterior, c: float, n: float, size: float, w: float
) -> None:
    """For a row with this Mahalanobis `size` a cell. It weighs as in the information on mu."""
    weight = size * post.inverse * post.inverse / (c * c * (n + 2.0))
    lost = min(post.variation, c)
    information.lost += w * (0.5 * weight * lost * c * (n + 2.0) - information.lost)
    information.kept += w * (weight * (c - lost) - information.kept)
