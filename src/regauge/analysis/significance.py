"""The p-value of a simulated test, and the level at which any test counts."""

import math

from regauge.arrays import Floats

SIGNIFICANT = 0.05


def p_value(observed: float, draws: Floats) -> float:
    """The share of null draws at least as large, counting the observed one among them."""
    if math.isnan(observed):
        return math.nan
    return float((1 + (draws >= observed).sum()) / (1 + len(draws)))
