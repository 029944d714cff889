"""The settings. `Options` declares each once; the checks, the flags and the help follow from it."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, make_dataclass
from typing import TYPE_CHECKING, Annotated, Any, TypedDict, Unpack, get_args

from regauge.checks import check_number, check_word
from regauge.errors import InputError
from regauge.positions import checked_positions
from regauge.words import FAMILIES, FAMILY_FIXES, GAUGES, POLICIES

ALPHA_MIN_OVER_HALF_D = {"density": 0.1, "inverse_moment": 1.1}
"""VG's density is bounded above a shape of d/2, and E[1/Y | x] above d/2 + 1."""

_AUTO, _SKIP_OR_KEEP = ("auto",), ("skip", "keep")


@dataclass(frozen=True)
class Setting:
    """A setting's default, its meaning, and the values that it takes beside the default."""

    default: Any
    help: str
    words: tuple[str, ...] = ()
    numbers: tuple[float, float] | None = None  # the least and the most
    whole: bool = False
    python: str = ""  # what a callable is to it, if it takes one
    convert: Callable[[str, Any], Any] | None = None  # checks a value that is none of those

    @property
    def values(self) -> str:
        """In words, for a help text."""
        kinds = [*self.words, *["a number"] * bool(self.numbers), *filter(None, [self.python])]
        return f" ({', '.join(kinds)})" if self.words else ""

    def checked(self, name: str, value: Any) -> Any:
        if self.convert:
            return self.convert(name, value)
        is_word = isinstance(value, str) and value in (*self.words, self.default)
        if is_word or value is self.default or (self.python and callable(value)):
            return value
        if self.numbers:
            other = "".join(f', or "{word}"' for word in self.words)
            check_number(name, value, *self.numbers, whole=self.whole, other=other)
        else:
            check_word(name, value, self.words, self.python and f", or {self.python}")
        return value


def _true_or_false(name: str, value: Any) -> bool:
    if not (
        isinstance(value, bool) or (getattr(value, "dtype", None) == "bool" and not value.ndim)
    ):
        raise InputError(f"{name}={value!r} cannot be used. Give True or False.")
    return bool(value)


def _portfolios(_: str, portfolios: Any) -> dict[str, Any] | None:
    if portfolios is None:
        return None
    if not isinstance(portfolios, Mapping) or not all(isinstance(name, str) for name in portfolios):
        raise InputError('portfolios must map names to weights, such as {"all": "equal"}.')
    return {
        name: checked_positions(f"portfolios[{name!r}]", positions)
        for name, positions in portfolios.items()
    } or None


def checked_levels(name: str, levels: Any) -> tuple[float, ...]:
    """One tail probability or several, each once."""
    several = isinstance(levels, Iterable) and not isinstance(levels, str)
    for level in (levels := list(levels) if several else [levels]) or [None]:
        if isinstance(level, float) and 0.5 < level < 1:
            raise InputError(
                f"{name}={level} is a confidence, but a level here is the chance of a worse loss. "
                f"Give {1 - level:.6g}."
            )
        check_number(name, level, 1e-6, 0.5)
    return tuple(dict.fromkeys(map(float, levels)))


def _var_level(name: str, levels: Any) -> float | tuple[float, ...]:
    levels = checked_levels(name, levels)
    return levels[0] if len(levels) == 1 else levels  # type: ignore[no-any-return]


class Options(TypedDict, total=False):
    """The keywords of `Tracker`, and of all that is built on it."""

    family: Annotated[str, Setting("auto", "the law of Y; auto is nig", FAMILIES)]
    policy: Annotated[
        str | Callable[..., Any],
        Setting(
            "eta_consistent",
            "how to re-gauge after each row",
            tuple(POLICIES),
            python="a callable policy",
        ),
    ]
    gauge: Annotated[
        str | Callable[..., float],
        Setting(
            "mean_y_one", "what fixes the scale of Y", GAUGES, python="a function of the model"
        ),
    ]
    half_life: Annotated[
        float | str,
        Setting(
            "auto",
            "the memory in rows; auto grows with the assets; inf is 1/t",
            _AUTO,
            (1, math.inf),
        ),
    ]
    warmup: Annotated[
        int | str,
        Setting("auto", "the rows of the batch warm start", _AUTO, (5, math.inf), whole=True),
    ]
    shrinkage: Annotated[
        float | str,
        Setting("auto", "the strength of the ridge; 0 is the plain recursion", _AUTO, (0, 100)),
    ]
    alpha_min: Annotated[
        float | str | None,
        Setting(None, "a floor on the shape of vg", tuple(ALPHA_MIN_OVER_HALF_D), (0, 10**6)),
    ]
    closed_rows: Annotated[
        str, Setting("skip", "rows in which two or more assets are all zero", _SKIP_OR_KEEP)
    ]
    stale_runs: Annotated[
        str,
        Setting(
            "skip", "long repeats of one value; keep also takes no gap for a halt", _SKIP_OR_KEEP
        ),
    ]
    bad_ticks: Annotated[
        str, Setting("guard", "whether to cap what a wild value teaches", ("guard", "keep"))
    ]
    price_like: Annotated[
        str,
        Setting("refuse", "values that look like prices or 1 + r", ("refuse", "warn", "keep")),
    ]
    cosine_lag: Annotated[
        int,
        Setting(21, "the rows between the cosine's two directions", (), (1, 10_000), whole=True),
    ]
    adaptive: Annotated[
        bool,
        Setting(False, "forecast with several clocks, beside eta", convert=_true_or_false),
    ]
    portfolios: Annotated[
        Mapping[str, Any] | None,
        Setting(None, "positions by name, for VaR and ES", convert=_portfolios),
    ]
    var_level: Annotated[
        float | Sequence[float],
        Setting(0.01, "the tail probability of VaR and ES, or several", convert=_var_level),
    ]
    return_type: Annotated[
        str,
        Setting(
            "auto",
            "how returns become money; auto is log if regauge made them from prices, else simple",
            ("auto", "simple", "log", "percent", "difference"),
        ),
    ]


SETTINGS: dict[str, Setting] = {
    name: get_args(annotation)[1] for name, annotation in Options.__annotations__.items()
}

if TYPE_CHECKING:

    class _Fields:
        def __init__(self, **options: Unpack[Options]) -> None: ...
        def __getattr__(self, name: str) -> Any: ...

else:
    _Fields = make_dataclass(
        "Settings",
        [(name, Any, setting.default) for name, setting in SETTINGS.items()],
        namespace={"__post_init__": None},  # so that __init__ calls the one below
        frozen=True,
        kw_only=True,
    )


class Settings(_Fields):
    """Checked `Options`, as a frozen dataclass with the defaults filled in."""

    def __post_init__(self) -> None:
        values = vars(self)
        values.update({name: each.checked(name, values[name]) for name, each in SETTINGS.items()})
        if self.family == "auto":
            values["family"] = "nig"
        check_gauge(self.gauge, self.family)
        if self.alpha_min is not None and self.family != "vg":
            raise InputError(f"alpha_min bounds the shape of vg, not of {self.family}. Drop it.")

    def replaced(self, **changes: Any) -> Settings:
        return settings_from(vars(self) | changes)

    @property
    def var_levels(self) -> tuple[float, ...]:
        return self.var_level if isinstance(self.var_level, tuple) else (self.var_level,)

    @property
    def is_compiled(self) -> bool:
        """Whether a row can be finished without calling the user's Python."""
        return isinstance(self.policy, str) and (
            self.policy == "none" or isinstance(self.gauge, str)
        )


def settings_from(options: Mapping[str, Any]) -> Settings:
    for name in options:
        check_word("setting", name, SETTINGS)
    return Settings(**options)


def defaults_for(kind: str) -> Options:
    """The defaults for input of this kind. Returns that were made from prices are no prices."""
    return {} if kind == "returns" else {"price_like": "keep"}


def has_gauge(family: str, gauge: object) -> bool:
    return not (gauge == "a_eq_b" and FAMILY_FIXES[family].keys() & {"a", "b"})


def check_gauge(gauge: object, family: str) -> None:
    SETTINGS["gauge"].checked("gauge", gauge)
    if not has_gauge(family, gauge):
        raise InputError(
            f"The {family} family has no a_eq_b gauge, because one of its a and b is 0. Use "
            "mean_y_one or geometric."
        )
