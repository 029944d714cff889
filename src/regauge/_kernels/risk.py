"""A portfolio's return, and the VaR and ES of a tracker of one asset."""

import numpy as np

from regauge._kernels import codes
from regauge._kernels.jit import entry, kernel
from regauge._kernels.m_step import current_law, unexplained
from regauge._kernels.state import SCALE, G, M, State
from regauge._kernels.tail import lower_quantile
from regauge.arrays import Floats, Marks

_TOLERANCE = 1e-5  # a forecast is not known to a tenth of that, and one pass is then mostly enough


@kernel
def write_risk(state: State, out: Floats, remember: bool) -> None:
    """The forecast for the coming row, as positive losses. It starts from the last quantile."""
    s, vectors = state.scalars[0], state.vectors
    gamma = vectors[G, 0] / s.spread
    sigma = np.sqrt(s.inflation * np.exp(s.log_det) * unexplained(s.spread, s.signal) / s.spread)
    quantile, mean = lower_quantile(
        current_law(state), gamma / sigma, s.var_level, s.quantile, _TOLERANCE
    )
    if remember:
        s.quantile = quantile
    out[codes.VAR] = vectors[SCALE, 0] * (gamma - sigma * quantile) - vectors[M, 0]
    out[codes.ES] = vectors[SCALE, 0] * (gamma - sigma * mean) - vectors[M, 0]


@entry
def combine(
    weights: Floats,
    from_log: bool,
    rows: Floats,
    numbers: Floats,
    marks: Marks,
    column: int,
    to_learn: Floats,
) -> None:
    """Write each row's portfolio return to numbers[:, column], and what is to be learned of it.

    Weights of NaN share 1 equally among the assets quoted. Otherwise an asset without a quote has
    not moved, and its next return will span the gap. A wild value is not learned if others remain,
    nor is a row that is suspect as a whole.
    """
    for t in range(len(rows)):
        total = calm = 0.0
        n = n_calm = 0
        outsized = numbers[t, codes.STATUS] == codes.SUSPECT
        for j in range(len(weights)):
            value, weight = rows[t, j], weights[j] if weights[j] == weights[j] else 1.0
            outsized &= marks[t, j] != codes.SUSPECT
            if value == value and weight != 0.0:
                part = weight * (np.expm1(min(value, 100.0)) if from_log else value)
                total, n = total + part, n + 1
                if marks[t, j] != codes.SUSPECT:
                    calm, n_calm = calm + part, n_calm + 1
        if n == 0 or numbers[t, codes.STATUS] == codes.CLOSED:
            total = calm = np.nan
        elif np.isnan(weights[0]):
            total, calm = total / n, calm / max(n_calm, 1)
        numbers[t, column] = total
        to_learn[t, 0] = (
            min(max(calm if n_calm > 0 else total, -codes.LARGEST_VALUE), codes.LARGEST_VALUE)
            if total == total and not outsized
            else np.nan
        )
