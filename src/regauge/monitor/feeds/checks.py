"""Checks that an input belongs to the monitor's state, before any of its rows is learned."""

import re

import numpy as np

from regauge.errors import InputError
from regauge.io.context import Damage, ReadContext
from regauge.io.options import listed
from regauge.io.series import AssetSeries
from regauge.io.stream.row import Row
from regauge.io.words import are_alike
from regauge.monitor.columns import check_assets
from regauge.monitor.monitor import Monitor
from regauge.monitor.times import ordinal_of
from regauge.notices import logger
from regauge.rows import Labels

Batch = list[Row | Damage]
"""The rows, and the damaged lines, that arrived together."""

_ABOUT_A_THOUSAND = 300, 3000


def known_assets(monitor: Monitor) -> list[str]:
    return [label for label in monitor.tracker.engine.labels or () if isinstance(label, str)]


def check_input(
    monitor: Monitor, sample: AssetSeries, contexts: list[ReadContext]
) -> Labels | None:
    """Check the start of an input against the state. Return its labels, unless it has none."""
    state, whole = monitor.state, contexts[-1]
    engine, dated = state.tracker.engine, sample.times.dtype.kind == "M"
    labels: Labels | None = tuple(sample.labels)
    unnamed = all(re.fullmatch(r"column\d+", label) for label in sample.labels)
    if unnamed and engine.width == len(sample.labels):
        labels = None
    try:
        check_assets(labels or (), engine)
    except InputError as error:
        if set(sample.labels) <= {name for context in contexts for name in context.named_by_file}:
            raise whole.error(
                f"names no asset, so {listed(sample.labels)} is taken from the file's name, but "
                f"the state follows {listed(known_assets(monitor))}. If it is the same asset, "
                "copy or link the file to the state's name for it, with the same extension. If "
                "not, give it a state of its own."
            ) from None
        raise whole.error(str(error)) from None
    if state.seen.dated not in (None, dated):
        raise whole.error(
            f"has {'' if dated else 'no '}dates, unlike the rows in the state. Check the input, "
            "or see --date-column and --date-format."
        )
    _check_decimal(monitor, sample, labels, whole)
    if field := next(iter(contexts[0].guessed_fields), None):
        _check_field(monitor, sample, field, whole)
    monitor.settle_kind(sample, whole)
    state.field = field or state.field
    state.keep_options(contexts[0].settled | whole.options, sample.labels)
    if not state.seen.rows:  # Cron would mail the same words every day.
        assumed = dict.fromkeys(str(each) for context in contexts for each in context.assumptions)
        logger.info("%s: assumed %s.", whole.source, "; ".join(assumed) or "nothing")
    for notice in (notice for context in contexts for notice in context.notices):
        logger.warning("%s", notice)
    return labels


def _check_field(monitor: Monitor, sample: AssetSeries, field: str, context: ReadContext) -> None:
    """A return from a close to an adjusted close is false. Old rows restate the last prices."""
    before, seen = monitor.state.field, monitor.state.seen
    if not before or are_alike(field, before) or not len(sample.times):
        return
    if seen.kind == "returns" or seen.is_new(ordinal_of(sample.times[0].item())):
        raise context.error(
            f"its values would come from {field!r}, but the state's came from {before!r}. Name "
            "the field that continues those with --field."
        )


def _check_decimal(
    monitor: Monitor, sample: AssetSeries, labels: Labels | None, context: ReadContext
) -> None:
    """Refuse an input whose decimals the state's mark would read as groups of thousands.

    101.125 is a number with either mark, so only the last prices can show which is meant.
    """
    state, seen = monitor.state, monitor.state.seen
    mark, time = state.read_options.get("decimal"), sample.times[-1:].tolist()
    if mark is None or not time or (seen.dated and not seen.is_new(ordinal_of(time[0]))):
        return
    known = state.tracker.engine.labels or range(len(seen.prices))
    last = dict(zip(known, seen.prices.tolist(), strict=False))
    before = np.abs([last.get(label, np.nan) for label in labels or known])
    now, (least, most) = np.abs(sample.values[:, -1]), _ABOUT_A_THOUSAND
    grown = (now % 1 == 0) & (least * before < now) & (now < most * before)
    if grown.any() and 2 * grown.sum() >= np.count_nonzero(now * before > 0):
        at, other = grown.argmax(), "," if mark == "." else "."
        raise context.error(
            f"read with the state's decimal mark '{mark}', {sample.labels[at]!r} goes from "
            f"{before[at]:g} to {now[at]:.0f}. If the mark has changed, pass --decimal {other} "
            f"once; if the values are right, pass --decimal {mark}"
        )
