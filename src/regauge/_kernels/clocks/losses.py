"""The VaR and ES of one asset under its clocks.

Given them all, it is normal. Its own clock is put on a fine grid, with Y's values among its nodes,
so that their product lies on the same grid.
"""

import math

import numpy as np

from regauge._kernels.clocks.tails import MARKET_NODES, Tails
from regauge._kernels.native.jit import kernel
from regauge.arrays import Floats

_FINER = 2
_OWN_NODES, _OWN_NODES_BELOW_ONE = 72, 14
N_PRODUCTS = 128
_NEGLIGIBLE = 1e-10
_TOLERANCE, _MOST_STEPS = 1e-4, 60  # Newton's last step leaves about its square


@kernel
def _spread_product(tails: Tails, chances: Floats) -> tuple[float, float]:
    """The law of log(Y U_1). Returns its first node and its step."""
    common, shape, mass = tails.common, 0.5 * tails.freedom[0], 0.0
    step = (common.logs[1] - common.logs[0]) / _FINER
    own = chances[1]
    for k in range(_OWN_NODES):
        log = step * (k - _OWN_NODES_BELOW_ONE)
        own[k] = np.exp(shape * (1.0 - log - np.exp(-log)))
        mass += own[k]
    for k in range(N_PRODUCTS):
        chances[0, k] = 0.0
    for j in range(common.n):
        chance = np.exp(common.log_chances[j]) / mass
        for k in range(_OWN_NODES):
            chances[0, _FINER * j + k] += chance * own[k]
    return common.logs[0] - step * _OWN_NODES_BELOW_ONE, step


@kernel
def _below(
    tails: Tails, chances: Floats, first: float, step: float, x: float
) -> tuple[float, float, float]:
    """The chance of less than x, the density there, and the partial mean."""
    market, chance, density, mean, growth = tails.market, 0.0, 0.0, 0.0, np.exp(0.5 * step)
    for u in range(MARKET_NODES):
        centre, share = tails.skew * (market.nodes[u] - market.mean), np.exp(market.log_chances[u])
        deviation = np.exp(0.5 * (first + market.logs[u]))
        for k in range(N_PRODUCTS):
            weight, z = share * chances[k], (x - centre) / deviation
            if weight > _NEGLIGIBLE and z > -7.0:
                part = 0.5 * weight * math.erfc(-z / math.sqrt(2.0))
                height = weight * np.exp(-0.5 * z * z) / math.sqrt(2.0 * math.pi)
                chance, density = chance + part, density + height / deviation
                mean += centre * part - deviation * height
            deviation *= growth
    return chance, density, mean


@kernel
def standard_losses(tails: Tails, level: float, start: float, spare: Floats) -> tuple[float, float]:
    """The quantile of sqrt(Y U U_1) n + skew (U - E U), and its mean below that.

    Newton's steps on the log of the chance go from `start`. `spare` is 2 by N_PRODUCTS.
    """
    first, step = _spread_product(tails, spare)
    x, shortfall = start, start
    for _ in range(_MOST_STEPS):
        chance, density, mean = _below(tails, spare[0], first, step, x)
        shortfall = (mean + x * (level - chance)) / level
        reach = 1.0 + 0.5 * abs(x)
        move = min(max(np.log(level / chance) * chance / density, -reach), reach)
        x += move
        if abs(move) < _TOLERANCE * reach:
            break
    return x, shortfall
