"""What happened to each asset: its span, gaps, stale runs and suspect ticks."""

from typing import Any

import numpy as np
import pandas as pd

from regauge._kernels.tuning import STALE_FROM
from regauge.batch.sample import screen
from regauge.rows import as_table, listing, show_time
from regauge.settings import Settings
from regauge.words import LISTED, MISSING, OK, RETIRED, STALE, STATUSES, SUSPECT


def _longest_runs(flags: Any) -> Any:
    count = np.cumsum(flags, axis=0, dtype=np.int32)
    return (count - np.maximum.accumulate(np.where(flags, 0, count), axis=0)).max(axis=0, initial=0)


def survey(returns: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The assets and the findings, from robust scales of the whole sample, without a tracker."""
    marks = screen(as_table(returns), Settings(price_like="keep"), follow_scales=False).marks
    statuses = pd.Series(np.take(STATUSES, marks.max(axis=1)))
    cells = pd.DataFrame(np.where(marks == MISSING, OK, marks), columns=returns.columns)
    moves = returns.loc[:, returns.abs().max() > 0]
    contents = pd.Index([column.tobytes() for column in moves.to_numpy().T + 0.0])
    twins = moves.columns[contents.duplicated(keep=False)].tolist()
    return describe_assets(returns, marks), data_findings(statuses, cells, twins)


def describe_assets(returns: pd.DataFrame, marks: Any) -> pd.DataFrame:
    """One row an asset."""
    quoted = returns.notna().to_numpy()
    trading = quoted.any(axis=1)
    quoted, marks, times = (
        quoted[trading],
        np.asarray(marks)[trading],
        returns.index[np.flatnonzero(trading)],
    )
    first, last = quoted.argmax(axis=0), len(quoted) - 1 - quoted[::-1].argmax(axis=0)
    row = np.arange(len(quoted))[:, None]
    gaps = ~quoted & (row > first) & (row < last) & quoted.any(axis=0)
    stale, suspect = marks == STALE, marks == SUSPECT
    longest_stale = _longest_runs(stale)
    return pd.DataFrame(
        {
            "first": times[first].where(quoted.any(axis=0)),
            "last": times[last].where(quoted.any(axis=0)),
            "returns": quoted.sum(axis=0),
            "missing": gaps.sum(axis=0),
            "longest_gap": _longest_runs(gaps),
            "stale": stale.sum(axis=0),
            "longest_stale_run": np.where(longest_stale > 0, longest_stale + STALE_FROM - 1, 0),
            "suspect": suspect.sum(axis=0),
            "suspect_on": [
                listing(map(show_time, times[np.flatnonzero(cells)]), 3) for cells in suspect.T
            ],
        },
        returns.columns.rename("asset"),
    )


def data_findings(statuses: pd.Series[Any], marks: pd.DataFrame, duplicates: Any) -> list[str]:
    """What the tracker set aside, capped, admitted or retired, in words."""
    findings = []
    cells = marks.to_numpy()
    for mark, words in (
        (SUSPECT, "wild value(s) are capped for learning, in"),
        (STALE, "stale quote(s) or pegged day(s) are treated as missing, in"),
        (MISSING, "missing cell(s) are bridged, in"),
        (LISTED, "asset(s) joined the model on the way:"),
        (RETIRED, "asset(s) left the model:"),
    ):
        counts = pd.Series((cells == mark).sum(axis=0), marks.columns)
        if counts.any():
            names = counts[counts > 0].sort_values(ascending=False, kind="stable").index
            count = len(names) if mark in (LISTED, RETIRED) else counts.sum()
            findings.append(f"{count:,} {words} {listing(names, 5)}.")
    outsized = (statuses == "suspect").to_numpy() & ~(cells == SUSPECT).any(axis=1)
    for count, words in (
        (outsized.sum(), "are far too large as a whole, as after a split or a change of unit"),
        ((statuses == "closed").sum(), "are all zero, and are skipped as days of a closed market"),
        ((statuses == "empty").sum(), "have no values"),
    ):
        if count:
            findings.append(f"{count:,} row(s) {words}.")
    if duplicates:
        findings.append(f"These assets duplicate one another: {listing(duplicates)}.")
    return findings
