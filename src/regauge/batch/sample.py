"""A table made ready for EM: closed rows, stale quotes, bad ticks and dead assets taken out."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy

from regauge._kernels.native.sums import MEDIAN_OF_NORMAL
from regauge._kernels.tuning import NEW_SCALE_ROWS, NEW_SCALE_SHARE
from regauge.adapter.fitting import BatchCore, marks_of
from regauge.arrays import Flags, Floats, Integers, Marks
from regauge.batch.scales import NO_CHANGE, changing_scales, medians
from regauge.errors import InputError
from regauge.price_like import check_are_returns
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
    changed: Integers = field(default_factory=lambda: np.zeros(0, np.int64))
    """The assets whose scale changes."""

    def within(self, rows: Flags) -> Sample:
        if rows.all():
            return self
        return Sample(self.table, self.rows[rows], self.marks[rows], _counts(self.rows[rows]))


def _counts(rows: Floats) -> Any:
    moves = (np.abs(rows) > 0).sum(axis=0) >= _FEWEST_MOVES
    varies = np.fmax.reduce(rows, axis=0, initial=-np.inf) > np.fmin.reduce(
        rows, axis=0, initial=np.inf
    )
    return np.where(moves & varies, (~np.isnan(rows)).sum(axis=0), 0)


def screen(table: Table, settings: Settings, *, follow_scales: bool = True) -> Sample:
    """Without `follow_scales`, the move that ends a peg is wild too."""
    check_are_returns(table, settings.price_like)
    rows = table.values.copy()
    marks = marks_of(rows, settings)
    rows[marks != OK] = np.nan
    sample = Sample(table, rows, marks, _counts(rows))
    check_width(int(np.count_nonzero(sample.counts)) or 1)
    if settings.bad_ticks == "guard" and sample.counts.any():
        _cap_bad_ticks(sample, follow_scales)
    return sample


def centre_and_deviation(rows: Floats) -> tuple[Floats, Floats]:
    """Each column's median, and a standard deviation that neither outliers nor ties can move."""
    centre = medians(rows)
    distance = np.abs(rows - centre)
    return centre, medians(np.where(distance > 0, distance, np.nan)) / MEDIAN_OF_NORMAL


def _cap_bad_ticks(sample: Sample, follow_scales: bool) -> None:
    """The tracker's guard, on robust scales: in a sample, a tick would hide in its own variance."""
    columns = np.flatnonzero(sample.counts)
    cells = np.ix_(np.flatnonzero(~np.isnan(sample.rows[:, columns]).all(axis=1)), columns)
    rows, marks = sample.rows[cells], sample.marks[cells]
    changed, scales = changing_scales(rows) if follow_scales else NO_CHANGE
    even = rows / scales
    BatchCore(Settings(shrinkage=0), even).cap_ticks(*centre_and_deviation(even), marks)
    sample.rows[cells] = np.where(marks == SUSPECT, even * scales, rows)
    sample.marks[cells], sample.changed = marks, columns[changed]


def capped_given_the_others(
    sample: Sample, within: Flags, columns: Integers, settings: Settings, eta: Floats
) -> Sample:
    """After the guard as it runs in the tracker, under the packed eta of a fit."""
    cells = np.ix_(np.flatnonzero(within & ~np.isnan(sample.rows[:, columns]).all(axis=1)), columns)
    rows, marks = sample.rows[cells], sample.marks[cells]
    BatchCore(settings, rows).cap_ticks_under(eta, marks)
    capped = Sample(sample.table, sample.rows.copy(), sample.marks.copy(), sample.counts)
    capped.rows[cells], capped.marks[cells] = rows, marks
    return capped


def _in_crowds(wild: Flags) -> Flags:
    """The rows near a stretch that has many of them."""
    if wild.sum() < NEW_SCALE_SHARE * NEW_SCALE_ROWS:
        return np.zeros_like(wild)
    shares = scipy.ndimage.uniform_filter1d(wild.astype(float), NEW_SCALE_ROWS, mode="constant")
    return np.asarray(scipy.ndimage.maximum_filter1d(shares, NEW_SCALE_ROWS) > NEW_SCALE_SHARE)


def restore_new_scales(sample: Sample) -> Integers:
    """Restore the wild values that go on for weeks, as when a peg ends. Returns their assets."""
    changed = []
    for j in np.flatnonzero((sample.marks == SUSPECT).any(axis=0)):
        own = np.flatnonzero(np.isin(sample.marks[:, j], (OK, SUSPECT)))
        wild = sample.marks[own, j] == SUSPECT
        undone = np.isnan(sample.rows[own, j])
        if len(real := own[wild & _in_crowds(wild & ~undone)]):
            sample.rows[real, j], sample.marks[real, j] = sample.table.values[real, j], OK
            changed.append(j)
    return np.array(changed, np.int64)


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
