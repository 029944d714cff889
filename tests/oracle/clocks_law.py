"""The law of a row under several clocks, and its E-step.

    x = centre + A (s + (sqrt(U) - 1) v v's + skew (U - E U) v),    s_i = sqrt(Y) t_i

Y and U each take a few values, and t_i is a Student t with nu_i degrees of freedom.
"""

from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.linalg import polar
from scipy.special import logsumexp, softmax


class Clock(NamedTuple):
    """An inverse gamma with E[1/Y] near 1, restricted to these values."""

    values: np.ndarray
    shape: float

    @property
    def chances(self):
        return softmax(-self.shape * (np.log(self.values) + 1 / self.values))

    @property
    def rarities(self):
        """-log of the chance of more, and half that of as much."""
        return -np.log(np.cumsum(self.chances[::-1])[::-1] - self.chances / 2)

    def mean(self, function=lambda values: values):
        return self.chances @ function(self.values)


def values_of_y(d):
    step = min(0.45, 2.4 / np.sqrt(d))
    return np.exp(step * np.arange(np.ceil(-3 / step), np.floor(4.5 / step) + 1))


VALUES_OF_U = np.exp(0.9 * np.arange(-2, 6))


class Law(NamedTuple):
    centre: np.ndarray
    A: np.ndarray
    v: np.ndarray
    Y: Clock
    U: Clock
    skew: float
    nu: np.ndarray


def covariance(law):
    of_s, total = np.diag(law.Y.mean() * law.nu / (law.nu - 2)), 0
    for u, chance in zip(law.U.values, law.U.chances, strict=True):
        stretch = np.eye(len(law.v)) + (np.sqrt(u) - 1) * np.outer(law.v, law.v)
        mean = law.skew * (u - law.U.mean()) * law.v
        total += chance * (stretch @ of_s @ stretch + np.outer(mean, mean))
    return law.A @ total @ law.A.T


def shortest_rotation(A, seen):
    """R, whose orthonormal rows span those of A[seen] and lie nearest to the seen assets' axes."""
    basis = np.linalg.svd(A[seen], full_matrices=False).Vh
    return polar(basis[:, seen])[0].T @ basis


class Posterior(NamedTuple):
    log_density: float
    of_y: np.ndarray
    """The chance of each value, given the row."""
    of_u: np.ndarray
    skew_score: float
    R: np.ndarray
    market: np.ndarray
    """The direction of R v."""
    white: np.ndarray
    t: np.ndarray
    """For each seen cell: what is left without Y and U."""


def e_step(law, x):
    """Of the cells that are not NaN. They tell z, which is R times the bracket above."""
    seen = ~np.isnan(x)
    R = shortest_rotation(law.A, seen)
    root = law.A[seen] @ R.T
    z = np.linalg.solve(root, (x - law.centre)[seen])

    # Given U, z is s stretched along R v and moved along it. The axes below are Y, U and the cell.
    length = np.linalg.norm(R @ law.v)
    market = R @ law.v / length
    stretch = np.sqrt(1 + length**2 * (law.U.values - 1))
    pull = length * (law.U.values - law.U.mean()) / stretch
    along = market @ z / stretch - law.skew * pull
    across = z - (market @ z) * market
    s, y = across + np.outer(along, market), law.Y.values[:, None]
    nu = law.nu[seen]
    terms = -np.log1p(s**2 / nu / y[..., None]) @ (nu + 1) / 2 - len(z) / 2 * np.log(y)
    terms += stats.t.logpdf(0, nu).sum()
    terms += np.log(np.outer(law.Y.chances, law.U.chances / stretch))
    log_density = logsumexp(terms) - np.linalg.slogdet(root).logabsdet

    chances = softmax(terms)
    # The market's part is a root mean square, so that doubt about U does not shrink it.
    market_part = np.sign(np.sum(chances * along / y)) * np.sqrt(np.sum(chances * along**2 / y))
    t = np.sqrt(np.sum(chances / y)) * across + market_part * market
    skew_score = np.sum(chances * pull * along / y)  # as if the cells were normal
    return Posterior(log_density, chances.sum(1), chances.sum(0), skew_score, R, market, z, t)


def size_of(rarities):
    """A smooth maximum of the three, bent."""
    most = 2 * logsumexp(np.divide(rarities, 2), axis=0)
    return most + 4 * np.log(np.maximum(most - 1.5, 0.01))


def first_knots(levels):
    largest = -np.log(1 - (1 - levels) ** (1 / 3))  # of three, each -log of a uniform
    typical = np.minimum(largest / 2, 1)
    return size_of([largest, typical, typical])


def surprise(law, posterior, seen, wild, sizes):
    """The row's size, the word for its cause, and the assets to blame. `sizes` are each alone."""
    t, nu, n = posterior.t, law.nu[seen], seen.sum()
    of_cells = nu / 2 * np.log1p(t**2 / nu) + 1 - np.log(n)
    normal = t * np.sqrt((nu + 1) / (nu + t**2))
    market = posterior.market @ normal
    rarities = {
        "assets": of_cells.max(),
        "market": posterior.of_u @ law.U.rarities + (market**2 - 1) / 2,
        "everything": posterior.of_y @ law.Y.rarities * (1 + 3 / n),
    }
    size = size_of([*rarities.values()]) + np.log(max(np.mean(normal**2), 1e-12)) / n**2
    cause = max(rarities, key=rarities.get)
    squares, worst_first = posterior.white**2, np.argsort(-of_cells)
    large = squares > 25
    few, rest = squares[large], squares[~large]
    if wild.any():
        named = worst_first[(wild[seen] | large & (sizes[seen] > 5))[worst_first]][:3]
    elif 0 < len(few) <= len(rest) and few.sum() > rest.sum() and few.mean() > 16 * rest.mean():
        named = worst_first[large[worst_first]][:3]
    elif cause == "assets" or n == 1:
        named = [worst_first[0], *(i for i in worst_first[1:3] if of_cells[i] > 2)]
    else:
        return size, cause, []
    return size, "assets", np.flatnonzero(seen)[named].tolist()
