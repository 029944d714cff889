"""EM as it is commonly written, with absolute floors, on the package's own E-step and M-step.

The tracker and `fit_batch` state every guard in invariants, so nothing in them depends on the gauge
or on the units. These instruments put the usual constants back, to measure what each one costs.
All take complete rows.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from regauge.arrays import Floats
from regauge.batch.fit import fit_batch, m_step
from regauge.errors import InputError
from regauge.gauge_study.panel import AS_IS
from regauge.model.eta import Eta
from regauge.model.mixing import GIG
from regauge.model.mixture import Mixture
from regauge.model.parameters import Arrays

LEAST_POSTERIOR_B, RIDGE, GIG_RANGE = 1e-6, 1e-8, (1e-6, 1e6)
FLOORS = {
    "posterior": "the floor of 10^-6 on the posterior's b",
    "ridge": "the ridge of 10^-8 on Sigma",
    "clamp": "the clamp of a and b to between 10^-6 and 10^6",
}
INVARIANTS = ["kappa_lev", "cv2", "log_likelihood"]
STOP = 1e-5

MOST_ROWS = 2520
"""The instruments step in Python, so a longer panel gives them only this many rows."""

_LARGEST_LOG_DRIFT = 200  # squares of the parameters must not overflow


class Steps:
    """An E-step and an M-step under some of the `FLOORS`.

    `hits` counts the rows or M-steps that meet each floor, whether or not it is in force.
    """

    def __init__(self, family: str, floors: Collection[str]) -> None:
        self.family, self.floors, self.hits = family, floors, Counter[str]()

    def expect(self, model: Mixture, rows: Floats) -> Eta:
        means, law = model.posterior_means(rows).to_numpy(copy=True), model.mixing
        if law.b < LEAST_POSTERIOR_B:
            # The rows' posteriors differ in b alone, and E[1/Y | x] falls as b grows.
            edge = GIG(law.p - model.d / 2, law.a + model.q_tilde, LEAST_POSTERIOR_B)
            below = means[:, 1] > edge.mean_inverse
            self.hits["posterior"] += int(below.sum())
            if "posterior" in self.floors:
                means[below] = edge.mean_log, edge.mean_inverse, edge.mean
        (log_y, inverse_y, y), weighted = means.mean(axis=0), rows * means[:, 1:2] / len(rows)
        return Eta(log_y, inverse_y, y, rows.mean(axis=0), weighted.sum(axis=0), weighted.T @ rows)

    def maximise(self, eta: Eta) -> Mixture:
        model = m_step(eta, self.family)
        (mu, gamma, sigma), law = model.arrays, model.mixing
        a, b = np.clip([law.a, law.b], *GIG_RANGE)
        # These zeros define the family; they are not estimates.
        clamped = GIG(law.p, a * (self.family != "ninvg"), b * (self.family != "vg"))
        self.hits.update(ridge=1, clamp=int(clamped != law))
        if "ridge" in self.floors:
            sigma = sigma + RIDGE * np.eye(model.d)
        law = clamped if "clamp" in self.floors else law
        return Mixture.unchecked(Arrays(mu, gamma, sigma), law, None, self.family)


@dataclass(frozen=True, eq=False)
class Run:
    """The result of `plain_em`."""

    path: pd.DataFrame
    """The invariants by iteration; NaN from where the fit closed in on a row and broke down."""
    stop: float
    """The first iteration that meets the stopping rule, or NaN."""
    hits: Counter[str]


def parameter_change(old: Mixture, new: Mixture) -> float:
    """The largest rms(change) / (1 + rms(old)) among mu, gamma and Sigma's Cholesky factor."""
    before, after = ((*m.arrays[:2], np.linalg.cholesky(m.arrays.sigma)) for m in (old, new))
    return max(
        float(np.linalg.norm(b - a) / (math.sqrt(a.size) + np.linalg.norm(a)))
        for a, b in zip(before, after, strict=True)
    )


def _gauged(model: Mixture, gauge: str) -> Mixture:
    return model if gauge == "none" else model.in_gauge(gauge)


def plain_em(
    rows: Floats, family: str, gauge: str, floors: Collection[str], iterations: int
) -> Run:
    """EM from the sample moments, in `gauge` (or "none") at the start and after every M-step.

    It runs on after the stopping rule is met, so that runs can be compared step for step.
    """
    steps, d = Steps(family, floors), rows.shape[1]
    covariance = np.atleast_2d(np.cov(rows, rowvar=False))
    start = Mixture(rows.mean(axis=0), np.zeros(d), covariance, GIG.with_cv2(0.5, family))
    model = _gauged(start, gauge)
    path, stop = np.full((iterations, len(INVARIANTS)), np.nan), math.nan
    for i in range(iterations):
        try:
            new = _gauged(steps.maximise(steps.expect(model, rows)), gauge)
            path[i] = new.kappa_lev, new.cv2, new.logpdf(rows).mean()
        except InputError:  # one row has taken all the weight, and Sigma is singular
            break
        if math.isnan(stop) and parameter_change(model, new) < STOP:
            stop = i + 1
        model = new
    index = pd.RangeIndex(1, iterations + 1, name="iteration")
    return Run(pd.DataFrame(path, index, INVARIANTS), stop, steps.hits)


def plain_online_em(
    returns: pd.DataFrame,
    w: float,
    warmup: int,
    lag: int,
    floors: Collection[str],
    regauge: bool,
) -> tuple[pd.DataFrame, Counter[str]]:
    """Online NIG: the path after the warm-up, NaN from where it breaks down, and the floors' hits.

    Row n has the weight max(w, 1/n). With `regauge`, the model and eta both move to E[Y] = 1.
    """
    steps, times = Steps("nig", floors), returns.index[warmup:]
    numbers, directions = np.full((len(times), 4), np.nan), []
    # An InputError means a singular Sigma: too short a warm-up or memory for so many assets.
    with suppress(InputError):
        start = fit_batch(returns.iloc[:warmup], shrinkage=0, **AS_IS)
        rows = returns[list(start.model.labels or ())].to_numpy()[warmup:]
        eta = _eta(map(np.asarray, vars(start.eta).values()))
        model = steps.maximise(eta)
        for t, row in enumerate(rows[:, None]):
            weight, log_density = max(w, 1 / (warmup + t + 1)), model.logpdf(row)[0]
            parts = zip(vars(eta).values(), vars(steps.expect(model, row)).values(), strict=True)
            eta = _eta(old + weight * (new - old) for old, new in parts)
            model = steps.maximise(eta)
            if regauge:
                model, eta = model.rescaled(1 / model.mean_y), eta.scaled(1 / model.mean_y)
            numbers[t] = log_density, model.mean_y, model.cv2, model.kappa
            directions.append(model.direction / np.linalg.norm(model.direction))
            if abs(math.log(model.mean_y)) > _LARGEST_LOG_DRIFT:
                break
    path = pd.DataFrame(numbers, times, ["log_density", "mean_y", "cv2", "kappa"])
    cosines = np.full(len(times), np.nan)
    cosines[lag : len(directions)] = list(map(np.dot, directions, directions[lag:], strict=False))
    return path.assign(cosine=cosines), steps.hits


def _eta(parts: Iterable[Any]) -> Eta:
    log_y, inverse_y, y, *moments = parts
    return Eta(float(log_y), float(inverse_y), float(y), *moments)
