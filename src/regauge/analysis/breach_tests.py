"""The tests of breaches: their number, their spacing and their size. None needs many rows.

Those that are simulated have a fixed seed, so the same breaches give the same p-value.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from scipy.special import bdtr, betaincinv, gammaincc, gammaln

from regauge.analysis.significance import SIGNIFICANT, p_value
from regauge.arrays import Floats

BASEL_ROWS, _GREEN_BELOW, _YELLOW_BELOW = 250, 0.95, 0.9999
"""The Basel Committee's window, and its bounds on the chance of at most so many breaches."""

_MOST_DRAWS, _FEWEST_DRAWS, _CELLS = 19_999, 999, 500_000
"""A simulated p-value is within a few tenths of a point at 5%. Many breaches get fewer draws."""
_HEAVIEST_TAIL = 1 / 3
"""As a Pareto shape. It is that of Student's t with 3 degrees, the heaviest in daily returns."""
_TIE = 1e-9


def _binomial(n: int, level: float) -> Floats:
    """The chances of 0 to n breaches."""
    k = np.arange(n + 1)
    ways = gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)
    return np.asarray(np.exp(ways + k * np.log(level) + (n - k) * np.log1p(-level)))


def frequency_p(hits: int, n: int, level: float) -> float:
    """The exact binomial test: the chance of a number of breaches that is no likelier than this."""
    chances = _binomial(n, level)
    return float(chances[chances <= chances[hits] * (1 + _TIE)].sum() / chances.sum())


def rate_interval(hits: int, n: int) -> tuple[float, float]:
    """Clopper and Pearson's 95% interval for the chance of a breach."""
    low = betaincinv(hits, n - hits + 1, SIGNIFICANT / 2) if hits else 0.0
    high = betaincinv(hits + 1, n - hits, 1 - SIGNIFICANT / 2) if hits < n else 1.0
    return float(low), float(high)


def zone_starts(n: int, level: float) -> tuple[int, int]:
    """The fewest breaches in n rows that are yellow, and that are red.

    In a few rows Basel's rule alone would hold one breach, or none, against a model.

    >>> zone_starts(250, 0.01)
    (5, 10)
    """
    starts = np.searchsorted(bdtr(np.arange(n + 1), n, level), [_GREEN_BELOW, _YELLOW_BELOW])
    yellow, red = np.maximum(starts, 2).tolist()
    return yellow, red


def zone(hits: int, n: int, level: float) -> str:
    yellow, red = zone_starts(n, level)
    return "green" if hits < yellow else "yellow" if hits < red else "red"


def _n_draws(hits: int) -> int:
    return min(max(_CELLS // hits, _FEWEST_DRAWS), _MOST_DRAWS)


def _closeness(gaps: Any) -> Any:
    """The power -1/2 finds breaches on successive rows, and also those in one bad month."""
    return (gaps**-0.5).sum(axis=-1)


@lru_cache(64)
def _closeness_by_chance(hits: int, n: int) -> Floats:
    # This splits the quiet rows among the hits + 1 stretches, with every split as likely.
    rng = np.random.default_rng(0)
    quiet = rng.multinomial(n - hits, rng.dirichlet(np.ones(hits + 1), _n_draws(hits)))
    return np.asarray(_closeness(1 + quiet[:, 1:-1]))


def clustering_p(breached: Any) -> float:
    """The chance that as many breaches, placed at random, lie as close together as these."""
    at = np.flatnonzero(breached)
    if len(at) < 2:
        return 1.0
    return p_value(_closeness(np.diff(at)) - _TIE, _closeness_by_chance(len(at), len(breached)))


def severity_p(losses: Floats, var: Floats) -> float:
    """The chance of losses as large, given that there were breaches. Both are shares of the ES.

    A VaR and an ES fix the mean of the excess over the VaR, but not its tail. That is taken as
    heavy as they allow: the power law with this ratio of the two, in generalised Pareto form.
    """
    if not len(losses):
        return 1.0
    excess = 1 - var
    shape = np.clip(excess, _TIE, _HEAVIEST_TAIL)
    draws = np.random.default_rng(0).standard_exponential((_n_draws(len(losses)), len(losses)))
    totals = (np.expm1(shape * draws) * (excess * (1 - shape) / shape)).sum(axis=1)
    return p_value((losses - var).sum() - _TIE, totals)


def shortfall_p(total: float, n: int, level: float, var_share: float) -> float:
    """The chance that breaches' losses, each over its ES, sum to `total` or more.

    Under the forecast their number is binomial; the excess over VaR is taken as exponential.
    """
    if total <= 0:
        return 1.0
    k = np.arange(1, n + 1)
    excess = np.maximum(total - k * var_share, 0) / max(1 - var_share, _TIE)
    return min(float((_binomial(n, level)[1:] * gammaincc(k, excess)).sum()), 1.0)
