"""The guard that caps what is learned from a wild value. Scores never pass through it.

Sizes are in standard deviations given the other assets, on a day with the typical Y: a value that
is tame alone can be wild beside a near twin, and it is that distance which reaches E[Y | x].
"""

import numpy as np

from regauge._kernels import tuning
from regauge._kernels.covariance.store import Covariance, precision_of, variance_alone
from regauge._kernels.covariance.update import move_cell
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.parts import Part, array
from regauge._kernels.native.sums import MEDIAN_OF_NORMAL, lower_median
from regauge._kernels.row import Row
from regauge._kernels.tuning import WILD
from regauge.arrays import Floats, Integers, Marks
from regauge.words import SUSPECT

# The verdicts on a row. The first three leave no cell to learn. One that is LARGE may have doubtful
# cells, but has no wild one.
UNSCORED, SET_ASIDE, REVERSED, CLEAN, LARGE, CAPPED, OUTSIZED = range(7)
_OBSERVED, _GAP, _WILD = range(3)


class Guard(Part):
    outsized_run: int  # how many of the latest rows were outsized
    strikes: Floats = array("column")  # a fading count of wild values
    last_strike: Integers = array("column", dtype=int)
    raw: Floats = array("slot", lasting=False)  # v before the caps
    excess: Floats = array("slot", lasting=False)  # of a capped cell, over an ordinary one
    doubtful: Integers = array("slot", dtype=int, lasting=False)  # if reversed, it was no return
    role: Integers = array("slot", dtype=int, lasting=False)


@kernel
def _doubtful_square(n: int) -> float:
    """The squared size from which one of n cells upsets Y."""
    return min(tuning.DOUBTFUL**2 + n, WILD * WILD)


@kernel
def _has_large_cell(cov: Covariance, row: Row, bar: float) -> bool:
    v, u, large = row.v, row.u, 0
    for i in range(cov.d):
        large += u[i] * u[i] > bar * precision_of(cov, i)
        large += v[i] * v[i] > bar * variance_alone(cov, i)
    return large > 0


@kernel
def _flag_doubtful(guard: Guard, cov: Covariance, row: Row, unit: float, level: float) -> None:
    """The level may itself be made of bad quotes, and few cells tell little of it."""
    most = min(WILD - 1.0 + row.seen.n, tuning.INEXCUSABLE)
    bar = unit * min(_doubtful_square(row.seen.n) * level * level, most * most)
    for i in range(cov.d):
        is_large = row.v[i] * row.v[i] > bar * variance_alone(cov, i)
        guard.doubtful[i] = is_large and guard.role[i] == _OBSERVED


@kernel
def _level(guard: Guard, cov: Covariance, row: Row, unit: float) -> float:
    """The size of the row as a whole: the median of its cells' sizes, each taken alone."""
    sizes, n = row.spare, 0
    for i in range(cov.d):
        if guard.role[i] == _OBSERVED:
            sizes[n] = row.v[i] * row.v[i] / (variance_alone(cov, i) * unit)
            n += 1
    return float(np.sqrt(lower_median(sizes, n)) / MEDIAN_OF_NORMAL)


@kernel
def _isolate(guard: Guard, cov: Covariance, row: Row, unit: float, limit: float) -> None:
    """Move wild cells and gaps to their means given the rest, worst first (Gauss-Seidel)."""
    v, u, role = row.v, row.u, guard.role
    for i in range(cov.d):  # twins that jump together vouch for each other, so these go at once
        if role[i] == _OBSERVED and v[i] * v[i] > unit * limit * limit * variance_alone(cov, i):
            move_cell(cov, row, i, -v[i])
            role[i] = _WILD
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
        move_cell(cov, row, worst, -u[worst] / precision_of(cov, worst))
        if role[worst] == _OBSERVED:
            role[worst] = _WILD


@kernel
def cap_wild_cells(
    guard: Guard, cov: Covariance, row: Row, log_y: float, slots: Integers, marks: Marks
) -> int:
    """Cap the wild cells of an observed row in v, and mark them. Spoils u if CAPPED.

    Unless the row is CLEAN, sets `excess` and `doubtful`.
    """
    bar = _doubtful_square(row.seen.n)
    if row.seen.vv <= bar * cov.inflation:  # log_y is positive, so no cell can be that large
        return CLEAN
    v, raw, role, unit = row.v, guard.raw, guard.role, cov.inflation * np.exp(log_y)
    if not _has_large_cell(cov, row, bar * unit):
        return CLEAN
    for i in range(cov.d):
        raw[i], role[i], guard.excess[i] = v[i], _OBSERVED, 0.0
    for i in range(row.n_gaps):
        role[row.gaps[i]] = _GAP
    level = _level(guard, cov, row, unit)
    # A crash is large, but along the market. A row in the wrong unit is large in every direction.
    mean_size = np.sqrt(row.seen.vv / (unit * row.seen.rank))
    if level > tuning.OUTSIZED_LEVEL and mean_size > tuning.OUTSIZED_SIZE:
        _flag_doubtful(guard, cov, row, unit, 1.0)
        return OUTSIZED
    level = max(level, 1.0)
    _flag_doubtful(guard, cov, row, unit, level)
    if not _has_large_cell(cov, row, (WILD * level) ** 2 * unit):
        return LARGE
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
                guard.excess[i] = np.copysign(kept - 1.0, size) * deviation
                marks[j], guard.doubtful[i] = SUSPECT, 1
            else:
                v[i] = raw[i]
    return CAPPED


@kernel
def temper_early_shock(cov: Covariance, row: Row, log_y: float, count: float) -> bool:
    """Scale down a shock among the first rows, where its weight is too high. Returns if it has."""
    if count >= tuning.EARLY_ROWS:
        return False
    size = np.sqrt(
        row.seen.vv * (1.0 - row.stillness) / (row.seen.rank * cov.inflation * np.exp(log_y))
    )
    if not size > tuning.EARLY_SHOCK:
        return False
    for i in range(cov.d):
        row.v[i] *= max(tuning.EARLY_SHOCK / size, count / tuning.EARLY_ROWS)
    return True


@kernel
def refuses(guard: Guard, verdict: int) -> bool:
    """An outsized row is not learned, nor one that mostly undoes another. Count their run."""
    is_refused = verdict in (OUTSIZED, REVERSED)
    if verdict != UNSCORED:
        guard.outsized_run = guard.outsized_run + 1 if is_refused else 0
    return is_refused


@kernel
def is_refusing(guard: Guard) -> bool:
    """Whether the last row was refused, and too early in such a run to be a new scale."""
    return 0 < guard.outsized_run <= tuning.OUTSIZED_ROWS_REFUSED


@kernel
def strikes_out(guard: Guard, j: int, now: int) -> bool:
    """Count a wild value. Returns whether the asset is so often wild that it has changed."""
    fading = np.exp((guard.last_strike[j] - now) / tuning.STRIKE_MEMORY)
    guard.strikes[j], guard.last_strike[j] = 1.0 + guard.strikes[j] * fading, now
    return bool(guard.strikes[j] > tuning.STRIKES)
