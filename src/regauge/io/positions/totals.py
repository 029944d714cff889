"""Which rows of a long table are positions, among blank lines, headings, totals and footers."""

import math
import re
import textwrap
from collections.abc import Collection
from itertools import pairwise

import numpy as np

from regauge.arrays import Floats, Integers
from regauge.io.context import shown
from regauge.io.layout.extent import wrong_size
from regauge.io.numbers import why_unreadable
from regauge.io.options import listed
from regauge.io.positions.columns import Columns
from regauge.io.positions.groups import ROUNDING, TICKER, subtotals_of_groups
from regauge.io.positions.words import is_total, mentions_total
from regauge.io.words import clean_label, fold


def position_rows(
    columns: Columns,
    asset: int,
    amounts: list[int],
    signs: Floats | None,
    matrix: Floats,
    known: Collection[str],
) -> tuple[Integers, list[int]]:
    """Those of the positions, and those of any totals that do not seem to match them.

    Any other row is left out with a notice or, if it might be a position, refused.
    """
    table, context = columns.table, columns.context
    labels, sound = columns.cells(asset), np.isfinite(matrix).all(axis=0)
    values = np.where(sound, matrix, 0.0).prod(axis=0)
    is_unsigned = not (values < 0).any()
    if signs is not None and is_unsigned:
        values[signs < 0] *= -1
    odd = {label for label in set(labels) - set(known) if not label or mentions_total(label)}
    kept = sound & [label not in odd for label in labels] & ~np.isin(table.lines, [*table.ragged])
    sums = {label for label in odd if not label or is_total(label)}
    last = max((at for at in np.flatnonzero(sound) if labels[at] not in sums), default=0)
    others = np.flatnonzero(~kept).tolist()
    of_groups = subtotals_of_groups(columns, asset, values, kept, known)
    kept &= ~of_groups
    section, left_out, unmatched = 0, [labels[row] for row in np.flatnonzero(of_groups)], []
    for row, end in pairwise([*others, len(kept)]):
        label, cells = labels[row], table.row(row)
        filled = [cell for cell in cells if cell.strip("\x1a.")]
        if not filled or list(map(clean_label, cells)) == table.names:
            continue
        spans = [slice(section, row), slice(row), *[slice(row, end)] * bool(label or end > row + 2)]
        adds_up = sound[row] and any(_is_sum(values[row], values[s][kept[s]]) for s in spans)
        says_total = is_total(label) if label else any(map(mentions_total, cells))
        # Total is also a company, which would have positions below it.
        is_doubtful = fold(label) == "total" and sound[row] and not adds_up
        if label in odd and (adds_up or (says_total and not (is_doubtful and row < last))):
            if is_doubtful and kept.any() and len(amounts) == 1 and not columns.dated:
                unmatched.append(row)
            section = row
            left_out.append(label or filled[0])
        elif len(filled) == 1 and not (sound[row] or label in known or TICKER.fullmatch(label)):
            _check_heading(columns, row, filled[0], signs is None and is_unsigned)
            left_out.append(textwrap.shorten(filled[0], 40, placeholder="..."))
        else:
            _check_position(columns, row, asset, amounts, matrix[:, row])
            if not label:
                what = "an amount has no asset. Name it, or remove the line."
                table.refuse(row, asset, what, context)
            kept[row] = True
    if left_out:
        context.notice(f"left out {listed([*dict.fromkeys(left_out)])}, as totals or remarks")
    if not kept.any():
        raise context.error("has no positions. Give each asset a row with its amount.")
    return np.flatnonzero(kept), unmatched


def check_total(columns: Columns, row: int, total: float, values: Floats) -> None:
    if not _is_sum(total, values):
        context = columns.context
        context.notice(
            f"the total on {context.unit} {columns.table.lines[row]} is {total:,.10g}, but the "
            f"positions add up to {values.sum():,.10g}. One may be missing"
        )


def _is_sum(total: float, values: Floats) -> bool:
    """Whether it is their net or their gross sum."""
    gross = float(np.abs(values).sum())
    sums = values.sum(), gross
    return gross > 0 and any(math.isclose(total, s, abs_tol=ROUNDING * gross) for s in sums)


def _check_heading(columns: Columns, row: int, text: str, unsigned: bool) -> None:
    if unsigned and re.search(r"(?i)\bshorts?\b(?![ -]*(?:term|dur|dated))", text):
        raise columns.context.error(
            f"{shown(text)} heads amounts that have no sign. Make shorts negative, or add a column "
            "Side.",
            columns.table.lines[row],
        )


def _check_position(
    columns: Columns, row: int, asset: int, amounts: list[int], numbers: Floats
) -> None:
    table, context = columns.table, columns.context
    size = table.ragged.get(line := table.lines[row], len(table.names))
    if size > len(table.names) or size <= max(asset, *amounts):
        raise context.error(wrong_size(table.row(row), size), line)
    for column, number in zip(amounts, numbers, strict=True):
        if np.isinf(number):
            table.refuse(row, column, why_unreadable(table.cell(row, column)), context)
        if np.isnan(number):
            what = f"{shown(table.cell(row, asset))} has no value. Give it one, or remove the line."
            table.refuse(row, column, what, context)
