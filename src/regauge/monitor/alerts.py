"""What in a row deserves a person's attention."""

from typing import Any

import numpy as np

from regauge._kernels.state import State
from regauge.arrays import Floats
from regauge.io.clock import Time
from regauge.monitor.output.record_file import Record
from regauge.monitor.times import written
from regauge.online.explain import standouts
from regauge.online.steps import Step
from regauge.rows import Labels, listing

Alert = dict[str, Any]
"""Its `kind`, a `message`, and the facts behind it."""

_ASSETS_NAMED = 3
IDLE_ROWS = 5
"""More than any run of holidays."""


def feed_fault(message: str) -> Alert:
    return {"kind": "feed", "message": message}


def fault_record(status: str, message: str, time: Time | None) -> Record:
    """The line for a row that was not learned."""
    when = None if time is None else written(time)
    return {"time": when, "status": status, "alerts": [feed_fault(message)]}


def surprise(p_value: float, state: State, row: Floats, labels: Labels | None) -> Alert:
    """For a row that has yet to be learned."""
    columns, expected, z = (part[:_ASSETS_NAMED].tolist() for part in standouts(state, row))
    assets = [
        {"asset": labels[j] if labels else j, "value": float(row[j]), "expected": mean, "z": gap}
        for j, mean, gap in zip(columns, expected, z, strict=True)
        if 2 * abs(gap) >= abs(z[0])  # Given one wild value, the others look a little off too.
    ]
    who = ", ".join(f"{each['asset']} ({each['z']:+.1f} sd)" for each in assets)
    message = f"A surprising row, p = {p_value:.2g}. Furthest from the others: {who}."
    return {"kind": "surprise", "message": message, "p_value": p_value, "assets": assets}


def breaches(step: Step) -> list[Alert]:
    risk, found = step.risk, []
    for key, var in risk.items():
        if key.startswith("var_") and (realised := risk["return_" + key[4:]]) < -var:
            message = f"Portfolio {key[4:]} lost {-realised:.3g}, past its VaR of {var:.3g}."
            facts = {"portfolio": key[4:], "return": realised, "var": var}
            found.append({"kind": "var_breach", "message": message, **facts})
    return found


def regime_change(direction: str) -> Alert:
    message = f"A change of regime: volatility is {direction}."
    return {"kind": "regime", "message": message, "direction": direction}


def feed_faults(step: Step, idle: int) -> list[Alert]:
    """What the tracker's verdict says about the feed, `idle` rows after the last that moved."""
    if step.status == "suspect":
        return [feed_fault(f"Not learned in full: {step.detail.rstrip('?')}.")]
    if "retired " in step.detail:
        return [feed_fault(f"No longer quoted or moving: {step.detail}.")]
    if idle == IDLE_ROWS:
        return [feed_fault(f"{idle} rows in a row are empty or unchanged. Is the feed frozen?")]
    return []


def bad_prices(prices: Floats, last: Floats, labels: Labels | None) -> list[Alert]:
    wrong = np.flatnonzero((prices <= 0) & ~(last <= 0)).tolist()
    names = listing(labels[at] if labels else at for at in wrong)
    message = f"A price of zero or below for {names}; the returns that touch it are missing."
    return [feed_fault(message)] if wrong else []
