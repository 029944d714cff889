"""The tracker's rules for halts, coarse ticks and early shocks, applied to its warm-up."""

import numpy as np

from regauge._kernels.tuning import (
    COARSE,
    EARLY_ROWS,
    EARLY_SHOCK,
    LONG_GAP,
    PROBATION,
    REVERSAL_ROWS,
    WILD,
)
from regauge.arrays import Flags, Floats, Integers
from regauge.batch.coarse import blur_zeros
from regauge.batch.sample import Sample, centre_and_deviation
from regauge.settings import Settings
from regauge.words import SUSPECT

_MOST_HALTS = 0.1  # of an asset's returns; with more, long gaps are its way of being quoted


def make_typical(sample: Sample, columns: Integers, settings: Settings) -> None:
    """Change the sample's rows in these columns."""
    rows = sample.rows[:, columns]
    if settings.stale_runs == "skip":
        _drop_returns_after_halts(rows, ~np.isnan(sample.table.values[:, columns]))
        for j in np.flatnonzero((rows == 0).sum(axis=0) >= COARSE * sample.counts[columns]):
            blur_zeros(rows[:, j])
    if settings.bad_ticks == "guard":
        _temper_shocks(rows)
    sample.rows[:, columns] = rows
    sample.counts[columns] = (~np.isnan(rows)).sum(axis=0)


def hold_back_last(sample: Sample, columns: Integers) -> Flags:
    """Make gaps of the wild values that rows to come may yet reverse. Returns their cells."""
    centre, deviation = centre_and_deviation(sample.rows[:, columns])
    last = slice(max(len(sample.rows) - REVERSAL_ROWS, PROBATION), None)
    wild = np.zeros(sample.rows.shape, bool)
    wild[last, columns] = np.abs(sample.table.values[last, columns] - centre) > WILD * deviation
    wild[last, columns] |= sample.marks[last, columns] == SUSPECT
    sample.rows[wild] = np.nan
    return wild


def _drop_returns_after_halts(rows: Floats, quoted: Floats) -> None:
    """They may span many rows. An asset with few returns cannot spare one."""
    times, usable = np.arange(len(rows))[:, None], ~np.isnan(rows)
    moved = usable & (rows != 0)
    last_move = np.maximum.accumulate(np.where(moved, times, -1))
    last_gap = np.maximum.accumulate(np.where(usable, -1, times))
    was_quoted = np.logical_or.accumulate(quoted)
    resumes = np.zeros_like(moved)
    resumes[1:] = (
        moved[1:] & (was_quoted & (last_gap == times) & (times - last_move >= LONG_GAP))[:-1]
    )
    rows[resumes & (resumes.sum(axis=0) <= _MOST_HALTS * moved.sum(axis=0))] = np.nan


def _temper_shocks(rows: Floats) -> None:
    centre, deviation = centre_and_deviation(rows)
    squares, cells = np.nan_to_num((rows - centre) / deviation) ** 2, (~np.isnan(rows)).sum(axis=1)
    size = np.sqrt(squares.sum(axis=1) / np.maximum(cells, 1))
    shocks = size > EARLY_SHOCK
    kept = np.maximum(EARLY_SHOCK / size[shocks], min(len(rows) / EARLY_ROWS, 1))
    rows[shocks] = centre + kept[:, None] * (rows[shocks] - centre)
