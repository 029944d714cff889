"""Which of the rows above the data name its columns."""

import re
from collections import defaultdict
from collections.abc import Collection
from itertools import chain
from typing import NamedTuple

from regauge.io.dates.written import is_date
from regauge.io.numbers import is_missing, is_number
from regauge.io.table.raw import TextRow, fitted
from regauge.io.words import (
    ADJUSTED,
    ASSET_NAMES,
    BEST_FIELDS,
    DATE_NAMES,
    DERIVED,
    QUOTE_SIDES,
    VOLUME,
    clean_label,
    field_word,
    fold,
    is_field,
    is_no_ticker,
)

_TUPLE = re.compile(r"\('(.*)', '(.*)'\)")
_JOINT = re.compile(r"[ ._:|/-]+")
_BEST = frozenset(BEST_FIELDS)
_COMMENT_MARKS = frozenset(("#", "##", "%", "//"))  # NumPy's savetxt writes "# A B C".


class Header(NamedTuple):
    """`names` and `owners` as in `RawTable`, and the indices of the rows that they came from."""

    names: list[str]
    owners: list[str] | None
    rows: list[int]


def find_header(above: list[TextRow], sample: list[TextRow], chosen: int | None = None) -> Header:
    """Read the header from the rows above the data; `chosen` is the user's choice of row."""
    width = len(sample[0])
    rows = {i: _aligned(row, sample) for i, row in enumerate(above) if any(row)}
    dated = [j for j, cell in enumerate(sample[0]) if is_date(cell)]
    key = dated[0] if dated else 0
    used = [j for j in range(width) if j not in dated and any(row[j] for row in sample)]
    used = [j for j in used if j != key] or [j for j in range(width) if j not in dated]
    if chosen is None:
        chosen = _choose(rows, key, used)
    if chosen is None or chosen not in rows:
        return Header([""] * width, None, [])
    near = [i for i in (chosen - 1, chosen + 1, *reversed(rows)) if i in rows and i != chosen]
    header = _two_levels(rows, chosen, near, key, dated)
    header = header or Header(*split_labels(rows[chosen]), [chosen])
    # pandas writes the name of the index on a row of its own, below the others.
    last = max(rows)
    if last not in header.rows and sum(map(bool, rows[last])) == 1 and rows[last][key]:
        header.names[key] = rows[last][key]
        header.rows.append(last)
    elif len(header.rows) > 1:
        corners = [rows[i][key] for i in header.rows]
        header.names[key] = next((name for name in corners if fold(name) in DATE_NAMES), "")
    return header


def is_header(cells: TextRow, names: list[str]) -> bool:
    """Whether a line amid the data names the columns anew, perhaps other ones."""
    shared = sum(bool(cell) and clean_label(cell) in names for cell in cells)
    shared += shared > 0 and not (cells[0] or names[0])  # pandas leaves its index unnamed.
    return shared >= min(2, len(names)) and not any(
        is_date(cell) or (is_number(cell) and not cell.isdecimal()) for cell in cells
    )


def is_header_of(cells: TextRow, assets: Collection[str]) -> bool:
    """Whether a line with no numbers below it is the header of a feed of these assets."""
    names, owners = split_labels(list(map(clean_label, cells)))
    words = list(map(fold, names))
    dated = not words[0] or any(word in DATE_NAMES for word in words)
    shared = sum(label in assets for label in owners or names)
    if dated:
        return shared > 0 or (owners is None and not _BEST.isdisjoint(words))
    return shared > 0 and shared >= len(names) - 1


def are_fields(labels: list[str]) -> bool:
    """Whether labels name the fields of one asset.

    One word is not enough: LOW, OPEN and NAV are tickers too.
    """
    words = [word for word in map(field_word, labels) if word and word not in DATE_NAMES]
    known = list(filter(is_field, words))
    best = _BEST.intersection(known)
    if not best and len(QUOTE_SIDES.intersection(known)) < 2:
        return False
    # Central banks' SDMX files surround the value with its attributes.
    if "obsvalue" in best or 2 * len(known) > len(words):
        return True
    if len(words) > 40 and not any(map(is_no_ticker, best)):
        return False
    plain = best - {"value"} and any(map(is_no_ticker, known))
    return len(set(known)) >= (2 if plain else 4)


def split_labels(labels: list[str]) -> tuple[list[str], list[str] | None]:
    """Fields and their assets, from labels like 'AAPL.Close' or "('Close', 'AAPL')"."""
    tuples = [_TUPLE.fullmatch(label) if label[:1] == "(" else None for label in labels]
    if any(tuples):
        pairs = [(m[1], m[2]) if m else (text, "") for m, text in zip(tuples, labels, strict=True)]
        if not are_fields([first for first, _ in pairs]):
            pairs = [(second, first) if second else (first, "") for first, second in pairs]
        return [name for name, _ in pairs], [owner for _, owner in pairs]
    if 2 * sum(not label.isalnum() for label in labels) < len(labels) or are_fields(labels):
        return labels, None
    pairs = [_split_label(label) for label in labels]
    owners = {owner for _, owner in pairs if owner}
    if len({pair for pair in pairs if pair[1]}) == len(owners):  # No asset has two fields.
        return labels, None
    # Their other fields, like AAPL_RSI, may be unknown.
    pairs = [(name, owner) if owner else _split_label(name, owners) for name, owner in pairs]
    fields = [name for name, owner in pairs if owner]
    if len(fields) >= len(labels) - 2 and are_fields(fields):
        return [name for name, _ in pairs], [owner for _, owner in pairs]
    return labels, None


def fields_of_others(labels: list[str]) -> set[str]:
    """Labels like 'AAPL Volume' or 'AAPL_mid' beside 'AAPL', and 'AAPL' beside 'AAPL_adj'."""
    left = set[str]()
    for owner, words in extensions(labels).items():
        # Beside a volume, any field is one.
        if any(map(VOLUME.fullmatch, words.values())):
            left |= {
                label for label, word in words.items() if is_field(word) or DERIVED.fullmatch(word)
            }
        elif all(map(DERIVED.fullmatch, words.values())):
            left |= words.keys()
        elif len(words) == 1 and ADJUSTED.issuperset(words.values()):
            left.add(owner)
    return left


def extensions(labels: list[str]) -> dict[str, dict[str, str]]:
    """For a label like 'AAPL', those like 'AAPL_mid', each with the word that it adds."""
    assets, found = set(labels), defaultdict[str, dict[str, str]](dict)
    for label in labels:
        name, owner = (label, "") if label.isalnum() else _split_label(label, assets)
        if owner and owner in assets:
            found[owner][label] = field_word(name)
    return found


def _split_label(label: str, owners: Collection[str] = ()) -> tuple[str, str]:
    """A field and its asset, or else the whole label and no asset."""
    splits = [(label[: at.start()], label[at.end() :]) for at in _JOINT.finditer(label)]
    # Longest field first, or "AAPL Adj Close" would be the close of "AAPL Adj".
    pairs = [(tail, head) for head, tail in splits] + splits[::-1]
    fielded = (pair for pair in pairs if pair[1] and is_field(field_word(pair[0])))
    return next(
        chain((pair for pair in pairs if pair[1] and pair[1] in owners), fielded), (label, "")
    )


def uncommented(row: TextRow, width: int) -> TextRow:
    """A row above the data, without a comment mark that has no column under it."""
    return row[1:] if row[0] in _COMMENT_MARKS and any(row[width:]) else row


def _aligned(row: TextRow, sample: list[TextRow]) -> TextRow:
    """A row above the data as one label for each column."""
    width = len(sample[0])
    labels = [clean_label(cell) for cell in uncommented(row, width)]
    # R's write.table gives the column of row names no cell in the header.
    short = len(labels) == width - 1 and any(not is_missing(other[-1]) for other in sample)
    if short and fold(labels[0]) not in DATE_NAMES:
        corner = sample[0][0]
        if is_date(corner) or corner.isdecimal() or not is_number(corner):
            return ["", *labels]
    elif short and sample[0][0].isdecimal() and is_date(sample[0][1]):
        return ["", *labels]
    return fitted(labels, width)[0]


def _choose(rows: dict[int, TextRow], key: int, used: list[int]) -> int | None:
    """The row of names, among titles, group names, units and details of the export."""
    labels = {i: [row[j] for j in used if row[j].strip("-:=")] for i, row in rows.items()}
    full = [i for i in rows if 2 * len(labels[i]) >= max(len(used), 1)]
    named = [i for i in full if fold(rows[i][key]) in DATE_NAMES]
    if named and not any(map(is_date, labels[named[-1]][:1])):
        best = named[-1]
        if len(set(labels[best])) > 1 or len(used) == 1 or are_fields(labels[best]):
            return best
    if not full:
        return next((i for i in reversed(rows) if fold(rows[i][key]) in DATE_NAMES), None)
    block = full[-1]
    while block - 1 in rows:
        block -= 1
    variety = {i: len(set(labels[i])) for i in full if i >= block}
    best_rows = [i for i in variety if variety[i] == max(variety.values())]
    # Details under a header label themselves in the date column, where the header is blank.
    if not rows[best_rows[0]][key]:
        return best_rows[0]
    return next(i for i in reversed(best_rows) if rows[i][key])


def _two_levels(
    rows: dict[int, TextRow], chosen: int, near: list[int], key: int, dated: list[int]
) -> Header | None:
    """The header as one row of fields and one of assets, if it is that."""

    def labels(i: int) -> list[str]:
        return [label for j, label in enumerate(rows[i]) if j != key and j not in dated and label]

    if not near:
        return None
    fields = next((i for i in (chosen, *near[:2]) if are_fields(labels(i))), None)
    if fields is None:
        return None
    others = [i for i in (chosen, *near) if i != fields and labels(i) != labels(fields)]
    owners = next((i for i in others if fold(rows[i][key]) in ASSET_NAMES and labels(i)), None)
    repeats = len(set(labels(fields))) < len(labels(fields))
    if owners is None and (repeats or fields != chosen):
        # Bloomberg puts each asset's name over its own column of dates.
        others = [i for i in others if labels(i) or len(dated) > 1]
        owners = max(others, key=lambda i: len(set(labels(i))), default=None)
    if owners is None:
        return None
    spread = _spread(rows[owners])
    if len(dated) < 2:
        spread[key] = ""
    return Header(_spread(rows[fields], rows[owners]), spread, [fields, owners])


def _spread(row: TextRow, where: TextRow | None = None) -> TextRow:
    """Fill the blanks that merged cells leave, everywhere or under the labels of `where`."""
    filled = list(row)
    for j in range(1, len(row)):
        if not filled[j] and (where is None or where[j]):
            filled[j] = filled[j - 1]
    return filled
