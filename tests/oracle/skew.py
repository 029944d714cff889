"""The estimate of the true gamma' Sigma^-1 gamma and its error, in the gauge E[1/Y] = 1.

The tracker has recursions for the variances. Here each row's noise keeps its own coefficient.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.stats import norm

from oracle.shrinkage import rank_of_cells


@dataclass
class Means:
    """Of the rows as they came, with f the market's return."""

    y: float
    inverse_y: float
    plain: float  # f^2
    weighted: float  # f^2 / Y

    def move(self, w, y, inverse_y, f):
        new = {"y": y, "inverse_y": inverse_y, "plain": f * f, "weighted": f * f * inverse_y}
        for name, value in new.items():
            setattr(self, name, (1 - w) * getattr(self, name) + w * value)

    @property
    def market_excess(self):
        return np.clip(self.plain / (self.y * self.weighted), 1 / 4, 4)


def lost_spread(c, n, factor=1.0):
    odds = np.clip(factor, 0.5, 5) * 2 / (c * (n + 2))
    return c * odds / (1 + odds)


def deviations(centred):
    return np.sqrt(np.diag(centred.scatter) * (1 + centred.c))


class Skew:
    def __init__(self, centred, fit, market, squared, floor):
        """From a fit with this floor, of rows whose weights have this sum of squares."""
        c, d, lost = centred.c, fit.rank, lost_spread(centred.c, fit.rank)
        variance = market @ centred.scatter @ market
        self.means, self.information = Means(1 + c, 1.0, (1 + c) * variance, variance), np.zeros(2)

        to_true = (1 - lost / fit.spread) / (1 - lost / c)
        kept, self.reached = fit.freedom / d, 1 / fit.optimism
        self.along, self.deviations = to_true * market @ centred.g, deviations(centred)
        left = centred.g - centred.scatter @ market * (market @ centred.g) / variance
        theta = np.linalg.solve(centred.shrunk, left)
        self.slopes = to_true * theta * self.reached / kept

        of_market = (market @ centred.g) ** 2 / variance
        rest = left @ theta - floor * (1 - of_market / c) * max(1 - 1 / fit.freedom, 0)
        noise = c * c / (c - lost) * squared
        self.signal = to_true**2 * (of_market + rest * fit.optimism / kept)
        self.signal -= noise if fit.optimism > 1 else 0
        self.along_noise, self.overlap = noise * variance, 0.0
        self.latest, self.latest_along = 0 * self.slopes, 0.0  # the last row's steps
        self.mass, noise = self.reached**2, noise * fit.optimism
        self.slopes_noise = self.mass * d * noise

        # By row, with the fit as the first: its noise along the true theta, and what it has of
        # theta and of the signal; then the variance that it gives a signal without skew.
        self.noises, self.in_theta, self.in_signal = np.array([[noise], [1.0], [2.0]])
        self.nulls = np.array([2 * d * (noise / fit.optimism) ** 2])

    def lost(self, c, n):
        lost, kept = self.information
        return lost_spread(c, n, lost / kept if kept > 0 else 1.0)

    def learn(self, centred, fit, market, w, v, moments, young):
        """v has NaN in its gaps. `moments` are E[Y | x], E[1/Y | x] and E[1/Y^2 | x]."""
        (mean_y, inverse_y, square), c, d = moments, centred.c, fit.rank
        seen, u = ~np.isnan(v), np.zeros(len(v))
        n = rank_of_cells(centred, fit, seen)
        lost = self.lost(c, n)
        u[seen] = np.linalg.solve(fit.inflation * centred.shrunk[np.ix_(seen, seen)], v[seen])
        v = fit.inflation * centred.shrunk @ u  # with its gaps filled
        size, f, share = u @ v, market @ v, n / d

        # The response, without what it owes to the model's gamma and to the error in m.
        ours = inverse_y if centred.ridge.any() else inverse_y / self.means.inverse_y
        y = (1 - ours - lost * ours * (1 + u @ centred.g / fit.spread)) / (1 - lost / c)
        by_market, by_rest = self.along / self.means.weighted * f, self.slopes @ v
        new = 2 * w * (1 - w) * share * self.reached
        self.mass = (1 - w) ** 2 * self.mass + new
        weight = new / self.mass
        # The row is scored without the last one's steps, and without the overlap with m.
        slope, slopes = (
            (self.along - self.latest_along) / self.means.weighted,
            self.slopes - self.latest,
        )
        rest = y * slopes @ v + (1 - ours) / (1 - lost / c) * share * self.overlap
        product = y * slope * f + rest / (share * self.reached)
        noise = y * y * size / n / share
        null = noise * self.slopes_noise / self.reached**2
        null += 1.5 * (y * f / self.means.weighted) ** 2 * self.along_noise
        null += product**2 * (product**2 > 9 * (null + noise * max(self.signal, 0)))
        self.signal = (1 - weight) * self.signal + weight * product

        gain, residual = w / (1 + w * inverse_y * size), y - inverse_y * (by_market + by_rest)
        rate = gain * inverse_y * size / d
        self.latest, self.latest_along = gain * residual * u, w * (y * f - self.along)
        self.slopes, self.along = self.slopes + self.latest, self.along + self.latest_along
        self.along_noise = (1 - w) ** 2 * self.along_noise + (w * y * f) ** 2
        of_m = young * w + (1 - young) * w * inverse_y / (1 - w + w * inverse_y)
        self.overlap = (1 - of_m * share) * (1 - rate) * self.overlap + of_m * self.latest @ v
        self.reached = 1 - (1 - rate) * (1 - self.reached)
        self.slopes_noise = (1 - rate) ** 2 * self.slopes_noise + (gain * residual) ** 2 * size

        step = rate / self.reached
        self.noises = np.append(self.noises, 1.65 * (d + 2) / (d + 8) * noise)
        self.in_signal = np.append((1 - weight) * self.in_signal + weight * self.in_theta, weight)
        self.in_theta = np.append((1 - step) * self.in_theta, step)
        self.nulls = np.append((1 - weight) ** 2 * self.nulls, weight**2 * null)

        hidden = min(square / inverse_y**2 - 1, c)
        odds = np.array([hidden * c * (n + 2) / 2, c - hidden]) / (c * c * (n + 2))
        self.information = (1 - w) * self.information + w * odds * size / n * inverse_y**2
        self.means.move(w, mean_y, inverse_y, f)

    def follow(self, centred, was_live, live):
        """After a review. New assets have no slope yet, so less has been reached."""
        in_units = dict(zip(was_live, self.slopes * self.deviations, strict=True))
        share = max(np.isin(live, was_live).sum(), 1) / len(live)
        self.deviations = deviations(centred)
        self.slopes = share * np.array([in_units.get(j, 0.0) for j in live]) / self.deviations
        self.reached, self.mass = share * self.reached, share**2 * self.mass
        self.slopes_noise, self.overlap = share**2 * self.slopes_noise, share * self.overlap
        self.latest = 0 * self.slopes

    def go_back(self, then, share):
        """Toward an earlier copy. The rows' noises are a mixture of those of both."""
        for name in "along", "signal", "slopes_noise", "along_noise", "overlap":
            setattr(self, name, (1 - share) * getattr(self, name) + share * getattr(then, name))
        for name in "y", "inverse_y", "plain":
            now, was = getattr(self.means, name), getattr(then.means, name)
            setattr(self.means, name, (1 - share) * now + share * was)
        slopes = then.slopes * then.deviations / self.deviations
        self.slopes = (1 - share) * self.slopes + share * slopes
        self.latest, self.latest_along = (1 - share) * self.latest, (1 - share) * self.latest_along
        self.noises = np.append((1 - share) * self.noises, share * then.noises)
        self.nulls = np.append((1 - share) * self.nulls, share * then.nulls)
        self.in_theta = np.append(self.in_theta, then.in_theta)
        self.in_signal = np.append(self.in_signal, then.in_signal)

    def estimate(self, c):
        """Its value, error and interval, by the endings of their columns."""
        spread = max(self.means.y * self.means.inverse_y - 1, 1e-4)
        to_share = self.means.inverse_y / spread
        x, null = to_share * self.signal, to_share**2 * self.nulls.sum()
        along = to_share * self.noises @ self.in_signal**2
        variance = null + along * max(x, 0)
        known = 0.3**2 / (0.3**2 + variance)
        left = 1 - np.clip(known * x, 0, 0.9)
        scale = (1 + spread) / (1 + c) / spread
        value = scale * (x + known * (x * x / left - variance * left))

        # The variance at a true value t is null + along t. The ends are z errors from the estimate.
        null, along, z = scale**2 * null, scale * along / left, norm.ppf(0.975)
        variance = null + along * max(value, 0)
        low, high = np.maximum(value + np.sort(np.roots([1, -z * z * along, -z * z * variance])), 0)
        low, high = min(low, value), max(high, math.sqrt(variance) / 2)
        return {"_debiased": value, "_se": math.sqrt(variance), "_low": low, "_high": high}
