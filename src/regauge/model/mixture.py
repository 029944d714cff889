"""The law of a row."""

import math
from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import LinAlgError, cholesky
from scipy.linalg.blas import dtrmm
from scipy.linalg.lapack import dtrtrs

from regauge._kernels.laws.entries import score_rows
from regauge._kernels.native.threads import one_blas_thread
from regauge.arrays import Floats, Integers
from regauge.errors import InputError
from regauge.model.eta import Eta
from regauge.model.gauges import Gauge, log_size
from regauge.model.labelled import as_index, is_one_row, labelled, rows_to_score, scores_by_time
from regauge.model.mixing import GIG, Seed, generator
from regauge.model.parameters import Arrays, checked_parameters
from regauge.model.univariate import Univariate, tail_levels
from regauge.rows import Labels, Table, aligned, as_row, as_table, listing

_MOSTLY_SEEN = 0.85
"""With fewer of its cells, a row is scored sooner by a factor of their own."""


class _Factor(NamedTuple):
    lower: Floats
    skew: Floats  # inverse(lower) @ gamma


class Mixture:
    """X = mu + gamma Y + sqrt(Y) Z, with Z ~ N(0, sigma) and Y ~ mixing. Immutable.

    The assets take their labels from `labels`, or from parameters given as Series or DataFrames.
    `family` is the narrowest one that holds `mixing`, unless "gh" is asked for.

    >>> model = Mixture([0.0], [-0.5], [[1.0]], GIG.with_cv2(0.6))
    >>> round(model.kappa_lev, 3), round(model.kappa, 3), model.cov().round(3)
    (0.25, 0.15, array([[1.15]]))
    """

    arrays: Arrays
    """mu, gamma and sigma as plain read-only arrays."""
    mixing: GIG
    labels: Labels | None
    family: str

    def __init__(
        self,
        mu: Any,
        gamma: Any,
        sigma: Any,
        mixing: GIG,
        *,
        labels: Iterable[Hashable] | None = None,
        family: str | None = None,
    ) -> None:
        if not isinstance(mixing, GIG):
            raise InputError(f"mixing={mixing!r} is not a law. Pass GIG(p, a, b).")
        if not (family is None or (isinstance(family, str) and mixing.is_of(family))):
            raise InputError(f"{mixing} mixes {mixing.family}, not {family}. Leave family out.")
        arrays, labels = checked_parameters(mu, gamma, sigma, labels)
        self.__dict__.update(
            arrays=arrays, mixing=mixing, labels=labels, family=family or mixing.family
        )
        _ = self._factor

    @classmethod
    def unchecked(cls, arrays: Arrays, mixing: GIG, labels: Labels | None, family: str) -> Mixture:
        """For parameters that are known to be sound; sigma is factored only if that is needed."""
        model = cls.__new__(cls)
        for array in arrays:
            array.flags.writeable = False
        model.__dict__.update(arrays=arrays, mixing=mixing, labels=labels, family=family)
        return model

    def __reduce__(self) -> tuple[Any, ...]:
        """Copies of arrays are writable, so a copy is frozen anew."""
        return self.unchecked, (self.arrays, self.mixing, self.labels, self.family)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"A Mixture is immutable. Build a new one to change {name}.")

    def __repr__(self) -> str:
        names = "" if self.labels is None else f" ({listing(self.labels, 4)})"
        return (
            f"<Mixture: {self.family}, {self.d} asset(s){names}, mean_y={self.mean_y:.4g}, "
            f"cv2={self.cv2:.4g}, kappa_lev={self.kappa_lev:.4g}, kappa={self.kappa:.4g}>"
        )

    @property
    def d(self) -> int:
        """The number of assets."""
        return len(self.arrays.mu)

    @property
    def mu(self) -> Any:
        return labelled(self.arrays.mu, self.labels)

    @property
    def gamma(self) -> Any:
        return labelled(self.arrays.gamma, self.labels)

    @property
    def sigma(self) -> Any:
        return labelled(self.arrays.sigma, self.labels)

    @cached_property
    def _factor(self) -> _Factor:
        try:
            lower = cholesky(self.arrays.sigma, lower=True, check_finite=False)
        except LinAlgError:
            raise InputError(
                "sigma is not positive definite: some combination of the assets has no variance. "
                "Drop the redundant ones."
            ) from None
        return _Factor(lower, _solve(lower, self.arrays.gamma))

    @cached_property
    def log_det(self) -> float:
        """log|sigma|."""
        return 2 * float(np.log(self._factor.lower.diagonal()).sum())

    @cached_property
    def q_tilde(self) -> float:
        """gamma' sigma^-1 gamma."""
        return float(self._factor.skew @ self._factor.skew)

    @property
    def mean_y(self) -> float:
        """E[Y], which depends on the gauge."""
        return self.mixing.mean

    @property
    def cv2(self) -> float:
        """Var(Y) / E[Y]^2: how heavy the tails are."""
        return self.mixing.cv2

    @property
    def kappa_lev(self) -> float:
        """E[Y] gamma' sigma^-1 gamma: the signal-to-noise ratio of the level of Y."""
        return self.mean_y * self.q_tilde if self.q_tilde else 0.0

    @property
    def kappa(self) -> float:
        """kappa_lev * cv2: the signal-to-noise ratio of the changes in Y."""
        return self.kappa_lev * self.cv2 if self.q_tilde else 0.0

    @property
    def direction(self) -> Any:
        """sigma^-1 gamma, which is the same in every gauge."""
        return labelled(_solve(*self._factor, transposed=True), self.labels)

    @property
    def tracking_portfolio(self) -> Any:
        """The weights w of least variance for which w'(X - mu) is Y plus noise."""
        return self.direction / (self.q_tilde or math.nan)

    @property
    def eta(self) -> Eta:
        """The model's own expectations."""
        law = self.mixing
        if math.isinf(law.mean * law.mean_inverse):
            raise InputError(
                f"{law} has no finite E[Y] or E[1/Y], so the model has no eta of its own. Use the "
                "eta of its fit."
            )
        return eta_given(self, law.mean_log, law.mean_inverse, law.mean)

    def mean(self) -> Any:
        """E[X]."""
        return labelled(self.arrays.mu + _times(self.mean_y, self.arrays.gamma), self.labels)

    def cov(self) -> Any:
        """Cov(X); infinite where Y lacks the moments."""
        _, gamma, sigma = self.arrays
        skew = _times(self.mixing.var, np.outer(gamma, gamma))
        normal = np.where(np.isinf(skew), 0.0, _times(self.mean_y, sigma))
        return labelled(normal + skew, self.labels)

    def rescaled(self, scale: float) -> Mixture:
        """The same law of X, written with scale * Y."""
        mu, gamma, sigma = self.arrays
        mixing = self.mixing.scaled(scale)
        return self.unchecked(
            Arrays(mu, gamma / scale, sigma / scale), mixing, self.labels, self.family
        )

    def in_gauge(self, gauge: Gauge) -> Mixture:
        """The same law of X in a named gauge, or with `gauge(model)` equal to 1."""
        return self.rescaled(math.exp(-log_size(self, gauge)))

    def marginal(self, columns: Any) -> Mixture:
        """The law of some assets, by label, or by position if there are no labels."""
        is_label = isinstance(columns, tuple) and columns in (self.labels or ())
        chosen = list(columns) if pd.api.types.is_list_like(columns) and not is_label else [columns]
        order = aligned(
            as_table([range(len(chosen))])._replace(labels=tuple(chosen)), self.labels, self.d
        )[0]
        if np.isfinite(order).sum() < len(chosen):
            raise InputError(f"An asset is named twice in {chosen}. Name each once.")
        return self._at(np.argsort(order)[: len(chosen)])

    def _at(self, at: Any) -> Mixture:
        mu, gamma, sigma = self.arrays
        labels = self.labels and tuple(map(self.labels.__getitem__, at.tolist()))
        arrays = Arrays(mu[at], gamma[at], sigma[np.ix_(at, at)])
        return self.unchecked(arrays, self.mixing, labels, self.family)

    def project(self, weights: Any) -> Mixture:
        """The law of one portfolio's return, or of several, given one row of weights each.

        An asset that labelled weights leave out has weight 0. One Y for all assets makes these
        tails too thin for a book's VaR: take that from `Tracker.risk`.
        """
        table = as_row(weights) if is_one_row(weights) else as_table(weights)
        if np.isnan(table.values).any():
            raise InputError("A weight is NaN. Use 0 for an asset that is not held.")
        matrix = np.nan_to_num(aligned(table, self.labels, self.d))
        if np.linalg.matrix_rank(matrix) < len(matrix):
            raise InputError(
                "A portfolio's weights are all 0, or a combination of the others', so there is no "
                "density. Drop it, or project one portfolio at a time."
            )
        mu, gamma, sigma = self.arrays
        parameters = matrix @ mu, matrix @ gamma, matrix @ sigma @ matrix.T
        return Mixture(*parameters, self.mixing, labels=table.times, family=self.family)

    def rvs(self, n: int, random_state: Seed = None) -> Any:
        """Draw n rows: an array, or a DataFrame if the assets have labels."""
        rng = generator(random_state)
        rows = self.rows_given(self.mixing.rvs(n, rng), rng)
        return rows if self.labels is None else pd.DataFrame(rows, columns=as_index(self.labels))

    def rows_given(self, y: Floats, rng: np.random.Generator) -> Floats:
        """Draw one row for each value of Y."""
        rows: Floats = rng.standard_normal((len(y), self.d))
        with one_blas_thread():
            rows = dtrmm(1.0, self._factor.lower, rows.T, lower=1, overwrite_b=True).T
        rows *= np.sqrt(y)[:, None]
        rows += self.arrays.mu + np.outer(y, self.arrays.gamma)
        return rows

    def logpdf(self, x: Any) -> Any:
        """The log density of one row or many. With NaN, that of the cells that are there."""
        table, scores = self._score(x)
        return scores_by_time(table, scores[:, 0])

    def pdf(self, x: Any) -> Any:
        """The density of one row or many."""
        return np.exp(self.logpdf(x))

    @cached_property
    def _univariate(self) -> Univariate:
        return Univariate(self.arrays, self.mixing)

    def cdf(self, x: Any) -> Any:
        """P(X <= x), for a model of one asset."""
        return self._univariate.probability(x, upper=False)

    def sf(self, x: Any) -> Any:
        """P(X > x), for a model of one asset."""
        return self._univariate.probability(x, upper=True)

    def ppf(self, level: Any) -> Any:
        """The quantile, for a model of one asset."""
        return self._univariate.quantile(level)

    def value_at_risk(self, level: Any = 0.01) -> Any:
        """The loss that is exceeded with probability `level`, for a model of one asset."""
        return -self.ppf(tail_levels(level))

    def expected_shortfall(self, level: Any = 0.01) -> Any:
        """The mean loss beyond the value at risk, for a model of one asset."""
        return -self._univariate.mean_below(level)

    def posterior(self, x: Any) -> GIG:
        """The law of Y given one row."""
        n, _, q, _, q_tilde = self._forms(aligned(as_row(x), self.labels, self.d))[0]
        return GIG(self.mixing.p - n / 2, self.mixing.a + q_tilde, self.mixing.b + q)

    def posterior_means(self, x: Any) -> pd.DataFrame:
        """E[log Y | x], E[1/Y | x] and E[Y | x], a row for each row of x."""
        table, scores = self._score(x)
        return pd.DataFrame(scores[:, 1:], table and table.times, ["log_y", "inverse_y", "y"])

    def _score(self, x: Any) -> tuple[Table | None, Floats]:
        table, rows = rows_to_score(x, self.labels, self.d)
        forms, law = self._forms(rows), self.mixing
        scores = np.empty((len(forms), 4))
        score_rows(law.packed, math.exp(law.mean_log), forms, scores)
        return table, scores

    def _forms(self, rows: Floats) -> Floats:
        """The kernel's `Forms` of each row."""
        if not (gaps := np.isnan(rows)).any():
            return self._forms_without(rows, np.empty(0, int))
        forms = np.zeros((len(rows), 5))
        patterns, pattern_of = np.unique(np.packbits(gaps, axis=1), axis=0, return_inverse=True)
        for i, pattern in enumerate(np.unpackbits(patterns, axis=1, count=self.d)):
            seen, alike = np.flatnonzero(pattern == 0), pattern_of.ravel() == i
            if len(seen) > _MOSTLY_SEEN * self.d:
                forms[alike] = self._forms_without(rows[alike], np.flatnonzero(pattern))
            elif len(seen):
                forms[alike] = self._at(seen)._forms(rows[np.ix_(alike, seen)])
        return forms

    def _forms_without(self, rows: Floats, gaps: Integers) -> Floats:
        """At O(d^2) a row or gap: once whitened, a gap is a direction that is projected away."""
        (lower, skew), log_det = self._factor, self.log_det
        centred = (rows - self.arrays.mu).T
        centred[gaps] = 0.0
        white = _solve(lower, centred)
        if len(gaps):
            basis, triangle = np.linalg.qr(_solve(lower, np.arange(self.d)[:, None] == gaps))
            white, skew = (each - basis @ (basis.T @ each) for each in (white, skew))
            log_det += 2 * np.log(np.abs(triangle.diagonal())).sum()
        forms = np.empty((len(rows), 5))
        forms[:] = self.d - len(gaps), log_det, 0.0, 0.0, skew @ skew
        forms[:, 2], forms[:, 3] = np.einsum("ij,ij->j", white, white), skew @ white
        return forms


def _solve(lower: Floats, right: Floats, transposed: bool = False) -> Floats:
    return np.asarray(dtrtrs(lower, right, lower=1, trans=transposed)[0])


def eta_given(model: Mixture, log_y: float, inverse_y: float, y: float) -> Eta:
    """The expectations that the model's mu, gamma and sigma have with these of Y."""
    moments = model.arrays.moments(inverse_y, y)
    return Eta(log_y, inverse_y, y, *(labelled(moment, model.labels) for moment in moments))


def _times(moment: float, values: Floats) -> Floats:
    """A product in which 0 stays 0 although the moment is infinite."""
    return np.multiply(moment, values, out=np.zeros_like(values), where=values != 0)
