"""A state of the kernels as a `Mixture` and an `Eta`, and back."""

import math

import numpy as np

from regauge._kernels.config import config_of
from regauge._kernels.covariance import dense
from regauge._kernels.covariance.store import room_for
from regauge._kernels.native.parts import Values
from regauge._kernels.start import unpack
from regauge._kernels.state import State
from regauge._kernels.tuning import PROBATION
from regauge.adapter.packed import log_precisions, pack
from regauge.arrays import Floats, Integers
from regauge.errors import InputError
from regauge.model.eta import Eta
from regauge.model.labelled import labelled
from regauge.model.mixing import GIG
from regauge.model.mixture import Mixture
from regauge.model.parameters import Arrays, checked_parameters
from regauge.rows import Labels, listing
from regauge.settings import Settings
from regauge.words import FAMILIES

_MOST_RIDGE_PASSES = 30  # each at least halves the error


def sizes_for(
    n_assets: int, n_columns: int, lag: int = 1, any_gaps: bool = False
) -> dict[str, int]:
    """The axes of a state. A tracker works on a row's gaps or its cells, whichever are fewer."""
    room = room_for(max(n_assets, PROBATION))  # a newcomer's first returns are sorted in one line
    return {"slot": room, "column": n_columns, "gap": room if any_gaps else room // 2, "lag": lag}


def d_of(state: Values) -> int:
    """The assets in a state's `values`. Like any number that they lack, it starts at 0."""
    return int(state.get("covariance", {}).get("d", 0))


class Core:
    """A state, with the settings that the kernels read. It has no model until assets are seated.

    Where a method takes `labels`, they are those of all the state's columns, or None.
    """

    def __init__(self, settings: Settings, sizes: dict[str, int]) -> None:
        self._config, self._state = config_of(settings), State(**sizes)

    def adopt(self, settings: Settings) -> None:
        """Go on under other settings. Copies of this core keep theirs."""
        self._config = config_of(settings)

    @property
    def d(self) -> int:
        """The number of assets in the model."""
        return self._state.covariance.d

    @property
    def is_sound(self) -> bool:
        """Whether Sigma is positive definite."""
        cov = self._state.covariance
        return bool(not cov.singular and cov.signal < cov.spread)

    @property
    def mixing(self) -> GIG:
        """The law of Y in the working gauge."""
        return GIG(*self._state.law[:3])

    @property
    def live(self) -> Integers:
        """The columns of the assets in the model."""
        return np.flatnonzero(self._state.universe.slot >= 0)

    def _slots(self) -> Integers:
        """Of the live assets, in the order of their columns."""
        slots = self._state.universe.slot
        return slots[slots >= 0]

    def live_labels(self, labels: Labels | None) -> Labels | None:
        """Assets that came without labels are named by position once some of them are left out."""
        slots = self._state.universe.slot
        if len(slots) == self.d:
            return labels
        live = self.live.tolist()
        return tuple(live if labels is None else map(labels.__getitem__, live))

    def model(self, labels: Labels | None) -> Mixture:
        """In the working gauge."""
        cov, slots = self._state.covariance, self._slots()
        sigma = dense.sigma_of(cov, self._state.eta.g, slots)
        m, g = self._state.eta.m[slots], self._state.eta.g[slots]
        gamma, family = g / cov.spread, FAMILIES[self._config.family]
        arrays = Arrays(m - gamma, gamma, sigma)
        return Mixture.unchecked(arrays, self.mixing, self.live_labels(labels), family)

    def eta(self, labels: Labels | None, scale: float) -> Eta:
        """With `scale` times the Y of the working gauge."""
        slots, own, names = self._slots(), self._state.eta, self.live_labels(labels)
        m, g, scatter = own.m[slots], own.g[slots], dense.scatter_of(self._state.covariance, slots)
        of_y = float(own.log_y), 1.0, 1.0 + float(own.c)
        eta = Eta(*of_y, m + g, m, scatter + np.outer(m, m)).scaled(scale)
        moments = (labelled(moment, names) for moment in (eta.x, eta.x_over_y, eta.xx_over_y))
        return Eta(eta.log_y, eta.inverse_y, eta.y, *moments)

    def seat(self, columns: Integers, n_rows: int | None = None) -> None:
        """Make these columns the model's assets. `n_rows` of equal weight lie behind its eta."""
        self._state.universe.seat(columns)
        self._state.covariance.d = len(columns)
        if n_rows is not None:
            self._state.weights.stand_for(n_rows, n_rows**-1, n_rows**-2)

    def unpack(self, packed: Floats) -> None:
        """Take a packed eta for the seated assets, and do its M-step."""
        unpack(self._config, self._state, packed)

    def settle_ridge(self, packed: Floats) -> Floats:
        """Move the diag(P) of the eta just unpacked toward the state's. Returns the move, in logs.

        It and the ridge are each a function of the other. This is Newton's step on each asset
        alone; with many more assets than rows, plain substitution would leave 3/4 of the error.
        """
        logs = log_precisions(packed, self.d)
        precisions, ridge = dense.precisions_and_ridge(self._state.covariance)
        move: Floats = (np.log(precisions) - logs) / (1 - 0.75 * ridge * precisions)
        logs += move
        return move

    def load_eta(self, eta: Eta, labels: Labels | None) -> None:
        """Seat every column, with `eta` and its M-step."""
        if not isinstance(eta, Eta):
            raise InputError(f"eta must be an Eta, such as fit.eta, not a {type(eta).__name__}.")
        (x, x_over_y, xx_over_y), _ = checked_parameters(eta.x, eta.x_over_y, eta.xx_over_y, labels)
        if len(x) != (width := self._state.sizes["column"]):
            raise InputError(f"eta has {len(x)} asset(s), but the model has {width}.")
        positive = 0 < eta.inverse_y < math.inf and 0 < eta.y < math.inf
        if not (positive and -math.log(eta.inverse_y) < eta.log_y < math.log(eta.y)):
            raise InputError("No law has this eta: it needs -log E[1/Y] < E[log Y] < log E[Y].")
        m = x_over_y / eta.inverse_y
        scatter = xx_over_y / eta.inverse_y - np.outer(m, m)
        if (scatter.diagonal() <= 0).any():
            raise InputError("No law has this eta: it gives an asset no variance.")
        self.seat(np.arange(width))
        self._state.gauge.to_eta = -math.log(eta.inverse_y)
        log_y = eta.log_y + math.log(eta.inverse_y)
        packed = pack(eta.y * eta.inverse_y - 1, log_y, m, x - m, scatter)
        for _ in range(_MOST_RIDGE_PASSES):  # until the ridge and diag(P) agree, as in a fit
            self.unpack(packed)
            if self._config.shrinkage == 0 or not np.abs(self.settle_ridge(packed)).max() > 1e-8:
                return

    def singular_error(self, labels: Labels | None) -> InputError:
        """Name the assets in the combinations that have no variance."""
        scatter = dense.scatter_of(self._state.covariance, self._slots())
        scale = np.sqrt(np.maximum(scatter.diagonal(), np.finfo(float).tiny))
        values, vectors = np.linalg.eigh(np.nan_to_num(scatter / np.outer(scale, scale)))
        share = (vectors[:, values <= max(values[0], 1e-10)] ** 2).sum(axis=1)
        names = self.live_labels(labels) or range(self.d)
        guilty = [names[i] for i in np.flatnonzero(share > 1e-4 * share.max())]
        return InputError(
            f"Sigma is singular in the columns {listing(guilty)}: one is constant, or a "
            'combination of the others. Drop one, or use shrinkage="auto" (--shrinkage auto).'
        )
