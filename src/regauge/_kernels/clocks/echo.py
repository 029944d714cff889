"""Jumps that come back: a firm's earnings, every quarter.

An asset's own log variance gets a weighted sum of its jumps one to four quarters ago. The weights
are shared by all assets, and start at 0, where they stay if the rows have no such rhythm.
"""

import numpy as np

from regauge._kernels.clocks import tuning
from regauge._kernels.clocks.climb import climb, clipped
from regauge._kernels.native import vectors
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.parts import Part, array
from regauge._kernels.native.sums import total
from regauge.arrays import Floats

LAGS = np.concatenate([np.arange(first, last + 1) for first, last in tuning.ECHO_LAGS])
RING = int(LAGS[-1])


class Echo(Part):
    n_rows: int
    jumps: Floats = array(RING, "slot")  # a ring; each row less its mean
    gains: Floats = array(len(LAGS))
    information: float


@kernel
def add_echo(echo: Echo, levels: Floats) -> None:
    for k in range(len(LAGS)):
        if echo.gains[k] > 0.0:
            vectors.add_to(levels, echo.gains[k], echo.jumps[(echo.n_rows - LAGS[k]) % RING])


@kernel
def centre(scores: Floats, seen: Floats, n: int) -> None:
    """Take from the n scores that are seen their mean, and make the others 0."""
    vectors.multiply(scores, seen)
    vectors.add_to(scores, -total(scores, len(scores)) / n, seen)


@kernel
def learn_echo(echo: Echo, scores: Floats, t: Floats, own: Floats, seen: Floats, n: int) -> None:
    """`scores` are those of the own log variances. A jump is measured before `own` is taken out."""
    jumps, information = echo.jumps[echo.n_rows % RING], echo.information
    news = vectors.inner(echo.jumps[(echo.n_rows - 1) % RING], echo.jumps[(echo.n_rows - 1) % RING])
    for k in range(len(LAGS)):
        score = vectors.inner(scores, echo.jumps[(echo.n_rows - LAGS[k]) % RING])
        gain, echo.information = climb(echo.gains[k], information, score, news, tuning.ECHO_PRIOR)
        echo.gains[k] = clipped(gain, 0.0, tuning.LARGEST_ECHO)
    for i in range(len(jumps)):
        jumps[i] = 1.0 + (t[i] * own[i]) ** 2 / tuning.JUMP_SQUARE
    vectors.take_logs(jumps)
    for i in range(len(jumps)):
        jumps[i] = clipped(2.0 * (jumps[i] - tuning.JUMP_FROM), 0.0, tuning.LARGEST_JUMP)
    centre(jumps, seen, n)
    echo.n_rows += 1
