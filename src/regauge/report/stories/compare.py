"""What a comparison says. Every sentence is chosen by the figures."""

import math
from collections.abc import Hashable
from typing import Any

import pandas as pd

from regauge.analysis.compare import SAME, Comparison
from regauge.analysis.prose import number
from regauge.report.stories import terms
from regauge.report.stories.data import data_section
from regauge.report.story import Section, Story
from regauge.report.wording import period_of

POLICIES = "The policies"
_STEADY = 0.5, 2.0
_LARGEST_LOG = 700  # of a float
_CLEAR = 2  # standard errors


def describe(summary: pd.DataFrame, key: Any) -> str:
    """A path's settings but for its policy, such as "half-life 21, family gh"."""
    parts = zip(map(str, summary.index.names), key, strict=True)
    return ", ".join(
        f"{name.replace('_', '-')} {format(value, 'g' if isinstance(value, float) else '')}"
        for name, value in parts
        if name != "policy"
    )


def _top(rows: pd.DataFrame, by: Any) -> tuple[str, Any]:
    """The row at which `by` is largest, after its settings in words."""
    row = rows.iloc[int(by.fillna(-math.inf).argmax())]
    return describe(rows, row.name), row


def _with_error(value: float, error: float) -> str:
    """To the second digit of the error."""
    if not (1e-5 < error < math.inf and math.isfinite(value)):
        return number(value, 2, "+")
    places = max(1 - math.floor(math.log10(error)), 0)
    return f"{value:+z,.{places}f} ± {error:,.{places}f}"


def _is_exact(rows: pd.DataFrame) -> bool:
    return bool(rows["invariant_gap"].max() < SAME)


def _forecasts(rows: pd.DataFrame) -> str:
    """How a policy that changes the estimates forecasts, against none."""
    clear = rows["gain"][rows["gain"].abs() >= _CLEAR * rows["gain_error"]]
    if clear.empty:
        return "about as well"
    if (clear > 0).any() and (clear < 0).any():
        return "better at some settings and worse at others"
    return ("better" if clear.iloc[0] > 0 else "worse") + " at some settings" * (
        len(clear) < len(rows)
    )


def _drift(rows: pd.DataFrame) -> str:
    size = rows["drift"].abs()
    if not (size < _LARGEST_LOG).any():
        return "none: E[Y] is infinite, or has overflowed, at the end of every path."
    where, row = _top(rows, size.where(size < _LARGEST_LOG))
    end = math.exp(row["drift"])
    effect = "drifts, so gamma and Sigma cannot be compared from one date to another"
    if _STEADY[0] <= end <= _STEADY[1]:
        effect = "stays near 1"
    return f"none: E[Y] {effect}. It goes from 1 to {number(end)} at {where}."


def _effect(policy: Hashable, rows: pd.DataFrame) -> str:
    if policy == "none":
        return _drift(rows)
    if _is_exact(rows):
        return (
            f"{policy}: holds the gauge and changes nothing else. Its tails, skew and forecasts "
            "are those of none throughout."
        )
    return f"{policy}: changes the estimates, and against none it forecasts {_forecasts(rows)}."


def _verdict(by_policy: dict[Any, pd.DataFrame]) -> tuple[str, str]:
    """The answer, and the advice on the policy."""
    exact = [name for name, rows in by_policy.items() if _is_exact(rows)]
    exact.sort(key=lambda name: name != "eta_consistent")  # another is exact only on some data
    others = {name: _forecasts(rows) for name, rows in by_policy.items() if name not in exact}
    policy = "the policy (the rule that resets the model's arbitrary scale as it learns)"
    if better := [name for name, how in others.items() if how == "better"]:
        return (
            f"Verdict: {better[0]} forecasts better here than leaving the scale alone. But as "
            f"{policy}, it changes the estimates of tails and skew.",
            f"Use --policy {better[0]} only if forecasts are all that you need from it. To read "
            "the tails or the skew, keep the default, eta_consistent.",
        )
    rest = "".join(
        f" The policy {name} distorts the estimates, and forecasts {how}."
        for name, how in others.items()
    )
    if chosen := [name for name in exact if name != "none"]:
        return (
            f"Verdict: use {chosen[0]} as {policy}. It keeps the parameters readable, and "
            f"forecasts exactly as well as leaving the scale alone.{rest}",
            "Keep that policy, which is the default."
            if chosen[0] == "eta_consistent"
            else f"The policy {chosen[0]} is safe to use here.",
        )
    return (
        f"Nothing that was tried as {policy} holds the scale without changing the estimates.{rest}",
        "Compare again with all three built-in policies.",
    )


def _policies(result: Comparison, by_policy: dict[Any, pd.DataFrame], period: str) -> Section:
    lines = {}
    for (key, row), path in zip(result.summary.iterrows(), result.paths.values(), strict=True):
        kappa, forecast = "same", "same"
        if not row["invariant_gap"] < SAME:
            kappa = f"{row['kappa_bias']:+z.1%}" if math.isfinite(row["kappa_bias"]) else ""
            forecast = _with_error(row["gain"], row["gain_error"])
        policy = key[1]  # type: ignore[index]
        end = number(path["mean_y"].dropna().iloc[-1])
        lines[f"{policy}, {describe(result.summary, key)}"] = (
            (end, "", "") if policy == "none" else (end, kappa, forecast)
        )
    headings = ["E[Y] at the end", "Kappa against none", "Score against none"]
    meaning = [
        terms.KAPPA,
        f"A forecast's score is the log of the density that it gave to the next {period}, in "
        f"nats: 0.01 more makes what happened 1% likelier. Differences are per {period}, ± a "
        "standard error.",
    ]
    table = pd.DataFrame(lines.values(), pd.Index(lines, name="Policy and setting"), headings)
    effects = [_effect(name, rows) for name, rows in by_policy.items()]
    return Section(POLICIES, [], table, effects, meaning)


def _settings(result: Comparison, period: str) -> tuple[list[Section], str]:
    """Among the paths whose policy leaves the estimates alone. With the advice that follows."""
    summary = result.summary[result.summary["invariant_gap"] < SAME]
    names = pd.Index([describe(summary, key) for key in summary.index])
    summary, names = summary[~names.duplicated()], names.unique()
    if summary.empty:
        return [], ""
    where, best = _top(summary, summary["log_density"])
    sentences, advice = [], ""
    half_life = f"A half-life, in {period}s, is {terms.HALF_LIFE.format(period)}."
    if 0 < best["kappa"] < math.inf:
        sentences.append(
            f"At {where}, kappa averages {number(best['kappa'], 2)}, where estimation noise alone "
            f"would give {number(best['kappa_floor'], 2)}."
            + " So most or all of it is noise."
            * bool(2 * best["kappa_floor"] > best["kappa"])
        )
    if len(others := summary[names != where]):
        rival, second = _top(others, others["to_best"])
        is_clear = -second["to_best"] >= _CLEAR * second["to_best_error"]
        lead = "clearly ahead of" if is_clear else "but not clearly ahead of"
        sentences.insert(0, f"The best forecasts come at {where}, {lead} {rival}.")
        advice = f"Of the settings tried, {where} forecasts best"
        advice += "." if is_clear else ", though not by a clear margin."
        tried = [each for each in result.settings["half_life"] if not isinstance(each, str)]
        if is_clear and len(tried) > 1 and best.name[0] == max(tried) < math.inf:
            advice += " That is the longest tried, so try a longer one too (--half-life)."
        advice += f" {half_life}"
    behind = zip(summary["to_best"], summary["to_best_error"], strict=True)
    columns = {
        "Score against the best": [_with_error(*pair) if pair[0] else "best" for pair in behind],
        "Mean cv2": [number(each, 2) for each in summary["cv2"]],
        "Mean kappa": [number(each, 2) for each in summary["kappa"]],
        "Noise in kappa": [number(each, 2) for each in summary["kappa_floor"]],
    }
    if result.truth is not None:
        columns["Score against the truth"] = [
            *map(_with_error, -summary["regret"], summary["regret_error"], strict=True)
        ]
    table, meaning = (
        pd.DataFrame(columns, names.rename("Setting")),
        [half_life] * (not advice) + [terms.CV2],
    )
    return [Section("The other settings", sentences, table, terms=meaning)], advice


def story(result: Comparison) -> Story:
    groups = result.summary.groupby(level="policy", sort=False)
    by_policy: dict[Any, pd.DataFrame] = dict(iter(groups))
    period = period_of(next(iter(result.paths.values())).index)
    answer, on_policy = _verdict(by_policy)
    settings, on_settings = _settings(result, period)
    sections = [
        Section("Why there is a choice", [], terms=[terms.GAUGE.format(period), terms.POLICIES]),
        _policies(result, by_policy, period),
        *settings,
        data_section(result.notes),
    ]
    return Story(answer, sections, f"{on_policy} {on_settings}".strip())
