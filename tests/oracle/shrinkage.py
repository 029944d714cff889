"""What the default recursion adds to the textbook's E-step and M-step.

The ridge is a diagonal that is added to E[XX'/Y], and `common` a matrix of a few factors. They are
kept beside eta, are forgotten at eta's rate, and are renewed now and then.
"""

import math
from typing import NamedTuple

import numpy as np

from oracle import textbook
from oracle.textbook import Eta, Model

LEAST_C = 1e-4
LEAST_RIDGE = 1e-8


class Centred(NamedTuple):
    """eta and the ridge in the gauge E[1/Y] = 1, where the rules are simplest to state."""

    m: np.ndarray  # E[X/Y]
    g: np.ndarray  # E[X] - m
    scatter: np.ndarray  # S = E[XX'/Y] - mm'
    ridge: np.ndarray
    c: float  # E[Y] - 1
    log_y: float
    common: np.ndarray

    @property
    def shrunk(self):
        """A = S + ridge + common. Its inverse is called P."""
        return self.scatter + np.diag(self.ridge) + self.common


def centre(eta, ridge, common):
    log_y, _, y, x, m, square = textbook.move_eta(eta, eta.inverse_y)
    scatter, unit = square - np.outer(m, m), eta.inverse_y
    g = np.where(np.isclose(x, m, 1e-14, 0), 0.0, x - m)  # a lone newcomer has no skew at all
    return Centred(m, g, scatter, ridge / unit, y - 1, log_y, common / unit)


def uncentre(centred, inverse_y):
    """eta, the ridge and the common part, in the gauge where E[1/Y] has this value."""
    m, g, scatter, ridge, c, log_y, common = centred
    eta = Eta(log_y, 1.0, 1 + c, m + g, m, scatter + np.outer(m, m))
    return textbook.move_eta(eta, 1 / inverse_y), ridge * inverse_y, common * inverse_y


class Past(NamedTuple):
    """The rows behind eta, one entry a row, in the gauge E[1/Y] = 1."""

    weight: np.ndarray  # in eta; they sum to 1
    share: np.ndarray  # of S; as the weight, but for the gauge's drift since the row came

    def after(self, w, inverse_y):
        """With one more row, of weight w and with this E[1/Y | x]."""
        drift = 1 - w + w * inverse_y  # the new E[1/Y], which is brought back to 1
        return Past(np.append((1 - w) * self.weight, w), np.append((1 - w) * self.share, w) / drift)


def strength(shrinkage, d, past):
    """r = d/n, at most 1, where n = 1/sum(w^2) is the effective number of rows."""
    return min(1, d * np.sum(past.weight**2)) if shrinkage == "auto" else shrinkage


# The ridge


def period(shrinkage, d):
    """The sum of the rows' weights after which the ridge is renewed."""
    if shrinkage == 0:
        return 2.0
    return 0.25 if d < 32 else 0.4


def variances_given_the_rest(centred):
    return 1 / np.diag(np.linalg.inv(centred.shrunk))


class Factors(NamedTuple):
    whole: np.ndarray  # F'F
    market: np.ndarray  # the first factor's part of it
    own: np.ndarray  # what they leave of each asset's variance
    dimensions: float  # how many they hold
    count: int


def find_factors(scatter, past):
    """The part of S that the portfolios 1, C1, C^2 1, ... explain, if seen through some noise."""
    d, variances = len(scatter), np.diag(scatter)
    if d == 1:
        return Factors(0 * scatter, 0 * scatter, variances, 0.0, 0)
    n_rows = round(1 / np.sum(past.weight**2))
    wanted = min(1 + d // 16, max(n_rows // 40, 1), 24, d - 1)
    units = np.sqrt(np.outer(variances, variances))
    correlation, basis = scatter / units, np.full((d, 1), d**-0.5)
    for _ in range(wanted - 1):
        wider, triangle = np.linalg.qr(np.column_stack([basis, correlation @ basis[:, -1]]))
        basis = wider if abs(triangle[-1, -1]) >= 1e-6 else basis
    noise = 4 * np.clip(1 - (correlation.sum() - d) / (d * (d - 1)), 1e-6, 1)

    def seen(basis):
        return basis.T @ correlation @ basis + noise * np.eye(basis.shape[1])

    def explained(basis):
        return units * (correlation @ basis @ np.linalg.solve(seen(basis), basis.T @ correlation))

    own = np.maximum(variances - np.diag(explained(basis)), LEAST_RIDGE * variances)
    dimensions = np.sum(1 - noise / np.diag(np.linalg.cholesky(seen(basis))) ** 2)
    return Factors(explained(basis), explained(basis[:, :1]), own, dimensions, basis.shape[1])


def new_ridge(variances, own, given_the_rest, r):
    """A weighted geometric mean of what the factors leave, and the variance given the others."""
    if r == 0:
        return np.zeros_like(variances)
    head_start = math.exp((period(r, len(variances)) - period(r, 1)) / 2)  # on a longer decay
    weight = head_start * r * min(2 + 6 * r, 3)
    ridge = weight * own**0.25 * (given_the_rest / (1 + weight)) ** 0.75
    return np.maximum(ridge, LEAST_RIDGE * variances)


def feed_starved(factors, scatter, ridge):
    """With one more factor for each asset that has under 0.6 of the usual share of ridge.

    Also returns the mean share that the assets then have, of ridge and of those factors.
    """
    usual, left = np.mean(ridge / factors.own), scatter - factors.whole
    more, dimensions, count = 0 * scatter, factors.dimensions, factors.count
    while usual and count < 24:
        parts = (ridge / usual + np.diag(more)) / np.diag(left)
        parts[np.diag(left) <= 0] = np.inf
        if parts[i := parts.argmin()] >= 0.6:
            break
        more = more + (1 - parts[i]) * np.outer(left[i], left[i]) / left[i, i]
        dimensions, count = dimensions + 1 - parts[i], count + 1
    fed = factors._replace(whole=factors.whole + more, dimensions=dimensions, count=count)
    return fed, usual * (1 + np.mean(np.diag(more) / factors.own))


def new_common(factors, share, market_excess, unseen):
    """`share` of the factors, less what S has learned back of them through gaps."""

    def kept(unseen):
        return share * np.maximum(1 - unseen, 0) / (1 + share * unseen)

    # The market's whole variance, 1 + share, gains this much of its excess.
    more = max(1 + min(share, 1) * (market_excess - 1) * (1 + share) / share, 0) if share else 0
    market = more * kept(np.mean(np.sqrt(unseen)) ** 2) * factors.market
    return market + np.sqrt(np.outer(kept(unseen), kept(unseen))) * (factors.whole - factors.market)


def gain(centred, v, f):
    """The factor by which a row v, with the share f of E[1/Y], has stretched A along itself."""
    without = centred.shrunk / (1 - f) - f * np.outer(v, v)
    return 1 + f * v @ np.linalg.solve(without, v)


# The M-step


class Fit(NamedTuple):
    """A model, with the numbers by which it departs from the textbook's."""

    model: Model
    spread: float  # c, plus the prior on gamma
    optimism: float
    inflation: float
    freedom: float
    hollow: float = 0  # the dimensions in which S is next to nothing beside the ridge
    thin: float = 0  # the share of the others that new rows leave empty

    @property
    def rank(self):
        return (len(self.model.mu) - self.hollow) * (1 - self.thin)


def rank_of_cells(centred, fit, seen):
    """The dimensions that the cells fill are in proportion to those that the ridge leaves them."""
    block, n = np.ix_(seen, seen), seen.sum()
    free = np.trace(
        np.linalg.solve(centred.shrunk[block], (centred.scatter + centred.common)[block])
    )
    filled = np.clip((len(seen) - fit.hollow) * free / fit.freedom, n - fit.hollow, n)
    return max(filled * (1 - fit.thin), 1)


def hollow(d, distance, factor, ridge_share):
    """The inflation may take no more than the ridge has added. Under 2% of d is put to chance."""
    filled = distance * (1 + ridge_share)
    filled -= (1 - 1 / factor) * np.clip(d - filled, 0, filled) / (1 + ridge_share) ** 2
    return np.clip(2 * (0.98 * d - filled), 0, max(d - max(filled, 1), 0))


def contrast(centred, fit, units, v):
    """Of a row's mean square under Sigma, and that of its cells, each alone."""
    seen = ~np.isnan(v)
    square = v[seen] @ np.linalg.solve(centred.shrunk[np.ix_(seen, seen)], v[seen]) / fit.inflation
    together = square * (1 - fit.thin) / rank_of_cells(centred, fit, seen)
    alone = np.nanmean((v * units) ** 2)
    return (together - alone) / (together + alone)


def thinness(mean_contrast):
    filled = (1 + mean_contrast) / (1 - mean_contrast)
    return (1 - filled) * np.interp(filled, [0.88, 0.95], [1, 0])


def optimism(freedom, past):
    """v'Pv on a new row, over its mean on the learned rows, which is `freedom`.

    If it is t on a new row, it is t / (1 + w t) on one of weight w, and the mean of that is about
    (1 - (1 + rho t)^-k) / (rho k). Equal weights have k = 1, and exponential ones k -> 0.
    """
    z = past.share / past.share.sum()
    skew = 1.5 * np.sum(z**3) / np.sum(z**2) ** 2
    k = np.clip((2 - skew) / (skew - 1), 1e-6, 1)
    rho = 2 * np.sum(z**2) / (1 + k)
    load = np.clip(rho * freedom, 1e-12, min(0.95 / k, 5))
    return math.expm1(-math.log1p(-k * load) / k) / load  # ((1 - k load)^(-1/k) - 1) / load


def m_step(centred, past, law, r, prior, held, learned, ridge_share, thin):
    """The fit with this law of Y, in the gauge E[1/Y] = 1. `learned` of S came from rows.

    The common part takes `held` dimensions from the data.

    gamma = g / spread,   mu = m - gamma,   Sigma = inflation * (A - gg' / spread)
    """
    m, g = centred.m, centred.g
    spread = centred.c + prior * r * learned
    freedom = np.trace(np.linalg.solve(centred.shrunk, centred.scatter + centred.common))
    factor = optimism(freedom * learned, past)
    # Under it a new row's Mahalanobis distance averages the rank, but for the trim.
    trim = 1 - 0.35 * min(len(m) * np.sum(past.weight**2) * learned, 1 / 3) ** 2
    distance, inflation, empty = factor * freedom - held, 1.0, (0, 0)
    if r > 0 and learned > 0:
        filled = len(m) - hollow(len(m), distance, factor, ridge_share)
        inflation, empty = trim * distance / filled, (len(m) - filled, min(thin, 1 - 1 / filled))
    gamma, sigma = g / spread, inflation * (centred.shrunk - np.outer(g, g) / spread)
    return Fit(Model(m - gamma, gamma, sigma, law), spread, factor, inflation, freedom, *empty)


def away_from_gaussian(centred):
    """At c = 0 gamma has no meaning. E[log Y] is raised in step with log E[Y]."""
    log_y = centred.log_y * math.log1p(LEAST_C) / math.log1p(centred.c)
    return centred._replace(c=LEAST_C, log_y=log_y)


def haste(c, d, skew, n_rows, w):
    """The factor on the shape's step that gives the row the weight wanted, if that is more."""
    c = max(c, 0.2)
    information = (c * (d + 2) / (c * (d + 4) + 2)) ** 2 * d / (d + 2) + skew
    wanted = max(1 / (n_rows + 50), w / 12)
    return max(min(wanted / information, 0.4) / w, 1)


def hastened(old, new, factor):
    """The shape as two gaps of Jensen's inequality, each moved further in logs."""
    was, now = (np.array([each.log_y, math.log1p(each.c) - each.log_y]) for each in (old, new))
    below, above = now * np.exp(np.clip((factor - 1) * (now / was - 1), -0.4, 0.4))
    signal = new.g @ np.linalg.solve(new.shrunk, new.g)
    c = max(math.expm1(below + above), min(new.c, 2 * signal), LEAST_C)
    return new._replace(c=c, log_y=below * math.log1p(c) / (below + above))


# The E-step


def least_b(rank, typical_y):
    """The posterior's b for a row that is a tenth of a standard deviation from mu."""
    return 0.1**2 * rank * typical_y


def e_step(model, x, law, inflation, ridge):
    """What the row brings to eta, and what to the ridge, if Y has this `law`.

    A missing cell brings its covariance given the others. That is taken without the inflation, and
    the ridge in it goes back to the ridge, or an asset with many gaps would be shrunk many times.
    """
    expected = textbook.e_step(model._replace(sigma=model.sigma / inflation), x, law)
    returned = np.where(np.isnan(x), ridge, 0.0)
    return expected._replace(xx_over_y=expected.xx_over_y - np.diag(returned)), returned
