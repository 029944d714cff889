"""The return that ends a gap or a halt of k rows.

Made from prices, it *spans* k + 1 rows. If the gap was only missing data, or a weekend, it is one
row's. The odds between the two are learned, for short gaps and for long ones, by the panel and by
each asset. A return that spans is restated as one row's,

    v <- f + (v - f - drift) / sqrt(k + 1)

where f is its mean given the row's other cells, and the drift is what those and the asset's own
mean have implied over the gap.
"""

import numpy as np

from regauge._kernels import tuning
from regauge._kernels.covariance.gaps import fill_gaps
from regauge._kernels.covariance.store import Covariance, variance_alone
from regauge._kernels.em.eta import RunningEta
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.parts import Part, array
from regauge._kernels.row import Row
from regauge._kernels.rows.newcomers import believed_mean
from regauge._kernels.rows.quotes import Quotes
from regauge._kernels.tuning import LONG_GAP, SHORT_GAP_FREEDOM
from regauge.arrays import Floats, Integers, Marks
from regauge.words import MISSING, STALE


class Halts(Part):
    # Log odds that a return spans its gap, for short gaps and long ones. The two parts add up.
    panel_odds: Floats = array(2, fill=tuning.SPAN_PRIOR)
    own_odds: Floats = array("column", 2)
    implied: Floats = array("column")  # the sum of f over the gap so far, in the user's units
    any_implied: bool
    # For the row at hand, and valid where `Quotes.waited` is not 0.
    span: Integers = array("column", dtype=int, lasting=False)  # the rows that it is taken to span
    expected: Floats = array("column", lasting=False)  # the return's mean, if it spans
    z: Floats = array("column", lasting=False)  # its gap from that, in standard deviations
    one_row: Floats = array("column", lasting=False)  # the return, restated
    evidence: Floats = array("column", lasting=False)  # the log likelihood ratio for spanning


@kernel
def lasting_mean(eta: RunningEta, cov: Covariance, i: int, noise: float) -> float:
    """As much of an asset's mean as may be counted on over a gap. `noise` is sum(w^2)."""
    return believed_mean(eta.m[i], variance_alone(cov, i), 1.0 / noise, 0.0)


@kernel
def _log_student(square: float) -> float:
    return float(-0.5 * (SHORT_GAP_FREEDOM + 1) * np.log1p(square / SHORT_GAP_FREEDOM))


@kernel
def _student_tails(z: float, freedom: int) -> float:
    """P(|t| > |z|), for an even number of degrees of freedom."""
    cosine_squared, term, series = freedom / (freedom + z * z), 1.0, 0.0
    for k in range(freedom // 2):
        series += term
        term *= cosine_squared * (2 * k + 1) / (2 * k + 2)
    return float(max(1.0 - np.sqrt(1.0 - cosine_squared) * series, 1e-15))


@kernel
def _weigh(
    halts: Halts,
    quotes: Quotes,
    eta: RunningEta,
    cov: Covariance,
    row: Row,
    values: Floats,
    slots: Integers,
    noise: float,
) -> None:
    """Measure each return that ends a gap against the other cells. The row keeps its own gaps."""
    n_gaps = row.n_gaps
    for j in range(len(values)):
        if quotes.waited[j] > 0 and slots[j] >= 0:
            row.gaps[row.n_gaps] = slots[j]
            row.n_gaps += 1
    if row.n_gaps > n_gaps:
        fill_gaps(cov, eta.g, row)
    at, row.n_gaps = n_gaps, n_gaps
    for j in range(len(values)):
        waited, i = quotes.waited[j], slots[j]
        if waited == 0:
            continue
        mean, variance = quotes.parting_mean[j], quotes.parting_variance[j]
        today = mean
        if i >= 0:
            mean = lasting_mean(eta, cov, i, noise)
            today = eta.m[i] + row.v[i]
            variance, at = cov.inflation * row.slope[at] * (1.0 + eta.c), at + 1
        halts.expected[j] = today + halts.implied[j] + waited * mean
        gap, excused = values[j] - halts.expected[j], min(waited + 1, tuning.LONGEST_EXCUSE)
        halts.z[j] = gap / np.sqrt(variance * excused) if variance > 0.0 else np.nan
        halts.one_row[j] = today + gap / np.sqrt(waited + 1)
        if i < 0:
            continue
        typical = variance * np.exp(eta.log_y) / (1.0 + eta.c)
        spanning = _log_student(gap * gap / (typical * (waited + 1))) - 0.5 * np.log(waited + 1)
        halts.evidence[j] = spanning - _log_student((values[j] - today) ** 2 / typical)


@kernel
def _panel_odds(halts: Halts, quotes: Quotes, slots: Integers, kind: int) -> float:
    """After this row. Its cells share the market's move, so n of them count for sqrt(n)."""
    evidence, n = 0.0, 0
    for j in range(len(slots)):
        if quotes.waited[j] > 0 and slots[j] >= 0 and (quotes.waited[j] >= LONG_GAP) == kind:
            evidence, n = evidence + halts.evidence[j], n + 1
    odds = halts.panel_odds[kind] + evidence / np.sqrt(max(n, 1))
    return float(min(max(odds, -tuning.SUREST_PANEL), tuning.SUREST_PANEL))


@kernel
def odds_of_spanning(halts: Halts, j: int, waited: int) -> float:
    """Before the return is seen."""
    kind = 1 if waited >= LONG_GAP else 0
    return float(halts.panel_odds[kind] + halts.own_odds[j, kind])


@kernel
def restate(
    halts: Halts,
    quotes: Quotes,
    eta: RunningEta,
    cov: Covariance,
    row: Row,
    values: Floats,
    slots: Integers,
    noise: float,
    learning: bool,
) -> float:
    """Set the `span` of each return that ends a gap, and restate in v those that span.

    Returns what that adds to the log density: the Jacobian, and the odds against a reading that
    this row alone has brought about.
    """
    _weigh(halts, quotes, eta, cov, row, values, slots, noise)
    panel = _panel_odds(halts, quotes, slots, 0), _panel_odds(halts, quotes, slots, 1)
    log_factor = 0.0
    for j in range(len(values)):
        waited, i = quotes.waited[j], slots[j]
        halts.span[j] = waited + 1
        if waited == 0 or i < 0:
            continue
        kind = 1 if waited >= LONG_GAP else 0
        before = odds_of_spanning(halts, j, waited)
        own = halts.own_odds[j, kind] + halts.evidence[j]
        own = min(max(own, -tuning.SUREST_ASSET), tuning.SUREST_ASSET)
        if learning:
            halts.own_odds[j, kind] = own
        spans = panel[kind] + own > 0.0
        if spans != (before > 0.0):
            log_factor -= abs(before)
        if spans:
            log_factor -= 0.5 * np.log(waited + 1)
        else:
            halts.span[j], halts.one_row[j], halts.z[j] = 1, values[j], np.nan
        row.v[i] = halts.one_row[j] - eta.m[i]
    if learning:
        halts.panel_odds[0], halts.panel_odds[1] = panel
    return log_factor


@kernel
def p_value_after_halts(halts: Halts, quotes: Quotes) -> float:
    """That of the worst return that spans, times their number; NaN if there is none.

    One cell hardly moves the p-value of a wide row, and an asset that has left is not in it at all.
    """
    least, n = 1.0, 0
    for j in range(len(quotes.waited)):
        if quotes.waited[j] > 0 and not np.isnan(halts.z[j]):
            long = quotes.waited[j] >= LONG_GAP
            freedom = tuning.LONG_GAP_FREEDOM if long else SHORT_GAP_FREEDOM
            least, n = min(least, _student_tails(halts.z[j], freedom)), n + 1
    return min(n * least, 1.0) if n > 0 else np.nan


@kernel
def note_implied(halts: Halts, row: Row, marks: Marks, slots: Integers, scored: bool) -> None:
    """Add what the E-step has put in each gap. A quote clears the sum."""
    halts.any_implied = row.n_gaps > 0
    for j in range(len(marks)):
        i = slots[j]
        if i < 0 or (marks[j] != MISSING and marks[j] != STALE):
            halts.implied[j] = 0.0
        elif scored:
            halts.implied[j] += row.v[i]
