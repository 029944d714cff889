"""An adjusted close or a return is preferred to the close, unless the close speaks against it."""

from dataclasses import replace

import numpy as np

from regauge.arrays import Floats
from regauge.io.context import ReadContext
from regauge.io.layout.fields import companions
from regauge.io.series import AssetSeries, previous
from regauge.io.table.raw import RawTable
from regauge.io.words import ADJUSTED, CLOSES, RETURN_FIELDS, field_word

_FEW_GAPS = 0.02
_ROWS_TO_JUDGE = 10


def to_consult(table: RawTable, column: int, context: ReadContext) -> dict[str, int]:
    """A close's `companions` or, beside a field that was preferred to it, the close itself."""
    word, owners = field_word(table.names[column]), table.owners or [""] * len(table.names)
    if "field" in context.options or word not in ADJUSTED | RETURN_FIELDS:
        return companions(table, column, context)
    own = (j for j in range(len(owners)) if owners[j] == owners[column])
    closes = (j for j in own if field_word(table.names[j]) in CLOSES[: CLOSES.index("value")])
    return {table.names[j]: j for j in list(closes)[:1] if not context.known}


def checked_by_close(series: AssetSeries, context: ReadContext) -> AssetSeries:
    """Without the close that was read to check it."""
    name = next((name for name in series.companions if field_word(name) in CLOSES), None)
    if name is None:
        return series
    if context.guessed_fields:
        field, closes = context.guessed_fields[0], series.companions[name]
        if why := _doubt(series.values, closes, field_word(field) in RETURN_FIELDS):
            raise context.error(
                f"{field!r} {why} {name!r}. Name the field to use, as in --field {name!r}."
            )
    return replace(series, companions={})


@np.errstate(all="ignore")
def _doubt(values: Floats, closes: Floats, are_returns: bool) -> str:
    ratios = np.abs(closes[:, 1:] / previous(closes))
    moved = np.isfinite(ratios)
    if np.count_nonzero(moved) < _ROWS_TO_JUDGE:
        return ""
    if np.count_nonzero(moved & np.isnan(values[:, 1:])) > _FEW_GAPS * moved.sum() + 2:
        return "is often empty beside a value of"
    both = moved & (ratios != 1) & np.isfinite(values[:, 1:])
    if not are_returns or np.count_nonzero(both) < _ROWS_TO_JUDGE:
        return ""
    stated, moves = values[:, 1:][both], ratios[both] - 1
    # Returns may be in percent or in basis points, and include dividends.
    unit = min((1, 100, 10_000), key=lambda unit: float(np.median(np.abs(stated / unit - moves))))
    if np.median(np.abs(stated / unit - moves)) > np.median(np.abs(moves)) / 2:
        return "does not follow the moves of"
    # In a table that is sorted by asset, a first return may run from the last asset's last close.
    quoted, assets = np.isfinite(closes), np.arange(len(closes))
    first, last = quoted.argmax(axis=1), -1 - quoted[:, ::-1].argmax(axis=1)
    across = (closes[assets, first][1:] / closes[assets, last][:-1]) - 1
    own = values[assets, first][1:] / unit
    matches = np.isclose(own, across, rtol=0.01) | np.isclose(own, np.log1p(across), rtol=0.01)
    return "runs from one asset to the next in" if matches.sum() > len(own) / 2 else ""
