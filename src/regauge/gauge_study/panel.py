"""The complete block of a panel that the study runs on."""

from typing import Any

import numpy as np
import pandas as pd

from regauge.batch.block import redundant
from regauge.batch.sample import screen
from regauge.errors import InputError
from regauge.rows import as_table, listing
from regauge.settings import Settings
from regauge.words import SUSPECT

FEWEST_ROWS, ROWS_AN_ASSET = 250, 4

AS_IS: dict[str, Any] = {
    "closed_rows": "keep",
    "stale_runs": "keep",
    "bad_ticks": "keep",
    "price_like": "keep",
}
"""The panel is screened once, so that every subset of its assets is fitted on the same rows."""


def complete_panel(returns: pd.DataFrame, settings: Settings) -> tuple[pd.DataFrame, list[str]]:
    """The largest block without gaps, in the given order, and what was left out, in words.

    Nested sets of assets can be compared only on the same rows.
    """
    sample = screen(as_table(returns), settings)
    usable = ~np.isnan(sample.rows) & (sample.counts > 0)
    columns = _fullest(usable)
    rows = np.flatnonzero(usable[:, columns].all(axis=1))
    distinct = columns[_independent(sample.rows[np.ix_(rows, columns)])]
    if not len(distinct):
        raise InputError(
            "No asset moves on the rows that the assets share. Pick others (--columns)."
        )
    kept = distinct[: len(rows) // ROWS_AN_ASSET]

    notes = []
    for before, after, why in (
        (np.arange(returns.shape[1]), columns, "for gaps, stale quotes or a short record"),
        (columns, distinct, "as constant, or combinations of earlier ones"),
        (distinct, kept, f"to keep {ROWS_AN_ASSET} rows an asset"),
    ):
        if len(lost := returns.columns[np.setdiff1d(before, after)]):
            notes.append(f"{len(lost):,} asset(s) are left out {why}: {listing(lost, 5)}.")
    if len(rows) < len(returns):
        notes.append(f"{len(returns) - len(rows):,} row(s) are left out as closed or incomplete.")
    cells = np.ix_(rows, kept)
    if capped := int((sample.marks[cells] == SUSPECT).sum()):
        notes.append(f"{capped:,} wild value(s) are capped.")
    return pd.DataFrame(sample.rows[cells], returns.index[rows], returns.columns[kept]), notes


def _fullest(usable: Any) -> Any:
    """Take assets from the longest record down, as far as gives the most cells."""
    order = np.argsort(-usable.sum(axis=0), kind="stable")
    shared = np.logical_and.accumulate(usable[:, order], axis=1).sum(axis=0)
    if shared[0] < FEWEST_ROWS:
        raise InputError(
            f"The study needs {FEWEST_ROWS} rows in which an asset moves, but the longest record "
            f"has {shared[0]:,}. Give a longer history."
        )
    cells = np.where(shared >= FEWEST_ROWS, shared * np.arange(1, len(order) + 1), 0)
    return np.sort(order[: cells.argmax() + 1])


def _independent(rows: Any) -> Any:
    """The columns that vary, and that the earlier ones do not explain."""
    # Past the rank of the rows every column is a combination; those go for want of rows.
    most = len(rows) // ROWS_AN_ASSET
    dropped = [j for before, j in enumerate(redundant(rows)) if j - before < most]
    return np.setdiff1d(np.arange(rows.shape[1]), dropped)
