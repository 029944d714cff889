"""What a backtest says: its verdict and findings, and the tables behind them."""

import pandas as pd

from regauge.analysis.backtest import Backtest
from regauge.analysis.prose import percent
from regauge.analysis.validation import DOUBTFUL, FAIL, PASS, TESTS, TOO_SHORT
from regauge.report.story import Section, Story
from regauge.report.wording import period_of

_WORST = 20
_TERMS = (
    "Each forecast is made from the rows before it{each_row}. A 1% VaR is the loss that should be "
    "exceeded on 1% of rows, and a larger loss is a breach. The ES is the mean loss on a breach. "
    "Each p is how often chance alone would give such a result; below 0.05, it is taken as real. "
    "FHS, filtered historical simulation, is the usual rival; a pinball loss scores a VaR, and "
    "lower is better. The VaR comes from the adaptive tracker, which follows each asset's "
    "volatility; the plain tracker does not. Both also forecast all assets together, and are held "
    "against an EWMA, a moving average of covariances. That lead is in nats: 0.01 makes what "
    "happened 1% likelier. An alarm marks a row that is among the 1% most surprising."
)
_ADVICE = {
    FAIL: "Do not set limits by a VaR that fails. The tables by year and by kind of day (--out) "
    "show when it went wrong.",
    DOUBTFUL: "Use a VaR that is in doubt only with a margin, and test it again with more rows.",
    TOO_SHORT: "Test again with a longer history before you rely on the VaR.",
    PASS: "Nothing here speaks against setting limits by this VaR, for books like those tested. "
    "Test it again as rows come in.",
}
"""By grade, the worst first."""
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
    period = period_of(result.risk.index)
    meaning = _TERMS.format(each_row=f", and a row is a {period}" * (period != "row"))
    findings = Section("Findings", [], _readable(result.table), result.findings, [meaning])
    grades = {each.grade for each in result.validations.values()}
    advice = next(text for grade, text in _ADVICE.items() if grade in grades)
    return Story(result.verdict, [findings], advice)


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
            result.var.filter(TESTS),
        ),
        "By kind of day": (
            "The kinds overlap. A row is stressed if the volatility of its positions, all taken as "
            "long, had been in the top fifth of its last 500 rows. A gap is a weekend or holiday.",
            result.by_kind,
        ),
        "By year": (
            "By chance alone, a right 1% VaR ends one year in nine in Basel's yellow zone, and one "
            "in twenty has a p below 0.05. by_year.csv has every line.",
            result.by_year,
        ),
        "Worst breaches": (
            "Amounts are in the unit of the positions: for weights, 0.01 is 1%. The cause has each "
            "asset's share in what the losing positions lost. breaches.csv lists every breach.",
            worst[_OF_BREACH],
        ),
        "All assets together": (
            "The forecast's log density, its lead over an EWMA with Student-t tails, and how often "
            "its alarms fire.",
            result.summary,
        ),
    }
    return [Section(title, [note], _readable(table)) for title, (note, table) in parts.items()]
