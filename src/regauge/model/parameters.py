"""Checks on the parameters that a user gives to `Mixture`."""

from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from regauge.arrays import Floats
from regauge.errors import InputError
from regauge.model.labelled import as_index, frozen
from regauge.rows import Labels, listing


class Arrays(NamedTuple):
    mu: Floats
    gamma: Floats
    sigma: Floats

    def moments(self, inverse_y: float, y: float) -> tuple[Floats, Floats, Floats]:
        """E[X], E[X/Y] and E[XX'/Y], given E[1/Y] and E[Y]."""
        x, x_over_y = self.mu + self.gamma * y, self.mu * inverse_y + self.gamma
        return x, x_over_y, self.sigma + np.outer(x_over_y, self.mu) + np.outer(x, self.gamma)


def checked_parameters(
    mu: Any, gamma: Any, sigma: Any, labels: Iterable[Hashable] | None
) -> tuple[Arrays, Labels | None]:
    """Two vectors and a symmetric matrix, matched by label where they have labels."""
    given = {"mu": mu, "gamma": gamma, "sigma": sigma}
    if labels is None:
        labels = next(
            (v.index for v in given.values() if isinstance(v, pd.Series | pd.DataFrame)), None
        )
    names = None if labels is None else tuple(labels)
    mu, gamma, sigma = (_finite(name, value, names) for name, value in given.items())
    mu, gamma, sigma = np.atleast_1d(mu), np.atleast_1d(gamma), np.atleast_2d(sigma)
    d = len(mu)
    if not (d and mu.shape == gamma.shape == (d,) and sigma.shape == (d, d)):
        raise InputError(
            f"mu, gamma and sigma have shapes {mu.shape}, {gamma.shape} and {sigma.shape}. They "
            "must be (d,), (d,) and (d, d)."
        )
    if names is not None and not len(set(names)) == len(names) == d:
        raise InputError(f"The labels are {listing(names)}. Give {d} different ones.")
    scale = np.sqrt(np.abs(sigma.diagonal()))
    if (np.abs(sigma - sigma.T) > 1e-8 * np.outer(scale, scale)).any():
        raise InputError("sigma is not symmetric. Pass the matrix itself, not a factor of it.")
    return Arrays(frozen(mu), frozen(gamma), frozen((sigma + sigma.T) / 2)), names


def _finite(name: str, value: Any, labels: Labels | None) -> Floats:
    if labels is not None and isinstance(value, pd.Series | pd.DataFrame):
        if any(set(axis) != set(labels) for axis in value.axes):
            raise InputError(f"{name} has other labels than {listing(labels)}. Make them agree.")
        order = as_index(labels)
        value = value.loc[order] if isinstance(value, pd.Series) else value.loc[order, order]
    try:
        array = np.asarray(value, float)
    except TypeError, ValueError:
        array = np.array(np.nan)
    if not np.isfinite(array).all():
        raise InputError(f"{name} must be an array of finite numbers.")
    return array
