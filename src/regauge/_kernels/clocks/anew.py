"""Learning an asset anew from its latest rows, once it is found to have changed.

It is regressed on two things: what it used to follow, which is its old regression on the other
assets, and the market. That takes a handful of rows however many assets there are, and it leaves
the covariances among the others as they were. Assets that have changed are taken in the order of
their changes, and each is regressed only on the unchanged ones and those before it.

Returns are in units of `law.scale`, in which V and the eigenvalues describe them.
"""

import numpy as np

from regauge._kernels.clocks import tuning
from regauge._kernels.clocks.changes import LOUD, QUIET, Changes
from regauge._kernels.clocks.sample import ratio_of_sizes, regress
from regauge._kernels.clocks.scatter import settle
from regauge._kernels.clocks.state import Clocks
from regauge._kernels.native import lapack, vectors
from regauge._kernels.native.jit import kernel
from regauge.arrays import Floats


@kernel
def _invert(clocks: Clocks, n: int, i: int) -> None:
    """Make i the n-th of `order`. Its line is the inverse correlations without those before."""
    law, changes, weights = clocks.law, clocks.changes, clocks.spares[0]
    line, changes.order[n] = changes.inverses[n], i
    for k in range(len(weights)):
        weights[k] = law.vectors[k, i] / clocks.slow.eigenvalues[k]
    vectors.clear(line)
    vectors.add_transposed_times(law.vectors, weights, line)
    for before in range(n):
        other, j = changes.inverses[before], changes.order[before]
        vectors.add_to(line, -other[i] / other[j], other)
    for before in range(n):
        line[changes.order[before]] = 0.0


@kernel
def _variance(clocks: Clocks, i: int) -> float:
    return float(clocks.slow.variances[i] / clocks.slow.units[i] ** 2)


@kernel
def _date(changes: Changes, i: int, since: float) -> None:
    changes.since[i], changes.due[i] = since, changes.n_rows
    for test in range(2):
        changes.evidence[test, i] = changes.runs[test, i] = 0.0


@kernel
def _first_row(changes: Changes, since: float) -> int:
    return max(int(since), changes.n_rows - tuning.CHANGE_ROWS)


@kernel
def _date_rise(clocks: Clocks, first: int) -> None:
    """Twins that part have the same evidence. The one that has moved more is taken to have left."""
    changes, slow, line = clocks.changes, clocks.slow, clocks.changes.inverses[0]
    _invert(clocks, 0, first)
    evidence, since = changes.evidence[LOUD], changes.n_rows - changes.runs[LOUD, first]
    culprit, most = first, 0.0
    for j in range(clocks.law.d):
        diagonal = 1.0 / (slow.exposures[j] ** 2 * _variance(clocks, j))
        if j == first or line[j] ** 2 > tuning.PARTNERS_FROM**2 * line[first] * diagonal:
            squares = 0.0
            for t in range(_first_row(changes, since), changes.n_rows):
                value = changes.rows[t % tuning.CHANGE_ROWS, j] / clocks.law.scale[j]
                squares += value * value / _variance(clocks, j) if value == value else 0.0
            if squares > most and evidence[j] > 0.5 * tuning.CHANGE_EVIDENCE:
                culprit, most = j, squares
            evidence[j] = 0.0
    _date(changes, culprit, since)
    changes.is_low[culprit] = clocks.surges.levels[culprit] = 0.0
    for b in range(len(clocks.bands.fast)):  # they stood in for it
        clocks.bands.fast[b] = 0.0


@kernel
def _date_fall(clocks: Clocks, i: int) -> None:
    """What is tied to it, such as a duplicate or an index, changes too, and comes after it."""
    changes, leans = clocks.changes, clocks.spares[1]
    _date(changes, i, changes.n_rows - changes.runs[QUIET, i])
    changes.is_low[i] = changes.has_fallen[i] = 1.0
    clocks.surges.levels[i] = 0.0
    for n in range(clocks.law.d - 1):
        line, follower = changes.inverses[n], i
        _invert(clocks, n, i)
        if not line[i] * _variance(clocks, i) * tuning.TIED_BELOW > 1.0:
            return
        for j in range(clocks.law.d):
            leans[j] = line[j] ** 2 * _variance(clocks, j) * (j != i)
        for j in range(clocks.law.d):
            follower = j if leans[j] > leans[follower] else follower
        _invert(clocks, n, follower)
        is_falling = changes.evidence[QUIET, follower] > tuning.CHANGE_EVIDENCE
        if not (is_falling or changes.has_fallen[follower] != 0.0):
            _date(changes, follower, changes.since[i] + 1.0)


@kernel
def _collect(clocks: Clocks, i: int, followed: Floats, market: Floats) -> None:
    """Fill the sample with asset i's rows, and these two combinations of the other assets."""
    law, changes, sample, n, n_moves = clocks.law, clocks.changes, clocks.sample, 0, 0
    for t in range(_first_row(changes, changes.since[i]), changes.n_rows):
        row, level = changes.rows[t % tuning.CHANGE_ROWS], changes.levels[t % tuning.CHANGE_ROWS]
        if row[i] == row[i]:
            first = second = lost = 0.0
            for j in range(law.d):
                value = (row[j] - law.mean[j]) / law.scale[j]
                if value == value:
                    first, second = first + followed[j] * value, second + market[j] * value
                else:
                    lost += followed[j] ** 2 * _variance(clocks, j)
            sample.y[n], sample.x[0, n], sample.x[1, n] = row[i] / law.scale[i], first, second
            sample.lost[n], sample.scales[n] = lost, np.exp(-0.5 * level)
            n, n_moves = n + 1, n_moves + (row[i] != 0.0)
    sample.n, sample.bulk = n, 1.0 - tuning.MOST_OUTLIERS * n_moves / max(n, 1)
    one, other = clocks.spares[0], clocks.spares[1]
    vectors.times(law.vectors, followed, one)
    vectors.times(law.vectors, market, other)
    sample.usual[0] = sample.usual[1] = sample.usual[2] = 0.0
    for k in range(law.d):
        value = clocks.slow.eigenvalues[k]
        sample.usual[0] += value * one[k] * one[k]
        sample.usual[1] += value * one[k] * other[k]
        sample.usual[2] += value * other[k] * other[k]


@kernel
def _learn_asset(clocks: Clocks, n: int) -> None:
    """The n-th of `order`, from all assets but the first n + 1."""
    law, slow, changes, sample = clocks.law, clocks.slow, clocks.changes, clocks.sample
    i, betas, market = changes.order[n], changes.inverses[n], clocks.spares[2]
    is_tied = betas[i] * _variance(clocks, i) * tuning.TIED_BELOW > 1.0
    vectors.assign(betas, -1.0 / betas[i], betas)
    vectors.assign(market, 1.0, law.vectors[0])
    for before in range(n + 1):
        betas[changes.order[before]] = market[changes.order[before]] = 0.0
    _collect(clocks, i, betas, market)
    if sample.n < 2:
        return
    slope = 1.0
    if changes.has_fallen[i] != 0.0:  # the prior is then the same correlation
        slope = min(np.sqrt(sample.usual[0] / _variance(clocks, i)) * ratio_of_sizes(sample), 1.0)
    # Beside a tight spread a small error in the mean is large, so that of what it follows is kept.
    usual_mean = believed_mean = 0.0
    for j in range(law.d * is_tied):
        usual_mean += slope * betas[j] * slow.mean[j] / law.scale[j]
        believed_mean += slope * betas[j] * law.mean[j] / law.scale[j]
    for t in range(sample.n):
        sample.y[t] -= believed_mean
    mean, on_followed, on_market, residual = regress(sample, slope)
    slow.mean[i] = law.scale[i] * (usual_mean + mean)
    law.mean[i] = law.scale[i] * (believed_mean + mean)

    for j in range(law.d):
        beta = on_followed * betas[j] + on_market * market[j]
        betas[j] = law.scale[i] * beta * changes.to_scatter[j]
    tails, line = law.tails, market
    of_clocks = tails.common.mean / (1.0 - 2.0 / tails.freedom[i])
    of_clocks *= tails.market.mean if n + 1 == law.d else 1.0
    lapack.multiply(slow.matrix, law.d, betas, line)
    line[i] = vectors.inner(betas, line) + residual * law.scale[i] ** 2 / of_clocks
    for j in range(law.d):
        slow.matrix[max(i, j), min(i, j)] = line[j]
    changes.to_scatter[i], clocks.drift[i] = 1.0 / law.scale[i], 0.0
    for k in range(len(clocks.own.sums)):
        clocks.own.sums[k, i] = 0.0


@kernel
def _list_changed(clocks: Clocks) -> int:
    """Fill `order` and `inverses`, the latest change first. Returns how many there are."""
    changes, waiting, n = clocks.changes, clocks.spares[1], 0
    for i in range(clocks.law.d):
        waiting[i] = changes.since[i] if changes.due[i] < np.inf else -1.0
    while True:
        latest = 0
        for i in range(clocks.law.d):
            latest = i if waiting[i] >= waiting[latest] else latest
        if waiting[latest] < 0.0:
            return n
        _invert(clocks, n, latest)
        waiting[latest], n = -1.0, n + 1


@kernel
def learn_anew(clocks: Clocks) -> None:
    """Just before a renewal: date the changes that were found, and learn all recent ones."""
    changes, slow, d = clocks.changes, clocks.slow, clocks.law.d
    settle(slow, d)
    vectors.clear(changes.has_fallen)
    for i in range(d):
        if changes.evidence[LOUD, i] > tuning.CHANGE_EVIDENCE:
            _date_rise(clocks, i)
    for i in range(d):
        if changes.evidence[QUIET, i] > tuning.CHANGE_EVIDENCE:
            _date_fall(clocks, i)
    for i in range(d):
        changes.to_scatter[i] = 1.0 / slow.units[i]
    n_changed = _list_changed(clocks)
    for n in range(n_changed - 1, -1, -1):
        _learn_asset(clocks, n)
        i = changes.order[n]
        age = changes.n_rows - changes.since[i]
        wait = np.ceil(max(tuning.CHANGE_GROWTH * age, d * tuning.CHANGE_ROWS_AN_ASSET))
        changes.due[i] = changes.n_rows + wait if age + wait <= tuning.CHANGE_ROWS else np.inf
        clocks.is_own[i] = 1.0
