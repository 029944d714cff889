"""The part of the signal g'Pg that is noise, in the gauge E[1/Y] = 1.

`lost` is the part of c that a row's cells do not reveal.
"""

import numpy as np


def information(c, d):
    """The share of the information on gamma that X carries when Y is not observed."""
    return c * (d + 2) / (c * (d + 4) + 2)


def signal(centred):
    return centred.g @ np.linalg.solve(centred.shrunk, centred.g)


def first_floor(c, fit, lost):
    """g'Pg / c is the R^2 of a regression of Y on X, so by chance it is 1 - 1/optimism."""
    odds = (fit.optimism - 1) * (1 - lost / c) / (1 - lost / fit.spread) ** 2
    return c * odds / (1 + odds)


def next_floor(floor, old, new, v, w, f, echo):
    """From the `old` eta to the `new`. The row v, with NaN in its gaps, had the share f of E[1/Y].

    The signal gains a square and a product. The floor gains the square, and fades as the rest does.
    """
    seen = ~np.isnan(v)
    v, g = v[seen], old.g[seen]
    with_row = (1 - f) * (old.shrunk[np.ix_(seen, seen)] + f * np.outer(v, v))
    pull = np.linalg.solve(with_row, (w - f) * v)
    square, product = (w - f) * v @ pull, 2 * (1 - w) * g @ pull
    if signal(old) <= 0:
        return floor + square
    carry = (signal(new) - square - product) / signal(old) + 2 * w * echo * seen.mean()
    return np.clip(carry, 0, 2) * floor + square
