"""Textbook online EM: no shrinkage, no guard, and a fixed set of assets.

X = mu + gamma Y + sqrt(Y) Z, with Z ~ N(0, sigma) and Y ~ GIG(p, a, b).
"""

import math
from typing import NamedTuple

import mpmath
import numpy as np
from scipy import integrate, optimize, special


class Law(NamedTuple):
    p: float
    a: float
    b: float


class Model(NamedTuple):
    mu: np.ndarray
    gamma: np.ndarray
    sigma: np.ndarray
    law: Law


class Eta(NamedTuple):
    log_y: float
    inverse_y: float
    y: float
    x: np.ndarray
    x_over_y: np.ndarray
    xx_over_y: np.ndarray


# The mixing law


def log_norm(p, a, b):
    """The log of the integral of y^(p-1) exp(-(a y + b/y) / 2); inf if it diverges."""
    if b == 0:
        return special.gammaln(p) - p * math.log(a / 2) if p > 0 else math.inf
    if a == 0:
        return log_norm(-p, b, 0)
    root = math.sqrt(a * b)
    return math.log(2 * special.kve(p, root)) - root + p / 2 * math.log(b / a)


def moment(law, k):
    p, a, b = law
    if a > 0 and b > 0:
        root = math.sqrt(a * b)
        return (b / a) ** (k / 2) * special.kve(p + k, root) / special.kve(p, root)
    return math.exp(log_norm(p + k, a, b) - log_norm(p, a, b))


def mean_log(law):
    p, a, b = law
    if b == 0:
        return special.digamma(p) - math.log(a / 2)
    if a == 0:
        return math.log(b / 2) - special.digamma(-p)
    h, root = 0.01, math.sqrt(a * b)
    ratios = [
        math.log(special.kve(p + k * h, root) / special.kve(p - k * h, root)) for k in (1, 2, 3)
    ]
    return np.dot([45, -9, 1], ratios) / (60 * h) + math.log(b / a) / 2


class Means(NamedTuple):
    log_y: float
    inverse_y: float
    y: float


def means(law):
    return law if isinstance(law, Means) else Means(mean_log(law), moment(law, -1), moment(law, 1))


def cv2(law):
    second = moment(law, 2)
    return second / moment(law, 1) ** 2 - 1 if second < math.inf else math.inf


def cdf(law, y):
    norm = log_norm(*law)

    def density_of_log(u):
        return math.exp(law.p * u - (law.a * math.exp(u) + law.b * math.exp(-u)) / 2 - norm)

    top = math.log(y)
    points = top - np.array([0.1, 1, 4, 16, 64])
    return integrate.quad(
        density_of_log, top - 256, top, points=points, epsabs=1e-13, epsrel=1e-13
    )[0]


def median(law):
    centre = mean_log(law)
    return math.exp(
        optimize.brentq(lambda u: cdf(law, math.exp(u)) - 0.5, centre - 2, centre + 2, xtol=1e-14)
    )


def exact_moments(p, a, b):
    """The log normaliser, E[log Y], E[1/Y], E[Y] and cv2, in many digits and at any order."""
    with mpmath.workdps(60):
        p, a, b = map(mpmath.mpf, (p, a, b))
        root, scale, h = mpmath.sqrt(a * b), mpmath.sqrt(b / a), mpmath.mpf("1e-20")

        def bessel(order):
            # mpmath's series give up when order and argument are both large; upward recurrence
            # is stable for K.
            order = abs(order)
            start = order - mpmath.floor(order)
            low, high = mpmath.besselk(start, root), mpmath.besselk(start + 1, root)
            for k in range(int(order)):
                low, high = high, low + 2 * (start + k + 1) / root * high
            return low

        k = bessel(p)
        values = (
            mpmath.log(2 * k) + p * mpmath.log(scale),
            mpmath.log(bessel(p + h) / k) / h + mpmath.log(scale),
            bessel(p - 1) / k / scale,
            bessel(p + 1) / k * scale,
            bessel(p + 2) * k / bessel(p + 1) ** 2 - 1,
        )
        return [float(value) for value in values]


# The E-step


def observed(model, x):
    """The observed cells' count, log|sigma|, and the forms r'Pr, gamma'Pr and gamma'P gamma."""
    seen = ~np.isnan(x)
    sigma, r, gamma = model.sigma[np.ix_(seen, seen)], (x - model.mu)[seen], model.gamma[seen]
    inverse = np.linalg.inv(sigma)
    forms = r @ inverse @ r, gamma @ inverse @ r, gamma @ inverse @ gamma
    return seen.sum(), np.linalg.slogdet(sigma)[1], *forms


def posterior(model, x):
    n, _, q, _, q_tilde = observed(model, x)
    return Law(model.law.p - n / 2, model.law.a + q_tilde, model.law.b + q)


def log_density(model, x):
    n, log_det, _, cross, _ = observed(model, x)
    mixing = log_norm(*posterior(model, x)) - log_norm(*model.law)
    return cross + mixing - (n * math.log(2 * math.pi) + log_det) / 2


def e_step(model, x, law=None):
    """E[t(X, Y) | the observed cells]. Given Y, X has mean x0 + b Y and covariance C Y.

    Y has its posterior law, unless another `law`, or only its `Means`, is given.
    """
    mu, gamma, sigma, _ = model
    gap, seen = np.isnan(x), ~np.isnan(x)
    slope = sigma[np.ix_(gap, seen)] @ np.linalg.inv(sigma[np.ix_(seen, seen)])
    x0, b, c = x.copy(), np.zeros_like(mu), np.zeros_like(sigma)
    x0[gap] = mu[gap] + slope @ (x - mu)[seen]
    b[gap] = gamma[gap] - slope @ gamma[seen]
    c[np.ix_(gap, gap)] = sigma[np.ix_(gap, gap)] - slope @ sigma[np.ix_(seen, gap)]
    law = law or posterior(model, x)
    log_y, inverse, y = means(law)
    square = inverse * np.outer(x0, x0) + np.outer(x0, b) + np.outer(b, x0) + y * np.outer(b, b) + c
    return Eta(log_y, inverse, y, x0 + b * y, inverse * x0 + b, square)


def mean_e_step(model, rows):
    steps = [e_step(model, x) for x in rows]
    return Eta(*(np.mean(part, axis=0) for part in zip(*steps, strict=True)))


# The M-step


def _gamma_law(log_y, y, least_shape=0.0):
    gap = math.log(y) - log_y
    shape = optimize.brentq(lambda k: math.log(k) - special.digamma(k) - gap, 1e-4, 1e7, xtol=1e-15)
    shape = max(shape, least_shape)
    return Law(shape, 2 * shape / y, 0.0)


def law_likelihood(law, eta):
    return law.p * eta.log_y - (law.a * eta.y + law.b * eta.inverse_y) / 2 - log_norm(*law)


def _interior_law(eta):
    """The GIG with a, b > 0 that comes closest to eta's three moments."""

    def law_at(point):
        p, root = point[0], math.exp(point[1])
        scale = eta.y / moment(Law(p, root, root), 1)
        return Law(p, root / scale, root * scale)

    def misfit(point):
        law = law_at(point)
        return mean_log(law) - eta.log_y, math.log(moment(law, -1) / eta.inverse_y)

    start = -0.5, -math.log(eta.y * eta.inverse_y - 1)
    bounds = [-30, -10], [30, 10]
    found = optimize.least_squares(misfit, start, bounds=bounds, xtol=1e-14, ftol=1e-14, gtol=1e-15)
    return law_at(found.x)


def fit_law(eta, family, alpha_min=0.0):
    if family == "nig":
        shape = 1 / (eta.inverse_y - 1 / eta.y)
        return Law(-0.5, shape / eta.y**2, shape)
    if family == "vg":
        return _gamma_law(eta.log_y, eta.y, alpha_min)
    if family == "ninvg":
        mirror = _gamma_law(-eta.log_y, eta.inverse_y)
        return Law(-mirror.p, 0.0, mirror.a)
    candidates = fit_law(eta, "vg"), fit_law(eta, "ninvg"), _interior_law(eta)
    return max(candidates, key=lambda law: law_likelihood(law, eta))


def m_step(eta, family, alpha_min=0.0):
    _, inverse_y, y, x, x_over_y, xx_over_y = eta
    mu = (x - y * x_over_y) / (1 - inverse_y * y)
    gamma = (x_over_y - inverse_y * x) / (1 - inverse_y * y)
    sigma = (
        xx_over_y
        - np.outer(x_over_y, mu)
        - np.outer(mu, x_over_y)
        + inverse_y * np.outer(mu, mu)
        - y * np.outer(gamma, gamma)
    )
    return Model(mu, gamma, sigma, fit_law(eta, family, alpha_min))


def own_eta(model):
    mu, gamma, sigma, law = model
    inverse, y = moment(law, -1), moment(law, 1)
    cross = np.outer(mu, gamma)
    square = sigma + inverse * np.outer(mu, mu) + cross + cross.T + y * np.outer(gamma, gamma)
    return Eta(mean_log(law), inverse, y, mu + gamma * y, mu * inverse + gamma, square)


# Gauges


def move_model(model, s):
    """Y -> sY."""
    mu, gamma, sigma, (p, a, b) = model
    return Model(mu, gamma / s, sigma / s, Law(p, a / s, b * s))


def move_eta(eta, s):
    log_y, inverse_y, y, x, x_over_y, xx_over_y = eta
    return Eta(log_y + math.log(s), inverse_y / s, y * s, x, x_over_y / s, xx_over_y / s)


def size(model, gauge, start=None):
    """T, where the gauge is T = 1. det_sigma_x keeps the determinant of the model `start`."""
    d, law, log_det = len(model.mu), model.law, np.linalg.slogdet(model.sigma)[1]
    if gauge == "mean_y_one":
        return moment(law, 1)
    if gauge == "a_eq_b" and law.a * law.b > 0:
        return math.sqrt(law.b / law.a)
    if gauge in ("geometric", "a_eq_b"):
        return math.exp(mean_log(law))
    if gauge == "median":
        return median(law)
    if gauge == "det_sigma_one":
        return math.exp(-log_det / d)
    if gauge == "det_sigma_x":
        return math.exp((np.linalg.slogdet(start.sigma)[1] - log_det) / d)
    assert gauge == "trace"
    return d / np.trace(model.sigma)


# Online EM


def track(
    model, eta, rows, family, policy, gauge, half_life, n_rows=math.inf, lag=21, alpha_min=0.0
):
    """Score, learn and re-gauge, row by row. Returns the rows' numbers, the model and eta."""
    start, path, drift = model, [], 0.0
    directions = [np.linalg.solve(model.sigma, model.gamma)]
    for x in rows:
        _, _, q, cross, q_tilde = observed(model, x)
        expected, unit = e_step(model, x), moment(model.law, 1)
        scores = {
            "log_density": log_density(model, x),
            "y_posterior": expected.y / unit,
            "y_linear": cross / q_tilde / unit,
            "q_perp": (q - cross**2 / q_tilde) / unit,
        }

        n_rows += 1
        w = max(1 - 2 ** (-1 / half_life), 1 / n_rows)
        eta = Eta(*((1 - w) * old + w * new for old, new in zip(eta, expected, strict=True)))
        model = m_step(eta, family, alpha_min)
        if policy != "none":
            s = 1 / size(model, gauge, start)
            model, drift = move_model(model, s), drift + math.log(s)
            if policy == "eta_consistent":
                eta = move_eta(eta, s)

        now = np.linalg.solve(model.sigma, model.gamma)
        then = directions[-lag] if len(directions) >= lag else now * np.nan
        last = directions[-1]
        directions.append(now)
        kappa_lev = moment(model.law, 1) * model.gamma @ now
        path.append(
            scores
            | {
                "mean_y": moment(model.law, 1),
                "gauge_drift": drift,
                "cv2": cv2(model.law),
                "kappa_lev": kappa_lev,
                "kappa": kappa_lev * cv2(model.law),
                "cosine": now @ then / np.linalg.norm(now) / np.linalg.norm(then),
                "turnover": np.abs(now / np.abs(now).sum() - last / np.abs(last).sum()).sum() / 2,
            }
        )
    return {name: np.array([step[name] for step in path]) for name in path[0]}, model, eta
