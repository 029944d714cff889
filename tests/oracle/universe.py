"""Which assets are in the model, and how a newcomer is brought in.

Time is counted in rows, without the closed and the empty ones. A *young* asset keeps a regression
of its own on the market, which is the mean of the settled assets, each over its volatility.
"""

import math
from dataclasses import dataclass, field

import numpy as np

STALE_FROM = 5
ABSENT_FOR, STILL_FOR = 21, 126
PROBATION, LONGEST_YOUTH = 10, 252
CLIP = 6
STRIKES, STRIKE_MEMORY = 3, 20


def idle_status(row):
    values = row[~np.isnan(row)]
    if len(values) == 0:
        return "empty"
    return "closed" if len(values) >= 2 and not values.any() else None


@dataclass
class Asset:
    young: bool
    value: float = math.nan
    quoted_at: int = 0
    moved_at: int = 0
    strikes: list = field(default_factory=list)  # the times at which it was wild
    returns: list = field(default_factory=list)  # while young, each times sqrt(E[1/Y | x])
    market: list = field(default_factory=list)  # on the same rows, and weighted likewise
    due: int = PROBATION  # the age at which it next asks for a review

    @property
    def age(self):
        return len(self.returns)

    def quote(self, value, now):
        """Note the value, and say what it is."""
        if math.isnan(value):
            return "missing"
        if value != self.value:
            self.moved_at = now
        self.value, self.quoted_at = value, now
        return "stale" if now - self.moved_at + 1 >= STALE_FROM else "ok"

    def is_gone(self, now):
        return now - self.quoted_at >= ABSENT_FOR or now - self.moved_at >= STILL_FOR

    def start_anew(self):
        self.young, self.due = True, PROBATION
        self.strikes, self.returns, self.market = [], [], []

    def strike(self, now):
        """Note a wild value. Return whether the asset has changed for good."""
        self.strikes.append(now)
        count = sum(math.exp((then - now) / STRIKE_MEMORY) for then in self.strikes)
        return count > STRIKES and not (self.young and self.age < PROBATION)

    def collect(self, x, market):
        """Add a return, clipped. The first ten go by their third largest: glitches come in twos."""
        if self.age >= PROBATION:
            bound = CLIP * math.sqrt(np.mean(np.square(self.returns)))
            x = np.clip(x, -bound, bound)
        self.returns.append(x)
        self.market.append(market)
        if self.age == PROBATION:
            bound = CLIP * np.sort(np.abs(self.returns))[-3]
            self.returns = np.clip(self.returns, -bound, bound).tolist()
            if bound == 0:
                self.start_anew()

    def regression(self):
        """Its beta on the market, and its residual variance."""
        x, f = np.array(self.returns), np.array(self.market)
        beta = x @ f / (f @ f) if f.any() else 0.0
        return beta, max(np.sum((x - beta * f) ** 2), 1e-3 * x @ x) / (self.age - 1)


def market_weights(scatter, settled):
    return settled / (max(settled.sum(), 1) * np.sqrt(np.diag(scatter)))


def change_of_variable(scatter, market, i, asset):
    """The scale and the shift under which scale * x_i + shift * market has its own regression."""
    beta, residual = asset.regression()
    variance, covariance = market @ scatter @ market, scatter[i] @ market
    beta_now = covariance / variance if market.any() else 0.0
    residual_now = max(scatter[i, i] - beta_now * covariance, 1e-3 * scatter[i, i])
    scale = math.sqrt(residual / residual_now)
    return scale, beta - scale * beta_now


def twins(scatter):
    """Which assets are a multiple of another."""
    variances = np.diag(scatter)
    alike = scatter**2 / np.outer(variances, variances) > 1 - 1e-9
    return alike.sum(axis=1) > 1
