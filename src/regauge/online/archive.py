"""The container of a state file: an .npz archive that starts with JSON and ends with its checksum.

It is described in docs/state-files.md.
"""

import glob
import hashlib
import io
import json
import os
import secrets
import shutil
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regauge.errors import InputError
from regauge.online.drive import MOMENT, sync, sync_folder, tidy_away, when_free
from regauge.version import __version__

FORMAT = 2

type File = str | os.PathLike[str]
type Members = dict[str, NDArray[Any]]
"""The arrays in the archive, by name."""

_HEADER = "regauge-state.json"
_NAME_AT = 30  # where a zip file has the name of its first member
_DIGITS = 64


def is_state(file: File) -> bool:
    """Whether the file starts as a state does, be it whole or not."""
    if not os.path.isfile(file):  # reading from a pipe would use it up
        return False
    with suppress(OSError), open(file, "rb") as stream:
        return stream.read(_NAME_AT + len(_HEADER))[_NAME_AT:] == _HEADER.encode()
    return False


def write_archive(file: File, parts: dict[str, Any], arrays: Members) -> None:
    header = {"format": FORMAT, "regauge": __version__, "parts": parts}
    buffer = io.BytesIO()
    # ZipInfo's default date is fixed, so equal states give equal files.
    with zipfile.ZipFile(buffer, "w") as members:
        members.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header, allow_nan=False))
        for name, array in arrays.items():
            with members.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
        members.comment = b"sha256:" + bytes(_DIGITS)
    try:
        with buffer.getbuffer() as content:
            content[-_DIGITS:] = _checksum(content)
            _replace(Path(file).resolve(), content)
    except OSError as error:
        reason = f"{error.strerror}; any earlier state there is untouched"
        raise type(error)(error.errno, reason, os.fspath(file)) from None


def read_archive(file: File) -> tuple[int, dict[str, Any], Members]:
    """Its format, its parts as JSON, and their arrays."""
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
        arrays = {name: members[name] for name in members if name != _HEADER}
        return header["format"], header["parts"], arrays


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
            sync(stream.fileno())
        when_free(lambda: os.replace(draft, path), MOMENT)
    finally:
        tidy_away(draft)
    sync_folder(path.parent)


def remove_drafts(file: File) -> None:
    """Delete what killed writers have left. Only for the holder of the file's lock."""
    path = Path(file).resolve()
    for draft in path.parent.glob(f".{glob.escape(path.name)}.{'[0-9a-f]' * 8}.draft"):
        tidy_away(draft)
