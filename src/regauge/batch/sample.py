"""A table made ready for EM: closed rows, stale quotes, bad ticks and dead assets taken out."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from regauge.adapter.fitting import BatchCore, marks_of
from regauge.arrays import Floats, Marks
from regauge.errors import InputError
from regauge.history_checks import check_are_returns
from regauge.rows import Table, check_width, listing
from regauge.settings import Settings
from regauge.words import OK, SUSPECT

_FEWEST_MOVES = 3


@dataclass
class Sample:
    """The usable cells of a table."""

    table: Table
    rows: Floats
    """As the table's, with NaN for every cell that is not to be learned."""
    marks: Marks
    counts: Any
    """Usable cells by column; 0 for an asset that hardly ever moves."""


def screen(table: Table, settings: Settings) -> Sample:
    check_are_returns(table, settings.price_like)
    marks = marks_of(table.values, settings)
    rows = np.where(marks == OK, table.values, np.nan)
    usable = marks == OK
    moves = (usable & (rows != 0)).sum(axis=0) >= _FEWEST_MOVES
    varies = np.fmax.reduce(rows, axis=0, initial=-np.inf) > np.fmin.reduce(
        rows, axis=0, initial=np.inf
    )
    sample = Sample(table, rows, marks, np.where(moves & varies, usable.sum(axis=0), 0))
    check_width(int(np.count_nonzero(sample.counts)) or 1)
    if settings.bad_ticks == "guard" and sample.counts.any():
        _cap_bad_ticks(sample)
    return sample


def _medians(rows: Floats) -> Floats:
    """By column, without NaN. The upper one of two, which is quicker and as good."""
    ordered = np.sort(rows, axis=0)
    return np.take_along_axis(ordered, (~np.isnan(rows)).sum(axis=0, keepdims=True) // 2, 0).ravel()


def centre_and_deviation(rows: Floats) -> tuple[Floats, Floats]:
    """Each column's median, and a standard deviation that neither outliers nor ties can move."""
    centre = _medians(rows)
    distance = np.abs(rows - centre)
    return centre, _medians(np.where(distance > 0, distance, np.nan)) / 0.6745


def _cap_bad_ticks(sample: Sample) -> None:
    """The tracker's guard, on robust scales: in a sample, a tick would hide in its own variance."""
    columns = np.flatnonzero(sample.counts)
    cells = np.ix_(np.flatnonzero(~np.isnan(sample.rows[:, columns]).all(axis=1)), columns)
    rows, marks = sample.rows[cells], sample.marks[cells]
    BatchCore(Settings(shrinkage=0), rows).cap_ticks(*centre_and_deviation(rows), marks)
    sample.rows[cells], sample.marks[cells] = rows, marks


def usable_rows(sample: Sample, columns: Any, settings: Settings) -> Floats:
    """The rows that have a value in `columns`; an error if they cannot determine a model."""
    if not len(columns):
        raise InputError(
            f"No asset moves on {_FEWEST_MOVES} or more of the {len(sample.rows)} row(s), so there "
            "is nothing to fit. Give a longer history."
        )
    rows = sample.rows if len(columns) == len(sample.counts) else sample.rows[:, columns]
    if sample.counts[columns].max() < len(rows) or (sample.marks == SUSPECT).any():
        rows = rows[~np.isnan(rows).all(axis=1)]
    short = [sample.table.name(j) for j in columns if sample.counts[j] <= len(columns) + 1]
    if short and settings.shrinkage == 0:
        which = (
            f"There are {len(rows)}"
            if len(short) == len(columns)
            else f"{listing(short)} have too few"
        )
        raise InputError(
            f"With shrinkage=0, each of {len(columns)} assets needs more than {len(columns) + 1} "
            f'rows. {which}. Use shrinkage="auto" (--shrinkage auto), more rows or fewer assets.'
        )
    return np.ascontiguousarray(rows)
