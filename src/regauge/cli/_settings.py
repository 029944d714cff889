"""The flags for settings and sweeps. Their values are checked where Python's are."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Collection, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager, suppress
from typing import Any

from regauge._kernels.codes import FAMILIES, GAUGES
from regauge.errors import InputError


def number_or_word(text: str) -> float | str:
    for kind in int, float:
        with suppress(ValueError):
            return kind(text)
    return text


def _portfolio(text: str) -> tuple[str, Any]:
    name, _, holdings = text.partition("=")
    if (holdings or name) == "equal":
        return name, "equal"
    with suppress(ValueError):
        pairs = [holding.rsplit(":", 1) for holding in holdings.split(",")]
        if len(weights := {asset.strip(): float(weight) for asset, weight in pairs}) == len(pairs):
            return name, weights
    raise ArgumentTypeError(f"{text!r} is not equal, or like book=AAPL:0.6,MSFT:0.4")


_NUMBER = {"type": number_or_word, "metavar": "N"}
_FLAGS: dict[str, dict[str, Any]] = {
    "family": {"choices": FAMILIES, "help": "the law of Y (default: nig; ninvg if adaptive)"},
    "policy": {
        "choices": ["eta_consistent", "none", "naive"],
        "help": "how to re-gauge after each row",
    },
    "gauge": {
        "choices": GAUGES,
        "metavar": "NAME",
        "help": f"{', '.join(GAUGES)} (default: the first)",
    },
    "half_life": _NUMBER | {"help": "the memory in rows; auto grows with the assets; inf is 1/t"},
    "warmup": _NUMBER | {"help": "the rows of the batch warm start, or auto"},
    "shrinkage": _NUMBER | {"help": "auto, or the strength of the ridge; 0 is none"},
    "alpha_min": _NUMBER | {"help": "a floor on vg's shape: a number, density or inverse_moment"},
    "closed_rows": {"choices": ["skip", "keep"], "help": "rows that are all zero (default: skip)"},
    "stale_runs": {
        "choices": ["skip", "keep"],
        "help": "runs of one value in one asset (default: skip)",
    },
    "bad_ticks": {"choices": ["guard", "keep"], "help": "whether to cap what wild values teach"},
    "cosine_lag": _NUMBER | {"help": "the rows between the cosine's directions (default: 21)"},
    "adaptive": {"action": "store_const", "const": True, "help": "add fast variances"},
    "portfolios": {
        "type": _portfolio,
        "nargs": "+",
        "action": "extend",
        "metavar": "SPEC",
        "help": "for VaR and ES: equal, or NAME=ASSET:WEIGHT,ASSET:WEIGHT",
    },
    "var_level": _NUMBER | {"help": "the tail probability of VaR and ES (default: 0.01)"},
    "return_type": {
        "choices": ["simple", "log"],
        "help": "log makes returns simple before a portfolio sums them",
    },
}
FORECASTING = ("adaptive", "portfolios", "var_level", "return_type")


def add_settings(
    parser: ArgumentParser,
    note: str,
    *,
    without: Collection[str] = (),
    several: Collection[str] = (),
) -> None:
    """Add a flag for each setting. Those in `several` take a list."""
    group = parser.add_argument_group("settings", note)
    for name, flag in _FLAGS.items():
        if name not in without:
            many: dict[str, Any] = {"nargs": "+"} if name in several else {}
            group.add_argument("--" + name.replace("_", "-"), **flag, **many)


def settings_of(args: Namespace) -> Any:
    """The settings that were given, as keywords."""
    given = {name: value for name in _FLAGS if (value := getattr(args, name, None)) is not None}
    if "portfolios" in given:
        given["portfolios"] = dict(given["portfolios"])
    return given


def add_sweep_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--scheduler",
        metavar="ADDRESS",
        help="run sweeps on this Dask cluster, not on this machine's cores",
    )


@contextmanager
def executor_of(args: Namespace) -> Iterator[Executor | None]:
    if args.scheduler is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask. Install it with: pip install ".[dask]"') from None
    try:
        client = Client(args.scheduler, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {args.scheduler}: {error}") from None
    with client:
        yield client.get_executor(pure=False)
