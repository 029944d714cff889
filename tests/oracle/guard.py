"""What is learned of a row with wild values.

v = x - m is the centred row, with NaN in its gaps. `unit` turns A into the covariance of an
ordinary day.
"""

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


def judge(v, centred, unit):
    """Whether the row is outsized, the v to learn, and which of its cells were capped."""
    seen, capped = ~np.isnan(v), np.zeros(len(v), bool)
    precision = np.linalg.inv(unit * centred.shrunk)
    deviation_alone = np.sqrt(unit * np.diag(centred.scatter))
    deviation = 1 / np.sqrt(np.diag(precision))  # given the other cells

    def sizes(cells):
        """Each cell's gap from its mean given the others, in deviations."""
        return deviation * (precision @ cells)

    whole = filled(v, centred.shrunk)
    if np.abs(sizes(whole)).max() <= WILD:
        return False, v, capped

    level = np.quantile(np.abs(v / deviation_alone)[seen], 0.5, method="lower") / MEDIAN_OF_NORMAL
    if level > OUTSIZED_LEVEL and whole @ precision @ whole > OUTSIZED**2 * seen.sum():
        return True, v, capped
    level = max(level, 1)

    # One wild cell makes the others look wild too. So the worst is moved to its mean given the
    # rest, and then the next worst. Gaps and moved cells follow, to within one deviation.
    calm, moved = whole.copy(), np.zeros(len(v), bool)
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
            believed = np.sign(z) * max(WILD**2 / abs(z), LEAST_KEPT)
            learned[i], capped[i] = calm[i] + believed * level * deviation[i], True
    return False, learned, capped
