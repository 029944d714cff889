"""Whether an asset has changed for good: it has gone quiet, has leapt, or has left a relation.

The levels move by bounded scores, and the slow part over years, so neither could follow a takeover
bid or the end of a duplicate. Each asset therefore has two CUSUM tests, against returns that are
far smaller than forecast and far larger. When one of them fires, `anew` learns the asset
from the rows since its evidence began, and again as those grow in number.
"""

import numpy as np

from regauge._kernels.clocks import tuning
from regauge._kernels.clocks.cells import Cells
from regauge._kernels.clocks.jumps import Jumps
from regauge._kernels.native import vectors
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.parts import Part, array
from regauge.arrays import Floats, Integers

QUIET, LOUD = range(2)
_NU = tuning.ALONE_FREEDOM


class Changes(Part):
    n_rows: int
    rows: Floats = array(tuning.CHANGE_ROWS, "slot", fill=np.nan)  # a ring, with NaN in the gaps
    levels: Floats = array(tuning.CHANGE_ROWS)  # each one's common log variance
    evidence: Floats = array(2, "slot")  # log likelihood ratios
    runs: Floats = array(2, "slot")  # the rows behind them
    since: Floats = array("slot")  # the first row after the asset's last change
    is_low: Floats = array("slot")  # 1 if that was a fall, from which it may well rise again
    due: Floats = array("slot", fill=np.inf)  # the count of rows at which it is next learned anew
    # The squared size of each return given the others, where it breaks a relation.
    broken: Floats = array("slot", lasting=False)
    counts: Floats = array("slot", lasting=False)  # 1 where a return is evidence
    squares: Floats = array("slot", lasting=False)
    is_due: bool  # whether an asset is to be learned anew
    is_urgent: bool  # whether that cannot wait for the next renewal
    # For `anew`.
    has_fallen: Floats = array("slot", lasting=False)  # 1 if that has just been found
    order: Integers = array("slot", dtype=int, lasting=False)
    inverses: Floats = array("slot", "slot", lasting=False)
    to_scatter: Floats = array("slot", lasting=False)  # from the unit of `law.scale` to that of S


@kernel
def keep_row(changes: Changes, cells: Cells, d: int, common: float) -> None:
    """An exact zero is no evidence of calm: it comes from a coarse tick or a stale price."""
    at = changes.n_rows % tuning.CHANGE_ROWS
    row, x, seen, counts = changes.rows[at], cells.x, cells.seen, changes.counts
    for i in range(d):
        row[i] = x[i] if seen[i] != 0.0 else np.nan
        counts[i] = seen[i] if x[i] != 0.0 else 0.0
    changes.levels[at] = cells.level + common
    changes.n_rows += 1
    vectors.clear(changes.broken)


@kernel
def _add_evidence(changes: Changes, test: int, multiple: float) -> int:
    """That `squares` are of a Student t with `multiple` times the scale. Returns how many fire."""
    logs, evidence, runs = changes.squares, changes.evidence[test], changes.runs[test]
    counts, shrink, offset, n = changes.counts, multiple**-2, np.log(multiple), 0
    for i in range(len(logs)):
        logs[i] = (_NU + logs[i]) / (_NU + shrink * logs[i])
    vectors.take_logs(logs)
    for i in range(len(logs)):
        evidence[i] = max(evidence[i] + counts[i] * (0.5 * (_NU + 1.0) * logs[i] - offset), 0.0)
        runs[i] = runs[i] + 1.0 if evidence[i] > 0.0 else 0.0
        n += evidence[i] > tuning.CHANGE_EVIDENCE
    return n


@kernel
def weigh_changes(changes: Changes, jumps: Jumps, surges: Floats, n: int, period: int) -> None:
    """After a row of n cells has been measured. There is a renewal every `period` rows."""
    squares, others, alone = changes.squares, jumps.others, jumps.squares
    prior, now, due, since = tuning.CALM_PRIOR_CELLS, changes.n_rows, changes.due, changes.since
    n_due = n_urgent = 0
    for i in range(len(squares)):  # on a calm day for all, a small return tells less
        squares[i] = alone[i] * max((n - 1.0 + prior) / (others[i] + prior), 1.0)
        n_due += due[i] <= now
        n_urgent += (due[i] <= now) & (due[i] - since[i] < period)
    n_fired = _add_evidence(changes, QUIET, tuning.QUIET_MULTIPLE)
    vectors.exponentiate(squares, 1.0, surges)
    is_low, broken = changes.is_low, changes.broken
    for i in range(len(squares)):
        rise = squares[i] * max(is_low[i] * alone[i], tuning.LASTING_SURGE)
        squares[i] = max(min(rise, tuning.LARGEST_RISE), min(broken[i], tuning.LARGEST_BROKEN))
    n_fired += _add_evidence(changes, LOUD, tuning.LOUD_MULTIPLE)
    changes.is_due, changes.is_urgent = n_fired + n_due > 0, n_fired + n_urgent > 0
