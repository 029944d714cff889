"""Learning an asset anew from its latest rows, once the clocks have found that it has changed.

It is regressed on two things: what it used to follow, which is its old regression on the other
assets, and the market. That takes a handful of rows however many assets there are, and it leaves
the covariances among the others as they were.
"""

import numpy as np
from scipy.linalg import inv, solve

from regauge._kernels.clocks import tuning
from regauge._kernels.clocks.changes import LOUD, QUIET, Changes
from regauge._kernels.clocks.scatter import believed
from regauge._kernels.clocks.state import Clocks
from regauge._kernels.native.jit import interpreted
from regauge._kernels.tuning import LONGEST_YOUTH, PROBATION
from regauge.arrays import Flags, Floats

_LEAST_RIDGE = 1e-6  # on the correlations, so that duplicates can be inverted
_TINY = np.finfo(float).tiny


class _Before:
    """The covariances as they were, in units of each asset's deviation."""

    def __init__(self, clocks: Clocks, scatter: Floats) -> None:
        d, slow = len(scatter), clocks.slow
        self.scale = np.exp((clocks.drift + clocks.surges.levels)[:d] / 2)
        deviations = np.sqrt(scatter.diagonal())
        self.deviations = self.scale * deviations
        self.means = interpreted(believed)(slow.mean[:d], slow.squared * scatter.diagonal())
        self.correlations = scatter / np.outer(deviations, deviations)
        self.noise = max(d * slow.squared, _LEAST_RIDGE)
        least = _LEAST_RIDGE if slow.count > 2 * d else self.noise  # few rows tie all together
        self.inverse = inv(self.correlations + least * np.eye(d))

    def followers(self, i: int) -> list[int]:
        """The assets that change with this one: its duplicates, or an index that holds it."""
        followers, precision = [], self.inverse
        while precision[i, i] * tuning.TIED_BELOW > 1:
            leans = np.abs(precision[i])
            leans[i] = 0.0
            followers.append(j := int(leans.argmax()))
            precision = precision - np.outer(precision[j], precision[j] / precision[j, j])
        return followers

    def partners(self, i: int) -> Flags:
        """The assets whose residuals, given all others, are much the same as this one's."""
        roots = np.sqrt(self.inverse.diagonal())
        return np.asarray(np.abs(self.inverse[i]) > tuning.PARTNERS_FROM * roots[i] * roots)

    def regressors(self, i: int, known: Flags) -> tuple[Floats, Floats]:
        """Weights on the `known` assets, for what asset i followed and for the market.

        And the covariance of these two.
        """
        among, cross = self.correlations[np.ix_(known, known)], self.correlations[known, i]
        ridge = _LEAST_RIDGE if self.inverse[i, i] * tuning.TIED_BELOW > 1 else self.noise
        followed = solve(among + ridge * np.eye(len(among)), cross, assume_a="sym")
        market = among @ (among @ cross)  # two steps toward the first eigenvector
        weights = np.column_stack([followed, market])
        weights[:, 1] /= np.sqrt(market @ among @ market) + _TINY
        return weights, weights.T @ among @ weights


def learn_anew(clocks: Clocks, scatter: Floats, of_own: Floats, of_market: float) -> None:
    """Rewrite `scatter`, for the assets that are due and all others that changed not long ago.

    The clocks multiply an asset's own variance by `of_own`, and the market's by `of_market` too.
    """
    changes, d = clocks.changes, len(scatter)
    if changes.evidence.max() <= tuning.CHANGE_EVIDENCE and changes.due.min() > changes.n_rows:
        return
    before = _Before(clocks, scatter)
    has_risen, has_fallen = _date_rises(changes, before), _date_falls(changes, before)
    clocks.surges.levels[:d][has_risen | has_fallen] = 0.0
    changes.is_low[:d][has_risen], changes.is_low[:d][has_fallen] = 0.0, 1.0
    known, scale, means = np.isinf(changes.due[:d]), before.scale.copy(), clocks.slow.mean[:d]
    for i in sorted(np.flatnonzero(~known).tolist(), key=lambda i: changes.since[i]):
        rows, levels = _rows_since(changes, changes.since[i], i, d)
        if len(rows) > 1:
            clocks.drift[i], clocks.own.sums[:, i], scale[i] = 0.0, 0.0, 1.0
            betas, residual, intercept = _fit(rows, levels, before, i, known, has_fallen[i])
            before.means[i] = betas @ before.means + intercept
            means[i] = betas @ means + intercept
            betas *= scale
            residual /= of_own[i] * (1.0 if known.any() else of_market)
            scatter[i] = scatter[:, i] = betas @ scatter
            scatter[i, i] = betas @ scatter[i] + residual
        known[i], age = True, changes.n_rows - changes.since[i]
        wait = np.ceil(max(tuning.CHANGE_GROWTH * age, d * tuning.CHANGE_ROWS_AN_ASSET))
        changes.due[i] = changes.n_rows + wait if age + wait <= tuning.CHANGE_ROWS else np.inf
        clocks.own_until[i] = clocks.slow.count + LONGEST_YOUTH + PROBATION


def _date(changes: Changes, i: int, since: float) -> None:
    changes.since[i], changes.due[i] = since, changes.n_rows
    changes.evidence[:, i] = changes.runs[:, i] = 0.0


def _date_rises(changes: Changes, before: _Before) -> Flags:
    """Returns which assets have risen. Of two twins that part, it is the one that moves more."""
    d = len(before.deviations)
    evidence, dated = changes.evidence[LOUD, :d], np.zeros(d, bool)
    while evidence[first := int(evidence.argmax())] > tuning.CHANGE_EVIDENCE:
        partners, since = before.partners(first), changes.n_rows - changes.runs[LOUD, first]
        suspects = np.flatnonzero(partners & (evidence > tuning.CHANGE_EVIDENCE / 2))
        rows = _rows_since(changes, since, first, d)[0] / before.deviations
        i = suspects[np.nansum(rows[:, suspects] ** 2, axis=0).argmax()]
        evidence[partners], dated[i] = 0.0, True
        _date(changes, i, since)
    return dated


def _date_falls(changes: Changes, before: _Before) -> Flags:
    """Returns which assets have fallen. Their followers are dated a row later, to come after."""
    fallen = changes.evidence[QUIET, : len(before.deviations)] > tuning.CHANGE_EVIDENCE
    for i in np.flatnonzero(fallen).tolist():
        _date(changes, i, changes.n_rows - changes.runs[QUIET, i])
        for follower in before.followers(i):
            if not fallen[follower]:
                _date(changes, follower, changes.since[i] + 1)
    return np.asarray(fallen)


def _rows_since(changes: Changes, since: float, i: int, d: int) -> tuple[Floats, Floats]:
    """Those in which asset i was seen, and their levels."""
    first = max(int(since), changes.n_rows - tuning.CHANGE_ROWS)
    at = np.arange(first, changes.n_rows) % tuning.CHANGE_ROWS
    at = at[~np.isnan(changes.rows[at, i])]
    return changes.rows[at, :d], changes.levels[at]


def _tamed(columns: Floats, bulk: float) -> Floats:
    """Scale down each row with a value far beyond this quantile: the further, the less is left."""
    sizes = np.abs(columns)
    limits = tuning.OUTLIER_FROM * np.quantile(sizes, bulk, axis=0, method="lower")
    excess = np.divide(sizes, limits, out=np.zeros_like(sizes), where=limits > 0)
    return np.asarray(columns / np.maximum(excess.max(axis=1, keepdims=True), 1) ** 2)


def _mean_of(values: Floats, bulk: float) -> float:
    values = np.median(values) + _tamed((values - np.median(values))[:, None], bulk)
    noise = values.var(ddof=1) / (len(values) - 1) + _TINY
    return float(interpreted(believed)(values.mean(), noise))


def _fit(
    rows: Floats, levels: Floats, before: _Before, i: int, known: Flags, has_fallen: bool
) -> tuple[Floats, float, float]:
    """Asset i's betas on the `known` assets, the variance of its residual, and the mean of that."""
    values, rows, unit = rows[:, i], rows - before.means, before.deviations
    bulk = 1 - tuning.MOST_OUTLIERS * np.mean(values != 0)  # coarse ticks make most returns 0
    mean = _mean_of(values, bulk)
    for _ in range(2):  # beside a tight spread, the error in the first mean is large
        rows[:, i] = values - mean
        standardised = rows * np.exp(-levels / 2)[:, None] / unit
        betas, residual = _regression(standardised, before, i, known, has_fallen, bulk)
        betas *= unit[i] / unit
        intercept = _mean_of(values - (np.nan_to_num(rows) + before.means) @ betas, bulk)
        mean = betas @ before.means + intercept
    return betas, residual * unit[i] ** 2, intercept


def _regression(
    rows: Floats, before: _Before, i: int, known: Flags, has_fallen: bool, bulk: float
) -> tuple[Floats, float]:
    """The prior is that it follows what it used to: after a fall, with the same correlation."""
    betas, y, x = np.zeros(len(known)), rows[:, i], rows[:, known]
    if not known.any():
        return betas, float(np.mean(_tamed(y[:, None], bulk) ** 2))
    weights, covariance = before.regressors(i, known)
    factors, prior = np.nan_to_num(x) @ weights, 1.0
    if has_fallen:
        own, followed = np.sum(_tamed(np.column_stack([y, factors[:, 0]]), bulk) ** 2, axis=0)
        prior = min(np.sqrt(covariance[0, 0] * own / (followed + _TINY)), 1.0)
    y, lost = y - prior * factors[:, 0], np.isnan(x) @ (prior * weights[:, 0]) ** 2
    kept = lost <= max(np.quantile(lost, 0.25), tuning.LARGEST_LOST * np.mean(y**2))
    y, factors = np.split(_tamed(np.column_stack([y, factors])[kept], bulk), [1], axis=1)
    # Where the rows leave next to no residual, as when a relation holds again, it has no say.
    errors = y - factors @ np.linalg.lstsq(factors, y)[0]
    left = np.sum(errors**2) / (np.sum(y**2) + _TINY)
    prior_rows = tuning.CHANGE_PRIOR_ROWS * left ** max(1 - tuning.CHANGE_PRIOR_ROWS / len(y), 0)
    information = factors.T @ factors + prior_rows * covariance
    slopes = np.linalg.pinv(information, 1e-9) @ (factors.T @ y[:, 0])
    betas[known] = weights @ (slopes + np.array([prior, 0.0]))
    return betas, float(y[:, 0] @ (y[:, 0] - factors @ slopes)) / max(len(y) - 1, 1)
