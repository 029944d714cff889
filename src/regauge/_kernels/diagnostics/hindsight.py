"""Taking back what a few rows did to the law of Y and to the skew, once they prove misleading.

Only these need it, since a large row has a small weight in S, in m and in E[1/Y].
"""

import numpy as np

from regauge._kernels.covariance.store import Covariance
from regauge._kernels.covariance.update import scale_skew
from regauge._kernels.diagnostics.skew import Skew
from regauge._kernels.em.eta import RunningEta, clip_spread
from regauge._kernels.em.means import Means
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.parts import Part, array
from regauge._kernels.tuning import HINDSIGHT_ROWS
from regauge.arrays import Floats

_OLDER, _NEWER = range(2)
_N_NUMBERS = 15


class Hindsight(Part):
    """Two memories, of which the older is from before the rows that are to blame."""

    is_valid: bool  # other assets end that
    blame: float  # the share of all since then that is to be taken back
    numbers: Floats = array(2, _N_NUMBERS)
    slopes: Floats = array(2, "slot")  # of the skew, times the assets' deviations


@kernel
def add_blame(past: Hindsight, share: float) -> None:
    past.blame += (1.0 - past.blame) * share


@kernel
def _numbers(eta: RunningEta, cov: Covariance, means: Means, skew: Skew) -> tuple[float, ...]:
    return (
        eta.c,
        eta.log_y,
        cov.signal,
        skew.along,
        skew.signal,
        skew.slopes_noise,
        skew.null_variance,
        skew.theta_along,
        skew.signal_along,
        skew.both_along,
        skew.along_noise,
        skew.overlap,
        means.y,
        means.inverse,
        means.plain,
    )


@kernel
def _copy(past: Hindsight, source: int, target: int, d: int) -> None:
    for k in range(_N_NUMBERS):
        past.numbers[target, k] = past.numbers[source, k]
    for i in range(d):
        past.slopes[target, i] = past.slopes[source, i]


@kernel
def _remember(past: Hindsight, eta: RunningEta, cov: Covariance, means: Means, skew: Skew) -> None:
    _copy(past, _NEWER, _OLDER, cov.d)
    for k, number in enumerate(_numbers(eta, cov, means, skew)):
        past.numbers[_NEWER, k] = number
    for i in range(cov.d):
        past.slopes[_NEWER, i] = skew.slopes[i] * skew.deviations[i]


@kernel
def _take_back(past: Hindsight, eta: RunningEta, cov: Covariance, means: Means, skew: Skew) -> None:
    """g keeps its direction, and only loses length."""
    share, c = past.blame, eta.c
    _copy(past, _OLDER, _NEWER, cov.d)
    mixed = past.numbers[_NEWER]
    for k, number in enumerate(_numbers(eta, cov, means, skew)):
        mixed[k] = number + share * (mixed[k] - number)
    if mixed[2] < cov.signal:
        scale_skew(cov, eta.g, np.sqrt(mixed[2] / cov.signal))
    least = min(c, 2.0 * cov.signal)  # Y keeps more spread than g explains
    eta.c, eta.log_y = clip_spread(mixed[0], mixed[1], least, np.inf)
    skew.along, skew.signal, skew.slopes_noise, skew.null_variance = mixed[3:7]
    skew.theta_along, skew.signal_along, skew.both_along = mixed[7:10]
    skew.along_noise, skew.overlap, means.y, means.inverse, means.plain = mixed[10:]
    for i in range(cov.d):
        skew.slopes[i] += share * (past.slopes[_OLDER, i] / skew.deviations[i] - skew.slopes[i])
        skew.latest[i] *= 1.0 - share
    skew.latest_along *= 1.0 - share
    _copy(past, _OLDER, _NEWER, cov.d)


@kernel
def look_back(
    past: Hindsight, eta: RunningEta, cov: Covariance, means: Means, skew: Skew, now: int
) -> None:
    """After a row has been learned. If Y's spread has not grown, no harm was done."""
    if not past.is_valid:
        _remember(past, eta, cov, means, skew)
        _copy(past, _NEWER, _OLDER, cov.d)
    elif past.blame > 0.0 and past.numbers[_OLDER, 0] < eta.c:
        _take_back(past, eta, cov, means, skew)
    elif now % HINDSIGHT_ROWS == 0:
        _remember(past, eta, cov, means, skew)
    past.is_valid, past.blame = True, 0.0
