"""The p-value: eight quantiles of a row's size, the knots, are followed as the rows come.

`log_y` is E[log Y] in the gauge E[1/Y] = 1, which is about half the variance of log Y.
"""

import math

import numpy as np
from scipy.special import expit, logit, ndtri

LEVELS = np.array([0.995, 0.95, 0.8, 0.5, 0.2, 0.05, 0.01, 0.002])
"""The share of rows that should exceed each knot."""

LOGITS, LAST = logit(LEVELS), len(LEVELS) - 1


def _variance_of_log_chi2(n):
    return 2 / n + 2 / n**2


def size(q, n, log_y):
    """The standardised log of q, the Mahalanobis distance of n cells on an ordinary day."""
    mean = -1 / n - 1 / (3 * n**2)
    return (math.log(max(q / n, 1e-12)) - mean) / math.sqrt(2 * log_y + _variance_of_log_chi2(n))


def _skewness(n, log_y):
    """chi^2 skews the size to the left, and Y to the right."""
    chi2_share = _variance_of_log_chi2(n) / (2 * log_y + _variance_of_log_chi2(n))
    return 0.4 * (1 - chi2_share) - 1.2 * chi2_share / math.sqrt(n)


def as_if_complete(size, n, d, log_y):
    """The size of n cells, with most of the skewness of d."""
    lack = 0.8 * (_skewness(d, log_y) - _skewness(n, log_y))
    return 3 / lack * math.expm1(lack * size / 3) - lack / 6 if lack > 0 else size


def first_knots(d, log_y):
    """Cornish-Fisher quantiles."""
    skew, normal = _skewness(d, log_y), -ndtri(LEVELS)
    knots = normal + skew / 6 * (normal**2 - 1)
    for i in range(1, len(knots)):
        knots[i] = max(knots[i], knots[i - 1] + 0.1)
    return knots


def _slope(knots, i, j):
    return (LOGITS[j] - LOGITS[i]) / (knots[j] - knots[i])


def p_value(knots, size):
    """Its logit is linear between the knots. Past the last, the slope is from a wider base."""
    if size < knots[0]:
        return expit(LOGITS[0] + _slope(knots, 0, 1) * (size - knots[0]))
    if size > knots[LAST]:
        return expit(LOGITS[LAST] + _slope(knots, LAST - 3, LAST) * (size - knots[LAST]))
    return expit(np.interp(size, knots, LOGITS))


def next_knots(knots, size, n_sizes):
    """A Robbins-Monro step for each knot, lowest first, after the `n_sizes`th row."""
    knots = knots.copy()
    for i, level in enumerate(LEVELS):
        density = -_slope(knots, max(i - 1, 0), min(i + 1, LAST)) * level * (1 - level)
        full_memory = max(3 / min(level, 1 - level), 250)
        memory = min(full_memory / 2 + n_sizes, full_memory)
        knots[i] += ((size > knots[i]) - level) / (density * memory)
        if i > 0:
            knots[i] = max(knots[i], knots[i - 1] + 0.02)
    # The last is too seldom exceeded to keep up by itself.
    knots[LAST] = max(knots[LAST], knots[LAST - 1] + 0.7 * (knots[LAST - 1] - knots[LAST - 2]))
    return knots
