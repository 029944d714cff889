"""Assets that enter and leave. The model changes shape only while S is settled, before a rebuild.

The EWMA is too slow for a newcomer, so for a while it also keeps its own equally weighted
regression on the market. Its row of S is seeded from that, again and again as it ages, by the
change of variable x -> scale * x + shift * market: that keeps S positive definite, and keeps
whatever the EWMA has learned of its residual correlations.
"""

from typing import Any

import numpy as np

from regauge._kernels import codes, lapack
from regauge._kernels.adaptive import common_level
from regauge._kernels.cells import RETIRE_ABSENT, is_gone
from regauge._kernels.jit import inlined, kernel, phase
from regauge._kernels.matrix import dot, symmetric
from regauge._kernels.state import (
    MARKET,
    P_DIAGONAL,
    PROBATION,
    S_DIAGONAL,
    SCALE,
    SCRATCH,
    G,
    M,
    State,
    V,
)
from regauge.arrays import Floats, Marks

_LONGEST_YOUTH = 252
_CLIP = 6.0  # standard deviations, for a newcomer's own sums
_STRIKES, _STRIKE_MEMORY = 3.0, 20.0


@kernel
def _restart(asset: Any) -> None:
    asset.age, asset.due, asset.strikes = 0, PROBATION, 0.0


@kernel
def note_strikes(state: State, marks: Marks) -> None:
    """An asset that is wild again and again has changed for good, and is learned anew."""
    tick = state.scalars[0].tick
    for j in range(len(marks)):
        asset = state.assets[j]
        if marks[j] == codes.SUSPECT:
            asset.strikes = 1.0 + asset.strikes * np.exp(
                (asset.last_strike - tick) / _STRIKE_MEMORY
            )
            asset.last_strike = tick
            if asset.strikes > _STRIKES and not 0 <= asset.age < PROBATION:
                _restart(asset)


@kernel
def _add(asset: Any, x: float, market: float, deviation: float) -> None:
    x = min(max(x, -_CLIP * deviation), _CLIP * deviation)
    asset.xx += x * x
    asset.xf += x * market
    asset.ff += market * market


@kernel
def _end_probation(asset: Any, held: Floats, sizes: Floats) -> None:
    """Start the sums from the first returns, scaled by the third largest: glitches come in twos."""
    for i in range(PROBATION):
        sizes[i] = abs(held[i])
    lapack.sort(sizes, PROBATION)
    asset.xx = asset.xf = asset.ff = 0.0
    for i in range(PROBATION):
        _add(asset, held[i], held[PROBATION + i], sizes[PROBATION - 3])
    if asset.xx == 0.0:
        _restart(asset)


@kernel
def note_newcomers(state: State, row: Floats, marks: Marks, inverse_y: float) -> None:
    """Add the row, weighted by its E[1/Y | x], to each newcomer's regression."""
    s, root = state.scalars[0], np.sqrt(inverse_y)
    outside = np.exp(-0.5 * common_level(state))
    quoted = False  # if none of the market is, V holds a guess at it, made from the newcomers
    for j in range(len(row)):
        quoted |= state.assets[j].age < 0 and marks[j] == codes.OK
    market = root * dot(state.vectors[MARKET], state.work[V], s.d) if quoted else 0.0
    for j in range(len(row)):
        asset, held = state.assets[j], state.probation[j]
        if marks[j] == codes.STALE or np.isnan(row[j]):
            if asset.slot < 0 and s.tick - asset.last_moved >= RETIRE_ABSENT:
                _restart(asset)
        elif asset.age >= 0:
            x = root * row[j] * outside
            if asset.slot >= 0:
                centred = row[j] - state.vectors[M, asset.slot]
                x = root * centred / state.vectors[SCALE, asset.slot]
            if asset.age < PROBATION:
                held[asset.age], held[PROBATION + asset.age] = x, market
            else:
                _add(asset, x, market, np.sqrt(asset.xx / asset.age))
            asset.age += 1
            if asset.age == PROBATION:
                _end_probation(asset, held, state.work[SCRATCH])
            s.n_unsettled += asset.age >= asset.due


@kernel
def _admit(state: State, marks: Marks) -> None:
    s = state.scalars[0]
    for j in range(len(marks)):
        asset = state.assets[j]
        if asset.slot < 0 and asset.age >= PROBATION:
            i, variance = s.d, asset.xx / asset.age
            state.scatter[i, i] = state.vectors[S_DIAGONAL, i] = variance
            state.vectors[P_DIAGONAL, i] = 1.0 / variance
            asset.slot, marks[j] = i, codes.LISTED
            s.d += 1
            s.seeded += 1.0


@kernel
def _drop_slot(state: State, slot: int) -> None:
    """Close up every array over `slot`, and leave zeros in the slot that becomes free."""
    s, scatter = state.scalars[0], state.scatter
    s.seeded *= 1.0 - 1.0 / s.d
    s.d -= 1
    for i in range(slot, s.d):
        for j in range(i + 1):
            scatter[i, j] = scatter[i + 1, j + (j >= slot)]
    for j in range(s.d + 1):
        scatter[s.d, j] = state.precision[s.d, j] = state.precision[j, s.d] = 0.0
    for vector in range(len(state.vectors)):
        for i in range(slot, s.d + 1):
            state.vectors[vector, i] = state.vectors[vector, i + 1]
    state.work[V, s.d] = 0.0
    for j in range(len(state.assets)):
        state.assets[j].slot -= state.assets[j].slot > slot


@kernel
def _retire(state: State, marks: Marks) -> None:
    s = state.scalars[0]
    for j in range(len(marks)):
        asset = state.assets[j]
        if asset.slot >= 0 and s.d > 1 and is_gone(asset, s.tick):
            _drop_slot(state, asset.slot)
            asset.slot, asset.duplicate, marks[j] = -1, 0, codes.RETIRED
            _restart(asset)


@kernel
def _seed(state: State, asset: Any, with_market: Floats) -> None:
    """Give the asset the beta and the residual variance of its own regression."""
    s, scatter, vectors, i = state.scalars[0], state.scatter, state.vectors, asset.slot
    variance = dot(vectors[MARKET], with_market, s.d)
    beta = asset.xf / asset.ff if asset.ff > 0.0 and variance > 0.0 else 0.0
    residual = max(asset.xx - beta * asset.xf, 1e-3 * asset.xx) / (asset.age - 1)
    beta_now = with_market[i] / variance if variance > 0.0 else 0.0
    residual_now = max(scatter[i, i] - beta_now * with_market[i], 1e-3 * scatter[i, i])
    scale = np.sqrt(residual / residual_now)
    shift = beta - scale * beta_now
    own = scale * (scale * scatter[i, i] + 2.0 * shift * with_market[i]) + shift * shift * variance
    for j in range(s.d):
        scatter[max(i, j), min(i, j)] = scale * symmetric(scatter, i, j) + shift * with_market[j]
    scatter[i, i] = vectors[S_DIAGONAL, i] = own
    with_market[i] = scale * with_market[i] + shift * variance
    vectors[G, i] = scale * vectors[G, i] + shift * dot(vectors[MARKET], vectors[G], s.d)
    vectors[P_DIAGONAL, i] /= scale * scale


@kernel
def _seed_newcomers(state: State) -> None:
    s, with_market, known = state.scalars[0], state.work[SCRATCH], False
    for j in range(len(state.assets)):
        asset = state.assets[j]
        if asset.slot < 0 or asset.age < PROBATION:
            continue
        if not known:
            for i in range(s.d):
                with_market[i] = dot(state.scatter[i], state.vectors[MARKET], i + 1)
                for below in range(i):
                    with_market[below] += state.scatter[i, below] * state.vectors[MARKET, i]
            known = True
        _seed(state, asset, with_market)
        asset.due = asset.age + asset.age // 2
    for j in range(len(state.assets)):
        asset = state.assets[j]
        if asset.age >= PROBATION and (asset.age >= _LONGEST_YOUTH or asset.age * s.weight >= 1.0):
            asset.age = -1


@kernel
def weigh_market(state: State) -> None:
    """The market is the mean of the settled assets, each over its volatility."""
    market, n = state.vectors[MARKET], 0
    for j in range(len(state.assets)):
        n += state.assets[j].slot >= 0 and state.assets[j].age < 0
    for j in range(len(state.assets)):
        i = state.assets[j].slot
        if i >= 0:
            settled = state.assets[j].age < 0
            market[i] = 1.0 / (n * np.sqrt(state.scatter[i, i])) if settled else 0.0


@kernel
def find_duplicates(state: State) -> None:
    """Flag the assets that are a multiple of another one."""
    s, twins, variances = state.scalars[0], state.work[SCRATCH], state.vectors[S_DIAGONAL]
    for i in range(s.d):
        row, bar, count = state.scatter[i], (1.0 - 1e-9) * variances[i], 0
        for j in range(i):
            count += row[j] * row[j] > bar * variances[j]
        twins[i] = count
        for j in range(i if count > 0 else 0):
            twins[j] += row[j] * row[j] > bar * variances[j]
    s.n_duplicates = 0
    for j in range(len(state.assets)):
        asset = state.assets[j]
        asset.duplicate = asset.slot >= 0 and twins[asset.slot] > 0.0
        s.n_duplicates += asset.duplicate


@inlined
def review_is_due(state: State) -> bool:
    """A review costs O(d^3), so a wide model gathers its changes for longer."""
    s = state.scalars[0]
    return bool(s.n_unsettled > 0 and s.tick - s.rebuilt_at >= s.d // 16)


@phase
def review(state: State, marks: Marks) -> None:
    _admit(state, marks)
    _retire(state, marks)
    weigh_market(state)
    _seed_newcomers(state)
    find_duplicates(state)
    state.scalars[0].n_unsettled = 0
