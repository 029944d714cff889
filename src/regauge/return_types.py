"""What `return_type="auto"` comes to: the reader stamps the returns that it makes from prices.

The stamp is an entry of the frame's `attrs`, which pandas keeps through slices, pickle and Parquet.
But pandas also keeps it through `np.expm1(frame)` and `100 * frame`. So it holds a Bloom filter of
the values, and counts only while most of the cells are found in that. It is one string, because
pandas makes a deep copy of `attrs` at every step.

A polars frame, an array or a join has no stamp. So the latest stamps of log returns are also
remembered, and any rows are checked against those.
"""

import binascii
import math
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from regauge.arrays import Floats
from regauge.errors import InputError

MADE_FROM: dict[str | None, str] = {"prices": "log", "levels": "difference"}
"""The type of the returns that the reader makes, by the kind of a file."""

_KEY = "regauge"
_LARGEST_LOG = 100  # so that no bad tick overflows
_RARE_VOLATILITY, _IMPOSSIBLE_VOLATILITY = 0.25, 0.7
"""Of decimals, a row. With the second, an asset would often lose more than all."""
_RECENT: deque[str] = deque(maxlen=16)
_NO_ACCIDENT = 1e-6
"""Other values pass for remembered ones with at most this chance."""
_BITS_A_CELL, _LEAST_BITS_A_CELL, _MANY_BITS, _FEWEST_BITS = 32, 2, 2**21, 2**12
"""A large frame gets fewer bits a cell. Its rows are wide, so they still have enough to tell by."""
_MULTIPLIERS = 0x9E3779B1, 0x85EBCA6B, 0xC2B2AE35  # odd, with their bits well mixed
_CELLS_CHECKED, _CELLS_A_PASS = 256, 2**15


def stamp(frame: pd.DataFrame, return_type: str) -> None:
    """Note on the frame that its values, as they are now, are of this type."""
    cells = frame.to_numpy().ravel("K")
    n_bits = min(_BITS_A_CELL * cells.size, _MANY_BITS)
    n_bits = max(n_bits, _LEAST_BITS_A_CELL * cells.size, _FEWEST_BITS)
    bits = np.zeros(min(8 * math.ceil(n_bits / 8), 2**32), bool)
    n_hashes = min(max(len(bits) // (2 * cells.size + 1), 1), len(_MULTIPLIERS))
    for start in range(0, cells.size, _CELLS_A_PASS):
        for places in _places(cells[start : start + _CELLS_A_PASS], n_hashes, len(bits)):
            bits[places] = True
    text = binascii.b2a_base64(np.packbits(bits).tobytes(), newline=False).decode()
    frame.attrs[_KEY] = f"{return_type} {n_hashes} {text}"
    if return_type == "log":  # Differences are round numbers, which other data may have too.
        _RECENT.append(frame.attrs[_KEY])


def stamp_of(data: Any) -> str | None:
    """The stamp of a DataFrame or Series, whether or not it still holds."""
    found = data.attrs.get(_KEY) if isinstance(data, pd.DataFrame | pd.Series) else None
    return found if isinstance(found, str) else None


def restamp(frame: pd.DataFrame, stamp: str | None) -> None:
    """Hand a stamp on to a frame with the same values."""
    if stamp is not None:
        frame.attrs[_KEY] = stamp


def type_shown(values: Floats, stamp: str | None) -> str:
    """The type of these rows; "auto" while all are zero or missing, as they are in any type."""
    moves = (value for row in values for value in row[np.abs(row) > 0][:_CELLS_CHECKED])
    cells = np.fromiter(islice(moves, _CELLS_CHECKED), float)
    if not len(cells):
        return "auto"
    return_type, found, by_chance = _look_up(cells, stamp or "")
    if found.mean() > (1 + by_chance) / 2 and return_type in MADE_FROM.values():
        return return_type
    return "log" if _are_recent(cells) else "simple"


def gains_of(returns: Any, return_type: str) -> Any:
    """What each of these returns earns on a position of 1."""
    if return_type == "log":
        return np.expm1(np.minimum(returns, _LARGEST_LOG))
    return returns / 100 if return_type == "percent" else returns


def check_are_decimals(typical: float, rows: Floats) -> None:
    """For simple returns that are to meet money. `typical` is an asset's volatility a row."""
    if typical > (_RARE_VOLATILITY if (rows < -1).any() else _IMPOSSIBLE_VOLATILITY):
        raise InputError(
            f"The returns move by about {typical:.3g} a row, so they are not decimals. Start the "
            'tracker with return_type="percent" for percentages, or "difference" for changes that '
            "add up (--return-type)."
        )


def _are_recent(cells: Floats) -> bool:
    """Whether the remembered stamps have them all. A join needs several, and the sharpest first."""
    looks = (_look_up(cells, each)[1:] for each in _RECENT.copy())
    all_found, chance = np.zeros(len(cells), bool), 0.0
    for found, by_chance in sorted(looks, key=lambda look: look[1]):
        all_found, chance = all_found | found, chance + by_chance
        if all_found.all():
            return min(chance, 1) ** len(cells) <= _NO_ACCIDENT
    return False


def _look_up(cells: Floats, stamp: str) -> tuple[str, Any, float]:
    """The stamp's type, which cells it has, and the chance that it seems to have any other."""
    try:
        return_type, count, text = stamp.split(" ")
        bits = np.unpackbits(np.frombuffer(binascii.a2b_base64(text), np.uint8)).view(bool)
        hits = [bits[places] for places in _places(cells, int(count), len(bits))]
    except ValueError, IndexError:  # there is none, or it is someone else's
        return "", np.zeros(len(cells), bool), 0.0
    return return_type, np.all(hits, axis=0), (np.count_nonzero(bits) / len(bits)) ** len(hits)


def _places(cells: Floats, n_hashes: int, n_bits: int) -> Iterator[Any]:
    """Each cell's bit, for each hash. It goes by single precision, so that `astype` keeps it."""
    with np.errstate(over="ignore"):
        keys = cells.astype(np.float32).view(np.uint32)
    keys ^= keys >> 15
    for multiplier in _MULTIPLIERS[:n_hashes]:
        yield ((keys * np.uint32(multiplier)) * np.uint64(n_bits) >> 32).view(np.int64)
