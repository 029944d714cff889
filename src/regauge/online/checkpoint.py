"""An engine, and whatever its user keeps beside it, as the named parts of a state file."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from regauge.adapter.tracking import TrackerCore
from regauge.errors import InputError
from regauge.online import format_1
from regauge.online.archive import File, Members, read_archive, write_archive
from regauge.online.encoding import PythonSetting, decode, encode, tags_for
from regauge.online.engine import Engine
from regauge.settings import Options, settings_from


class Saved(NamedTuple):
    engine: Engine
    beside: dict[str, Any]
    """What else `save` was given, as the file's own format has it."""
    format: int


def values_of(engine: Engine) -> dict[str, Any]:
    """All that the engine remembers, as plain values that do not depend on its layout."""
    own = {"settings": vars(engine.settings), "labels": engine.labels, "width": engine.width}
    last = None if engine.last_time is None else str(engine.last_time.to_datetime64())
    time = {"last_time": last, "utc_offset": engine.utc_offset, "has_weekends": engine.has_weekends}
    return own | {"warmup_rows": engine.held_table()} | time | engine.core.values()


def engine_of(values: dict[str, Any]) -> Engine:
    rest = dict(values)
    settings, labels = settings_from(rest.pop("settings")), rest.pop("labels")
    width, held = rest.pop("width"), list(rest.pop("warmup_rows"))
    last = (text := rest.pop("last_time", None)) and pd.Timestamp(np.datetime64(text))
    offset, weekends = float(rest.pop("utc_offset", 0.0)), bool(rest.pop("has_weekends", False))
    if labels is not None and len(labels) != width:
        raise ValueError("it does not have a label for each asset")
    core = TrackerCore.from_values(settings, width, **rest)
    return Engine(settings, core, labels, held, last, offset, weekends)


def save(engine: Engine, file: File, **beside: Any) -> None:
    """Replace `file` atomically."""
    members: Members = {}
    parts = {"tracker": values_of(engine), **beside}
    write_archive(
        file, {name: encode(part, name, members) for name, part in parts.items()}, members
    )


def read(file: File) -> Saved:
    """Any released format. A Python policy or gauge is a stand-in until the engine is `resumed`."""
    version, header, members = read_archive(file)
    with understanding(file):
        if version == 1:
            parts = decode(header, tags_for(members) | format_1.tags_for(members))
            parts["tracker"] = format_1.migrated(parts["tracker"])
        else:
            parts = decode(header, tags_for(members))
        return Saved(engine_of(parts.pop("tracker")), parts, version)


@contextmanager
def understanding(file: File) -> Iterator[None]:
    """One message for a state whose checksum holds, but whose parts are not what is expected."""
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"{file} does not hold a state that this version of regauge can use ({error}). Load "
            "it with the version that wrote it, or replay the history into a new state."
        ) from None


def resumed(engine: Engine, options: Options, file: File) -> Engine:
    """An engine from `read`, checked against the caller's settings and given its callables."""
    given: dict[str, Any] = dict(options)
    if given.get("return_type") == "auto":  # which asks for whatever the rows have shown
        del given["return_type"]
    stored = engine.settings
    python = {name for name, value in vars(stored).items() if isinstance(value, PythonSetting)}
    wanted = stored.replaced(**given)
    for name in sorted(python):
        if not callable(given.get(name)):
            raise InputError(
                f"{file} was saved with the Python {name} {getattr(stored, name)}, and a state "
                f"file holds no code. Give it again: Tracker.load({Path(file).name!r}, {name}=...)."
            )
    for name in sorted(given.keys() - python):
        if getattr(wanted, name) != getattr(stored, name):
            raise InputError(
                f"{file} was made with {name}={getattr(stored, name)!r}, not {given[name]!r}, and "
                "a tracker's settings cannot change on the way. Leave the setting out, or replay "
                "the history into a new state file."
            )
    return replace(engine, settings=stored.replaced(**{name: given[name] for name in python}))
