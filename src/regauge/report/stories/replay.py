"""What a replay says: how the last row stands against the history before it."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from regauge.analysis.alarms import ALARM_LEVEL, alarm_rows
from regauge.analysis.assets import data_findings
from regauge.analysis.prose import counted, number, percent, share
from regauge.analysis.replay import Replay
from regauge.analysis.significance import SIGNIFICANT
from regauge.report.stories import terms
from regauge.report.stories.book import Book
from regauge.report.stories.data import data_section
from regauge.report.stories.unusual import LATELY, legend, unusual_rows, worst_and_latest
from regauge.report.story import Section, Story
from regauge.report.wording import Moves, period_of, when

TAILS, ALARMS, SKEW = "Tails", "Alarms", "Skew"
USUAL = 0.2, 0.8
"""The ranks in its own past between which a figure is ordinary."""
_RARE = 0.05
_FEWEST_HALF_LIVES = 3
"""A shorter path is mostly one estimate, so its past is no yardstick."""
_STEADIER = 1 / 3
"""The part of the way from the cosine of noise to 1, from which a direction counts as steady."""
_SIMILAR_WIDTH = 1.5
"""cv2 falls as assets are added, so rows with more or fewer by this factor are no yardstick."""
_MEASURES = {"cv2": "Tails (cv2)", "kappa_debiased": "Skew (kappa)"}


def comparable(result: Replay) -> pd.DataFrame:
    """The scored rows on which the model had about as many assets as at the end."""
    width = result.scored["n_assets"].rolling(LATELY, min_periods=1).max().to_numpy()
    is_alike = np.abs(np.log(width / width[-1])) <= np.log(_SIMILAR_WIDTH)
    return result.scored.iloc[np.flatnonzero(is_alike)]


def is_blind(result: Replay) -> bool:
    """Whether coarse ticks hide the tails and the skew, by a batch fit of all the live assets."""
    fit = result.baseline.fit
    return bool(fit.all_coarse and fit.model.d >= result.scored["n_assets"].iloc[-1])


def usual_range(values: pd.Series[float]) -> tuple[float, float]:
    # An order statistic, not a blend of two, because a value can be infinite.
    low, high = values.quantile(list(USUAL), interpolation="nearest")
    return low, high


@dataclass(frozen=True, eq=False)
class _Text:
    result: Replay

    @cached_property
    def _period(self) -> str:
        return period_of(self.result.returns.index)

    def _now(self, name: str) -> float:
        return float(self.result.scored[name].iloc[-1])

    @cached_property
    def _past(self) -> pd.DataFrame:
        return comparable(self.result)

    @cached_property
    def _alike(self) -> str:
        return " with about as many assets" * (len(self._past) < len(self.result.scored))

    @cached_property
    def _rank(self) -> float:
        """Of today's cv2 among the earlier ones. Ties count half."""
        past, now = self._past["cv2"].to_numpy()[:-1], self._now("cv2")
        return float((past < now).mean() + (past == now).mean() / 2) if len(past) else 0.5

    @property
    def _is_heavy(self) -> bool:
        now = self._now("cv2")
        return now >= terms.GAUSSIAN and (self._rank > USUAL[1] or now == math.inf)

    @cached_property
    def _alarms(self) -> list[int]:
        return alarm_rows(self.result.path)

    @cached_property
    def _lately(self) -> list[int]:
        """The positions of the last scored rows."""
        return list(np.flatnonzero(self.result.path["log_density"].notna())[-LATELY:])

    @cached_property
    def _recent(self) -> list[str]:
        """The times of the alarms among them."""
        rows = sorted({*self._lately} & {*self._alarms})
        return [when(self.result.path.index[row]) for row in rows]

    @cached_property
    def _books(self) -> list[Book]:
        return [Book(self.result, name) for name in self.result.tracker.settings.portfolios or ()]

    @property
    def _had_skew(self) -> bool:
        return self.result.skew.p_value <= SIGNIFICANT

    @property
    def _has_skew(self) -> bool:
        return self._now("kappa_low") > 0

    def _tails_now(self) -> str:
        now, rank = self._now("cv2"), self._rank
        if now == math.inf:
            return "is too great for the model to measure"
        if now < terms.GAUSSIAN:
            return "is about that of a normal law"
        how = "ordinary"
        if not USUAL[0] <= rank <= USUAL[1]:
            how = "unusually " * (min(rank, 1 - rank) < _RARE) + ("high" if rank > 0.5 else "low")
        than = (
            f"higher than on {share(rank)}" if rank >= 0.5 else f"lower than on {share(1 - rank)}"
        )
        return f"is {how} for this data: {than} of past {self._period}s{self._alike}"

    @property
    def answer(self) -> str:
        lately, recent = counted(len(self._lately), self._period), self._recent
        alarms = f"None of the last {lately} was unusual enough to raise an alarm."
        if recent:
            alarms = (
                f"Of the last {lately}, {len(recent)} {'was' if len(recent) == 1 else 'were'} "
                f"unusual enough to raise an alarm, most recently {recent[-1]}."
            )
        if is_blind(self.result):
            return f"In this data, {terms.COARSE}. {alarms}"
        skew = {
            (True, True): "clearly lean one way (skew), now and over the whole history",
            (True, False): "lean one way (skew) over the whole history, but not measurably now",
            (False, True): "lean one way (skew) now, but not over the whole history",
            (False, False): "show no more lean to one side (skew) than noise would",
        }[self._had_skew, self._has_skew]
        return (
            f"As of {when(self.result.scored.index[-1])}, the risk of extreme moves at a given "
            f"volatility (the tails) {self._tails_now()}. {alarms} Large moves {skew}."
        )

    @property
    def advice(self) -> str:
        if is_blind(self.result):
            return f"Do not act on cv2 or kappa. {terms.FINER}"
        steps = []
        if self._is_heavy:
            steps.append(
                "Review any limit that assumes normal returns, since it understates large losses "
                'when tails are heavy. "regauge risk" gives a book\'s risk with its tails.'
            )
        if self._recent:
            steps.append(
                f"Look at the alarm of {self._recent[-1]} below: rule out a bad price, then check "
                "your exposure to what moved."
            )
        steps = steps or ["Neither the tails nor the alarms call for a change to risk limits."]
        steps += [book.advice for book in self._books if book.advice]
        if not self._has_skew:
            steps.append("Do not act on the current estimate of skew: it could be noise.")
        elif self._had_skew:
            steps.append('Allow for skew in hedges. "regauge fit" shows which assets carry it.')
        else:
            steps.append("Wait for the skew to last before acting on it: it may be chance.")
        return " ".join(steps)

    @property
    def warnings(self) -> list[str]:
        n, half_life = len(self._past), self.result.tracker.half_life
        if n >= _FEWEST_HALF_LIVES * half_life:
            return []
        return [
            f"The history is short beside the tracker's memory: {counted(n, self._period)}"
            f"{self._alike or ' after its warm-up'}. So the estimates have had little time to "
            "move, and a comparison with their past is rough."
        ]

    def _tails(self) -> Section:
        cv2, half_life = self._past["cv2"], self.result.tracker.half_life
        low, high = (number(each, 2) for each in usual_range(cv2))
        memory = f"It comes from the tracker, a model that is updated every {self._period}"
        if math.isfinite(half_life):
            memory += (
                f", with a half-life of {half_life:,.0f} {self._period}s: "
                + terms.HALF_LIFE.format(self._period)
            )
        sentences = [
            f"cv2 is {number(self._now('cv2'), 2)} now. Its usual range, which held "
            f"{percent(round(USUAL[1] - USUAL[0], 2))} of the {self._period}s, is {low} to {high}. "
            f"It peaked at {number(cv2.max(), 2)}, on {when(cv2.idxmax())}.",
        ]
        if self._alike:
            sentences.append(
                f"cv2 falls as assets are added, so only the {counted(len(cv2), self._period)}"
                f"{self._alike} as now are counted."
            )
        return Section(TAILS, sentences, terms=[terms.CV2, f"{memory}."])

    def _alarm_section(self) -> Section:
        result, period, n = self.result, self._period, len(self._alarms)
        scored = int(result.path["p_value"].count())
        meaning = [
            f"Each {period} is held against the forecast from the {period} before, and raises an "
            f"alarm if it is among the {percent(ALARM_LEVEL)} most surprising.",
        ]
        sentences = [
            f"There were alarms on {n:,} of {counted(scored, period)}, where "
            f"{ALARM_LEVEL * scored:,.0f} would be expected."
        ]
        if not n:
            return Section(ALARMS, sentences, terms=meaning)
        shown = worst_and_latest(self._alarms)
        which = "Below are the latest and the most surprising" if len(shown) < n else "They follow"
        sentences.append(f"{which}; rank 1 was the greatest surprise.")
        moves = Moves.of(result.returns, result.tracker.settings.return_type)
        table = unusual_rows(result.returns, self._alarms, shown, moves, result.path["cause"])
        return Section(ALARMS, sentences, table, terms=meaning + legend(table, period, moves))

    def _skew(self) -> Section:
        result, meaning, points = self.result, [terms.KAPPA], []
        if math.isfinite(self._now("kappa_high")):
            now, low, high = (
                number(self._now(f"kappa_{name}"), 2) for name in ("debiased", "low", "high")
            )
            level = f"kappa is {now} now, with a 95% interval of {low} to {high}"
            if self._now("kappa_debiased") < 0:
                level = "no skew is left now" + f", and kappa is at most {high}" * (high != "0")
            points.append(
                f"Net of estimation noise, {level}. The 95% interval has been above 0 on "
                f"{share((result.scored['kappa_low'] > 0).mean())} of {self._period}s; without "
                "skew it would be on about 5%."
            )
        points.append(terms.flip_finding(result.skew.p_value))
        if self._had_skew and (gamma := result.baseline.fit.model.gamma.mean()):
            way = "fall" if gamma < 0 else "rise"
            points[-1] += f" The average asset tends to {way} on turbulent {self._period}s."
        if result.null is not None:
            points.append(terms.null_finding(result.null, "full replay"))
        cosine, noise = result.scored["cosine"].mean(), result.tracker.noise_cosine
        if result.returns.shape[1] > 1 and pd.notna(cosine):
            is_steady = cosine > noise + _STEADIER * (1 - noise)
            lag = counted(result.tracker.settings.cosine_lag, self._period)
            meaning.append(
                "Its direction is the portfolio in which it is strongest. The cosine of two "
                "directions is 1 if they are the same, and 0 if unrelated."
            )
            points.append(
                f"The direction is {'steadier' if is_steady else 'little or no steadier'} than "
                f"noise. Its cosine with that of {lag} earlier averages {cosine:.2f}, and noise "
                f"would give about {noise:.2f}."
            )
        return Section(SKEW, [], None, points, meaning)

    def _against_past(self) -> Section:
        table = self.result.table
        columns = {
            "Now": [number(self._now(name), 2) for name in _MEASURES],
            "Usual range": [
                " to ".join(number(end, 2) for end in usual_range(self._past[name].dropna()))
                for name in _MEASURES
            ],
            "Batch fit": [number(each, 2) for each in table["batch"][["cv2", "kappa"]]],
        }
        sentences = [
            "The batch fit is one model for the whole period, made with hindsight. Its cv2 also "
            "counts slow changes of volatility as tails, and its kappa misses any skew that "
            "changes direction. The tracker's kappa is net of noise, so it can fall below 0."
        ]
        if "truth" in table:
            columns["Truth"] = [number(each, 2) for each in table["truth"][["cv2", "kappa"]]]
            sentences.append("The truth is the mean of the simulated values.")
        return Section(
            "In figures", [], pd.DataFrame(columns, [*_MEASURES.values()]), terms=sentences
        )

    @property
    def sections(self) -> list[Section]:
        result = self.result
        notes = data_findings(result.path["status"], result.marks, result.tracker.duplicates)
        is_wild = (result.path["status"] == "suspect").any()
        notes += result.baseline.notes(result.returns)
        risks = [self._alarm_section(), *(book.section for book in self._books)]
        data = data_section(notes, result.assets if is_wild else None)
        if is_blind(self.result):
            return [*risks, data]
        return [self._tails(), *risks, self._skew(), self._against_past(), data]


def story(result: Replay) -> Story:
    text = _Text(result)
    return Story(text.answer, text.sections, text.advice, text.warnings)
