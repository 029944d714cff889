"""The flags for settings. Their values are checked where Python's are."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from regauge.settings import SETTINGS, Setting, defaults_for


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


def _flag(name: str, setting: Setting) -> dict[str, Any]:
    """What `add_argument` needs for a setting."""
    if name == "portfolios":
        words = "for VaR and ES: equal, or NAME=ASSET:WEIGHT,ASSET:WEIGHT"
        return {
            "type": _portfolio,
            "nargs": "+",
            "action": "extend",
            "metavar": "SPEC",
            "help": words,
        }
    if name == "var_level":
        words = f"{setting.help} (default: {setting.default})"
        return {"type": float, "nargs": "+", "metavar": "N", "help": words}
    if setting.default is False:
        return {"action": "store_const", "const": True, "help": setting.help}
    default = "" if setting.default is None else f" (default: {setting.default})"
    if setting.numbers:
        words = "".join(f"; or {word}" for word in setting.words if word != setting.default)
        return {"type": number_or_word, "metavar": "N", "help": setting.help + words + default}
    return {"choices": setting.words, "help": setting.help + default}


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
    for name, setting in SETTINGS.items():
        if name not in without:
            many: dict[str, Any] = {"nargs": "+"} if name in several else {}
            group.add_argument("--" + name.replace("_", "-"), **_flag(name, setting), **many)


def settings_of(args: Namespace, kind: str = "returns") -> Any:
    """The settings that were given, and the defaults for input of this `kind`, as keywords."""
    given = {name: value for name in SETTINGS if (value := getattr(args, name, None)) is not None}
    if "portfolios" in given:
        given["portfolios"] = dict(given["portfolios"])
    return {**defaults_for(kind), **given}
