"""The part of gamma' Sigma^-1 gamma that noise alone gives, in the gauge E[1/Y] = 1.

`variance` is that of g, over c S. It has a recursion of its own, because each E-step feeds a part
of gamma's error back into g.
"""

import numpy as np


def information(c, d):
    """The share of the information on gamma that X carries when Y is not observed."""
    return c * (d + 2) / (c * (d + 4) + 2)


def correction(c, d, spread):
    """The share of gamma's error that a row's E-step does not feed back."""
    return 1 - (1 - information(c, d)) * c / spread


def first_variance(past, c, d, spread):
    return np.sum(past.weight**2) * information(c, d) / correction(c, d, spread) ** 2


def next_variance(variance, w, c, d, spread):
    return (1 - w * correction(c, d, spread)) ** 2 * variance + w**2 * information(c, d)


def floor(centred, fit, past, variance):
    """g'Pg / c is the R^2 of a regression of Y on X, so by chance it is 1 - 1/optimism."""
    w, z = past.weight, past.share
    odds = (fit.optimism - 1) * (w @ z) * z.sum() / (z @ z) * variance / (w @ w)
    residual = max(np.average(past.y - 2 + past.inverse_y, weights=w * z), 0)
    chance = residual * odds / (1 + odds)

    # It is measured as the estimate is, but leans to the metric without skew as Sigma gets noisy.
    signal = centred.g @ np.linalg.solve(centred.shrunk, centred.g)
    explained = chance + (signal - chance) / (1 + 4 * (fit.optimism - 1) ** 2)
    unexplained = max(fit.spread - explained, 0.05 * fit.spread)
    return chance / (fit.spread * fit.inflation * unexplained)
