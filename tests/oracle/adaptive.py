"""adaptive=True: the default tracker, fed m + (x - m) exp(-l/2), where l is a fast log variance.

l is a common part plus each asset's own. Both have a fast and a slow component, and the common one
has a leverage term: a learned multiple of the market's recent return.
"""

import math

import numpy as np

from oracle import guard, noise, textbook
from oracle.tracker import Tracker

# Each is (fast, slow).
OWN_DECAY, OWN_GAIN = np.array([[0.3], [0.0025]]), np.array([[0.04], [0.016]])
COMMON = {"decay": (0.19, 0.006), "gain": (0.07, 0.035), "market decay": 0.03, "prior": 30}
COMMON_OF_ONE = {"decay": (0.2, 0.01), "gain": (0.03, 0.135), "market decay": 0.1, "prior": 3}


class AdaptiveTracker(Tracker):
    """Its `eta` and `model` are those of the standardised rows. Gauges on Sigma are left out."""

    PRIOR_ON_GAMMA = 4.0
    HALF_LIFE_LESS_D = 126

    def _begin(self, n_rows, lacks_ridge):
        self.own, self.common = np.zeros((2, len(self.assets))), np.zeros(2)
        self.recent_market = self.leverage = self.leverage_weight = 0.0
        return super()._begin(n_rows, lacks_ridge)

    @property
    def scales(self):
        """exp(l/2) by column. An asset outside the model has no own part."""
        level = self.common.sum() + self.leverage * self.recent_market + self.own.sum(axis=0)
        return np.exp(np.clip(level, -30, 30) / 2)

    @property
    def next_model(self):
        (mu, gamma, sigma, law), m, scales = self.model, self.centred.m, self.scales[self.live]
        sigma = sigma * np.outer(scales, scales)
        return textbook.Model(m + scales * (mu - m), scales * gamma, sigma, law)

    def _score(self, x):
        scores = super()._score(x)
        scores["log_density"] -= np.log(self.scales[self.live])[~np.isnan(x)].sum()
        return scores

    def _follow(self, x, law):
        centred = self.centred
        v = guard.filled(x - centred.m, centred.shrunk) * math.sqrt(self._centred_inverse_y(law))
        self._move_own(v, ~np.isnan(x))
        self._move_common(v, law)

    def _move_own(self, v, seen):
        """By how large each cell is beside the others. A missing cell's part only decays."""
        precision = np.linalg.inv(self.fit.inflation * self.centred.shrunk)
        alone = v**2 / np.diag(self.centred.scatter)
        given_the_rest = (precision @ v) ** 2 / np.diag(precision)
        size = np.minimum(0.7 * alone + 0.3 * given_the_rest, 20)
        news = np.where(seen, size - size[seen].mean(), 0)
        self.own[:, self.live] = (1 - OWN_DECAY) * self.own[:, self.live] + OWN_GAIN * news

    def _move_common(self, v, law):
        """By the surprise, which is E[log Y | x] standardised."""
        centred, rates = self.centred, COMMON_OF_ONE if self.d == 1 else COMMON
        deviation = math.sqrt(2 * centred.log_y * noise.information(centred.c, self.d))
        surprise = min((textbook.means(law).log_y - math.log(self.typical_y)) / deviation, 6)
        self.common += np.multiply(rates["gain"], surprise) - rates["decay"] * self.common

        # Recursive least squares of the surprise on the market's recent return.
        self.leverage_weight = 0.998 * self.leverage_weight + self.recent_market**2
        self.leverage += surprise * self.recent_market / (self.leverage_weight + rates["prior"])
        self.recent_market *= 1 - rates["market decay"]
        self.recent_market += np.clip(self.market @ v, -4, 4)

    def _retire(self, marks):
        super()._retire(marks)
        self.own[:, np.array(marks) == "retired"] = 0
