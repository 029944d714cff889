"""From a path, standard input or an open file to bytes, within the size limit."""

import gzip
import io
import lzma
import os
import re
import sys
import zipfile
import zlib
from codecs import BOM_UTF8
from contextlib import suppress
from typing import IO, Any

import pyarrow as pa

from regauge.errors import InputError
from regauge.io.context import ReadContext
from regauge.io.options import listed
from regauge.limits import MAX_FILE_BYTES

Source = str | os.PathLike[str] | IO[str] | IO[bytes]

WORKBOOKS = ("xlsx", "xlsm", "xlsb", "xls", "ods")
PARQUET = ("parquet", "pq")
_ARROW_CODECS = {"gz": "gzip", "bz2": "bz2", "zst": "zstd"}
_ARCHIVES = (*_ARROW_CODECS, "xz", "zip")
_ARCHIVE_ERRORS = (zipfile.BadZipFile, lzma.LZMAError, zlib.error)
_TEXT = ("csv", "tsv", "txt", "dat")
# Files of numbers hold too few letters to tell all code pages apart, so offer the likely ones.
_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def source_name(source: Source) -> str:
    """What messages call a source."""
    if isinstance(source, str | os.PathLike):
        return "<stdin>" if source == "-" else os.fspath(source)
    if not hasattr(source, "read"):
        raise InputError(f"Expected a path, '-' or an open file, not {type(source).__name__}.")
    name = getattr(source, "name", None)
    return name if isinstance(name, str) and name else "<stream>"


def load(source: Source, context: ReadContext) -> tuple[pa.Buffer, str]:
    """A source's bytes, decompressed, and the extension that gives their format."""
    stem, extensions = split_name(os.path.basename(context.source))
    context.stem = "" if stem.startswith("<") else stem
    if isinstance(source, io.TextIOBase | gzip.GzipFile):
        # These are plain already, though they may bear the name of an archive.
        extensions = [extension for extension in extensions if extension not in _ARCHIVES]
    if given := context.options.get("file_format"):
        rest, extensions = split_name("_." + given.lstrip("."))
        if rest != "_":
            known = ", ".join(_TEXT[:1] + WORKBOOKS + PARQUET[:1] + _ARCHIVES)
            raise InputError(f"--file-format must be one of {known}, or a chain such as csv.gz.")
    try:
        check_is_no_pointer(data := _read(source, context), context)
        while extensions and extensions[-1] in _ARCHIVES:
            data, inner = _decompress(data, extensions.pop(), context)
            extensions = extensions or inner
    except InputError:
        raise
    except (OSError, EOFError, ValueError, RuntimeError, *_ARCHIVE_ERRORS) as error:
        raise context.error(_reason(error)) from None
    formats = [extension for extension in extensions if extension not in _ARCHIVES]
    return data, formats[-1] if formats else "csv"


def check_is_no_pointer(data: pa.Buffer, context: ReadContext) -> None:
    if re.match(rb"version https://git-lfs\.", data):
        raise context.error("is a Git LFS pointer, not the data. Fetch those with git lfs pull.")


def is_plain_text(source: Source, file_format: str | None) -> bool:
    """Whether a source's name, or the format given for it, allows reading it line by line."""
    name = "_." + file_format.lstrip(".") if file_format else source_name(source)
    return all(extension in _TEXT for extension in split_name(name)[1])


def as_utf8(buffer: pa.Buffer, context: ReadContext) -> pa.Buffer:
    """The text in UTF-8, without a byte-order mark."""
    encoding = context.options.get("encoding")
    plain = buffer.slice(3) if memoryview(buffer)[:3].tobytes() == BOM_UTF8 else buffer
    with suppress(UnicodeError):
        if not encoding and "\0" not in str(plain, "utf-8"):  # UTF-16 passes too, with NULs.
            return plain
    try:
        text = str(buffer, encoding) if encoding else _decode(buffer.to_pybytes(), context)
        return arrow_copy(text.removeprefix("\ufeff").encode())
    except (LookupError, UnicodeError) as error:
        raise context.error(f"cannot be decoded ({error}). Check --encoding.") from None


def arrow_copy(data: bytes) -> pa.Buffer:
    """Bytes in Arrow's own memory, which it can let go of without Python's lock."""
    output = pa.BufferOutputStream()
    output.write(data)
    return output.getvalue()


def _decode(data: bytes, context: ReadContext) -> str:
    from charset_normalizer import from_bytes

    # No threshold on "mess": a table of digits and punctuation is nothing like prose.
    match = from_bytes(data, steps=1, cp_isolation=_ENCODINGS, threshold=100).best()
    if match is None or "\0" in (text := str(match)) or not re.search(r"\w", text, re.ASCII):
        raise context.error(
            "has NUL bytes, or is not text in UTF-8, UTF-16 or Windows-1252. Name its encoding "
            "with --encoding or, if it is compressed, a workbook or Parquet, its format with "
            "--file-format."
        )
    context.assume("encoding", f"text in {match.encoding}")
    context.settled["encoding"] = match.encoding
    return text


def check_size(size: int, context: ReadContext) -> None:
    """Refuse a file that is, or would unpack to, more than the limit."""
    if size > MAX_FILE_BYTES:
        raise context.error(
            f"holds more than the limit of {MAX_FILE_BYTES:,} bytes. Split it by date or by "
            "asset, and pass the parts together."
        )


def split_name(name: str) -> tuple[str, list[str]]:
    """Take the known extensions off a name; 'BRK.B.csv.gz' keeps its 'BRK.B'."""
    parts = name.split(".")
    extensions: list[str] = []
    while len(parts) > 1 and parts[-1].lower() in _ARCHIVES + _TEXT + WORKBOOKS + PARQUET:
        extensions.insert(0, parts.pop().lower())
    return ".".join(parts), extensions


def _read(source: Source, context: ReadContext) -> pa.Buffer:
    if source == "-":
        return _drain(getattr(sys.stdin, "buffer", sys.stdin), context)
    if not isinstance(source, str | os.PathLike):
        return _drain(source, context)
    with open(os.path.expanduser(source), "rb") as file:
        size = os.fstat(file.fileno()).st_size
        check_size(size, context)
        if not size:  # A pipe has none.
            return _drain(file, context)
        buffer = pa.allocate_buffer(size)
        return buffer.slice(0, file.readinto(buffer))


def _drain(stream: Any, context: ReadContext) -> pa.Buffer:
    """Read to the end in pieces, so that the limit on size holds before memory runs out."""
    whole = pa.BufferOutputStream()
    while chunk := stream.read(1 << 20):
        if isinstance(chunk, str):
            chunk = chunk.encode()
            context.options = {**context.options, "encoding": "utf-8"}
        whole.write(chunk)
        check_size(whole.tell(), context)
    return whole.getvalue()


def _decompress(
    data: pa.Buffer, extension: str, context: ReadContext
) -> tuple[pa.Buffer, list[str]]:
    """The bytes inside an archive and, for zip, the extensions of its member."""
    if extension == "xz":
        return _drain(lzma.LZMAFile(io.BytesIO(data)), context), []
    if extension != "zip":
        return _drain(pa.input_stream(data, _ARROW_CODECS[extension]), context), []
    archive = zipfile.ZipFile(io.BytesIO(data))
    names = [name for name in archive.namelist() if name[-1:] != "/" and "__MACOSX" not in name]
    if len(names) != 1:
        raise context.error(
            f"holds {len(names)} files, not one ({listed(names)}). Unpack it first."
        )
    check_size(archive.getinfo(names[0]).file_size, context)
    inner = [extension for extension in split_name(names[0])[1] if extension not in _ARCHIVES]
    return _drain(archive.open(names[0]), context), inner


def _reason(error: Exception) -> str:
    if isinstance(error, OSError) and os.path.isdir(error.filename or ""):
        return "is a folder. Name the files in it, for example with *.csv."
    if isinstance(error, OSError) and error.strerror:
        return f"cannot be opened: {error.strerror.lower()}. Check the path."
    if isinstance(error, UnicodeError):
        return f"cannot be decoded ({error}). Open it in binary mode, or pass its path."
    return (
        f"cannot be read ({error}). If it is damaged, fetch it again; if its extension is wrong, "
        "name its format with --file-format."
    )
