"""The state of a tracker or a batch fit: a few flat arrays that the kernels change in place.

A *column* is a position in the user's rows. A *slot* is a position in the model, which holds
only the assets that are live, packed into the first `d` slots. Unused slots are zero.
"""

from typing import Any, NamedTuple

import numpy as np

from regauge._kernels.lanes import WIDTH
from regauge.arrays import Floats

BACKLOG = 32
"""Rows that wait to join the scatter matrix in one BLAS call."""

PROBATION = 10
"""Returns of a new asset that are collected before it joins the model."""

N_KNOTS = 8
"""Quantiles of a row's size that are tracked for the p-value."""

_INT, _FLOAT = "<i8", "<f8"

SCALARS = np.dtype(
    [
        # Settings. NaN stands for "auto".
        ("family", _INT),
        ("gauge", _INT),
        ("moves_model", _INT),  # whether the policy re-gauges the model
        ("moves_eta", _INT),  # and whether it takes eta along
        ("half_life", _FLOAT),
        ("shrinkage", _FLOAT),
        ("alpha_min", _FLOAT),
        ("alpha_min_per_asset", _FLOAT),
        ("skip_closed", _INT),
        ("skip_stale", _INT),
        ("guard", _INT),
        ("adaptive", _INT),
        ("var_level", _FLOAT),  # 0 unless this is a portfolio's tracker
        ("lag", _INT),
        ("q_floor", _FLOAT),  # per asset, on the posterior's b over the geometric mean of Y
        # The schedule.
        ("tick", _INT),  # rows seen, closed ones aside
        ("count", _FLOAT),  # rows learned; inf if there is no 1/n phase
        ("weight", _FLOAT),  # of the EWMA
        ("weights_squared", _FLOAT),
        # Sums of each row's share z of S. It falls behind the weight w while the gauge drifts.
        ("shares", _FLOAT),
        ("shares_squared", _FLOAT),
        ("shares_cubed", _FLOAT),
        ("overlap", _FLOAT),  # sum(w z)
        ("overlap_y", _FLOAT),  # sum(w z E[Y | x])
        ("overlap_inverse", _FLOAT),  # sum(w z E[1/Y | x])
        ("seeded", _FLOAT),  # how many assets' worth of S was given, not learned
        ("skew_noise", _FLOAT),  # the variance of g, over c S
        # eta, in the working gauge.
        ("d", _INT),
        ("log_y", _FLOAT),
        ("c", _FLOAT),
        ("decay", _FLOAT),  # S and the ridge are stored over this factor, and P times it
        ("n_backlog", _INT),
        ("log_det", _FLOAT),  # of A
        ("signal", _FLOAT),  # G
        ("weight_since_rebuild", _FLOAT),
        ("rebuilt_at", _INT),
        ("singular", _INT),
        ("fragile", _INT),  # near enough to singular that one row may get there
        # The model, in the working gauge.
        ("optimism", _FLOAT),
        ("inflation", _FLOAT),
        ("spread", _FLOAT),  # c and the ridge on gamma
        ("p", _FLOAT),
        ("a", _FLOAT),
        ("b", _FLOAT),
        ("log_norm", _FLOAT),
        ("mean_y", _FLOAT),
        ("cv2", _FLOAT),
        # From the working gauge to the user's.
        ("log_scale", _FLOAT),  # to eta's gauge
        ("offset", _FLOAT),  # from there to the model's; 0 unless a policy leaves eta behind
        ("drift", _FLOAT),
        ("log_det_start", _FLOAT),  # per asset, for det_sigma_x
        ("fell_back", _INT),
        # Fast variances, as logs.
        ("common_fast", _FLOAT),
        ("common_slow", _FLOAT),
        ("recent_market", _FLOAT),  # a filtered market return
        ("leverage", _FLOAT),  # its coefficient
        ("leverage_weight", _FLOAT),
        # Alarms and risk.
        ("knots", _FLOAT, N_KNOTS),
        ("n_sizes", _INT),
        ("quantile", _FLOAT),  # the last VaR, standardised
        # Bookkeeping.
        ("n_directions", _INT),
        ("n_unsettled", _INT),  # assets that are due to join, to be seeded anew, or to leave
        ("n_duplicates", _INT),
        ("outsized_run", _INT),
    ],
    align=True,
)

ASSET = np.dtype(
    [
        ("slot", _INT),  # -1 outside the model
        ("last_quoted", _INT),  # ticks; 0 is never
        ("last_moved", _INT),
        ("last_value", _FLOAT),
        ("age", _INT),  # returns collected as a newcomer; -1 once settled
        ("due", _INT),  # the age at which a newcomer is next seeded from its own returns
        ("strikes", _FLOAT),
        ("last_strike", _INT),
        ("duplicate", _INT),
        ("xx", _FLOAT),  # a newcomer's sums of squares and products with the market factor
        ("xf", _FLOAT),
        ("ff", _FLOAT),
    ],
    align=True,
)

# Rows of `State.vectors`, by slot. The last `lag` directions follow from DIRECTIONS on.
M, G, H, RIDGE, S_DIAGONAL, P_DIAGONAL, PENDING, MARKET = range(8)
OWN_FAST, OWN_SLOW, LEVEL, SCALE, DIRECTIONS = range(8, 13)
# Rows of `State.work`, by slot or by gap.
V, U, RAW, FREE, SLOPE, SCRATCH = range(6)


class State(NamedTuple):
    scalars: Any  # one SCALARS record
    assets: Any  # one ASSET record a column
    probation: Floats  # by column: a newcomer's first returns, then the market's on those rows
    vectors: Floats
    scatter: Floats  # S without the backlog; lower triangle
    backlog: Floats
    precision: Floats  # P + PENDING PENDING'; lower triangle and whole diagonal blocks
    # The rest holds nothing between rows.
    work: Floats
    gaps: Any  # the slots that the row lacks
    panels: Floats  # three matrices for rows with gaps; their pages stay untouched until then


LASTING = State._fields[: State._fields.index("work")]


def _aligned(*shape: int) -> Floats:
    """Zeros that start on a cache line."""
    size = int(np.prod(shape))
    raw = np.zeros(size + 8)
    start = -raw.ctypes.data % 64 // 8
    return raw[start : start + size].reshape(shape)


def allocate(n_columns: int, lag: int) -> State:
    """An empty state with room for `n_columns` assets."""
    room = (max(n_columns, PROBATION) // WIDTH + 1) * WIDTH
    room += WIDTH * (room % 128 == 0)  # rows a power of two apart evict each other from the cache
    assets = np.zeros(n_columns, ASSET).view(np.recarray)
    assets["slot"] = -1
    assets["due"] = PROBATION
    return State(
        scalars=np.zeros(1, SCALARS).view(np.recarray),
        assets=assets,
        probation=np.zeros((n_columns, 2 * PROBATION)),
        vectors=_aligned(DIRECTIONS + lag, room),
        scatter=_aligned(room, room),
        backlog=_aligned(BACKLOG, room),
        precision=_aligned(room, room),
        work=_aligned(SCRATCH + 1, room),
        gaps=np.zeros(room, np.int64),
        panels=_aligned(3, room, room),
    )


def set_weights(state: State, count: float, squared: float, cubed: float) -> None:
    """Say what lies behind eta: `count` rows, whose weights have these sums of powers."""
    scalars = state.scalars
    scalars["count"], scalars["shares"], scalars["shares_cubed"] = count, 1.0, cubed
    scalars["weights_squared"] = scalars["shares_squared"] = squared


def copy_of(state: State, n_columns: int | None = None) -> State:
    """A copy of `state`, widened to `n_columns`."""
    lag = len(state.vectors) - DIRECTIONS
    twin = allocate(len(state.assets) if n_columns is None else n_columns, lag)
    for old, new in zip(state[: len(LASTING)], twin, strict=False):
        new[tuple(slice(n) for n in old.shape)] = old
    return twin
