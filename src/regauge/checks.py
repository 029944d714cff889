"""Checks of a single argument."""

import math
import os
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

from regauge.errors import InputError


def check_word(name: str, value: object, words: Collection[str], other: str = "") -> None:
    if not (isinstance(value, str) and value in words):
        raise InputError(f"{name}={value!r} is not known. Use {', '.join(words)}{other}.")


def check_path(file: object) -> None:
    if not isinstance(file, str | os.PathLike):
        raise InputError(
            f"Expected the path of a state file, not a {type(file).__name__}. To keep a tracker "
            "in memory or in an open file, use pickle."
        )


def check_number(
    name: str, value: Any, least: float, most: float, *, whole: bool = False, other: str = ""
) -> None:
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (is_number and least <= value <= most):
        span = f"of at least {least:,}" if math.isinf(most) else f"from {least:,} to {most:,}"
        kind = "a whole number" if whole else "a number"
        raise InputError(f"{name}={value!r} cannot be used. Give {kind} {span}{other}.")
