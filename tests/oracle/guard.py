"""What is learned of a row with wild values.

v = x - m is the centred row, with NaN in its gaps. `unit` turns A into the covariance of an
ordinary day.
"""

from typing import NamedTuple

import numpy as np

WILD = 15
LEAST_KEPT = 4
OUTSIZED, OUTSIZED_LEVEL = 35, 15
MEDIAN_OF_NORMAL = 0.6745  # of its absolute value


def filled(v, covariance):
    """With each gap at its mean given the observed cells."""
    seen = ~np.isnan(v)
    regression = covariance[:, seen] @ np.linalg.solve(covariance[np.ix_(seen, seen)], v[seen])
    return np.where(seen, v, regression)


class Verdict(NamedTuple):
    outsized: bool
    v: np.ndarray  # with its wild cells made ordinary
    excess: np.ndarray  # what else is believed of those
    doubtful: np.ndarray  # the cells that were no returns, if they are reversed


def judge(v, centred, unit, rank):
    seen, excess = ~np.isnan(v), np.zeros(len(v))
    precision = np.linalg.inv(unit * centred.shrunk)
    deviation_alone = np.sqrt(unit * np.diag(centred.scatter))
    deviation = 1 / np.sqrt(np.diag(precision))  # given the other cells

    def sizes(cells):
        """Each cell's gap from its mean given the others, in deviations."""
        return deviation * (precision @ cells)

    whole, alone = filled(v, centred.shrunk), np.abs(v) / deviation_alone
    level = np.quantile(alone[seen], 0.5, method="lower") / MEDIAN_OF_NORMAL
    outsized = level > OUTSIZED_LEVEL and whole @ precision @ whole > OUTSIZED**2 * rank
    level = 1 if outsized else max(level, 1)
    doubtful = alone > level * min(np.sqrt(49 + seen.sum()), WILD)
    doubtful |= alone > min(14 + seen.sum(), 32)
    if outsized:
        return Verdict(True, v, excess, doubtful)

    # One wild cell makes the others look wild too. So those that are wild alone are taken out. Then
    # the worst is moved to its mean given the rest, and then the next worst. Gaps and moved cells
    # follow, to within one deviation.
    moved = alone > WILD * level
    calm = np.where(moved, 0, whole)
    for _ in range(8 + 2 * len(v)):
        z = sizes(calm)
        too_far = np.abs(z) > np.where(moved | ~seen, 1, WILD * level)
        if not too_far.any():
            break
        worst = np.argmax(np.where(too_far, z**2 + (calm / deviation_alone) ** 2, 0))
        calm[worst] -= z[worst] * deviation[worst]
        moved[worst] = True

    learned = v.copy()
    for i in np.flatnonzero(moved & seen):
        z = (v[i] - calm[i]) / (level * deviation[i])
        if abs(z) > WILD:
            ordinary = np.sign(z) * level * deviation[i]
            learned[i] = calm[i] + ordinary
            excess[i] = (max(WILD**2 / abs(z), LEAST_KEPT) - 1) * ordinary
    return Verdict(False, learned, excess, doubtful | (excess != 0))


def cancel(first, second):
    """As log returns, or as simple ones."""
    pairs = [(first, second), *([np.log1p([first, second])] if min(first, second) > -1 else [])]
    return any(abs(a + b) < 0.2 * abs(a) for a, b in pairs)


def next_recent(recent, size):
    """A zero makes no asset quiet."""
    return 0.85 * recent + 0.15 * (min(size, 8) if size else min(recent, 1))


def have_changed(recent, outsized):
    """Which of the assets with these recent sizes are on another scale."""
    if outsized and recent.max() > 5:
        return recent > 1.5
    calm = np.quantile(recent, 0.1, method="lower")
    quiet, loud = recent < 0.1 * min(recent.max(), 1), recent > 3 * max(calm / 0.8, 1) ** 2
    return quiet & (quiet.mean() >= 0.15) | loud & (recent**2 @ loud >= 0.4 * recent @ recent)
