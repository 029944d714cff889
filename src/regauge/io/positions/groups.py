"""Rows that have a group's name, such as a sector's, and the sum of the rows beside them."""

import re
from collections import Counter
from collections.abc import Collection
from typing import Any

import numpy as np

from regauge.arrays import Flags, Floats, Integers
from regauge.io.context import shown
from regauge.io.positions import words
from regauge.io.positions.columns import Columns

TICKER = re.compile(r"[A-Z\d.^=/-]{1,7}")
ROUNDING = 0.005
"""The part of the sum of the sizes by which a printed total may be off."""
_NAME = re.compile(r"(?=.*[^\W\d]{2})\D+|.*[a-z]{3}.*")  # A code has capitals and digits.


def subtotals_of_groups(
    columns: Columns, asset: int, values: Floats, kept: Flags, known: Collection[str]
) -> Flags:
    """Among the `kept` rows. Two groups or more that hold every position are no coincidence."""
    options: Any = columns.context.options
    labels, none = np.array(columns.cells(asset)), np.zeros(len(kept), bool)
    others = set(labels[kept].tolist()) - set(known)
    names = {name for name in others if _NAME.fullmatch(name) and not TICKER.fullmatch(name)}
    aside = np.isin(labels, [a for a in others if words.is_cash(a) or words.is_summary(a)])
    rows = np.flatnonzero(kept & ~aside)
    may_sum = np.isin(labels[rows], [*(others if known else names)])
    if options.get("repeats") == "lots" or may_sum.all() or not may_sum.any():
        return none
    parts = np.cumsum(~kept)[rows]  # Headings, blank lines and dates divide the table.
    for column in columns.book_dates[:1]:
        dates = np.array(columns.cells(column))[rows]
        parts[1:] += np.cumsum(dates[1:] != dates[:-1])
    below = _groups(values[rows], may_sum, parts)
    above = _groups(values[rows][::-1], may_sum[::-1], parts[::-1])
    sizes, is_member = max(below, tuple(each[::-1] for each in above), key=lambda g: g[0].sum())
    counts, matches = Counter(labels[rows]), Counter(labels[rows][sizes > 0])
    groups = {name for name, count in matches.items() if 2 * count > counts[name]}
    is_sum = np.isin(labels[rows], [*groups])
    is_whole = len(groups) > 1 and (is_sum | is_member).all()
    is_telling = (sizes[is_sum] > 1).any() or (is_whole and np.ptp(values[rows]) > 0)
    if options.get("repeats") != "subtotals":
        if not (is_telling and (is_whole or groups & names)):
            return none
        if not (is_whole and 2 * len(groups & names) >= len(groups)):
            row = rows[is_sum][sizes[is_sum].argmax()]
            what = (
                f"{shown(labels[row])} has the sum of the rows beside it. Pass --repeats "
                "subtotals to leave such rows out, or --repeats lots if it is a position."
            )
            columns.table.refuse(row, asset, what, columns.context)
    return kept & np.isin(labels, [*groups])


def _groups(values: Floats, may_sum: Flags, parts: Integers) -> tuple[Integers, Flags]:
    """How many positions above it each row sums, and which rows are so summed.

    A group starts with its part of the table, or after another group. Groups may nest.
    """
    sizes, is_member = np.zeros(len(values), np.int64), np.zeros(len(values), bool)
    is_at_place = values.round(6) == [values.round(places) for places in range(7)]
    last_digits = 0.1 ** is_at_place.argmax(axis=0)
    terms = np.column_stack([values, np.abs(values), np.ones(len(values)), ~may_sum])
    for rows in np.split(np.arange(len(values)), np.flatnonzero(np.diff(parts)) + 1):
        above = terms[rows].cumsum(axis=0) - terms[rows]
        starts, sums = [0], np.zeros(4)  # of the subtotals so far
        for at in np.flatnonzero(may_sum[rows]).tolist():
            row = rows[at]
            net, gross, count, sure = (above[at] - sums - above[starts]).T
            slack = np.minimum(ROUNDING * gross, last_digits[row] * (count + 1) / 2)
            for found in np.flatnonzero((np.abs(values[row] - net) < slack) & (sure > 0))[-1:]:
                sizes[row], is_member[rows[starts[found] : at]] = count[found], True
                sums += terms[row]
                above[at] += terms[row] - sums
                starts[found + 1 :] = [at]
    return sizes, is_member
