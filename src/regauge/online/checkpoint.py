"""An engine, and whatever its user keeps beside it, as JSON and plain arrays in a state file."""

import math
from collections.abc import Mapping
from dataclasses import fields, replace
from datetime import date, datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from regauge._kernels.lanes import WIDTH
from regauge._kernels.state import LASTING, State
from regauge.errors import InputError
from regauge.online.archive import Arrays, File, read_archive, write_archive
from regauge.online.engine import Engine
from regauge.settings import Options, Settings, check_word

_TAGS: dict[str, Any] = {
    "$float": float,
    "$tuple": tuple,
    "$dict": dict,
    "$timestamp": pd.Timestamp,
    "$date": date.fromisoformat,
}


class PythonSetting:
    """Stands for a user's policy or gauge in a state that is only looked at."""

    def __init__(self, name: str) -> None:
        self.__qualname__ = name

    def __call__(self, *_: object) -> None:
        raise InputError(f"The Python object {self} was not given again when the state was loaded.")

    def __repr__(self) -> str:
        return self.__qualname__


def save(engine: Engine, file: File, **beside: Any) -> None:
    """Replace `file` atomically. What is given `beside` the engine comes back from `read`."""
    arrays: Arrays = {}
    parts = {"tracker": engine, **beside}
    write_archive(file, {name: _pack(part, name, arrays) for name, part in parts.items()}, arrays)


def load(file: File, options: Options | None = None) -> Engine:
    """The engine in `file`. `options` bring its Python policy or gauge, and must agree with it."""
    return resumed(read(file)["tracker"], options or {}, file)


def read(file: File) -> dict[str, Any]:
    """All that `save` was given, with the engine under "tracker"."""
    header, arrays = read_archive(file)
    try:
        parts = {name: _unpack(part, arrays) for name, part in header.items()}
        if not isinstance(parts["tracker"], Engine):
            raise TypeError("no tracker")
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"{file} does not hold a state that this version of regauge can use ({error}). Load "
            "it with the version that wrote it, or replay the history into a new state."
        ) from None
    return parts


def resumed(engine: Engine, options: Options, file: File) -> Engine:
    """An engine from `read`, checked against the caller's settings and given its callables."""
    given: dict[str, Any] = dict(options)
    for name in given:
        check_word("setting", name, Options.__annotations__)
    stored = engine.settings
    python = {name for name, value in vars(stored).items() if isinstance(value, PythonSetting)}
    for name in sorted(python):
        if not callable(given.get(name)):
            raise InputError(
                f"{file} was saved with the Python {name} {getattr(stored, name)}, and a state "
                f"file holds no code. Give it again: Tracker.load({Path(file).name!r}, {name}=...)."
            )
    wanted = replace(stored, **given)
    for name in sorted(given.keys() - python):
        if getattr(wanted, name) != getattr(stored, name):
            raise InputError(
                f"{file} was made with {name}={getattr(stored, name)!r}, not {given[name]!r}, and "
                "a tracker's settings cannot change on the way. Leave the setting out, or replay "
                "the history into a new state file."
            )
    _restore(engine, {name: given[name] for name in python})
    return engine


def _restore(part: Any, python: Mapping[str, Any]) -> None:
    if isinstance(part, Engine):
        lost = [name for name in python if isinstance(getattr(part.settings, name), PythonSetting)]
        part.settings = replace(part.settings, **{name: python[name] for name in lost})
        part = vars(part)
    if isinstance(part, dict):
        for inner in part.values():
            _restore(inner, python)


def _triangle(n: int) -> Any:
    """The lower triangle, with the whole diagonal blocks that the kernels keep."""
    return np.tri(n, k=WIDTH - 1, dtype=bool)


def _pack(value: Any, name: str, arrays: Arrays) -> Any:
    """`value` as strict JSON. Its arrays go to `arrays`, under names that start with `name`."""
    if isinstance(value, np.generic):
        value = pd.Timestamp(value) if isinstance(value, np.datetime64) else value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": str(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray):
        if value.ndim == 2 and len(value) == value.shape[1] > WIDTH:
            inside = _triangle(len(value))
            if not value[~inside].view(np.uint8).any():
                arrays[name] = value[inside]
                return {"$triangle": [name, len(value)]}
        arrays[name] = np.asarray(value)
        return {"$array": name}
    if isinstance(value, State):
        return {"$state": _pack(dict(zip(LASTING, value, strict=False)), name, arrays)}
    if isinstance(value, Engine | Settings):
        members = {field.name: getattr(value, field.name) for field in fields(value)}
        return {f"${type(value).__name__.lower()}": _pack(members, name, arrays)}
    if isinstance(value, Mapping):
        items = [
            _pack(item, f"{name}.{_member(key, at)}", arrays)
            for at, (key, item) in enumerate(value.items())
        ]
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return dict(zip(value, items, strict=True))
        return {"$dict": list(zip(_pack(list(value), name, arrays), items, strict=True))}
    if isinstance(value, list | tuple):
        items = [_pack(item, f"{name}.{at}", arrays) for at, item in enumerate(value)]
        return items if isinstance(value, list) else {"$tuple": items}
    if isinstance(value, date):
        return {"$timestamp" if isinstance(value, datetime) else "$date": value.isoformat()}
    if callable(value):
        return {"$python": getattr(value, "__qualname__", type(value).__qualname__)}
    raise InputError(
        f"A state file cannot hold {value!r}, a {type(value).__name__}. Label the assets with "
        "text, numbers, dates or tuples of them, or use pickle."
    )


def _member(key: Any, position: int) -> str:
    """A user's text does not become the name of a file in the archive."""
    return key if isinstance(key, str) and key.isascii() and key.isidentifier() else str(position)


def _unpack(value: Any, arrays: Arrays) -> Any:
    if isinstance(value, list):
        return [_unpack(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    members = {key: _unpack(item, arrays) for key, item in value.items()}
    tag = next(iter(members), "")
    content: Any = members.get(tag)
    match tag:
        case "$array":
            return arrays[content]
        case "$triangle":
            packed, n = arrays[content[0]], content[1]
            matrix = np.zeros((n, n), packed.dtype)
            matrix[_triangle(n)] = packed
            return matrix
        case "$python":
            return PythonSetting(content)
        case "$settings":
            return Settings(**content)
        case "$state":
            return content
        case "$engine":
            engine = Engine(**content)
            engine.state = content["state"] and _state_of(content["state"], engine)
            return engine
    return _TAGS[tag](content) if tag.startswith("$") else members


def _state_of(stored: Arrays, engine: Engine) -> State:
    """The kernels check no bounds, so only arrays of exactly their layout may reach them."""
    state = engine.settings.new_state(engine.width)
    for name in LASTING:
        target = getattr(state, name)
        if (stored[name].shape, stored[name].dtype.descr) != (target.shape, target.dtype.descr):
            raise ValueError(f"its {name} have another layout")
        target[...] = stored[name]
    return state
