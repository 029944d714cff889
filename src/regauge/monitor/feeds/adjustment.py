"""Splits and dividends that fall between two files, such as those of one day each."""

from dataclasses import replace

import numpy as np

from regauge.arrays import Floats
from regauge.io.context import ReadContext
from regauge.io.series import AssetSeries, join, previous
from regauge.io.splits import adjusted
from regauge.io.words import FACTOR, field_word
from regauge.monitor.persistence.state import MonitorState

_ROWS_KEPT = 32  # They show whether a field is to be trusted, and what an ordinary move is.


def adjusted_in_feed(
    state: MonitorState, series: AssetSeries, context: ReadContext
) -> tuple[AssetSeries, tuple[AssetSeries, Floats] | None]:
    """A file's prices, adjusted as if the latest rows of earlier files stood above them.

    With them come any rows to keep for the next file, and the state's last prices on their scale.
    """
    last = state.seen.last
    are_prices = state.seen.kind in (None, "prices") and series.times.dtype.kind == "M"
    if not (series.companions and are_prices) or _learned(series, last) == len(series.times):
        return adjusted(series, context), None
    raw = _below_kept(series, state, context)
    whole, count = adjusted(raw, context), _learned(raw, last)
    prices = state.seen.prices.copy()
    if last is not None and count > _learned(raw, last - 1):
        before, after = (previous(each.values)[:, count - 1] for each in (raw, whole))
        places = {label: at for at, label in enumerate(state.tracker.engine.labels or ())}
        for asset in np.flatnonzero(np.abs(after - before) > 0).tolist():
            if (at := places.get(raw.labels[asset], len(prices))) < len(prices):
                prices[at] = after[asset]
    kept = _rows(raw, slice(-_ROWS_KEPT, None))
    kept = kept.take(np.flatnonzero(~np.isnan(kept.values).all(axis=1)).tolist())
    own = _rows(whole.take(list(range(len(series.labels)))), slice(-len(series.times), None))
    return own, (kept, prices)


def _below_kept(series: AssetSeries, state: MonitorState, context: ReadContext) -> AssetSeries:
    """The series, after the learned rows that are kept from before it. Its assets come first."""
    if (kept := state.unadjusted) is None:
        return series
    count = min(_learned(kept, state.seen.last), int(kept.times.searchsorted(series.times[0])))
    raw = join([series, _rows(kept, slice(count))], [context.source] * 2, context)
    for name, field in series.companions.items():
        if FACTOR.fullmatch(field_word(name)):
            # CRSP and Compustat restate all earlier factors at a split, so the kept ones are void.
            moves = np.fmax.reduce(field, axis=1) > np.fmin.reduce(field, axis=1)
            raw.companions[name][np.flatnonzero(moves), :count] = np.nan
    return raw


def _learned(series: AssetSeries, last: int | None) -> int:
    """How many of the rows are no later than the ordinal `last`."""
    if last is None:
        return 0
    return int(np.count_nonzero(series.times <= np.datetime64(last, "us")))


def _rows(series: AssetSeries, part: slice) -> AssetSeries:
    return replace(series.map(lambda matrix: matrix[:, part].copy()), times=series.times[part])
