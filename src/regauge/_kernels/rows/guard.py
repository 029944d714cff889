"""The guard that caps what is learned from a wild value. Scores never pass through it.

Sizes are in standard deviations given the other assets, on a day with the typical Y: a value that
is tame alone can be wild beside a near twin, and it is that distance which reaches E[Y | x].
"""

import numpy as np

from regauge._kernels import tuning
from regauge._kernels.covariance.store import Covariance, precision_of, variance_alone
from regauge._kernels.covariance.update import move_to_mean
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.parts import Part, array
from regauge._kernels.native.sums import lower_median
from regauge._kernels.row import Row
from regauge._kernels.tuning import WILD
from regauge.arrays import Floats, Integers, Marks
from regauge.words import SUSPECT

# The verdicts on a row.
UNSCORED, CLEAN, CAPPED, OUTSIZED = range(4)
_OBSERVED, _GAP, _WILD = range(3)
_MEDIAN_OF_NORMAL = 0.6745  # of its absolute value


class Guard(Part):
    outsized_run: int  # how many of the latest rows were outsized
    strikes: Floats = array("column")  # a fading count of wild values
    last_strike: Integers = array("column", dtype=int)
    raw: Floats = array("slot", lasting=False)  # v before the caps
    role: Integers = array("slot", dtype=int, lasting=False)


@kernel
def _has_wild_cell(cov: Covariance, row: Row, unit: float) -> bool:
    u, wild = row.u, 0
    for i in range(cov.d):
        wild += u[i] * u[i] > WILD * WILD * unit * precision_of(cov, i)
    return wild > 0


@kernel
def _level(guard: Guard, cov: Covariance, row: Row, unit: float) -> float:
    """The size of the row as a whole: the median of its cells' sizes, each taken alone."""
    sizes, n = row.spare, 0
    for i in range(cov.d):
        if guard.role[i] == _OBSERVED:
            sizes[n] = row.v[i] * row.v[i] / (variance_alone(cov, i) * unit)
            n += 1
    return float(np.sqrt(lower_median(sizes, n)) / _MEDIAN_OF_NORMAL)


@kernel
def _isolate(guard: Guard, cov: Covariance, row: Row, unit: float, limit: float) -> None:
    """Move wild cells and gaps to their means given the rest, worst first (Gauss-Seidel)."""
    v, u, role = row.v, row.u, guard.role
    for _ in range(8 + 2 * cov.d):
        worst, most = -1, 0.0
        for i in range(cov.d):
            given = u[i] * u[i] / precision_of(cov, i)
            if given > unit * (limit * limit if role[i] == _OBSERVED else 1.0):
                # Of two near twins, the one that is also large alone is at fault.
                size = given + v[i] * v[i] / variance_alone(cov, i)
                if size > most:
                    worst, most = i, size
        if worst < 0:
            return
        move_to_mean(cov, row, worst)
        if role[worst] == _OBSERVED:
            role[worst] = _WILD


@kernel
def cap_wild_cells(
    guard: Guard, cov: Covariance, row: Row, log_y: float, slots: Integers, marks: Marks
) -> int:
    """Cap the wild cells of an observed row in v, and mark them. Spoils u unless CLEAN."""
    if row.seen.vv <= WILD * WILD * cov.inflation:  # log_y is positive, so no cell can be wild
        return CLEAN
    v, raw, role, unit = row.v, guard.raw, guard.role, cov.inflation * np.exp(log_y)
    if not _has_wild_cell(cov, row, unit):
        return CLEAN
    for i in range(cov.d):
        raw[i], role[i] = v[i], _OBSERVED
    for i in range(row.n_gaps):
        role[row.gaps[i]] = _GAP
    level = _level(guard, cov, row, unit)
    # A crash is large, but along the market. A row in the wrong unit is large in every direction.
    mean_size = np.sqrt(row.seen.vv / (unit * row.seen.n))
    if level > tuning.OUTSIZED_LEVEL and mean_size > tuning.OUTSIZED_SIZE:
        return OUTSIZED
    level = max(level, 1.0)
    _isolate(guard, cov, row, unit, WILD * level)
    for j in range(len(marks)):
        i = slots[j]
        if i >= 0 and role[i] == _WILD:
            deviation = level * np.sqrt(unit / precision_of(cov, i))
            size = (raw[i] - v[i]) / deviation
            if abs(size) > WILD:
                # The more absurd a value, the less of it is believed.
                kept = max(WILD * WILD / abs(size), tuning.LEAST_KEPT)
                v[i] += np.copysign(kept, size) * deviation
                marks[j] = SUSPECT
            else:
                v[i] = raw[i]
    return CAPPED


@kernel
def temper_early_shock(cov: Covariance, row: Row, log_y: float, count: float) -> bool:
    """Scale down a shock among the first rows, where its weight is too high. Returns if it has."""
    if count >= tuning.EARLY_ROWS:
        return False
    size = np.sqrt(
        row.seen.vv * (1.0 - row.stillness) / (row.seen.n * cov.inflation * np.exp(log_y))
    )
    if not size > tuning.EARLY_SHOCK:
        return False
    for i in range(cov.d):
        row.v[i] *= max(tuning.EARLY_SHOCK / size, count / tuning.EARLY_ROWS)
    return True


@kernel
def refuses(guard: Guard, verdict: int) -> bool:
    """Count a run of outsized rows. Its first few are not learned."""
    if verdict == UNSCORED:
        return False
    guard.outsized_run = guard.outsized_run + 1 if verdict == OUTSIZED else 0
    return is_refusing(guard)


@kernel
def is_refusing(guard: Guard) -> bool:
    return 0 < guard.outsized_run <= tuning.OUTSIZED_ROWS_REFUSED


@kernel
def strikes_out(guard: Guard, j: int, now: int) -> bool:
    """Count a wild value. Returns whether the asset is so often wild that it has changed."""
    fading = np.exp((guard.last_strike[j] - now) / tuning.STRIKE_MEMORY)
    guard.strikes[j], guard.last_strike[j] = 1.0 + guard.strikes[j] * fading, now
    return bool(guard.strikes[j] > tuning.STRIKES)
