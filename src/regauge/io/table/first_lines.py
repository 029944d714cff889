"""The first lines of a text file: its delimiter, and where its data begin."""

import re

from regauge.io.dates.written import is_date
from regauge.io.numbers import is_missing, is_number, parse_number
from regauge.io.table.raw import TextRow
from regauge.io.words import DATE_NAMES, fold

_QUOTED = re.compile(r'"[^"]*(?:"|$)')
_STARTS_A_NUMBER = re.compile(r"(?:^|[,;\t| ])[-+$\"]*\.?\d")
_LONE_DECIMAL = re.compile(r"[-+]?[\d. ]+(,\d+)?%?")
_FRACTION = re.compile(r"\d[.,]\d")


def find_delimiter(lines: list[str]) -> str:
    """The separator that most lines with numbers have.

    Commas come late and spaces last, because both also occur within numbers and dates.
    """
    lines = [line[:120].strip("\r\n ") for line in lines]
    # Titles and footers may outnumber the rows of a short table, but seldom start with a digit.
    data = [line for line in lines if line.lstrip('"|-')[:1].isdigit()]
    if len(data) < 2:
        data = [line for line in lines if _STARTS_A_NUMBER.search(line)]
    above = lines[: lines.index(data[0])] if data else []
    header = _QUOTED.sub("q", above[-1]) if above else ""
    data = [_QUOTED.sub("q", line) if '"' in line else line for line in data[-9:]]
    if all(_LONE_DECIMAL.fullmatch(line) for line in data):
        top = next((line for line in lines if line), "")
        if "," not in top and any("," in line for line in data):
            return ";"  # A single column with decimal commas.
    for delimiter in "\t;|, ":
        is_common = 2 * sum(delimiter in line for line in data) > len(data)
        if is_common and not _is_within_names(delimiter, header, data):
            return delimiter
    return next((mark for mark in "\t;" if any(mark in line for line in lines[:1])), ",")


def _is_within_names(mark: str, header: str, data: list[str]) -> bool:
    """Whether it sets off no number, and is not in a header whose commas fit every row."""
    if mark in header or "," not in header:
        return False
    fits = all(line.count(",") == header.count(",") for line in data)
    return fits and not all(re.search(rf"[{mark}] *[-+(]?\d", line) for line in data)


def find_data(rows: list[TextRow], last_try: bool) -> int | None:
    """The index of the first row of data, below any titles and headers.

    Lines like "Rows,250" are details of the export unless, on the `last_try`, nothing else is left.
    """
    filled = [i for i, row in enumerate(rows) if any(row)]
    tests = _starts_dated_rows, _starts_undated_rows, _is_only_row, _starts_plain_rows
    for starts in tests if last_try else tests[:2]:
        for at, i in enumerate(filled):
            if starts(rows[i], [rows[j] for j in filled[at + 1 : at + 4]]):
                # A gap or a flaw in the first rows must not turn them into a header.
                while at and _continues(rows[filled[at - 1]], rows[i], at > 1):
                    at -= 1
                return filled[at]
    return None


def is_holiday(row: TextRow) -> bool:
    """Whether a row is a date without any value."""
    return len(row) > 1 and is_date(row[0]) and all(map(is_missing, row[1:]))


def _date_position(row: TextRow) -> int | None:
    # Dates further inside a wide table are found later; its rows pass as plain ones here.
    ends = range(len(row)) if len(row) <= 8 else (0, 1, 2, 3, len(row) - 2, len(row) - 1)
    return next((j for j in ends if is_date(row[j])), None)


def _starts_dated_rows(row: TextRow, below: list[TextRow]) -> bool:
    """Whether a row has a date, in a column where the rows below have dates too."""
    j = _date_position(row)
    if j is None:
        return False
    dated = (j < len(other) and is_date(other[j]) for other in below)
    if any(map(is_number, row)):
        return not below or any(dated)
    # "Start date, 2020-01-02" is a detail of the export; a row without values leads with its date.
    return not any(row[:j]) and next(dated, False)


def _is_only_row(row: TextRow, below: list[TextRow]) -> bool:
    """Whether a row has a date and a number, and no more than a footer below it."""
    is_footer = all(sum(map(bool, other)) < sum(map(bool, row)) for other in below)
    return is_footer and _starts_dated_rows(row, [])


def _starts_undated_rows(row: TextRow, below: list[TextRow]) -> bool:
    """`_starts_plain_rows`, unless the row is a label and one value, like "Rows,250"."""
    detail = row[0] and not is_number(row[0]) and not is_missing(row[0]) and not any(row[2:])
    return not detail and _starts_plain_rows(row, below)


def _starts_plain_rows(row: TextRow, below: list[TextRow]) -> bool:
    """Whether a row has numbers, in the same columns as the rows below."""
    numbers = [is_number(cell) for cell in row]
    if not any(numbers) or (below and _numbers_its_columns(row, below[0])):
        return False
    if fold(row[0]) in DATE_NAMES and below and below[0][0][:1].isdigit():
        return False  # "Date,2330,2317" names assets by their codes.
    for other in below[:2]:
        if not any(map(is_number, other)):
            return other is not below[0]  # A footer may follow the second row, not the first.
        if any(other[len(row) :]) or any(row[len(other) :]):
            return False
        for cell, number, under in zip(row, numbers, other, strict=False):
            if number != is_number(under) and not (is_missing(cell) or is_missing(under)):
                return False
    return True


def _numbers_its_columns(row: TextRow, below: TextRow) -> bool:
    """Whether a row is a header of numbers, such as pandas' ',0,1,2' or exchange codes."""
    labels = row[1:] if not row[0] else row
    if not labels or not all(label.isdecimal() for label in labels):
        return False
    if not any(map(_FRACTION.search, below)):
        return False
    if (not row[0] and below[0]) or labels == list(map(str, range(len(labels)))):
        return True
    # Whole prices would be near the next ones, and a first row of zeros is a return.
    pairs = zip(map(float, labels), map(parse_number, below), strict=False)
    return bool(row[0]) and all(a and b is not None and not a / 2 < b < 2 * a for a, b in pairs)


def _continues(row: TextRow, data: TextRow, has_row_above: bool) -> bool:
    """Whether the row just above a row of data is data too."""
    j = _date_position(data)
    if j is not None and j < len(row) and is_date(row[j]):
        return len(row) > 1
    if not has_row_above or fold(row[0]) in DATE_NAMES:
        return False
    if j is None and all(map(is_missing, row)) and not any(cell[:1] == "-" for cell in row):
        return True
    numbers = [cell for cell, under in zip(row, data, strict=False) if is_number(under)]
    if j is None and is_number(row[0]) and 2 * sum(map(is_number, numbers)) > len(numbers):
        return True
    return any(_FRACTION.search(cell) and is_number(cell) for cell in numbers)
