"""A comparison's summary, in words. Every sentence is chosen by the figures."""

import math
from collections.abc import Hashable
from typing import Any

import pandas as pd

SAME = 1e-9
"""Invariants that differ by less are equal up to rounding."""

_STEADY = (0.5, 2.0)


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


def _drift(rows: pd.DataFrame) -> str:
    size = rows["drift"].abs()
    if not (size < 700).any():
        return "none: E[Y] is infinite, or has overflowed, at the end of every path."
    where, row = _top(rows, size.where(size < 700))
    end = math.exp(row["drift"])
    steady = _STEADY[0] <= end <= _STEADY[1]
    effect = "stays near 1" if steady else "drifts, and gamma and Sigma drift with it"
    return f"none: E[Y] {effect}. It goes from 1 to {end:.3g} at {where}."


def _effect(policy: Hashable, rows: pd.DataFrame) -> str:
    if rows["invariant_gap"].max() < SAME:
        return (
            f"{policy}: holds the gauge and changes nothing else. Its invariants and forecasts are "
            "those of none, on every row."
        )
    where, row = _top(rows, (rows["gain"] / rows["gain_error"]).abs())
    gain, error, bias = row["gain"], row["gain_error"], row["kappa_bias"]
    forecast = "is better" if gain > 0 else "is worse"
    if abs(gain) < 2 * error:
        forecast = "cannot be told from that of none"
    kappa = f"kappa moves by {bias:+.1%}, and " if math.isfinite(bias) else ""
    return (
        f"{policy}: changes the estimates. At {where}, {kappa}the forecast {forecast} "
        f"({gain:+.3g} ± {error:.2g} nats a row)."
    )


def _best_settings(summary: pd.DataFrame) -> list[str]:
    """Among the paths whose policy leaves the estimates alone."""
    findings: list[str] = []
    summary = summary[summary["invariant_gap"] < SAME]
    if summary.empty:
        return findings
    where, best = _top(summary, summary["log_density"])
    others = summary[[describe(summary, key) != where for key in summary.index]]
    if len(others):
        rival, second = _top(others, others["to_best"])
        findings.append(
            f"The best forecasts come at {where}, {-second['to_best']:.3g} ± "
            f"{second['to_best_error']:.2g} nats a row ahead of {rival}."
        )
    if 0 < best["kappa"] < math.inf:
        cosine = (
            f"; the cosine averages {best['cosine']:.2f}, where noise would give about "
            f"{best['cosine_noise']:.2f}"
        )
        findings.append(
            f"At {where}, kappa averages {best['kappa']:.3g}, where noise alone would give "
            f"{best['kappa_floor']:.3g}{'' if math.isnan(best['cosine']) else cosine}."
        )
    return findings


def _advice(by_policy: dict[Any, pd.DataFrame]) -> list[str]:
    exact = [name for name, rows in by_policy.items() if rows["invariant_gap"].max() < SAME]
    for name, rows in by_policy.items():
        if name not in exact and (rows["gain"] > 2 * rows["gain_error"]).all():
            return [f"Verdict: {name} forecasts better here, although it mixes gauges in eta."]
    exact.sort(key=lambda name: name != "eta_consistent")  # another is exact only on some data
    advice = "Verdict: use {}. It buys readable parameters, not better forecasts."
    return [advice.format(name) for name in exact if name != "none"][:1]


def verdict(summary: pd.DataFrame) -> list[str]:
    by_policy: dict[Any, pd.DataFrame] = dict(iter(summary.groupby(level="policy", sort=False)))
    effects = [
        _drift(rows) if name == "none" else _effect(name, rows) for name, rows in by_policy.items()
    ]
    return effects + _best_settings(summary) + _advice(by_policy)
