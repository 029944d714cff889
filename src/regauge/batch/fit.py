"""The batch fit of a table, and the M-step of a given eta."""

import math
import warnings
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from regauge._kernels.native.threads import one_blas_thread
from regauge.adapter.core import Core, sizes_for
from regauge.arrays import Floats
from regauge.batch import account
from regauge.batch.em import MAX_ITER, TOLERANCE, Effort, Reason
from regauge.batch.sample import screen
from regauge.batch.whole import FITTED, fit_whole
from regauge.checks import check_number
from regauge.errors import ConvergenceWarning, InputError, RegaugeWarning, enough_memory
from regauge.history_checks import check_no_repeats
from regauge.model.eta import Eta
from regauge.model.gauges import Gauge, log_size
from regauge.model.mixture import Mixture
from regauge.progress import progress_bar
from regauge.rows import as_table
from regauge.settings import Settings
from regauge.terminal import printable

MESSAGES = {
    "converged": "EM converged.",
    "gaussian": "The rows are close to Gaussian, so gamma and kappa are not identified.",
    "collapsed": (
        "The likelihood has no maximum: it grows as the fit closes in on a few rows, or as gamma "
        "takes a whole dimension from Sigma. This fit was held away from that. Use more rows, "
        'shrinkage="auto" (--shrinkage auto), or for vg an alpha_min.'
    ),
    "max_iter": (
        "EM had not converged when it reached max_iter. Raise that or, if assets are missing for "
        "long spans, leave shrinkage at its default."
    ),
}
_SHRUNK = "The rows do not determine a maximum likelihood fit, so this one is shrunk."
_ALL_COARSE = (
    "Every asset has coarse ticks, so only means and covariances are fitted: cv2 and kappa say "
    "little."
)


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """The result of `fit_batch`."""

    model: Mixture
    eta: Eta
    """The posterior averages over the rows, in the model's gauge. The model is their M-step."""
    log_likelihood: float
    """The mean over the rows that were used."""
    n_iter: int
    n_rows: int
    reason: Reason
    """Why EM stopped: converged, gaussian, collapsed or max_iter."""
    set_aside: dict[str, int]
    """How many rows were closed, and how many cells stale or suspect."""
    shrunk: bool
    assets: pd.DataFrame
    """One row a column: whether it was fitted, joined or left out, and its cells."""
    notes: list[str]
    """What was joined, left out, capped or shrunk, in words."""
    rows: Floats
    """The model's assets as they were learned: capped, and with NaN for what was set aside."""

    @property
    def converged(self) -> bool:
        return self.reason in ("converged", "gaussian")

    @property
    def all_coarse(self) -> bool:
        """Whether every asset has such coarse ticks that tails and skew were not fitted."""
        return _ALL_COARSE in self.notes

    @property
    def message(self) -> str:
        return MESSAGES[self.reason]

    @property
    def summary(self) -> pd.Series[Any]:
        model = self.model
        return pd.Series(
            {
                "family": model.family,
                "assets": model.d,
                "rows": self.n_rows,
                "log_likelihood": self.log_likelihood,
                **{name: getattr(model, name) for name in ("mean_y", "cv2", "kappa_lev", "kappa")},
                **{name: getattr(model.mixing, name) for name in "pab"},
                "n_iter": self.n_iter,
                "converged": self.converged,
                "shrunk": self.shrunk,
                "joined_assets": int(self.assets["role"].str.startswith("joined").sum()),
                "left_out_assets": len(self.assets) - model.d,
                **self.set_aside,
            }
        )

    def __repr__(self) -> str:
        table = self.summary.to_string(float_format="{:.6g}".format)
        return "\n".join([table, self.message, *map(printable, self.notes)])


def fit_batch(
    returns: Any,
    family: str = "nig",
    *,
    gauge: Gauge = "mean_y_one",
    shrinkage: float | str | None = None,
    alpha_min: float | str | None = None,
    closed_rows: str = "skip",
    stale_runs: str = "skip",
    bad_ticks: str = "guard",
    price_like: str = "refuse",
    tol: float = TOLERANCE,
    max_iter: int = MAX_ITER,
    progress: bool = False,
) -> Fit:
    """The maximum likelihood fit, with NaN for missing cells.

    Assets that would slow EM or leave it no maximum, such as late listings and duplicates, join
    the model by regression, and a table with too few rows is shrunk. The fit's `notes` say so.
    With shrinkage=0, EM takes every asset and nothing is shrunk.

    EM stops when no standardised, gauge-free part of eta moves by more than `tol`. If assets
    join, it stops as soon as the likelihood is flat, unless `tol` is below its default. The other
    settings are the `Tracker`'s.

    >>> from regauge import GIG, Mixture
    >>> rows = Mixture([0, 0], [0.3, 0], np.eye(2), GIG.with_cv2(0.6)).rvs(20_000, 0)
    >>> round(fit_batch(rows).model.cv2, 1)
    0.6
    """
    settings = Settings(
        family=family,
        gauge=gauge,
        shrinkage=0 if shrinkage is None else shrinkage,
        alpha_min=alpha_min,
        closed_rows=closed_rows,
        stale_runs=stale_runs,
        bad_ticks=bad_ticks,
        price_like=price_like,
    )
    check_number("tol", tol, 0, 1)
    check_number("max_iter", max_iter, 1, math.inf, whole=True)
    table = as_table(returns)
    check_no_repeats(table)
    width = table.values.shape[1]
    # Only a wide fit has BLAS calls that are long enough to gain from threads.
    threads = one_blas_thread() if width < 400 else nullcontext()
    with (
        threads,
        enough_memory(width),
        progress_bar("fit", None, "iterations", progress) as advance,
    ):
        effort = Effort(tol, max_iter, advance)
        whole = fit_whole(screen(table, settings), settings, shrinkage is None, effort)
        sample, model, solution = whole.sample, whole.model, whole.solution
        assets = account.assets_of(whole)
        roles = assets["role"].to_numpy(str)
        kept = ~np.char.startswith(roles, "left out")
        learned = ~np.isnan(sample.rows[:, kept]).all(axis=1)
        rows, thin_rows = sample.rows[np.ix_(learned, kept)], (learned & ~whole.block_rows).sum()
        by_em_alone = (roles[kept] == FITTED).all() and not (thin_rows or whole.all_coarse)
        log_likelihood = solution.log_likelihood() if by_em_alone else model.logpdf(rows).mean()

    if not kept.all():
        warnings.warn(account.warning_of_left_out(assets), RegaugeWarning, stacklevel=2)
    if whole.all_coarse:
        warnings.warn(_ALL_COARSE, RegaugeWarning, stacklevel=2)
    if solution.reason != "converged" and not (whole.all_coarse and solution.reason == "gaussian"):
        kind = RegaugeWarning if solution.reason == "gaussian" else ConvergenceWarning
        warnings.warn(MESSAGES[solution.reason], kind, stacklevel=2)
    target = _log_det_of_covariance(rows) if gauge == "det_sigma_x" else None
    scale, set_aside = math.exp(-log_size(model, gauge, target)), account.set_aside(sample)
    notes = [_SHRUNK] if whole.shrunk and shrinkage is None else []
    notes += [_ALL_COARSE] if whole.all_coarse else []
    return Fit(
        model.rescaled(scale),
        whole.eta.scaled(scale),
        float(log_likelihood),
        solution.n_iter,
        len(rows),
        solution.reason,
        set_aside,
        whole.shrunk,
        assets,
        notes + account.notes(assets, set_aside["closed_rows"], int(thin_rows)),
        rows,
    )


def m_step(eta: Eta, family: str = "nig", *, alpha_min: float | str | None = None) -> Mixture:
    """The most likely model of a family, given expectations. It inverts `Mixture.eta`.

    >>> from regauge import GIG
    >>> model = Mixture([0.1], [-0.5], [[2.0]], GIG.with_cv2(0.6))
    >>> m_step(model.eta).gamma.round(12)
    array([-0.5])
    """
    x = getattr(eta, "x", ())
    labels, d = tuple(x.index) if isinstance(x, pd.Series) else None, np.size(x)
    core = Core(Settings(family=family, alpha_min=alpha_min, shrinkage=0), sizes_for(d, d))
    core.load_eta(eta, labels)
    if not core.is_sound:
        raise InputError("No law has this eta: the sigma that it gives is not positive definite.")
    return core.model(labels).rescaled(1 / eta.inverse_y)


def _log_det_of_covariance(rows: Any) -> float | None:
    """Of the sample covariance that EM starts from; None if gaps or few rows leave it singular."""
    rows = rows[~np.isnan(rows).any(axis=1)]
    if len(rows) <= rows.shape[1]:
        return None
    sign, log_det = np.linalg.slogdet(np.atleast_2d(np.cov(rows, rowvar=False, bias=True)))
    return float(log_det) if sign > 0 else None
