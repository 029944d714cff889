"""Noticing prices or gross returns in a frame that was given as returns."""

import warnings
from typing import NamedTuple

import numpy as np

from regauge.arrays import Floats
from regauge.errors import InputError, RegaugeWarning
from regauge.kinds import FEWEST_DATES, are_gross, guess_of, levels_of_any_sign, sample, wander
from regauge.rows import Table, listing

_HIGHEST_CASH_RETURN = 0.05
"""A return on cash wanders like a price, so values up to this may be either."""
_FEWEST_ALONE, _LARGEST_MEDIAN = 20, 0.03
"""For one column to be taken for gross returns: its values, and their median's gap from 1."""
_END = 63
"""Rows at each end of a table that are also judged alone: enough for prices to show."""
_IF_WRONG = 'If they are the series to model, pass price_like="keep" (--price-like keep).'


def check_are_returns(table: Table, price_like: str) -> None:
    """Refuse prices and gross returns, or do what else the setting `price_like` says.

    A caller has said that these are returns, so a large mean alone is not held against them.
    """
    if price_like == "keep" or len(table.values) < FEWEST_DATES:
        return
    parts = [table.values]
    if len(table.values) > _END:  # two downloads that were joined may be of different kinds
        parts += [table.values[-_END:], table.values[:_END]]
    found = (_mistake(table, sample(part.T)) for part in parts)
    if mistake := max(filter(None, found), key=lambda each: each.is_sure, default=None):
        if mistake.is_sure and price_like == "refuse":
            raise InputError(f"{mistake.what} {_IF_WRONG}")
        warnings.warn(f"{mistake.what} {_IF_WRONG}", RegaugeWarning, stacklevel=2)


class _Mistake(NamedTuple):
    what: str
    is_sure: bool


def _is_gross(values: Floats) -> bool:
    """One asset's. Returns in percent may average 1 too, but not without a loss or a large gain."""
    values = values[~np.isnan(values)]
    if len(values) < _FEWEST_ALONE or abs(np.median(values) - 1) > _LARGEST_MEDIAN:
        return False
    return are_gross(values[None])


def _mistake(table: Table, values: Floats) -> _Mistake | None:
    """What shows in `values`, a sample of the table's with a row for each asset."""
    if (4 * (values[:, 1:] * values[:, :-1] < 0).sum(axis=1) >= values.shape[1]).all():
        return None  # nothing but returns changes sign so often, and this is quick to see
    columns = np.zeros(0, np.int64)
    if ((values > 0).sum(axis=1) > 9 * (values < 0).sum(axis=1)).any():
        kind, priced, _ = guess_of(values)
        if kind == "gross":
            what = "The values scatter about 1, like gross returns (1 + r). Subtract 1."
            return _Mistake(what, True)
        for par in 1, 100:
            if gross := [j for j, own in enumerate(values) if _is_gross(own / par)]:
                names = listing(map(table.name, gross), 3)
                what = f"The values of {names} scatter about {par}, like gross returns."
                return _Mistake(f"{what} Subtract {par}.", True)
        if priced.any() and 2 * (prices := wander(values[priced])).sum() > len(prices):
            columns = np.flatnonzero(priced)[prices]
    if not len(columns) and not len(columns := np.flatnonzero(levels_of_any_sign(values))):
        return None
    what = (
        f"The values of {listing(map(table.name, columns.tolist()), 3)} look like prices, not "
        "returns. Pass np.log(prices).diff() or, for yields, spreads and summed returns, "
        "levels.diff()."
    )
    return _Mistake(what, bool(np.nanmax(np.abs(values[columns])) >= _HIGHEST_CASH_RETURN))
