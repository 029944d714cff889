"""The mixture of normals that a book's return is over several rows, from simulated paths."""

import numpy as np

from regauge.adapter.next_row import FrozenRow
from regauge.arrays import Floats
from regauge.forecast.paths import Paths

_PATHS = 8192
_SMOOTHING = (
    0.04  # the share of the market's variance that is left normal, so a lone asset has a density
)


def mixture_over(row: FrozenRow) -> Floats:
    """The lines of the kernels' `Nodes`, with a node for each path.

    The seed is fixed, and the market's moves come in mirror pairs.
    """
    rng, mean_y, mean_u = np.random.default_rng(0), row.common_clock.mean, row.market_clock.mean
    variances = mean_y * row.market**2 * row.freedom / (row.freedom - 2)
    along, lumps = variances.sum(), np.linalg.norm(variances) / variances.sum()
    freedom, paths = 1 / np.mean(1 / row.freedom), Paths(row, _PATHS, rng)
    moves, rest, lumpy = np.zeros((3, _PATHS))
    for common, market in paths.rows():
        y, u = paths.draw(row.common_clock), paths.draw(row.market_clock)
        own, normal = (
            (freedom - 2) / rng.chisquare(freedom, _PATHS),
            rng.standard_normal(_PATHS // 2),
        )
        normal = np.append(normal, -normal)
        paths.learn(y, normal)
        size = np.sqrt(along * y / mean_y * u * (1 + lumps * (own - 1)))
        moves += common * market * (size * normal + row.skew * (u - mean_u))
        rest += common**2 * y / mean_y
        lumpy += common**2 * y / mean_y * own
    smooth = _SMOOTHING * moves.var() * rest / rest.mean()
    centres = np.sqrt(1 - _SMOOTHING) * (moves - moves.mean())
    return np.array([np.full(_PATHS, 1 / _PATHS), centres, smooth, rest, lumpy])
