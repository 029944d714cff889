"""Splits and dividends that fall between two files, such as those of one day each, or two lines."""

import numpy as np

from regauge.arrays import Floats
from regauge.io.context import ReadContext
from regauge.io.series import AssetSeries, join, previous, time_text
from regauge.io.splits import adjusted, may_end_in_step
from regauge.io.words import FACTOR, field_word
from regauge.monitor.persistence.state import MonitorState, latest_rows
from regauge.notices import logger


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
    own = whole.take(list(range(len(series.labels)))).rows(slice(-len(series.times), None))
    return own, (latest_rows(raw), prices)


def prices_before_line(state: MonitorState) -> Floats | None:
    """The last prices on the scale of the next row, which is kept already, if that may differ."""
    kept = state.unadjusted
    if kept is None or not may_end_in_step(kept):
        return None
    context = ReadContext("The feed", state.read_options)
    _, found = adjusted_in_feed(state, kept.rows(slice(-1, None)), context)
    day = time_text(kept.times[-1])
    for notice in context.notices:
        if day in notice:  # Those about earlier rows have been given.
            logger.warning("%s", notice)
    return found[1] if found else None


def _below_kept(series: AssetSeries, state: MonitorState, context: ReadContext) -> AssetSeries:
    """The series, after the learned rows that are kept from before it. Its assets come first."""
    if (kept := state.unadjusted) is None:
        return series
    count = min(_learned(kept, state.seen.last), int(kept.times.searchsorted(series.times[0])))
    raw = join([series, kept.rows(slice(count))], [context.source] * 2, context)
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
