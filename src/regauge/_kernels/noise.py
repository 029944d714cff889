"""What G would be with no true skew, at O(1) a row.

G/c is the R^2 of a weighted regression of Y on X, so by chance alone it is 1 - 1/optimism: d/n for
n equal weights and no ridge. That holds when g is as noisy as it would be with Y observed, which
is so once the EWMA has settled. After a batch fit, or under the 1/t schedule, or with a ridge on
gamma it is not, because each E-step feeds part of gamma's error back into g. So the variance of g
is followed by its own recursion.
"""

from regauge._kernels.jit import kernel
from regauge._kernels.state import State


@kernel
def _rates(state: State) -> tuple[float, float]:
    """The share of the information on gamma that X carries, and of its error that a row corrects.

    The first is exact for Student's t with the same c, and close for the other families.
    """
    s = state.scalars[0]
    observed = s.c * (s.d + 2.0) / (s.c * (s.d + 4.0) + 2.0)
    return observed, 1.0 - (1.0 - observed) * s.c / s.spread


@kernel
def start_noise(state: State) -> None:
    """The noise of a batch fit; none for a model that was given."""
    s = state.scalars[0]
    observed, corrected = _rates(state)
    s.skew_noise = s.weights_squared * observed / (corrected * corrected)


@kernel
def advance_noise(state: State, w: float) -> None:
    s = state.scalars[0]
    observed, corrected = _rates(state)
    s.skew_noise = (1.0 - w * corrected) ** 2 * s.skew_noise + w * w * observed


@kernel
def chance_signal(state: State) -> float:
    s = state.scalars[0]
    odds = (s.optimism - 1.0) * s.skew_noise / s.weights_squared
    return float(s.c * odds / (1.0 + odds))
