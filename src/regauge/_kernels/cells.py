"""What a row's cells are: returns, gaps, stale quotes, or a closed market."""

from typing import Any

import numpy as np

from regauge._kernels import codes
from regauge._kernels.jit import inlined, kernel, reduction
from regauge._kernels.state import M, State, V
from regauge.arrays import Floats, Marks

STALE_FROM = 5
"""A run of one value, mostly of zeros, is a stale quote from this row of it on."""

RETIRE_ABSENT, RETIRE_STALE = 21, 126
"""An asset leaves the model after this many rows without a quote, or without a move."""


@reduction
def count_bad(row: Floats) -> int:
    count = 0
    for j in range(len(row)):
        count += abs(row[j]) > codes.LARGEST_VALUE
    return count


@kernel
def idle_status(row: Floats, skip_closed: bool) -> int:
    """EMPTY if no cell has a value, CLOSED if two or more have and all are zero, or else OK."""
    zeros = 0
    for j in range(len(row)):
        if abs(row[j]) > 0.0:
            return codes.OK
        zeros += row[j] == 0.0
    if zeros == 0:
        return codes.EMPTY
    return codes.CLOSED if zeros >= 2 and skip_closed else codes.OK


@inlined
def read_cell(asset: Any, value: float, tick: int, skip_stale: bool, record: bool) -> int:
    """OK, MISSING or STALE. If `record`, the asset's clocks are advanced."""
    if np.isnan(value):
        return codes.MISSING
    live = value != asset.last_value or asset.last_quoted == 0 or not skip_stale
    if record:
        asset.last_quoted, asset.last_value = tick, value
        if live:
            asset.last_moved = tick
    return codes.OK if live or tick - asset.last_moved < STALE_FROM - 1 else codes.STALE


@kernel
def is_gone(asset: Any, tick: int) -> bool:
    return bool(
        tick - asset.last_quoted >= RETIRE_ABSENT or tick - asset.last_moved >= RETIRE_STALE
    )


@inlined
def gather(state: State, row: Floats, marks: Marks, record: bool) -> tuple[int, int]:
    """Put x - m into V by slot, with zeros in the gaps, and mark each cell.

    Returns the number of gaps, and the number of newcomers' cells.
    """
    s, v, m = state.scalars[0], state.work[V], state.vectors[M]
    tick, skip_stale = s.tick + 1, s.skip_stale != 0
    k = newcomers = leaving = 0
    for j in range(len(row)):
        asset = state.assets[j]
        slot, mark = asset.slot, read_cell(asset, row[j], tick, skip_stale, record)
        if mark == codes.OK:
            if slot >= 0:
                v[slot] = row[j] - m[slot]
            else:
                mark = codes.ENTERING
            newcomers += asset.age >= 0
        elif slot >= 0:
            v[slot] = 0.0
            state.gaps[k] = slot
            k += 1
            leaving += is_gone(asset, tick)
        elif mark == codes.MISSING:
            mark = codes.OK  # not listed yet, or long gone: nothing is amiss
        marks[j] = mark
    if record:
        s.tick = tick
        s.n_unsettled += leaving
    return k, newcomers
