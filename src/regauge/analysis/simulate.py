"""Synthetic streams whose truth is known."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from regauge.checks import check_number
from regauge.errors import InputError
from regauge.limits import MAX_ASSETS, MAX_CELLS
from regauge.model.mixing import GIG
from regauge.model.mixture import Mixture

DIRECTION = "direction_"
"""The prefix of the truth's columns that hold Sigma^-1 gamma."""

_FIRST_DAY, _MOST_DATED_ROWS = "2000-01-03", 50_000


@dataclass(frozen=True, eq=False)
class Stream:
    """The result of `simulate`. `replay` and `compare` take it whole, and score against it."""

    returns: pd.DataFrame
    truth: pd.DataFrame
    """By row: y, scale, cv2, kappa_lev, kappa, log_density, and direction_<asset>."""
    model: Mixture
    """The law of the first row."""


def simulate(
    n: int = 2520,
    d: int = 10,
    *,
    family: str = "nig",
    cv2: float = 0.6,
    kappa_lev: float = 0.3,
    correlation: float = 0.3,
    volatility: float = 0.01,
    rotation: float = 0.0,
    jump_at: int | None = None,
    jump_size: float = 2.0,
    seed: int = 0,
) -> Stream:
    """n rows of d equally correlated assets with mean zero, skewed down along the market.

    Over the stream gamma turns by `rotation` degrees in the Sigma metric, at constant kappa. From
    row `jump_at` on, counted from 0, returns are `jump_size` times as large.

    >>> stream = simulate(100, 3, kappa_lev=0.2)
    >>> stream.returns.shape, round(stream.model.kappa_lev, 12)
    ((100, 3), 0.2)
    """
    check_number("d", d, 1, MAX_ASSETS, whole=True)
    check_number("n", n, 1, MAX_CELLS // d, whole=True)
    check_number("kappa_lev", kappa_lev, 0, 100)
    check_number("correlation", correlation, 0, 0.999)
    check_number("volatility", volatility, 1e-12, 1e12)
    check_number("rotation", rotation, -(10**6), 10**6)
    check_number("jump_size", jump_size, 1e-6, 10**6)
    check_number("seed", seed, 0, math.inf, whole=True)
    if jump_at is not None:
        check_number("jump_at", jump_at, 1, n - 1, whole=True)
    if rotation and d == 1:
        raise InputError("With one asset gamma has nowhere to turn. Give d of 2 or more.")

    sigma = volatility**2 * ((1 - correlation) * np.eye(d) + correlation)
    # The market and a spread across it: eigenvectors of sigma, so each is its own Sigma^-1 gamma.
    plane = np.stack([-np.ones(d), np.linspace(-1, 1, d)])
    variances = volatility**2 * np.array([[1 + (d - 1) * correlation], [1 - correlation]])
    plane *= np.sqrt(kappa_lev * variances) / np.linalg.norm(plane, axis=1, keepdims=True)
    labels = [f"A{i + 1:0{len(str(d))}}" for i in range(d)]
    model = Mixture(
        -plane[0], plane[0], sigma, GIG.with_cv2(cv2, family), labels=labels, family=family
    )

    rng = np.random.default_rng(seed)
    y = model.mixing.rvs(n, rng)
    rows = model.rows_given(y, rng)
    log_density = model.logpdf(rows)
    angle = np.radians(rotation) * np.arange(n) / n
    turn = np.stack([np.cos(angle), np.sin(angle)], axis=1)
    if rotation and kappa_lev:
        # Turning each row within the plane keeps sigma, and so keeps the row's density.
        first, second = (rows @ (plane / variances).T / kappa_lev).T
        turned = first[:, None] * turn + second[:, None] * turn[:, ::-1] * [-1, 1]
        rows += (turned - np.stack([first, second], axis=1)) @ plane
    scale = np.where(np.arange(n) >= (n if jump_at is None else jump_at), jump_size, 1.0)

    index = (
        pd.bdate_range(_FIRST_DAY, periods=n, name="date")
        if n <= _MOST_DATED_ROWS
        else pd.RangeIndex(n, name="row")
    )
    facts = {"y": y, "scale": scale, "cv2": cv2, "kappa_lev": kappa_lev, "kappa": kappa_lev * cv2}
    truth = pd.DataFrame(facts | {"log_density": log_density - d * np.log(scale)}, index)
    directions = turn @ (plane / variances) / scale[:, None]
    truth = truth.join(pd.DataFrame(directions, index, [DIRECTION + label for label in labels]))
    return Stream(pd.DataFrame(rows * scale[:, None], index, labels), truth, model)
