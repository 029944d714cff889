"""A book's VaR and ES under the forecast alone. Given the clocks it is normal, so it is a mixture.

At each node, its mean is m * centre, and its variance is

    m^2 * of_market + (rest_variance - lumps) * of_rest + lumps * of_lumps.

Many assets' own clocks average out. `lumps` is the variance that acts as if it had a single one.
"""

import math

import numpy as np

from regauge._kernels.clocks.next_row import NextRow
from regauge._kernels.clocks.tails import MARKET_NODES
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.parts import Part, array
from regauge._kernels.risk.exposure import Exposure, set_variances
from regauge.arrays import Floats

_SCORES = 0.9 * np.arange(8) - 2.25  # normal scores, at which Y and an own clock are taken together
_CHANCES = np.exp(-0.5 * _SCORES**2) / np.exp(-0.5 * _SCORES**2).sum()
_N_SCORES = len(_SCORES)
N_NODES = MARKET_NODES * _N_SCORES
_NEGLIGIBLE, _TOLERANCE, _MOST_STEPS = 1e-7, 1e-4, 60  # a step leaves an error of about its square
CHANCE, CENTRE, OF_MARKET, OF_REST, OF_LUMPS = range(5)
VAR, ES = range(2)


class Nodes(Part):
    table: Floats = array(5, "mixture")
    rows: float  # the horizon
    shift_factor: float  # on the first row's shift, for its time of day
    # The variance is m^2 * market_variance + rest_variance * rest_factor.
    market_variance: float
    rest_factor: float
    means: Floats = array("mixture", lasting=False)
    deviations: Floats = array("mixture", lasting=False)


@kernel
def _inverse_gamma(shapes: float, out: Floats) -> None:
    """Quantiles of a product of inverse gammas with mean 1. `shapes` sums their 1/(shape - 1/2)."""
    mean = 0.0
    for k in range(_N_SCORES):
        out[k] = np.exp((np.sqrt(shapes) + shapes * _SCORES[k] / 6.0) * _SCORES[k])
        mean += _CHANCES[k] * out[k]
    for k in range(_N_SCORES):
        out[k] /= mean


@kernel
def market_cells(law: NextRow, variances: Floats) -> tuple[float, float, float]:
    """The variance of v's; the share of it that has one own clock; and a typical own shape."""
    set_variances(law, variances)
    squares = fourths = inverses = 0.0
    for i in range(law.d):
        square = variances[i] * law.market[i] ** 2
        squares, fourths = squares + square, fourths + square * square
        inverses += 2.0 / law.tails.freedom[i]
    return squares, np.sqrt(fourths) / squares, law.d / inverses


@kernel
def nodes_of_one_row(law: NextRow, level: float, nodes: Nodes, variances: Floats) -> None:
    """`level` is the log variance for the time of day."""
    along, lumps, own_shape = market_cells(law, variances)
    clock, table, factor = law.tails.market, nodes.table, np.exp(level)
    common, both, of_y = nodes.means, nodes.deviations, 1.0 / (law.tails.common.shape - 0.5)
    _inverse_gamma(of_y, common)
    _inverse_gamma(of_y + 1.0 / (own_shape - 0.5), both)
    nodes.rows, nodes.shift_factor = 1.0, np.sqrt(factor)
    for u in range(MARKET_NODES):
        chance, of_market = np.exp(clock.log_chances[u]), factor * along * clock.nodes[u]
        for k in range(_N_SCORES):
            j = u * _N_SCORES + k
            table[CHANCE, j] = chance * _CHANCES[k]
            table[CENTRE, j] = nodes.shift_factor * law.tails.skew * (clock.nodes[u] - clock.mean)
            table[OF_MARKET, j] = of_market * (common[k] + lumps * (both[k] - common[k]))
            table[OF_REST, j], table[OF_LUMPS, j] = factor * common[k], factor * both[k]
    sum_up(nodes)


@kernel
def sum_up(nodes: Nodes) -> None:
    table = nodes.table
    nodes.market_variance = nodes.rest_factor = 0.0
    for j in range(table.shape[1]):
        nodes.market_variance += table[CHANCE, j] * (table[OF_MARKET, j] + table[CENTRE, j] ** 2)
        nodes.rest_factor += table[CHANCE, j] * table[OF_REST, j]


@kernel
def place(nodes: Nodes, book: Exposure) -> float:
    """Set the book's mean and standard deviation at each node. Returns its variance."""
    table, m = nodes.table, book.market
    variance = m * m * nodes.market_variance + book.rest_variance * nodes.rest_factor
    for j in range(table.shape[1]):
        here = m * m * table[OF_MARKET, j] + book.lumps * table[OF_LUMPS, j]
        here += (book.rest_variance - book.lumps) * table[OF_REST, j]
        nodes.means[j], nodes.deviations[j] = (
            m * table[CENTRE, j],
            np.sqrt(max(here, 1e-6 * variance)),
        )
    return variance


@kernel
def logistic_losses(level: float) -> tuple[float, float]:
    """The VaR and ES of a logistic law with variance 1, which is near that of daily returns."""
    unit, log_level, log_rest = math.sqrt(3.0) / math.pi, np.log(level), np.log1p(-level)
    return unit * (log_rest - log_level), -unit * (log_level + log_rest * (1.0 - level) / level)


@kernel
def _below(nodes: Nodes, x: float, least: float) -> tuple[float, float, float]:
    """The chance of less than x, the density there, and the partial mean."""
    chance = density = mean = 0.0
    for j in range(len(nodes.means)):
        weight, deviation = nodes.table[CHANCE, j], nodes.deviations[j]
        z = (x - nodes.means[j]) / deviation
        if weight > least and z > -7.0:
            part = 0.5 * weight * math.erfc(-z / math.sqrt(2.0))
            height = weight * np.exp(-0.5 * z * z) / math.sqrt(2.0 * math.pi)
            chance, density = chance + part, density + height / deviation
            mean += nodes.means[j] * part - deviation * height
    return chance, density, mean


@kernel
def mixture_losses(nodes: Nodes, volatility: float, level: float) -> tuple[float, float]:
    """The VaR and ES of a placed book about its mean, by Newton's steps on the log chance."""
    x, shortfall = -volatility * logistic_losses(level)[0], 0.0
    for _ in range(_MOST_STEPS):
        chance, density, mean = _below(nodes, x, _NEGLIGIBLE * level)
        shortfall, reach = (mean + x * (level - chance)) / level, volatility + 0.5 * abs(x)
        move = np.log(level / chance) * chance / density if density > 0.0 else reach
        x += min(max(move, -reach), reach)
        if abs(move) < _TOLERANCE * volatility:
            break
    return -x, -shortfall
