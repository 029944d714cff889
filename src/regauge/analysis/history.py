"""A history to analyse: its checked rows, its truth, and a warm-up that leaves rows to score."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from regauge.analysis.simulate import DIRECTION, Stream
from regauge.errors import InputError
from regauge.frames import as_pandas
from regauge.history_checks import as_history
from regauge.model.labelled import as_index
from regauge.notices import logger
from regauge.online.starts import warmup_length
from regauge.return_types import restamp, stamp_of, type_shown
from regauge.rows import listing
from regauge.settings import Options, settings_from


@dataclass(frozen=True, eq=False)
class History:
    """Checked returns, with their truth if it is known."""

    returns: pd.DataFrame
    truth: pd.DataFrame | None


def history_of(returns: Any, truth: pd.DataFrame | None = None) -> History:
    if isinstance(returns, Stream):
        returns, truth = returns.returns, returns.truth if truth is None else truth
    table = as_history(returns)
    frame = pd.DataFrame(
        table.values, table.times, table.labels and as_index(table.labels), copy=False
    )
    restamp(frame, table.stamp)
    if truth is not None:
        if not isinstance(truth := as_pandas(truth), pd.DataFrame):
            raise InputError(
                f"truth is a {type(truth).__name__}. Use the table that simulate gave."
            )
        needed = ["cv2", "kappa_lev", "log_density", *(f"{DIRECTION}{name}" for name in frame)]
        if lacking := [name for name in needed if name not in truth]:
            raise InputError(f"The truth lacks {listing(lacking)}. Use the one that simulate gave.")
        if (
            not truth.index.equals(frame.index)
            or truth.columns.str.startswith(DIRECTION).sum() != frame.shape[1]
        ):
            raise InputError("The truth is for other rows or assets. Use the whole stream with it.")
    return History(frame, truth)


def options_for(returns: pd.DataFrame, options: Options) -> Options:
    """Settle the type of the returns, and shorten an automatic warm-up that would take them all."""
    settings, quoted = settings_from(options), returns.notna()
    if settings.return_type == "auto":
        options = options | {"return_type": type_shown(returns.to_numpy(), stamp_of(returns))}
    n = int(quoted.any(axis=1).sum())
    if settings.warmup == "auto" and 10 <= n <= warmup_length(settings, int(quoted.any().sum())):
        logger.warning("With only %d rows, the warm-up is cut to %d.", n, 3 * n // 4)
        return options | {"warmup": 3 * n // 4}
    return options


def check_scored(path: pd.DataFrame) -> None:
    if path["log_density"].isna().all():
        raise InputError(
            f"None of the {len(path):,} row(s) is left to score after the warm-up. Give a longer "
            "history in which prices move, or a shorter warmup (--warmup)."
        )
