"""How the common level and the market's go on over a horizon.

Each row's clocks and the market's move feed the next row's levels, as if it had been learned.
So calm and storm last, and a fall raises the risk of the days after it.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from regauge.adapter.next_row import Filter, FrozenRow, Steps
from regauge.arrays import Floats

_PATHS_FOR_MOMENTS = 8192


class _Level:
    """A `Filter` on many paths, as its change since the first row."""

    def __init__(self, start: Filter, n: int) -> None:
        self._start, self._sums = start, np.tile(start.sums, (n, 1))

    @property
    def root(self) -> Floats:
        return np.asarray(np.exp((self._sums - self._start.sums) @ self._start.gains / 2))

    def move(self, score: Floats, market: Floats) -> None:
        self._sums *= 1 - self._start.decays
        self._sums[:, :-1] += score[:, None]
        self._sums[:, -1] += market


class Paths:
    """n paths of the two levels, one row at a time."""

    def __init__(self, row: FrozenRow, n: int, rng: np.random.Generator) -> None:
        self._row, self._n, self._rng = row, n, rng
        self._common, self._market = _Level(row.common_filter, n), _Level(row.market_filter, n)

    def rows(self) -> Iterator[tuple[Floats, Floats]]:
        """For each row, the factors on all of it and on the market's part. `learn` between two."""
        for level in self._row.levels:
            yield np.exp(level / 2) * self._common.root, self._market.root

    def draw(self, clock: Steps) -> Floats:
        return self._rng.choice(clock.values, self._n, p=clock.chances)

    def learn(self, y: Floats, market: Floats) -> None:
        """`market` is its move without the clocks: a standard normal."""
        clock, seen = self._row.common_clock, self._row.common_seen
        logs = np.log(clock.values)
        centre = clock.chances @ logs
        score = np.sqrt(seen / (clock.chances @ (logs - centre) ** 2)) * (np.log(y) - centre)
        score += np.sqrt(1 - seen) * self._rng.standard_normal(self._n)
        self._common.move(score, market)
        self._market.move(market**2 - 1, market)


class Totals(NamedTuple):
    """Sums over the horizon of the means of c^2, c^2 m and c^2 m^2, for the factors c and m."""

    common: float
    cross: float
    market: float


def totals(row: FrozenRow) -> Totals:
    """Exact for one row. For more, over fixed paths, which leaves an error near 0.3%."""
    if row.horizon == 1:
        return Totals(*[math.exp(row.levels[0])] * 3)
    rng, n = np.random.default_rng(0), _PATHS_FOR_MOMENTS
    paths, sums = Paths(row, n, rng), np.zeros(3)
    for common, market in paths.rows():
        sums += [np.mean(common**2 * market**power) for power in range(3)]
        moves = rng.standard_normal(n // 2)
        paths.learn(paths.draw(row.common_clock), np.append(moves, -moves))
    return Totals(*sums.tolist())
