"""Numbers. `NumberParser` reads those of every file and every feed.

A cell is one entry of a table: the text between two delimiters, or one value of a JSON object.
"""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regauge.arrays import Floats
from regauge.io.context import CellError, ReadContext, shown

UNREADABLE = math.inf
"""The value of a cell that is no number. Infinity is refused too, so one test finds both."""

_MISSING = re.compile(
    r"|\.{1,3}|-{1,3}|[–—?:]|#?n[/.]?[ad]\.?|-?nan|nat|null|none|nil|<na>|\\n|missing|k\.a\."
    # Spreadsheet errors in any language, and Bloomberg's "#N/A Field Not Applicable".
    r"|#n/[ab].*|#nv|#[\w¡¿/]+[!?]|err:\d+"
)
# French's library and several data vendors write these for "no value".
_MISSING_NUMBERS = (-99.99, -999.0, -9999.0, -99999.0)
_HIGHEST_MARK = max(_MISSING_NUMBERS)

# The grammar is written for a decimal point. Text with decimal commas has its marks swapped first.
_SWAP_MARKS = bytes.maketrans(b".,", b",.")
_GROUP_MARKS = ", '"
_GROUPED = rf"[1-9]\d{{0,2}}(?:[{_GROUP_MARKS}]\d{{2,3}})*[{_GROUP_MARKS}]\d{{3}}"  # also lakhs
_DIGITS = rf"(?:(?:\d+|{_GROUPED})(?:\.\d*)?|\.\d+)"
_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽₺]|USD|EUR|GBP|CHF|JPY|CAD|AUD|kr[.,]?|zł)"
_NUMBER = re.compile(
    rf"(?P<sign>[-+]?) ?(?:{_CURRENCY}\s*(?P<late_sign>[-+]?))?(?P<digits>{_DIGITS})"
    rf"(?:[eE](?P<exponent>[-+]?\d+))?\s*(?:(?P<percent>%)|{_CURRENCY})?",
    re.ASCII,
)
_BRACKETED = re.compile(
    rf"({_CURRENCY})? *\((.*)\) ?(%|{_CURRENCY})?"
)  # a negative, to accountants
_SIGNS = re.compile(r"([^\d.,+\-−]{0,8})[-+−]?\d(?:[\d.,' ]{0,30}\d)?([^\d.,]{0,8})")
_UNITS = {1.0: "", 0.01: "e-2"}
"""What 1 is worth between a number's signs, and the exponent that says the same."""
_ASCII_SIGNS = str.maketrans({"−": "-", "–": "-", "’": "'"})
_NULL = pa.scalar(None, pa.string())
_LONGEST_NUMBER = 400  # No float needs more characters, and longer text is slow to match.
_LONGEST_CELL = 2**31 - 1


def parse_number(text: str, decimal: str = ".") -> float | None:
    """A cell's value: NaN if it is missing, None if it is no number.

    >>> parse_number("$1,234.50"), parse_number("1.234,5", ","), parse_number("(1.5%)")
    (1234.5, 1234.5, -0.015)
    """
    number = text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_ASCII_SIGNS)
    if decimal == ",":
        number = number.encode().translate(_SWAP_MARKS).decode()
    if "_" not in number:  # Python allows 1_000.
        try:
            return float(number)
        except ValueError:
            pass
    number = number.strip()
    if "(" in number and (bracketed := _BRACKETED.fullmatch(number)):
        number = "-" + "".join(bracketed.groups(""))
    elif number[-1:] == "-":
        number = "-" + number[:-1]
    if len(number) > _LONGEST_NUMBER or not (match := _NUMBER.fullmatch(number)):
        return math.nan if is_missing(text) else None
    sign, late_sign, digits, exponent, percent = match.groups()
    for mark in _GROUP_MARKS:
        digits = digits.replace(mark, "")
    # Shifting the exponent gives the float nearest to the fraction; dividing by 100 would not.
    value = float(f"{digits}e{int(exponent or 0) - (2 if percent else 0)}")
    return -value if "-" in (sign, late_sign) else value


def is_missing(text: str) -> bool:
    """Whether a cell is empty or holds one of the usual marks for no value."""
    return _MISSING.fullmatch(text.strip().lower()) is not None


def is_number(text: str) -> bool:
    """Whether a cell is a finite number with either decimal mark."""
    return _reads_with(text, ".") or _reads_with(text, ",")


def find_decimal(cells: Iterable[str]) -> str | None:
    """The decimal mark of the first cell that can be read with only one."""
    for cell in cells:
        if _has_mark(cell) and (point := _reads_with(cell, ".")) != _reads_with(cell, ","):
            return "." if point else ","
    return None


class NumberParser:
    """Turns the cells of one file or feed into floats, and remembers its decimal mark.

    A missing cell becomes NaN, and one that is no number becomes infinite: see `UNREADABLE`.
    """

    def __init__(self, context: ReadContext, may_group_by_points: bool = False) -> None:
        self.decimal: str | None = context.options.get("decimal")
        """None until a number with a point or a comma has been met."""
        self.saw_percent = False
        self._context = context
        self._doubtful_marks = ",." if may_group_by_points else ","
        self._missing_words = context.options.get("missing")
        self._are_levels = context.options.get("kind") == "levels"

    def look_for_decimal(self, cells: Iterable[str]) -> None:
        """Take the decimal mark from these cells, if it is still open and one of them shows it."""
        if self.decimal is None:
            self.decimal = find_decimal(cells)
            if self.decimal == ",":
                self._context.assume("decimal", "decimal commas")
            if self.decimal is not None:
                self._context.settled["decimal"] = "," if self.decimal == "," else "."

    def settle(self, cells: Sequence[object]) -> None:
        """Fix the decimal mark, if these cells need one. Raises CellError if it is in doubt."""
        marked = {at: c for at, c in enumerate(cells) if isinstance(c, str) and _has_mark(c)}
        self.look_for_decimal(marked.values())
        if self.decimal is not None:
            return
        numbers = {at: cell.strip() for at, cell in marked.items() if is_number(cell)}
        for at, cell in numbers.items():
            if any(mark in cell for mark in self._doubtful_marks):
                raise CellError(
                    f"{shown(cell)} is {parse_number(cell, '.'):g} or {parse_number(cell, ','):g}, "
                    "and no other number settles it. Pass --decimal . or --decimal ,",
                    at,
                )
        self.decimal = "." if numbers else None

    def needs_settling(self, column: pa.ChunkedArray) -> bool:
        """Whether `settle` might find anything but a decimal point in a column of text."""
        suspect = rf"[{self._doubtful_marks}]|\..*\."
        return bool(pc.any(pc.match_substring_regex(column, suspect)).as_py())

    def parse_row(self, cells: Sequence[object]) -> Floats:
        """The values on one line. Raises CellError for the first cell that is no number."""
        numbers: Sequence[Any] = cells
        if not (cells and type(cells[0]) is float and set(map(type, cells)) == {float}):
            if self.decimal is None:
                self.settle(cells)
            numbers = self._plain(cells) or list(map(self._value, cells))
        values = np.fromiter(numbers, float, len(numbers))
        # On a single row, Python's own min and sum are quicker than NumPy's.
        if self._missing_words or not min(numbers, default=0) > _HIGHEST_MARK:
            self.blank_missing(values)
        if not math.isfinite(sum(numbers)) and (unreadable := np.isinf(values)).any():
            at = int(unreadable.argmax())
            raise CellError(why_unreadable(str(cells[at]).strip()), at)
        return values

    def parse_column(self, cells: pa.Array) -> Floats:
        """The values of many cells of text, once the decimal mark is settled."""
        bare = self._without_signs(cells)
        values = _cast(bare if self.decimal != "," else _swapped(bare))
        left = np.flatnonzero(np.isnan(values))
        if len(left) > cells.null_count:
            words = cells.take(left).dictionary_encode(null_encoding="encode")
            parsed = np.array(list(map(self._value, words.dictionary.to_pylist())))
            values = values.copy()
            values[left] = parsed[words.indices.to_numpy()]
        return values

    def blank_missing(self, values: Floats) -> None:
        """Overwrite with NaN the numbers that stand for no value, such as -99.99."""
        if self._missing_words is not None:
            for word in self._missing_words:
                mark = parse_number(word, find_decimal([word]) or self.decimal or ".")
                values[values == mark] = np.nan
        elif np.fmin.reduce(values, axis=None, initial=0) <= _HIGHEST_MARK:
            for mark in _MISSING_NUMBERS:
                if (hits := values == mark).any():
                    values[hits] = np.nan
                    self._context.assume("missing", f"{mark:g} means missing")

    def _without_signs(self, cells: pa.Array) -> pa.Array:
        """The cells without the padding, currency or percent sign that the first number has."""
        first = filter(None, map(_SIGNS.fullmatch, cells[:64].drop_null().to_pylist()))
        before, after = match.groups() if (match := next(first, None)) else ("", "")
        if (before + after).isspace():
            return pc.ascii_trim_whitespace(cells)
        if not before + after or (unit := self._value(f"{before}1{after}")) not in _UNITS:
            return cells
        bare, signed = cells.view(pa.binary()), pc.ends_with(cells, after) if after else True
        if after:
            bare = pc.binary_replace_slice(bare, -len(after.encode()), _LONGEST_CELL, _UNITS[unit])
        if before:
            bare = pc.binary_replace_slice(bare, 0, len(before.encode()), "")
            signed = pc.and_(signed, pc.starts_with(cells, before))
        bare = bare.view(pa.string())
        return bare if pc.all(signed).as_py() else pc.if_else(signed, bare, cells)

    def _plain(self, cells: Sequence[Any]) -> Sequence[float] | None:
        """A short cut for a row of text that `float` reads as the rules would."""
        try:
            is_plain = self.decimal != "," and "_" not in "".join(cells)
            return list(map(float, cells)) if is_plain else None
        except TypeError, ValueError:
            return None

    def _value(self, cell: object) -> float:
        """One cell's value. A number from JSON is one already, whatever the decimal mark."""
        if type(cell) is float:
            return cell
        if type(cell) is str:
            if (value := parse_number(cell, self.decimal or ".")) is None:
                return math.nan if cell.strip() in (self._missing_words or ()) else UNREADABLE
            if "%" in cell:
                self.saw_percent = True
                if self._are_levels:  # They stay in the file's unit, which the sign only names.
                    return self._value(cell.replace("%", ""))
            return value
        if type(cell) is int:
            with suppress(OverflowError):
                return float(cell)
        return math.nan if cell is None else UNREADABLE


def why_unreadable(cell: str) -> str:
    """What to tell the user about a cell that should have been a number."""
    if find_decimal([cell]):
        what = "does not have the decimal mark of the other numbers. Correct it, or see --decimal."
    else:
        what = "is not a finite number. Correct it or, if it means no value, list it in --missing."
    return f"{shown(cell)} {what}"


def _has_mark(text: str) -> bool:
    return "." in text or "," in text


def _reads_with(text: str, decimal: str) -> bool:
    return (value := parse_number(text, decimal)) is not None and math.isfinite(value)


def _swapped(cells: pa.Array) -> pa.Array:
    """The cells with points for commas, and commas for points."""
    validity, offsets, text = cells.buffers()
    buffers = [validity, offsets, pa.py_buffer(bytes(text or b"").translate(_SWAP_MARKS))]
    return pa.Array.from_buffers(cells.type, len(cells), buffers, offset=cells.offset)


def _cast(cells: pa.Array) -> Floats:
    """Arrow's cast of the cells that are just digits. It leaves NaN for `parse_number` to fill."""
    cells = pc.if_else(pc.ascii_is_alpha(cells), _NULL, cells)  # R's NA would fail the cast.
    try:
        cells[:64].cast(pa.float64())  # A cast that fails is slow, and most fail at the start.
        numbers = cells.cast(pa.float64())
    except pa.ArrowInvalid:
        cells, text = pc.ascii_trim_whitespace(cells), bytes(cells.buffers()[2] or b"")
        cells = pc.replace_substring(cells, "−", "-") if "−".encode() in text else cells
        plain = pc.match_substring_regex(cells, rf"^-?{_DIGITS}(e-2)?$")
        cells = pc.if_else(plain, cells, _NULL)
        for mark in _GROUP_MARKS:
            if mark.encode() in text:
                cells = pc.replace_substring(cells, mark, "")
        numbers = cells.cast(pa.float64())
    values: Floats = numbers.to_numpy(zero_copy_only=False)
    return values
