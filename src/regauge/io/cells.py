"""The rules for one cell: what is missing, what is a number, and which mark is the decimal."""

import math
import re
import unicodedata
from collections.abc import Iterable

_MISSING = re.compile(
    r"|\.{1,3}|-{1,3}|[–—?:]|#?n[/.]?[ad]\.?|-?nan|nat|null|none|nil|<na>|\\n|missing|k\.a\."
    # Spreadsheet errors in any language, and Bloomberg's "#N/A Field Not Applicable".
    r"|#n/[ab].*|#nv|#[\w¡¿/]+[!?]|err:\d+"
)
_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽₺]|USD|EUR|GBP|CHF|JPY|CAD|AUD|kr\.?|zł)"
_NUMBER = re.compile(
    rf"(?P<sign>[-+]?) ?(?:{_CURRENCY} ?(?P<late>[-+]?))?(?P<digits>[.,]?\d[\d.,' ]*?)"
    rf"(?P<exponent>[eE][-+]?\d+)? ?(?:(?P<percent>%)|{_CURRENCY})?",
    re.ASCII,
)
_SIGNS = str.maketrans({"−": "-", "–": "-", "’": "'"})


def digits_pattern(decimal: str) -> str:
    """Digits with this decimal mark, grouped in thousands, in lakhs or not at all."""
    group = "[, ']" if decimal == "." else "[. ']"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}})"
    return rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)"


_DIGITS = {decimal: re.compile(digits_pattern(decimal)) for decimal in ".,"}
_BARE = {
    ".": str.maketrans("", "", ", '"),
    ",": str.maketrans(",", ".", ". '"),
}


def is_missing(text: str) -> bool:
    """Whether a cell is empty or holds one of the usual marks for no value."""
    return _MISSING.fullmatch(text.strip().lower()) is not None


def parse_number(text: str, decimal: str = ".") -> float | None:
    """A cell's value: NaN if it is missing, None if it is no number.

    >>> parse_number("$1,234.50"), parse_number("1.234,5", ","), parse_number("(1.5%)")
    (1234.5, 1234.5, -0.015)
    """
    match = _match(text)
    if match is None:
        return math.nan if is_missing(text) else None
    if not _DIGITS[decimal].fullmatch(match["digits"]):
        return None
    digits = match["digits"].translate(_BARE[decimal])
    # Shifting the exponent gives the float of the decimal fraction; dividing by 100 would not.
    exponent = int((match["exponent"] or "e0")[1:12]) - (2 if match["percent"] else 0)
    value = float(f"{digits}e{exponent}")
    return -value if "-" in (match["sign"], match["late"]) else value


def decimal_marks(text: str) -> str:
    """The decimal marks with which a cell is a number: '.', ',', both or none."""
    match = _match(text)
    if match is None:
        return ""
    return "".join(mark for mark in ".," if _DIGITS[mark].fullmatch(match["digits"]))


def is_number(text: str) -> bool:
    """Whether a cell is a number with either decimal mark."""
    return text.lstrip("-").replace(".", "", 1).isdecimal() or bool(decimal_marks(text))


def find_decimal(cells: Iterable[str]) -> str | None:
    """The decimal mark of the first cell that can be read in only one way."""
    for cell in cells:
        if ("." in cell or "," in cell) and len(marks := decimal_marks(cell)) == 1:
            return marks
    return None


def clean_label(text: str) -> str:
    """A name without padding, and without the apostrophe that guards it in a spreadsheet."""
    text = unicodedata.normalize("NFC", text.strip())
    return text[1:] if text[:1] == "'" and needs_guard(text[1:]) else text


def needs_guard(text: str) -> bool:
    """Whether a spreadsheet could take this text, apostrophes aside, for a formula."""
    text = text.lstrip("'")
    return text[:1] in ("\t", "\r", "\n") or text.lstrip()[:1] in tuple("=+-@＝＋－＠")


def _match(text: str) -> re.Match[str] | None:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_SIGNS)
    text = text.strip()
    if text[:1] == "(" and text[-1:] == ")":
        text = "-" + text[1:-1]
    elif text[-1:] == "-":
        text = "-" + text[:-1]
    return _NUMBER.fullmatch(text) if len(text) < 400 else None
