"""Between the kernels' state and the public `Mixture` and `Eta`."""

import math
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg.blas import dsyrk

from regauge._kernels import codes
from regauge._kernels.jit import interpreted
from regauge._kernels.m_step import unexplained
from regauge._kernels.start import HEAD, unpack
from regauge._kernels.state import P_DIAGONAL, RIDGE, SCALARS, SCALE, G, M, State
from regauge.arrays import Floats
from regauge.errors import InputError
from regauge.model.eta import Eta
from regauge.model.labelled import labelled
from regauge.model.mixing import GIG
from regauge.model.mixture import Mixture
from regauge.model.parameters import Arrays, checked_parameters
from regauge.rows import Labels, listing
from regauge.settings import Settings

_MOST_RIDGE_PASSES = 30  # each at least halves the error


def scalars_of(state: State) -> dict[str, Any]:
    return dict(zip(SCALARS.names or (), state.scalars.item(), strict=True))


def seat(state: State, columns: Any) -> None:
    """Give the first slots to `columns`, as settled assets."""
    state.scalars["d"] = len(columns)
    state.assets["slot"][columns] = np.arange(len(columns))
    state.assets["age"][columns] = -1
    state.vectors[SCALE, : len(columns)] = 1.0


def packed(c: float, log_y: float, m: Floats, g: Floats, scatter: Floats) -> Floats:
    """eta in the working gauge, as `unpack` takes it. The ridge starts from a diagonal guess."""
    lower = scatter[np.tri(len(m), dtype=bool)]
    return np.concatenate([np.log([c, log_y]), m, g, -np.log(scatter.diagonal()), lower])


def in_units(vector: Floats, origin: Floats, unit: Floats) -> Floats:
    """A packed eta after X -> origin + unit * X."""
    d = len(unit)
    head, m, g, log_precision, lower = np.split(
        vector, [HEAD, HEAD + d, HEAD + 2 * d, HEAD + 3 * d]
    )
    units = np.outer(unit, unit)[np.tri(d, dtype=bool)]
    parts = head, origin + unit * m, unit * g, log_precision - 2 * np.log(unit), units * lower
    return np.concatenate(parts)


def slots_of(state: State) -> Any:
    """By column; -1 outside the model."""
    return state.assets.view(np.ndarray)["slot"]


def _centred(state: State, s: dict[str, Any]) -> tuple[Floats, Floats, Floats, Floats]:
    """m, g, S and the ridge, by live column. The backlog is read, not flushed, so no bit moves."""
    d, slots, order = s["d"], slots_of(state), np.arange(s["d"])
    slots, scatter = slots[slots >= 0], state.scatter[:d, :d]
    if s["n_backlog"]:
        scatter = dsyrk(1.0, state.backlog[: s["n_backlog"], :d].T, beta=1.0, c=scatter.T).T
    scatter = np.where(order[:, None] >= order, scatter, scatter.T)
    if (slots != order).any():
        scatter = scatter[np.ix_(slots, slots)]
    scatter *= s["decay"]
    m, g, ridge, unit = (state.vectors[row].take(slots) for row in (M, G, RIDGE, SCALE))
    if not s["adaptive"]:
        return m, g, scatter, s["decay"] * ridge
    scatter *= np.outer(unit, unit)  # from the standardised returns to the user's
    return m, unit * g, scatter, s["decay"] * unit**2 * ridge


def live_labels(state: State, labels: Labels | None) -> Labels | None:
    """Assets that came without labels are named by position once some of them are left out."""
    live = slots_of(state) >= 0
    if live.all():
        return labels
    return tuple(compress(labels or range(len(live)), live.tolist()))


def model_of(state: State, labels: Labels | None) -> Mixture:
    """The state's model, in the working gauge."""
    s = scalars_of(state)
    m, g, sigma, ridge = _centred(state, s)
    # Where rounding has eaten c - G, gamma is cut back as far as the kernels cut it.
    explained = s["spread"] - interpreted(unexplained)(s["spread"], s["signal"])
    share = explained / s["signal"] if s["signal"] > s["spread"] / 2 else 1.0
    gamma, root = g / s["spread"], g * math.sqrt(share / s["spread"])
    sigma.flat[:: len(g) + 1] += ridge
    sigma -= root[:, None] * root
    sigma *= s["inflation"]
    return Mixture.unchecked(
        Arrays(m - gamma, gamma, sigma),
        GIG(s["p"], s["a"], s["b"]),
        live_labels(state, labels),
        codes.FAMILIES[s["family"]],
    )


def eta_of(state: State, labels: Labels | None, scale: float) -> Eta:
    """The state's eta, with `scale` times the Y of the working gauge."""
    s, names = scalars_of(state), live_labels(state, labels)
    m, g, scatter, _ = _centred(state, s)
    eta = Eta(s["log_y"], 1.0, 1.0 + s["c"], m + g, m, scatter + np.outer(m, m)).scaled(scale)
    moments = (labelled(moment, names) for moment in (eta.x, eta.x_over_y, eta.xx_over_y))
    return Eta(eta.log_y, eta.inverse_y, eta.y, *moments)


def load_eta(state: State, eta: Eta, labels: Labels | None) -> None:
    """Seat every column, with `eta` and its M-step."""
    if not isinstance(eta, Eta):
        raise InputError(f"eta must be an Eta, such as fit.eta, not a {type(eta).__name__}.")
    (x, x_over_y, xx_over_y), _ = checked_parameters(eta.x, eta.x_over_y, eta.xx_over_y, labels)
    if len(x) != len(state.assets):
        raise InputError(f"eta has {len(x)} asset(s), but the model has {len(state.assets)}.")
    positive = 0 < eta.inverse_y < math.inf and 0 < eta.y < math.inf
    if not (positive and -math.log(eta.inverse_y) < eta.log_y < math.log(eta.y)):
        raise InputError("No law has this eta: it needs -log E[1/Y] < E[log Y] < log E[Y].")
    m = x_over_y / eta.inverse_y
    scatter = xx_over_y / eta.inverse_y - np.outer(m, m)
    if (scatter.diagonal() <= 0).any():
        raise InputError("No law has this eta: it gives an asset no variance.")
    seat(state, np.arange(len(x)))
    state.scalars["log_scale"] = -math.log(eta.inverse_y)
    log_y = eta.log_y + math.log(eta.inverse_y)
    _unpack_settled(state, packed(eta.y * eta.inverse_y - 1, log_y, m, x - m, scatter))


def settle_ridge(state: State, vector: Floats, d: int) -> Floats:
    """Move the diag(P) of the vector just unpacked toward the state's. Returns the move, in logs.

    It and the ridge are each a function of the other. This is Newton's step on each asset alone;
    with many more assets than rows, plain substitution would only halve the error.
    """
    log_precision = vector[HEAD + 2 * d : HEAD + 3 * d]
    precision, ridge = state.vectors[P_DIAGONAL, :d], state.vectors[RIDGE, :d]
    move: Floats = (np.log(precision) - log_precision) / (1 - 0.5 * ridge * precision)
    log_precision += move
    return move


def _unpack_settled(state: State, vector: Floats) -> None:
    """Unpack until the ridge and diag(P) agree, as they do in a fit."""
    s = scalars_of(state)
    for _ in range(_MOST_RIDGE_PASSES):
        unpack(state, vector)
        if s["shrinkage"] == 0 or not np.abs(settle_ridge(state, vector, s["d"])).max() > 1e-8:
            return


def is_sound(state: State) -> bool:
    """Whether the state's Sigma is positive definite."""
    s = scalars_of(state)
    return bool(not s["singular"] and s["signal"] < s["spread"])


def m_step(eta: Eta, family: str = "nig", *, alpha_min: float | str | None = None) -> Mixture:
    """The most likely model of a family, given expectations. It inverts `Mixture.eta`.

    >>> model = Mixture([0.1], [-0.5], [[2.0]], GIG.with_cv2(0.6))
    >>> m_step(model.eta).gamma.round(12)
    array([-0.5])
    """
    x = getattr(eta, "x", ())
    labels = tuple(x.index) if isinstance(x, pd.Series) else None
    state = Settings(family=family, alpha_min=alpha_min, shrinkage=0).new_state(np.size(x))
    load_eta(state, eta, labels)
    if not is_sound(state):
        raise InputError("No law has this eta: the sigma that it gives is not positive definite.")
    return model_of(state, labels).rescaled(1 / eta.inverse_y)


def singular_error(state: State, labels: Labels | None) -> InputError:
    """Name the assets in the combinations that have no variance."""
    scatter = _centred(state, scalars_of(state))[2]
    scale = np.sqrt(np.maximum(scatter.diagonal(), np.finfo(float).tiny))
    values, vectors = np.linalg.eigh(np.nan_to_num(scatter / np.outer(scale, scale)))
    share = (vectors[:, values <= max(values[0], 1e-10)] ** 2).sum(axis=1)
    names = live_labels(state, labels) or range(len(scale))
    guilty = [name for name, part in zip(names, share, strict=True) if part > 1e-4 * share.max()]
    return InputError(
        f"Sigma is singular in the columns {listing(guilty)}: one is constant, or a combination "
        'of the others. Drop one, or use shrinkage="auto" (--shrinkage auto).'
    )
