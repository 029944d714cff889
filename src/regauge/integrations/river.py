"""The tracker as a river anomaly detector and as a river transformer."""

import math
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Unpack

import pandas as pd
from river import base

from regauge._kernels.columns import NUMBERS, OF_THE_MODEL, Step
from regauge.checks import check_word
from regauge.errors import InputError
from regauge.frames import as_series
from regauge.history_checks import as_history
from regauge.online.portfolios import risk_columns
from regauge.online.tracker import Tracker
from regauge.rows import listing
from regauge.settings import Options

__all__ = ["MixtureDetector", "MixtureFeatures"]

Row = dict[Any, Any]

# They say nothing of the market, and a scaler would blow the rounding in mean_y up to a signal.
_OF_THE_GAUGE = ("mean_y", "gauge_drift")


class _Learner:
    """A tracker that keeps the Steps of its last two rows.

    A river pipeline learns a row first and asks about it afterwards. A model that has seen a row
    finds it far less surprising, so the answer for that row is the one from before it was learned.
    """

    def __init__(self, **settings: Unpack[Options]) -> None:
        self.settings = settings
        # A river stream may hold any features, and river's own checks feed prices.
        options: Options = {"price_like": "warn"}
        self.tracker = Tracker(**options | settings)
        self._row: Row = {}
        self._last: Step | None = None
        self._before_last: Step | None = None

    def learn_one(self, x: Row) -> None:
        """Learn a dict of returns by asset. An asset that is absent, None or NaN is missing."""
        row = _copy(x)
        step = _call(self.tracker.update, row)
        self._row, self._last, self._before_last = row, step, self._last

    def learn_many(self, X: Any) -> None:
        """`learn_one` for each row of a frame, to the same bits."""
        table = as_history(X)
        labels = table.labels or tuple(range(table.values.shape[1]))
        path = self.tracker.update_many(pd.DataFrame(table.values, table.times, list(labels)))
        n = len(Step._fields) - 1
        for values in path.tail(2).itertuples(name=None):
            risk = dict(zip(path.columns[n - 1 :], values[n:], strict=True))
            self._last, self._before_last = Step._make((*values[:n], risk)), self._last
        if len(path):
            self._row = dict(zip(labels, table.values[-1].tolist(), strict=True))

    def _steps(self, x: Row) -> tuple[Step, Step | None]:
        """The scores of x, and the Step of the row before it."""
        row = _copy(x)
        if self._last is not None and _same(row, self._row):
            return self._last, self._before_last
        return _call(self.tracker.score, row), self._last


def _copy(x: object) -> Row:
    if type(x) is dict:
        return x.copy()
    if isinstance(x := as_series(x), Mapping | pd.Series):
        return dict(x.items())
    raise InputError(f"Expected a dict of returns by asset, not a {type(x).__name__}.")


def _same(row: Row, other: Row) -> bool:
    """Equal, with every spelling of a missing value taken as one."""
    for name, ours in row.items():
        theirs = other.get(name)
        if ours is not theirs and _known(ours) != _known(theirs):
            return False
    return all(_known(other[name]) is None for name in other.keys() - row.keys())


def _known(value: Any) -> Any:
    return None if value is pd.NA or value != value else value


def _call(method: Callable[[Row], Step], row: Row) -> Step:
    """Call the tracker. If the row holds text, give the remedy in river's terms."""
    try:
        return method(row)
    except InputError:
        if texts := [name for name, value in row.items() if isinstance(value, str)]:
            raise InputError(
                f"The row holds text, not a return, in {listing(texts)}. With stream.iter_csv, "
                "give each asset float in `converters`, and put the date in `drop`."
            ) from None
        raise


class MixtureDetector(_Learner, base.AnomalyDetector):
    """Scores a row of returns by -log10 of its `p_value`: 3 is a row in a thousand.

    It takes the settings of `Tracker`, and keeps that in `tracker`.

    >>> import numpy as np
    >>> detector = MixtureDetector(half_life=63)
    >>> for a, b in np.random.default_rng(0).standard_t(5, (500, 2)) / 100:
    ...     detector.learn_one({"a": a, "b": b})
    >>> detector.score_one({"a": 0.01, "b": 0.0}) < 1 < detector.score_one({"a": 0.1, "b": -0.1})
    True
    """

    def score_one(self, x: Row) -> float:
        """The score, without learning. It is 0 in the warm-up, and for an empty or closed row."""
        p_value = self._steps(x)[0].p_value
        # One NaN or infinity would spoil a filter's running quantile for good.
        return -math.log10(max(p_value, sys.float_info.min)) if p_value < 1 else 0.0


class MixtureFeatures(_Learner, base.Transformer):
    """Turns a row of returns into the numbers of a `Step`.

    `columns` picks them; by default, all but mean_y and gauge_drift. The other settings are those
    of `Tracker`, which is kept in `tracker`. The columns that describe the model, such as cv2, are
    those of the previous row, so a row has the same features before and after it is learned.

    >>> import numpy as np
    >>> features = MixtureFeatures(columns=["y_posterior", "cv2"])
    >>> for a, b in np.random.default_rng(0).standard_t(5, (500, 2)) / 100:
    ...     features.learn_one({"a": a, "b": b})
    >>> list(features.transform_one({"a": 0.01, "b": 0.0}))
    ['y_posterior', 'cv2']
    """

    def __init__(self, columns: Sequence[str] | None = None, **settings: Unpack[Options]) -> None:
        super().__init__(**settings)
        self.columns = columns
        known = (*NUMBERS, *risk_columns(self.tracker.settings))
        if columns is None:
            columns = [name for name in known if name not in _OF_THE_GAUGE]
        elif isinstance(columns, str) or not isinstance(columns, Sequence) or not columns:
            raise InputError(f"columns={columns!r} cannot be used. Give a list, such as ['cv2'].")
        for name in columns:
            check_word("column", name, known)
        self._names = tuple(columns)

    def transform_one(self, x: Row) -> dict[str, float]:
        """The features, without learning. One that is NaN or infinite is left out."""
        step, previous = self._steps(x)
        if step.status == "warmup":
            return {}
        features = {}
        for name in self._names:
            value = getattr(previous if name in OF_THE_MODEL else step, name, math.nan)
            if math.isfinite(value):
                features[name] = value
        return features
