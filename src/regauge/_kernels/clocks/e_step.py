"""A row's density under several clocks, and the posterior of Y and U.

Given both, the whitened cells are independent Student t. So the density is a sum, over the values
of Y and U, of a product over assets. Values of Y too far from the row to count are left out.
"""

import numpy as np

from regauge._kernels.clocks import gaps
from regauge._kernels.clocks.cells import Cells, Posterior
from regauge._kernels.clocks.next_row import NextRow, whiten
from regauge._kernels.clocks.tails import MARKET_NODES
from regauge._kernels.native import simd, vectors
from regauge._kernels.native.jit import entry, kernel
from regauge._kernels.native.simd import WIDTH, load, multiply_add, repeat, store
from regauge.arrays import Floats

_NEGLIGIBLE = 21.0  # a log term so far below the top one
_LARGEST_WHITE = 1e100
_ALONG, _LOG_PRIOR, _PULL, _CHANCES = range(4)


@kernel
def _whiten_cells(law: NextRow, cells: Cells) -> float:
    """Fill `white`, `market` and their turned twins. Returns the log Jacobian."""
    white, market, n, log_det = cells.white, cells.market, 0, law.log_det
    for i in range(law.d):
        white[i] = cells.x[i] - law.mean[i] if cells.seen[i] != 0.0 else 0.0
        n += cells.seen[i] != 0.0
    whiten(law, white, np.exp(-0.5 * cells.level), True, cells.spare)
    for i in range(law.d):
        white[i] = min(max(white[i], -_LARGEST_WHITE), _LARGEST_WHITE)
    vectors.assign(market, 1.0, law.market)
    cells.n, cells.market_share = n, 1.0
    if n == law.d:
        vectors.assign(cells.turned, 1.0, white)
        vectors.assign(cells.turned_market, 1.0, market)
    else:
        log_det = gaps.find_basis(law, cells)
        gaps.project(law, cells, white, True)
        gaps.project(law, cells, market, True)
        cells.market_share = vectors.inner(market, market)
        vectors.assign(market, 1.0 / np.sqrt(max(cells.market_share, 1e-300)), market)
        gaps.turn(law, cells, white, cells.turned)
        gaps.turn(law, cells, market, cells.turned_market)
    return float(-log_det - 0.5 * n * cells.level)


@kernel
def _undo_market(law: NextRow, cells: Cells) -> None:
    """For each U: v's, its prior with the Jacobian, its pull on the skew, and every s_i^2/nu_i."""
    clock, table, share = law.tails.market, cells.by_market, cells.market_share
    along = vectors.inner(cells.turned, cells.turned_market)
    for u in range(MARKET_NODES):
        variance = 1.0 + share * (clock.nodes[u] - 1.0)
        table[_PULL, u] = (clock.nodes[u] - clock.mean) * np.sqrt(share / variance)
        table[_ALONG, u] = along / np.sqrt(variance) - law.tails.skew * table[_PULL, u]
        table[_LOG_PRIOR, u] = clock.log_chances[u] - 0.5 * np.log(variance)
    for i in range(law.d):
        loading = cells.turned_market[i]
        rest = repeat(cells.turned[i] - along * loading)
        weight = repeat(cells.seen[i] / law.tails.freedom[i])
        for u in range(0, MARKET_NODES, WIDTH):
            s = multiply_add(load(table[_ALONG], u), repeat(loading), rest)
            store(cells.ratios[i], u, s * s * weight)


@kernel
def _likely_node(law: NextRow, cells: Cells) -> int:
    """Where to start among the values of Y: two steps of EM from Y = 1, at a typical U."""
    clock, y = law.tails.common, 1.0
    for _ in range(2):
        squares = 2.0 * clock.shape
        for i in range(law.d):
            ratio = cells.ratios[i, 3]
            squares += (law.tails.freedom[i] + 1.0) * ratio * y / (y + ratio)
        y = squares / (2.0 * clock.shape + cells.n)
    node = (np.log(y) - clock.logs[0]) / (clock.logs[1] - clock.logs[0])
    return int(min(max(node + 0.5, 0.0), clock.n - 1.0)) if node == node else 0


@kernel
def _fill_terms(law: NextRow, cells: Cells, j: int) -> None:
    """The log of the joint density of the row, the j-th Y and each U, but for a constant."""
    clock, priors, one = law.tails.common, cells.by_market[_LOG_PRIOR], repeat(1.0)
    inverse_y = repeat(1.0 / clock.nodes[j])
    prior = repeat(clock.log_chances[j] - 0.5 * cells.n * clock.logs[j])
    low, high = load(priors, 0) + prior, load(priors, WIDTH) + prior
    for i in range(law.d):
        ratios, power = cells.ratios[i], repeat(-0.5 * (law.tails.freedom[i] + 1.0))
        low = multiply_add(power, simd.log(multiply_add(load(ratios, 0), inverse_y, one)), low)
        high = multiply_add(
            power, simd.log(multiply_add(load(ratios, WIDTH), inverse_y, one)), high
        )
    store(cells.log_terms[j], 0, low)
    store(cells.log_terms[j], WIDTH, high)


@kernel
def _walk(law: NextRow, cells: Cells, j: int, way: int, top: float) -> tuple[int, float]:
    """Go on from node j while the next term may count. Returns the last node and the top term.

    For each U the terms are concave in log Y, so each falls by more than the last did.
    """
    terms, counts = cells.log_terms, True
    while counts and 0 <= j + way < law.tails.common.n:
        j, counts = j + way, False
        _fill_terms(law, cells, j)
        for u in range(MARKET_NODES):
            top = max(top, terms[j, u])
            rise = terms[j, u] - terms[j - way, u]
            counts |= rise > 0.0 or terms[j, u] + rise > top - _NEGLIGIBLE
    return j, top


@kernel
def _average(law: NextRow, cells: Cells, first: int, last: int, top: float) -> Posterior:
    """Over those values of Y. The density still lacks its constants."""
    common, market, table = law.tails.common, law.tails.market, cells.by_market
    chances = table[_CHANCES]
    mass = log_y = inverse_y = rarity_y = log_u = inverse_u = rarity_u = 0.0
    along = square = skew_score = 0.0
    for j in range(first, last + 1):
        for u in range(0, MARKET_NODES, WIDTH):
            store(chances, u, simd.exp(load(cells.log_terms[j], u) - repeat(top)))
        here, inverse = 0.0, 1.0 / common.nodes[j]
        for u in range(MARKET_NODES):
            chance, weighted = chances[u], chances[u] * inverse * table[_ALONG, u]
            here += chance
            log_u += chance * market.logs[u]
            inverse_u += chance / market.nodes[u]
            rarity_u += chance * market.rarities[u]
            along, square = along + weighted, square + weighted * table[_ALONG, u]
            skew_score += weighted * table[_PULL, u]
        mass, log_y = mass + here, log_y + here * common.logs[j]
        inverse_y, rarity_y = inverse_y + here * inverse, rarity_y + here * common.rarities[j]
    return Posterior(
        top + np.log(mass),
        log_y / mass,
        inverse_y / mass,
        rarity_y / mass,
        log_u / mass,
        inverse_u / mass,
        rarity_u / mass,
        np.copysign(np.sqrt(square / inverse_y), along),
        skew_score / mass,
    )


@kernel
def e_step(law: NextRow, cells: Cells) -> float:
    """Fill `cells` for its x, of which some must be seen. Returns the log density."""
    log_jacobian = _whiten_cells(law, cells)
    _undo_market(law, cells)
    start, top = _likely_node(law, cells), -np.inf
    _fill_terms(law, cells, start)
    for u in range(MARKET_NODES):
        top = max(top, cells.log_terms[start, u])
    last, top = _walk(law, cells, start, 1, top)
    first, top = _walk(law, cells, start, -1, top)
    cells.posterior = _average(law, cells, first, last, top)
    constants = log_jacobian + vectors.inner(cells.seen, law.tails.log_norms)
    return cells.posterior.log_density + constants


@entry
def log_densities(law: NextRow, cells: Cells, rows: Floats, out: Floats) -> None:
    """Of each row's cells that are not NaN; 0 for a row without any."""
    for t in range(len(rows)):
        n = 0
        for i in range(law.d):
            cells.x[i], cells.seen[i] = rows[t, i], rows[t, i] == rows[t, i]
            n += rows[t, i] == rows[t, i]
        out[t] = e_step(law, cells) if n > 0 else 0.0
