"""State files: an engine, and whatever its user keeps beside it, as JSON and plain arrays.

The file is an .npz archive that starts with JSON and ends with its checksum. It is described in
docs/state-files.md.
"""

import glob
import hashlib
import io
import json
import math
import os
import secrets
import shutil
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields, replace
from datetime import date, datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from regauge import __version__
from regauge._kernels.lanes import WIDTH
from regauge._kernels.state import LASTING, State
from regauge.errors import InputError
from regauge.online.engine import Engine
from regauge.settings import Options, Settings, check_word

FORMAT = 1

File = str | os.PathLike[str]
Arrays = dict[str, NDArray[Any]]

_HEADER = "regauge-state.json"
_NAME_AT = 30  # where a zip file has the name of its first member
_DIGITS = 64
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
    _write_archive(file, {name: _pack(part, name, arrays) for name, part in parts.items()}, arrays)


def load(file: File, options: Options | None = None) -> Engine:
    """The engine in `file`. `options` bring its Python policy or gauge, and must agree with it."""
    return resumed(read(file)["tracker"], options or {}, file)


def read(file: File) -> dict[str, Any]:
    """All that `save` was given, with the engine under "tracker"."""
    header, arrays = _read_archive(file)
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


def is_state(file: File) -> bool:
    """Whether the file starts as a state does, be it whole or not."""
    if not os.path.isfile(file):  # reading from a pipe would use it up
        return False
    with suppress(OSError), open(file, "rb") as stream:
        return stream.read(_NAME_AT + len(_HEADER))[_NAME_AT:] == _HEADER.encode()
    return False


def _write_archive(file: File, parts: dict[str, Any], arrays: Arrays) -> None:
    header = {"format": FORMAT, "regauge": __version__, "parts": parts}
    buffer = io.BytesIO()
    # ZipInfo's default date is fixed, so equal states give equal files.
    with zipfile.ZipFile(buffer, "w") as members:
        members.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header, allow_nan=False))
        for name, array in arrays.items():
            with members.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
        members.comment = b"sha256:" + bytes(_DIGITS)
    content = buffer.getbuffer()
    content[-_DIGITS:] = _checksum(content)
    try:
        _replace(Path(file).resolve(), content)
    except OSError as error:
        reason = f"{error.strerror}; any earlier state there is untouched"
        raise OSError(error.errno, reason, os.fspath(file)) from None


def _read_archive(file: File) -> tuple[dict[str, Any], Arrays]:
    try:
        with open(file, "rb") as stream:
            if not is_state(file):
                raise InputError(
                    f"{file} is not a regauge state file, or has lost its start. Name a file that "
                    "Tracker.save, replay --save-state or monitor has written."
                )
            content = stream.read()
    except OSError as error:
        raise InputError(f"Cannot read the state {file}: {error.strerror}.") from None
    if _checksum(memoryview(content)) != content[-_DIGITS:]:
        raise InputError(
            f"{file} is cut short or altered: its checksum does not match. Restore a copy, go "
            "back to an earlier checkpoint (monitor --rewind), or replay the history anew."
        )
    with np.load(io.BytesIO(content), allow_pickle=False) as members:
        header = json.loads(members[_HEADER])
        if header["format"] > FORMAT:
            raise InputError(
                f"{file} has format {header['format']}, from regauge {header['regauge']}. This is "
                f"regauge {__version__}, which reads up to format {FORMAT}. Upgrade it."
            )
        return header["parts"], {name: members[name] for name in members if name != _HEADER}


def _checksum(content: memoryview) -> bytes:
    return hashlib.sha256(content[:-_DIGITS]).hexdigest().encode()


def _replace(path: Path, content: memoryview) -> None:
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.draft")
    try:
        with open(draft, "xb") as stream:
            with suppress(FileNotFoundError):
                shutil.copymode(path, draft)
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    """Make new names in the folder survive a power cut. Windows cannot open a folder."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def remove_drafts(file: File) -> None:
    """Delete what killed writers have left. Only for the holder of the file's lock."""
    path = Path(file).resolve()
    for draft in path.parent.glob(f".{glob.escape(path.name)}.{'[0-9a-f]' * 8}.draft"):
        draft.unlink()
