"""Each asset's jumps, surges and lasting changes, under several clocks."""

import numpy as np
from scipy import stats


def sizes_alone(ratios):
    """From the returns over their typical sizes: the sizes, and the others' capped squares."""
    sizes = np.minimum(np.abs(np.nan_to_num(ratios)), 1e6)
    capped = np.minimum(sizes, 5) ** 2
    others = capped.sum() - capped
    return sizes / np.sqrt(np.maximum(others / np.sum(~np.isnan(ratios)) / 4, 1)), others


class Jump:
    """An asset's last jump."""

    value, at, latest, follows = 0.0, -np.inf, 0, False
    compounds = False

    def note(self, value, is_jump, now, typical):
        """What is left of this return if it undoes the jump, or 1."""
        net = min(abs(value + self.value), abs((1 + value) * (1 + self.value) - 1))
        net = net if self.compounds else abs(value + self.value)
        smaller = min(abs(value), abs(self.value))
        if now <= self.at + 5 and net < smaller / 2:
            self.at = -np.inf
            return net / abs(value)
        if is_jump:
            self.compounds = typical < 0.3
            self.follows = self.latest > max(now - 10, 0)
            self.value, self.at, self.latest = value, now, now
        return 1


class Surge:
    """One asset's chances that its volatility has leapt by each power of 2."""

    MULTIPLES = 2.0 ** np.arange(8)
    NONE = np.eye(8)[0]
    CHANGES = 0.95 * np.eye(8) + 0.04 * np.eye(8, k=-1) + 0.01 * NONE + 0.04 * np.diag(NONE)

    chances, level = NONE, 0.0

    def learn(self, size, left):
        """`size` is the return over its typical one, which includes the surge."""
        is_jump, size = size > 8 and left == 1, size * left * np.exp(self.level / 2)
        chances = self.chances * np.where(self.NONE, 1, 1 if left == 1 else 0.02)
        chances = chances * stats.t.pdf(size, 5, scale=self.MULTIPLES)
        self.chances = chances / chances.sum() @ self.CHANGES
        self.level = self.chances @ np.log(self.MULTIPLES**2)
        if is_jump:
            reached = (self.MULTIPLES > 1) & (size / 3 >= self.MULTIPLES)
            leap = 0.5 / (1 + (30 / size) ** 2)
            self.chances = (1 - leap) * self.chances + leap * reached / reached.sum()
            self.level = np.log(self.chances @ self.MULTIPLES**2)
        if self.level <= 0.02:
            self.chances, self.level = self.NONE, 0.0


class Changes:
    """Two CUSUM tests for each asset: of a third of its volatility, and of four times it."""

    def __init__(self, d):
        self.evidence, self.is_low = np.zeros((2, d)), np.zeros(d, bool)

    def weigh(self, x, sizes, others, surges, breaks):
        seen, multiples = ~np.isnan(x), np.exp(surges / 2)
        calm = np.sqrt(np.minimum((others + 6) / (seen.sum() - 1 + 6), 1))
        rises = np.minimum(multiples * np.maximum(self.is_low * sizes, 1 / 8), 4)
        tests = (sizes / calm, 1 / 3), (np.maximum(rises, np.minimum(breaks, 10)), 4)
        ratios = [stats.t.logpdf(z, 5, scale=scale) - stats.t.logpdf(z, 5) for z, scale in tests]
        self.evidence = np.maximum(self.evidence + np.where(seen & (x != 0), ratios, 0), 0)
