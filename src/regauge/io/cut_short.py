"""A text that breaks off inside its last number, where 103.25 would read as 103.2, 103 or 10.

Many whole files lack the end of their last line too, so the number itself must show the cut.
"""

import re
from collections.abc import Iterable
from statistics import median

import numpy as np

from regauge.arrays import Floats
from regauge.io.context import shown
from regauge.io.numbers import parse_number

ROWS_COMPARED = 1000
_ROWS_SHOW_FORMAT = 10  # A few rows may have been typed by hand, in no one format.
_ROWS_SHOW_NO_ROUND = 200  # Among so many, a column that can be 0 or 101.5 has been so before.
_UNLIKELY_ZEROS = 4  # characters, of which a whole number lacks so many once in 1,000 at most
_FINEST = 10  # characters of a fraction. Beyond that, a float32 may well end early.
_ROWS_SHOW_LEVEL = 20
_BARE = re.compile(r"[-−\d.,'\s()]|[eE][-+]")  # What is left is a column's one spelling.
_OPEN_END = re.compile(r"[-+.,]$|[eE][-+]?0?$")


def is_cut(cell: str, above: Iterable[str], decimal: str) -> bool:
    """Whether a last cell is the start of a number like those `above` it, and not a whole one.

    >>> is_cut("10", ["101.5", "102.25"], "."), is_cut("103", ["101.5", "102.25"], ".")
    (True, False)
    """
    numbers = [(each.strip(), _size(each, decimal)) for each in above]
    numbers = [(text, size) for text, size in numbers if size >= 0]
    cell, size = cell.strip(), _size(cell, decimal)
    if not (numbers and size >= 0):
        return False
    texts, sizes = zip(*numbers, strict=True)
    ends = {text[-1] for text in texts}
    if cell[-1] not in ends and (_OPEN_END.search(cell) or not re.search(r"[\d)]", "".join(ends))):
        return True  # It lacks a digit, or the sign in which all the others end.
    level = sizes[-_ROWS_SHOW_LEVEL:]
    if decimal not in cell and size > 0 and max(4 * size, max(level) / 2) < min(level):
        return True  # A steady price has lost a whole digit.
    if len(texts) < _ROWS_SHOW_FORMAT or len({_BARE.sub("", text) for text in texts}) > 1:
        return False
    if size >= 1 > 2 * max(sizes) and any("e-" in text.lower() for text in texts):
        return True  # It has lost its exponent.
    fractions = ["".join(text.partition(decimal)[1:]) for text in texts]
    own, least = len("".join(cell.partition(decimal)[1:])), min(map(len, fractions))
    if own >= least:
        return False
    if any(len(each) == least and re.match(r".\d*0(?!\d)", each) for each in fractions):
        return True  # The writer fills up with zeros.
    may_be_round = (4 * size).is_integer() and len(texts) < _ROWS_SHOW_NO_ROUND
    usual = min(median(map(len, fractions[-_ROWS_SHOW_FORMAT:])), _FINEST)
    return usual - own >= _UNLIKELY_ZEROS and not may_be_round


def completes(whole: Floats, cut: Floats) -> bool:
    """Whether a row is what another would have been, had its line not broken off.

    That may have cost any number of whole cells, but digits in only one.
    """
    if len(whole) < len(cut):
        return False
    differ = np.flatnonzero(~np.isnan(cut) & (cut != whole[: len(cut)])).tolist()
    if not differ:
        return bool(np.count_nonzero(whole == whole) > np.count_nonzero(cut == cut))
    return len(differ) == 1 and _digits(whole[differ[0]]).startswith(_digits(cut[differ[0]]))


def _digits(value: float) -> str:
    return (
        np.format_float_scientific(abs(value)).partition("e")[0].replace(".", "")[:15].rstrip("0")
    )


def why_cut(cell: str) -> str:
    return (
        f"the input ends in {shown(cell.strip())}, which seems cut short: it is unlike the numbers "
        "above it, and its line has no end. Fetch the input again or, if it is whole, end the line."
    )


def _size(cell: str, decimal: str) -> float:
    """NaN if the cell is no number."""
    value = parse_number(cell, decimal)
    return float("nan") if value is None else abs(value)
