"""Whether a row's zeros are a part of the market that is shut.

Such zeros begin and end together. That is judged by the *lone* zeros, whose runs did not end
together, so that weekends do not come to explain themselves.

Coarse ticks can explain any one row. There the sign is that a *kind* of assets, those with far more
zeros than any that moves, is all at zero too often.
"""

import math
from typing import NamedTuple

import numpy as np

from regauge._kernels import tuning
from regauge._kernels.native.jit import kernel
from regauge._kernels.rows.quotes import Quotes, is_stale
from regauge.arrays import Floats


class Crowd(NamedTuple):
    """What the zeros of a row, and the runs of zeros that it ends, have in common."""

    is_shut: bool  # its zeros are too many for chance
    is_apart: bool  # and only assets of another kind move, so they are surely no ticks
    kind_from: float  # many assets have a `stillness_of` above this, and all are at zero; or inf
    ends_together: bool  # many runs end, and few that are as old go on
    reopens: bool  # and those are too many for chance


@kernel
def are_many(k: int, n: int) -> bool:
    return k >= 2 and k >= tuning.SHUT_PART * n


@kernel
def _are_unlikely(k: int, expected: float, earlier: float) -> bool:
    """k runs of zeros, whose `earlier` ones have this log chance. k zeros have expected^k / k!."""
    return k * math.log(expected) - math.lgamma(k + 1.0) + earlier < math.log(tuning.SHUT_CHANCE)


@kernel
def stillness_of(quotes: Quotes, j: int) -> float:
    """The share of all its zeros. One is presumed, or a first zero would be a wonder."""
    return float((quotes.all_zeros[j] + 1.0) / (quotes.all_zeros[j] + quotes.moves[j] + 1.0))


@kernel
def _rate_with_its_kind(quotes: Quotes, values: Floats, j: int, kind_from: float) -> float:
    """The share of rows, with this one, on which its kind was all at zero; 0 if it is not of it."""
    if values[j] != 0.0 or stillness_of(quotes, j) <= kind_from:
        return 0.0
    if quotes.run_shut[j] == 0 and is_stale(quotes, j, 0.0):
        return 0.0
    return float((quotes.with_its_kind[j] + 1.0) / (quotes.all_zeros[j] + quotes.moves[j] + 1.0))


@kernel
def _judge_kind(quotes: Quotes, values: Floats, kind_from: float, n: int) -> tuple[bool, bool]:
    """Whether the kind has many of the n cells, and whether ticks give under half of such rows.

    Its newcomers and strays, which have shared few such rows, have no say in the second.
    """
    k, usual = 0, 0.0
    for j in range(len(values)):
        own = _rate_with_its_kind(quotes, values, j, kind_from)
        k, usual = k + (own > 0.0), max(usual, own)
    if not are_many(k, n):
        return False, False
    k, rate, rows = 0, usual, 0
    for j in range(len(values)):
        own = _rate_with_its_kind(quotes, values, j, kind_from)
        if own >= 0.5 * usual:
            k, rate, rows = k + 1, min(rate, own), max(rows, quotes.all_zeros[j] + quotes.moves[j])
    shut, log_chance = 0.5 * rate, 0.0
    for j in range(len(values)):
        if _rate_with_its_kind(quotes, values, j, kind_from) >= 0.5 * usual:
            log_chance += math.log((stillness_of(quotes, j) - shut) / (1.0 - shut))
    if k < 2:
        return True, False
    chance = (1.0 - shut) * math.exp(log_chance / (1.0 + tuning.ZEROS_ALIKE * (k - 1)))
    too_often = chance < shut and rate - chance > tuning.SHUT_ERRORS * math.sqrt(chance / rows)
    return True, chance < tuning.SHUT_CHANCE or (too_often and rate >= tuning.REGULARLY_SHUT)


@kernel
def _end_together(quotes: Quotes, values: Floats, oldest: int, n: int) -> bool:
    """Of the runs that are at least half as long as the longest that ends, since `oldest`."""
    halfway, n_ending, youngest, n_staying = (oldest + quotes.n_rows + 1) // 2, 0, 0, 0
    for j in range(len(values)):
        if abs(values[j]) > 0.0 and quotes.run[j] > 0 and quotes.last_moved[j] <= halfway:
            n_ending, youngest = n_ending + 1, max(youngest, quotes.last_moved[j])
    for j in range(len(values)):
        if values[j] == 0.0 and quotes.run[j] > 0 and quotes.last_moved[j] <= youngest:
            n_staying += not is_stale(quotes, j, 0.0)
    return are_many(n_ending, n) and n_staying <= tuning.STRAGGLERS * n_ending


@kernel
def crowd_of(quotes: Quotes, values: Floats) -> Crowd:
    """Among the quoted cells that are not stale on their own."""
    n, n_zeros, n_ending, oldest = 0, 0, 0, quotes.n_rows
    expected = before_zeros = before_ends = kind_from = 0.0
    for j in range(len(values)):
        if np.isnan(values[j]) or is_stale(quotes, j, values[j]):
            continue
        lone, run = quotes.lone_zeros[j], quotes.run[j]  # and one is presumed
        chance = (tuning.CALM_DAY * lone + 1.0) / (lone + 1.0 + quotes.moves[j])
        log_chance = math.log(min(chance, 1.0)) if run > 0 else 0.0
        n, expected = n + 1, expected + chance
        if values[j] == 0.0:
            n_zeros, before_zeros = n_zeros + 1, before_zeros + run * log_chance
            continue
        kind_from = max(kind_from, tuning.APART * stillness_of(quotes, j))
        if run > 0:
            n_ending, before_ends = n_ending + 1, before_ends + (run - 1) * log_chance
            oldest = min(oldest, quotes.last_moved[j])
    together = are_many(n_ending, n) and _end_together(quotes, values, oldest, n)
    reopens = together and _are_unlikely(n_ending, expected, before_ends)
    if n_zeros == 0 or n_zeros == n:  # a row without a move is for `idle_status` to judge
        return Crowd(False, False, np.inf, together, reopens)
    is_kind, apart = _judge_kind(quotes, values, kind_from, n)
    shut = apart or (are_many(n_zeros, n) and _are_unlikely(n_zeros, expected, before_zeros))
    return Crowd(shut, apart, kind_from if is_kind else np.inf, together, reopens)
