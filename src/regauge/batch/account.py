"""What a batch fit did with each asset and cell, as a table and in words."""

import numpy as np
import pandas as pd

from regauge._kernels.tuning import PROBATION
from regauge.batch import whole
from regauge.batch.sample import Sample
from regauge.rows import listing
from regauge.words import CLOSED, STALE, SUSPECT

_JOINED = "so they join the model by regression on the others, and do not shape its tails"
_LEFT_OUT = {
    whole.STILL: "never or hardly ever move",
    whole.TOO_SHORT: f"have under {PROBATION} returns",
}
_WORDS = {
    whole.SHORT: f"have a short record, {_JOINED}",
    whole.REDUNDANT: f"are copies or combinations of others, {_JOINED}",
    whole.RESCALED: f"change their scale for weeks or more, {_JOINED}",
    whole.COARSE: f"have coarse ticks, {_JOINED}",
} | {role: f"{why}, and are left out" for role, why in _LEFT_OUT.items()}


def assets_of(result: whole.Whole) -> pd.DataFrame:
    """One row a column of the table."""
    sample = result.sample
    names = sample.table.labels or tuple(range(len(sample.counts)))
    columns = {
        "role": np.take(whole.ROLES, result.roles),
        "returns": (~np.isnan(sample.rows)).sum(axis=0),
        "stale": (sample.marks == STALE).sum(axis=0),
        "suspect": (sample.marks == SUSPECT).sum(axis=0),
    }
    return pd.DataFrame(columns, pd.Index(names, name="asset", tupleize_cols=False))


def set_aside(sample: Sample) -> dict[str, int]:
    return {
        "closed_rows": int((sample.marks[:, 0] == CLOSED).sum()),
        "stale_cells": int((sample.marks == STALE).sum()),
        "suspect_cells": int((sample.marks == SUSPECT).sum()),
    }


def warning_of_left_out(assets: pd.DataFrame) -> str:
    reasons = (
        f"{listing(names)}, which {why}"
        for role, why in _LEFT_OUT.items()
        if len(names := assets.index[assets["role"] == role])
    )
    return f"The fit leaves out {'; and '.join(reasons)}."


def notes(assets: pd.DataFrame, closed_rows: int, thin_rows: int) -> list[str]:
    """Nothing for a clean, complete table."""
    said = [
        f"{len(names):,} asset(s) {words}: {listing(names, 5)}."
        for role, words in _WORDS.items()
        if len(names := assets.index[assets["role"] == role])
    ]
    for column, words in (
        ("suspect", "wild value(s) are capped, or dropped if soon reversed"),
        ("stale", "stale quote(s) or pegged day(s) are treated as missing"),
    ):
        counts = assets[column].sort_values(ascending=False, kind="stable")
        if counts.any():
            said.append(f"{counts.sum():,} {words}, in {listing(counts.index[counts > 0], 5)}.")
    if thin_rows:
        said.append(f"{thin_rows:,} row(s) on which few assets trade are left out of EM.")
    if closed_rows:
        said.append(f"{closed_rows:,} row(s) are all zero, and are skipped as a closed market.")
    return said
