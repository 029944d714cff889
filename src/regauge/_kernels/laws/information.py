"""How much a row tells about its Y."""

from regauge._kernels.native.jit import kernel


@kernel
def skew_rates(c: float, spread: float, d: int) -> tuple[float, float]:
    """The share of the information on gamma that X carries, and of its error that a row corrects.

    The first is exact for Student's t with the same c, and close for the other families.
    """
    observed = c * (d + 2.0) / (c * (d + 4.0) + 2.0)
    return observed, 1.0 - (1.0 - observed) * c / spread
