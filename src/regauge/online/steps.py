"""The numbers that the compiled loop leaves, as a Step or as a path of them."""

from collections.abc import Callable, Hashable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.internals import create_dataframe_from_blocks

from regauge._kernels.columns import (
    ASSETS,
    COLUMN,
    EVERYTHING,
    MARKET,
    N_OWN,
    PATH_COLUMNS,
    SURPRISING,
    Step,
)
from regauge.adapter.tracking import Block
from regauge.arrays import Floats, Marks
from regauge.rows import Labels, listing
from regauge.words import LISTED, RETIRED, STATUSES, SUSPECT

type Risks = tuple[str, ...]
"""The names of the portfolios' columns."""

_N_ASSETS, _STATUS, _CAUSE, _P_VALUE = COLUMN.n_assets, COLUMN.status, COLUMN.cause, COLUMN.p_value
_CAUSES = {MARKET: "market", EVERYTHING: "everything", ASSETS: "assets"}
_STATUS_TYPE = pd.CategoricalDtype(list(STATUSES))
_TEXTS: Any = pd.arrays.ArrowStringArray
_TEXT_TYPE = pd.StringDtype("pyarrow", np.nan)
_NAMED = {SUSPECT: "wild value in", LISTED: "listed", RETIRED: "retired"}
_OUTSIZED = "the whole row is far too large; is it in percent, or in prices?"


class Trace(NamedTuple):
    """A path, with what lay behind it for each asset."""

    path: pd.DataFrame
    marks: pd.DataFrame
    """The position in `STATUSES` of each cell's status."""
    directions: pd.DataFrame
    """Proportional, row by row, to Sigma^-1 gamma after the row; 0 outside the model."""


def _detail(status: int, marks: Marks, labels: Labels | None) -> str:
    columns = np.flatnonzero(marks >= RETIRED).tolist()
    names: dict[int, list[Hashable]] = {}
    for column in columns:
        names.setdefault(int(marks[column]), []).append(labels[column] if labels else column)
    parts = [f"{words} {listing(names[mark])}" for mark, words in _NAMED.items() if mark in names]
    if status == SUSPECT and SUSPECT not in names:
        parts.insert(0, _OUTSIZED)
    return "; ".join(parts)


def _cause(numbers: list[float], labels: Labels | None) -> str:
    culprits = [int(j) for j in numbers[COLUMN.culprit : N_OWN] if j == j]
    names = ", ".join(str(labels[j] if labels else j) for j in culprits)
    return _CAUSES[int(numbers[_CAUSE])] + (f": {names}" if culprits else "")


def _texts(n: int, at: list[int], text_of: Callable[[int], str]) -> Any:
    """A column that is empty but for some rows. From buffers, it costs a fraction of pd.array."""
    texts, ends = [text_of(t).encode() for t in at], np.zeros(n + 1, np.int64)
    if at:
        ends[1:][at] = list(map(len, texts))
        ends = ends.cumsum()
    array = pa.LargeStringArray.from_buffers(n, pa.py_buffer(ends), pa.py_buffer(b"".join(texts)))
    return _TEXTS(array, dtype=_TEXT_TYPE)


def step_of(
    numbers: Floats, marks: Marks, labels: Labels | None, risks: Risks, time: Hashable
) -> Step:
    values = numbers.tolist()
    status = int(values[_STATUS])
    values[_N_ASSETS:] = (
        int(values[_N_ASSETS]),
        _detail(status, marks, labels) if status in _NAMED else "",
        _cause(values, labels) if values[_CAUSE] >= 0 and values[_P_VALUE] < SURPRISING else "",
        dict(zip(risks, values[N_OWN:], strict=True)) if risks else {},
    )
    values[:0] = time, STATUSES[status]
    return tuple.__new__(Step, values)


def path_of(
    block: Block, labels: Labels | None, risks: Risks, times: pd.Index[Any] | None
) -> pd.DataFrame:
    statuses = block.numbers[:, _STATUS].astype(np.int8)
    n, marks = len(statuses), block.marks
    named = np.flatnonzero((statuses >= RETIRED) & (statuses <= SUSPECT)).tolist()
    details = _texts(n, named, lambda t: _detail(statuses[t], marks[t], labels))
    surprising = (block.numbers[:, _CAUSE] >= 0) & (block.numbers[:, _P_VALUE] < SURPRISING)
    causes = _texts(
        n, np.flatnonzero(surprising).tolist(), lambda t: _cause(block.numbers[t].tolist(), labels)
    )
    # From blocks, a frame takes a tenth of the time that it takes from twenty columns.
    numbers, at = block.numbers.T, PATH_COLUMNS.index("n_assets")
    floats = numbers[:_N_ASSETS]
    if risks:
        floats = np.concatenate([floats, numbers[N_OWN:]])
    blocks: Any = [
        (pd.Categorical.from_codes(statuses, dtype=_STATUS_TYPE, validate=False), np.array([0])),
        (floats, np.array([*range(1, at), *range(at + 3, at + 3 + len(risks))])),
        (numbers[None, _N_ASSETS].astype(np.int64), np.array([at])),
        (details, np.array([at + 1])),
        (causes, np.array([at + 2])),
    ]
    index = pd.RangeIndex(len(statuses)) if times is None else times.view()
    path: pd.DataFrame = create_dataframe_from_blocks(blocks, index, _columns(risks).view())
    return path


@cache
def _columns(risks: Risks) -> pd.Index[Any]:
    return pd.Index([*PATH_COLUMNS, *risks])
