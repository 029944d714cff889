"""The part of the signal g'Pg that is noise, at O(1) a row.

A row adds to the signal a square, which it would add without any skew, and a product with the past,
which is as often negative as positive unless there is skew. The floor is the running sum of the
squares. It fades as the signal does, whatever the cause: the EWMA, a new ridge, gaps or listings.
"""

from regauge._kernels.covariance.store import Covariance
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.parts import Part
from regauge._kernels.row import Seen

_LARGEST_CARRY = 2.0  # only rounding, or a gap in a signal next to 0, asks for more


class Noise(Part):
    floor: float
    signal: float  # what it is the floor of


@kernel
def start_noise(noise: Noise, cov: Covariance, c: float, lost: float, optimism: float) -> None:
    """The floor of a batch fit.

    The signal over c is the R^2 of a regression of Y on X, so by chance it is 1 - 1/optimism if Y
    is observed. As far as it is not, each E-step has fed gamma's error back into g.
    """
    observed, corrected = 1.0 - lost / c, 1.0 - lost / cov.spread
    odds = (optimism - 1.0) * observed / (corrected * corrected)
    noise.floor, noise.signal = c * odds / (1.0 + odds), cov.signal


@kernel
def floor_of(noise: Noise, signal: float) -> float:
    return noise.floor * signal / noise.signal if noise.signal > 0.0 else noise.floor


@kernel
def advance_noise(
    noise: Noise,
    cov: Covariance,
    seen: Seen,
    before: float,
    lost: float,
    w: float,
    inverse_y: float,
) -> None:
    """After a row that was `seen` has been learned. The signal was `before`."""
    rescale = 1.0 - w + w * inverse_y
    f = w * inverse_y / rescale
    scale = (w - f) * rescale / ((1.0 - w) * (1.0 + f * seen.vv))
    square, product = scale * (w - f) * seen.vv, scale * 2.0 * (1.0 - w) * seen.vg
    # The E-step leans on the model's gamma, so a part of the product only echoes the noise.
    echo = 2.0 * w * lost / ((1.0 + lost) * cov.spread) * seen.n / cov.d
    carry = (cov.signal - square - product) / before + echo if before > 0.0 else 1.0
    noise.floor = min(max(carry, 0.0), _LARGEST_CARRY) * floor_of(noise, before) + square
    noise.signal = cov.signal
