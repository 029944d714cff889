"""Dates that are written out, such as 2024-01-02, 02.01.2024 and Jan 2, 2024 4:30 pm."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone

from regauge.io.words import DATE_FILLERS, MONTHS, fold
from regauge.io.zones import NAMED_ZONES

_TIME = re.compile(
    r"(?:[TD_]|,? +|(?<=[a-z]\d{4}):)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? *([ap]m)? *"
    r"(?:(z|utc|gmt)?(?: *([-+])(\d\d?):?(\d\d)?)?|([a-z]{2,5})|[a-z]+/[a-z_/]+)(?: \(\D+\))?$",
    re.IGNORECASE,
)
_COMPACT_TIME = re.compile(r"(\d{8})[T _](\d\d)(\d\d)(\d\d)(?: ?(\d{3,7}))?(Z?)")
_YEAR_LAST = re.compile(r"(\D+ \d\d?)( \d\d:\d\d:\d\d(?: [AP]M)?(?: [-+\w]+)?)( \d{4})")
"""As Unix's `date`, C and Java write a time: Sat Apr 4 22:00:00 EDT 2026."""
_TOKEN = re.compile(r"[0-9]+|[^\W\d_]+")
_TWO_DIGITS = re.compile(r"\d\d")
_MONTH_ONLY = re.compile(r"(\d{4})(?:[-/]|-?[Mm]|[年년] ?)(\d\d?)[月월]?|(\d\d?)[-/](\d{4})")
_QUARTER = re.compile(r"(\d{4})[- ]?[Qq]([1-4])|[Qq]([1-4])[- /]?(\d{4})")
_WEEK = re.compile(r"\d{4}-?W\d\d")
_SPAN = re.compile(r"(\d{4})-(\d\d)-(\d\d)/\d{4}-\d\d-\d\d")  # as pandas writes a week
_TAIWANESE = re.compile(r"\s*(1[0-2]\d|[5-9]\d)(?=[/.年]\d\d?[/.月]\d\d?(?!\d))")
_FULL_WIDTH = datetime(2020, 10, 10)
_TAIWANESE_ERA, _THAI_ERA = 1911, -543
"""What to add to a year of the Republic of China, and to one of the Buddhist calendar."""

ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ][\d:.]+(?:Z|[-+][\d:]+)?)?")
"""The shape of a date in ISO 8601."""

type Triple = tuple[str, str, str]


class OpenOrderError(Exception):
    """A date like 01/02/2024 was met before the order of day and month was known."""


def parse_date(text: str, order: str | None = "dmy", pattern: str | None = None) -> datetime | None:
    """A cell's date and time, with its UTC offset if it states one; None if it is no date.

    `order` settles dates like 01/02/2024; if it is None, they raise OpenOrderError. A `pattern`
    replaces all rules by `strptime`.

    >>> parse_date("2. März 2024 4:30 pm")
    datetime.datetime(2024, 3, 2, 16, 30)
    """
    text = text.strip()
    try:
        if pattern:
            return datetime.strptime(_with_zero(text, pattern), pattern)
        if ISO.fullmatch(text):
            try:
                return datetime.fromisoformat(text)
            except ValueError:
                pass  # It may be nearly ISO, with an hour of one digit.
        day_text, time = _split_time(text)
        parts, fixed = _parts(day_text)
        if parts is None:
            return None
        if fixed or order == "ymd":
            year, month, day = parts
        elif order is None and int(parts[0]) != int(parts[1]):
            raise OpenOrderError
        elif order == "mdy":
            month, day, year = parts
        else:
            day, month, year = parts
        found = datetime(_full_year(year, last=not fixed), int(month), int(day))
        return found if time is None else _with_time(found, time)
    except ValueError, re.error:
        return None


def _with_zero(text: str, pattern: str) -> str:
    """As a number, 01022023 loses its zero, and `strptime` would take 10 for its month."""
    if not text.isdecimal() or pattern.startswith("%Y"):
        return text
    return "0" + text if len(text) + 1 == len(_FULL_WIDTH.strftime(pattern)) else text


def is_date(text: str) -> bool:
    """Whether a cell has the shape of a written date. Bare numbers do not count."""
    if not 6 <= len(text) <= 80 or text.strip().lstrip("-").replace(".", "", 1).isdecimal():
        return False
    if ISO.fullmatch(text):
        return True
    return bool(_TWO_DIGITS.search(text)) and _parts(_split_time(text)[0])[0] is not None


def in_one_era(stamps: list[str]) -> list[str]:
    """Stamps with Taiwan's years in full, if they reach its year 100. Alone, 99 would be 1999."""
    years = filter(None, map(_TAIWANESE.match, stamps[:1] + stamps[1:][-20:]))
    if 3 not in [len(found[1]) for found in years]:
        return stamps
    return [_TAIWANESE.sub(_in_full, each) if _TAIWANESE.match(each) else each for each in stamps]


def _in_full(year: re.Match[str]) -> str:
    return str(int(year[1]) + _TAIWANESE_ERA)


def open_parts(text: str) -> Triple | None:
    """The three numbers of a date whose order its spelling leaves open."""
    parts, fixed = _parts(_split_time(text)[0])
    return None if fixed else parts


def _split_time(text: str) -> tuple[str, re.Match[str] | None]:
    text = (text if text.isascii() else unicodedata.normalize("NFKC", text)).strip()
    if text[8:9] in "T _" and (compact := _COMPACT_TIME.fullmatch(text)):
        text = "{} {}:{}:{}.{}0{}".format(*compact.groups(""))
    if text[-5:-4] == " " and (year_last := _YEAR_LAST.fullmatch(text)):
        text = year_last.expand(r"\1\3\2")
    time = _TIME.search(text) if ":" in text else None
    return (text[: time.start()] if time else text), time


def _parts(text: str) -> tuple[Triple | None, bool]:
    """A date's three numbers, and whether they are known to be year, month and day."""
    if len(text) <= 9 and (parts := _compact_parts(text)):
        return parts, True
    if len(text) == 21 and (span := _SPAN.fullmatch(text)):
        return (span[1], span[2], span[3]), True
    tokens = _TOKEN.findall(text)
    numbers, words = [], []
    for token in tokens:
        if token.isdecimal():
            numbers.append(token)
        elif (word := fold(token)) not in DATE_FILLERS:
            words.append(word)
    sizes = [len(number) for number in numbers]
    if not words and len(numbers) == 3 and ":" not in text and "," not in text.rpartition(" ")[2]:
        triple = (numbers[0], numbers[1], numbers[2])
        if sizes[0] == 4 and sizes[1] <= 2 and sizes[2] <= 2:
            return triple, True
        if sizes[0] == 3 and (year := _TAIWANESE.match(text)):
            return (_in_full(year), numbers[1], numbers[2]), True
        if sizes[0] <= 2 and sizes[1] <= 2 and sizes[2] in (2, 4):
            return triple, False
    elif len(words) == 1 and words[0] in MONTHS and numbers and set(sizes) <= {1, 2, 4}:
        month = str(MONTHS[words[0]])
        if len(numbers) == 2:
            day, year = reversed(numbers) if sizes[0] == 4 else numbers
            return (year, month, day), True
        # "Jan-24" is a month, but "24-Jan" is a day that has lost its year.
        if sizes == [4] or (sizes == [2] and tokens[-1].isdecimal()):
            return (numbers[0], month, "1"), True
    return None, False


def _compact_parts(text: str) -> Triple | None:
    """Year, month and day of 20240102, or of the first day of a period like 2024-01 or 2024Q1."""
    if len(text) == 8 and text.isdecimal():
        return text[:4], text[4:6], text[6:]
    if match := _MONTH_ONLY.fullmatch(text):
        return match[1] or match[4], match[2] or match[3], "1"
    if match := _QUARTER.fullmatch(text):
        return match[1] or match[4], str(3 * int(match[2] or match[3]) - 2), "1"
    if _WEEK.fullmatch(text):
        with suppress(ValueError):
            monday = date.fromisoformat(text)
            return str(monday.year), str(monday.month), str(monday.day)
    return None


def _full_year(digits: str, last: bool) -> int:
    """Market history lies in the past, so 62 is 1962, and 2567 at a date's end is Thailand's."""
    year = int(digits)
    if len(digits) == 4 and not (last and year > 2500):
        return year
    latest = date.today().year + 1
    if len(digits) == 4:
        return year + _THAI_ERA if year + _THAI_ERA <= latest else year
    return latest - (latest - year) % 100


def _with_time(day: datetime, time: re.Match[str]) -> datetime:
    hour, minute, second, fraction, half, utc, sign, zone_hours, zone_minutes, name = time.groups(
        ""
    )
    hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour)
    zone = UTC if utc else NAMED_ZONES.get(name.upper())
    if sign:
        offset = timedelta(hours=int(zone_hours), minutes=int(zone_minutes or 0))
        zone = timezone(-offset if sign == "-" else offset)
    return day.replace(
        hour=hours,
        minute=int(minute),
        second=int(second or 0),
        microsecond=int(fraction.ljust(6, "0")[:6]),
        tzinfo=zone,
    )
