"""The settings that the tracker and batch EM share, checked once."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, TypedDict

import numpy as np

from regauge._kernels import codes
from regauge._kernels.state import State, allocate
from regauge.errors import InputError

POLICIES = {"none": (False, False), "naive": (True, False), "eta_consistent": (True, True)}
"""Whether each re-gauges the model, and whether it takes eta along."""

# VG's density is bounded above a shape of d/2, and E[1/Y | x] above d/2 + 1.
_ALPHA_MIN = {"density": 0.1, "inverse_moment": 1.1}

REGULAR_Q_FLOOR = 0.01
"""With shrinkage, a row counts as at least a tenth of a standard deviation from mu."""

_LONGEST_LAG = 10_000


def check_word(name: str, value: object, words: Collection[str], other: str = "") -> None:
    if not (isinstance(value, str) and value in words):
        raise InputError(f"{name}={value!r} is not known. Use {', '.join(words)}{other}.")


def check_number(
    name: str, value: Any, least: float, most: float, *, whole: bool = False, other: str = ""
) -> None:
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (is_number and least <= value <= most):
        span = f"of at least {least:,}" if math.isinf(most) else f"from {least:,} to {most:,}"
        kind = "a whole number" if whole else "a number"
        raise InputError(f"{name}={value!r} cannot be used. Give {kind} {span}{other}.")


def check_gauge(gauge: object, family: str) -> None:
    if not callable(gauge):
        check_word("gauge", gauge, codes.GAUGES, ", or a function of the model")
    if gauge == "a_eq_b" and family in ("vg", "ninvg"):
        raise InputError(
            f"The {family} family has no a_eq_b gauge, because one of its a and b is 0. Use "
            "mean_y_one or geometric."
        )


def _checked_portfolios(portfolios: Any) -> dict[str, Any] | None:
    """Each portfolio as "equal", a list of weights by position, or a dict of them by label."""
    if portfolios is None:
        return None
    if not isinstance(portfolios, Mapping) or not all(isinstance(name, str) for name in portfolios):
        raise InputError('portfolios must map names to weights, such as {"all": "equal"}.')
    checked: dict[str, Any] = {}
    for name, weights in portfolios.items():
        if isinstance(weights, str):
            check_word(f"portfolios[{name!r}]", weights, ["equal"], ", a list of weights or a dict")
            checked[name] = weights
            continue
        by_label = hasattr(weights, "keys")
        given = (
            dict(weights)
            if by_label
            else dict(enumerate(np.atleast_1d(np.asarray(weights, object))))
        )
        for asset, weight in given.items():
            check_number(f"portfolios[{name!r}][{asset!r}]", weight, -(10**15), 10**15)
        if not any(given.values()):
            raise InputError(f"The portfolio {name!r} holds nothing. Give an asset a weight.")
        given = {asset: float(weight) for asset, weight in given.items()}
        checked[name] = given if by_label else list(given.values())
    return checked or None


class Options(TypedDict, total=False):
    """The keywords that make `Settings`."""

    family: str
    policy: str | Callable[..., Any]
    gauge: str | Callable[..., float]
    half_life: float | str
    warmup: int | str
    shrinkage: float | str
    alpha_min: float | str | None
    closed_rows: str
    stale_runs: str
    bad_ticks: str
    cosine_lag: int
    adaptive: bool
    portfolios: Mapping[str, Any] | None
    var_level: float
    return_type: str


def settings_from(options: Options) -> Settings:
    for name in options:
        check_word("setting", name, Options.__annotations__)
    return Settings(**options)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """See `Tracker` for what each means."""

    family: str = "auto"
    policy: str | Callable[..., Any] = "eta_consistent"
    gauge: str | Callable[..., float] = "mean_y_one"
    half_life: float | str = "auto"
    warmup: int | str = "auto"
    shrinkage: float | str = "auto"
    alpha_min: float | str | None = None
    closed_rows: str = "skip"
    stale_runs: str = "skip"
    bad_ticks: str = "guard"
    cosine_lag: int = 21
    adaptive: bool = False
    portfolios: Mapping[str, Any] | None = None
    var_level: float = 0.01
    return_type: str = "simple"

    def __post_init__(self) -> None:
        if not isinstance(self.adaptive, bool | np.bool_):
            raise InputError(f"adaptive={self.adaptive!r} cannot be used. Give True or False.")
        self.__dict__["adaptive"] = bool(self.adaptive)
        if isinstance(self.family, str) and self.family == "auto":
            # Fast variances leave Y little spread, and with that NIG's tails are thin.
            self.__dict__["family"] = "ninvg" if self.adaptive else "nig"
        self.__dict__["portfolios"] = _checked_portfolios(self.portfolios)
        check_number("var_level", self.var_level, 1e-6, 0.5)
        check_word("return_type", self.return_type, ("simple", "log"))
        check_word("family", self.family, codes.FAMILIES)
        if not callable(self.policy):
            check_word("policy", self.policy, POLICIES, ", or a callable policy")
        check_gauge(self.gauge, self.family)
        check_word("closed_rows", self.closed_rows, ("skip", "keep"))
        check_word("stale_runs", self.stale_runs, ("skip", "keep"))
        check_word("bad_ticks", self.bad_ticks, ("guard", "keep"))
        check_number("cosine_lag", self.cosine_lag, 1, _LONGEST_LAG, whole=True)
        for name, least, most in (
            ("half_life", 1, math.inf),
            ("warmup", 5, math.inf),
            ("shrinkage", 0, 100),
        ):
            if not (isinstance(value := getattr(self, name), str) and value == "auto"):
                check_number(name, value, least, most, whole=name == "warmup", other=', or "auto"')
        if self.alpha_min is not None:
            if self.family != "vg":
                raise InputError(
                    f"alpha_min bounds the shape of vg, not of {self.family}. Drop it."
                )
            if not (isinstance(self.alpha_min, str) and self.alpha_min in _ALPHA_MIN):
                check_number(
                    "alpha_min", self.alpha_min, 0, 10**6, other=", density or inverse_moment"
                )

    @property
    def is_compiled(self) -> bool:
        """Whether a row can be finished without calling the user's Python."""
        return isinstance(self.policy, str) and (
            self.policy == "none" or isinstance(self.gauge, str)
        )

    def new_state(self, n_columns: int) -> State:
        """An empty state under these settings."""
        state = allocate(n_columns, self.cosine_lag)
        scalars = state.scalars
        scalars["family"] = codes.FAMILIES.index(self.family)
        if isinstance(self.gauge, str):
            scalars["gauge"] = codes.GAUGES.index(self.gauge)
        if self.is_compiled:
            scalars["moves_model"], scalars["moves_eta"] = POLICIES[str(self.policy)]
        scalars["half_life"] = math.nan if self.half_life == "auto" else self.half_life
        scalars["shrinkage"] = math.nan if self.shrinkage == "auto" else self.shrinkage
        scalars["q_floor"] = 0.0 if self.shrinkage == 0 else REGULAR_Q_FLOOR
        if isinstance(self.alpha_min, str):
            scalars["alpha_min"], scalars["alpha_min_per_asset"] = _ALPHA_MIN[self.alpha_min], 0.5
        else:
            scalars["alpha_min"] = self.alpha_min or 0.0
        scalars["skip_closed"] = self.closed_rows == "skip"
        scalars["skip_stale"] = self.stale_runs == "skip"
        scalars["guard"] = self.bad_ticks == "guard"
        scalars["adaptive"] = self.adaptive
        scalars["lag"] = self.cosine_lag
        return state
