"""What a batch fit says: how heavy and how skewed the history is, and how well one model fits."""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np
import pandas as pd

from regauge.analysis.nulls import Bootstrap, Null
from regauge.analysis.prose import counted, number, percent, share
from regauge.analysis.significance import SIGNIFICANT
from regauge.analysis.skew import SkewTest
from regauge.arrays import Floats
from regauge.batch.fit import Fit
from regauge.model.mixture import Mixture
from regauge.report.stories import terms
from regauge.report.stories.data import data_section
from regauge.report.stories.unusual import legend, unusual_rows
from regauge.report.story import Section, Story
from regauge.report.wording import Moves, period_of, span_of

LOSSES = "The fit against the history"
_ONE_IN = 20, 100, 1000
_FEWEST_LOSSES = 3
"""With fewer beyond it, a quantile of the history is no yardstick."""
_QUOTED = 0.9
"""The share of the assets that a row needs, to stand for a portfolio of them all."""
_CLOSE = 0.1
_MOST_ASSETS, _MOST_ROWS = 10, 5


@dataclass(frozen=True, eq=False)
class FitText:
    fit: Fit
    returns: pd.DataFrame
    return_type: str
    skew: SkewTest
    null: Null | None = None
    bootstrap: Bootstrap | None = None

    @cached_property
    def period(self) -> str:
        return period_of(self.returns.index)

    @cached_property
    def moves(self) -> Moves:
        return Moves.of(self.returns, self.return_type)

    @property
    def _has_skew(self) -> bool:
        return self.skew.p_value <= SIGNIFICANT

    @cached_property
    def equal_weights(self) -> Floats:
        """Their returns, on the rows that have nearly all the assets that any row has."""
        quoted = np.isfinite(self.fit.rows).sum(axis=1)
        return np.asarray(np.nanmean(self.fit.rows[quoted >= _QUOTED * quoted.max()], axis=1))

    @cached_property
    def equal_weights_law(self) -> Mixture:
        model = self.fit.model
        return model.project(np.full(model.d, 1 / model.d))

    @cached_property
    def _losses(self) -> pd.DataFrame:
        """By n, what equal weights lose on one row in n."""
        seen, portfolio = self.equal_weights, self.equal_weights_law
        lines = {
            n: (
                -np.quantile(seen, 1 / n),
                float(portfolio.value_at_risk(1 / n)),
                -seen.mean() - seen.std() * NormalDist().inv_cdf(1 / n),
            )
            for n in _ONE_IN
            if len(seen) >= _FEWEST_LOSSES * n
        }
        return pd.DataFrame(lines.values(), list(lines), ["History", "This fit", "Normal law"])

    @property
    def _judged(self) -> int | None:
        """The loss by which the fit is judged: that of one row in 100, if there are enough."""
        return next((n for n in _ONE_IN[1::-1] if n in self._losses.index), None)

    @property
    def answer(self) -> str:
        model, times = self.fit.model, self.returns.index
        tails = "more extreme moves than a normal law allows (heavy tails)"
        if model.cv2 < terms.GAUSSIAN or self.fit.reason == "gaussian":
            tails = "no clear excess of extreme moves over a normal law"
        skew = "a real" if self._has_skew else "no measurable"
        who = "this asset had" if model.d == 1 else f"these {model.d:,} assets had"
        said = (
            f"From {span_of(times)}, {who} {tails}, and {skew} tendency of "
            "large moves to go one way (skew)."
        )
        if (n := self._judged) is None:
            return said
        seen, fitted, normal = (
            self.moves(each, digits=3) for each in self._losses.loc[n].to_numpy()
        )
        return (
            f"{said} On one {self.period} in {n}, {'it' if model.d == 1 else 'equal weights'} "
            f"lost {seen} or more; this fit says {fitted}, and a normal law {normal}."
        )

    @property
    def advice(self) -> str:
        first = "Use this fit to describe the history as a whole."
        if not self.fit.converged:
            first = "Do not rely on this fit until the warning above is dealt with."
        elif (n := self._judged) is not None:
            seen, fitted, _ = self._losses.loc[n].to_numpy()
            if seen > 0 and abs(miss := fitted / seen - 1) > _CLOSE:
                how = "understates" if miss < 0 else "overstates"
                first = f"Do not set limits by this fit: it {how} that loss by {abs(miss):.0%}."
        skew = "" if self._has_skew else " Treat its skew as noise."
        return (
            f"{first}{skew} It weighs old and new {self.period}s alike, so for a book's risk now "
            'use "regauge risk", and for how the tails have changed, "regauge replay".'
        )

    def _model(self) -> Section:
        fit, model = self.fit, self.fit.model
        sentences = [
            f"One {terms.FAMILIES[model.family]} law was fitted to "
            f"{counted(fit.n_rows, self.period)}, in {counted(fit.n_iter, 'step')} of the EM "
            "algorithm.",
            f"Its cv2 is {number(model.cv2, 2)}."
            + " Compare that only with fits of as many assets." * (model.d > 1),
        ]
        return Section("Tails", sentences, terms=[terms.CV2])

    def _against_history(self) -> Section:
        losses = self._losses
        if losses.empty:
            return Section(LOSSES, ["Too few rows have all the assets to compare their losses."])
        sentence = (
            f"The table has the VaR of equal weights: the loss that is exceeded on one "
            f"{self.period} in 20, in 100 and so on. The normal law has the history's mean and "
            "volatility."
        )
        index = [f"1 in {n:,} ({percent(1 / n)})" for n in losses.index]
        return Section(LOSSES, [sentence], losses.map(self.moves, digits=3).set_axis(index))

    def _skew(self) -> Section:
        model, noise = self.fit.model, self.skew.noise_share
        sentences = [
            f"Kappa is {number(model.kappa, 2)}, and estimation noise alone would give "
            + ("as much." if noise >= 1 else f"{share(noise)} of that."),
            terms.flip_finding(self.skew.p_value),
        ]
        if self.null is not None:
            sentences.append(terms.null_finding(self.null, "full refit"))
        if self.bootstrap is not None:
            sentences += [str(self.bootstrap), "A cosine of 1 is the same direction."]
        gamma, spread = model.gamma, np.sqrt(np.diag(model.sigma))
        order = np.argsort(-np.abs(gamma / spread).to_numpy(), kind="stable")[:_MOST_ASSETS]
        which = (
            "The assets"
            if len(order) == model.d
            else f"The {len(order)} most skewed for their size"
        )
        sentences.append(f"{which} follow, with the fit's figures for one {self.period}.")
        meaning = [
            terms.KAPPA,
            "Gamma is an asset's own skew: if negative, the asset tends to fall on turbulent "
            f"{self.period}s. The weights are those of the portfolio in which skew is strongest.",
        ]
        weights = model.tracking_portfolio / (model.tracking_portfolio.abs().sum() or 1)
        columns = {
            "Mean": self.moves.column(model.mean().iloc[order], "+"),
            "Volatility": self.moves.column(np.sqrt(np.diag(model.cov()))[order]),
            "Gamma": self.moves.column(gamma.iloc[order], "+"),
            "Weight": weights.iloc[order].map("{:+z.1%}".format),
        }
        table = pd.DataFrame(columns).rename_axis("Asset")
        return Section("Skew", sentences, table, terms=meaning)

    def _extremes(self) -> Section:
        returns = self.returns[list(self.fit.model.labels or ())].dropna(how="all")
        sizes = self.fit.model.posterior_means(returns)["log_y"].to_numpy()
        rows = list(np.argsort(-sizes, kind="stable")[:_MOST_ROWS])
        sentence = (
            f"These {self.period}s lie furthest out under the fit. Check that they are real moves: "
            "if they are splits or bad ticks, mend the data and fit again."
        )
        table = unusual_rows(returns, rows, rows, self.moves)
        meaning = legend(table, self.period, self.moves)
        return Section(f"The most extreme {self.period}s", [sentence], table, terms=meaning)

    @property
    def story(self) -> Story:
        fit = self.fit
        if fit.all_coarse:
            answer = f"From {span_of(self.returns.index)}, {terms.COARSE}."
            advice = f"Use this fit only for means and covariances. {terms.FINER}"
            return Story(answer, [self._against_history(), data_section(fit.notes)], advice)
        parts = self._model, self._against_history, self._skew, self._extremes
        sections = [*(part() for part in parts), data_section(fit.notes)]
        warnings = [] if fit.reason == "converged" else [fit.message]
        return Story(self.answer, sections, self.advice, warnings)
