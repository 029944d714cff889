"""Python values as strict JSON, with their arrays beside it. docs/state-files.md lists the tags."""

import math
from collections.abc import Callable, Mapping
from datetime import date, datetime
from typing import Any

import numpy as np
import pandas as pd

from regauge.errors import InputError
from regauge.online.archive import Members

type Tags = Mapping[str, Callable[[Any], Any]]


class PythonSetting:
    """Stands for a user's policy or gauge in a state that is only looked at."""

    def __init__(self, name: str) -> None:
        self.__qualname__ = name

    def __call__(self, *_: object) -> None:
        raise InputError(f"The Python object {self} was not given again when the state was loaded.")

    def __repr__(self) -> str:
        return self.__qualname__


def tags_for(members: Members) -> dict[str, Callable[[Any], Any]]:
    """What makes a value of each tag's content."""
    return {
        "$array": members.__getitem__,
        "$float": float,
        "$tuple": tuple,
        "$dict": dict,
        "$timestamp": pd.Timestamp,
        "$date": date.fromisoformat,
        "$python": PythonSetting,
    }


def encode(value: Any, name: str, members: Members) -> Any:
    """`value` as strict JSON. Its arrays go to `members`, under names that start with `name`."""
    if isinstance(value, np.generic):
        value = pd.Timestamp(value) if isinstance(value, np.datetime64) else value.item()
    match value:
        case float() if not math.isfinite(value):
            return {"$float": str(value)}
        case None | str() | int() | float():
            return value
        case np.ndarray():
            members[name] = value
            return {"$array": name}
        case Mapping():
            items = [
                encode(item, f"{name}.{_member(key, at)}", members)
                for at, (key, item) in enumerate(value.items())
            ]
            if all(isinstance(key, str) and not key.startswith("$") for key in value):
                return dict(zip(value, items, strict=True))
            return {"$dict": list(zip(encode(list(value), name, members), items, strict=True))}
        case list() | tuple():
            items = [encode(item, f"{name}.{at}", members) for at, item in enumerate(value)]
            return items if isinstance(value, list) else {"$tuple": items}
        case date():
            return {"$timestamp" if isinstance(value, datetime) else "$date": value.isoformat()}
        case _ if callable(value):
            return {"$python": getattr(value, "__qualname__", type(value).__qualname__)}
    raise InputError(
        f"A state file cannot hold {value!r}, a {type(value).__name__}. Label the assets with "
        "text, numbers, dates or tuples of them, or use pickle."
    )


def _member(key: Any, position: int) -> str:
    """A user's text does not become the name of a file in the archive."""
    return key if isinstance(key, str) and key.isascii() and key.isidentifier() else str(position)


def decode(value: Any, tags: Tags) -> Any:
    if isinstance(value, list):
        return [decode(item, tags) for item in value]
    if not isinstance(value, dict):
        return value
    items = {key: decode(item, tags) for key, item in value.items()}
    tag = next(iter(items), "")
    return tags[tag](items[tag]) if tag.startswith("$") else items
