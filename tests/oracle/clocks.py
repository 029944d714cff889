"""Online EM with several clocks: how each ingredient of `clocks_law.Law` is learned.

    A = diag(scale) V' diag(roots) exp(G/2) V diag(own)

The rows of V are the eigenvectors of a slow scatter S. A row's residuals, without their clocks, are
`normal`, and p = V normal. All that is fast is a weighted sum of fading sums of their scores.
"""

import numpy as np
from scipy.linalg import expm

from oracle import alarm
from oracle.clocks_changes import Changes, Jump, Surge, sizes_alone
from oracle.clocks_law import VALUES_OF_U, Clock, Law, e_step, first_knots, surprise, values_of_y
from oracle.clocks_seasons import Seasons

ECHO_LAGS = np.r_[59:68, 122:130, 185:193, 246:258]
FAST_KEPT = 0.4


class Learned:
    """Parameters that take a recursive Newton step with each row."""

    def __init__(self, value, prior, low=-np.inf, high=np.inf):
        self.value, self.prior, self.bounds, self.information = value, prior, (low, high), 0

    def climb(self, score, news):
        self.information = 0.9975 * self.information + news
        self.value = np.clip(self.value + score / (self.information + self.prior), *self.bounds)


class Level:
    """n log variances, from three fading sums of their scores and one of signed returns."""

    def __init__(self, gains, decays, prior, n=1, start=1):
        gains, self.decays, self.sums = np.array(gains), np.array(decays), np.zeros((4, n))
        low, high = [*0.2 * gains[:3], -0.3], [*2.5 * gains[:3], 0.3]
        self.gains = Learned(start * gains, prior / (2 * self.decays), low, high)

    @property
    def value(self):
        return self.gains.value @ self.sums

    def learn(self, scores, signed, rate):
        self.gains.climb(rate * (self.sums * scores).sum(1), (self.sums**2).sum(1))
        self.sums = (1 - self.decays[:, None]) * self.sums + np.vstack([scores] * 3 + [signed])


class Tails:
    def __init__(self, d):
        thinner = 1 + 2.5 / d**2
        self.log_common = Learned(np.log(6 * thinner), 20, 0.7, 4)
        self.log_market = Learned(np.log(3.5), 20, 0.7, 4)
        self.log_freedom = Learned(np.log(6 * thinner - 2), 12, -0.7, 4)
        self.own_freedom, self.skew = np.zeros(d), Learned(-0.3 * (d > 1), 40)

    def renewed(self):
        """Y, U, the skew and nu."""
        own = self.own_freedom = self.own_freedom - self.own_freedom.mean()
        return (
            Clock(values_of_y(len(own)), np.exp(self.log_common.value)),
            Clock(VALUES_OF_U, np.exp(self.log_market.value)),
            self.skew.value,
            2 + np.exp(np.clip(self.log_freedom.value + own, -0.7, 4)),
        )

    def learn(self, law, posterior, seen, count):
        for log_shape, clock, chances in (
            (self.log_common, law.Y, posterior.of_y),
            (self.log_market, law.U, posterior.of_u),
        ):
            statistic = np.log(clock.values) + 1 / clock.values
            score = max(clock.shape * (clock.chances - chances) @ statistic, -4)
            log_shape.climb(score, score**2)
        score = np.clip(posterior.skew_score, -4, 4)
        self.skew.climb(score, score**2)

        t, nu = posterior.t, law.nu[seen]
        squares = (nu + 1) * t**2 / (nu + t**2)
        # A series for (digamma(nu/2 + 1/2) - digamma(nu/2) - 1/nu) / 2.
        of_norm = 1 / (4 * nu**2) - 1 / (8 * nu**4) + 1 / (4 * nu**4 * (nu**2 + 2))
        of_nu, of_scale = of_norm - np.log1p(t**2 / nu) / 2 + squares / (2 * nu), squares - 1
        scores = (nu - 2) * (of_nu + of_scale / (nu * (nu + 1)))
        self.own_freedom[seen] += scores / (0.02 * (1500 + min(count, 400)))
        self.log_freedom.climb(scores.sum(), scores @ scores)


class Scatter:
    """The slow part. All but S and its mean stay as they are between two renewals."""

    def __init__(self, mean, S, count):
        self.running_mean, self.S, self.count, self.squared = mean, S, count, 1 / count
        self.d, self.alone, self.V = len(S), 1, np.ones_like(S)

    def learn(self, row, around_zero):
        self.count, self.waiting = self.count + 1, self.waiting + 1
        w = self.w = max(1 - 0.5 ** (1 / (340 + 1.5 * self.d)), 1 / self.count)
        self.squared = (1 - w) ** 2 * self.squared + w**2
        self.S = (1 - w) * self.S + w * np.outer(row, row)
        self.running_mean = (1 - w) * self.running_mean + w * around_zero

    @property
    def is_due(self):
        return self.waiting >= min(int(16 + 0.65 * self.d), int(44 + 0.09 * self.d), 0.1 / self.w)

    def renew(self):
        self.waiting, self.variances = 0, np.diag(self.S)
        self.units = np.sqrt(self.variances * (0.07 + self.alone) / 1.07)
        values, vectors = np.linalg.eigh(self.S / np.outer(self.units, self.units))
        values, V = np.maximum(values[::-1], 0), vectors.T[::-1]
        raw = values
        V[0] *= np.sign(V[0] @ self.V[0])
        ridge = min(0.45 * (self.d - 1) * self.squared, 1)
        self.rank = np.sum(values > 1e-10 * values[0])
        if self.rank > 2:
            values = values - (1 - self.rank / self.d) * np.minimum(values, values[self.rank // 2])
        size = values + ridge**2 + 1e-10
        self.V, self.eigenvalues = (
            V,
            np.maximum(values + ridge * size**2 / (size**2 + 0.02**2), 1e-6),
        )
        ridged = V.T @ np.diag(self.eigenvalues) @ V
        self.exposures = (np.diag(ridged) * np.diag(np.linalg.inv(ridged))) ** -0.5
        is_long = self.count > 2 * self.d
        self.twins = is_long & (raw < 1e-4)
        self.unridged = np.maximum(raw, 1e-6)
        loose = 1 / (self.eigenvalues * (1 + is_long * (0.02 / self.unridged) ** 2))
        self.alone = np.minimum(1 / (np.diag(ridged) * (loose @ V**2)), 1)
        evidence = self.running_mean**2 / (self.squared * self.variances)
        self.mean = self.running_mean * evidence / (evidence + 8)


class Bands:
    """For each band of eigenvectors: a log variance, and the share of p that the next repeats."""

    def __init__(self, d):
        self.starts = [0, 1]
        while (start := self.starts[-1]) < d:
            self.starts.append(start + max(1, int(0.6 * min(start, d - start))))
        self.fast, self.slow = np.zeros((2, len(self.starts) - 1))
        self.carry, self.shared = Learned(0, 3000, -0.5, 0.5), Learned(0, 3000, -0.5, 0.5)
        self.last = np.zeros(d)

    def renew(self, turn, rank):
        """`members` has a row for each band. The null space is all in the last."""
        band = np.searchsorted(self.starts, np.arange(len(turn)), side="right") - 1
        band[rank:] = band[-1]
        self.members, self.last = np.eye(len(self.slow))[:, band], turn @ self.last

    def levels(self, market, fast_share):
        return np.r_[fast_share * market, ((self.slow + fast_share * self.fast) @ self.members)[1:]]

    @property
    def shift(self):
        shares = self.carry.value + self.shared.value * (np.arange(len(self.slow)) > 0)
        return np.clip(shares, -0.5, 0.5) @ self.members * self.last

    def learn(self, p, count):
        repeated, before = self.members @ (p * self.last), self.members @ self.last**2
        self.carry.climb(repeated, before)
        self.shared.climb(repeated[1:].sum(), before[1:].sum())
        for b, members in enumerate(self.members):
            if b > 0 and members.any():
                root = np.sqrt(members.sum())
                score = members @ (p**2 - np.mean(p**2)) / root
                self.fast[b] = 0.88 * self.fast[b] + 0.0026 * score
                gain = min(0.0014 * (1 + 100 / count), 0.2 / root)
                self.slow[b] = 0.9995 * self.slow[b] + gain * score
        self.last = p


class Tilt:
    """G, from two fading sums of pp' - I in the rows and columns of the leading eigenvectors."""

    def __init__(self, d):
        leads = np.arange(d) < 4 * np.ceil(min(16 + d // 60, 32) / 4)
        self.kept, self.sums = leads | leads[:, None], np.zeros((2, d, d))
        gains, self.decays = np.array([0.034, 0.026]) * d**-0.3, np.array([0.043, 0.0086])
        self.gains = Learned(gains, 200 / self.decays, 0, 3 * gains)

    def renew(self, turn, eigenvalues):
        self.sums = self.kept * (turn @ self.sums @ turn.T)
        sizes = np.r_[1.2, (eigenvalues[1:] / eigenvalues[1:2]) ** 0.3]
        self.emphasis = np.outer(sizes, sizes)
        self.emphasis[0, 0] = 0

    @property
    def G(self):
        return self.emphasis * np.tensordot(self.gains.value, self.sums, 1)

    def learn(self, p):
        score, effects = np.outer(p, p) - np.mean(p**2) * np.eye(len(p)), self.emphasis * self.sums
        self.gains.climb((effects * score).sum((1, 2)) / 2, (effects**2).sum((1, 2)) / 2)
        self.sums = (1 - self.decays[:, None, None]) * self.sums + self.kept * score


class Echo:
    """Each asset's jumps of one to four quarters ago."""

    def __init__(self, d):
        self.jumps = [np.zeros(d)] * ECHO_LAGS.max()
        self.gains = Learned(np.zeros(len(ECHO_LAGS)), 2000, 0, 0.3)

    @property
    def due(self):
        return np.array([self.jumps[-lag] for lag in ECHO_LAGS])

    def learn(self, scores, moves, seen):
        self.gains.climb(self.due @ scores, self.jumps[-1] @ self.jumps[-1])
        self.jumps.append(centred(np.clip(2 * (np.log1p(moves**2 / 3) - 0.6), 0, 6), seen))


def spread(values, seen):
    """One value for each seen cell, and 0 in the gaps."""
    result = np.zeros(len(seen))
    result[seen] = values
    return result


def centred(values, seen):
    return spread(values - values.mean(), seen)


def signs(keys, row_number):
    """Noise of unit variance: a hash of a whole number for each asset."""
    mixed = (keys + 1_000_003 * (row_number % 2003)) % 2**31
    for _ in range(3):
        mixed = ((mixed ^ (mixed >> 15)) * 1_540_483_477 + 1) % 2**31
    return np.where(mixed & 2**20, 1.0, -1.0)


class Clocks:
    """It starts from a mean and a scatter without clocks, with `count` rows behind them."""

    def __init__(self, mean, S, count):
        d = len(mean)
        self.slow, self.tails, self.drift = Scatter(mean, S, count), Tails(d), np.zeros(d)
        self.bands, self.tilt, self.echo, self.seasons = Bands(d), Tilt(d), Echo(d), Seasons()
        self.own = Level((0.04, 0.011, 0.003, 0), (0.4, 0.023, 0.002, 0.05), 1500, d)
        self.common = Level((0.055, 0.035, 0.011, -0.01), (0.4, 0.016, 0.0013, 0.065), 325)
        if d == 1:
            self.common = Level((0.025, 0.035, 0.013, 0), (0.14, 0.019, 0.0007, 0.085), 90)
        self.market = Level((0.02, 0.045, 0.003, -0.08), (0.2, 0.019, 0.0016, 0.075), 115, 1, d > 1)
        self.surges, self.changes = [Surge() for _ in range(d)], Changes(d)
        self.jumps = [Jump() for _ in range(d)]
        self.alarms = {}  # the knots and the count of rows, for each kind of row
        self.n_watched = self.n_learned = 0
        self._renew()

    def _renew(self):
        old = self.slow.V
        self.slow.renew()
        turn = self.slow.V @ old.T
        self.bands.renew(turn, self.slow.rank)
        self.tilt.renew(turn, self.slow.eigenvalues)
        self.shapes = self.tails.renewed()

    @property
    def own_scales(self):
        return np.exp((self.own.value + self.echo.gains.value @ self.echo.due) / 2)

    def _root(self, fast_share):
        """V' diag(roots) exp(G/2) V diag(own), with this share of the fast covariances."""
        V, levels = self.slow.V, self.bands.levels(self.market.value, fast_share)
        roots = np.diag(np.sqrt(self.slow.eigenvalues * np.exp(levels)))
        return V.T @ roots @ expm(fast_share * self.tilt.G / 2) @ V @ np.diag(self.own_scales)

    def _scales(self, time):
        level = self.common.value + self.seasons.levels[self.seasons.of(time)]
        return np.exp((level + self.drift + [surge.level for surge in self.surges]) / 2)

    def law(self, time=None):
        A = np.diag(self.slow.units * self._scales(time)) @ self._root(1)
        shift, v = np.array([self.slow.V.T @ self.bands.shift, self.slow.V[0]]) / self.own_scales
        return Law(self.slow.mean + A @ shift, A, v / np.linalg.norm(v), *self.shapes)

    def update(self, x, wild, refused=False, time=None):
        """The log density, p-value and cause. The guard gives `wild` and `refused`."""
        law, season, seen = self.law(time), self.seasons.of(time), ~np.isnan(x)
        posterior = e_step(law, x)
        slow, scales = self.slow, self._scales(time)
        typical = scales * np.sqrt(slow.variances) * (1 + slow.exposures * (self.own_scales - 1))
        sizes, others = sizes_alone((x - slow.mean) / typical)
        size, cause, culprits = surprise(law, posterior, seen, wild, sizes)
        log_density, p_value = posterior.log_density, self._rank(size, seen.sum())
        if not refused or seen.sum() <= 2:
            wild = seen if refused else wild | (sizes > 15) & (season != "opening")
            breaks, mended, was_broken = np.zeros(slow.d), x, False
            is_tick = self._watch(x - slow.mean, sizes, others, wild, typical)
            if not refused:
                wild = is_tick | wild & (np.abs(spread(posterior.t, seen)) > 5)
                learned = seen & ~wild if (seen & ~wild).any() else seen
                mended, twins, breaks, was_broken = self._mend(law, posterior, x, scales)
                self._learn(
                    law,
                    e_step(law, np.where(learned, mended, np.nan)),
                    learned,
                    (wild & ~learned & (not was_broken)) * np.where(is_tick, -1, 1),
                    season,
                    scales / np.exp((self.common.value + self.seasons.levels[season]) / 2),
                    twins,
                )
            surges = np.array([surge.level for surge in self.surges])
            self.changes.weigh(x, sizes, others, surges, breaks)
        self.seasons.note(time)
        if culprits:
            cause += ": " + ", ".join(map(str, culprits))
        return log_density, p_value, cause if p_value < 0.05 else ""

    def _rank(self, size, n):
        kind = int(1.5 * np.log2(n))
        if kind not in self.alarms:
            nearest = min(self.alarms, key=lambda k: (abs(k - kind), -k), default=None)
            knots = first_knots(alarm.LEVELS)
            if nearest is not None:
                ours, theirs = (1 + 0.8 / 2 ** (each / 1.5) for each in (kind, nearest))
                knots = self.alarms[nearest][0] * ours / theirs
            self.alarms[kind] = knots, 0
        knots, count = self.alarms[kind]
        self.alarms[kind] = alarm.next_knots(knots, size, count + 1), count + 1
        return alarm.p_value(knots, size)

    def _watch(self, values, sizes, others, wild, typical):
        """Move the surges. Returns which values are the end of a bad tick."""
        self.n_watched += 1
        is_tick = np.zeros(len(wild), bool)
        for i in np.flatnonzero(~np.isnan(values)):
            is_jump, surge = sizes[i] > 5 or wild[i], self.surges[i]
            left = self.jumps[i].note(values[i], is_jump, self.n_watched, typical[i])
            is_alone = others[i] < 2 * (np.sum(~np.isnan(values)) - 1) and not self.jumps[i].follows
            is_tick[i] = left < 1 and (is_alone or (wild[i] and left < 0.2))
            if sizes[i] > 8 or surge.level > 0:
                surge.learn(sizes[i], left)
                self.drift[i] += 0.005 * surge.level
        return is_tick

    def _mend(self, law, posterior, x, scales):
        """The row to learn; what it had along the twins; each asset's break; and if any."""
        slow, bands = self.slow, self.bands
        tight = (slow.eigenvalues < 0.1) & (np.arange(slow.d) > 0) & (slow.count > 2 * slow.d)
        if not tight.any():
            return x, np.zeros(slow.d), np.zeros(slow.d), False
        roots = np.sqrt(slow.eigenvalues * np.exp(bands.levels(self.market.value, 1)))
        to_row = (slow.units * scales)[:, None] * slow.V.T * roots
        filled = law.centre + law.A @ posterior.R.T @ posterior.white
        p = np.linalg.solve(to_row, filled - slow.mean)
        unit = max(np.quantile(np.abs(p), 0.5, method="lower") / 0.6745, 1)
        given = slow.V.T @ (
            tight * p * np.sqrt(np.exp(bands.fast @ bands.members) / slow.eigenvalues)
        )
        blame = np.abs(given) * np.sqrt(slow.variances) / slow.units
        breaks = np.where(blame > 0.7 * blame.max(), blame * slow.exposures / unit, 0)

        broken = tight & (np.abs(p) > 3.5 * unit)
        for k in np.flatnonzero(broken):
            b = bands.members[:, k].argmax()
            bands.fast[b] += np.log(min(abs(p[k]), 1e4)) / bands.members[b].sum()
            p[k] = np.sign(p[k]) * max((3.5 * unit) ** 2 / abs(p[k]), 1)
        twins, p = p * slow.twins, p * ~slow.twins
        size = np.sqrt((p @ p + 4) / (np.sum(~slow.twins) + 4))
        noise = size * slow.twins * (slow.V @ signs(np.arange(slow.d), self.n_learned))
        return slow.mean + to_row @ (p + expm(self.tilt.G / 2) @ noise), twins, breaks, broken.any()

    def _learn(self, law, posterior, seen, set_aside, season, scales, twins):
        """`set_aside` is 1 for a wild cell, and -1 for one that undoes another."""
        slow, t, R, nu, count = self.slow, posterior.t, posterior.R, law.nu[seen], self.slow.count
        self.tails.learn(law, posterior, seen, count)

        # The residuals. What the cells do not tell is filled with noise.
        squares = (nu + 1) * t**2 / (nu + t**2)
        weights = np.full(len(seen), np.sqrt(squares.sum() / (t @ t)))
        weights[seen] = np.sqrt((nu + 1) / (nu + t**2))
        told, noise = R.T @ t, signs((1e6 * np.abs(slow.V[0])).astype(int), self.n_learned)
        normal = weights * told + noise - R.T @ R @ noise
        kept = normal + 0.15 * (np.clip(told, -10, 10) - weights * told)
        p = np.clip(slow.V @ normal, -5, 5)

        of_clocks = law.Y.mean() * (1 + 2 / np.exp(self.tails.log_freedom.value))
        along = slow.V @ self._root(FAST_KEPT) @ kept
        along = np.where(slow.twins, twins * np.sqrt(slow.eigenvalues / of_clocks), along)
        row = slow.units * (slow.V.T @ along)
        slow.learn(row * np.exp(0.3 * self.common.value[0] / 2), slow.mean + scales * row)
        self.drift = 0.997 * self.drift + 0.004 * centred((row**2 / slow.variances)[seen], seen)

        scores = np.minimum(centred(squares, seen), 20) + set_aside * np.minimum(law.nu, 20)
        self.echo.learn(scores, t * self.own_scales[seen], seen)
        self.own.learn(scores, seen * normal, 1.4)

        variance = 1 / law.Y.shape + 3 / seen.sum()
        error = (posterior.of_y - law.Y.chances) @ np.log(law.Y.values) * law.Y.shape * variance
        self.seasons.learn(season, error, variance)
        self.common.learn(np.clip(error / np.sqrt(variance), -6, 6), p[0], np.sqrt(variance))

        self.market.learn(p[0] ** 2 - np.mean(p**2), p[0], 1)
        self.bands.learn(p, count)
        self.tilt.learn(p)
        self.n_learned += 1
        if slow.is_due:
            self._renew()
