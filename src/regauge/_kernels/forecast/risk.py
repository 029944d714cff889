"""A portfolio's return."""

import numpy as np

from regauge._kernels.config import Config
from regauge._kernels.native.jit import kernel
from regauge.arrays import Floats, Marks
from regauge.limits import LARGEST_VALUE
from regauge.words import CLOSED, SUSPECT


@kernel
def portfolio_return(
    config: Config, weights: Floats, values: Floats, marks: Marks, status: int
) -> tuple[float, float]:
    """What the portfolio returned, and what is to be learned of that.

    Weights of NaN share 1 equally among the assets quoted. Otherwise an asset without a quote has
    not moved, and its next return will span the gap. A wild value is not learned if others remain,
    nor is a row that is suspect as a whole.
    """
    whole = calm = 0.0
    n = n_calm = 0
    equal, outsized = np.isnan(weights[0]), status == SUSPECT
    for j in range(len(values)):
        value, weight = values[j], 1.0 if equal else weights[j]
        outsized &= marks[j] != SUSPECT
        if value == value and weight != 0.0:
            part = weight * (
                np.expm1(min(value, 100.0)) if config.from_log else config.unit * value
            )
            whole, n = whole + part, n + 1
            if marks[j] != SUSPECT:
                calm, n_calm = calm + part, n_calm + 1
    if n == 0 or status == CLOSED:
        return np.nan, np.nan
    if equal:
        whole, calm = whole / n, calm / max(n_calm, 1)
    learned = min(max(calm if n_calm > 0 else whole, -LARGEST_VALUE), LARGEST_VALUE)
    return whole, np.nan if outsized else learned
