"""What a backtest says: its verdict and findings, and the tables behind them."""

import pandas as pd

from regauge.analysis.backtest import Backtest
from regauge.analysis.result import percent
from regauge.report.story import Section, Story

_WORST = 20
_TERMS = (
    "The VaR is the loss that should be exceeded only on its level's share of rows, and a larger "
    "loss is a breach. The ES is the mean loss on a breach. A p-value below 0.05 speaks against "
    "the forecast. FHS, filtered historical simulation, is the usual rival; a pinball loss scores "
    "a VaR, and lower is better."
)
_HEADINGS = {
    "level": "Level",
    "rows": "Rows",
    "breaches": "Breaches",
    "rate": "Rate",
    "severity": "Loss over ES",
    "basel": "Basel zone",
    "coverage_p": "p of the rate",
    "independence_p": "p of clustering",
    "severity_p": "p of the size",
    "kind_p": "p by kind of day",
    "fhs_rate": "Rate of FHS",
    "pinball_ratio": "Pinball over FHS",
    "loss_over_es": "Loss over ES",
    "var": "VaR",
    "es": "ES",
    "day": "Kind of day",
    "lead": "Lead (nats)",
    "lead_error": "Its standard error",
}
_TESTS = ["coverage_p", "independence_p", "severity_p", "kind_p"]
_OF_BREACH = ["loss", "var", "es", "loss_over_es", "cause", "day"]


def _heading(name: str) -> str:
    if name.startswith("alarms_at_"):
        return f"Alarms at {percent(float(name.removeprefix('alarms_at_')))}"
    return _HEADINGS.get(name) or name.replace("_", " ").capitalize()


def _readable(table: pd.DataFrame) -> pd.DataFrame:
    """With headings in words, and rates in percent."""
    rates = table.filter(regex="^(level|rate|fhs_rate|alarms_at_.*)$")
    shown = table.assign(
        **{str(name): each.map("{:.2%}".format, "ignore") for name, each in rates.items()}
    )
    labels = [name and _heading(str(name)) for name in table.index.names]
    return shown.rename(columns=_heading).rename_axis(labels)


def story(result: Backtest) -> Story:
    findings = Section("Findings", [], _readable(result.table), result.findings, [_TERMS])
    return Story(result.verdict, [findings])


def tables(result: Backtest) -> dict[str, pd.DataFrame]:
    return {
        "var_results": result.var.T.rename_axis("result"),
        "by_kind": result.by_kind,
        "by_year": result.by_year,
        "worst_breaches": result.breaches.nlargest(_WORST, "loss_over_es"),
        "summary": result.summary,
    }


def details(result: Backtest) -> list[Section]:
    worst = tables(result)["worst_breaches"]
    parts = {
        "The tests": (
            "Of the number of breaches, their clustering, their size against the ES, and their "
            "number on each kind of day. var_results.csv has every figure.",
            result.var.filter(_TESTS),
        ),
        "By kind of day": (
            "The kinds overlap. A row is stressed if the volatility of its positions, all taken as "
            "long, had been in the top fifth of its last 500 rows.",
            result.by_kind,
        ),
        "By year": (
            "One year in twenty has a p below 0.05 by chance. by_year.csv has every line.",
            result.by_year,
        ),
        "Worst breaches": (
            "Amounts are in the unit of the positions. The cause has each asset's share in what "
            "the losing positions lost. breaches.csv lists every breach.",
            worst[_OF_BREACH],
        ),
        "All assets together": (
            "The forecast's log density, its lead over an EWMA with Student-t tails, and how often "
            "its alarms fire.",
            result.summary,
        ),
    }
    return [Section(title, [note], _readable(table)) for title, (note, table) in parts.items()]
