"""What a backtest says: its verdict and findings, and the tables behind them."""

import pandas as pd

from regauge.analysis.backtest import Backtest
from regauge.report.story import Section, Story

_WORST = 20
_NOTES = {
    "var_results": (
        "VaR results",
        "A small p-value speaks against the forecast. coverage_p tests the number of breaches, "
        "independence_p their clustering, severity_p their size against the ES, and kind_p their "
        "number on each kind of day. A pinball_ratio below 1 is better than filtered historical "
        "simulation (FHS).",
    ),
    "by_kind": (
        "By kind of day",
        "The kinds overlap. A row is stressed if the volatility of its positions, all taken as "
        "long, had been in the top fifth of its last 500 rows.",
    ),
    "by_year": (
        "By year",
        "severity is the mean loss on a breach over its ES. Some year in twenty has a coverage_p "
        "below 0.05 by chance. by_year.csv has every line.",
    ),
    "worst_breaches": (
        "Worst breaches",
        "cause has each asset's share in what the losing positions lost. breaches.csv lists every "
        "breach.",
    ),
    "summary": (
        "All assets together",
        "The forecast's log density, its lead over an EWMA with Student-t tails, and how often "
        "its alarms fire.",
    ),
}


def story(result: Backtest) -> Story:
    return Story(result.verdict, [Section("Findings", [], result.table, result.findings)])


def tables(result: Backtest) -> dict[str, pd.DataFrame]:
    return {
        "var_results": result.var.T.rename_axis("result"),
        "by_kind": result.by_kind,
        "by_year": result.by_year,
        "worst_breaches": result.breaches.nlargest(_WORST, "loss_over_es"),
        "summary": result.summary,
    }


def details(result: Backtest) -> list[Section]:
    shown = tables(result)
    return [Section(title, [note], shown[name]) for name, (title, note) in _NOTES.items()]
