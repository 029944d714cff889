"""What the default recursion adds to the textbook's E-step and M-step.

The ridge is a diagonal that is added to E[XX'/Y]. It is kept beside eta, is forgotten at eta's
rate, and is renewed now and then.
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

    @property
    def shrunk(self):
        """A = S + ridge. Its inverse is called P."""
        return self.scatter + np.diag(self.ridge)


def centre(eta, ridge):
    log_y, _, y, x, m, square = textbook.move_eta(eta, eta.inverse_y)
    return Centred(m, x - m, square - np.outer(m, m), ridge / eta.inverse_y, y - 1, log_y)


def uncentre(centred, inverse_y):
    """eta and the ridge, in the gauge where E[1/Y] has this value."""
    m, g, scatter, ridge, c, log_y = centred
    eta = Eta(log_y, 1.0, 1 + c, m + g, m, scatter + np.outer(m, m))
    return textbook.move_eta(eta, 1 / inverse_y), ridge * inverse_y


class Past(NamedTuple):
    """The rows behind eta, one entry a row, in the gauge E[1/Y] = 1."""

    weight: np.ndarray  # in eta; they sum to 1
    share: np.ndarray  # of S; as the weight, but for the gauge's drift since the row came
    y: np.ndarray  # E[Y | x]
    inverse_y: np.ndarray  # E[1/Y | x]

    @classmethod
    def of_average_rows(cls, weights, c):
        return cls(weights, weights, np.full_like(weights, 1 + c), np.ones_like(weights))

    def after(self, w, y, inverse_y):
        """With one more row, of weight w."""
        drift = 1 - w + w * inverse_y  # the new E[1/Y], which is brought back to 1
        return Past(
            np.append((1 - w) * self.weight, w),
            np.append((1 - w) * self.share, w) / drift,
            np.append(self.y, y) * drift,
            np.append(self.inverse_y, inverse_y) / drift,
        )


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


def new_ridge(variances, given_the_rest, r):
    """r times the geometric mean of each asset's variance and its variance given the others."""
    if r == 0:
        return np.zeros_like(variances)
    head_start = math.exp((period(r, len(variances)) - period(r, 1)) / 2)  # on a longer decay
    ridge = head_start * r * np.sqrt(variances * given_the_rest)
    return np.maximum(ridge, LEAST_RIDGE * variances)


def gain(centred, v, f):
    """The factor by which a row v, with the share f of E[1/Y], has stretched A along itself."""
    without = centred.shrunk / (1 - f) - f * np.outer(v, v)
    return 1 + f * v @ np.linalg.solve(without, v)


# The M-step


class Fit(NamedTuple):
    """A model, with the three numbers by which it departs from the textbook's."""

    model: Model
    spread: float  # c, plus the prior on gamma
    optimism: float
    inflation: float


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


def m_step(centred, past, law, r, prior, learned):
    """The fit with this law of Y, in the gauge E[1/Y] = 1. `learned` of S came from rows.

    gamma = g / spread,   mu = m - gamma,   Sigma = inflation * (A - gg' / spread)
    """
    m, g, scatter, _, c, _ = centred
    spread = c + prior * r * learned
    freedom = np.trace(np.linalg.solve(centred.shrunk, scatter))
    factor = optimism(freedom * learned, past)
    # Under it a new row's Mahalanobis distance averages d.
    inflation = factor * freedom / len(m) if r > 0 and learned > 0 else 1.0
    gamma, sigma = g / spread, inflation * (centred.shrunk - np.outer(g, g) / spread)
    return Fit(Model(m - gamma, gamma, sigma, law), spread, factor, inflation)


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


def least_b(x, typical_y):
    """The posterior's b for a row that is a tenth of a standard deviation from mu."""
    return 0.1**2 * np.count_nonzero(~np.isnan(x)) * typical_y


def e_step(model, x, law, inflation, ridge):
    """What the row brings to eta, and what to the ridge, if Y has this `law`.

    A missing cell brings its covariance given the others. That is taken without the inflation, and
    the ridge in it goes back to the ridge, or an asset with many gaps would be shrunk many times.
    """
    expected = textbook.e_step(model._replace(sigma=model.sigma / inflation), x, law)
    returned = np.where(np.isnan(x), ridge, 0.0)
    return expected._replace(xx_over_y=expected.xx_over_y - np.diag(returned)), returned
