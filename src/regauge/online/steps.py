"""What the tracker reports for a row."""

from collections.abc import Hashable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.internals import create_dataframe_from_blocks

from regauge._kernels import codes
from regauge.arrays import Floats, Marks
from regauge.rows import Labels, listing

Risks = tuple[str, ...]
"""The names of the portfolios' columns."""

_STATUS_TYPE = pd.CategoricalDtype(list(codes.STATUSES))
_NO_DETAIL = pd.array([""], dtype="str")
_NAMED = {codes.SUSPECT: "wild value in", codes.LISTED: "listed", codes.RETIRED: "retired"}
_OUTSIZED = "the whole row is far too large; is it in percent, or in prices?"


class Step(NamedTuple):
    """One row's results. The first five numbers use the model before the row, the rest after it."""

    time: Hashable
    status: str
    log_density: float
    y_posterior: float
    y_linear: float
    q_perp: float
    p_value: float
    mean_y: float
    gauge_drift: float
    cv2: float
    kappa_lev: float
    kappa: float
    kappa_lev_floor: float
    kappa_floor: float
    kappa_lev_debiased: float
    kappa_debiased: float
    cosine: float
    turnover: float
    n_assets: int
    """How many cells `log_density` covers."""
    detail: str
    """The assets behind a status of suspect, listed or retired."""
    risk: dict[str, float]
    """var_<name>, es_<name> and return_<name> for each portfolio. They are attributes too."""

    def __getattr__(self, name: str) -> float:
        if name not in self.risk:
            raise AttributeError(f"A Step has no {name}.")
        return self.risk[name]

    def to_dict(self) -> dict[str, Any]:
        """The columns of a path."""
        return dict(zip(self._fields[1:-1], self[1:], strict=False)) | self.risk


class Trace(NamedTuple):
    """A path, with what lay behind it for each asset."""

    path: pd.DataFrame
    marks: pd.DataFrame
    """The position in `STATUSES` of each cell's status."""
    directions: pd.DataFrame
    """Proportional, row by row, to Sigma^-1 gamma after the row; 0 outside the model."""


class Block(NamedTuple):
    """The arrays that the compiled loop fills."""

    numbers: Floats
    marks: Marks
    directions: Floats

    @classmethod
    def blank(cls, n: int, width: int, n_risks: int = 0, with_directions: bool = False) -> Block:
        numbers = np.empty((n, codes.STATUS + 1 + n_risks))
        return cls(numbers, np.zeros((n, width), np.int8), np.zeros((n * with_directions, width)))

    def part(self, start: int, stop: int) -> Block:
        return Block(self.numbers[start:stop], self.marks[start:stop], self.directions[start:stop])


def _detail(status: int, marks: Marks, labels: Labels | None) -> str:
    columns = np.flatnonzero(marks >= codes.RETIRED).tolist()
    names: dict[int, list[Hashable]] = {}
    for column in columns:
        names.setdefault(int(marks[column]), []).append(labels[column] if labels else column)
    parts = [f"{words} {listing(names[mark])}" for mark, words in _NAMED.items() if mark in names]
    if status == codes.SUSPECT and codes.SUSPECT not in names:
        parts.insert(0, _OUTSIZED)
    return "; ".join(parts)


def step_of(
    numbers: Floats, marks: Marks, labels: Labels | None, risks: Risks, time: Hashable
) -> Step:
    values = numbers.tolist()
    status = int(values[codes.STATUS])
    values[codes.N_ASSETS :] = (
        int(values[codes.N_ASSETS]),
        _detail(status, marks, labels) if status in _NAMED else "",
        dict(zip(risks, values[codes.VAR :], strict=True)) if risks else {},
    )
    values[:0] = time, codes.STATUSES[status]
    return tuple.__new__(Step, values)


def path_of(
    block: Block, labels: Labels | None, risks: Risks, times: pd.Index[Any] | None
) -> pd.DataFrame:
    statuses = block.numbers[:, codes.STATUS].astype(np.int8)
    details, detail_of = {"": 0}, np.zeros(len(statuses), np.int32)
    for t in np.flatnonzero((statuses >= codes.RETIRED) & (statuses <= codes.SUSPECT)).tolist():
        detail_of[t] = details.setdefault(
            _detail(statuses[t], block.marks[t], labels), len(details)
        )
    texts = pd.array(list(details), dtype="str") if len(details) > 1 else _NO_DETAIL
    # From blocks, a frame takes a tenth of the time that it takes from twenty columns.
    numbers, at = block.numbers.T, codes.N_ASSETS + 1
    floats = np.concatenate([numbers[: codes.N_ASSETS], numbers[codes.VAR :]])
    blocks: Any = [
        (pd.Categorical.from_codes(statuses, dtype=_STATUS_TYPE, validate=False), np.array([0])),
        (floats, np.array([*range(1, at), *range(at + 2, at + 2 + len(risks))])),
        (numbers[None, codes.N_ASSETS].astype(np.int64), np.array([at])),
        (texts.take(detail_of), np.array([at + 1])),
    ]
    index = pd.RangeIndex(len(statuses)) if times is None else times.view()
    path: pd.DataFrame = create_dataframe_from_blocks(blocks, index, _columns(risks).view())
    return path


@cache
def _columns(risks: Risks) -> pd.Index[Any]:
    return pd.Index([*Step._fields[1:-1], *risks])
