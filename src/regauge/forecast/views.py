"""A forecast as a model with one clock, and a row's cells held against it."""

import numpy as np
from scipy.linalg import inv, solve

from regauge._kernels.native.threads import one_blas_thread
from regauge.arrays import Floats, Integers
from regauge.forecast.law import Forecast
from regauge.model.mixing import GIG
from regauge.model.mixture import Mixture
from regauge.model.parameters import Arrays

_CV2_IF_INFINITE = 2.0


def one_clock(law: Forecast, plain: Mixture) -> Mixture:
    """The forecast's mean and covariance, with the law of Y and the kappa of eta's model.

    gamma is that model's, in each asset's present volatility. A Y without a variance cannot have
    that covariance, so a heavy one with a variance stands in.
    """
    mean, cov, mixing = np.asarray(law.mean()), np.asarray(law.cov()), plain.mixing
    if not mixing.cv2 < np.inf:
        mixing = GIG.with_cv2(_CV2_IF_INFINITE, plain.family)
        mixing = mixing.scaled(np.exp(plain.mixing.mean_log - mixing.mean_log))
    _, gamma, sigma = plain.arrays
    unit, standard = np.sqrt(cov.diagonal()), gamma / np.sqrt(sigma.diagonal())
    size = standard @ solve(cov / np.outer(unit, unit), standard, assume_a="pos")
    wanted = plain.q_tilde / (mixing.mean + mixing.var * plain.q_tilde)
    gamma = standard * unit * np.sqrt(wanted / size if size > 0 else 0.0)
    sigma = (cov - mixing.var * np.outer(gamma, gamma)) / mixing.mean
    arrays = Arrays(mean - mixing.mean * gamma, gamma, sigma)
    return Mixture.unchecked(arrays, mixing, plain.labels, plain.family)


def given_the_rest(law: Forecast, live: Integers, row: Floats) -> tuple[Floats, Floats]:
    """Each cell's mean given the others, and its gap from that; NaN outside the `live` columns."""
    expected, z = np.full((2, len(row)), np.nan)
    at = np.flatnonzero(~np.isnan(row[live]))
    value, cov = row[live[at]], np.asarray(law.cov())[np.ix_(at, at)]
    unit = np.sqrt(cov.diagonal())
    with one_blas_thread():
        precision = inv(cov / np.outer(unit, unit), assume_a="pos") if len(at) else cov
    pull = precision @ ((value - np.asarray(law.mean())[at]) / unit)
    own = precision.diagonal()
    expected[live[at]], z[live[at]] = value - unit * pull / own, pull / np.sqrt(own)
    return expected, z
