"""Checks of a book's assets against a tracker's."""

import warnings
from collections.abc import Hashable, Sequence
from difflib import get_close_matches
from typing import Any

from regauge.errors import InputError, RegaugeWarning
from regauge.rows import listing


def check_length(name: str, positions: Any, assets: Sequence[Hashable]) -> None:
    if isinstance(positions, list) and len(positions) != len(assets):
        raise InputError(
            f"{name} has {len(positions)} weight(s) for {len(assets)} asset(s). Give one for each, "
            "or give them by label."
        )


def warn_of_unknown(
    name: str, held: Sequence[Hashable], assets: Sequence[Hashable], some_must_be_known: bool = True
) -> None:
    if message := about_unknown(name, held, assets, some_must_be_known):
        warnings.warn(message, RegaugeWarning, stacklevel=3)


def about_unknown(
    name: str, held: Sequence[Hashable], assets: Sequence[Hashable], some_must_be_known: bool = True
) -> str | None:
    """Such assets get a stand-in. But if a book has no others, its names must be wrong."""
    known = set(assets)
    if not (unknown := [label for label in held if label not in known]):
        return None
    if some_must_be_known and len(unknown) == len(held):
        raise InputError(
            f"{name} holds {listing(unknown)}, but the assets are {listing(assets)}. "
            "Use those names."
        )
    names = {str(asset).casefold(): asset for asset in assets}
    near = get_close_matches(str(unknown[0]).casefold(), names, 1)
    hint = f" Is {unknown[0]} meant to be {names[near[0]]}?" if near else ""
    return (
        f"{name} holds {listing(unknown)}, of which there are no returns, so a cautious stand-in "
        f"is used.{hint}"
    )
