"""Telling weights from money by their size, for files and for books given in Python."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from regauge.arrays import Floats

MOST_LEVERAGE, _LARGEST_WEIGHT = 10, 2
"""As fractions, the sizes of weights add up to at most the first, and each is below the second."""


def seem_weights(amounts: Floats) -> bool:
    """For amounts by asset, or by date and asset, whose unit is not given. 5 may be 5 million."""
    sizes = abs(amounts)
    return bool((sizes < _LARGEST_WEIGHT).all() and (sizes.sum(axis=-1) <= MOST_LEVERAGE).all())
