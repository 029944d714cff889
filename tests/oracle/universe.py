"""Which assets are in the model, and how a newcomer is brought in.

Time is counted in rows, without the closed and the empty ones. A *young* asset keeps a regression
of its own on the market, which is the mean of the settled assets, each over its volatility, and on
its peers, the other young ones.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

STALE_FROM, HALT_FROM, STALE_CHANCE = 5, 3, 1e-4
ABSENT_FOR, STILL_FOR = 21, 126
PROBATION, LONGEST_YOUTH = 10, 252
CLIP = 6
STRIKES, STRIKE_MEMORY = 3, 20


def idle_status(row, assets, now):
    """Of the row that would be number `now`."""
    quoted = [asset for asset, value in zip(assets, row, strict=True) if not math.isnan(value)]
    if not quoted:
        return "empty"
    if len(quoted) < 2 or np.nan_to_num(row).any():
        return None
    shares = [asset.share_of_zeros for asset in quoted if not asset.is_stale(0, now)]
    return "closed" if not shares or (len(shares) >= 2 and math.prod(shares) < 0.03) else None


def without_rounding(row, assets, is_ordinary):
    """Also returns whether the unit is known to be ordinary, which is asked only if it matters."""
    last = np.nan_to_num([asset.value for asset in assets])
    nearest = np.where(np.abs(row) < 1e-13, 0, last)
    is_near = (np.abs(row - nearest) < 1e-13) & (row != nearest)
    is_ordinary |= is_near.any() and (np.abs([row, last]) > 1e-8).any()
    was_zero = (last == 0) & [asset.all_zeros > 0 for asset in assets]
    is_near &= was_zero | (np.abs(last) > 1e-8) | (np.abs(last) == np.abs(row))
    return np.where(is_near & is_ordinary, nearest, row), is_ordinary


def is_many(some, cells):
    return len(some) >= max(2, 0.2 * len(cells))


def kind_at_zero(cells, live, now):
    """The least stillness of a kind that is all at zero, or inf, and whether its market is shut."""
    bar = 2 * max(a.stillness for a, x in live if x != 0)
    kind = [a for a, x in cells if x == 0 and (a.run_shut or not a.is_stale(0, now))]
    kind = [a for a in kind if a.stillness > bar]
    if not is_many(kind, live):
        return math.inf, False
    kind = [a for a in kind if a.kind_rate >= max(b.kind_rate for b in kind) / 2]
    rate, k = min(a.kind_rate for a in kind), len(kind)
    # Suppose that the market was shut on half of those rows. Could ticks give the other half?
    own = [(a.stillness - rate / 2) / (1 - rate / 2) for a in kind]
    chance = (1 - rate / 2) * math.prod(own) ** (1 / (1 + 0.06 * (k - 1)))
    error = math.sqrt(chance / max(a.all_zeros + a.moves for a in kind))
    regular = rate >= 1 / 8 and rate > 2 * chance and rate > chance + 3 * error
    return bar, k >= 2 and (chance < 0.005 or regular)


def crowd(row, assets, now):
    """Whether the zeros are a shut market, whether that of one kind, which, and how runs end."""
    cells = [(a, x) for a, x in zip(assets, row, strict=True) if not math.isnan(x)]
    live = [(a, x) for a, x in cells if not a.is_stale(x, now)]
    expected = sum(a.calm_chance for a, _ in live)
    zeros = [a for a, x in live if x == 0]
    ending = [a for a, x in live if x != 0 and a.run]
    longest = max((now - a.moved_at for a in ending), default=0)
    long = [a for a in ending if now - a.moved_at >= longest / 2]
    staying = [a for a in zeros if a.run and any(a.moved_at <= b.moved_at for b in long)]

    def unlikely(some, more):
        last = math.prod(expected / (i + 1) for i in range(len(some)))
        return last * math.prod(min(a.calm_chance, 1) ** (a.run + more - 1) for a in some) < 0.005

    shut, apart, bar = False, False, math.inf
    if 0 < len(zeros) < len(live):
        bar, apart = kind_at_zero(cells, live, now)
        shut = apart or (is_many(zeros, live) and unlikely(zeros, 1))
    if not is_many(long, live) or len(staying) > 0.25 * len(long):
        return shut, apart, bar, "alone"
    return shut, apart, bar, "reopening" if unlikely(ending, 0) else "together"


def believed_mean(mean, variance, n, trust=0):
    t = mean / math.sqrt(variance / n)
    return mean * max(trust, t**4 / (t**4 + 3**4))


def believed(gaps, deviation):
    """Of a young asset's returns. The more absurd, the less."""
    sizes = np.abs(gaps) / deviation
    kept = np.maximum(CLIP**2 / np.maximum(sizes, CLIP), 1.5)
    return np.where(sizes > CLIP, np.sign(gaps) * kept * deviation, gaps)


class Doubt(NamedTuple):
    """A large value that may yet be reversed."""

    value: float
    since: int
    jump: float  # for S, if it is not
    blame: float  # for the latest rise of Y, if it is
    growth: float  # of its variance, likewise


@dataclass
class Asset:
    young: bool
    value: float = math.nan
    quoted_at: int = 0
    moved_at: int = 0
    moves: int = 4
    zeros: int = 0  # in runs that are over
    lone: int = 0  # in those that ended alone
    all_zeros: int = 0  # that were not stale on their own
    with_its_kind: int = 0  # those that all assets of its kind shared
    run: int = 0  # the zeros since the last move that were neither stale nor its kind's closure
    run_shut: int = 0  # those of its kind's closure, since the last return
    waited: int = 0  # the rows of gap or halt before the latest value
    odds: list = field(default_factory=lambda: [0, 0])  # that it spans a short gap, and a long one
    implied: float = 0  # by the other assets, over its gap so far
    parting: tuple = (0, 0)  # its mean and variance when it left the model
    strikes: list = field(default_factory=list)  # the times at which it was wild
    recent: float = 1  # the size of its latest cells
    change: str = ""  # why it is set aside: "rescaled" or "parted"
    doubt: Doubt | None = None
    undue: float = 1  # the growth that the next review takes back
    jump: float = 0  # one that has done waiting
    # While young. Once its probation is over, the returns are centred and weighted.
    returns: list = field(default_factory=list)
    weights: list = field(default_factory=list)
    market: list = field(default_factory=list)
    peers: list = field(default_factory=list)
    mean: float = 0
    due: int = PROBATION  # the age at which it next asks for a review

    @property
    def age(self):
        return len(self.returns)

    @property
    def share_of_zeros(self):
        return self.zeros / (self.zeros + self.moves)

    @property
    def calm_chance(self):
        return (3 * self.lone + 1) / (self.lone + 1 + self.moves)

    @property
    def stillness(self):
        return (self.all_zeros + 1) / (self.all_zeros + 1 + self.moves)

    @property
    def kind_rate(self):
        return (self.with_its_kind + 1) / (self.all_zeros + 1 + self.moves)

    @property
    def is_coarse(self):
        return self.share_of_zeros >= 0.35

    def is_frozen(self, now):
        """Whether the last value once more, on row `now`, is too much for chance."""
        if self.value == 0:
            again = 1.5 * self.zeros / (1.5 * self.zeros + self.moves)
            return again ** (self.run + 1) < STALE_CHANCE
        one_tick = min(self.share_of_zeros, (1 - self.share_of_zeros) / 2)
        return one_tick ** (now - self.moved_at + 1) < STALE_CHANCE

    def is_stale(self, value, now):
        is_long = now - self.moved_at + 1 >= STALE_FROM
        return value == self.value and is_long and self.is_frozen(now)

    def quote(self, value, now, n_idle, shut, apart, bar, ending):
        """Note the value, and say what it is."""
        self.waited = 0
        if math.isnan(value):
            return "missing"
        stale = self.is_stale(value, now)
        if value != 0 and not stale and self.quoted_at:
            long_run = self.quoted_at - self.moved_at + 1 >= HALT_FROM
            halted = self.value == 0 and (
                ending == "reopening" or (long_run and self.is_frozen(now))
            )
            self.waited = now - (self.moved_at if halted else self.quoted_at + 1 - self.run_shut)
            self.waited += n_idle if n_idle > 2 else 0
        if value != self.value:
            self.moved_at = now
        self.value, self.quoted_at = value, now
        if value != 0:
            self.zeros += self.run * (ending != "reopening")
            self.lone += self.run * (ending == "alone")
            self.moves, self.run, self.run_shut = self.moves + 1, 0, 0
        elif not stale:
            self.with_its_kind += self.stillness > bar
            self.all_zeros += 1
            self.run, self.run_shut = (self.run, self.run_shut + 1) if apart else (self.run + 1, 0)
        return "stale" if stale or (shut and value == 0) else "ok"

    def forget(self, now):
        if now % 64 == 0 and self.moves >= 128:
            self.moves, self.zeros, self.lone = self.moves // 2, self.zeros // 2, self.lone // 2
            self.all_zeros, self.with_its_kind = self.all_zeros // 2, self.with_its_kind // 2

    def is_gone(self, now):
        pegged = now - self.moved_at >= STILL_FOR and self.is_frozen(now + 1)
        return now - self.quoted_at >= ABSENT_FOR or pegged

    def start_anew(self):
        self.young, self.due = True, PROBATION
        self.strikes, self.returns, self.weights, self.market, self.peers = [], [], [], [], []

    def strike(self, now):
        """Note a wild value. Return whether the asset has changed for good."""
        self.strikes.append(now)
        return sum(math.exp((then - now) / STRIKE_MEMORY) for then in self.strikes) > STRIKES

    def acquit(self):
        """Its doubt has been reversed."""
        self.undue *= self.doubt.growth
        self.recent = max(self.recent - 2.1, min(self.recent, 1))
        self.strikes, self.doubt = self.strikes[: -1 if self.doubt.jump else None], None

    def release(self):
        self.jump, self.doubt = self.jump + (self.doubt.jump if self.doubt else 0), None

    def collect(self, x, weight, market):
        """Add a return. After the probation it is clipped, and centred as Welford does it."""
        if (n := self.age) >= PROBATION:
            deviation = math.sqrt(np.mean(np.square(self.returns)) / (1 - self.share_of_zeros))
            gap = float(believed((x - self.mean) * weight, deviation))
            self.mean += gap / weight / (n + 1)
            x = gap * math.sqrt(n / (n + 1))
        self.returns.append(x)
        self.weights.append(weight)
        self.market.append(market)
        if self.age == PROBATION:
            self._end_probation()

    def _end_probation(self):
        """The first ten go by their third largest, since glitches come in twos, or their median."""
        median, weights = np.median(self.returns), np.array(self.weights)
        gaps = np.array(self.returns) - median
        middle, _, *sizes = np.sort(np.abs(gaps) * weights)[-5:]
        if sizes[-1 if self.is_coarse else 0] == 0:
            self.start_anew()
            return
        gaps = believed(gaps, min(filter(None, [*sizes, 2 * middle])) / weights)
        self.mean, self.returns = median + gaps.mean(), list((gaps - gaps.mean()) * weights)

    @property
    def volatility(self):
        return math.sqrt(np.sum(np.square(self.returns)) / (self.age - 1))

    def regression(self, market_variance):
        """Its beta on the market, its residual variance, and that residual's link to its peers."""
        x, f = np.array(self.returns), np.array(self.market)
        beta = x @ f / (f @ f) if f.any() and market_variance > 0 else 0.0
        residual, freedom = x - beta * f, self.age - 2
        if beta:
            beta *= min(1, math.sqrt(f @ f / ((self.age - 1) * market_variance / 2)))
        return (
            beta,
            max(residual @ residual, 1e-3 * x @ x) / freedom,
            residual @ self.peers / freedom,
        )


def add_peers(assets, t):
    """For each asset's return at position t, the mean of the others' in standard deviations."""
    z = np.array([asset.returns[t] / asset.volatility for asset in assets])
    for i, asset in enumerate(assets):
        asset.peers.append(np.delete(z, i).mean() if len(z) > 1 else 0.0)


def market_weights(scatter, settled):
    return settled / (max(settled.sum(), 1) * np.sqrt(np.diag(scatter)))


def change_of_variables(scatter, market, young):
    """The matrix under which each of the `young`, by position, has its own regression, and
    the factors on their own parts.

    The cohort is the sum of their residuals from the market, each over its volatility.
    """
    at, n, unit = list(young), len(young), np.eye(len(scatter))
    if not young:
        return unit, {}
    variance = market @ scatter @ market
    betas, left, with_peer = np.transpose([asset.regression(variance) for asset in young.values()])
    weights = np.array([1 / asset.volatility for asset in young.values()])
    betas_now = scatter[at] @ market / variance if variance > 0 else np.zeros(n)
    residuals = unit[at] - np.outer(betas_now, market)

    cohort, alone = weights @ residuals, weights**2 @ left
    wanted = max(alone + (n - 1) * weights @ with_peer, 0.05 * alone)
    spread, loadings = cohort @ scatter @ cohort, np.zeros(n)
    if n >= 3 and spread > 1e-3 * wanted:
        cohort = cohort / math.sqrt(spread)
        own = np.array([asset.age / (asset.age + 20) for asset in young.values()])
        with_peer = own * with_peer + (1 - own) * np.mean(weights * with_peer) / weights
        bounds = np.sqrt(0.95 * left)
        loadings = (weights * left + (n - 1) * with_peer) / math.sqrt(wanted)
        loadings = np.clip(loadings, -bounds, bounds)
        residuals -= np.outer(residuals @ scatter @ cohort, cohort)
    left_now = np.maximum(np.diag(residuals @ scatter @ residuals.T), 1e-3 * np.diag(scatter)[at])
    scales = np.sqrt((left - loadings**2) / left_now)
    change = unit.copy()
    change[at] = scales[:, None] * residuals + np.outer(betas, market) + np.outer(loadings, cohort)
    return change, dict(zip(at, scales, strict=True))


def twins(scatter):
    """Which assets are a multiple of another."""
    variances = np.diag(scatter)
    alike = scatter**2 / np.outer(variances, variances) > 1 - 1e-9
    return alike.sum(axis=1) > 1
