"""What in a row deserves a person's attention."""

from typing import Any

import numpy as np

from regauge._kernels.columns import Step
from regauge.analysis.prose import percent
from regauge.arrays import Floats
from regauge.online.engine import Engine
from regauge.online.portfolios import books_and_levels
from regauge.rows import Labels, listing
from regauge.settings import Settings

type Alert = dict[str, Any]
"""Its `kind`, a `message`, and the facts behind it."""

_ASSETS_NAMED = 3
_SURPRISES = {
    "": "A surprising row",
    "market": "A surprising move of the market",
    "everything": "A surprising move of everything at once",
    "assets": "A surprising move of single assets",
}
_IDLE_ROWS = 5
"""So many closed or empty rows in succession are more than any run of holidays."""


def feed_fault(message: str) -> Alert:
    return {"kind": "feed", "message": message}


def stale_feed(last: str | int | None) -> Alert:
    message = f"The feed is stale: no new row has come since {last}. Check its source."
    return feed_fault(message) | {"last": last}


def before_first(first: str | int | None) -> Alert:
    return feed_fault(
        f"The input's rows lie before the state's first row, {first}, and are skipped. Correct "
        "their dates or, if the state's are wrong, start a new one."
    )


def lost_journal() -> Alert:
    return feed_fault(
        "The state came without its journal, so rows before this one may be missing. "
        "To learn them, send them again with --rewind."
    )


def outliers(engine: Engine, returns: Floats, seconds: float) -> list[dict[str, Any]]:
    """The assets furthest from the others, in a row of all labels that is yet to be learned."""
    row, labels = returns[engine.core.watched], engine.watched
    standouts = engine.standouts(row, seconds)
    columns, expected, z = (part[:_ASSETS_NAMED].tolist() for part in standouts)
    return [
        {"asset": labels[j] if labels else j, "value": float(row[j]), "expected": mean, "z": gap}
        for j, mean, gap in zip(columns, expected, z, strict=True)
        if 2 * abs(gap) >= abs(z[0])  # Given one wild value, the others look a little off too.
    ]


def surprise(step: Step, assets: list[dict[str, Any]]) -> Alert:
    who = ", ".join(f"{each['asset']} ({each['z']:+.1f} sd)" for each in assets)
    cause = step.cause.partition(":")[0]
    message = f"{_SURPRISES[cause]}, p = {step.p_value:.2g}. Furthest from the others: {who}."
    facts = {"p_value": step.p_value, "cause": cause or None, "assets": assets}
    return {"kind": "surprise", "message": message, **facts}


def load_kernels(engine: Engine) -> None:
    """Load what `outliers` needs, which would otherwise stall the feed at its first surprise."""
    engine.standouts(np.zeros(len(engine.core.watched)), np.nan)


def breaches(step: Step, settings: Settings) -> list[Alert]:
    """One alert for each portfolio and level at which it lost more than its VaR."""
    found = []
    for name, level, ending in books_and_levels(settings):
        if (realised := step.risk["return_" + name]) < -(var := step.risk["var_" + ending]):
            message = (
                f"Portfolio {name} lost {_amount(-realised)}, past its {percent(level)} VaR of "
                f"{_amount(var)}."
            )
            facts = {"portfolio": name, "level": level, "return": realised, "var": var}
            found.append({"kind": "var_breach", "message": message, **facts})
    return found


def _amount(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def book_fault(name: str, message: str) -> Alert:
    return {"kind": "positions", "message": message, "portfolio": name}


def regime_change(direction: str) -> Alert:
    message = f"A change of regime: volatility is {direction}."
    return {"kind": "regime", "message": message, "direction": direction}


def feed_faults(step: Step, idle: int) -> list[Alert]:
    """Signs of a faulty feed in a Step. `idle` counts the latest closed or empty rows."""
    if step.status == "suspect":
        return [feed_fault(f"Not learned in full: {step.detail.rstrip('?')}.")]
    if "retired " in step.detail:
        return [feed_fault(f"No longer quoted or moving: {step.detail}.")]
    if idle == _IDLE_ROWS:
        return [feed_fault(f"{idle} rows in a row are empty or unchanged. Is the feed frozen?")]
    return []


def bad_prices(prices: Floats, last: Floats, labels: Labels | None) -> list[Alert]:
    """An alert for prices that have just fallen to zero or below."""
    wrong = np.flatnonzero((prices <= 0) & ~(last <= 0)).tolist()
    names = listing(labels[at] if labels else at for at in wrong)
    message = f"A price of zero or below for {names}; the returns that touch it are missing."
    return [feed_fault(message)] if wrong else []
