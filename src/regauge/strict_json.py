"""JSON that any parser accepts: NaN is null, and infinity is "inf" or "-inf"."""

import json
import math
import re
from typing import Any

import orjson

from regauge.positions import Dated
from regauge.terminal import ACTIVE

_LEFT_BY_ORJSON = re.compile("|".join(chr(code) for code in ACTIVE if code > ord(" ")))


def plain(value: Any) -> Any:
    """The value in JSON's own types. A table becomes a list of records, and a date text."""
    if isinstance(value, float):
        if math.isfinite(value):
            return float(value)
        return None if math.isnan(value) else str(value)
    if value is None or isinstance(value, int | str):
        return value
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, Dated):
        return repr(value)
    if hasattr(value, "columns"):
        return plain(value.reset_index().to_dict("records"))
    if hasattr(value, "items"):
        return {str(name): plain(item) for name, item in value.items()}
    if hasattr(value, "item"):  # a NumPy scalar
        return plain(value.item())
    return None if value != value else str(value).removesuffix(" 00:00:00")  # NaT, or a date


def json_line(value: Any) -> bytes:
    """One line of JSON Lines, in UTF-8."""
    return line_of_plain(plain(value))


def line_of_plain(value: Any) -> bytes:
    """`json_line` for a value without infinity. What a terminal would act on is escaped."""
    line = orjson.dumps(value, default=plain, option=orjson.OPT_APPEND_NEWLINE)
    if line.isascii() and 0x7F not in line:
        return line
    return _LEFT_BY_ORJSON.sub(lambda found: f"\\u{ord(found[0]):04x}", line.decode()).encode()


def json_document(value: Any) -> str:
    """Indented for people, and in ASCII so that a terminal of any encoding can print it."""
    return json.dumps(plain(value), indent=2, allow_nan=False)
