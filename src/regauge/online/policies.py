"""Policies and gauges written in Python. They act at the same point as the built-in ones."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from regauge.adapter.online import OnlineCore
from regauge.arrays import Floats
from regauge.errors import InputError
from regauge.model.gauges import log_size
from regauge.model.mixture import Mixture
from regauge.rows import Labels
from regauge.settings import Settings
from regauge.words import POLICIES


class Rescale(NamedTuple):
    """A policy's answer: the factors on Y in the model and in eta. `Rescale()` changes nothing.

    With s = view.scale, eta_consistent answers `Rescale(s, s)` and naive `Rescale(s, 1)`.
    """

    model: float = 1.0
    eta: float = 1.0


class PolicyView:
    """What a policy sees after a row's M-step. Valid only during that call."""

    def __init__(self, core: OnlineCore, settings: Settings, labels: Labels | None) -> None:
        self._core, self._settings, self._labels = core, settings, labels

    @property
    def n_rows(self) -> int:
        """The rows seen so far, without closed and empty ones."""
        return self._core.n_rows

    @property
    def mean_y(self) -> float:
        """E[Y] of the new model."""
        return self._core.mean_y * math.exp(self._core.log_scale)

    @cached_property
    def model(self) -> Mixture:
        """The new model, in eta's gauge. Building it costs O(d^2)."""
        return self._core.model(self._labels).rescaled(math.exp(self._core.log_scale))

    @cached_property
    def scale(self) -> float:
        """The factor on Y that would put the new model into the tracker's gauge."""
        gauge = self._settings.gauge
        return math.exp(
            -log_size(self.model, gauge) if callable(gauge) else self._core.log_scale_to_gauge()
        )


Policy = Callable[[PolicyView], Rescale]


def consult(core: OnlineCore, settings: Settings, labels: Labels | None, numbers: Floats) -> None:
    """Ask the policy about the row that has just been learned, and apply its answer."""
    view = PolicyView(core, settings, labels)
    if callable(settings.policy):
        answer = settings.policy(view)
    else:
        answer = Rescale(*(view.scale if moves else 1.0 for moves in POLICIES[settings.policy]))
    try:
        log_model, log_eta = map(math.log, answer)
    except TypeError, ValueError:
        log_model = log_eta = math.nan
    if not math.isfinite(log_model + log_eta):
        raise InputError(
            f"The policy answered {answer!r} after {view.n_rows} rows. It must return "
            "Rescale(model, eta), with two positive, finite factors."
        )
    core.regauge(log_model, log_eta, numbers)
