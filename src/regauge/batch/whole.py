"""A model of every asset of a sample: EM on its fullest block, and the others joined to that."""

from typing import NamedTuple

import numpy as np

from regauge._kernels.tuning import LEAST_GAIN, MOST_REFITS, PROBATION, REFIT_ABOVE
from regauge.adapter.core import Core, sizes_for
from regauge.arrays import Flags, Floats, Integers
from regauge.batch.block import fullest_block, ordinary, precision_of, redundant
from regauge.batch.coarse import blurred, too_coarse
from regauge.batch.em import TOLERANCE, Effort, Solution, solve
from regauge.batch.joining import joined
from regauge.batch.sample import Sample, capped_given_the_others, restore_new_scales
from regauge.errors import InputError
from regauge.model.eta import Eta
from regauge.model.mixture import Mixture, eta_given
from regauge.settings import Settings
from regauge.words import SUSPECT

FITTED, SHORT, REDUNDANT, RESCALED, COARSE, STILL, TOO_SHORT = ROLES = (
    "fitted",
    "joined: short record",
    "joined: redundant",
    "joined: changes scale",
    "joined: coarse ticks",
    "left out: does not move",
    "left out: too few returns",
)
JOINED = SHORT, REDUNDANT, RESCALED, COARSE


class Whole(NamedTuple):
    """The model is in the working gauge. `roles` has a position in `ROLES` for each column."""

    sample: Sample
    """With every cap that was applied."""
    model: Mixture
    eta: Eta
    solution: Solution
    roles: Integers
    block_rows: Flags
    shrunk: bool
    all_coarse: bool


class _Roles:
    """Each column's position in `ROLES`. If they are `fixed`, EM keeps every asset that moves."""

    def __init__(self, sample: Sample, fixed: bool) -> None:
        self.of = np.where(sample.counts > 0, ROLES.index(FITTED), ROLES.index(STILL))
        self.fixed = fixed

    def having(self, *roles: str) -> Integers:
        return np.flatnonzero(np.isin(self.of, [ROLES.index(role) for role in roles]))

    def take_from_em(self, columns: Integers, role: str) -> bool:
        """Returns whether any were taken. EM is never left without assets."""
        columns = np.intersect1d(columns, self.having(FITTED))
        if taken := not self.fixed and 0 < len(columns) < len(self.having(FITTED)):
            self.of[columns] = ROLES.index(role)
        return taken


def fit_whole(sample: Sample, settings: Settings, may_shrink: bool, effort: Effort) -> Whole:
    """If it neither shrinks nor `may_shrink`, EM takes every asset and row."""
    roles = _Roles(sample, fixed=settings.shrinkage == 0 and not may_shrink)
    rows = np.ones(len(sample.rows), bool)
    if not roles.fixed and sample.counts.any():
        quoted = ~np.isnan(sample.rows) | (sample.marks == SUSPECT)
        rows, long = fullest_block(quoted & (sample.counts > 0))
        roles.take_from_em(np.flatnonzero(~long & (sample.counts < PROBATION)), TOO_SHORT)
        roles.take_from_em(np.flatnonzero(~long | (sample.within(rows).counts == 0)), SHORT)

    roles.take_from_em(np.union1d(sample.changed, restore_new_scales(sample)), RESCALED)
    is_rough = settings.stale_runs == "skip" and not roles.fixed
    coarse = too_coarse(sample, roles.having(FITTED)) if is_rough else np.zeros(0, np.int64)
    # If all are coarse, EM gets the finest one, with its zeros blurred.
    all_coarse = 0 < len(coarse) == len(roles.having(FITTED))
    roles.take_from_em(coarse[all_coarse:], COARSE)

    for refits in range(MOST_REFITS + 1):
        roles.take_from_em(_redundant(sample, roles.having(FITTED)), REDUNDANT)
        columns, others = roles.having(FITTED), roles.having(*JOINED)
        if effort.tol >= TOLERANCE and len(others):
            effort = effort._replace(least_gain=LEAST_GAIN * len(columns))
        block = (blurred(sample, coarse[0]) if all_coarse else sample).within(rows)
        solution, used = _solved(block, columns, settings, may_shrink, effort)
        core = _core(sample, columns, used, solution)
        model, eta = core.model(sample.table.labels), core.eta(sample.table.labels, 1.0)
        if refits == MOST_REFITS:
            break
        precisions = precision_of(model.arrays.sigma).diagonal()
        if settings.bad_ticks == "guard":  # a tick that is tame alone is wild beside a near twin
            capped = capped_given_the_others(sample, rows, columns, used, solution.eta)
            rescaled = roles.take_from_em(restore_new_scales(capped), RESCALED)
            if rescaled or _share_removed(sample, capped, columns, precisions) > REFIT_ABOVE:
                sample = capped
                continue
        suspects = columns[np.argsort(-precisions * model.arrays.sigma.diagonal())]
        if used is settings or not roles.take_from_em(_twins(sample, suspects), REDUNDANT):
            break

    if len(others):
        others = others[np.argsort(-sample.counts[others], kind="stable")]
        model, eta = _extended(sample, model, eta, np.concatenate([columns, others]))
    if all_coarse:
        model, eta = _without_skew(model, eta)
    return Whole(sample, model, eta, solution, roles.of, rows, used.shrinkage != 0, all_coarse)


def _share_removed(sample: Sample, capped: Sample, columns: Integers, precisions: Floats) -> float:
    """Of the rows' squared distances, which are about 1 a cell. A dropped cell counts in full."""
    before, after = sample.rows[:, columns], np.nan_to_num(capped.rows[:, columns])
    return float(np.nanmean((before - after) ** 2 * precisions))


def _redundant(sample: Sample, columns: Integers) -> Integers:
    """Judged on the rows without a gap or a tick, if there are enough of those."""
    if len(columns) < 2:
        return columns[:0]
    rows = sample.rows[:, columns]
    rows = rows[~(np.isnan(rows) | (sample.marks[:, columns] == SUSPECT)).any(axis=1)]
    return columns[list(redundant(ordinary(rows))) if len(rows) > 2 * len(columns) else []]


def _twins(sample: Sample, suspects: Integers) -> Integers:
    """The redundant ones among ever fewer of the first `suspects`, which share ever more rows."""
    while len(found := _redundant(sample, np.sort(suspects))) == 0 and len(suspects) > 2:
        suspects = suspects[: (len(suspects) + 1) // 2]
    return found


def _solved(
    sample: Sample, columns: Integers, settings: Settings, may_shrink: bool, effort: Effort
) -> tuple[Solution, Settings]:
    """If it `may_shrink`, it does so where the rows do not determine a plain fit."""
    try:
        solution = solve(sample, columns, settings, effort)
        _core(sample, columns, settings, solution)
        if not may_shrink or not solution.degenerate:
            return solution, settings
    except InputError:
        if not may_shrink:
            raise
    return _solved(sample, columns, settings.replaced(shrinkage="auto"), False, effort)


def _core(sample: Sample, columns: Integers, settings: Settings, solution: Solution) -> Core:
    core = Core(settings, sizes_for(len(columns), len(sample.counts)))
    core.seat(columns, solution.n_rows)
    core.unpack(solution.eta)
    if not core.is_sound:
        raise core.singular_error(sample.table.labels)
    return core


def _extended(sample: Sample, model: Mixture, eta: Eta, columns: Integers) -> tuple[Mixture, Eta]:
    """To all `columns`, which start with the model's. The result is in the table's order."""
    arrays, order = joined(model, sample.rows[:, columns]), np.argsort(columns)
    names = tuple(map(sample.table.name, np.sort(columns).tolist()))
    labels = sample.table.labels if len(columns) == len(sample.counts) else names
    mu, gamma, sigma = arrays.mu[order], arrays.gamma[order], arrays.sigma[np.ix_(order, order)]
    whole = Mixture(mu, gamma, sigma, model.mixing, labels=labels, family=model.family)
    return whole, eta_given(whole, eta.log_y, eta.inverse_y, eta.y)


def _without_skew(model: Mixture, eta: Eta) -> tuple[Mixture, Eta]:
    """With the same mean and covariance. A Y that is all but constant leaves gamma to chance."""
    mean, sigma = np.asarray(model.mean()), np.asarray(model.cov()) / model.mixing.mean
    labels = model.labels
    even = Mixture(mean, np.zeros(model.d), sigma, model.mixing, labels=labels, family=model.family)
    return even, eta_given(even, eta.log_y, eta.inverse_y, eta.y)
